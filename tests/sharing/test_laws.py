"""Every shortcut gives what separate fits do, under seeded random parameters and awkward data."""

import importlib
import os
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import ExtraTreeRegressor

import evaluable as ev
from evaluable.libraries.base import fit_parameters
from evaluable.sharing.shortcuts import SHORTCUTS

ROWS = 150
MODULES = ("ensemble", "feature_extraction.text", "linear_model", "neighbors")
CLASSES = {name: each for each in SHORTCUTS for name in sorted(each.classes)}
# What the candidates of one search differ in.
VARIED = {
    "alpha": [1e-3, 1.0, 50.0],
    "iterations": [2, 5, 9],
    "max_iter": [2, 5, 9],
    "n_estimators": [2, 5, 9],
    "n_neighbors": [1, 4, 9],
    "weights": ["uniform", "distance"],
}
# Values of other parameters, of which each search draws some. Those that rule a shortcut out, or
# under which it would not be exact, are among them.
DRAWN = {
    "algorithm": ["brute", "kd_tree", "ball_tree"],
    "analyzer": ["char_wb", "word"],
    "binary": [True],
    "booster": ["gbtree", "dart", "gblinear"],
    "boosting_type": ["goss", "dart"],
    "bootstrap": [True, False],
    "bootstrap_features": [True],
    "colsample_bytree": [0.6],
    "early_stopping": [True],
    "fit_intercept": [False],
    "learning_rate": [0.05, 0.7],
    "lowercase": [False],
    "max_bin": [8],
    "max_depth": [2, 4],
    "max_df": [0.3, 40],
    "max_features": [0.5],
    "min_child_samples": [2, 30],
    "min_df": [2, 0.05],
    "min_samples_leaf": [4],
    "n_iter_no_change": [1],
    "ngram_range": [(1, 2)],
    "norm": ["l1", None],
    "num_parallel_tree": [2],
    "oob_score": [True],
    "p": [1],
    "random_state": [3],
    "solver": ["cholesky", "lsqr"],
    "stop_words": [["w1", "w2"]],
    "sublinear_tf": [True],
    "subsample": [0.7],
    "tree_method": ["approx", "exact"],
}
QUIET = {
    "lightgbm": {"verbose": -1, "n_jobs": 1},
    "xgboost": {"verbosity": 0, "n_jobs": 1},
    "catboost": {"verbose": 0, "allow_writing_files": False, "thread_count": 1, "max_depth": 3},
}
DATA = ("plain", "weights", "ties", "sparse", "missing", "frame", "three classes", "float32")


