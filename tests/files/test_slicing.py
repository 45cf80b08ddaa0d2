"""Slicings, filters and joined labels in files, against pandas and scikit-learn."""

import logging
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

import evaluable as ev

STORED = Path(__file__).parents[1] / "stored"
SLICES = ["region", "age:bins=25/50", ["region", "when:by=month"]]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 600)
    hours = pd.to_timedelta(rng.integers(0, 24 * 70, 600), "h")
    return pd.DataFrame(
        {
            "id": np.arange(600),
            "y": y,
            "p": 0.3 * y + 0.7 * rng.random(600),
            "region": rng.choice(["north", "south"], 600),
            "age": np.where(rng.random(600) < 0.1, np.nan, rng.integers(18, 70, 600)),
            "income": rng.lognormal(size=600),
            "when": (pd.Timestamp("2024-01-01", tz="UTC") + hours).tz_convert("America/Denver"),
        }
    )


def saved(frame, form, name="rows"):
    if form == "frame":
        return frame
    if form == "json":
        frame.to_json(name, orient="records", lines=True, date_format="iso", double_precision=15)
    else:
        getattr(frame, f"to_{form}")(name, index=False)
    return name


def score(source, metrics="roc_auc", **keywords):
    return ev.score_files(source, "y", prob="p", metrics=metrics, **keywords)


def expected_table(frame):
    age = frame["age"]
    months = frame["when"].dt.tz_convert("UTC").dt.strftime("%Y-%m")
    masks = {f"region={name}": frame["region"] == name for name in ("north", "south")}
    masks["age=under 25"] = age < 25
    masks["age=25 to under 50"] = (age >= 25) & (age < 50)
    masks["age=50 and over"] = age >= 50
    masks["age=(missing)"] = age.isna()
    for region in ("north", "south"):
        for month in ("2024-01", "2024-02", "2024-03"):
            masks[f"region={region}, when={month}"] = (frame["region"] == region) & (
                months == month
            )
    rows = [(m.sum(), roc_auc_score(frame["y"][m], frame["p"][m])) for m in masks.values()]
    return pd.DataFrame(rows, pd.Index(masks, name="slice"), ["rows", "roc_auc"])


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-12)


@pytest.mark.parametrize("form", ["csv", "parquet", "json", "frame"])
def test_several_slicings(frame, form):
    found = score(saved(frame, form), slices=SLICES)
    assert found["roc_auc"] == pytest.approx(roc_auc_score(frame["y"], frame["p"]))
    assert_same(found["slices"], expected_table(frame))


def test_the_evaluator_gives_the_same_table(frame):
    evaluator = ev.Evaluator(lambda x: x["p"], output="prob")
    found = evaluator.evaluate(frame, frame["y"], batch_size=250, metrics="roc_auc", slices=SLICES)
    assert_same(found["slices"], expected_table(frame))
    shards = [[(part, part["y"])] for part in (frame[:200], frame[200:])]
    found = evaluator.evaluate_shards(shards, "roc_auc", slices=SLICES)
    assert_same(found["slices"], expected_table(frame))


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize("by", ["income", "income:quantiles=4"])
def test_quantiles_are_of_the_kept_rows_of_all_files(frame, form, by):
    frame = frame.sort_values("income")
    # No file has enough values to look continuous by itself.
    files = [saved(frame[at : at + 30], form, f"part{at}") for at in range(0, 600, 30)]
    found = score(files, "brier", by=by, where="id<400")["slices"]
    kept = frame[frame["id"] < 400]
    errors = (
        ((kept["p"] - kept["y"]) ** 2).groupby(pd.qcut(kept["income"], 4), observed=True).mean()
    )
    assert found["rows"].tolist() == [100] * 4
    np.testing.assert_allclose(found["brier"], errors)
    assert list(found.index) == list(score(kept, by=by)["slices"].index)


def test_a_continuous_column_needs_edges_unless_all_values_are_known(frame):
    with pytest.raises(ValueError, match=r"other states.*'income:bins="):
        score(frame, by="income", save_state="state")
    with pytest.raises(ValueError, match=r"only once.*'income:bins="):
        score(pa.table(frame).to_reader(), by="income")
    assert len(score(pa.table(frame).to_reader(), by="income:quantiles=3")["slices"]) == 3
    assert len(score(frame, "brier", by="income:by=value")["slices"]) == 600
    assert len(score(saved(frame, "csv"), "brier", by="income", text="income")["slices"]) == 600


def test_codes_that_start_like_fractions_stay_apart(frame):
    frame["code"] = [f"{at % 50}.5" for at in range(599)] + ["V10"]
    files = [saved(frame[:300], "csv", "a"), saved(frame[300:], "csv", "b")]
    assert len(score(files, "brier", by="code")["slices"]) == 51


def test_a_column_wins_over_a_rule(frame):
    frame["age:bins=25"] = frame["region"]
    assert list(score(frame, by="age:bins=25")["slices"].index) == ["north", "south"]


def test_day_and_month_are_never_guessed(frame):
    frame["when"] = ["2024-01-02", "NA", "2024-01-31T23:00:00-05:00", "01/02/2024"] * 150
    with pytest.raises(ValueError, match="row 4, column 'when': '01/02/2024' is not a time in ISO"):
        score(saved(frame, "csv"), by="when:by=month")
    found = score("rows", slices="when:by=month", where="when!=01/02/2024")["slices"]
    assert list(found.index) == ["when=2024-01", "when=2024-02", "when=(missing)"]


