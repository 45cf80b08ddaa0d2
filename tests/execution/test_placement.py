"""Where work runs, and when workers are started and reused."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from sklearn.naive_bayes import GaussianNB

import evaluable as ev
from backends import CV, ROWS, TASK, PidLearner, processes_of
from support import IS_FREE_THREADED, no_warnings, run_python


def test_workers_are_reused():
    first, second = (
        processes_of(ev.resample(ROWS, PidLearner(), CV, backend="processes", n_jobs=1))
        for _ in range(2)
    )
    assert first == second != {os.getpid()}


@pytest.mark.skipif(IS_FREE_THREADED, reason="threads serve")
def test_auto_runs_all_in_workers_or_all_here():
    lock, here = threading.Lock(), {os.getpid()}

    class Rooted(PidLearner):
        def fit(self, X, y):
            with lock:
                pass

    assert processes_of(ev.resample(ROWS, PidLearner(), CV, n_jobs=2)).isdisjoint(here)
    assert processes_of(ev.resample(ROWS, Rooted(), CV, n_jobs=2)) == here
    callback = ev.clbk("model_extractor", fun=lambda learner: {})
    assert processes_of(ev.resample(ROWS, PidLearner(), CV, callback, n_jobs=2)) == here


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


@pytest.mark.skipif(not IS_FREE_THREADED, reason="needs free-threaded Python")
def test_the_gil_stays_off():
    printed = run_python("""
        import sys, evaluable as ev
        ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), ev.rsmp("cv"), n_jobs=2).aggregate()
        print(sys._is_gil_enabled())
    """)
    assert printed.strip() == "False"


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
