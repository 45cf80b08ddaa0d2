"""Rules for slices, against pandas and the standard library, and in each interface in memory."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression

import evaluable as ev
from evaluable.data import keys, slicing
from evaluable.data.bins import Distribution


def names_by_row(by):
    numbers, labels = by.numbered()
    names = slicing.named_in_order(by.fields, labels)
    return [names[number] for number in numbers]


def sliced(text, values):
    return names_by_row(keys.Keys([slicing.key_of(slicing.parse_rule(text, ()), values)]))


@pytest.mark.parametrize("spread", [3, 10**15])
def test_numbers_follow_the_sorted_combinations(spread):
    table = np.random.default_rng(0).integers(-20, 20, (3000, 3)) * spread
    numbers, labels = keys.read(list(table.T)).numbered()
    distinct, expected = np.unique(table, axis=0, return_inverse=True)
    assert (numbers.tolist(), labels) == (expected.tolist(), distinct.T.tolist())
    members = keys.rows_by_number(numbers, len(distinct))
    assert all((rows == np.flatnonzero(numbers == at)).all() for at, rows in enumerate(members))


def test_concatenated_batches():
    parts = [[1, 2], [None, 2, 7], [None], np.array([2**63], np.uint64)]
    joined = keys.concatenated([keys.read({"a": part}) for part in parts])
    numbers, (labels,) = joined.numbered()
    assert [labels[at] for at in numbers] == [1, 2, None, 2, 7, None, 2**63]


def test_names_are_distinct():
    by = keys.read({"a": ["(missing)", None, "x, b=1", "x"], "b": [1, None, 1, 2]})
    assert names_by_row(by) == [
        "a='(missing)', b=1",
        "a=(missing), b=(missing)",
        "a='x, b=1', b=1",
        "a=x, b=2",
    ]


def test_an_edge_belongs_to_the_bin_above():
    assert sliced("x:bins=-1/0.7", np.array([-np.inf, -1, 0.7, np.nan], np.float32)) == [
        "x=under -1",
        "x=-1 to under 0.7",
        "x=0.7 and over",
        "x=(missing)",
    ]
    edge = 2**60 + 1
    assert sliced(f"x:bins={edge}", [edge - 1, edge]) == [f"x=under {edge}", f"x={edge} and over"]


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_quantiles_do_not_depend_on_order_or_batches(offset):
    values = offset + np.random.default_rng(0).normal(size=200_000)
    whole, in_parts = Distribution(), Distribution()
    whole.add(values)
    for part in np.array_split(np.sort(values), 7):
        in_parts.add(part)
    assert whole.edges(5) == in_parts.edges(5)
    counts = np.bincount(np.digitize(values, whole.edges(5)))
    np.testing.assert_allclose(counts, [40_000] * 5, rtol=0.015)


def test_ties_stay_together():
    assert sliced("x:quantiles=2", [0] * 8 + [3, 4]) == ["x=under 3"] * 8 + ["x=3 and over"] * 2
    assert sliced("x:quantiles=2", [5, None]) == ["x=any number", "x=(missing)"]


@pytest.mark.parametrize(
    "convert", [pd.Series, pl.from_pandas, pa.array, lambda times: list(map(str, times))]
)
@pytest.mark.parametrize(
    ("period", "form"), [("day", "%Y-%m-%d"), ("week", "%G-W%V"), ("month", "%Y-%m")]
)
def test_periods_are_in_utc(convert, period, form):
    times = pd.Series(pd.date_range("1965-12-20", "1972-01-10", freq="77h", tz="Asia/Tokyo"))
    expected = [f"t={time:{form}}" for time in times.dt.tz_convert("UTC")]
    assert sliced(f"t:by={period}", convert(times)) == expected


@pytest.mark.parametrize(
    ("text", "values", "message"),
    [
        ("x:bins=50/25", [1], "increasing order"),
        ("x:bins=1,5", [1], "with a slash"),
        ("x:bin=1", [1], "did you mean 'bins'"),
        ("x:quantiles=1", [1], "from 2 to 100"),
        ("x:by=year", [1], "'day', 'week', 'month'"),
        ("x:bins=1", ["a"], "needs a column of numbers"),
        ("x:by=day", ["01/02/2024"], "ISO 8601"),
        ("x:by=day", ["01021012"], "ISO 8601"),
        ("x:by=day", np.array([1700000000]), "ISO 8601"),
    ],
)
def test_bad_rules(text, values, message):
    with pytest.raises(ValueError, match=message):
        sliced(text, values)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.random(120), "n": np.arange(120) % 2, "y": rng.random(120)})


def test_results(frame):
    task = ev.Task(frame, target="y")
    task.filter(np.flatnonzero(frame["x"] < frame["x"].median()))
    result = ev.resample(task, LinearRegression(), 3, seed=0)
    expected = result.slices("mae", by={"x": pd.qcut(frame["x"][frame["x"].rank() <= 60], 4)})
    for by in ("x", "x:quantiles=4", {"x": frame["x"]}):
        np.testing.assert_array_equal(result.slices("mae", by=by), expected)
    flat = result.slices("mae", slices=["n", "x", ["n", "x:bins=0.2"]], confidence=0.9)
    np.testing.assert_array_equal(flat[["rows", "mae"]][2:6], expected)
    assert (flat.index[0], flat.index[-1]) == ("n=0", "n=1, x=0.2 and over")
    assert list(flat.attrs["methods"]) == ["mae"]
    with pytest.raises(ValueError, match="not both"):
        result.slices("mae", by="n", slices="n")
    with pytest.raises(ValueError, match="twice"):
        result.slices("mae", slices=[["n", "x"], ["x", "n"]])


def test_benchmarks(frame):
    grid = ev.benchmark_grid(ev.Task(frame, target="y"), {"line": LinearRegression()}, 3)
    table = ev.benchmark(grid, seed=0).slices("mae", slices=["x:bins=0.5", "x:bins=0.5/0.7"])
    names = ["under 0.5", "0.5 and over", "0.5 to under 0.7", "0.7 and over"]
    assert table["slice"].tolist() == [f"x={name}" for name in names]


def test_the_evaluator_needs_edges_for_batches(frame):
    evaluator = ev.Evaluator(LinearRegression().fit(frame[["n"]], frame["y"]))
    features = frame[["x", "n"]]
    found = evaluator.evaluate(features, frame["y"], batch_size=50, metrics="mae", by="x")
    assert found["slices"]["rows"].tolist() == [30] * 4
    batches = [(features[at : at + 20], frame["y"][at : at + 20]) for at in range(0, 120, 20)]
    for by in ("x", "x:quantiles=4"):
        with pytest.raises(ValueError, match="'x:bins="):
            evaluator.evaluate(input_fn=batches, metrics="mae", by=by)
    found = evaluator.evaluate(input_fn=batches, metrics="mae", by="x:bins=0.5")
    assert found["slices"]["rows"].tolist() == np.bincount(frame["x"] >= 0.5).tolist()
