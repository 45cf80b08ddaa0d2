"""Memory at size, and the stored bytes of every format version."""

import json
import sys

import numpy as np
import pytest

import evaluable as ev
from laws import difference, flatten
from support import ROOT, assert_close, no_warnings, run_python


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_exact_auc_keeps_8_bytes_a_row_and_peaks_below_20():
    kept, peak = map(
        float,
        run_python("""
        import numpy as np, evaluable as ev
        def status(field):
            lines = open("/proc/self/status").read().splitlines()
            return 1024 * int(next(line for line in lines if line.startswith(field)).split()[1])
        rng, stream = np.random.default_rng(0), ev.Accumulator("roc_auc")
        truth, noise = rng.random(100_000) < 0.3, rng.normal(size=100_000)
        ev.metrics.roc_auc(truth, noise)
        before = status("VmRSS")
        for shift in range(200):
            stream.update(truth, score=noise + shift / 200)
        kept = status("VmRSS") - before
        stream.result()
        print(kept / stream.rows, (status("VmHWM") - before) / stream.rows)
    """).split(),
    )
    # The allocator's own pages are within half a byte a row at this size.
    assert kept < 8.5
    assert peak < 20


def test_a_hundred_thousand_classes_need_no_dense_matrix():
    rng, classes = np.random.default_rng(0), 100_000
    truth = rng.permutation(np.arange(4 * classes) % classes)
    predicted = np.where(rng.random(len(truth)) < 0.6, truth, rng.permutation(truth))
    stream = ev.Accumulator(["accuracy", "f1_macro", ev.msr("cohen_kappa", weights="linear")])
    for rows in np.array_split(np.arange(len(truth)), 7):
        stream.update(truth[rows], predicted[rows])
    hits = np.bincount(truth[truth == predicted], minlength=classes)
    f1 = 2 * hits / (4 + np.bincount(predicted, minlength=classes))
    assert_close(stream.result()["f1_macro"], f1.mean())
    assert len(stream.to_bytes()) < 200 * classes


@pytest.mark.parametrize(
    "path",
    sorted(ROOT.glob("tests/stored/accumulator-*/*.bin")),
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_stored_accumulators_open_and_go_on(path):
    """Beside each file are the values that the release which wrote it gave."""
    stream = ev.Accumulator.from_bytes(path.read_bytes())
    want, rows = json.loads(path.with_suffix(".json").read_text()), stream.rows
    with no_warnings():
        got = {id: flatten(value)[1].tolist() for id, value in stream.result().items()}
    assert difference(got, want) is None
    stream.merge(ev.Accumulator.from_bytes(stream.to_bytes()))
    assert stream.rows == 2 * rows