def class_of(name):
    package = CLASSES[name].package
    if package != "sklearn":
        return getattr(pytest.importorskip(package), name)
    modules = (importlib.import_module(f"sklearn.{each}") for each in MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def task_for(kind, rng, is_classif, has_texts):
    X = rng.normal(size=(ROWS, 5)) * [1, 10, 0.1, 1, 1] + [0, 100, 0, 0, 0]
    signal = X[:, 0] + X[:, 3] ** 2 + rng.normal(size=ROWS)
    cuts = np.quantile(signal, [0.3, 0.7] if kind == "three classes" else [0.5])
    y = np.array(["c", "a", "b"])[np.searchsorted(cuts, signal)] if is_classif else signal
    weights = rng.integers(0, 4, ROWS) * 0.7 if kind == "weights" else None
    if has_texts:
        words = np.array([f"{letter}{at}" for letter in "wW" for at in range(150)])
        X = [" ".join(words[rng.zipf(1.3, rng.integers(12)) % 300]) for _ in range(ROWS)]
        return ev.Task(pd.Series(X) if kind == "frame" else X, y, weights=weights)
    if kind == "missing":
        X[rng.random(X.shape) < 0.05] = np.nan
    changes = {
        "ties": lambda X: (X % 3).round(),
        "sparse": lambda X: sparse.csr_matrix(X * (X > 0)),
        "frame": lambda X: pd.DataFrame(X, columns=list("abcde")).assign(f=1.0, g=X[:, 0] > 0),
        "float32": np.float32,
    }
    return ev.Task(changes.get(kind, np.asarray)(X), y, weights=weights)


def candidates_for(name, rng, draws, is_sparse):
    kind, shortcut = class_of(name), CLASSES[name]
    fixed = dict(QUIET.get(shortcut.package, {}))
    own = kind().get_params().keys() | (shortcut.known if shortcut.package != "sklearn" else set())
    for parameter in rng.permutation(sorted(DRAWN.keys() & own))[:draws]:
        fixed[parameter] = DRAWN[parameter][rng.integers(len(DRAWN[parameter]))]
    if shortcut.is_for_first_steps:
        fixed |= {"max_features": 12} if "max_features" in fixed else {}
        return [make_pipeline(kind(**fixed), LinearSVC())] * 2
    fixed |= {"learning_rate": 0.3} if shortcut.package == "catboost" and not draws else {}
    if name == "BaggingRegressor" and draws:
        fixed["estimator"] = ExtraTreeRegressor()
    varied = [each for each in shortcut.varied if each in VARIED]
    varied = varied[:1] if shortcut.package == "catboost" else varied
    settings = [{each: rng.choice(VARIED[each]).item() for each in varied} for _ in range(3)]
    settings = [
        each | {varied[0]: at} for each, at in zip(settings, VARIED[varied[0]], strict=True)
    ]
    if shortcut.package in ("lightgbm", "xgboost"):
        settings += [settings[1] | {"reg_lambda": 9.0}, settings[1] | {"max_bin": 5}]
    scaler = MaxAbsScaler if is_sparse else StandardScaler
    has_scaler = rng.random() < 0.5
    models = [kind(**fixed | each) for each in settings]
    return [make_pipeline(scaler(), model) if has_scaler else model for model in models]


def outcome(task, models, **options):
    last = models[0][-1] if hasattr(models[0], "steps") else models[0]
    learners = {f"m{at}": model for at, model in enumerate(models)}
    design = ev.benchmark_grid(task, learners, ev.rsmp("cv", folds=3))
    use_weights = "both" if "sample_weight" in fit_parameters(last) else "score"
    with warnings.catch_warnings(action="ignore"):
        return ev.benchmark(
            design,
            seed=1,
            n_jobs=1,
            fallback=True,
            use_weights=use_weights,
            predict_sets=["train", "test"],
            **options,
        )


def assert_same(shared, separate):
    for ours, theirs in zip(shared.tables, separate.tables, strict=True):
        for got, want in zip(ours.iterations, theirs.iterations, strict=True):
            assert [each[:2] for each in got.failures] == [each[:2] for each in want.failures]
            assert {each.category for each in got.warnings} == {w.category for w in want.warnings}
            for name, prediction in want.predictions.items():
                for field in ("row_ids", "response", "prob", "decision"):
                    mine, other = (getattr(it, field) for it in (got.predictions[name], prediction))
                    if other is None or other.dtype.kind != "f":
                        np.testing.assert_array_equal(mine, other)
                    else:
                        assert mine.dtype == other.dtype
                        np.testing.assert_allclose(mine, other, rtol=1e-10, atol=1e-10)


def case(name, kind, draws, seed=0):
    rng = np.random.default_rng([seed, draws, *f"{name}{kind}".encode()])
    has_texts = CLASSES[name].is_for_first_steps
    models = candidates_for(name, rng, draws, kind == "sparse")
    kind = "plain" if has_texts and kind == "three classes" else kind
    return task_for(kind, rng, is_classifier(models[0]), has_texts), models


def cases():
    """Each class meets two kinds of data, and with CONFORMANCE=all every kind under more seeds."""
    if os.environ.get("CONFORMANCE") == "all":
        return [(name, kind, seed) for name in CLASSES for kind in DATA for seed in range(3)]
    others = enumerate(CLASSES)
    return [(name, DATA[kind], 0) for at, name in others for kind in (0, 1 + at % (len(DATA) - 1))]


@pytest.mark.parametrize(("name", "kind", "seed"), cases())
def test_sharing_changes_no_prediction_failure_or_warning(name, kind, seed):
    for draws in (0, 3):
        task, models = case(name, kind, draws, seed)
        shared = outcome(task, models)
        assert_same(shared, outcome(task, models, share=False))
        if draws == 0 and kind in ("plain", "weights", "frame", "three classes"):
            first = shared.fits.iloc[0]
            assert CLASSES[name].name in first["shared"] or len(shared.warnings)
            assert not len(shared.errors)


@pytest.mark.parametrize("name", CLASSES)
def test_a_model_that_the_user_sees_is_a_real_one(name):
    task, models = case(name, "plain", 0)
    shared, separate = (outcome(task, models, store_models=True, share=it) for it in (True, False))
    assert_same(shared, separate)
    assert (shared.fits["fitted"] == 0).any() == CLASSES[name].gives_real_models
    for ours, theirs in zip(shared, separate, strict=True):
        got, want = (each.learners[1].model for each in (ours, theirs))
        got, want = (each[-1] if hasattr(each, "steps") else each for each in (got, want))
        assert (type(got), vars(got).keys()) == (type(want), vars(want).keys())
        for attribute in ("feature_importances_", "estimators_samples_", "train_score_"):
            if hasattr(want, attribute):
                np.testing.assert_array_equal(getattr(got, attribute), getattr(want, attribute))
        np.testing.assert_array_equal(
            ours.learners[1].predict(task).response, theirs.learners[1].predict(task).response
        )


@pytest.mark.parametrize(
    ("name", "fixed", "reason"),
    [
        ("LGBMRegressor", {"boosting_type": "dart"}, "boosting_type"),
        ("LGBMRegressor", {"num_iterations": 7}, "num_iterations"),
        ("XGBRegressor", {"booster": "dart"}, "booster"),
        ("XGBRegressor", {"booster": "gblinear"}, "booster"),
        ("CatBoostRegressor", {}, "learning_rate"),
        ("CatBoostRegressor", {"learning_rate": 0.3, "model_shrink_rate": 0.1}, "shrink"),
        ("CatBoostRegressor", {"learning_rate": 0.3, "posterior_sampling": True}, "posterior"),
        ("RandomForestRegressor", {"oob_score": True}, "oob_score"),
        ("RandomForestRegressor", {"warm_start": True}, "warm_start"),
        ("Ridge", {"solver": "sparse_cg"}, "solver"),
    ],
)
def test_a_parameter_under_which_it_is_not_exact_turns_a_shortcut_off(name, fixed, reason):
    varied, quiet = CLASSES[name].varied[0], QUIET.get(CLASSES[name].package, {})
    models = [class_of(name)(**quiet, **fixed, **{varied: value}) for value in VARIED[varied]]
    task = task_for("plain", np.random.default_rng(0), False, False)
    shared = outcome(task, models)
    assert_same(shared, outcome(task, models, share=False))
    assert (shared.fits["fitted"] == 3).all()
    assert shared.fits["reason"].str.contains(reason).all()


def test_catboost_shares_no_trees_across_the_count_at_which_its_defaults_change():
    kind = class_of("CatBoostClassifier")
    models = [kind(**QUIET["catboost"], learning_rate=0.2, iterations=n) for n in (150, 199, 200)]
    task = task_for("plain", np.random.default_rng(0), True, False)
    shared = outcome(task, models)
    assert_same(shared, outcome(task, models, share=False))
    assert shared.fits["fitted"].tolist() == [0, 3, 3]


@pytest.mark.parametrize("fault", ["offset", "outlier", "collinear", "nearly constant", "wide"])
@pytest.mark.parametrize("has_scaler", [False, True])
def test_ridge_keeps_its_digits_on_hard_data(fault, has_scaler):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 120 if fault == "wide" else 4))
    y = X[:, 0] + rng.normal(size=ROWS)
    if fault == "offset":
        X[:, 0] += 1e5
    elif fault == "outlier":
        X[0, 1] = 1e7
    elif fault == "collinear":
        X[:, 1] = X[:, 0] + 1e-7 * X[:, 1]
    elif fault == "nearly constant":
        X[:, 1] = 1 + 2e-14 * X[:, 1]
    ridges = [class_of("Ridge")(alpha) for alpha in (1e-9, 1, 100)]
    models = [make_pipeline(StandardScaler(), each) if has_scaler else each for each in ridges]
    task = ev.Task(X, y)
    assert_same(outcome(task, models), outcome(task, models, share=False))


