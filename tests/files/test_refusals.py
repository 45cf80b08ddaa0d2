"""Files, columns and arguments that would give a wrong number or a loss, and their cures."""

import gzip
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from sklearn.naive_bayes import GaussianNB

import evaluable as ev

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"y": np.arange(300) % 2, "p": RNG.random(300)})
CSV = FRAME.to_csv(index=False).encode()
EVALUATOR = ev.Evaluator(GaussianNB().fit(FRAME[["p"]], FRAME["y"]))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)
    return name


def count(paths, **options):
    return ev.score_files(paths, "y", prob="p", metrics=["count", "brier"], **options)["count"]


def require_refused(table, kind):
    """By every way to its data."""
    file = next(Path(table).glob("*/*.parquet"))
    os.symlink(file.resolve(), "link.parquet")
    os.symlink(file.parent.resolve(), "linked")
    ways = [table, file.parent, file, f"{table}/**/*.parquet", Path(table).parent]
    for path in (*ways, "link.parquet", "linked"):
        with pytest.raises(ValueError, match=f"inside the {kind} table .*read the table with"):
            count(path)
        with pytest.raises(ValueError, match=f"inside the {kind} table"):
            EVALUATOR.evaluate_shards([path], target="y")


@pytest.mark.parametrize(
    ("kind", "log"),
    [
        ("Delta", "_delta_log/00000000000000000000.json"),
        ("Iceberg", "metadata/00001-2bc16930-aac9-4274-870e-f64dd190b0a8.metadata.json"),
        ("Iceberg", "metadata/v2.gz.metadata.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
    ],
)
def test_no_path_inside_a_table_is_scored(kind, log):
    written(f"lake/t/{log}", b"{}")
    written("lake/t/data/a.parquet", FRAME.to_parquet())
    require_refused("lake/t", kind)
    assert count(written("lake/export.csv", CSV)) == 300


def test_a_table_that_deltalake_wrote():
    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake("lake/t", pa.table(FRAME.assign(day=1)), partition_by=["day"])
    deltalake.DeltaTable("lake/t").delete("p > 0.5")
    require_refused("lake/t", "Delta")


def test_a_table_that_pyiceberg_wrote(tmp_path):
    sql = pytest.importorskip("pyiceberg.catalog.sql")
    catalog = sql.SqlCatalog("c", uri="sqlite:///:memory:", warehouse=tmp_path.as_uri())
    catalog.create_namespace("lake")
    table = catalog.create_table("lake.t", pa.table(FRAME).schema)
    table.append(pa.table(FRAME))
    table.delete("p > 0.5")
    require_refused("lake/t", "Iceberg")


def test_a_folder_called_metadata_is_no_table():
    written("metadata/run.metadata.json", b"{}")
    assert count(written("data/a.csv", CSV)) == 300


@pytest.mark.parametrize("backend", ["auto", "processes"])
@pytest.mark.parametrize(
    ("frame", "name", "make"),
    [
        (FRAME[:2], "a.csv", lambda f: f.to_csv().encode()),
        (FRAME[:2], "backup/b", lambda f: f.to_csv().encode()),
        (FRAME[:2], "b.gz", lambda f: gzip.compress(f.to_csv().encode())),
        (FRAME[:2], "a.parquet", lambda f: f.to_parquet()),
        (FRAME, "b", lambda f: f.to_parquet(row_group_size=7)),
        (FRAME.astype({"p": "float32"}), "b", lambda f: f.to_parquet()),
        (FRAME, "b", lambda f: f.assign(note="x").to_csv(sep=";").encode()),
    ],
)
def test_the_same_rows_twice_are_an_error_unless_meant(frame, name, make, backend):
    paths = [written("a.csv", frame.to_csv().encode()), written(name, make(frame))]
    with pytest.raises(ValueError, match="count twice; if that is meant, pass allow_duplicates"):
        count(paths, backend=backend)
    assert count(paths, allow_duplicates=True) == 2 * len(frame)


def test_files_that_only_look_alike_are_scored():
    half = b"0,0.5\n" * 200_000
    alike = [written(f"{y}.csv", b"y,p\n" + half + b"%d,0.5\n" % y + half) for y in (0, 1)]
    assert count(alike) == 800_002
    assert count([written(f"day={day}/a", CSV) for day in (1, 2)]) == 600
    no_rows = [written(f"{name}.parquet", FRAME[:0].to_parquet()) for name in "ab"]
    assert count([*no_rows, "day=1"]) == 300


def test_states_of_the_same_rows_merge_only_if_meant():
    count(written("a", CSV), save_state="a.state")
    count(written("b", FRAME.to_parquet()), save_state="b.state")
    with pytest.raises(ValueError, match="allow_duplicates"):
        ev.merge_states("*.state")
    assert ev.merge_states("*.state", allow_duplicates=True)["count"] == 600


def test_no_shard_of_an_evaluator_counts_twice():
    first, copy = (written(f"{name}.parquet", FRAME.to_parquet()) for name in "ab")
    for second in (first, copy):
        with pytest.raises(ValueError, match="count twice"):
            EVALUATOR.evaluate_shards([first, second], target="y")


@pytest.mark.parametrize("name", ["part-1.snappy.parquet", "000001_0", "b.csv"])
def test_a_file_of_no_bytes_is_an_error_unless_meant(name):
    written("out/part-0.parquet", FRAME.to_parquet())
    written(f"out/{name}", b"")
    with pytest.raises(ValueError, match=f"{name}: the file is empty.*allow_empty=True"):
        count("out")
    assert count("out", allow_empty=True) == 300


@pytest.mark.parametrize("kind", ["prob", "logits", "score"])
@pytest.mark.parametrize(
    "names", ["new,old", "model0,model1", "v1,v0", "a,b,c", "fold0,fold1,fold2"]
)
def test_the_columns_of_several_models_are_not_classes(kind, names):
    names = names.split(",")
    matrix = RNG.random((300, len(names)))
    FRAME.assign(**dict(zip(names, matrix.T, strict=True))).to_parquet("f")
    options = {kind: names, "metrics": ev.msr("top_k_accuracy", k=1)}
    with pytest.raises(ValueError, match=r"not evidently one model's classes.*classes="):
        ev.score_files("f", "y", **options)
    found = ev.score_files("f", "y", classes=range(len(names)), **options)
    assert found["top_k_accuracy"] == pytest.approx(np.mean(matrix.argmax(1) == FRAME["y"]))


def test_what_makes_two_columns_evidently_classes():
    p = FRAME["p"]
    frame = FRAME.assign(q=1 - p, logit_1=p, logit_0=0.5, p0=p, p1=p, a=[[0.5, 0.5]] * 300)
    frame.assign(b=frame["a"]).to_parquet("f")
    want = ev.metrics.accuracy(FRAME["y"], p > 0.5)
    assert ev.score_files("f", "y", prob=["q", "p"])["accuracy"] == want
    assert ev.score_files("f", "y", logits=["logit_1", "logit_0"])["accuracy"] == want
    for names, message in ((["p0", "p1"], "not evidently"), (["a", "b"], "the only column")):
        with pytest.raises(ValueError, match=message):
            ev.score_files("f", "y", prob=names)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_resamples": 10}, "n_resamples= is for intervals"),
        ({"confidence": 0.9}, "confidence= is for intervals"),
        ({"seed": 0}, "seed= is for intervals"),
        ({"n_jobs": 0}, "n_jobs must be positive"),
        ({"metrics": []}, "no metric|at least one"),
        ({"score": "s", "metrics": "roc_auc"}, "no metric uses prob="),
        ({"logits": "s", "metrics": "log_loss"}, "no metric uses (prob|logits)="),
        ({"response": "y", "metrics": "roc_auc"}, "no metric uses response="),
        ({"response": "y", "metrics": "accuracy"}, "no metric uses prob="),
        ({"metrics": "mean"}, "no metric uses prob="),
        ({"query": "y", "metrics": "roc_auc"}, "no metric uses query="),
        (
            {"prob": None, "response": "p", "positive": 1, "metrics": "mse"},
            "no metric uses positive=",
        ),
        (
            {"prob": None, "response": "p", "classes": [0, 1], "metrics": "mse"},
            "no metric uses classes=",
        ),
        ({"text": "p"}, "unknown column of labels or keys 'p'"),
        *(
            ({name: value}, f"{name}=.* applies to none of these files")
            for name, value in {
                "delimiter": ";",
                "decimal": ",",
                "thousands": ",",
                "encoding": "cp1252",
                "quotes": False,
            }.items()
        ),
    ],
)
def test_no_argument_is_ignored(options, message):
    FRAME.assign(s=-FRAME["p"]).to_parquet("f")
    with pytest.raises(ValueError, match=message):
        ev.score_files("f", "y", **{"prob": "p"} | options)


