"""Checks that writing an output to a path would not destroy another file."""

import os
from collections.abc import Callable, Iterable
from typing import BinaryIO, NamedTuple

from evaluable.storage.files import PathLike


class Kind(NamedTuple):
    """A kind of output file.

    Attributes:
        name: What messages call it, such as "a report".
        recognises: A function that returns whether an open file is an output of this kind.
    """

    name: str
    recognises: Callable[[BinaryIO], bool]


def _is_same(path: str, other: str) -> bool:
    if os.path.exists(path) and os.path.exists(other):
        return os.path.samefile(path, other)
    return os.path.realpath(path) == os.path.realpath(other)


def _obstacle(path: str, kind: Kind, others: Iterable[PathLike]) -> str | None:
    """Returns the reason why `path` must not be written, or `None`."""
    if any(_is_same(path, os.path.expanduser(other)) for other in others):
        return "it is an input, or another output"
    folder = os.path.dirname(os.path.abspath(path))
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        return f"{folder} is not a folder that may be written to"
    if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
        return "it is a folder or a device"
    # An empty file, such as `mkstemp` makes, holds nothing to lose.
    if os.path.exists(path) and os.path.getsize(path):
        with open(path, "rb") as file:
            if not kind.recognises(file):
                return (
                    f"it holds something else, not {kind.name}; choose another name, or remove it"
                )
    return None


def writable(path: PathLike, kind: Kind, others: Iterable[PathLike] = ()) -> str:
    """Returns the path with `~` expanded. Call this before the work whose result goes there.

    Raises:
        ValueError: If the path is one of `others`, holds anything but an earlier output of this
            kind, or cannot be a file.
    """
    expanded = os.path.expanduser(path)
    if obstacle := _obstacle(expanded, kind, others):
        raise ValueError(f"{expanded} cannot be written: {obstacle}")
    return expanded
