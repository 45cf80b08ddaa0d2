"""How often the bootstrap and the intervals of results cover the truth, and tests reject a null.

The data are two normal classes, for which the true score of any linear rule is known exactly.
Words as arguments pick rows.
"""

import sys
import warnings
from functools import cache

import numpy as np
from scipy.special import ndtr
from sklearn.base import BaseEstimator, ClassifierMixin

import evaluable as ev

SHIFT = np.array([0.7, 0.7, 0.4, 0.4, 0.0, 0.0])
ROWS = 200


def draw(rng, rows=ROWS):
    truth = rng.integers(2, size=rows)
    return rng.normal(size=(rows, len(SHIFT))) + np.outer(truth - 0.5, SHIFT), truth


class Centroids(ClassifierMixin, BaseEstimator):
    """The nearer class mean, in the chosen columns."""

    def __init__(self, columns=(0, 1, 2, 3, 4, 5)):
        self.columns = columns

    def fit(self, X, y):
        low, high = X[y == 0].mean(axis=0), X[y == 1].mean(axis=0)
        self.classes_, self.slope_ = np.arange(2), (high - low) * np.isin(range(6), self.columns)
        self.offset_ = self.slope_ @ (low + high) / 2
        return self

    def decision_function(self, X):
        return X @ self.slope_ - self.offset_

    def predict(self, X):
        return (self.decision_function(X) > 0).astype(int)

    def true(self, metric):
        gap, offset = np.array([self.slope_ @ SHIFT, self.offset_]) / np.linalg.norm(self.slope_)
        accuracy = (ndtr(gap / 2 - offset) + ndtr(gap / 2 + offset)) / 2
        return accuracy if metric == "accuracy" else ndtr(gap / np.sqrt(2))


@cache
def expected(metric, rows):
    """The learner's mean true score over training sets of this size."""
    rng = np.random.default_rng(rows)
    return np.mean([Centroids().fit(*draw(rng, rows)).true(metric) for _ in range(20_000)])


def covers(frame, truth):
    return frame["lower"].iloc[0] <= truth <= frame["upper"].iloc[0]


def of_fixed_model(metric, how):
    truth = ndtr(0.35) if metric == "accuracy" else ndtr(0.7 / np.sqrt(2))

    def trial(rng, seed):
        X, y = draw(rng)
        if how == "stream":
            stream = ev.Accumulator(metric, n_resamples=1000, seed=seed)
            stream.update(y, logits=X[:, 0])
            return covers(stream.ci(), truth)
        return covers(ev.bootstrap(metric, y, logits=X[:, 0], method=how, seed=seed), truth)

    return trial


def of_mse(method):
    def trial(rng, seed):
        return covers(
            ev.bootstrap("mse", rng.normal(size=ROWS), np.zeros(ROWS), method=method, seed=seed), 1
        )

    return trial


def of_groups(rng, seed):
    values = rng.normal(size=50).repeat(4) + rng.normal(size=ROWS)
    return covers(ev.bootstrap("mean", values, group=np.arange(50).repeat(4), seed=seed), 0)


def of_resampling(metric, target, key, method=None, rows=ROWS, **params):
    """`target` is the size of the training sets, or "models" for the mean of the fitted models."""

    def trial(rng, seed):
        task = ev.Task(*draw(rng, rows))
        result = ev.resample(
            task, Centroids(), ev.rsmp(key, **params), seed=seed, n_jobs=1, store_models=True
        )
        if target == "slice":
            found = (
                result.slices(metric, np.arange(ROWS) % 2, 0.95)
                .iloc[:, 2:]
                .set_axis(["lower", "upper"], axis=1)
            )
        else:
            found = result.ci(metric, method=method)
        if isinstance(target, int):
            return covers(found, expected(metric, target))
        return covers(found, np.mean([each.model.true(metric) for each in result.learners]))

    return trial


def of_pair(test):
    def trial(rng, seed):
        X, y = draw(rng)
        if test == "delong":
            return ev.delong(y, X[:, 0], X[:, 1]).p_value < 0.05
        if test == "mcnemar":
            return ev.mcnemar(y, X[:, 0] > 0, X[:, 1] > 0).p_value < 0.05
        return (
            ev.bootstrap("roc_auc", y, score=X[:, 0], baseline=X[:, 1], method=test, seed=seed)[
                "p_value"
            ].item()
            < 0.05
        )

    return trial


