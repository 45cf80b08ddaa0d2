"""Every backend gives the same results, errors and warnings, under the same settings."""

import os

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info

import evaluable as ev
from backends import CV, LEARNERS, ROWS, TASK, PidLearner, RandomLearner, first_response
from support import assert_close, run_python


def outcome(callbacks, **options):
    found = ev.benchmark(ev.benchmark_grid(TASK, LEARNERS, CV), callbacks, seed=4, **options)
    frames = [each.prediction().to_frame() for each in found]
    return pd.concat(frames), found.score(["accuracy", "mcc"]), found.data_extra


@pytest.mark.parametrize(
    "callbacks",
    [
        None,
        ev.clbk(
            "model_extractor",
            fun=lambda learner: {"first": learner.predict(TASK).response[::9].tolist()},
        ),
    ],
    ids=["plain", "callback"],
)
def test_every_backend_gives_the_same(backend, callbacks):
    want = outcome(callbacks, n_jobs=1)
    for n_jobs in (-1, 3):
        got = outcome(callbacks, backend=backend, n_jobs=n_jobs)
        assert (got[0].equals(want[0]), got[1].equals(want[1]), got[2]) == (True, True, want[2])


def test_pythons_generator_is_seeded_too_and_then_put_back():
    # In a process of its own, where no thread of Dask's draws from it.
    printed = run_python("""
        import random, numpy as np, evaluable as ev

        class Dicer(ev.BaseLearner):
            task_type = "regr"

            def fit(self, X, y):
                self.value_ = random.random()

            def predict(self, X):
                return np.full(len(X), self.value_)

        random.seed(1)
        task = ev.Task(np.zeros((6, 1)), np.zeros(6))
        runs = [
            ev.resample(task, Dicer(), 3, seed=1, backend=name).prediction().response.tolist()
            for name in ("auto", "threads", "processes")
        ]
        print(runs == runs[:1] * 3, len(set(runs[0])), random.random() == random.Random(1).random())
    """)
    assert printed.split() == ["True", "3", "True"]


class Mine(Exception):
    pass


def test_an_error_arrives_as_itself_with_its_traceback(backend):
    def fail(callback, context):
        raise Mine("no")

    with pytest.raises(Mine, match="no") as caught:
        ev.resample(
            TASK,
            GaussianNB(),
            CV,
            ev.callback_resample("bad", on_resample_end=fail),
            backend=backend,
        )
    assert "on_resample_end of the callback 'bad'" in caught.value.__notes__[0]
    assert "in fail" in str(caught.value.__cause__) or caught.traceback[-1].name == "fail"


def test_models_warnings_and_settings_travel(backend):
    limits = [each["num_threads"] for each in threadpool_info()]

    def look(callback, context):
        callback.state.seen = True
        context.data_extra = {
            "seen": (
                sklearn.get_config()["assume_finite"],
                context.learner.model.n_jobs,
                [each["prefix"] for each in threadpool_info() if each["num_threads"] > 1],
            )
        }

    callback, model = (
        ev.callback_resample("look", on_resample_end=look),
        RandomForestClassifier(1, n_jobs=-1, oob_score=True),
    )
    with (
        sklearn.config_context(assume_finite=True),
        pytest.warns(UserWarning, match="OOB|discarded") as caught,
    ):
        result = ev.resample(
            TASK,
            model,
            CV,
            callback,
            backend=backend,
            n_jobs=max(2, os.cpu_count() // 2 + 1),
            store_models=True,
        )
    assert (len(caught), len(result.warnings)) == (2, 6)
    assert result.data_extra == [{"seen": (True, 1, [])}] * 6
    assert result.learners[0].fitted.trained_on is result.task.dataset
    assert [each["num_threads"] for each in threadpool_info()][: len(limits)] == limits


def test_shards_merge_exactly(backend, tmp_path):
    frame, truth = TASK.features(), TASK.truth()
    model, metrics = (
        make_pipeline(StandardScaler(), LogisticRegression()).fit(frame, truth),
        ["roc_auc", "log_loss", "f1_macro"],
    )
    frame[:40].assign(y=truth[:40]).to_parquet(tmp_path / "a.parquet")
    frame[40:60].assign(y=truth[40:60]).iloc[:, ::-1].to_parquet(tmp_path / "b.parquet")
    shards = [
        tmp_path / "a.parquet",
        list,
        str(tmp_path / "b.parquet"),
        lambda: iter([(frame[60:], truth[60:])]),
    ]
    got = ev.Evaluator(model).evaluate_shards(
        shards, metrics, target="y", batch_size=16, backend=backend, n_jobs=2
    )
    assert_close(
        list(got.values()),
        list(ev.Evaluator(model).evaluate(frame, truth, metrics=metrics).values()),
    )


def test_numpys_error_state_travels(backend):
    class Divider(PidLearner):
        def fit(self, X, y):
            np.ones(1) / 0

    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        ev.resample(ROWS, Divider(), CV, backend=backend)


def test_the_seed_reaches_unseeded_calls_inside_a_fit(backend):
    class Partitioning(PidLearner):
        def predict(self, X):
            return np.full(len(X), ev.partition(ROWS, 0.5).test @ np.arange(30.0))

    first = first_response(Partitioning(), seed=1)
    assert first_response(Partitioning(), seed=1, backend=backend) == first
    assert first_response(Partitioning(), seed=2) != first
    assert ev.partition(ROWS, 0.5).test.tolist() != ev.partition(ROWS, 0.5).test.tolist()


def test_the_options_of_pandas_travel(backend):
    class Reading(PidLearner):
        def predict(self, X):
            return np.full(len(X), pd.get_option("compute.use_bottleneck") * 1.0)

    with pd.option_context("compute.use_bottleneck", False):
        assert first_response(Reading(), backend=backend) == 0
    assert first_response(Reading(), backend=backend) == 1


def test_each_stage_runs_once_for_a_learner_that_draws_globally():
    seen = []
    callback = ev.callback_resample(
        "note", on_resample_end=lambda _, context: seen.append(context.iteration)
    )
    ev.resample(TASK, RandomLearner(), CV, callback, backend="threads", n_jobs=2)
    assert sorted(seen) == list(range(6))
