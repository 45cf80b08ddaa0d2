"""The catalogue and its options against scikit-learn and SciPy, on seeded random input."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cosine
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from evaluable import metrics as m
from support import assert_close, classification, no_warnings, softmax, weights_for

SIZES = pytest.mark.parametrize("rows", [200, 70_001])
WEIGHTED = pytest.mark.parametrize("weighted", [False, True])
TIED = pytest.mark.parametrize("tied", [False, True])
RATES = ["precision", "recall", "f1", "jaccard"]


def same(got, want):
    if isinstance(want, dict):
        assert list(got) == list(want)
        same(tuple(got.values()), tuple(want.values()))
    elif isinstance(want, tuple):
        for ours, theirs in zip(got, want, strict=True):
            same(ours, theirs)
    elif want is None:
        assert got is None
    else:
        assert_close(got, want, 1e-10)


def agree(name, *columns, **options):
    """Our metric equals scikit-learn's of the same name."""
    with no_warnings():
        want = (getattr(sk, f"{name}_score", None) or getattr(sk, name))(*columns, **options)
    same(getattr(m, name)(*columns, **options), want)


def weighing(rows, weighted):
    return {"sample_weight": weights_for(rows) if weighted else None}


def labelled(rows, classes):
    """Classes of uneven size, and predictions of them."""
    rng = np.random.default_rng(0)
    shares = np.arange(2, classes + 2)
    truth = rng.choice(classes, rows, p=shares / shares.sum())
    return truth, rng.normal(size=(rows, classes)) + 1.5 * np.eye(classes)[truth]


def scored(rows, tied):
    truth, logits = labelled(rows, 2)
    return truth, logits[:, 1].round(1) if tied else logits[:, 1]


def multilabel(rows, tied=False):
    """Five labels; some rows have none, and some all."""
    rng = np.random.default_rng(0)
    truth = (rng.random((rows, 5)) < [0.2, 0.3, 0.5, 0.6, 0.7]).astype(int)
    truth[:2] = [[0], [1]]
    score = truth + rng.normal(size=truth.shape)
    return truth, score.round() if tied else score


def positive_values(rows, outputs=(), tied=False):
    rng = np.random.default_rng(0)
    truth = rng.gamma(3, 2, (rows, *outputs))
    response = truth * rng.lognormal(0.1, 0.3, truth.shape)
    return (np.ceil(truth), np.ceil(response)) if tied else (truth, response)


@SIZES
@WEIGHTED
@pytest.mark.parametrize("classes", [2, 6])
def test_labels(rows, weighted, classes):
    truth, logits = labelled(rows, classes)
    pair, w = (truth, logits.argmax(axis=1)), weighing(rows, weighted)
    for name in ("accuracy", "zero_one_loss"):
        agree(name, *pair, normalize=False, **w)
    for name in ("hamming_loss", "matthews_corrcoef", "multilabel_confusion_matrix"):
        agree(name, *pair, **w)
    for adjusted in (False, True):
        agree("balanced_accuracy", *pair, adjusted=adjusted, **w)
    for weights in (None, "linear", "quadratic"):
        agree("cohen_kappa", *pair, weights=weights, **w)
    agree("confusion_matrix", *pair, normalize="pred", **w)
    for average in ["macro", "micro", "weighted", None] + ["binary"] * (classes == 2):
        agree("jaccard", *pair, average=average, **w)
        agree("precision_recall_fscore_support", *pair, beta=2.0, average=average, **w)
    same(m.mean_iou(*pair, **w), sk.jaccard_score(*pair, average="macro", **w))
    if classes == 2:
        agree("class_likelihood_ratios", *pair, **w)
        ratios = m.positive_likelihood_ratio(*pair, **w), m.negative_likelihood_ratio(*pair, **w)
        same(ratios, sk.class_likelihood_ratios(*pair, **w))


@WEIGHTED
@pytest.mark.parametrize("beta", [0.0, 0.5, 3.0, np.inf])
def test_fbeta(weighted, beta):
    truth, logits = labelled(200, 4)
    for average in ("macro", "micro", "weighted", None):
        options = {"beta": beta, "average": average, **weighing(200, weighted)}
        agree("fbeta", truth, logits.argmax(axis=1), **options)


