"""Finds files that hold the same bytes, gzipped or not. It reads little of those that differ."""

import gzip
import hashlib
import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial

GZIP = b"\x1f\x8b"
_GLANCE = 1 << 12


def _is_packed(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(len(GZIP)) == GZIP


def _digest(path: str, size: int | None) -> Hashable:
    """Of the first `size` bytes once it is unpacked, or of all."""
    with (
        suppress(gzip.BadGzipFile, EOFError, zlib.error),
        gzip.open(path) if _is_packed(path) else open(path, "rb") as file,
    ):
        found = hashlib.sha256(file.read(size or _GLANCE))
        while size is None and (more := file.read(1 << 20)):
            found.update(more)
        return found.digest()
    # Whoever reads a damaged file says so.
    return path


def _size_and_tail(path: str) -> Hashable:
    with open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _GLANCE, 0))
        return size, file.read()


def _alike(paths: Sequence[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    groups = defaultdict[Hashable, list[str]](list)
    for path in paths:
        groups[key(path)].append(path)
    return [group for group in groups.values() if len(group) > 1]


def copies_among(paths: Sequence[str]) -> list[list[str]]:
    """Returns each group of two or more of these regular files that hold the same bytes."""
    if len(paths) < 2:
        return []
    found = []
    for group in _alike(paths, partial(_digest, size=_GLANCE)):
        # The end of a gzipped file is far to reach, so more of its start serves.
        has_packed = any(map(_is_packed, group))
        for close in _alike(
            group, partial(_digest, size=1 << 20) if has_packed else _size_and_tail
        ):
            found += _alike(close, partial(_digest, size=None))
    return found
