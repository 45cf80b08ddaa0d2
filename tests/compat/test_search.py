"""The searches find what scikit-learn's do."""

import inspect
import pickle
import warnings
from collections import Counter

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
import xgboost
from scipy import sparse, stats
from sklearn import metrics as sk
from sklearn import model_selection as theirs
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.callback import FitCallback
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import get_tags

import evaluable as ev
from evaluable.compat import races, scorers
from support import assert_close, classification, no_warnings, weights_for

THREE, X = classification(90, 3)
TWO, VALUES, WEIGHTS = THREE % 2, X[:, 0] + THREE, weights_for(90)
GROUPS, TEXT = np.arange(90) % 9, np.array(["b", "a"])[TWO]
ALPHAS = {"alpha": [0.1, 10, 1000]}
NEIGHBOURS = KNeighborsClassifier(), {"n_neighbors": [1, 5, 15], "weights": ["uniform", "distance"]}
STEPS = Pipeline([("scale", StandardScaler()), ("last", Ridge())])
TREES = {"n_estimators": 5, "n_jobs": 1}


def assert_same_results(ours, want):
    assert list(ours) == list(want)
    for key, column in want.items():
        if key == "params":
            assert repr(ours[key]) == repr(column)
            continue
        assert (ours[key].dtype, ours[key].shape) == (column.dtype, column.shape), key
        if key.startswith("param_"):
            assert repr(ours[key].tolist()) == repr(column.tolist())
        elif not key.endswith("_time"):
            np.testing.assert_allclose(ours[key], column, 1e-12, 1e-12, err_msg=key)


def assert_alike(model, grid, data, params=None, kind="GridSearchCV", **options):
    options = {"cv": 3} | options
    with no_warnings():
        ours, want = (
            getattr(module, kind)(model, grid, **options).fit(*data, **params or {})
            for module in (ev, theirs)
        )
    assert_same_results(ours.cv_results_, want.cv_results_)
    public = [name for name in vars(want) if name.endswith("_")]
    assert {name for name in vars(ours) if name.endswith("_")} == set(public)
    for name in {"best_index_", "best_params_", "multimetric_", "n_splits_", "scorer_"} & {*public}:
        assert repr(getattr(ours, name)) == repr(getattr(want, name))
    if "best_score_" in public:
        assert_close(ours.best_score_, want.best_score_)
    if want.refit:
        assert repr(ours.best_estimator_) == repr(want.best_estimator_)
        np.testing.assert_array_equal(ours.predict(data[0]), want.predict(data[0]))
        assert ours.score(*data) == want.score(*data)
    return ours


@pytest.mark.parametrize("name", ["GridSearchCV", "RandomizedSearchCV"])
def test_the_signatures_add_only_race_and_share(name):
    def described(module):
        found = inspect.signature(getattr(module, name)).parameters.values()
        return [(each.name, each.kind, repr(each.default)) for each in found]

    keyword = inspect.Parameter.KEYWORD_ONLY
    added = [("race", keyword, "False"), ("share", keyword, "True")]
    assert described(ev) == described(theirs) + added


def two_scores(model, X, y):
    return {"rows": len(y), "own": model.score(X, y)}


