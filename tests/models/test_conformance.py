"""Every estimator, bare and inside each wrapper, equals a loop written by hand or is refused.

The loop by hand uses scikit-learn's own metadata routing, with every request spelt out. The tests
run a seeded sample of the cases; `make test-conformance` runs all.
"""

import inspect
import os
import random
from itertools import product

import numpy as np
import pytest
import sklearn
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn import ensemble, feature_selection, model_selection, multiclass
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.linear_model import LogisticRegression, RANSACRegressor, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.metadata_routing import MetadataRequest
from skrub import TableVectorizer
from threadpoolctl import threadpool_limits

import evaluable as ev
from estimators import PREDICTORS, data_for
from evaluable._errors import SetupError
from support import no_warnings

SAMPLED_CASES = 220
CONDITIONS = ("plain", "weights", "groups", "labels", "all", "seed")


def scaled(model):
    return make_pipeline(StandardScaler(with_mean=False), model)


def linear(model):
    return LogisticRegression() if is_classifier(model) else Ridge()


def searched(model):
    scoring = "accuracy" if is_classifier(model) else "r2"
    return model_selection.GridSearchCV(model, [{}], scoring=scoring, cv=2, error_score="raise")


def voting(model):
    kind = ensemble.VotingClassifier if is_classifier(model) else ensemble.VotingRegressor
    return kind([("own", model), ("other", scaled(linear(model)))], weights=[2, 1])


def stacking(model):
    kind = ensemble.StackingClassifier if is_classifier(model) else ensemble.StackingRegressor
    return kind([("own", model), ("other", scaled(linear(model)))], linear(model), cv=2)


def bagging(model):
    kind = ensemble.BaggingClassifier if is_classifier(model) else ensemble.BaggingRegressor
    return kind(model, n_estimators=2)


def boosting(model):
    kind = ensemble.AdaBoostClassifier if is_classifier(model) else ensemble.AdaBoostRegressor
    return kind(model, n_estimators=2)


def selecting(model):
    selector = feature_selection.SequentialFeatureSelector(
        linear(model), n_features_to_select=2, scoring=searched(model).scoring, cv=2
    )
    return make_pipeline(selector, model)


FOR_ANY = {
    "bare": lambda model: model,
    "pipeline": scaled,
    "in place": lambda model: make_pipeline(MinMaxScaler((1, 3), copy=False, clip=True), model),
    "columns": lambda model: make_pipeline(
        make_column_transformer((StandardScaler(with_mean=False), ["a"]), remainder="passthrough"),
        model,
    ),
    "skrub": lambda model: make_pipeline(TableVectorizer(), model),
    "selection": selecting,
    "search": searched,
    "search of a pipeline": lambda model: searched(scaled(model)),
    "voting": voting,
    "stacking": stacking,
    "bagging": bagging,
    "boosting": boosting,
}
FOR_CLASSIFIERS = {
    "calibrated": lambda model: CalibratedClassifierCV(model, cv=2),
    "calibrated pipeline": lambda model: CalibratedClassifierCV(scaled(model), cv=2),
    "search of a calibrator": lambda model: searched(CalibratedClassifierCV(model, cv=2)),
    "one against the rest": multiclass.OneVsRestClassifier,
    "one against one": multiclass.OneVsOneClassifier,
    "fixed threshold": model_selection.FixedThresholdClassifier,
    "tuned threshold": lambda model: model_selection.TunedThresholdClassifierCV(
        model, scoring="balanced_accuracy", cv=2, thresholds=8
    ),
    "undersampling": lambda model: make_sampling_pipeline(RandomUnderSampler(), model),
    "smote": lambda model: make_sampling_pipeline(SMOTE(k_neighbors=2), model),
}
FOR_REGRESSORS = {
    "log target": lambda model: TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp),
    "log target of a pipeline": lambda model: TransformedTargetRegressor(
        scaled(model), func=np.log, inverse_func=np.exp
    ),
    "ransac": lambda model: RANSACRegressor(model, min_samples=30, max_trials=3),
}
WRAPPERS = FOR_ANY | FOR_CLASSIFIERS | FOR_REGRESSORS


