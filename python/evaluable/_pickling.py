"""Pickles that carry the user's code as it is in this process, and not as it is on the disk."""

import dis
import functools
import importlib.machinery
import io
import os
import pickle
import sys
import threading
import types
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import IO, Any

import cloudpickle

from evaluable._process import global_generators, is_installed

_registry_lock = threading.RLock()
# What one process may have written on a class, and another not.
_ADDED_LATER = {"__annotations__", "__annotations_cache__", "__firstlineno__", "__slotnames__"}
_CACHED = type(functools.cache(print))


def instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    """With those of the functions inside it."""
    yield from (each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG")
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield from instructions(each)


def _file_of(name: str) -> str:
    return getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or ""


def _is_own(name: str) -> bool:
    """Whether it is loaded, and the user's. A package with compiled parts counts as a library."""
    if not (path := _file_of(name)) or is_installed(path):
        return False
    prefix = name.partition(".")[0] + "."
    family = [name, *(each for each in list(sys.modules) if each.startswith(prefix))]
    return not any(_file_of(each).endswith((".so", ".pyd")) for each in family)


def _is_importable(name: str) -> bool:
    """Whether importing that name anew would find the file that it came from."""
    top, *rest = name.split(".")
    spec = next(filter(None, (finder.find_spec(top, None) for finder in sys.meta_path)), None)
    for part in rest:
        folders = list(spec.submodule_search_locations or ()) if spec else []
        spec = importlib.machinery.PathFinder.find_spec(part, folders)
    return bool(spec and os.path.realpath(spec.origin or "") == os.path.realpath(_file_of(name)))


def _generator(at: int) -> Any:
    return global_generators()[at]


def _cached(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """The global generators go by name, and a cached function that has none goes by value."""

    def _goes_by_value(self, name: str) -> bool:
        return False

    def reducer_override(self, value: Any) -> Any:
        for at, generator in enumerate(global_generators()):
            if value is generator:
                return _generator, (at,)
        if isinstance(value, _CACHED):
            home = value.__module__
            named = getattr(sys.modules.get(home), getattr(value, "__qualname__", ""), None)
            if self._goes_by_value(home) or (
                named is not value and not is_installed(_file_of(home))
            ):
                return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


class _CodePickler(Pickler):
    def __init__(self, file: IO[bytes], buffers: Any, is_exact: bool, undo: ExitStack) -> None:
        super().__init__(file, 5, buffers)
        self._is_exact, self._undo, self._by_value = is_exact, undo, {"__main__": True}

    def _goes_by_value(self, name: str) -> bool:
        if name not in self._by_value:
            self._by_value[name] = _is_own(name) and (self._is_exact or not _is_importable(name))
            if self._by_value[name] and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                self._undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return self._by_value[name]

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            self._goes_by_value(value.__name__)
        elif isinstance(value, type):
            self._goes_by_value(str(value.__module__))
        elif isinstance(value, types.FunctionType):
            is_by_value = self._goes_by_value(str(value.__module__))
            if is_by_value and self._is_exact:
                _require_no_own_imports(value)
        return super().reducer_override(value)


def _require_no_own_imports(function: types.FunctionType) -> None:
    package = function.__globals__.get("__package__")
    for name in (s.argval for s in instructions(function.__code__) if s.opname == "IMPORT_NAME"):
        if _is_own(name) or (package and _is_own(f"{package}.{name}".rstrip("."))):
            raise TypeError(f"{function.__qualname__} would import {name or package} anew")


def dumps(value: Any, is_exact: bool) -> list[memoryview]:
    """The pickle, then the memory of its arrays, which is not copied.

    Unless `is_exact`, the reader imports those of the user's modules that can be imported.
    """
    file, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
    with _registry_lock, ExitStack() as undo:
        _CodePickler(file, buffers.append, is_exact, undo).dump(value)
    return [memoryview(file.getvalue()), *(buffer.raw() for buffer in buffers)]


def loads(data: bytes, persistent_load: Callable[[Any], Any] | None = None) -> Any:
    """As `pickle.loads`, but a class that came from this process is left as it is.

    cloudpickle would give it copies of its methods, which no longer see their module's globals.
    """

    class Reader(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(module, name)
            if not (module.startswith("cloudpickle") and name == "_class_setstate"):
                return found
            return lambda kind, state: (
                kind if state[0].keys() - _ADDED_LATER <= vars(kind).keys() else found(kind, state)
            )

        def persistent_load(self, key: Any) -> Any:
            return (persistent_load or super().persistent_load)(key)

    return Reader(io.BytesIO(data)).load()
