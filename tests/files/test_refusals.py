"""Files, columns and arguments that would give a wrong number or a loss, and their cures."""

import gzip
import os
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from sklearn.naive_bayes import GaussianNB

import evaluable as ev
from support import pl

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
    assert count([written(f"day={day}/a", CSV) for day in (1, 2)], by="day") == 600
    assert count([written(f"hour={hour}/a", b"y,p\n1,0.5\n") for hour in (1, 2)]) == 2
    for labels in (np.arange(6000) // 1000 % 2, np.arange(6000) % 2):
        frames = [pd.DataFrame({"id": id, "y": labels, "p": labels}) for id in "ab"]
        assert count([written(f["id"][0], f.to_parquet()) for f in frames]) == 12_000
    no_rows = [written(f"{name}.parquet", FRAME[:0].to_parquet()) for name in "ab"]
    assert count([*no_rows, "day=1"]) == 300


def test_states_of_the_same_rows_merge_only_if_meant():
    count(written("a", CSV), save_state="a.state")
    count(written("b", FRAME.to_parquet()), save_state="b.state")
    with pytest.raises(ValueError, match="allow_duplicates"):
        ev.merge_states("*.state")
    assert ev.merge_states("*.state", allow_duplicates=True)["count"] == 600


@pytest.mark.parametrize(("rows", "share"), [(60, 0.5), (5000, 0.005)])
def test_hard_labels_do_not_count_twice(rows, share):
    frame = pd.DataFrame(np.random.default_rng(0).random((rows, 2)) < share, columns=["y", "p"])
    first = written("old/preds.csv", frame.astype(int).to_csv().encode())
    for name in ("new/preds.parquet", "lr=0.1/preds.parquet"):
        with pytest.raises(ValueError, match="count twice"):
            count([first, written(name, frame.to_parquet())])


def test_a_copy_of_a_few_rows_does_not_count_twice():
    few = b"y,p\n1,1\n0,1\n"
    with pytest.raises(ValueError, match="count twice"):
        count([written("a.csv", few), written("lr=0.1/a.csv", few)])
    count("a.csv", save_state="a.state")
    count(written("a.csv.gz", gzip.compress(few)), save_state="b.state")
    with pytest.raises(ValueError, match="count twice"):
        ev.merge_states("*.state")


def test_scoring_never_drops_the_shards_of_a_state():
    for name, rows in (("a", FRAME[:100]), ("b", FRAME[100:])):
        count(written(name, rows.to_parquet()), save_state=f"{name}.state")
    ev.merge_states(["a.state", "b.state"], save_state="all")
    with pytest.raises(ValueError, match="shards that would be lost"):
        count("a", save_state="all")
    assert ev.merge_states("all")["count"] == 300
    os.rename("b", "moved")
    assert count([written("a", FRAME[:50].to_parquet()), "moved"], save_state="all") == 250


def test_no_shard_of_an_evaluator_counts_twice():
    first, copy = (written(f"{name}.parquet", FRAME.to_parquet()) for name in "ab")
    for second in (first, copy):
        with pytest.raises(ValueError, match="count twice"):
            EVALUATOR.evaluate_shards([first, second], target="y")


@pytest.mark.parametrize("name", ["part-1.snappy.parquet", "000001_0", "b.csv"])
@pytest.mark.parametrize("content", [b"", b"\n", gzip.compress(b"", mtime=0)])
def test_an_empty_file_is_an_error_unless_meant(name, content):
    written("out/part-0.parquet", FRAME.to_parquet())
    written(f"out/{name}", content)
    with pytest.raises(ValueError, match=f"{name}: the file is empty.*allow_empty=True"):
        count("out")
    assert count("out", allow_empty=True) == 300


@pytest.mark.parametrize("kind", ["prob", "logits", "score"])
@pytest.mark.parametrize(
    "names",
    ["new,old", "model0,model1", "pred0,pred1", "score0,score1", "v1,v0", "a,b,c", "p0,p1,p2"],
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


@pytest.mark.parametrize("names", ["new,old,base", "pred0,pred1,pred2", "fold0,fold1,fold2"])
def test_three_labels_do_not_make_three_columns_classes(names):
    names = names.split(",")
    pd.DataFrame(RNG.random((9, 3)), columns=names).assign(y=np.arange(9) % 3).to_parquet("f")
    with pytest.raises(ValueError, match="not evidently"):
        ev.score_files("f", "y", score=names)


def test_the_columns_of_a_matrix_pair_by_name():
    hot = np.eye(3, dtype=int)[np.arange(60) % 3]
    frame = pd.DataFrame(hot, columns=["cat", "dog", "emu"])
    frame[["p_cat", "p_dog", "p_emu"]] = frame[["p0", "p1", "p2"]] = 0.1 + 0.7 * hot
    frame[["y1", "y2", "y3"]] = hot
    frame.assign(hot=list(hot), p=list(0.1 + 0.7 * hot)).to_parquet("f")

    def scored(truth, prob, **options):
        return ev.score_files("f", truth.split(), prob=prob.split(), metrics="roc_auc", **options)

    for truth, prob in (
        ("cat dog", "p_dog p_cat"),
        ("cat dog emu", "p_dog p_cat p_emu"),
        ("hot", "p2 p0 p1"),
        ("y3 y1 y2", "p"),
        ("y1 y2 y3", "p0 p1 p2"),
    ):
        assert scored(truth, prob) == {"roc_auc": 1}
    with pytest.raises(ValueError, match="'p_dog' seems to predict 'dog'"):
        scored("cat dog", "p_dog p_emu")
    with pytest.raises(ValueError, match="different orders"):
        scored("cat dog", "p_dog p_cat", classes=["dog", "cat"])


def test_a_few_prices_are_not_taken_for_classes():
    prices = pd.DataFrame(RNG.choice([99, 199, 299, 499], (50, 2)), columns=["y", "r"])
    written("f", prices.to_csv().encode())
    with pytest.raises(ValueError, match="classes or quantities; pass layout="):
        ev.score_files("f", "y", response="r")
    assert "mae" in ev.score_files("f", "y", response="r", layout="quantities")


def test_an_ignored_word_is_no_class():
    written("pets", b"y,p_cat,p_dog\ncat,.9,.1\nunk,.5,.5\ndog,.6,.4\n")
    assert ev.score_files("pets", "y", prob=["p_cat", "p_dog"], ignore="unk")["accuracy"] == 0.5
    frame = pd.DataFrame({"y": ["unk", 0, 1, "unk", 1], "r": [1, 0, 1, "unk", 0]})
    for text in (frame.to_csv(), frame.to_json(orient="records", lines=True)):
        options = {"source": written("f", text.encode()), "truth": "y", "response": "r"}
        assert ev.score_files(**options, ignore="unk")["accuracy"] == pytest.approx(2 / 3)
        for metric, want in (("recall", 1 / 2), ("mae", 1 / 3)):
            found = ev.score_files(**options, ignore="unk", metrics=metric)
            assert found[metric] == pytest.approx(want)


def keys_of(paths):
    found = ev.score_files(paths, "y", prob="p", metrics="brier", by="k", allow_duplicates=True)
    return found["slices"].index.tolist()


@pytest.mark.parametrize("time", ["10:00:00", "10:00:00.5", "10:00:00.123456789", "01:00:00"])
def test_one_instant_is_one_key_in_every_format(time):
    frame = FRAME[:2].assign(k=pd.Timestamp(f"2024-01-01 {time}", tz="Europe/Paris"))
    frame.to_csv("a"), frame.to_parquet("b"), pl.read_parquet("b").write_csv("c")
    assert keys_of(["a", "b", "c"]) == [str(frame["k"][0].tz_convert("UTC"))]


def test_a_uuid_is_a_key():
    key = uuid.UUID(int=7)
    column = pa.array([key.bytes] * 2, pa.binary(16)).cast(pa.uuid())
    parquet.write_table(pa.table(FRAME[:2]).append_column("k", column), "a")
    FRAME[:2].assign(k=key).to_csv("b")
    assert keys_of(["a", "b"]) == [str(key)]
    assert ev.score_files("a", "y", score="p", query="k", metrics="mrr")["mrr"] > 0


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
