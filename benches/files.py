"""Scoring files, each beside its peers in this one run. Words as arguments pick rows."""

import json
import os
import subprocess
import sys
import tempfile
from functools import cache

import duckdb
import numpy as np
import polars as pl
import polars_ds as pds
import pyarrow as pa
from pyarrow import dataset, parquet

import evaluable as ev
from table import binary, main, race, row
from timing import best_times

FOLDER = tempfile.TemporaryDirectory()
FIXED = ["accuracy", "f1", "log_loss", "brier"]
WRITERS = {
    "parquet": lambda table, path: parquet.write_table(table, path),
    "zstd.parquet": lambda table, path: pl.from_arrow(table).write_parquet(path),
    "csv": lambda table, path: pl.from_arrow(table).write_csv(path),
    "jsonl": lambda table, path: pl.from_arrow(table).write_ndjson(path),
    "arrow": lambda table, path: pl.from_arrow(table).write_ipc(path),
}
SCANS = {"csv": pl.scan_csv, "jsonl": pl.scan_ndjson, "arrow": pl.scan_ipc}


@cache
def file(kind, rows=10**7):
    truth, prob = binary(rows)
    shops = pa.array([f"shop {at}" for at in range(100)]).take(np.arange(rows) * 7 % 100)
    table = pa.table({"id": np.arange(rows), "y": truth, "p": prob, "shop": shops})
    WRITERS[kind](table, path := f"{FOLDER.name}/{rows}.{kind}")
    return path


def ranked_row(title, kind, target, rows=10**7, by=None):
    @row(f"ROC AUC and log loss, {title}")
    def _():
        path, both = (
            file(kind, rows),
            [
                pds.query_roc_auc(pl.col("y").cast(pl.UInt32), "p").alias("auc"),
                pds.query_log_loss("y", "p"),
            ],
        )

        def ours():
            found = ev.score_files(path, "y", prob="p", metrics=["roc_auc", "log_loss"], by=by)
            return found["slices"].iloc[:, 1:].to_numpy() if by else [list(found.values())]

        def peer():
            scan = SCANS.get(kind, pl.scan_parquet)(path)
            return (
                (scan.group_by(by).agg(both).sort(by).drop(by) if by else scan.select(both))
                .collect()
                .to_numpy()
            )

        return race(ours, {"polars-ds": peer}, target)


ranked_row("10M rows of Parquet", "parquet", 8)
ranked_row("10M rows of Parquet from polars", "zstd.parquet", 8)
ranked_row("10M rows of Parquet, by 100 texts", "parquet", 2, by="shop")
ranked_row("10M rows of Arrow", "arrow", 2)
ranked_row("10M rows of CSV", "csv", 2)
ranked_row("2M rows of JSON Lines", "jsonl", 2, 2 * 10**6)
ranked_row("1,000 rows of Parquet", "parquet", 2, 1000)
ranked_row("1,000 rows of CSV", "csv", 2, 1000)


def reading_row(title, kind):
    @row(f"Four fixed-state metrics, 10M rows of {title}")
    def _():
        path, read = file(kind), duckdb.read_csv if kind == "csv" else duckdb.read_parquet
        readers = {
            "reading with DuckDB": lambda: read(path).select("y, p").to_arrow_reader(1 << 17),
            "reading with pyarrow": lambda: dataset.dataset(
                path, format=kind.split(".")[-1]
            ).to_batches(columns=["y", "p"]),
        }
        works = {
            name: lambda batches=batches: sum(map(len, batches()))
            for name, batches in readers.items()
        }
        times = best_times(
            works | {"ours": lambda: ev.score_files(path, "y", prob="p", metrics=FIXED)}, 2
        )
        ratio = times["ours"] / times[best := min(readers, key=times.get)]
        return times["ours"], best, times[best], f"{ratio:.2f} times", "1.3 times", ratio <= 1.3


reading_row("Parquet", "parquet")
reading_row("Parquet from polars", "zstd.parquet")
reading_row("CSV", "csv")


def command(path):
    """The seconds and the peak megabytes of the whole process."""
    line = [
        sys.executable,
        "-m",
        "evaluable",
        "score",
        path,
        "--truth=y",
        "--prob=p",
        f"--metrics={','.join(FIXED)}",
    ]
    # From a small process, since a child starts with its parent's peak.
    code = (
        "import resource, subprocess, sys, time; started = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print([time.perf_counter() - started, "
        "resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024])"
    )
    return json.loads(subprocess.check_output([sys.executable, "-c", code, *line]))


@row("The command on one Parquet file of 200M rows, peak memory")
def _():
    table = parquet.read_table(file("parquet"), columns=["y", "p"])
    with parquet.ParquetWriter(path := f"{FOLDER.name}/long.parquet", table.schema) as writer:
        for _ in range(20):
            writer.write_table(table)
    (seconds, peak), (short, less) = command(path), command(file("parquet"))
    os.remove(path)
    return seconds, f"10M rows, {less:.0f} MB", short, f"{peak:.0f} MB", "500 MB", peak < 500


@row("The command on 1,000 rows of CSV")
def _():
    scan = f"pl.scan_csv({file('csv', 1000)!r}).select(pds.query_log_loss('y', 'p'))"
    code = f"import polars as pl, polars_ds as pds; print({scan}.collect())"
    line = [sys.executable, "-m", "evaluable", "score", file("csv", 1000), "--truth=y", "--prob=p"]
    peer = {
        "a script with polars-ds": lambda: subprocess.check_output([sys.executable, "-c", code])
    }
    return race(lambda: subprocess.check_output(line), peer, 2, None)


if __name__ == "__main__":
    main()
