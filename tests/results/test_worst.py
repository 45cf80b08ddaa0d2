"""The search for the worst slices: what it finds, and that it does not report noise."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp
from sklearn.dummy import DummyRegressor

import evaluable as ev
from evaluable.data import keys
from evaluable.inference.worst import Predictions, Search, worst_slices
from evaluable.metrics.stream import Stream

ROWS = 4000
ZERO = DummyRegressor(strategy="constant", constant=0)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    columns = {
        "region": rng.choice(["north", "south", "east", "west"], ROWS),
        "device": rng.choice(["phone", "desk", "tv"], ROWS),
        "member": rng.random(ROWS) < 0.9,
        "age": rng.integers(20, 60, ROWS),
        "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.random(ROWS) * 360, "D"),
        "id": np.arange(ROWS),
        "name": [f"n{row}" for row in range(ROWS)],
        "y": rng.normal(size=ROWS),
    }
    return pd.DataFrame(columns)


def result_of(data, is_bad=False, resampling=3, **roles):
    task = ev.Task(data.assign(y=data.y * np.where(is_bad, 3, 1)), target="y", **roles)
    return ev.resample(task, ZERO, resampling, seed=1, n_jobs=1)


def test_a_planted_pair_comes_before_its_parents(data):
    result = result_of(data, (data.region == "north") & (data.device == "tv"))
    worst = result.worst_slices("mae")
    assert worst["slice"].tolist() == ["region=north, device=tv", "region=north", "device=tv"]
    alone = result.slices("mae", ["region", "device"], 0.95).loc["north", "tv"]
    assert worst.iloc[0][alone.index].tolist() == pytest.approx(alone.tolist())
    assert worst["overall"][0] == result.aggregate("mae")["mae"]
    assert len(result.worst_slices("mae", top=1)) == 1


@pytest.mark.parametrize(
    ("condition", "name"),
    [
        ("region == 'east'", "region=east"),
        ("age >= 50", "age=50 and over"),
        ("when.dt.month == 3", "when=2024-03"),
    ],
)
def test_a_planted_value_hides_its_children(data, condition, name):
    assert result_of(data, data.eval(condition)).worst_slices("rmse")["slice"].tolist() == [name]


def test_ids_are_searched_only_by_a_rule(data):
    result = result_of(data, data.id < 1000)
    worst = result.worst_slices("mae")
    assert worst.empty
    assert worst.attrs["columns"] == ["region", "device", "member", "age", "when"]
    assert result.worst_slices("mae", "id:bins=1000")["slice"].tolist() == ["id=under 1000"]


def test_p_value_is_that_of_a_t_test_times_the_slices(data):
    is_bad = data.region == "east"
    worst = result_of(data, is_bad).worst_slices("mae", ["region", "device"])
    errors = data.y.abs() * np.where(is_bad, 3, 1)
    test = ttest_1samp(errors[is_bad], errors.mean(), alternative="greater")
    assert worst.attrs["slices_tested"] == 4 + 3 + 12
    assert worst["p_adjusted"][0] == pytest.approx(19 * test.pvalue, rel=1e-6, abs=0)


def test_repeats_add_no_evidence(data):
    once, thrice = (
        result_of(data, data.region == "east", resampling).worst_slices("mae", "region")
        for resampling in (3, ev.rsmp("repeated_cv", folds=3, repeats=3))
    )
    assert thrice["rows"].tolist() == once["rows"].tolist()
    assert thrice["p_adjusted"][0] == pytest.approx(once["p_adjusted"][0], rel=1e-6, abs=0)


def test_the_rows_of_a_group_count_as_one(data):
    copies = data.drop(columns=["when", "name"]).iloc[np.arange(ROWS) % 100]
    columns = ["region", "device", "age"]
    assert not result_of(copies.drop(columns="id")).worst_slices("mae", columns).empty
    assert result_of(copies, group="id").worst_slices("mae", columns).empty


def test_rows_without_weight_do_not_count(data):
    is_bad = (data.region == "east") & (data.id % 2 == 0)
    assert not result_of(data, is_bad).worst_slices("mae").empty
    assert result_of(data.assign(w=1.0 - is_bad), is_bad, weights="w").worst_slices("mae").empty


def test_a_matrix_in_a_benchmark_with_rows_in_another_order(data):
    features = np.c_[data.age, data.region == "east"]
    task = ev.Task(features, data.y * (1 + 2 * features[:, 1]))
    task.filter(np.arange(ROWS)[::-1])
    result = ev.benchmark(ev.benchmark_grid(task, {"zero": ZERO}, 2), seed=1, n_jobs=1)
    assert result.worst_slices("mae")[["learner_id", "slice"]].values.tolist() == [["zero", "1=1"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["median_absolute_error"], "no standard error"),
        (["sse"], "is a total"),
        (["r2"], "biased in small slices"),
        (["bias"], "neither high nor low"),
        ([["mae", "rmse"]], "only one"),
        (["mae", "regoin"], "did you mean 'region'"),
        (["mae", "name"], "lower min_rows="),
        (["mae", None, 0], "min_rows must be"),
        (["mae", [f"age:bins={edge}" for edge in range(101)]], "at most 100 columns"),
    ],
)
def test_refusals(data, arguments, message):
    with pytest.raises(ValueError, match=message):
        result_of(data).worst_slices(*arguments)


@pytest.mark.parametrize("metric", ["log_loss", "accuracy", "roc_auc", "rmse"])
def test_noise_is_not_reported(metric):
    """Mistakes are rare and errors are skewed, which misleads a plain z test."""
    rng = np.random.default_rng(0)
    by = keys.read({"a": rng.integers(0, 3, 6000), "b": rng.integers(0, 18, 6000)})
    reports = 0
    for _ in range(40):
        prob = 1 / (1 + np.exp(4 - 1.5 * rng.normal(size=6000)))
        rows = {"y_true": rng.random(6000) < prob, "prob": prob}
        if metric == "rmse":
            rows = {"y_true": rng.lognormal(size=6000), "response": np.zeros(6000)}
        predictions = Predictions(partial(Stream, metric, ci=True), rows)
        found = worst_slices(Search(ev.msr(metric), 100, 10), predictions, by, 6000)
        reports += len(found.table) > 0
    assert reports <= 2
