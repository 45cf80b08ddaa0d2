"""`bootstrap`, the paired tests and a stream's intervals, against SciPy and their definitions."""

import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

import evaluable as ev
from evaluable.inference.samples import Units, read_units
from support import assert_close, run_python

RNG = np.random.default_rng(0)
TRUTH = (RNG.random(300) < 0.35).astype(int)
PROB = 1 / (1 + np.exp(-(RNG.normal(size=300) + 1.5 * TRUTH - 0.7)))
OTHER = (1 / (1 + np.exp(-(RNG.normal(size=300) + TRUTH - 0.5)))).round(1)
SKEWED = RNG.lognormal(size=60)


def ends(frame):
    return frame[["lower", "upper"]].to_numpy()[0]


def assert_near(got, want, share=0.05):
    """To within a share of the interval's width, which resampling noise stays under."""
    assert np.abs(np.subtract(got, want)).max() < share * (want[1] - want[0]), (got, want)


def scipy_on_our_resamples(data, statistic, method, count=500):
    """SciPy's interval from the very resamples that the seed 1 draws."""
    design = Units(len(data[0])).resamples(count, 1)
    rows = (np.arange(len(data[0])).repeat(design.counts(at)) for at in range(count))
    values = np.array([statistic(*(column[each] for column in data)) for each in rows])
    options = {"paired": True, "vectorized": False, "method": method}
    earlier = stats.bootstrap(data, statistic, n_resamples=2, **options | {"method": "basic"})
    earlier.bootstrap_distribution = values
    found = stats.bootstrap(data, statistic, n_resamples=0, bootstrap_result=earlier, **options)
    return tuple(found.confidence_interval)


@pytest.mark.parametrize("method", ["percentile", "BCa"])
def test_the_ends_are_scipys_given_the_same_resamples(method):
    options = {"n_resamples": 500, "seed": 1, "method": method}
    want = scipy_on_our_resamples((SKEWED,), np.mean, method)
    assert_close(ends(ev.bootstrap("mean", SKEWED, **options)), want, 1e-9)

    def auc(truth, score):
        return stats.mannwhitneyu(score[truth == 1], score[truth == 0], method="asymptotic")[0] / (
            truth.sum() * (1 - truth).sum()
        )

    want = scipy_on_our_resamples((TRUTH[:80], PROB[:80]), auc, method)
    assert_close(ends(ev.bootstrap("roc_auc", TRUTH[:80], score=PROB[:80], **options)), want, 1e-9)


@pytest.mark.parametrize("method", ["percentile", "bca"])
@pytest.mark.parametrize("rows", [60, 1500])
def test_the_resamples_are_distributed_as_scipys(method, rows):
    values = np.random.default_rng(rows).lognormal(size=rows)
    want = stats.bootstrap((values,), np.mean, n_resamples=10_000, method=method, rng=0)
    got = ev.bootstrap("mean", values, n_resamples=20_000, method=method, seed=0)
    assert got.loc["mean", "estimate"] == pytest.approx(values.mean(), rel=1e-12)
    assert_near(ends(got), want.confidence_interval)


def test_a_seed_fixes_the_result_for_any_thread_count():
    code = """
        import numpy as np, evaluable as ev
        rng = np.random.default_rng(0)
        y, p = rng.random(40_000) < 0.3, rng.random(40_000)
        stream = ev.Accumulator(["log_loss", "f1"], n_resamples=40, seed=1)
        stream.update(y, prob=p, by=np.arange(len(y)) % 2)
        found = ev.bootstrap(["roc_auc", "log_loss"], y, prob=p, n_resamples=40, seed=1)
        print([each.to_numpy().tolist() for each in (found, stream.ci(), stream.slices())])
    """
    assert run_python(code, EVALUABLE_NUM_THREADS="1") == run_python(
        code, EVALUABLE_NUM_THREADS="3"
    )


