"""A metric has one estimate in every view of a result, and folds are never ranked together."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression, Perceptron, Ridge
from sklearn.naive_bayes import GaussianNB

import evaluable as ev
from evaluable.inference.samples import Sample
from support import assert_close

RNG = np.random.default_rng(0)
X, Y = make_classification(203, 5, flip_y=0.2, random_state=0)
AMOUNT = X[:, 0] + RNG.standard_t(2, len(Y))
WEIGHTS = RNG.exponential(size=len(Y))
ALL = np.zeros(len(Y))
REGRESSORS = {"line": LinearRegression(), "ridge": Ridge(300)}
CLASSIFIERS = {"bayes": GaussianNB(), "perceptron": Perceptron()}
RESAMPLINGS = [
    ev.rsmp("holdout"),
    ev.rsmp("cv", folds=4),
    ev.rsmp("cv"),
    ev.rsmp("loo"),
    ev.rsmp("repeated_cv", folds=4, repeats=2),
    ev.rsmp("subsampling", repeats=4),
    ev.rsmp("paired_subsampling", repeats_in=3, repeats_out=2),
    ev.rsmp("ncv", folds=3, repeats=2),
]


def benchmark(task, learners, resampling):
    return ev.benchmark(ev.benchmark_grid(task, learners, resampling), seed=1, n_jobs=1)


def run(task, learner, resampling):
    return ev.resample(task, learner, resampling, seed=1, n_jobs=1)


def legend(plot, result, **options):
    ax = plot(result, ax=Figure().add_subplot(), **options)
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("resampling", RESAMPLINGS, ids=str)
def test_every_view_gives_the_aggregate(resampling, weights):
    result = benchmark(ev.Task(X, AMOUNT, weights_measure=weights), REGRESSORS, resampling)
    metrics = ["rmse", "mae", "r2", "sse", "median_absolute_error"]
    want = result.aggregate(metrics)[metrics].to_numpy()
    found = result.ci(metrics)
    assert found["estimate"].tolist() == want.ravel().tolist()
    assert found["estimate"].between(found["lower"], found["upper"]).all()
    assert result.slices(metrics, ALL)[metrics].to_numpy().tolist() == want.tolist()
    assert [result.compare(each)["difference"][0] for each in metrics] == list(want[0] - want[1])
    ax = ev.plots.scores(result, "rmse", ax=Figure().add_subplot())
    assert [line.get_xdata()[0] for line in ax.lines[1::2]] == want[:, 0].tolist()


def test_the_estimate_is_the_mean_of_the_folds_and_the_report_shows_it():
    result = run(ev.Task(X, AMOUNT), LinearRegression(), ev.rsmp("cv", folds=4))
    want = np.mean([sk.root_mean_squared_error(p.truth, p.response) for p in result.predictions()])
    assert_close(result.ci("rmse")["estimate"], [want])
    assert f"RMSE of LinearRegression is {want:#.3g} (" in result.report(metrics="rmse").verdict


def test_test_sets_of_one_row_are_scored_together():
    result = run(ev.Task(X, AMOUNT, weights_measure=WEIGHTS), LinearRegression(), ev.rsmp("loo"))
    rows = result.prediction()
    for name, metric in (("rmse", sk.root_mean_squared_error), ("r2", sk.r2_score)):
        want = metric(rows.truth, rows.response, sample_weight=rows.weights)
        assert_close(result.aggregate(name)[name], want)
    errors = np.abs(rows.truth - rows.response)
    assert_close(result.aggregate("rmse", average="macro")["rmse"], errors.mean())
    assert_close(result.aggregate("sae")["sae"], (errors * rows.weights).mean())


def test_the_slices_of_a_total_add_up_to_its_aggregate():
    result = run(ev.Task(X, AMOUNT), LinearRegression(), ev.rsmp("repeated_cv", folds=3, repeats=2))
    found = result.slices("sse", np.maximum(np.arange(len(Y)) % 10, 6))
    assert_close(found["sse"].sum(), result.aggregate("sse")["sse"])


def test_curves_and_slices_rank_within_folds():
    result = run(ev.Task(X, Y), Perceptron(), ev.rsmp("cv", folds=5))
    want = np.mean([sk.roc_auc_score(p.truth, p.decision[:, 1]) for p in result.predictions()])
    assert abs(want - result.aggregate("roc_auc", average="micro")["roc_auc"]) > 0.005
    assert_close(result.slices("roc_auc", ALL)["roc_auc"], [want])
    assert f"AUC {want:.3f}" in legend(ev.plots.roc, result)[0]
    by = np.maximum(np.arange(len(Y)) % 12, 9)
    for plot, name in ((ev.plots.roc, "roc_auc"), (ev.plots.precision_recall, "average_precision")):
        shown = [text.split()[2] for text in legend(plot, result, by=by)]
        assert shown == [f"{value:.3f}" for value in result.slices(name, by)[name]]
    with pytest.warns(ev.UndefinedMetricWarning, match="no mean over folds"):
        assert result.slices("roc_curve", by)["roc_curve"].isna().all()


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "binned_auc"])
def test_no_fold_of_one_row_defines_a_rank_metric(metric):
    result = run(ev.Task(X[:40], Y[:40]), ev.lrn("classif.featureless"), ev.rsmp("loo"))
    with pytest.warns(ev.UndefinedMetricWarning, match="no fold has rows that differ"):
        assert result.slices(metric, np.arange(40) % 2, 0.95).iloc[:, 1:].isna().all(axis=None)
    with pytest.warns(ev.UndefinedMetricWarning, match="iterations"):
        assert result.ci(metric).iloc[0, :3].isna().all()
    for plot in (ev.plots.roc, ev.plots.precision_recall):
        with pytest.warns(ev.UndefinedMetricWarning, match="no fold has rows of both classes"):
            assert legend(plot, result)[0].endswith("nan")


@pytest.mark.parametrize("resampling", [RESAMPLINGS[at] for at in (0, 1, 4)], ids=str)
def test_a_biased_statistic_has_no_interval(resampling):
    learners = {"a": GaussianNB(), "b": GaussianNB(var_smoothing=1)}
    result, metric = benchmark(ev.Task(X, Y), learners, resampling), "expected_calibration_error"
    for call, estimate in (
        (lambda: result.ci(metric), "estimate"),
        (lambda: result.compare(metric), "difference"),
        (lambda: result.slices(metric, ALL, 0.95), metric),
    ):
        with pytest.warns(ev.UndefinedMetricWarning, match="bias"):
            found = call()
        assert found[estimate].notna().all()
        assert found.filter(regex="lower|upper|p_value").isna().all(axis=None)


@pytest.mark.parametrize("resampling", [RESAMPLINGS[at] for at in (0, 1, 2, 4)], ids=str)
def test_the_scale_of_the_weights_changes_no_interval(resampling):
    def numbers(scale):
        result = benchmark(ev.Task(X, Y, weights_measure=WEIGHTS * scale), CLASSIFIERS, resampling)
        metrics = ["accuracy", "roc_auc", "ks"]
        frames = [result.ci(metrics), result.slices(metrics, np.arange(len(Y)) % 2, 0.95)]
        frames += map(result.compare, metrics)
        return np.concatenate([each.select_dtypes("number").to_numpy().ravel() for each in frames])

    assert_close(numbers(128), numbers(1), 1e-9)


@pytest.mark.filterwarnings("ignore:the interval of")
def test_a_holdout_resamples_each_learner_once(monkeypatch):
    learners = {str(at): GaussianNB(var_smoothing=at + 0.1) for at in range(7)}
    learners["none"] = ev.lrn("classif.featureless")
    result, calls = benchmark(ev.Task(X, Y), learners, ev.rsmp("holdout")), []
    replicates = Sample.replicates
    monkeypatch.setattr(
        Sample, "replicates", lambda *given: calls.append(given[1].count) or replicates(*given)
    )
    found = result.compare("ks")
    assert calls == [2000] * 8
    assert (found["p_adjusted"][found["baseline"] == "none"] < 0.001).all()
