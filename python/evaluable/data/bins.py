"""Puts numbers into bins, and finds the edges of bins that hold about equally many rows."""

import math
from collections.abc import Sequence
from decimal import ROUND_FLOOR, Decimal
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Coded
from evaluable.data.keys import Key, ordered_kind

type Edge = int | float

# A column of fractions with more distinct values than this is continuous.
MOST_FRACTIONS = 30
_MOST_COUNTED = 1 << 16
_ROWS_AT_ONCE = 1 << 18
# To get a short edge, this share of a bin's rows may go to its neighbour.
_SLACK = 0.005
_FLOAT_DIGITS = 17
_MANTISSA_BITS = 52


def as_edge(number: float) -> Edge:
    """Returns a whole number as an `int`, so that it prints without a point."""
    return int(number) if number.is_integer() and abs(number) < 1e19 else number


def bin_names(edges: Sequence[Edge]) -> list[str]:
    """Returns the name of each bin. An edge belongs to the bin above it."""
    if not edges:
        return ["any number"]
    inner = [f"{low} to under {high}" for low, high in pairwise(edges)]
    return [f"under {edges[0]}", *inner, f"{edges[-1]} and over"]


def binned(name: str, values: NDArray[Any], edges: Sequence[Edge]) -> Key:
    """Returns the bin of each number. NaN is missing."""
    codes = np.zeros(values.shape, np.min_scalar_type(-len(edges) - 1))
    # NumPy compares with a Python number in the column's type. Large integers thus stay exact, and
    # the float32 that prints as 0.7 is on the edge 0.7, though it is a little less.
    with np.errstate(over="ignore"):
        for edge in edges:
            codes += values >= edge
    if values.dtype.kind == "f":
        codes[np.isnan(values)] = -1
    names = bin_names(edges)
    return Key(name, ordered_kind(names), Coded(codes, names, name))


def _shortest_between(low: np.floating[Any], high: np.floating[Any]) -> Edge:
    """Returns a number with the fewest digits that is above `low` and at most `high`."""
    if low < 0 <= high:
        return 0
    written = Decimal(str(high))
    largest = max(written.adjusted(), Decimal(str(low)).adjusted())
    for place in range(largest, written.adjusted() - _FLOAT_DIGITS, -1):
        rounded = float(written.quantize(Decimal(1).scaleb(place), ROUND_FLOOR))
        if low < rounded:
            return as_edge(rounded)
    return as_edge(float(high))


class Distribution:
    """Counts the finite numbers of a column in bounded memory, to find its quantiles.

    If there are too many distinct numbers, they all lose as few of their last bits as will do. The
    counts therefore depend neither on the order of the rows nor on how they are cut into batches.
    """

    def __init__(self) -> None:
        self._values: NDArray[np.float64] = np.zeros(0)
        self._counts: NDArray[np.int64] = np.zeros(0, np.int64)
        self._dropped_bits = 0
        self._is_float32 = True
        self._has_fractions = False

    @property
    def is_continuous(self) -> bool:
        """Whether there are many distinct numbers, of which some are not whole."""
        return self._has_fractions and len(self._values) > MOST_FRACTIONS

    def _truncated(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        kept = np.int64(-1 << self._dropped_bits)
        return (values.view(np.int64) & kept).view(np.float64)

    def _set(self, values: NDArray[np.float64], counts: NDArray[np.int64]) -> None:
        """Keeps the sorted values without repeats, and adds up the counts of equal ones."""
        starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        self._values, self._counts = values[starts], np.add.reduceat(counts, starts)

    def add(self, numbers: NDArray[Any]) -> None:
        """Counts a batch of numbers."""
        for start in range(0, len(numbers), _ROWS_AT_ONCE):
            self._add(numbers[start : start + _ROWS_AT_ONCE])

    def _add(self, numbers: NDArray[Any]) -> None:
        finite = numbers[np.isfinite(numbers)].astype(np.float64, copy=False)
        if not len(finite):
            return
        self._is_float32 &= numbers.dtype == np.float32
        self._has_fractions = self._has_fractions or bool((finite != np.floor(finite)).any())
        distinct, counts = np.unique(self._truncated(finite), return_counts=True)
        values = np.concatenate([self._values, distinct])
        order = np.argsort(values, kind="stable")
        self._set(values[order], np.concatenate([self._counts, counts])[order])
        while len(self._values) > _MOST_COUNTED and self._dropped_bits < _MANTISSA_BITS:
            self._dropped_bits += 1
            self._set(self._truncated(self._values), self._counts)

    def edges(self, bins: int) -> tuple[Edge, ...]:
        """Returns short edges for at most `bins` bins of about equal size. Ties stay together."""
        if len(self._values) < 2:
            return ()
        values = self._values.astype(np.float32 if self._is_float32 else np.float64)
        # The rows below each gap between two neighbouring values.
        below = self._counts.cumsum()[:-1]
        size = self._counts.sum() / bins
        gaps = {int(np.abs(below - size * number).argmin()) for number in range(1, bins)}
        slack = math.floor(size * _SLACK)
        edges = set()
        for gap in gaps:
            first = below.searchsorted(below[gap] - slack)
            last = below.searchsorted(below[gap] + slack, "right")
            edges.add(_shortest_between(values[first], values[last]))
        return tuple(sorted(edges))
