"""A prediction as a table: its confusion matrix, the frame's index, and its display."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix

import evaluable as ev
from support import pl

TRUTH = np.array(["cat", "dog", "dog", "emu", "cat", "dog"])
RESPONSE = np.array(["cat", "cat", "dog", "dog", "emu", "dog"])
CLASSES = np.array(["cat", "dog", "emu"])


@pytest.fixture
def frame():
    """Has an index of whole numbers that are not the positions, and `y = 2x + 0.5`."""
    x = np.random.default_rng(0).normal(size=12)
    return pd.DataFrame({"x": x, "y": 2 * x + 0.5}, index=pd.Index(np.arange(12)[::-1], name="id"))


@pytest.mark.parametrize("normalize", [None, "true", "pred", "all"])
@pytest.mark.parametrize("weights", [None, np.array([1, 2, 0.5, 3, 1, 0])])
def test_the_confusion_matrix_has_labels_and_the_values_of_scikit_learn(normalize, weights):
    prediction = ev.Prediction(np.arange(6), TRUTH, RESPONSE, weights=weights, classes=CLASSES)
    matrix = prediction.confusion_matrix(normalize)
    assert (matrix.index.name, matrix.columns.name) == ("truth", "response")
    assert list(matrix.index) == list(matrix.columns) == ["cat", "dog", "emu"]
    expected = confusion_matrix(TRUTH, RESPONSE, sample_weight=weights, normalize=normalize)
    np.testing.assert_allclose(matrix, expected, rtol=1e-15)


@pytest.mark.parametrize("labels", [("bad", "good"), (False, True), (-1, 1), (3, 7)])
def test_the_confusion_matrix_follows_the_threshold_and_keeps_absent_classes(labels):
    rare, common = labels
    task = ev.Task([[0]] * 4, [rare, common, common, common], positive=rare)
    prediction = ev.lrn("classif.featureless").train(task).predict(task, [1, 2])
    assert prediction.confusion_matrix().to_dict("index") == {
        rare: {rare: 0, common: 0},
        common: {rare: 0, common: 2},
    }
    assert prediction.set_threshold(0.1).confusion_matrix().at[common, rare] == 2


@pytest.mark.parametrize(
    ("prediction", "normalize", "message"),
    [
        (ev.Prediction(np.arange(2), np.ones(2), np.ones(2)), None, "regression"),
        (ev.Prediction(np.arange(2), np.eye(2), np.eye(2), classes=np.arange(2)), None, "several"),
        (ev.Prediction(np.arange(6), None, RESPONSE, classes=CLASSES), None, "no truth"),
        (ev.Prediction(np.arange(6), TRUTH, RESPONSE, classes=CLASSES), "rows", "normalize"),
    ],
)
def test_an_impossible_confusion_matrix_is_refused(prediction, normalize, message):
    with pytest.raises(ValueError, match=message):
        prediction.confusion_matrix(normalize)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(np.arange(12)[::-1], name="id"),
        pd.Index(list("abcdefghijkl")),
        pd.date_range("2024-01-01", periods=12, tz="UTC"),
        pd.MultiIndex.from_product([list("abc"), range(4)], names=["shop", "day"]),
    ],
)
def test_predictions_of_a_task_or_a_table_join_the_frame(frame, index):
    frame.index = index
    task = ev.Task(frame, "y", allow_leak=True)
    learner = ev.Learner(LinearRegression()).train(task)
    for prediction in (
        learner.predict(task, [7, 2, 9]),
        learner.predict(task.subset([7, 2, 9])),
        learner.predict(frame.iloc[[7, 2, 9]]),
    ):
        table = prediction.to_frame(index=True)
        pd.testing.assert_index_equal(table.index, index[[7, 2, 9]])
        joined = frame.join(table, how="inner")
        np.testing.assert_allclose(joined["response"], joined["y"])
        assert list(prediction.to_frame().index) == [0, 1, 2]


def test_the_index_is_that_of_the_frame_when_the_task_was_made(frame):
    task = ev.Task(frame, "y", allow_leak=True)
    frame.index = np.arange(12)
    prediction = ev.lrn("regr.featureless").train(task).predict(task, [0, 1])
    assert prediction.to_frame(index=True).index.tolist() == [11, 10]


@pytest.mark.parametrize(
    ("convert", "message"),
    [
        (pd.DataFrame.to_numpy, "no pandas index"),
        (lambda frame: pl.DataFrame(frame.to_dict("list")), "no pandas index"),
        (lambda frame: frame.set_axis([0, 1] * 6), "repeated labels"),
    ],
)
def test_an_index_that_cannot_identify_the_rows_is_refused(frame, convert, message):
    task = ev.Task(convert(frame[["x"]]), frame["y"], allow_leak=True)
    prediction = ev.lrn("regr.featureless").train(task).predict(task, [0])
    with pytest.raises(ValueError, match=f"{message}.*row_ids"):
        prediction.to_frame(index=True)


def test_a_copy_with_other_rows_does_not_inherit_the_index(frame):
    task = ev.Task(frame, "y", allow_leak=True)
    prediction = ev.lrn("regr.featureless").train(task).predict(task)
    with pytest.raises(ValueError, match="do not know the data"):
        replace(prediction, row_ids=np.arange(12)[::-1]).to_frame(index=True)


@pytest.mark.parametrize("rows", [1, 6, 7, 8, 9, 500])
def test_the_text_shows_the_first_and_last_rows(rows):
    prediction = ev.Prediction(np.arange(rows), np.arange(rows) / 2, np.ones(rows))
    expected = prediction.to_frame().to_string(max_rows=6, index=False)
    assert repr(prediction).split("\n", 1)[1] == expected


def test_html_is_short_and_escapes_labels():
    classes = np.array([f"<b>{number}" for number in range(2000)])
    prob = np.zeros((2000, 2000))
    page = ev.Prediction(
        np.arange(2000), classes, classes, prob, classes=classes, positive="<b>7"
    )._repr_html_()
    assert "Prediction of 2,000 rows, 2,000 classes, positive class" in page
    assert "<b>" not in page
    assert "<td>&lt;b&gt;1999</td>" in page
    assert len(page) < 5000
