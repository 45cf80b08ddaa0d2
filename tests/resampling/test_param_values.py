"""The forms of `param_values`, and the parameters in tables and plots."""

import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import loguniform
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid, ParameterSampler
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeRegressor

import evaluable as ev

X = np.random.default_rng(0).normal(size=(60, 3))
Y = X[:, 0] + X[:, 1] ** 2


def grid(learners, param_values):
    return ev.benchmark_grid(ev.Task(X, Y), learners, KFold(3), param_values)


def run(learners, param_values):
    return ev.benchmark(grid(learners, param_values), seed=1, n_jobs=1)


@pytest.mark.parametrize("wrap", [lambda it: it, lambda it: [it], lambda it: {"Ridge": it}, list])
def test_a_grid_gives_the_scores_and_the_winner_of_a_grid_search(wrap):
    space = {"alpha": [0.1, 10, 1000], "fit_intercept": [True, False]}
    theirs = GridSearchCV(Ridge(), space, cv=KFold(3)).fit(X, Y)
    bmr = run(Ridge(), wrap(ParameterGrid(space)))
    frame = bmr.aggregate("r2")
    assert frame[list(space)].to_dict("records") == theirs.cv_results_["params"]
    np.testing.assert_allclose(frame["r2"], theirs.cv_results_["mean_test_score"])
    assert bmr.best("r2").params == theirs.best_params_
    for table in (bmr.ranks(), bmr.ci(["mse", "mae"]), bmr.score()):
        assert list(table)[3:5] == list(space)
        for id, alpha in zip(table["learner_id"], table["alpha"], strict=True):
            assert bmr[id].learner.estimator.alpha == alpha


def test_a_sampler_gives_plain_and_distinct_ids():
    sampler = ParameterSampler({"alpha": loguniform(0.1, 10)}, 3, random_state=0)
    ids = [row.learner.id for row in grid(Ridge(), sampler)]
    assert ids == [f"Ridge(alpha={float(each['alpha'])})" for each in sampler]
    ids = [row.learner.id for row in grid(Ridge(), [{"alpha": 1}] * 2)]
    assert ids == ["Ridge(alpha=1)", "Ridge(alpha=1) #2"]


def test_one_grid_is_not_dealt_out_to_several_learners():
    with pytest.raises(ValueError, match="each of the 2 learners"):
        grid({"a": Ridge(), "b": Ridge()}, ParameterGrid({"alpha": [1, 2]}))
    with pytest.raises(TypeError, match="dict of parameters"):
        grid(Ridge(), [[1, 2]])


def test_settings_do_not_write_into_an_estimator_that_they_share():
    step = Ridge(alpha=5)
    space = ParameterGrid({"last": [step], "last__alpha": [1, 2]})
    design = grid(Pipeline([("last", Ridge())]), space)
    assert [row.learner.estimator["last"].alpha for row in design] == [1, 2]
    assert step.alpha == 5


def test_a_later_change_to_a_learner_shows_in_its_column():
    design = grid(Ridge(), [{"alpha": 1}])
    design[0].learner.set_params(alpha=3)
    assert ev.benchmark(design).aggregate()["alpha"].tolist() == [3]


def test_columns_keep_their_values_avoid_clashes_and_are_saved(tmp_path):
    learners = {"tree": DecisionTreeRegressor(), "near": KNeighborsRegressor()}
    bmr = run(learners, [[{"max_depth": 2}, {"max_depth": None}], [{"metric": "cosine"}]])
    bmr.save(tmp_path)
    for each in (bmr, ev.load(tmp_path)):
        frame = each.ci("mse")
        assert repr(frame["max_depth"].tolist()) == "[2, None, nan]"
        assert frame["metric"].tolist() == ["mse"] * 3
        assert frame["param_metric"][2] == "cosine"
        assert math.isnan(frame["param_metric"][0])
        assert each.aggregate({"max_depth": "mse"})["param_max_depth"][0] == 2


def test_the_plot_has_a_line_for_each_setting_of_the_other_parameters():
    bmr = run(Ridge(), ParameterGrid({"alpha": [100, 0.1, 1], "fit_intercept": [True, False]}))
    ax = ev.plots.parameter(bmr, "alpha", "mae", ax=Figure().subplots())
    lines = {line.get_label(): line.get_xydata() for line in ax.lines}
    for value, rows in bmr.aggregate("mae").sort_values("alpha").groupby("fit_intercept"):
        np.testing.assert_array_equal(lines[f"fit_intercept={value}"], rows[["alpha", "mae"]])
    assert ax.get_xscale() == "log"
    ax = ev.plots.parameter(bmr, "fit_intercept", ax=Figure().subplots())
    assert [each.get_text() for each in ax.get_xticklabels()] == ["True", "False"]
    with pytest.raises(ValueError, match="alpha"):
        ev.plots.parameter(bmr, "alfa")


def test_a_count_and_a_share_that_are_equal_stay_apart():
    bmr = run(DecisionTreeRegressor(), ParameterGrid({"max_features": [1, 1.0]}))
    assert repr(bmr.aggregate("mse")["max_features"].tolist()) == "[1, 1.0]"
    ax = ev.plots.parameter(bmr, "max_features", "mse", ax=Figure().subplots())
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1", "1.0"]


def test_an_id_is_one_line():
    inner = Pipeline([("a rather long name", Ridge(alpha=3.0, solver="cholesky", tol=0.125))])
    assert "\n" in repr(inner)
    assert "\n" not in run(Pipeline([("model", Ridge())]), [{"model": inner}])[0].learner.id


def test_likely_slips_name_their_cure():
    with pytest.raises(ValueError, match="ParameterGrid"):
        grid(Ridge(), {"alpha": [1, 2]})
    with pytest.raises(ValueError, match="race= names the metric"):
        ev.benchmark(grid(Ridge(), [{"alpha": 1}]), race=True)


def test_a_setting_that_always_failed_cannot_win():
    noise = ev.Task(X, np.random.default_rng(1).normal(size=len(X)))
    depths = ParameterGrid({"max_depth": [-1, 5]})
    design = ev.benchmark_grid(noise, DecisionTreeRegressor(), KFold(3), depths)
    with pytest.warns(Warning, match="fail"):
        bmr = ev.benchmark(design, fallback=True, seed=1)
    assert bmr.aggregate("mse")["mse"].argmin() == 0
    assert bmr.best("mse").params == {"max_depth": 5}
    with pytest.raises(ValueError, match="failed in every iteration"):
        bmr.filter(0).best("mse")
