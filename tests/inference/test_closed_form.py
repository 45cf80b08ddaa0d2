"""Closed forms against SciPy, textbook formulas, and derivatives taken by reweighting rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk

import evaluable as ev
from evaluable import _core
from evaluable.inference.samples import Sample, read_units
from laws import FORMS, ROWS, difference, filled, groups_for, sample, take, weighted
from support import ROOT, assert_close

RNG = np.random.default_rng(3)
TRUTH = RNG.integers(2, size=600)
PROB, OTHER = 1 / (1 + np.exp(RNG.normal(size=(2, 600)) - 1.5 * (TRUTH - 0.5)))
WEIGHTS, GROUPS = RNG.lognormal(size=600), RNG.integers(40, size=600)
METRICS = ["accuracy", "f1", "log_loss", "roc_auc", "average_precision"]
ENDS = ["estimate", "lower", "upper"]
quiet = pytest.mark.filterwarnings("ignore::evaluable.UndefinedMetricWarning")
every_form = pytest.mark.parametrize("form", FORMS)


def single_numbers(form, data):
    for group in groups_for(form):
        values = filled(group, data).result()
        by_cells = data["y_true"].ndim > 1 and group[0].name in ("mean_iou", "perplexity")
        kept = [m for m in group if isinstance(values[m.id], float) and "max_error" not in m.params]
        if kept and not by_cells:
            yield kept


@quiet
@every_form
def test_an_influence_is_the_derivative_towards_its_row(form):
    data = weighted(sample(form))
    given = {name: column for name, column in data.items() if name != "y_true"}
    weights = data["sample_weight"]
    units = read_units(data["y_true"], weights, data.get("query"), None, False)
    for measures in single_numbers(form, data):
        found = Sample(measures, data["y_true"], given, units.of_rows, None, None)
        influences = found.influences(units.count)
        for unit in (0, 3, units.count - 1):
            nudged = [weights * (1 + step * (units.of_rows == unit)) for step in (1e-4, -1e-4)]
            up, down = (filled(measures, data | {"sample_weight": w}).result() for w in nudged)
            for measure, influence in zip(measures, influences, strict=True):
                if influence is None:
                    continue
                want, scale = (
                    (up[measure.id] - down[measure.id]) / 2e-4,
                    abs(influence.values).max(),
                )
                # A ranking's rows are widened a little for being taken around their class's mean.
                allowed = 1 / max(influence.rarest - 1, 1) if influence.family == 3 else 1e-4
                assert abs(influence.values[unit] - want) <= allowed * scale + 1e-10, measure.id


@quiet
@every_form
def test_a_stream_has_the_variance_of_its_rows_however_it_was_batched_and_stored(form):
    for data in (sample(form), weighted(sample(form))):
        given = {name: column for name, column in data.items() if name != "y_true"}
        units = read_units(
            data["y_true"], data.get("sample_weight"), data.get("query"), None, False
        )
        for measures in single_numbers(form, data):
            if measures[0].ignored is not None:
                continue  # Its units would have to leave out the ignored rows.
            streams = [ev.Accumulator(measures, ci=True, seed=1) for _ in range(2)]
            for at, rows in enumerate(np.split(np.arange(ROWS), [3, 70, 135])):
                streams[at % 2].update(**take(data, rows))
            streams[0].merge(ev.Accumulator.from_bytes(streams[1].to_bytes()))
            (values, _), spreads = streams[0].native.result_with_spreads()
            rows = Sample(measures, data["y_true"], given, units.of_rows, None, None)
            variances = spreads.reshape(len(measures), -1)[:, 0]
            for at, influence in enumerate(rows.influences(units.count)):
                assert not difference(values[measures[at].id], rows.estimates[at], 1e-11)
                want = np.nan if influence is None else influence.values.var() * units.count
                close = pytest.approx(want, rel=1e-5, abs=1e-18, nan_ok=True)
                assert variances[at] == close, measures[at].id


@pytest.mark.parametrize(("right", "rows"), [(6, 6), (0, 9), (17, 30), (199, 200), (9990, 10_000)])
def test_a_proportion_has_wilsons_interval(right, rows):
    want = stats.binomtest(right, rows).proportion_ci(0.9, "wilson")
    hits, negatives = (np.arange(rows) < right) * 1, np.zeros(50, int)
    cases = {
        "accuracy": (np.arange(rows) % 2, np.where(hits, np.arange(rows), np.arange(rows) + 1) % 2),
        "recall": (np.r_[np.ones(rows, int), negatives], np.r_[hits, negatives]),
        "precision": (np.r_[hits, negatives], np.r_[np.ones(rows, int), negatives]),
        "mean": (hits,),
    }
    for metric, columns in cases.items():
        found = ev.ci(metric, *columns, confidence=0.9)
        assert_close(found.iloc[0][ENDS].tolist(), [right / rows, *want], 1e-6)


def test_no_interval_is_without_width_for_want_of_a_mistake():
    truth = np.arange(20) % 2
    for function in (ev.ci, ev.bootstrap):
        found = function(["accuracy", "f1", "roc_auc"], truth, prob=truth * 0.8 + 0.1)
        assert (found["lower"] < 0.9).all()
        assert (found["upper"] == 1).all()
        both = function("accuracy", truth, truth, baseline=truth).iloc[0]
        assert both["lower"] < 0 < both["upper"]
    stream = ev.Accumulator("accuracy", n_resamples=100)
    stream.update(truth, truth)
    with pytest.warns(ev.UndefinedMetricWarning, match="same value"):
        assert np.isnan(stream.ci()["lower"].item())
    with pytest.warns(ev.UndefinedMetricWarning, match="same value"):
        assert np.isnan(ev.ci("mae", [1.0, 2, 3], [2.0, 3, 4])["lower"].item())


def test_a_mean_has_students_interval_over_rows_or_groups():
    values = RNG.uniform(size=600) + 1e6
    for group, means in ((None, values), (np.arange(600) // 20, values.reshape(30, 20).mean(1))):
        want = stats.ttest_1samp(means, 0).confidence_interval()
        found = ev.ci("mean", values, group=group).iloc[0]
        assert found["upper"] - found["lower"] == pytest.approx(want.high - want.low, rel=0.02)


def test_the_variance_of_an_auc_is_delongs():
    scores = PROB.round(1)
    gaps = scores[TRUTH == 1][:, None] - scores[TRUTH == 0]
    wins = (gaps > 0) + (gaps == 0) / 2
    stream = ev.Accumulator("roc_auc", ci=True)
    stream.update(TRUTH, prob=scores)
    want = sum(wins.mean(axis=a).var(ddof=1) / wins.shape[1 - a] for a in (0, 1))
    assert stream.native.result_with_spreads()[1][0] == pytest.approx(want, rel=1e-10)
    paired = ev.ci("roc_auc", TRUTH, prob=PROB, baseline=OTHER).iloc[0]
    assert_close(paired.iloc[:4].tolist(), ev.delong(TRUTH, PROB, OTHER)[:4], 1e-9)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_ends_of_many_tied_rows_are_the_bootstraps(is_weighted):
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=100_000)
    prob = 1 / (1 + np.exp(rng.normal(size=100_000) - truth + 0.5))
    prob = np.where(rng.random(100_000) < 0.4, 0.5, prob)
    given = {"prob": prob, "sample_weight": rng.random(100_000) if is_weighted else None}
    want = ev.bootstrap(METRICS, truth, **given, seed=1)
    for more in ({}, {"group": np.arange(100_000)}):
        found = ev.ci(METRICS, truth, **given, **more)
        assert (found["method"] == "closed_form").all()
        gaps = (found[ENDS] - want).abs().max(axis=1)
        assert (gaps < 0.1 * (want["upper"] - want["lower"])).all()


@pytest.mark.parametrize("more", [{}, {"group": GROUPS}, {"baseline": OTHER}, {"by": GROUPS % 2}])
def test_the_scale_of_the_weights_changes_nothing(more):
    def found(scale):
        frame = ev.ci(METRICS, TRUTH, prob=PROB, sample_weight=WEIGHTS * scale, **more)
        return frame.drop(columns="method")

    assert_close(found(100), found(1), 1e-6)
    assert_close(found(1e-9), found(1), 1e-6)


def test_nor_does_it_change_the_interval_of_an_auc_as_a_metric():
    found = (ev.metrics.roc_auc_interval(TRUTH, PROB, sample_weight=WEIGHTS * k) for k in (1, 100))
    assert_close(*found)


@pytest.mark.parametrize("more", [{}, {"group": GROUPS}, {"baseline": OTHER}])
def test_a_slice_has_the_interval_of_its_rows(more):
    region = np.array(["north", "east", "south"])[np.arange(600) % 3]
    found = ev.ci(METRICS, TRUTH, prob=PROB, by={"region": region}, **more)
    assert found.index.names == ["region", "metric"]
    assert found.index.unique("region").tolist() == ["east", "north", "south"]
    rows = region == "south"
    want = ev.ci(METRICS, TRUTH[rows], prob=PROB[rows], **{k: v[rows] for k, v in more.items()})
    pd.testing.assert_frame_equal(found.loc["south"].drop(columns="rows"), want)


def test_a_slice_that_lacks_a_class_reads_the_columns_as_the_whole_does():
    truth = np.array(["a", "b", "c", "a", "c", "a", "c", "b"] * 5)
    prob, by = RNG.dirichlet([1, 1, 1], 40), truth == "b"
    want = sk.log_loss(truth[~by], prob[~by], labels=["a", "b", "c"])
    for more in ({}, {"group": np.arange(40)}):
        assert_close(ev.ci("log_loss", truth, prob=prob, by=by, **more)["estimate"].iloc[0], want)


def test_every_interface_gives_the_same_interval(tmp_path):
    metrics = [*METRICS, "ks"]
    want = ev.ci(metrics, TRUTH, prob=PROB, seed=1)
    assert want["method"].tolist() == ["closed_form"] * 5 + ["bootstrap"]
    evaluator = ev.Evaluator(lambda x: x, output="prob", ci=True, seed=1)
    pd.DataFrame({"y": TRUTH, "p": PROB}).to_parquet(path := tmp_path / "rows.parquet")
    for values in (
        evaluator.evaluate(PROB, TRUTH, metrics=metrics, batch_size=64),
        ev.score_files(path, truth="y", prob="p", metrics=metrics, ci=True),
    ):
        found = [[values[id + end] for end in ("", "_lower", "_upper")] for id in METRICS]
        assert_close(found, want.loc[METRICS, ENDS], 1e-8)
        assert [values[f"{id}_method"] for id in metrics] == want["method"].tolist()


def test_resamples_serve_where_they_are_asked_for_or_needed():
    given = {"y_true": TRUTH, "prob": PROB, "seed": 2}
    found = ev.ci(METRICS, **given, n_resamples=200)
    assert_close(found[ENDS], ev.bootstrap(METRICS, **given, n_resamples=200))
    assert (found["method"] == "bootstrap").all()
    own = ev.msr(lambda truth, prob: np.mean(prob), id="own", predict_type="prob")
    assert ev.ci([own, "f1"], **given)["method"].tolist() == ["bootstrap", "closed_form"]
    with pytest.raises(ValueError, match="confusion_matrix is not one number"):
        ev.ci("confusion_matrix", **given)


def test_a_stored_stream_has_the_intervals_that_it_had():
    path = ROOT / "tests/stored/accumulator-2/intervals.bin"
    found = ev.Accumulator.from_bytes(path.read_bytes()).ci()
    assert found["method"].tolist() == ["closed_form"] * 3 + ["bootstrap"]
    assert_close(found["upper"], [0.577084, 0.954580, 0.975496, 0.959947], 1e-6)


def test_a_stream_of_closed_forms_does_not_grow():
    stream, sizes = ev.Accumulator(["log_loss", "f1"], ci=True), []
    for _ in range(2):
        stream.update(np.tile(TRUTH, 50), prob=np.tile(PROB, 50))
        sizes.append(len(stream.to_bytes()))
    assert sizes[0] == sizes[1] < 2000
    with pytest.raises(ValueError, match="different ci="):
        stream.merge(ev.Accumulator(["log_loss", "f1"]))
    with pytest.raises(ValueError, match="seed= is for intervals"):
        ev.Accumulator("f1", seed=1)


@pytest.mark.parametrize(
    ("metric", "truth", "reason"),
    [
        ("ece", TRUTH, "biased"),
        ("roc_auc", np.arange(600) < 4, "fewer than 5 rows"),
        ("log_loss", np.arange(600) < 4, "fewer than 5 rows"),
    ],
)
def test_what_the_rows_cannot_support_is_refused_with_the_reason(metric, truth, reason):
    for more in ({}, {"group": GROUPS}):
        with pytest.warns(ev.UndefinedMetricWarning, match=reason):
            found = ev.ci(metric, truth, prob=PROB, **more)
        assert found[ENDS].isna().iloc[0].tolist() == [False, True, True]


def test_an_outlier_widens_only_the_far_side_of_a_loss():
    errors = np.r_[RNG.normal(size=999), 30]
    found = ev.ci("rmse", np.zeros(1000), errors).iloc[0]
    assert 0.8 < found["lower"] < errors[:-1].std() + 0.05
    assert 2 < found["upper"] < 3.5


def test_a_macro_average_over_many_small_classes_covers_its_truth():
    covered = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        truth, wrong = rng.integers(300, size=3000), rng.integers(1, 300, size=3000)
        response = np.where(rng.random(3000) < 0.8, truth, (truth + wrong) % 300)
        found = ev.ci("f1_macro", truth, response).iloc[0]
        covered += found["lower"] < 0.8 < found["upper"]
    assert covered >= 17


@pytest.mark.parametrize(("rows", "groups"), [(2, 2), (4, 4), (200, 2)])
def test_a_few_units_that_all_differ_one_way_prove_nothing(rows, groups):
    truth = np.arange(rows) % 2
    found = ev.ci("accuracy", truth, truth, baseline=1 - truth, group=np.arange(rows) % groups)
    assert found["p_value"].item() > 0.05
    assert found["lower"].item() < 0


def test_one_row_alone_gives_no_interval_and_spoils_no_other_slice():
    with pytest.warns(ev.UndefinedMetricWarning, match="weight is on one row"):
        found = ev.ci("mae", np.zeros(600), PROB, sample_weight=np.r_[1e6, np.ones(599)])
    assert np.isnan(found["lower"].item())
    with pytest.warns(ev.UndefinedMetricWarning, match="1 of 2 slices .*two rows"):
        found = ev.ci(sk.accuracy_score, TRUTH, PROB > 0.5, by=np.arange(600) == 0, n_resamples=20)
    assert found["lower"].isna().tolist() == [False, True]


def test_predicting_the_mean_has_an_r2_interval_around_zero():
    truth = RNG.normal(size=200)
    found = ev.ci("r2", truth, np.full(200, truth.mean() + 0.1)).iloc[0]
    assert found["lower"] < found["estimate"] < 0 < found["upper"] < 0.1


def test_closed_forms_have_the_same_bits_for_every_vector_width():
    found = []
    try:
        for bits in (0, 256, 512):
            _core.limit_vector_width(bits)
            found.append(ev.ci([*METRICS], TRUTH, prob=PROB, sample_weight=WEIGHTS))
    finally:
        _core.limit_vector_width(512)
    assert found[0].equals(found[1])
    assert found[0].equals(found[2])
