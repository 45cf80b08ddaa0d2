"""Files in every format and as people save them give the clean file's result, or say why not."""

import gzip
import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather, parquet
from sklearn import metrics as sk

import evaluable as ev
from evaluable.files import delimited, parquet_arrow, text_blocks
from support import assert_close, classification, run_python, softmax

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "note": "a b",
        "y": RNG.integers(2, size=600),
        "p": RNG.random(600).round(4),
        "w": RNG.integers(3, size=600),
        "g": RNG.integers(1, 4, size=600),
    }
)
CSV = FRAME.to_csv(index=False)
HEADER, *LINES = CSV.splitlines()
WANT = [sk.roc_auc_score(FRAME["y"], FRAME["p"]), sk.log_loss(FRAME["y"], FRAME["p"])]


@pytest.fixture(autouse=True)
def small_pieces(tmp_path, monkeypatch):
    """So that these few rows cross many blocks and row groups."""
    monkeypatch.chdir(tmp_path)
    for module, name, size in (
        (text_blocks, "BLOCK_BYTES", 1000),
        (delimited, "BLOCK_BYTES", 1000),
        (parquet_arrow, "_PIECE_ROWS", 100),
        (parquet_arrow, "_BATCH_ROWS", 100),
    ):
        monkeypatch.setattr(module, name, size)


def written(content, name="f"):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def scores(paths, **options):
    found = ev.score_files(
        paths, **{"truth": "y", "prob": "p", "metrics": ["roc_auc", "log_loss"]} | options
    )
    return list(found.values())


def arrow(frame, writer):
    table, sink = pa.Table.from_pandas(frame), pa.BufferOutputStream()
    with writer(sink, table.schema) as out:
        out.write_table(table, 70)
    return sink.getvalue().to_pybytes()


def with_row(at, line):
    return "\n".join([HEADER, *LINES[:at], line, *LINES[at:]])


def retyped(late):
    return pd.concat([FRAME[:400].astype(object), FRAME[400:].assign(y=FRAME["y"][400:].map(late))])


