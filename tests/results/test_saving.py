"""Results that are saved and loaded."""

import datetime
import json
import os
import pickle
import threading
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score
from sklearn.naive_bayes import GaussianNB
from xgboost import XGBClassifier

import evaluable as ev
from evaluable.trials import records
from support import ROOT, no_warnings, pl

IRIS, CV = ev.tsk("iris"), ev.rsmp("cv", folds=3)


def same(first, second):
    return all(
        a.prediction().to_frame().equals(b.prediction().to_frame())
        for a, b in zip(first, second, strict=True)
    )


PLAIN = {
    "n": 2**70,
    "nan": -np.inf,
    "text": "é\n",
    "nested": {(1, 2): [{3}, b"x", None]},
    "number": np.float32(1.5),
}


class Fussy(GaussianNB):
    def fit(self, X, y, sample_weight=None):
        if 0 not in X.index:
            raise ValueError("no")
        return super().fit(X, y, sample_weight)


def rich(**options):
    task = ev.Task(
        IRIS.features(),
        IRIS.truth(),
        group=np.arange(150) % 30,
        weights=np.arange(150),
        name=[f"r{i}" for i in range(150)],
    )
    callbacks = [
        ev.clbk("holdout_task", task=IRIS.subset([3, 4])),
        ev.clbk("model_extractor", fun=lambda learner: options.pop("more", {}) | PLAIN),
    ]
    design = ev.benchmark_grid(task, {"a": LogisticRegression(max_iter=2), "b": Fussy()}, CV)
    with no_warnings():
        return ev.benchmark(
            design,
            callbacks,
            seed=1,
            fallback=RidgeClassifier(),
            predict_sets=["test", "train"],
            store_models="more" in options,
        )


def assert_alike(got, want):
    metrics = ["accuracy", "hinge_loss", "time_both"]
    with no_warnings():
        for sets in ("test", "train"):
            assert got.score(metrics, sets).equals(want.score(metrics, sets))
    assert same(got, want)
    assert (got.errors.equals(want.errors), got.warnings.equals(want.warnings), repr(got)) == (
        True,
        True,
        repr(want),
    )
    assert got[0].resampling.train_set(1).tolist() == want[0].resampling.train_set(1).tolist()


def test_a_result_comes_back_whole(tmp_path):
    want = rich()
    want.save(tmp_path / "r")
    got = ev.load(tmp_path / "r")
    assert_alike(got, want)
    assert (len(got.errors), len(got.warnings)) == (1, 3)
    assert {key: got.data_extra[0][key] for key in PLAIN} == PLAIN
    assert got.data_extra[0]["prediction_holdout"].row_ids.tolist() == [3, 4]
    last = want["a"].filter([2])
    last.save(tmp_path / "r")
    assert (ev.load(tmp_path / "r").iterations, len(os.listdir(tmp_path / "r"))) == ([2], 3)
    (table,) = json.loads((tmp_path / "r/result.json").read_text())["results"][0]["predictions"]
    frame = pl.read_parquet(tmp_path / "r" / table).filter(set="test")
    assert frame["prob.setosa"].to_list() == last.prediction().prob[:, 0].tolist()


def test_objects_need_trust_and_are_never_dropped(tmp_path):
    rich(more={"odd": Fraction(1, 3)}).save(tmp_path / "r")
    with pytest.warns(UserWarning, match="Fraction.*trusted=True"):
        wary = ev.load(tmp_path / "r")
    with pytest.raises(ValueError, match="trusted=True"):
        wary["a"].learners[0].predict(IRIS)
    wary.save(tmp_path / "again")
    trusting = ev.load(tmp_path / "again", trusted=True)
    assert trusting.data_extra[0]["odd"] == Fraction(1, 3)
    assert len(trusting["a"].learners[0].predict(IRIS)) == 150
    with pytest.raises(TypeError, match="lock cannot be stored"):
        rich(more={"odd": threading.Lock()}).save(tmp_path / "r")
    assert len(ev.load(tmp_path / "r", trusted=True)) == 2


