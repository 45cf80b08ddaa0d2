"""The columns of a task that are not features: the target, weights, groups and the rest."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Coded
from evaluable._errors import RowError
from evaluable.data.columns import Column, as_column, library_of, numbers_of
from evaluable.data.layout import FEW_CLASSES, evident_truth

type Rows = NDArray[np.int64]


def _as_vector(values: Any, name: str) -> Column:
    """Returns one value for each row, from a vector or from a matrix with one column."""
    column = as_column(values, name)
    shape = numbers_of(column).shape
    if shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must hold one value for each row, but its shape is {shape}")
    return column[:, 0] if len(shape) == 2 else column


def _require_no_row(is_bad: NDArray[np.bool_], name: str, problem: str) -> None:
    """Raises `RowError` for the first row that is bad, if there is one."""
    if is_bad.any():
        raise RowError(name, int(is_bad.argmax()), problem)


def read_numbers(values: Any, name: str) -> NDArray[np.float64]:
    """Returns a float64 copy of a column. Raises unless all values are finite numbers."""
    column = _as_vector(values, name)
    if isinstance(column, Coded):
        raise ValueError(f"{name} must hold numbers, not text or categories")
    numbers = np.array(column, np.float64)
    _require_no_row(~np.isfinite(numbers), name, "expected a finite number")
    return numbers


def read_weights(values: Any, name: str) -> NDArray[np.float64]:
    weights = read_numbers(values, name)
    _require_no_row(weights < 0, name, "expected a finite weight of 0 or more")
    return weights


def read_levels(values: Any) -> NDArray[np.int64]:
    """Returns each value's rank among the distinct values or categories, or -1 if it is missing."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "biu":
        return Target(values, "f").coding[1]
    import pandas

    if library_of(values) != "pandas":
        values = np.asarray(values, object if isinstance(values, list | tuple) else None)
    codes, _ = pandas.factorize(values, sort=True)
    return np.asarray(codes, np.int64)


def read_times(values: Any, name: str) -> NDArray[np.int64]:
    """Returns whole numbers that sort as the values do.

    The values may be numbers, dates, ordered categories or ISO 8601 text.
    """
    import pandas

    is_series = library_of(values) == "pandas" and values.ndim == 1
    column = values if is_series else pandas.Series(np.asarray(values).reshape(len(values)))
    _require_no_row(np.asarray(column.isna()), name, "the value is missing")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iMm":
        return np.array(column).astype(np.int64)
    if not getattr(column.dtype, "ordered", False):
        column = column.astype(object) if column.dtype.name == "category" else column
        if pandas.api.types.infer_dtype(column) == "string":
            try:
                column = pandas.to_datetime(column, format="ISO8601", utc=True)
            except ValueError:
                raise ValueError(
                    f"{name} holds text that is not like 2024-12-31, so its order in time is "
                    "unknown; convert it to dates or numbers"
                ) from None
    return read_levels(column)


def quantile_bins(values: NDArray[Any]) -> NDArray[np.int64]:
    """Returns the decile of each value. Equal values are in the same decile."""
    edges: Any = np.quantile(values, np.arange(1, 10) / 10, method="lower") if len(values) else []
    return np.searchsorted(edges, values).astype(np.int64, copy=False)


def read_strata(values: Any, name: str) -> NDArray[np.int64]:
    """Returns each row's stratum: its key, or its decile if the values are continuous."""
    keys = read_keys(values, name)
    column = np.asarray(values).reshape(-1)
    has_fractions = column.dtype.kind == "f" and bool((column % 1 > 0).any())
    return quantile_bins(column) if has_fractions and len(np.unique(keys)) > FEW_CLASSES else keys


def read_keys(values: Any, name: str) -> NDArray[np.int64]:
    """Returns whole numbers that are equal where the values are equal. Any type of value works."""
    try:
        column = _as_vector(values, name)
    except TypeError:
        import pandas

        codes = pandas.factorize(pandas.Series(np.asarray(values)))[0]
        _require_no_row(codes < 0, name, "the value is missing")
        return codes.astype(np.int64, copy=False)
    if isinstance(column, Coded):
        _require_no_row(column.codes < 0, name, "the value is missing")
        return column.codes.astype(np.int64)
    if column.dtype.kind == "f":
        _require_no_row(np.isnan(column), name, "the value is missing")
        # Adding zero turns -0.0 into 0.0, after which equal floats have equal bits.
        return np.add(column, 0.0, dtype=np.float64).view(np.int64)
    return column.astype(np.int64)


