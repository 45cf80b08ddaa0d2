"""The command line: what it prints, and how it exits."""

import json
import os
import shlex
import subprocess
import sys

import pandas as pd
import pytest

from evaluable.cli.main import main
from evaluable.cli.messages import for_command_line

CSV = "y,p,g\n0,0.1,a\n1,0.4,a\n0,0.5,\x1b[2Jb\n1,0.8,\x1b[2Jb\n"
SCORE = "score f.csv --truth y --prob p"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.csv").write_text(CSV)
    (tmp_path / "one.csv").write_text("y,p,g\n1,0.5,a\n")
    return lambda line: (main(shlex.split(line)), *capsys.readouterr())


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_a_table_keeps_control_characters_from_the_terminal(run):
    code, out, err = run(f"{SCORE} --metrics accuracy,roc_auc --by g")
    assert (code, err) == (0, "")
    assert [line.split() for line in out.splitlines()] == [
        ["metric", "value"],
        ["accuracy", "0.7500"],
        ["roc_auc", "0.7500"],
        [],
        ["g", "rows", "accuracy", "roc_auc"],
        [r"\x1b[2Jb", "2", "1.0000", "1.0000"],
        ["a", "2", "0.5000", "1.0000"],
    ]


def test_json_is_one_valid_object_keyed_by_metric(run):
    metrics = "roc_auc:max_error=1e-4,f1,f1:threshold=0.3,recall:thresholds=0.3/0.6"
    metrics += ",confusion_matrix,brier:id=b"
    code, out, _ = run(f"{SCORE} --json --metrics {metrics}")
    assert code == 0
    assert strict(out) == {
        "roc_auc": 0.75,
        "roc_auc_error_bound": 0,
        "f1": 2 / 3,
        "f1:threshold=0.3": 0.8,
        "recall": [1, 0.5],
        "confusion_matrix": [[2, 0], [1, 1]],
        "b": pytest.approx(0.165),
    }
    code, out, err = run(f"{SCORE} --json --metrics roc_auc --by y --ci")
    assert strict(out)["slices"][0] == {"y": 0, "rows": 2} | dict.fromkeys(
        ["roc_auc", "roc_auc_lower", "roc_auc_upper"]
    )
    assert err.startswith("evaluable: warning: ")


@pytest.mark.parametrize(
    ("line", "failure"),
    [
        (f"{SCORE} --fail-under roc_auc=0.75 --fail-over log_loss=0.5", ""),
        (f"{SCORE} --fail-under roc_auc=0.8", "roc_auc is 0.75, below 0.8"),
        (f"{SCORE} --metrics accuracy --fail-over brier=0.1,log_loss=1", "brier is 0.16"),
        (f"{SCORE} --fail-under f1:threshold=0.3=0.9", "f1 is 0.8, below 0.9"),
        (f"{SCORE} --ci --fail-under accuracy_lower=0.7", "accuracy_lower is"),
        ("score one.csv --truth y --prob p --fail-under roc_auc=0", "roc_auc is undefined"),
        ("score one.csv --truth y --prob p --fail-under roc_auc=0,f1=0", "roc_auc is undefined"),
    ],
)
def test_gates(run, line, failure):
    code, out, err = run(f"{line} --json")
    assert code == bool(failure)
    assert strict(out)
    assert f"evaluable: failed: {failure}" in err if failure else not err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score f.csv --truth yy --prob p", "f.csv: unknown column 'yy'; did you mean 'y'?"),
        ("score nothing*.csv --truth y", "no file matches nothing*.csv"),
        ("score f.csv --prob p", "required: --truth"),
        ("score f.csv --truth g --prob p", "pass --positive to say"),
        (f"{SCORE} --metrics rocauc", "did you mean 'roc_auc'"),
        (f"{SCORE} --metrics f1:beta=2", "f1 has no parameter 'beta'"),
        (f"{SCORE} --metrics f1:macro", "a parameter is written as"),
        (f"{SCORE} --fail-under 0.8", "such as roc_auc=0.8"),
        (f"{SCORE} --fail-under confusion_matrix=1", "not one number"),
        (f"{SCORE} --fail-under f1_lower=1", "needs --ci"),
        (f"{SCORE} --report .", "cannot be written"),
        (f"{SCORE} --encoding nope", "unknown encoding"),
        (f"{SCORE} missing.csv", "no file matches missing.csv"),
        (f"{SCORE} --metric f1", "unrecognized arguments: --metric"),
        (
            f"{SCORE} --prob y",
            "--prob repeats an earlier option: use `evaluable compare` for two models",
        ),
        (f"{SCORE} --weight y --weight p", "--weight repeats"),
        (f"{SCORE} --by y --by g", "--by repeats"),
        (f"{SCORE} --progress --no-progress", "--no-progress repeats"),
        (f"{SCORE} --metrics f1:threshold=0.3:threshold=0.4", "sets a parameter twice"),
        (f"{SCORE} --metrics ''", "expected a name"),
        ("score f.csv --truth y --score p,y", "pass --classes in their order"),
        (f"{SCORE} --fail-under log_loss=0.1", "lower is better for log_loss, so --fail-under"),
        (f"{SCORE} --fail-over roc_auc=0.9", "use --fail-under"),
        (f"{SCORE} --ci --fail-under brier_upper=0.1", "use --fail-over"),
        (f"{SCORE} --metrics brier:id=b --fail-under b=0.1", "use --fail-over"),
        (f"{SCORE} --seed 1", "--seed is for intervals, so it needs --ci"),
        (f"{SCORE} --n-resamples 9", "--n-resamples is for intervals"),
        (f"{SCORE} f.csv", "pass --allow-duplicates"),
        ("score score=3/none --truth y", "no file matches score=3/none"),
        ("merge f.csv", "not a state; merge only files that --save-state wrote"),
        ("score f.csv --truth y,y", "--truth needs the names of distinct columns"),
        (f"{SCORE} --n-jobs 0", "--n-jobs must be positive"),
        (f"{SCORE} --ci --n-resamples 0", "--n-resamples must be"),
        (f"{SCORE} --decimal x", "choose from '.', ','"),
        (f"{SCORE} --delimiter ab", "--delimiter must be one"),
        (f"{SCORE} --thousands ab", "--thousands must be one"),
        ("", "required: command"),
    ],
)
def test_an_error_is_one_line(run, line, message):
    code, out, err = run(line)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(
    ("in_python", "in_the_command"),
    [
        ("pass positive=1, or positive='a b'.", "pass --positive 1, or --positive 'a b'."),
        ("pass classes=['a', 'b c'] (or ci=True)", "pass --classes 'a,b c' (or --ci)"),
        ("different ci= or n_resamples=", "different --ci or --n-resamples"),
        ("seed=3: score=/a 'text=' average='macro'", "seed=3: score=/a 'text=' average='macro'"),
    ],
)
def test_a_remedy_names_options_and_paths_stay(in_python, in_the_command):
    assert for_command_line(in_python) == in_the_command


