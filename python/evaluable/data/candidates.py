"""The candidates of a search for the worst slices: the values of single columns and of pairs."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable._errors import RowError
from evaluable.data import bins, keys, periods, slicing
from evaluable.data.slicing import Rule

MOST_COLUMNS = 100
# The most rows that a search may score, counting a row once for each column and each pair.
MOST_SCORED_ROWS = 5 * 10**9
# Times are cut into the shortest period that gives at most this many slices.
_MOST_PERIODS = 31


class Candidates(NamedTuple):
    """The slices of one column, or of one pair of columns, that have enough rows.

    Attributes:
        columns: The name of the column, or the names of the pair.
        conditions: For each slice, what its rows satisfy, such as `("region=north", "device=tv")`.
        rows: The number of rows in each slice.
        slice_of_row: The number of each row's slice, or `len(conditions)` if it is in none.
    """

    columns: tuple[str, ...]
    conditions: list[tuple[str, ...]]
    rows: NDArray[np.int64]
    slice_of_row: NDArray[np.unsignedinteger[Any]]


def require_small_search(columns: int, rows: int, argument: str) -> None:
    """Raises `ValueError` if a search would take too long. `argument` names fewer columns."""
    if columns > MOST_COLUMNS:
        raise ValueError(
            f"the search for the worst slices takes at most {MOST_COLUMNS} columns, and there are "
            f"{columns:,}; name those that matter in {argument}="
        )
    if (slicings := math.comb(columns + 1, 2)) * rows > MOST_SCORED_ROWS:
        raise ValueError(
            f"the search for the worst slices takes at most {MOST_SCORED_ROWS // slicings:,} rows "
            f"for {columns} columns and their pairs; name fewer columns in {argument}="
        )


def has_many_values(numbers: NDArray[Any]) -> bool:
    """Returns whether a column of numbers has too many values to be searched by each of them."""
    return len(np.unique(numbers[np.isfinite(numbers)])) > bins.MOST_FRACTIONS


def _key_of_numbers(rule: Rule, values: Any, numbers: NDArray[Any]) -> keys.Key | None:
    if not has_many_values(numbers):
        return slicing.key_of(rule, values)
    known = numbers[np.isfinite(numbers)]
    if not (known % 1).any() and len(np.unique(known)) == len(known):
        return None
    return slicing.key_of(Rule(rule.column, quantiles=slicing.DEFAULT_QUANTILES), numbers)


def _key_of_times(name: str, times: NDArray[Any]) -> keys.Key:
    for period in periods.PERIODS:
        key = periods.in_periods(name, times, period)
        _, (labels,) = keys.Keys([key]).numbered()
        if len(labels) <= _MOST_PERIODS:
            break
    return key


def searched_key(rule: Rule, values: Any) -> keys.Key | None:
    """Returns the keys by which a whole column is searched, or `None` if it numbers the rows.

    Without a rule of their own, numbers with many distinct values get quantile bins, and times get
    a period. Whole numbers that never repeat are taken to be ids.
    """
    if not rule.is_bare:
        return slicing.key_of(rule, values)
    name = str(rule.column)
    is_category = getattr(getattr(values, "dtype", None), "name", "") == "category"
    if not is_category and (numbers := slicing.as_numbers(values)) is not None:
        return _key_of_numbers(rule, values, numbers)
    with suppress(RowError):
        return _key_of_times(name, periods.as_times(name, values))
    return keys.read_key(name, values)


def _large_slices(by: keys.Keys, min_rows: int) -> tuple[list[list[Any]], NDArray[Any], Any]:
    """Returns `(labels, rows, slice_of_row)` for the slices that have at least `min_rows` rows."""
    numbers, labels = by.numbered()
    rows = np.bincount(numbers)
    large = np.flatnonzero(rows >= min_rows)
    renumbered = np.full(len(rows), len(large), np.min_scalar_type(len(large)))
    renumbered[large] = np.arange(len(large))
    return [[each[at] for at in large] for each in labels], rows[large], renumbered[numbers]


def _of_column(key: keys.Key, min_rows: int) -> Candidates:
    labels, rows, slice_of_row = _large_slices(keys.Keys([key]), min_rows)
    values = keys.index_of([(key.name, key.kind)], labels)
    conditions: list[tuple[str, ...]] = [(slicing.slice_name([key.name], each),) for each in values]
    return Candidates((key.name,), conditions, rows, slice_of_row)


def _of_pair(first: Candidates, second: Candidates, min_rows: int) -> Candidates:
    # Rows that are in no slice of one column are in no slice of the pair.
    is_inside = (first.slice_of_row < len(first.rows)) & (second.slice_of_row < len(second.rows))
    crossed = keys.Keys(
        keys.Key("", "numbers", each.slice_of_row[is_inside]) for each in (first, second)
    )
    labels, rows, numbers = _large_slices(crossed, min_rows)
    slice_of_row = np.full(len(is_inside), len(rows), numbers.dtype)
    slice_of_row[is_inside] = numbers
    conditions = [first.conditions[a] + second.conditions[b] for a, b in zip(*labels, strict=True)]
    return Candidates(first.columns + second.columns, conditions, rows, slice_of_row)


def candidate_slicings(by: keys.Keys, min_rows: int) -> Iterator[Candidates]:
    """Yields the slices with at least `min_rows` rows of each column, and then of each pair.

    A column is left out if it has no such slice or only one value.

    Raises:
        ValueError: If that leaves no column.
    """
    singles = [_of_column(key, min_rows) for key in by]
    singles = [each for each in singles if 0 < each.rows.max(initial=0) < by.rows]
    if not singles:
        raise ValueError(
            f"no column has a value that at least {min_rows:,} rows have and some do not, so there "
            "is no slice to search; lower min_rows=, or name other columns"
        )
    yield from singles
    for first, second in combinations(singles, 2):
        if (
            first.columns != second.columns
            and (pair := _of_pair(first, second, min_rows)).conditions
        ):
            yield pair
