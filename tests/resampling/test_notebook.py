"""How results look in a notebook, and that a part of a benchmark cannot change the whole."""

import copy
import pickle
import warnings

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import evaluable as ev
from evaluable.results.summary import metrics_for_classes, summary_metrics

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(120, 3))
SIGNAL = X[:, 0] + RANDOM.normal(size=120)
EVEN, RARE = SIGNAL > 0, np.quantile(SIGNAL, 0.9) < SIGNAL
LABELS_ONLY = OutputCodeClassifier(LogisticRegression())


def run(y, learners, resampling=3, **task_options):
    design = ev.benchmark_grid(ev.Task(X, y, **task_options), learners, resampling)
    return ev.benchmark(design, seed=1)


def table_of(result):
    """Returns the words of each line under the title."""
    return [line.split() for line in repr(result).splitlines()[1:]]


@pytest.mark.parametrize(
    ("y", "learners", "expected"),
    [
        (EVEN, GaussianNB(), "accuracy roc_auc log_loss f1_macro"),
        (EVEN, [GaussianNB(), RidgeClassifier()], "accuracy roc_auc f1_macro"),
        (RARE, GaussianNB(), "average_precision roc_auc balanced_accuracy log_loss accuracy"),
        (RARE, [GaussianNB(), LABELS_ONLY], "balanced_accuracy accuracy"),
        (~RARE, GaussianNB(), "roc_auc balanced_accuracy f1_macro log_loss accuracy"),
        (
            np.digitize(SIGNAL, [1, 1.6]),
            GaussianNB(),
            "balanced_accuracy f1_macro roc_auc log_loss accuracy",
        ),
        (X > 0, DecisionTreeClassifier(), "f1_micro roc_auc log_loss hamming_loss accuracy"),
        (SIGNAL, Ridge(), "rmse mae r2"),
    ],
)
def test_the_metrics_suit_the_task_and_the_learners(y, learners, expected):
    bmr = run(y, learners)
    assert summary_metrics(bmr.tables) == expected.split()
    assert table_of(bmr)[0] == ["learner_id", *expected.split()]


def test_a_rare_event_is_known_by_its_label_or_its_weight():
    named = run(np.where(RARE, "fraud", "ok"), GaussianNB(), positive="fraud")
    weighted = run(EVEN, GaussianNB(), weights_measure=np.where(EVEN, 1, 50))
    assert summary_metrics(named.tables)[0] == "average_precision"
    assert summary_metrics(weighted.tables)[0] == "average_precision"


@pytest.mark.parametrize(
    ("sizes", "positive", "lead"),
    [
        ({0: 74, 1: 26}, None, "accuracy"),
        ({0: 75, 1: 25}, None, "average_precision"),
        ({"a": 75, "b": 25}, None, "roc_auc"),
        ({"a": 50, "b": 50, "unseen": 0}, "a", "accuracy"),
    ],
)
def test_classes_are_very_unequal_from_three_to_one(sizes, positive, lead):
    assert metrics_for_classes(sizes, positive)[0] == lead


def test_a_metric_that_a_fold_leaves_undefined_does_not_lead():
    two_events = np.sort(SIGNAL)[-2] <= SIGNAL
    assert summary_metrics(run(two_events, LogisticRegression()).tables) == ["log_loss", "accuracy"]
    # Leave-one-out scores its rows together, so no class is lacking.
    bmr = run(RARE, GaussianNB(), ev.rsmp("loo"))
    assert summary_metrics(bmr.tables) == ["balanced_accuracy", "log_loss", "accuracy"]


def test_tasks_of_both_types_are_shown_but_have_no_common_metrics():
    bmr = run(EVEN, GaussianNB(), id="a").combine(run(SIGNAL, Ridge(), id="b"))
    with pytest.raises(ValueError, match="both types"):
        summary_metrics(bmr.tables)
    header, classifier, regressor = table_of(bmr)
    assert header[:3] + header[-1:] == ["task_id", "learner_id", "accuracy", "r2"]
    assert (classifier[-3:], regressor[3:7]) == (["-"] * 3, ["-"] * 4)


def test_the_scores_shown_are_the_aggregates_whose_default_is_unchanged():
    rr = run(RARE, GaussianNB())[0]
    header, cells = table_of(rr)
    assert cells == [f"{score:.3f}" for score in rr.aggregate(header).values()]
    assert all(f"<td>{cell}</td>" in rr._repr_html_() for cell in cells)
    assert list(rr.aggregate()) == list(rr.score()) == ["accuracy"]


@pytest.mark.parametrize(
    ("error", "shown"),
    [(28_734.2, "28,734"), (54.321, "54.32"), (0.79, "0.790"), (0.0001234, "0.000123")],
)
def test_numbers_are_formatted_for_people(error, shown):
    zero = DummyRegressor(strategy="constant", constant=0)
    rr = run(np.where(EVEN, error, -error), zero, task_type="regr")[0]
    assert table_of(rr)[1][:2] == [shown, shown]


