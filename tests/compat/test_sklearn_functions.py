"""`cross_validate` and its kin return what scikit-learn's do."""

import inspect

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics as sk
from sklearn import model_selection as theirs
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import evaluable as ev
from evaluable.compat import scorers
from support import assert_close, classification, no_warnings, weights_for

THREE, X = classification(60, 3)
TWO, VALUES, WEIGHTS = THREE % 2, X[:, 0] + THREE, weights_for(60)
LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression())
OF_CLASSES = sorted(
    scorers._OF_CLASSES | scorers._OF_TWO_CLASSES | scorers._OF_ZERO_AND_ONE | {"roc_auc_ovr"}
)


def assert_alike(model, *data, **options):
    with no_warnings():
        ours, want = (module.cross_validate(model, *data, **options) for module in (ev, theirs))
    assert list(ours) == list(want)
    for key in want:
        if key.startswith(("test_", "train_")):
            np.testing.assert_allclose(ours[key], want[key], 1e-12, 1e-12, err_msg=key)
    return ours, want


@pytest.mark.parametrize("name", ["cross_validate", "cross_val_score", "cross_val_predict"])
def test_the_signatures_are_the_same(name):
    def described(module):
        return [
            (p.name, p.kind, repr(p.default))
            for p in inspect.signature(getattr(module, name)).parameters.values()
        ]

    assert described(ev) == described(theirs)


@pytest.mark.parametrize("model", [LOGISTIC, GaussianNB(), SVC(), DummyClassifier()], ids=str)
@pytest.mark.parametrize(
    ("y", "cv"),
    [
        (TWO, 2),
        (TWO > 0, 2),
        (THREE, 2),
        (np.array(["b", "a"])[TWO], 2),
        (TWO + 1, 2),
        (np.sort(TWO), theirs.KFold(3)),
    ],
    ids=["0/1", "bool", "three", "text", "1/2", "folds that lack a class"],
)
def test_scores_of_classifiers_undefined_ones_too(model, y, cv):
    found = {}
    with no_warnings():
        ours = ev.cross_validate(model, X, y, cv=cv, scoring=OF_CLASSES)
        for name in OF_CLASSES:
            found[name] = theirs.cross_val_score(model, X, y, cv=cv, scoring=name)
    for name, want in found.items():
        np.testing.assert_allclose(ours[f"test_{name}"], want, 1e-12, 1e-12, err_msg=name)


@pytest.mark.parametrize(
    "y",
    [VALUES, np.ones(60), np.column_stack([VALUES, THREE]), VALUES.tolist()],
    ids=["values", "constant", "two outputs", "list"],
)
@pytest.mark.parametrize(
    "table", [np.asarray, pd.DataFrame, sparse.coo_matrix, np.float32, np.ndarray.tolist]
)
def test_scores_of_regressors(table, y):
    assert_alike(
        Ridge(),
        table(X),
        y,
        cv=2,
        scoring=sorted(scorers._OF_VALUES - {"neg_max_error"}),
        return_train_score=True,
    )


@pytest.mark.parametrize(
    ("model", "data", "options"),
    [
        (LOGISTIC, (X, THREE), {"n_jobs": 2}),
        (Ridge(), (X, VALUES), {"cv": theirs.LeaveOneOut(), "scoring": "neg_max_error"}),
        (Ridge(), (X, VALUES), {"params": {"sample_weight": WEIGHTS}}),
        (Ridge(), (X, VALUES), {"cv": theirs.GroupKFold(3), "groups": THREE}),
        (Ridge(), (X, VALUES), {"cv": ev.rsmp("cv", folds=3, seed=0)}),
        (KMeans(2, random_state=0), (X,), {}),
        (SVC(kernel="precomputed"), (X @ X.T, TWO), {}),
        (LOGISTIC, (X, TWO), {"scoring": {"a": "f1", "b": sk.make_scorer(sk.fbeta_score, beta=2)}}),
        (
            LOGISTIC,
            (X, TWO),
            {"scoring": lambda model, X, y: {"n": len(y), "s": model.score(X, y)}},
        ),
        (LOGISTIC, (X, TWO), {"verbose": 1}),
    ],
)
def test_other_options(model, data, options):
    ours, want = assert_alike(model, *data, **options, return_estimator=True, return_indices=True)
    assert len(ours["estimator"]) == len(want["estimator"])
    assert_close(ours["indices"]["test"][-1], want["indices"]["test"][-1])


def test_fits_that_fail():
    options = {"cv": theirs.KFold(3), "error_score": -1, "return_train_score": True}
    assert_alike(LOGISTIC, X, np.arange(60) > 45, **options)
    with pytest.warns(FitFailedWarning, match="1 fits failed"):
        ev.cross_validate(LOGISTIC, X, np.arange(60) > 45, **options)
    with pytest.raises(ValueError, match="All the 5 fits failed"):
        ev.cross_val_score(LogisticRegression(), X * np.nan, TWO)
    with pytest.raises(ValueError, match="NaN"):
        ev.cross_val_score(LogisticRegression(), X * np.nan, TWO, error_score="raise")


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
@pytest.mark.parametrize(
    "y", [np.array(list("cab"))[THREE], TWO, np.append(THREE[1:], 3)], ids=["text", "two", "rare"]
)
def test_out_of_fold_predictions(method, y):
    with no_warnings():
        ours, want = (
            module.cross_val_predict(LOGISTIC, X, y, method=method) for module in (ev, theirs)
        )
    np.testing.assert_array_equal(ours, want, strict=True)
    with pytest.raises(ValueError, match="partitions"):
        ev.cross_val_predict(LOGISTIC, X, y, cv=theirs.ShuffleSplit(2))
