"""Cells: the crossing of all keys, of which every slice of every slicing is a union.

Gathering each slice from unsorted rows would read all of memory once for every slicing. Once the
rows are sorted by cell, a slice is a few runs of rows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.data import keys
from evaluable.inference.predictions import Predictions
from evaluable.inference.sliced.records import KeyPositions

type _Numbers = NDArray[np.int64]


class Cells:
    """The cells of some rows. Without keys there is one.

    Attributes:
        of_rows: The number of each row's cell.
    """

    def __init__(self, by: keys.Keys, rows: int) -> None:
        self.of_rows: _Numbers = by.numbered()[0] if by else np.zeros(rows, np.int64)
        self._sizes = np.bincount(self.of_rows)
        self._starts = np.cumsum(self._sizes) - self._sizes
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

    def sorted(self, given: Predictions) -> Predictions:
        """Returns the rows in the order of their cells."""
        if len(self._sizes) == 1:
            return given
        return given.take(np.concatenate(list(keys.rows_by_number(self.of_rows, len(self._sizes)))))

    def rows_of(self, cells: _Numbers, sorted_rows: Predictions) -> Predictions:
        """Returns the rows of these cells, which must be in rising order."""
        starts = self._starts[cells]
        sizes = self._sizes[cells]
        if cells[-1] - cells[0] + 1 == len(cells):
            return sorted_rows.take(slice(starts[0], starts[-1] + sizes[-1]))
        positions = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
        positions += np.arange(len(positions))
        return sorted_rows.take(positions)
