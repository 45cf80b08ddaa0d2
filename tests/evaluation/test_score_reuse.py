"""A stored score is reused for the same weights, data, metrics and settings, and for no others."""

import hashlib
import os
import threading
from itertools import repeat

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import safetensors.numpy
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.pipeline import make_pipeline

import evaluable as ev
from evaluable.storage import caching, checkpoints, history
from support import pl, run_python

X, Y = np.array([0.1, 0.2, 0.3, 0.45]), np.array([0, 1, 0, 1])


def load(path):
    gain = ev.load_checkpoint(path)["gain"]
    return lambda x: np.asarray(x.toarray() if sparse.issparse(x) else x).reshape(-1) * gain


def save(folder, *steps, **options):
    return [ev.save_checkpoint(folder, {"gain": np.array(s * 1.0)}, s, **options) for s in steps]


def evaluator(folder, **options):
    return ev.Evaluator(model_dir=folder, **{"load": load, "output": "prob"} | options)


def evaluations(folder, name=None):
    return len(ev.history(folder, name, every=True))


@pytest.fixture
def folder(tmp_path):
    save(tmp_path, 1, 2)
    return tmp_path


def above(limit):
    return lambda y_true, prob: float(np.mean(prob > limit))


def halved(path):
    return lambda x: load(path)(x) / 2


class Feeding(ev.SessionRunHook):
    def __init__(self, factor):
        self.factor = factor

    def before_run(self, run_context):
        return ev.SessionRunArgs(feed_dict={"factor": self.factor})


def fed(path):
    return lambda x, factor: load(path)(x) * factor