def all_cases():
    with no_warnings():
        classifiers = {name for name, make in PREDICTORS.items() if is_classifier(make())}
    return [
        (name, wrapper, condition)
        for name, wrapper, condition in product(PREDICTORS, WRAPPERS, CONDITIONS)
        if wrapper not in (FOR_REGRESSORS if name in classifiers else FOR_CLASSIFIERS)
        and (condition != "labels" or name in classifiers)
    ]


def cases():
    every = all_cases()
    if os.environ.get("CONFORMANCE") == "all":
        return every
    # The libraries that need special handling are tried in every wrapper.
    special = ("CatBoostClassifier", "XGBClassifier")
    hardest = [case for case in every if case[0] in special and case[2] == "all"]
    return list(dict.fromkeys(hardest + random.Random(0).sample(every, SAMPLED_CASES)))


def parts(model):
    nested = model.get_params().values()
    return [model, *(each for each in nested if hasattr(each, "fit"))]


def takes_weights(part):
    return "sample_weight" in inspect.signature(part.fit).parameters


def with_routing(model):
    """The estimator as a subclass that takes weights by routing, if its own class cannot.

    Bagging and RANSAC can, but then no longer weight the members that they make themselves.
    """
    names = ("AdaBoost", "Bagging", "CatBoost", "RANSAC", "RUSBoost")
    if not type(model).__name__.startswith(names):
        return model

    class Routed(type(model)):
        def fit(self, X, y, sample_weight=None):
            with sklearn.config_context(enable_metadata_routing=False):
                return super().fit(X, y, sample_weight=sample_weight)

        def get_metadata_routing(self):
            request = MetadataRequest(owner="Routed")
            request.fit.add_request(param="sample_weight", alias=True)
            return request

    return Routed(**model.get_params(deep=False))


def configured(model, has_groups, is_seeded):
    """With seeds, and with inner splits that a loop by hand can repeat."""
    for part in parts(model):
        params = part.get_params(deep=False)
        if is_seeded and "random_state" in params:
            part.set_params(random_state=0)
        if has_groups and "cv" in params:
            part.set_params(cv=GroupKFold(2))
    return model


def fit_by_hand(model, wrapper, X, y, weights, groups):
    if wrapper in ("undersampling", "smote"):
        sampler, last = model[0], model[-1]
        X, y = sampler.fit_resample(X, y)
        follow = lambda values: None if values is None else values[sampler.sample_indices_]  # noqa: E731
        return fit_by_hand(
            last, "bare", X, y, follow(weights), follow(groups if has_cv(last) else None)
        )
    if groups is not None and hasattr(model, "cv"):
        model.cv = list(model.cv.split(X, y, groups))
    metadata = {} if weights is None else {"sample_weight": weights}
    if groups is not None and any(map(has_cv, parts(model)[1:])):
        metadata["groups"] = groups
    has_own_way = wrapper in ("bare", "bagging", "boosting", "ransac") and "groups" not in metadata
    if has_own_way or not metadata:
        return model.fit(X, y, **metadata)
    with sklearn.config_context(enable_metadata_routing=True):
        for part in parts(model) if weights is not None or wrapper == "bagging" else ():
            request_weights(part)
        return model.fit(X, y, **metadata)


def has_cv(part):
    return hasattr(part, "cv")


def request_weights(part):
    for method in ("fit", "score") if type(part).__name__ != "Routed" else ():
        set_request = getattr(part, f"set_{method}_request", None)
        if set_request and "sample_weight" in inspect.signature(set_request).parameters:
            set_request(sample_weight=True)
    if type(part).__name__ == "LogisticRegressionCV" and part.scoring in (None, "warn"):
        part.scoring = "accuracy"
    if getattr(part, "scoring", None) in ("accuracy", "balanced_accuracy", "r2"):
        part.scoring = get_scorer(part.scoring).set_score_request(sample_weight=True)


