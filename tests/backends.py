"""The tasks, learners and clusters that the tests of the backends share."""

import ctypes
import os
import signal
import sys
import time

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC, LinearSVC

import evaluable as ev
from evaluable.execution.work import Work
from support import no_warnings

TASK = ev.tsk("iris")
CV = ev.rsmp("repeated_cv", folds=3, repeats=2)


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


class RandomLearner(ev.BaseLearner):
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
    "global": RandomLearner(),
    "lambda": make_pipeline(FunctionTransformer(lambda x: x * 2), GaussianNB()),
}


class PidLearner(ev.BaseLearner):
    """Predicts its process id. In the fold that tests row 0, its fit fails as `how` says."""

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


def processes_of(result):
    return set(result.prediction().response.tolist())


class Squares(Work):
    def __init__(self, counted=None):
        self.counted = counted

    def run(self, item):
        return item * item

    def describe(self, item):
        return str(item)


def first_response(learner, **options):
    return ev.resample(ROWS, learner, ev.rsmp("holdout"), **options).prediction().response[0]
