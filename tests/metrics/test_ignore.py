"""`ignore=` leaves out rows and cells, and does nothing else."""

import pickle

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics as sk

import evaluable as ev
from laws import CATALOGUE, cases, difference, sample, take
from support import assert_close, no_warnings

RNG = np.random.default_rng(0)
FLAGS = (RNG.random((1500, 4)) < 0.3).astype(int)
LOGITS = (RNG.normal(size=FLAGS.shape) + 2 * FLAGS - 1).round(1)
KNOWN = RNG.random(FLAGS.shape) < 0.7
MASKED = np.where(KNOWN, FLAGS, -1)
WEIGHTS = RNG.integers(0, 4, 1500) / 2


@pytest.mark.parametrize("name", CATALOGUE)
def test_ignored_rows_are_as_if_absent_for_every_metric(name):
    for form, measure in cases(name):
        if (
            measure.params.keys()
            - {p["name"] for p in CATALOGUE[name]["parameters"] if p["required"]}
            - {"rows"}
        ):
            continue
        data = sample(form)
        kept = np.arange(len(data["y_true"])) % 3 > 0
        truth = data["y_true"].copy()
        truth[~kept] = -100
        plain = ev.Accumulator(measure)
        plain.update(**take(data, kept))
        ignoring = ev.Accumulator(measure, ignore=-100, layout=plain.native.layout[0])
        ignoring.update(**data | {"y_true": truth})
        with no_warnings():
            assert difference(ignoring.result(), plain.result()) is None, form


@pytest.mark.parametrize("average", ["micro", "macro", "samples"])
def test_a_label_that_never_occurs_changes_nothing(average):
    want = sk.f1_score(FLAGS, LOGITS > 0, average=average, zero_division=0)
    got = ev.metrics.f1(FLAGS, LOGITS > 0, average=average, ignore=-1, zero_division=0)
    assert_close(got, want)


def by_label(function, predicted):
    return [
        function(FLAGS[rows, at], predicted[rows, at], sample_weight=WEIGHTS[rows])
        for at, rows in enumerate(KNOWN.T)
    ]


def pooled(function, predicted):
    return function(FLAGS[KNOWN], predicted[KNOWN], sample_weight=(KNOWN * WEIGHTS[:, None])[KNOWN])


def by_row(function):
    rows = np.flatnonzero(KNOWN.any(axis=1))
    values = [function(FLAGS[at, KNOWN[at]], LOGITS[at, KNOWN[at]]) for at in rows]
    return np.average(values, weights=WEIGHTS[rows])


def test_unknown_labels_of_a_multilabel_truth_are_masked():
    want = {
        "f1_macro": np.mean(by_label(sk.f1_score, LOGITS > 0)),
        "f1_micro": pooled(sk.f1_score, LOGITS > 0),
        "hamming_loss": pooled(sk.hamming_loss, LOGITS > 0),
        "roc_auc": np.mean(by_label(sk.roc_auc_score, LOGITS)),
        "average_precision": np.mean(by_label(sk.average_precision_score, LOGITS)),
        "log_loss": pooled(sk.log_loss, expit(LOGITS)),
        "brier": pooled(sk.brier_score_loss, expit(LOGITS)),
        "accuracy": by_row(lambda y, x: (y == (x > 0)).all()),
        "coverage_error": by_row(lambda y, x: (x >= x[y == 1].min(initial=np.inf)).sum()),
        "tn": by_row(lambda y, x: ((y == 0) & (x <= 0)).sum() / max((y == 0).sum(), 1)),
    }
    metrics = {name: name for name in want}
    metrics["tn"] = ev.msr("specificity", average="samples", zero_division=0)
    stream = ev.Accumulator(metrics, ignore=-1)
    stream.update(MASKED, logits=np.where(KNOWN, LOGITS, np.nan), sample_weight=WEIGHTS)
    assert ev.Accumulator.from_bytes(stream.to_bytes()).result() == pytest.approx(want, rel=1e-12)
    sliced = ev.Accumulator(metrics, ignore=-1)
    sliced.update(MASKED, logits=LOGITS, sample_weight=WEIGHTS, by=np.arange(1500) % 3)
    assert sliced.result() == pytest.approx(want, rel=1e-12)


