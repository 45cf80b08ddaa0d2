"""A setting of the whole process that runs on several threads share."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager


class SharedContext:
    """A context that the first user enters, with its arguments, and the last one leaves."""

    def __init__(self, make: Callable[..., AbstractContextManager[object]]) -> None:
        self._make, self._users, self._stack = make, 0, ExitStack()
        self._new_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._new_lock)

    def _new_lock(self) -> None:
        self._lock = threading.Lock()

    @contextmanager
    def __call__(self, *arguments: object) -> Iterator[None]:
        with self._lock:
            if self._users == 0:
                self._stack.enter_context(self._make(*arguments))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._stack.close()
