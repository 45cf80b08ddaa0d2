"""Seeds, threads, signals, forks and nesting."""

import contextvars
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sklearn
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_info

import evaluable as ev
from support import run_python

TASK, CV = ev.tsk("breast_cancer"), ev.rsmp("cv", folds=4)


@pytest.mark.parametrize(
    "learner",
    [
        make_pipeline(StandardScaler(), RandomForestClassifier(3)),
        make_pipeline(StandardScaler(), LinearSVC(dual=True, C=0.1, max_iter=9999)),
        ev.lrn("classif.featureless", method="weighted.sample"),
        GridSearchCV(DecisionTreeClassifier(), {"max_depth": [2, 3, 4]}, cv=ev.rsmp("cv", folds=2)),
    ],
)
def test_one_seed_fixes_everything_for_any_number_of_jobs(learner):
    def frame(**options):
        result = ev.resample(TASK, learner, CV, **options)
        return result.seed, result.prediction().to_frame()

    seed, drawn = frame()
    assert frame(seed=seed, n_jobs=3)[1].equals(drawn)
    assert not frame(seed=seed + 1)[1].equals(drawn)
    assert not CV.is_instantiated


def test_a_random_state_that_is_set_stays():
    result = ev.resample(TASK, ev.lrn("classif.rpart", random_state=7), CV, store_models=True)
    assert {learner.model.random_state for learner in result.learners} == {7}


def test_a_run_keeps_its_own_view_and_refuses_other_rows():
    task = ev.tsk("iris")
    fixed = ev.rsmp("cv").instantiate(task)
    result = ev.resample(task, ev.lrn("classif.featureless"), fixed)
    task.filter(range(100))
    assert result.task.nrow == 150
    with pytest.raises(ValueError, match="other rows"):
        ev.resample(task, ev.lrn("classif.featureless"), fixed)


def test_workers_overlap_and_inherit_the_callers_settings():
    variable, both = contextvars.ContextVar("variable"), threading.Barrier(2, timeout=100)

    def look(callback, context):
        both.wait()
        threads = {library["num_threads"] for library in threadpool_info()}
        context.data_extra = {
            "seen": (variable.get(), sklearn.get_config()["assume_finite"], threads)
        }

    variable.set("outer")
    before = threadpool_info()
    with sklearn.config_context(assume_finite=True):
        result = ev.resample(
            TASK,
            ev.lrn("classif.rpart"),
            CV,
            ev.callback_resample("look", on_resample_end=look),
            n_jobs=2,
        )
    assert result.data_extra == [{"seen": ("outer", True, {1})}] * 4
    assert threadpool_info() == before


def test_several_python_threads_at_once():
    def work(_):
        return ev.resample(TASK, ev.lrn("classif.rpart"), CV, seed=1, n_jobs=2).aggregate("roc_auc")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [work(0)] * 8


WORK = """
import os, signal, time
import numpy as np
import evaluable as ev

task, cv = ev.tsk("iris"), ev.rsmp("cv", folds=4)
score = np.random.default_rng(0).random(300_000)

def work():
    run = ev.resample(task, ev.lrn("classif.rpart"), cv, seed=1, n_jobs=2)
    scored = ev.Evaluator(lambda x: x, output="prob").evaluate(score, score[::-1] > 0.5)
    return run.aggregate(), scored, ev.metrics.roc_auc(score > 0.3, score[::-1])
"""


def test_callbacks_and_learners_may_call_the_library():
    printed = run_python(
        WORK
        + """
from sklearn.naive_bayes import GaussianNB

class Nesting(GaussianNB):
    def fit(self, x, y):
        assert work() == expected
        return super().fit(x, y)

def nest(callback, context):
    context.data_extra = {"same": work() == expected}

expected = work()
run = ev.resample(task, Nesting(), cv, ev.callback_resample("nest", on_resample_end=nest), n_jobs=4)
print(run.data_extra)
"""
    )
    assert printed.strip() == str([{"same": True}] * 4)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork()")
def test_a_forked_child_works_after_its_parent_has():
    printed = run_python(
        WORK
        + """
expected = work()
if (child := os.fork()) == 0:
    signal.alarm(60)
    os._exit(0 if work() == expected else 1)
print(os.waitpid(child, 0)[1], work() == expected)
"""
    )
    assert printed.split() == ["0", "True"]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_run_when_the_running_calls_return(n_jobs):
    printed = run_python(
        WORK
        + f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
import contextlib, threading, evaluable._core
calls, main = [], threading.get_ident()

def interrupt(callback, context):
    if context.iteration == 0:
        os.kill(os.getpid(), signal.SIGINT)
    # This returns, by raising, once the run has noticed.
    with contextlib.suppress(KeyboardInterrupt if threading.get_ident() != main else ()):
        while True:
            ev._core.check_interrupt()
            time.sleep(0.01)

callback = ev.callback_resample(
    "stop", on_resample_begin=interrupt, on_resample_before_train=lambda *_: calls.append(1)
)
try:
    ev.resample(task, ev.lrn("classif.rpart"), cv, callback, n_jobs={n_jobs})
except KeyboardInterrupt:
    print("stopped", len(calls))
"""
    )
    assert printed.split() == ["stopped", "0"]


def test_ctrl_c_stops_an_endless_evaluation():
    printed = run_python(
        WORK
        + """
import itertools
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.2)
try:
    ev.Evaluator(abs).evaluate(input_fn=itertools.repeat((score[:8], score[:8])), metrics=["mse"])
except KeyboardInterrupt:
    print("stopped")
"""
    )
    assert printed.strip() == "stopped"


def test_the_users_data_is_not_changed_by_a_learner_that_works_in_place():
    features = np.random.default_rng(0).random((40, 2))
    before = features.copy()
    model = make_pipeline(StandardScaler(copy=False), LogisticRegression())
    task = ev.Task(features, np.arange(40) % 2)
    ev.resample(task, model, CV, store_models=True).learners[0].predict(task)
    assert (features == before).all()


def test_ctrl_c_reaches_a_loop_nested_in_a_worker():
    printed = run_python(
        WORK
        + """
import itertools
signal.signal(signal.SIGALRM, signal.default_int_handler)

def endless(callback, context):
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    ev.Evaluator(abs).evaluate(input_fn=itertools.repeat((score, score)), metrics=["mse"])

try:
    callback = ev.callback_resample("endless", on_resample_end=endless)
    ev.resample(task, ev.lrn("classif.rpart"), cv, callback, n_jobs=2)
except KeyboardInterrupt:
    print("stopped")
"""
    )
    assert printed.strip() == "stopped"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork()")
def test_an_accumulator_in_use_during_a_fork_does_not_hang_the_child():
    printed = run_python(
        WORK
        + """
import threading
accumulator, done = ev.Accumulator("mse"), threading.Event()

def update():
    while not done.is_set():
        accumulator.update(score, score)

threading.Thread(target=update).start()
for _ in range(10):
    time.sleep(0.01)
    if (child := os.fork()) == 0:
        signal.alarm(20)
        try:
            accumulator.reset()
        except RuntimeError as error:
            os._exit("forked" not in str(error))
        os._exit(0)
    print(os.waitpid(child, 0)[1])
done.set()
"""
    )
    assert printed.split() == ["0"] * 10
