"""Remembers what was read from a file until the file changes, so that polling stays cheap."""

import os
import time
from collections.abc import Callable
from functools import lru_cache, wraps

_MAX_CACHED_FILES = 1 << 16
_SECOND_NS = 10**9


def _is_settled(changed_ns: int) -> bool:
    """Returns whether a further write would change this timestamp.

    A file written within the current tick of its file system's clock can change again unnoticed.
    """
    keeps_whole_seconds = changed_ns % _SECOND_NS == 0
    tick_ns = 2 * _SECOND_NS if keeps_whole_seconds else _SECOND_NS // 20
    return abs(time.time_ns() - changed_ns) > tick_ns


def until_changed[Found](read: Callable[[str], Found]) -> Callable[[str], Found]:
    """Decorates a function of a file's path, to cache its result until the file changes."""

    @lru_cache(_MAX_CACHED_FILES)
    def cached(path: str, *signature: int) -> Found:
        return read(path)

    @wraps(read)
    def reader(path: str) -> Found:
        # Opening the file makes a network file system refresh its metadata. The ctime reveals a
        # rewrite that restored the mtime, as `cp -p` does.
        with open(path, "rb", buffering=0) as file:
            stat = os.fstat(file.fileno())
        times = stat.st_mtime_ns, stat.st_ctime_ns
        if not all(map(_is_settled, times)):
            return read(path)
        return cached(path, stat.st_dev, stat.st_ino, stat.st_size, *times)

    return reader
