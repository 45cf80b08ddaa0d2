"""A value with a type means in a file what it means in memory, and distinct values stay apart."""

import json
import pickle
import random
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather, parquet
from sklearn import metrics as sk

import evaluable as ev
from evaluable.files import delimited, numeric, text_blocks
from evaluable.files.pieces import Dialect
from support import ROOT

BIG = 2**60
TEXTS = ["007", "7", "7.0", " 7", "1e3", "1000", "True", "true", "NA", "", "\xe9", "e\u0301"]
TEXTS += ["2024-01-01", "2024-01-01T00:00:00"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(columns, form="parquet", name="f"):
    if form in ("parquet", "arrow"):
        (parquet.write_table if form == "parquet" else feather.write_feather)(
            pa.table(columns), name
        )
        return name
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    lines = [",".join(map(str, each)) for each in (columns, *map(dict.values, rows))]
    with open(name, "w", encoding="utf-8") as file:
        file.write("\n".join(lines if form == "csv" else map(json.dumps, rows)))
    return name


def accuracy(paths, **options):
    return ev.score_files(paths, "y", response="r", metrics="accuracy", **options)["accuracy"]


def rows_by_key(paths, **options):
    return ev.score_files(paths, "x", by="k", **options)["slices"]["rows"]


@pytest.mark.parametrize("form", ["parquet", "arrow", "json"])
def test_typed_text_stays_text(form):
    said = [*TEXTS[1:-2], TEXTS[0], *TEXTS[-2:]]
    assert accuracy(saved({"y": TEXTS, "r": said}, form)) == sk.accuracy_score(TEXTS, said)
    assert accuracy(saved({"y": ["007", "12", "1e3"], "r": ["7", "12", "1000"]}, form)) == 1 / 3
    for keys in (TEXTS, ["10", "9"]):
        found = rows_by_key(saved({"x": [1] * len(keys), "k": keys}, form))
        assert list(found.items()) == [(key, 1) for key in sorted(keys)]
    saved({"y": ["0", "1", "1"], "p": [0.2, 0.9, 0.1]}, form)
    with pytest.raises(ValueError, match="pass positive="):
        ev.score_files("f", "y", prob="p")
    assert ev.score_files("f", "y", prob="p", positive="1")["roc_auc"] == 0.5
    with pytest.raises(ValueError, match="mix text and numbers"):
        accuracy(saved({"y": ["007"], "r": [7]}, form))


def test_classes_settle_labels_of_several_types():
    files = [saved({"y": [0, 1], "r": [0, 0]}, "csv", "a"), saved({"y": ["1"], "r": ["1"]})]
    saved({"y": [0, "1", 1], "r": [0, 1, 0]}, "json", "mixed")
    for paths in (files, files[::-1], "mixed"):
        with pytest.raises(ValueError, match="mix text and numbers"):
            accuracy(paths)
        assert accuracy(paths, classes=[0, 1]) == 2 / 3


def test_a_code_in_a_text_file_is_a_number_only_while_that_changes_nothing(monkeypatch):
    for module in (text_blocks, delimited):
        monkeypatch.setattr(module, "BLOCK_BYTES", 100)
    assert accuracy(saved({"y": ["01", "02", "10"], "r": ["01", "10", "10.0"]}, "csv")) == 2 / 3
    saved({"y": ["007"] + ["12"] * 99 + ["1"] * 99 + ["7"], "r": ["1"] * 200}, "csv")
    with pytest.raises(ValueError, match=r"'007' and '7' could be.*text=.*classes="):
        accuracy("f")
    saved({"y": ["007", "12"], "r": ["7", "12"]}, "csv")
    assert (accuracy("f", text=["y", "r"]), accuracy("f", classes=[7, 12])) == (0.5, 1)
    for cell, message in (("", "missing"), ("y", "header is repeated")):
        with pytest.raises(ValueError, match=f"row 2, column 'y': .*{message}"):
            accuracy(saved({"y": ["007", cell], "r": ["7", "7"]}, "csv"), text=["y", "r"])
    for name, code in (("a", "007"), ("b", "7")):
        accuracy(saved({"y": [code], "r": [code]}, "csv"), save_state=name)
    with pytest.raises(ValueError, match="'007' and '7'"):
        ev.merge_states(["a", "b"])


@pytest.mark.parametrize("form", ["parquet", "json", "csv"])
@pytest.mark.parametrize("large", [2**53, BIG, 2**63 + 2])
def test_large_whole_numbers_are_distinct_labels_and_keys(form, large):
    truth, said = [large, large + 1], [large, large]
    typed = (lambda each: pa.array(each, pa.uint64())) if form == "parquet" else list
    saved({"y": typed(truth), "r": typed(said), "k": typed(truth), "x": [1, 1]}, form)
    assert accuracy("f") == 0.5
    assert rows_by_key("f").to_dict() == {large: 1, large + 1: 1}


def test_json_keeps_large_keys_after_a_fraction():
    assert len(rows_by_key(saved({"x": [1] * 3, "k": [0.5, BIG, BIG + 1]}, "json"))) == 3


@pytest.mark.parametrize(
    "kind", [pa.decimal128(38, 18), pa.decimal128(9, 4), pa.decimal256(60, 40)]
)
def test_a_decimal_is_the_nearest_float(kind):
    draw = random.Random(0).randrange
    numbers = [
        Decimal(f"{draw(-(10 ** (size := draw(kind.precision))), 10**size)}e-{kind.scale}")
        for _ in range(3000)
    ]
    found = numeric.numbers(pa.array([*numbers, None], kind), "p", Dialect())
    np.testing.assert_array_equal(found, [*map(float, numbers), np.nan])
    saved({"y": [0, 1], "p": pa.array([Decimal("0.3"), Decimal("0.7")], kind)})
    metric = ev.msr("precision", threshold=0.3)
    assert ev.score_files("f", "y", prob="p", metrics=metric) == {"precision": 1}


def test_whole_decimals_are_labels():
    truth = pa.array(map(Decimal, [3, 7, BIG, BIG + 1]), pa.decimal128(30, 5))
    assert accuracy(saved({"y": truth, "r": [3, 7, BIG, BIG]})) == 0.75


@pytest.mark.parametrize(
    "keys",
    [
        pa.array([0.1, np.nextafter(0.1, 1)]),
        pa.array([1e40, np.nextafter(1e40, 0)]),
        pa.array([Decimal("0.1"), Decimal("0.100000000000000000001")]),
        pa.array([Decimal(10**35), Decimal(10**35 + 1)]),
        pa.array([b"\xfe", b"\xff"]),
        pa.array(["7", "7.0"]),
        *(
            pa.array([1, 2], kind)
            for kind in (
                pa.timestamp("ns"),
                pa.timestamp("ns", "CET"),
                pa.time64("ns"),
                pa.duration("ns"),
            )
        ),
    ],
    ids=lambda keys: str(keys.type),
)
def test_distinct_keys_are_distinct_slices_and_queries(keys):
    saved({"k": keys.take([0, 0, 1, 1]), "x": [1, 0, 1, 0], "s": [4, 3, 1, 2]})
    found = rows_by_key("f")
    assert (found.tolist(), found.index.is_unique) == ([2, 2], True)
    assert ev.score_files("f", "x", score="s", query="k", metrics="mrr")["mrr"] == 0.75


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (pa.array([Decimal("1.500"), Decimal("2.000")]), pa.array([1.5, 2])),
        (pa.array([1, 2], pa.timestamp("s", "CET")), pa.array([1, 2], pa.timestamp("s", "UTC"))),
    ],
)
def test_equal_keys_of_two_types_meet(first, second):
    files = [saved({"x": [1, 1], "k": first}, name="a"), saved({"x": [2, 2], "k": second})]
    assert rows_by_key(files).tolist() == [2, 2]