@WEIGHTED
@pytest.mark.parametrize("zero_division", [0, 1, np.nan])
@pytest.mark.parametrize("labels", [None, [3, 0], [4, 1, 9, 2]], ids=str)
def test_chosen_labels_and_zero_division(weighted, zero_division, labels):
    truth, logits = labelled(200, 4)
    # Class 2 is never predicted, and 4 is never true.
    response, w = np.array([0, 1, 4, 3])[logits.argmax(axis=1)], weighing(200, weighted)
    agree("multilabel_confusion_matrix", truth, response, labels=labels, **w)
    options = {"labels": labels, "zero_division": zero_division, **w}
    for average in ("macro", "micro", "weighted", None):
        # scikit-learn's Jaccard index takes no NaN.
        for name in RATES[:3] if np.isnan(zero_division) else RATES:
            agree(name, truth, response, average=average, **options)
    want = sk.classification_report(truth, response, output_dict=True, **options)
    same(m.classification_report(truth, response, **options), want)


def test_named_classes():
    truth, logits = labelled(200, 3)
    names = np.array(["pear", "apple", "fig"])
    pair = names[truth], names[logits.argmax(axis=1)]
    agree("cohen_kappa", *pair, weights="linear")
    agree("f1", *pair, labels=["pear", "fig"], average=None)
    same(m.classification_report(*pair), sk.classification_report(*pair, output_dict=True))
    same(m.confusion_matrix(*pair, classes=names), sk.confusion_matrix(*pair, labels=names))
    same(
        m.cohen_kappa(*pair, classes=names, weights="quadratic"),
        sk.cohen_kappa_score(*pair, labels=names, weights="quadratic"),
    )


def test_kappa_weighs_by_the_order_of_labels_with_gaps():
    truth, logits = labelled(200, 3)
    codes = np.array([1, 2, 7])
    agree("cohen_kappa", codes[truth], codes[logits.argmax(axis=1)], weights="quadratic")


def test_the_first_class_as_the_positive_one():
    truth, score = scored(200, True)
    truth, response = np.array(["a", "b"])[truth], np.where(score > 0.7, "b", "a")
    for name in RATES:
        want = getattr(sk, f"{name}_score")(truth, response, pos_label="a")
        same(getattr(m, name)(truth, response, positive="a"), want)
    for name in ("roc_curve", "precision_recall_curve", "det_curve"):
        want = getattr(sk, name)(truth, -score, pos_label="a")
        same(getattr(m, name)(truth, -score, positive="a"), want)


@WEIGHTED
@pytest.mark.parametrize(
    ("rows", "average"),
    [*((200, way) for way in ("macro", "micro", "weighted", None, "samples")), (70_001, "samples")],
)
def test_multilabel_rates(rows, weighted, average):
    truth, score = multilabel(rows)
    pair, w = (truth, (score > 0.8).astype(int)), {"average": average, **weighing(rows, weighted)}
    agree("precision_recall_fscore_support", *pair, beta=0.5, zero_division=0, **w)
    agree("jaccard", *pair, zero_division=1, **w)
    if rows == 200:
        agree("precision", *pair, zero_division=np.nan, **w)
    if average == "samples":
        with pytest.raises(ValueError, match="select the columns first"):
            m.precision(*pair, labels=[3, 0], **w)
    else:
        for name in RATES:
            agree(name, *pair, labels=[3, 0], zero_division=0, **w)


@SIZES
@WEIGHTED
def test_multilabel_counts(rows, weighted):
    truth, score = multilabel(rows)
    pair, w = (truth, (score > 0.8).astype(int)), weighing(rows, weighted)
    for name in ("accuracy", "zero_one_loss", "hamming_loss", "multilabel_confusion_matrix"):
        agree(name, *pair, **w)


@WEIGHTED
def test_multilabel_report(weighted):
    truth, score = multilabel(200)
    pair, w = (truth, (score > 0.8).astype(int)), {"zero_division": 0, **weighing(200, weighted)}
    want = sk.classification_report(*pair, output_dict=True, **w)
    same(m.classification_report(*pair, **w), want)


@SIZES
@WEIGHTED
@pytest.mark.parametrize("classes", [2, 6])
def test_losses(rows, weighted, classes):
    truth, logits = labelled(rows, classes)
    prob, w = softmax(logits), weighing(rows, weighted)
    margin = logits
    if classes == 2:
        prob, margin = prob[:, 1], logits[:, 1] - logits[:, 0]
    agree("log_loss", truth, prob, normalize=False, **w)
    agree("d2_log_loss", truth, prob, **w)
    agree("d2_brier", truth, prob, **w)
    agree("hinge_loss", truth, margin, **w)
    for scale_by_half in (False, True):
        agree("brier_score_loss", truth, prob, scale_by_half=scale_by_half, **w)
    same(m.perplexity(truth, logits=logits, **w), np.exp(sk.log_loss(truth, prob, **w)))


@SIZES
@WEIGHTED
@TIED
def test_top_k_accuracy(rows, weighted, tied):
    truth, logits = labelled(rows, 6)
    for k, normalize in ((1, True), (3, False), (6, True)):
        options = {"k": k, "normalize": normalize, **weighing(rows, weighted)}
        agree("top_k_accuracy", truth, logits.round() if tied else logits, **options)


