"""What each reader makes of a file: pieces that can be read at the same time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import pyarrow as pa

from evaluable._checks import one_of
from evaluable._errors import RowError

_TEXT = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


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
        labels: Those among both that may hold classes.
    """

    required: list[str]
    optional: list[str]
    keys: list[str]
    labels: list[str]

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
    """Some rows of a file.

    Attributes:
        columns: Arrow arrays by name.
        dialect: How numbers are written in those that hold text.
        skipped: How many empty rows were left out.
        untyped: The columns whose text may stand for anything, as in a CSV file.
        mixed: For a column of text where the file also has other values, the first row to show it.
        options: The names of the options for text files that its reader takes.
    """

    columns: dict[str, Any]
    rows: int
    dialect: Dialect
    skipped: int = 0
    untyped: frozenset[str] = frozenset()
    mixed: Mapping[str, int] = MappingProxyType({})
    options: tuple[str, ...] = ()

    def is_typed_text(self, name: str) -> bool:
        return name not in self.untyped and is_text(self.columns[name])


def is_text(column: Any) -> bool:
    """Whether an Arrow array holds strings or bytes, in a dictionary or not."""
    return (column.type.value_type if pa.types.is_dictionary(column.type) else column.type) in _TEXT


class Piece(NamedTuple):
    """`read` may be called more than once. `reached` is about how far into the file it ends."""

    read: Callable[[], Iterator[Batch]]
    reached: int


class FileRowError(RowError):
    """A row of the `file` cannot be used. Its `argument` is the column, if the fault is in one.

    `row` counts from 0 within the file, and the message counts from 1, as editors do.
    """

    def __init__(self, file: str, argument: str, row: int, problem: str) -> None:
        super().__init__(argument, row, problem)
        self.file, self.args = file, (file, *self.args)

    def __str__(self) -> str:
        column = f", column {self.argument!r}" if self.argument else ""
        return f"{self.file}, row {self.row + 1}{column}: {self.problem}"


def batch_of(table: Any, dialect: Dialect, skipped: int = 0) -> Batch:
    """From an Arrow table or record batch."""
    whole = (c.combine_chunks() if getattr(c, "num_chunks", 1) != 1 else c for c in table.columns)
    arrays = (each.chunk(0) if hasattr(each, "chunk") else each for each in whole)
    return Batch(
        dict(zip(table.column_names, arrays, strict=True)), table.num_rows, dialect, skipped
    )
