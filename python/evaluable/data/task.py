"""A table with the roles of its columns, and a view of some of its rows."""

import copy
from collections.abc import Iterable
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import one_of
from evaluable.data import roles, tables

Rows = NDArray[np.int64]
_TYPE_NAMES = {"classif": "classification", "regr": "regression"}


class Task:
    """Data to learn from: `Task(frame, target="y")` or `Task(X, y)`.

    Each role takes a column name or an array. Named columns are left out of the features, and a
    list of names combines columns into groups or strata.

    Args:
        data: A data frame, an array, a sparse matrix or a list of samples. It is not copied, so
            an array must not be changed while the task is in use.
        target: What to predict.
        group: Rows of one group are never split between training and test.
        strata: What splits are balanced by, in place of the classes.
        weights: The weight of each row in training and scoring.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        task_type: "classif" or "regr", where the target leaves that open.
        id: A name for results and messages.
    """

    def __init__(
        self,
        data: Any,
        target: Any = None,
        *,
        group: Any = None,
        strata: Any = None,
        weights: Any = None,
        positive: Any = None,
        task_type: str | None = None,
        id: str = "task",
    ) -> None:
        if target is None:
            raise TypeError("a Task needs a target: Task(frame, target='y') or Task(X, y)")
        self.id = id
        self._table = tables.detached(tables.as_table(data, "data"))
        self._total = tables.row_count(self._table)
        names, named = tables.column_names(self._table), []

        def column(role: str, given: Any) -> Any:
            if isinstance(given, str | Integral):
                if names is None:
                    raise TypeError(
                        f"{role}={given!r} names a column, but the data is no data frame"
                    )
                named.append(one_of(given, names, "column"))
                return tables.get_column(self._table, given)
            if tables.row_count(given) != self._total:
                raise ValueError(
                    f"{role} has {tables.row_count(given)} rows but the data has {self._total}"
                )
            return given

        def columns(role: str, given: Any) -> list[Any]:
            is_list = isinstance(given, list | tuple) and 0 < len(given) != self._total
            is_names = is_list and isinstance(given[0], str) and given[0] in (names or ())
            return [column(role, each) for each in (given if is_names else [given])]

        def keys(role: str, given: Any) -> Rows | None:
            if given is None:
                return None
            return roles.combine_keys(
                [roles.read_keys(each, role) for each in columns(role, given)]
            )

        first, *others = columns("target", target)
        if others:
            raise ValueError("a Task has one target column")
        self._target = roles.Target(first)
        self._weights = None if weights is None else roles.read_weights(column("weights", weights))
        self._groups, self._strata = keys("group", group), keys("strata", strata)

        self._columns = [name for name in names if name not in named] if names and named else None
        self._rows = _locked(np.arange(self._total))
        self._cache: dict[str, Any] = {}
        self._read_only = False
        self._positive = positive
        self._task_type = self._target.evident_type
        if task_type is not None or positive is not None:
            self._settle_type(
                one_of(task_type or "classif", _TYPE_NAMES, "task_type"), "the task is set to"
            )
        if positive is not None:
            if self._task_type == "regr":
                raise ValueError(
                    "positive= is for classification, but the task is set to regression"
                )
            one_of(positive, self.classes.tolist(), "positive class")

    def _settle_type(self, task_type: str, claim: str) -> None:
        if self._task_type not in (None, task_type) and not (
            self._target.values.dtype == bool and task_type == "regr"
        ):
            assert self._task_type is not None
            raise ValueError(
                f"{claim} {_TYPE_NAMES[task_type]}, "
                f"but the target is for {_TYPE_NAMES[self._task_type]}"
            )
        self._task_type = task_type

    @property
    def task_type(self) -> str:
        """Either "classif" or "regr". In a run, the learner decides for whole numbers."""
        if self._task_type is not None:
            return self._task_type
        distinct = len(self._target.coding[0])
        if distinct > roles.FEW_CLASSES:
            raise ValueError(
                f"the target holds {distinct} distinct whole numbers, which could be classes or "
                "quantities; pass task_type='classif' or task_type='regr' to Task"
            )
        return "classif"

    @property
    def row_ids(self) -> Rows:
        """The rows in view, as positions in the original data."""
        return self._rows

    @property
    def nrow(self) -> int:
        return len(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def feature_names(self) -> list[Any]:
        """The names of the features, or their positions in the original data if it has no names."""
        if self._columns is not None:
            return list(self._columns)
        shape: tuple[int, ...] = getattr(self._table, "shape", ())
        return tables.column_names(self._table) or list(range(shape[1] if len(shape) > 1 else 0))

    @property
    def classes(self) -> NDArray[Any]:
        """The sorted labels of the rows in view."""
        if "classes" not in self._cache:
            classes, codes = self._target.coding
            present = np.bincount(codes[self._rows], minlength=len(classes)) > 0
            self._cache["classes"] = _locked(classes[present])
        return self._cache["classes"]  # type: ignore[no-any-return]

    @property
    def positive(self) -> Any:
        """The positive class, if one was given."""
        return self._positive

    def features(self, rows: Any = None) -> Any:
        """A copy of the features of these row ids, or of all, as the kind of table given."""
        return self._features(self._ids(rows))

    def truth(self, rows: Any = None) -> NDArray[Any]:
        """The target of these row ids, or of all in view."""
        return self._target.values[self._ids(rows)]

    def _features(self, rows: Rows) -> Any:
        if self._columns is None:
            return tables.take_rows(self._table, rows)
        if "features" not in self._cache:
            self._cache["features"] = tables.select_columns(self._table, self._columns)
        return tables.take_rows(self._cache["features"], rows)

    def _ids(self, rows: Any) -> Rows:
        if rows is None:
            return self._rows
        given = np.asarray(rows)
        if given.dtype == bool and given.shape == self._rows.shape:
            return np.compress(given, self._rows)
        if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
            raise TypeError(
                f"rows must be row ids, or a bool for each of the task's {self.nrow} rows"
            )
        unknown = given[~np.isin(given, self._rows)]
        if unknown.size:
            raise ValueError(f"the task has no row with the id {unknown[0]}")
        return given.astype(np.int64)

    def _check_writable(self) -> None:
        if self._read_only:
            raise AttributeError(
                "the task of a run is read-only; subset() and clone() give new tasks"
            )

    def filter(self, rows: Any) -> None:
        """Keeps these row ids, in this order, or the rows where a mask is true."""
        self._check_writable()
        self._rows = _locked(self._ids(rows))
        self._cache = {key: value for key, value in self._cache.items() if key == "features"}

    def select(self, cols: Iterable[Any]) -> None:
        """Keeps these features, in this order."""
        self._check_writable()
        known = dict.fromkeys(self.feature_names)
        wanted = [cols] if isinstance(cols, str) else cols
        self._columns = list(dict.fromkeys(one_of(name, known, "feature") for name in wanted))
        self._cache = {}

    def subset(self, rows: Any) -> Self:
        """A new task of these rows, over the same data."""
        task = self.clone()
        task.filter(rows)
        return task

    def clone(self) -> Self:
        """A new task with the same view of the same data."""
        task = copy.copy(self)
        task._read_only = False
        return task

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # A task never changes its data, so copies may share it.
        return self.clone()

    def _same_as(self, other: "Task") -> bool:
        return (
            self._table is other._table
            and self._rows is other._rows
            and self._columns is other._columns
        )

    def _snapshot(self, learner_type: str | None) -> Self:
        """The read-only view that a learner of this type works on."""
        if self._read_only and learner_type in (None, self._task_type):
            return self
        task = self.clone()
        task._settle_type(learner_type or self.task_type, "the learner is for")
        task._read_only = True
        return task

    def __repr__(self) -> str:
        kind = f"{self._task_type} " if self._task_type else ""
        return f"<Task {self.id!r}: {kind}{self.nrow} rows x {len(self.feature_names)} features>"


def _locked(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array
