"""`benchmark(race=)`, and what results do with the learners that it dropped."""

import math
import os

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

import evaluable as ev
from evaluable._progress import Progress
from evaluable.trials.study import Study
from searches import Column, design_of

X, Y = make_classification(400, 8, flip_y=0.1, random_state=0)
NEAR = X + np.random.default_rng(0).normal(0, 0.1, X.shape)
# The last ties with an earlier one, so at least two finish.
PENALTIES = [{"C": C} for C in (1e-4, 1e-3, 0.01, 0.3, 3.0, 3.0)]


def search(folds=None):
    folds = folds or ev.rsmp("cv", folds=5)
    return ev.benchmark_grid(ev.Task(X, Y), LogisticRegression(), folds, PENALTIES)


def outcome(bmr):
    return [each.dropped for each in bmr], bmr.score("log_loss")["log_loss"].tolist()


@pytest.fixture(scope="module")
def full():
    return ev.benchmark(search(), seed=1, n_jobs=1)


@pytest.fixture
def raced():
    bmr = ev.benchmark(search(), race="log_loss", seed=1, n_jobs=1)
    assert bmr[0].iters == 1
    assert sum(not each.dropped for each in bmr) > 1
    return bmr


def by_hand(losses, folds):
    """Returns how many folds each runs, from the losses by fold, then candidate, then row."""
    left, counts = list(range(len(losses[0]))), {}
    for seen in range(1, folds):
        own = np.array(losses[:seen])
        leader = min(left, key=lambda at: own[:, at].mean())
        for at in list(left):
            gaps = own[:, at] - own[:, leader]
            error = np.sqrt((stats.sem(gaps, axis=1) ** 2).sum()) / seen
            reach = stats.t.ppf(0.99, gaps.size - seen) * error * np.sqrt(1 - seen / folds)
            if gaps.mean() > reach:
                left.remove(at)
                counts[at] = seen
    return [counts.get(at, folds) for at in range(len(losses[0]))]


@pytest.mark.parametrize("has_roles", [False, True])
def test_a_race_drops_what_the_rule_does_by_hand(has_roles):
    rng = np.random.default_rng(0)
    truth, groups = rng.normal(size=600), np.arange(600) // (4 if has_roles else 1)
    predictions = truth[:, None] + rng.normal(size=(600, 30))[groups] * np.linspace(1, 1.6, 30)
    weights = np.tile([0, 1, 2, 5.0], 150) if has_roles else np.ones(600)
    predictions += rng.normal(size=(600, 30)) * np.where(weights > 0, 0.3, 100)[:, None]
    roles = {"group": groups, "weights": weights} if has_roles else {}
    bmr = ev.benchmark(design_of(predictions, truth, **roles), race="mse", seed=1, n_jobs=1)
    squares = (predictions - truth[:, None]) ** 2 * weights[:, None]
    by_group = squares.reshape(-1, 4, 30).sum(axis=1) if has_roles else squares
    tested = [np.unique(groups[bmr[0].resampling.test_set(at)]) for at in range(5)]
    expected = by_hand([by_group[each].T for each in tested], 5)
    assert [each.iters for each in bmr] == expected
    assert len(set(expected)) > 3


def test_the_folds_that_ran_score_as_in_a_full_run(raced, full):
    for ours, theirs in zip(raced, full, strict=True):
        assert ours.score("log_loss").equals(theirs.score("log_loss").iloc[: ours.iters])


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "r2"])
def test_higher_is_better_where_the_metric_says_so(metric):
    learners = {"none": ev.lrn("classif.featureless"), "good": LogisticRegression()}
    design = ev.benchmark_grid(ev.Task(X, Y), learners, ev.rsmp("cv", folds=5))
    if metric == "r2":
        design = design_of(X[:, [1, 0]], NEAR[:, 0])
    assert [each.iters for each in ev.benchmark(design, race=metric, seed=1)] == [1, 5]


def test_a_python_metric_races_by_the_scores_of_folds():
    metric = ev.msr(lambda truth, response: np.abs(truth - response).mean(), minimize=True)
    bmr = ev.benchmark(design_of(X[:, [1, 0]], NEAR[:, 0]), race=metric, seed=1, n_jobs=1)
    assert [each.iters for each in bmr] == [3, 5]