def test_top_k_accuracy_of_two_classes():
    truth, logits = labelled(200, 2)
    prob, margin = softmax(logits)[:, 1], logits[:, 1] - logits[:, 0]
    for k in (1, 2):
        with no_warnings():
            wants = [sk.top_k_accuracy_score(truth, score, k=k) for score in (prob, margin)]
        same(m.top_k_accuracy(truth, prob=prob, k=k), wants[0])
        same(m.top_k_accuracy(truth, logits=margin, k=k), wants[1])


@SIZES
@WEIGHTED
@TIED
@pytest.mark.parametrize("name", ["roc_curve", "precision_recall_curve", "det_curve"])
def test_curves(rows, weighted, tied, name):
    w = weighing(rows, weighted)
    agree(name, *scored(rows, tied), drop_intermediate=False, **w)
    if weighted and name == "roc_curve":
        # Which points are in line depends on rounding, so these weights add up exactly.
        w["sample_weight"] = np.ceil(w["sample_weight"] * 2) / 2
    agree(name, *scored(rows, tied), drop_intermediate=True, **w)


@pytest.mark.parametrize("rows", [8, 100, 1000])
@pytest.mark.parametrize(
    ("name", "drop"), [("det_curve", False), ("det_curve", True), ("precision_recall_curve", True)]
)
def test_the_rounding_of_weights_adds_no_points_to_a_curve(rows, name, drop):
    for seed in range(40):
        rng, truth = np.random.default_rng(seed), np.arange(rows) % 2
        score = rng.normal(size=rows) + 3 * truth
        agree(name, truth, score, sample_weight=rng.random(rows), drop_intermediate=drop)


@SIZES
@WEIGHTED
@TIED
def test_two_class_ranks(rows, weighted, tied):
    (truth, score), w = scored(rows, tied), weighing(rows, weighted)
    agree("confusion_matrix_at_thresholds", truth, score, **w)
    for max_fpr in (0.003, 0.4, 1.0):
        agree("roc_auc", truth, score, max_fpr=max_fpr, **w)
    fpr, tpr, _ = sk.roc_curve(truth, score, **w)
    same(m.ks(truth, -score, **w), np.abs(tpr - fpr).max())
    if not weighted:
        want = stats.ks_2samp(score[truth == 1], score[truth == 0], method="asymp").statistic
        same(m.ks(truth, score), want)


@TIED
@pytest.mark.parametrize("average", ["macro", "weighted"])
@pytest.mark.parametrize("rows", [200, 70_001])
def test_one_against_one(rows, tied, average):
    truth, logits = labelled(rows, 4)
    prob = softmax(logits)
    if tied:
        prob = np.random.default_rng(0).multinomial(8, prob) / 8
    agree("roc_auc", truth, prob, multi_class="ovo", average=average)


def test_weighted_one_against_one():
    truth, logits = labelled(200, 4)
    prob, repeats = softmax(logits), np.arange(200) % 4
    for average in ("macro", "weighted"):
        options = {"multi_class": "ovo", "average": average}
        want = sk.roc_auc_score(truth.repeat(repeats), prob.repeat(repeats, axis=0), **options)
        same(m.roc_auc(truth, prob, repeats, **options), want)


@WEIGHTED
@TIED
@pytest.mark.parametrize("average", ["macro", "micro", "weighted", "samples", None])
def test_multilabel_ranks(weighted, tied, average):
    truth, score = multilabel(60, tied)
    mixed = truth.min(axis=1) < truth.max(axis=1)
    pair, w = (truth[mixed], score[mixed]), {"average": average, **weighing(mixed.sum(), weighted)}
    agree("roc_auc", *pair, **w)
    agree("average_precision", *pair, **w)
    if average == "samples":
        with pytest.raises(ValueError, match="max_fpr"):
            m.roc_auc(*pair, max_fpr=0.4, **w)
    else:
        agree("roc_auc", *pair, max_fpr=0.4, **w)


@WEIGHTED
@TIED
@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("coverage_error", 200),
        ("coverage_error", 70_001),
        ("label_ranking_loss", 200),
        ("label_ranking_average_precision", 200),
    ],
)
def test_label_ranking(name, rows, weighted, tied):
    agree(name, *multilabel(rows, tied), **weighing(rows, weighted))


