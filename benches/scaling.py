"""How well each backend uses the cores, and what sending an iteration costs. Words pick rows."""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from unittest.mock import patch

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import evaluable as ev
from timing import best_times, machine, shown

CORES = os.cpu_count()
SIZES = {500: {"folds": 10, "repeats": 4}, 200_000: {"folds": 4, "repeats": 1}}
MODELS = {
    "dummy": DummyClassifier(),
    "naive Bayes": GaussianNB(),
    "tree": DecisionTreeClassifier(max_depth=2, max_features=4, random_state=0),
    "scaler + logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "forest": RandomForestClassifier(4, max_depth=2, max_samples=0.3, random_state=0),
    "LightGBM": LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1, random_state=0),
}
METRICS = ["accuracy", "roc_auc"]


def problem(rows):
    X, y = make_classification(rows, 10, random_state=0)
    rule = ev.rsmp("repeated_cv", seed=0, **SIZES[rows])
    return X, y, rule, list(rule.split(X, y))


def resampled(X, y, model, rule, **options):
    return list(ev.resample(ev.Task(X, y), model, rule, **options).aggregate(METRICS).values())


def warm(model, rows):
    X, y, rule, folds = problem(rows)

    def bare():
        with threadpool_limits(1):
            for train, test in folds:
                fitted, held_out = clone(model).fit(X[train], y[train]), X[test]
                fitted.predict_proba(held_out), fitted.predict(held_out)

    def theirs():
        found = cross_validate(model, X, y, cv=folds, scoring=METRICS, n_jobs=CORES)
        return [found[f"test_{name}"].mean() for name in METRICS]

    works = {
        name: lambda name=name: resampled(X, y, model, rule, backend=name, n_jobs=-1)
        for name in ("processes", "threads", "auto")
    }
    works["sequential"] = lambda: resampled(X, y, model, rule, n_jobs=1)
    want = theirs()
    for work in works.values():
        np.testing.assert_allclose(work(), want, rtol=1e-9)
    times = best_times(works | {"bare": bare, "theirs": theirs}, 0.5, 4)
    auto, best = times["auto"], min(times[name] for name in works if name != "auto")
    return [
        *(shown(times[name]) for name in ("auto", "sequential", "threads", "processes")),
        f"{auto / best - 1:+.0%}",
        f"{auto * CORES / times['bare'] - 1:+.0%}" if times["bare"] > 0.3 else "",
        f"{times['theirs'] / auto:.1f}x",
    ]


COLD = """
import gc, sys, time, scaling
X, y, rule, folds = scaling.problem(int(sys.argv[2]))
gc.collect()  # or a full collection lands in one of the timings by chance
started = time.perf_counter()
model = scaling.MODELS[sys.argv[1]]
if sys.argv[3] == "ours":
    scaling.resampled(X, y, model, rule, n_jobs=2)
else:
    scaling.cross_validate(model, X, y, cv=folds, scoring=scaling.METRICS, n_jobs=2)
print(time.perf_counter() - started)
"""


def cold(name, rows):
    """The first call in a new interpreter, beside scikit-learn's. Both have two jobs."""

    def once(whose):
        command = [sys.executable, "-c", COLD, name, str(rows), whose]
        return float(subprocess.check_output(command, cwd=os.path.dirname(__file__)))

    ours, theirs = np.min([[once("ours"), once("theirs")] for _ in range(3)], axis=0)
    return f"{shown(ours)}, {theirs / ours:.1f}x"


def dispatch():
    """The CPU time of the calling process alone, which is what limits a large pool."""

    from distributed import Client

    from evaluable.execution.dask import DaskTransport
    from evaluable.execution.executors import ExecutorTransport

    task, learner = ev.Task(np.zeros((100, 1)), np.arange(100.0)), ev.lrn("regr.featureless")

    def cost(backend, repeats, **options):
        def once(count):
            rule, started = ev.rsmp("repeated_cv", repeats=count), time.process_time()
            ev.resample(task, learner, rule, backend=backend, **options)
            return time.process_time() - started

        many, few = np.min([[once(repeats + 1), once(1)] for _ in range(3)], axis=0)
        return shown((many - few) / (10 * repeats))

    def alone(backend):
        with (
            patch.object(ExecutorTransport, "batch_seconds", 0),
            patch.object(DaskTransport, "batch_seconds", 0),
        ):
            return cost(backend, 20)

    print("\n| Backend | An iteration in a batch | An iteration alone |\n|---|---|---|")
    print(f"| `processes` | {cost('processes', 500)} | {cost('processes', 100, timeout=60)} |")
    with (
        ProcessPoolExecutor(CORES, get_context("spawn")) as pool,
        Client(n_workers=CORES, threads_per_worker=1, dashboard_address=None) as client,
    ):
        for name, backend in (
            ("`ProcessPoolExecutor`", pool),
            ("Dask, with its scheduler", client),
        ):
            print(f"| {name} | {cost(backend, 500)} | {alone(backend)} |")


def is_picked(title):
    return not sys.argv[1:] or any(word in title for word in sys.argv[1:])


if __name__ == "__main__":
    print(
        f"{machine()}\n\n| Learner, rows | `auto` | Sequential | Threads | Processes "
        "| Over the best | Over bare / cores | Against `cross_validate` | First call |"
    )
    print("|---" * 9 + "|")
    for rows in SIZES:
        for name, model in MODELS.items():
            if is_picked(title := f"{name}, {rows:,}"):
                cells = [
                    title,
                    *warm(model, rows),
                    "" if "--warm" in sys.argv else cold(name, rows),
                ]
                print(f"| {' | '.join(cells)} |", flush=True)
    if is_picked("dispatch"):
        dispatch()
