"""Every interface takes the same models, and gives each call fresh rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics as sk
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import OneClassSVM
from xgboost import XGBClassifier

import evaluable as ev
from support import assert_close, needs_catboost, no_warnings, pl

RNG = np.random.default_rng(0)
X = RNG.normal(5, 2, size=(90, 3))
Y = (X + RNG.normal(size=X.shape) > 5).astype(int)
TRAIN, TEST = np.arange(60), np.arange(60, 90)


def through_every_interface(model, X, y, metric, scoring=None):
    """The score on the test rows from `resample`, `Evaluator`, a scorer and `cross_validate`."""
    task = ev.Task(X, y)
    result = ev.resample(task, model, [(TRAIN, TEST)], store_models=True)
    fitted, rows = result.learners[0].model, task.features(TEST)
    return [
        result.aggregate(metric)[metric],
        ev.Evaluator(fitted).evaluate(rows, y[TEST], metrics=[metric])[metric],
        ev.Evaluator(result.learners[0]).evaluate(rows, y[TEST], metrics=[metric])[metric],
        abs(ev.msr(metric).scorer()(fitted, rows, y[TEST])),
        *np.abs(ev.cross_val_score(model, X, y, cv=[(TRAIN, TEST)], scoring=scoring or metric)),
    ]


class Shifting(ClassifierMixin, BaseEstimator):
    """Each of its methods subtracts 5 from the rows that it is given."""

    def shifted(self, X):
        values = X.data if sparse.issparse(X) else X
        values -= 5
        return X

    def fit(self, X, y):
        self.inner_ = LogisticRegression().fit(self.shifted(X), y)
        self.classes_ = self.inner_.classes_
        return self

    def predict(self, X):
        return self.inner_.predict(self.shifted(X))

    def predict_proba(self, X):
        return self.inner_.predict_proba(self.shifted(X))

    def decision_function(self, X):
        return self.inner_.decision_function(self.shifted(X))


@pytest.mark.parametrize("table", [np.array, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize(
    "wrap", [lambda model: model, lambda model: make_pipeline("passthrough", model)]
)
def test_a_model_that_changes_its_input(table, wrap):
    given, y = table(X.copy()), Y[:, 0]
    plain = LogisticRegression().fit(X[TRAIN] - 5, y[TRAIN])
    for metric, scoring, want in (
        ("accuracy", None, plain.score(X[TEST] - 5, y[TEST])),
        ("log_loss", "neg_log_loss", sk.log_loss(y[TEST], plain.predict_proba(X[TEST] - 5))),
    ):
        assert_close(
            through_every_interface(wrap(Shifting()), given, y, metric, scoring), [want] * 5, 1e-9
        )
    ev.Evaluator(Shifting().fit(table(X.copy()), y)).evaluate(given, y, batch_size=32)
    assert ((given.toarray() if sparse.issparse(given) else np.asarray(given)) == X).all()


def test_all_rows_of_a_frame_in_their_order_are_copied_too():
    frame = pd.DataFrame(X[:, :2].copy())
    model = make_pipeline(StandardScaler(copy=False), Ridge())
    ev.Learner(model).train(ev.Task(frame, X[:, 2])).predict(frame)
    assert (frame.to_numpy() == X[:, :2]).all()


def test_samples_that_are_dicts_are_copied():
    def popping(samples):
        return [{"x": sample.pop("x")} for sample in samples]

    samples = [{"x": value} for value in X[:, 0]]
    model = make_pipeline(FunctionTransformer(popping), DictVectorizer(), LogisticRegression())
    ev.resample(ev.Task(samples, Y[:, 0]), model, 3)
    assert samples == [{"x": value} for value in X[:, 0]]


def test_a_callable_that_changes_its_batches():
    def model(batch):
        batch["x"] *= 2
        return batch["x"]

    batches = [({"x": np.arange(3.0)}, np.arange(3.0) * 2)]
    for _ in range(2):
        assert ev.Evaluator(model).evaluate(input_fn=batches, metrics=["mse"])["mse"] == 0


def test_a_replaced_predict_is_called(monkeypatch):
    monkeypatch.setattr(LogisticRegression, "predict", lambda self, X: np.ones(len(X), int))
    assert ev.resample(ev.Task(X, Y[:, 0]), LogisticRegression(), 3).prediction().response.all()


@pytest.mark.parametrize(
    "model", [IsolationForest(n_estimators=5, random_state=0), OneClassSVM()], ids=str
)
def test_outlier_detectors(model):
    y = np.where(np.abs(X - 5).max(axis=1) > 3, -1, 1)
    fitted = clone(model).fit(X[TRAIN])
    for metric, want in (
        ("roc_auc", sk.roc_auc_score(y[TEST], fitted.decision_function(X[TEST]))),
        ("f1", sk.f1_score(y[TEST], fitted.predict(X[TEST]))),
    ):
        assert_close(through_every_interface(model, X, y, metric), [want] * 5)
    # With 0 and 1 it is not known which of them marks an outlier.
    with pytest.raises(ValueError, match="predicts -1 for outliers"):
        ev.resample(ev.Task(X, y < 0), model, 3)
    with pytest.raises(ValueError, match=r"y holds 0, but the model's classes are \[-1, 1\]"):
        ev.Evaluator(fitted).evaluate(X, (y < 0) * 1)


@pytest.mark.parametrize(
    "model",
    [
        MLPClassifier((4,), max_iter=20, random_state=0),
        RidgeClassifier(),
        XGBClassifier(n_estimators=2, n_jobs=1),
        RandomForestClassifier(3, random_state=0),
        OneVsRestClassifier(LogisticRegression()),
        MultiOutputClassifier(LogisticRegression()),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("labels", [2, 3])
def test_multilabel_estimators(model, labels):
    y = Y[:, :labels]
    with no_warnings():
        fitted = clone(model).fit(X[TRAIN], y[TRAIN])
        for metric in ("f1_micro", "roc_auc"):
            if metric == "f1_micro":
                want = sk.f1_score(y[TEST], fitted.predict(X[TEST]), average="micro")
            else:
                scores = getattr(fitted, "predict_proba", None) or fitted.decision_function
                scores = scores(X[TEST])
                scores = np.array(scores)[:, :, 1].T if isinstance(scores, list) else scores
                want = sk.roc_auc_score(y[TEST], scores)
            # scikit-learn's own scorer takes some of these for classifiers of two classes.
            assert_close(
                through_every_interface(model, X, y, metric)[: 5 if metric == "f1_micro" else 4],
                [want] * (5 if metric == "f1_micro" else 4),
                1e-9,
            )


@pytest.mark.parametrize("model", [OneVsRestClassifier(LogisticRegression()), Ridge()], ids=str)
def test_a_result_of_several_targets_is_whole(model, tmp_path):
    frame = pd.DataFrame(np.column_stack([X, Y]), columns=list("abcxyz"))
    task = ev.Task(frame, ["x", "y", "z"])
    result = ev.resample(task, model, KFold(3))
    assert_close(result.prediction().response, cross_val_predict(model, X, Y, cv=KFold(3)))
    assert {"truth.2", "response.2"} <= set(result.prediction().to_frame())
    result.save(tmp_path / "saved")
    assert ev.load(tmp_path / "saved").aggregate() == result.aggregate()
    result.report(tmp_path / "report.html")
    baseline = ev.resample(
        task, ev.lrn(f"{result.task_type}.featureless"), [(TRAIN, TEST)]
    ).prediction()
    shares = baseline.response if baseline.prob is None else baseline.prob
    assert_close(shares[0], Y[TRAIN].mean(axis=0))


@needs_catboost
@pytest.mark.parametrize("labels", [("no", "yes"), (0, 1), (False, True)])
def test_catboost_with_categories(labels):
    from catboost import CatBoostClassifier

    def model():
        options = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
        return CatBoostClassifier(
            5, cat_features=["d"], class_weights=dict(zip(labels, (1, 2), strict=True)), **options
        )

    frame, y = (
        pd.DataFrame({"a": X[:, 0], "d": np.array(list("uvw"))[Y[:, 1:].sum(axis=1)]}),
        np.array(labels)[Y[:, 0]],
    )
    prob = model().fit(frame[:60], y[TRAIN]).predict_proba(frame[60:])
    for given in (model(), make_pipeline("passthrough", model())):
        for metric, want in (
            ("roc_auc", sk.roc_auc_score(y[TEST], prob[:, 1])),
            ("accuracy", np.mean(prob.argmax(axis=1) == Y[TEST, 0])),
        ):
            assert_close(through_every_interface(given, frame, y, metric), [want] * 5)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_a_learner_predicts_a_plain_table(table):
    columns = {"y": Y[:, 0], "a": X[:, 0], "b": X[:, 1], "w": np.ones(90)}
    task = ev.Task(table(columns), "y", weights="w")
    learner = ev.Learner(LogisticRegression()).train(task)
    want = learner.predict(task)
    for given in (task.features(), table(columns), table({name: columns[name] for name in "ba"})):
        got = learner.predict(given)
        assert (got.truth, got.response.tolist()) == (None, want.response.tolist())
        assert_close(got.prob, want.prob)
    assert list(got.to_frame()) == ["row_ids", "response", "prob.0", "prob.1"]
    with pytest.raises(ValueError, match="no truth"):
        got.score()


def test_a_learner_on_some_columns_of_an_array_predicts_either_layout():
    task = ev.Task(X, Y[:, 0], features=[2, 0])
    learner = ev.Learner(LogisticRegression()).train(task)
    for given in (X, X[:, [2, 0]]):
        assert_close(learner.predict(given).prob, learner.predict(task).prob)


def test_a_multilabel_result_has_an_interval_and_slices_by_a_tuple():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({("x", "a"): rng.normal(size=90), ("x", "b"): np.arange(90) % 2})
    task = ev.Task(frame, sparse.csr_array(rng.integers(2, size=(90, 3))))
    result = ev.resample(task, OneVsRestClassifier(LogisticRegression()), 3, seed=0)
    assert result.ci().loc["accuracy", "estimate"] == pytest.approx(result.aggregate()["accuracy"])
    for by in (("x", "b"), [("x", "b")]):
        assert result.slices("accuracy", by=by)["rows"].tolist() == [45, 45]
