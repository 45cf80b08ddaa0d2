"""The sides of a join, which are the predictions, the labels and the baseline."""

from collections import Counter
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import pyarrow as pa

from evaluable._errors import RowError
from evaluable.files.batches import Reading, errors_located_in, read_batches
from evaluable.files.joining.ids import IdColumn
from evaluable.files.joining.store import Store, Stored
from evaluable.files.joining.tables import table_of
from evaluable.files.pieces import Batch, Dialect, FileRowError, Source

PREDICTIONS, LABELS, BASELINE = "predictions", "labels", "baseline"


def baseline_column(name: str) -> str:
    """Returns the name under which joined rows have the baseline's column `name`."""
    return f"{name} (baseline)"


@dataclass(eq=False)
class Side:
    """The files of one side, during one reading.

    Attributes:
        name: `PREDICTIONS`, `LABELS` or `BASELINE`.
        available: For each column that any of its files has, whether all of them have it.
        supplies: Its own name for each column that it gives to the joined rows.
        compared: Further columns to read, which must agree with those of another side.
        ids: The keys of its rows, once it is loaded.
        values: The columns that it supplies or compares, once it is loaded.
    """

    name: str
    sources: list[Source]
    available: dict[str, bool]
    supplies: dict[str, str] = field(default_factory=dict)
    compared: list[str] = field(default_factory=list)
    ids: list[Stored] = field(default_factory=list)
    values: list[Stored] = field(default_factory=list)
    rows: int = 0
    value_bytes: int = 0
    skipped: int = 0
    options: set[str] = field(default_factory=set)
    _first_rows: list[tuple[int, Source]] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.supplies.values(), *self.compared]))

    def own_reading(self, joined: Reading, on: list[str]) -> Reading:
        """Returns how to read this side's files for a reading of the joined rows."""

        def own(names: Iterable[str]) -> list[str]:
            return [self.supplies.get(name, name) for name in names]

        # Rows are counted even if no column is needed.
        columns = [*on, *self.columns] or list(self.available)[:1]
        # Only the columns that are scored decide the decimal mark of a text file.
        scored = set(own(name for name in joined.columns if name not in joined.keys))
        keys = [name for name in columns if name not in scored]
        exact = [*own(joined.labels), *on]
        text = frozenset(own(joined.text))
        return replace(joined, columns=columns, keys=keys, labels=exact, text=text, ids=on)

    def _batches(self, reading: Reading, threads: int) -> Generator[Batch]:
        """Yields the batches of all files, and counts a batch's rows once it has been used."""
        with closing(read_batches(self.sources, reading, threads)) as batches:
            for source, first_row, batch in batches:
                if first_row == 0:
                    self._first_rows.append((self.rows, source))
                self.skipped += batch.skipped
                self.options.update(batch.options)
                if batch.rows:
                    yield batch
                self.rows += batch.rows

    def tables(self, reading: Reading, threads: int) -> Generator[Any]:
        """Yields the values of all rows, without keeping them."""
        with closing(self._batches(reading, threads)) as batches:
            for batch in batches:
                yield table_of(batch, reading.columns, reading.keys, reading.dialect)

    def load(self, on: list[IdColumn], reading: Reading, threads: int, store: Store) -> None:
        """Reads the ids and the values of all rows into the store."""
        with closing(self._batches(reading, threads)) as batches:
            for batch in batches:
                try:
                    keys = {f"id{at}": column.keys(batch) for at, column in enumerate(on)}
                except RowError as bad:
                    raise self.error_at(self.rows + bad.row, bad.argument, bad.problem) from None
                self.ids.append(store.put(pa.Table.from_arrays(list(keys.values()), list(keys))))
                if self.columns:
                    table = table_of(batch, self.columns, reading.keys, reading.dialect)
                    self.values.append(store.put(table))
                    self.value_bytes += table.nbytes

    def error_at(self, row: int, column: str, problem: str) -> FileRowError:
        """Returns an error that names the file, and the row in it, of a row of this side."""
        first, source = next(each for each in reversed(self._first_rows) if each[0] <= row)
        return source.error_at(row - first, column, problem)

    def place_of(self, row: int) -> str:
        """Returns the file and the row in it, as a message names them."""
        error = self.error_at(row, "", "")
        return f"{error.file}, row {error.row + 1}"


def columns_of(sources: list[Source], expected: list[str], dialect: Dialect) -> dict[str, bool]:
    """Returns for each column that any of the sources has whether all of them have it."""
    found = []
    for source in sources:
        with errors_located_in(source):
            # An empty JSON array has no columns.
            if names := source.column_names(expected, dialect):
                found.append(dict.fromkeys(names))
    return {name: count == len(found) for name, count in Counter(chain(*found)).items()}