@pytest.mark.parametrize("form", ["csv", "parquet", "json"])
def test_filters(frame, form):
    frame["flag"] = frame["id"] % 3 == 0
    frame["day"] = frame["when"].dt.date.astype(str if form == "json" else object)
    source = saved(frame, form)
    in_february = frame["when"] >= pd.Timestamp("2024-02-01", tz="UTC")
    for where, kept in [
        ("region=north", frame["region"] == "north"),
        (["region != north", "age>=30"], (frame["region"] != "north") & (frame["age"] >= 30)),
        ("age!=30", frame["age"] != 30),
        ("age<=30", frame["age"] <= 30),
        ("age!=", frame["age"].notna()),
        ({"age": None, "flag": True}, frame["age"].isna() & frame["flag"]),
        ({"age": 30.0}, frame["age"] == 30),
        ({"day": date(2024, 1, 9)}, frame["day"].astype(str) == "2024-01-09"),
        ("when>=2024-02-01", in_february),
        (["p>0.5", "y=1"], (frame["p"] > 0.5) & (frame["y"] == 1)),
    ]:
        found = score(source, "brier", where=where)["brier"]
        assert found == pytest.approx(((frame["p"] - frame["y"])[kept] ** 2).mean()), where


def test_filters_are_exact(frame):
    frame["id"] = pd.array([2**60 + at for at in range(599)] + [None])
    frame["share"] = pd.array([0.7, None] * 300, "Float32")
    frame["region"] = ["x' OR 1=1 --", "a=b"] * 300
    for where, rows in [(f"id={2**60 + 1}", 1), ("share>=0.7", 300), ("region=x' OR 1=1 --", 300)]:
        found = score(frame, "brier", where=where, slices="y")["slices"]
        assert found["rows"].sum() == rows


def test_rows_outside_the_filter_are_not_read():
    Path("rows").write_text("y,r,part\nbird,,train\ncat,cat,test\ndog,cat,test\n,cat,odd\n")
    assert ev.score_files("rows", "y", response="r", where="part=test")["accuracy"] == 0.5
    with pytest.raises(ValueError, match="row 4, column 'y'"):
        ev.score_files("rows", "y", response="r", metrics="accuracy", where="part!=train")


@pytest.mark.parametrize("metrics", ["roc_auc", None])
def test_no_match_shows_real_values(frame, metrics):
    with pytest.raises(ValueError, match=r"no row has 'region=North'.*'region' has .*'north'"):
        score(saved(frame, "parquet"), metrics, where="region=North")


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("region", "needs a column"),
        ("region<north", "needs one number or a time"),
        ("age=old", "holds numbers"),
        ("when=01/02/2024", "holds times"),
        ("regoin=north", "did you mean 'region'"),
    ],
)
def test_bad_filters(frame, where, message):
    with pytest.raises(ValueError, match=message):
        score(frame, where=where)


def test_doubtful_filters(frame, caplog):
    with caplog.at_level(logging.WARNING):
        score(frame, where="region!=North")
    assert "'region!=North' left out no row" in caplog.text
    frame["version"] = ["1.1", "1.10"] * 300
    with pytest.raises(ValueError, match="two codes or one number"):
        score(saved(frame, "csv"), where="version=1.1")
    found = score("rows", where="version=1.1", text="version", by="region")
    assert found["slices"]["rows"].sum() == 300


def test_states_keep_their_slicings(frame):
    score(saved(frame[:250], "csv", "a"), slices=SLICES, save_state="a.state")
    score(saved(frame[250:], "parquet", "b"), slices=SLICES, save_state="b.state")
    assert_same(ev.merge_states(["a.state", "b.state"])["slices"], expected_table(frame))
    for name in "ab":
        score(name, by="income:quantiles=2", save_state=f"{name}.state")
    with pytest.raises(ValueError, match="the same edges"):
        ev.merge_states(["a.state", "b.state"])


def test_a_stored_state_of_version_3():
    # The stored rows are (y, r, shop, age): (1, 2, a, 20), (1, 4, a, 30) and (1, 1, b, 30).
    Path("new").write_text("y,r,shop,age\n1,6,b,\n")
    keywords = {"response": "r", "metrics": "mae", "slices": ["shop", "age:bins=25"]}
    ev.score_files("new", "y", **keywords, save_state="state")
    assert ev.merge_states([STORED / "state-3.bin", "state"])["slices"]["mae"].to_dict() == {
        "shop=a": 2.0,
        "shop=b": 2.5,
        "age=under 25": 1.0,
        "age=25 and over": 1.5,
        "age=(missing)": 5.0,
    }


def test_labels_in_another_file(frame, caplog):
    labels = saved(frame.drop(columns="p").sample(frac=1, random_state=0), "csv", "labels")
    predictions = saved(frame[["id", "p"]][:500], "parquet")
    with pytest.raises(ValueError, match="unmatched="):
        score(predictions, labels=labels, on="id")
    keywords = {"labels": labels, "on": "id", "unmatched": "extra_labels", "where": "id>=50"}
    with caplog.at_level(logging.WARNING):
        found = score(predictions, slices=SLICES, **keywords)
    assert_same(found["slices"], expected_table(frame[50:500]))
    assert "100 rows of the labels" in caplog.text
    found = ev.score_files(predictions, "y", prob="p*", by="income", **keywords)
    assert found["slices"]["rows"].tolist() == [112, 113, 112, 113]
    with pytest.raises(ValueError, match="needs labels="):
        score(frame, on="id")
    with pytest.raises(ValueError, match=r"overwrite|input"):
        score(predictions, save_state=labels, **keywords)
