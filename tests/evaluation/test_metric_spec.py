"""Models with several outputs, and the default metrics."""

from collections import namedtuple
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

import evaluable as ev
from support import assert_close, classification, reference, softmax, weights_for

KIND, LOGITS = classification(60, 3)
AGE, WEIGHTS = np.linspace(20, 80, 60), weights_for(60)
X = {"logits": LOGITS, "guess": AGE + LOGITS[:, 0], "w": WEIGHTS}
Y = {"kind": KIND, "age": AGE}


def two_heads(x):
    return {"kind": x["logits"], "age": x["guess"]}


def score(spec, model=two_heads, y=Y, x=X, **options):
    return ev.Evaluator(model, **options).evaluate(x, y, batch_size=7, metrics={"m": spec})["m"]


@pytest.mark.parametrize("y", [Y, pd.DataFrame(Y)], ids=["dict", "frame"])
def test_each_metric_reads_its_own_head(y):
    metrics = {
        "mae": ev.MetricSpec("mae", "age", "age", "w"),
        "plain": ev.MetricSpec(sk.mean_absolute_error, "age", "age"),
        "loss": ev.MetricSpec("log_loss", "kind", "kind"),
        "f1": ev.MetricSpec(partial(ev.metrics.f1, average="macro"), "kind", "kind", "w"),
        "mean": ev.MetricSpec("mean", "age"),
    }
    result = ev.Evaluator(two_heads, output={"kind": "logits"}).evaluate(
        X, y, batch_size=7, metrics=metrics
    )
    assert list(result) == [*metrics, "global_step"]
    want = [
        sk.mean_absolute_error(AGE, X["guess"], sample_weight=WEIGHTS),
        sk.mean_absolute_error(AGE, X["guess"]),
        sk.log_loss(KIND, softmax(LOGITS)),
        sk.f1_score(KIND, LOGITS.argmax(axis=1), average="macro", sample_weight=WEIGHTS),
        X["guess"].mean(),
        0,
    ]
    assert_close(list(result.values()), want)


@pytest.mark.parametrize(
    ("model", "key", "options"),
    [
        (lambda x: {"logits": x["logits"], "other": 1}, None, {}),
        (lambda x: {"a": {"logits": x["logits"]}, "b": x["guess"]}, "a", {}),
        (lambda x: {"probabilities": softmax(x["logits"]), "classes": KIND}, "probabilities", {}),
        (lambda x: {"only": x["logits"]}, None, {"output": "logits"}),
        (lambda x: (x["logits"], x["guess"]), 0, {"output": "logits"}),
        (lambda x: namedtuple("Output", "hidden logits")(x["guess"], x["logits"]), None, {}),
    ],
)
def test_ways_to_name_an_output(model, key, options):
    got = score(ev.MetricSpec("log_loss", key), model, {"kind": KIND}, **options)
    assert_close(got, sk.log_loss(KIND, softmax(LOGITS)))


def test_one_chosen_column_ranks_and_a_head_has_its_own_classes():
    names = np.where(AGE > 50, "old", "young")
    spec = ev.MetricSpec("roc_auc", "age", positive="old")
    assert_close(score(spec, y=names), sk.roc_auc_score(AGE > 50, X["guess"]))


@pytest.mark.parametrize(
    "function",
    [
        lambda predictions, labels, weights: np.average(predictions - labels, weights=weights),
        lambda weight, target, logit: np.average(logit - target, weights=weight),
        lambda guess, labels, sample_weight: np.average(guess - labels, weights=sample_weight),
        lambda a, b, **more: np.average(b - a, weights=more["sample_weight"]),
    ],
)
def test_parameters_are_matched_by_name(function):
    assert_close(
        score(ev.MetricSpec(function, "age", "age", "w")), np.average(LOGITS[:, 0], weights=WEIGHTS)
    )


def test_a_function_of_the_predictions_alone_needs_no_labels():
    result = ev.Evaluator(two_heads).evaluate(
        X, metrics={("top", "age"): lambda predictions: predictions.max()}
    )
    assert result["top"] == X["guess"].max()


