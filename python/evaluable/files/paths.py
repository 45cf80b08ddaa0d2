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


def is_data(name: str) -> bool:
    """Returns false for a job's bookkeeping files and folders, such as _SUCCESS and .crc."""
    return not name.startswith(("_", ".")) or "=" in name


def _files_inside(folder: str) -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        if is_data(entry.name):
            yield from _files_inside(entry.path) if entry.is_dir() else [entry.path]


def files_named_by(path: str) -> list[str]:
    """Returns the files that one path, folder or pattern names, sorted.

    Raises `FileNotFoundError` if there are none.
    """
    path = os.path.expanduser(path)
    if path == STANDARD_INPUT:
        return [path]
    matches = [path]
    if not os.path.exists(path):
        # Hidden files and folders are left out, unless the pattern spells out their names.
        named = set(PurePath(path).parts)
        matches = [
            each
            for each in glob.glob(path, recursive=True)
            if all(map(is_data, set(PurePath(each).parts) - named))
        ]
    files = {
        file
        for each in matches
        for file in (_files_inside(each) if os.path.isdir(each) else [each])
    }
    if not files:
        raise FileNotFoundError(f"no file matches {path}")
    return sorted(files)


def named_twice_error(name: str) -> ValueError:
    """Returns the error for a file or a table that is among the sources twice."""
    return ValueError(
        f"{name} is named twice, so its rows would count twice; {ALLOW_DUPLICATES_HINT}"
    )


def require_named_once(files: Iterable[str], allow_duplicates: bool) -> None:
    """Raises `ValueError` if a pipe is named twice, or a file without `allow_duplicates`."""
    seen: set[str] = set()
    for file in files:
        if (real := os.path.realpath(file)) in seen:
            if not os.path.isfile(file):
                raise ValueError(f"{file} is named twice, but a pipe can be read only once")
            if not allow_duplicates:
                raise named_twice_error(file)
        seen.add(real)


def expand_paths(paths: Paths, allow_duplicates: bool) -> list[str]:
    """Returns the files that paths, folders and patterns name.

    Raises:
        FileNotFoundError: If one of them names no file.
        ValueError: If a file is named twice, unless that is allowed.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    found = [file for path in listed for file in files_named_by(os.fspath(path))]
    if not found:
        raise ValueError("no files were named")
    require_named_once(found, allow_duplicates)
    return found


def partition_of(path: str) -> dict[str, str | None]:
    """Returns the value of each column that a folder such as `day=3` in a full path stands for."""
    pairs = (
        [unquote(each, errors="backslashreplace") for each in part.split("=", 1)]
        for part in PurePath(path).parent.parts
        if "=" in part
    )
    return {name: None if text == "__HIVE_DEFAULT_PARTITION__" else text for name, text in pairs}
