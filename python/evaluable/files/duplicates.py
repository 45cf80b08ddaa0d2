"""Detects files that hold the same rows, so that no row counts twice."""

import hashlib
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evaluable._core import Coded
from evaluable.data.columns import Column

_FIRST_ROWS = 128
# This many are compared if the first rows are too alike, as they are when one class is rare.
_MAX_FIRST_ROWS = 4096
# Two files do not share this many distinct first rows, or patterns of rows, by chance.
_DISTINCTIVE = 16
_FORMATS = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".pq", ".arrow", ".feather")
_STARTS_ALIKE = "has as many rows, and the same first ones, as"
ALLOW_DUPLICATES_HINT = "if that is meant, pass allow_duplicates=True"


def _comparable_values(column: Column) -> Any:
    """Returns a column as floats that do not depend on the format or the type in the file."""
    if isinstance(column, Coded):
        codes, places = np.unique(column.codes, return_inverse=True)
        labels = column.labels
        cells = (labels[code] if code >= 0 else None for code in codes.tolist())
        return np.array([it if isinstance(it, int) else _hash_of_text(it) for it in cells], float)[
            places
        ]
    if column.dtype.kind != "f":
        return column.astype(float)
    # A float32 that went through a text file comes back as a different float64, so round it.
    with np.errstate(over="ignore"):
        return np.where(column == np.floor(column), column, column.astype(np.float32)).astype(float)


def _hash_of_text(text: str | None) -> int:
    return int.from_bytes(hashlib.sha256(ascii(text).encode()).digest()[:6])


def _row_codes(rows: Any) -> Any:
    """Returns a number for each row, counting from 0, that equal rows share."""
    whole = np.ascontiguousarray(rows).view(f"V{rows[0].nbytes}").ravel()
    return np.unique(whole, return_inverse=True)[1]


def _is_distinctive(rows: Any) -> bool:
    """Returns whether it is unlikely that another file starts with these rows by chance.

    Hard labels make few distinct rows, so then the order of the rows must be distinctive. It is not
    in a sorted or regularly repeating file, which has few distinct sequences of three runs.
    """
    codes = _row_codes(rows)
    if codes.max() + 1 >= _DISTINCTIVE:
        return True
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    # One number for each run of equal rows, made of its length and its code.
    runs = (np.diff(starts, append=len(codes)) * _DISTINCTIVE + codes[starts]).tolist()
    return len(set(zip(runs, runs[1:], runs[2:], strict=False))) >= _DISTINCTIVE


def _without_format(path: str) -> str:
    """Returns the absolute path without extensions such as .csv.gz."""
    unpacked = re.sub(r"\.(gz|zst|bz2)$", "", os.path.abspath(path))
    stem, suffix = os.path.splitext(unpacked)
    return stem if suffix.lower() in _FORMATS else unpacked


class FirstRows:
    """The first rows of a file or of a piece, in the columns that are scored."""

    def __init__(self) -> None:
        self.parts: list[Any] = []
        self._count = 0
        self._wanted = _FIRST_ROWS

    def add(self, arguments: Mapping[str, Any]) -> None:
        """Takes as many rows as are still needed from the arguments of `Accumulator.update`."""
        columns = [each for role, each in arguments.items() if role != "by"]
        columns += [key.column for key in arguments.get("by", ())]
        self._take(
            len(columns[0]),
            lambda at: np.column_stack([_comparable_values(c[at]) for c in columns]),
        )

    def extend(self, other: FirstRows) -> None:
        """Takes as many rows as are still needed from the first rows of the next piece."""
        for part in other.parts:
            self._take(len(part), part.__getitem__)

    def _take(self, length: int, rows_at: Callable[[slice], Any]) -> None:
        start = 0
        while count := min(length - start, self._wanted - self._count):
            self.parts.append(rows_at(slice(start, start + count)))
            start += count
            self._count += count
            if self._count == _FIRST_ROWS and not _is_distinctive(np.concatenate(self.parts)):
                self._wanted = _MAX_FIRST_ROWS

    def as_shard(self, name: str, rows: int) -> Shards:
        """Returns the record of one file, under a digest of its row count and first rows.

        If the rows are not distinctive, the file counts as a duplicate only of one whose path
        differs in the extension alone, as with a.csv and a.parquet.
        """
        first = np.ascontiguousarray(np.concatenate(self.parts))
        # Saved states hold digests of exactly these bytes, so the prefix must not change.
        digest = hashlib.sha256(b"(%d, [])" % rows + first.tobytes()).hexdigest()
        if _is_distinctive(first):
            return Shards(by_rows={digest: name})
        return Shards(by_path={f"{digest} {_without_format(name)}": name})


@dataclass
class Shards:
    """The names of the files that have been scored, under three kinds of digest.

    Attributes:
        by_bytes: By a digest of the file's size and its first and last bytes.
        by_rows: By a digest of its distinctive first rows, and by one of its unzipped bytes.
        by_path: By its path and a digest of its first rows, if those are not distinctive. This is
            not saved, since another run may find other rows under the same path.
    """

    by_bytes: dict[str, str] = field(default_factory=dict)
    by_rows: dict[str, str] = field(default_factory=dict)
    by_path: dict[str, str] = field(default_factory=dict)

    def merge(self, other: Shards, allow_duplicates: bool) -> None:
        """Adds the files of `other`. Raises `ValueError` for a duplicate, unless it is allowed."""
        for mine, theirs, likeness in (
            (self.by_bytes, other.by_bytes, "is a copy of"),
            (self.by_rows, other.by_rows, _STARTS_ALIKE),
            (self.by_path, other.by_path, _STARTS_ALIKE),
        ):
            for digest, name in theirs.items():
                if digest in mine and not allow_duplicates:
                    earlier = mine[digest]
                    problem = "is there twice" if name == earlier else f"{likeness} {earlier}"
                    raise ValueError(
                        f"the shard {name} {problem}, so its rows would count twice; "
                        f"{ALLOW_DUPLICATES_HINT}"
                    )
                mine.setdefault(digest, name)
