"""Finds a feature that gives the target away."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.data import tables
from evaluable.data.columns import library_of
from evaluable.data.dataset import Dataset

# With fewer rows, a feature may follow the target by chance, so only an exact copy is a leak.
_LEAST_ROWS = 20
# All features are screened on this many rows, and only the suspicious ones are read in full.
_SAMPLED_ROWS = 48
# With this many rows per value a target counts as classes, which a feature may hold relabelled.
_ROWS_PER_CLASS = 5
_MISSING = {"<NA>", "NaT", "None", "nan"}


def require_no_leak(
    data: Dataset, target_sources: Collection[Any], allowed: Collection[Any]
) -> None:
    """Raises `ValueError` if a feature gives the target away, unless it is `allowed` to.

    `target_sources` are the columns that the target was computed from, going by a Series' name.
    """
    for name, problem in _leaks(data, target_sources):
        if name not in allowed:
            raise ValueError(
                f"the feature {name!r} {problem}, so scores would be too good; leave it out of the "
                f"data or of features=, or pass allow_leak={[*allowed, name]!r} if that is meant"
            )


def _leaks(data: Dataset, target_sources: Collection[Any]) -> Iterator[tuple[Any, str]]:
    """Yields each feature that leaks, with a phrase that says how."""
    if len(getattr(data.table, "shape", ())) != 2 or not data.total_rows:
        return
    features = set(data.feature_names)
    yield from (
        (name, "is the source of the target") for name in target_sources if name in features
    )
    target = data.roles.target
    for values in target.values.reshape(data.total_rows, -1).T:
        numbers = values if values.dtype.kind in "biuf" else target.coding[1]
        for name in _suspicious_columns(data.table, numbers):
            if name not in features:
                continue
            column = _column(data.table, name)
            if len(values) < _LEAST_ROWS:
                # Numbers are compared first, since comparing pandas' missing value would raise.
                has_same_numbers = np.array_equal(_as_numbers(column)[0], _as_numbers(values)[0])
                if has_same_numbers and column.tolist() == values.tolist():
                    yield name, "equals the target"
            elif _gives_target_away(column, numbers):
                yield name, "holds the target, as it is or under other labels or on another scale"


def _column(table: Any, name: Any) -> NDArray[Any]:
    if tables.column_names(table) is not None:
        return np.asarray(tables.get_column(table, name))
    column = table[:, [name]]
    return np.asarray(column.toarray() if hasattr(column, "toarray") else column).reshape(-1)


def _as_numbers(column: NDArray[Any]) -> tuple[NDArray[np.float64], bool]:
    """Returns `(numbers, is_ordered)`. The numbers are equal where the values are equal.

    `is_ordered` says whether they also sort as the values do. A missing value becomes NaN.
    """
    try:
        return column.astype(np.float64), True
    except TypeError, ValueError:
        codes: dict[str, int] = {}
        numbered = [
            np.nan if text in _MISSING else codes.setdefault(text, len(codes))
            for text in map(str, column)
        ]
        return np.array(numbered, np.float64), False


def _suspicious_columns(table: Any, target: NDArray[Any]) -> list[Any]:
    """Returns the columns that follow the target on a sample that includes its extremes."""
    extremes = [target.argmin(), target.argmax()]
    if target[extremes[0]] == target[extremes[1]]:
        return []
    rows = np.union1d(np.arange(_SAMPLED_ROWS) * len(target) // _SAMPLED_ROWS, extremes)
    rows = rows[np.argsort(target[rows], kind="stable")]
    sample = tables.take_rows(table, rows)
    names = tables.column_names(table)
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
    is_suspicious = np.logical_or(*_compare_steps(numbers, target[rows]))
    return [at if names is None else names[at] for at in np.flatnonzero(is_suspicious).tolist()]


def _compare_steps(columns: NDArray[np.float64], target: NDArray[Any]) -> tuple[Any, Any]:
    """Compares how each column changes from row to row with how the sorted target does.

    Returns:
        `(is_monotonic, changes_alike)`, each with a bool for each column. The first says whether
        the column strictly rises or falls with the target. The second says whether the column
        changes exactly where the target's class changes.
    """
    changes = target[1:] != target[:-1]
    earlier, later = columns[:, :-1], columns[:, 1:]
    # A step next to a missing value is skipped, but a quarter of the steps must remain.
    is_unknown = np.isnan(earlier) | np.isnan(later)

    def agrees(steps: NDArray[np.bool_]) -> Any:
        return ((steps == changes) | is_unknown).all(axis=1)

    changes_alike = agrees(later != earlier) & (is_unknown.mean(axis=1) < 0.75)
    is_monotonic = agrees(later > earlier) | agrees(later < earlier)
    return changes_alike & is_monotonic, changes_alike & (not changes.all())


def _gives_target_away(column: NDArray[Any], target: NDArray[Any]) -> bool:
    """Returns whether the column is the target on another scale, or under other labels."""
    numbers, is_ordered = _as_numbers(column)
    is_known = ~np.isnan(numbers)
    numbers, target = numbers[is_known], target[is_known]
    if len(target) < max(_LEAST_ROWS, len(column) / 2) or target.min() == target.max():
        return False
    if (numbers[1:] > numbers[:-1]).all() or (numbers[1:] < numbers[:-1]).all():
        # Any two steady trends, such as year and population, agree. So only a copy is a leak.
        return bool((numbers == target).all())
    order = np.argsort(target, kind="stable")
    is_monotonic, changes_alike = _compare_steps(numbers[None, order], target[order])
    if is_ordered and is_monotonic[0]:
        return True
    classes = len(np.unique(target))
    has_few_classes = classes * _ROWS_PER_CLASS <= len(target)
    return bool(changes_alike[0]) and has_few_classes and len(np.unique(numbers)) == classes
