"""What a stream adds to the one-call functions."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import evaluable as ev
from support import assert_close, classification


def filled(metrics, truth, options=None, **predictions):
    accumulator = ev.Accumulator(metrics, **options or {})
    accumulator.update(truth, **predictions)
    return accumulator


def test_results_are_keyed_as_written():
    metrics = ["classif.acc", "f1_macro", ev.msr("f1", threshold=0.3, id="f1@0.3")]
    assert filled(metrics, [0, 1], prob=[0.1, 0.4]).result() == {
        "classif.acc": 0.5,
        "f1_macro": 1 / 3,
        "f1@0.3": 1,
    }


def test_a_given_response_wins_over_probabilities():
    assert filled(["accuracy", "roc_auc"], [0, 1], response=[1, 0], prob=[0.1, 0.9]).result() == {
        "accuracy": 0,
        "roc_auc": 1,
    }


@pytest.mark.parametrize("rows", [4, 3000, 200_000])
def test_a_failed_update_changes_nothing(rows):
    accumulator = filled(["confusion_matrix"], [0, 1], response=[0, 0])
    before = accumulator.to_bytes()
    with pytest.raises(ValueError, match="response"):
        accumulator.update(np.arange(rows) % 9, response=np.append(np.zeros(rows - 1), np.nan))
    assert accumulator.to_bytes() == before


def test_a_third_class_fails_at_once_and_changes_nothing():
    accumulator = filled("f1", [0, 1], response=[0, 1])
    with pytest.raises(ValueError, match="two classes"):
        accumulator.update([2], response=[2])
    with pytest.raises(ValueError, match="two classes"):
        accumulator.merge(filled("f1", [-1, 1], response=[1, 1]))
    assert (accumulator.result(), accumulator.classes) == ({"f1": 1}, [0, 1])


def test_shards_that_met_different_labels_merge():
    first = filled("confusion_matrix", ["c", "b"], response=["c", "c"])
    second = filled("confusion_matrix", ["a", "c"], response=["b", "c"])
    first.merge(second)
    assert first.result()["confusion_matrix"].tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 2]]
    assert (first.classes, first.rows, second.rows) == (["a", "b", "c"], 4, 2)


def test_the_negative_class_may_come_late():
    options = {"positive": "yes"}
    first = filled("confusion_matrix", ["yes", "yes"], options, prob=[0.2, 0.9])
    first = pickle.loads(pickle.dumps(first))
    first.merge(filled("confusion_matrix", ["no"], options, prob=[0.1]))
    assert first.result()["confusion_matrix"].tolist() == [[1, 0], [1, 1]]


def test_a_stream_of_other_labels_must_state_its_classes():
    with pytest.raises(ValueError, match="pass classes="):
        filled("log_loss", ["a", "b"], prob=[[0.5, 0.5]] * 2)


def test_kinds_of_prediction_do_not_mix():
    accumulator = filled("roc_auc", [0, 1], prob=[0.1, 0.9])
    with pytest.raises(ValueError, match="this batch has logits, but the rows so far had prob"):
        accumulator.update([0], logits=[0.95])
    with pytest.raises(ValueError, match="the other has logits"):
        accumulator.merge(filled("roc_auc", [0], logits=[0.95]))
    accumulator.reset()
    accumulator.update([0, 1], logits=[5, 4])
    assert accumulator.result() == {"roc_auc": 0}


def test_weighted_and_unweighted_batches_mix():
    accumulator = filled("roc_auc", [0, 1], score=[1, 2])
    accumulator.update([0], score=[3], sample_weight=[3])
    assert accumulator.result() == {"roc_auc": 0.25}


@pytest.mark.parametrize(
    "other",
    [
        lambda: ev.Accumulator("recall"),
        lambda: ev.Accumulator(ev.msr("f1", threshold=0.2)),
        lambda: ev.Accumulator("f1", classes=[1, 0]),
        lambda: ev.Accumulator("f1", positive=0),
    ],
)
def test_unlike_accumulators_do_not_merge(other):
    with pytest.raises(ValueError, match="cannot merge"):
        ev.Accumulator("f1").merge(other())


def test_an_accumulator_merges_with_itself():
    accumulator = filled("confusion_matrix", [0], response=[0])
    accumulator.merge(accumulator)
    assert accumulator.result()["confusion_matrix"].tolist() == [[2]]


def test_threads_share_one_accumulator():
    truth, logits = classification(80_000, 2)
    accumulator = ev.Accumulator("roc_auc")

    def work(_):
        accumulator.update(truth, logits=logits)
        return accumulator.result()["roc_auc"]

    with ThreadPoolExecutor(4) as pool:
        assert_close(list(pool.map(work, range(8))), [ev.metrics.roc_auc(truth, logits=logits)] * 8)
    assert accumulator.rows == 640_000


def test_damaged_bytes_are_refused():
    data = filled(["roc_auc", "f1"], [0, 1], prob=[0.2, 0.7]).to_bytes()
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]):
            with pytest.raises(ValueError, match="cannot read the accumulator"):
                ev.Accumulator.from_bytes(damaged)
    with pytest.raises(ValueError, match=r"format version 9 .* upgrade"):
        ev.Accumulator.from_bytes(data[:8] + b"\x09" + data[9:])