@WEIGHTED
@TIED
@pytest.mark.parametrize("k", [None, 1, 3, 50])
def test_cumulative_gain(weighted, tied, k):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 4, (200, 12))
    score, w = truth + rng.normal(size=truth.shape), {"k": k, **weighing(200, weighted)}
    score = score.round() if tied else score
    agree("ndcg", truth, score, **w)
    agree("dcg", truth, score, **w)
    agree("dcg", truth - 1.5, score, log_base=10, **w)
    want = sk.ndcg_score(2**truth - 1, score, **w)
    same(m.ndcg(truth, score, gain="exponential", **w), want)
    if not weighted:
        order, query = rng.permutation(truth.size), np.arange(200).repeat(12)
        got = m.ndcg(truth.ravel()[order], score.ravel()[order], k=k, query=query[order])
        same(got, sk.ndcg_score(truth, score, k=k))


@WEIGHTED
def test_cumulative_gain_of_many_lists(weighted):
    rng = np.random.default_rng(0)
    truth, w = rng.integers(1, 5, (70_001, 4)), {"k": 3, **weighing(70_001, weighted)}
    score = truth + rng.normal(size=truth.shape)
    same(m.ndcg(truth, score, **w), sk.ndcg_score(truth, score, ignore_ties=True, **w))


# Quantile bins are scikit-learn's if they divide the rows. Otherwise a row on an edge may differ.
@pytest.mark.parametrize("rows", [210, 70_020])
@TIED
@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_calibration_curve(rows, tied, strategy):
    truth, logits = classification(rows, 2)
    prob = softmax(logits)[:, 1]
    prob = prob.round(2) if tied else prob
    for bins in (1, 5, 10, 15):
        want = calibration_curve(truth, prob, n_bins=bins, strategy=strategy)
        same(m.calibration_curve(truth, prob, bins=bins, strategy=strategy), want)


@WEIGHTED
@pytest.mark.parametrize(
    ("rows", "outputs", "tied"),
    [(200, (), False), (200, (), True), (201, (3,), False), (200, (3,), True), (70_001, (), False)],
)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mean_squared_error", {}),
        ("root_mean_squared_error", {}),
        ("mean_absolute_error", {}),
        ("mean_squared_log_error", {}),
        ("root_mean_squared_log_error", {}),
        ("mean_absolute_percentage_error", {}),
        ("median_absolute_error", {}),
        ("mean_pinball_loss", {"alpha": 0.2}),
        ("r2", {}),
        ("explained_variance", {}),
        ("d2_absolute_error", {}),
        ("d2_pinball", {"alpha": 0.1}),
        ("d2_pinball", {"alpha": 0.75}),
    ],
    ids=str,
)
def test_regression(name, options, rows, outputs, tied, weighted):
    pair, ways = positive_values(rows, outputs, tied), ["uniform_average", "raw_values"]
    ways += [[0.5, 0, 2]] * bool(outputs)
    ways += ["variance_weighted"] * (name in ("r2", "explained_variance"))
    for multioutput in ways:
        agree(name, *pair, multioutput=multioutput, **options, **weighing(rows, weighted))


@SIZES
@WEIGHTED
@pytest.mark.parametrize("power", [-1.5, 0, 1, 1.5, 2, 3])
def test_deviances(rows, weighted, power):
    (truth, response), w = positive_values(rows), weighing(rows, weighted)
    if power < 2:
        truth[::7] = 0 if power > 0 else -1
    agree("mean_tweedie_deviance", truth, response, power=power, **w)
    agree("d2_tweedie", truth, response, power=power, **w)
    if power in (1, 2):
        agree(
            "mean_poisson_deviance" if power == 1 else "mean_gamma_deviance", truth, response, **w
        )


@SIZES
def test_max_error_and_percentage_errors_of_zero(rows):
    truth, response = positive_values(rows)
    agree("max_error", truth, response)
    weights = np.abs(truth - response) < 3
    same(m.max_error(truth, response, weights), sk.max_error(truth[weights], response[weights]))
    agree("mean_absolute_percentage_error", truth.round() - 4, response)


@SIZES
@WEIGHTED
@TIED
def test_correlations(rows, weighted, tied):
    pair = positive_values(rows, tied=tied)
    weights = np.arange(rows) % 4 if weighted else None
    repeated = [column.repeat(weights if weighted else 1) for column in pair]
    same(m.pearson(*pair, weights), stats.pearsonr(*repeated).statistic)
    same(m.spearman(*pair, weights), stats.spearmanr(*repeated).statistic)
    same(m.kendall(*pair, weights), stats.kendalltau(*repeated).statistic)
    same(m.covariance(*pair, weights), np.cov(*repeated)[0, 1])


@WEIGHTED
def test_cosine_distance(weighted):
    truth, response = np.random.default_rng(0).normal(size=(2, 200, 7))
    weights = weights_for(200) if weighted else None
    want = np.average(list(map(cosine, truth, response, strict=True)), weights=weights)
    same(m.cosine_distance(truth, response, weights), want)
