"""Processes, executors and Dask: the same results, and what happens when workers fail."""

import ctypes
import multiprocessing
import os
import pathlib
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_info

import evaluable as ev
from evaluable.execution import executors, processes
from support import IS_FREE_THREADED, assert_close, no_warnings, run_python

TASK, CV = ev.tsk("iris"), ev.rsmp("repeated_cv", folds=3, repeats=2)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def new_cluster():
    distributed = pytest.importorskip("distributed")
    # With no address it would take port 8787, which another test may hold.
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": None,
    }
    with no_warnings():
        return distributed.Client(n_workers=2, threads_per_worker=2, silence_logs=50, **options)


@pytest.fixture(scope="module")
def dask():
    with new_cluster() as client:
        yield client


@pytest.fixture(
    scope="module", params=["auto", "threads", "processes", "thread pool", "process pool", "dask"]
)
def backend(request):
    if request.param == "dask":
        yield request.getfixturevalue("dask")
    elif request.param.endswith("pool"):
        spawn = multiprocessing.get_context("spawn")
        with (
            ThreadPoolExecutor(2)
            if "thread" in request.param
            else ProcessPoolExecutor(2, spawn) as pool
        ):
            yield pool
    else:
        yield request.param


class Gambler(ev.BaseLearner):
    task_type = "classif"

    def fit(self, X, y):
        self.bias_ = np.random.random()  # noqa: NPY002
        time.sleep(0.002)

    def predict_proba(self, X):
        return np.random.dirichlet([1, 1, 1 + self.bias_], len(X))  # noqa: NPY002


LEARNERS = {
    "forest": RandomForestClassifier(3, n_jobs=1),
    "svc": SVC(),
    "liblinear": LinearSVC(dual=True, C=0.01),
    "global": Gambler(),
    "lambda": make_pipeline(FunctionTransformer(lambda x: x * 2), GaussianNB()),
}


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


class Dicer(Gambler):
    def fit(self, X, y):
        self.bias_ = random.random()


def test_pythons_generator_is_seeded_too_and_then_put_back():
    random.seed(1)
    want, *others = (
        ev.resample(TASK, Dicer(), CV, seed=1, backend=name).prediction().prob.tolist()
        for name in ("auto", "threads", "processes")
    )
    assert others == [want, want]
    assert random.random() == random.Random(1).random()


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
    assert result.learners[0]._trained_on is result.task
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


class Where(ev.BaseLearner):
    """It predicts its process's id. Where row 0 is tested, it goes wrong as `how` says."""

    task_type = "regr"

    def __init__(self, how=None, seconds=0):
        self.how, self.seconds = how, seconds

    def fit(self, X, y):
        time.sleep(self.seconds)
        if X[0, 0] != 0 and self.how == "segfault":
            __import__("faulthandler").disable()
            ctypes.string_at(0)
        if X[0, 0] != 0 and self.how == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if X[0, 0] != 0 and self.how == "stuck":
            # This holds the GIL for ever.
            sum(range(10**18))

    def predict(self, X):
        return np.full(len(X), os.getpid())


ROWS = ev.Task(np.arange(60.0)[:, None], np.zeros(60))
LAST_FAILS = ev.rsmp("custom_cv", f=(np.arange(60) + 40) % 60)


def processes_of(result):
    return set(result.prediction().response.tolist())


@pytest.mark.parametrize(
    ("how", "message"),
    [("segfault", "SIGSEGV"), ("killed", "SIGKILL"), ("stuck", "more than 0.5 s")],
)
def test_a_dead_or_stuck_worker_costs_one_iteration(how, message):
    options = {"timeout": 0.5, "n_jobs": 2} if how == "stuck" else {"backend": "processes"}
    with pytest.warns(UserWarning, match="1 of 60 iterations failed"):
        result = ev.resample(ROWS, Where(how), LAST_FAILS, fallback=True, **options)
    assert result.errors["iteration"].tolist() == [40]
    assert message in result.errors["message"][0]
    assert (result.prediction().response == 0).tolist() == [at == 40 for at in range(60)]
    with pytest.raises(TimeoutError if how == "stuck" else RuntimeError, match=message):
        ev.resample(ROWS, Where(how), LAST_FAILS, **options)


@on_linux
def test_an_answer_that_was_never_read_is_not_taken_for_the_next():
    from evaluable.execution import pool, shipping, worker

    used, (file, layout) = pool.acquire(1), shipping.in_memory_file([b"x"], "test")
    with file:
        for folder in ("no first folder", "no second folder"):
            used.send("load", worker.Surroundings.here()._replace(folder=folder), layout, file=file)
        assert "no second folder" in used.receive()
    pool.release(used)