def test_repeats_of_the_same_rows_do_not_settle_a_close_race():
    gaps = np.random.default_rng(0).normal(size=200)
    gaps += 0.6 * stats.sem(gaps) - gaps.mean()
    predictions = 10 + np.column_stack([0 * gaps, gaps])
    design = design_of(
        predictions, np.linspace(0, 1, 200), ev.rsmp("repeated_cv", folds=2, repeats=30)
    )
    # Counted as 60 independent folds, they would drop it by the 22nd.
    assert ev.benchmark(design, race="mae", seed=1, n_jobs=1)[1].iters > 50


@pytest.mark.parametrize("backend", ["threads", "processes"])
def test_workers_change_nothing(raced, backend):
    bmr = ev.benchmark(search(), race="log_loss", seed=1, n_jobs=2, backend=backend)
    assert outcome(bmr) == outcome(raced)


@pytest.mark.parametrize("first", [None, "log_loss"])
def test_a_store_of_a_full_run_or_a_race_serves_a_race(raced, first, tmp_path, monkeypatch):
    ev.benchmark(search(), race=first, seed=1, n_jobs=1, store=tmp_path)
    monkeypatch.setattr(Study, "run", lambda *_: pytest.fail("a trial ran"))
    again = ev.benchmark(search(), race="log_loss", seed=1, n_jobs=1, store=tmp_path)
    assert outcome(again) == outcome(raced)


