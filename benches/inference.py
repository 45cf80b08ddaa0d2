"""Intervals, slices and plots, each beside its peers in this one run. Words as arguments pick rows.

Bootstraps draw different resamples, so their ends are checked to agree within a fifth of the width.
"""

import io
import os

import numpy as np
import polars as pl
import polars_ds as pds
import rapidstats
from matplotlib.figure import Figure
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import evaluable as ev
from table import binary, main, race, row
from timing import best_times, shown

# With the usual stacks, the threads of rapidstats overflow on 1,000 Poisson resamples.
os.environ["RUST_MIN_STACK"] = str(1 << 28)
ROWS = 100_000
CONFUSION = {
    "accuracy": "acc",
    "balanced_accuracy": "balanced_accuracy",
    "precision": "precision",
    "recall": "tpr",
    "specificity": "tnr",
    "npv": "npv",
    "f1": "fbeta",
    "mcc": "mcc",
    "jaccard": "threat_score",
    "diagnostic_odds_ratio": "dor",
}


def bootstrap_row(title, metrics, name, make, target=10, samplings=("multinomial",)):
    """`make` gives the truth and our keywords. `samplings` are those that may be the quickest."""

    @row(f"1,000 bootstraps of 100,000 rows: {title}")
    def _():
        truth, given = make()
        columns = [pl.Series(each) for each in (truth, *given.values())]
        weights = {"sample_weight": columns.pop()} if "sample_weight" in given else {}
        ends = {}

        def ours():
            found = ev.bootstrap(metrics, truth, **given, seed=1)
            ends["ours"] = found[["lower", "upper"]].to_numpy()

        def peer(sampling):
            method = getattr(rapidstats.Bootstrap(1000, seed=1, sampling_method=sampling), name)
            found = method(*columns, **weights)
            each = [getattr(found, CONFUSION[m]) for m in metrics] if metrics[1:] else [found]
            ends[sampling] = np.array(each)[:, ::2]

        mine = best_times({"ours": ours})["ours"]
        times = best_times(
            {s: lambda s=s: peer(s) for s in samplings},
            0,
            3 if target == 10 and not samplings[1:] else 1,
        )
        mine = min(mine, best_times({"ours": ours})["ours"])
        # Our lower end of KS is corrected for bias, and the peer's is not.
        compared = slice(1, None) if "ks" in metrics else slice(None)
        for sampling in samplings:
            gaps = abs(ends["ours"] - ends[sampling])[:, compared]
            assert (gaps < np.diff(ends["ours"]) / 5).all(), ends
        best = min(times, key=times.get)
        ratio = times[best] / mine
        return (
            mine,
            f"rapidstats, {best}",
            times[best],
            f"{ratio:.0f}x",
            f"{target}x",
            ratio >= target,
        )


def scores(kind, change=lambda prob: prob, **others):
    truth, prob = binary(ROWS)
    return truth.astype(bool), {kind: change(prob), **others}


def values():
    truth, noise = np.random.default_rng(0).normal(size=(2, ROWS))
    return truth, {"response": truth + noise}


BOTH = ("multinomial", "poisson")
WEIGHTS = np.random.default_rng(1).exponential(size=ROWS)
bootstrap_row("ROC AUC", ["roc_auc"], "roc_auc", lambda: scores("score"), 50, BOTH)
bootstrap_row(
    "ROC AUC, weighted",
    ["roc_auc"],
    "roc_auc",
    lambda: scores("score", sample_weight=WEIGHTS),
    10,
    BOTH,
)
bootstrap_row(
    "ROC AUC, 100 distinct float32",
    ["roc_auc"],
    "roc_auc",
    lambda: scores("score", lambda p: p.round(2).astype(np.float32)),
    10,
    BOTH,
)
bootstrap_row(
    "average precision",
    ["average_precision"],
    "average_precision",
    lambda: scores("score"),
    10,
    BOTH,
)
bootstrap_row("KS", ["ks"], "max_ks", lambda: scores("score"), 10, BOTH)
bootstrap_row("Brier", ["brier"], "brier_loss", lambda: scores("prob"))
bootstrap_row(
    "ten rates of a confusion matrix",
    list(CONFUSION),
    "confusion_matrix",
    lambda: scores("response", lambda p: p > 0.5),
)
bootstrap_row("mean", ["mean"], "mean", lambda: (values()[0], {}))
bootstrap_row("MSE", ["mse"], "mean_squared_error", values)
bootstrap_row("RMSE", ["rmse"], "root_mean_squared_error", values)
bootstrap_row("R2", ["r2"], "r2", values)


