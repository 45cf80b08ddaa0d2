"""Writes files so that a crash cannot leave them half done, and reads them back."""

import errno
import json
import math
import os
import re
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

type PathLike = str | os.PathLike[str]

PARTIAL = ".partial"
_RECORD_START = '{"global_step":'


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """Yields a hidden temporary path, which replaces `path` once it is complete and on disk.

    The file's permissions follow the umask.
    """
    folder, name = os.path.split(os.path.abspath(path))
    os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, f".{name}.{os.urandom(4).hex()}{PARTIAL}")
    try:
        with open(temporary, "xb"):
            mode = stat.S_IMODE(os.stat(temporary).st_mode)
        yield temporary
        # A writer may put a private file of its own there, as safetensors does.
        if stat.S_IMODE(os.stat(temporary).st_mode) != mode:
            os.chmod(temporary, mode)
        with open(temporary, "rb+") as file:
            os.fsync(file.fileno())
        os.replace(temporary, path)
        _sync_folder(folder)
    finally:
        with suppress(FileNotFoundError):
            os.remove(temporary)


def _sync_folder(folder: str) -> None:
    """Puts a rename on the disk, so that a crash cannot undo it and keep a later deletion."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Windows and some network file systems cannot sync a folder.
        if error.errno not in (errno.EACCES, errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
            raise


def created_once(path: str, line: str, mode: int = 0o666) -> str:
    """Returns the first line of a file, after writing `line` to it if it is missing or empty."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if not os.path.isfile(path) or not os.path.getsize(path):
        # If several processes race to append, they all read the line that came first.
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, mode)
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(f"{line}\n")
    with open(path, encoding="utf-8-sig") as file:
        return file.readline().strip()


def require_version(version: Any, newest: int, path: str) -> None:
    """Raises `ValueError` unless `version` is a format version from 1 to `newest`."""
    if type(version) is not int or version < 1:
        raise ValueError(f"{path} is damaged: it names no format version")
    if version > newest:
        raise ValueError(f"{path} has format version {version}; upgrade evaluable to read it")


def as_json_value(value: Any, most: float = math.inf) -> Any:
    """Returns `value` in a form that strict JSON can hold.

    NaN becomes `None`, and an infinity becomes a string. An array of more than `most` numbers is
    replaced by a note.
    """
    if hasattr(value, "tolist"):
        size = math.prod(getattr(value, "shape", ()))
        value = value.tolist() if size <= most else f"left out: {size} numbers"
    if isinstance(value, Mapping):
        return {str(key): as_json_value(part, most) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [as_json_value(part, most) for part in value]
    if isinstance(value, float) and not math.isfinite(value):
        if math.isnan(value):
            return None
        return "Infinity" if value > 0 else "-Infinity"
    return value if isinstance(value, str | int | float | None) else repr(value)


def append_record(path: str, global_step: int, fields: dict[str, Any]) -> int:
    """Appends a line of JSON in one write, and returns the number of bytes written.

    The record starts on a new line even if a crash cut the previous one short.
    """
    line = json.dumps({"global_step": global_step, **fields}, allow_nan=False) + "\n"
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "ab+") as file:
        file.seek(max(file.tell() - 1, 0))
        if file.read(1) not in (b"", b"\n"):
            line = "\n" + line
        written = file.write(line.encode())
        file.flush()
        os.fsync(file.fileno())
    return written


def highest_step(path: str) -> int:
    """Returns the highest step of the records, or -1. It is far quicker than reading them."""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        steps = re.findall(re.escape(_RECORD_START.encode()) + rb" (\d+)", file.read())
        return max(map(int, steps), default=-1)
    return -1


def _is_record(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and type(value.get("global_step")) is int
        and type(value.get("checkpoint")) is str
    )


def read_records(path: str, newest: int) -> list[dict[str, Any]]:
    """Returns the records that `append_record` completed, and skips any that were cut short."""
    records = []
    with suppress(FileNotFoundError), open(path, encoding="utf-8-sig") as file:
        for number, line in enumerate(map(str.strip, file), 1):
            try:
                record = json.loads(line)
            except ValueError, RecursionError:
                if _RECORD_START.startswith(line[: len(_RECORD_START)]):
                    continue
                record = {}
            if not _is_record(record):
                raise ValueError(f"{path} is damaged: line {number} is not a record of a step")
            require_version(record.get("format_version"), newest, path)
            records.append(record)
    return records


def folder_path(path: PathLike) -> str:
    """Returns the absolute path of a folder, with `~` expanded. The folder need not exist."""
    full = os.path.abspath(os.path.expanduser(path))
    if os.path.isfile(full):
        raise NotADirectoryError(f"{full} is a file, but a folder is needed")
    return full
