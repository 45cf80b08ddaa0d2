"""Computes a hash of data and code that changes whenever their results could change.

Stores and histories keep these hashes as keys, so the hash of an object must never change.
"""

import copyreg
import functools
import hashlib
import importlib.metadata
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from evaluable._pickling import implementations_of, imported_names, instructions
from evaluable._process import global_generators, is_installed, is_library, replaced_methods
from evaluable.libraries import pytorch
from evaluable.libraries.base import package_of
from evaluable.storage.values import kind_of

_PLAIN = (
    type(None),
    bool,
    int,
    float,
    complex,
    str,
    bytes,
    range,
    type(Ellipsis),
    type(NotImplemented),
)
# The longest chain of attributes, as in `package.module.name`, that is followed.
_MOST_DOTS = 20
# Python and scikit-learn add these to a class at any time, so they must not affect its hash.
_BOOKKEEPING = {
    "__dict__",
    "__doc__",
    "__firstlineno__",
    "__module__",
    "__slotnames__",
    "__weakref__",
    "_abc_impl",
    "__annotations__",
    "__annotations_cache__",
    "__annotate_func__",
    "__dataclass_fields__",
    "__dataclass_params__",
    "__parameters__",
    "__orig_bases__",
}


@functools.cache
def version_of(package: str) -> str:
    """Returns a package's installed version, whether or not it has been imported."""
    if package in sys.stdlib_module_names:
        return "{}.{}".format(*sys.version_info)
    try:
        return importlib.metadata.version({"sklearn": "scikit-learn"}.get(package, package))
    except importlib.metadata.PackageNotFoundError, ValueError:
        return " ".join(sorted(map(importlib.metadata.version, _distributions().get(package, ()))))


_distributions = functools.cache(importlib.metadata.packages_distributions)


def _named(module: str | None, name: str) -> tuple[Any, ...]:
    """Identifies a library's object by its module, its name and the library's version."""
    return module, name, version_of((module or "builtins").partition(".")[0])


def _module_named(name: str) -> Any:
    """Returns what identifies an import in a function: the user's own package, or a version."""
    package = name.partition(".")[0]
    module = sys.modules.get(package)
    return module if _is_own_module(module) else version_of(package)


def _is_own_module(value: Any) -> bool:
    return isinstance(value, types.ModuleType) and not is_library(value.__name__)


def _of_function(function: types.FunctionType) -> tuple[Any, ...]:
    """Returns the parts that identify a function.

    A library's function is identified by its name and version. The user's own is identified by its
    code and by every global and closure variable that the code reads.
    """
    code = function.__code__
    cells = {
        name: cell.cell_contents
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True)
        if cell != types.CellType()
    }
    if is_installed(code.co_filename):
        named = _named(function.__globals__.get("__name__"), code.co_qualname)
        return *named, cells if "<locals>" in code.co_qualname else None
    steps = instructions(function)
    used = [_module_named(name) for name in imported_names(function)]
    scopes = {"LOAD_GLOBAL": function.__globals__, "LOAD_NAME": function.__globals__}
    scopes |= {"LOAD_DEREF": cells, "LOAD_CLASSDEREF": cells, "LOAD_FROM_DICT_OR_DEREF": cells}
    for index, step in enumerate(steps):
        if step.opname in scopes and step.argval in scopes[step.opname]:
            # For `module.name` only that name counts. A module used as a value counts whole.
            value = scopes[step.opname][step.argval]
            for after in steps[index + 1 : index + _MOST_DOTS]:
                is_attribute = after.opname in ("LOAD_ATTR", "LOAD_METHOD")
                if not (is_attribute and _is_own_module(value) and after.argval in vars(value)):
                    break
                value = vars(value)[after.argval]
            used.append(value)
    others = [cell for cell in cells.values() if not _is_own_module(cell)]
    return code, function.__defaults__, function.__kwdefaults__, used, others, vars(function)


def _of_class(value: type) -> tuple[Any, ...]:
    """Returns the parts that identify a class: by name if a library's, and by content if not."""
    if is_library(value.__module__):
        return *_named(value.__module__, value.__qualname__), replaced_methods(value)
    members = {name: part for name, part in sorted(vars(value).items()) if name not in _BOOKKEEPING}
    return value.__qualname__, value.__bases__, members


def _as_bytes(plain: Any) -> bytes:
    if type(plain) is bytes:
        return plain
    # `repr` refuses very long integers.
    text = hex(plain) if type(plain) is int else repr(plain)
    return text.encode("utf-8", "surrogatepass")


