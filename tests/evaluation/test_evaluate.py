"""`Evaluator.evaluate`: its inputs, its stop conditions and its models."""

import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics as sk
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB

import evaluable as ev
from support import assert_close, pl, reference, run_python

TF = reference("tf_evaluate")
X, Y = np.array(TF["x"]), np.array(TF["y"])


class FirstColumn:
    def __init__(self):
        self.batch_rows = []

    def __call__(self, features):
        features = next(iter(features.values())) if isinstance(features, dict) else features
        self.batch_rows.append(len(features))
        return features[:, 0]


def calling(batches, end=StopIteration):
    """An `input_fn` that gives one batch on each call."""
    remaining = list(batches)

    def input_fn():
        if not remaining:
            raise end
        return remaining.pop(0)

    return input_fn


def cut(rows, size):
    return [(X[:rows][i : i + size], Y[:rows][i : i + size]) for i in range(0, rows, size)]


def tensorflow_input(kind, rows, size):
    x, y = X[:rows], Y[:rows]
    if kind.startswith("input_fn"):
        return {"input_fn": (lambda: (x, y)) if "constant" in kind else calling(cut(rows, size))}
    forms = {
        "array": (x, y),
        "dict": ({"a": x}, {"b": y}),
        "iterator": (iter(x), iter(y)),
        "iterator_of_dicts": (({"a": row} for row in x), ({"b": row} for row in y)),
    }
    return {"x": forms[kind][0], "y": forms[kind][1], "batch_size": size}


@pytest.mark.parametrize(
    "call", [call for call in TF["calls"] if "feed_fn" not in call["input_kind"]]
)
def test_batches_as_tensorflow_cuts_them(call):
    model = FirstColumn()
    arguments = tensorflow_input(call["input_kind"], call["n"], call["batch_size"])
    arguments |= {"steps": call["steps"], "metrics": ["mse"]}
    if call["n"] == 0 or (call["steps"] is not None and call["steps"] <= 0):
        with pytest.raises(ValueError, match=r"no rows|steps must be"):
            ev.Evaluator(model).evaluate(**arguments)
        return
    result = ev.Evaluator(model).evaluate(**arguments)
    assert model.batch_rows == call["batch_rows"]
    assert_close(result["mse"], call["result"]["mse"], TF["tolerance"]["rtol"])
    if call["input_kind"] == "iterator":
        assert len(list(arguments["x"])) == call["n"] - call["items_pulled_from_x"]


@pytest.mark.parametrize("size", [6, 17, 34])
@pytest.mark.parametrize(
    "form",
    [
        lambda batches: batches,
        iter,
        lambda batches: lambda: batches,
        lambda batches: lambda: (batch for batch in batches),
        lambda batches: lambda: [list(batch) for batch in batches],
        lambda batches: [{"a": x, "labels": y} for x, y in batches],
        lambda batches: calling(batches, ev.OutOfRangeError),
        lambda batches: calling(map(list, batches)),
        lambda batches: calling({"a": x, "labels": y} for x, y in batches),
    ],
)
def test_forms_of_input_fn(form, size):
    result = ev.Evaluator(FirstColumn()).evaluate(input_fn=form(cut(34, size)), metrics=["mse"])
    assert_close(result["mse"], np.mean((X[:34, 0] - Y[:34]) ** 2))


def test_steps_end_an_endless_input_and_read_no_further():
    counter = itertools.count()
    batches = ((np.full((1, 1), i), [0]) for i in counter)
    assert (
        ev.Evaluator(FirstColumn()).evaluate(input_fn=batches, steps=3, metrics=["mae"])["mae"] == 1
    )
    assert next(counter) == 3


def test_feeds_reach_the_model():
    evaluator, shifts = ev.Evaluator(lambda x, shift: x + shift), iter([1, 3])
    result = evaluator.evaluate(
        np.zeros(9),
        np.zeros(9),
        feed_fn=lambda: {"shift": next(shifts)},
        batch_size=2,
        metrics=["mae"],
    )
    assert result["mae"] == 2


TABLES = [
    np.asarray,
    np.ndarray.tolist,
    pd.DataFrame,
    pl.DataFrame,
    sparse.coo_array,
    lambda x: pa.table(dict(zip("abcd", x.T, strict=True))),
]


