"""mlr3's keys against the values that mlr3 computed."""

from contextlib import nullcontext

import numpy as np
import pytest

import evaluable as ev
from support import assert_close, no_warnings, reference

MLR3 = reference("mlr3_measures")
CASES = {case["name"]: case for case in MLR3["cases"]}


def numbers(values):
    """R's NA is NaN here."""
    return np.vectorize(lambda value: float("nan" if value == "NA" else value))(
        np.array(values, object)
    )


def arguments(case):
    """The columns of a case, and what is stated about its classes."""
    columns = {"y_true": case["truth"], "response": case["response"]}
    if case["task_type"] == "regr":
        return columns, {}
    stated = {"classes": case["class_names"], "positive": case["positive"]}
    return columns | {"prob": case["prob"]}, stated


def score(case, key, **params):
    columns, stated = arguments(case)
    accumulator = ev.Accumulator([ev.msr(key, **params)], **stated)
    accumulator.update(**columns, sample_weight=case["weights"])
    return accumulator.result()[key]


def assert_score(case, key, value, **params):
    want = numbers(value)
    # mlr3 gives 0 for an undefined MCC, and so do we, but with the warning.
    context = no_warnings() if key == "classif.mcc" and want == 0 else nullcontext()
    with context if np.isfinite(want) else pytest.warns(ev.UndefinedMetricWarning):
        got = score(case, key, **params)
    assert_close(got, want, 1e-10)


@pytest.mark.parametrize(
    ("name", "key"),
    [
        (name, key)
        for name, case in CASES.items()
        for key in case["scores"]
        if key not in case["scores_with_known_defect"]
    ],
)
def test_scores(name, key):
    assert_score(CASES[name], key, CASES[name]["scores"][key])


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        pytest.param(name, entry, id=f"{name}-{entry['key']}-{at}")
        for name, case in CASES.items()
        for at, entry in enumerate(case["scores_with_params"] or [])
    ],
)
def test_scores_with_parameters(name, entry):
    assert_score(CASES[name], entry["key"], entry["value"], **entry["params"])


@pytest.mark.parametrize(
    ("name", "key"), [(name, key) for name, case in CASES.items() for key in case["obs_loss"] or {}]
)
def test_row_losses(name, key):
    columns, stated = arguments(CASES[name])
    got = ev.msr(key).obs_loss(**columns, **stated)
    assert_close(got, numbers(CASES[name]["obs_loss"][key]), 1e-10)


@pytest.mark.parametrize("key", MLR3["measures"])
def test_directions_and_ranges(key):
    declared = MLR3["measures"][key]
    measure = ev.msr(key, **({"costs": [[0, 1], [1, 0]]} if key == "classif.costs" else {}))
    assert measure.minimize is (None if declared["minimize"] == "NA" else declared["minimize"])
    # A pinball loss is never negative.
    ours = {"regr.pinball": (0, np.inf)}
    assert measure.range == ours.get(key, tuple(numbers(declared["range"])))


def test_the_defects_of_weighted_scores_are_not_copied():
    case = CASES["regr_weighted"]
    assert set(case["scores_with_known_defect"]) == set(MLR3["known_defects"])
    truth, response, w = (np.array(case[name]) for name in ("truth", "response", "weights"))
    assert_close(score(case, "regr.sae"), w @ np.abs(truth - response))
    spread = w @ (truth - np.average(truth, weights=w)) ** 2
    assert_close(score(case, "regr.rsq"), 1 - w @ (truth - response) ** 2 / spread)
