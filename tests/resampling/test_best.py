"""`bmr.best`, against a bootstrap of the choice written with scikit-learn's metrics."""

import math

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TimeSeriesSplit

import evaluable as ev
from evaluable._core import Design, derive_seed
from searches import design_of


def equals(seed=0, rows=300, candidates=8, **options):
    """Returns a design of candidates that are all as good, with an MSE of 1."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=rows)
    return design_of(truth[:, None] + rng.normal(size=(rows, candidates)), truth, **options)


def by_hand(bmr, loss, units, resamples):
    """Returns the loss of each resample's pick on the rows left out, less the winner's."""
    folds = list(zip(*(each.predictions() for each in bmr), strict=True))

    def mean_loss(candidate, counts):
        found = []
        for rows in (fold[candidate] for fold in folds):
            weights = counts[units[rows.row_ids]] * (1 if rows.weights is None else rows.weights)
            found.append(loss(rows, weights))
        return np.mean(found)

    count, candidates = units.max() + 1, range(len(bmr))
    winner = np.argmin([mean_loss(at, np.ones(count)) for at in candidates])
    design, gaps = Design(resamples, [count], derive_seed(bmr.seed, 0), None), []
    for counts in map(design.counts, range(resamples)):
        pick = np.argmin([mean_loss(at, counts) for at in candidates])
        gaps.append(mean_loss(pick, counts == 0) - mean_loss(winner, counts == 0))
    return bmr[int(winner)].learner.id, np.mean(gaps)


@pytest.mark.parametrize(
    "folds", [ev.rsmp("cv", folds=3), ev.rsmp("repeated_cv", folds=2, repeats=2)]
)
@pytest.mark.parametrize(
    ("metric", "function", "sign"),
    [
        ("mse", metrics.mean_squared_error, 1),
        ("rmse", metrics.root_mean_squared_error, 1),
        ("r2", metrics.r2_score, -1),
    ],
)
def test_the_correction_draws_groups_once_for_all_repeats(folds, metric, function, sign):
    groups, weights = np.arange(300) // 3, np.random.default_rng(1).uniform(0.2, 3, 300)
    bmr = ev.benchmark(equals(folds=folds, group=groups, weights=weights), seed=1, n_jobs=1)

    def loss(rows, weights):
        return sign * function(rows.truth, rows.response, sample_weight=weights)

    best, (winner, gap) = bmr.best(metric, n_resamples=15), by_hand(bmr, loss, groups, 15)
    assert best.learner_id == winner
    assert gap > 0
    assert best.score == bmr[winner].aggregate(metric)[metric]
    assert best.estimate == pytest.approx(best.score + sign * gap, rel=1e-9)


def test_a_rank_metric_is_scored_fold_by_fold():
    X, y = make_classification(300, 30, flip_y=0.3, random_state=0)
    settings = [{"C": C} for C in (1e-4, 0.01, 0.03, 10)]
    design = ev.benchmark_grid(
        ev.Task(X, y), LogisticRegression(), ev.rsmp("cv", folds=3), settings
    )
    bmr = ev.benchmark(design, seed=1, n_jobs=1)

    def loss(rows, weights):
        return -metrics.roc_auc_score(rows.truth, rows.prob[:, 1], sample_weight=weights)

    best, (winner, gap) = (
        bmr.best("roc_auc", n_resamples=15),
        by_hand(bmr, loss, np.arange(300), 15),
    )
    assert best.learner_id == winner
    assert gap > 0
    assert best.estimate == pytest.approx(best.score - gap, rel=1e-9)


def test_a_python_metric_is_corrected_as_the_built_in_one():
    bmr = ev.benchmark(equals(), seed=1, n_jobs=1)
    own = ev.msr(lambda truth, response: np.abs(truth - response).mean(), minimize=True)
    ours, theirs = (bmr.best(each, n_resamples=30) for each in (own, "mae"))
    assert ours.estimate == pytest.approx(theirs.estimate) != ours.score


@pytest.mark.parametrize("race", [None, "mse"])
def test_the_estimate_is_unbiased_where_the_score_is_not(race):
    runs = (
        ev.benchmark(equals(at, candidates=20), race=race, seed=at, n_jobs=1) for at in range(40)
    )
    found = [bmr.best("mse", n_resamples=200) for bmr in runs]
    assert np.mean([each.score for each in found]) < 0.88
    assert np.mean([each.estimate for each in found]) == pytest.approx(1, abs=0.03)
    assert sum(each.lower < 1 < each.upper for each in found) >= 38


@pytest.mark.parametrize(
    "folds", [ev.rsmp("holdout"), ev.rsmp("loo"), ev.rsmp("subsampling", repeats=3)]
)
@pytest.mark.parametrize("metric", ["mse", "r2", "sse"])
def test_a_clear_winner_needs_no_correction(folds, metric):
    truth, noise = np.random.default_rng(0).normal(size=(2, 90))
    design = design_of(truth[:, None] + noise[:, None] * [2, 1, 1], truth, folds)
    best = ev.benchmark(design, seed=1, n_jobs=1).best(metric)
    assert best.params == {"column": 1}
    assert best.lower < best.estimate == best.score < best.upper


def test_a_total_is_corrected_as_its_mean_is():
    bmr = ev.benchmark(equals(), seed=1, n_jobs=1)
    assert bmr.best("sse").estimate == pytest.approx(60 * bmr.best("mse").estimate, rel=0.005)


def test_a_flawless_winner_still_has_an_interval():
    y = np.arange(100) % 2
    X = 9 * y[:, None] + np.random.default_rng(0).random((100, 1))
    design = ev.benchmark_grid(ev.Task(X, y), LogisticRegression(), ev.rsmp("cv"))
    best = ev.benchmark(design, seed=1, n_jobs=1).best()
    assert 0.9 < best.lower < 0.99
    assert best.estimate == best.upper == 1


def test_it_is_the_same_after_saving(tmp_path):
    bmr = ev.benchmark(equals(), race="mse", seed=1, n_jobs=1)
    bmr.save(tmp_path)
    assert ev.load(tmp_path).best("mse") == bmr.best("mse")


def test_splits_without_a_valid_interval_give_a_winner_and_no_estimate():
    bmr = ev.benchmark(equals(folds=TimeSeriesSplit(3)), seed=1, n_jobs=1)
    with pytest.warns(ev.UndefinedMetricWarning, match="the corrected mse is undefined"):
        best = bmr.best("mse")
    assert best.score == bmr.aggregate()["mse"].min()
    assert math.isnan(best.estimate)


def test_an_undefined_score_never_wins():
    bmr = ev.benchmark(equals(candidates=2), seed=1, n_jobs=1)
    for each in bmr[0].table.iterations:
        each.predictions["test"].response[:] = 0
    with pytest.warns(ev.UndefinedMetricWarning):
        assert bmr.best("pearson").params == {"column": 1}


def test_learners_must_share_a_task_and_splits_and_the_metric_have_a_direction():
    first, second = (ev.benchmark(equals(), seed=seed, n_jobs=1) for seed in (1, 2))
    with pytest.raises(ValueError, match="whether lower is better"):
        first.best(lambda truth, response: 0.0)
    with pytest.raises(ValueError, match="different splits"):
        first[0].combine(second[1]).best()
    tasks = [ev.tsk("iris"), ev.tsk("wine")]
    design = ev.benchmark_grid(tasks, ev.lrn("classif.featureless"), ev.rsmp("holdout"))
    with pytest.raises(ValueError, match="one task"):
        ev.benchmark(design).best()
