"""`store=` computes only what is missing, and never returns a stale result."""

import os
import shutil
import subprocess
import sys
import threading
import types

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse, stats
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import extmath

import evaluable as ev
from evaluable.trials.fingerprint import Fingerprinter
from evaluable.trials.steps import Steps
from support import ROOT, pl, run_python

IRIS, CV = ev.tsk("iris"), ev.rsmp("cv", folds=3)


@pytest.fixture(autouse=True)
def secret(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture
def computed(monkeypatch):
    """How many iterations have run since it was last asked."""
    started, split = [], Steps.split
    monkeypatch.setattr(Steps, "split", lambda self: started.append(self) or split(self))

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
            # With a callback, one stored iteration runs again as a check.
            assert computed() == max(count, "callbacks" in change), change
    monkeypatch.setattr("evaluable.trials.store.version_of", lambda package: "later")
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
    train = Steps.train

    def interrupted(self):
        if self.context.iteration == 2:
            raise KeyboardInterrupt
        train(self)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Steps, "train", interrupted)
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
        print("could not be stored" in str(caught[0].message))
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
        before = size()
        is_running = lambda: not os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        while size() == before and is_running():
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


class Fussy(GaussianNB):
    def fit(self, X, y, sample_weight=None):
        if 0 not in X.index:
            raise ValueError("no")
        return super().fit(X, y, sample_weight)


def test_what_version_1_of_the_store_kept_is_used(tmp_path, computed, monkeypatch):
    """Its key holds the versions of its day, so the test supplies it."""
    monkeypatch.setattr("evaluable.trials.store._keys", lambda run: ["key"])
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
    # The second time, the failed one runs, and one of the others as a check.
    for count in (3, 2):
        with pytest.warns(UserWarning, match="1 of 3 iterations failed"):
            ev.resample(IRIS, Fussy(), CV, fallback=True, store=tmp_path)
        assert computed() == count


ROWS = np.random.default_rng(0).normal(size=(60, 3))
TARGET = ROWS @ [1, 2, 3] + np.random.default_rng(1).normal(size=60)
NUMBERS = ev.Task(ROWS, TARGET)


def transforming(function, **options):
    return make_pipeline(FunctionTransformer(function, **options), Ridge(10))


def by_query(value, patch, folder):
    patch.setitem(globals(), "CUT", value)

    def fit(self, X, y):
        kept = pd.DataFrame({"y": y}).query("y > @CUT").index
        return Ridge.fit(self, X[kept], y[kept])

    return NUMBERS, type("Query", (Ridge,), {"fit": fit})()


def by_environment(value, patch, folder):
    patch.setenv("SCALE", str(value))
    return NUMBERS, transforming(lambda X: X * float(os.environ["SCALE"]))


def by_file(value, patch, folder):
    (path := folder / "scale").write_text(str(value))
    return NUMBERS, transforming(lambda X: X * float(path.read_text()))


def by_texts_in_files(value, patch, folder):
    paths = [folder / f"{at}.txt" for at in range(60)]
    for at, path in enumerate(paths):
        path.write_text(f"word{at % value}")
    model = make_pipeline(CountVectorizer(input="filename"), Ridge())
    return ev.Task(list(map(str, paths)), TARGET), model


def by_class_made_with_type(value, patch, folder):
    methods = {"predict": lambda self, X: Ridge.predict(self, X) * value}
    return NUMBERS, type("Scaled", (Ridge,), methods)()


def by_attrs(value, patch, folder):
    frame = pd.DataFrame(ROWS)
    frame.attrs["scale"] = value
    return ev.Task(frame, TARGET), transforming(lambda X: X * X.attrs["scale"])


def by_large_integers_with_gaps(value, patch, folder):
    ids = pd.array([None] + [2**60 + value * at for at in range(59)], dtype="Int64")
    return ev.Task(pd.DataFrame({"id": ids}), TARGET), transforming(
        lambda X: (X.fillna(0) % 7).to_numpy(float)
    )


def by_replaced_method(value, patch, folder, predict=Ridge.predict):
    patch.setattr(Ridge, "predict", lambda self, X: predict(self, X) * value)
    return NUMBERS, Ridge()


def by_replaced_function(value, patch, folder, dot=extmath.safe_sparse_dot):
    patch.setattr(
        "sklearn.linear_model._ridge.safe_sparse_dot", lambda *a, **k: dot(*a, **k) * value
    )
    return NUMBERS, Ridge(100)


def by_array_changed_under_a_task(value, patch, folder, rows=ROWS.copy(), tasks=[]):  # noqa: B006, B008
    tasks[:] = tasks or [ev.Task(rows, TARGET, features=[0, 2])]
    rows[:, 2] = ROWS[:, 2] * (value - 2)
    return tasks[0], Ridge()


@pytest.mark.parametrize(
    "change", [value for name, value in list(globals().items()) if name.startswith("by_")]
)
def test_a_change_that_is_hard_to_see_is_computed_anew(change, tmp_path, monkeypatch):
    def scores(value, **options):
        task, learner = change(value, monkeypatch, tmp_path)
        return ev.resample(task, learner, CV, seed=1, **options).score()["mse"].tolist()

    stored = [scores(value, store=tmp_path / "store") for value in (2, 3, 2)]
    assert stored == [scores(2), scores(3), scores(2)]
    assert stored[0] != stored[1]


def test_a_callback_that_reads_a_file_is_run_anew(tmp_path, computed):
    callback = ev.clbk("model_extractor", fun=lambda _: {"text": (tmp_path / "note").read_text()})
    for text, count in (("a", 3), ("a", 1), ("b", 3), ("b", 1), ("a", 1)):
        (tmp_path / "note").write_text(text)
        result = ev.resample(IRIS, GaussianNB(), CV, callback, store=tmp_path / "store")
        assert (result.data_extra, computed()) == ([{"text": text}] * 3, count)
    assert len(list(tmp_path.glob("store/*/*.log"))) == 2


@pytest.mark.parametrize(
    ("splits", "changed"),
    [(ev.rsmp("time_series"), range(50, 60)), (ev.rsmp("loo"), range(20, 26))],
)
def test_a_change_to_a_few_rows_is_found(splits, changed, tmp_path, monkeypatch):
    class Reading(ev.BaseLearner):
        task_type = "regr"

        def fit(self, X, y):
            pass

        def predict(self, X):
            return np.isin(X[:, 0], changed) * float(os.environ["SCALE"])

    def total(scale):
        monkeypatch.setenv("SCALE", str(scale))
        task = ev.Task(np.arange(60.0)[:, None], TARGET)
        return ev.resample(task, Reading(), splits, store=tmp_path).prediction().response.sum()

    assert [total(1), total(2)] == [len(changed), 2 * len(changed)]


def test_a_search_resumes_with_its_distributions_and_its_times(tmp_path, computed):
    def extract(learner):
        found = learner.model.cv_results_
        return {"results": found, "frame": pd.DataFrame(found), "model": learner.model}

    for expected in (3, 1):
        np.random.random()  # noqa: NPY002
        search = RandomizedSearchCV(Ridge(), {"alpha": stats.loguniform(1, 9)}, n_iter=2, cv=2)
        ev.resample(NUMBERS, search, CV, ev.clbk("model_extractor", fun=extract), store=tmp_path)
        assert computed() == expected