# The evaluator's options and the call's arguments, before and after.
CHANGES = {
    "labels": ({}, {}, {}, {"y": 1 - Y}),
    "features": ({}, {}, {}, {"x": X[::-1]}),
    "rows": ({}, {"x": X[:2], "y": Y[:2]}, {}, {}),
    "steps": ({}, {"batch_size": 2}, {}, {"batch_size": 2, "steps": 1}),
    "batch_size": ({}, {"batch_size": 2, "steps": 1}, {}, {"batch_size": 3, "steps": 1}),
    "metric": ({}, {}, {}, {"metrics": {"m": "brier"}}),
    "parameter": (
        {},
        {"metrics": {"m": "recall"}},
        {},
        {"metrics": {"m": ev.msr("recall", threshold=0.15)}},
    ),
    "closure": ({}, {"metrics": {"m": above(0.5)}}, {}, {"metrics": {"m": above(0.15)}}),
    "spec": ({}, {}, {}, {"metrics": {"m": ev.MetricSpec("log_loss", output="logits")}}),
    "output": ({}, {}, {"output": "logits"}, {}),
    "positive": ({}, {}, {"positive": 0}, {}),
    "load": ({}, {}, {"load": halved}, {}),
    "hook": ({"load": fed}, {"hooks": [Feeding(1)]}, {"load": fed}, {"hooks": [Feeding(0.5)]}),
    "feed_fn": (
        {"load": fed},
        {"feed_fn": lambda: {"factor": 1}},
        {"load": fed},
        {"feed_fn": lambda: {"factor": 0.5}},
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_any_change_gives_the_score_of_a_fresh_evaluation(change, folder):
    old_options, old, options, new = CHANGES[change]
    usual = {"x": X, "y": Y, "metrics": {"m": "log_loss"}}
    before = evaluator(folder, **old_options).evaluate_checkpoints(**usual | old)["m"].tolist()
    got = evaluator(folder, **options).evaluate_checkpoints(**usual | new)["m"].tolist()
    want = [
        evaluator(folder, **options).evaluate(**usual | new, checkpoint_path=path, name="z")["m"]
        for path in ev.list_checkpoints(folder)
    ]
    assert before != got == want


FORMS = {
    "array": lambda x: {"x": x, "y": Y},
    "list": lambda x: {"x": x.tolist(), "y": Y.tolist()},
    "pandas": lambda x: {"x": pd.DataFrame({"a": x}), "y": pd.Series(Y, dtype="category")},
    "polars": lambda x: {"x": pl.DataFrame({"a": x}), "y": pl.Series(Y)},
    "arrow": lambda x: {"x": pa.table({"a": x}), "y": pa.array(Y)},
    "sparse": lambda x: {"x": sparse.csr_array(x[:, None]), "y": Y},
    "batches": lambda x: {"input_fn": [(x[:1], Y[:1]), (x[1:], Y[1:])]},
    "function": lambda x: {"input_fn": lambda: iter([(x, Y)])},
    "endless": lambda x: {"input_fn": lambda: repeat((x, Y)), "steps": 3},
}


@pytest.mark.parametrize("form", FORMS)
def test_data_is_known_by_its_values(form, folder):
    def scores(x):
        arguments = FORMS[form](x.copy()) | {"hooks": [ev.LoggingHook()]}
        return evaluator(folder).evaluate_checkpoints(**arguments, metrics=["log_loss"])

    first = scores(X)
    assert scores(X / 2)["log_loss"].tolist() != first["log_loss"].tolist()
    assert scores(X).equals(first)
    assert evaluations(folder) == 4


def test_an_input_fn_is_known_by_what_it_reads(folder):
    def input_fn():
        yield X, np.load(folder / "labels.npy")

    for labels, want in ((Y, [0.5, 0.5]), (np.zeros(4, int), [1, 0.5])):
        np.save(folder / "labels.npy", labels)
        found = evaluator(folder).evaluate_checkpoints(input_fn=input_fn, metrics=["accuracy"])
        assert found["accuracy"].tolist() == want


def test_what_cannot_be_compared_is_scored_again(folder):
    lock, rng = threading.Lock(), np.random.default_rng(0)

    def locked(path):
        with lock:
            return load(path)

    cases = {
        "lock": (locked, {"x": X, "y": Y}),
        "random": (load, {"input_fn": lambda: [(X * rng.random(), Y)]}),
        "stopped": (load, {"input_fn": lambda: repeat((X, Y)), "hooks": [ev.TimeLimitHook(0)]}),
    }
    for name, (loader, arguments) in cases.items():
        for _ in range(2):
            found = evaluator(folder, load=loader).evaluate_checkpoints(**arguments, name=name)
            assert found["rows_scored"].tolist() == [4, 4]
        assert evaluations(folder, name) == 4


def test_data_that_can_be_read_once_loses_no_batch(tmp_path):
    save(tmp_path, 1)
    for wrap in (lambda it: it, lambda it: it.__next__, lambda it: lambda: it):
        batches = iter([(X[:2], Y[:2]), (X[2:], Y[2:])])
        found = evaluator(tmp_path).evaluate_checkpoints(input_fn=wrap(batches))
        assert found["rows_scored"].tolist() == [4]


def test_a_load_that_keeps_state_is_still_the_same(folder):
    loaded = []
    counting = evaluator(folder, load=lambda path: loaded.append(path) or load(path))
    for steps in ([], [], [0], []):
        save(folder, *steps), counting.evaluate_checkpoints(X, Y)
    assert len(loaded) == 3


@pytest.mark.parametrize("name", ["model-1.safetensors", "checkpoint-1/model.safetensors"])
def test_a_change_in_the_middle_of_the_weights_is_seen(name, tmp_path):
    path, frozen = tmp_path / name, np.ones(20_000)
    path.parent.mkdir(exist_ok=True)
    for gain in (1.0, 2.0):
        safetensors.numpy.save_file({"a": frozen, "gain": np.array(gain), "z": frozen}, path)
        os.utime(path, (1, 1))
        found = evaluator(tmp_path, output=None).evaluate_checkpoints([1], [0], metrics=["bias"])
        assert found["bias"].tolist() == [gain]


def test_weights_that_change_as_they_are_scored_are_scored_again(tmp_path):
    (path,) = save(tmp_path, 1)
    original = (tmp_path / path).read_bytes()

    def racing(path):
        if not (tmp_path / "raced").exists():
            (tmp_path / "raced").touch()
            ev.save_checkpoint(tmp_path, {"gain": np.array(5.0)}, 1)
        return load(path)

    for want in (5, 1):
        scorer = evaluator(tmp_path, load=racing, output=None)
        assert scorer.evaluate_checkpoints([1], [0], metrics=["bias"])["bias"].tolist() == [want]
        (tmp_path / path).write_bytes(original)


class Own(RegressorMixin, BaseEstimator):
    def fit(self, x, y):
        self.is_fitted_ = True
        return self

    def predict(self, x):
        return np.ones(len(x))


def wrapped(path):
    model = joblib.load(path)
    return lambda x: model.predict(x)


@pytest.mark.parametrize("load", [None, joblib.load, wrapped])
def test_a_change_in_the_code_of_a_loaded_estimator_is_seen(load, tmp_path, monkeypatch):
    def bias():
        scorer = ev.Evaluator(None if load else Own(), tmp_path, load=load)
        return scorer.evaluate_checkpoints([[0]], [0], metrics=["bias"])["bias"].tolist()

    model = make_pipeline(Own()).fit([[0]], [0])
    joblib.dump(model, tmp_path / "model-1.pkl") if load else ev.save_checkpoint(tmp_path, model, 1)
    assert (bias(), bias(), evaluations(tmp_path)) == ([1], [1], 1)
    monkeypatch.setattr(Own, "predict", lambda self, x: np.full(len(x), 2.0))
    assert (bias(), bias(), evaluations(tmp_path)) == ([2], [2], 2)


def test_the_first_error_of_any_new_arguments_is_raised(folder):
    for x, y in ((X, Y[:3]), (np.c_[X, X], Y)):
        with pytest.raises(ValueError, match="raised while scoring"):
            evaluator(folder).evaluate_checkpoints(x, y)


def test_each_call_writes_the_predictions_of_each_checkpoint(folder):
    evaluator(folder).evaluate_checkpoints(X[:2], Y[:2])
    for rows in (2, 4, 2):
        hook = ev.ParquetHook(folder / "out" / "{global_step}.parquet")
        evaluator(folder).evaluate_checkpoints(X[:rows], Y[:rows], hooks=[hook])
        assert [len(pd.read_parquet(folder / "out" / f"{s}.parquet")) for s in (1, 2)] == [rows] * 2
    hooks = [ev.ParquetHook(folder / "one.parquet")]
    with pytest.raises(ValueError, match=r"put \{global_step\} in the path"):
        evaluator(folder).evaluate_checkpoints(X, Y, hooks=hooks)
    with pytest.raises(ValueError, match=r"put \{global_step\} in the path"):
        ev.Experiment(evaluator(folder), None, [(X, Y)], eval_hooks=hooks).continuous_eval()


def follow(folder, truth, **options):
    experiment = ev.Experiment(
        evaluator(folder, output=None),
        eval_input_fn=[(np.ones(1), truth)],
        eval_metrics=["mae"],
        continuous_eval_throttle_secs=0,
    )
    return experiment.continuous_eval(**{"timeout": 0} | options)


def test_the_best_is_never_of_other_data(tmp_path):
    save(tmp_path, 1, 2), follow(tmp_path, [1.0]), save(tmp_path, 3, keep_last=2)
    other = follow(tmp_path, [3.5])
    assert (other.best, other.missed) == ({"global_step": 3, "mae": 0.5}, [1])
    assert np.isnan(other.history["mae"][0])
    again = follow(tmp_path, [1.0])
    assert (again.best, again.missed) == ({"global_step": 1, "mae": 0}, [])


def test_data_that_changes_during_a_wait_is_not_mixed(tmp_path):
    truth = np.zeros(1)

    def predicate(result):
        if result == {} and truth[0] == 0:
            truth[0] = 10
            save(tmp_path, 2)
        return not (result and result["global_step"] == 2)

    save(tmp_path, 1)
    found = follow(tmp_path, truth, continuous_eval_predicate_fn=predicate, timeout=60)
    assert found.history["mae"].tolist() == [9, 8]


def test_a_row_of_the_log_holds_only_metrics_of_one_data(folder):
    for y, metric in ((Y, "recall"), (1 - Y, "accuracy"), (1 - Y, "log_loss")):
        found = evaluator(folder).evaluate_checkpoints(X, y, metrics=[metric])
        assert list(found.columns[1:-4]) == [metric]
    assert list(ev.history(folder).columns[1:-4]) == ["accuracy", "log_loss"]


def test_another_process_picks_up(folder):
    code = f"""
        import numpy as np, pandas as pd, evaluable as ev
        def load(path):
            return lambda x: x["a"] * ev.load_checkpoint(path)["gain"]
        def worst(y_true, y_pred):
            return max(y_pred - y_true)
        def batches():
            yield pd.DataFrame({{"a": [1.0], "b": ["text"]}}), np.zeros(1)
        evaluator = ev.Evaluator(model_dir={str(folder)!r}, load=load)
        experiment = ev.Experiment(evaluator, None, batches, ["mae", worst], 2)
        print(experiment.continuous_eval().history["worst"].tolist())
    """
    assert run_python(code) == run_python(code) == "[1.0, 2.0]\n"
    assert evaluations(folder, "continuous") == 2


def counted(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(given) or function(*given))
    return calls


def test_files_are_hashed_once_and_never_by_a_plain_evaluation(folder, monkeypatch):
    monkeypatch.setattr(caching, "_is_settled", lambda changed_ns: True)
    hashed, looks = counted(monkeypatch, hashlib, "file_digest"), iter(range(10))
    evaluator(folder).evaluate(X, Y)
    assert hashed == []
    follow(folder, [1.0], timeout=60, continuous_eval_predicate_fn=lambda _: next(looks) < 9)
    assert len(hashed) == 2


def test_the_folder_and_the_history_are_not_read_for_each_checkpoint(tmp_path, monkeypatch):
    listings = counted(monkeypatch, checkpoints, "find")
    readings = counted(monkeypatch, history, "read_records")
    counts = []
    for size in (3, 12):
        folder = tmp_path / str(size)
        save(folder, *range(size)), listings.clear(), readings.clear()
        for truth in ([0.0], [1.0]):
            evaluator(folder, output=None).evaluate_checkpoints([1.0], truth, metrics=["mae"])
            follow(folder, truth)
        counts.append((len(listings), len(readings)))
    assert counts[0] == counts[1]