def test_a_race_resumes_from_part_of_a_store_and_a_full_run_from_a_race(raced, full, tmp_path):
    ev.benchmark(search(), race="log_loss", seed=1, n_jobs=1, store=tmp_path)
    for log in tmp_path.glob("*/*.log"):
        os.truncate(log, log.stat().st_size // 2)
    for race, expected in (("log_loss", raced), (None, full)):
        again = ev.benchmark(search(), race=race, seed=1, n_jobs=1, store=tmp_path)
        assert outcome(again) == outcome(expected)


def test_stored_folds_that_are_checked_first_do_not_reach_a_dropped_result(tmp_path):
    design = design_of(X[:, [1, 0]], NEAR[:, 0])
    ev.benchmark(design, seed=1, n_jobs=1, store=tmp_path)
    bmr = ev.benchmark(design, race="mse", seed=1, n_jobs=1, store=tmp_path)
    assert [each.iterations for each in bmr] == [[0], [0, 1, 2, 3, 4]]


def test_learners_race_only_on_one_task_with_equal_splits():
    easy, other = ev.Task(X, NEAR[:, 0]), ev.Task(X, NEAR[:, 0])
    design = [
        (easy, Column(0), ev.rsmp("cv", folds=4)),
        (easy, Column(1), ev.rsmp("cv", folds=4)),
        (easy, Column(1), ev.rsmp("cv", folds=4, seed=7)),
        (other, Column(1), ev.rsmp("cv", folds=4)),
        (easy, Column(1), ev.rsmp("cv", folds=6)),
    ]
    bmr = ev.benchmark(design, race="mse", seed=1, n_jobs=1)
    assert [each.iters for each in bmr] == [4, 1, 4, 4, 6]


def test_a_learner_that_cannot_be_scored_is_dropped_with_a_warning():
    learners = [LinearSVC(), LogisticRegression()]
    design = ev.benchmark_grid(ev.Task(X, Y), learners, ev.rsmp("cv", folds=3))
    with pytest.warns(ev.UndefinedMetricWarning, match="'LinearSVC'.*the race dropped"):
        assert "undefined" in ev.benchmark(design, race="log_loss", n_jobs=1)[0].dropped
    with pytest.raises(ValueError, match="prob"):
        ev.benchmark(design[:1] * 2, race="log_loss", n_jobs=1)


@pytest.mark.parametrize(
    ("metric", "folds", "message"),
    [
        (lambda truth, response: 0.0, None, "whether lower is better"),
        ("time_train", None, "differently in each run"),
        ("sim.phi", None, "compares iterations"),
        ("log_loss", ev.rsmp("loo"), "several rows"),
        ("log_loss", ev.rsmp("ncv", folds=3, repeats=1), "count alike"),
    ],
)
def test_what_cannot_be_raced_is_refused_before_any_fit(metric, folds, message, monkeypatch):
    monkeypatch.setattr(Study, "run", lambda *_: pytest.fail("a trial ran"))
    with pytest.raises(ValueError, match=message):
        ev.benchmark(search(folds), race=metric, n_jobs=1)


def test_the_progress_bar_shows_who_is_left_and_ends_full(monkeypatch):
    shown = []

    def advance(self, done):
        self.show(done, self._detail)
        shown.append(str(self._bar))

    monkeypatch.setattr(Progress, "advance", advance)
    ev.benchmark(design_of(X[:, :4], NEAR[:, 2]), race="mse", seed=1, n_jobs=1, progress=True)
    assert "/20" in shown[0]
    assert "4 of 4 left" in shown[0]
    assert "8/8" in shown[-1]
    assert "1 of 4 left: Column(column=2)" in shown[-1]


def test_a_partial_score_stands_in_no_table_of_complete_ones(raced):
    is_dropped = [bool(each.dropped) for each in raced]
    assert raced.aggregate()["dropped"].tolist() == is_dropped
    assert raced.aggregate("log_loss", "micro")["log_loss"].isna().tolist() == is_dropped
    assert raced.ranks()["rank"].isna().tolist() == is_dropped
    assert raced.ci()["estimate"].isna().tolist() == is_dropped
    finished = {each.learner.id for each in raced if not each.dropped}
    pairs = raced.compare("log_loss")
    assert {*pairs["learner"], *pairs["baseline"]} == finished
    assert set(raced.slices(by=X[:, 0] > 0)["learner_id"]) == finished
    assert repr(raced).splitlines()[2].split()[-5:] == ["yes", "-", "-", "-", "-"]
    assert "dropped" in repr(raced)


def test_a_dropped_result_says_why_it_has_no_score(raced):
    first = raced[0]
    with pytest.warns(ev.UndefinedMetricWarning, match="dropped after 1 of 5 folds"):
        assert math.isnan(first.aggregate()["accuracy"])
    with pytest.warns(ev.UndefinedMetricWarning, match="dropped after 1 of 5 folds"):
        assert first.ci()["estimate"].isna().all()
    with pytest.raises(ValueError, match="dropped after 1"):
        first.slices(by=X[:, 0] > 0)
    with pytest.raises(ValueError, match="every fold can be compared"):
        raced.compare(baseline=first.learner.id)
    with pytest.raises(ValueError, match="dropped after 1"):
        first.combine().best()


def test_a_metric_that_fails_for_all_that_finished_raises(raced):
    with pytest.raises(ZeroDivisionError):
        raced.aggregate(lambda truth, response: 1 / 0)


def test_ranks_over_tasks_refuse_a_race():
    tasks = {"a": ev.Task(X, NEAR[:, 0]), "b": ev.Task(X, NEAR[:, 1])}
    design = ev.benchmark_grid(tasks, {"p": Column(0), "q": Column(1)}, ev.rsmp("cv", folds=3))
    with pytest.raises(ValueError, match="without race="):
        ev.benchmark(design, race="mse", n_jobs=1).compare()


def test_a_result_stays_dropped(raced, tmp_path):
    reasons = [each.dropped for each in raced]
    raced.set_threshold(0.4).discard(backends=True, models=True)
    raced[0].filter(0).combine(*raced.resample_results[1:]).save(tmp_path)
    assert [each.dropped for each in ev.load(tmp_path)] == reasons


def test_plots_and_reports_give_dropped_learners_no_score(raced, tmp_path):
    finished = sum(not each.dropped for each in raced)
    ax = ev.plots.scores(raced, ax=Figure().subplots())
    assert sum(line.get_marker() == "D" for line in ax.lines) == finished
    assert ax.get_yticklabels()[0].get_text().endswith("(dropped)")
    labels = [line.get_label() for line in ev.plots.roc(raced, ax=Figure().subplots()).lines]
    assert sum("Logistic" in label for label in labels) == finished
    scores, marks = ev.plots.parameter(raced, "C", ax=Figure().subplots()).lines
    assert len(scores.get_xdata()) == finished
    assert marks.get_xdata()[0] == 1e-4
    raced.report(tmp_path / "page.html", "log_loss")
    page = (tmp_path / "page.html").read_text()
    assert f"A race dropped {6 - finished} of 6" in page
    assert "C=0.0001" not in page
