"""A table with the roles of its columns, and a view of some of its rows."""

import copy
from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import one_of
from evaluable.data import roles, tables

Rows = NDArray[np.int64]
_TYPE_NAMES = {"classif": "classification", "regr": "regression"}


class _RoleSource:
    """Finds the column of each role, and notes those that are the table's own."""

    def __init__(self, table: Any) -> None:
        self._table, self._rows = table, tables.row_count(table)
        self.names, self.named = tables.column_names(table), list[Any]()

    def read(self, given: Any, role: str, convert: Callable[[Any, str], Any]) -> Any:
        if given is None:
            return None
        first, *others = self._columns(given, role)
        if others:
            raise ValueError(f"a Task has one {role} column")
        return convert(first, role)

    def read_keys(self, given: Any, role: str, convert: Callable[[Any, str], Rows]) -> Rows | None:
        if given is None:
            return None
        return roles.combine_keys([convert(each, role) for each in self._columns(given, role)])

    def _columns(self, given: Any, role: str) -> list[Any]:
        is_list = isinstance(given, list | tuple) and 0 < len(given) != self._rows
        is_names = is_list and isinstance(given[0], str) and given[0] in (self.names or ())
        return [self._column(each, role) for each in (given if is_names else [given])]

    def _column(self, given: Any, role: str) -> Any:
        if isinstance(given, str | Integral):
            if self.names is None:
                raise TypeError(f"{role}={given!r} names a column, but the data is no data frame")
            self.named.append(one_of(given, self.names, "column"))
            return tables.get_column(self._table, given)
        if (rows := tables.row_count(given)) != self._rows:
            raise ValueError(f"{role} has {rows} rows but the data has {self._rows}")
        own = (
            (tables.column_names(given) or [getattr(given, "name", None)])[0]
            if self.names
            else None
        )
        if own is not None and own in (self.names or ()):
            column = np.asarray(tables.get_column(self._table, own))
            if np.array_equal(column, np.asarray(given).reshape(-1)):
                self.named.append(own)
        return given


class Task:
    """Data to learn from: `Task(frame, target="y")` or `Task(X, y)`.

    Each role takes a column name or an array, and a list of names combines columns into groups or
    strata. A column with a role is no feature, whether it is named or passed as `frame["name"]`.

    Args:
        data: A data frame, an array, a sparse matrix or a list of samples. It is not copied, so
            an array must not be changed while the task is in use.
        target: What to predict.
        group: Rows of one group are never split between training and test.
        strata: What splits are balanced by, in place of the classes. Quantities go by deciles.
        weights: The weight of each row in training and scoring.
        order: The time of each row, for time series splits.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        weights_learner: In place of `weights`, those for training alone.
        weights_measure: In place of `weights`, those for scoring alone.
        offset: A known part of the linear predictor, for learners that take one.
        name: A label for each row, which predictions carry.
        features: The columns to learn from. They may include any role's but the target's.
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
        order: Any = None,
        positive: Any = None,
        weights_learner: Any = None,
        weights_measure: Any = None,
        offset: Any = None,
        name: Any = None,
        features: Iterable[Any] | None = None,
        task_type: str | None = None,
        id: str = "task",
    ) -> None:
        if target is None:
            raise TypeError("a Task needs a target: Task(frame, target='y') or Task(X, y)")
        if weights is not None and not (weights_learner is None and weights_measure is None):
            raise ValueError("pass weights, or weights_learner and weights_measure, not both")
        self.id = id
        self._table = tables.detached(tables.as_table(data, "data"))
        self._total = tables.row_count(self._table)
        source = _RoleSource(self._table)
        self._target: roles.Target = source.read(
            target, "target", lambda values, _: roles.Target(values)
        )
        hidden = list(source.named)
        both = source.read(weights, "weights", roles.read_weights)
        self._fit_weights, self._score_weights = (
            both if given is None else source.read(given, role, roles.read_weights)
            for role, given in (
                ("weights_learner", weights_learner),
                ("weights_measure", weights_measure),
            )
        )
        self._groups = source.read_keys(group, "group", roles.read_keys)
        self._strata = source.read_keys(strata, "strata", roles.read_strata)
        self._times = source.read(order, "order", roles.read_times)
        self._offsets = source.read(offset, "offset", roles.read_numbers)
        self._names = source.read(name, "name", lambda values, _: np.array(values))

        self._columns: list[Any] | None = None
        self._read_only = False
        self._cache: dict[str, Any] = {}
        if hidden := source.named if features is None else hidden:
            self._columns = [column for column in source.names or () if column not in hidden]
        if features is not None:
            self.select(features)
        self._rows = _locked(np.arange(self._total))
        self._positive = positive
        self._task_type: str | None = self._target.evident_type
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
        if self._table is None:
            raise ValueError("this task has no features: they were discarded, or it was loaded")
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

    def _cells(self) -> int:
        return self.nrow * (len(self._columns) if self._columns else tables.row_width(self._table))

    def _view(self, rows: Rows) -> Self:
        """As `subset`, for ids that are known to be its own."""
        task = copy.copy(self)
        task._rows, task._cache = rows, {k: v for k, v in self._cache.items() if k == "features"}
        return task

    def _without_features(self) -> Self:
        task = copy.copy(self)
        task._table, task._columns, task._cache = None, self.feature_names, {}
        return task

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}}

    def __copy__(self) -> Self:
        task = object.__new__(type(self))
        vars(task).update(vars(self))
        return task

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
