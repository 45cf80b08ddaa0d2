"""Images and batches of tokens, in which each cell is a row, and very many classes."""

import numpy as np
import pytest

import evaluable as ev
from laws import filled
from support import assert_close, run_python

WEIGHTS = {
    "none": lambda shape: None,
    "scalar": lambda shape: 2.5,
    "sample": lambda shape: np.arange(shape[0]) * 1.5,
    "cell": lambda shape: np.random.default_rng(1).integers(0, 4, shape) / 2,
}


def cells(shape, classes, ignore):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, classes, shape)
    logits = rng.normal(size=(*shape, classes)) + 2 * np.eye(classes)[truth]
    return np.where(rng.random(shape) < 0.2, ignore, truth), logits


def kept_weights(weights, truth, ignore):
    weights = np.asarray(1.0 if weights is None else weights)
    return (weights.T * (truth != ignore).T).T


def mean_iou(truth, response, weights):
    labels = np.union1d(truth[weights > 0], response[weights > 0])
    pairs = [(truth == label, response == label) for label in labels]
    return np.mean([weights[a & b].sum() / weights[a | b].sum() for a, b in pairs])


def perplexity(truth, logits, weights):
    kept = weights > 0
    rows = logits[kept].astype(np.float64)
    losses = np.logaddexp.reduce(rows, axis=1) - rows[np.arange(len(rows)), truth[kept]]
    return np.exp(np.average(losses, weights=weights[kept]))


@pytest.mark.parametrize("weighting", WEIGHTS)
@pytest.mark.parametrize("ignore", [255, -1, 0])
def test_mean_iou_of_images(weighting, ignore):
    truth, logits = cells((3, 9, 11), 5, ignore)
    response, weights = logits.argmax(axis=-1), WEIGHTS[weighting](truth.shape)
    kept = kept_weights(weights, truth, ignore)
    # An ignored class that is predicted is a miss, and is not itself scored.
    labels = [label for label in range(5) if label != ignore]
    pairs = [(truth == label, response == label) for label in labels]
    want = np.mean([kept[a & b].sum() / kept[a | b].sum() for a, b in pairs])
    for prediction in (
        {"y_pred": response.astype(np.uint8)},
        {"y_pred": np.asfortranarray(response)},
        {"logits": logits},
        {"logits": np.moveaxis(logits, -1, 1).copy()},
    ):
        got = ev.metrics.mean_iou(truth, sample_weight=weights, ignore=ignore, **prediction)
        assert_close(got, want)


def test_images_of_different_sizes_stream():
    images = [cells(shape, 4, 255) for shape in [(2, 5, 7), (6, 3), (1, 2, 3, 5)]]
    batches = [{"y_true": t, "response": x.argmax(axis=-1)} for t, x in images]
    batches.append({"y_true": np.full((1, 3, 3), 255), "response": np.full((1, 3, 3), 9)})
    truth, response = (np.concatenate([b[key].ravel() for b in batches]) for key in batches[0])
    stream = filled(ev.msr("mean_iou", ignore=255), *batches)
    assert_close(stream.result()["mean_iou"], mean_iou(truth, response, 1.0 * (truth != 255)))


def test_masks_are_images_and_not_multilabel_rows():
    truth, logits = cells((6, 7), 2, 0)
    response = logits.argmax(axis=-1)
    assert_close(ev.metrics.mean_iou(truth, response), mean_iou(truth, response, np.ones((6, 7))))


def test_a_neighbour_does_not_change_what_a_matrix_means():
    truth, logits = cells((30, 3), 2, 0)
    batch = {"y_true": truth, "response": logits.argmax(axis=-1)}
    with pytest.raises(ValueError, match="layout="):
        filled(["accuracy", "mean_iou"], batch)


def test_metrics_that_ignore_different_labels_are_refused():
    metrics = ["accuracy", ev.msr("accuracy", ignore=2, id="ignoring")]
    with pytest.raises(ValueError, match="same ignore"):
        filled(metrics, {"y_true": [0, 1, 2, 2], "response": [0, 1, 1, 0]})


@pytest.mark.parametrize("weighting", WEIGHTS)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("ignore", [-100, 0])
def test_perplexity_of_tokens(weighting, dtype, ignore):
    truth, logits = cells((4, 13), 301, ignore)
    logits, weights = (3 * logits).astype(dtype), WEIGHTS[weighting](truth.shape)
    want = perplexity(truth, logits, kept_weights(weights, truth, ignore))
    for layout in (logits, np.moveaxis(logits, -1, 1)):
        got = ev.metrics.perplexity(truth, logits=layout, sample_weight=weights, ignore=ignore)
        assert_close(got, want)


def test_padding_may_hold_anything_and_words_may_be_masked():
    truth, logits = cells((4, 13), 20, -100)
    logits = np.concatenate([logits, np.full((4, 13, 1), -np.inf)], axis=-1)
    logits[truth == -100] = np.nan
    want = perplexity(truth, logits, 1.0 * (truth != -100))
    batches = [{"y_true": truth[at : at + 1], "logits": logits[at : at + 1]} for at in range(4)]
    assert_close(filled(ev.msr("perplexity", ignore=-100), *batches).result()["perplexity"], want)


def test_padding_alone_is_undefined():
    with pytest.warns(ev.UndefinedMetricWarning):
        assert np.isnan(ev.metrics.perplexity([[-1, -1]], logits=np.zeros((1, 2, 5)), ignore=-1))


def test_padding_that_is_not_ignored_is_refused():
    with pytest.raises(ValueError, match="-100"):
        ev.metrics.perplexity([[1, -100]], logits=np.zeros((1, 2, 5)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_pred": np.zeros((2, 4, 3), int)}, "shape"),
        ({"y_pred": np.zeros((2, 3, 4), int), "sample_weight": np.ones(5)}, "sample_weight"),
        ({"logits": np.zeros((2, 3, 5, 6))}, "shape"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        ev.metrics.mean_iou(np.zeros((2, 3, 4), int), **arguments)


def test_a_hundred_thousand_classes_take_little_memory():
    pytest.importorskip("resource")
    run_python("""
        import resource, sys
        import numpy as np
        import evaluable as ev

        def peak():
            unit = 1 if sys.platform == "darwin" else 1024
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit

        rng, count = np.random.default_rng(0), 100_000
        truth = rng.permutation(np.arange(10 * count) % count)
        response = np.where(rng.random(len(truth)) < 0.6, truth, rng.permutation(truth))
        names = ["accuracy", "f1_macro", "mean_iou", "balanced_accuracy", "mcc", "cohen_kappa"]
        before, shards = peak(), [ev.Accumulator(names), ev.Accumulator(names)]
        for at in range(20):
            shards[at % 2].update(truth[at::20], response[at::20])
        shards[0].merge(ev.Accumulator.from_bytes(shards[1].to_bytes()))
        result = shards[0].result()
        assert peak() - before < 200e6, peak() - before
        hits = np.bincount(truth[truth == response], minlength=count)
        f1 = 2 * hits / (10 + np.bincount(response, minlength=count))
        assert abs(result["f1_macro"] - f1.mean()) < 1e-12
        assert abs(result["accuracy"] - np.mean(truth == response)) < 1e-12
    """)
