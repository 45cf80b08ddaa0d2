"""Wrong results that users of other libraries have reported, each with its right answer."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor

import evaluable as ev
from evaluable import metrics as m
from support import assert_close


def streamed(metrics, *batches, kind="response", **options):
    accumulator = ev.Accumulator(metrics, **options)
    for truth, prediction in batches:
        accumulator.update(truth, **{kind: prediction})
    return accumulator.result()


def test_the_range_of_a_batch_never_decides_what_it_is():
    batches = ([0, 1], [-2, 1.5]), ([0, 1], [0.9, 0.95])
    assert streamed("roc_auc", *batches, kind="logits") == {"roc_auc": 1.0}
    with pytest.raises(ValueError, match="prob, row 0: expected a probability"):
        streamed("roc_auc", *batches, kind="prob")


def test_tied_scores_in_every_order():
    truth, score = np.array([1, 0, 1, 0, 0, 1]), np.array([0.8, 0.3, 0.3, 0.8, 0.1, 0.8])
    for order in map(list, itertools.permutations(range(6))):
        assert_close(m.roc_auc(truth[order], score[order]), 13 / 18)
        assert_close(m.average_precision(truth[order], score[order]), 29 / 45)
    assert m.roc_auc(truth, np.full(6, 0.3)) == 0.5


@pytest.mark.parametrize("weighted", [False, True])
def test_counts_grow_past_float32(weighted):
    accumulator = ev.Accumulator("confusion_matrix")
    for rows in [2**24] + [1] * 10:
        ones = np.ones(rows, np.float32)
        accumulator.update(ones, prob=ones, sample_weight=ones if weighted else None)
    assert accumulator.result()["confusion_matrix"][1, 1] == 16_777_226


def test_products_of_counts_do_not_overflow():
    counts = [90_000, 10_000, 30_000, 70_000]
    assert_close(
        m.mcc(np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)), math.sqrt(0.375)
    )


def test_variance_under_a_large_offset():
    truth, response = 1e9 + np.array([1, 2, 3, 4]), 1e9 + np.array([1.5, 2, 2.5, 4])
    assert_close(m.r2(truth, response), 0.9)
    assert_close(streamed("r2", *zip(truth[:, None], response[:, None], strict=True))["r2"], 0.9)


def test_absent_classes_in_a_macro_average():
    truth, response, classes = [0, 0, 1, 1, 2], [0, 0, 1, 1, 1], [0, 1, 2, 3]
    assert_close(m.f1(truth, response, classes=classes, average="macro"), 0.6)
    with pytest.warns(ev.UndefinedMetricWarning, match=r"\(3\)"):
        assert_close(m.f1(truth, response, classes=classes, average=None), [1, 0.8, 0, np.nan])


def test_a_fold_that_lacks_a_class():
    task = ev.Task(np.zeros((7, 1)), list("bbbccab"))
    learner = ev.Learner(DummyClassifier()).train(task, range(5))
    with pytest.warns(UserWarning, match=r"lack the classes \['a'\]"):
        prediction = learner.predict(task, [5, 6])
    assert_close(prediction.prob, [[0, 0.6, 0.4]] * 2)
    assert_close(prediction.score("brier")["brier"], 0.92)


def test_a_run_says_once_that_folds_lack_a_class():
    task = ev.Task(np.zeros((9, 1)), list("abbbbcccc"))
    with pytest.warns(UserWarning, match=r"in 1 of 3 iterations .* \['a'\]") as caught:
        result = ev.resample(task, DummyClassifier(), ev.rsmp("cv", folds=3), seed=0)
    assert len(caught) == 1
    prediction = result.prediction()
    assert prediction.prob[prediction.truth == "a", 0] == 0


def test_a_column_against_a_flat_vector():
    assert_close(m.mse([2, 4, 9], [[2], [5], [7]]), 5 / 3)


def test_nan_among_the_scores():
    with pytest.raises(ValueError, match=r"y_score, row 1: .*NaN"):
        m.roc_auc([0, 1, 0, 1], [0.2, np.nan, 0.4, 0.7])


def test_only_one_class():
    with pytest.warns(ev.UndefinedMetricWarning, match="no negative rows"):
        assert math.isnan(m.roc_auc([1, 1, 1], [0.2, 0.5, 0.9]))
    assert streamed("roc_auc", ([1, 1], [0.5, 0.9]), ([0], [0.7]), kind="score") == {"roc_auc": 0.5}


def test_undefined_folds_are_counted():
    task = ev.Task(np.zeros((12, 1)), [1, 1] + [0] * 10)
    result = ev.resample(task, DummyClassifier(), ev.rsmp("cv", folds=3), seed=0)
    with pytest.warns(ev.UndefinedMetricWarning, match="in 1 of 3 iterations"):
        assert math.isnan(result.aggregate("roc_auc")["roc_auc"])


@pytest.mark.parametrize("dtype", ["boolean", "Int64", object])
def test_nullable_boolean_and_object_labels(dtype):
    assert m.accuracy(pd.Series([1, 0, 1, 1], dtype=dtype), [1, 0, 0, 1]) == 0.75
    with pytest.raises(ValueError, match="y_true, row 2: the label is missing"):
        m.accuracy(pd.Series([1, 0, None, 1], dtype=dtype), [1, 0, 0, 1])


def test_rows_pair_by_position():
    truth, response = pd.Series([10, 20, 30], index=[2, 0, 1]), pd.Series([11, 21, 31])
    assert m.mae(truth, response) == 1
    assert m.mae(truth, response + np.array([0, 5, 5]), pd.Series([1, 0, 0], index=[1, 2, 0])) == 1
    evaluator = ev.Evaluator(lambda frame: frame["p"])
    assert (
        evaluator.evaluate(response.to_frame("p"), truth, batch_size=2, metrics=["mae"])["mae"] == 1
    )
    assert ev.Task(response.to_frame("p"), truth).truth().tolist() == [10, 20, 30]


def test_weights_reach_the_fit_and_the_score():
    task = ev.Task(np.zeros((4, 1)), [0, 4, 1, 7], weights=[3, 1, 4, 1])
    holdouts = (
        ev.rsmp("holdout", ratio=0.5, seed=seed, stratify=False).instantiate(task)
        for seed in range(99)
    )
    holdout = next(each for each in holdouts if each.train_set(0).tolist() == [0, 1])
    result = ev.resample(task, DummyRegressor(), holdout)
    assert_close(result.aggregate("mae")["mae"], 1.2)
    assert "weighted fit and score" in repr(result)
    assert ev.resample(task, DummyRegressor(), holdout, use_weights="fit").aggregate("mae") == {
        "mae": 3
    }
    assert_close(
        ev.resample(task, DummyRegressor(), holdout, use_weights="score").aggregate("mae")["mae"],
        1.8,
    )


@pytest.mark.parametrize("batch_size", [1, 3, 4])
def test_batch_averages_are_not_averaged(batch_size):
    result = ev.Evaluator(lambda x: x).evaluate(
        np.array([1.0, 1, 1, 9]), np.zeros(4), batch_size=batch_size, metrics=["mae", "rmse"]
    )
    assert result == {"mae": 3, "rmse": math.sqrt(21), "global_step": 0}


def test_shuffled_groups_stay_stratified():
    groups, labels = np.repeat(range(6), 3), np.repeat([1, 0], 9)
    for seed in range(100):
        for _, test in ev.rsmp("cv", folds=3, seed=seed).split(labels, labels, groups):
            assert sorted(labels[test]) == [0, 0, 0, 1, 1, 1]
            assert len(set(groups[test])) == 2


def test_thresholds_do_not_share_a_state():
    accumulator = ev.Accumulator(
        {f"at {cut}": ev.msr("accuracy", threshold=cut) for cut in (0.3, 0.5)}
    )
    accumulator.update([0, 1], prob=[0.1, 0.9])
    assert accumulator.result() == {"at 0.3": 1.0, "at 0.5": 1.0}
    accumulator.update([0, 1], prob=[0.4, 0.6])
    assert accumulator.result() == {"at 0.3": 0.75, "at 0.5": 1.0}
