"""Cells: the crossing of all keys, of which every slice of every slicing is a union.

Gathering each slice from unsorted rows would read all of memory once for every slicing. Once the
rows are sorted by cell, a slice is made of long runs of rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable.data import keys
from evaluable.inference.predictions import Predictions
from evaluable.inference.sliced.records import KeyPositions

type _Numbers = NDArray[np.int64]

_BLOCK_ROWS = 1 << 17
# With many cells, blocks grow so that the runs stay this long on average.
_ROWS_PER_RUN = 256


class SortedRows(NamedTuple):
    """Rows in runs. `starts` and `sizes` have a row for each block and a column for each cell."""

    given: Predictions
    starts: _Numbers
    sizes: _Numbers

    def of_cells(self, cells: _Numbers) -> Predictions:
        starts = self.starts[:, cells].ravel()
        sizes = self.sizes[:, cells].ravel()
        positions = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
        positions += np.arange(len(positions))
        return self.given.take(positions)


class Cells:
    """The cells of some rows. Without keys there is one.

    Attributes:
        of_rows: The number of each row's cell.
    """

    def __init__(self, by: keys.Keys, rows: int) -> None:
        self.of_rows: _Numbers = by.numbered()[0] if by else np.zeros(rows, np.int64)
        self._sizes = np.bincount(self.of_rows)
        any_row = np.empty(len(self._sizes), np.int64)
        any_row[self.of_rows] = np.arange(rows)
        self._keys = by.take(any_row)

    def numbered(self, slicing: KeyPositions) -> tuple[_Numbers, list[list[Any]]]:
        """Returns each cell's slice, and for each key of the slicing the label of each slice."""
        if not slicing:
            return np.zeros(len(self._sizes), np.int64), []
        return keys.Keys(self._keys[at] for at in slicing).numbered()

    def count_rows(self, cells: _Numbers) -> int:
        return int(self._sizes[cells].sum())

    def sorted(self, given: Predictions) -> SortedRows:
        """Returns the rows in the order of their cells, within blocks that fit the CPU's cache."""
        count = len(self._sizes)
        block_rows = max(_BLOCK_ROWS, _ROWS_PER_RUN * count)
        order = np.empty(len(self.of_rows), np.int64)
        sizes = []
        for start in range(0, len(order), block_rows):
            block = self.of_rows[start : start + block_rows]
            # NumPy's stable sort is a radix sort for small integers.
            positions = np.argsort(block.astype(np.min_scalar_type(count)), kind="stable")
            order[start : start + block_rows] = start + positions
            sizes.append(np.bincount(block, minlength=count))
        run_sizes = np.array(sizes)
        run_starts = np.cumsum(run_sizes).reshape(run_sizes.shape) - run_sizes
        return SortedRows(given.take(order), run_starts, run_sizes)
