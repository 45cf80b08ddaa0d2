"""Batches that need a key, ignored labels, and tokens behind a plain function."""

import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

import evaluable as ev
from support import assert_close

RNG = np.random.default_rng(0)
Y = RNG.integers(3, size=40)
X, IDS = RNG.normal(size=(40, 3)) + np.eye(3)[Y], np.arange(40) % 2
ACCURACY = np.mean(X.argmax(axis=1) == Y)
TOKENS = RNG.integers(1, 11, size=(6, 7))
MASK = (np.arange(7) < RNG.integers(3, 8, (6, 1))).astype(int)
LENGTHS = [3, 7, 6, 4, 7, 5]
TABLE = RNG.normal(size=(11, 11))


@pytest.mark.parametrize(
    ("batch", "keys", "model"),
    [
        ({"image": X, "label": Y}, {"label_key": "label"}, lambda x: x["image"]),
        ({"image": X, "label": Y, "id": IDS}, {"label_key": "label", "feature_key": "image"}, None),
        ((X, Y, IDS), {"label_key": 1}, None),
        ([IDS, X, Y], {"label_key": -1, "feature_key": 1}, None),
        ((X, IDS, Y), {"label_key": 2}, lambda x: x[0] + x[1][:, None]),
        ((Y, X), {"label_key": 0}, None),
    ],
)
def test_a_key_finds_the_labels(batch, keys, model):
    evaluator = ev.Evaluator(model or np.copy, output="logits", **keys)
    for input_fn in ([batch] * 3, [batch] * 2, lambda: [batch] * 2, lambda: batch):
        assert evaluator.evaluate(input_fn=input_fn, steps=2)["accuracy"] == ACCURACY


def test_a_metric_may_hold_the_key_and_other_items_may_weigh():
    spec = ev.MetricSpec("accuracy", label_key=1, weight_key=2)
    evaluator = ev.Evaluator(np.copy, output="logits")
    got = evaluator.evaluate(input_fn=[(X, Y, IDS)], metrics=[spec])["accuracy"]
    assert_close(got, sk.accuracy_score(Y, X.argmax(axis=1), sample_weight=IDS))
    with pytest.raises(ValueError, match=r"Evaluator\(label_key=\)"):
        evaluator.evaluate(input_fn=[{"image": X, "label": Y}])


@pytest.mark.parametrize("label", [-100, -1])
def test_an_estimator_with_unlabelled_rows(label):
    model, truth = LogisticRegression().fit(X, Y), np.where(IDS, Y, label)
    metrics = ["roc_auc", "ece", "f1_macro", sk.accuracy_score]
    got = ev.Evaluator(model, ignore=label).evaluate(X, truth, metrics=metrics, batch_size=7)
    want = ev.Evaluator(model).evaluate(X[IDS > 0], Y[IDS > 0], metrics=metrics)
    assert got == pytest.approx(want)


def bigrams(features):
    return {"logits": TABLE[features["input_ids"]]}


def loss(tokens, labels, counts):
    chosen = np.take_along_axis(log_softmax(TABLE[tokens], axis=-1), labels[..., None], -1)
    return -chosen[..., 0][counts > 0].mean()


@pytest.mark.parametrize("labels", [TOKENS, np.where(MASK, TOKENS, -100)])
def test_a_function_of_tokens_says_whether_it_is_causal(labels):
    batches = [{"input_ids": TOKENS, "attention_mask": MASK, "labels": labels}]
    with pytest.raises(ValueError, match="shift_labels=True"):
        ev.Evaluator(bigrams).evaluate(input_fn=batches, metrics=["perplexity"])
    wants = {
        True: loss(TOKENS[:, :-1], TOKENS[:, 1:], MASK[:, 1:]),
        False: loss(TOKENS, TOKENS, MASK),
    }
    for shift, want in wants.items():
        evaluator = ev.Evaluator(bigrams, shift_labels=shift)
        assert_close(evaluator.evaluate(input_fn=batches)["loss"], want)
        got = evaluator.evaluate(input_fn=batches, metrics=["perplexity"])["perplexity"]
        assert_close(got, np.exp(want))


def padded(texts, width, pad=0):
    return np.array([[*text, *[pad] * (width - len(text))] for text in texts])


@pytest.mark.parametrize("end", [[], [0]], ids=["plain", "ending in the pad token"])
@pytest.mark.parametrize("pad", [0, -100])
@pytest.mark.parametrize("shift", [None, False])
def test_labels_that_are_the_next_tokens(end, pad, shift):
    texts = [[*row[: length - len(end)], *end] for row, length in zip(TOKENS, LENGTHS, strict=True)]
    tokens, mask = padded(texts, 7), padded([[1] * len(text) for text in texts], 7)
    want = loss(tokens[:, :-1], tokens[:, 1:], mask[:, 1:])
    labels = padded(texts, 7, pad)[:, 1:]
    batches = [{"input_ids": tokens[:, :-1], "attention_mask": mask[:, :-1], "labels": labels}]
    if pad or not end:
        # Each text is shifted before it is padded.
        inputs = padded([text[:-1] for text in texts], 6)
        batches.append({"input_ids": inputs, "attention_mask": mask[:, 1:], "labels": labels})
    for batch in batches:
        got = ev.Evaluator(bigrams, shift_labels=shift).evaluate(input_fn=[batch])["loss"]
        assert_close(got, want)


