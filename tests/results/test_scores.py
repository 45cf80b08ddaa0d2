"""The scores of a run against scikit-learn's and mlr3's, and what they cost in calls."""

import sys
from collections import Counter

import numpy as np
import pytest
import sklearn
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
)
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier, SGDClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    cross_val_predict,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import evaluable as ev
from support import assert_close, no_warnings, reference

CV = ev.rsmp("cv", folds=4, seed=0)
SCORERS = {
    "log_loss": "neg_log_loss",
    "brier": "neg_brier_score",
    "mcc": "matthews_corrcoef",
    "mse": "neg_mean_squared_error",
    "rmse": "neg_root_mean_squared_error",
    "mae": "neg_mean_absolute_error",
}
CLASSIFIERS = [
    DecisionTreeClassifier(random_state=0),
    RandomForestClassifier(4, random_state=0),
    LogisticRegression(max_iter=30),
    make_pipeline(StandardScaler(), LogisticRegression(C=1e4)),
    HistGradientBoostingClassifier(max_iter=5),
    GaussianNB(),
    KNeighborsClassifier(4),
    SGDClassifier("modified_huber", random_state=0),
    GridSearchCV(
        make_pipeline(StandardScaler(), GaussianNB()), {"gaussiannb__var_smoothing": [1e-9, 1]}
    ),
    SVC(),
    RidgeClassifier(),
    StackingClassifier([("bayes", GaussianNB())]),
]


def assert_equals_cross_validate(estimator, features, truth, metrics):
    scoring = {name: SCORERS.get(name, name) for name in metrics}
    with no_warnings():
        theirs = cross_validate(
            estimator, features, truth, cv=CV, scoring=scoring, error_score="raise"
        )
        ours = ev.resample(ev.Task(features, truth), estimator, CV).score(metrics)
    for name, scorer in scoring.items():
        defined = ours[name].notna()
        assert defined.any() or name in ("mcc", "precision")
        sign = -1 if scorer.startswith("neg_") else 1
        assert_close(ours[name][defined], sign * theirs[f"test_{name}"][defined])


@pytest.mark.parametrize(
    "estimator",
    [*CLASSIFIERS, DummyClassifier(), FixedThresholdClassifier(GaussianNB(), threshold=0.999)],
)
def test_two_classes(estimator):
    metrics = ["accuracy", "precision", "recall", "f1", "mcc", "roc_auc", "average_precision"]
    metrics += ["log_loss", "brier"] * hasattr(estimator, "predict_proba")
    assert_equals_cross_validate(estimator, *load_breast_cancer(return_X_y=True), metrics)


@pytest.mark.parametrize("estimator", CLASSIFIERS)
def test_three_named_classes(estimator):
    features, truth = load_wine(return_X_y=True, as_frame=True)
    metrics = ["accuracy", "f1_macro", "precision_weighted", "mcc", "average_precision"]
    metrics += ["log_loss", "roc_auc_ovr"] * hasattr(estimator, "predict_proba")
    assert_equals_cross_validate(estimator, features, truth.map({0: "c", 1: "a", 2: "b"}), metrics)


def test_regression():
    assert_equals_cross_validate(
        Ridge(), *load_diabetes(return_X_y=True), ["mse", "rmse", "mae", "r2"]
    )


def test_predictions_and_aggregates():
    task = ev.tsk("breast_cancer")
    model = make_pipeline(StandardScaler(), LogisticRegression())
    result = ev.resample(task, model, CV)
    prob = cross_val_predict(model, task.features(), task.truth(), cv=CV, method="predict_proba")
    frame = result.prediction().to_frame().sort_values("row_ids")
    assert list(frame) == ["row_ids", "truth", "response", "prob.benign", "prob.malignant"]
    assert_close(frame.iloc[:, 3:], prob)
    pooled = ev.metrics.average_precision(task.truth(), prob[:, 1], positive="malignant")
    assert_close(result.aggregate("average_precision", "micro")["average_precision"], pooled)
    assert_close(result.aggregate()["accuracy"], result.score()["accuracy"].mean())


def test_the_first_class_can_be_positive():
    features, truth = load_breast_cancer(return_X_y=True)
    metrics = ["recall", "average_precision", "roc_auc"]
    first = ev.resample(ev.Task(features, truth, positive=0), RidgeClassifier(), CV)
    flipped = ev.resample(ev.Task(features, 1 - truth), RidgeClassifier(), CV)
    assert_close(first.score(metrics), flipped.score(metrics))


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (DecisionTreeClassifier(), {"predict_proba": 4}),
        (LogisticRegression(), {"decision_function": 4, "predict_proba": 4}),
        (type("Own", (GaussianNB,), {})(), {"predict_proba": 4, "predict": 4}),
    ],
)
def test_a_model_is_asked_as_little_as_a_right_answer_allows(estimator, expected):
    calls, names = Counter(), ("predict", "predict_proba", "decision_function", "transform")

    def count(frame, event, _):
        """Counts the calls that no other method of the model makes."""
        caller = frame.f_back.f_code
        is_nested = "sklearn" in caller.co_filename and caller.co_name.lstrip("_").startswith(names)
        is_of_labels = frame.f_code.co_qualname.startswith("LabelEncoder")
        if event == "call" and frame.f_code.co_name in names and not (is_nested or is_of_labels):
            calls[frame.f_code.co_name] += 1

    task, model = ev.tsk("breast_cancer"), make_pipeline(StandardScaler(), estimator)
    sys.setprofile(
        lambda frame, *rest: "sklearn" in frame.f_code.co_filename and count(frame, *rest)
    )
    try:
        result = ev.resample(task, ev.Learner(model), CV, seed=0, n_jobs=1)
    finally:
        sys.setprofile(None)
    result.score(["accuracy", "f1", "roc_auc", "log_loss", "brier"])
    # Each fold transforms once to train and once to predict.
    assert calls == expected | {"transform": 8}