CASES = {
    "ties and two parameters": (*NEIGHBOURS, (X, THREE), {"return_train_score": True}),
    "text labels": (*NEIGHBOURS, (X, TEXT), {"scoring": "roc_auc"}),
    "a frame": (Ridge(), ALPHAS, (pd.DataFrame(X, columns=list("abc")), pd.Series(VALUES)), {}),
    "lists": (Ridge(), ALPHAS, (X.tolist(), VALUES.tolist()), {"refit": False}),
    "sparse": (Ridge(), ALPHAS, (sparse.dok_array(X), VALUES), {}),
    "two targets": (Ridge(), ALPHAS, (X, np.column_stack([VALUES, THREE])), {}),
    "no target": (KMeans(random_state=0), {"n_clusters": [2, 3]}, (X,), {}),
    "a kernel": (SVC(kernel="precomputed"), {"C": [0.01, 1]}, (X @ X.T, TWO), {}),
    "a kernel for some": (SVC(), {"kernel": ["rbf", "precomputed"]}, (X @ X.T, TWO), {}),
    "our splits": (Ridge(), ALPHAS, (X, VALUES), {"cv": ev.rsmp("cv", folds=4, seed=0)}),
    "several metrics": (
        *NEIGHBOURS,
        (X, TWO),
        {"scoring": ["neg_brier_score", "f1", "roc_auc_ovr"], "refit": "f1"},
    ),
    "several and no refit": (
        *NEIGHBOURS,
        (X, TWO),
        {"scoring": {"a": "f1", "b": sk.make_scorer(sk.fbeta_score, beta=2)}, "refit": False},
    ),
    "a dict from a callable": (
        Ridge(),
        ALPHAS,
        (X, VALUES),
        {"scoring": two_scores, "refit": "own"},
    ),
    "a callable refit": (Ridge(), ALPHAS, (X, VALUES), {"refit": lambda results: 2}),
    "masks, steps and another score method": (
        STEPS,
        [
            {"scale": ["passthrough", MinMaxScaler((0, 2))], "last__alpha": [1, 2.5]},
            {"last": [PoissonRegressor()], "scale": [MinMaxScaler()]},
            {"scale": [MinMaxScaler()], "scale__feature_range": [(0, 1), (0, 3)]},
        ],
        (X, np.exp(VALUES / 3)),
        {},
    ),
    "a step that writes in place": (
        make_pipeline(StandardScaler(copy=False), Ridge()),
        {"standardscaler__with_std": [True, False], "ridge__alpha": [1, 99]},
        (X * 5, VALUES),
        {"refit": False},
    ),
    "failures": (Ridge(), {"alpha": [-1, 1, 9]}, (X, VALUES), {"return_train_score": True}),
    "failures with a score": (Ridge(), {"alpha": [-1, 1]}, (X, VALUES), {"error_score": -7}),
    "failures under a callable": (
        Ridge(),
        {"alpha": [-1, 1]},
        (X, VALUES),
        {"scoring": two_scores, "refit": "own", "error_score": 0},
    ),
    "LightGBM's default seed": (
        lightgbm.LGBMRegressor(**TREES, colsample_bytree=0.4, min_child_samples=3, verbose=-1),
        {"num_leaves": [3, 6]},
        (pd.DataFrame(X, columns=list("abc")), VALUES),
        {},
    ),
    "XGBoost's default seed": (
        make_pipeline(StandardScaler(), xgboost.XGBClassifier(**TREES, subsample=0.5)),
        {"xgbclassifier__max_depth": [1, 3]},
        (X, THREE),
        {},
    ),
}


@pytest.mark.parametrize(("model", "grid", "data", "options"), CASES.values(), ids=CASES)
def test_a_grid(model, grid, data, options):
    assert_alike(model, grid, data, **options)


def test_the_same_candidates_are_drawn():
    space = {"alpha": stats.loguniform(0.01, 100), "fit_intercept": [True, False]}
    assert_alike(Ridge(), space, (X, VALUES), kind="RandomizedSearchCV", n_iter=4, random_state=3)


@pytest.mark.parametrize(
    "weights",
    [WEIGHTS, WEIGHTS.tolist(), np.float32(WEIGHTS), WEIGHTS * (THREE != 1), GROUPS],
    ids=["some zero", "list", "float32", "a class of none", "whole"],
)
def test_weights_reach_the_fits_and_the_scorers_that_take_them(weights):
    of_classes = scorers._OF_CLASSES | scorers._OF_TWO_CLASSES | scorers._OF_ZERO_AND_ONE
    for model, grid, y, names in [
        (Ridge(), ALPHAS, VALUES, scorers._OF_VALUES),
        (LogisticRegression(), {}, TWO, of_classes),
        (LogisticRegression(), {}, THREE, scorers._OF_CLASSES),
    ]:
        options = {"scoring": sorted(names), "refit": False, "cv": theirs.GroupKFold(2)}
        assert_alike(model, grid, (X, y), {"sample_weight": weights, "groups": GROUPS}, **options)


def test_a_scorer_that_takes_no_weights_is_named():
    search = ev.GridSearchCV(Ridge(), ALPHAS, scoring="neg_max_error")
    with pytest.warns(UserWarning, match="max_error.* does not support sample_weight"):
        search.fit(X, VALUES, sample_weight=WEIGHTS)


