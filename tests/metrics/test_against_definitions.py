"""Metrics that no reference library has, against their definitions in plain NumPy."""

from itertools import permutations

import numpy as np
import pytest

from evaluable import metrics as m
from support import assert_close, classification, no_warnings, softmax, weights_for

CASES = pytest.mark.parametrize(
    ("rows", "digits"), [(200, 1), (200, 12), (70_001, 2), (70_001, 12)]
)
WEIGHTED = pytest.mark.parametrize("weighted", [False, True])


def same(got, want):
    assert_close(got, want, 1e-10)


def binary(rows, digits, weighted):
    """Truth, probabilities and weights as the metrics take them, then weights as numbers."""
    truth, logits = classification(rows, 3)
    weights = weights_for(rows) if weighted else None
    given = (truth == 1).astype(int), softmax(logits)[:, 1].round(digits), weights
    return given, weights if weighted else np.ones(rows)


def sweep(truth, prob, w):
    """The falling scores, and tp, fp, fn and tn with none, one, two... of them positive."""
    scores, place = np.unique(-prob[w > 0], return_inverse=True)
    tp, fp = (np.r_[0, np.bincount(place, (w * (truth == c))[w > 0]).cumsum()] for c in (1, 0))
    return -scores, tp, fp, tp[-1] - tp, fp[-1] - fp


@CASES
@WEIGHTED
@pytest.mark.parametrize("target", [0, 0.37, 0.9, 1])
def test_operating_points(rows, digits, weighted, target):
    given, w = binary(rows, digits, weighted)
    _, tp, fp, fn, tn = sweep(*given[:2], w)
    recall, specificity, precision = tp / (tp + fn), tn / (tn + fp), tp[1:] / (tp + fp)[1:]

    def best(values, rates):
        return values[rates >= target - 1e-13].max(initial=0)

    same(m.sensitivity_at_specificity(*given, specificity=target), best(recall, specificity))
    same(m.specificity_at_sensitivity(*given, sensitivity=target), best(specificity, recall))
    same(m.precision_at_recall(*given, recall=target), best(precision, recall[1:]))
    same(m.recall_at_precision(*given, precision=target), best(recall[1:], precision))


@CASES
@WEIGHTED
def test_best_threshold(rows, digits, weighted):
    given, w = binary(rows, digits, weighted)
    scores, tp, fp, fn, tn = sweep(*given[:2], w)
    total = w.sum()
    chance = ((tp + fp) * (tp + fn) + (tn + fn) * (tn + fp)) / total**2
    with no_warnings():
        values = {
            "f1": 2 * tp / (2 * tp + fp + fn),
            "fbeta": 5 * tp / (5 * tp + fp + 4 * fn),
            "jaccard": tp / (tp + fp + fn),
            "accuracy": (tp + tn) / total,
            "balanced_accuracy": (tp / (tp + fn) + tn / (tn + fp)) / 2,
            "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
            "cohen_kappa": ((tp + tn) / total - chance) / (1 - chance),
        }
    for name, value in values.items():
        options = {"beta": 2} if name == "fbeta" else {}
        at = np.argmax(value >= np.nanmax(value) - 1e-13)
        threshold, top = m.best_threshold(*given, metric=name, **options)
        same([threshold, top], [(scores[at - 1] + scores[at]) / 2, value[at]])
        options |= {"prob": given[1], "sample_weight": given[2], "threshold": threshold}
        same(getattr(m, name)(given[0], **options), top)


@CASES
@WEIGHTED
def test_rates_at_thresholds(rows, digits, weighted):
    (truth, prob, weights), w = binary(rows, digits, weighted)
    cuts = [0.7, 0.1, 0.5, 0.3, 0.5]
    above = prob > np.array(cuts)[:, None]
    tp, fp, fn, tn = ((side & (truth == c)) @ w for side in (above, ~above) for c in (1, 0))
    for metric, want in {
        m.true_positives: tp,
        m.false_positives: fp,
        m.false_negatives: fn,
        m.true_negatives: tn,
        m.precision: tp / (tp + fp),
        m.recall: tp / (tp + fn),
        m.f1: 2 * tp / (2 * tp + fp + fn),
        m.jaccard: tp / (tp + fp + fn),
        m.specificity: tn / (tn + fp),
        m.npv: tn / (tn + fn),
        m.false_positive_rate: fp / (tn + fp),
        m.false_negative_rate: fn / (tp + fn),
        m.false_discovery_rate: fp / (tp + fp),
        m.false_omission_rate: fn / (tn + fn),
        m.selection_rate: above @ w / w.sum(),
    }.items():
        same(metric(truth, prob=prob, sample_weight=weights, thresholds=cuts), want)
        same(metric(truth, score=prob, sample_weight=weights, thresholds=cuts), want)
        same(metric(truth, prob=prob, sample_weight=weights, threshold=cuts[0]), want[0])