def slices_row(title, make, target):
    @row(f"ROC AUC and log loss of 10M rows, by {title}")
    def _():
        truth, prob = binary(10**7)
        by = make(np.random.default_rng(2), 10**7)
        frame = pl.DataFrame({"y": truth.astype(np.uint32), "p": prob, "by": by})
        both = [
            pds.query_roc_auc("y", "p").alias("auc"),
            pds.query_log_loss("y", "p").alias("loss"),
        ]

        def ours():
            stream = ev.Accumulator(["roc_auc", "log_loss"])
            stream.update(truth, prob=prob, by=by)
            return stream.slices()[["roc_auc", "log_loss"]].to_numpy()

        def peer():
            return frame.group_by("by").agg(both).sort("by").drop("by").to_numpy()

        return race(ours, {"polars-ds": peer}, target)


slices_row("1,000 slices", lambda rng, rows: rng.integers(1000, size=rows), 8)
slices_row("1,000 skewed slices", lambda rng, rows: rng.zipf(1.2, rows) % 1000, 2)
slices_row(
    "1,000 slices of text",
    lambda rng, rows: pl.Series([f"shop {i}" for i in range(1000)]).gather(
        rng.integers(1000, size=rows)
    ),
    2,
)
slices_row(
    "100,000 slices of large ids", lambda rng, rows: rng.integers(100_000, size=rows) << 30, 2
)


def cost_row(title, metrics, make):
    """The cost of intervals over that of the scores alone."""

    @row(f"With intervals, 10M rows: {title}")
    def _():
        truth, given = make()

        def scores_alone():
            stream = ev.Accumulator(metrics)
            stream.update(truth, **given)
            if "by" in given:
                return stream.slices()[metrics].to_numpy().ravel()
            return list(stream.result().values())

        def ours():
            return ev.ci(metrics, truth, **given)["estimate"].to_numpy()

        np.testing.assert_allclose(ours(), scores_alone(), rtol=1e-12)
        times = best_times({"ours": ours, "alone": scores_alone}, 2.0)
        cost = times["ours"] / times["alone"]
        return (
            times["ours"],
            "scores alone",
            times["alone"],
            f"{cost:.2f}x",
            "2x at most",
            cost <= 2,
        )


def probabilities(slices=0, is_weighted=False):
    (truth, prob), rng = binary(10**7), np.random.default_rng(2)
    given = {"by": rng.integers(slices, size=10**7)} if slices else {}
    given |= {"sample_weight": rng.exponential(size=10**7)} if is_weighted else {}
    return truth, {"prob": prob, **given}


def quantities():
    truth, noise = np.random.default_rng(0).normal(size=(2, 10**7))
    return truth, {"response": truth + noise}


AUC_AND_LOSS = ["roc_auc", "log_loss"]
cost_row("ROC AUC and log loss", AUC_AND_LOSS, probabilities)
cost_row("the same, weighted", AUC_AND_LOSS, lambda: probabilities(is_weighted=True))
cost_row("the same, by 1,000 slices", AUC_AND_LOSS, lambda: probabilities(slices=1000))
cost_row("average precision", ["average_precision"], probabilities)
cost_row("accuracy and F1", ["accuracy", "f1"], probabilities)
cost_row("log loss", ["log_loss"], probabilities)
cost_row("RMSE", ["rmse"], quantities)
cost_row("R2", ["r2"], quantities)
cost_row("Pearson's correlation", ["pearson"], quantities)


@row("With intervals, 10M rows: the difference of two ROC AUCs")
def _():
    truth, prob = binary(10**7)
    other = prob + np.random.default_rng(2).normal(size=10**7) / 10

    def ours():
        return ev.ci("roc_auc", truth, score=prob, baseline=other)["estimate"].item()

    def one():
        return ev.metrics.roc_auc(truth, prob)

    np.testing.assert_allclose(ours(), one() - ev.metrics.roc_auc(truth, other), rtol=1e-9)
    times = best_times({"ours": ours, "one": one}, 4.0)
    cost = times["ours"] / times["one"]
    return times["ours"], "one ROC AUC", times["one"], f"{cost:.1f}x", "6x at most", cost <= 6


@row("A ROC curve of 10M rows, drawn to PNG")
def _():
    def draw(rows):
        figure = Figure()
        ev.plots.roc(*binary(rows), ax=figure.add_subplot())
        figure.savefig(io.BytesIO())

    times = best_times({"all": lambda: draw(10**7), "few": lambda: draw(100)})
    return times["all"], "100 rows", times["few"], shown(times["all"]), "1 s", times["all"] < 1


@row("A report of three learners on 5,000 rows, by ten slices")
def _():
    features, truth = make_classification(5000, flip_y=0.2, random_state=0)
    learners = [GaussianNB(), LogisticRegression(), DecisionTreeClassifier(max_depth=4)]
    bmr = ev.benchmark(ev.benchmark_grid(ev.Task(features, truth), learners, ev.rsmp("cv")), seed=1)
    works = {"sliced": lambda: bmr.report(by=np.arange(5000) % 10), "whole": bmr.report}
    times = best_times(works, 3.0)
    seconds = times["sliced"]
    return seconds, "no slices", times["whole"], shown(seconds), "1 s", seconds < 1


if __name__ == "__main__":
    main()