def test_nothing_is_predicted_from_padding_on_the_left():
    mask = MASK[:, ::-1]
    batch = {"input_ids": TOKENS, "attention_mask": mask, "labels": np.where(mask, TOKENS, -100)}
    got = ev.Evaluator(bigrams, shift_labels=True).evaluate(input_fn=[batch])["loss"]
    assert_close(got, loss(TOKENS[:, :-1], TOKENS[:, 1:], mask[:, :-1]))


@pytest.mark.parametrize("dtype", [int, float])
def test_only_the_tokens_of_a_dict_of_labels_are_shifted(dtype):
    def model(x):
        return {"lm": TABLE[x["input_ids"]], "topic": np.eye(2)[TOKENS[:, 0] % 2]}

    x = {"input_ids": TOKENS, "attention_mask": MASK}
    y = {"lm": TOKENS.astype(dtype), "topic": TOKENS[:, 0] % 2}
    metrics = {key: ev.MetricSpec("log_loss", key, key, output="logits") for key in y}
    with pytest.raises(ValueError, match="shift_labels=True"):
        ev.Evaluator(model).evaluate(x, y, metrics=metrics)
    evaluator = ev.Evaluator(model, shift_labels=True)
    got = evaluator.evaluate(x, y, metrics=metrics)
    assert_close(got["lm"], loss(TOKENS[:, :-1], TOKENS[:, 1:], MASK[:, 1:]))
    assert_close(got["topic"], np.log1p(np.exp(-1)))
    with pytest.raises(ValueError, match="a row of tokens"):
        evaluator.evaluate(x, y, metrics=[metrics["topic"]])


@pytest.mark.parametrize("axis", [None, 1])
def test_shifting_follows_the_class_axis_and_the_weights(axis):
    x = {"input_ids": TOKENS, "w": MASK}
    evaluator = ev.Evaluator(
        lambda x: (TABLE[x["input_ids"]].swapaxes(1, 2), None),
        shift_labels=True,
        class_axis=axis,
    )
    spec = ev.MetricSpec("log_loss", 0, weight_key="w", output="logits")
    got = evaluator.evaluate(x, TOKENS, metrics=[spec], batch_size=4)["log_loss"]
    assert_close(got, loss(TOKENS[:, :-1], TOKENS[:, 1:], MASK[:, 1:]))


def test_a_function_that_returns_tokens_says_whether_it_is_causal():
    def model(tokens):
        return np.roll(tokens, -1, axis=1)

    with pytest.raises(ValueError, match="shift_labels=True"):
        ev.Evaluator(model).evaluate(TOKENS, TOKENS, metrics="accuracy")
    assert ev.Evaluator(model, shift_labels=True).evaluate(TOKENS, TOKENS)["accuracy"] == 1


@pytest.mark.parametrize("batch_size", [None, 1])
def test_as_many_labels_as_tokens(batch_size):
    truth, mask = np.array([[0, 1, 1, 1], [1, 0, 1, 1]]), np.array([[1, 1, 1, 1], [1, 1, 0, 0]])
    x = {"logits": TABLE[:2, :4], "attention_mask": mask}

    def score(labels=truth, **options):
        evaluator = ev.Evaluator(lambda x: x["logits"], output="logits", **options)
        return evaluator.evaluate(x, labels, metrics="log_loss", batch_size=batch_size)["log_loss"]

    with pytest.raises(ValueError, match=r"layout='cells'.*layout='multilabel'"):
        score()
    losses = np.logaddexp(0, (1 - 2 * truth) * x["logits"])
    assert_close(score(layout="multilabel"), losses.mean())
    assert_close(score(layout="cells"), losses[mask > 0].mean())


@pytest.mark.parametrize("metrics", [None, "f1_micro"])
@pytest.mark.parametrize("batch_size", [None, 1])
def test_known_labels_are_read_as_a_function_reads_them(metrics, batch_size):
    evaluator = ev.Evaluator(np.copy, output="logits")
    nearly = np.eye(3)[Y] * (np.arange(40) > 0)[:, None]
    for logits, truth in ((X[:3], np.eye(3)), (X, nearly)):
        with pytest.raises(ValueError, match="layout='one_hot'"):
            evaluator.evaluate(logits, truth, metrics=metrics, batch_size=batch_size)
    got = evaluator.evaluate(X, np.eye(3)[Y], metrics=metrics, batch_size=batch_size)
    assert_close(got[metrics or "accuracy"], ACCURACY)


def test_the_mask_of_an_encoder_does_not_mask_the_labels():
    labels = TOKENS[::-1]
    batch = {"input_ids": TOKENS, "attention_mask": MASK, "decoder_input_ids": TOKENS}
    got = ev.Evaluator(bigrams).evaluate(input_fn=[batch | {"labels": labels}])["loss"]
    assert_close(got, loss(TOKENS, labels, np.ones_like(MASK)))
