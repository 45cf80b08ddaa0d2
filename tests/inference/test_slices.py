"""Slices of streams, evaluations and results, against pandas' groups and scikit-learn."""

import datetime
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics as sk
from sklearn.model_selection import RepeatedKFold
from sklearn.naive_bayes import GaussianNB

import evaluable as ev
from support import ROOT, assert_close, no_warnings, pl, run_python

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "x": RNG.normal(size=400),
        "z": RNG.normal(size=400),
        "site": RNG.choice(list("abc"), 400),
        "old": RNG.random(400) < 0.5,
    }
)
FRAME["y"] = (FRAME["x"] + RNG.normal(size=400) > 0).astype(int)
PROB = 1 / (1 + np.exp(-FRAME["x"].to_numpy()))
BIG = 2**60


def sums_by(*batches):
    stream = ev.Accumulator("count")
    for by in batches:
        stream.update(np.ones(len(by)), by=by)
    return stream.slices()["rows"]


@pytest.mark.parametrize("rows", [50, 70_000])
@pytest.mark.parametrize("spread", [3, 5000, 10**15])
def test_any_number_of_slices_by_two_columns(rows, spread):
    rng = np.random.default_rng(rows)
    frame = pd.DataFrame(
        {
            "a": rng.integers(-1, spread, rows) // (1 + spread // 10**4) * 7,
            "b": rng.choice(["p", "q"], rows),
            "y": rng.normal(size=rows),
            "w": rng.integers(0, 3, rows),
        }
    )
    frame["a"] *= 1 + spread // 10**4
    stream = ev.Accumulator(["mean", "count"])
    for part in (frame[: rows // 2], frame[rows // 2 :]):
        stream.update(part["y"], sample_weight=part["w"], by=part[["a", "b"]])
    groups = frame[frame["w"] > 0].assign(total=lambda f: f["y"] * f["w"]).groupby(["a", "b"])
    found = stream.slices()
    assert found.index.equals(groups.size().index)
    assert found.index.names == ["a", "b"]
    assert found["rows"].tolist() == groups.size().tolist()
    assert_close(found["mean"], groups["total"].sum() / groups["w"].sum())


def test_labels_that_join_late_are_numbered_alike_in_all_slices():
    truth = np.array(["c", "b", "a"]).repeat(30_000)
    said, by = np.roll(truth, 5000), np.arange(len(truth)) % 7
    stream = ev.Accumulator("confusion_matrix")
    stream.update(truth, said, by=by)
    for key, matrix in stream.slices()["confusion_matrix"].items():
        assert matrix.tolist() == sk.confusion_matrix(truth[by == key], said[by == key]).tolist()


@pytest.mark.parametrize(
    ("make", "index"),
    [
        (lambda: ["b", None, "a", "b"], ["a", "b"]),
        (lambda: np.array([2.5, np.nan, -1, 2.5]), [-1, 2.5]),
        (lambda: [True, None, False, True], [False, True]),
        (lambda: np.ma.array([5, 5, 4, 5], mask=[0, 1, 0, 0]), [4, 5]),
        (lambda: pd.array([BIG + 1, None, BIG, BIG + 1]), [BIG, BIG + 1]),
        (lambda: pl.Series([BIG + 1, None, BIG, BIG + 1]), [BIG, BIG + 1]),
        (lambda: pa.chunked_array([[BIG + 1, None], [BIG, BIG + 1]]), [BIG, BIG + 1]),
        (lambda: pd.Categorical(["b", None, "a", "b"], ["z", "b", "a"]), ["a", "b"]),
        (lambda: pd.cut([20, np.nan, 5, 20], [2, 10, 30]), ["(2, 10]", "(10, 30]"]),
        (lambda: pd.to_timedelta([10, None, 2, 10], "D"), list(pd.to_timedelta([2, 10], "D"))),
        (
            lambda: pd.to_datetime(["2024-02-01", None, "2024-01-01", "2024-02-01"]),
            list(pd.to_datetime(["2024-01-01", "2024-02-01"])),
        ),
        (
            lambda: pa.array([datetime.date(2024, m, 1) if m else None for m in (2, 0, 1, 2)]),
            list(pd.to_datetime(["2024-01-01", "2024-02-01"])),
        ),
    ],
)
def test_keys_come_back_as_they_were_and_the_missing_are_a_slice(make, index):
    found = sums_by(make())
    assert found.tolist() == [1, 2, 1]
    assert found.index[:2].tolist() == index
    assert pd.isna(found.index[2])


def nanoseconds(kind):
    return pa.array([2, None, 1, 2], kind)


@pytest.mark.parametrize(
    "make",
    [
        lambda: [10**40 + 1, None, 10**40, 10**40 + 1],
        lambda: [10**400 + 1, None, 10**400, 10**400 + 1],
        lambda: [Decimal(f"0.1{end:020}") if end else None for end in (2, 0, 1, 2)],
        lambda: [Fraction(1, 3), None, 1 / 3, Fraction(1, 3)],
        lambda: nanoseconds(pa.time64("ns")),
        lambda: pd.Series(nanoseconds(pa.time64("ns")), dtype=pd.ArrowDtype(pa.time64("ns"))),
        lambda: pl.from_arrow(nanoseconds(pa.time64("ns"))),
        lambda: pl.from_arrow(nanoseconds(pa.timestamp("ns"))),
        lambda: pl.from_arrow(nanoseconds(pa.timestamp("ns", "Asia/Tokyo"))),
        lambda: pl.from_arrow(nanoseconds(pa.duration("ns"))),
    ],
)
def test_keys_that_a_float_or_a_microsecond_cannot_tell_apart_stay_apart(make):
    found = sums_by(make())
    assert found.tolist() == [1, 2, 1]
    assert found.index.is_unique


def test_large_whole_numbers_beside_fractions_keep_their_digits():
    assert sums_by([BIG, BIG + 1], [0.5]).index.tolist() == [0.5, BIG, BIG + 1]
    assert sums_by([Decimal("0.10"), Decimal("2.0")], [0.1, 2]).to_dict() == {0.1: 2, 2: 2}


def test_keys_that_cannot_be_kept_apart_are_refused():
    class Alike:
        def __str__(self):
            return "alike"

    noon = pd.Timestamp("2024-01-01 12:00")
    for by, message in (
        ([Alike(), Alike()], "print alike"),
        (np.array([1, 2], "datetime64[ps]"), "finer than nanoseconds"),
        ([noon, noon.tz_localize("UTC")], "with and without a zone"),
    ):
        with pytest.raises(ValueError, match=message):
            sums_by(by)


def test_slices_merge_by_value():
    assert sums_by([1, 2], np.array([2.0, 3.0]), [None], np.uint8([1])).tolist() == [2, 2, 1, 1]
    assert sums_by(pd.Categorical(["a", "b"]), np.array(["b"]), [None]).tolist() == [1, 2, 1]


def test_undefined_slices_share_one_warning():
    stream = ev.Accumulator(["roc_auc", "average_precision"])
    stream.update([0, 1, 0, 0, 1], score=[1, 2, 3, 4, 5], by=list("aabcd"))
    with pytest.warns(ev.UndefinedMetricWarning) as caught:
        found = stream.slices()
    assert len(caught) == 1
    assert (
        "roc_auc is undefined in 2 of 4 slices ('b', 'c'): the truth has no positive rows"
        in str(caught[0].message)
    )
    assert_close(found["roc_auc"], [1, np.nan, np.nan, np.nan])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": ["a", "b"], "prob": [0.5, 2]}, "prob, row 1"),
        ({"by": ["a"]}, "by has 1 rows"),
        ({"by": [1, 2]}, "has held text so far"),
        ({"by": ["a", 2]}, "mixes numbers and text"),
        ({"by": {"other": ["a", "b"]}}, "sliced by by, and these by other"),
        ({"by": np.zeros((2, 2), int)}, "by must hold one value|has held text"),
        ({"by": None}, "either all batches"),
    ],
)
@pytest.mark.parametrize(
    "metrics", [["brier"], ["brier", ev.msr(sk.accuracy_score, predict_type="response")]]
)
def test_a_failed_update_changes_no_slice(options, message, metrics):
    stream = ev.Accumulator(metrics)
    stream.update([0, 1], prob=[0.2, 0.4], by=["a", "a"])
    before = stream.slices()
    with pytest.raises(ValueError, match=message):
        stream.update([0, 1], **{"prob": [0.5, 0.5]} | options)
    assert stream.slices().equals(before)


