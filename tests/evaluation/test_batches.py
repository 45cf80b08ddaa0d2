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
    for input_fn in ([batch] * 3, lambda: batch):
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


def test_labels_that_are_the_next_tokens_need_no_word():
    batch = {"input_ids": TOKENS[:, :-1], "attention_mask": MASK[:, :-1], "labels": TOKENS[:, 1:]}
    got = ev.Evaluator(bigrams).evaluate(input_fn=[batch])["loss"]
    assert_close(got, loss(TOKENS[:, :-1], TOKENS[:, 1:], MASK[:, :-1]))


def test_the_mask_of_an_encoder_does_not_mask_the_labels():
    labels = TOKENS[::-1]
    batch = {"input_ids": TOKENS, "attention_mask": MASK, "decoder_input_ids": TOKENS}
    got = ev.Evaluator(bigrams).evaluate(input_fn=[batch | {"labels": labels}])["loss"]
    assert_close(got, loss(TOKENS, labels, np.ones_like(MASK)))
