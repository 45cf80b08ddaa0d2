"""A digest of data and code, which changes whenever what they compute could."""

import copyreg
import dis
import functools
import hashlib
import importlib.metadata
import importlib.util
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from evaluable._process import is_installed
from evaluable.data.columns import library_of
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
# What Python and scikit-learn write on a class, at times of their own.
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


def _is_library(name: str | None) -> bool:
    module = sys.modules.get(name or "builtins")
    is_built_in = (name or "builtins").partition(".")[0] in sys.stdlib_module_names and not hasattr(
        module, "__file__"
    )
    return name != "__main__" and (is_built_in or is_installed(getattr(module, "__file__", None)))


@functools.cache
def version_of(package: str) -> str:
    """That on the disk, which does not depend on whether it has been imported."""
    if package in sys.stdlib_module_names:
        return "{}.{}".format(*sys.version_info)
    try:
        return importlib.metadata.version({"sklearn": "scikit-learn"}.get(package, package))
    except (importlib.metadata.PackageNotFoundError, ValueError):
        return " ".join(sorted(map(importlib.metadata.version, _distributions().get(package, ()))))


_distributions = functools.cache(importlib.metadata.packages_distributions)


def _named(module: str | None, name: str) -> tuple[Any, ...]:
    return module, name, version_of((module or "builtins").partition(".")[0])


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield from _instructions(each)


def _imported(name: str) -> Any:
    """What an `import` inside a function stands for: a version, or the user's source files."""
    package = name.partition(".")[0]
    spec = importlib.util.find_spec(package) if package and package != "__main__" else None
    folders = list(spec.submodule_search_locations or ()) if spec else []
    if (
        spec is None
        or spec.origin in ("built-in", "frozen")
        or is_installed(spec.origin or next(iter(folders), None))
    ):
        return spec and version_of(package)
    files = (
        sorted(path for folder in folders for path in Path(folder).rglob("*.py"))
        if folders
        else [Path(spec.origin or "")]
    )
    return [path.read_bytes() for path in files]


def _of_function(function: types.FunctionType) -> tuple[Any, ...]:
    cells = [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]
    if is_installed(function.__code__.co_filename):
        return *_named(
            function.__globals__.get("__name__"), function.__code__.co_qualname
        ), cells * ("<locals>" in function.__code__.co_qualname)
    steps = list(_instructions(function.__code__))
    attributes = sorted(
        {step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")}
    )

    def reached(value: Any, depth: int = 0) -> Any:
        """Of the user's module, the attributes that the function might name."""
        if not isinstance(value, types.ModuleType) or _is_library(value.__name__) or depth > 5:
            return value
        return {
            name: reached(vars(value)[name], depth + 1)
            for name in attributes
            if name in vars(value)
        }

    names = sorted(
        {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        & function.__globals__.keys()
    )
    # A name that cannot be found is that of a relative import.
    modules = [step.argval for step in steps if step.opname == "IMPORT_NAME"]
    imports = [
        _imported(name) or _imported(function.__globals__.get("__package__") or "")
        for name in modules
    ]
    used = {name: reached(function.__globals__[name]) for name in names}
    return (
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        list(map(reached, cells)),
        used,
        imports,
        vars(function),
    )


def _of_table(table: Any) -> Any:
    """The content of a data frame or sparse matrix, whatever its layout in memory."""
    library = library_of(table)
    if hasattr(table, "tocsr"):
        rows = table.tocsr()
        return rows.shape, rows.data, rows.indices, rows.indptr
    if library == "pandas" and hasattr(table, "columns"):
        return (
            table.index,
            list(table.columns),
            [table.iloc[:, at].array for at in range(table.shape[1])],
        )
    if library == "pandas":
        values = getattr(table, "array", table)
        if hasattr(values, "codes"):
            return values.codes, values.categories, values.ordered
        index = table.index if hasattr(table, "iloc") else None
        return (
            str(table.dtype),
            np.asarray(values),
            np.asarray(values.isna()),
            index,
            getattr(table, "name", None),
        )
    if library == "polars":
        columns = table.get_columns() if hasattr(table, "get_columns") else [table]
        return [
            (each.name, str(each.dtype), each.to_numpy(), each.is_null().to_numpy())
            for each in columns
        ]
    columns = table.columns if hasattr(table, "columns") else [table]
    return getattr(table, "column_names", None), [
        (str(each.type), np.asarray(each), np.asarray(each.is_null())) for each in columns
    ]


def _is_table(value: Any) -> bool:
    kinds = {kind.__name__ for kind in type(value).__mro__}
    tables = {
        "DataFrame",
        "Series",
        "Index",
        "ExtensionArray",
        "Table",
        "RecordBatch",
        "ChunkedArray",
        "Array",
        "_spbase",
    }
    return library_of(value) in ("pandas", "polars", "pyarrow", "scipy") and bool(kinds & tables)


class Fingerprinter:
    """It remembers what it has seen, so nothing that it was shown may change while it is in use."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, bytes]] = {}
        self._path: list[Any] = []
        self._cycles = 0

    def of(self, value: Any, what: str) -> str:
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
            text = (
                value
                if type(value) is bytes
                else (hex(value) if type(value) is int else repr(value)).encode(
                    "utf-8", "surrogatepass"
                )
            )
            return hashlib.sha256(type(value).__name__.encode() + b":" + text).digest()
        if id(value) in self._known:
            return self._known[id(value)][1]
        for depth, each in enumerate(reversed(self._path)):
            if each is value:
                self._cycles += 1
                return self._digest(f"cycle of {depth}")
        self._path.append(value)
        cycles, state = self._cycles, hashlib.sha256()
        for part in self._parts(value):
            state.update(part if type(part) is memoryview else self._digest(part))
        self._path.pop()
        # Within a cycle, a digest depends on where the cycle was entered.
        if cycles == self._cycles or not self._path:
            self._known[id(value)] = value, state.digest()
        return state.digest()

    def _parts(self, value: Any) -> Any:
        kind = type(value)
        if kind in (list, tuple):
            return kind.__name__, *value
        if kind in (dict, types.MappingProxyType):
            return "dict", *(each for pair in value.items() for each in pair)
        if kind in (set, frozenset):
            return "set", *sorted(map(self._digest, value))
        if isinstance(value, np.ndarray | np.generic) and not isinstance(value, np.ma.MaskedArray):
            return self._of_array(np.asarray(value))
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
            if _is_library(value.__module__):
                return _named(value.__module__, value.__qualname__)
            return (
                value.__qualname__,
                value.__bases__,
                {
                    name: part
                    for name, part in sorted(vars(value).items())
                    if name not in _BOOKKEEPING
                },
            )
        if isinstance(value, types.ModuleType):
            return value.__name__, _imported(value.__name__)
        return self._of_object(value)

    def _of_array(self, array: Any) -> Iterator[Any]:
        yield from (str(array.dtype), array.shape)
        if array.dtype.hasobject:
            items = array.ravel().tolist()
            yield repr(items) if all(type(item) in _PLAIN for item in items) else items
        elif array.dtype.names:
            yield from (array[name] for name in array.dtype.names)
        elif array.size:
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
        if _is_table(value):
            return kind_of(value), version_of(library_of(value)), _of_table(value)
        if library_of(value) == "torch" and hasattr(value, "untyped_storage"):
            return (
                str(value.dtype),
                version_of("torch"),
                (value.float() if value.element_size() == 2 else value).numpy(force=True),
            )
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return *_named(getattr(value, "__module__", None), reduced), getattr(
                value, "__wrapped__", None
            )
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]
