"""`max_error`: bounded memory, and a bound that holds."""

import warnings
from functools import cache

import numpy as np
import pytest

import evaluable as ev
from laws import CATALOGUE, SAMPLES, difference, filled, take, weighted
from support import classification

ROWS = 40_000
NAMES = [n for n, m in CATALOGUE.items() if any(p["name"] == "max_error" for p in m["parameters"])]
RANKS = [name for name in NAMES if CATALOGUE[name]["inputs"] == "scores"]
QUANTILES = [name for name in NAMES if name not in RANKS]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


ORDINARY = {
    "spread": lambda x: {"prob": sigmoid(x)},
    "near 0.0001": lambda x: {"prob": 1e-4 * np.exp(x / 10)},
    "saturated": lambda x: {"prob": sigmoid(10 * x)},
    "saturated float32": lambda x: {"prob": sigmoid(10 * x).astype(np.float32)},
    "near one": lambda x: {"prob": sigmoid(x + 14)},
    "logits": lambda x: {"logits": 8 * x},
}
ADVERSARIAL = {
    "constant": lambda x: {"score": np.ones_like(x)},
    "ties": lambda x: {"score": x.round(1)},
    "inverted": lambda x: {"score": -x},
    "every magnitude": lambda x: {"score": np.sign(x) * 10.0 ** (100 * np.abs(x) % 600 - 300)},
    "cluster among outliers": lambda x: {
        "score": np.where(np.arange(len(x)) % 5, 3 + x * 1e-13, np.sinh(60 * x))
    },
    "subnormal": lambda x: {"score": x * 1e-320},
    "infinite": lambda x: {"score": np.where(np.abs(x) > 2, np.copysign(np.inf, x), x)},
}


@cache
def scores(shape, share=0.3):
    rng = np.random.default_rng(0)
    truth = rng.random(ROWS) < share
    return {"y_true": truth} | (ORDINARY | ADVERSARIAL)[shape](rng.normal(size=ROWS) + 1.5 * truth)


def measure(name, **parameters):
    required = [p["name"] for p in CATALOGUE[name]["parameters"] if p["required"]]
    return ev.msr(name, **{key: SAMPLES[key][0] for key in required} | parameters)


def bound_that_holds(name, data, max_error, **parameters):
    exact = filled(measure(name, **parameters), data).result()[name]
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = filled(measure(name, max_error=max_error, **parameters), data).result()
    bound = result[f"{name}_error_bound"]
    out_of_reach = bound > max_error * max(1, np.abs(result[name]).max())
    assert ["out of reach" in str(each.message) for each in caught] == [True] * int(out_of_reach)
    assert np.all(np.abs(result[name] - exact) <= bound + 1e-12 * np.abs(exact)), (result, exact)
    return bound


@pytest.mark.parametrize("name", RANKS)
@pytest.mark.parametrize("shape", ORDINARY | ADVERSARIAL)
def test_the_exact_value_is_within_the_bound(name, shape):
    for data in (scores(shape), weighted(scores(shape)), scores(shape, 0.002)):
        for max_error in (0.1, 0.01):
            assert 0 <= bound_that_holds(name, data, max_error) <= 1


@pytest.mark.parametrize("name", RANKS)
@pytest.mark.parametrize("shape", ORDINARY)
def test_the_bound_meets_max_error(name, shape):
    assert bound_that_holds(name, scores(shape), 0.01) <= 0.01


@pytest.mark.parametrize("max_fpr", [0.001, 0.3])
def test_the_bound_of_a_partial_area(max_fpr):
    for shape in ORDINARY | ADVERSARIAL:
        bound_that_holds("roc_auc", scores(shape), 0.1, max_fpr=max_fpr)


@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
@pytest.mark.parametrize("average", ["macro", "micro", "weighted", None])
def test_the_bound_with_several_classes(name, average):
    truth, logits = classification(9000, 3)
    for y_true in (truth, np.eye(3, dtype=int)[truth]):
        data = weighted({"y_true": y_true, "logits": logits})
        assert np.all(bound_that_holds(name, data, 0.05, average=average) <= 0.05)


@pytest.mark.parametrize("name", QUANTILES)
@pytest.mark.parametrize("scale", [1e-4, 1, 1e6])
def test_the_bound_of_a_quantile(name, scale):
    x = np.random.default_rng(0).normal(size=ROWS)
    gap = np.where(np.arange(ROWS) % 2, 1 + x / 100, 1000 + x)
    for errors in (x, x.round(1), np.exp(20 * x), gap, x.reshape(-1, 4)):
        data = {"y_true": np.zeros_like(errors), "response": scale * errors}
        for max_error in (0.1, 0.01):
            bound_that_holds(name, data, max_error)
            bound_that_holds(name, weighted(data), max_error)


def batch_for(name, rng, rows):
    truth, x = rng.random(rows) < 0.3, rng.normal(size=rows)
    return {"y_true": truth * 1.0, "score" if name in RANKS else "response": x + truth}


@pytest.mark.parametrize("name", NAMES)
def test_a_long_stream_stays_small(name):
    rng, stream, sizes = np.random.default_rng(0), filled(measure(name, max_error=0.05)), []
    for _ in range(100):
        stream.update(**batch_for(name, rng, 5000))
        stream.merge(filled(measure(name, max_error=0.05), batch_for(name, rng, 100)))
        sizes.append(len(stream.to_bytes()))
    assert max(sizes) < 64_000


@pytest.mark.parametrize("name", NAMES)
def test_shards_give_the_value_and_bound_of_one_batch(name):
    data = weighted(batch_for(name, np.random.default_rng(0), ROWS))
    bounded = measure(name, max_error=0.02)
    order = np.argsort(data["score" if name in RANKS else "response"])
    stream = filled(bounded)
    for rows in np.split(order, [10, 5000, 5001, 30_000]):
        stream.merge(ev.Accumulator.from_bytes(filled(bounded, take(data, rows)).to_bytes()))
    assert difference(stream.result(), filled(bounded, data).result()) is None


def test_different_errors_do_not_merge():
    coarse, fine = (filled(ev.msr("ks", max_error=e), scores("spread")) for e in (0.1, 0.01))
    with pytest.raises(ValueError, match="merge"):
        coarse.merge(fine)


@pytest.mark.parametrize("max_error", [0, -0.1, np.nan, np.inf])
def test_a_senseless_error_is_refused(max_error):
    with pytest.raises(ValueError, match="max_error"):
        ev.msr("roc_auc", max_error=max_error)