def test_spellings_of_one_number_among_other_keys_need_an_option():
    saved({"x": [1, 1, 1], "k": ["1", "1.0", "1.10"]}, "csv")
    with pytest.raises(ValueError, match=r"'1' and '1.0' in 'k'.*text='k'"):
        rows_by_key("f")
    assert rows_by_key("f", text="k").to_dict() == {"1": 1, "1.0": 1, "1.10": 1}
    files = [saved({"x": [1], "k": ["1.0"]}, name="a"), saved({"x": [2], "k": ["1.0"]}, "csv")]
    with pytest.raises(ValueError, match="is text in one file"):
        rows_by_key(files)
    assert rows_by_key(files, text="k").to_dict() == {"1.0": 2}


def test_distinct_folders_are_distinct_slices(tmp_path):
    for key in ("1", "1.0", "01", "%FE", "%FF", "", "__HIVE_DEFAULT_PARTITION__"):
        (tmp_path / f"out/k={key}").mkdir(parents=True)
        saved({"x": [1]}, name=f"out/k={key}/part")
    assert rows_by_key("out").tolist() == [1] * 7
    rows_by_key("out/k=1", save_state="a")
    rows_by_key("out/k=1.0", save_state="b")
    with pytest.raises(ValueError, match="could be two keys or one"):
        ev.merge_states(["a", "b"])


@pytest.mark.parametrize("backend", ["auto", "processes"])
def test_a_bad_row_keeps_its_place(backend):
    path = saved({"y": [0, 1, 1], "p": [0.1, 0.2, 1.5]}, name="prob, row 7: odd")
    with pytest.raises(ValueError, match="odd, row 3, column 'p'") as caught:
        ev.score_files(path, "y", prob="p", backend=backend)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.file.endswith(path), error.argument, error.row) == (True, "p", 2)
    assert error.problem.startswith("expected a probability")


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_state_opens_and_merges_with_a_new_one(version):
    stored = ROOT / f"tests/stored/state-{version}.bin"
    found = ev.merge_states(stored)
    assert (found["roc_auc"], found["slices"]["rows"].to_dict()) == (0.75, {1: 2, 2: 2})
    options = {"prob": "p", "by": "g", "metrics": "roc_auc", "save_state": "new"}
    ev.score_files(saved({"y": [0, 1], "p": [0, 1], "g": [2, 2]}), "y", **options)
    for paths in ([stored, "new"], ["new", stored]):
        found = ev.merge_states(paths)
        assert (found["roc_auc"], found["slices"]["rows"].to_dict()) == (8 / 9, {1: 2, 2: 4})


def test_a_stored_state_knows_its_rows_in_another_format():
    frame = pd.DataFrame({"y": np.arange(20) % 2, "p": np.arange(20) / 20})
    ev.score_files(saved(frame), "y", prob="p", metrics="roc_auc", save_state="new")
    with pytest.raises(ValueError, match="the same first ones"):
        ev.merge_states([ROOT / "tests/stored/state-2-rows.bin", "new"])


def test_text_that_version_1_respelled_does_not_split_a_slice():
    saved({"y": [0, 1], "p": [0, 1], "g": ["2.0", "2.0"]})
    ev.score_files("f", "y", prob="p", by="g", metrics="roc_auc", save_state="new")
    ev.merge_states(ROOT / "tests/stored/state-1.bin", save_state="resaved")
    with pytest.raises(ValueError, match=r"version 1 gave '2\.0' another spelling"):
        ev.merge_states(["resaved", "new"])
