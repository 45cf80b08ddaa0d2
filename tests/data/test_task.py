"""Tasks: roles, views and types."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor

import evaluable as ev
from support import no_warnings, pl

DATA = {
    "a": [1.0, 2, 3, 4],
    "y": list("nyny"),
    "b": [5, 6, 7, 8],
    "w": [1, 2, 1, 2],
    "g": list("ppqq"),
}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_roles_stay_out_of_the_features(make):
    frame = make(DATA)
    task = ev.Task(frame, target="y", weights="w", group="g")
    assert (task.feature_names, task.task_type, task.classes.tolist()) == (
        ["a", "b"],
        "classif",
        ["n", "y"],
    )
    assert type(task.features([3, 0])) is type(frame)
    assert np.asarray(task.features([3, 0])).tolist() == [[4, 8], [1, 5]]
    assert task.select(["b"]) is None
    assert np.asarray(task.features([1])).tolist() == [[6]]
    assert frame.equals(make(DATA))


def test_row_ids_survive_filter_and_subset():
    task = ev.tsk("iris")
    assert task.filter([140, 3, 70, 4]) is None
    part = task.subset([4, 140])
    assert (task.row_ids.tolist(), part.row_ids.tolist()) == ([140, 3, 70, 4], [4, 140])
    assert part.truth().tolist() == part.classes.tolist() == ["setosa", "virginica"]
    assert task.subset(task.truth() == "setosa").row_ids.tolist() == [3, 4]
    with pytest.raises(ValueError, match="no row with the id 0"):
        task.filter([0])


def test_the_learner_decides_for_whole_numbers():
    task, resampling = ev.Task(np.zeros((90, 1)), np.arange(90) % 30), ev.rsmp("cv", folds=3)
    assert ev.resample(task, DummyRegressor(), resampling).task.task_type == "regr"
    assert ev.resample(task, DummyClassifier(), resampling).task.task_type == "classif"
    with pytest.raises(ValueError, match="pass task_type="):
        ev.partition(task)
    assert ev.Task(np.zeros(4), [0, 1, 2, 1]).task_type == "classif"
    assert ev.Task(np.zeros(2), [0.5, 1]).task_type == "regr"


@pytest.mark.parametrize(
    ("key", "shape"),
    [
        ("breast_cancer", (569, 30)),
        ("diabetes", (442, 10)),
        ("digits", (1797, 64)),
        ("iris", (150, 4)),
        ("wine", (178, 13)),
    ],
)
def test_shipped_tasks(key, shape):
    task = ev.tsk(key)
    assert task.features().shape == shape
    assert task.task_type == ("regr" if key == "diabetes" else "classif")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ev.Task(pd.DataFrame(DATA), "yy"), "did you mean 'y'"),
        (lambda: ev.Task(np.zeros((3, 1)), [0, 1]), "target has 2 rows but the data has 3"),
        (lambda: ev.Task(np.zeros((2, 1)), ["a", None]), "row 1: the label is missing"),
        (lambda: ev.Task(np.zeros((2, 1)), [0, 1], weights=[1, -1]), "weights, row 1"),
        (lambda: ev.Task(np.zeros((2, 1)), [0, 1], group=["a", None]), "group, row 1"),
        (lambda: ev.Task(np.zeros((2, 1)), ["a", "b"], positive="c"), "positive class"),
        (lambda: ev.lrn("regr.rpart").train(ev.tsk("iris")), "learner is for regression"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_later_changes_to_a_frame_do_not_reach_the_task():
    frame = pd.DataFrame(DATA)
    task = ev.Task(frame, frame.pop("y"), group=["g", "w"])
    frame["leak"] = DATA["y"]
    with no_warnings():
        frame.sort_values("a", ascending=False, inplace=True)
    assert task.features().to_dict("list") == {"a": DATA["a"], "b": DATA["b"]}


def test_categories_are_classes():
    assert ev.Task(np.zeros(30), pd.Categorical(range(30))).task_type == "classif"
    binned = ev.Task(np.zeros(3), pd.cut([1, 2, 7], [0, 5, 9]))
    assert binned.classes.tolist() == ["(0, 5]", "(5, 9]"]


@pytest.mark.parametrize(
    "names",
    [[0, 1, 2], [2, 0, 1], pd.MultiIndex.from_tuples([("out", "y"), ("in", "a"), ("in", "b")])],
)
def test_columns_named_by_numbers_or_tuples(names, tmp_path):
    values = np.random.default_rng(0).random((30, 3))
    task = ev.Task(pd.DataFrame(values, columns=names), names[0], weights=names[2])
    assert (task.feature_names, task.truth().tolist()) == ([names[1]], values[:, 0].tolist())
    assert np.asarray(task.features()).tolist() == values[:, 1:2].tolist()
    ev.resample(task, DummyRegressor(), 2).save(tmp_path)
    assert ev.load(tmp_path).task.feature_names == [names[1]]
