"""Every metric beside its fastest peer, worst ratio first.

    catalogue.py [--sizes 100,100000] [--varied] [metric ...]

A peer counts only where its value equals ours. `--varied` times a few metrics on inputs that the
kernels were not tuned to. For a matrix, the size is its number of cells, with at least 100 rows.
"""

import argparse
import statistics
import time
import warnings
from functools import lru_cache, partial

import numpy as np
import polars as pl
import torch
from sklearn import metrics as sk

import evaluable as ev
import inputs
from evaluable import _core
from inputs import Data
from peers import CASES, case, on_tensors, te
from timing import best_times, machine, shown

# A peer is not run if its time at the size before says that it would take longer than this.
PATIENCE = 15.0
# Some peers compute in float32.
TOLERANCE = 2e-4


def numbers(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, tuple | list):
        return np.concatenate([numbers(part) for part in value])
    return np.asarray(value, np.float64).ravel()


def agrees(ours, theirs):
    theirs = numbers(theirs)
    if ours.shape != theirs.shape:
        return False
    return bool(
        (np.isclose(ours, theirs, TOLERANCE, 1e-7) | np.isnan(theirs)).all()
        and not np.isnan(theirs).all()
    )


def our_call(name, parameters, d):
    options = parameters | d.options | ({} if d.q is None else {"query": d.q})
    options |= {} if d.w is None else {"sample_weight": d.w}
    if name.isidentifier():
        columns = (d.y,) if ev.msr(name, **parameters).native.inputs == "truth" else (d.y, d.p)
        return partial(getattr(ev.metrics, name), *columns, **options)
    # mlr3's keys have no function.
    measure = ev.msr(name, **parameters)
    kind = "response" if measure.native.inputs in ("labels", "values") else "prob"

    accumulator = ev.Accumulator([measure])

    def stream():
        accumulator.reset()
        accumulator.update(d.y, **{kind: d.p})
        return accumulator.result()[name]

    return stream


def timed(work):
    """Its value and its best time. Slow work runs once."""
    started = time.perf_counter()
    value = work()
    once = time.perf_counter() - started
    return value, once if once > 0.25 else min(
        once, best_times({"": work}, max(0.02, 2 * once), 2)[""]
    )


class Race:
    def __init__(self):
        self.rows, self.last_times, self.notes = [], {}, []

    def run(self, title, name, entry, d, size):
        value, mine = timed(our_call(name, entry.parameters, d))
        value, times = numbers(value), {}
        before = self.last_times.get(title, (size, {}))
        for peer, function in entry.peers.items():
            earlier = before[1].get(peer, 0)
            outclassed = (
                peer != "sklearn"
                and before[0] >= 1e5
                and earlier > 5 * min(before[1].values(), default=0)
            )
            if earlier * size / before[0] > PATIENCE and before[0] >= 1e5:
                self.notes.append(f"{title}, {size:,}: {peer} is too slow to run")
            elif not outclassed:
                try:
                    theirs, taken = timed(partial(function, d))
                except TypeError, ValueError, RuntimeError, pl.exceptions.PolarsError:
                    self.notes.append(f"{title}, {size:,}: {peer} does not take this input")
                    continue
                if agrees(value, theirs):
                    times[peer] = taken
                else:
                    self.notes.append(f"{title}, {size:,}: {peer} gives another value")
        self.last_times[title] = size, times
        self.rows.append((title, size, mine, times))

    def report(self):
        raced = [row for row in self.rows if row[3]]
        raced.sort(key=lambda row: min(row[3].values()) / row[2])
        print(
            "| Metric | Size | evaluable | Fastest peer | Its time | Ratio |\n" + "|---" * 6 + "|"
        )
        for title, size, mine, times in raced:
            peer = min(times, key=times.get)
            theirs = f"{peer} | {shown(times[peer])} | {times[peer] / mine:.1f}x"
            print(f"| {title} | {size:,} | {shown(mine)} | {theirs} |")
        for title, size, mine, _ in (row for row in self.rows if not row[3]):
            print(f"| {title} | {size:,} | {shown(mine)} | none | | |")
        print("", *self.notes, "", sep="\n")
        for size in sorted({row[1] for row in raced}):
            rows = [row for row in raced if row[1] == size]
            best = [min(times.values()) / mine for _, _, mine, times in rows]
            learn = [
                times["sklearn"] / mine for _, _, mine, times in rows if "sklearn" in times
            ] or [np.nan]
            print(
                f"{size:,}: {sum(ratio < 2 for ratio in best)} of {len(best)} under 2x; "
                f"geometric mean {statistics.geometric_mean(best):.1f}x the fastest peer, "
                f"{statistics.geometric_mean(learn):.1f}x scikit-learn"
            )