@pytest.mark.parametrize("table", TABLES)
def test_a_classifier_on_any_table(table):
    features, truth = load_iris(return_X_y=True)
    features, truth = table(features), np.array(["c", "a", "b"])[truth]
    model = LogisticRegression(max_iter=500).fit(features, truth)
    assert ev.Evaluator(model).evaluate(features, truth, batch_size=16) == pytest.approx(
        {
            "loss": sk.log_loss(truth, model.predict_proba(features)),
            "accuracy": model.score(features, truth),
            "f1_macro": sk.f1_score(truth, model.predict(features), average="macro"),
            "log_loss": sk.log_loss(truth, model.predict_proba(features)),
            "global_step": 0,
        },
        rel=1e-12,
    )


def test_default_metrics_follow_the_output():
    features, truth = load_breast_cancer(return_X_y=True)

    def keys(model, **options):
        return list(ev.Evaluator(model, **options).evaluate(features, truth))[:-1]

    of_prob = ["loss", "accuracy", "f1_macro", "roc_auc", "average_precision", "log_loss"]
    assert keys(GaussianNB().fit(features, truth)) == of_prob
    assert keys(LinearRegression().fit(features, truth)) == ["loss", "mse", "rmse", "mae", "r2"]
    assert keys(lambda x: x[:, 0] < 15) == ["loss", "accuracy", "f1_macro"]
    assert keys(lambda x: 15 - x[:, 0], output="logits") == of_prob
    assert keys(lambda x: {"logits": 15 - x[:, 0], "other": x}) == of_prob


def test_given_metrics_replace_the_defaults():
    evaluator = ev.Evaluator(lambda x: x, output="prob")
    assert evaluator.evaluate([0.4, 0.6], [1, 1], metrics={}) == {"global_step": 0}
    assert evaluator.evaluate([0.4, 0.6], metrics={}) == {"global_step": 0}
    metrics = {"plain": "recall", "eager": ev.msr("recall", threshold=0.3)}
    assert evaluator.evaluate([0.4, 0.6], [1, 1], metrics=metrics) == {
        "plain": 0.5,
        "eager": 1,
        "global_step": 0,
    }


