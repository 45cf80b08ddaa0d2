"""Finds a feature that gives the target away."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.data import tables
from evaluable.data.columns import library_of
from evaluable.data.dataset import Dataset

# With fewer rows, a feature may follow the target by chance, so only an equal one counts.
_LEAST_ROWS = 20
# All features are tried on a few rows, and only those that pass are read whole.
_SAMPLED_ROWS = 48
# A target counts as classes, which a feature may hold under other labels, from this many rows each.
_ROWS_PER_CLASS = 5
_MISSING = {"<NA>", "NaT", "None", "nan"}


def require_no_leak(data: Dataset, target_names: Collection[Any], allowed: Collection[Any]) -> None:
    """Raises `ValueError` if a feature that is not `allowed` gives the target away.

    `target_names` are the names that a target given as values carried, as a Series does.
    """
    for name, problem in _leaks(data, target_names):
        if name not in allowed:
            raise ValueError(
                f"the feature {name!r} {problem}, so scores would be too good; leave it out of the "
                f"data or of features=, or pass allow_leak={[*allowed, name]!r} if that is meant"
            )


def _leaks(data: Dataset, target_names: Collection[Any]) -> Iterator[tuple[Any, str]]:
    if len(getattr(data.table, "shape", ())) != 2 or not data.total_rows:
        return
    features = set(data.feature_names)
    yield from ((name, "is the source of the target") for name in target_names if name in features)
    target = data.roles.target
    for values in target.values.reshape(data.total_rows, -1).T:
        numbers = values if values.dtype.kind in "biuf" else target.coding[1]
        for name in _suspects(data.table, numbers):
            if name not in features:
                continue
            column = _column(data.table, name)
            if len(values) < _LEAST_ROWS:
                if np.array_equal(_as_numbers(column)[0], _as_numbers(values)[0]) and (
                    column.tolist() == values.tolist()
                ):
                    yield name, "equals the target"
            elif _follows(column, numbers):
                yield name, "holds the target, as it is or under other labels or on another scale"


def _column(table: Any, name: Any) -> NDArray[Any]:
    if tables.column_names(table) is not None:
        return np.asarray(tables.get_column(table, name))
    column = table[:, [name]]
    return np.asarray(column.toarray() if hasattr(column, "toarray") else column).reshape(-1)


def _as_numbers(column: NDArray[Any]) -> tuple[NDArray[np.float64], bool]:
    """Returns numbers that are equal where the values are, and whether they are in their order."""
    try:
        return column.astype(np.float64), True
    except TypeError, ValueError:
        codes: dict[str, int] = {}
        numbered = [
            np.nan if text in _MISSING else codes.setdefault(text, len(codes))
            for text in map(str, column)
        ]
        return np.array(numbered, np.float64), False


def _suspects(table: Any, target: NDArray[Any]) -> list[Any]:
    """Returns the columns that follow the target on a few rows, its least and greatest too."""
    ends = [target.argmin(), target.argmax()]
    if target[ends[0]] == target[ends[1]]:
        return []
    rows = np.union1d(np.arange(_SAMPLED_ROWS) * len(target) // _SAMPLED_ROWS, ends)
    rows = rows[np.argsort(target[rows], kind="stable")]
    sample, names = tables.take_rows(table, rows), tables.column_names(table)
    if hasattr(sample, "toarray"):
        names = np.unique(sample.indices).tolist()
        sample = sample[:, names].toarray()
    if library_of(sample) in ("polars", "pyarrow"):
        columns = [np.asarray(tables.get_column(sample, name)) for name in names or ()]
    elif library_of(sample) in ("numpy", "pandas"):
        columns = np.asarray(sample).T  # type: ignore[assignment]
    else:
        return []
    if not (isinstance(columns, np.ndarray) and columns.dtype.kind in "biuf"):
        columns = [_as_numbers(column)[0] for column in columns]
    numbers = np.asarray(columns, np.float64).reshape(-1, len(rows))
    passes = np.logical_or(*_patterns(numbers, target[rows]))
    return [at if names is None else names[at] for at in np.flatnonzero(passes).tolist()]


def _patterns(columns: NDArray[np.float64], target: NDArray[Any]) -> tuple[Any, Any]:
    """Compares columns with a sorted target.

    Returns:
        For each column whether it rises or falls strictly with the target, and whether it changes
        just where the target's class does.
    """
    changes, earlier, later = target[1:] != target[:-1], columns[:, :-1], columns[:, 1:]
    # A missing value says nothing either way, as long as most are there.
    is_unknown = np.isnan(earlier) | np.isnan(later)

    def agrees(steps: NDArray[np.bool_]) -> Any:
        return ((steps == changes) | is_unknown).all(axis=1)

    changes_alike = agrees(later != earlier) & (is_unknown.mean(axis=1) < 0.75)
    is_monotonic = agrees(later > earlier) | agrees(later < earlier)
    return changes_alike & is_monotonic, changes_alike & (not changes.all())


def _follows(column: NDArray[Any], target: NDArray[Any]) -> bool:
    """Returns whether each value of the column stands for one value of the target."""
    numbers, is_ordered = _as_numbers(column)
    numbers, target = numbers[~np.isnan(numbers)], target[~np.isnan(numbers)]
    if len(target) < max(_LEAST_ROWS, len(column) / 2) or target.min() == target.max():
        return False
    if (numbers[1:] > numbers[:-1]).all() or (numbers[1:] < numbers[:-1]).all():
        # Any two trends follow each other, such as a year and a population.
        return bool((numbers == target).all())
    order = np.argsort(target, kind="stable")
    is_monotonic, changes_alike = _patterns(numbers[None, order], target[order])
    if is_ordered and is_monotonic[0]:
        return True
    classes = len(np.unique(target))
    is_few = classes * _ROWS_PER_CLASS <= len(target)
    return bool(changes_alike[0]) and is_few and len(np.unique(numbers)) == classes