def test_metrics_written_in_python_get_the_same_resamples():
    def brier(y_true, y_proba, sample_weight=None):
        return np.average((y_true - y_proba) ** 2, weights=sample_weight)

    metrics = {"mine": ev.msr(brier, predict_type="prob"), "brier": "brier"}
    found = ev.bootstrap(metrics, TRUTH, prob=PROB, sample_weight=OTHER, n_resamples=50, seed=2)
    assert found.index.tolist() == ["mine", "brier"]
    assert_close(found.loc["mine"], found.loc["brier"])


def test_a_row_of_weight_zero_is_as_if_absent():
    kept = OTHER > 0.3
    whole = ev.bootstrap(
        "roc_auc",
        TRUTH,
        np.where(kept, PROB, np.nan),
        prob=PROB,
        sample_weight=OTHER * kept,
        seed=1,
    )
    part = ev.bootstrap("roc_auc", TRUTH[kept], prob=PROB[kept], sample_weight=OTHER[kept], seed=1)
    assert_close(whole, part)


def test_groups_queries_and_images_are_drawn_whole():
    once = ev.bootstrap("mean", SKEWED, group=np.arange(60), seed=1)
    assert_close(
        ev.bootstrap("mean", SKEWED.repeat(9), group=np.arange(60).repeat(9), seed=1), once
    )
    score, query = np.tile([2.0, 1.0], 150), np.arange(150).repeat(2)
    relevance = np.column_stack([TRUTH[:150], 1 - TRUTH[:150]]).ravel()
    by_query = ev.bootstrap("mrr", relevance, score=score, query=query, seed=1)
    assert_close(
        by_query, ev.bootstrap("mean", np.where(TRUTH[:150], 1, 0.5), group=np.arange(150), seed=1)
    )
    images = [np.tile(each[:, None, None], (1, 3, 3)) for each in (TRUTH, PROB > 0.5)]
    assert_close(
        ev.bootstrap("accuracy", *images, seed=1),
        ev.bootstrap("accuracy", TRUTH, PROB > 0.5, seed=1),
    )