def test_a_trained_learner():
    task = ev.tsk("breast_cancer")
    for key in ("classif.rpart", "classif.featureless"):
        learner, metrics = ev.lrn(key).train(task, seed=0), ["recall", "roc_auc", "brier"]
        result = ev.Evaluator(learner).evaluate(
            task.features(), task.truth(), batch_size=100, metrics=metrics
        )
        assert result == pytest.approx(
            learner.predict(task).score(metrics) | {"global_step": 0}, rel=1e-12
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs data"),
        ({"y": Y}, "needs data"),
        ({"x": X}, "need labels"),
        ({"x": X, "input_fn": list}, "x must be None"),
        ({"input_fn": list, "batch_size": 2}, "batch_size must be None"),
        ({"input_fn": list, "feed_fn": dict}, "feed_fn must be None"),
        ({"input_fn": list}, "no rows"),
        ({"input_fn": lambda: [X]}, "a batch must be"),
        ({"x": X, "y": Y[:5]}, "y has 5"),
        ({"x": {"a": X, "b": X[:3]}, "y": Y}, r"x\['b'\] has 3"),
        ({"x": iter(X), "y": Y}, "both be iterators"),
        ({"x": iter(X), "y": iter(Y[:5])}, "y ended before x"),
        ({"x": iter(X[:5]), "y": iter(Y)}, "x ended before y"),
        ({"x": X, "y": Y, "batch_size": 0}, "batch_size must be"),
        ({"x": X, "y": Y, "steps": 1.5}, "steps must be"),
        ({"x": X, "y": Y, "metrics": None}, "output="),
        ({"x": X, "y": Y > 0, "metrics": ["accuracy"]}, "output="),
        ({"x": X, "y": Y, "metrics": {"global_step": "mse"}}, "global_step"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        ev.Evaluator(FirstColumn()).evaluate(**{"metrics": ["mse"]} | arguments)


def test_stop_iteration_from_the_model_is_an_error():
    outputs = iter([[1.0]])
    with pytest.raises(RuntimeError, match="StopIteration") as caught:
        ev.Evaluator(lambda x: next(outputs)).evaluate(X, Y, batch_size=1, metrics=["mse"])
    assert caught.value.__notes__ == ["raised while predicting batch 1"]


def test_evaluable_is_abstract():
    assert isinstance(ev.Evaluator(len), ev.Evaluable)
    assert ev.Evaluable.__abstractmethods__ == {"evaluate", "model_dir"}


def test_a_hundred_million_rows_stream_in_flat_memory():
    printed = run_python("""
        import resource, sys
        sys.path.insert(0, "examples")
        from stream import BATCH, ROWS, batches, evaluator, metrics

        def peak_after(steps):
            result = evaluator.evaluate(input_fn=batches, steps=steps, metrics=metrics)
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, result["accuracy"]

        print(ROWS, *peak_after(10), *peak_after(ROWS // BATCH))
    """)
    rows, short, _, long, accuracy = map(float, printed.split())
    assert rows == 1e8
    assert long < 1.1 * short
    # The difference of two uniform features has a triangular density.
    gap = (np.arange(100_000) + 0.5) / 100_000
    assert abs(accuracy - np.mean(2 * (1 - gap) / (1 + np.exp(-4 * gap)))) < 2e-4


def test_a_classifier_supplies_its_classes():
    features, truth = load_iris(return_X_y=True)
    evaluator = ev.Evaluator(GaussianNB().fit(features, truth))
    assert evaluator.evaluate(features[:50], truth[:50], metrics=["confusion_matrix"])[
        "confusion_matrix"
    ].shape == (3, 3)
    with pytest.raises(ValueError, match="there are 3"):
        evaluator.evaluate(features[:70], truth[:70], metrics=["f1"])
    with pytest.warns(UserWarning, match=r"lack the classes \[7\]"):
        assert evaluator.evaluate(features[:2], [0, 7])["accuracy"] == 0.5


def test_a_batch_of_two_rows_is_not_two_batches():
    evaluator, batch = ev.Evaluator(lambda x: x), ([[1.0], [3.0]], [[1.0], [5.0]])
    assert evaluator.evaluate(input_fn=calling([batch]), metrics=["mse"])["mse"] == 2
    with pytest.raises(ValueError, match="cannot tell"):
        evaluator.evaluate(input_fn=calling([list(batch)]), metrics=["mse"])


def test_memory_maps_and_dicts_of_iterators(tmp_path):
    np.save(tmp_path / "x.npy", X), np.save(tmp_path / "y.npy", Y)
    mapped = [np.load(tmp_path / name, mmap_mode="r") for name in ("x.npy", "y.npy")]
    for x, y in (mapped, ({"a": iter(X), "b": iter(X)}, {"c": iter(Y)})):
        result = ev.Evaluator(FirstColumn()).evaluate(x, y, batch_size=8, metrics=["mse"])
        assert_close(result["mse"], np.mean((X[:, 0] - Y) ** 2))
    with pytest.raises(ValueError, match=r"x\['b'\] ended"):
        ev.Evaluator(FirstColumn()).evaluate({"a": iter(X), "b": iter(X[:3])}, metrics={})


def test_samples_may_share_a_buffer():
    def samples(buffer):
        for row in X:
            buffer[:] = row
            yield buffer

    result = ev.Evaluator(FirstColumn()).evaluate(
        samples(np.empty(1)), iter(Y), batch_size=8, metrics=["mse"]
    )
    assert_close(result["mse"], np.mean((X[:, 0] - Y) ** 2))


@pytest.mark.parametrize("input_fn", [lambda: (X, Y), lambda: ({"a": X[:4].copy()}, list(Y[:4]))])
def test_the_same_batch_for_ever_gets_a_warning_at_once(input_fn):
    model = FirstColumn()
    with pytest.raises(UserWarning, match="may never end") as caught:
        ev.Evaluator(model).evaluate(input_fn=input_fn, metrics=["mse"])
    assert (len(model.batch_rows), caught.type) == (1, UserWarning)
    ev.Evaluator(model).evaluate(input_fn=input_fn, metrics=["mse"], steps=3)


def test_a_refilled_batch_gets_no_warning():
    batch, values = (np.zeros((1, 1)), np.zeros(1)), iter([1, 2, 3])

    def input_fn():
        batch[0][0] = next(values)
        return batch

    assert ev.Evaluator(FirstColumn()).evaluate(input_fn=input_fn, metrics=["mae"])["mae"] == 2
