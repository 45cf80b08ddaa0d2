"""Workers get the caller's code and data exactly as they are, or the run is refused."""

import functools
import importlib
import multiprocessing
import os
import pathlib
import sys
import threading
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evaluable as ev
from backends import CV, ROWS, TASK, PidLearner, Squares, first_response, on_linux, processes_of
from evaluable.execution import dask as dask_transport
from evaluable.execution import executors, shipping
from evaluable.execution.placement import Request
from evaluable.execution.shipping import Package
from evaluable.execution.workers import workers_for
from support import run_python

REMOTE = pytest.mark.parametrize("backend", ["processes", "process pool", "dask"], indirect=True)


class LoadCounter:
    """Writes its process id to a file each time that it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __deepcopy__(self, memo):
        return self

    def __setstate__(self, state):
        vars(self).update(state)
        with open(self.path, "a") as file:
            print(os.getpid(), file=file)


def test_workers_keep_the_work_between_rounds(backend, tmp_path):
    work, found = Squares(LoadCounter(tmp_path / "loads")), {}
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
            PidLearner(),
            CV,
            ev.clbk("model_extractor", fun=lambda _: {"locked": lock.locked()}),
            backend="processes",
        )
    with pytest.raises(TypeError, match="cannot be sent back"):
        ev.resample(
            ROWS,
            PidLearner(),
            CV,
            ev.clbk("model_extractor", fun=lambda _: {"a": threading.Lock()}),
            backend="processes",
        )


def test_a_default_timeout_of_sockets_breaks_nothing():
    printed = run_python("""
        import socket, numpy as np, evaluable as ev
        socket.setdefaulttimeout(60)
        task = ev.Task(np.zeros((400_000, 1)), np.arange(400_000) % 2)
        result = ev.resample(task, ev.lrn("classif.featureless"), 2, backend="processes")
        print(len(result.prediction()))
    """)
    assert printed.strip() == "400000"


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
            PidLearner(),
            rule,
            ev.clbk("model_extractor", fun=private_megabytes),
            backend="processes",
            n_jobs=1,
        ).data_extra[0]["anonymous"]

    assert -used(10) + used(20_000) < 40


@pytest.mark.parametrize("kind", ["dask", "pool", "pool on another machine"])
def test_the_work_reaches_each_worker_once(kind, request, tmp_path, monkeypatch):
    if kind.endswith("machine"):
        elsewhere = shipping.MemoryFile(__file__, [])
        monkeypatch.setattr(Package, "as_memory_file", lambda self: elsewhere)
    monkeypatch.setattr(executors.ExecutorTransport, "batch_seconds", 0)
    monkeypatch.setattr(dask_transport.DaskTransport, "batch_seconds", 0)
    callback = ev.clbk(
        "model_extractor", fun=lambda learner: {}, counted=LoadCounter(tmp_path / "loads")
    )
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        result = ev.resample(
            ROWS,
            PidLearner(),
            ev.rsmp("loo"),
            callback,
            backend=request.getfixturevalue("dask") if kind == "dask" else pool,
        )
    assert sorted(map(int, (tmp_path / "loads").read_text().split())) == sorted(
        processes_of(result)
    )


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


@REMOTE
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
    class Importing(PidLearner):
        def predict(self, X):
            from own_package.config import K

            return np.full(len(X), K)

    for own_package.config.K in (2.0, 3.0):
        assert first_response(Importing(), backend=backend) == own_package.config.K


def test_a_module_that_would_come_from_the_disk_is_refused(own_package):
    class Importing(PidLearner):
        def predict(self, X):
            return np.full(len(X), importlib.import_module("own_package.config").K)

    with pytest.raises(TypeError, match="imported own_package from the disk"):
        first_response(Importing(), backend="processes")


@REMOTE
def test_a_deleted_attribute_is_gone_in_the_workers_too(backend):
    class Constant(PidLearner):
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
    class Finding(PidLearner):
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

    class Sizing(PidLearner):
        def predict(self, X):
            return np.full(len(X), size([0, [0, 0]]))

    assert first_response(Sizing(), backend="processes", store=tmp_path) == 3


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
