"""`Task`: a table, the roles of its columns, and the rows and features in use."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import one_of
from evaluable.data import description, roles, tables
from evaluable.data.dataset import TYPE_NAMES, Dataset, locked
from evaluable.data.leaks import require_no_leak
from evaluable.data.roles import Roles, Rows, Target


class _RoleReader:
    """Reads each role of a task from a column name, a list of column names or an array.

    Attributes:
        names: The table's column names, or `None` if it has none.
        columns_by_role: The table's columns that each role was read from.
        derived_from: The columns that a role's Series is named after, although its values differ,
            as for `np.log(frame["price"])`.
    """

    def __init__(self, table: Any) -> None:
        self._table = table
        self._row_count = tables.row_count(table)
        self.names = tables.column_names(table)
        self.columns_by_role: dict[str, list[Any]] = {}
        self.derived_from: list[Any] = []

    @property
    def used_columns(self) -> list[Any]:
        """The columns that have been given a role so far."""
        return [name for names in self.columns_by_role.values() for name in names]

    def target(self, given: Any) -> Target:
        first, *others = self._columns(given, "target")
        return Target(np.column_stack([first, *others]) if others else first)

    def column[T](self, given: Any, role: str, convert: Callable[[Any, str], T]) -> T | None:
        """Returns the converted values of a role that takes one column, if it was given."""
        if given is None:
            return None
        first, *others = self._columns(given, role)
        if others:
            raise ValueError(f"a Task has one {role} column, but {len(others) + 1} were named")
        return convert(first, role)

    def keys(self, given: Any, role: str, convert: Callable[[Any, str], Rows]) -> Rows | None:
        """Returns a key for each row, which numbers the combinations of the role's columns."""
        if given is None:
            return None
        return roles.combine_keys([convert(each, role) for each in self._columns(given, role)])

    def is_name(self, given: Any) -> bool:
        """Returns whether the argument names a column. A tuple may, in a pandas `MultiIndex`."""
        parts = given if isinstance(given, tuple) else (given,)
        is_plain = all(isinstance(part, str | Integral) for part in parts)
        return is_plain and given in (self.names or ())

    def _columns(self, given: Any, role: str) -> list[Any]:
        """Returns the values of each column. A list with an item for each row is itself values."""
        is_list = isinstance(given, list | tuple) and len(given) not in (0, self._row_count)
        is_list_of_names = is_list and not self.is_name(given) and self.is_name(given[0])
        return [self._values(each, role) for each in (given if is_list_of_names else [given])]

    def _values(self, given: Any, role: str) -> Any:
        if isinstance(given, str | Integral) or self.is_name(given):
            if self.names is None:
                raise TypeError(
                    f"{role}={given!r} names a column, but the data is no data frame; pass the "
                    "column's values instead"
                )
            self.columns_by_role.setdefault(role, []).append(one_of(given, self.names, "column"))
            return tables.get_column(self._table, given)
        if (rows := tables.row_count(given)) != self._row_count:
            raise ValueError(f"{role} has {rows} rows but the data has {self._row_count}")
        self._note_source_columns(given, role)
        return given

    def _note_source_columns(self, values: Any, role: str) -> None:
        """Notes which of the table's columns a Series or frame was taken or computed from."""
        names = _names_of(values)
        if not self._row_count or not any(map(self.is_name, names)):
            return
        columns = np.asarray(values).reshape(self._row_count, -1).T
        for name, column in zip(names, columns, strict=False):
            if not self.is_name(name):
                continue
            if np.array_equal(np.asarray(tables.get_column(self._table, name)), column):
                self.columns_by_role.setdefault(role, []).append(name)
            elif isinstance(name, str | tuple):
                # A name that is a number is more likely a default than a sign of the source.
                self.derived_from.append(name)


def _names_of(values: Any) -> list[Any]:
    """Returns the column names of a frame, the name of a Series, or nothing for other values."""
    name = getattr(values, "name", None)
    return tables.column_names(values) or ([] if name in (None, "") else [name])