def test_refusals():
    lock = threading.Lock()
    with pytest.raises(ValueError, match="only a process"):
        ev.resample(TASK, GaussianNB(), CV, backend="threads", timeout=1)
    with pytest.raises(TypeError, match="cannot be sent to another process"):
        ev.resample(
            ROWS,
            Where(),
            CV,
            ev.clbk("model_extractor", fun=lambda _: {"locked": lock.locked()}),
            backend="processes",
        )
    with pytest.raises(TypeError, match="cannot be sent back"):
        ev.resample(
            ROWS,
            Where(),
            CV,
            ev.clbk("model_extractor", fun=lambda _: {"a": threading.Lock()}),
            backend="processes",
        )


def test_workers_are_reused():
    first, second = (
        processes_of(ev.resample(ROWS, Where(seconds=0.05), CV, backend="processes", n_jobs=1))
        for _ in range(2)
    )
    assert first == second != {os.getpid()}


@pytest.mark.skipif(not getattr(sys, "_is_gil_enabled", lambda: True)(), reason="threads serve")
def test_auto_is_joined_by_workers_unless_it_cannot_be(monkeypatch):
    monkeypatch.setattr(processes, "_PATIENCE_SECONDS", 0)
    assert any(
        len(processes_of(ev.resample(ROWS, Where(seconds=0.05), CV, n_jobs=2))) == 2
        for _ in range(100)
    )
    lock = threading.Lock()

    class Rooted(Where):
        def fit(self, X, y):
            with lock:
                time.sleep(0.02)

    assert processes_of(ev.resample(ROWS, Rooted(), CV, n_jobs=2)) == {os.getpid()}


def test_a_short_run_starts_no_worker():
    printed = run_python("""
        import sys, evaluable as ev
        from sklearn.naive_bayes import GaussianNB
        ev.resample(ev.tsk("iris"), GaussianNB(), ev.rsmp("cv", folds=3), n_jobs=2)
        print("evaluable.execution.pool" in sys.modules)
    """)
    assert printed.strip() == "False"


def test_an_edited_module_reaches_the_workers(tmp_path):
    printed = run_python(f"""
        import importlib, pathlib, sys, time, evaluable as ev
        sys.path.insert(0, {str(tmp_path)!r})
        for value in (1, 22):
            time.sleep(0.05)
            source = f"def fun(learner): return dict(v={{value}})"
            pathlib.Path(sys.path[0], "mine.py").write_text(source)
            fun = importlib.reload(importlib.import_module("mine")).fun
            callback = ev.clbk("model_extractor", fun=fun)
            what = ev.tsk("iris"), ev.lrn("classif.featureless"), ev.rsmp("holdout")
            run = ev.resample(*what, callback, backend="processes")
            print(run.data_extra[0]["v"])
    """)
    assert printed.split() == ["1", "22"]


@on_linux
def test_large_data_is_shared_and_not_copied():
    def private_megabytes(learner):
        fields = dict(
            line.split(":") for line in pathlib.Path("/proc/self/status").read_text().splitlines()
        )
        return {"anonymous": int(fields["RssAnon"].split()[0]) / 1024}

    def used(rows):
        task, rule = (
            ev.Task(np.ones((rows, 1000)), np.zeros(rows)),
            ev.rsmp("custom", train_sets=[[0]], test_sets=[[1]]),
        )
        return ev.resample(
            task,
            Where(),
            rule,
            ev.clbk("model_extractor", fun=private_megabytes),
            backend="processes",
            n_jobs=1,
        ).data_extra[0]["anonymous"]

    assert -used(10) + used(20_000) < 40