def combine_keys(columns: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    """Returns a key for each row that is equal where the keys of all columns are equal."""
    combined = columns[0]
    for column in columns[1:]:
        left, right = (np.unique(keys, return_inverse=True)[1] for keys in (combined, column))
        combined = left * (right.max(initial=0) + 1) + right
    return combined


class Target:
    """The column or columns to predict, for every row of the original data.

    Attributes:
        values: One label or number for each row, or a matrix with a column for each target.
    """

    def __init__(self, values: Any, name: str = "the target") -> None:
        column = as_column(values, name)
        is_matrix = isinstance(column, np.ndarray) and column.ndim == 2 and column.shape[1] > 1
        column = column if is_matrix else _as_vector(column, name)
        self._is_categorical = getattr(getattr(values, "dtype", None), "name", "") == "category"
        self.values: NDArray[Any]
        if isinstance(column, Coded):
            _require_no_row(column.codes < 0, name, "the label is missing")
            labels = column.labels
            if len({type(label) for label in labels}) > 1:
                raise ValueError(
                    f"the labels of {name} mix text and numbers; convert them to one type"
                )
            classes, renumbered = np.unique(np.array(labels), return_inverse=True)
            self.coding = classes, renumbered.astype(np.int64)[column.codes]
            self.values = classes[self.coding[1]]
        else:
            if column.dtype.kind == "f" and not np.isfinite(column).all():
                is_finite = np.isfinite(column).reshape(len(column), -1).min(axis=1)
                _require_no_row(~is_finite, name, "the value is missing or infinite")
            self.values = column.copy()

    @cached_property
    def coding(self) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """`(distinct_values, codes)`: the sorted values, and each row's position among them."""
        values = self.values
        if values.dtype.kind in "biu" and len(values) and 0 <= values.min() <= values.max() < 2**16:
            # Counting small whole numbers is much quicker than sorting them.
            small = values.astype(np.int64, copy=False)
            present = np.bincount(small) > 0
            codes = small if present.all() else (np.cumsum(present) - 1)[small]
            return np.flatnonzero(present).astype(values.dtype), codes
        classes, codes = np.unique(values, return_inverse=True)
        return classes, codes.astype(np.int64, copy=False)

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """The values as float64."""
        return self.values.astype(np.float64, copy=False)

    @cached_property
    def evident_type(self) -> str | None:
        """ "classif" or "regr" if only one of them fits, or `None` for whole numbers."""
        if self.values.ndim == 2:
            # Targets of only 0 and 1 may be multilabel. Any others are quantities.
            return None if np.isin(self.values, (0, 1)).all() else "regr"
        truth = evident_truth(self.values)
        if truth == "quantities":
            return "regr"
        return "classif" if truth == "classes" or self._is_categorical else None


@dataclass(frozen=True, eq=False)
class Roles:
    """Every column of a task that is not a feature, with a value for each row of the original data.

    Splitting, saving and the store's key all read this record. The fields are named as the
    arguments of `Task`. Groups, strata and times are held as whole numbers.
    """

    target: Target
    weights_learner: NDArray[np.float64] | None = None
    weights_measure: NDArray[np.float64] | None = None
    group: Rows | None = None
    strata: Rows | None = None
    order: Rows | None = None
    offset: NDArray[np.float64] | None = None
    name: NDArray[Any] | None = None

    def as_arrays(self) -> dict[str, NDArray[Any] | None]:
        """Returns each role's values by its name."""
        return vars(self) | {"target": self.target.values}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "Roles":
        """Rebuilds the roles from the output of `as_arrays`. Other keys are ignored."""
        known = {field.name: arrays[field.name] for field in fields(cls)}
        known["target"] = Target(arrays["target"])
        return cls(**known)
