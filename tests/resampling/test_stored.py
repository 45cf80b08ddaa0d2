"""`store=`, and results that are saved and loaded."""

import datetime
import json
import os
import shutil
import subprocess
import sys
import threading
import types
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import evaluable as ev
from evaluable.resampling import run
from evaluable.storage.fingerprint import Fingerprinter
from support import ROOT, no_warnings, pl, run_python

IRIS, CV = ev.tsk("iris"), ev.rsmp("cv", folds=3)


@pytest.fixture(autouse=True)
def secret(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture
def computed(monkeypatch):
    """How many iterations have run since it was last asked."""
    started, start = [], run.Run.start
    monkeypatch.setattr(
        run.Run, "start", lambda self, number: started.append(number) or start(self, number)
    )

    def count():
        found = len(started)
        started.clear()
        return found

    return count


def same(first, second):
    return all(
        a.prediction().to_frame().equals(b.prediction().to_frame())
        for a, b in zip(first, second, strict=True)
    )


def test_only_what_is_missing_is_computed(tmp_path, computed):
    learners = {"tree": ev.lrn("classif.rpart"), "bayes": GaussianNB()}
    first = ev.benchmark(ev.benchmark_grid(IRIS, learners, CV), store=tmp_path)
    assert computed() == 6
    second = ev.benchmark(
        ev.benchmark_grid(ev.tsk("iris"), {"new": RidgeClassifier(), **learners}, CV),
        store=tmp_path,
    )
    assert computed() == 3
    assert same(first, list(second)[1:])
    assert first.score("time_train").equals(second.filter([1, 2]).score("time_train"))


def test_any_change_is_computed_anew(tmp_path, computed, monkeypatch):
    X, y = IRIS.features(), IRIS.truth()
    base = {"task": ev.Task(X, y), "learner": GaussianNB(), "resampling": CV, "store": tmp_path}
    changes = [
        {},
        {"task": ev.Task(X.mask(X == 7.9, 8), y)},
        {"task": ev.Task(X, np.roll(y, 1))},
        {"task": ev.Task(X, y, weights=np.arange(150))},
        {"task": ev.Task(X, y, features=list(X)[:2])},
        {"task": ev.Task(X, y).subset(range(149))},
        {"learner": GaussianNB(var_smoothing=1e-8)},
        {"resampling": ev.rsmp("cv", folds=3, stratify=False)},
        {"seed": 5},
        {"store_models": True},
        {"predict_sets": ["train", "test"]},
        {"callbacks": ev.clbk("holdout_task", task=IRIS.subset([1]))},
        {"callbacks": ev.clbk("holdout_task", task=IRIS.subset([2]))},
    ]
    for count in (3, 0):
        for change in changes:
            ev.resample(**base | change)
            assert computed() == count, change
    monkeypatch.setattr("evaluable.resampling.store.version_of", lambda package: "later")
    ev.resample(**base)
    assert computed() == 3


SOURCE = """
import functools, numpy as np, evaluable as ev
from sklearn.base import BaseEstimator
SCALE = 1
@functools.cache
def helper(): return 2
def maker(shift):
    class Mine(BaseEstimator):
        power = 3
        def fit(self, X, y, sample_weight=None, limit=4):
            self.value_ = helper() * SCALE + shift + self.power + self.more
            self.value_ += other.VALUE + np.sum([limit])
        @property
        def more(self): return 5
    return Mine()
made = maker(6)
"""


def digest_of(source, value=7):
    other = types.ModuleType("other")
    other.VALUE = value
    exec(source, names := {"__name__": "__main__", "other": other})
    return Fingerprinter().of(names["made"], "it")


def test_the_key_follows_the_users_source_and_not_its_layout():
    assert digest_of(SOURCE) == digest_of(f"# a comment\n\n{SOURCE}")
    edits = [SOURCE.replace(digit, "9") for digit in "123456"] + [
        SOURCE.replace("np.sum", "np.max")
    ]
    assert len({digest_of(SOURCE), digest_of(SOURCE, 8), *map(digest_of, edits)}) == 9


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame,
        pl.DataFrame,
        pa.table,
        lambda d: pd.DataFrame(d, dtype="category"),
        lambda d: list(zip(*d.values(), strict=True)),
        lambda d: sparse.coo_array([d["a"]]),
    ],
)
def test_the_key_follows_the_content_of_any_table(table):
    def digest(last):
        return Fingerprinter().of(table({"a": [1.0, last], "b": ["x", None]}), "it")

    assert digest(2.0) == digest(2.0) != digest(3.0)


