"""The searches and functions of scikit-learn's interface share work, and keep its scores."""

import warnings

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn import model_selection as selection
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

import evaluable as ev
from support import assert_close

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 4))
Y = (X[:, 0] + RNG.normal(size=90) > 0) * 1
TREES = {"n_estimators": [2, 4, 7]}
SEARCHES = [
    (RandomForestClassifier(random_state=0), TREES),
    (LGBMClassifier(verbose=-1, n_jobs=1, min_child_samples=3), TREES),
    (XGBClassifier(n_jobs=1), TREES),
    (KNeighborsClassifier(), {"n_neighbors": [1, 4, 7]}),
    (RidgeClassifier(), {"alpha": [0.1, 10, 1000]}),
]


def mean_margin(model, X, y):
    return float(np.mean(model.predict(X[:7]) == y[:7]) + model[0].mean_[0])


@pytest.mark.parametrize(
    "scoring", [None, ["roc_auc", "f1"], mean_margin], ids=["default", "names", "function"]
)
@pytest.mark.parametrize(("model", "grid"), SEARCHES, ids=lambda it: type(it).__name__)
def test_a_search_has_scikit_learns_scores(model, grid, scoring):
    pipeline = Pipeline([("scaler", StandardScaler()), ("model", model)])
    grid = {f"model__{name}": values for name, values in grid.items()}
    # The last test set lacks a class, for which scikit-learn's own scorers answer.
    cv = [*selection.KFold(2).split(X), (np.arange(40, 90), np.flatnonzero(Y[:40]))]
    options = {"cv": cv, "scoring": scoring, "refit": False, "return_train_score": True}
    with warnings.catch_warnings(action="ignore"):
        got, want = (
            kind(pipeline, grid, **options).fit(X, Y).cv_results_
            for kind in (ev.GridSearchCV, selection.GridSearchCV)
        )
    for key in (key for key in want if key.startswith("split")):
        assert_close(got[key], want[key], 1e-9)


def test_a_search_fits_only_the_largest_forest(monkeypatch):
    counts, fit = [], RandomForestClassifier.fit

    def counted(forest, *arguments, **keywords):
        counts.append(forest.n_estimators)
        return fit(forest, *arguments, **keywords)

    monkeypatch.setattr(RandomForestClassifier, "fit", counted)
    for share, want in ((True, [7, 7]), (False, [2, 4, 7, 2, 4, 7])):
        counts.clear()
        ev.GridSearchCV(RandomForestClassifier(), TREES, cv=2, refit=False, share=share).fit(X, Y)
        assert counts == want


def test_the_functions_tokenise_once_and_agree_to_the_last_bit():
    texts = [" ".join(f"w{at}" for at in RNG.zipf(1.4, 9) % 50 + y) for y in Y]
    seen = []
    first = TfidfVectorizer(preprocessor=lambda text: seen.append(text) or text, min_df=2)
    model = make_pipeline(first, LinearSVC(random_state=0))
    got = ev.cross_val_predict(model, texts, Y, method="decision_function")
    assert seen == texts
    want = selection.cross_val_predict(model, texts, Y, method="decision_function")
    np.testing.assert_array_equal(got, want)
    assert_close(ev.cross_val_score(model, texts, Y), selection.cross_val_score(model, texts, Y))