def test_failures_are_reported():
    search = ev.GridSearchCV(Ridge(), {"alpha": [-1, 1]})
    with (
        pytest.warns(FitFailedWarning, match="5 fits failed out of a total of 10"),
        pytest.warns(UserWarning, match="test scores are non-finite"),
    ):
        search.fit(X, VALUES)
    with pytest.raises(ValueError, match="'alpha' parameter"):
        search.set_params(error_score="raise").fit(X, VALUES)
    with pytest.raises(ValueError, match="All the 5 fits failed"):
        ev.GridSearchCV(Ridge(), {"alpha": [-1]}).fit(X, VALUES)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"param_grid": []}, ValueError, "no candidates"),
        ({"param_grid": {"beta": [1]}}, ValueError, "Invalid parameter 'beta'"),
        ({"error_score": "no"}, ValueError, "'error_score' parameter"),
        ({"race": "r2"}, ValueError, "race must be True or False"),
        ({"scoring": ["r2"]}, ValueError, "refit must be set to a scorer key"),
        ({"scoring": two_scores}, ValueError, "refit must be set to a scorer key"),
        ({"scoring": ["r2"], "refit": False, "race": True}, ValueError, "a race needs one metric"),
        ({"scoring": two_scores, "refit": len, "race": True}, ValueError, "race needs one metric"),
        ({"refit": lambda results: 0.0}, TypeError, "not an integer"),
        ({"refit": lambda results: -1}, IndexError, "out of range"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        ev.GridSearchCV(Ridge(), **{"param_grid": ALPHAS} | options).fit(X, VALUES)


@pytest.mark.parametrize(
    ("model", "scoring", "needs"),
    [
        (STEPS, None, False),
        (KNeighborsClassifier(), None, False),
        (DummyClassifier(), None, False),
        (lightgbm.LGBMClassifier(), None, False),
        (xgboost.XGBRegressor(), None, False),
        (GaussianNB(), ["roc_auc", "neg_log_loss", "f1_macro"], False),
        (GaussianNB(), ["accuracy", "top_k_accuracy"], True),
        (PoissonRegressor(), None, True),
        (KMeans(), None, True),
        (Ridge(), two_scores, True),
    ],
)
def test_which_scorers_need_the_estimator(model, scoring, needs):
    assert scorers.Scorers(model, scoring).needs_estimator is needs


def test_the_usual_scorers_are_not_called(monkeypatch):
    monkeypatch.delattr(scorers.Scorers, "_by_sklearn")
    ev.GridSearchCV(*NEIGHBOURS, error_score="raise").fit(X, TEXT)
    ev.GridSearchCV(Ridge(), ALPHAS, error_score="raise").fit(X, VALUES, sample_weight=WEIGHTS)


def test_a_fold_has_one_seed_which_comes_from_numpys_generator():
    def scores(seed, **options):
        np.random.seed(seed)  # noqa: NPY002
        search = ev.GridSearchCV(RandomForestRegressor(2), {"verbose": [0, False]}, **options)
        assert search.fit(X, VALUES).best_estimator_.random_state is None
        return [search.cv_results_[f"split{at}_test_score"].tolist() for at in range(2)]

    twice = [(np.arange(60), np.arange(60, 90))] * 2
    first, second = scores(0, cv=twice)
    assert first[0] == first[1] != second[0] == second[1]
    assert [first, second] == scores(0, cv=twice, n_jobs=2) != scores(1, cv=twice)


def test_nothing_is_drawn_if_no_seed_is_unset():
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    ev.GridSearchCV(DecisionTreeRegressor(random_state=0), {"max_depth": [1, 2]}).fit(X, VALUES)
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


def test_it_is_an_estimator_like_scikit_learns(tmp_path):
    search = ev.GridSearchCV(SVC(kernel="precomputed"), {"C": [0.01, 1]}, race=True, share=False)
    assert (clone(search).race, clone(search).share) == (True, False)
    assert get_tags(search) == get_tags(theirs.GridSearchCV(search.estimator, {}))
    kernel = X @ X.T
    want = search.fit(kernel, TWO).predict(kernel)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(kernel), want)
    path = ev.save_checkpoint(tmp_path, search, 0)
    np.testing.assert_array_equal(ev.load_checkpoint(path).predict(kernel), want)
    nested = [
        theirs.cross_val_score(module.GridSearchCV(*NEIGHBOURS, cv=2), X, THREE, cv=2)
        for module in (ev, theirs)
    ]
    assert_close(*nested)


