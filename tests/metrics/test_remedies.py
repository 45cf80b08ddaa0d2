"""An error that names an argument also says where to pass it, and following that advice works."""

import re
import sys

import numpy as np
import pytest
from sklearn import metrics as sklearn_metrics
from sklearn.linear_model import LogisticRegression

import evaluable as ev
from evaluable._checks import extra
from evaluable.cli.main import main

X = np.random.default_rng(0).normal(size=(60, 2))
Y = np.where(X[:, 0] + np.random.default_rng(1).normal(size=60) > 0, "spam", "ham")
THREE = np.array(["a", "b", "c"])[np.arange(60) % 3]
MODEL = LogisticRegression().fit(X, Y)
PREDICTED = MODEL.predict(X)
F1 = sklearn_metrics.f1_score(Y, PREDICTED, pos_label="spam")


def advising(text):
    return pytest.raises(ValueError, match=re.escape(text))


def accumulated(metric, *data, prob=None, **keywords):
    accumulator = ev.Accumulator({"value": metric}, **keywords)
    accumulator.update(*data, prob=prob)
    return accumulator.result()["value"]


def predicted(**keywords):
    task = ev.Task(X, Y, **keywords)
    return ev.Learner(LogisticRegression()).train(task).predict(task)


# For each interface: the advice, and a call that passes its keywords where the advice says.
POSITIVE = {
    "function": ("pass positive=", lambda **k: ev.metrics.f1(Y, PREDICTED, **k)),
    "ci": ("pass positive=", lambda **k: ev.ci("f1", Y, PREDICTED, **k).estimate.item()),
    "bootstrap": (
        "pass positive=",
        lambda **k: ev.bootstrap("f1", Y, PREDICTED, seed=0, **k).estimate.item(),
    ),
    "accumulator": (
        "ev.Accumulator(..., positive=...)",
        lambda **k: accumulated("f1", Y, PREDICTED, **k),
    ),
    "evaluator": (
        "ev.Evaluator(..., positive=...)",
        lambda **k: ev.Evaluator(MODEL, **k).evaluate(X, Y, metrics=["f1"])["f1"],
    ),
    "slices": (
        "ev.Task(..., positive=...)",
        lambda **k: (
            ev.resample(ev.Task(X, Y, **k), LogisticRegression(), ev.rsmp("insample"))
            .slices("f1", by=np.zeros(60, int))["f1"]
            .item()
        ),
    ),
    "scorer": (".scorer(positive=...)", lambda **k: ev.msr("f1").scorer(**k)(MODEL, X, Y)),
    "cross_validate": (
        ".scorer(positive=...)",
        lambda **k: ev.cross_validate(
            LogisticRegression(),
            X,
            Y,
            scoring=ev.msr("f1").scorer(**k),
            cv=[(np.arange(60), np.arange(60))],
            error_score="raise",
        )["test_score"][0],
    ),
    "prediction": ("ev.Task(..., positive=...)", lambda **k: predicted(**k).score("f1")["f1"]),
    "aggregate": (
        "ev.Task(..., positive=...)",
        lambda **k: ev.resample(
            ev.Task(X, Y, **k), LogisticRegression(), ev.rsmp("insample")
        ).aggregate("f1")["f1"],
    ),
}


@pytest.mark.parametrize("interface", POSITIVE)
def test_the_advice_about_the_positive_class_works(interface):
    advice, call = POSITIVE[interface]
    with advising(advice):
        call()
    assert call(positive="spam") == pytest.approx(F1, abs=1e-12)


@pytest.mark.parametrize("key", ["f1", "classif.fbeta", ev.metrics.f1])
@pytest.mark.parametrize("argument", ["positive", "classes", "layout", "class_axis"])
def test_msr_says_who_takes_an_argument_about_the_labels(key, argument):
    with pytest.raises(ValueError, match=f"{argument}= .* Accumulator, Evaluator, MetricSpec"):
        ev.msr(key, **{argument: 1})


@pytest.mark.parametrize(
    "call",
    [
        lambda metric: accumulated(metric, THREE, THREE),
        lambda metric: ev.ci(metric, THREE, THREE).estimate.item(),
        lambda metric: ev.bootstrap(metric, THREE, THREE, seed=0).estimate.item(),
        lambda metric: ev.Prediction(np.arange(60), THREE, THREE).score(metric)["f1"],
    ],
)
def test_the_advice_about_a_parameter_points_to_msr(call):
    with advising("ev.msr('f1', average=...)"):
        call("f1")
    assert call(ev.msr("f1", average="macro")) == 1


@pytest.mark.parametrize(
    ("truth", "prob", "remedy"),
    [
        (["a", "c"], [[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]], {"classes": ["a", "b", "c"]}),
        ([0, -100], [[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]], {"ignore": -100}),
        ([[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]], [[1.0, 0, 0], [0, 0, 1.0]], {"layout": "soft"}),
    ],
)
def test_an_accumulator_takes_the_other_arguments_that_it_advises(truth, prob, remedy):
    (argument,) = remedy
    with advising(f"ev.Accumulator(..., {argument}=...)"):
        accumulated("brier", truth, prob=prob)
    assert np.isfinite(accumulated("brier", truth, prob=prob, **remedy))


def test_obs_loss_takes_the_arguments_that_it_advises():
    truth, prob = [[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]], [[1.0, 0, 0], [0, 0, 1.0]]
    with advising("layout='soft'"):
        ev.msr("brier").obs_loss(truth, prob=prob)
    assert len(ev.msr("brier").obs_loss(truth, prob=prob, layout="soft")) == 2
    with advising("ev.msr('accuracy', ignore=...)"):
        ev.msr("accuracy").obs_loss([1, -100], [1, 0])
    losses = ev.msr("accuracy", ignore=-100).obs_loss([1, -100], [1, 0])
    np.testing.assert_array_equal(losses, [1, np.nan])


def test_the_row_losses_of_a_prediction_point_to_the_task():
    with advising("ev.Task(..., positive=...)"):
        predicted().obs_loss("classif.bbrier")
    assert predicted(positive="spam").obs_loss("classif.bbrier")["classif.bbrier"].notna().all()


def test_files_and_the_command_name_their_own_remedies(tmp_path, capsys):
    path = tmp_path / "labels.csv"
    path.write_text("two,three\nspam,a\nham,b\nspam,c\n")
    with advising("ev.msr('f1', average=...)"):
        ev.score_files(path, truth="three", response="three", metrics="f1")

    def command(column, *options):
        return main(["score", str(path), "--truth", column, "--response", column, *options])

    assert command("two", "--metrics", "f1") == 2
    assert "--positive" in capsys.readouterr().err
    assert command("two", "--metrics", "f1", "--positive", "spam") == 0
    assert command("three", "--metrics", "f1") == 2
    assert "--metrics f1:average=VALUE" in capsys.readouterr().err
    assert command("three", "--metrics", "f1:average=macro") == 0


def test_mcnemar_sends_probabilities_to_ci():
    truth, first, second = [0, 1] * 20, [0.2, 0.7] * 20, [0.2, 0.7, 0.2, 0.4] * 10
    with advising("ev.ci(..., baseline=..., prob=...)"):
        ev.mcnemar(truth, first, second)
    assert ev.ci("accuracy", truth, prob=first, baseline=second).estimate.item() == 0.25


def test_the_install_hint_names_the_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"pip install matplotlib$"):
        extra("matplotlib.pyplot")
