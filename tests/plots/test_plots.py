"""Plots draw the right numbers."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import binomtest
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

import evaluable as ev
from support import assert_close, run_python

X, Y = make_classification(200, 5, flip_y=0.2, random_state=0)
PROB = GaussianNB().fit(X, Y).predict_proba(X)[:, 1]
ODD = ["</svg><script>document.title='x'</script>", r"$\frac{$", "_first"]


def drawn(plot, *data, **options):
    ax = Figure().add_subplot()
    assert plot(*data, **options, ax=ax) is ax
    ax.figure.savefig(io.BytesIO(), format="svg")
    return ax


def names(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.fixture(scope="module")
def bmr():
    learners = dict(
        zip(ODD, [GaussianNB(), GaussianNB(var_smoothing=1), DummyClassifier()], strict=True)
    )
    task = ev.Task(X, np.array(ODD)[Y], id=ODD[0])
    return ev.benchmark(ev.benchmark_grid(task, learners, ev.rsmp("cv", folds=4)), seed=1)


def test_curves_of_arrays_are_scikit_learns():
    ax = drawn(ev.plots.roc, Y, PROB)
    assert_close(ax.lines[-1].get_data(), sk.roc_curve(Y, PROB, drop_intermediate=False)[:2])
    assert names(ax) == [f"AUC {sk.roc_auc_score(Y, PROB):.3f}"]
    precision, recall, cuts = sk.precision_recall_curve(Y, PROB)
    line = drawn(ev.plots.precision_recall, Y, prob=PROB).lines[0]
    assert_close(line.get_xydata()[:0:-1].T, [recall[:-1], precision[:-1]])
    line = drawn(ev.plots.thresholds, Y, PROB, "precision").lines[0]
    assert_close(line.get_xydata()[::-1].T, [cuts, precision[:-1]])
    line = drawn(ev.plots.calibration, Y, PROB, strategy="uniform").lines[-1]
    assert_close(line.get_data()[::-1], calibration_curve(Y, PROB, n_bins=10, strategy="uniform"))
    cells = [text.get_text() for text in drawn(ev.plots.confusion_matrix, Y, PROB > 0.5).texts]
    assert cells == list(map(str, sk.confusion_matrix(Y, PROB > 0.5).ravel()))


def test_a_long_curve_is_thinned_without_changing_its_shape():
    rng = np.random.default_rng(0)
    truth = rng.random(300_000) < 0.02
    score = rng.normal(size=len(truth)) + truth
    x, y = drawn(ev.plots.roc, truth, score).lines[-1].get_data()
    fpr, tpr, _ = sk.roc_curve(truth, score)
    assert len(x) < 9000
    assert np.abs(np.interp(fpr + tpr, x + y, y) - tpr).max() <= 1 / 2000
    assert drawn(ev.plots.residuals, score + 1, score).images[0].get_array().sum() == len(score)


def test_curves_by_fold_class_and_slice(bmr):
    ax, result = drawn(ev.plots.roc, bmr), bmr[ODD[1]]
    assert len(ax.collections) == 3
    assert names(ax)[2] == "_first: AUC 0.500 (SD 0.000)"
    assert sk.auc(*ax.lines[2].get_data()) == pytest.approx(
        result.aggregate("roc_auc")["roc_auc"], abs=0.005
    )
    iris = ev.resample(ev.tsk("iris"), GaussianNB(), ev.rsmp("cv", folds=3), seed=1)
    assert [
        name.split(":")[0] for name in names(drawn(ev.plots.precision_recall, iris))
    ] == iris.task.classes.tolist()
    by, stream = np.where(X[:, 0] > 0, "high", "low"), ev.Accumulator("roc_auc")
    stream.update(Y, prob=PROB, by=by)
    want = [
        f"{key}: AUC {sk.roc_auc_score(Y[by == key], PROB[by == key]):.3f}"
        for key in ("high", "low")
    ]
    assert names(drawn(ev.plots.roc, stream)) == names(drawn(ev.plots.roc, Y, PROB, by=by)) == want
    assert len(drawn(ev.plots.calibration, result, by=by).get_legend().get_texts()) == 2
    with pytest.raises(ValueError, match="keeps nothing to draw"):
        drawn(ev.plots.roc, ev.Accumulator("accuracy"))
    with pytest.raises(ValueError, match="one learner"):
        drawn(ev.plots.confusion_matrix, bmr)


def test_plots_of_scores_show_their_tables(bmr):
    ax = drawn(ev.plots.scores, bmr, "accuracy")
    assert_close(
        [line.get_xdata() for line in ax.lines[::2]], bmr.ci("accuracy")[["lower", "upper"]]
    )
    table = bmr[ODD[0]].slices("accuracy", X[:, 0] > 0, 0.95)
    ax = drawn(ev.plots.slices, table)
    assert_close(ax.lines[0].get_xdata(), table["accuracy"])
    assert_close(np.array(ax.collections[0].get_segments())[:, :, 0], table.iloc[:, 2:])
    history = pd.DataFrame(
        {"global_step": [2, 1], "loss": [0.1, 0.3], "loss_lower": 0, "loss_upper": 1}
    )
    ax = drawn(ev.plots.history, history)
    assert (names(ax), ax.lines[0].get_xydata().tolist(), len(ax.collections)) == (
        ["loss"],
        [[1, 0.3], [2, 0.1]],
        1,
    )


def test_the_critical_difference_diagram_joins_what_nemenyi_does_not_part():
    tasks = [ev.Task(*make_classification(60, 5, random_state=at), id=f"t{at}") for at in range(10)]
    learners = {"a": GaussianNB(), "b": GaussianNB(var_smoothing=0.1), "dummy": DummyClassifier()}
    result = ev.benchmark(ev.benchmark_grid(tasks, learners, ev.rsmp("holdout")), seed=1)
    bars = [
        line
        for line in drawn(ev.plots.critical_difference, result).lines
        if len(line.get_xdata()) == 2
    ]
    assert (result.compare()["p_adjusted"] < 0.05).tolist() == [False, True, True]
    assert_close(
        [bar.get_xdata() for bar in bars],
        [np.sort(result.ranks().groupby("learner_id")["rank"].mean())[:2]],
    )


def test_without_axes_a_plot_makes_its_own():
    code = "import evaluable as ev; print(type(ev.plots.roc([0, 1], [1, 2])).__name__)"
    assert run_python(code, MPLBACKEND="agg") == "Axes\n"


def test_calibration_bands_are_wilson_intervals_of_the_rows_in_each_bin():
    def bands(ax):
        points = ax.collections[0].get_paths()[0].vertices
        return [np.unique(points[points[:, 0] == x, 1]) for x in ax.lines[-1].get_xdata()]

    bins = np.minimum(PROB * 4, 3).astype(int)
    want = [
        binomtest(Y[bins == at].sum(), (bins == at).sum()).proportion_ci(method="wilson")
        for at in range(4)
    ]
    options = {"bins": 4, "strategy": "uniform"}
    assert_close(bands(drawn(ev.plots.calibration, Y, PROB, **options)), want)
    # The scale of the weights says nothing about the number of rows.
    weighted = drawn(ev.plots.calibration, Y, PROB, sample_weight=np.full(200, 50.0), **options)
    assert_close(bands(weighted), want)
    # Neither does testing the same rows again.
    rows = np.arange(200)
    twice = ev.rsmp("custom", train_sets=[rows, rows], test_sets=[rows, rows], allow_leak=True)
    result = ev.resample(ev.Task(X, Y), GaussianNB(), twice)
    assert_close(bands(drawn(ev.plots.calibration, result, **options)), want)
    assert not drawn(ev.plots.calibration, Y, PROB, confidence=None).collections


def test_a_tiny_slice_does_not_set_the_axis():
    table = pd.DataFrame({"rows": [500, 400, 2], "r2": [0.8, 0.6, -90]}, list("abc"))
    ax = drawn(ev.plots.slices, table)
    assert 0.5 < ax.get_xlim()[0] < 0.6
    assert (ax.lines[-1].get_marker(), ax.lines[-1].get_ydata().tolist()) == ("<", [2])
