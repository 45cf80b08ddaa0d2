"""Streams against the values that TensorFlow's streaming metrics computed."""

from contextlib import nullcontext
from itertools import pairwise

import numpy as np
import pytest

import evaluable as ev
from support import reference

STREAMS, EDGES = reference("tf_metrics"), reference("tf_metric_edges")

# By metric, or by metric and case.
NO_COUNTERPART = {
    "streaming_concat": "it collects its input, and is not a metric",
    ("recall_at_k", "label out of range counts as a miss"): "such a label has no column to mark",
}

# Where the rules here give another answer than TensorFlow's.
OUR_ANSWER = {
    ("mean", "no rows"): np.nan,
    ("mean", "all weights zero"): np.nan,
    ("mean", "nan value"): ValueError,
    ("precision", "nothing predicted positive"): np.nan,
    ("precision_at_thresholds", "nothing predicted positive"): [np.nan],
    ("recall", "no positive label"): np.nan,
    ("streaming_false_negative_rate", "no positive label"): np.nan,
    ("streaming_false_positive_rate", "no negative label"): np.nan,
    ("f1_score", "no positive label"): np.nan,
    ("cohen_kappa", "one class on both sides"): np.nan,
    ("precision_at_k", "class_id out of range"): ValueError,
    ("recall_at_k", "class_id out of range"): ValueError,
    ("average_precision_at_k", "all weights zero"): np.nan,
}

# What the message of each error names.
BLAMED = {
    "nan value": "y_true, row 8",
    "values [n,3], weights [3]": "sample_weight",
    "weights of another length": "sample_weight",
    "labels of another length": "response",
    "score above 1": "prob, row 0",
    "nan score": "prob, row 7",
    "unknown curve": "curve",
    "unknown summation": "summation",
    "target outside [0,1]": "specificity",
    "label out of range": "y_true, row 3",
    "k above the class count": r"\bk\b",
    "class_id out of range": "column",
}

RATES = {
    name: name
    for name in (
        *("true_positives", "true_negatives", "false_positives", "false_negatives"),
        *("precision", "recall"),
    )
} | {f"streaming_{name}": name for name in ("false_positive_rate", "false_negative_rate")}
OF_CELLS = {
    "mean": "mean",
    "count": "count",
    "percentage_below": "fraction_below",
    "mean_absolute_error": "mae",
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
    "streaming_covariance": "covariance",
    "streaming_pearson_correlation": "pearson",
}
# With a weight for each row, their mean over columns is their value over cells.
MEANS = ("mean", "percentage_below", "mean_absolute_error", "mean_squared_error")
OF_CLASSES = ("accuracy", "cohen_kappa", "mean_iou", "mean_per_class_accuracy")
AT_K = {
    "precision_at_k": "precision_at_k",
    "precision_at_top_k": "precision_at_k",
    "sparse_precision_at_k": "precision_at_k",
    "recall_at_k": "recall_at_k",
    "recall_at_top_k": "recall_at_k",
    "streaming_recall_at_k": "recall_at_k",
    "average_precision_at_k": "average_precision_at_k",
    "sparse_average_precision_at_k": "average_precision_at_k",
    "streaming_sparse_average_precision_at_top_k": "average_precision_at_k",
}
SUMMATIONS = {"trapezoidal": "interpolation", "careful_interpolation": "interpolation"}
ARGUMENTS = {
    "values": "truth",
    "labels": "truth",
    "boolean_labels": "truth",
    "predictions": "predicted",
    "scores": "predicted",
    "predictions_idx": "predicted",
    "top_k_predictions": "predicted",
    "weights": "weights",
}


def name_of(case):
    return case["metric"].rpartition(".")[2]


def stream(measure, batches, kind="response", classes=None):
    accumulator = ev.Accumulator({"value": measure}, classes=classes)
    for truth, predicted, weights in batches:
        accumulator.update(truth, **{kind: predicted}, sample_weight=weights)
    return accumulator.result()["value"]


def cells(truth, predicted, weights):
    """TensorFlow pools the cells of a matrix, and spreads the weights over them."""
    if truth.ndim == 1:
        scalar = weights is not None and weights.ndim == 0
        return truth, predicted, np.full(len(truth), weights) if scalar else weights
    if weights is not None:
        if weights.ndim == 1 and len(weights) != len(truth):
            return truth, predicted, weights
        weights = np.broadcast_to(weights.reshape(len(weights), -1), truth.shape)
    return tuple(None if part is None else part.ravel() for part in (truth, predicted, weights))


