"""Tables, nested fields, patterns, compression and JSON arrays give scikit-learn's numbers."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import sqlite3
import tarfile
from compression import zstd
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import dataset, feather, orc, parquet
from sklearn.metrics import log_loss, roc_auc_score

import evaluable as ev
from evaluable.files import json_lines
from evaluable.files.batches import Reading, read_batches
from evaluable.files.pieces import Dialect
from evaluable.files.sources import expand_patterns, sources_of

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "y": RANDOM.integers(0, 2, 200),
        "p": RANDOM.random(200).round(6),
        "g": RANDOM.choice(["a", "é},]"], 200),
    }
)
TABLE = pa.Table.from_pandas(FRAME)
NESTED = pa.table({"y": TABLE["y"], "out": TABLE.select(["p", "g"]).to_struct_array()})


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_scores_frame(source, prob="p", by="g"):
    found = ev.score_files(source, "y", prob=prob, by=by, metrics="roc_auc")
    assert found["roc_auc"] == pytest.approx(roc_auc_score(FRAME.y, FRAME.p))
    expected = [roc_auc_score(rows.y, rows.p) for _, rows in FRAME.groupby("g")]
    assert found["slices"]["roc_auc"].tolist() == pytest.approx(expected)


def saved(write, path, table):
    write(table, path)
    return path


def write_json(table, path, lines=True):
    table.to_pandas().to_json(path, orient="records", lines=lines)


def delta_table(table):
    deltalake = pytest.importorskip("deltalake")
    deltalake.write_deltalake("lake", table.slice(0, 50))
    deltalake.write_deltalake("lake", table, mode="overwrite")
    return deltalake.DeltaTable("lake")


SOURCES = {
    "table": lambda table: table,
    "record batch": lambda table: table.combine_chunks().to_batches()[0],
    "reader": lambda table: table.to_reader(7),
    "pandas": lambda table: table.to_pandas(),
    "pandas on Arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda table: pytest.importorskip("polars").from_arrow(table),
    "lazy": lambda table: pytest.importorskip("polars").from_arrow(table).lazy(),
    "duckdb": lambda table: pytest.importorskip("duckdb").connect().from_arrow(table),
    "dataset": lambda table: dataset.dataset(saved(parquet.write_table, "a.parquet", table)),
    "delta": lambda table: delta_table(table).scan(),
    "parquet": lambda table: saved(parquet.write_table, "a.parquet", table),
    "feather": lambda table: saved(feather.write_feather, "a.arrow", table),
    "json lines": lambda table: saved(write_json, "a.jsonl", table),
    "json array": lambda table: saved(lambda *it: write_json(*it, lines=False), "a.json", table),
    "list": lambda table: [
        table.slice(0, 60).to_pandas(),
        saved(parquet.write_table, "a.parquet", table.slice(60, 60)),
        table.slice(120).to_reader(),
    ],
}


@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize(
    ("table", "prob", "by"),
    [(TABLE, "p", "g"), (NESTED, "out.p", "out.g"), (NESTED, "*.p", "*.g")],
    ids=["flat", "nested", "pattern"],
)
def test_every_source(kind, table, prob, by):
    assert_scores_frame(SOURCES[kind](table), prob, by)


@pytest.mark.parametrize("kind", [kind for kind in SOURCES if kind != "delta"])
def test_top_level_column_wins_over_nested_field(kind):
    wrong = pa.table({"p": 1 - FRAME.p}).to_struct_array()
    table = pa.table({"y": TABLE["y"], "out": wrong, "out.p": TABLE["p"], "g": TABLE["g"]})
    assert_scores_frame(SOURCES[kind](table), "out.p")


@pytest.mark.parametrize("kind", ["table", "parquet", "json lines", "pandas", "lazy"])
def test_field_of_missing_struct_is_missing(kind):
    table = pa.table({"y": [0, 1, 1], "out": [{"p": 0.1}, {"p": 0.3}, None]})
    with pytest.raises(ValueError, match=r"row 3, column 'out\.p'"):
        ev.score_files(SOURCES[kind](table), "y", prob="out.p", metrics="roc_auc")


def test_odd_columns_of_pandas_matter_only_if_used():
    frame = FRAME.assign(odd=[object(), 1, "a", {"a": object()}] * 50, z=1j).set_index("g")
    frame[0] = 1
    assert_scores_frame(frame)
    with pytest.raises(ValueError, match="the DataFrame: the column 'odd' cannot be read"):
        ev.score_files(frame, "y", prob="odd")


def test_periods_and_intervals_of_pandas_keep_their_names():
    frame = FRAME.assign(month=pd.Period("2024-03"), band=pd.cut(FRAME.p, [0, 0.5, 1]))
    found = ev.score_files(frame, "y", prob="p", by=["month", "band"], metrics="brier")
    assert found["slices"].index.tolist() == [("2024-03", "(0.0, 0.5]"), ("2024-03", "(0.5, 1.0]")]


def test_lazy_frame_computes_only_wanted_columns():
    pl = pytest.importorskip("polars")
    frame = pl.from_arrow(TABLE).rename({"p": "^p$"}).lazy()
    frame = frame.with_columns(fails=pl.col("g").cast(pl.Int64))
    assert_scores_frame(frame, "^p$")
    with pytest.raises(ValueError, match=r"the LazyFrame: .*conversion"):
        ev.score_files(frame, "y", prob="fails")


def test_relations_of_one_connection_keep_all_their_rows():
    relation = pytest.importorskip("duckdb").connect().from_arrow(TABLE)
    assert_scores_frame([relation.limit(90), relation.limit(200, offset=90)], "p*")


def test_connection_is_free_after_an_error():
    connection = pytest.importorskip("duckdb").connect()
    with pytest.raises(ValueError, match="unknown column") as caught:
        assert_scores_frame(connection.sql("from range(3000000)"))
    assert connection.sql("select 1").fetchall() == [(1,)], caught


def test_bootstrap_does_not_depend_on_batches_of_stream():
    table = pa.table({"y": np.arange(70_000) % 2, "p": RANDOM.random(70_000)})
    options = {"prob": "p", "metrics": "accuracy", "ci": True, "n_resamples": 40, "seed": 1}
    one, other = (ev.score_files(table.to_reader(rows), "y", **options) for rows in (999, 66_000))
    assert one == other


def test_tables_do_not_count_twice():
    with pytest.raises(ValueError, match="index 1 is named twice"):
        assert_scores_frame([FRAME, FRAME])
    with pytest.raises(ValueError, match="would count twice"):
        assert_scores_frame([FRAME, TABLE])
    for name, rows in {"a": FRAME[:90], "b": FRAME[90:], "again": FRAME[90:]}.items():
        ev.score_files(rows, "y", prob="p", metrics="roc_auc", save_state=name)
    assert ev.merge_states(["a", "b"])["roc_auc"] == pytest.approx(roc_auc_score(FRAME.y, FRAME.p))
    with pytest.raises(ValueError, match="would count twice"):
        ev.merge_states(["b", "again"])


def test_what_is_no_table_is_refused():
    with pytest.raises(TypeError, match="not dict"):
        assert_scores_frame({"y": [0], "p": [0.5]})
    with pytest.raises(ValueError, match="not a table with named columns"):
        assert_scores_frame(TABLE["y"])
    with pytest.raises(ValueError, match="workers cannot read the DataFrame"):
        ev.score_files(FRAME, "y", prob="p", backend="processes")


def test_advice_for_delta_folder_works():
    table = delta_table(TABLE)
    with pytest.raises(ValueError, match=r"DeltaTable\(path\)\.scan\(\), and pass that"):
        assert_scores_frame("lake")
    assert_scores_frame(table.scan())


def test_expand_patterns():
    columns = ["p_10", "p_9", "p_*x", "p_ax", "q[b]", "q[a]", "qa"]
    assert expand_patterns(["y", "p_*"], columns[:2]) == ["y", "p_9", "p_10"]
    assert expand_patterns(["p_*x"], columns) == ["p_*x"]
    assert expand_patterns(["q[*]"], columns) == ["q[b]", "q[a]"]
    with pytest.raises(ValueError, match="no column matches 'z\\*'; the columns are 'p_10'"):
        expand_patterns(["z*"], columns)


def test_pattern_gives_columns_of_classes(monkeypatch):
    prob = RANDOM.dirichlet(np.ones(11), 44)
    frame = pd.DataFrame(prob).add_prefix("p_").sort_index(axis=1).assign(y=np.arange(44) % 11)
    piped = io.BytesIO(b"A title\n" + frame.to_csv().encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(piped))
    found = ev.score_files("-", "y", prob="p_*", classes=range(11), metrics="log_loss")
    assert found["log_loss"] == pytest.approx(log_loss(frame.y, prob))


def test_pattern_that_could_mislead_is_refused():
    with pytest.raises(ValueError, match="prob= also matches 'p_true'"):
        ev.score_files(FRAME.rename(columns={"y": "p_true"}), "p_true", prob="p*")
    with pytest.raises(ValueError, match=r"index 1: prob= matches other columns .* 'p2'"):
        assert_scores_frame([FRAME[:90], FRAME[90:].assign(p2=0.5)], "p*")


@pytest.mark.parametrize("packing", [gzip, bz2, zstd])
def test_compressed_files(packing):
    text = FRAME.to_csv().encode()
    # Parallel compressors write several frames.
    Path("a").write_bytes(packing.compress(text[:999]) + packing.compress(text[999:]))
    Path("b").write_bytes(packing.compress(FRAME.to_parquet()))
    Path("cut").write_bytes(packing.compress(text)[:-20])
    Path("empty").write_bytes(packing.compress(b""))
    assert_scores_frame("a")
    assert_scores_frame("b")
    with pytest.raises(ValueError, match="cut: Compressed file ended"):
        assert_scores_frame("cut")
    with pytest.raises(ValueError, match="empty: the file is empty"):
        assert_scores_frame("empty")


@pytest.mark.parametrize("block_bytes", [7, 100, 1001])
def test_json_array_in_blocks(monkeypatch, block_bytes):
    monkeypatch.setattr(json_lines, "BLOCK_BYTES", block_bytes)
    FRAME.to_json("a.json", orient="records", indent=2, force_ascii=False)
    Path("none.json").write_text("[\n\n]\n")
    assert_scores_frame(["none.json", "a.json"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"y":0,"p":0.1},{"y":1,"p":0.2}', "row 2: the JSON array is damaged or cut short"),
        ('[{"y":0,"p":0.1},', "row 2: the JSON array is damaged or cut short"),
        ('[{"y":0,"p":0.1}]\n[{"y":1,"p":0.2}]', "more text follows the JSON array"),
        *[
            (FRAME.to_json(orient=orient), 'orient="records"')
            for orient in ("columns", "index", "split", "table", "values")
        ],
        (json.dumps(FRAME.to_dict("list"), indent=1), 'orient="records"'),
    ],
    ids=range(9),
)
def test_other_json_is_refused_with_its_cause(text, message):
    Path("a.json").write_text(text)
    with pytest.raises(ValueError, match=message):
        ev.score_files("a.json", "y", prob="p")


def write_sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        FRAME.to_sql("rows", connection)


def write_tar(path):
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (lambda path: FRAME.to_csv(path, compression="zip"), "a zip archive"),
        (lambda path: path.write_bytes(lzma.compress(b"y,p")), "compressed with xz"),
        (lambda path: path.write_bytes(pickle.dumps(FRAME)), "a pickle"),
        (lambda path: np.save(path, np.ones(3)), "a NumPy array"),
        (lambda path: orc.write_table(TABLE, path), "an ORC file"),
        (
            lambda path: pytest.importorskip("polars").DataFrame({"y": [1]}).write_avro(path),
            "an Avro",
        ),
        (lambda path: pytest.importorskip("duckdb").connect(path).close(), "a DuckDB"),
        (lambda path: FRAME.to_stata(path, version=118), "a Stata file"),
        (lambda path: FRAME.to_html(path), "HTML"),
        (write_sqlite, "an SQLite database"),
        (write_tar, "a tar archive"),
    ],
)
def test_format_that_is_not_read_is_named(write, name):
    write(Path("a.npy"))
    with pytest.raises(ValueError, match=f"this is {name}"):
        assert_scores_frame("a.npy")


@pytest.mark.parametrize("header", ["ORCID", "BZh9", "PARENT", "[id]", "DUCK"])
def test_header_that_resembles_a_format_is_read(header):
    FRAME.to_csv("a.csv", index_label=header)
    assert_scores_frame("a.csv")


def test_batches_come_in_order_with_columns_of_folders():
    Path("day=03").mkdir()
    FRAME.to_csv("day=03/a.csv", index=False)
    many = pa.table({"y": np.arange(70_000), "day": np.zeros(70_000)})
    with ExitStack() as files:
        sources = [each.rereadable(files) for each in sources_of(["day=03", many.to_reader()])]
        assert sources[0].column_names(["y"], Dialect()) == ["y", "p", "g", "day"]
        for _ in range(2):
            found = list(read_batches(sources, Reading(["y", "day"], text=frozenset(["day"])), 2))
            assert [(each.first_row, each.batch.rows) for each in found] == [
                (0, 200),
                (0, 65_536),
                (65_536, 4_464),
            ]
    assert found[0].batch.is_typed_text("day")
    assert found[0].batch.columns["day"][0].as_py() == "03"
