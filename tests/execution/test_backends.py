"""Processes, executors and Dask: the same results, and what happens when workers fail."""

import ctypes
import functools
import importlib
import multiprocessing
import os
import pathlib
import signal
import subprocess
import sys
import threading
import time
import types
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_info

import evaluable as ev
from evaluable.execution import dask as dask_transport
from evaluable.execution import executors, processes, shipping
from evaluable.execution.placement import Request
from evaluable.execution.process_main import Surroundings
from evaluable.execution.shipping import Package
from evaluable.execution.work import Work
from evaluable.execution.workers import workers_for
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


class Where(ev.BaseLearner):
    """It predicts its process's id. Where row 0 is tested, it goes wrong as `how` says."""

    task_type = "regr"

    def __init__(self, how=None, mark=None):
        self.how, self.mark = how, mark

    def fit(self, X, y):
        if X[0, 0] != 0 and self.how == "segfault":
            __import__("faulthandler").disable()
            ctypes.string_at(0)
        if X[0, 0] != 0 and self.how == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if X[0, 0] != 0 and self.how == "stuck":
            self.mark.touch()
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
    [("segfault", "SIGSEGV"), ("killed", "SIGKILL"), ("stuck", "more than 1000 s")],
)
def test_a_dead_or_stuck_worker_costs_one_iteration(how, message, monkeypatch, tmp_path):
    options = {"timeout": 1000} if how == "stuck" else {"backend": "processes"}
    learner, clock = Where(how, mark=tmp_path / "stuck"), types.SimpleNamespace(now=0)

    def monotonic():
        """A clock that stands still, except that an hour passes when a fit gets stuck."""
        if learner.mark.exists():
            learner.mark.unlink()
            clock.now += 3600
        return clock.now

    monkeypatch.setattr(processes, "time", types.SimpleNamespace(monotonic=monotonic))
    with pytest.warns(UserWarning, match="1 of 60 iterations failed"):
        result = ev.resample(ROWS, learner, LAST_FAILS, fallback=True, **options)
    assert result.errors["iteration"].tolist() == [40]
    assert message in result.errors["message"][0]
    assert (result.prediction().response == 0).tolist() == [at == 40 for at in range(60)]
    with pytest.raises(TimeoutError if how == "stuck" else RuntimeError, match=message):
        ev.resample(ROWS, learner, LAST_FAILS, **options)


class Squares(Work):
    def __init__(self, counted=None):
        self.counted = counted

    def run(self, item):
        return item * item

    def describe(self, item):
        return str(item)


def test_an_answer_that_was_never_read_is_not_taken_for_the_next():
    worker = processes.Worker(1)
    with closing(Package(Squares())) as package:
        worker.send(package.token, surroundings=Surroundings.current(), source=package.as_bytes())
        for item in (2, 3):
            worker.send(package.token, items=[item])
        while not (answers := worker.receive()):
            worker.connection.poll(60)
        assert package.reply_from(answers[0]).outcomes == [9]
    worker.kill()


def test_workers_keep_the_work_between_rounds(backend, tmp_path):
    work, found = Squares(Counted(tmp_path / "loads")), {}
    work.counted.path.touch()
    with workers_for(work, Request(2, backend), 10) as workers:
        for first in (0, 5):
            workers.run_round(range(first, first + 5), found.__setitem__)
            assert found == {position: (first + position) ** 2 for position in range(5)}
    loads = work.counted.path.read_text().split()
    assert len(loads) == len(set(loads))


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
        processes_of(ev.resample(ROWS, Where(), CV, backend="processes", n_jobs=1))
        for _ in range(2)
    )
    assert first == second != {os.getpid()}


@pytest.mark.skipif(IS_FREE_THREADED, reason="threads serve")
def test_auto_runs_all_in_workers_or_all_here():
    lock, here = threading.Lock(), {os.getpid()}

    class Rooted(Where):
        def fit(self, X, y):
            with lock:
                pass

    assert processes_of(ev.resample(ROWS, Where(), CV, n_jobs=2)).isdisjoint(here)
    assert processes_of(ev.resample(ROWS, Rooted(), CV, n_jobs=2)) == here
    callback = ev.clbk("model_extractor", fun=lambda learner: {})
    assert processes_of(ev.resample(ROWS, Where(), CV, callback, n_jobs=2)) == here


