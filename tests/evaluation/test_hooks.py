"""Hooks: their order as TensorFlow was seen to call them, their fetches, and the stock ones."""

import io
import itertools
import logging

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import evaluable as ev
from evaluable import _progress
from support import assert_close, reference

TF = reference("tf_evaluate")
X, Y = np.array(TF["x"])[:34], np.array(TF["y"])[:34]


class Recorder(ev.SessionRunHook):
    def __init__(self, calls, prefix="", action=None, method=None, on_call=None):
        self.calls, self.prefix, self.plan = calls, prefix, (action, method, on_call)

    def note(self, method, context=None):
        self.calls.append(self.prefix + method)
        action, *when = self.plan
        if when == [method, self.calls.count(self.prefix + method)]:
            if action != "request_stop":
                raise StopIteration if "StopIteration" in action else KeyError
            context.request_stop()

    def begin(self):
        self.note("begin")

    def after_create_session(self, session, coord):
        self.note("after_create_session")

    def before_run(self, run_context):
        self.note("before_run", run_context)

    def after_run(self, run_context, run_values):
        self.note("after_run", run_context)

    def end(self, session):
        self.note("end")


class Fetching(ev.SessionRunHook):
    def __init__(self, fetches=None, feed=None):
        self.args, self.seen = ev.SessionRunArgs(fetches, feed), []

    def before_run(self, run_context):
        return self.args

    def after_run(self, run_context, run_values):
        self.seen.append(run_values.results)


def run(hooks, model=lambda x: x[:, 0], x=X, y=Y, **arguments):
    return ev.Evaluator(model).evaluate(
        x, y, **{"batch_size": 6, "metrics": ["mse"]} | arguments, hooks=hooks
    )


@pytest.mark.parametrize(
    "call",
    [
        c
        for c in TF["calls"]
        if c["input_kind"] == "input_fn"
        and not {"steps_zero_means_all", "negative_steps_runs_one_batch", "empty_input"}
        & set(c["traps"])
    ],
)
def test_one_hook_is_called_as_in_tensorflow(call):
    calls = []
    run([Recorder(calls)], x=X[: call["n"]], y=Y[: call["n"]], steps=call["steps"])
    assert calls == call["hook_calls"]


@pytest.mark.parametrize("case", TF["hook_runs"])
def test_two_hooks_are_called_as_in_tensorflow(case):
    calls = []
    plan = [case[f"hook_A_{key}"] for key in ("action", "method", "on_call")]
    hooks = (Recorder(calls, "A.", *plan), Recorder(calls, "B."))
    if "error" in case or case["rows"] == 0:
        with pytest.raises(KeyError if "error" in case else ValueError):
            run(hooks, steps=case["steps"])
    else:
        assert_close(run(hooks, steps=case["steps"])["mse"], case["result"]["mse"], 1e-5)
    assert calls == case["hook_calls"]


def test_fetches_come_back_nested_alike():
    hook = Fetching(
        {"batch": ("features/a", "labels", "outputs"), "so far": ["mse", "rows", "step"]}
    )
    run([hook, Fetching()], lambda x: x["a"][:, 0], {"a": X})
    assert len(hook.seen) == 6
    features, labels, outputs = hook.seen[1]["batch"]
    assert_close([features[:, 0], labels, outputs], [X[6:12, 0], Y[6:12], X[6:12, 0]])
    assert_close(hook.seen[1]["so far"], [np.mean((X[:12, 0] - Y[:12]) ** 2), 12, 1])


def test_a_classifier_gives_a_hook_more_than_the_metrics_read():
    features, truth = load_iris(return_X_y=True)
    model, hook = LogisticRegression(max_iter=500).fit(features, truth), Fetching("prob")
    run(hook, model, features, truth, metrics=["accuracy"])
    assert_close(np.concatenate(hook.seen), model.predict_proba(features))


def test_feeds_of_hooks_and_feed_fn_are_joined():
    def model(x, shift, scale):
        return x[:, 0] * scale + shift

    result = run([Fetching(feed={"shift": 1})], model, feed_fn=lambda: {"scale": 2})
    assert_close(result["mse"], np.mean((2 * X[:, 0] + 1 - Y) ** 2))
    with pytest.raises(RuntimeError, match="'shift' is fed twice"):
        run([Fetching(feed={"shift": 1})] * 2, model)


