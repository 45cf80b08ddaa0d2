"""The sides of a join, which are the predictions, the labels and the baseline."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from evaluable._core import check_interrupt
from evaluable._errors import RowError
from evaluable.files.joining.ids import IdColumn
from evaluable.files.joining.store import Store, Stored
from evaluable.files.joining.tables import table_of
from evaluable.files.pieces import Batch, Dialect, FileRowError, WantedColumns
from evaluable.files.sources import Source

PREDICTIONS, LABELS, BASELINE = "predictions", "labels", "baseline"


def baseline_column(name: str) -> str:
    """Returns the name under which joined rows have the baseline's column `name`."""
    return f"{name} (baseline)"


@dataclass(eq=False)
class Side:
    """The files of one side, during one reading.

    Attributes:
        name: `PREDICTIONS`, `LABELS` or `BASELINE`.
        available: The columns of its files.
        supplies: Its own name for each column that it gives to the joined rows.
        compared: Further columns to read, which must agree with those of another side.
        ids: The keys of its rows, once it is loaded.
        values: The columns that it supplies or compares, once it is loaded.
    """

    name: str
    sources: list[Source]
    available: list[str]
    supplies: dict[str, str] = field(default_factory=dict)
    compared: list[str] = field(default_factory=list)
    ids: list[Stored] = field(default_factory=list)
    values: list[Stored] = field(default_factory=list)
    rows: int = 0
    value_bytes: int = 0
    skipped: int = 0
    options: set[str] = field(default_factory=set)
    _first_rows: list[tuple[int, str]] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.supplies.values(), *self.compared]))

    def _own_names(self, joined_names: list[str] | frozenset[str]) -> list[str]:
        return [self.supplies.get(name, name) for name in joined_names]

    def _batches(
        self, on: list[str], wanted: WantedColumns, dialect: Dialect, text: frozenset[str]
    ) -> Iterator[Batch]:
        """Yields the batches of all files, and counts a batch's rows once it has been used."""
        names = list(dict.fromkeys([*on, *self.columns])) or self.available[:1]
        keys = [*on, *self._keys(wanted)]
        own = WantedColumns(names, [], keys, self._own_names(wanted.labels))
        for source in self.sources:
            self._first_rows.append((self.rows, source.name))
            for batch in plain_batches(source, own, dialect, frozenset(self._own_names(text))):
                check_interrupt()
                self.skipped += batch.skipped
                self.options.update(batch.options)
                if batch.rows:
                    yield batch
                self.rows += batch.rows

    def _keys(self, wanted: WantedColumns) -> list[str]:
        """Returns the columns whose text need not be numbers."""
        scored = self._own_names([*wanted.required, *wanted.optional])
        return [*self._own_names(wanted.keys), *(it for it in self.columns if it not in scored)]

    def tables(
        self, wanted: WantedColumns, dialect: Dialect, text: frozenset[str]
    ) -> Iterator[Any]:
        """Yields the values of all rows, without keeping them."""
        names = self.columns or self.available[:1]
        for batch in self._batches([], wanted, dialect, text):
            yield table_of(batch, names, self._keys(wanted), dialect)

    def load(
        self,
        on: list[IdColumn],
        wanted: WantedColumns,
        dialect: Dialect,
        text: frozenset[str],
        store: Store,
    ) -> None:
        """Reads the ids and the values of all rows into the store."""
        for batch in self._batches([column.name for column in on], wanted, dialect, text):
            try:
                keys = {f"id{at}": column.keys(batch) for at, column in enumerate(on)}
            except RowError as error:
                raise self.error_at(self.rows + error.row, error.argument, error.problem) from None
            self.ids.append(store.put(pa.Table.from_arrays(list(keys.values()), list(keys))))
            if self.columns:
                table = table_of(batch, self.columns, self._keys(wanted), dialect)
                self.values.append(store.put(table))
                self.value_bytes += table.nbytes

    def error_at(self, row: int, column: str, problem: str) -> FileRowError:
        """Returns an error that names the file, and the row in it, of a row of this side."""
        first, name = next(each for each in reversed(self._first_rows) if each[0] <= row)
        return FileRowError(name, column, row - first, problem)

    def place_of(self, row: int) -> str:
        """Returns the file and the row in it, as a message names them."""
        error = self.error_at(row, "", "")
        return f"{error.file}, row {error.row + 1}"