def test_weights_and_queries_stay_out_of_an_estimator():
    frame = pd.DataFrame(LOGITS, columns=list("abc"))
    model, queries = LogisticRegression().fit(frame, KIND == 1), np.arange(60) % 3
    x = frame.assign(w=WEIGHTS, q=queries)
    metrics = {
        "m": ev.MetricSpec("log_loss", "probabilities", weight_key="w"),
        "q": ev.MetricSpec("mrr", "response", query_key="q"),
    }
    result = ev.Evaluator(model).evaluate(x, KIND == 1, batch_size=7, metrics=metrics)
    assert_close(
        result["m"], sk.log_loss(KIND == 1, model.predict_proba(frame), sample_weight=WEIGHTS)
    )


def test_queries_come_from_the_features():
    x = {"score": LOGITS[:, 1], "q": np.arange(60) % 3}
    got = score(ev.MetricSpec("ndcg", query_key="q"), lambda x: x["score"], KIND, x, output="score")
    assert_close(got, sk.ndcg_score(KIND.reshape(-1, 3).T, LOGITS[:, 1].reshape(-1, 3).T))


@pytest.mark.parametrize(
    ("spec", "options", "error", "message"),
    [
        (ev.MetricSpec("mae", None, "age"), {}, ValueError, "prediction_key"),
        (ev.MetricSpec("mae", "age"), {}, ValueError, "label_key"),
        (ev.MetricSpec("mae", "size", "age"), {}, KeyError, "size"),
        (ev.MetricSpec("mae", "age", "size"), {}, KeyError, "size"),
        (ev.MetricSpec("mae", "age", "age", "size"), {}, KeyError, "size"),
        (ev.MetricSpec("mae", "age", "age"), {"y": AGE}, ValueError, "must be a dict"),
        (ev.MetricSpec("mae", "age", "age"), {"model": lambda x: x["guess"]}, ValueError, "a dict"),
        (
            ev.MetricSpec("mae", weight_key="w"),
            {"model": abs, "x": AGE, "y": AGE},
            TypeError,
            "dict",
        ),
        (ev.MetricSpec("log_loss", "kind", "kind"), {}, ValueError, "output="),
        ("mae", {"model": lambda x: (x["guess"], x["guess"]), "y": AGE}, ValueError, "tuple of 2"),
    ],
)
def test_refusals(spec, options, error, message):
    with pytest.raises(error, match=message):
        score(spec, **options)


@pytest.mark.parametrize(
    ("function", "keys"),
    [
        (lambda labels, targets: 0, {}),
        (lambda predictions: 0, {"label_key": "a"}),
        (lambda labels, predictions: 0, {"weight_key": "w"}),
    ],
)
def test_a_function_that_does_not_fit_its_keys(function, keys):
    with pytest.raises(ValueError, match=r"same|takes no"):
        ev.MetricSpec(function, **keys)


@pytest.mark.parametrize("head", reference("tf_evaluate")["heads"], ids=lambda head: head["head"])
def test_the_default_loss_is_that_of_tensorflow(head):
    logits, labels = np.array(head["logits"]), np.array(head["labels"])
    evaluator = ev.Evaluator(
        lambda x: x, output="response" if head["head"] == "regression" else "logits"
    )
    result = evaluator.evaluate(logits, labels, batch_size=7)
    want = head["runs"][0]["result"]
    assert_close(result["loss"], want["loss"], 1e-5)
    if head["head"] != "regression":
        accuracy = 1 - result["hamming_loss"] if "hamming_loss" in result else result["accuracy"]
        assert_close(accuracy, want["accuracy"], 1e-5)


def test_one_hot_labels_are_not_taken_for_multilabel():
    evaluator = ev.Evaluator(lambda x: x, output="logits")
    assert evaluator.evaluate(LOGITS, np.eye(3)[KIND]) == evaluator.evaluate(LOGITS, KIND)


def test_the_name_of_a_parameter_chooses_the_kind_of_prediction():
    model, flags = LogisticRegression().fit(LOGITS, KIND == 1), KIND == 1
    metrics = [
        sk.roc_auc_score,
        "roc_auc",
        lambda labels, y_prob: sk.log_loss(labels, y_prob),
        "log_loss",
    ]
    for evaluator in (ev.Evaluator(model), ev.Evaluator(model.decision_function, output="logits")):
        values = list(evaluator.evaluate(LOGITS, flags, metrics=metrics).values())
        assert_close(values[0:4:2], values[1:4:2])
