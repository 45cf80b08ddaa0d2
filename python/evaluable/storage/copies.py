"""Finds files that hold the same bytes, gzipped or not, reading little of files that differ."""

import gzip
import hashlib
import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial

GZIP = b"\x1f\x8b"
_SAMPLE_BYTES = 1 << 12


def _is_gzipped(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(len(GZIP)) == GZIP


def _digest(path: str, size: int | None) -> Hashable:
    """Returns a digest of the first `size` uncompressed bytes, or of all for `None`."""
    with (
        suppress(gzip.BadGzipFile, EOFError, zlib.error),
        gzip.open(path) if _is_gzipped(path) else open(path, "rb") as file,
    ):
        found = hashlib.sha256(file.read(size or _SAMPLE_BYTES))
        while size is None and (more := file.read(1 << 20)):
            found.update(more)
        return found.digest()
    # A damaged file matches no other. Its reader will report the damage.
    return path


def _size_and_tail(path: str) -> Hashable:
    with open(path, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _SAMPLE_BYTES, 0))
        return size, file.read()


def _groups_by(paths: Sequence[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    """Returns each group of two or more paths that have the same key."""
    groups = defaultdict[Hashable, list[str]](list)
    for path in paths:
        groups[key(path)].append(path)
    return [group for group in groups.values() if len(group) > 1]


def copies_among(paths: Sequence[str]) -> list[list[str]]:
    """Returns each group of two or more of these regular files that hold the same bytes."""
    if len(paths) < 2:
        return []
    found = []
    for group in _groups_by(paths, partial(_digest, size=_SAMPLE_BYTES)):
        # Reaching the end of a gzipped file is slow, so more of its start is compared instead.
        has_gzipped = any(map(_is_gzipped, group))
        second_check = partial(_digest, size=1 << 20) if has_gzipped else _size_and_tail
        for similar in _groups_by(group, second_check):
            found += _groups_by(similar, partial(_digest, size=None))
    return found