SAME = {
    "parquet": lambda: FRAME.to_parquet(row_group_size=50),
    "parquet of text and bools": lambda: FRAME.astype({"p": str, "y": bool}).to_parquet(),
    "parquet of categories": lambda: FRAME.astype({"y": "category"}).to_parquet(),
    "feather": lambda: arrow(FRAME, pa.ipc.new_file),
    "arrow stream": lambda: arrow(FRAME, pa.ipc.new_stream),
    "json lines": lambda: FRAME.to_json(orient="records", lines=True),
    "json that changes type": lambda: retyped(lambda y: [False, 1.0][y]).to_json(
        orient="records", lines=True
    ),
    "json with a mark and blank lines": lambda: (
        "\ufeff" + FRAME.to_json(orient="records", lines=True).replace("\n", "\r\n\r\n")
    ),
    "csv": lambda: CSV,
    "tsv": lambda: FRAME.to_csv(sep="\t"),
    "gzipped": lambda: gzip.compress(CSV[:999].encode()) + gzip.compress(CSV[999:].encode()),
    "gzipped parquet": lambda: gzip.compress(FRAME.to_parquet()),
    "semicolons and decimal commas": lambda: FRAME.astype({"y": float}).to_csv(
        sep=";", decimal=","
    ),
    "quoted decimal commas": lambda: FRAME.to_csv(decimal=","),
    "mark and CRLF": lambda: (
        "\ufeff" + FRAME[["y", "p"]].to_csv(index=False, lineterminator="\r\n")
    ),
    "CR": lambda: CSV.replace("\n", "\r"),
    "title": lambda: 'Scores of "model 3", May\n,,,,\n\nsep=,\n' + CSV,
    "empty rows": lambda: "\n".join(
        line + "\n,,,,\n\n  \n,," * (at % 90 == 0) for at, line in enumerate([HEADER, *LINES])
    ),
    "padded": lambda: CSV.replace(",", " , "),
    "all quoted": lambda: FRAME.to_csv(quoting=1),
    "lines in quotes": lambda: FRAME.assign(note='one, "two"\nthree\n').to_csv(),
    "inches": lambda: CSV.replace("a b", '5" b', 7),
    "inches before lines in quotes": lambda: (
        FRAME.assign(note="a\nb" * 9)
        .to_csv(index=False)
        .replace('"a\nb' + "a\nb" * 8 + '"', '5"', 1)
    ),
    "addresses": lambda: (
        FRAME[["y", "p"]].assign(at="12 Main St\nDover, DE, USA").to_csv(index=False)
    ),
    "a title as wide as the table": lambda: (
        "Model 3, May\n" + FRAME[["y", "p"]].to_csv(index=False)
    ),
    "latin-1 in another column": lambda: CSV.replace("a b", "\xe9").encode("latin-1"),
    "TRUE and True": lambda: FRAME.assign(
        y=[["FALSE", "TRUE", "False", "True"][y + at % 2 * 2] for at, y in enumerate(FRAME["y"])]
    ).to_csv(),
    "a type that changes late": lambda: retyped(lambda y: ["0.0", "true"][y]).to_csv(),
    "other columns of one name": lambda: CSV.replace("w,g", "note,note", 1),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_result(form):
    assert_close(scores(written(SAME[form]())), WANT)


def test_files_of_all_forms_score_as_one():
    names = [written(make(), f"part {at} [x]*.dat") for at, make in enumerate(SAME.values())]
    found = ev.score_files(names, "y", prob="p", metrics="roc_auc", allow_duplicates=True)
    assert_close(found["roc_auc"], WANT[0])
    found = ev.score_files("part*", "p", metrics="count", allow_duplicates=True)
    assert found["count"] == 600 * len(SAME)


@pytest.mark.parametrize(
    ("content", "message", "cure"),
    [
        (CSV.encode("utf-16"), "pass encoding='utf-16'", {"encoding": "utf-16"}),
        (CSV.replace(",", ":"), "pass delimiter=", {"delimiter": ":"}),
        (CSV.replace("a b", '"a b', 1), "never closed.*quotes=False", {"quotes": False}),
        (CSV.replace("a b", '"a b', 2), "quotes join lines.*quotes=False", {"quotes": False}),
        (
            FRAME.iloc[:, ::-1].to_csv(index=False).replace("a b", '"a b', 1),
            "never closed",
            {"quotes": False},
        ),
        (with_row(450, "x,1,,1,1"), "f, row 451, column 'p': .*missing", None),
        (with_row(450, "x,,,1,1"), "f, row 451, column 'y': .*missing", None),
        (with_row(450, "x,NA,0.5,1,1"), "f, row 451, column 'y': .*missing", None),
        (with_row(450, "x,1,1.5,1,1"), "row 451, column 'p': expected a probability", None),
        (with_row(450, "x,1,50%,1,1"), "'50%' is not a number; write a share", None),
        (
            with_row(450, 'x,1,"0,5",1,1'),
            "row 451, column 'p': '0,5' is not a number.*decimal=",
            None,
        ),
        (with_row(450, "x,maybe,0.5,1,1"), "row 451, column 'y': 'maybe' is text", None),
        (with_row(450, "x,2,0.5,1,1"), "third class|not one of 0/1", None),
        (with_row(450, HEADER), "row 451, column 'y': the header is repeated", None),
        (with_row(450, "x,1,0,5,1,1"), "'x,1,0,5,1,1' has 6 fields, but the header has 5", None),
        (CSV + "Total: 600\n", "'Total: 600' has 1 fields", None),
        (CSV + "Total,1,0.5,,\n", "the last row, 'Total,1,0.5', is a total", None),
        (f"{LINES[0]}\n{CSV}", "is above the header", None),
        ('True,"0.1"\ny,p\nTrue,0.9\n', "is above the header", None),
        (CSV + "All,1,0.5,1,1\n", "is a total", None),
        *(
            (
                f'y,p,t{end}0,0.1,"a,b"{end}1,0.9,"Great{end}0,0.8,5"{end}1,0.9,z{end}',
                "quotes join lines",
                None,
            )
            for end in ("\n", "\r")
        ),
        (FRAME.to_parquet() * 2, "several files joined", None),
        (
            FRAME[:9].to_parquet() + FRAME.to_parquet(write_page_index=True),
            "several files joined",
            None,
        ),
        (arrow(FRAME, pa.ipc.new_stream) * 2, "several files joined", None),
        (gzip.compress(arrow(FRAME, pa.ipc.new_file) * 2), "several files joined", None),
        (arrow(FRAME, pa.ipc.new_file) * 2, "several files joined", None),
        (
            arrow(FRAME[:1], pa.ipc.new_file) + arrow(FRAME, pa.ipc.new_file),
            "several files joined",
            None,
        ),
        (CSV + "Total,1,0.5,1,1\nx,1,0.5,1,1\nTotal,1,0.5,1,1\n", "is a total", None),
        (CSV + "Sum,1,0.5,1,1\nMean,1,0.5,1,1\n", "is a total", None),
        (FRAME.to_json(), "row 1, column 'y': the value is an object.*lines=True", None),
        (json.dumps(FRAME.to_dict("list")), "one object of lists.*lines=True", None),
        (b"EVALUABLE STATE\n", "this is a saved state", None),
        (CSV.replace("y,", "Y,", 1), "unknown column 'y'; did you mean 'Y'", {"truth": "Y"}),
        (CSV.replace("w,", "p,", 1), "several columns are called 'p'", None),
        (HEADER, "there are no rows", None),
        ("", "f: the file is empty", None),
        (gzip.compress(CSV.encode())[:-20], "f: Compressed file ended", None),
        (FRAME.to_parquet()[:-9], "f: .*Parquet", None),
        (FRAME.to_json(orient="records")[:-9], "row 600: the JSON array is damaged", None),
        (
            FRAME.to_json(orient="records", lines=True)[:-9],
            "row 600: expected one JSON object",
            None,
        ),
        (b"PK\x03\x04", "a workbook", None),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) and "\n" not in value else "",
)
def test_what_cannot_be_read_is_named_with_its_cure(content, message, cure):
    with pytest.raises(ValueError, match=message):
        scores(written(content))
    if cure:
        assert_close(scores("f", **cure), WANT)


def test_numbers_that_could_be_either_need_an_option():
    written("y;p\n1,250;1,000\n")
    with pytest.raises(ValueError, match=r"'1,250' is not a number.*decimal= and thousands="):
        ev.score_files("f", "y", response="p")
    for option, error in (("decimal", 0.25), ("thousands", 250)):
        assert (
            ev.score_files("f", "y", response="p", metrics="mae", **{option: ","})["mae"] == error
        )
    with pytest.raises(ValueError, match=r"'1.000' is not a number with the decimal mark ','"):
        ev.score_files(written("y;p\n0,5;1.000\n"), "y", response="p")
    assert ev.score_files("f", "y", response="p", thousands=".", metrics="mae")["mae"] == 999.5


def test_empty_rows_are_counted_and_one_column_has_none(caplog):
    scores(written(SAME["empty rows"]()))
    assert caplog.messages == ["7 rows with nothing in any field were left out"]
    with pytest.raises(ValueError, match="row 2, column 'x'"):
        ev.score_files(written("x\n1\n\n3\n"), "x")


def test_names_are_never_query_text_or_paths_into_a_column():
    names = {"y": 'y"; DROP TABLE t; --', "p": "prob.a b", "g": "*"}
    frame = FRAME.rename(columns=names)
    for content in (
        frame.to_csv(),
        frame.to_parquet(),
        frame.to_json(orient="records", lines=True),
    ):
        assert_close(
            scores(written(content, "it's [1]*.csv"), truth=names["y"], prob=names["p"], by="*")[
                :2
            ],
            WANT,
        )


@pytest.mark.parametrize("backend", ["auto", "processes", "executor", "dask"])
def test_partitions_weights_and_slices_on_every_backend(backend, request):
    if backend == "executor":
        backend = ThreadPoolExecutor(2)
        request.addfinalizer(backend.shutdown)
    elif backend == "dask":
        from distributed import Client

        backend = Client(
            processes=False, dashboard_address="127.0.0.1:0", protocol="inproc://", n_workers=2
        )
        request.addfinalizer(backend.close)
    for g, part in FRAME.groupby("g"):
        part = part.drop(columns="g")
        written(part.to_parquet() if g % 2 else part.to_csv(), f"out/day=a%2Fb/g={g}/part-0")
    written("", "out/_SUCCESS")
    found = ev.score_files("out", "y", prob="p", weight="w", by=["day", "g"], backend=backend)
    want = ev.Accumulator(["accuracy", "f1_macro", "roc_auc", "average_precision", "log_loss"])
    want.update(
        FRAME["y"],
        prob=FRAME["p"],
        sample_weight=FRAME["w"],
        by={"day": ["a/b"] * 600, "g": FRAME["g"]},
    )
    pd.testing.assert_frame_equal(found.pop("slices"), want.slices())
    assert found == pytest.approx(want.result(), rel=1e-12)


@pytest.mark.parametrize(
    ("first", "second", "index", "rows"),
    [
        ([1, 2], ["2.0", "", "1"], [1, 2], [2, 2, 1]),
        ([True, False], ["TRUE"], [False, True], [1, 2]),
        ([0.5, 1.0], ["0.5"], [0.5, 1], [2, 1]),
        ([7, 7], ["007", "NA", "7"], ["007", "7", "NA"], [1, 3, 1]),
        (["\xe9"], ["e\u0301"], ["\xe9"], [2]),
        ([1], ["1.000"], ["1", "1.000"], [1, 1]),
        (np.float32([0.1]), ["0.1"], [0.1], [2]),
        (
            pd.to_datetime(["2024-01-01"]),
            ["2024-01-01", "2024-01-01T00:00:00.000"],
            ["2024-01-01"],
            [3],
        ),
        ([1.1], ["1.10"], ["1.1", "1.10"], [1, 1]),
    ],
)
def test_keys_are_the_same_whatever_type_each_file_gives_them(first, second, index, rows):
    written(pd.DataFrame({"x": 1, "k": first}).to_parquet(), "a")
    written(pd.DataFrame({"x": 1, "k": second}).to_csv(), "b")
    found = ev.score_files(["a", "b"], "x", by="k")["slices"]
    assert (found.index.dropna().tolist(), found["rows"].tolist()) == (index, rows)


@pytest.mark.parametrize(
    ("labels", "columns", "options"),
    [
        (["cat", "cow", "dog"], ["p_cat", "p_cow", "p_dog"], {}),
        (["cat", "cow", "cod"], ["cat", "cow", "cod"], {}),
        ([3, 1, 2], ["p3", "p1", "p2"], {}),
        ([0, 1, 2], ["a", "b", "c"], {}),
        (["1", "other", "NA"], ["a", "b", "c"], {"classes": ["1", "other", "NA"]}),
    ],
)
def test_a_column_for_each_class(labels, columns, options):
    truth, logits = classification(300, 3)
    frame = pd.DataFrame(softmax(logits), columns=columns).assign(y=np.array(labels)[truth])
    found = ev.score_files(written(frame.to_csv()), "y", prob=columns, **options)
    said = logits.argmax(axis=1)
    assert_close(
        list(found.values()),
        [
            sk.accuracy_score(truth, said),
            sk.f1_score(truth, said, average="macro"),
            sk.log_loss(truth, softmax(logits)),
        ],
    )


def test_lists_text_labels_queries_and_regression():
    truth, logits = classification(300, 3)
    frame = pd.DataFrame({"y": truth, "z": list(logits)})
    for content in (
        frame.to_parquet(),
        frame.to_json(orient="records", lines=True, double_precision=15),
    ):
        assert_close(
            ev.score_files(written(content), "y", logits="z")["log_loss"],
            sk.log_loss(truth, softmax(logits)),
        )
    written(FRAME.assign(y=np.where(FRAME["y"], "yes", "no")).to_csv())
    with pytest.raises(ValueError, match="pass positive="):
        scores("f")
    assert_close(scores("f", positive="yes"), WANT)
    feather.write_feather(FRAME, "f")
    assert ev.score_files("f", "y", score="p", query="g")["ndcg"] == pytest.approx(
        ev.metrics.ndcg(FRAME["y"], FRAME["p"], query=FRAME["g"])
    )
    assert list(ev.score_files("f", "y", response="p")) == ["mse", "rmse", "mae", "r2"]
    assert list(ev.score_files("f", "g", response="g")) == ["accuracy", "f1_macro"]


def test_intervals_do_not_depend_on_the_threads():
    options = {"ci": True, "seed": 1, "n_resamples": 4000}
    found = scores(written(CSV), **options, n_jobs=1)
    assert found == scores("f", **options, n_jobs=3)
    assert_close(
        found[2:],
        ev.bootstrap(["roc_auc", "log_loss"], FRAME["y"], prob=FRAME["p"], n_resamples=4000, seed=0)
        .iloc[:, 1:]
        .to_numpy()
        .ravel(),
        0.005,
    )


def test_saved_states_merge_and_no_shard_counts_twice():
    for name, part in (("a", FRAME[:200]), ("b", FRAME[200:]), ("copy", FRAME[:200])):
        scores(written(part.to_csv(), name), save_state=f"{name}.state")
    assert_close(
        list(ev.merge_states(["a.state", "b.state"], save_state="both.state").values()), WANT
    )
    for paths, message in (
        (["both.state", "b.state"], "the shard b is there twice"),
        (["a.state", "copy.state"], "copy is a copy of a"),
        (["a.state", "./a.state"], "named twice"),
        (["a"], "not a state"),
    ):
        with pytest.raises(ValueError, match=message):
            ev.merge_states(paths)
    with pytest.raises(ValueError, match="an input"):
        scores("a", save_state="./a")


def test_memory_does_not_grow_with_the_rows(tmp_path):
    values = RNG.random(1_000_000).round(2)
    written(pd.DataFrame({"y": values, "p": values / 2}).to_parquet())
    for at in range(40):
        os.link("f", f"{at}.parquet")
    code = f"""
        import json, resource, evaluable as ev
        peaks = []
        for pattern in ("?.parquet", "*.parquet"):
            paths = {str(tmp_path)!r} + "/" + pattern
            ev.score_files(paths, "y", response="p", allow_duplicates=True)
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)
        print(json.dumps(peaks))
    """
    few, many = json.loads(run_python(code, EVALUABLE_NUM_THREADS="2"))
    assert many - few < 60


def test_points_among_semicolons_could_be_either():
    written("y;p\n1.200;1.150\n950;1.020\n")
    with pytest.raises(ValueError, match="decimals or thousands"):
        ev.score_files("f", "y", response="p")
    assert ev.score_files("f", "y", response="p", thousands=".", metrics="mae")["mae"] == 60
    assert (
        ev.score_files(written("y;p\n1.250;0.250\n"), "y", response="p", metrics="mae")["mae"] == 1
    )


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ("class_1_prob,class_0_prob", "01"),
        ("P(1),P(0)", "01"),
        ("p20,p10", ["10", "20"]),
        ("p_yes,p_no", "01"),
        ("pos,neg", "01"),
        ("dog_prob,cat_prob", ["cat", "dog"]),
    ],
)
def test_a_class_may_be_anywhere_in_the_name_of_its_column(names, labels):
    written(f"y,{names}\n{labels[0]},0.1,0.9\n{labels[1]},0.8,0.2\n")
    assert ev.score_files("f", "y", prob=names.split(","), metrics="accuracy") == {"accuracy": 1}


