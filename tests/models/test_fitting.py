"""Weights, groups, times and validation rows reach a model's parts, or the run says why not."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
import xgboost
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import (
    AdaBoostRegressor,
    HistGradientBoostingClassifier,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge, RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from skrub import TableVectorizer

import evaluable as ev
from support import assert_close, needs_catboost, no_warnings

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(120, 3)), columns=list("abc"))
VALUES = np.exp(X["a"].to_numpy() + RNG.normal(size=120) / 2)
CLASSES = (VALUES > 1.6).astype(int)
WEIGHTS = RNG.integers(1, 20, 120) * 1.0
WEIGHTED = ev.Task(X, CLASSES, weights=WEIGHTS)
BOOSTER = {"n_estimators": 200, "learning_rate": 0.5, "early_stopping_rounds": 3, "n_jobs": 1}
LIGHTGBM = BOOSTER | {"verbose": -1, "min_child_samples": 3}


def trained(model, task, **options):
    return ev.Learner(model, **options).train(task, seed=0)


class Spy(RegressorMixin, BaseEstimator):
    """Notes the first feature of each fit's rows, their weights, and the rows that it predicts."""

    fits = []  # noqa: RUF012

    def fit(self, X, y, sample_weight=None):
        self.note_ = {"rows": np.asarray(X)[:, 0], "weights": sample_weight, "tested": []}
        Spy.fits.append(self.note_)
        return self

    def predict(self, X):
        self.note_["tested"].extend(np.asarray(X)[:, 0])
        return np.zeros(len(X))


@pytest.fixture
def fits():
    Spy.fits.clear()
    return Spy.fits


def search(model, **options):
    return GridSearchCV(model, [{}], **{"cv": 3} | options)


NESTINGS = {
    "search": search,
    "search in a search": lambda spy: search(search(spy)),
    "search in a pipeline in a vote": lambda spy: VotingRegressor(
        [("a", make_pipeline("passthrough", search(spy))), ("b", Ridge())]
    ),
    "search behind a log target": lambda spy: TransformedTargetRegressor(
        search(spy), func=np.log, inverse_func=np.exp
    ),
    "search that swaps the last step": lambda spy: GridSearchCV(
        Pipeline([("last", Ridge())]), {"last": [search(spy)]}, cv=3
    ),
}
NUMBERED = np.arange(120.0)[:, None]


@pytest.mark.parametrize("nest", NESTINGS.values(), ids=NESTINGS)
def test_at_any_depth_weights_follow_their_rows_and_no_group_is_split(nest, fits):
    trained(nest(Spy()), ev.Task(NUMBERED, VALUES, weights=WEIGHTS, group=np.arange(120) % 20))
    assert sum(bool(fit["tested"]) for fit in fits) >= 3
    for fit in fits:
        assert fit["weights"].tolist() == WEIGHTS[fit["rows"].astype(int)].tolist()
        assert not set(fit["rows"] % 20) & set(np.array(fit["tested"]) % 20)


@pytest.mark.parametrize("nest", NESTINGS.values(), ids=NESTINGS)
def test_at_any_depth_a_number_of_folds_goes_forward_in_time(nest, fits):
    trained(nest(Spy()), ev.Task(NUMBERED, VALUES, order=-np.arange(120)))
    tested = [fit for fit in fits if fit["tested"]]
    assert len(tested) >= 3
    assert all(fit["rows"].min() > max(fit["tested"]) for fit in tested)


def test_a_stack_keeps_groups_whole_with_its_default_last_estimator(fits):
    stack = StackingRegressor([("a", search(Spy()))], cv=2)
    task = ev.Task(NUMBERED, VALUES, weights=WEIGHTS, group=np.arange(120) % 20)
    assert trained(stack, task).model.final_estimator is None
    assert not any(set(fit["rows"] % 20) & set(np.array(fit["tested"]) % 20) for fit in fits)


def test_an_estimator_whose_fit_takes_groups_gets_them():
    class Grouped(Ridge):
        def fit(self, X, y, groups=None):
            self.sizes_ = np.unique(groups, return_counts=True)[1].tolist()
            return super().fit(X, y)

    task = ev.Task(X, VALUES, group=np.arange(120) % 4)
    model = trained(
        VotingRegressor([("a", make_pipeline(StandardScaler(), Grouped()))]), task
    ).model
    assert model.estimators_[0][-1].sizes_ == [30] * 4


