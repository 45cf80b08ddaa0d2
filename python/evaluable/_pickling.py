"""Pickles the user's code as it is loaded in this process, which may differ from its files.

This is the only module that relies on the behaviour of cloudpickle.
"""

import dis
import functools
import importlib
import importlib.util
import io
import pickle
import re
import sys
import threading
import types
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import pairwise
from typing import IO, Any

import cloudpickle

from evaluable._process import (
    file_of,
    global_generators,
    is_installed,
    is_library,
    replaced_methods,
)

_registry_lock = threading.RLock()
# Attributes that Python adds to a class on demand, so that one process may lack them.
_ADDED_LATER = {"__annotations__", "__annotations_cache__", "__firstlineno__", "__slotnames__"}
_MADE_BY_IMPORT = {"__builtins__", "__loader__", "__spec__"}
_CACHED = type(functools.cache(print))
_DISPATCHER = functools.singledispatch(print).__code__  # type: ignore[attr-defined]
# The current homes of the classes that have moved since release 0.1.0 pickled them.
_MOVED = {
    ("evaluable.models.featureless", "FeaturelessLearner"): ("learners.learner", "Learner"),
    ("evaluable.models.fitting", "Recipe"): ("models.specification", "Specification"),
    ("evaluable.models.learner", "Learner"): ("learners.learner", "Learner"),
    ("evaluable.models.prediction", "Prediction"): ("learners.prediction", "Prediction"),
}


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from (each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG")
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield from _instructions(each)


def instructions(function: types.FunctionType) -> list[dis.Instruction]:
    """Returns the bytecode instructions of a function and of the functions nested in it."""
    return list(_instructions(function.__code__))


def imported_names(function: types.FunctionType) -> list[str]:
    """Returns the full names of the modules that the function imports when it runs.

    The user's own modules among them are imported now, so that they can be pickled too.
    """
    steps = instructions(function)
    found = []
    for at, step in enumerate(steps):
        if step.opname != "IMPORT_NAME":
            continue
        level, members = steps[at - 2].argval, steps[at - 1].argval
        with suppress(ImportError, ValueError):
            package = function.__globals__.get("__package__")
            name = importlib.util.resolve_name("." * level + step.argval, package)
            found.append(name)
            if not _is_of_library(name.partition(".")[0]):
                __import__(name, fromlist=members)
    return found


def _finds_globals_by_text(function: types.FunctionType) -> bool:
    """Returns whether the function may look up globals by text. Those would not be pickled."""
    steps = instructions(function)
    scope = function.__globals__
    for step, following in pairwise(steps):
        if step.opname == "LOAD_GLOBAL" and (
            (step.argval in ("eval", "exec", "globals") and step.argval not in scope)
            or (scope.get(step.argval) is sys and following.argval == "modules")
        ):
            return True
    # pandas looks up "@name" in the scope of its caller.
    if not any(step.argval in ("eval", "query") for step in steps if "LOAD_" in step.opname):
        return False
    texts = " ".join(step.argval for step in steps if isinstance(step.argval, str))
    return any(name in scope for name in re.findall(r"@(\w+)", texts))


def _is_of_library(package: str) -> bool:
    """Returns whether a top-level package is a library, without importing the package."""
    if package in sys.modules:
        return is_library(package)
    if (spec := importlib.util.find_spec(package)) is None:
        return True
    home = spec.origin or next(iter(spec.submodule_search_locations or ()), None)
    return home is None or home in ("built-in", "frozen") or is_installed(home)


@functools.lru_cache(1)
def _own_modules(module_count: int) -> frozenset[str]:
    """Finds the user's modules. `module_count` only serves as the key of the cache."""
    files = {name: file_of(name) for name in list(sys.modules)}
    own = {name: path for name, path in files.items() if path and not is_installed(path)}
    compiled = {
        name.partition(".")[0] for name, path in own.items() if path.endswith((".so", ".pyd"))
    }
    return frozenset(name for name in own if name.partition(".")[0] not in compiled)


def own_modules() -> frozenset[str]:
    """Returns the user's loaded modules. A package with compiled parts counts as a library."""
    return _own_modules(len(sys.modules))


def _is_own(name: str) -> bool:
    if file_of(name) is None or is_library(name):
        return False
    if name not in own_modules():
        # One module may have replaced another, which leaves their number as it was.
        _own_modules.cache_clear()
    return name in own_modules()


def _global_generator(position: int) -> Any:
    return global_generators()[position]


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


def implementations_of(value: object) -> dict[type, Any] | None:
    """Returns a `singledispatch` function's implementations by type, or `None` for any other value."""
    is_dispatcher = type(value) is types.FunctionType and value.__code__ is _DISPATCHER
    return dict(value.registry) if is_dispatcher else None  # type: ignore[attr-defined]


def _dispatching(implementations: dict[type, Any]) -> Any:
    function = functools.singledispatch(implementations[object])
    for kind, implementation in implementations.items():
        function.register(kind, implementation)
    return function


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles global generators by name, and the user's cached functions without their cache."""

    def reducer_override(self, value: Any) -> Any:
        for position, generator in enumerate(global_generators()):
            if value is generator:
                return _global_generator, (position,)
        if isinstance(value, _CACHED) and not is_library(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if (implementations := implementations_of(value)) and not is_library(value.__module__):
            return _dispatching, (implementations,)
        return super().reducer_override(value)


class _CodePickler(Pickler):
    """Pickles the user's modules, classes and functions by value.

    Attributes:
        classes: The user's classes pickled so far, each with the names of its attributes.
        imports: The user's modules that the pickled functions import when they run.
    """

    def __init__(
        self, file: IO[bytes], buffers: list[pickle.PickleBuffer], undo: ExitStack
    ) -> None:
        super().__init__(file, 5, buffers.append)
        self._undo = undo
        self.classes: list[tuple[type, list[str]]] = []
        self.imports: dict[str, types.ModuleType] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType) and _is_own(value.__name__):
            state = {key: item for key, item in vars(value).items() if key not in _MADE_BY_IMPORT}
            return _new_module, (value.__name__,), state
        if isinstance(value, type | types.FunctionType):
            self._note(value, str(value.__module__))
        return super().reducer_override(value)

    def _note(self, value: type | types.FunctionType, module: str) -> None:
        """Prepares to pickle the user's class or function by value, or raises if it cannot."""
        if is_library(module):
            if isinstance(value, type) and (replaced := replaced_methods(value)):
                raise TypeError(f"{min(replaced)} has been replaced in this process")
            return
        if _is_own(module) and module not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[module])
            self._undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[module])
        if isinstance(value, type):
            self.classes.append((value, list(vars(value))))
            return
        if _finds_globals_by_text(value):
            raise TypeError(f"{value.__qualname__} looks up globals by their names as text")
        for name in imported_names(value):
            parts = name.split(".")
            for parent in (".".join(parts[:length]) for length in range(1, len(parts) + 1)):
                if _is_own(parent) and parent != "__main__":
                    self.imports[parent] = sys.modules[parent]