def test_the_output_of_spark():
    lists = {"indices": pa.list_(pa.int32()), "values": pa.list_(pa.float64())}
    vector = pa.struct({"type": pa.int8(), "size": pa.int32()} | lists)
    vectors = pa.array([{"type": 1, "values": [1 - p, p]} for p in FRAME["p"]], vector)
    parquet.write_table(pa.table({"y": FRAME["y"], "p": vectors}), written("", "out/day=1/a"))
    written("y,p\n1,0.1\n", "out/_temporary/0/b")
    written("", "out/day=1/part-00001-c000.csv")
    for paths in ("out", "out/**", "out/*/**/?"):
        assert_close(scores(paths), WANT)
    assert ev.score_files("out/_temporary/*/b", "p")["mean"] == 0.1


def test_no_output_replaces_data_and_only_like_shards_merge():
    for output in ("report", "save_state"):
        with pytest.raises(ValueError, match="holds something else"):
            scores(written(CSV), **{output: written(CSV, "other")})
    for _ in range(2):
        scores("f", save_state="a", report="page")
    scores(written(CSV + LINES[0], "g"), save_state="b")
    with pytest.raises(ValueError, match="shards that would be lost"):
        ev.merge_states("b", save_state="a")
    scores("g", weight="w", save_state="b")
    with pytest.raises(ValueError, match=r"b: it scored the columns .* weight='w'"):
        ev.merge_states(["a", "b"])


def test_a_first_row_longer_than_the_csv_module_takes(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1 << 21)
    assert_close(scores(written(CSV.replace("a b", "a" * 200_000, 1))), WANT)
