"""One job through every interface, small and large, on inputs that nothing was tuned to.

Each is beside what a scikit-learn user writes for it, with results checked equal. The model only
hands back its features, so that the times are the interface's own. Words as arguments pick jobs.
"""

import sys
import tempfile

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import metrics as sk
from sklearn import model_selection
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

import evaluable as ev
from table import race
from timing import machine, shown

NAMES = np.array(["ant", "bee", "cat", "dog", "eel"])
FOLDER = tempfile.TemporaryDirectory()


class Probabilities(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.array([False, True])
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X["p"], X["p"]])

    def predict(self, X):
        return np.asarray(X["p"] > 0.5)


class Labels(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = NAMES
        return self

    def predict(self, X):
        return np.asarray(X["p"], NAMES.dtype)


class Values(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        return np.asarray(X["p"])


def rare_event(rng, rows):
    truth = rng.permutation(rows) < max(rows // 50, 100)
    return truth, (rng.beta(0.5, 8, rows) + 0.1 * truth).clip(0, 1).round(3).astype(np.float32)


def animals(rng, rows):
    truth = rng.choice(5, rows, p=[0.4, 0.3, 0.1, 0.1, 0.1])
    return NAMES[truth], NAMES[np.where(rng.random(rows) < 0.7, truth, rng.integers(5, size=rows))]


def prices(rng, rows):
    truth = rng.lognormal(10, 2, rows)
    return truth, truth * rng.lognormal(0, 0.2, rows)


def macro_f1(truth, said):
    return sk.f1_score(truth, said, average="macro")


# The data, the model, our metric, scikit-learn's function, and the kind of prediction.
JOBS = {
    "ROC AUC of a rare event, tied float32": (
        rare_event,
        Probabilities,
        "roc_auc",
        sk.roc_auc_score,
        "prob",
    ),
    "Macro F1 of text labels": (animals, Labels, "f1_macro", macro_f1, "response"),
    "R2 of skewed values": (prices, Values, "r2", sk.r2_score, "response"),
}


def interfaces(job, rows):
    """For each, our call and scikit-learn's."""
    make, kind_of_model, metric, peer, kind = job
    rng = np.random.default_rng(rows)
    frame = pd.DataFrame(
        dict(zip("yp", make(rng, rows), strict=True)) | {"g": rng.integers(3, size=rows)}
    )
    X, y, p, model = frame[["p"]], frame["y"], frame["p"], kind_of_model().fit(None, None)
    frame.to_parquet(path := f"{FOLDER.name}/rows.parquet")
    folds, size = list(model_selection.KFold(3).split(X)), max(rows // 100, 100)
    function = ev.metrics.f1 if metric == "f1_macro" else getattr(ev.metrics, metric)
    options = {"average": "macro"} if metric == "f1_macro" else {}
    batches = [(y[at : at + size], p[at : at + size]) for at in range(0, rows, size)]
    scorer, resamples = sk.get_scorer(metric), 200 if rows < 10_000 else 3

    def streamed():
        stream = ev.Accumulator(metric)
        for truth, predicted in batches:
            stream.update(truth, **{kind: predicted})
        return stream.result()[metric]

    def sliced():
        stream = ev.Accumulator(metric)
        stream.update(y, **{kind: p}, by=frame["g"])
        return stream.slices()[metric]

    def by_sklearn():
        return model_selection.cross_val_score(model, X, y, cv=folds, scoring=metric)

    def bootstrapped():
        statistic = lambda rows: peer(y.to_numpy()[rows], p.to_numpy()[rows])  # noqa: E731
        stats.bootstrap(
            (np.arange(rows),),
            statistic,
            n_resamples=resamples,
            vectorized=False,
            method="percentile",
        )
        return peer(y, p)

    return {
        "Function": (lambda: function(y, p, **options), lambda: peer(y, p)),
        "`Accumulator`": (streamed, lambda: peer(*map(pd.concat, zip(*batches, strict=True)))),
        "Slices": (
            sliced,
            lambda: frame.groupby("g").apply(lambda part: peer(part["y"], part["p"])),
        ),
        "`bootstrap`": (
            lambda: ev.bootstrap(metric, y, **{kind: p}, n_resamples=resamples).iloc[0, 0],
            bootstrapped,
        ),
        "`evaluate`": (
            lambda: ev.Evaluator(model).evaluate(X, y, metrics=metric)[metric],
            lambda: scorer(model, X, y),
        ),
        "`resample`": (
            lambda: ev.resample(ev.Task(X, y), model, folds).score(metric)[metric],
            by_sklearn,
        ),
        "`cross_val_score`": (
            lambda: ev.cross_val_score(model, X, y, cv=folds, scoring=metric),
            by_sklearn,
        ),
        "`score_files`": (
            lambda: ev.score_files(path, "y", **{kind: "p"}, metrics=metric)[metric],
            lambda: peer(
                *(column for _, column in pd.read_parquet(path, columns=["y", "p"]).items())
            ),
        ),
    }


if __name__ == "__main__":
    jobs = {
        title: job
        for title, job in JOBS.items()
        if not sys.argv[1:] or any(word in title for word in sys.argv[1:])
    }
    columns, cells = [(title, rows) for title in jobs for rows in (1000, 500_000)], {}
    for title, rows in columns:
        for name, (ours, peer) in interfaces(jobs[title], rows).items():
            mine, _, _, ratio, *_ = race(ours, {"scikit-learn": peer}, 2, seconds=0.3)
            cells.setdefault(name, []).append(f"{shown(mine)}, {ratio}")
    print(
        f"{machine()}\n\n| | {' | '.join(f'{title}, {rows:,} rows' for title, rows in columns)} |"
    )
    print("|---" * (1 + len(columns)) + "|")
    for name, row in cells.items():
        print(f"| {name} | {' | '.join(row)} |")