def bin_of(prob, w, bins, strategy):
    """A uniform bin holds its upper edge. A quantile bin goes by the weight below a score."""
    if strategy == "uniform":
        return np.searchsorted(np.arange(1, bins) / bins, prob)
    _, tie = np.unique(prob, return_inverse=True)
    below = np.r_[0, np.bincount(tie, w).cumsum()][tie]
    return np.minimum((below / w.sum() * bins + 1e-9).astype(int), bins - 1)


def calibration_error(hit, prob, w, **options):
    place = bin_of(prob, w, **options)
    return np.abs(np.bincount(place, w * (hit - prob))).sum() / w.sum()


@CASES
@WEIGHTED
@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_calibration(rows, digits, weighted, strategy):
    (truth, prob, weights), w = binary(rows, digits, weighted)
    same(m.predicted_over_observed(truth, prob, weights), (w @ prob) / (w @ truth))
    classes, logits = classification(rows, 4)
    matrix = softmax(logits)
    for bins in (10, 15):
        options = {"bins": bins, "strategy": strategy}
        same(m.ece(truth, prob, weights, **options), calibration_error(truth, prob, w, **options))
        want = calibration_error(matrix.argmax(axis=1) == classes, matrix.max(axis=1), w, **options)
        same(m.ece(classes, matrix, weights, **options), want)
        sums = np.array([np.bincount(bin_of(prob, w, **options), w * x) for x in (1, truth, prob)])
        sums = sums[:, sums[0] > 0]
        same(m.calibration_curve(truth, prob, weights, **options), sums[1:] / sums[0])


@CASES
@WEIGHTED
def test_errors(rows, digits, weighted):
    truth, response = np.random.default_rng(0).normal(5, 1, (2, rows)).round(digits)
    w = np.arange(rows) % 4 if weighted else np.ones(rows, int)
    given, error = (truth, response, w if weighted else None), (response - truth).repeat(w)
    for q in (0, 0.25, 0.5, 0.937, 1):
        want = np.quantile(np.abs(error), q, method="averaged_inverted_cdf")
        same(m.absolute_error_quantile(*given, q=q), want)
    same(m.bias(*given), error.mean())
    same(m.sse(*given), error @ error)
    same(m.sae(*given), np.abs(error).sum())
    same(m.smape(*given), np.mean(2 * np.abs(error) / (truth + response).repeat(w)))


@pytest.mark.parametrize("k", [1, 2, 4])
def test_queries_average_over_the_orders_of_ties(k):
    rng = np.random.default_rng(0)
    truth, score = rng.integers(0, 2, (30, 5)), rng.integers(0, 3, (30, 5))
    truth[np.arange(30), rng.integers(0, 5, 30)] = 1
    orders, places, values = np.array(list(permutations(range(5)))), np.arange(1, k + 1), []
    for relevant, scores in zip(truth, score, strict=True):
        hits = relevant[orders[(np.diff(scores[orders]) <= 0).all(axis=1)]][:, :k]
        by_order = [
            (hits / places).max(axis=1),
            (hits * hits.cumsum(axis=1) / places).sum(axis=1) / min(k, relevant.sum()),
            hits.sum(axis=1) / k,
            hits.sum(axis=1) / relevant.sum(),
        ]
        values.append(np.mean(by_order, axis=1))
    metrics = (m.mrr, m.average_precision_at_k, m.precision_at_k, m.recall_at_k)
    for metric, want in zip(metrics, np.mean(values, axis=0), strict=True):
        same(metric(truth.ravel(), score.ravel(), k=k, query=np.arange(30).repeat(5)), want)
