"""Gates fail where they should and name the slice, and their outputs keep names as text."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

import evaluable as ev
from evaluable.cli.main import main
from support import ROOT, run_python

ODD = "a|b <img src=x> `*[c](d)* @someone #1\nhttp://e"


def release(rows=20_000, seed=0):
    """Two like models, except that the new one is much worse in one region of twenty."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(rows) < 0.3).astype(int)
    region = np.array([ODD, *(f"r{at}" for at in range(1, 20))], object)[
        rng.integers(20, size=rows)
    ]
    region[:7] = "tiny"
    signal = rng.normal(size=rows) + 1.5 * truth
    noise = rng.normal(size=(2, rows)) * [np.where(region == ODD, 3, 0.5), np.full(rows, 0.5)]
    new, old = 1 / (1 + np.exp(1 - signal - noise))
    return pd.DataFrame({"y": truth, "new": new, "old": old, "region": region})


FRAME = release()
TABLE = ev.compare_files(
    FRAME, "old", "y", prob="new", slices="region", metrics=["roc_auc", "brier"]
)


def failed_slices(result):
    return [failure.partition(": ")[0] for failure in result.failures]


def test_a_slice_fails_if_it_is_worse_by_more_than_the_margin_and_more_than_noise():
    auc = TABLE[TABLE["metric"] == "roc_auc"].set_index("slice")
    worst = auc["difference"].idxmin()
    result = ev.gate(TABLE, fail_regression={"roc_auc": 0.03})
    assert (bool(result), failed_slices(result)) == (False, [worst])
    assert result.not_judged == ["region=tiny: it has fewer than 100 rows"]
    assert ev.gate(TABLE, fail_regression={"roc_auc": -auc["difference"].min() + 0.001})
    # Other slices are worse too, but only by chance.
    assert (auc["difference"] < 0).sum() > 3
    assert len(ev.gate(TABLE, fail_regression={"roc_auc": 0}).failures) == 2
    assert failed_slices(ev.gate(TABLE, fail_regression={"brier": 0.03})) == [worst]
    swapped = ev.compare_files(FRAME, "new", "y", prob="old", slices="region", metrics="brier")
    assert ev.gate(swapped, fail_regression={"brier": 0})


def test_a_floor_can_hold_in_each_slice():
    scores = ev.score_files(
        FRAME, "y", prob="new", slices="region", metrics="roc_auc", where="region!=tiny"
    )
    for results in (scores, TABLE):
        assert ev.gate(results, fail_under={"roc_auc": 0.75})
        [failure] = ev.gate(results, fail_under={"roc_auc": 0.75}, each_slice=True).failures
        assert "@someone" in failure
        assert failure.endswith("below 0.75")


@pytest.mark.parametrize("metric", ["rmse", "mae", "r2"])
def test_a_model_with_one_huge_error_fails_although_no_test_finds_it(metric):
    frame = FRAME.assign(y=FRAME["old"] + FRAME["y"], new=FRAME["old"])
    frame.loc[100, "new"] = 1e9
    table = ev.compare_files(frame, "old", "y", response="new", slices="region", metrics=metric)
    assert not (table["p_adjusted"] < 0.05).any()
    result = ev.gate(table, fail_regression={metric: 0.1})
    assert len(result.failures) == 2
    assert "could be noise" not in result.to_markdown()


def test_a_model_that_cannot_be_scored_fails():
    silent = FRAME.assign(new=FRAME["new"].mask(FRAME["region"] == "r1", 0))
    table = ev.compare_files(silent, "old", "y", prob="new", slices="region", metrics="precision")
    assert "region=r1" in failed_slices(ev.gate(table, fail_regression={"precision": 0.5}))
    table = ev.compare_files(FRAME[FRAME["y"] == 1], "old", "y", prob="new", metrics="roc_auc")
    assert not ev.gate(table, fail_regression={"roc_auc": 0.01})


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({}, "needs a limit"),
        ({"fail_under": {"brier": 0.2}}, "use fail_over="),
        ({"fail_regression": {"roc_auc": -0.01}}, "loss that is still allowed"),
        ({"fail_regression": {"roc_acu": 0.01}}, "did you mean 'roc_auc'"),
        ({"fail_regression": {"roc_auc": 0.01}, "each_slice": True}, "leave it out"),
    ],
)
def test_a_gate_that_could_not_work_is_refused(limits, message):
    with pytest.raises(ValueError, match=message):
        ev.gate(TABLE, **limits)


def test_a_metric_that_has_no_test_cannot_gate_a_regression():
    table = ev.compare_files(FRAME, "old", "y", prob="new", metrics="ece", slices="region")
    with pytest.raises(ValueError, match="no interval"):
        ev.gate(table, fail_regression={"ece": 0.01})