@pytest.mark.parametrize(
    "roles",
    [{}, {"weights": WEIGHTS}, {"group": GROUPS}, {"order": -np.arange(90)}],
    ids=["plain", "weights", "groups", "order"],
)
@pytest.mark.parametrize(
    ("model", "space"),
    [
        (RandomForestClassifier(2), {"max_depth": [1, 2, 4]}),
        (xgboost.XGBClassifier(**TREES, subsample=0.5), {"max_depth": [1, 2, 4]}),
    ],
    ids=["forest", "class numbers"],
)
def test_as_a_learner_it_gets_what_scikit_learns_does(model, space, roles):
    task = ev.Task(X, TEXT, positive="a", **roles)
    ours, want = (
        ev.Learner(module.RandomizedSearchCV(model, space, n_iter=2, scoring="f1", cv=2)).train(
            task, seed=0
        )
        for module in (ev, theirs)
    )
    assert_same_results(ours.model.cv_results_, want.model.cv_results_)
    assert np.isfinite(ours.model.best_score_)
    assert_close(ours.predict(task).prob, want.predict(task).prob)


class Table:
    """Rows that only scikit-learn can split."""

    def __init__(self, rows):
        self.rows, self.shape = rows, rows.shape

    def __getitem__(self, key):
        return self.rows[key]

    def __array__(self, dtype=None, copy=None):
        return self.rows


def test_the_rest_is_passed_on(capsys):
    assert_alike(Ridge(), ALPHAS, (Table(X), VALUES))
    assert_alike(Ridge(), ALPHAS, (X, VALUES), {"sample_weight": Table(WEIGHTS)})
    with sklearn.config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight="w").set_score_request(sample_weight=False)
        assert_alike(model, ALPHAS, (X, VALUES), {"w": WEIGHTS})
    with pytest.warns(UserWarning, match="no race with verbose above 1"):
        search = ev.GridSearchCV(Ridge(), ALPHAS, verbose=2, race=True).fit(X, VALUES)
    assert (search.dropped_, capsys.readouterr().out.count("END")) == ({}, 15)

    class OnlyOne(ev.GridSearchCV):
        def _run_search(self, evaluate_candidates):
            evaluate_candidates([{"alpha": 7}])

    assert OnlyOne(Ridge(), ALPHAS).fit(X, VALUES).best_params_ == {"alpha": 7}


def test_scikit_learns_callbacks_are_called():
    names = []

    class Noting(FitCallback):
        def setup(self, estimator, context): ...

        def teardown(self, estimator, context): ...

        def on_fit_task_begin(self, estimator, context):
            names.append(context.task_name)

        def on_fit_task_end(self, estimator, context): ...

    ev.GridSearchCV(Ridge(), ALPHAS).set_callbacks(Noting()).fit(X, VALUES)
    assert names.count("candidate-split-evaluation") == 15


def test_a_warning_filter_may_name_several_categories():
    search = ev.GridSearchCV(LogisticRegression(max_iter=1), {"C": [1, 2]}, refit=False)
    with pytest.raises(ConvergenceWarning):
        search.set_params(error_score="raise").fit(X, TWO)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", (FutureWarning, ConvergenceWarning))
        search.fit(X, TWO)


class Shifted(RegressorMixin, BaseEstimator):
    """Predicts the first feature plus `shift`, and fails without the row numbered `needs`."""

    fits = Counter()  # noqa: RUF012

    def __init__(self, shift=0.0, needs=None):
        self.shift, self.needs = shift, needs

    def fit(self, X, y, sample_weight=None):
        Shifted.fits[self.shift] += 1
        if self.needs is not None and self.needs not in X[:, 1]:
            raise ValueError("a row is missing")
        return self

    def predict(self, X):
        return X[:, 0] + self.shift


