"""`reference=` against independent calculations, and the coverage of its intervals."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.stats import binomtest

import evaluable as ev


def selections(counts, **options):
    """Returns a stream of the selection rate, given `(selected, rows)` for each slice."""
    stream = ev.Accumulator("selection_rate", classes=[0, 1], **options)
    for name, (selected, rows) in counts.items():
        response = (np.arange(rows) < selected).astype(int)
        stream.update(np.arange(rows) % 2, response, by={"g": [name] * rows})
    return stream


def ends(row, name):
    return [row[f"{name}_lower"], row[f"{name}_upper"]]


@pytest.mark.parametrize(("first", "second"), [((56, 70), (48, 80)), ((0, 30), (6, 12))])
def test_proportions_combine_wilson_intervals(first, second):
    table = selections({"a": first, "b": second}, ci=True).slices(reference="g=b")
    p, q = first[0] / first[1], second[0] / second[1]
    a, b = (binomtest(*each).proportion_ci(method="wilson") for each in (first, second))

    def lowest(r):
        return p - r * q - np.hypot(p - a.low, r * (b.high - q))

    def highest(r):
        return p - r * q + np.hypot(a.high - p, r * (q - b.low))

    row = table.loc["a"]
    assert [row.selection_rate_gap, row.selection_rate_ratio] == pytest.approx([p - q, p / q])
    assert ends(row, "selection_rate_gap") == pytest.approx([lowest(1), highest(1)], abs=1e-4)
    ratios = [brentq(lowest, 0, 99) if p else 0, brentq(highest, 0, 99)]
    assert ends(row, "selection_rate_ratio") == pytest.approx(ratios, abs=1e-4)
    assert table.loc["b"].iloc[4:].tolist() == [0, 0, 0, 1, 1, 1]


def test_without_intervals_there_are_no_bounds():
    table = selections({"a": (1, 4), "b": (2, 4)}).slices(reference="g=b")
    assert table.loc["a"].to_dict() == {
        "rows": 4,
        "selection_rate": 0.25,
        "selection_rate_gap": -0.25,
        "selection_rate_ratio": 0.5,
    }


def test_no_ratio_to_zero():
    with pytest.warns(ev.UndefinedMetricWarning, match="reference is zero"):
        table = selections({"a": (5, 20), "b": (0, 20)}, ci=True).slices(reference="g=b")
    assert table.filter(like="ratio").isna().all(axis=None)
    assert table.loc["a", "selection_rate_gap"] == 0.25


def test_bad_references():
    stream = selections({"north": (1, 4), "south": (2, 4)})
    with pytest.raises(ValueError, match="did you mean 'g=north'"):
        stream.slices(reference="north")
    with pytest.raises(ValueError, match="of one slicing"):
        stream.slices(reference=["g=north", "g=south"])
    with pytest.raises(TypeError, match="the name of a slice"):
        stream.slices(reference=1)
    with pytest.raises(ValueError, match="needs by= or slices="):
        ev.Evaluator(abs).evaluate(np.ones(2), np.ones(2), reference="g=north")


def test_coverage_if_queries_set_slices_against_each_other():
    """Each query selects one of its two rows, so the two slices err in opposite directions."""
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(150):
        wins = rng.random(200) < 0.4
        stream = ev.Accumulator("selection_rate", ci=True)
        query, by = np.tile(np.arange(200), 2), np.repeat([0, 1], 200)
        stream.update(query % 2, np.r_[wins, ~wins].astype(int), by=by, query=query)
        lower, upper = ends(stream.slices(reference="by=1").loc[0], "selection_rate_gap")
        covered.append(lower <= -0.2 <= upper)
    assert 0.92 <= np.mean(covered) < 1


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"shop": list("abc") * 200, "kind": list("uv") * 300})
    return frame.assign(y=rng.normal(size=600) * np.tile([1, 2, 3], 200))


@pytest.mark.parametrize(("groups", "do_span"), [(30, False), (31, True)])
def test_only_groups_that_span_slices_widen_a_gap(data, groups, do_span):
    group = np.arange(600) % groups
    task = ev.Task(data.assign(g=group), target="y", group="g")
    result = ev.resample(task, ev.lrn("regr.featureless"), 2, seed=1)
    stream = ev.Accumulator("mae", ci=True)
    stream.update(data.y, np.zeros(600), by=data.shop, query=group)
    for table in (
        result.slices("mae", "shop", 0.95, reference="shop=a"),
        stream.slices(reference="shop=a"),
    ):
        a, b = table.loc["a"], table.loc["b"]
        reaches = [b.mae - b.mae_lower, a.mae_upper - a.mae]
        reach = sum(reaches) if do_span else np.hypot(*reaches)
        assert b.mae_gap_lower == pytest.approx(b.mae - a.mae - reach)


def test_a_reference_applies_within_its_own_slicing(data):
    options = {"slices": ["kind", "shop"], "reference": "shop=b"}
    evaluator = ev.Evaluator(lambda x: np.zeros(len(x)), ci=True)
    table = evaluator.evaluate(data, data.y, metrics=["mae"], **options)["slices"]
    errors = data.y.abs().groupby(data.shop).mean()
    assert table.mae_ratio.tolist()[2:] == pytest.approx((errors / errors["b"]).tolist())
    assert table.mae_gap.isna().tolist() == [True, True, False, False, False]