def test_mistakes_in_hooks_are_named():
    with pytest.raises(ValueError, match="did you mean 'labels'"):
        run([Fetching("label")])
    with pytest.raises(AttributeError, match="SessionRunHook"):
        run([object()])
    hook = Fetching()
    hook.args = "labels"
    with pytest.raises(TypeError, match="SessionRunArgs"):
        run([hook])


def test_logging(caplog):
    with caplog.at_level(logging.INFO, "evaluable"):
        result = run([ev.LoggingHook(every_n_steps=4)])
    assert caplog.messages == ["4 batches: mse=2.062", f"6 batches: mse={result['mse']:.4g}"]


def test_stopping_on_nan_keeps_the_batches_before():
    spoilt, hook = np.where(np.arange(34)[:, None] == 20, np.nan, X), ev.StopOnNanHook()
    with pytest.warns(UserWarning, match="batch 3 has NaN"):
        assert run([hook], x=spoilt) == run([], steps=3)
    assert hook.stopped_at == 3
    assert (run([hook]), hook.stopped_at) == (run([]), None)


def test_stopping_on_nan_takes_a_list_of_values_that_differ_in_shape():
    spoilt = np.where(np.arange(34)[:, None] == 20, np.nan, X)
    hook = ev.StopOnNanHook(["step", "labels", "features"])
    with pytest.warns(UserWarning, match="batch 3 has NaN"):
        assert run([hook], x=spoilt) == run([], steps=3)


def test_a_time_limit_ends_an_endless_input():
    hook = ev.TimeLimitHook(0.02)
    run([hook], x=None, y=None, batch_size=None, input_fn=itertools.repeat((X, Y)))
    assert hook.stopped


def test_predictions_go_to_parquet(tmp_path):
    features, truth = load_iris(return_X_y=True, as_frame=True)
    truth = np.array(["c", "a", "b"])[truth]
    model, column = LogisticRegression(max_iter=500).fit(features, truth), features.columns[0]
    run(
        [ev.ParquetHook(tmp_path / "p-{global_step}.parquet", [column])],
        model,
        features,
        truth,
        metrics=["accuracy"],
    )
    written = pd.read_parquet(tmp_path / "p-0.parquet")
    assert written["truth"].tolist() == truth.tolist()
    assert written["response"].tolist() == model.predict(features).tolist()
    assert_close(written[["prob.a", "prob.b", "prob.c"]], model.predict_proba(features))
    assert_close(written[column], features[column])


def test_tokens_of_uneven_length_and_a_reused_buffer(tmp_path):
    def batches():
        for length in (2, 3):
            yield np.full((1, length, 4), length, float), np.ones((1, length), int)

    hook = ev.ParquetHook(tmp_path / "tokens.parquet")
    ev.Evaluator(lambda x: x, output="logits").evaluate(input_fn=batches, hooks=[hook])
    assert [len(row) for row in pd.read_parquet(tmp_path / "tokens.parquet")["logits"]] == [2, 3]
    buffer = np.empty(2)
    run([hook], lambda x: np.copyto(buffer, x[:, 0]) or buffer, batch_size=2)
    assert_close(pd.read_parquet(tmp_path / "tokens.parquet")["response"], X[:, 0])


def test_a_failed_run_leaves_no_file(tmp_path):
    values = np.append(np.zeros(999_999), np.nan)
    with pytest.raises(ValueError, match="NaN"):
        run(
            [ev.ParquetHook(tmp_path / "p.parquet")],
            lambda x: x,
            values,
            values,
            batch_size=200_000,
        )
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_bar_shows_in_a_terminal_and_not_in_a_log(is_terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", stream)
    run([])
    assert stream.getvalue() == ""
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    run([])
    shown = stream.getvalue()
    assert (
        all(part in shown for part in ("1/6", "rows/s", "mse=1.113")) if is_terminal else not shown
    )