class Task:
    """The data to learn from, and what to predict: `Task(frame, target="y")` or `Task(X, y)`.

    Besides the target, columns can have roles such as `group` or `weights`. Each role takes a
    column name or an array. For `group` and `strata`, a list of names combines the columns. A
    column with a role is not a feature, whether it is named or passed as `frame["name"]`.

    Rows are identified by row ids, which are their positions in `data`, counted from 0.

    Args:
        data: A data frame, an array, a sparse matrix or a list of samples. It is not copied, so an
            array must not be changed while the task is in use.
        target: What to predict. Several columns of 0 and 1 mean multilabel classification, and
            several columns of other numbers mean regression.
        group: The group of each row. A group is never split between training and test.
        strata: What to balance over the splits, in place of the classes. Continuous values are
            balanced by their deciles.
        weights: The weight of each row in training and scoring.
        order: The time of each row. Splits then never train on rows later than those they test.
        positive: The positive class. For 0/1, -1/1 and bool labels the default is 1.
        weights_learner: Weights for training only, in place of `weights`.
        weights_measure: Weights for scoring only, in place of `weights`.
        offset: A known part of the linear predictor, for learners that take one.
        name: A name for each row, which predictions carry.
        features: The columns to learn from. A column with a role may be among them, but the target
            may not.
        task_type: "classif" or "regr". It is needed only where the target could be either.
        allow_leak: The features that are allowed to give the target away, or `True` for all.
        id: The task's name in results and messages.

    Raises:
        TypeError: There is no target, or the data is not a table.
        ValueError: A column is unknown, a role has missing values or the wrong length, or a feature
            gives the target away. A feature does so if it holds the target under any labels or on
            any scale, or if the target is a Series that was computed from it.

    Example:
        >>> import evaluable as ev
        >>> import pandas as pd
        >>> frame = pd.DataFrame(
        ...     {"age": [31, 58, 44, 27], "shop": list("aabb"), "left": ["no", "yes", "no", "no"]}
        ... )
        >>> ev.Task(frame, target="left", group="shop", positive="yes", id="churn")
        <Task 'churn': classification, 4 rows, 1 feature>
          target:              'left'
          positive class:      'yes'
          classes:             'no': 3 (75.0%), 'yes': 1 (25.0%)
          features:            'age'
          roles:               group = 'shop'
          taken from features: 'shop'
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
        target_columns = reader.used_columns
        target_sources = list(reader.derived_from)
        if weights is None:
            weights_learner = reader.column(weights_learner, "weights_learner", roles.read_weights)
            weights_measure = reader.column(weights_measure, "weights_measure", roles.read_weights)
        else:
            weights_learner = reader.column(weights, "weights", roles.read_weights)
            weights_measure = weights_learner
        task_roles = Roles(
            truth,
            weights_learner,
            weights_measure,
            reader.keys(group, "group", roles.read_keys),
            reader.keys(strata, "strata", roles.read_strata),
            reader.column(order, "order", roles.read_times),
            reader.column(offset, "offset", roles.read_numbers),
            reader.column(name, "name", lambda values, _: np.array(values)),
        )
        excluded = reader.used_columns if features is None else target_columns
        columns = None
        if excluded:
            columns = [each for each in reader.names or () if each not in excluded]
        self.dataset = Dataset(
            id,
            table,
            columns,
            rows=locked(np.arange(len(truth.values))),
            roles=task_roles,
            known_type=truth.evident_type,
            positive=positive,
            role_columns={"target": _names_of(target)} | reader.columns_by_role,
        )
        if features is not None:
            self.select(features)
        self._settle_type(task_type, positive)
        if allow_leak is not True:
            require_no_leak(self.dataset, target_sources, self._allowed_leaks(allow_leak, reader))

    def _allowed_leaks(self, allow_leak: Any, reader: _RoleReader) -> list[Any]:
        """Returns the features that `allow_leak=` names."""
        if allow_leak is False:
            return []
        is_one_name = isinstance(allow_leak, str | Integral) or reader.is_name(allow_leak)
        names = [allow_leak] if is_one_name else allow_leak
        return [one_of(name, self.dataset.feature_names, "feature") for name in names]

    def _settle_type(self, task_type: str | None, positive: Any) -> None:
        """Applies `task_type=` and `positive=`. A positive class implies classification."""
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
        """The task's name in results and messages."""
        return self.dataset.id

    @id.setter
    def id(self, id: str) -> None:
        self._change(id=id)

    @property
    def task_type(self) -> str:
        """Either "classif" or "regr". For a target of whole numbers, a run follows its learner."""
        return self.dataset.task_type

    @property
    def row_ids(self) -> Rows:
        """The ids of the task's rows, which are their positions in the original data."""
        return self.dataset.rows

    @property
    def nrow(self) -> int:
        """The number of rows."""
        return len(self.dataset.rows)

    def __len__(self) -> int:
        return len(self.dataset.rows)

    @property
    def feature_names(self) -> list[Any]:
        """The names of the features, or their positions in the original data if it has no names."""
        return list(self.dataset.feature_names)

    @property
    def classes(self) -> NDArray[Any]:
        """The sorted labels of the task's rows. With several targets, the targets' numbers."""
        return self.dataset.classes

    @property
    def positive(self) -> Any:
        """The positive class, if one was given."""
        return self.dataset.positive

    def features(self, rows: Any = None) -> Any:
        """Returns a copy of the features.

        Args:
            rows: Row ids, or a bool for each of the task's rows. The default is all rows.

        Returns:
            The features of these rows, in the same kind of table as the task's data.

        Raises:
            TypeError: `rows` holds neither row ids nor a bool for each row.
            ValueError: The task has no row with one of the ids, or its features were discarded.

        Example:
            >>> import evaluable as ev
            >>> ev.Task([[1, 2], [3, 4], [5, 6]], ["a", "b", "a"]).features([2, 0]).tolist()
            [[5, 6], [1, 2]]
        """
        return tables.take_rows(self.dataset.feature_table, self.dataset.row_ids(rows))

    def truth(self, rows: Any = None) -> NDArray[Any]:
        """Returns a copy of the target.

        Args:
            rows: Row ids, or a bool for each of the task's rows. The default is all rows.

        Returns:
            The label or value of each row, or a matrix with a column for each of several targets.

        Raises:
            TypeError: `rows` holds neither row ids nor a bool for each row.
            ValueError: The task has no row with one of the ids.

        Example:
            >>> import evaluable as ev
            >>> ev.tsk("iris").truth([0, 50]).tolist()
            ['setosa', 'versicolor']
        """
        return np.asarray(self.dataset.roles.target.values[self.dataset.row_ids(rows)])

    def filter(self, rows: Any) -> None:
        """Keeps only some rows, in place. They keep their row ids.

        Args:
            rows: The row ids to keep, in their new order, or a bool for each of the task's rows.

        Raises:
            TypeError: `rows` holds neither row ids nor a bool for each row.
            ValueError: The task has no row with one of the ids.
            AttributeError: The task belongs to a run, and is read-only. Use `subset`.

        Example:
            >>> import evaluable as ev
            >>> task = ev.tsk("iris")
            >>> task.filter(task.truth() != "setosa")
            >>> task.nrow, task.row_ids[:3].tolist()
            (100, [50, 51, 52])
        """
        self._change(rows=locked(self.dataset.row_ids(rows)))

    def select(self, cols: Iterable[Any]) -> None:
        """Keeps only some features, in place.

        Args:
            cols: The features to keep, in their new order: names, or for an array, positions in the
                original data.

        Raises:
            ValueError: One of them is not a feature of the task.
            AttributeError: The task belongs to a run, and is read-only. Use `clone` first.

        Example:
            >>> import evaluable as ev
            >>> task = ev.tsk("diabetes")
            >>> task.select(["bmi", "age"])
            >>> task.feature_names
            ['bmi', 'age']
        """
        known = dict.fromkeys(self.dataset.feature_names)
        is_one_name = isinstance(cols, str) or (isinstance(cols, tuple) and cols in known)
        wanted = [one_of(name, known, "feature") for name in ([cols] if is_one_name else cols)]
        self._change(columns=list(dict.fromkeys(wanted)))

    def subset(self, rows: Any) -> "Task":
        """Makes a new task of some rows, and leaves this task as it is.

        Args:
            rows: The row ids to keep, in their new order, or a bool for each of the task's rows.

        Returns:
            A task that shares this task's data. Its rows keep their row ids.

        Raises:
            TypeError: `rows` holds neither row ids nor a bool for each row.
            ValueError: The task has no row with one of the ids.

        Example:
            >>> import evaluable as ev
            >>> task = ev.tsk("iris")
            >>> task.subset([0, 50, 100]).nrow, task.nrow
            (3, 150)
        """
        task = self.clone()
        task.filter(rows)
        return task

    def clone(self) -> "Task":
        """Copies the task, without copying its data.

        Returns:
            A task with the same rows and features, which can be changed without affecting this one.

        Example:
            >>> import evaluable as ev
            >>> task = ev.tsk("diabetes")
            >>> narrow = task.clone()
            >>> narrow.select(["bmi"])
            >>> len(narrow.feature_names), len(task.feature_names)
            (1, 10)
        """
        return Task(self.dataset)

    def _change(self, **fields: Any) -> None:
        self.dataset = replace(self.dataset, **fields)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Task":
        return self.clone()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.dataset = state["dataset"] if "dataset" in state else _migrated(state)

    def __repr__(self) -> str:
        return description.as_text(self.dataset)

    def _repr_html_(self) -> str:
        return description.as_html(self.dataset)


def _migrated(old: dict[str, Any]) -> Dataset:
    """Returns the content of a task that release 0.1.0 pickled."""
    # In the order of the fields of `Roles`.
    old_roles = "target fit_weights score_weights groups strata times offsets names"
    return Dataset(
        old["id"],
        old["_table"],
        old["_columns"],
        locked(old["_rows"]),
        Roles(*(old[f"_{name}"] for name in old_roles.split())),
        old["_task_type"],
        old["_positive"],
    )


class ReadOnlyTask(Task):
    """The task of a run, as its callbacks and its result show it."""

    def _change(self, **fields: Any) -> None:
        raise AttributeError("the task of a run is read-only; subset() and clone() give new tasks")


def dataset_of(task: object) -> Dataset:
    """Returns the content of a task. Raises `TypeError` if the argument is not a `Task`."""
    if not isinstance(task, Task):
        raise TypeError(f"expected a Task from Task or tsk, not a {type(task).__name__}")
    return task.dataset
