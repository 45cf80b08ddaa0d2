"""What Python needs in order to run iterations on several threads."""

import contextvars
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


class _NativeThreads:
    """The BLAS and OpenMP libraries of the process, and the runs that are limiting them."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.runs = 0
        self.restore = ExitStack()
        self._libraries: Any = None
        self._module_count = 0

    def libraries(self, api: str) -> list[Any]:
        # Finding them takes milliseconds, and only an import can have loaded more.
        if self._module_count != len(sys.modules):
            from threadpoolctl import ThreadpoolController

            self._libraries, self._module_count = ThreadpoolController(), len(sys.modules)
        return [library for library in self._libraries.lib_controllers if library.user_api == api]


_native = _NativeThreads()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_native, "lock", threading.Lock()))


@contextmanager
def sharing_the_process() -> Iterator[None]:
    """Limits BLAS to one thread while any run has workers, and then puts things back.

    That includes the warning filters, which estimators change in ways that are not thread-safe.
    """
    with _native.lock:
        if _native.runs == 0:
            for library in _native.libraries("blas"):
                _native.restore.callback(library.set_num_threads, library.num_threads)
                library.set_num_threads(1)
            _native.restore.enter_context(warnings.catch_warnings())
        _native.runs += 1
    try:
        yield
    finally:
        with _native.lock:
            _native.runs -= 1
            if _native.runs == 0:
                _native.restore.close()


class Inheritance:
    """The caller's context variables and scikit-learn settings, for workers to take on."""

    def __init__(self) -> None:
        self._variables = contextvars.copy_context()
        self._sklearn: Any = sys.modules.get("sklearn")
        self._config = self._sklearn.get_config() if self._sklearn else {}

    def apply(self) -> None:
        for variable, value in self._variables.items():
            variable.set(value)
        if self._sklearn:
            self._sklearn.set_config(**self._config)
        # OpenMP's limit belongs to the thread, and ends with it.
        with _native.lock:
            for library in _native.libraries("openmp"):
                library.set_num_threads(1)