def test_the_errors_about_states_name_options(run):
    run(f"{SCORE} --save-state a")
    run("score one.csv --truth y --prob p --weight p --save-state b")
    assert "read it with `evaluable merge`" in run("score a --truth y")[2]
    assert "columns --truth 'y' --prob 'p' --weight 'p' but" in run("merge a b")[2]


@pytest.mark.parametrize("command", ["score", "merge"])
def test_the_examples_in_the_help_run(run, command, tmp_path, capsys):
    for name, rows in (("preds", CSV), ("may", CSV), ("june", CSV + "1,0.9,a\n")):
        (tmp_path / f"{name}.csv").write_text(rows.replace("y,p,g", "y,p,region"))
    with pytest.raises(SystemExit):
        main([command, "--help"])
    examples = capsys.readouterr().out.split("\n  evaluable ")[1:]
    assert [run(each.splitlines()[0])[0] for each in examples] == [0, 0, 0]


def test_shards_merge_with_their_intervals_and_report(run, tmp_path):
    for name in ("f", "one"):
        assert (
            run(f"score {name}.csv --truth y --prob p --ci --by g --save-state {name}.state")[0]
            == 0
        )
    code, out, _ = run("merge *.state --json --report r.html --fail-under accuracy=0.7")
    found, want = strict(out), strict(run("score *.csv --truth y --prob p --json")[1])
    assert (code, "accuracy_lower" in found, len(found["slices"])) == (1, True, 2)
    assert {key: found[key] for key in want} == pytest.approx(want)
    assert "ROC curve" in (tmp_path / "r.html").read_text("utf-8")


def test_gates_and_metrics_add_up_and_some_go_either_way(run):
    gates = "--fail-under mean=0.6 --fail-over mean=0.4 --fail-under accuracy=0.7"
    code, out, err = run(f"{SCORE} --json --metrics f1 --metrics brier {gates}")
    assert (code, list(strict(out))) == (1, ["f1", "brier", "mean", "accuracy"])
    assert err.count("failed: mean is 0.5") == err.count("\n") == 2


def test_a_gate_on_merged_states_is_checked_before_anything_is_written(run, tmp_path):
    run(f"{SCORE} --metrics brier,f1:threshold=0.3 --save-state a")
    for gate, message in (
        ("brier=0.1", "lower is better"),
        ("f1:threshold=0.6=0.1", "f1:threshold=0.6 is not among the metrics"),
        ("f1_lower=0.1", "needs --ci"),
    ):
        code, _, err = run(f"merge a --save-state b --fail-under {gate}")
        assert (code, message in err, (tmp_path / "b").exists()) == (2, True, False)
    assert "f1 is 0.8, below" in run("merge a --fail-under f1:threshold=0.3=0.9")[2]


def test_the_catalogue(run):
    assert "roc_auc  (scores, higher is better, keeps rows)" in run("metrics")[1]
    assert strict(run("metrics --json")[1])["mse"]["range"] == [0, "Infinity"]


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_standard_input_and_the_progress_bar(form):
    frame = pd.DataFrame({"y": [0, 1], "p": [0.2, 0.9]})
    command = [
        sys.executable,
        "-m",
        "evaluable",
        "score",
        "--truth=y",
        "--prob=p",
        "--json",
        "--progress",
    ]
    done = subprocess.run(
        command,
        input=frame.to_parquet() if form == "parquet" else frame.to_csv().encode(),
        capture_output=True,
        timeout=60,
    )
    assert (done.returncode, strict(done.stdout)["roc_auc"]) == (0, 1)
    assert b"MiB" in done.stderr


@pytest.mark.parametrize("closed", ["stdout", "stderr"])
def test_a_gate_fails_although_nobody_reads_its_output(tmp_path, closed):
    (tmp_path / "f.csv").write_text(CSV)
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "evaluable", *SCORE.split(), "--fail-under", "roc_auc=0.9"]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, closed: writer}
    finished = subprocess.run(command, cwd=tmp_path, check=False, **streams)
    os.close(writer)
    assert finished.returncode == 1