def test_python_metrics_and_curves_by_slice():
    streams = [
        ev.Accumulator([ev.msr(sk.f1_score, predict_type="response"), "roc_curve"])
        for _ in range(2)
    ]
    for stream, rows in zip(streams, (slice(100), slice(100, None)), strict=True):
        stream.update(FRAME["y"][rows], prob=PROB[rows], by=FRAME[["site", "old"]][rows])
    streams[0].merge(pickle.loads(pickle.dumps(streams[1])))
    found = streams[0].slices()
    for key, part in FRAME.groupby(["site", "old"]):
        assert_close(found["f1_score"][key], sk.f1_score(part["y"], PROB[part.index] > 0.5))
        assert_close(found["roc_curve"][key], sk.roc_curve(part["y"], PROB[part.index]))


def test_a_slices_interval_is_that_of_its_rows_alone():
    values, by = RNG.normal(size=60_000), np.arange(60_000) % 2 * (np.arange(60_000) < 400)
    stream = ev.Accumulator("mean", n_resamples=100, seed=1)
    stream.update(values, by=by)
    for key, row in stream.slices(0.8).iterrows():
        alone = ev.Accumulator("mean", n_resamples=100, seed=1)
        alone.update(values[by == key])
        assert_close(row.iloc[1:], alone.ci(0.8).loc["mean"])