def test_damaged_newer_and_foreign_folders(tmp_path):
    ev.resample(ev.tsk("diabetes"), ev.lrn("regr.rpart"), CV).save(tmp_path)
    rng = np.random.default_rng(0)
    for path in sorted(tmp_path.iterdir()):
        whole = path.read_bytes()
        for at in rng.integers(len(whole), size=30):
            path.write_bytes(
                whole[:at] if at % 2 else whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
            )
            with suppress(ValueError):
                if json.loads(path.read_bytes()) == json.loads(whole):
                    continue  # another 17th digit can spell the same float
            with pytest.raises(ValueError, match="damaged"):
                ev.load(tmp_path)
        path.write_bytes(whole)
    manifest = json.loads(path.read_text())
    path.write_text("\ufeff" + json.dumps(manifest, indent=2), "utf-8", newline="\r\n")
    result = ev.load(tmp_path)
    path.write_text(json.dumps(manifest | {"format_version": 3}))
    with pytest.raises(ValueError, match="upgrade"):
        ev.load(tmp_path)
    path.write_text("[1]")
    with pytest.raises(FileExistsError):
        result.save(tmp_path)


def test_what_version_1_saved_opens():
    got = ev.load(ROOT / "tests/stored/result-1")
    assert got.aggregate()["accuracy"].round(9).tolist() == [0.557063499, 0.891157732]
    assert (len(got.errors), len(got.warnings), got[0].resampling.test_set(0)[:3].tolist()) == (
        1,
        3,
        [2, 5, 7],
    )
    assert {key: got.data_extra[0][key] for key in PLAIN} == PLAIN


def test_what_version_2_saved_opens():
    got = ev.load(ROOT / "tests/stored/result-2")
    assert got.aggregate()["mse"].tolist() == pytest.approx(
        [1.794776703680506, 1.7978147731553604], abs=1e-12
    )
    assert got[0].resampling.test_set(0).tolist() == [3, 2, 1, 0]
    assert (got[1].resampling.allow_leak, got[1].prediction().truth.shape) == (True, (12, 2))


def test_a_model_of_class_numbers_survives_saving_version_1_again(tmp_path, monkeypatch):
    result = ev.resample(IRIS, XGBClassifier(n_estimators=2), CV, store_models=True)
    with monkeypatch.context() as as_version_1:
        as_version_1.delitem(records._FITTED, "is_numbered")
        result.save(tmp_path / "old")
    with no_warnings():
        ev.load(tmp_path / "old").save(tmp_path / "new")
    got = ev.load(tmp_path / "new", trusted=True).learners[0].predict(IRIS).response
    assert got.tolist() == result.learners[0].predict(IRIS).response.tolist()


def test_dates_need_no_trust(tmp_path):
    extra = {
        "day": datetime.date(2020, 1, 2),
        "naive": datetime.datetime(2020, 1, 2, 3),
        "zoned": pd.Timestamp("2020-01-02 03:04:05.000000006", tz="Europe/Paris"),
    }
    callback = ev.clbk("model_extractor", fun=lambda learner: extra)
    ev.resample(IRIS, GaussianNB(), CV, callback).save(tmp_path)
    assert repr(ev.load(tmp_path).data_extra[0]) == repr(extra)


def test_the_objects_that_release_0_1_pickled_open():
    got = ev.load(ROOT / "tests/stored/result-1-objects", trusted=True)
    extra = got.data_extra[0]
    task = extra["task"]
    assert got.aggregate("log_loss") == {"log_loss": pytest.approx(0.9947764092872438, abs=1e-12)}
    assert (task.id, task.nrow, task.positive, task.features([3]).tolist()) == (
        "letters",
        10,
        "b",
        [[2]],
    )
    assert (got.learner.validate.row_ids.tolist(), extra["run_task"].nrow) == ([0, 2], 10)
    assert extra["splits"].test_set(0).tolist() == [0, 1, 2, 3, 4, 5]
    assert extra["given"].test_set(0).tolist() == [3, 4]
    assert extra["learner"].predict(task).prob[0].tolist() == pytest.approx([0.6, 0.4])
    assert got.learners[0].predict(task).prob[0].tolist() == pytest.approx([13 / 17, 4 / 17])
    assert ev.resample(task, extra["untrained"], extra["splits"]).score().equals(got.score())
    model = GaussianNB().fit(task.features(), task.truth())
    assert extra["scorer"](model, task.features(), task.truth()) == f1_score(
        task.truth(), model.predict(task.features()), pos_label="b"
    )
    assert extra["measure"] == ev.msr("fbeta", beta=2)


def test_an_accumulator_that_release_0_1_pickled_opens():
    got = pickle.loads((ROOT / "tests/stored/accumulator-1.pickle").read_bytes())
    assert (type(got), got.result()) == (
        ev.Accumulator,
        {"mse": 2.125, "mean_absolute_error": 1.25},
    )
