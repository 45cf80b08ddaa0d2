"""`worst=` and `reference=` on files, against the same rows in memory."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

import evaluable as ev

ROWS = 3000
WRITERS = {
    "parquet": lambda frame, path: frame.to_parquet(path),
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "german": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso", double_precision=15
    ),
}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": np.arange(ROWS),
            "region": rng.choice(["north", "south", "NA"], ROWS),
            "is_new": rng.random(ROWS) < 0.5,
            "size": rng.random(ROWS),
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 250, ROWS), "D"),
            "about": [{"kind": "plain"}] * ROWS,
            "tags": [["a", "b"][: row % 3] for row in range(ROWS)],
        }
    )
    is_bad = (frame.region == "NA") & frame.is_new | (frame.when.dt.month == 2)
    is_bad |= (frame["size"] > 0.75) & (frame.region == "north")
    return frame.assign(y=rng.normal(size=ROWS) * np.where(is_bad, 4, 1), guess=0.0)


def worst_of(source, **options):
    options = {"response": "guess", "metrics": ["mae", "rmse"], "worst": 10} | options
    return ev.score_files(source, "y", **options)["worst"]


@pytest.mark.parametrize("format", WRITERS)
def test_files_give_the_slices_of_a_result(data, tmp_path, format):
    # Text files cannot tell lists and objects from words.
    frame = data if format in ("parquet", "jsonl") else data.drop(columns=["about", "tags"])
    for at in (0, 1):
        WRITERS[format](frame.iloc[at::2], tmp_path / f"{at}.{format}")
    zero = DummyRegressor(strategy="constant", constant=0)
    result = ev.resample(ev.Task(data.drop(columns="guess"), target="y"), zero, 2, n_jobs=1)
    wanted = result.worst_slices("mae")
    found = worst_of(str(tmp_path / "*"))
    assert {"when=2024-02", "region=NA, is_new=True"} < set(found["slice"])
    pd.testing.assert_frame_equal(found, wanted, rtol=0.01, atol=0)


def test_numbers_with_commas_do_not_pass_for_ids(data, tmp_path):
    path = tmp_path / "whole.csv"
    WRITERS["german"](data[["size", "y", "guess"]].astype({"y": int, "guess": int}), path)
    assert worst_of(path)["slice"][0].endswith("and over")


def test_named_columns_rules_and_filters(data):
    found = worst_of(data, slices=["size:bins=0.75", "is_new"], where="region=north")
    assert found["slice"].tolist() == ["size=0.75 and over"]
    assert found["rows"][0] == len(data.query("size >= 0.75 and region == 'north'"))


def test_columns_of_the_labels_are_searched(data):
    labels = data.drop(columns=["guess", "about", "tags"]).iloc[::-1]
    found = worst_of(data[["id", "guess"]], labels=labels, on="id")
    pd.testing.assert_frame_equal(found, worst_of(data))


def test_the_rows_of_a_query_count_as_one(data):
    copies = data[["id", "size", "y", "guess"]].iloc[np.arange(ROWS) % 40]
    assert not worst_of(copies, by="size").empty
    assert worst_of(copies, by="size", query="id", ci=True).empty


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"worst": 0}, "worst must be"),
        ({"worst": None, "min_rows": 5}, "needs worst="),
        ({"metrics": "sse"}, "is a total"),
        ({"reference": "region=north"}, "needs by= or slices="),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(ValueError, match=message):
        worst_of(data, **options)


def test_gaps_of_files_and_of_merged_states(data, tmp_path):
    stream = ev.Accumulator("mae", ci=True)
    stream.update(data.y, data.guess, by=data.region)
    wanted = stream.slices(reference="region=north")
    options = {"response": "guess", "metrics": "mae", "ci": True, "slices": ["region", "is_new"]}
    state = tmp_path / "all.state"
    scored = ev.score_files(data, "y", reference="region=north", save_state=state, **options)
    for found in (scored, ev.merge_states(state, reference="region=north")):
        assert found["slices"].iloc[:3].to_numpy() == pytest.approx(wanted.to_numpy())
        assert found["slices"].mae_gap.iloc[3:].isna().all()