def loop_by_hand(name, wrapper, X, y, weights, groups, splits):
    responses, probabilities = [], []
    for train, test in splits:
        base = PREDICTORS[name]()
        base = with_routing(base) if weights is not None or groups is not None else base
        base = PREDICTORS[name]() if wrapper in ("bagging", "boosting") else base
        model = configured(WRAPPERS[wrapper](base), groups is not None, is_seeded=True)
        roles = (None if role is None else role[train] for role in (weights, groups))
        model = fit_by_hand(model, wrapper, X.iloc[train].copy(), y[train], *roles)
        responses.append(np.reshape(model.predict(X.iloc[test].copy()), y[test].shape))
        if is_classifier(model) and hasattr(model, "predict_proba"):
            probabilities.append(model.predict_proba(X.iloc[test].copy()))
    return np.concatenate(responses), np.concatenate(probabilities) if probabilities else None


def may_be_refused(base, wrapper, has_weights, has_groups):
    """Whether something in it really cannot take what the task has."""
    has_inner_cv = has_groups and has_cv(base)
    if wrapper == "smote":
        return has_weights or has_inner_cv
    is_weighted_by_drawing = wrapper == "bagging" or (
        wrapper == "boosting" and not is_classifier(base)
    )
    lacks_weights = has_weights and not takes_weights(base) and not is_weighted_by_drawing
    return lacks_weights or (has_inner_cv and wrapper == "boosting")


def check_seed(model, task):
    def responses(**options):
        return ev.resample(task, model, KFold(2), seed=1, **options).prediction().to_frame()

    def outcome(**options):
        try:
            return responses(**options).to_csv()
        except Exception as error:
            # The condition "plain" checks that a run fails only if the loop by hand does.
            return repr(error)

    # BLAS rounds differently on two threads than on the one that each of two jobs gets.
    with threadpool_limits(1):
        first = outcome()
    np.random.random()  # noqa: NPY002
    assert outcome(backend="threads", n_jobs=2) == first


@pytest.mark.parametrize(("name", "wrapper", "condition"), cases())
def test_a_run_equals_a_loop_by_hand(name, wrapper, condition):
    with no_warnings():
        check(name, wrapper, condition)


def check(name, wrapper, condition):
    base = PREDICTORS[name]()
    X, y = data_for(base)
    rng, before = np.random.default_rng(1), X.copy()
    weights = rng.integers(1, 9, len(y)) * 1.0 if condition in ("weights", "all") else None
    groups = np.arange(len(y)) // 3 if condition in ("groups", "all") else None
    # The positive class, "bad", sorts first.
    has_labels = condition in ("labels", "all") and is_classifier(base)
    labels = np.array(["good", "bad"])[y] if has_labels else y
    task = ev.Task(X, labels, weights=weights, group=groups, positive="bad" if has_labels else None)
    model = configured(WRAPPERS[wrapper](base), groups is not None, condition != "seed")
    if condition == "seed":
        check_seed(model, task)
        return

    splits = [(np.arange(60), np.arange(60, 90)), (np.arange(30, 90), np.arange(30))]
    is_numbered = has_labels and name == "XGBClassifier"
    try:
        want = loop_by_hand(name, wrapper, X, y if is_numbered else labels, weights, groups, splits)
    except Exception as error:
        want = error
    try:
        got = ev.resample(task, model, splits, seed=0).prediction()
    except SetupError:
        assert may_be_refused(base, wrapper, weights is not None, groups is not None) or isinstance(
            want, Exception
        )
        return
    except Exception:
        assert isinstance(want, Exception), "only the run fails"
        return
    assert X.equals(before)
    if weights is not None and wrapper not in ("bagging", "boosting"):
        assert takes_weights(base), "it was trained without its weights"
    if isinstance(want, Exception):
        pytest.skip(f"scikit-learn cannot do this by itself: {want!r:.100}")
    response, prob = want
    if is_numbered:
        response, prob = (
            np.array(["good", "bad"])[response.astype(int)],
            prob is not None and prob[:, ::-1],
        )
    if response.dtype.kind == "f":
        np.testing.assert_allclose(got.response, response, rtol=1e-9)
    else:
        assert got.response.tolist() == response.tolist()
    if isinstance(prob, np.ndarray):
        np.testing.assert_allclose(got.prob, prob, rtol=1e-9, atol=1e-12)
