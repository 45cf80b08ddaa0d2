"""A model gets the user's labels. Where it needs numbers, all that is keyed by label follows."""

import pickle

import lightgbm
import numpy as np
import pytest
from imblearn import FunctionSampler
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn import metrics as sk
from sklearn import model_selection as selection
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_selection import RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

import evaluable as ev
from support import assert_close, weights_for

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 3))
IS_BAD = (X[:, 0] + RNG.normal(size=150) > 0.8).astype(int)
TEXT = np.array(["good", "bad"])[IS_BAD]


def booster(**params):
    return XGBClassifier(n_estimators=4, max_depth=2, n_jobs=1, **params)


def trained(model, labels=TEXT, positive="bad", **roles):
    return ev.Learner(model).train(ev.Task(X, labels, positive=positive, **roles), seed=0)


def prob_of(learner, label="bad"):
    prediction = learner.predict(X)
    return prediction.prob[:, prediction.classes.tolist().index(label)]


@pytest.mark.parametrize(
    "labels", [("good", "bad"), ("bad", "good"), (2, 1), (-1, 1), (True, False), (False, True)]
)
def test_to_xgboost_the_positive_class_is_1(labels, tmp_path):
    want = booster(scale_pos_weight=5).fit(X, IS_BAD)
    y = np.array(labels)[IS_BAD]
    learner = trained(booster(scale_pos_weight=5), y, labels[1])
    assert_close(prob_of(learner, labels[1]), want.predict_proba(X)[:, 1])
    np.testing.assert_array_equal(
        learner.predict(X).response, np.array(labels)[want.predict(X)], strict=True
    )
    ev.save_checkpoint(tmp_path, learner, 1)
    for evaluator in (ev.Evaluator(learner), ev.Evaluator(booster(), tmp_path)):
        got = evaluator.evaluate(X, y, metrics=["recall", "log_loss"])
        assert_close(got["recall"], sk.recall_score(IS_BAD, want.predict(X)))
        assert_close(got["log_loss"], sk.log_loss(IS_BAD, want.predict_proba(X)), 1e-6)


def keyed_by(bad, good):
    """A model that names the classes in a dict, a sorted list, a sampler and a grid."""
    priors = [0.9, 0.1] if bad < good else [0.1, 0.9]
    members = [
        ("trees", booster()),
        ("bayes", GaussianNB(priors=priors)),
        ("linear", LogisticRegression()),
    ]
    sampler = RandomUnderSampler(sampling_strategy={bad: 10, good: 30}, random_state=0)
    model = make_sampling_pipeline(sampler, VotingClassifier(members, voting="soft"))
    grid = {"votingclassifier__linear__class_weight": [{bad: 7, good: 1}]}
    return selection.GridSearchCV(model, grid, cv=2)


def test_parameters_that_name_classes_follow():
    want = keyed_by(1, 0).fit(X, IS_BAD).predict_proba(X)[:, 1]
    assert_close(prob_of(trained(keyed_by("bad", "good"))), want)
    with pytest.raises(ValueError, match="names the class 1, but the task's classes are"):
        trained(keyed_by(1, 0))


def average_precision_in_float64(truth, prob, sample_weight=None):
    return sk.average_precision_score(truth, prob.astype(float), sample_weight=sample_weight)


def recall_of_bad(y_true, y_pred, sample_weight=None):
    return np.average(
        y_pred[y_true == "bad"] == "bad",
        weights=None if sample_weight is None else sample_weight[y_true == "bad"],
    )


SCORERS = {
    "name": ("f1", "f1"),
    "ranking": ("average_precision", "average_precision"),
    "default positive": (sk.make_scorer(sk.fbeta_score, beta=2),) * 2,
    "stated positive": (
        sk.make_scorer(sk.f1_score, pos_label="good"),
        sk.make_scorer(sk.f1_score, pos_label=0),
    ),
    "own metric": (sk.make_scorer(recall_of_bad), "recall"),
    "own scorer": (
        lambda model, X, y, sample_weight=None: recall_of_bad(y, model.predict(X), sample_weight),
        "recall",
    ),
    "ours": (
        ev.msr("average_precision").scorer(),
        sk.make_scorer(average_precision_in_float64, response_method="predict_proba"),
    ),
    "several": ({"a": "precision", "b": "roc_auc"},) * 2,
}


@pytest.mark.parametrize(("scoring", "for_numbers"), SCORERS.values(), ids=SCORERS)
@pytest.mark.parametrize("model", [booster(), GaussianNB()], ids=["xgboost", "bayes"])
@pytest.mark.parametrize("weights", [None, weights_for(150) + 0.1], ids=["plain", "weighted"])
def test_inner_scorers_see_the_labels_and_the_positive_class(scoring, for_numbers, model, weights):
    def search(scoring):
        refit = "a" if isinstance(scoring, dict) else True
        cv = selection.KFold(2)
        return selection.GridSearchCV(
            model, [{}], scoring=scoring, cv=cv, refit=refit, error_score="raise"
        )

    want = search(for_numbers).fit(
        X, IS_BAD, **{} if weights is None else {"sample_weight": weights}
    )
    assert_close(trained(search(scoring), weights=weights).model.best_score_, want.best_score_)