@on_linux
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_its_parent(ending, tmp_path):
    code = """
import os, signal, evaluable as ev
signal.signal(signal.SIGINT, signal.default_int_handler)
def stuck(callback, context):
    os.write(1, b"%d\\n" % os.getpid())
    sum(range(10**18))
callback = ev.callback_resample("stuck", on_resample_begin=stuck)
what = ev.tsk("iris"), ev.lrn("classif.rpart"), ev.rsmp("cv")
ev.resample(*what, callback, backend="processes", n_jobs=2)
"""
    with subprocess.Popen(
        [sys.executable, "-c", code],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as parent:
        workers = {int(parent.stdout.readline()) for _ in range(2)}
        assert len(workers) == 2
        parent.send_signal(ending)
        # The pipe ends only when every process that inherited it has.
        parent.communicate(timeout=20)
    marks = [f"loky-{parent.pid}-", *map(str, workers)]
    left = [name for name in os.listdir("/dev/shm") if any(mark in name for mark in marks)]
    assert (os.listdir(tmp_path), left) == ([], [])


class Counted:
    """It notes in a file each time that it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __deepcopy__(self, memo):
        return self

    def __setstate__(self, state):
        vars(self).update(state)
        with open(self.path, "a") as file:
            print(os.getpid(), file=file)


@pytest.mark.parametrize("kind", ["dask", "pool", "pool on another machine"])
def test_the_work_reaches_each_worker_once(kind, request, tmp_path, monkeypatch):
    if kind.endswith("machine"):
        monkeypatch.delattr(os, "memfd_create", raising=False)
    monkeypatch.setattr(executors, "_BATCH_SECONDS", 0)
    callback = ev.clbk(
        "model_extractor", fun=lambda learner: {}, counted=Counted(tmp_path / "loads")
    )
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        result = ev.resample(
            ROWS,
            Where(),
            ev.rsmp("loo"),
            callback,
            backend=request.getfixturevalue("dask") if kind == "dask" else pool,
        )
    assert sorted(map(int, (tmp_path / "loads").read_text().split())) == sorted(
        processes_of(result)
    )


@pytest.mark.parametrize("victims", ["one", "all"])
def test_a_dask_worker_is_killed_in_mid_run(dask, victims, tmp_path):
    dask.wait_for_workers(2)
    workers = list(dask.run(os.getpid).values())

    def kill(callback, context):
        if context.iteration == 3 and not (tmp_path / "done").exists():
            (tmp_path / "done").touch()
            for pid in sorted(workers, key=os.getpid().__eq__)[victims == "one" :]:
                os.kill(pid, signal.SIGKILL)

    result = ev.resample(
        TASK,
        LEARNERS["forest"],
        CV,
        ev.callback_resample("kill", on_resample_end=kill),
        backend=dask,
        seed=1,
    )
    assert (tmp_path / "done").exists()
    assert (
        result.prediction()
        .to_frame()
        .equals(ev.resample(TASK, LEARNERS["forest"], CV, seed=1).prediction().to_frame())
    )


@pytest.mark.skipif(not IS_FREE_THREADED, reason="needs free-threaded Python")
def test_the_gil_stays_off():
    printed = run_python("""
        import sys, evaluable as ev
        ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), ev.rsmp("cv"), n_jobs=2).aggregate()
        print(sys._is_gil_enabled())
    """)
    assert printed.strip() == "False"


OWN_MODULE = """
import functools, numpy as np, evaluable as ev
from numpy.random import rand
K = 1.0
@functools.cache
def scale(x): return K * x
class Mine(ev.BaseLearner):
    task_type = "regr"
    def fit(self, X, y): self.draw_ = rand()
    def predict(self, X): return np.full(len(X), scale(self.draw_))
"""


@pytest.mark.parametrize("backend", ["processes", "process pool", "dask"], indirect=True)
def test_workers_run_the_code_as_it_is_here(backend, tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(OWN_MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "own", raising=False)
    own = __import__("own")

    def responses(**options):
        own.scale.cache_clear()
        found = ev.resample(ROWS, own.Mine(), CV, seed=1, store_models=True, **options)
        return found.prediction().response.tolist()

    unscaled, predict = responses(), own.Mine.predict
    for own.K in (2, 4):
        assert responses(backend=backend) == [own.K * each for each in unscaled]
    assert own.Mine.predict is predict


def test_numpys_error_state_travels(backend):
    class Divider(Where):
        def fit(self, X, y):
            np.ones(1) / 0

    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        ev.resample(ROWS, Divider(), CV, backend=backend)


def test_a_store_keeps_nothing_from_workers_that_would_run_other_code(tmp_path, monkeypatch):
    (tmp_path / "helper_of_learner.py").write_text("VALUE = 1.0")
    (tmp_path / "importing_learner.py").write_text(
        "from sklearn.dummy import DummyRegressor\n"
        "import helper_of_learner\n"
        "class Importing(DummyRegressor):\n"
        "    def predict(self, X):\n"
        "        from helper_of_learner import VALUE\n"
        "        return [VALUE] * len(X)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    task, learner = (
        ev.Task(np.zeros((4, 1)), [0.5, 1, 2, 3]),
        __import__("importing_learner").Importing(),
    )
    with pytest.raises(TypeError, match="would import helper_of_learner anew"):
        ev.resample(
            task, learner, ev.rsmp("cv", folds=2), backend="processes", store=tmp_path / "store"
        )
