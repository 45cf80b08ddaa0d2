"""Tells which files hold the same rows, so that no row counts twice."""

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evaluable._core import Coded
from evaluable.data.columns import Column

# More rows are compared where the first are too alike, as those of a rare class are.
_FIRST_ROWS, _MOST_ROWS = 128, 4096
# Files do not start with this many distinct rows, or patterns of rows, in common by chance.
_TELLING = 16
_FORMATS = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".pq", ".arrow", ".feather")
_STARTS_ALIKE = "has as many rows, and the same first ones, as"
IF_MEANT = "if that is meant, pass allow_duplicates=True"


def _cells(column: Column) -> Any:
    """Numbers that are the same whatever format and type a file has for these values."""
    if isinstance(column, Coded):
        codes, places = np.unique(column.codes, return_inverse=True)
        labels = column.labels
        cells = (labels[code] if code >= 0 else None for code in codes.tolist())
        return np.array([it if isinstance(it, int) else _number(it) for it in cells], float)[places]
    if column.dtype.kind != "f":
        return column.astype(float)
    # A text file holds a float32 by its shortest digits, which are another float64.
    with np.errstate(over="ignore"):
        return np.where(column == np.floor(column), column, column.astype(np.float32)).astype(float)


def _number(text: str | None) -> int:
    return int.from_bytes(hashlib.sha256(ascii(text).encode()).digest()[:6])


def _codes(rows: Any) -> Any:
    """Returns a number for each row, counting from 0, that equal rows share."""
    whole = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
    return np.unique(whole, return_inverse=True)[1]


def _is_telling(rows: Any) -> bool:
    """Returns whether another file would not start with these rows by chance.

    Hard labels make few distinct rows, so their order must tell. That of a sorted or a regularly
    repeating file does not: it has few distinct sequences of three runs of equal rows.
    """
    codes = _codes(rows)
    if codes.max() + 1 >= _TELLING:
        return True
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    runs = (np.diff(starts, append=len(codes)) * _TELLING + codes[starts]).tolist()
    return len(set(zip(runs, runs[1:], runs[2:], strict=False))) >= _TELLING


def _without_format(path: str) -> str:
    unpacked = os.path.abspath(path).removesuffix(".gz")
    stem, suffix = os.path.splitext(unpacked)
    return stem if suffix.lower() in _FORMATS else unpacked


class FirstRows:
    """The first rows of a file or of a piece, in the columns that are scored."""

    def __init__(self) -> None:
        self.parts: list[Any] = []
        self._count, self._wanted = 0, _FIRST_ROWS

    def add(self, arguments: Mapping[str, Any]) -> None:
        """Takes what it lacks from the arguments of `Accumulator.update`."""
        columns = [each for role, each in arguments.items() if role != "by"]
        columns += [key.column for key in arguments.get("by", ())]
        self._take(len(columns[0]), lambda at: np.column_stack([_cells(c[at]) for c in columns]))

    def extend(self, other: "FirstRows") -> None:
        for part in other.parts:
            self._take(len(part), part.__getitem__)

    def _take(self, length: int, rows_at: Callable[[slice], Any]) -> None:
        start = 0
        while count := min(length - start, self._wanted - self._count):
            self.parts.append(rows_at(slice(start, start + count)))
            start, self._count = start + count, self._count + count
            if self._count == _FIRST_ROWS and not _is_telling(np.concatenate(self.parts)):
                self._wanted = _MOST_ROWS

    def as_shard(self, name: str, path: str, rows: int) -> "Shards":
        """Returns what a file shares with any other of as many rows that starts alike.

        Where the rows are too alike to tell, that must also share its folder and its name but for
        the format, as a.csv and a.parquet do.
        """
        first = np.ascontiguousarray(np.concatenate(self.parts))
        # Saved states hold digests of this form.
        digest = hashlib.sha256(b"(%d, [])" % rows + first.tobytes()).hexdigest()
        if _is_telling(first):
            return Shards(by_rows={digest: name})
        return Shards(by_path={f"{digest} {_without_format(path)}": name})


@dataclass
class Shards:
    """The names of the files that have been scored, by digests of their bytes and of their rows.

    `by_path` is not saved, since another run may have other rows under the same path.
    """

    by_bytes: dict[str, str] = field(default_factory=dict)
    by_rows: dict[str, str] = field(default_factory=dict)
    by_path: dict[str, str] = field(default_factory=dict)

    def merge(self, other: "Shards", allow_duplicates: bool) -> None:
        """Adds those of `other`. Raises `ValueError` for one that is here, unless it is allowed."""
        for mine, theirs, likeness in (
            (self.by_bytes, other.by_bytes, "is a copy of"),
            (self.by_rows, other.by_rows, _STARTS_ALIKE),
            (self.by_path, other.by_path, _STARTS_ALIKE),
        ):
            for digest, name in theirs.items():
                if digest in mine and not allow_duplicates:
                    twins = (
                        "is there twice" if name == mine[digest] else f"{likeness} {mine[digest]}"
                    )
                    raise ValueError(
                        f"the shard {name} {twins}, so its rows would count twice; {IF_MEANT}"
                    )
                mine.setdefault(digest, name)
