"""The records that all readers share. A reader cuts a file into pieces, which yield batches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import pyarrow as pa

from evaluable._checks import one_of
from evaluable._errors import RowError

_TEXT = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


@dataclass(frozen=True)
class Dialect:
    """How a text file is written. A delimiter or decimal mark of `None` is detected."""

    delimiter: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str = "utf-8"
    quotes: bool = True

    def __post_init__(self) -> None:
        if self.decimal is not None:
            one_of(self.decimal, (".", ","), "decimal mark")
        if self.delimiter is not None and not (
            len(self.delimiter.encode()) == 1 and self.delimiter not in '\0\r\n"'
        ):
            raise ValueError(f"delimiter= must be one ASCII character, not {self.delimiter!r}")
        if self.thousands is not None and (
            len(self.thousands) != 1 or self.thousands == self.decimal
        ):
            raise ValueError("thousands= must be one character other than the decimal mark")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(
                f"unknown encoding {self.encoding!r}; pass encoding='cp1252', for example"
            ) from None


class WantedColumns(NamedTuple):
    """The columns to read from a file.

    Attributes:
        required: The columns that the file must have.
        optional: The columns that folders such as `day=3` supply, unless the file has them.
        keys: The required or optional columns that name slices or queries.
        labels: The required or optional columns that may hold classes.
        ids: The columns in which few values repeat, so that a dictionary would only cost time.
    """

    required: list[str]
    optional: list[str]
    keys: list[str]
    labels: list[str]
    ids: Sequence[str] = ()

    def select_from(self, names: Sequence[str]) -> list[str]:
        """Returns the columns to read from a file whose columns are `names`.

        Raises `ValueError` if a required column is missing, or a wanted name is not unique.
        """
        for name in self.required:
            one_of(name, names, "column")
        found = [*self.required, *(name for name in self.optional if name in names)]
        for name in found:
            if names.count(name) > 1:
                raise ValueError(f"several columns are called {name!r}; rename all but one")
        return found


class Batch(NamedTuple):
    """Consecutive rows of a file.

    Attributes:
        columns: Arrow arrays by name.
        rows: The number of rows.
        dialect: How numbers are written in the columns that hold text.
        skipped: How many empty rows were left out.
        untyped: The columns whose text may stand for any type, as in a CSV file.
        mixed: For each JSON column that mixes text and other values, the first row that shows it.
        options: The fields of `Dialect` that this file's reader uses.
    """

    columns: dict[str, Any]
    rows: int
    dialect: Dialect
    skipped: int = 0
    untyped: frozenset[str] = frozenset()
    mixed: Mapping[str, int] = MappingProxyType({})
    options: tuple[str, ...] = ()

    def is_typed_text(self, name: str) -> bool:
        """Returns whether the file itself declares the column to be text, as Parquet can."""
        return name not in self.untyped and is_text(self.columns[name])


def is_text(column: Any) -> bool:
    """Returns whether an Arrow array holds strings or bytes, dictionary-encoded or not."""
    return (column.type.value_type if pa.types.is_dictionary(column.type) else column.type) in _TEXT


class Piece(NamedTuple):
    """A part of a file that a thread can decode independently of the other parts.

    Attributes:
        read: Yields the batches of the piece. It may be called more than once.
        end_offset: Roughly the byte at which the piece ends, for the progress bar, or 0 if unknown.
    """

    read: Callable[[], Iterator[Batch]]
    end_offset: int


class Source(ABC):
    """Something that holds rows: a file, a pipe, or a table in this process.

    Attributes:
        name: What messages and saved states call it. It holds no secret.
        size: Its length in bytes, or 0 if that is not known.
        partition: The value of each column that its folders supply, as `day=3` does.
    """

    def __init__(
        self, name: str, size: int = 0, partition: Mapping[str, str | None] | None = None
    ) -> None:
        self.name = name
        self.size = size
        self.partition = dict(partition or {})

    @abstractmethod
    def pieces(self, wanted: WantedColumns, dialect: Dialect, files: ExitStack) -> Iterator[Piece]:
        """Returns the pieces of the source, which can be read for as long as `files` is open."""

    @abstractmethod
    def column_names(self, expected: list[str], dialect: Dialect) -> list[str]:
        """Returns the names of all columns, with nested fields and the columns of folders.

        `expected` helps to find the header of a text file. This uses up a pipe, so ask the result
        of `rereadable`.
        """

    @property
    def can_be_reread(self) -> bool:
        """Whether it can be read more than once without `rereadable`."""
        return True

    def rereadable(self, files: ExitStack) -> Source:
        """Returns this source, or if it can be read only once, a copy that `files` deletes."""
        return self

    def digest(self, unpacked: bool = False) -> str | None:
        """Returns a digest that the source shares with its copies, or `None` if it has none.

        With `unpacked`, the digest of a compressed file is that of its content. Only a plain local
        file need not have been read first.
        """
        return None

    def error_at(self, row: int, column: str, problem: str) -> FileRowError:
        """Returns an error about one of its rows, which says where the user can find that row."""
        return FileRowError(self.name, column, row, problem)

    def for_workers(self) -> Source:
        """Returns a source that another process can read, or raises `ValueError`."""
        raise ValueError(
            f"workers cannot read {self.name}, which is not a file; leave out backend="
        )


class Reader(NamedTuple):
    """An open file of a known format. Only one of the two functions may be called, and once.

    Attributes:
        column_names: Returns the names of its columns, given some that are expected.
        pieces: Yields the pieces that hold the wanted columns.
    """

    column_names: Callable[[list[str]], list[str]]
    pieces: Callable[[WantedColumns], Iterator[Piece]]


class FileRowError(RowError):
    """A row of `file` cannot be used. `argument` is the column at fault, or empty.

    `row` counts from 0 within the file. The message counts from 1, as editors do.
    """

    def __init__(self, file: str, argument: str, row: int, problem: str) -> None:
        super().__init__(argument, row, problem)
        self.file = file
        self.args = (file, *self.args)

    def __str__(self) -> str:
        column = f", column {self.argument!r}" if self.argument else ""
        return f"{self.file}, row {self.row + 1}{column}: {self.problem}"


def batch_from_arrow(table: Any, dialect: Dialect, skipped: int = 0) -> Batch:
    """Returns an Arrow table or record batch as a `Batch`."""
    columns = dict(zip(table.column_names, map(_as_one_array, table.columns), strict=True))
    return Batch(columns, table.num_rows, dialect, skipped)


def _as_one_array(column: Any) -> Any:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
