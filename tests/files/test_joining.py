"""Joined sources, against pandas merges and scikit-learn."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from sklearn.metrics import log_loss, mean_absolute_error

from evaluable.files import local_scoring
from evaluable.files.batches import Reading, read_batches
from evaluable.files.joining import Dropped, baseline_column, joined
from evaluable.files.joining.engine import Engine
from evaluable.files.pieces import Dialect, FileRowError
from evaluable.files.request import Request
from evaluable.files.sources import sources_of
from evaluable.metrics.measure import as_measures

OLD = baseline_column("p")
Y = "id,y\n1,0\n2,1\n3,1\n"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    """Runs a test in its own folder, and checks that it leaves no temporary file."""
    monkeypatch.chdir(tmp_path)
    os.mkdir("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    yield
    assert not os.listdir(tmp_path / "temporary")


@pytest.fixture(params=["in memory", "on disk"])
def place(request, monkeypatch):
    """Forces all rows onto disk in blocks of a few hundred, or leaves them in memory."""
    if request.param == "on disk":
        monkeypatch.setattr("evaluable.files.joining.source._KEPT_SHARE", 0)
        monkeypatch.setattr("evaluable.files.joining.matching._BLOCK_SHARE", 2e-5)


def saved(name, content):
    """Saves text as it is and tables as Parquet, and returns the sources."""
    if content is None:
        return None
    paths = []
    for at, part in enumerate(content if isinstance(content, list) else [content]):
        paths.append(f"{name}{at}")
        if isinstance(part, str):
            with open(paths[-1], "w") as file:
                file.write(part)
        else:
            parquet.write_table(pa.table(part), paths[-1])
    return sources_of(paths)


def join(new, labels=None, old=None, on=("id",), **options):
    return joined(
        saved("new", new),
        labels=saved("labels", labels),
        baseline=saved("old", old),
        on=on,
        prediction_columns=["p"],
        truth_columns=["y"],
        **options,
    )


def rows_of(source, *columns):
    batches = [each.batch for each in read_batches([source], Reading(list(columns)))]
    return {name: [v for it in batches for v in it.columns[name].to_pylist()] for name in columns}


def scored(source, metric="log_loss", role="prob", column="p", threads=1):
    columns = {"y_true": ["y"], role: [column]}
    request = Request(columns, as_measures(metric), None, None, Dialect(), False, None)
    found = local_scoring.score(request, [source], seed=0, threads=threads, identify=False)
    return found.stream.result()[metric]


def frames(ids, rows=1500):
    """Returns predictions, labels and a baseline, each in another order."""
    rng = np.random.default_rng(0)
    keys = ids(np.arange(rows))
    columns = [
        {"p": rng.random(rows), "region": "stale", "device": rng.choice(["a", "b"], rows)},
        {"y": rng.integers(2, size=rows), "region": rng.choice(["n", "s", "w"], rows)},
        {"p": rng.random(rows)},
    ]
    return [pd.DataFrame(keys | each).sample(frac=1, random_state=rng) for each in columns]


IDS = {
    "dense": lambda n: {"id": n - 7},
    "huge": lambda n: {"id": 2**62 + n * 1001},
    "text": lambda n: {"id": [f"user {each}" for each in n]},
    "two columns": lambda n: {"id": n // 3, 'a"; b': [f"v{each % 3}" for each in n]},
}


@pytest.mark.usefixtures("place")
@pytest.mark.parametrize("kind", IDS)
@pytest.mark.parametrize("keep", ["error", "first", "last"])
def test_rows_are_those_of_a_pandas_merge(kind, keep):
    new, labels, old = frames(IDS[kind])
    on = list(IDS[kind](np.arange(1)))
    options = {}
    if keep != "error":
        new = pd.concat([new[20:], new[100:130].assign(p=0.5)])
        labels = pd.concat([labels[:-50], labels[:9].assign(region="again")])
        options = {"duplicates": keep, "unmatched": "drop"}
    source = join([new[:400], new[400:]], labels, old, on, threads=2, **options)
    new, labels = (it.drop_duplicates(on, keep=keep if options else False) for it in (new, labels))
    expected = new.drop(columns="region").merge(labels, on=on)
    expected = expected.merge(old.rename(columns={"p": OLD}), on=on)
    columns = ["p", OLD, "y", "region", "device"]
    assert rows_of(source, *columns) == expected[columns].to_dict("list")
    if options:
        assert source.dropped == {
            "predictions": Dropped(30, len(new) - len(expected)),
            "labels": Dropped(9, len(labels) - len(expected)),
            "baseline": Dropped(0, len(old) - len(expected)),
        }
    else:
        assert source.dropped == {}
        assert scored(source, column=OLD) == pytest.approx(log_loss(expected.y, expected[OLD]))


UUIDS = [uuid.UUID(int=2**127 + 11), uuid.UUID(int=12)]


@pytest.mark.parametrize(
    ("typed", "cells"),
    [
        ([7, 8], ["7", "8"]),
        ([7, 8], ["7.0", "8.0"]),
        ([7, 8], [" 7", "8.00"]),
        ([7.0, 8.5], ["7", "8.5"]),
        (["7", "x"], ["7", "x"]),
        (["007", "7"], ["007", "7"]),
        (
            ["é", "NA"],
            ["é", "NA"],
        ),
        ([2**63 - 1, 2**63 - 2], [2**63 - 1, 2**63 - 2]),
        (pa.array([2**64 - 1, 2**64 - 2], pa.uint64()), [2**64 - 1, 2**64 - 2]),
        (pa.array([each.bytes for each in UUIDS], pa.uuid()), UUIDS),
        (pd.to_datetime(["2024-01-02", "2024-01-03"]), ["2024-01-02", "2024-01-03T00:00:00"]),
    ],
)
def test_ids_match_by_value_across_formats(typed, cells):
    source = join({"id": typed, "p": [0.1, 0.2]}, f"id,y\n{cells[1]},b\n{cells[0]},a\n")
    assert rows_of(source, "p", "y") == {"p": [0.1, 0.2], "y": ["a", "b"]}


@pytest.mark.parametrize(
    ("new", "labels", "options", "message"),
    [
        ("id,p\n1,.1\n2,.1\n1,.1\n", Y + "3,0\n3,1\n", {},
         r"1 in the predictions \(on 2 rows\), such as 1; 1 in the labels \(on 3 rows\), .* 3"),
        ("id,p\n1,.1\n1,.2\n", "id,y\n1,0\n1,1\n", {}, "more than once"),
        ("id,p\na,.1\nb,.2\n", "id,y\nb,0\na,1\nc,1\nc,0\n", {"unmatched": "drop"}, "such as 'c'"),
        ("id,p\n1,.1\n9,.1\n", Y, {},
         "1 in the predictions but not in the labels, .* 9; 2 in the labels .* 2, 3.*'drop'"),
        ("id,p\n1,.1\n", Y, {}, "unmatched='extra_labels'"),
        ("id,p\n1,.1\n9,.1\n", Y, {"unmatched": "extra_labels"}, "such as 9. Pass"),
        ("id,p\n9,.1\n", Y, {"unmatched": "drop"}, "no id is in all"),
        ("id,p\n", Y, {}, "no rows in the predictions"),
        ("id,p\n1,.1\n,.2\n", Y, {}, "new0, row 2, column 'id': the id is missing"),
        ("id,p\n1,.1\nNA,.2\n", Y, {}, "row 2, column 'id': the id is missing"),
        ({"id": [1.0, np.nan], "p": [0.1, 0.2]}, Y, {}, "row 2, column 'id': the id is missing"),
        ({"id": [2.0**53], "p": [0.1]}, Y, {}, "too large to be exact"),
        ({"id": [[1]], "p": [0.1]}, Y, {}, "not one id in each row"),
        ("id,p\n1,.1\n002,.2\n", Y, {"unmatched": "drop"}, "'002' in the predictions and '2'"),
        ({"id": ["1", "02"], "p": [0.1, 0.2]}, Y, {"unmatched": "drop"}, "two ids or one"),
        (f"id,p\n1,.1\n{str(UUIDS[0]).upper()},.2\n", f"{Y}{UUIDS[0]},1\n", {"unmatched": "drop"},
         "two ids or one"),
        ('id,p\n1,.1\n"1,000",.2\n', Y + "1000,1\n", {"unmatched": "drop"}, "two ids or one"),
        ({"id": ["1.0"], "p": [0.1]}, "id,y\n1.0,1\n", {}, "text='id'"),
        ("id,p\n1,.1\n1.0,.2\n1.10,.3\n", Y, {"duplicates": "first"}, "text='id'"),
        ("key,p\n1,.1\n", Y, {}, "new0: .*'id'"),
        ("id,q\n1,.1\n", "id,y,p\n1,1,.5\n", {}, "new0: .*'p'"),
        ("p\n.1\n", Y, {"on": None}, "1 in the predictions, 3 in the labels.*on="),
        ("id,p\n1,.1\n3,.1\n2,.1\n", Y, {"on": None}, "'3' in new0, row 2 but '2' in labels0.*on="),
        ("y,p\n0,.1\n1,.1\n0,.1\n", Y, {"on": None}, "'y' is '0' in new0, row 3.*on="),
        ("p\n.1\n", Y, {"on": None, "unmatched": "drop"}, "needs on="),
    ],
)  # fmt: skip
def test_refusals(new, labels, options, message):
    with pytest.raises(ValueError, match=message):
        scored(join(new, labels, **options))


def test_ids_named_as_text_are_read_as_written():
    source = join("id,p\n1,.1\n02,.2\n", Y, unmatched="drop", text=["id"])
    assert rows_of(source, "p") == {"p": [".1"]}
    assert source.dropped == {"predictions": Dropped(0, 1), "labels": Dropped(0, 2)}


def test_extra_labels_are_counted():
    source = join("id,p\n3,.1\n1,.2\n", Y, unmatched="extra_labels")
    assert rows_of(source, "y") == {"y": ["1", "0"]}
    assert source.dropped == {"labels": Dropped(0, 1)}


def test_one_id_on_every_row_is_refused_without_forming_all_pairs():
    ids = ["same"] * 100_000
    labels = {"id": [*ids, "same"], "y": [1] * 100_001}
    with pytest.raises(ValueError, match="on 100,001 rows"):
        scored(join({"id": ids, "p": np.ones(100_000)}, labels, "id,p\nother,1\n"))


@pytest.mark.usefixtures("place")
@pytest.mark.parametrize("rows", [100, 2100])
def test_categories_of_several_files_are_merged(rows):
    ids = np.arange(2 * rows)
    labels = [
        pd.DataFrame({"id": part, "y": pd.Categorical(part.astype(str), ordered=True)})
        for part in (ids[:rows], ids[rows:])
    ]
    source = join({"id": ids[::-1], "p": ids}, labels)
    assert rows_of(source, "y") == {"y": ids[::-1].astype(str).tolist()}


@pytest.mark.usefixtures("place")
@pytest.mark.parametrize(("side", "column"), [(0, "p"), (1, "y"), (2, OLD)])
def test_a_bad_value_is_located_in_its_own_file(side, column):
    tables = [each.astype({"id": float}).reset_index(drop=True) for each in frames(IDS["dense"])]
    own = column.removesuffix(" (baseline)")
    tables[side][own] = tables[side][own].where(tables[side].index != 1234)
    new, labels, old = ([each[10:1000], each[1000:]] for each in tables)
    with pytest.raises(FileRowError) as caught:
        scored(join(new, labels, old, unmatched="drop"), column=OLD if side == 2 else "p")
    found = caught.value
    assert (found.file, found.row, found.argument) == (["new1", "labels1", "old1"][side], 234, own)


def test_the_truths_of_two_models_must_agree_unless_there_are_labels():
    new = {"id": [1, 2, 3], "y": [False, True, True], "p": [0.1, 0.2, 0.3]}
    assert rows_of(join(new, old="id,y,p\n3,1.0,.6\n1,0.0,.4\n2,1.0,.5\n"), OLD)[OLD][0] == ".4"
    old = "id,y,p\n3,0,.6\n1,0,.4\n2,1,.5\n"
    with pytest.raises(ValueError, match="True in new0, row 3 but '0' in old0, row 1"):
        scored(join(new, old=old))
    assert rows_of(join(new, Y, old), "y") == {"y": ["0", "1", "1"]}


def test_rows_pair_by_position_across_batches_and_files():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"y": rng.integers(2, size=300_000), "p": rng.random(300_000)})
    old = frame.assign(p=frame.p / 2, run=2)
    source = join([frame[:70_001].assign(run=1), frame[70_001:].assign(run=1)], old=old, on=None)
    found = {scored(source, column=OLD, threads=threads) for threads in (1, 3)}
    assert list(found) == [pytest.approx(log_loss(old.y, old.p))]


@pytest.mark.usefixtures("place")
def test_files_of_one_side_may_differ_in_format_and_decimal_mark():
    new = ["id;p\n4;0,25\n", {"id": [2], "p": [3]}, '{"id": 1, "p": 0.5}\n', "id,p\n3,1.125\n"]
    source = join(new, ["id;y\n1;1,5\n2;2,5\n", {"id": [3, 4], "y": [3.5, 4.5]}])
    expected = mean_absolute_error([4.5, 2.5, 1.5, 3.5], [0.25, 3, 0.5, 1.125])
    assert scored(source, "mae", "response") == pytest.approx(expected)


@pytest.mark.usefixtures("place")
def test_lists_and_streams():
    lists = [[0.2, 0.3, 0.5], [0.6, 0.3, 0.1], [0.1, 0.8, 0.1]]
    stream = pa.table({"id": ["c", "a", "b"], "p": lists}).to_reader()
    source = joined(
        sources_of(stream),
        labels=saved("labels", "id,y\na,0\nb,1\nc,2\n"),
        on=["id"],
        prediction_columns=["p"],
        truth_columns=["y"],
    )
    with ExitStack() as files:
        source = source.rereadable(files)
        assert rows_of(source, "y") == {"y": ["2", "0", "1"]}
        assert scored(source) == pytest.approx(log_loss([2, 0, 1], lists))


def test_files_in_one_order_need_no_duckdb():
    saved("new", "id,p\nb,.1\na,.2\n")
    saved("labels", "id,y\nb,0\na,1\n")
    program = """if True:
        import sys
        from evaluable.files.batches import Reading, read_batches
        from evaluable.files.joining import joined
        from evaluable.files.sources import sources_of
        for on in (None, ["id"]):
            source = joined(sources_of("new0"), labels=sources_of("labels0"), on=on,
                            prediction_columns=["p"], truth_columns=["y"])
            assert sum(each.batch.rows for each in read_batches([source], Reading(["y"]))) == 2
        assert "duckdb" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_database_reads_no_files_and_stops_on_ctrl_c():
    pytest.importorskip("duckdb")
    saved("labels", Y)
    with ExitStack() as files:
        engine = Engine([], files, 1 << 28, 1)
        with pytest.raises(Exception, match="disabled"):
            engine._fetch("SELECT * FROM read_csv('labels0')")
        threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
        start = time.monotonic()
        with pytest.raises(KeyboardInterrupt):
            engine._fetch("SELECT sum(hash(range)) FROM range(20_000_000_000)")
        assert time.monotonic() - start < 5