RNG = np.random.default_rng(0)
SIGNAL = np.column_stack([RNG.normal(size=600), np.arange(600)])
NOISY = SIGNAL[:, 0] + RNG.normal(size=600)
SHIFTS = {"shift": [3.0, 0.001, 0.0, -2.0]}
MSE = "neg_mean_squared_error"


def own_mse(model, X, y):
    return -np.mean((model.predict(X) - y) ** 2)


@pytest.mark.parametrize(
    ("options", "key", "folds_run"),
    [
        ({}, "score", 1),
        ({"scoring": ["neg_max_error", MSE], "refit": MSE, "return_train_score": True}, MSE, 1),
        ({"scoring": own_mse}, "score", 3),
        ({"scoring": two_scores, "refit": "own"}, "own", 3),
    ],
    ids=["influences", "several metrics", "fold scores", "a dict of fold scores"],
)
def test_a_race_drops_those_far_behind(options, key, folds_run):
    want = theirs.GridSearchCV(Shifted(), SHIFTS, cv=6, **options).fit(SIGNAL, NOISY)
    Shifted.fits.clear()
    ours = ev.GridSearchCV(Shifted(), SHIFTS, cv=6, race=True, **options).fit(SIGNAL, NOISY)
    assert (Shifted.fits[3.0], Shifted.fits[-2.0]) == (folds_run, folds_run)
    assert {0, 3} <= ours.dropped_.keys()
    assert ours.best_index_ == want.best_index_
    assert_close(ours.best_score_, want.best_score_)
    results = ours.cv_results_
    assert list(results) == list(want.cv_results_)
    for split in range(6):
        name = f"split{split}_test_{key}"
        assert_close(results[name][0], want.cv_results_[name][0] if split < folds_run else np.nan)
    assert np.isnan(results[f"mean_test_{key}"][[0, 3]]).all()
    assert results[f"rank_test_{key}"][[0, 3]].tolist() == [5 - len(ours.dropped_)] * 2
    assert np.isfinite(results["mean_fit_time"]).all()
    assert not hasattr(ours.set_params(race=False).fit(SIGNAL, NOISY), "dropped_")


def test_a_race_does_not_depend_on_the_workers():
    grid = {"alpha": [0.1, 10, 100, 1e3, 1e5]}
    one, two = (
        ev.GridSearchCV(Ridge(), grid, race=True, n_jobs=jobs).fit(SIGNAL, NOISY) for jobs in (1, 2)
    )
    assert one.dropped_ == two.dropped_ != {}
    assert_same_results(one.cv_results_, two.cv_results_)


@pytest.mark.parametrize("is_grouped", [False, True])
def test_a_race_gets_the_influences_of_weighted_rows_or_groups(is_grouped, monkeypatch):
    seen = []

    class Watched(races.Race):
        def add_fold(self, evidence):
            seen.append(evidence)
            super().add_fold(evidence)

    monkeypatch.setattr(races, "Race", Watched)
    weights, groups = RNG.uniform(1, 3, 600), np.arange(600) // 5
    halves = list(theirs.KFold(2).split(SIGNAL))
    search = ev.GridSearchCV(Shifted(), {"shift": [1.0]}, scoring=MSE, cv=halves, race=True)
    search.fit(SIGNAL, NOISY, sample_weight=weights, groups=groups if is_grouped else None)
    losses, shares = (SIGNAL[:300, 0] + 1 - NOISY[:300]) ** 2, weights[:300] / weights[:300].sum()
    want = shares * (losses - shares @ losses)
    assert_close(seen[0][0].loss, shares @ losses)
    assert_close(seen[0][0].influences, want.reshape(-1, 5).sum(1) if is_grouped else want, 1e-7)


def test_the_dropped_finish_if_all_others_fail():
    grid = [{"shift": [3.0, 2.0]}, {"needs": [599]}]
    with no_warnings():
        ours, want = (
            search.fit(SIGNAL, NOISY)
            for search in (
                ev.GridSearchCV(Shifted(), grid, race=True),
                theirs.GridSearchCV(Shifted(), grid),
            )
        )
    assert (ours.best_params_, ours.dropped_) == ({"shift": 2.0}, {})
    assert_same_results(ours.cv_results_, want.cv_results_)