def grid(params):
    count = params.get("num_thresholds", 200)
    return np.r_[-1e-7, np.arange(1, count - 1) / (count - 1), 1 + 1e-7]


def snapped(batches, edges):
    """Each score becomes the number of edges below it."""
    return [(truth, np.searchsorted(edges, score), w) for truth, score, w in batches]


def at_k(name, params, batches):
    k, lists = params.get("k"), []
    for labels, predicted, weights in batches:
        score = predicted
        if name.endswith("top_k"):
            k, score = predicted.shape[1], np.zeros((len(labels), 7))
            np.put_along_axis(score, predicted, np.arange(k, 0, -1), axis=1)
        marks = (labels.reshape(len(labels), -1, 1) == np.arange(score.shape[1])).any(axis=1)
        lists.append((labels if labels.ndim == 1 else marks, score, weights))
    column = {"column": params["class_id"]} if "class_id" in params else {}
    return stream(ev.msr(AT_K[name], k=k, **column), lists, "score")


def ours(name, params, batches):
    """What a TensorFlow metric is here, after these batches of (truth, prediction, weights)."""

    def rate(key, thresholds, **options):
        # A threshold outside 0 to 1 suits only scores.
        kind = "prob" if min(thresholds) >= 0 and max(thresholds) <= 1 else "score"
        return stream(ev.msr(key, thresholds=list(thresholds), **options), batches, kind)

    if name in OF_CELLS:
        limit = {"limit": params["threshold"]} if params else {}
        if not (name in MEANS and all(w is None or w.size == len(x) for x, _, w in batches)):
            batches = [cells(*batch) for batch in batches]
        return stream(ev.msr(OF_CELLS[name], **limit), batches)
    if name in RATES:
        return stream(RATES[name], batches)
    if name.removesuffix("_at_thresholds") in RATES:
        return rate(RATES[name.removesuffix("_at_thresholds")], params["thresholds"])
    if name in OF_CLASSES:
        return stream(name, batches, classes=range(params["num_classes"]) if params else None)
    if name in AT_K:
        return at_k(name, params, batches)
    match name:
        case "mean_tensor":
            # A batch is one row with an output for each cell, and each cell has its own weights.
            values = np.array([batch[0] for batch in batches])
            weights = np.array([np.ones_like(x) if w is None else w for x, _, w in batches])
            means = np.empty(values.shape[1:])
            for i, j in np.ndindex(means.shape):
                rows = zip(values[:, i, j], weights[:, i, j], strict=True)
                means[i, j] = stream("mean", [([x], None, [w]) for x, w in rows])
            return means
        case "mean_cosine_distance" | "streaming_mean_cosine_distance":
            # TensorFlow takes the dot product for the cosine. A last coordinate that the other
            # side lacks keeps that product, and brings both sides to a length of 2.
            def padded(rows, side):
                rest = np.sqrt(4 - (rows**2).sum(axis=1, keepdims=True))
                return np.c_[rows, rest * np.eye(2)[side]]

            longer = [(padded(a, 0), padded(b, 1), w) for a, b, w in batches]
            return 1 - 4 * (1 - stream("cosine_distance", longer))
        case "auc":
            method = params.get("summation_method", "trapezoidal")
            options = {"curve": params.get("curve", "ROC").lower()}
            options["summation"] = SUMMATIONS.get(method, method)
            if "thresholds" in params:
                options["thresholds"] = params["thresholds"]
            if "num_thresholds" in params:
                options["bins"] = params["num_thresholds"] - 1
            return stream(ev.msr("binned_auc", **options), batches, "prob")
        case "streaming_dynamic_auc":
            return stream("roc_auc", batches, "score")
        case "auc_using_histogram":
            binned = [
                (a, np.minimum(b * params["nbins"] // 1, params["nbins"] - 1), w)
                for a, b, w in batches
            ]
            return stream("roc_auc", binned, "score")
        case "auc_with_confidence_intervals":
            options = {"confidence": params["alpha"], "logit": params["logit_transformation"]}
            interval = stream(
                ev.msr("roc_auc_interval", frequency_weights=True, **options), batches, "score"
            )
            return dict(zip(("auc", "lower", "upper"), interval, strict=True))
        case "streaming_curve_points":
            if params["curve"] == "ROC":
                return np.c_[rate("fpr", grid(params)), rate("recall", grid(params))]
            precision = rate("precision", grid(params), zero_division=1)
            return np.c_[rate("recall", grid(params)), precision]
        case "precision_recall_at_equal_thresholds":
            cuts = np.linspace(0, 1, params["num_thresholds"])
            keys = {
                key: f"classif.{key}" for key in ("tp", "fp", "tn", "fn", "precision", "recall")
            }
            # Here a score that equals a threshold is positive.
            below = np.nextafter(cuts, -1)
            values = {field: rate(key, below, zero_division=0) for field, key in keys.items()}
            return values | {"thresholds": cuts}
        case "f1_score":
            return stream("best_threshold", snapped(batches, grid(params)), "score")[1]
        case "precision_at_recall":
            # TensorFlow reads the highest threshold that reaches the recall, not the best one.
            curve = stream("precision_recall_curve", snapped(batches, grid(params)), "score")
            return curve[0][curve[1] >= params["target_recall"]][-1]
        case "recall_at_precision":
            measure = ev.msr(name, precision=params["precision"])
            return stream(measure, snapped(batches, grid(params)), "score")
        case "sensitivity_at_specificity":
            return stream(ev.msr(name, **params), snapped(batches, grid(params)), "score")
    raise LookupError(f"{name} has no translation")


def array(values):
    values = np.array(values)
    return values.astype(float) if values.dtype.kind == "U" else values


def as_batch(arguments):
    named = {ARGUMENTS[name]: array(values) for name, values in arguments.items()}
    return named["truth"], named.get("predicted"), named.get("weights")


def batches_of(case):
    dataset = STREAMS["datasets"][case["dataset"]]
    ends = np.cumsum([0, *dataset["batch_sizes"]])
    return [
        as_batch({name: dataset["columns"][of][start:end] for name, of in case["inputs"].items()})
        for start, end in pairwise(ends)
    ]


def assert_agrees(got, want, file):
    if isinstance(want, dict):
        assert got.keys() == want.keys()
        got, want = [got[key] for key in want], list(want.values())
    assert np.shape(got) == np.shape(want)
    tolerance = file["tolerance"]
    np.testing.assert_allclose(got, array(want), rtol=tolerance["rtol"], atol=tolerance["atol"])


def excuses(case):
    return {name_of(case), (name_of(case), case.get("what"))} & NO_COUNTERPART.keys()


def each(cases):
    return pytest.mark.parametrize(
        "case",
        [case for case in cases if not excuses(case)],
        ids=lambda case: f"{name_of(case)}-{case.get('dataset') or case['what']}-",
    )


SOUND_STREAMS = [case for case in STREAMS["cases"] if not case.get("quirk")]
SOUND_EDGES = [case for case in EDGES["cases"] if not case["trap"]]


@each(SOUND_STREAMS)
def test_streams(case):
    name, params, batches = name_of(case), case["params"], batches_of(case)
    want, expected = case["value"], nullcontext()
    if name == "precision_at_thresholds":
        # Where no score is above the threshold, TensorFlow's 0 is undefined here.
        top = max(score[slice(None) if w is None else w > 0].max() for _, score, w in batches)
        want = np.where(np.array(params["thresholds"]) >= top, np.nan, want)
        expected = pytest.warns(ev.UndefinedMetricWarning)
    with expected:
        assert_agrees(ours(name, params, batches), want, STREAMS)
    for seen, value in enumerate(case.get("value_after_each_batch", []), 1):
        if name == "mean_per_class_accuracy":
            # TensorFlow scores a class that has not occurred yet as 0. Here it is left out.
            truths = [truth if w is None else truth[w > 0] for truth, _, w in batches[:seen]]
            value *= params["num_classes"] / len(set(np.concatenate(truths)))
        assert_agrees(ours(name, params, batches[:seen]), value, STREAMS)


@each(SOUND_EDGES)
def test_edges(case):
    name, batches = name_of(case), list(map(as_batch, case["batches"]))
    want = OUR_ANSWER.get((name, case["what"]), case.get("value", ValueError))
    if want is ValueError:
        with pytest.raises(ValueError, match=BLAMED[case["what"]]):
            ours(name, case["params"], batches)
        return
    undefined = np.isnan(array(want)).any()
    with pytest.warns(ev.UndefinedMetricWarning) if undefined else nullcontext():
        got = ours(name, case["params"], batches)
    assert_agrees(got, want, EDGES)


def test_only_the_listed_cases_are_left_out():
    cases = SOUND_STREAMS + SOUND_EDGES
    left_out = [excuses(case) for case in cases if excuses(case)]
    assert set().union(*left_out) == NO_COUNTERPART.keys()
    assert len(left_out) == 3
    assert OUR_ANSWER.keys() <= {(name_of(case), case["what"]) for case in SOUND_EDGES}
