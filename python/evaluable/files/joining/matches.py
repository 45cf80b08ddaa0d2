"""Holds the matched row numbers, and brings each side's values into the order of the predictions.

Rows are handled a block at a time. If all fit into memory, there is one block.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evaluable._core import check_interrupt
from evaluable.files.joining.sides import PREDICTIONS, Side
from evaluable.files.joining.store import Store, Stored
from evaluable.files.joining.tables import arrow_rows, concatenated, numpy_rows, recut, taken
from evaluable.files.pieces import Dialect

type Rows = NDArray[np.int64]
type _Blocks = defaultdict[int, list[Stored]]


def _ordered(values: Rows, positions: Rows, size: int) -> Rows:
    """Returns row numbers in the order of their distinct `positions`, which are below `size`."""
    if (positions[1:] > positions[:-1]).all():
        return values
    placed = np.full(size, -1)
    placed[positions] = values
    return placed if len(values) == size else placed[placed >= 0]


class Matches:
    """For each match, the row of every side.

    Attributes:
        count: The number of matches.
    """

    def __init__(self, sides: list[Side], store: Store, block_rows: int) -> None:
        self.count = 0
        self._store = store
        self._block_rows = block_rows
        # Tables of (row of the side, row of the predictions), by the block of the side's row.
        self._pairs: dict[Side, _Blocks] = {side: defaultdict(list) for side in sides}

    def add(self, table: Any) -> None:
        """Adds matches, given as a table with a column of row numbers for each side."""
        self.count += len(table)
        for side, blocks in self._pairs.items():
            pairs = pa.Table.from_arrays([table[side.name], table[PREDICTIONS]], ["row", "target"])
            self._distribute(pairs, blocks)

    def _distribute(self, table: Any, blocks: _Blocks) -> None:
        """Stores each row of the table in the block of the row number in its first column."""
        if not self._store.has_spilled:
            blocks[0].append(self._store.put(table))
            return
        numbers = numpy_rows(table.column(0)) // self._block_rows
        counts = np.bincount(numbers)
        # NumPy sorts short integers in linear time.
        order = np.argsort(numbers.astype(np.min_scalar_type(len(counts))), kind="stable")
        table = taken(table, order)
        starts = np.cumsum(counts) - counts
        for number in np.flatnonzero(counts).tolist():
            blocks[number].append(self._store.put(table.slice(starts[number], counts[number])))

    def _pairs_in(self, side: Side, block: int) -> tuple[Rows, Rows]:
        """Returns a block's matched rows, counted from its start, and their predictions' rows."""
        check_interrupt()
        pairs = pa.concat_tables(stored() for stored in self._pairs[side][block])
        rows = numpy_rows(pairs["row"])
        return rows - block * self._block_rows if block else rows, numpy_rows(pairs["target"])

    def repeats_a_row(self, side: Side) -> bool:
        """Returns whether a row of this side is in several matches."""
        for block in self._pairs[side]:
            rows, _ = self._pairs_in(side, block)
            is_matched = np.zeros(self._block_rows, bool)
            is_matched[rows] = True
            if np.count_nonzero(is_matched) < len(rows):
                return True
        return False

    def row_of(self, side: Side, joined_row: int) -> int:
        """Returns the row of a side that a joined row came from."""
        predictions = next(iter(self._pairs))
        for block in sorted(self._pairs[predictions]):
            _, targets = self._pairs_in(predictions, block)
            if joined_row < len(targets):
                break
            joined_row -= len(targets)
        target = np.sort(targets)[joined_row]
        for block in self._pairs[side]:
            rows, targets = self._pairs_in(side, block)
            if len(found := rows[targets == target]):
                break
        return block * self._block_rows + int(found[0])

    def values(self, side: Side, dialect: Dialect) -> Iterator[Any]:
        """Yields the values of a side's matched rows, in the order of the predictions."""
        tables = (stored() for stored in side.values)
        if side.name == PREDICTIONS and side.rows == self.count:
            yield from tables
            return
        by_target: _Blocks = defaultdict(list)
        for block, table in enumerate(recut(tables, self._block_rows, dialect)):
            if block not in self._pairs[side]:
                continue
            rows, targets = self._pairs_in(side, block)
            if not self._store.has_spilled:
                yield taken(table, _ordered(rows, targets, self._block_rows))
                return
            matched = taken(table, rows)
            self._distribute(matched.add_column(0, "target", arrow_rows(targets)), by_target)
        yield from map(partial(self._in_order, by_target, dialect), sorted(by_target))

    def _in_order(self, by_target: _Blocks, dialect: Dialect, block: int) -> Any:
        table = concatenated([stored() for stored in by_target[block]], dialect)
        positions = numpy_rows(table.column(0)) - block * self._block_rows
        order = _ordered(np.arange(len(table)), positions, self._block_rows)
        return taken(table.remove_column(0), order)
