"""Tells which files hold the same rows, so that no row counts twice."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evaluable._core import Coded
from evaluable.data.columns import Column

_FIRST_ROWS = 128
# Files do not start with this many distinct rows in common by chance.
_TELLING_ROWS = 16
_FORMATS = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".pq", ".arrow", ".feather")
_STARTS_ALIKE = "has as many rows, and the same first ones, as"
IF_MEANT = "if that is meant, pass allow_duplicates=True"


def _cells(column: Column) -> Any:
    """Numbers that are the same whatever format and type a file has for these values."""
    if isinstance(column, Coded):
        codes, labels = column.codes.tolist(), column.labels
        cells = (labels[code] if code >= 0 else None for code in codes)
        return np.array([each if isinstance(each, int) else _number(each) for each in cells], float)
    if column.dtype.kind != "f":
        return column.astype(float)
    # A text file holds a float32 by its shortest digits, which are another float64.
    with np.errstate(over="ignore"):
        return np.where(column == np.floor(column), column, column.astype(np.float32)).astype(float)


def _number(text: str | None) -> int:
    return int.from_bytes(hashlib.sha256(ascii(text).encode()).digest()[:6])


def _without_format(path: str) -> str:
    unpacked = os.path.abspath(path).removesuffix(".gz")
    stem, suffix = os.path.splitext(unpacked)
    return stem if suffix.lower() in _FORMATS else unpacked


class FirstRows:
    """The first rows of a file or of a piece, in the columns that are scored."""

    def __init__(self) -> None:
        self.parts: list[Any] = []
        self._room = _FIRST_ROWS

    def add(self, arguments: Mapping[str, Any]) -> None:
        """Takes what it lacks from the arguments of `Accumulator.update`."""
        if self._room:
            columns = [each for role, each in arguments.items() if role != "by"]
            columns += [key.column for key in arguments.get("by", ())]
            self._keep(np.column_stack([_cells(each[: self._room]) for each in columns]))

    def extend(self, other: "FirstRows") -> None:
        for part in other.parts:
            self._keep(part)

    def _keep(self, rows: Any) -> None:
        if self._room:
            self.parts.append(rows[: self._room])
            self._room -= len(self.parts[-1])

    def as_shard(
        self, name: str, path: str, rows: int, partition: Mapping[str, str | None]
    ) -> "Shards":
        """Returns what a file shares with any other of as many rows that starts alike.

        Where the rows are too alike to tell, that must also share its folder and its name but for
        the format, as a.csv and a.parquet do.
        """
        first = np.ascontiguousarray(np.concatenate(self.parts))
        about = ascii((rows, sorted(partition.items()))).encode()
        digest = hashlib.sha256(about + first.tobytes()).hexdigest()
        if len(np.unique(first.view(f"V{first[0].nbytes}"))) >= _TELLING_ROWS:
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
