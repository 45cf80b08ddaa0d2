"""Metrics written in Python, and measures as scikit-learn's scorers."""

import pickle

import numpy as np
import pytest
from sklearn import metrics as theirs
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score

import evaluable as ev
from laws import filled
from support import assert_close, weights_for

X, Y = make_classification(120, 5, n_informative=3, flip_y=0.2, weights=[0.6], random_state=0)
NAMED = np.array(["no", "yes"])[Y]
VALUES = X[:, 0] + np.sin(5 * X[:, 1])
WEIGHTS = weights_for(120)


def gap(y_true, y_pred, sample_weight=None, power=1):
    return np.average(np.abs(y_true - y_pred) ** power, weights=sample_weight)


class Gap:
    def __init__(self):
        self.total = self.weight = 0.0

    def update(self, y_true, y_pred, sample_weight=None):
        weights = np.ones(len(y_true)) if sample_weight is None else sample_weight
        self.weight += weights.sum()
        if (y_true > 100).any():
            raise OverflowError("too large")
        self.total += weights @ np.abs(y_true - y_pred)

    def merge(self, other):
        self.total, self.weight = self.total + other.total, self.weight + other.weight

    def result(self):
        return self.total / self.weight


both = pytest.mark.parametrize("metric", [gap, Gap()], ids=["function", "object"])


@both
def test_a_stream_is_batched_weighted_merged_and_pickled(metric):
    metrics = {"mine": metric, "mae": "mae"}
    stream = filled(metrics, {"y_true": VALUES[:50], "response": X[:50, 0]})
    stream.result()
    rest = {"y_true": VALUES[50:], "response": X[50:, 0], "sample_weight": WEIGHTS[50:]}
    other = filled(metrics, rest)
    before = other.result()
    stream = pickle.loads(pickle.dumps(stream))
    stream.merge(other)
    stream.merge(filled(metrics))
    want = gap(VALUES, X[:, 0], np.append(np.ones(50), WEIGHTS[50:]))
    assert list(stream.result()) == ["mine", "mae"]
    assert_close(list(stream.result().values()), [want, want])
    assert other.result() == before


@both
def test_alone_it_counts_rows_and_resets(metric):
    stream = filled({"mine": metric}, {"y_true": [1.5, 2], "response": [1, 1], "sample_weight": 2})
    assert (stream.result(), stream.rows) == ({"mine": 0.75}, 2)
    stream.reset()
    with pytest.warns(ev.UndefinedMetricWarning, match="no rows"):
        assert np.isnan(stream.result()["mine"])


@both
def test_an_empty_batch_changes_nothing(metric):
    batch = {"y_true": np.array([1.5]), "response": np.array([1.0])}
    empty = {"y_true": np.empty(0), "response": np.empty(0)}
    assert filled({"mine": metric}, batch, empty).result() == {"mine": 0.5}


@both
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"response": [1, np.nan]}, "response, row 1"),
        ({"response": [1]}, "response"),
        ({"response": [1], "sample_weight": [1, 1]}, "response"),
        ({"sample_weight": [1, -1]}, "sample_weight"),
        ({"sample_weight": [1, np.nan]}, "sample_weight"),
        ({"sample_weight": [1, 1, 1]}, "sample_weight"),
    ],
    ids=str,
)
def test_bad_input_is_named_and_changes_nothing(metric, bad, message):
    batch = {"y_true": [1.0, 2.0], "response": [1.0, 1.0]}
    stream = filled({"mine": metric}, batch)
    with pytest.raises(ValueError, match=message):
        stream.update(**batch | bad)
    assert (stream.result(), stream.rows) == ({"mine": 0.5}, 2)


def test_an_object_that_fails_changes_nothing():
    metric = Gap()
    stream = filled([metric, "mae"], {"y_true": [1], "response": [3]})
    with pytest.raises(OverflowError):
        stream.update([101], [0])
    assert (stream.result(), metric.weight) == ({"Gap": 2, "mae": 2}, 0)


def test_a_reused_buffer_is_copied():
    buffer = np.zeros(2)
    stream = filled(gap, {"y_true": [1, 1], "response": buffer})
    buffer += 1
    assert stream.result() == {"gap": 1}


def test_weights_are_never_dropped():
    with pytest.raises(ValueError, match="takes no sample_weight"):
        filled(lambda a, b: 0, {"y_true": [1], "response": [1], "sample_weight": [2]})


def test_different_functions_do_not_merge():
    batch = {"y_true": [1], "response": [3]}
    first, second = filled(ev.msr(gap, power=2), batch), filled(ev.msr(gap, power=3), batch)
    assert first.result() == {"gap": 4}
    with pytest.raises(ValueError, match="differ"):
        first.merge(second)


