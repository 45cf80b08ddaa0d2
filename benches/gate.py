"""The release gate: how often it is right, how fast it is, and how much memory it takes.

Words as arguments pick parts: `simulation`, `speed` or `memory`.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from pyarrow import parquet
from scipy.special import expit, ndtri

import evaluable as ev
from evaluable.inference.sliced import comparison
from timing import best_times, machine, shown

SLICINGS = ["region", "device", ["region", "device"]]
AUC = 0.83


def two_models(rng, sizes, share, drop=0.0, correlation=0.8):
    """Returns rows of two models with equal AUCs, except for a drop in slice 0 of the new one."""
    slices = np.arange(len(sizes)).repeat(sizes)
    truth = rng.random(len(slices)) < share
    common, *own = rng.normal(size=(3, len(slices)))
    separations = np.sqrt(2) * ndtri([AUC - drop * (slices == 0), np.full(len(slices), AUC)])
    scores = np.sqrt(correlation) * common + np.sqrt(1 - correlation) * np.array(own)
    new, old = expit(scores + separations * truth - 1)
    return pa.table({"y": truth, "new": new, "old": old, "slice": slices})


def failure_rate(runs, metrics, sizes, share, drop=0.0, correlation=0.8):
    """Returns how often a gate with no margin fails. With a drop, only slice 0 counts."""
    failures = 0
    for seed in range(runs):
        rows = two_models(np.random.default_rng(seed), sizes, share, drop, correlation)
        table = ev.compare_files(rows, "old", "y", prob="new", slices="slice", metrics=metrics)
        result = ev.gate(table, fail_regression=dict.fromkeys(metrics, 0.01 if drop else 0))
        failures += any(not drop or each.startswith("slice=0:") for each in result.failures)
    return f"{failures / runs:.1%} of {runs}"


def simulation():
    even = np.full(200, 1000)
    skewed = np.geomspace(100, 5000, 200).astype(int)
    planted = np.append(5000, even[1:])
    three = ["roc_auc", "log_loss", "f1"]
    print("| 200 slices | The gate fails |\n|---|---|")
    for title, case in {
        "No regression: ROC AUC, 1,000 rows each": (400, ["roc_auc"], even, 0.3),
        "No regression: ROC AUC, 100 to 5,000 rows, 5% positive": (400, ["roc_auc"], skewed, 0.05),
        "No regression: ROC AUC, log loss and F1, 100 to 5,000 rows": (200, three, skewed, 0.3),
        "A drop of 0.05 AUC in 5,000 rows": (100, ["roc_auc"], planted, 0.3, 0.05),
        "The same, with models that correlate by 0.5": (100, ["roc_auc"], planted, 0.3, 0.05, 0.5),
        "The same, with independent models": (100, ["roc_auc"], planted, 0.3, 0.05, 0.0),
    }.items():
        print(f"| {title} | {failure_rate(*case)} |", flush=True)
    comparison.MOST_ROWS_KEPT = 0
    rate = failure_rate(100, ["log_loss", "f1"], skewed, 0.05)
    print(f"| No regression, by the jackknife: log loss and F1, 5% positive | {rate} |")


def write_files(folder, rows, id_type="int64", is_shuffled=True, part_rows=10**7):
    """Writes new/, old/ and labels/, each with the same ids in an order of its own."""
    rng = np.random.default_rng(0)
    parts = rows // part_rows
    for part in range(parts):
        table = two_models(rng, [part_rows], 0.3)
        ids = pa.array(np.arange(part_rows) * parts + part).cast(id_type)
        keys = {
            name: pa.array([f"{name} {at}" for at in range(count)]).take(
                rng.integers(count, size=part_rows)
            )
            for name, count in (("region", 50), ("device", 4))
        }
        sides = {
            "new": {"p": table["new"]},
            "old": {"p": table["old"]},
            "labels": {"y": table["y"].cast(pa.int64()), **keys},
        }
        for shift, (name, columns) in enumerate(sides.items()):
            side = pa.table({"id": ids, **columns})
            (folder / name).mkdir(exist_ok=True)
            if is_shuffled:
                side = side.take(rng.permutation(part_rows))
            parquet.write_table(side, folder / name / f"{(part + shift) % parts:03}.parquet")


def time_comparison(title, **options):
    with tempfile.TemporaryDirectory() as name:
        write_files(folder := Path(name), 10**7, **options)
        new, old, labels = (str(folder / side) for side in ("new", "old", "labels"))

        def join():
            connection = duckdb.connect()
            connection.execute("set enable_progress_bar = false")
            for side in ("new", "old", "labels"):
                connection.read_parquet(str(folder / side / "*.parquet")).create_view(
                    f"{side}_rows"
                )
            query = (
                "select n.p, o.p as baseline, y, region, device "
                "from new_rows n join old_rows o using (id) join labels_rows using (id)"
            )
            return connection.sql(query).to_arrow_table()

        def ours():
            given = {"labels": labels, "on": "id", "slices": SLICINGS}
            return ev.compare_files(
                new, old, "y", prob="p", metrics=["roc_auc", "log_loss"], **given
            )

        joined = join()
        want = [ev.metrics.roc_auc(joined["y"], joined[side]) for side in ("p", "baseline")]
        np.testing.assert_allclose(ours().loc[0, ["model", "baseline"]].tolist(), want, rtol=1e-12)
        del joined
        times = best_times({"ours": ours, "join": join})
        cost = times["ours"] / times["join"]
        print(f"| {title} | {shown(times['ours'])} | {shown(times['join'])} | {cost:.2f} times |")


def speed():
    print("| Three files of 10M rows | evaluable | DuckDB's join alone | Cost |\n|---|---|---|---|")
    time_comparison("Integer ids, each file shuffled")
    time_comparison("Text ids, each file shuffled", id_type=pa.string())
    time_comparison("Integer ids in the same order", is_shuffled=False)


def memory():
    with tempfile.TemporaryDirectory() as name:
        writer = f"import gate, pathlib; gate.write_files(pathlib.Path({name!r}), 10**8)"
        subprocess.run([sys.executable, "-c", writer], cwd=Path(__file__).parent, check=True)
        command = (
            "compare new --baseline old --labels labels --on id --truth y --prob p --slice region "
            "--slice device --slice region,device --metrics log_loss,brier,accuracy,f1 --json"
        )
        # The command gets a parent of its own, so that the writer's memory is not counted.
        watcher = (
            "import resource, subprocess, sys; "
            "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"
        )
        started = time.perf_counter()
        arguments = [
            sys.executable,
            "-c",
            watcher,
            sys.executable,
            "-m",
            "evaluable",
            *command.split(),
        ]
        peak = int(subprocess.check_output(arguments, cwd=name))
        print(f"100M shuffled rows: {shown(time.perf_counter() - started)}, at most {peak:,} MB")


if __name__ == "__main__":
    print(machine())
    for part in (simulation, speed, memory):
        if not sys.argv[1:] or part.__name__ in sys.argv[1:]:
            print()
            part()