def test_a_trivial_learner_starts_no_worker():
    printed = run_python("""
        import sys, evaluable as ev
        from sklearn.dummy import DummyClassifier
        ev.resample(ev.tsk("iris"), DummyClassifier(), 3, n_jobs=2)
        print("evaluable.execution.processes" in sys.modules)
    """)
    assert printed.strip() == "False"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork()")
def test_inside_a_daemonic_process():
    printed = run_python("""
        import multiprocessing, evaluable as ev
        from sklearn.naive_bayes import GaussianNB

        def run(options):
            try:
                return ev.resample(ev.tsk("iris"), GaussianNB(), 3, **options).iters
            except ValueError as error:
                return error

        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(*pool.map(run, [{"n_jobs": 2}, {"timeout": 60}]))
    """)
    assert printed.startswith("3 timeout= needs worker processes, but this process is daemonic")


def test_a_default_timeout_of_sockets_breaks_nothing():
    printed = run_python("""
        import socket, numpy as np, evaluable as ev
        socket.setdefaulttimeout(60)
        task = ev.Task(np.zeros((400_000, 1)), np.arange(400_000) % 2)
        result = ev.resample(task, ev.lrn("classif.featureless"), 2, backend="processes")
        print(len(result.prediction()))
    """)
    assert printed.strip() == "400000"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork()")
@pytest.mark.parametrize(
    "call",
    [
        "ev.resample(task, learner, 3, callback)",
        "ev.resample(task, learner, 3, callback, n_jobs=2)",
        "ev.Evaluator(spin).evaluate(np.ones(2), np.ones(2), metrics=['mse'])",
    ],
)
def test_exit_while_a_daemon_thread_is_in_a_run(call):
    printed = run_python(f"""
        import os, sys, threading, time, numpy as np, evaluable as ev
        task, learner, started = ev.tsk("iris"), ev.lrn("classif.rpart"), threading.Event()

        def spin(*_):
            started.set()
            while True:
                time.sleep(0)

        callback = ev.callback_resample("spin", on_resample_end=spin)
        if (child := os.fork()) == 0:
            threading.Thread(target=lambda: {call}, daemon=True).start()
            started.wait()
            sys.exit(0)
        print(os.waitpid(child, 0)[1])
    """)
    assert printed.strip() == "0"