def test_a_scorer_inside_an_ensemble_that_numbers_the_labels_itself():
    search = selection.GridSearchCV(GaussianNB(), [{}], scoring="f1", cv=selection.KFold(2))
    got = trained(VotingClassifier([("a", search)])).model.estimators_[0].best_score_
    assert_close(got, clone(search).fit(X, IS_BAD).best_score_)


@pytest.mark.parametrize("scoring", ["f1", ev.msr("f1").scorer()], ids=["name", "ours"])
@pytest.mark.parametrize("model", [booster(), GaussianNB()], ids=["xgboost", "bayes"])
def test_a_threshold_is_tuned_for_the_positive_class(model, scoring):
    def tuner(scoring):
        return selection.TunedThresholdClassifierCV(
            model, scoring=scoring, cv=selection.KFold(2), thresholds=20
        )

    want, learner = tuner("f1").fit(X, IS_BAD), trained(tuner(scoring))
    assert_close(learner.model.best_threshold_, want.best_threshold_, 1e-9)
    assert ((learner.predict(X).response == "bad") == want.predict(X)).all()


@pytest.mark.parametrize("labels", [[0, 1, 2], [1, 2, 3], ["low", "mid", "top"]])
def test_lightgbm_keeps_the_users_labels_under_validation(labels):
    y = np.array(labels)[np.digitize(X[:, 0] + X[:, 1] ** 2 * X[:, 2], [-0.5, 0.5])]
    model = lightgbm.LGBMClassifier(
        n_estimators=3, class_weight={labels[1]: 30}, verbose=-1, n_jobs=1
    )
    learner = ev.Learner(model, validate="test")
    result = ev.resample(ev.Task(X, y), learner, [(np.arange(100), np.arange(100, 150))])
    assert_close(result.prediction().prob, model.fit(X[:100], y[:100]).predict_proba(X[100:]))
    own = result.aggregate(["internal_valid_score", "log_loss"])
    assert_close(own["internal_valid_score"], own["log_loss"], 1e-6)


LOGISTIC = LogisticRegression()
TOOLS = {
    "cross_validate": lambda s: selection.cross_validate(LOGISTIC, X, TEXT, scoring={"s": s})[
        "test_s"
    ],
    "weighted search": lambda s: (
        selection.GridSearchCV(LOGISTIC, {"C": [0.01, 1]}, scoring=s)
        .fit(X, TEXT, sample_weight=np.arange(150) + 1)
        .cv_results_["mean_test_score"]
    ),
    "learning curve": lambda s: selection.learning_curve(
        LOGISTIC, X, TEXT, scoring=s, train_sizes=[0.8]
    )[2],
    "permutation test": lambda s: selection.permutation_test_score(
        LOGISTIC, X, TEXT, scoring=s, n_permutations=1
    )[0],
    "importance": lambda s: (
        permutation_importance(
            clone(LOGISTIC).fit(X, TEXT), X, TEXT, scoring=s, random_state=0
        ).importances
    ),
    "elimination": lambda s: RFECV(LOGISTIC, scoring=s).fit(X, TEXT).cv_results_["mean_test_score"],
    "selection": lambda s: SequentialFeatureSelector(LOGISTIC, scoring=s).fit(X, TEXT).support_ * 1,
    "threshold": lambda s: (
        selection.TunedThresholdClassifierCV(LOGISTIC, scoring=s).fit(X, TEXT).best_threshold_
    ),
    "early stopping": lambda s: (
        HistGradientBoostingClassifier(max_iter=3, scoring=s, early_stopping=True, random_state=0)
        .fit(X, TEXT)
        .train_score_
    ),
}


@pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)
def test_our_scorer_works_in_every_tool_of_scikit_learn(tool):
    theirs = sk.make_scorer(
        lambda y_true, y_pred, pos_label, sample_weight=None: sk.recall_score(
            y_true, y_pred, pos_label=pos_label, sample_weight=sample_weight
        ),
        pos_label="bad",
    )
    assert_close(tool(ev.msr("recall").scorer(positive="bad")), tool(theirs))


def test_our_scorer_works_in_ridges_closed_form():
    scores = [
        RidgeCV(scoring=scoring).fit(X[:, 1:], X[:, 0]).best_score_
        for scoring in (ev.msr("mae").scorer(), "neg_mean_absolute_error")
    ]
    assert_close(*scores)


def thinned(X, y, rare="bad"):
    kept = (y == rare) | (np.arange(len(y)) % 3 == 0)
    return X[kept], y[kept]


