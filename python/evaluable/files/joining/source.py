"""A source whose rows are put together from predictions, labels and a baseline."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from copy import copy
from functools import partial
from itertools import batched, chain, combinations
from typing import Any, NamedTuple

from evaluable._checks import one_of
from evaluable.files.batches import Reading, errors_located_in
from evaluable.files.joining.agreement import first_difference
from evaluable.files.joining.ids import IdColumn
from evaluable.files.joining.matches import Matches
from evaluable.files.joining.matching import Dropped, Matcher, Rules
from evaluable.files.joining.sides import (
    BASELINE,
    LABELS,
    PREDICTIONS,
    Side,
    baseline_column,
    columns_of,
)
from evaluable.files.joining.store import Store
from evaluable.files.joining.tables import batch_of, recut
from evaluable.files.pieces import Batch, Dialect, FileRowError, Piece, Source, WantedColumns

_BATCH_ROWS = 1 << 16
_BATCHES_PER_PIECE = 4
_MEMORY_BYTES = 1 << 30
# Rows beyond this share of the memory go to disk.
_KEPT_SHARE = 1 / 4
_ON_HINT = "pass on= with the column of ids by which to match the rows"


class _Shared(NamedTuple):
    """A column in which two sides must agree."""

    name: str
    first: Side
    second: Side


def _batch_rows(tables: list[Any]) -> int:
    """Returns how many rows a batch has: fewer if the first row holds long lists."""
    firsts = [
        column[0].as_py() for table in tables for column in table.columns if _has_lists(column)
    ]
    width = sum(len(values or ()) for values in firsts) + sum(it.num_columns for it in tables)
    return max(256, _BATCH_ROWS * 16 // max(16, width))


def _first_or_none(tables: dict[Side, Iterator[Any]], side: Side) -> Any:
    return next(tables[side], None)


def _has_lists(column: Any) -> bool:
    return hasattr(column.type, "value_field")


def _rereadable(by_side: dict[str, list[Source]], files: ExitStack) -> dict[str, list[Source]]:
    found: dict[str, list[Source]] = {name: [] for name in by_side}
    for name, sources in by_side.items():
        for source in sources:
            with errors_located_in(source):
                found[name].append(source.rereadable(files))
    return found


class JoinedSource(Source):
    """The joined rows, in the order of the predictions. `joined` makes one.

    Attributes:
        sources: The sources of each side.
        dropped: After a reading, how many rows were left out of each side that lost any.
    """

    def __init__(
        self,
        sources: dict[str, list[Source]],
        on: list[str],
        rules: Rules,
        prediction_columns: dict[str, str],
        truth_columns: list[str],
        weight_column: str | None,
        keeps_rows: bool,
    ) -> None:
        super().__init__("the joined files")
        self.dropped: dict[str, Dropped] = {}
        self.sources = sources
        self._on = on
        self._rules = rules
        self._prediction_columns = list(prediction_columns)
        self._name_in_baseline = prediction_columns
        self._truth_columns = truth_columns
        self._weight_column = weight_column
        self._keeps_rows = keeps_rows
        self._sides: list[Side] = []
        self._matches: Matches | None = None

    def _new_sides(self, by_side: dict[str, list[Source]], dialect: Dialect) -> dict[str, Side]:
        sides = {}
        for name, sources in by_side.items():
            expected = {
                PREDICTIONS: self._prediction_columns,
                LABELS: self._truth_columns,
                BASELINE: list(self._name_in_baseline.values()),
            }[name]
            sides[name] = Side(name, sources, columns_of(sources, [*self._on, *expected], dialect))
        return sides

    def rereadable(self, files: ExitStack) -> JoinedSource:
        """Returns a copy that can be read several times, and that shares `dropped`."""
        copied = copy(self)
        copied.sources = _rereadable(self.sources, files)
        return copied

    def _suppliers(self, sides: dict[str, Side]) -> dict[str, tuple[Side, str]]:
        """Returns the side of each joined column, and the name that it has there."""
        found: dict[str, tuple[Side, str]] = {}
        for side in (sides[name] for name in (BASELINE, PREDICTIONS, LABELS) if name in sides):
            found |= {name: (side, name) for name in side.available}
        for name in self._prediction_columns:
            found[name] = (sides[PREDICTIONS], name)
            if BASELINE in sides:
                if baseline_column(name) in [*self._prediction_columns, *self._truth_columns]:
                    raise ValueError(f"rename the column {baseline_column(name)!r}")
                found[baseline_column(name)] = (sides[BASELINE], self._name_in_baseline[name])
        return found

    def column_names(self, expected: list[str], dialect: Dialect) -> list[str]:
        """Returns the names of the joined columns."""
        return list(self._suppliers(self._new_sides(self.sources, dialect)))

    def _shared_columns(self, read: list[str]) -> Iterator[_Shared]:
        """Yields the columns in which two sides must agree, given the columns that are read."""
        in_labels = {name for side in self._sides if side.name == LABELS for name in side.available}
        predicted = {*self._name_in_baseline, *self._name_in_baseline.values()}
        for first, second in combinations(self._sides, 2):
            names = [name for name in first.available if name in second.available]
            names = [name for name in names if name not in predicted]
            truth = [name for name in names if name in self._truth_columns]
            if self._on:
                # A truth that the labels have overrides that of the other sides.
                agreeing = [*truth, *(name for name in names if name == self._weight_column)]
                names = [name for name in agreeing if name not in in_labels]
            elif truth:
                names = [name for name in names if name in read or name in truth]
            else:
                names = [name for name in names if first.available[name] and second.available[name]]
            yield from (_Shared(name, first, second) for name in names)

    def _plan(self, sides: dict[str, Side], wanted: WantedColumns) -> list[_Shared]:
        """Tells each side which columns to read, and returns those that must agree."""
        for name in self._truth_columns if LABELS in sides else ():
            # Otherwise a stale truth among the predictions would be scored without a word.
            one_of(name, list(sides[LABELS].available), "column of the labels")
        suppliers = self._suppliers(sides)
        read = wanted.select_from(list(suppliers))
        for name in read:
            side, own_name = suppliers[name]
            side.supplies[name] = own_name
        self._sides = list(sides.values())
        shared = list(self._shared_columns(read))
        for name, first, second in shared:
            first.compared.append(name)
            second.compared.append(name)
        return shared

    def _streamed(self, reading: Reading, files: ExitStack) -> dict[Side, Iterator[Any]]:
        """Returns the tables of each side, in the order of its files."""
        return {
            side: files.enter_context(
                closing(side.tables(side.own_reading(reading, []), self._rules.threads))
            )
            for side in self._sides
        }

    def _matched(self, reading: Reading, files: ExitStack) -> dict[Side, Iterator[Any]]:
        """Returns the tables of each side that has values, such that rows pair by position."""
        limit = float("inf") if self._keeps_rows else self._rules.memory_bytes * _KEPT_SHARE
        store = Store(files, limit)
        on = [IdColumn(name) for name in self._on]
        for side in self._sides:
            side.load(on, side.own_reading(reading, self._on), self._rules.threads, store)
            if not side.rows:
                raise ValueError(f"there are no rows in the {side.name}")
        for column in on:
            column.require_unambiguous()
        self._matches, dropped = Matcher(self._sides, on, store, self._rules).match()
        self.dropped.update(dropped)
        tables: dict[Side, Iterator[Any]] = {}
        for side in self._sides:
            side.ids.clear()
            if side.columns and self._matches:
                tables[side] = self._matches.values(side, reading.dialect)
            elif side.columns:
                tables[side] = (stored() for stored in side.values)
        return tables

    def _row_of(self, side: Side, joined_row: int) -> int:
        return self._matches.row_of(side, joined_row) if self._matches else joined_row

    def error_at(self, row: int, column: str, problem: str) -> FileRowError:
        """Returns an error about a joined row as one about the row of the file that it came from.

        The `files` of the reading must still be open.
        """
        # An error about a matrix lists all its columns.
        names = (
            [column] if any(column in side.supplies for side in self._sides) else column.split(", ")
        )
        suppliers = (side for name in names for side in self._sides if name in side.supplies)
        side = next(suppliers, self._sides[0])
        column = ", ".join(side.supplies.get(name, name) for name in names)
        return side.error_at(self._row_of(side, row), column, problem)

    def _require_agreement(self, shared: _Shared, parts: dict[Side, Batch], start: int) -> None:
        name, first, second = shared
        if (row := first_difference(parts[first], parts[second], name)) < 0:
            return
        found = " but ".join(
            f"{parts[side].columns[name][row].as_py()!r:.60} in "
            f"{side.place_of(self._row_of(side, start + row))}"
            for side in (first, second)
        )
        if self._on:
            role = "weight" if name == self._weight_column else "truth"
            raise ValueError(
                f"the {role} {name!r} differs for one id: it is {found}; pass labels= with the "
                f"file that has the right {role}"
            )
        raise ValueError(f"the rows do not pair by position: {name!r} is {found}; {_ON_HINT}")

    def _aligned(
        self, tables: dict[Side, Iterator[Any]], dialect: Dialect
    ) -> Iterator[dict[Side, Batch]]:
        """Yields the same run of rows from each side. Raises `ValueError` if one ends early."""
        first_of = partial(_first_or_none, tables)
        if self._matches and self._keeps_rows:
            # Each side is then reordered whole for its first table, which takes a while.
            with ThreadPoolExecutor(self._rules.threads, "evaluable-join") as pool:
                firsts = dict(zip(tables, pool.map(first_of, tables), strict=True))
        else:
            firsts = {side: first_of(side) for side in tables}
        rows = _batch_rows([table for table in firsts.values() if table is not None])
        runs = {
            side: recut(chain([] if first is None else [first], tables[side]), rows, dialect)
            for side, first in firsts.items()
        }
        while True:
            parts = {side: next(each, ()) for side, each in runs.items()}
            if len(lengths := set(map(len, parts.values()))) > 1:
                break
            if lengths == {0}:
                return
            yield {side: batch_of(table, dialect) for side, table in parts.items()}
        for _ in chain(*tables.values()):
            pass  # The sides count their rows as they are read.
        counts = ", ".join(f"{side.rows:,} in the {side.name}" for side in tables)
        raise ValueError(f"the files differ in their numbers of rows ({counts}); {_ON_HINT}")

    def _batches(
        self, wanted: WantedColumns, dialect: Dialect, files: ExitStack
    ) -> Iterator[Batch]:
        # Asking a pipe for its columns would use it up.
        shared = self._plan(self._new_sides(_rereadable(self.sources, files), dialect), wanted)
        columns = [name for side in self._sides for name in side.supplies]
        reading = Reading(
            columns, wanted.keys, wanted.labels, dialect, self._rules.text, self._rules.classes
        )
        tables = self._matched(reading, files) if self._on else self._streamed(reading, files)
        rows = skipped = 0
        for parts in self._aligned(tables, dialect):
            for each in shared:
                self._require_agreement(each, parts, rows)
            found = [
                (name, parts[side], own) for side in parts for name, own in side.supplies.items()
            ]
            first = next(iter(parts.values()))
            newly_skipped = sum(side.skipped for side in self._sides) - skipped
            yield Batch(
                columns={name: part.columns[own] for name, part, own in found},
                rows=first.rows,
                dialect=first.dialect,
                skipped=newly_skipped,
                untyped=frozenset(name for name, part, own in found if own in part.untyped),
                mixed={name: part.mixed[own] for name, part, own in found if own in part.mixed},
                options=tuple(sorted(set().union(*(side.options for side in self._sides)))),
            )
            rows += first.rows
            skipped += newly_skipped

    def pieces(self, wanted: WantedColumns, dialect: Dialect, files: ExitStack) -> Iterator[Piece]:
        """Joins the files, and yields pieces that can be read for as long as `files` is open."""
        files.callback(self._forget_rows)
        for batches in batched(
            self._batches(wanted, dialect, files), _BATCHES_PER_PIECE, strict=False
        ):
            yield Piece(partial(iter, batches), 0)

    def _forget_rows(self) -> None:
        self._sides = []
        self._matches = None


def joined(
    predictions: Sequence[Source],
    *,
    labels: Sequence[Source] | None = None,
    baseline: Sequence[Source] | None = None,
    on: Sequence[str] | None = None,
    duplicates: str = "error",
    unmatched: str = "error",
    prediction_columns: Iterable[str],
    truth_columns: Iterable[str],
    weight_column: str | None = None,
    baseline_columns: Iterable[str] | None = None,
    text: Iterable[str] = (),
    classes: list[Any] | None = None,
    keeps_rows: bool = False,
    threads: int = 1,
    memory_bytes: int = _MEMORY_BYTES,
) -> JoinedSource:
    """Returns a source that joins the files each time that it is read.

    Args:
        predictions: The files that have the predictions. Their order is that of the joined rows.
        labels: The files that supply every other column that they have.
        baseline: The files whose predictions appear under the names that `baseline_column` gives.
        on: The columns of ids. Without them, rows pair by position.
        duplicates: "error", or whether to keep the "first" or the "last" row of a repeated id.
        unmatched: "error", "drop" to leave out ids that some side lacks, or "extra_labels" to
            leave out only labels.
        prediction_columns: The columns that hold predictions.
        truth_columns: The columns that hold the truth.
        weight_column: The column of weights, in which both models' files must agree.
        baseline_columns: The baseline's name for each of `prediction_columns`, if they differ.
        text: The untyped columns to read exactly as they are written, which may include ids.
        classes: The classes that the caller listed, which are not taken for a repeated header.
        keeps_rows: Whether the caller keeps all rows in memory, so that the join may do so too.
        threads: How many threads read the files and match the ids.
        memory_bytes: Roughly how much memory the join may use, unless `keeps_rows` is true.

    Raises:
        ValueError: If an argument is not valid, or would have no effect.
    """
    one_of(duplicates, ("error", "first", "last"), "value of duplicates=")
    one_of(unmatched, ("error", "drop", "extra_labels"), "value of unmatched=")
    for name, value in {"duplicates": duplicates, "unmatched": unmatched}.items():
        if value != "error" and not on:
            raise ValueError(f"{name}= is about ids, so it needs on=")
    if unmatched == "extra_labels" and labels is None:
        raise ValueError("unmatched='extra_labels' needs labels=")
    given = {PREDICTIONS: predictions, LABELS: labels, BASELINE: baseline}
    sources = {name: list(each) for name, each in given.items() if each is not None}
    if len(sources) == 1:
        raise ValueError("on= matches the rows of different files, so it needs labels=")
    for name in sources:
        if not sources[name]:
            raise ValueError(f"there are no rows in the {name}")
    rules = Rules(duplicates, unmatched, frozenset(text), classes, memory_bytes, threads)
    own = list(prediction_columns)
    names = dict(zip(own, baseline_columns or own, strict=True))
    return JoinedSource(
        sources, list(on or ()), rules, names, list(truth_columns), weight_column, keeps_rows
    )
