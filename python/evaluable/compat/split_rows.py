"""The data of a cross-validation or a search, and the training or test rows of one split."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.data import tables
from evaluable.data.roles import Rows
from evaluable.inference.samples import Units

# These hold separate validation rows. scikit-learn never splits them, whatever their length.
_VALIDATION_KEYWORDS = ("X_val", "y_val", "sample_weight_val")


@dataclass
class FitData:
    """The data that one call of a function, or of a search's `fit`, was given.

    Attributes:
        params: Keywords of the estimator's `fit`. Those with a value for each row are split too.
        weights: The `sample_weight` for the scorers that take one.
        groups: The number of each row's group, if a race needs influences by group.
    """

    X: Any
    y: Any
    params: Mapping[str, Any]
    weights: Any = None
    groups: Rows | None = None


@dataclass
class SplitRows:
    """The training rows or the test rows of one split.

    The methods return fresh copies, which an estimator may change. The properties are cached and
    shared by all candidates, so they must not be changed.

    Attributes:
        columns: For a precomputed kernel, the columns to read, which are the training rows.
    """

    data: FitData
    rows: Rows
    columns: Rows | None = None

    def features(self) -> Any:
        X = tables.take_rows(self.data.X, self.rows)
        return X if self.columns is None else tables.sliceable(X)[:, self.columns]

    def target(self) -> Any:
        return None if self.data.y is None else tables.take_rows(self.data.y, self.rows)

    def params(self) -> dict[str, Any]:
        return {name: self._part_of(name, value) for name, value in self.data.params.items()}

    def sample_weight(self) -> Any:
        return self._part_of("sample_weight", self.data.weights)

    def _part_of(self, name: str, value: Any) -> Any:
        """Returns these rows of a fit parameter, or all of it if it has no value for each row."""
        is_table = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
        if not is_table or name in _VALIDATION_KEYWORDS:
            return value
        if tables.row_count(value) != tables.row_count(self.data.X):
            return value
        return tables.take_rows(tables.as_table(value, name), self.rows)

    @cached_property
    def truth(self) -> NDArray[Any]:
        return np.asarray(self.target())

    @cached_property
    def weights(self) -> NDArray[Any] | None:
        return None if self.data.weights is None else np.asarray(self.sample_weight())

    @cached_property
    def labels(self) -> set[Any] | None:
        """The set of true labels, or `None` if a label occurs only in rows of weight zero."""
        labels = set(self.truth.tolist())
        if self.weights is None or labels == set(self.truth[self.weights > 0].tolist()):
            return labels
        return None

    @cached_property
    def units(self) -> Units | None:
        """The groups of the rows, or `None` if the rows are independent."""
        if self.data.groups is None:
            return None
        return Units(len(self.rows), self.weights, self.data.groups[self.rows])