class Fingerprinter:
    """Hashes objects by their content.

    It caches the hash of each object that it has seen, so none may change while it is in use.
    """

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, bytes]] = {}
        # The objects that are being hashed, from the outermost to the current one.
        self._path: list[Any] = []
        self._cycles = 0

    def of(self, value: Any, what: str) -> str:
        """Returns the hash of a value. Raises `TypeError`, which names `what`, if it has none."""
        try:
            return self._digest(value).hex()
        except Exception as error:
            chain = " > ".join(
                getattr(each, "__qualname__", None) or type(each).__name__
                for each in self._path[:30]
                if type(each) not in (list, tuple, dict)
            )
            raise TypeError(
                f"store= cannot tell when {what} changes, because of {chain} "
                f"({type(error).__name__}: {error}); "
                "make such objects inside the function that uses them"
            ) from error

    def _digest(self, value: Any) -> bytes:
        if type(value) in _PLAIN:
            return hashlib.sha256(type(value).__name__.encode() + b":" + _as_bytes(value)).digest()
        if id(value) in self._known:
            return self._known[id(value)][1]
        for depth, each in enumerate(reversed(self._path)):
            if each is value:
                self._cycles += 1
                return self._digest(f"cycle of {depth}")
        self._path.append(value)
        cycles_before = self._cycles
        state = hashlib.sha256()
        for part in self._parts(value):
            state.update(part if type(part) is memoryview else self._digest(part))
        self._path.pop()
        # Within a cycle, a digest depends on where the cycle was entered, so it is not cached.
        if cycles_before == self._cycles or not self._path:
            self._known[id(value)] = value, state.digest()
        return state.digest()

    def _parts(self, value: Any) -> Any:
        """Returns the values whose hashes make up the hash of `value`."""
        kind = type(value)
        if kind in (list, tuple):
            return kind.__name__, *value
        if kind in (dict, types.MappingProxyType):
            return "dict", *(each for pair in value.items() for each in pair)
        if kind in (set, frozenset):
            return "set", *sorted(map(self._digest, value))
        if kind in (np.ndarray, np.memmap, np.matrix) or isinstance(value, np.generic):
            return self._of_array(np.asarray(value), kind.__name__)
        if implementations := implementations_of(value):
            return "dispatch", implementations
        if isinstance(value, types.FunctionType):
            return "function", *_of_function(value)
        if isinstance(value, types.CodeType):
            names = value.co_names, value.co_varnames, value.co_freevars
            return (
                value.co_code,
                value.co_consts,
                value.co_exceptiontable,
                value.co_flags,
                value.co_argcount,
                names,
            )
        if isinstance(value, type):
            return _of_class(value)
        if isinstance(value, types.ModuleType):
            if is_library(value.__name__):
                return _named(value.__name__, "")
            return [each for each in sorted(vars(value).items()) if not each[0].startswith("__")]
        if any(value is each for each in global_generators()):
            # The global generators are seeded before each fit, so their state does not matter.
            return (kind_of(value),)
        if kind is np.random.RandomState and "scipy" in map(package_of, self._path):
            # A SciPy distribution holds a generator that searches never use: they pass their own.
            return (kind_of(value),)
        return self._of_object(value)

    def _of_array(self, array: Any, kind: str) -> Iterator[Any]:
        yield from (kind, str(array.dtype), array.shape)
        if array.dtype.hasobject:
            items = array.ravel().tolist()
            yield repr(items) if all(type(item) in _PLAIN for item in items) else items
        elif array.dtype.names:
            yield from (array[name] for name in array.dtype.names)
        elif array.size:
            # Chunks of about 16 MB bound the memory that a contiguous copy takes.
            for rows in np.array_split(np.atleast_1d(array), 1 + (array.nbytes >> 24)):
                yield np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data

    def _of_object(self, value: Any) -> Any:
        if isinstance(value, types.MethodType):
            return value.__func__, value.__self__
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, staticmethod | classmethod | functools.cached_property):
            return kind_of(value), getattr(value, "__func__", None), getattr(value, "func", None)
        if isinstance(value, types.MemberDescriptorType | types.GetSetDescriptorType):
            return (value.__name__,)
        if pytorch.is_tensor(value):
            return version_of("torch"), *pytorch.contents_of(value)
        # Any other object, such as a data frame, is identified by what pickle would store.
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            named = _named(getattr(value, "__module__", None), reduced)
            return *named, getattr(value, "__wrapped__", None)
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]
