"""Memory at size, and the stored bytes of every format version."""

import json
import sys

import numpy as np
import pytest
from scipy import stats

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


@pytest.mark.parametrize("q", [0, 0.001, 0.5, 0.9, 1])
@pytest.mark.parametrize("shape", ["smooth", "ties", "a pattern that fools the sample"])
def test_a_quantile_of_one_large_batch_equals_that_of_a_stream(q, shape):
    rng, rows = np.random.default_rng(0), 100_000
    errors = rng.normal(size=rows)
    errors = {"smooth": errors, "ties": errors.round()}.get(shape, errors * (np.arange(rows) % 65))
    for weights in (None, np.full(rows, 0.1), rng.exponential(size=rows) ** 8):
        stream = ev.Accumulator({"q": ev.msr("absolute_error_quantile", q=q)})
        stream.update(np.zeros(rows), errors, sample_weight=weights)
        assert (
            ev.metrics.absolute_error_quantile(np.zeros(rows), errors, weights, q=q)
            == stream.result()["q"]
        )
    assert ev.metrics.median_absolute_error(np.zeros(rows), errors) == np.median(np.abs(errors))
    errors[77_777] = np.nan
    with pytest.raises(ValueError, match="row 77777"):
        ev.metrics.absolute_error_quantile(np.zeros(rows), errors, q=q)


@pytest.mark.parametrize("digits", [0, 3, 12])
def test_rank_correlations_of_many_rows(digits):
    rng = np.random.default_rng(0)
    truth, counts = rng.normal(size=70_000), rng.integers(0, 3, 70_000)
    truth, response = truth.round(digits), (truth + rng.normal(size=70_000)).round(digits)
    for ours, theirs in (
        (ev.metrics.spearman, stats.spearmanr),
        (ev.metrics.kendall, stats.kendalltau),
    ):
        assert_close(ours(truth, response), theirs(truth, response)[0])
        assert_close(
            ours(truth, response, counts), theirs(truth.repeat(counts), response.repeat(counts))[0]
        )
