"""Ranking metrics of a long table, against the mean over every order of its ties."""

import pickle
from itertools import permutations, product

import numpy as np
import pytest

import evaluable as ev
from laws import filled, take
from support import assert_close


def dcg(ranked, k=None, gain="linear", log_base=2):
    gains = 2.0 ** ranked[:k] - 1 if gain == "exponential" else ranked[:k]
    return (gains * np.log(log_base) / np.log(np.arange(len(gains)) + 2)).sum()


def average_precision(ranked, k=None):
    places = np.flatnonzero(ranked[:k]) + 1
    found = np.arange(len(places)) + 1
    return (found / places).sum() / min(np.count_nonzero(ranked), k or len(ranked))


BY_ORDER = {
    "dcg": dcg,
    "ndcg": lambda ranked, **p: dcg(ranked, **p) / dcg(np.sort(ranked)[::-1], **p),
    "mrr": lambda ranked, k=None: max(1 / (np.flatnonzero(ranked[:k]) + 1), default=0),
    "map": average_precision,
    "precision_at_k": lambda ranked, k: np.count_nonzero(ranked[:k]) / k,
    "recall_at_k": lambda ranked, k: np.count_nonzero(ranked[:k]) / np.count_nonzero(ranked),
}
CASES = [
    *((name, {"k": k}) for name in BY_ORDER for k in (1, 3, 20)),
    *((name, {}) for name in ("dcg", "ndcg", "mrr", "map")),
    ("ndcg", {"k": 3, "gain": "exponential"}),
    ("dcg", {"gain": "exponential", "log_base": 10}),
]


def table():
    rng = np.random.default_rng(0)
    query = rng.permutation(np.repeat(np.arange(30), rng.integers(1, 7, 30)))
    truth = rng.choice([0, 0, 0, 0, 0.5, 1, 3], len(query))
    return {"y_true": truth, "score": rng.choice([-1, -0.0, 0.0, 2], len(query)), "query": query}


TABLE = table()
ROWS = len(TABLE["query"])


def brute_force(name, parameters):
    """The value of each query that has a relevant item."""
    values = {}
    for query in np.unique(TABLE["query"][TABLE["y_true"] > 0]).tolist():
        truth, score, _ = take(TABLE, TABLE["query"] == query).values()
        ties = [permutations(truth[score == value]) for value in np.unique(score)[::-1]]
        orders = [np.concatenate(order) for order in product(*ties)]
        values[query] = np.mean([BY_ORDER[name](order, **parameters) for order in orders])
    return values


@pytest.mark.parametrize(("name", "parameters"), CASES, ids=str)
def test_ties_are_averaged_over_batches_and_shards(name, parameters):
    want = brute_force(name, parameters)
    measures = [ev.msr(name, **parameters), ev.msr(name, id="each", per_query=True, **parameters)]
    parts = [take(TABLE, rows) for rows in np.array_split(np.arange(ROWS), 7)]
    stream = filled(measures, *parts[:3])
    stream.result()
    for part in parts[:2:-1]:
        stream.merge(pickle.loads(pickle.dumps(filled(measures, part))))
    result = stream.result()
    assert_close(result[name], np.mean(list(want.values())))
    assert result[f"{name}_skipped"] == 30 - len(want) > 0
    assert_close([result["each"][query] for query in want], list(want.values()))
    assert all(np.isnan(value) for query, value in result["each"].items() if query not in want)


@pytest.mark.parametrize(
    "rename",
    [
        lambda q: np.array([f"q{each}" for each in q]),
        lambda q: [f"é{each}" for each in q],
        lambda q: q + (2**62 - 15),
        lambda q: -q - (2**62 - 15),
        lambda q: q + np.iinfo(np.int64).min,
        lambda q: np.iinfo(np.uint64).max - q.astype(np.uint64),
        lambda q: q.astype(float),
    ],
    ids=["text", "list", "huge", "negative", "lowest", "uint64", "float"],
)
def test_any_id_names_a_query(rename):
    want = brute_force("ndcg", {})
    measures = ["ndcg", ev.msr("ndcg", id="each", per_query=True)]
    parts = [take(TABLE, slice(start, None, 3)) for start in range(3)]
    shards = [filled(measures, part | {"query": rename(part["query"])}) for part in parts]
    for shard in shards[1:]:
        shards[0].merge(ev.Accumulator.from_bytes(shard.to_bytes()))
    result, ids = shards[0].result(), rename(np.array(list(want)))
    ids = ids if isinstance(ids, list) else ids.tolist()
    assert_close(result["ndcg"], np.mean(list(want.values())))
    assert_close([result["each"][id] for id in ids], list(want.values()))


def test_a_weight_belongs_to_a_query():
    want, weights = brute_force("mrr", {}), np.arange(30) % 4 / 2
    with pytest.warns(ev.UndefinedMetricWarning, match="leaves out the 3 queries"):
        got = ev.metrics.mrr(
            TABLE["y_true"], TABLE["score"], weights[TABLE["query"]], query=TABLE["query"]
        )
    assert_close(got, np.average(list(want.values()), weights=weights[list(want)]))


def test_several_weights_in_one_query_are_refused():
    with pytest.raises(ValueError, match="one weight"):
        ev.metrics.mrr([1, 0], [1, 2], [1, 2], query=[7, 7])


def test_a_batch_that_mixes_text_into_numbered_queries_fails_and_changes_nothing():
    stream = filled("mrr", {"y_true": [1, 0], "score": [1, 2], "query": [7, 7]})
    with pytest.raises(ValueError, match="quer"):
        stream.update([1], score=[1], query=["a"])
    assert stream.result()["mrr"] == 0.5


def test_pooled_recall_counts_items():
    data = ([1, 1, 1, 1, 0], [3, 2, 1, 2, 1])
    assert_close(ev.metrics.recall_at_k(*data, k=1, query=[0, 0, 0, 1, 1]), 2 / 3)
    assert ev.metrics.recall_at_k(*data, k=1, query=[0, 0, 0, 1, 1], pooled=True) == 0.5


@pytest.mark.parametrize("name", BY_ORDER)
def test_nothing_relevant_anywhere_is_undefined(name):
    stream = filled(ev.msr(name, k=1), {"y_true": [0, 0], "score": [1, 2], "query": [1, 2]})
    with pytest.warns(ev.UndefinedMetricWarning, match="relevant"):
        result = stream.result()
    assert np.isnan(result[name])
    assert result[f"{name}_skipped"] == 2


@pytest.mark.parametrize("query", [[1, np.nan], ["a", None], [1], [1.5, 1.25], [[1, 2], [3, 4]]])
def test_bad_queries_are_refused(query):
    with pytest.raises(ValueError, match="query"):
        ev.metrics.ndcg([1, 0], [1, 2], query=query)


def test_a_stream_keeps_its_queries():
    stream = filled("ndcg", TABLE)
    with pytest.raises(ValueError, match="query"):
        stream.update([1, 0], score=[1, 2])


def test_one_long_tie():
    rows = 200_000
    truth, zeros = np.arange(rows) == 5, np.zeros(rows, int)
    want = (1 / np.arange(1, rows + 1)).mean()
    assert_close(ev.metrics.mrr(truth, zeros, query=zeros) / want, 1)
    assert_close(ev.metrics.average_precision_at_k(truth, zeros, query=zeros) / want, 1)


def test_infinite_scores_rank_at_the_ends():
    assert_close(ev.metrics.mrr([1, 0, 0], [-np.inf, 0, np.inf], query=[0, 0, 0]), 1 / 3)
