"""Finds the columns that names stand for: nested fields (`pred.p`) and patterns (`p_*`)."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

import pyarrow as pa
from pyarrow import compute as pc

from evaluable.files.pieces import WantedColumns

# The name of a column, followed by the names of the fields that lead to a nested value.
type FieldPath = tuple[str, ...]


def paths_in(fields: Iterable[Any]) -> Iterator[FieldPath]:
    """Yields the path of each field of an Arrow schema, and of the fields nested in it."""
    for field in fields:
        yield (field.name,)
        if pa.types.is_struct(field.type):
            yield from ((field.name, *path) for path in paths_in(field.type))


def _visible(paths: Iterable[FieldPath]) -> list[FieldPath]:
    """Returns the paths, without nested ones whose name a top-level column has too."""
    paths = list(paths)
    top_level = {path[0] for path in paths}
    return [path for path in paths if len(path) == 1 or ".".join(path) not in top_level]


def names_of(paths: Iterable[FieldPath]) -> list[str]:
    """Returns the names by which the caller can ask for these fields, such as `pred.p`."""
    return [".".join(path) for path in _visible(paths)]


def selected_paths(paths: Iterable[FieldPath], wanted: WantedColumns) -> dict[str, FieldPath]:
    """Returns the path of each wanted column. Raises `ValueError` if one is missing."""
    paths = _visible(paths)
    names = names_of(paths)
    by_name = dict(zip(names, paths, strict=True))
    return {name: by_name[name] for name in wanted.select_from(names)}


def top_level_names(selected: Mapping[str, FieldPath]) -> list[str]:
    """Returns the columns that hold the selected fields, each once."""
    return list(dict.fromkeys(path[0] for path in selected.values()))


def flattened(table: Any, selected: Mapping[str, FieldPath]) -> Any:
    """Returns an Arrow table or record batch with a column for each selected field."""
    columns = []
    for name, *inner in selected.values():
        if len(table.schema.get_all_field_indices(name)) > 1:
            raise ValueError(f"several columns are called {name!r}; rename all but one")
        column = table.column(name)
        columns.append(pc.struct_field(column, pc.field(*inner)) if inner else column)
    return type(table).from_arrays(columns, names=list(selected))


def is_pattern(name: str) -> bool:
    """Returns whether the name may stand for several columns."""
    return "*" in name


def _natural_order(name: str) -> list[Any]:
    """Returns a key that sorts p_10 after p_9."""
    parts = re.split(r"(\d+)", name)
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]


def expand_patterns(names: Iterable[str], columns: Sequence[str]) -> list[str]:
    """Returns the names, with each pattern replaced by the columns that it matches.

    Only `*` is special, and not in the exact name of a column. The matches keep the order of the
    columns, unless they differ only in numbers, which then decide.

    Raises:
        ValueError: If a pattern matches no column.
    """
    found = []
    for name in names:
        if name in columns or not is_pattern(name):
            found.append(name)
            continue
        pattern = re.sub(r"[?\[]", r"[\g<0>]", name)
        matches = [each for each in dict.fromkeys(columns) if fnmatchcase(each, pattern)]
        if not matches:
            listed = ", ".join(map(repr, columns[:12])) + (", ..." if len(columns) > 12 else "")
            raise ValueError(f"no column matches {name!r}; the columns are {listed}")
        if len({re.sub(r"\d+", "0", each) for each in matches}) == 1:
            matches.sort(key=_natural_order)
        found += matches
    return found