def _new_module(name: str) -> types.ModuleType:
    return types.ModuleType(name)


def dump_with_code(value: object) -> list[memoryview]:
    """Returns a pickle that includes the user's code, followed by views of its arrays' memory."""
    file = io.BytesIO()
    buffers: list[pickle.PickleBuffer] = []
    with _registry_lock, ExitStack() as undo:
        pickler = _CodePickler(file, buffers, undo)
        pickler.dump(value)
        # The imported modules may hold more classes, and import more modules.
        sent = None
        while sent != (len(pickler.imports), len(pickler.classes)):
            sent = len(pickler.imports), len(pickler.classes)
            pickler.dump((dict(pickler.imports), list(pickler.classes)))
        pickler.dump(None)
    return [memoryview(file.getvalue()), *(buffer.raw() for buffer in buffers)]


def load_with_code(parts: Sequence[Any]) -> tuple[Any, dict[str, types.ModuleType]]:
    """Returns what `dump_with_code` wrote, and the modules that its functions will import."""
    reader = pickle.Unpickler(io.BytesIO(parts[0]), buffers=parts[1:])
    value = reader.load()
    *_, (modules, classes) = iter(reader.load, None)
    # cloudpickle reuses a class that it has loaded before, so remove attributes deleted since then.
    for kind, names in classes:
        for name in vars(kind).keys() - {*names, *_ADDED_LATER}:
            with suppress(AttributeError, TypeError):
                delattr(kind, name)
    return value, modules


def dumps(value: object, persistent_id: Callable[[object], int | None] | None = None) -> bytes:
    """Returns a pickle of the value, which may hold lambdas and locally defined classes."""
    file = io.BytesIO()
    pickler = Pickler(file)
    if persistent_id is not None:
        pickler.persistent_id = persistent_id
    pickler.dump(value)
    return file.getvalue()


def loads(data: bytes, persistent_load: Callable[[int], object] | None = None) -> Any:
    """Unpickles the data, but leaves a class that came from this process unchanged.

    cloudpickle would give that class copies of its methods, which no longer see their module's
    globals.
    """

    class Reader(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if moved := _MOVED.get((module, name)):
                module, name = f"evaluable.{moved[0]}", moved[1]
            found = super().find_class(module, name)
            if not (module.startswith("cloudpickle") and name == "_class_setstate"):
                return found

            def set_state_unless_whole(kind: type, state: Any) -> Any:
                is_whole = state[0].keys() - _ADDED_LATER <= vars(kind).keys()
                return kind if is_whole else found(kind, state)

            return set_state_unless_whole

        def persistent_load(self, key: Any) -> Any:
            return (persistent_load or super().persistent_load)(key)

    return Reader(io.BytesIO(data)).load()