def test_a_fitted_model_is_made_of_the_users_own_classes():
    inner = CalibratedClassifierCV(make_pipeline(StandardScaler(), LogisticRegression()), cv=2)
    task = ev.Task(X, CLASSES, weights=WEIGHTS, group=np.arange(120) % 20)
    model = trained(search(inner, n_jobs=2), task).model
    # Plain pickle refuses a class that is not the one of its name.
    again = pickle.loads(pickle.dumps(model))
    assert (again.cv, again.scoring, again.best_estimator_.cv) == (3, None, 2)
    assert_close(again.predict_proba(X), model.predict_proba(X))
    assert not sklearn.get_config()["enable_metadata_routing"]


def test_fit_params_arrive_beside_weights():
    class Shifted(Ridge):
        def fit(self, X, y, sample_weight=None, shift=0):
            return super().fit(X, y + shift, sample_weight)

    model, task = (
        search(make_pipeline(StandardScaler(), Shifted())),
        ev.Task(X, VALUES, weights=WEIGHTS),
    )
    shifted = trained(model, task, fit_params={"shifted__shift": 5}).predict(X).response
    assert_close(shifted - 5, trained(model, task).predict(X).response, 1e-9)


def test_a_pipeline_transforms_the_validation_rows_that_the_user_routes():
    seen = []

    class Watcher(Ridge):
        def fit(self, X, y, sample_weight=None, X_val=None):
            seen.append(X_val)
            return super().fit(X, y, sample_weight)

    with sklearn.config_context(enable_metadata_routing=True):
        last = Watcher().set_fit_request(X_val=True)
        model = make_pipeline(StandardScaler(), last, transform_input=["X_val"])
        task = ev.Task(X, VALUES, weights=WEIGHTS)
        fitted = trained(model, task, fit_params={"X_val": X[:9] + 5}).model
    assert_close(seen[-1], fitted[0].transform(X[:9] + 5))


def test_a_part_can_decline_the_weights():
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
    model = trained(make_pipeline(scaler, LogisticRegression()), WEIGHTED).model
    assert_close(model[0].mean_, X.mean().to_numpy())


def test_the_scorer_of_a_model_with_its_own_path_is_weighted():
    options = {"l1_ratios": (0,), "use_legacy_attributes": False, "tol": 1e-9}
    model = LogisticRegressionCV(Cs=[1.0], cv=2, scoring="neg_log_loss", **options)
    train, test = next(StratifiedKFold(2).split(X, CLASSES))
    by_hand = LogisticRegression(tol=1e-9).fit(X.iloc[train], CLASSES[train], WEIGHTS[train])
    want = log_loss(CLASSES[test], by_hand.predict_proba(X.iloc[test]), sample_weight=WEIGHTS[test])
    assert_close(-trained(model, WEIGHTED).model.scores_.flat[0], want, 1e-5)


@pytest.mark.parametrize("sampler", [RandomUnderSampler, RandomOverSampler])
def test_after_a_sampler_inside_a_search_each_row_keeps_its_weight(sampler):
    model = search(make_sampling_pipeline(sampler(random_state=0), LogisticRegression()))
    by_hand = sampler(random_state=0)
    want = LogisticRegression().fit(
        *by_hand.fit_resample(X, CLASSES), WEIGHTS[by_hand.sample_indices_]
    )
    assert_close(trained(model, WEIGHTED).model.best_estimator_[-1].coef_, want.coef_)


class Swallowing(RegressorMixin, BaseEstimator):
    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y, **ignored):
        self.estimator_ = clone(self.estimator).fit(X, y)
        return self

    def predict(self, X):
        return self.estimator_.predict(X)


GROUPED = ev.Task(X, VALUES, group=np.arange(120) % 20)
ORDERED = ev.Task(X, VALUES, order=np.arange(120))
LAST = Pipeline([("last", LogisticRegression())])