def test_stored_slices_and_resamples_still_open():
    stream = ev.Accumulator.from_bytes((ROOT / "tests/stored/slices-1.bin").read_bytes())
    with no_warnings():
        found = stream.slices()
    assert found["rows"].tolist() == [20_000, 3]
    assert_close(found["mean"], [0.5, 2 / 3])
    assert found["mean_lower"].iloc[0] < 0.5 < found["mean_upper"].iloc[0] < 0.52


def test_a_million_slices_take_memory_in_proportion():
    code = """
        import resource, numpy as np, evaluable as ev
        values, stream = np.arange(1e6), ev.Accumulator("mean")
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for _ in range(3):
            stream.update(values, by=np.arange(10**6) << 20)
        print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 // 10**6)
        assert (stream.slices()["mean"] == values).all()
    """
    assert int(run_python(code)) < 1000


def test_an_evaluator_slices_by_features_or_by_columns():
    model = GaussianNB().fit(FRAME[["x", "z"]], FRAME["y"])
    evaluator, features = ev.Evaluator(model, n_resamples=50, seed=3), FRAME[["x", "z", "site"]]
    want = ev.Accumulator(["roc_auc", "accuracy"], n_resamples=50, seed=3)
    want.update(FRAME["y"], prob=model.predict_proba(FRAME[["x", "z"]]), by=FRAME["site"])
    options = {"metrics": ["roc_auc", "accuracy"], "batch_size": 64}
    by_name = evaluator.evaluate(features, FRAME["y"], **options, by="site")
    by_column = evaluator.evaluate(FRAME[["x", "z"]], FRAME["y"], **options, by=FRAME["site"])
    for found in (by_name, by_column):
        pd.testing.assert_frame_equal(found["slices"], want.slices())
        assert_close(
            [found[f"roc_auc{end}"] for end in ("", "_lower", "_upper")], want.ci().loc["roc_auc"]
        )
    shards = [[(features[rows], FRAME["y"][rows])] for rows in (slice(150), slice(150, None))]
    merged = evaluator.evaluate_shards(shards, options["metrics"], by="site")
    pd.testing.assert_frame_equal(merged["slices"], want.slices())
    with pytest.raises(ValueError, match="must name features"):
        evaluator.evaluate(input_fn=shards[0], by=FRAME["site"])
    with pytest.raises(ValueError, match="by has 3 rows but x has 400"):
        evaluator.evaluate(features, FRAME["y"], by=[1, 2, 3])


def test_an_evaluator_joins_the_slices_of_several_outputs():
    evaluator = ev.Evaluator(lambda x: {"p": x["p"], "value": x["p"] * 2}, output={"p": "prob"})
    metrics = {"brier": ev.MetricSpec("brier", "p"), "mse": ev.MetricSpec("mse", "value")}
    by = [None, "a", "a", None]
    found = evaluator.evaluate(
        {"p": [0.0, 0.5, 1.0, 1.0], "by": by}, [0, 1, 1, 0], metrics=metrics, by="by"
    )
    assert_close(found["slices"], [[2, 0.125, 0.5], [2, 0.5, 2]])


def run(resampling, **roles):
    return ev.resample(
        ev.Task(FRAME, "y", features=["x", "z"], **roles), GaussianNB(), resampling, seed=1
    )


