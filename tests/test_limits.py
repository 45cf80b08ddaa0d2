"""Running out of memory, absurd sizes, and Ctrl-C."""

import itertools
import sys

import pytest

import evaluable as ev
from support import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and timers")

OUT_OF_MEMORY = """
import re, resource, numpy as np, evaluable as ev, pandas
rng = np.random.default_rng(0)
y, p = np.arange(1_000_000) % 2, rng.random(1_000_000)
fine_bins, wide = ev.msr("ece", bins=100_000), np.broadcast_to(y[:, None], (len(y), 999))
ev.metrics.roc_auc(y, p)
used = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
resource.setrlimit(resource.RLIMIT_AS, (used + (100 << 20),) * 2)

def fill(stream, **columns):
    while True:
        before = stream.rows
        try:
            stream.update(y, **columns)
        except MemoryError:
            assert stream.rows == before
            return stream

def doubled(stream):
    while True:
        before = stream.rows
        try:
            stream.merge(stream)
        except MemoryError:
            assert stream.rows == before
            return stream

def refuses(call):
    try:
        call()
    except MemoryError:
        return True
"""


@pytest.mark.parametrize(
    "check",
    [
        "assert fill(ev.Accumulator('roc_auc'), prob=p).rows",
        "assert refuses(fill(ev.Accumulator('roc_auc'), prob=p, sample_weight=p).to_bytes)",
        "assert refuses(fill(ev.Accumulator('roc_curve'), prob=p).result)",
        "s = ev.Accumulator('medae'); s.update(y, p); assert doubled(s).rows > len(y)",
        "assert fill(ev.Accumulator('kendall'), response=p).result()",
        "assert fill(ev.Accumulator('ndcg'), score=p, query=np.arange(len(y)) // 9).rows",
        "assert fill(ev.Accumulator('roc_auc', n_resamples=9), prob=p).rows",
        "assert fill(ev.Accumulator('roc_auc'), prob=p, by=y).rows",
        "assert not fill(ev.Accumulator(fine_bins), prob=p, by=np.arange(len(y))).rows",
        "assert not fill(ev.Accumulator(fine_bins, n_resamples=999), prob=p).rows",
        "assert refuses(lambda: ev.metrics.confusion_matrix(np.arange(24_000), np.arange(24_000)))",
        "assert refuses(lambda: ev.metrics.roc_auc(wide, wide))",
    ],
)
def test_running_out_of_memory_is_an_error_that_changes_nothing(check):
    run_python(OUT_OF_MEMORY + check)


@pytest.mark.parametrize(
    "call",
    [
        lambda: ev.metrics.precision([0, 1], prob=[0.1, 0.9], thresholds=range(10**12)),
        lambda: ev.metrics.f1([0, 1], [0, 1], average="macro", labels=range(10**12)),
        lambda: ev.Accumulator("accuracy", classes=itertools.count()),
        lambda: ev.Evaluator(len, classes=range(10**12)),
        lambda: ev.bootstrap("accuracy", [0, 1], [0, 1], classes=range(10**12)),
        lambda: ev.msr("mean_cost", costs=range(10**12)),
        lambda: ev.rsmp("repeated_cv", repeats=10**12),
        lambda: ev.rsmp("paired_subsampling", repeats_in=10**12),
        lambda: ev.rsmp("repeated_cv", folds=100, repeats=10**6).instantiate(ev.tsk("iris")),
        lambda: ev.Accumulator("accuracy", n_resamples=10**12),
    ],
)
def test_an_absurd_size_is_refused_with_its_limit(call):
    with pytest.raises(ValueError, match=r"at most \d+"):
        call()


# Each call would run for many minutes, so the test ends only if the signal is heard.
INTERRUPTED = """
import os, signal, tempfile, numpy as np, pandas, evaluable as ev
y, p = np.arange(6_000_000, dtype=np.int32) % 2, np.random.default_rng(0).random(6_000_000)
stream = ev.Accumulator("{metric}", n_resamples=100_000)
file = tempfile.NamedTemporaryFile()
{before}
rows = stream.rows
signal.signal(signal.SIGPROF, signal.default_int_handler)
signal.setitimer(signal.ITIMER_PROF, 1.5)
try:
    {call}
except KeyboardInterrupt:
    assert stream.rows == rows
    stream.result() if rows else None
    print("stopped")
"""


@pytest.mark.parametrize(
    ("metric", "before", "call"),
    [
        ("ece", "stream.update(y[:9], prob=p[:9])", "stream.update(y, prob=p)"),
        ("ece", "", "stream.update(y, prob=p, by=y)"),
        ("roc_auc", "stream.update(y[:999_999], prob=p[:999_999])", "stream.ci()"),
        (
            "roc_auc",
            "stream.update(y[:999_999], prob=p[:999_999], by=p[:999_999] < 0.9)",
            "stream.slices()",
        ),
        ("ece", "", "ev.bootstrap('ece', y, prob=p, n_resamples=10**6)"),
        (
            "ece",
            "pandas.DataFrame({'y': y, 'p': p}).to_parquet(file.name)",
            "ev.score_files(file.name, 'y', prob='p', metrics='ece', ci=True, n_resamples=100_000)",
        ),
    ],
)
def test_ctrl_c_stops_a_long_call_and_leaves_the_state(metric, before, call):
    assert (
        run_python(INTERRUPTED.format(metric=metric, before=before, call=call)).strip() == "stopped"
    )
