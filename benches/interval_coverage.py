"""How often the default 95% intervals of `ev.ci` cover the truth, and its 5% tests reject a null.

Each cell is the share of the data sets that got an interval, followed by the share that was refused
one if that is 1% or more. The truth is the metric of 4 million rows. Words as arguments pick cases,
and a number sets how many data sets there are. The bootstrap gets a quarter as many.
"""

import sys
import warnings

import numpy as np
from scipy.special import expit, ndtri, softmax

import evaluable as ev

SIZES = (30, 200, 5000)
DATA_SETS = 1000


def two_classes(share=0.4, auc=0.8, has_weights=False, groups=0):
    """Two equally good, calibrated models."""
    gap = np.sqrt(2) * ndtri(auc)

    def draw(rng, rows, is_population):
        truth, more = (rng.random(rows) < share) * 1, {}
        noise = 0.8 * rng.normal(size=rows) + 0.6 * rng.normal(size=(2, rows))
        if groups:
            count = rows if is_population else groups
            more["group"] = rng.integers(count, size=rows)
            effects = rng.normal(size=(2, count))[:, more["group"]]
            noise = np.sqrt(0.9) * noise + np.sqrt(0.1) * effects * (2 * truth - 1)
        if has_weights:
            more["sample_weight"] = rng.lognormal(size=rows)
        odds = gap * (noise + gap * (truth - 0.5)) + np.log(share / (1 - share))
        return truth, "prob", expit(odds), more

    return draw


def five_classes(rng, rows, is_population):
    truth = rng.choice(5, size=rows, p=[0.35, 0.25, 0.2, 0.12, 0.08])
    logits = rng.normal(size=(2, rows, 5)) + 1.5 * np.eye(5)[truth]
    return truth, "prob", softmax(1.5 * logits, axis=2), {"classes": range(5)}


def numbers(tail=None, has_weights=False, groups=0):
    """The errors are normal, or Student's with `tail` degrees of freedom."""

    def draw(rng, rows, is_population):
        signal, more = rng.normal(size=rows) * 1.5, {}
        errors = rng.normal(size=(3, rows)) if tail is None else rng.standard_t(tail, (3, rows))
        if groups:
            count = rows if is_population else groups
            more["group"] = rng.integers(count, size=rows)
            errors = errors + 0.5 * rng.normal(size=(3, count))[:, more["group"]]
        if has_weights:
            more["sample_weight"] = rng.lognormal(size=rows)
        return signal + errors[0], "response", signal + 0.5 * errors[1:], more

    return draw


def queries(rng, rows, is_population):
    """A row of the table is a query of eight documents here."""
    relevance = rng.choice(3, size=8 * rows // (8 if is_population else 1), p=[0.7, 0.2, 0.1])
    scores = relevance + rng.normal(size=(2, len(relevance)))
    return relevance, "score", scores, {"query": np.arange(len(relevance)) // 8}


OF_TWO = ["accuracy", "precision", "recall", "f1", "mcc", "roc_auc", "average_precision"]
OF_TWO += ["log_loss", "brier"]
OF_FIVE = ["accuracy", "f1_macro", "balanced_accuracy", "cohen_kappa", "roc_auc", "log_loss"]
OF_NUMBERS = ["rmse", "mae", "bias", "r2", "pearson"]
CASES = {
    "Two classes": (two_classes(), [*OF_TWO, "positive_likelihood_ratio"]),
    "Two classes, by bootstrap": (two_classes(), ["d2_brier", "ks"]),
    "1% positives": (two_classes(share=0.01, auc=0.95), OF_TWO),
    "AUC 0.99": (two_classes(auc=0.99), OF_TWO),
    "Two classes, uneven weights": (two_classes(has_weights=True), OF_TWO),
    "Two classes, 10 groups": (two_classes(groups=10), OF_TWO),
    "Five classes": (five_classes, OF_FIVE),
    "Normal errors": (numbers(), OF_NUMBERS),
    "Normal errors, by bootstrap": (numbers(), ["medae", "spearman"]),
    "Heavy tails": (numbers(tail=3), OF_NUMBERS),
    "Numbers, uneven weights": (numbers(has_weights=True), OF_NUMBERS),
    "Numbers, 10 groups": (numbers(groups=10), OF_NUMBERS),
    "Queries": (queries, ["ndcg", "mrr"]),
}


def truths(draw, metrics):
    truth, kind, (model, _), more = draw(np.random.default_rng(0), 4_000_000, True)
    stream = ev.Accumulator(metrics, more.get("classes"))
    stream.update(truth, **{kind: model}, query=more.get("query"))
    return np.array([stream.result()[each] for each in metrics])


def shares(draw, metrics, rows, true_values, data_sets):
    """Returns by metric the shares that cover, that are refused, and that reject."""
    covered, rejected = [], []
    for seed in range(data_sets):
        truth, kind, (model, other), more = draw(np.random.default_rng([rows, seed]), rows, False)
        one = ev.ci(metrics, truth, **{kind: model}, **more, seed=seed)
        lower, upper = one["lower"].to_numpy(), one["upper"].to_numpy()
        is_inside = (lower <= true_values) & (true_values <= upper)
        covered.append(np.where(np.isnan(lower + upper), np.nan, is_inside))
        both = ev.ci(metrics, truth, **{kind: model}, baseline=other, **more, seed=seed)
        p_values = both["p_value"].to_numpy()
        rejected.append(np.where(np.isnan(p_values), np.nan, p_values < 0.05))
    return np.nanmean(covered, 0), np.isnan(covered).mean(0), np.nanmean(rejected, 0)


def cell(covered, refused):
    if refused > 0.95:
        return "refused"
    return f"{covered:.1%}" + (f" ({refused:.0%})" if refused >= 0.01 else "")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    words = [word for word in sys.argv[1:] if not word.isdigit()]
    data_sets = next((int(word) for word in sys.argv[1:] if word.isdigit()), DATA_SETS)
    print(
        "| Data | Metric | 30 rows | 200 rows | 5,000 rows | Test, at worst |\n" + "|---" * 6 + "|"
    )
    for title, (draw, metrics) in CASES.items():
        if words and not any(word in title for word in words):
            continue
        true_values = truths(draw, metrics)
        count = data_sets // 4 if "bootstrap" in title else data_sets
        found = np.array([shares(draw, metrics, rows, true_values, count) for rows in SIZES])
        for metric, (covered, refused, rejected) in zip(metrics, found.T, strict=True):
            worst = np.nanmax(rejected[refused <= 0.95])
            cells = " | ".join(map(cell, covered, refused, strict=True))
            print(f"| {title} | `{metric}` | {cells} | {worst:.1%} |", flush=True)