def test_what_cannot_be_fingerprinted_is_refused(tmp_path):
    with pytest.raises(TypeError, match=r"callback 'model_extractor' changes, because of .*lock"):
        ev.resample(
            IRIS,
            GaussianNB(),
            CV,
            ev.clbk("model_extractor", fun=dict, lock=threading.Lock()),
            store=tmp_path,
        )


def test_only_pickles_of_ones_own_are_read(tmp_path, computed, monkeypatch):
    def stored():
        return ev.resample(IRIS, GaussianNB(), CV, store=tmp_path / "store", store_models=True)

    first = stored()
    assert (stored().learners[0].model.theta_ == first.learners[0].model.theta_).all()
    assert computed() == 3
    monkeypatch.setenv("EVALUABLE_STORE_SECRET", "another user's")
    stored()
    assert computed() == 3


def test_damage_and_an_interrupt_cost_only_what_they_touch(tmp_path, computed, monkeypatch):
    train = run.Run.train

    def interrupted(self, context):
        if context.iteration == 2:
            raise KeyboardInterrupt
        train(self, context)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(run.Run, "train", interrupted)
        ev.resample(IRIS, GaussianNB(), CV, store=tmp_path)
    (log,) = tmp_path.glob("*/*.log")
    log.write_bytes(log.read_bytes()[:-1])
    assert computed() == 3
    result = ev.resample(IRIS, GaussianNB(), CV, store=tmp_path)
    assert computed() == 2
    assert same([result], [ev.resample(IRIS, GaussianNB(), CV, seed=result.seed)])


@pytest.mark.skipif(sys.platform == "win32", reason="no limit on file sizes")
def test_a_full_disk_loses_nothing(tmp_path):
    printed = run_python(f"""
        import logging, resource, signal, warnings, evaluable as ev
        what = ev.tsk("iris"), ev.lrn("classif.rpart"), ev.rsmp("cv", folds=4)
        call = lambda: ev.resample(*what, store={str(tmp_path)!r})
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, -1))
        with warnings.catch_warnings(record=True) as caught:
            first = call()
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        second = call()
        kept = first.score("time_train") == second.score("time_train")
        print("not all of it" in str(caught[0].message))
        print(first.score().equals(second.score()), kept.sum().item())
    """)
    assert printed.split() == ["True", "True", "2"]


