"""Confusion matrices as data frames."""

import numpy as np
import pytest

import evaluable as ev

TRUTH = ["dog", "cat", "dog", "emu"]
RESPONSE = ["dog", "dog", "cat", "emu"]
PROB = np.eye(3)[[1, 1, 0, 2]] * 0.7 + 0.1


@pytest.mark.parametrize(
    ("keywords", "labels"),
    [
        ({"y_pred": RESPONSE}, ["cat", "dog", "emu"]),
        ({"y_pred": RESPONSE, "classes": ["emu", "dog", "cat"]}, ["emu", "dog", "cat"]),
        ({"y_pred": RESPONSE, "labels": ["dog", "cat"], "normalize": "true"}, ["dog", "cat"]),
        ({"prob": PROB, "sample_weight": [1, 2, 3, 4]}, ["cat", "dog", "emu"]),
    ],
)
def test_the_frame_is_the_array_with_its_labels(keywords, labels):
    frame = ev.metrics.confusion_matrix(TRUTH, **keywords, as_frame=True)
    np.testing.assert_array_equal(frame, ev.metrics.confusion_matrix(TRUTH, **keywords))
    assert frame.index.tolist() == frame.columns.tolist() == labels
    assert (frame.index.name, frame.columns.name) == ("truth", "response")


def test_a_negative_class_that_never_occurs_does_not_make_the_labels_floats():
    frame = ev.metrics.confusion_matrix([1, 1], prob=[0.1, 0.9], as_frame=True)
    assert frame.index.tolist() == [None, 1]


def test_an_accumulator_labels_classes_that_arrive_in_any_order():
    metrics = {"all": "confusion_matrix", "dogs": ev.msr("confusion_matrix", labels=["dog"])}
    accumulator = ev.Accumulator(metrics)
    for truth, response in zip(TRUTH, RESPONSE, strict=True):
        accumulator.update([truth], [response])
    restored = ev.Accumulator.from_bytes(accumulator.to_bytes())
    assert restored.confusion_matrix().to_dict("index") == {
        "cat": {"cat": 0, "dog": 1, "emu": 0},
        "dog": {"cat": 1, "dog": 1, "emu": 0},
        "emu": {"cat": 0, "dog": 0, "emu": 1},
    }
    assert restored.confusion_matrix("dogs").to_dict() == {"dog": {"dog": 1}}


def test_the_errors_say_how_to_get_the_frame():
    with pytest.raises(ValueError, match="list 'confusion_matrix' among its metrics"):
        ev.Accumulator("accuracy").confusion_matrix()
    with pytest.raises(ValueError, match=r"call confusion_matrix\(\)"):
        ev.msr("confusion_matrix", as_frame=True)
    with pytest.raises(TypeError, match="exactly one kind"):
        ev.metrics.confusion_matrix(TRUTH, RESPONSE, prob=PROB, as_frame=True)