def test_responses_follow_from_probabilities():
    metrics = ["accuracy", ev.msr(theirs.accuracy_score, predict_type="response")]
    result = filled(metrics, {"y_true": [0, 1, 1], "prob": [0.2, 0.9, 0.4]}).result()
    assert_close(list(result.values()), [2 / 3, 2 / 3])


def test_probabilities_follow_from_logits():
    metrics = ["brier", ev.msr(theirs.brier_score_loss, predict_type="prob")]
    result = filled(metrics, {"y_true": [0, 1, 1], "logits": [-1.0, 2.0, 0.3]}).result()
    assert_close(result["brier_score_loss"], result["brier"])


@both
def test_in_an_evaluator(metric):
    model = Ridge().fit(X, VALUES)
    result = ev.Evaluator(model).evaluate(X, VALUES, batch_size=17, metrics={"mine": metric})
    assert_close(result["mine"], gap(VALUES, model.predict(X)))


@pytest.mark.parametrize("truth", [Y, NAMED], ids=["numbers", "text"])
def test_an_evaluator_gives_each_function_its_kind(truth):
    model = LogisticRegression().fit(X, truth)
    metrics = [theirs.accuracy_score, ev.msr(theirs.roc_auc_score, predict_type="prob")]
    result = ev.Evaluator(model).evaluate(X, truth, batch_size=17, metrics=metrics)
    assert_close(result["accuracy_score"], model.score(X, truth))
    assert_close(result["roc_auc_score"], theirs.roc_auc_score(truth, model.decision_function(X)))


@both
@pytest.mark.parametrize("average", ["macro", "micro"])
def test_in_a_resample_result(metric, average):
    result = ev.resample(ev.Task(X, VALUES), Ridge(), ev.rsmp("cv", folds=3))
    metrics = {"mine": metric, "mae": "mae"}
    assert_close(result.score(metrics)["mine"], result.score(metrics)["mae"])
    assert_close(*result.aggregate(metrics, average).values())


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_resampled_text_labels_and_the_positive_class(positive):
    def brier(y_true, prob):
        return np.mean(((y_true == positive) - prob) ** 2)

    task = ev.Task(X, NAMED, positive=positive)
    result = ev.resample(task, LogisticRegression(), ev.rsmp("cv", folds=3))
    scores = result.score(
        [ev.msr(brier, id="mine", predict_type="prob"), "brier", theirs.accuracy_score, "accuracy"]
    )
    assert_close(scores["mine"], scores["brier"])
    assert_close(scores["accuracy_score"], scores["accuracy"])


@both
def test_as_a_scorer(metric):
    scorer = ev.msr(metric, minimize=True).scorer()
    assert_close(
        cross_val_score(Ridge(), X, VALUES, scoring=scorer, cv=3),
        cross_val_score(Ridge(), X, VALUES, scoring="neg_mean_absolute_error", cv=3),
    )


def test_a_scorer_needs_a_direction():
    with pytest.raises(ValueError, match="minimize"):
        ev.msr(gap).scorer()


@pytest.mark.parametrize(
    ("measure", "name"),
    [
        (ev.msr("accuracy"), "accuracy"),
        (ev.msr("f1_macro"), "f1_macro"),
        (ev.msr("roc_auc"), "roc_auc"),
        (ev.msr("log_loss"), "neg_log_loss"),
        (ev.msr(theirs.accuracy_score, minimize=False), "accuracy"),
        (ev.msr(theirs.roc_auc_score, minimize=False, predict_type="score"), "roc_auc"),
    ],
    ids=str,
)
def test_a_weighted_search_over_text_labels(measure, name):
    def search(scoring):
        grid = GridSearchCV(LogisticRegression(), {"tol": [0.1, 1e-4]}, scoring=scoring, cv=2)
        return grid.fit(X, NAMED, sample_weight=WEIGHTS).cv_results_["mean_test_score"]

    assert_close(search(pickle.loads(pickle.dumps(measure.scorer()))), search(name))


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_a_scorer_heeds_the_positive_class(positive):
    model = LogisticRegression().fit(X, NAMED)
    prob = model.predict_proba(X)[:, int(positive == "yes")]
    want = theirs.average_precision_score(positive == NAMED, prob)
    assert_close(ev.msr("average_precision").scorer(positive)(model, X, NAMED), want)

    def mine(y_true, score):
        return theirs.average_precision_score(y_true == positive, score)

    for kind in ("prob", "score"):
        scorer = ev.msr(mine, predict_type=kind, minimize=False).scorer(positive)
        assert_close(scorer(model, X, NAMED), want)