def test_two_kinds_of_prediction_that_are_both_read():
    found = ev.score_files(written("f", CSV), "y", response="y", prob="p", metrics=["f1", "brier"])
    assert found == {"f1": 1, "brier": pytest.approx(np.mean((FRAME["y"] - FRAME["p"]) ** 2))}
    count("f", save_state="state")
    with pytest.raises(ValueError, match="confidence= is for intervals"):
        ev.merge_states("state", confidence=0.9)


def _report_of_a_stream(path):
    stream = ev.Accumulator("mean")
    stream.update([1, 2])
    stream.report(path)


def _report_of_a_run(path):
    ev.resample(ev.Task(FRAME, "y"), GaussianNB(), ev.rsmp("holdout")).report(path, ["accuracy"])


WRITERS = {
    "page of a stream": _report_of_a_stream,
    "page of a run": _report_of_a_run,
    "page of files": lambda path: count("data.csv", report=path),
    "state": lambda path: count("data.csv", save_state=path),
    "predictions": lambda path: EVALUATOR.evaluate(
        FRAME[["p"]], FRAME["y"], hooks=[ev.ParquetHook(path)]
    ),
}


@pytest.mark.parametrize("output", WRITERS)
def test_an_output_replaces_only_its_own_kind(output):
    others = [
        written("data.csv", CSV),
        written("data.parquet", FRAME.to_parquet()),
        written("index.html", b"<!DOCTYPE html>\n<p>Mine</p>"),
    ]
    for kind in ("state", "predictions"):
        WRITERS[kind](kind)
    parquet.write_table(parquet.read_table("predictions").slice(1), "derived")
    others += ["derived", *({"state", "predictions"} - {output})]
    before = [Path(each).read_bytes() for each in others]
    for path in (*others, ".", "data.csv/below"):
        with pytest.raises(ValueError, match="cannot be written"):
            WRITERS[output](path)
    assert [Path(each).read_bytes() for each in others] == before
    WRITERS[output](written("out", b""))
    first = os.stat("out").st_ino
    WRITERS[output]("out")
    assert os.stat("out").st_ino != first


def test_an_output_is_refused_before_the_work():
    written("data", b"y,p\n1,oops\n")
    with pytest.raises(ValueError, match="another output"):
        count("data", report="out", save_state="out")
    with pytest.raises(ValueError, match="an input"):
        count(["data", written("empty", b"")], allow_empty=True, report="empty")
    with pytest.raises(ValueError, match="cannot be written"):
        ev.Evaluator(pytest.fail).evaluate(FRAME, FRAME["y"], hooks=[ev.ParquetHook("data")])