def of_comparison(column, tasks, key, **params):
    """The learners use different but equally useful columns."""
    learners = {str(each): Centroids(each) for each in ((0, 2, 4), (1, 3, 5), (0, 3, 5))}

    def trial(rng, seed):
        data = [ev.Task(*draw(rng), id=str(at)) for at in range(tasks)]
        result = ev.benchmark(
            ev.benchmark_grid(data, learners, ev.rsmp(key, **params)), seed=seed, n_jobs=1
        )
        found = result.compare("accuracy")[column] < 0.05
        return found.any() if column == "p_adjusted" else found[0]

    return trial


REPEATED = {"key": "repeated_cv", "folds": 10, "repeats": 3}
TRIALS = {
    "`bootstrap`, percentile: accuracy": of_fixed_model("accuracy", "percentile"),
    "`bootstrap`, percentile: ROC AUC": of_fixed_model("roc_auc", "percentile"),
    "`bootstrap`, percentile: MSE": of_mse("percentile"),
    "`bootstrap`, BCa: ROC AUC": of_fixed_model("roc_auc", "bca"),
    "`bootstrap`, BCa: MSE": of_mse("bca"),
    "`bootstrap`, 50 groups: mean": of_groups,
    "A stream: accuracy": of_fixed_model("accuracy", "stream"),
    "A stream: ROC AUC": of_fixed_model("roc_auc", "stream"),
    "A holdout: accuracy": of_resampling("accuracy", "models", "holdout"),
    "A holdout: ROC AUC": of_resampling("roc_auc", "models", "holdout"),
    "10 folds: accuracy": of_resampling("accuracy", "models", "cv"),
    "10 folds: ROC AUC": of_resampling("roc_auc", "models", "cv"),
    "5 folds of 30 rows in all: accuracy": of_resampling(
        "accuracy", "models", "cv", rows=30, folds=5
    ),
    "10 folds of 5,000 rows in all: accuracy": of_resampling("accuracy", "models", "cv", rows=5000),
    "10 folds of 5,000 rows in all: ROC AUC": of_resampling("roc_auc", "models", "cv", rows=5000),
    "`holdout`: accuracy": of_resampling("accuracy", "models", "holdout", "holdout"),
    "`wald_cv`, 10 folds: accuracy": of_resampling("accuracy", "models", "cv", "wald_cv"),
    "`cor_t`, 10 folds: ROC AUC": of_resampling("roc_auc", 180, "cv", "cor_t"),
    "`cor_t`, 3 x 10 folds: accuracy": of_resampling("accuracy", 180, **REPEATED),
    "`cor_t`, 25 subsamples at 0.9: accuracy": of_resampling(
        "accuracy", 180, "subsampling", repeats=25, ratio=0.9
    ),
    "`con_z`, 5 inner and 10 outer: accuracy": of_resampling(
        "accuracy", 180, "paired_subsampling", repeats_in=5
    ),
    "`nested`, 5 x 5 folds: accuracy": of_resampling("accuracy", 200, "ncv", repeats=5),
    "A slice of 10 folds: accuracy": of_resampling("accuracy", "slice", "cv"),
    "Test: paired `bootstrap`, percentile": of_pair("percentile"),
    "Test: paired `bootstrap`, BCa": of_pair("bca"),
    "Test: `delong`": of_pair("delong"),
    "Test: `mcnemar`": of_pair("mcnemar"),
    "Test: `compare`, holdout": of_comparison("p_value", 1, "holdout"),
    "Test: `compare`, 10 folds": of_comparison("p_value", 1, "cv"),
    "Test: `compare`, 3 x 10 folds": of_comparison("p_value", 1, **REPEATED),
    "Test: `compare`, 3 x 10 folds, any of three pairs after Holm": of_comparison(
        "p_adjusted", 1, **REPEATED
    ),
    "Test: Friedman, 10 tasks": of_comparison("friedman_p", 10, "holdout"),
    "Test: Nemenyi, any of three pairs": of_comparison("p_adjusted", 10, "holdout"),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", ev.UndefinedMetricWarning)
    print("| Method | Share of 1,000 data sets |\n|---|---|")
    for title, trial in TRIALS.items():
        if not sys.argv[1:] or any(word in title for word in sys.argv[1:]):
            share = np.mean([trial(np.random.default_rng([1, seed]), seed) for seed in range(1000)])
            print(f"| {title} | {share:.1%} |", flush=True)