def test_ridge_serves_more_penalties_than_it_takes_at_once():
    models = [class_of("RidgeClassifier")(alpha) for alpha in np.logspace(-1, 3, 40)]
    task = task_for("three classes", np.random.default_rng(0), True, False)
    assert_same(outcome(task, models), outcome(task, models, share=False))


@pytest.mark.parametrize("more", [{}, {"class_weight": "balanced"}])
def test_lightgbm_shares_no_trees_if_a_round_added_none(more):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 4))
    y = X[:, 0] + rng.normal(size=ROWS) > 0
    fixed = {"min_child_samples": 25, "subsample": 0.5, "subsample_freq": 1, "random_state": 0}
    kind = class_of("LGBMClassifier")
    models = [kind(**QUIET["lightgbm"], **fixed, **more, n_estimators=n) for n in (5, 10, 40)]
    assert 5 < clone(models[-1]).fit(X[:100], y[:100]).booster_.current_iteration() < 40
    task = ev.Task(X, y)
    shared = outcome(task, models)
    assert_same(shared, outcome(task, models, share=False))
    assert "would not have been exact" in shared.fits["reason"][1]


def test_lightgbm_reads_an_array_of_objects_as_its_estimator_does():
    X, y = load_diabetes(return_X_y=True)
    model, grid = class_of("LGBMRegressor")(**QUIET["lightgbm"]), {"n_estimators": [3, 10]}
    got, want = (
        search(model, grid, cv=3).fit(X.astype(object), y).cv_results_["mean_test_score"]
        for search in (ev.GridSearchCV, GridSearchCV)
    )
    np.testing.assert_allclose(got, want, rtol=1e-12)


def test_neighbours_of_an_earlier_fit_are_not_taken_for_a_later_ones():
    X, y = load_wine(return_X_y=True)
    model = make_pipeline(StandardScaler(), class_of("KNeighborsClassifier")())
    grid = {
        "kneighborsclassifier__n_neighbors": [3, 5, 70],
        "kneighborsclassifier__metric": ["euclidean", "manhattan", "chebyshev", "cosine"],
    }
    got, want = (
        search(model, grid, cv=3).fit(X, y).cv_results_["mean_test_score"]
        for search in (ev.GridSearchCV, GridSearchCV)
    )
    np.testing.assert_allclose(got, want, rtol=1e-12)


def test_ridge_refuses_the_column_names_that_a_fit_would():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    task = ev.Task(X.rename(columns={"age": 0}), y)
    models = [class_of("Ridge")(alpha) for alpha in (0.1, 1)]
    separate = outcome(task, models, share=False)
    assert separate.tables[0].iterations[0].failures
    assert_same(outcome(task, models), separate)