def test_weights_reach_every_step():
    features, truth = load_diabetes(return_X_y=True)
    weights = np.arange(len(truth)) % 5
    model = make_pipeline(StandardScaler(), Ridge(50))
    result = ev.resample(ev.Task(features, truth, weights=weights), model, CV)
    train, test = result.resampling.train_set(0), result.resampling.test_set(0)
    model.fit(
        features[train],
        truth[train],
        standardscaler__sample_weight=weights[train],
        ridge__sample_weight=weights[train],
    )
    assert_close(
        result.score("r2")["r2"][0], model.score(features[test], truth[test], weights[test])
    )
    with pytest.raises(ValueError, match="use_weights='score'"):
        ev.resample(ev.Task(features, truth > 100, weights=weights), KNeighborsClassifier(), CV)


@pytest.mark.parametrize("case", reference("mlr3_resample")["cases"], ids=lambda case: case["name"])
def test_featureless_learners_predict_as_in_mlr3(case):
    target = case["target"]
    task = ev.Task(np.zeros((len(target), 1)), target, weights=case.get("weights_learner"))
    learner = ev.lrn(case["learner"], **case["learner_params"])
    for train, test, want in zip(
        case["train_sets"],
        case["test_sets"],
        case["constant_prediction_per_iteration"],
        strict=True,
    ):
        with no_warnings():
            prediction = learner.train(task, train).predict(task, test)
        if "prob" in want:
            assert set(prediction.response) == {want["response"]}
            assert_close(
                prediction.prob[0], np.array(want["prob"])[np.argsort(case["class_names"])]
            )
        else:
            assert_close(prediction.response, [want["response"]] * len(test))
        assert learner.selected_features() == []


def test_rpart_has_rparts_sizes():
    task = ev.tsk("iris")
    assert (
        ev.lrn("regr.rpart").get_params().items()
        >= {"min_samples_split": 20, "min_samples_leaf": 7, "max_depth": 30}.items()
    )
    stump = ev.lrn("classif.rpart", maxdepth=1).train(task, seed=0)
    assert stump.selected_features() in (["petal length (cm)"], ["petal width (cm)"])


def test_a_precomputed_kernel():
    features, truth = load_wine(return_X_y=True)
    assert_equals_cross_validate(
        SVC(kernel="precomputed"), np.corrcoef(features), truth, ["accuracy"]
    )


def test_weights_reach_into_column_transformers_and_searches():
    features, truth = load_diabetes(return_X_y=True)
    weights = np.arange(len(truth)) % 5
    task = ev.Task(features, truth, weights=weights)
    model = make_pipeline(make_column_transformer((StandardScaler(), [0])), Ridge())
    scaler = ev.Learner(model).train(task).model[0].transformers_[0][1]
    assert_close(scaler.mean_[0], np.average(features[:, 0], weights=weights))
    bare = GridSearchCV(Ridge(), {"alpha": [1]}, scoring="r2").fit(
        features, truth, sample_weight=weights
    )
    search = GridSearchCV(make_pipeline(Ridge()), {"ridge__alpha": [1]}, scoring="r2")
    assert_close(ev.Learner(search).train(task).model.best_score_, bare.best_score_)


def test_an_explicit_fit_request_wins():
    features, truth = load_diabetes(return_X_y=True)
    task = ev.Task(features, truth, weights=np.arange(len(truth)) % 5)
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), Ridge())
        assert_close(ev.Learner(model).train(task).model[0].mean_, features.mean(axis=0))


class Plain:
    def fit(self, features, truth):
        self.shares_ = np.unique(truth, return_counts=True)[1] / len(truth)

    def predict(self, features):
        return np.ones(len(features), int)

    def predict_proba(self, features):
        return np.tile(self.shares_, (len(features), 1))


def test_a_plain_class_is_a_learner_unless_it_is_already_fitted():
    task, plain = ev.Task(*load_breast_cancer(return_X_y=True)), Plain()
    assert (
        ev.resample(task, plain, CV)
        .score("brier")
        .equals(ev.resample(task, DummyClassifier(), CV).score("brier"))
    )
    plain.fit(None, task.truth())
    with pytest.raises(ValueError, match="already fitted"):
        ev.resample(task, plain, CV)
