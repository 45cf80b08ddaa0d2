"""Finds the files that paths, folders and patterns name."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from urllib.parse import unquote

from evaluable.files.shards import IF_MEANT
from evaluable.storage.files import PathLike

STANDARD_INPUT = "-"

Paths = PathLike | Iterable[PathLike]


def _is_data(name: str) -> bool:
    """As opposed to a job's own files and folders, such as _SUCCESS and .crc."""
    return not name.startswith(("_", ".")) or "=" in name


def _inside(folder: str) -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if _is_data(entry.name):
            yield from _inside(entry.path) if entry.is_dir() else [entry.path]


def _named_by(path: str) -> list[str]:
    if path == STANDARD_INPUT:
        return [path]
    matches = [path]
    if not os.path.exists(path):
        named = set(PurePath(path).parts)
        matches = [
            each
            for each in glob.glob(path, recursive=True)
            if all(map(_is_data, set(PurePath(each).parts) - named))
        ]
    return sorted(
        {file for each in matches for file in (_inside(each) if os.path.isdir(each) else [each])}
    )


def expanded(paths: Paths, allow_duplicates: bool) -> list[str]:
    """Returns the files that paths, folders and patterns name.

    Raises:
        FileNotFoundError: If one of them names no file.
        ValueError: If a file is named twice, unless that is allowed.
    """
    found, seen = list[str](), set[str]()
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if not (files := _named_by(path := os.path.expanduser(given))):
            raise FileNotFoundError(f"no file matches {path}")
        for file in files:
            if (real := os.path.realpath(file)) in seen:
                if not os.path.isfile(file):
                    raise ValueError(f"{file} is named twice, but can be read only once")
                if not allow_duplicates:
                    raise ValueError(
                        f"{file} is named twice, so its rows would count twice; {IF_MEANT}"
                    )
            seen.add(real)
        found += files
    if not found:
        raise ValueError("no files were named")
    return found


def partition_of(path: str) -> dict[str, str | None]:
    """Returns the columns that folders such as `day=3` stand for."""
    pairs = (
        [unquote(each, errors="backslashreplace") for each in part.split("=", 1)]
        for part in PurePath(os.path.abspath(path)).parent.parts
        if "=" in part
    )
    return {name: None if text == "__HIVE_DEFAULT_PARTITION__" else text for name, text in pairs}