RUNNER = """
import glob, os, sys, time, numpy as np, evaluable as ev
from sklearn.tree import DecisionTreeClassifier

def note(callback, context):
    time.sleep(0.002)
    context.data_extra = {"depth": context.learner.model.get_depth(), "set": {"a", "b"}}

def call(**options):
    callback = ev.callback_resample("note", on_resample_end=note)
    what = task, DecisionTreeClassifier(), ev.rsmp("repeated_cv", repeats=20)
    return ev.resample(*what, callback, backend="threads", **options)

task, rng = ev.tsk("iris"), np.random.default_rng(0)
if sys.argv[2] == "kill":
    for _ in range(20):
        if (child := os.fork()) == 0:
            call(store=sys.argv[1], n_jobs=2)
            os._exit(0)
        size = lambda: sum(map(os.path.getsize, glob.glob(f"{sys.argv[1]}/*/*.log")))
        before, deadline = size(), time.time() + 2
        while size() == before and time.time() < deadline:
            time.sleep(0.001)
        time.sleep(rng.random() * 0.01)
        os.kill(child, 9)
        assert os.waitpid(child, 0)[1] in (0, 9)
resumed = call(store=sys.argv[1], n_jobs=1)
clean = call(seed=resumed.seed, n_jobs=1)
assert resumed.prediction().to_frame().equals(clean.prediction().to_frame())
assert resumed.data_extra == clean.data_extra
print(resumed.seed)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork()")
@pytest.mark.parametrize(
    "modes", [["kill"], ["plain", "plain"]], ids=["twenty kills", "two at once"]
)
def test_a_stored_run_ends_as_a_clean_one(modes, tmp_path):
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", RUNNER, tmp_path / "store", mode], stdout=subprocess.PIPE
        )
        for mode in modes
    ]
    seeds = {each.communicate(timeout=120)[0] for each in runs}
    assert ([each.returncode for each in runs], len(seeds)) == ([0] * len(modes), 1)
    assert len(list(tmp_path.glob("store/*/"))) == 1
    assert len(list(tmp_path.glob("store/*/*.log"))) > (10 if modes == ["kill"] else 0)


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
    want["a"].filter([2]).save(tmp_path / "r")
    assert (ev.load(tmp_path / "r").iterations, len(os.listdir(tmp_path / "r"))) == ([2], 3)
    (table,) = json.loads((tmp_path / "r/result.json").read_text())["results"][0]["predictions"]
    frame = pl.read_parquet(tmp_path / "r" / table).filter(set="test")
    assert frame["prob.setosa"].to_list() == want["a"].prediction().prob[:, 0].tolist()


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
    path.write_text(json.dumps(manifest | {"format_version": 2}))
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


def test_what_version_1_of_the_store_kept_is_used(tmp_path, computed, monkeypatch):
    """Its key holds the versions of its day, so the test supplies it."""
    monkeypatch.setattr("evaluable.resampling.store._keys", lambda run: ["key"])
    store = shutil.copytree(ROOT / "tests/stored/store-1", tmp_path / "store")
    result = ev.resample(
        IRIS.subset(range(0, 150, 10)), ev.lrn("classif.featureless"), CV, store=store
    )
    assert computed() == 0
    assert same([result], [ev.resample(result.task, result.learner, CV, seed=result.seed)])


@pytest.mark.parametrize(
    "body",
    [
        "import outer; return outer.g()",
        "from inner import K; return K",
        "return (lambda module: module.K)(inner)",
        "return getattr(inner, 'K')",
        "return inner.K",
    ],
)
def test_the_key_follows_the_users_modules_as_they_are_loaded(body, tmp_path, monkeypatch):
    (tmp_path / "inner.py").write_text("K = 1")
    (tmp_path / "outer.py").write_text("import inner\ndef g(): return inner.K")
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("inner", "outer"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    source = f"import inner\ndef made(): {body}"
    before = digest_of(source)
    assert digest_of(source) == before
    sys.modules["inner"].K = 2
    assert digest_of(source) != before


def test_the_key_follows_arrows_categories_and_not_the_global_generator():
    def digest(value):
        return Fingerprinter().of(value, "it")

    first, second = (pa.array(pd.Categorical(["a"], list(order))) for order in ("ab", "ba"))
    assert digest(pa.table([first], ["x"])) != digest(pa.table([second], ["x"]))
    prior = stats.loguniform(0.1, 1)
    before, _ = digest(prior), prior.rvs()
    assert digest(prior) == before


def test_a_failed_iteration_is_tried_again(tmp_path, computed):
    for count in (3, 1):
        with pytest.warns(UserWarning, match="1 of 3 iterations failed"):
            ev.resample(IRIS, Fussy(), CV, fallback=True, store=tmp_path)
        assert computed() == count


def test_dates_need_no_trust(tmp_path):
    extra = {
        "day": datetime.date(2020, 1, 2),
        "naive": datetime.datetime(2020, 1, 2, 3),
        "zoned": pd.Timestamp("2020-01-02 03:04:05.000000006", tz="Europe/Paris"),
    }
    callback = ev.clbk("model_extractor", fun=lambda learner: extra)
    ev.resample(IRIS, GaussianNB(), CV, callback).save(tmp_path)
    assert repr(ev.load(tmp_path).data_extra[0]) == repr(extra)