class Centring(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        self.centre_ = X[y == "bad"].mean(axis=0)
        return self

    def transform(self, X):
        return np.abs(X - self.centre_)


class Squaring(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X**2


def test_only_the_steps_that_need_numbers_get_them():
    learner = trained(make_sampling_pipeline(FunctionSampler(func=thinned), Centring(), booster()))
    rows, labels = thinned(X, TEXT)
    centring = Centring().fit(rows, labels)
    want = booster().fit(centring.transform(rows), labels == "bad")
    assert_close(prob_of(learner), want.predict_proba(centring.transform(X))[:, 1])

    selecting = make_pipeline(SelectFromModel(booster()), GaussianNB())
    learner = trained(selecting)
    assert learner.model.classes_.tolist() == ["bad", "good"]
    assert_close(prob_of(learner), selecting.fit(X, IS_BAD).predict_proba(X)[:, 1])


class Encoding(ClassifierMixin, BaseEstimator):
    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y):
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.fitted_ = clone(self.estimator).fit(X, numbers, sample_weight=1 + 9 * (y == "bad"))
        return self

    def predict(self, X):
        return self.classes_[self.fitted_.predict(X)]


def test_a_wrapper_of_the_users_gets_the_labels():
    want = Encoding(booster()).fit(X, TEXT).predict(X)
    assert trained(Encoding(booster())).predict(X).response.tolist() == want.tolist()


@pytest.mark.parametrize(
    ("reader", "model"),
    [
        ("Centring", selection.GridSearchCV(make_pipeline(Centring(), booster()), {})),
        (
            "FunctionSampler",
            selection.GridSearchCV(
                make_sampling_pipeline(FunctionSampler(func=thinned), booster()), {}
            ),
        ),
        (
            "FrozenEstimator",
            VotingClassifier([("a", FrozenEstimator(GaussianNB().fit(X, TEXT))), ("b", booster())]),
        ),
    ],
)
def test_code_that_expects_labels_is_never_given_numbers(reader, model):
    with pytest.raises(ValueError, match=f"{reader} in it would not get the labels"):
        trained(model)


def test_a_step_that_ignores_the_labels_may_be_given_numbers():
    learner = trained(selection.GridSearchCV(make_pipeline(Squaring(), booster()), {}))
    assert_close(prob_of(learner), booster().fit(X**2, IS_BAD).predict_proba(X**2)[:, 1])


def test_an_eval_set_of_the_users_holds_labels():
    def history(target):
        params = {"eval_set": [(X, target)], "verbose": False}
        task = ev.Task(X, TEXT, positive="bad")
        return ev.Learner(booster(), fit_params=params).train(task).model.evals_result()

    want = booster().fit(X, IS_BAD, eval_set=[(X, IS_BAD)], verbose=False).evals_result()
    assert history(TEXT) == want
    with pytest.raises(ValueError, match="eval_set must hold the task's labels"):
        history(1 - IS_BAD)


@pytest.mark.parametrize(
    ("setting", "model"),
    [
        ("scale_pos_weight", lightgbm.LGBMClassifier(scale_pos_weight=5, verbose=-1)),
        (
            "scale_pos_weight",
            selection.GridSearchCV(
                lightgbm.LGBMClassifier(verbose=-1), {"scale_pos_weight": [1, 5]}
            ),
        ),
        ("threshold", selection.FixedThresholdClassifier(GaussianNB(), threshold=0.2)),
        (
            "scoring",
            selection.GridSearchCV(LOGISTIC, {}, scoring="positive_likelihood_ratio", cv=2),
        ),
    ],
)
def test_a_setting_for_the_last_label_is_refused_if_another_is_positive(setting, model):
    with pytest.raises(ValueError, match=f"the {setting} of .* about the class 'good'"):
        trained(model)
    assert trained(model, positive="good").model.classes_.tolist() == ["bad", "good"]


@pytest.mark.parametrize("labels", [(0, 1), (1, 2), (-1, 1), ("bad", "good")])
@pytest.mark.parametrize("positive", [0, 1])
def test_a_path_of_logistic_regressions_scores_the_positive_class(positive, labels):
    def path(scoring):
        options = {"l1_ratios": (0,), "use_legacy_attributes": False}
        return LogisticRegressionCV(Cs=[1.0], scoring=scoring, **options)

    def recall(model, X, y):
        return sk.recall_score(y, model.predict(X), pos_label=positive)

    want = path(recall).fit(X, IS_BAD).scores_
    for scoring in ("recall", ev.msr("recall").scorer()):
        got = trained(path(scoring), np.array(labels)[IS_BAD], labels[positive]).model.scores_
        assert_close(got, want)
    # Since scikit-learn 1.10 it shows its scorer class numbers, so by itself only those serve.
    assert_close(path(ev.msr("recall").scorer(positive=positive)).fit(X, IS_BAD).scores_, want)


@pytest.mark.parametrize("scoring", [None, "f1", ["f1", "accuracy"]])
def test_a_fitted_search_needs_nothing_of_ours(scoring):
    refit = "f1" if isinstance(scoring, list) else True
    search = selection.GridSearchCV(make_pipeline(GaussianNB()), {}, scoring=scoring, refit=refit)
    model = trained(search, weights=weights_for(150)).model
    assert b"evaluable" not in pickle.dumps(model)
    metric = sk.accuracy_score if scoring is None else sk.f1_score
    assert_close(model.score(X, TEXT), metric(IS_BAD, model.predict(X) == "bad"))