@pytest.mark.parametrize(
    ("resampling", "per_repeat"),
    [
        (ev.rsmp("repeated_cv", folds=4, repeats=3), 4),
        (RepeatedKFold(n_splits=4, n_repeats=3), 4),
        (ev.rsmp("subsampling", repeats=3), 1),
    ],
    ids=["repeated_cv", "RepeatedKFold", "subsampling"],
)
def test_a_slice_averages_its_folds_unless_it_is_small(resampling, per_repeat):
    result = run(resampling)
    rows = result.obs_loss().assign(
        repeat=lambda f: f["iteration"] // per_repeat,
        site=lambda f: FRAME["site"][f["row_ids"]].to_numpy(),
        part=lambda f: np.maximum(f["row_ids"] % 10, 4),
        share=lambda f: 1 / f.groupby("iteration")["truth"].transform("size"),
    )

    def by_fold(part, metric, column):
        folds = [fold for _, fold in part.groupby("iteration") if fold["truth"].nunique() > 1]
        values = [metric(fold["truth"], fold[column]) for fold in folds]
        return np.average(values, weights=[fold["share"].sum() for fold in folds])

    def by_repeat(part):
        return np.mean([sk.f1_score(f["truth"], f["response"]) for _, f in part.groupby("repeat")])

    large, *small = parts = [part for _, part in rows.groupby("part")]
    found = result.slices(["f1", "average_precision"], by=np.maximum(np.arange(400) % 10, 4))
    assert_close(found["f1"], [by_fold(large, sk.f1_score, "response"), *map(by_repeat, small)])
    assert_close(
        found["average_precision"],
        [by_fold(part, sk.average_precision_score, "prob.1") for part in parts],
    )
    found = result.slices(["roc_auc", "confusion_matrix"], by="site")
    areas = [by_fold(part, sk.roc_auc_score, "prob.1") for _, part in rows.groupby("site")]
    assert_close(found["roc_auc"], areas)
    assert found["rows"].tolist() == rows.groupby("site")["row_ids"].nunique().tolist()
    assert [each.sum() for each in found["confusion_matrix"]] == rows.groupby(
        "site"
    ).size().tolist()
    assert result.slices("roc_auc", by=FRAME["site"]).equals(found.iloc[:, :2])


def test_repeats_do_not_narrow_a_slices_interval():
    once, often = (
        run(ev.rsmp("repeated_cv", folds=4, repeats=n)).slices("brier", "old", 0.95) for n in (1, 6)
    )
    widths = [each["brier_upper"] - each["brier_lower"] for each in (once, often)]
    assert_close(widths[1] / widths[0], [1, 1], 0.03)
    with pytest.warns(ev.UndefinedMetricWarning, match="3 of 3 slices"):
        assert (
            run(ev.rsmp("cv", folds=3), group="site")
            .slices("brier", "site", 0.95)["brier_lower"]
            .isna()
            .all()
        )


def test_slices_of_a_benchmark_and_of_a_filtered_task():
    task = ev.Task(FRAME, "y", features=["x", "z"]).subset(np.arange(399, 99, -1))
    learners = {"a": GaussianNB(), "b": GaussianNB(var_smoothing=1)}
    result = ev.benchmark(ev.benchmark_grid(task, learners, ev.rsmp("cv", folds=3)), seed=1)
    found = result.slices("brier", by=["site", "old"])
    assert list(found) == ["task_id", "learner_id", "resampling_id", "site", "old", "rows", "brier"]
    assert found["rows"][:6].tolist() == FRAME[100:].groupby(["site", "old"]).size().tolist()
    assert_close(
        found["brier"][6:],
        result["b"].slices("brier", FRAME.loc[task.row_ids, ["site", "old"]])["brier"],
    )
    with pytest.raises(ValueError, match="did you mean 'site'"):
        result.slices(by="sites")
    with pytest.raises(ValueError, match="another order"):
        ev.resample(
            ev.Task(FRAME[["x"]], FRAME["y"]).subset(np.arange(400)[::-1]),
            GaussianNB(),
            ev.rsmp("cv"),
        ).slices(by=FRAME["site"])
    assert "by_task_id" in result.slices("brier", {"task_id": FRAME["site"]})
    assert (
        result["a"]
        .slices("brier", ["site", FRAME["old"]])
        .equals(result["a"].slices("brier", ["site", "old"]))
    )


def test_small_slices_of_subsamples_have_intervals_and_training_rows_have_none():
    assert (
        run(ev.rsmp("subsampling"))
        .slices("brier", np.arange(400) % 20, 0.95)
        .notna()
        .all(axis=None)
    )
    with pytest.raises(ValueError, match="no interval is known"):
        run(ev.rsmp("insample")).slices("brier", "site", 0.95)
