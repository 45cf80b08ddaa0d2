"""Values against scikit-learn's and SciPy's, on seeded random input."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax
from sklearn import metrics as sk

from evaluable import metrics as m
from support import assert_close, classification, no_warnings, softmax, weights_for

# One block, several blocks, and several chunks on the pool.
SIZES = pytest.mark.parametrize("rows", [200, 3000, 70_001])
WEIGHTED = pytest.mark.parametrize("weighted", [False, True])


@SIZES
@WEIGHTED
@pytest.mark.parametrize("classes", [2, 5, 40])
def test_labels(rows, weighted, classes):
    truth, logits = classification(rows, classes)
    response, w = logits.argmax(axis=1), {"sample_weight": weights_for(rows) if weighted else None}
    assert_close(m.accuracy(truth, response, **w), sk.accuracy_score(truth, response, **w))
    assert_close(m.accuracy(truth, logits=logits, **w), sk.accuracy_score(truth, response, **w))
    assert_close(m.zero_one_loss(truth, response, **w), sk.zero_one_loss(truth, response, **w))
    assert_close(m.mcc(truth, response, **w), sk.matthews_corrcoef(truth, response, **w))
    for normalize in (None, "true", "all"):
        assert_close(
            m.confusion_matrix(truth, response, normalize=normalize, **w),
            sk.confusion_matrix(truth, response, normalize=normalize, **w),
        )
    for average in ["macro", "micro", "weighted", None] + ["binary"] * (classes == 2):
        options = {"average": average, "zero_division": 0, **w}
        for name in ("precision", "recall", "f1"):
            assert_close(
                getattr(m, name)(truth, response, **options),
                getattr(sk, f"{name}_score")(truth, response, **options),
            )


@pytest.mark.parametrize("zero_division", [0, 1, np.nan])
@pytest.mark.parametrize("average", ["macro", "weighted", None])
def test_zero_division(zero_division, average):
    truth, response, options = (
        [0, 0, 1, 2, 2],
        [0, 3, 0, 2, 2],
        {"zero_division": zero_division, "average": average},
    )
    assert_close(
        m.precision(truth, response, **options), sk.precision_score(truth, response, **options)
    )
    assert_close(m.recall(truth, response, **options), sk.recall_score(truth, response, **options))


@SIZES
@WEIGHTED
@pytest.mark.parametrize("classes", [2, 5, 40])
def test_probabilities(rows, weighted, classes):
    truth, logits = classification(rows, classes)
    prob, w = softmax(logits), {"sample_weight": weights_for(rows) if weighted else None}
    forms = [{"y_proba": prob}, {"y_proba": np.asfortranarray(prob)}, {"logits": logits}]
    forms += [{"y_proba": prob[:, 1]}, {"logits": logits[:, 1] - logits[:, 0]}] * (classes == 2)
    for ours, theirs in ((m.log_loss, sk.log_loss), (m.brier, sk.brier_score_loss)):
        want = theirs(truth, prob, **w)
        for form in forms:
            assert_close(ours(truth, **form, **w), want)


def test_certain_probabilities_are_clipped_but_logits_are_not():
    truth, prob = [1, 0, 1, 0] * 9, np.array([0, 1, 1, 0.5] * 9, np.float32)
    assert_close(m.log_loss(truth, prob), sk.log_loss(truth, prob.astype(float)))
    logits = np.array([[900.0, -900, 0], [1, 2, -np.inf]])
    assert_close(
        m.log_loss([1, 0], logits=logits), -log_softmax(logits, axis=1)[[0, 1], [1, 0]].mean()
    )
    assert m.log_loss([0, 1], logits=[2000.0, np.inf]) == 1000


def test_a_tiny_log_loss_keeps_its_digits():
    prob = 1 - np.random.default_rng(0).random(5000) * 1e-12
    np.testing.assert_allclose(m.log_loss(np.ones(5000), prob), -np.log(prob).mean(), rtol=1e-13)


SCORES = {
    "probabilities": lambda x, rng: expit(x),
    "signed": lambda x, rng: x,
    "negative": lambda x, rng: -np.exp(-x),
    "ties": lambda x, rng: x.round(),
    "mostly zero": lambda x, rng: np.where(x > 1.5, x, rng.choice([0.0, -0.0], len(x))),
    "constant": lambda x, rng: np.full_like(x, 0.25),
    "adjacent floats": lambda x, rng: (x * 3).round() * 5e-324,
    "saturated": lambda x, rng: expit(12 * x + 20),
    "outliers": lambda x, rng: np.where(rng.random(len(x)) < 0.01, x * 1e300, 1 + x * 1e-12),
    "float32": lambda x, rng: expit(x).astype(np.float32),
    "integers": lambda x, rng: (x * 100).astype(np.int32),
}


@SIZES
@WEIGHTED
@pytest.mark.parametrize("shape", SCORES)
def test_two_class_ranks(rows, weighted, shape):
    truth, logits = classification(rows, 2)
    score, w = (
        SCORES[shape](logits[:, 1], np.random.default_rng(1)),
        {"sample_weight": weights_for(rows) if weighted else None},
    )
    # scikit-learn 1.10 rounds its sums to the type of the scores.
    wide = score.astype(float) if score.dtype == np.float32 else score
    assert_close(m.roc_auc(truth, score, **w), sk.roc_auc_score(truth, wide, **w))
    assert_close(
        m.average_precision(truth, score, **w), sk.average_precision_score(truth, wide, **w)
    )


@WEIGHTED
@pytest.mark.parametrize("classes", [3, 40])
@pytest.mark.parametrize("average", ["macro", "micro", "weighted", None])
def test_ranks_of_each_class_against_the_rest(weighted, classes, average):
    truth, logits = classification(1500, classes)
    prob, options = (
        softmax(logits),
        {"average": average, "sample_weight": weights_for(1500) if weighted else None},
    )
    want = sk.roc_auc_score(truth, prob, multi_class="ovr", **options)
    assert_close(m.roc_auc(truth, prob, **options), want)
    assert_close(m.roc_auc(truth, logits=logits + np.arange(1500)[:, None], **options), want)
    assert_close(
        m.average_precision(truth, prob, **options),
        sk.average_precision_score(truth, prob, **options),
    )


def test_logits_are_ranked_where_probabilities_saturate():
    assert m.roc_auc([0, 1, 0, 1], logits=[50.0, 60, -np.inf, np.inf]) == 1
    logits = [[900.0, 0, 0], [800, 0, -1], [-900, 0, 800]]
    assert m.roc_auc([0, 1, 2], logits=logits, average=None)[0] == 1


@SIZES
@WEIGHTED
@pytest.mark.parametrize("outputs", [(), (3,), (40,)])
def test_regression(rows, weighted, outputs):
    rng = np.random.default_rng(0)
    truth = rng.normal(5, 2, (rows, *outputs))
    response, w = truth + rng.normal(size=truth.shape), weights_for(rows) if weighted else None
    pairs = {
        m.mse: sk.mean_squared_error,
        m.rmse: sk.root_mean_squared_error,
        m.mae: sk.mean_absolute_error,
        m.r2: sk.r2_score,
    }
    for multioutput in ("uniform_average", "raw_values"):
        options = {"sample_weight": w, "multioutput": multioutput}
        for ours, theirs in pairs.items():
            assert_close(ours(truth, response, **options), theirs(truth, response, **options))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_the_weights_does_not_matter(scale):
    truth, logits = classification(300, 2)
    weights = weights_for(300)
    with no_warnings():
        for metric in (m.roc_auc, m.average_precision, m.mcc, m.f1, m.log_loss):
            assert_close(
                metric(truth, None, weights * scale, logits=logits),
                metric(truth, None, weights, logits=logits),
            )
