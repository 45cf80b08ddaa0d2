"""One-hot, soft, multilabel and channel-wise truths, and what is said when shapes leave doubt."""

import pickle

import numpy as np
import pytest
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn import metrics as sk

import evaluable as ev
from support import assert_close

RNG = np.random.default_rng(0)
CLASS = RNG.integers(5, size=700)
LOGITS = RNG.normal(size=(700, 5)) + 2 * np.eye(5)[CLASS]
PROB, ONE_HOT = softmax(LOGITS, axis=1), np.eye(5, dtype=int)[CLASS]
FLAGS = (RNG.random((700, 5)) < 0.3).astype(int)
WEIGHTS = RNG.integers(0, 4, 700) / 2


def streamed(metrics, truth, options=None, **columns):
    """In uneven batches, on two shards of which one has been stored."""
    shards = [ev.Accumulator(metrics, **options or {}) for _ in range(2)]
    for at, rows in enumerate(np.split(np.arange(len(truth)), [len(truth) // 2, len(truth) - 1])):
        shards[at > 0].update(truth[rows], **{name: it[rows] for name, it in columns.items()})
        shards[1] = ev.Accumulator.from_bytes(shards[1].to_bytes())
    shards[0].merge(shards[1])
    return shards[0].result()


def channels(array, classes):
    return np.moveaxis(np.eye(classes, dtype=np.uint8)[array], -1, 1)


@pytest.mark.parametrize("kind", ["prob", "logits"])
@pytest.mark.parametrize("dtype", [bool, np.int64, np.float32])
def test_a_one_hot_truth_is_its_classes(kind, dtype):
    names = ["accuracy", "f1_macro", "mcc", "log_loss", "brier", "d2_brier", "ece", "roc_auc"]
    columns = {kind: PROB if kind == "prob" else LOGITS, "sample_weight": WEIGHTS}
    got = streamed(names, ONE_HOT.astype(dtype), **columns)
    assert got == pytest.approx(streamed(names, CLASS, **columns), rel=1e-12)
    assert_close(got["accuracy"], sk.accuracy_score(CLASS, PROB.argmax(1), sample_weight=WEIGHTS))


def test_one_hot_columns_follow_the_classes_and_may_meet_labels_or_scores():
    names = np.array(list("edcba"))
    predicted = names[PROB.argmax(1)]
    got = ev.metrics.recall(ONE_HOT, predicted, classes=names, average=None)
    assert_close(got, sk.recall_score(names[CLASS], predicted, labels=names, average=None))
    assert_close(ev.metrics.top_k_accuracy(ONE_HOT, LOGITS), sk.top_k_accuracy_score(CLASS, LOGITS))


def test_matrices_that_scikit_learn_takes_keep_its_values():
    predicted = np.eye(5, dtype=int)[PROB.argmax(1)]
    assert_close(ev.metrics.hamming_loss(ONE_HOT, predicted), sk.hamming_loss(ONE_HOT, predicted))
    assert_close(ev.metrics.roc_auc(ONE_HOT, LOGITS), sk.roc_auc_score(ONE_HOT, LOGITS))
    assert_close(ev.metrics.log_loss(ONE_HOT, PROB), sk.log_loss(ONE_HOT, PROB))


@pytest.mark.parametrize("order", [1, -1])
def test_multilabel_rows_that_look_one_hot_at_first(order):
    truth, logits = (
        np.vstack([ONE_HOT[:9], FLAGS])[::order],
        np.vstack([LOGITS[:9], LOGITS])[::order],
    )
    want = {
        "accuracy": sk.accuracy_score(truth, logits > 0),
        "roc_auc": sk.roc_auc_score(truth, logits),
    }
    stream, merged = ev.Accumulator(list(want)), ev.Accumulator(list(want))
    for rows in np.split(np.arange(709), [1, 4, 9, 700, 705]):
        stream.update(truth[rows], logits=logits[rows])
        stream, shard = pickle.loads(pickle.dumps(stream)), ev.Accumulator(list(want))
        shard.update(truth[rows], logits=logits[rows])
        merged.merge(shard)
    assert stream.result() == pytest.approx(want) == merged.result()
    got = ev.Evaluator(np.copy, output="logits").evaluate(logits, truth, batch_size=2)
    assert got["accuracy"] == want["accuracy"]


def test_a_thousand_one_hot_rows_settle_it_and_a_few_do_not():
    stream = ev.Accumulator(["accuracy"])
    for _ in range(2):
        stream.update(ONE_HOT, logits=LOGITS)
    with pytest.raises(ValueError, match="layout='multilabel'"):
        stream.update(FLAGS, logits=LOGITS)
    with pytest.raises(ValueError, match="layout='one_hot' or layout='multilabel'"):
        ev.metrics.accuracy(ONE_HOT[:8], logits=LOGITS[:8])
    got = ev.metrics.accuracy(ONE_HOT, logits=LOGITS, layout="multilabel")
    assert got == sk.accuracy_score(ONE_HOT, LOGITS > 0)


@pytest.mark.parametrize("classes", [2, 5, 40])
@pytest.mark.parametrize("kind", ["prob", "logits"])
def test_losses_of_soft_labels(classes, kind):
    rng = np.random.default_rng(classes)
    soft, logits = rng.dirichlet(np.ones(classes), 700), 3 * rng.normal(size=(700, classes))
    prob = softmax(logits, axis=1)
    columns = {kind: prob if kind == "prob" else logits, "sample_weight": WEIGHTS}
    got = streamed(["log_loss", "brier", "accuracy"], soft, **columns)
    by_row = {
        "log_loss": -(soft * log_softmax(logits, axis=1)).sum(axis=1),
        "brier": ((soft - prob) ** 2).sum(axis=1) / (2 if classes == 2 else 1),
        "accuracy": soft.argmax(axis=1) == prob.argmax(axis=1),
    }
    assert got == pytest.approx({id: np.average(it, weights=WEIGHTS) for id, it in by_row.items()})
    assert_close(ev.msr("log_loss").obs_loss(soft, logits=logits), by_row["log_loss"])
    stream = ev.Accumulator("log_loss")
    stream.update(soft, logits=logits, by=CLASS)
    want = [by_row["log_loss"][each == CLASS].mean() for each in range(5)]
    assert_close(stream.slices()["log_loss"], want)


@pytest.mark.parametrize("shape", [(600,), (600, 1), (100, 6), (10, 6, 10), (10, 1, 6, 10)])
def test_losses_of_shares_of_the_positive_class(shape):
    share, logits = RNG.random(600).reshape(shape), LOGITS[:600, 0].reshape(shape)
    want = -(share * log_expit(logits) + (1 - share) * log_expit(-logits)).mean()
    assert_close(ev.metrics.log_loss(share, logits=logits), want)
    assert_close(ev.metrics.log_loss(share, expit(logits)), want)
    assert_close(ev.metrics.brier(share, logits=logits), ((share - expit(logits)) ** 2).mean())


def test_what_soft_labels_cannot_mean_is_refused():
    with pytest.raises(ValueError, match="swapped"):
        ev.metrics.log_loss(PROB, ONE_HOT)
    with pytest.raises(ValueError, match="swapped"):
        ev.metrics.log_loss(PROB[:, 0], ONE_HOT[:, 0])
    with pytest.raises(ValueError, match="no soft labels"):
        ev.metrics.d2_log_loss(0.9 * ONE_HOT + 0.02, PROB)
    with pytest.raises(ValueError, match="row 1: expected shares"):
        ev.metrics.log_loss([0.5, 1.5], [0.2, 0.3])


def test_multilabel_losses_are_means_over_the_labels():
    got = streamed(["log_loss", "brier"], FLAGS, logits=LOGITS, sample_weight=WEIGHTS)
    cells = FLAGS.ravel(), expit(LOGITS).ravel()
    assert_close(got["log_loss"], sk.log_loss(*cells, sample_weight=WEIGHTS.repeat(5)))
    assert_close(got["brier"], sk.brier_score_loss(*cells, sample_weight=WEIGHTS.repeat(5)))
    assert_close(ev.metrics.log_loss(FLAGS, expit(LOGITS)), sk.log_loss(*cells))


@pytest.mark.parametrize("axis", [1, -1])
def test_one_hot_masks(axis):
    truth, predicted = RNG.integers(19, size=(2, 4, 8, 9))
    masks = [np.moveaxis(channels(each, 19), 1, axis) for each in (truth, predicted)]
    want = sk.jaccard_score(truth.ravel(), predicted.ravel(), average="macro")
    assert_close(ev.metrics.mean_iou(*masks), want)
    assert_close(ev.metrics.mean_iou(masks[0], predicted), want)
    assert_close(ev.metrics.mean_iou(masks[0], logits=masks[1] * 5.0), want)
    assert len(ev.metrics.f1(*masks, average=None)) == 19


@pytest.mark.parametrize(
    "arrange",
    [lambda rows: rows, lambda rows: rows.T.reshape(5, 20, 35)],
    ids=["a row for each pixel", "one image"],
)
def test_one_hot_masks_without_a_batch_axis(arrange):
    predicted = np.eye(5, dtype=int)[PROB.argmax(1)]
    want = sk.jaccard_score(CLASS, PROB.argmax(1), average="macro")
    assert_close(ev.metrics.mean_iou(arrange(ONE_HOT), arrange(predicted)), want)
    assert_close(ev.metrics.mean_iou(arrange(ONE_HOT), logits=arrange(LOGITS)), want)


def test_a_stream_of_a_few_one_hot_pixels_at_a_time():
    stream, predicted = ev.Accumulator("mean_iou"), np.eye(5, dtype=int)[PROB.argmax(1)]
    for rows in np.split(np.arange(700), 100):
        stream.update(ONE_HOT[rows], predicted[rows])
    assert_close(stream.result()["mean_iou"], ev.metrics.mean_iou(CLASS, PROB.argmax(1)))


def test_thin_masks_could_be_channels():
    truth, predicted = FLAGS.reshape(7, 100, 5), LOGITS.reshape(7, 100, 5) > 0
    for pair in ((truth, predicted), (ONE_HOT, LOGITS > 0)):
        with pytest.raises(ValueError, match="layout='cells'"):
            ev.metrics.mean_iou(*pair)
    want = sk.jaccard_score(FLAGS, LOGITS > 0, average="macro")
    assert_close(ev.metrics.mean_iou(truth, predicted, class_axis=-1), want)
    with pytest.raises(ValueError, match="layout='multilabel'"):
        ev.metrics.mean_iou(FLAGS, LOGITS > 0, class_axis=-1)
    images = truth.reshape(5, 25, 28), predicted.reshape(5, 25, 28)
    want = sk.jaccard_score(truth.ravel(), predicted.ravel(), average="macro")
    assert_close(ev.metrics.mean_iou(*images), want)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((700, 1, 5), -1), ((700, 5, 1, 1), 1), ((700, 5, 1, 1), None), ((700, 1, 1, 5), None)],
)
def test_one_hot_beside_an_axis_of_length_one(shape, axis):
    got = ev.metrics.accuracy(ONE_HOT.reshape(shape), logits=LOGITS.reshape(shape), class_axis=axis)
    assert_close(got, np.mean(LOGITS.argmax(1) == CLASS))


def test_a_few_imperfect_rows_do_not_make_a_truth_multilabel():
    truth, has_class = ONE_HOT.copy(), np.arange(700) > 0
    truth[0] = 0
    for shape in ((700, 5), (7, 10, 10, 5)):
        data = {"y_true": truth.reshape(shape), "logits": LOGITS.reshape(shape)}
        for metric in (ev.metrics.accuracy, ev.metrics.log_loss):
            with pytest.raises(ValueError, match="layout='one_hot', with sample_weight=0"):
                metric(**data)
        got = ev.metrics.accuracy(**data, sample_weight=data["y_true"].sum(axis=-1))
        assert_close(got, np.mean((LOGITS.argmax(1) == CLASS)[has_class]))
    teacher = np.random.default_rng(0).dirichlet(np.ones(20), 200).round(2)
    with pytest.raises(ValueError, match="layout='soft', with shares divided by their sum"):
        ev.metrics.log_loss(teacher, logits=teacher)


def test_two_classes_of_tokens_whose_padding_is_yet_to_come():
    batches = [([[0, 1, 1]], [[0, 1, 0]]), ([[1, 0, -100]], [[1, 1, 0]])]
    stream = ev.Accumulator(["accuracy"], ignore=-100, layout="cells")
    for batch in batches:
        with pytest.raises(ValueError, match="layout='multilabel', or layout='cells'"):
            ev.Accumulator(["accuracy"], ignore=-100).update(*batch)
        stream.update(*batch)
    assert stream.result() == {"accuracy": 0.6}


@pytest.mark.parametrize("axis", [0, 3])
def test_a_class_axis_that_no_array_has(axis):
    with pytest.raises(ValueError, match="class_axis="):
        ev.metrics.accuracy([0, 1], [0, 1], class_axis=axis)


def test_overlapping_masks_could_be_volumes():
    truth, predicted = RNG.random((2, 4, 3, 8, 9)) < 0.3
    with pytest.raises(ValueError, match="layout='multilabel' with class_axis=, or layout='cells'"):
        ev.metrics.mean_iou(truth, predicted)
    rows = [np.moveaxis(each, 1, -1).reshape(-1, 3) for each in (truth, predicted)]
    got = ev.metrics.mean_iou(truth, predicted, class_axis=1)
    assert_close(got, sk.jaccard_score(*rows, average="macro"))
    got = ev.metrics.mean_iou(truth, predicted, layout="cells")
    assert_close(got, sk.jaccard_score(truth.ravel(), predicted.ravel(), average="macro"))
    assert_close(ev.metrics.f1(truth, predicted), sk.f1_score(truth.ravel(), predicted.ravel()))


def test_a_truth_with_one_channel():
    truth, logits = RNG.integers(3, size=(2, 1, 4, 5)), RNG.normal(size=(2, 3, 4, 5))
    want = np.mean(truth[:, 0] == logits.argmax(axis=1))
    assert_close(ev.metrics.accuracy(truth, logits=logits), want)
    assert_close(ev.metrics.accuracy(truth, logits.argmax(axis=1)), want)
    assert_close(ev.metrics.accuracy(truth, logits=logits, sample_weight=np.ones_like(truth)), want)
    last = [np.moveaxis(each, 1, -1) for each in (truth, logits)]
    assert_close(ev.metrics.accuracy(last[0], logits=last[1]), want)
    flags, odds = truth > 0, logits[:, :1]
    assert_close(ev.metrics.f1(flags, logits=odds), sk.f1_score(flags.ravel(), odds.ravel() > 0))


@pytest.mark.parametrize("axis", [1, -1])
def test_the_class_axis_is_kept_when_the_length_equals_the_classes(axis):
    def perfect(length):
        truth = RNG.integers(9, size=(8, length))
        return {"y_true": truth, "logits": np.moveaxis(np.eye(9)[truth], -1, axis)}

    stream = ev.Accumulator(
        ["accuracy", ev.msr(sk.accuracy_score, predict_type="response")], ignore=-100
    )
    with pytest.raises(ValueError, match="class_axis="):
        stream.update(**perfect(9))
    for length in (12, 9, 1):
        stream.update(**perfect(length))
    assert stream.result() == {"accuracy": 1, "accuracy_score": 1}
    assert ev.metrics.accuracy(**perfect(9), class_axis=axis) == 1


def test_weights_for_each_cell_do_not_turn_labels_into_two_classes():
    with pytest.raises(ValueError, match="layout="):
        ev.metrics.f1(FLAGS, FLAGS[::-1], np.ones(FLAGS.shape), average="macro")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"layout": "onehot"}, "layout must be one of"),
        ({"layout": "classes"}, "layout='cells'"),
        ({"layout": "quantities"}, "reads classes"),
        ({"layout": "one_hot"}, "expected a one-hot row"),
        ({"class_axis": 2}, "no axis"),
        ({"class_axis": "last"}, "must be an axis"),
    ],
)
def test_a_statement_that_does_not_fit_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        ev.metrics.accuracy(FLAGS, logits=LOGITS, **arguments)


def test_python_metrics_take_batches_of_different_lengths():
    def hits_by_text(y_true, y_pred):
        return [int((a == b).sum()) for a, b in zip(y_true, y_pred, strict=True)]

    stream = ev.Accumulator(ev.msr(hits_by_text, predict_type="response"))
    for truth in ([[0, 1, 2, -100], [2, 2, 1, 1]], [[1, 0]]):
        stream.update(truth, logits=np.eye(3)[np.maximum(truth, 0)])
    assert stream.result() == {"hits_by_text": [3, 4, 2]}
