"""Turns what the caller passes as a source into a list of `Source` objects, and checks them."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatch
from typing import Any

from evaluable.files.batches import Reading, errors_located_in, has_rows
from evaluable.files.columns import expand_patterns, is_pattern
from evaluable.files.duplicates import ALLOW_DUPLICATES_HINT
from evaluable.files.file_source import FileSource
from evaluable.files.paths import (
    STANDARD_INPUT,
    files_named_by,
    named_twice_error,
    require_named_once,
)
from evaluable.files.pieces import Dialect, Source
from evaluable.files.spellings import loose_key
from evaluable.files.tables import table_source
from evaluable.files.urls import UrlSource, is_url, url_sources
from evaluable.storage.copies import copies_among
from evaluable.storage.table_formats import require_outside_tables

__all__ = [
    "Source",
    "Sources",
    "expand_patterns",
    "local_paths",
    "named_sources",
    "require_no_copies",
    "sources_of",
    "text_partition_columns",
    "with_patterns_expanded",
    "without_empty",
]

# A path, a URL, a table of one of many libraries, or a list of these.
type Sources = Any

# Spark writes an empty file for a part without rows in these formats, but never in Parquet.
_SPARK_TEXT_PARTS = [
    f"part-*.{kind}{packing}" for kind in ("csv", "json") for packing in ("", ".gz", ".zst", ".bz2")
]


def _listed(given: Sources) -> list[Any]:
    """Returns the items of a list of sources, or a list of the one source that is given."""
    is_one = isinstance(given, str | bytes | os.PathLike | Mapping) or table_source(given, "")
    return list(given) if isinstance(given, Iterable) and not is_one else [given]


def _sources_of_item(item: Any, number: int | None, options: Mapping[str, Any]) -> Sequence[Source]:
    """Returns the sources of one path, URL or table. `number` is its place in a list."""
    if isinstance(item, Source):
        return [item]
    if isinstance(item, str | os.PathLike):
        path = os.fspath(item)
        if is_url(path):
            return url_sources(path, options)
        return [FileSource(file) for file in files_named_by(path)]
    kind = type(item).__name__
    table = table_source(item, f"the {kind}" if number is None else f"the {kind} at index {number}")
    if table is None:
        raise TypeError(
            "a source must be a path, a URL, a data frame, a pyarrow dataset, an object with an "
            f"Arrow stream, or a list of these, not {kind}"
        )
    return [table]


def _local_files(sources: Iterable[Source]) -> list[FileSource]:
    return [each for each in sources if isinstance(each, FileSource) and not each.is_remote]


def local_paths(sources: Iterable[Source]) -> list[str]:
    """Returns the paths of the sources that are files of this machine, or pipes."""
    return [file.path for file in _local_files(sources)]


def named_sources(
    given: Sources, allow_duplicates: bool, storage_options: Mapping[str, Any] | None
) -> list[Source]:
    """Returns the sources as `sources_of` does, but with the empty files among them."""
    items = _listed(given)
    found: list[Source] = []
    seen = set()
    for at, item in enumerate(items):
        for source in _sources_of_item(item, at if len(items) > 1 else None, storage_options or {}):
            found.append(source)
            if isinstance(source, FileSource) and not source.is_remote:
                continue
            identity = (source.name, source.path) if isinstance(source, UrlSource) else id(item)
            if identity in seen and not allow_duplicates:
                raise named_twice_error(source.name)
            seen.add(identity)
    if not found:
        raise ValueError("no files were named")
    paths = local_paths(found)
    require_named_once(paths, allow_duplicates)
    require_outside_tables(path for path in paths if path != STANDARD_INPUT)
    return found


def without_empty(sources: Iterable[Source], allow_empty: bool) -> list[Source]:
    """Returns the sources without empty files, or raises `ValueError` unless those are allowed."""
    found = []
    for source in sources:
        if not (isinstance(source, FileSource) and source.is_blank()):
            found.append(source)
            continue
        name = os.path.basename(source.path)
        if not (allow_empty or any(fnmatch(name, pattern) for pattern in _SPARK_TEXT_PARTS)):
            raise ValueError(
                f"{source.name}: the file is empty, so its writer may have failed; if it is meant "
                "to hold no rows, pass allow_empty=True"
            )
    return found


def sources_of(
    given: Sources,
    *,
    allow_duplicates: bool = False,
    allow_empty: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> list[Source]:
    """Returns a source for each table and each file, other than an empty one, that is named.

    To refuse copies of a file too, call `require_no_copies` once the columns are known.

    Raises:
        FileNotFoundError: If a path or a URL names no file.
        TypeError: If something is neither a path nor a table.
        ValueError: If a file is inside a Delta, Iceberg or Hudi table, or is named twice or empty
            and that is not allowed.
    """
    return without_empty(named_sources(given, allow_duplicates, storage_options), allow_empty)


def _identical_files(sources: Iterable[Source]) -> Iterator[tuple[Source, Source]]:
    """Yields `(first, copy)` for local files with the same bytes.

    Files under folders such as `day=1` and `day=2` hold different rows, so they are not copies.
    """
    by_path = {file.path: file for file in _local_files(sources) if file.size}
    for paths in copies_among(list(by_path)):
        alike = [by_path[path] for path in paths]
        shared = set.intersection(*(set(source.partition) for source in alike))
        firsts: dict[tuple[str | None, ...], Source] = {}
        for source in alike:
            first = firsts.setdefault(tuple(source.partition[name] for name in shared), source)
            if first is not source:
                yield first, source


def require_no_copies(sources: Iterable[Source], reading: Reading) -> None:
    """Raises `ValueError` if two local files have the same bytes."""
    for first, copy in _identical_files(sources):
        # Jobs write identical files for parts without rows, which do no harm.
        if has_rows(first, reading):
            raise ValueError(
                f"{copy.name} is a copy of {first.name}, so its rows would count twice; "
                f"{ALLOW_DUPLICATES_HINT}"
            )


def text_partition_columns(sources: Iterable[Source]) -> set[str]:
    """Returns the columns that must be read as text to keep folders such as v=1 and v=1.0 apart."""
    pairs = {pair for source in sources for pair in source.partition.items()}
    counts = Counter((name, loose_key(text)) for name, text in pairs)
    return {name for (name, _), count in counts.items() if count > 1}


def with_patterns_expanded(
    given: Mapping[str, list[str]], sources: Iterable[Source], dialect: Dialect
) -> dict[str, list[str]]:
    """Returns the columns of each keyword, with the matches of its patterns in rereadable sources.

    Raises:
        ValueError: If a pattern matches no column, other columns in one source than in another, or
            a column of another keyword.
    """
    exact = [name for names in given.values() for name in names if not is_pattern(name)]
    first: dict[str, list[str]] = {}
    for source in sources:
        with errors_located_in(source):
            if not (columns := source.column_names(exact, dialect)):
                continue  # An empty JSON array has no columns.
            for keyword, names in given.items():
                found = expand_patterns(names, columns)
                if odd := set(found) ^ set(first.setdefault(keyword, found)):
                    raise ValueError(
                        f"{keyword}= matches other columns here than in the files before, such as "
                        f"{min(odd)!r}; list the columns"
                    )
    for keyword, found in first.items():
        others = {name for other, names in first.items() if other != keyword for name in names}
        if shared := others.intersection(found).difference(given[keyword]):
            raise ValueError(
                f"the pattern in {keyword}= also matches {min(shared)!r}, which has another use; "
                "narrow the pattern, or list the columns"
            )
    return first or dict(given)