def variations(size):
    """(title, metric, case, data) for inputs of other types, layouts and distributions."""
    rng, base, real = np.random.default_rng(1), inputs.scores(size), inputs.values(size)
    weights, order, names = rng.exponential(size=size), np.argsort(base.p), np.array(["no", "yes"])
    scores = {
        "float32": Data(base.y, base.p.astype(np.float32)),
        "weights": Data(base.y, base.p, weights),
        "heavy ties": Data(base.y, base.p.round(2)),
        "sorted": Data(base.y[order], base.p[order]),
        "constant": Data(base.y, np.full(size, 0.3)),
        "0.1% positives": inputs.scores(size, 0.001),
        "strided": Data(np.repeat(base.y, 2)[::2], np.repeat(base.p, 2)[::2]),
    }
    for title, d in scores.items():
        yield from ((title, name, CASES[name], d) for name in ("roc_auc", "log_loss"))
    outliers = np.where(rng.random(size) < 0.01, rng.normal(size=size) * 1e30, 1 + base.p * 1e-6)
    yield "outliers", "roc_auc", CASES["roc_auc"], Data(base.y, outliers)
    yield "signed", "roc_auc", CASES["roc_auc"], Data(base.y, np.log(base.p / (1 - base.p)))
    reals = {
        "float32": Data(real.y.astype(np.float32), real.p.astype(np.float32)),
        "weights": Data(real.y, real.p, weights),
        "strided": Data(np.repeat(real.y, 2)[::2], np.repeat(real.p, 2)[::2]),
    }
    for title, d in reals.items():
        yield from (
            (title, name, CASES[name], d) for name in ("mse", "r2", "median_absolute_error")
        )
    hard = inputs.labels(size)
    yield "weights", "f1", CASES["f1"], Data(hard.y, hard.p, weights)
    yield "bool", "f1", CASES["f1"], Data(hard.flags, hard.p.astype(bool))
    for title, dtype in (("strings", str), ("string objects", object)):
        text = Data(names.astype(dtype)[hard.y], names.astype(dtype)[hard.p])
        yield title, "accuracy", case(None, sklearn=sk.accuracy_score), text
    macro = {"average": "macro"}
    entry = case(
        None,
        macro,
        sk.f1_score,
        torcheval=on_tensors(te.multiclass_f1_score, num_classes=1000, **macro),
    )
    yield "1,000 classes", "f1", entry, inputs.class_labels(size, 1000)
    few, many = inputs.classes(size), inputs.classes(size, 1000)
    matrices = {
        "10 classes": few,
        "Fortran order": Data(few.y, np.asfortranarray(few.p)),
        "1,000 classes": many,
    }
    for title, d in matrices.items():
        auroc = on_tensors(te.multiclass_auroc, num_classes=d.p.shape[1])
        yield title, "top_k_accuracy", CASES["top_k_accuracy"], d
        yield title, "log_loss", case(None, sklearn=sk.log_loss), d
        yield (
            title,
            "roc_auc",
            case(None, sklearn=partial(sk.roc_auc_score, multi_class="ovr"), torcheval=auroc),
            d,
        )


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--sizes", default="100,100000,10000000")
    parser.add_argument("--varied", action="store_true")
    parser.add_argument("metrics", nargs="*")
    arguments, race = parser.parse_args(), Race()
    assert set(CASES) == {metric["name"] for metric in _core.catalogue()}, "a metric has no case"
    chosen = set(arguments.metrics or CASES)
    for size in map(int, arguments.sizes.split(",")):
        data = lru_cache(1)(lambda make, size=size: make(size))
        if arguments.varied:
            for title, name, entry, d in variations(size):
                if name in chosen:
                    race.run(f"{name}, {title}", name, entry, d, size)
        else:
            for name in sorted(chosen, key=lambda name: (CASES[name].make.__name__, name)):
                race.run(name, name, CASES[name], data(CASES[name].make), size)
    print(machine(), end="\n\n")
    race.report()


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"), torch.inference_mode():
        main()