def test_resamples_of_masked_labels_equal_their_rows_weighted_by_their_counts():
    measures = [ev.msr(name, ignore=-1) for name in ("roc_auc", "f1_macro", "log_loss")]
    data, rows = (MASKED, None, None, LOGITS, None, None), np.arange(1500, dtype=np.uint32)
    drawn = ev._core.Sample([m.native for m in measures], data, rows, (None, None, None, None))
    design = ev._core.Design(3, [1500], 0, None)
    for number, got in enumerate(drawn.replicates(design).reshape(3, 3)):
        stream = ev.Accumulator(measures)
        stream.update(MASKED, logits=LOGITS, sample_weight=design.counts(number))
        assert_close(got, list(stream.result().values()))


def test_padded_tokens_of_two_classes_could_be_multilabel():
    padded = np.where(np.arange(4) < RNG.integers(1, 5, (1500, 1)), FLAGS, -100)
    cells = FLAGS[padded >= 0], LOGITS[padded >= 0] > 0
    with pytest.raises(ValueError, match="layout='multilabel', or layout='cells'"):
        ev.metrics.accuracy(padded, logits=LOGITS, ignore=-100)
    got = ev.metrics.accuracy(padded, logits=LOGITS, ignore=-100, layout="cells")
    assert_close(got, sk.accuracy_score(*cells))
    assert_close(ev.metrics.f1(padded, logits=LOGITS, ignore=-100), sk.f1_score(*cells))


def test_an_ignored_class_takes_no_part_in_a_mean():
    truth = RNG.integers(4, size=1500)
    rows = truth > 0
    want = [sk.roc_auc_score(truth[rows] == at, LOGITS[rows, at]) for at in (1, 2, 3)]
    assert_close(ev.metrics.roc_auc(truth, LOGITS, ignore=0), np.mean(want))


def test_several_outputs_cannot_lose_single_values():
    with pytest.raises(ValueError, match="layout='cells'"):
        ev.metrics.mse(MASKED, LOGITS, ignore=-1)
    got = ev.metrics.mse(MASKED, LOGITS, ignore=-1, layout="cells")
    assert_close(got, sk.mean_squared_error(FLAGS[KNOWN], LOGITS[KNOWN]))


def test_it_holds_for_python_metrics_and_their_slices():
    stream = ev.Accumulator(sk.accuracy_score, ignore=-100)
    stream.update([[1, 2, -100], [-100] * 3], [[1, 0, 0], [0] * 3], by=["a", "b"])
    stream = pickle.loads(pickle.dumps(stream))
    stream.update([[2, -100]], [[2, 1]], by=["a"])
    assert (stream.rows, stream.result()) == (3, {"accuracy_score": 2 / 3})
    assert stream.slices().to_dict("index") == {"a": {"rows": 3, "accuracy_score": 2 / 3}}
    with pytest.raises(ValueError, match="differ"):
        stream.merge(ev.Accumulator(sk.accuracy_score))


@pytest.mark.parametrize(
    "call",
    [
        lambda: ev.metrics.accuracy([1, -100, 0], [1, 0, 0]),
        lambda: ev.metrics.f1([1, -100], prob=[0.9, 0.1], positive=1),
        lambda: ev.metrics.log_loss([0, 1, -100], np.full((3, 3), 1 / 3)),
        lambda: ev.Evaluator(lambda x: x).evaluate([1, 0, 0], [1, -100, 0]),
        lambda: ev.resample(
            ev.Task(np.ones((6, 1)), [0, 1, -100] * 2), ev.lrn("classif.featureless"), 2
        ),
    ],
)
def test_padding_never_becomes_a_class(call):
    with pytest.raises(ValueError, match=r"-100.* usually marks padding"):
        call()


def test_minus_a_hundred_may_be_declared_a_class():
    assert ev.metrics.accuracy([100, -100], [100, 100], classes=[-100, 100]) == 0.5


def test_the_stream_and_a_metric_must_agree():
    with pytest.raises(ValueError, match="ignore=1 is set, but accuracy has ignore=2"):
        ev.Accumulator(ev.msr("accuracy", ignore=2), ignore=1)