def test_what_all_results_share_is_in_the_title():
    bmr = run(EVEN, [GaussianNB(), LogisticRegression()], id="churn")
    title = f"BenchmarkResult of 2 results on 'churn', 3 iterations of {bmr[0].resampling!r}"
    assert repr(bmr).splitlines()[0] == f"<{title}>"
    assert "churn" in bmr._repr_html_()
    bmr.combine(run(EVEN, GaussianNB(), ev.rsmp("holdout"), id="churn"))
    assert table_of(bmr)[0][:4] == ["learner_id", "resampling_id", "iters", "accuracy"]


def test_errors_and_dropped_learners_are_shown():
    learners = {"good": GaussianNB(), "broken": LogisticRegression(C=-1)}
    design = ev.benchmark_grid(ev.tsk("iris"), learners, 5)
    with warnings.catch_warnings(action="ignore"):
        bmr = ev.benchmark(design, fallback=True, race="accuracy", seed=1)
    header, _, broken, _ = table_of(bmr)
    assert header[:5] == ["learner_id", "iters", "dropped", "errors", "accuracy"]
    assert broken[1:6] == ["broken", "1", "yes", "1", "-"]
    for text in (repr(bmr["broken"]), bmr["broken"]._repr_html_()):
        assert "dropped from a race" in text
        assert "after 1 error;" in text


def test_showing_a_result_never_raises_or_warns():
    def spoil(callback, context):
        context.pdatas["test"].response[:] = np.nan

    regression, spoiler = ev.Task(X, SIGNAL), ev.callback_resample("spoil", on_resample_end=spoil)
    results = [
        ev.resample(regression, Ridge(), 3, predict_sets="train"),
        ev.resample(regression, Ridge(), 3, spoiler),
        run(SIGNAL * 1e200, DummyRegressor())[0],
        run(np.full(120, 0.5), Ridge())[0],
        run(RARE, GaussianNB(), ev.rsmp("loo"))[0].filter(0),
        run(RARE, GaussianNB())[0].discard(backends=True),
    ]
    with warnings.catch_warnings(action="error"):
        for result in (*results, ev.BenchmarkResult(results), ev.BenchmarkResult([])):
            assert type(result).__name__ in repr(result)
            assert "nan" not in result._repr_html_().lower()


@pytest.fixture
def bmr():
    learners = {"a": GaussianNB(), "b": LogisticRegression()}
    return ev.benchmark(ev.benchmark_grid(ev.Task(X, EVEN), learners, 3), seed=1, store_models=True)


def test_the_ids_of_learners_complete(bmr):
    assert bmr._ipython_key_completions_() == ["a", "b"]


@pytest.mark.parametrize(
    "pick",
    [
        lambda bmr: bmr["a"],
        lambda bmr: bmr[0],
        lambda bmr: next(iter(bmr)),
        lambda bmr: bmr.resample_results[0],
        lambda bmr: bmr.resample_result(learner_id="a"),
    ],
)
def test_changing_one_result_leaves_the_benchmark_alone(bmr, pick):
    before, rr = bmr.compare(), pick(bmr)
    rr.predictions()[0].set_threshold(0.99)
    rr.set_threshold(0.99)
    rr.filter([0, 1])
    rr.discard(backends=True, models=True)
    assert (rr.iters, rr.learners[0].model) == (2, None)
    assert rr.aggregate("recall")["recall"] < 0.2
    assert bmr.compare().equals(before)
    assert bmr["a"].learners[0].model is not None
    assert bmr["a"].task.features().shape == X.shape


def test_a_changed_result_can_be_compared_on_purpose(bmr):
    changed = bmr["a"].set_threshold(0.99).combine(bmr["b"])
    assert changed.compare("recall")["difference"][0] < -0.4
    assert abs(bmr.compare("recall")["difference"][0]) < 0.2


def test_a_benchmark_still_changes_in_place_and_alone(bmr):
    rr, twin = bmr["a"], copy.copy(bmr)
    bmr.combine(rr)
    bmr.set_threshold(0.99)
    bmr.discard(models=True)
    assert bmr[0].aggregate("recall")["recall"] < 0.2 < rr.aggregate("recall")["recall"]
    assert (bmr[0].learners[0].model, len(bmr), len(twin)) == (None, 3, 2)


def test_a_pickle_of_an_earlier_release_loads(bmr):
    earlier = ev.BenchmarkResult.__new__(ev.BenchmarkResult)
    vars(earlier)["resample_results"] = list(bmr)
    data = pickle.dumps(earlier, protocol=0)
    for module in (b"benchmark_result", b"resample_result"):
        data = data.replace(b"resampling." + module, b"resampling.results")
    assert pickle.loads(data).aggregate().equals(bmr.aggregate())
