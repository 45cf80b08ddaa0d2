"""The options and functions of scikit-learn that select, name or trace its metrics."""

import numpy as np
import pytest
from sklearn import metrics as theirs

import evaluable as ev
from support import assert_close, classification, no_warnings, weights_for

TRUTH, LOGITS = classification(150, 5)
PREDICTED, WEIGHTS = LOGITS.argmax(axis=1), weights_for(150)
FLAGS, SCORES = (TRUTH == 1).astype(int), LOGITS[:, 1].round(1)


@pytest.mark.parametrize("labels", [[3, 0, 1], [4, 9, 2], [4, 3, 2, 1, 0]], ids=str)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
def test_labels_select_and_order_the_table(labels, weights):
    both = {"labels": labels, "sample_weight": weights}
    for normalize in (None, "all") if 9 in labels else (None, "all", "true", "pred"):
        assert_close(
            ev.metrics.confusion_matrix(TRUTH, PREDICTED, normalize=normalize, **both),
            theirs.confusion_matrix(TRUTH, PREDICTED, normalize=normalize, **both),
        )
    for kind in (None, "linear", "quadratic"):
        assert_close(
            ev.metrics.cohen_kappa(TRUTH, PREDICTED, weights=kind, **both),
            theirs.cohen_kappa_score(TRUTH, PREDICTED, weights=kind, **both),
        )


def test_a_repeated_label_is_refused():
    with pytest.raises(ValueError, match="distinct labels"):
        ev.metrics.confusion_matrix(TRUTH, PREDICTED, labels=[1, 1])


def test_a_report_with_names():
    names = list("vwxyz")
    report = ev.metrics.classification_report(TRUTH, PREDICTED, target_names=names)
    want = theirs.classification_report(TRUTH, PREDICTED, target_names=names, output_dict=True)
    assert list(report) == list(want)
    assert report["x"] == pytest.approx(want["x"], abs=1e-12)
    assert f"{want['x']['recall']:.5f}" in report.table(digits=5)
    with pytest.raises(ValueError, match="each of the 5 classes"):
        ev.metrics.classification_report(TRUTH, PREDICTED, target_names=["a"])


def test_a_table_for_each_sample_is_that_of_the_transposed_matrices():
    truth, predicted = LOGITS > 0.5, LOGITS[::-1] > 0
    assert_close(
        ev.metrics.multilabel_confusion_matrix(truth.T, predicted.T),
        theirs.multilabel_confusion_matrix(truth, predicted, samplewise=True),
    )


def test_the_area_under_any_curve():
    precision, recall, _ = ev.metrics.precision_recall_curve(FLAGS, SCORES)
    for x, y in ((recall, precision), (recall[::-1], -precision)):
        assert_close(ev.metrics.auc(x, y), theirs.auc(x, y))
    for x in ([0, 1, 0], [0, np.nan, 1], [0, 1]):
        with pytest.raises(ValueError, match="x "):
            ev.metrics.auc(x, [1, 1, 1])


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
@pytest.mark.parametrize(
    ("ours", "reference", "parameters"),
    [
        (ev.metrics.fbeta, theirs.fbeta_score, {"beta": 2}),
        (ev.metrics.f1, theirs.f1_score, {"average": "macro"}),
        (ev.metrics.accuracy, theirs.accuracy_score, {}),
        (theirs.accuracy_score, theirs.accuracy_score, {}),
    ],
)
def test_a_metric_at_every_threshold(ours, reference, parameters, weights):
    both = {"sample_weight": weights, "metric_params": parameters}
    names = np.array(["b", "a"])[FLAGS]
    with no_warnings():
        want = theirs.metric_at_thresholds(FLAGS, SCORES, reference, **both)
    assert_close(ev.metrics.metric_at_thresholds(names, SCORES, ours, positive="a", **both), want)


def test_an_ignored_row_has_no_loss():
    losses = ev.msr("accuracy", ignore=-1).obs_loss([0, -1, 1], [0, 0, 0])
    assert_close(losses, [1, np.nan, 0])