@pytest.mark.parametrize(
    ("model", "task", "message"),
    [
        (KNeighborsClassifier(), WEIGHTED, "KNeighborsClassifier.fit takes no sample_weight"),
        (CalibratedClassifierCV(KNeighborsClassifier()), WEIGHTED, "KNeighborsClassifier.fit"),
        (
            GridSearchCV(LAST, {"last": [LogisticRegression(), KNeighborsClassifier()]}),
            WEIGHTED,
            "KNeighborsClassifier.fit",
        ),
        (make_sampling_pipeline(SMOTE(), LogisticRegression()), WEIGHTED, "SMOTE does not say"),
        (search(LogisticRegression(), scoring=lambda model, X, y: 0), WEIGHTED, "the scorer"),
        (
            make_pipeline(TableVectorizer(numeric=StandardScaler()), LogisticRegression()),
            WEIGHTED,
            "TableVectorizer cannot pass the task's weights on to StandardScaler",
        ),
        (Swallowing(Ridge()), ev.Task(X, VALUES, weights=WEIGHTS), "Swallowing does not pass"),
        (Swallowing(search(Ridge())), GROUPED, "Swallowing does not pass"),
        (AdaBoostRegressor(search(Ridge())), GROUPED, "groups or order on to GridSearchCV"),
        (StackingRegressor([("a", Ridge())]), ORDERED, r"StackingRegressor predicts.*cv=KFold"),
        (make_pipeline(TargetEncoder(), Ridge()), ORDERED, "TargetEncoder predicts every"),
        (search(Ridge(), cv=ev.rsmp("cv")), ORDERED, "GridSearchCV.*allow_leak=True"),
    ],
)
def test_what_cannot_be_reached_stops_the_run_despite_a_fallback(model, task, message):
    with pytest.raises(ValueError, match=message):
        ev.resample(task, model, ev.rsmp("holdout"), fallback=True)


def test_a_splitter_of_the_users_choice_is_used_as_it_is():
    stack = StackingRegressor([("a", Ridge())], cv=KFold(5))
    assert_close(
        trained(stack, ORDERED).predict(X).response, clone(stack).fit(X, VALUES).predict(X)
    )


def validated(model, task):
    """The model's own best validation loss, that of its predictions, and its best iteration."""
    learner = ev.Learner(model, validate=0.3, predict_sets="internal_valid")
    result = ev.resample(task, learner, ev.rsmp("insample"), seed=0)
    state = result.learners[0].state
    own = abs(result.aggregate("internal_valid_score")["internal_valid_score"])
    return own, result.prediction("internal_valid"), state.best_iteration


def catboost_with_categories():
    from catboost import CatBoostClassifier

    options = {"verbose": 0, "allow_writing_files": False, "thread_count": 1, "cat_features": ["d"]}
    return CatBoostClassifier(200, 0.5, 2, early_stopping_rounds=3, **options)


@pytest.mark.parametrize(
    "make",
    [
        lambda: lightgbm.LGBMClassifier(class_weight={"bad": 1, "good": 1}, **LIGHTGBM),
        lambda: xgboost.XGBClassifier(**BOOSTER),
        lambda: HistGradientBoostingClassifier(max_iter=200, learning_rate=0.5, n_iter_no_change=3),
        pytest.param(catboost_with_categories, marks=needs_catboost),
    ],
    ids=["lightgbm", "xgboost", "histogram", "catboost"],
)
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: make_sampling_pipeline(RandomOverSampler(), model),
        lambda model: search(make_pipeline("passthrough", model), cv=2),
    ],
    ids=["bare", "sampler", "search"],
)
def test_validation_is_weighted_and_stops_early(make, wrap):
    labels = np.array(["good", "bad"])[CLASSES]
    task = ev.Task(X.assign(d=np.arange(120) % 3), labels, weights=WEIGHTS, positive="bad")
    own, prediction, best = validated(wrap(make()), task)
    assert_close(own, prediction.score("log_loss")["log_loss"], 1e-5)
    assert best < 100