def test_an_edited_module_reaches_the_workers(tmp_path):
    printed = run_python(f"""
        import importlib, pathlib, sys, evaluable as ev
        sys.path.insert(0, {str(tmp_path)!r})
        for value in (1, 22):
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
        parent.communicate(timeout=120)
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
        elsewhere = shipping.MemoryFile(__file__, [])
        monkeypatch.setattr(Package, "as_memory_file", lambda self: elsewhere)
    monkeypatch.setattr(executors.ExecutorTransport, "batch_seconds", 0)
    monkeypatch.setattr(dask_transport.DaskTransport, "batch_seconds", 0)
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


REMOTE = pytest.mark.parametrize("backend", ["processes", "process pool", "dask"], indirect=True)


def first_response(learner, **options):
    return ev.resample(ROWS, learner, ev.rsmp("holdout"), **options).prediction().response[0]


@pytest.fixture
def own_package(tmp_path, monkeypatch):
    (tmp_path / "own_package").mkdir()
    (tmp_path / "own_package/__init__.py").write_text("from own_package import config")
    (tmp_path / "own_package/config.py").write_text("import own_package\nK = 1.0")
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("own_package")
    del sys.modules["own_package"], sys.modules["own_package.config"]


@REMOTE
def test_a_module_that_a_function_imports_is_as_it_is_here(backend, own_package):
    class Importing(Where):
        def predict(self, X):
            from own_package.config import K

            return np.full(len(X), K)

    for own_package.config.K in (2.0, 3.0):
        assert first_response(Importing(), backend=backend) == own_package.config.K


def test_a_module_that_would_come_from_the_disk_is_refused(own_package):
    class Importing(Where):
        def predict(self, X):
            return np.full(len(X), importlib.import_module("own_package.config").K)

    with pytest.raises(TypeError, match="imported own_package from the disk"):
        first_response(Importing(), backend="processes")


@REMOTE
def test_a_deleted_attribute_is_gone_in_the_workers_too(backend):
    class Constant(Where):
        K = 6.0

        def predict(self, X):
            return np.full(len(X), getattr(self, "K", 0.0))

    assert first_response(Constant(), backend=backend, n_jobs=1) == 6
    del Constant.K
    assert first_response(Constant(), backend=backend, n_jobs=1) == 0


FACTOR = 3.0


@pytest.mark.parametrize(
    "factor",
    [
        lambda: globals().get("FAC" + "TOR", 1.0),
        lambda: eval("FACTOR"),
        lambda: getattr(sys.modules.get(__name__), "FACTOR", 3.0),
        lambda: pd.DataFrame({"a": [1.0]}).eval("a * @FACTOR")[0],
    ],
)
def test_code_that_finds_globals_by_text_stays_here_or_is_refused(factor):
    class Finding(Where):
        def predict(self, X):
            return np.full(len(X), factor())

    assert set(ev.resample(ROWS, Finding(), 2, n_jobs=2).prediction().response) == {3}
    with pytest.raises(TypeError, match="looks up globals by their names"):
        first_response(Finding(), backend="processes")


def test_a_function_with_several_implementations_travels(tmp_path):
    @functools.singledispatch
    def size(value):
        return 1.0

    size.register(list, lambda value: sum(map(size, value)))

    class Sizing(Where):
        def predict(self, X):
            return np.full(len(X), size([0, [0, 0]]))

    assert first_response(Sizing(), backend="processes", store=tmp_path) == 3


def test_the_seed_reaches_unseeded_calls_inside_a_fit(backend):
    class Partitioning(Where):
        def predict(self, X):
            return np.full(len(X), ev.partition(ROWS, 0.5).test @ np.arange(30.0))

    first = first_response(Partitioning(), seed=1)
    assert first_response(Partitioning(), seed=1, backend=backend) == first
    assert first_response(Partitioning(), seed=2) != first
    assert ev.partition(ROWS, 0.5).test.tolist() != ev.partition(ROWS, 0.5).test.tolist()


def test_a_replaced_method_of_a_library_stays_here_or_is_refused(monkeypatch):
    monkeypatch.setattr(DummyRegressor, "predict", lambda self, X: np.full(len(X), 7.0))
    learner = make_pipeline(StandardScaler(), DummyRegressor())
    assert set(ev.resample(ROWS, learner, 2, n_jobs=2).prediction().response) == {7}
    with pytest.raises(TypeError, match=r"DummyRegressor\.predict has been replaced"):
        first_response(learner, backend="processes")


def test_a_replaced_function_of_a_library_is_refused(monkeypatch):
    monkeypatch.setattr("sklearn.dummy.check_is_fitted", lambda estimator: None)
    with pytest.raises(TypeError, match=r"sklearn\.dummy\.check_is_fitted has been replaced"):
        first_response(DummyRegressor(), backend="processes")


def test_the_options_of_pandas_travel(backend):
    class Reading(Where):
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
    ev.resample(TASK, Gambler(), CV, callback, backend="threads", n_jobs=2)
    assert sorted(seen) == list(range(6))


@contextmanager
def cluster_of_threads(workers):
    distributed = pytest.importorskip("distributed")
    options = {"dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        no_warnings(),
        distributed.LocalCluster(
            n_workers=workers, threads_per_worker=1, processes=False, **options
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield cluster, client


def test_an_adaptive_cluster_starts():
    with cluster_of_threads(0) as (cluster, client):
        cluster.adapt(minimum=0, maximum=2, interval="100ms")
        assert ev.resample(TASK, GaussianNB(), CV, backend=client).iters == 6


def test_workers_that_join_late_get_work():
    started, together = threading.Event(), threading.Barrier(3, timeout=100)

    def meet(callback, context):
        """No iteration ends until three run at once."""
        started.set()
        together.wait()

    with cluster_of_threads(1) as (cluster, client), ThreadPoolExecutor(1) as pool:
        callback = ev.callback_resample("meet", on_resample_end=meet)
        run = pool.submit(ev.resample, TASK, GaussianNB(), 3, callback, backend=client)
        started.wait()
        cluster.scale(3)
        assert run.result().iters == 3


def test_a_fit_that_crashes_dask_workers_costs_one_iteration():
    with new_cluster() as client:
        splits = ev.rsmp("custom_cv", f=(np.arange(60) + 2) % 4)
        with pytest.warns(UserWarning, match="1 of 4 iterations failed"):
            result = ev.resample(ROWS, Where("killed"), splits, backend=client, fallback=True)
    assert result.errors["iteration"].tolist() == [2]
