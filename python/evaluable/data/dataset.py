"""The immutable content of a task, which splits, models and results work on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.data import tables
from evaluable.data.layout import PADDING, holds_classes
from evaluable.data.roles import Roles, Rows

TYPE_NAMES = {"classif": "classification", "regr": "regression"}


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table, the roles of its columns, and the rows in view.

    The rows in view are the rows that the task uses. `Task.filter` narrows them without touching
    the table, so a row id is always a position in the original table.

    Attributes:
        table: The data as the user gave it, or `None` once it has been discarded.
        columns: The table's columns that are features, or `None` if all are.
        rows: The ids of the rows in view.
        known_type: "classif" or "regr", or `None` if a target of whole numbers could be either.
        positive: The positive class, if the user gave one.
        role_columns: The names of the columns that each role was read from. Only for display.
    """

    id: str
    table: Any
    columns: list[Any] | None
    rows: Rows
    roles: Roles
    known_type: str | None
    positive: Any
    role_columns: Mapping[str, list[Any]] = field(default_factory=dict)

    @property
    def total_rows(self) -> int:
        """The number of rows of the table, in view or not."""
        return len(self.roles.target.values)

    @property
    def has_several_targets(self) -> bool:
        return self.roles.target.values.ndim == 2

    @cached_property
    def task_type(self) -> str:
        """ "classif" or "regr". Raises `ValueError` if the target could well be either."""
        if self.known_type is not None:
            return self.known_type
        remedy = "task_type='classif' or task_type='regr' to Task"
        return "classif" if holds_classes(self.roles.target.values, None, remedy) else "regr"

    @cached_property
    def classes(self) -> NDArray[Any]:
        """The sorted labels of the rows in view. Several targets are numbered by column."""
        target = self.roles.target
        if self.has_several_targets:
            return locked(np.arange(target.values.shape[1]))
        classes, codes = target.coding
        return locked(classes[np.bincount(codes[self.rows], minlength=len(classes)) > 0])

    @cached_property
    def feature_names(self) -> list[Any]:
        """The names of the features, or their positions if the table has no names."""
        if self.columns is not None:
            return self.columns
        shape: tuple[int, ...] = getattr(self.table, "shape", ())
        return tables.column_names(self.table) or list(range(shape[1] if len(shape) > 1 else 0))

    @cached_property
    def feature_table(self) -> Any:
        """The features of all rows. Fits take their rows from this, and a store hashes it."""
        if self.table is None:
            raise ValueError(
                "this task has no features: they were discarded, or it was loaded from a saved "
                "result; make a new Task from the data"
            )
        if self.columns is None:
            return self.table
        return tables.select_columns(self.table, self.columns)

    @cached_property
    def take_features(self) -> Callable[[Rows], Any]:
        """A function that returns a fresh copy of the features of some rows."""
        return tables.row_taker(self.feature_table)

    @property
    def cells(self) -> int:
        """About how many feature values the rows in view hold."""
        width = len(self.columns) if self.columns else tables.row_width(self.table)
        return len(self.rows) * width

    def row_ids(self, rows: Any) -> Rows:
        """Returns validated row ids, given ids, a mask over the rows in view, or `None` for all."""
        if rows is None:
            return self.rows
        given = np.asarray(rows)
        if given.dtype == bool and given.shape == self.rows.shape:
            return np.compress(given, self.rows)
        if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
            raise TypeError(
                f"rows must be row ids, or a bool for each of the task's {len(self.rows)} rows"
            )
        unknown = given[~np.isin(given, self.rows)]
        if unknown.size:
            raise ValueError(f"the task has no row with the id {unknown[0]}")
        return given.astype(np.int64)

    def with_rows(self, rows: Rows) -> "Dataset":
        """Returns a copy with these rows in view."""
        return replace(self, rows=rows)

    def without_features(self) -> "Dataset":
        """Returns a copy that has dropped the table, but still knows the features' names."""
        return replace(self, table=None, columns=self.feature_names)

    def as_type(self, task_type: str | None, claim: str = "the learner is for") -> "Dataset":
        """Returns the dataset with its type set to `task_type`, or inferred if that is `None`.

        Raises:
            ValueError: The target does not suit that type. The message starts with `claim`.
        """
        task_type = task_type or self.task_type
        if task_type == self.known_type:
            return self
        counts_as_numbers = self.roles.target.values.dtype == bool and task_type == "regr"
        if self.known_type is not None and not counts_as_numbers:
            raise ValueError(
                f"{claim} {TYPE_NAMES[task_type]}, "
                f"but the target is for {TYPE_NAMES[self.known_type]}"
            )
        values = self.roles.target.values
        if task_type == "classif" and (values == PADDING)[self.rows].any():
            raise ValueError(
                "the target holds -100, which usually marks padding; drop those rows, or if it is "
                "a class make the target a categorical or text column"
            )
        return replace(self, known_type=task_type)

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickles only the fields, since the cached values are large and can be computed again.
        return Dataset, tuple(getattr(self, each.name) for each in fields(self))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Dataset":
        return self


def locked(array: NDArray[Any]) -> NDArray[Any]:
    """Makes the array read-only, and returns it."""
    array.flags.writeable = False
    return array
