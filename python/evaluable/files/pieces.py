"""What each reader makes of a file: pieces that can be read at the same time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from evaluable._checks import one_of


@dataclass(frozen=True)
class Dialect:
    """How a text file is written. What is `None` is found from the file."""

    delimiter: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str = "utf-8"
    quotes: bool = True

    def __post_init__(self) -> None:
        one_of(self.decimal, (None, ".", ","), "decimal mark")
        if self.delimiter is not None and not (
            len(self.delimiter.encode()) == 1 and self.delimiter not in '\0\r\n"'
        ):
            raise ValueError(f"delimiter must be one ASCII character, not {self.delimiter!r}")
        if self.thousands is not None and (
            len(self.thousands) != 1 or self.thousands == self.decimal
        ):
            raise ValueError("thousands must be one character other than the decimal mark")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(f"unknown encoding {self.encoding!r}") from None


class Wanted(NamedTuple):
    """The columns to read.

    Attributes:
        required: Those that a file must have.
        optional: Those that its folders supply unless it has them.
        keys: Those among both that name slices or queries.
    """

    required: list[str]
    optional: list[str]
    keys: list[str]

    def among(self, names: Sequence[str]) -> list[str]:
        """Those to read from a file with these columns."""
        for name in self.required:
            one_of(name, names, "column")
        found = [*self.required, *(name for name in self.optional if name in names)]
        for name in found:
            if names.count(name) > 1:
                raise ValueError(f"several columns are called {name!r}")
        return found


class Batch(NamedTuple):
    """Arrow arrays by name, how their numbers are written, and the empty rows left out."""

    columns: dict[str, Any]
    rows: int
    dialect: Dialect
    skipped: int = 0


class Piece(NamedTuple):
    """`read` may be called more than once. `reached` is about how far into the file it ends."""

    read: Callable[[], Iterator[Batch]]
    reached: int


class BadRow(ValueError):
    """Its arguments are the row, counted from 0 within a batch, the column and the problem."""


def batch_of(table: Any, dialect: Dialect, skipped: int = 0) -> Batch:
    """From an Arrow table or record batch."""
    whole = (c.combine_chunks() if getattr(c, "num_chunks", 1) != 1 else c for c in table.columns)
    arrays = (each.chunk(0) if hasattr(each, "chunk") else each for each in whole)
    return Batch(
        dict(zip(table.column_names, arrays, strict=True)), table.num_rows, dialect, skipped
    )
