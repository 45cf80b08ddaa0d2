"""Finds the files that paths, folders and patterns name."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from urllib.parse import unquote

from evaluable.files.duplicates import ALLOW_DUPLICATES_HINT
from evaluable.storage.files import PathLike

STANDARD_INPUT = "-"

type Paths = PathLike | Iterable[PathLike]


def _is_data(name: str) -> bool:
    """Returns false for a job's bookkeeping files and folders, such as _SUCCESS and .crc."""
    return not name.startswith(("_", ".")) or "=" in name


def _files_inside(folder: str) -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if _is_data(entry.name):
            yield from _files_inside(entry.path) if entry.is_dir() else [entry.path]


def _files_named_by(path: str) -> list[str]:
    """Returns the files that one path, folder or pattern names, sorted."""
    if path == STANDARD_INPUT:
        return [path]
    matches = [path]
    if not os.path.exists(path):
        # Hidden files and folders are left out, unless the pattern spells out their names.
        named = set(PurePath(path).parts)
        matches = [
            each
            for each in glob.glob(path, recursive=True)
            if all(map(_is_data, set(PurePath(each).parts) - named))
        ]
    return sorted(
        {
            file
            for each in matches
            for file in (_files_inside(each) if os.path.isdir(each) else [each])
        }
    )


def expand_paths(paths: Paths, allow_duplicates: bool) -> list[str]:
    """Returns the files that paths, folders and patterns name.

    Raises:
        FileNotFoundError: If one of them names no file.
        ValueError: If a file is named twice, unless that is allowed.
    """
    found: list[str] = []
    seen: set[str] = set()
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.path.expanduser(given)
        files = _files_named_by(path)
        if not files:
            raise FileNotFoundError(f"no file matches {path}")
        for file in files:
            if (real := os.path.realpath(file)) in seen:
                if not os.path.isfile(file):
                    raise ValueError(f"{file} is named twice, but a pipe can be read only once")
                if not allow_duplicates:
                    raise ValueError(
                        f"{file} is named twice, so its rows would count twice; "
                        f"{ALLOW_DUPLICATES_HINT}"
                    )
            seen.add(real)
        found += files
    if not found:
        raise ValueError("no files were named")
    return found


def partition_of(path: str) -> dict[str, str | None]:
    """Returns the value of each column that a folder such as `day=3` in the path stands for."""
    pairs = (
        [unquote(each, errors="backslashreplace") for each in part.split("=", 1)]
        for part in PurePath(os.path.abspath(path)).parent.parts
        if "=" in part
    )
    return {name: None if text == "__HIVE_DEFAULT_PARTITION__" else text for name, text in pairs}
