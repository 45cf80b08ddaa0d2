"""The training or the test rows of one split."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.data import tables
from evaluable.data.roles import Rows
from evaluable.inference.samples import Units

# scikit-learn never splits these, since they are other rows however many there are.
_VALIDATION_KEYWORDS = ("X_val", "y_val", "sample_weight_val")


@dataclass
class Data:
    """The arguments of one call.

    Attributes:
        params: Keywords of `fit`. Those with a value for each row are split too.
        weights: The `sample_weight` of those scorers that take one.
        groups: The number of each row's group, where influences are wanted by group.
    """

    X: Any
    y: Any
    params: Mapping[str, Any]
    weights: Any = None
    groups: Rows | None = None


@dataclass
class Side:
    """Its methods return fresh copies, for estimators. All candidates share its properties.

    Attributes:
        columns: For a precomputed kernel, the training rows, whose columns it reads.
    """

    data: Data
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
        """Its true labels, or `None` if one of them is only in rows of weight zero."""
        labels = set(self.truth.tolist())
        if self.weights is None or labels == set(self.truth[self.weights > 0].tolist()):
            return labels
        return None

    @cached_property
    def units(self) -> Units | None:
        """Its groups, or `None` if each row stands alone."""
        if self.data.groups is None:
            return None
        return Units(len(self.rows), self.weights, self.data.groups[self.rows])