def test_names_stay_text_in_markdown_and_html():
    markdown_it = pytest.importorskip("markdown_it")
    result = ev.gate(TABLE, fail_regression={"roc_auc": 0.03})
    html = markdown_it.MarkdownIt().enable("table").render(result.to_markdown())
    assert "<h3>The gate failed</h3>" in html
    assert html.count("<tr>") == len(TABLE) + 2
    assert html.count("<td>") == 7 * len(TABLE)
    assert html.count("@someone #1\\nhttp://e'</code>") == 4
    page = result.report().to_html()
    assert "The gate failed." in page
    for text in (html, page):
        assert "<img" not in text
        assert "<a " not in text


def test_markdown_of_many_slices_fits_a_comment():
    frame = FRAME.assign(shop=[f"{at % 2000:0100}x" for at in range(len(FRAME))])
    table = ev.compare_files(
        frame, "old", "y", prob="new", slices="shop", metrics="brier", min_rows=5
    )
    text = ev.gate(table, fail_over={"brier": 0}, each_slice=True).to_markdown()
    assert len(text) < 65_000
    assert "rows are left out" in text


def test_flat_results_suit_json_and_mlflow(tmp_path):
    names = ["a b", "a_b", "..", "/", "é" * 300, "é" * 301]
    frame = FRAME.assign(shop=np.resize(names, len(FRAME)))
    scores = ev.score_files(
        frame, "y", prob="new", by="shop", metrics=["f1", "confusion_matrix"], ci=True
    )
    flat = ev.flatten(scores)
    assert sorted(
        value for key, value in flat.items() if key.endswith("/rows") or "/rows_" in key
    ) == sorted(scores["slices"]["rows"])
    assert flat["confusion_matrix/0_1"] == scores["confusion_matrix"][0, 1]
    flat |= ev.flatten(TABLE)
    assert flat["all/roc_auc/difference"] == TABLE["difference"][0]
    (path := tmp_path / "flat.json").write_text(json.dumps(flat, allow_nan=False))
    code = f"""
        import json, importlib.util
        if importlib.util.find_spec("mlflow"):
            from mlflow.utils.validation import _validate_metric
            for key, value in json.load(open({str(path)!r})).items():
                _validate_metric(key, value, 0, 0)
            print("valid")
    """
    if not (printed := run_python(code, MLFLOW_DISABLE_TELEMETRY="true")):
        pytest.skip("needs MLflow")
    assert printed == "valid\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = FRAME.assign(id=np.arange(len(FRAME)), device=np.resize(["pc", "tv"], len(FRAME)))
    for seed, name in enumerate(("new", "old")):
        (tmp_path / name).mkdir()
        shuffled = frame[["id", name]].sample(frac=1, random_state=seed)
        shuffled.rename(columns={name: "p"}).to_parquet(f"{name}/part.parquet")
    frame[["id", "y", "region", "device"]].to_parquet("labels.parquet")
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


COMPARE = "compare new/ --baseline old/ --labels labels.parquet --on id --truth y --prob p"


def test_the_command_fails_and_names_the_slice_in_every_format(run, tmp_path):
    line = f"{COMPARE} --slice region --fail-regression roc_auc=0.03"
    code, out, err = run(f"{line} --json --report page.html")
    found = json.loads(out)
    want = ev.gate(TABLE, fail_regression={"roc_auc": 0.03})
    assert (code, found["passed"], found["failures"]) == (1, False, want.failures)
    assert err.splitlines() == [
        f"evaluable: not judged: {want.not_judged[0]}",
        f"evaluable: failed: {want.failures[0]}",
    ]
    assert [row["model"] for row in found["comparison"]] == pytest.approx(
        TABLE["model"][::2].tolist()
    )
    assert "The gate failed" in (tmp_path / "page.html").read_text("utf-8")
    assert run(f"{line} --markdown")[1].startswith("### The gate failed")
    assert json.loads(run(f"{line} --flat")[1])["all/roc_auc/rows"] == len(FRAME)
    assert run(f"{line} --where region=r1")[0] == 0
    assert json.loads(run(f"{line} --json --baseline-columns prob=p")[1]) == found
    code, out, _ = run(f"{COMPARE} --slice region")
    assert (code, "1 slice could not be judged: region=tiny." in out) == (0, True)


def test_the_command_scores_against_labels_and_gates_each_slice(run):
    line = "score new --labels labels.parquet --on id --truth y --prob p --slice region"
    assert run(f"{line} --fail-under roc_auc=0.75")[0] == 0
    code, out, _ = run(f"{line} --fail-under roc_auc=0.75 --each-slice --markdown")
    assert (code, out.count("below 0.75")) == (1, 1)


def test_the_command_finds_where_the_model_has_fallen_behind(run):
    code, out, _ = run(f"{COMPARE} --worst 3 --metrics roc_auc --json")
    assert code == 0
    assert json.loads(out)["worst"][0]["slice"] == f"region={ODD!r}"


def test_the_example_ci_job_runs(run):
    workflow = (ROOT / "examples/release_gate.yml").read_text("utf-8").replace("\\\n", " ")
    [line] = [line for line in workflow.splitlines() if "evaluable compare" in line]
    code, out, _ = run(line.partition("evaluable")[2].partition(">")[0])
    assert (code, out.splitlines()[0]) == (1, "### The gate failed")
