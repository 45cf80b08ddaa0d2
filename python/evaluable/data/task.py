"""`Task`: a table with the roles of its columns, and a view of some of its rows."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import one_of
from evaluable.data import roles, tables
from evaluable.data.dataset import TYPE_NAMES, Dataset, locked
from evaluable.data.leaks import require_no_leak
from evaluable.data.roles import Roles, Rows, Target


class _RoleReader:
    """Finds the values of each role.

    Attributes:
        names: The table's column names, or `None` if it has none.
        used: The columns that have been given a role.
        derived_from: The columns whose name a role's values carried, although they differ.
    """

    def __init__(self, table: Any) -> None:
        self._table = table
        self._rows = tables.row_count(table)
        self.names = tables.column_names(table)
        self.used: list[Any] = []
        self.derived_from: list[Any] = []

    def target(self, given: Any) -> Target:
        first, *others = self._columns(given, "target")
        return Target(np.column_stack([first, *others]) if others else first)

    def column[T](self, given: Any, role: str, convert: Callable[[Any, str], T]) -> T | None:
        if given is None:
            return None
        first, *others = self._columns(given, role)
        if others:
            raise ValueError(f"a Task has one {role} column")
        return convert(first, role)

    def keys(self, given: Any, role: str, convert: Callable[[Any, str], Rows]) -> Rows | None:
        """Returns a number for each combination of the values of one or more columns."""
        if given is None:
            return None
        return roles.combine_keys([convert(each, role) for each in self._columns(given, role)])

    def is_name(self, given: Any) -> bool:
        parts = given if isinstance(given, tuple) else (given,)
        is_plain = all(isinstance(part, str | Integral) for part in parts)
        return is_plain and given in (self.names or ())

    def _columns(self, given: Any, role: str) -> list[Any]:
        is_list = isinstance(given, list | tuple) and 0 < len(given) != self._rows
        is_list_of_names = is_list and not self.is_name(given) and self.is_name(given[0])
        return [self._values(each, role) for each in (given if is_list_of_names else [given])]

    def _values(self, given: Any, role: str) -> Any:
        if isinstance(given, str | Integral) or self.is_name(given):
            if self.names is None:
                raise TypeError(f"{role}={given!r} names a column, but the data is no data frame")
            self.used.append(one_of(given, self.names, "column"))
            return tables.get_column(self._table, given)
        if (rows := tables.row_count(given)) != self._rows:
            raise ValueError(f"{role} has {rows} rows but the data has {self._rows}")
        carried = tables.column_names(given) or [getattr(given, "name", None)]
        if any(map(self.is_name, carried)):
            columns = np.asarray(given).reshape(rows, -1).T if rows else ()
            for name, values in zip(carried, columns, strict=False):
                if not self.is_name(name):
                    continue
                if np.array_equal(np.asarray(tables.get_column(self._table, name)), values):
                    self.used.append(name)
                elif isinstance(name, str | tuple):
                    # A number is more likely a default name than a sign of where it came from.
                    self.derived_from.append(name)
        return given


class Task:
    """Data to learn from: `Task(frame, target="y")` or `Task(X, y)`.

    Each role takes a column name or an array, and a list of names combines columns into groups or
    strata. A column with a role is no feature, whether it is named or passed as `frame["name"]`.

    Args:
        data: A data frame, an array, a sparse matrix or a list of samples. It is not copied, so
            an array must not be changed while the task is in use.
        target: What to predict. Several columns of 0 and 1 are multilabel classification, and
            several of other numbers are regression.
        group: Rows of one group are never split between training and test.
        strata: What splits are balanced by, in place of the classes. Quantities go by deciles.
        weights: The weight of each row in training and scoring.
        order: The time of each row. Splits then never train on rows later than those they test.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        weights_learner: In place of `weights`, those for training alone.
        weights_measure: In place of `weights`, those for scoring alone.
        offset: A known part of the linear predictor, for learners that take one.
        name: A label for each row, which predictions carry.
        features: The columns to learn from. They may include any role's but the target's.
        task_type: "classif" or "regr", where the target leaves that open.
        allow_leak: Features that are meant to give the target away, or `True` for any.
        id: A name for results and messages.

    Raises:
        ValueError: A role has missing values or the wrong length, or a feature gives the target
            away: it holds the target under any labels or on any scale, or the target is a Series
            that was computed from it.

    Example:
        >>> import evaluable as ev
        >>> ev.Task([[1.0], [4.0], [2.0]], ["no", "yes", "no"], positive="yes")
        <Task 'task': classif 3 rows x 1 features>
    """

    dataset: Dataset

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
        allow_leak: bool | str | Iterable[Any] = False,
        id: str = "task",
    ) -> None:
        if isinstance(data, Dataset):
            self.dataset = data
            return
        if target is None:
            raise TypeError("a Task needs a target: Task(frame, target='y') or Task(X, y)")
        if weights is not None and not (weights_learner is None and weights_measure is None):
            raise ValueError("pass weights, or weights_learner and weights_measure, not both")
        table = tables.detached(tables.as_table(data, "data"))
        reader = _RoleReader(table)
        truth = reader.target(target)
        target_columns, target_sources = list(reader.used), list(reader.derived_from)
        if weights is None:
            weights_learner = reader.column(weights_learner, "weights_learner", roles.read_weights)
            weights_measure = reader.column(weights_measure, "weights_measure", roles.read_weights)
        else:
            weights_learner = reader.column(weights, "weights", roles.read_weights)
            weights_measure = weights_learner
        known = Roles(
            truth,
            weights_learner,
            weights_measure,
            reader.keys(group, "group", roles.read_keys),
            reader.keys(strata, "strata", roles.read_strata),
            reader.column(order, "order", roles.read_times),
            reader.column(offset, "offset", roles.read_numbers),
            reader.column(name, "name", lambda values, _: np.array(values)),
        )
        hidden = reader.used if features is None else target_columns
        columns = [each for each in reader.names or () if each not in hidden] if hidden else None
        rows = locked(np.arange(len(truth.values)))
        self.dataset = Dataset(id, table, columns, rows, known, truth.evident_type, positive)
        if features is not None:
            self.select(features)
        self._settle_type(task_type, positive)
        if allow_leak is not True:
            is_one = isinstance(allow_leak, str | Integral) or reader.is_name(allow_leak)
            listed: Any = [] if allow_leak is False else [allow_leak] if is_one else allow_leak
            allowed = [one_of(each, self.dataset.feature_names, "feature") for each in listed]
            require_no_leak(self.dataset, target_sources, allowed)

    def _settle_type(self, task_type: str | None, positive: Any) -> None:
        if task_type is None and positive is None:
            return
        task_type = one_of(task_type or "classif", TYPE_NAMES, "task_type")
        self.dataset = self.dataset.as_type(task_type, "the task is set to")
        if positive is not None:
            if task_type == "regr" or self.dataset.has_several_targets:
                raise ValueError("positive= is for classification with one target")
            one_of(positive, self.classes.tolist(), "positive class")

    @property
    def id(self) -> str:
        """Its name in results and messages."""
        return self.dataset.id

    @id.setter
    def id(self, id: str) -> None:
        self._change(id=id)

    @property
    def task_type(self) -> str:
        """Either "classif" or "regr". In a run, the learner decides for whole numbers."""
        return self.dataset.task_type

    @property
    def row_ids(self) -> Rows:
        """The rows in view, as positions in the original data."""
        return self.dataset.rows

    @property
    def nrow(self) -> int:
        return len(self.dataset.rows)

    def __len__(self) -> int:
        return len(self.dataset.rows)

    @property
    def feature_names(self) -> list[Any]:
        """The names of the features, or their positions in the original data if it has no names."""
        return list(self.dataset.feature_names)

    @property
    def classes(self) -> NDArray[Any]:
        """The sorted labels of the rows in view. Several targets are numbered by column."""
        return self.dataset.classes

    @property
    def positive(self) -> Any:
        """The positive class, if one was given."""
        return self.dataset.positive

    def features(self, rows: Any = None) -> Any:
        """Returns a copy of the features of these row ids, or of all, in the same kind of table."""
        return tables.take_rows(self.dataset.feature_table, self.dataset.row_ids(rows))

    def truth(self, rows: Any = None) -> NDArray[Any]:
        """Returns the target of these row ids, or of all in view."""
        return np.asarray(self.dataset.roles.target.values[self.dataset.row_ids(rows)])

    def filter(self, rows: Any) -> None:
        """Keeps these row ids, in this order, or the rows where a mask is true."""
        self._change(rows=locked(self.dataset.row_ids(rows)))

    def select(self, cols: Iterable[Any]) -> None:
        """Keeps these features, in this order."""
        known = dict.fromkeys(self.dataset.feature_names)
        is_one = isinstance(cols, str) or (isinstance(cols, tuple) and cols in known)
        wanted = [one_of(name, known, "feature") for name in ([cols] if is_one else cols)]
        self._change(columns=list(dict.fromkeys(wanted)))

    def subset(self, rows: Any) -> "Task":
        """Returns a new task of these rows, over the same data."""
        task = self.clone()
        task.filter(rows)
        return task

    def clone(self) -> "Task":
        """Returns a new task with the same view of the same data."""
        return Task(self.dataset)

    def _change(self, **fields: Any) -> None:
        self.dataset = replace(self.dataset, **fields)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Task":
        return self.clone()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.dataset = state["dataset"] if "dataset" in state else _migrated(state)

    def __repr__(self) -> str:
        kind = f"{self.dataset.known_type} " if self.dataset.known_type else ""
        return f"<Task {self.id!r}: {kind}{self.nrow} rows x {len(self.feature_names)} features>"


def _migrated(old: dict[str, Any]) -> Dataset:
    """Returns the content of a task that release 0.1.0 pickled."""
    names = "target fit_weights score_weights groups strata times offsets names"
    known = Roles(*(old[f"_{name}"] for name in names.split()))
    view = old["_table"], old["_columns"], locked(old["_rows"])
    return Dataset(old["id"], *view, known, old["_task_type"], old["_positive"])


class ReadOnlyTask(Task):
    """The task of a run, as its callbacks and its result show it."""

    def _change(self, **fields: Any) -> None:
        raise AttributeError("the task of a run is read-only; subset() and clone() give new tasks")


def dataset_of(task: object) -> Dataset:
    """Returns the content of an argument that must be a `Task`."""
    if not isinstance(task, Task):
        raise TypeError(f"expected a Task from Task or tsk, not a {type(task).__name__}")
    return task.dataset