def test_few_groups_and_small_strata_get_the_width_of_a_t_interval():
    values = np.random.default_rng(3).normal(size=400)
    found = ev.bootstrap("mean", values, group=np.arange(400) // 50, n_resamples=20_000, seed=0)
    means = values.reshape(8, 50).mean(axis=1)
    assert_near(ends(found), stats.t.interval(0.95, 7, means.mean(), stats.sem(means)), 0.08)
    found = ev.bootstrap("mean", values, stratify=np.arange(400) // 2, n_resamples=20_000, seed=0)
    error = np.sqrt(values.reshape(200, 2).var(axis=1, ddof=1).mean() / 400)
    assert_near(ends(found), stats.t.interval(0.95, 200, values.mean(), error))
    paired = ev.bootstrap("mae", 0 * values, abs(values) + 9, baseline=0 * values, group=values > 0)
    assert paired["p_value"].item() > 0.2


def test_a_biased_metric_is_warned_of():
    rng = np.random.default_rng(0)
    truth = rng.integers(150, size=600)
    with pytest.warns(ev.UndefinedMetricWarning, match="resamples lie below the estimate"):
        ev.bootstrap(
            ev.msr("f1_macro", zero_division=0),
            truth,
            np.where(rng.random(600) < 0.5, truth, truth[::-1]),
            seed=0,
        )


def test_a_p_value_does_not_depend_on_the_unit():
    found = [
        ev.bootstrap("mse", TRUTH * unit, PROB * unit, baseline=OTHER * unit, seed=0)[
            "p_value"
        ].item()
        for unit in (1, 1e-9)
    ]
    assert found[0] == found[1] < 0.05


def test_a_stream_draws_queries_whole_for_any_metric():
    values = np.random.default_rng(3).normal(size=400)
    stream = ev.Accumulator("mean", n_resamples=5000, seed=0)
    for _ in range(50):
        stream.update(values, query=np.arange(400))
    assert_near(ends(stream.ci()), stats.norm.interval(0.95, values.mean(), stats.sem(values)))
    with pytest.raises(ValueError, match="one form of prediction"):
        stream.update(values)


def test_strata_keep_their_sizes():
    found = ev.bootstrap("mean", TRUTH, stratify=True, method="bca")
    assert_close(found.loc["mean"], [TRUTH.mean()] * 3)
    units = read_units(TRUTH, None, None, None, np.where(OTHER > 0.5, "a", "b"))
    counts = units.resamples(1, 0).counts(0)[units.of_rows]
    assert counts[OTHER > 0.5].sum() == (OTHER > 0.5).sum()
    assert counts.max() > 1


def test_undefined_resamples_widen_the_interval_or_leave_none():
    truth = np.arange(300) < 2
    with pytest.warns(
        ev.UndefinedMetricWarning,
        match=r"interval of roc_auc is missing or in doubt: 1\d\d of 1000",
    ):
        found = ev.bootstrap("roc_auc", truth, score=PROB, seed=0)
    assert found.loc["roc_auc"].isna().tolist() == [False, True, True]
    assert ev.bootstrap("roc_auc", truth, score=PROB, stratify=True).notna().all(axis=None)
    with pytest.warns(ev.UndefinedMetricWarning, match="no positive rows"):
        assert ev.bootstrap("roc_auc", 0 * truth, score=PROB).isna().all(axis=None)


@pytest.mark.parametrize("method", ["percentile", "bca"])
def test_the_paired_form_agrees_with_delong_and_with_its_own_interval(method):
    options = {"score": PROB, "baseline": OTHER, "n_resamples": 20_000, "seed": 0, "method": method}
    found, want = ev.bootstrap("roc_auc", TRUTH, **options), ev.delong(TRUTH, PROB, OTHER)
    row = found.loc["roc_auc"]
    assert_close(row[["model", "baseline"]], [sk.roc_auc_score(TRUTH, s) for s in (PROB, OTHER)])
    assert_close(row["estimate"], want.estimate)
    assert_near(ends(found), want[1:3])
    options |= {"score": PROB[100:200], "baseline": OTHER[100:200]}
    p_value = ev.bootstrap("roc_auc", TRUTH[100:200], **options)["p_value"].item()
    assert 0.002 < p_value < 0.5
    assert (
        abs(ends(ev.bootstrap("roc_auc", TRUTH[100:200], **options, confidence=1 - p_value))[0])
        < 1e-3
    )
    same = ev.bootstrap("roc_auc", TRUTH, score=PROB, baseline={"logits": PROB}, method=method)
    assert same.loc["roc_auc"].tolist()[:4] == [0, 0, 0, 1]


def test_delong_by_its_definition():
    def wins(score):
        gaps = score[TRUTH == 1][:, None] - score[TRUTH == 0]
        return (gaps > 0) + (gaps == 0) / 2

    gaps = wins(PROB - 0.5) - wins(OTHER - 0.5)
    error = np.sqrt(sum(gaps.mean(axis=a).var(ddof=1) / gaps.shape[1 - a] for a in (0, 1)))
    z, reach = gaps.mean() / error, stats.norm.ppf(0.95) * error
    want = gaps.mean(), gaps.mean() - reach, gaps.mean() + reach, 2 * stats.norm.sf(abs(z)), z
    names = np.where(TRUTH, "sick", "well")
    assert_close(ev.delong(names, PROB - 0.5, OTHER - 0.5, positive="sick", confidence=0.9), want)
    weights = RNG.integers(0, 3, 300)
    weighted = ev.delong(TRUTH, PROB, OTHER, weights)
    assert_close(weighted, ev.delong(TRUTH, PROB, OTHER, weights * 100))
    repeated = ev.delong(*(a.repeat(weights) for a in (TRUTH, PROB, OTHER)))
    assert_close(weighted.estimate, repeated.estimate)
    assert_close(ev.delong(TRUTH, PROB, OTHER, np.full(300, 0.01)), ev.delong(TRUTH, PROB, OTHER))
    with pytest.warns(ev.UndefinedMetricWarning, match="a class has"):
        assert np.isnan(ev.delong([0, 0, 1], [1, 2, 3], [3, 2, 1])).all()


def test_delong_has_no_test_without_variance():
    with pytest.warns(ev.UndefinedMetricWarning, match="variance is 0"):
        assert_close(ev.delong([0, 0, 1, 1], [1, 2, 3, 4], [5] * 4), [0.5] + [np.nan] * 4)


def test_mcnemar_is_the_exact_binomial_test():
    first, second = PROB > 0.5, OTHER > 0.5
    won, lost = (((a == TRUTH) & (b != TRUTH)).sum() for a, b in ((first, second), (second, first)))
    found = ev.mcnemar(TRUTH, first, second)
    assert_close(found.p_value, stats.binomtest(won, won + lost).pvalue)
    assert_close(found.estimate, (won - lost) / 300)
    assert_near(
        found[1:3],
        ends(ev.bootstrap("accuracy", TRUTH, first, baseline=second, n_resamples=20_000, seed=0)),
    )
    assert ev.mcnemar(TRUTH, first, first)[::3] == (0, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "roc_curve"}, "not one number"),
        ({"metrics": ev.msr("roc_auc", max_error=0.01)}, "max_error does not keep"),
        ({"confidence": 95}, "confidence must be"),
        ({"n_resamples": 10**7}, "at most 1000000"),
        ({"method": "basic"}, "unknown method"),
        ({"group": np.zeros(300)}, "two rows or groups"),
        ({"group": np.arange(3)}, "the groups have 3 rows"),
        ({"group": np.arange(300) // 9, "stratify": True}, "one stratum"),
        ({"stratify": np.arange(300)}, "a stratum of two"),
        ({"baseline": OTHER[:5]}, "has 5 rows"),
        ({"baseline": OTHER, "score": PROB}, "say what the baseline is"),
        ({"sample_weight": -OTHER}, "sample_weight, row 0"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ev.bootstrap(**{"metrics": "roc_auc", "y_true": TRUTH, "prob": PROB} | options)


def stream_of(values, seed=0, size=10**9):
    stream = ev.Accumulator(["mean"], n_resamples=2000, seed=seed)
    for start in range(0, len(values), size):
        stream.update(values[start : start + size])
    return stream


def test_a_long_stream_has_the_normal_interval_in_fixed_memory():
    values = np.random.default_rng(1).normal(size=100_000)
    stream = stream_of(values, size=7777)
    assert_near(ends(stream.ci(0.9)), stats.norm.interval(0.9, values.mean(), stats.sem(values)))
    assert_close(stream.ci(), stream_of(values).ci())
    assert_close(pickle.loads(pickle.dumps(stream)).ci(), stream.ci())
    assert len(stream_of(values).to_bytes()) == len(stream_of(values[:20_000]).to_bytes()) + 1


def test_shards_with_one_seed_do_not_share_their_weights():
    values = np.random.default_rng(2).normal(size=20_000)
    merged = stream_of(values)
    for _ in range(8):
        merged.merge(stream_of(values))
    assert_near(
        ends(merged.ci()), stats.norm.interval(0.95, values.mean(), stats.sem(values) / 3), 0.08
    )


def test_a_stream_of_ranks_agrees_with_the_bootstrap():
    stream = ev.Accumulator(["roc_auc", "confusion_matrix"], n_resamples=10_000, seed=0)
    stream.update(TRUTH, prob=PROB)
    assert stream.ci().index.tolist() == ["roc_auc"]
    assert_near(
        ends(stream.ci()),
        ends(ev.bootstrap("roc_auc", TRUTH, prob=PROB, n_resamples=10_000, seed=0)),
    )


def test_a_stream_refuses_what_it_cannot_resample():
    with pytest.raises(ValueError, match="ci=True"):
        ev.Accumulator("mse").ci()
    with pytest.raises(ValueError, match="only of built-in"):
        ev.Accumulator([sk.f1_score], n_resamples=9)
    with pytest.raises(ValueError, match="different ci= or n_resamples"):
        ev.Accumulator("mean").merge(stream_of(SKEWED))
    with pytest.raises(ValueError, match="cells of one sample"):
        ev.Accumulator("accuracy", n_resamples=9).update(*np.zeros((2, 4, 3, 3)))
    with pytest.warns(ev.UndefinedMetricWarning, match="no rows"):
        assert stream_of([]).ci().isna().all(axis=None)