def test_validation_follows_a_transformed_target():
    steps = make_pipeline(StandardScaler(), lightgbm.LGBMRegressor(**LIGHTGBM))
    model = TransformedTargetRegressor(steps, func=np.log, inverse_func=np.exp)
    with no_warnings():
        own, prediction, best = validated(model, ev.Task(X, VALUES, weights=WEIGHTS))
    errors = np.log(prediction.truth) - np.log(prediction.response)
    assert_close(own, np.average(errors**2, weights=prediction.weights), 1e-5)
    assert best < 100


def test_a_score_that_declines_weights_gets_none():
    with sklearn.config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        want = search(ridge).fit(X, VALUES, sample_weight=WEIGHTS).best_score_
        got = trained(search(ridge), ev.Task(X, VALUES, weights=WEIGHTS)).model.best_score_
    assert_close(got, want)


def test_new_rows_need_no_weights_if_no_later_step_takes_them():
    with sklearn.config_context(enable_metadata_routing=True):
        exempt = LogisticRegression().set_fit_request(sample_weight=False)
    model = make_sampling_pipeline(SMOTE(random_state=0), exempt)
    assert_close(trained(model, WEIGHTED).model[-1].coef_, model.fit(X, CLASSES)[-1].coef_)


def test_a_share_as_cv_holds_out_the_latest_rows():
    task = ev.Task(X, CLASSES, order=-np.arange(120))
    tuner = TunedThresholdClassifierCV(LogisticRegression(), cv=0.25)
    want = clone(tuner).set_params(cv=[(np.arange(30, 120), np.arange(30))]).fit(X, CLASSES)
    assert_close(trained(tuner, task).model.best_threshold_, want.best_threshold_)


def test_ridge_leaves_whole_groups_out():
    rng, groups = np.random.default_rng(0), np.arange(200) // 5
    noise = rng.normal(size=(40, 30))[groups] + rng.normal(size=(200, 30)) / 100
    target, ridge = rng.normal(size=40)[groups], RidgeCV([0.01, 1e4])
    assert clone(ridge).fit(noise, target).alpha_ == 0.01
    assert trained(ridge, ev.Task(noise, target, group=groups)).model.alpha_ == 1e4


def test_a_number_of_folds_in_a_grid_keeps_groups_whole(fits):
    model = GridSearchCV(search(Spy(), cv=KFold(2, shuffle=True)), {"cv": [3]}, cv=2)
    trained(model, ev.Task(np.arange(120.0)[:, None] // 4, VALUES, group=np.arange(120) // 4))
    tested = [fit for fit in fits if fit["tested"]]
    assert len(tested) > 9
    assert not any(set(fit["rows"]) & set(fit["tested"]) for fit in tested)


@pytest.mark.parametrize(
    "steps",
    [
        (SMOTE(), search(LogisticRegression())),
        (TableVectorizer(high_cardinality=TargetEncoder()), LogisticRegression()),
    ],
)
def test_repeated_rows_stop_no_run(steps):
    model, bootstrap = make_sampling_pipeline(*steps), ev.rsmp("bootstrap", repeats=2)
    assert ev.resample(ev.Task(X, CLASSES), model, bootstrap, seed=0).aggregate()["accuracy"] > 0.7


@needs_catboost
def test_catboosts_validation_rows_have_the_kinds_of_its_fit_params():
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(iterations=3, verbose=0, allow_writing_files=False)
    task = ev.Task(X.assign(word=list("uvw") * 40), CLASSES)
    learner = trained(model, task, validate=0.3, fit_params={"cat_features": ["word"]})
    assert 0 < learner.state.internal_valid_scores["Logloss"] < 0.7


def test_features_are_matched_by_name():
    task, turned = ev.Task(X, CLASSES), X.iloc[:, ::-1].assign(id=range(120))
    model = lightgbm.LGBMClassifier(**LIGHTGBM)
    learner = trained(model, task, validate=task)
    want, other = learner.model.predict_proba(X), ev.Task(turned, CLASSES)
    assert_close(learner.predict(turned).prob, want)
    assert_close(learner.predict(other).prob, want)
    assert_close(trained(model, task, validate=other).predict(X).prob, want)
    assert_close(ev.Evaluator(learner).evaluate(turned, CLASSES)["loss"], log_loss(CLASSES, want))
    with pytest.raises(ValueError, match="the feature 'a', which is missing"):
        learner.predict(turned.drop(columns="a"))
