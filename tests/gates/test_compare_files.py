"""`compare_files` gives the scores of scikit-learn and the intervals of `ci`, slice by slice."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk

import evaluable as ev
from evaluable.inference.sliced import cells, comparison
from support import assert_close

ROWS = 6000
SLICES = ["region", "device", ["region", "device"]]


def predictions(rows=ROWS, seed=0):
    rng = np.random.default_rng(seed)
    truth = (rng.random(rows) < 0.3).astype(int)
    signal = rng.normal(size=rows) + truth
    new, old = (1 / (1 + np.exp(0.8 - signal - rng.normal(size=rows) / 2)) for _ in range(2))
    columns = {"id": np.arange(rows), "y": truth, "new": new, "old": old, "w": rng.random(rows)}
    keys = {"region": rng.choice(list("abc"), rows), "device": rng.choice(["pc", "tv"], rows)}
    return pd.DataFrame(columns | keys)


FRAME = predictions()


def parts(frame):
    yield "all", frame
    for names in (["region"], ["device"], ["region", "device"]):
        for key, part in frame.groupby(names):
            yield ", ".join(f"{name}={value}" for name, value in zip(names, key, strict=True)), part


def compare(frame=FRAME, **options):
    return ev.compare_files(frame, "old", **{"truth": "y", "prob": "new"} | options)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("decimals", [1, 12], ids=["tied", "distinct"])
def test_each_slice_has_the_interval_of_ci_at_bonferronis_level(weight, decimals):
    frame = FRAME.assign(**FRAME[["new", "old"]].round(decimals).clip(0.01, 0.99))
    metrics = {"roc_auc": sk.roc_auc_score, "log_loss": sk.log_loss, "f1": None}
    table = compare(frame, slices=SLICES, metrics=list(metrics), weight=weight)
    assert list(table) == [
        "slice",
        "metric",
        "rows",
        "model",
        "baseline",
        "difference",
        "lower",
        "upper",
        "p_adjusted",
    ]
    assert list(table["slice"].unique()) == [name for name, _ in parts(frame)]
    for name, part in parts(frame):
        found = table[table["slice"] == name].set_index("metric")
        weights = part.get(weight)
        given = {"prob": part["new"], "baseline": part["old"], "sample_weight": weights}
        # All rows get half of the level, and the eleven slices share the rest.
        factor = 2 if name == "all" else 22
        want = ev.ci(list(metrics), part["y"], **given, confidence=1 - 0.05 / factor)
        assert found["rows"].tolist() == [len(part)] * 3
        assert_close(found["difference"], want["estimate"])
        # The standard error rests on a numerical derivative, whose rounding follows the row order.
        assert_close(found[["lower", "upper"]], want[["lower", "upper"]], 1e-9)
        assert_close(found["p_adjusted"], np.minimum(factor * want["p_value"], 1), 1e-9)
        for id in ("roc_auc", "log_loss"):
            scores = [
                metrics[id](part["y"], part[it], sample_weight=weights) for it in ("new", "old")
            ]
            assert_close(found.loc[id, ["model", "baseline"]].tolist(), scores)


def test_a_flawless_ranking_gets_the_interval_of_ci():
    frame = FRAME.assign(new=FRAME["y"] * 0.5 + FRAME["w"] / 4)
    want = ev.ci("roc_auc", frame["y"], prob=frame["new"], baseline=frame["new"] / 2)
    found = compare(frame.assign(old=frame["new"] / 2), metrics="roc_auc")
    assert want["upper"].item() > 0
    assert_close(found[["lower", "upper"]], want[["lower", "upper"]])


def test_files_in_any_order_and_format_give_the_table_of_one_frame(tmp_path):
    FRAME[["id", "new"]].rename(columns={"new": "p"}).to_parquet(tmp_path / "new.parquet")
    old = FRAME[["id", "old"]].rename(columns={"old": "p"})
    old.sample(frac=1, random_state=1).to_csv(tmp_path / "old.csv", index=False)
    labels = FRAME.drop(columns=["new", "old"]).sample(frac=1, random_state=2)
    options = {"slices": SLICES, "metrics": ["roc_auc", "log_loss"]}
    files = tmp_path / "new.parquet", tmp_path / "old.csv"
    found = ev.compare_files(*files, truth="y", prob="p", labels=labels, on="id", **options)
    pd.testing.assert_frame_equal(found, compare(**options), rtol=1e-9)
    with pytest.raises(ValueError, match="on="):
        ev.compare_files(*files, truth="y", prob="p", labels=labels, **options)
    fewer = labels.iloc[10:]
    found = ev.compare_files(*files, "y", prob="p", labels=fewer, on="id", unmatched="drop")
    assert found["rows"][0] == ROWS - 10
    assert "10 rows of the predictions" in " ".join(found.attrs["notes"])


def test_text_labels_several_classes_and_a_slice_that_lacks_one():
    rng = np.random.default_rng(3)
    classes = ["cat", "cow", "dog"]
    truth = rng.choice(classes, 900)
    new, old = rng.dirichlet(np.ones(3), (2, 900))
    frame = pd.DataFrame({"y": truth, "farm": np.where((truth == "cow") | (new[:, 0] > 0.5), 1, 0)})
    frame[[f"new_{label}" for label in classes]] = new
    frame[[f"old_{label}" for label in classes[::-1]]] = old[:, ::-1]
    table = ev.compare_files(frame, "old_*", "y", prob="new_*", slices="farm", metrics="log_loss")
    for row, is_in in enumerate([truth != "", frame["farm"] == 0, frame["farm"] == 1]):
        want = [sk.log_loss(truth[is_in], it[is_in], labels=classes) for it in (new, old)]
        assert_close(table.loc[row, ["model", "baseline"]].tolist(), want)
    named = FRAME.assign(y=np.array(["ok", "bad"])[FRAME["y"]], calm=FRAME["y"] == 0)
    found = compare(named, positive="bad", slices="calm", metrics=["roc_auc", "brier"])
    assert found["model"].isna().tolist() == [False, False, True, False, True, False]
    assert_close(found["model"][0], sk.roc_auc_score(FRAME["y"], FRAME["new"]))


def test_a_metric_without_a_closed_form_reaches_small_p_values():
    frame = FRAME.assign(y=FRAME["old"] + FRAME["w"] / 10)
    table = ev.compare_files(frame, "old", "y", response="new", metrics="medae", slices="region")
    assert_close(table["model"][0], sk.median_absolute_error(frame["y"], frame["new"]))
    assert (table["p_adjusted"] < 1e-9).all()
    errors = np.abs(frame[["new", "old"]].to_numpy().T - frame["y"].to_numpy())
    error = stats.bootstrap(
        errors,
        lambda a, b, axis: np.median(a, axis) - np.median(b, axis),
        paired=True,
        n_resamples=300,
        method="basic",
        rng=0,
    ).standard_error
    half_width = (table["upper"][0] - table["lower"][0]) / 2
    assert half_width == pytest.approx(error * stats.norm.isf(0.025 / 2), rel=0.2)


def test_without_keeping_rows_the_scores_are_the_same_and_the_intervals_alike(monkeypatch):
    frame = predictions(30_000).sort_values("new")
    options = {"slices": SLICES, "metrics": ["log_loss", "f1", "accuracy"], "weight": "w"}
    kept = compare(frame, **options)
    monkeypatch.setattr(comparison, "MOST_ROWS_KEPT", 1000)
    streamed = compare(frame, **options)
    assert (kept.attrs["method"], streamed.attrs["method"]) == ("rows", "jackknife")
    exact = ["slice", "metric", "rows", "model", "baseline", "difference"]
    pd.testing.assert_frame_equal(streamed[exact], kept[exact], rtol=1e-9)
    ratios = (streamed["upper"] - streamed["lower"]) / (kept["upper"] - kept["lower"])
    assert 0.95 < ratios.mean() < 1.2
    assert ratios.between(0.7, 1.6).all()


def test_a_bad_row_of_the_baseline_is_named(tmp_path):
    FRAME[["y", "new"]].to_csv(tmp_path / "a.csv", index=False)
    broken = FRAME.assign(new=FRAME["old"].mask(FRAME["id"] == 41, 1.5))
    broken[["y", "new"]].to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(ValueError, match=r"b\.csv, row 42, column 'new'"):
        ev.compare_files(tmp_path / "a.csv", tmp_path / "b.csv", "y", prob="new")


def test_a_baseline_that_could_be_a_file_or_a_column_is_not_guessed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_parquet("old")
    with pytest.raises(ValueError, match="baseline_columns="):
        compare()
    found = ev.compare_files(FRAME, truth="y", prob="new", baseline_columns="old", metrics="brier")
    other = ev.compare_files(
        FRAME, "./old", "y", prob="new", baseline_columns="old", metrics="brier"
    )
    pd.testing.assert_frame_equal(found, other)
    assert_close(found["baseline"][0], sk.brier_score_loss(FRAME["y"], FRAME["old"]))


def test_a_model_is_not_compared_with_itself(tmp_path):
    FRAME.to_parquet(path := tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="with itself"):
        ev.compare_files(path, path, "y", prob="new")
    with pytest.raises(ValueError, match="with itself"):
        ev.compare_files(FRAME, "new", "y", prob="new")


def test_rows_of_one_query_count_as_one():
    frame = FRAME.loc[FRAME.index[:300].repeat(20)]
    found = compare(frame, query="id", metrics="roc_auc")
    want = ev.ci("roc_auc", frame["y"], prob=frame["new"], baseline=frame["old"], group=frame["id"])
    assert_close(found[["lower", "upper"]], want[["lower", "upper"]])


def test_what_could_make_any_model_win_is_refused():
    new, old = FRAME[["id", "y", "w", "new"]], FRAME[["id", "w", "old"]]
    options = {"truth": "y", "prob": "new", "baseline_columns": "old", "on": "id"}
    with pytest.raises(ValueError, match="unknown column of the labels 'y'"):
        ev.compare_files(
            new, old, labels=FRAME[["id", "y"]].add_suffix("_").assign(id=FRAME["id"]), **options
        )
    with pytest.raises(ValueError, match="the weight 'w' differs"):
        ev.compare_files(new, old.assign(w=1), weight="w", **options)
    cuts = pd.DataFrame({"y": ["Good", "Ideal"], "new": ["Good", "Good"], "old": ["good", "ideal"]})
    with pytest.raises(ValueError, match="'good' differs from 'Good'"):
        ev.compare_files(cuts, "old", "y", response="new")
    cuts[["p_Ideal", "p_Good", "q0", "q1"]] = [[0.1, 0.9, 0.9, 0.1], [0.8, 0.2, 0.2, 0.8]]
    with pytest.raises(ValueError, match="without patterns"):
        ev.compare_files(cuts, "q*", "y", prob="p_*")
    given = {"prob": ["p_Ideal", "p_Good"], "baseline_columns": ["q1", "q0"], "metrics": "accuracy"}
    assert ev.compare_files(cuts, truth="y", **given)["baseline"].item() == 1


@pytest.mark.parametrize("as_text", [False, True])
def test_a_date_in_a_filter_stands_for_its_whole_day(as_text):
    times = pd.Series(pd.date_range("2024-01-30", periods=ROWS, freq="min"))
    frame = FRAME.assign(when=times.astype(str) if as_text else times)
    for condition, days in {"=": 1, "<=": 2, "<": 1}.items():
        assert compare(frame, where=f"when{condition}2024-01-31")["rows"][0] == days * 24 * 60


def test_the_size_of_the_blocks_changes_nothing(monkeypatch):
    want = compare(slices=SLICES)
    monkeypatch.setattr(cells, "_BLOCK_ROWS", 1)
    pd.testing.assert_frame_equal(compare(slices=SLICES), want, rtol=1e-8)
