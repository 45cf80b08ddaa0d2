"""What `libraries/` assumes, tested against each library itself."""

import inspect
import pickle

import joblib
import numpy as np
import pytest
from imblearn.utils.testing import all_estimators as all_of_imbalanced_learn
from sklearn import feature_selection, model_selection
from sklearn.base import is_classifier
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import all_estimators

from estimators import PREDICTORS, data_for, of_scikit_learn, small
from evaluable.libraries import imbalanced_learn, registry
from evaluable.libraries.base import Sample
from evaluable.libraries.scikit_learn import estimators, outputs, splitters
from evaluable.models.specification import Specification
from support import assert_close, no_warnings

TRANSFORMERS = {
    name: lambda kind=kind: small(kind) for name, kind in of_scikit_learn("transformer").items()
}
SELECTORS = {
    name: lambda name=name: feature_selection.SelectKBest(getattr(feature_selection, name), k=1)
    for name in (
        "chi2",
        "f_classif",
        "f_regression",
        "mutual_info_classif",
        "mutual_info_regression",
    )
}
EVERYTHING = PREDICTORS | TRANSFORMERS | SELECTORS


def state_of_numpy():
    return pickle.dumps(np.random.get_state())  # noqa: NPY002


def test_what_is_said_to_keep_to_its_seed_draws_from_no_global_generator():
    drawing, fitted = set(), 0
    for name, make in EVERYTHING.items():
        with no_warnings():
            specification = Specification.of(make())
            # Some solvers that draw are used only from 200 rows on.
            X, y = data_for(specification.estimator, 210)
            estimator, before = specification.new_estimator(seed=1), state_of_numpy()
            try:
                y = y if name in PREDICTORS else y > np.median(y)
                estimator.fit_transform(X, y) if name not in PREDICTORS else estimator.fit(
                    X, y
                ).predict(X)
            except TypeError, ValueError, AttributeError:
                continue  # it is for texts, images or kernels
        fitted += 1
        if state_of_numpy() != before and not specification.may_draw_globally:
            drawing.add(name)
    assert drawing == set()
    assert fitted > 150


@pytest.mark.parametrize("solver", ["lbfgs", "newton-cg", "newton-cholesky", "sag", "liblinear"])
def test_a_seed_is_left_unset_only_where_nothing_is_drawn(solver):
    X, y = make_classification(random_state=0)
    plain = LogisticRegression(solver=solver)
    searched = model_selection.GridSearchCV(LogisticRegression(), {"solver": [solver]})
    before = state_of_numpy()
    with no_warnings():
        for model in (plain, searched):
            Specification.of(model).new_estimator(seed=1).fit(X, y)
    assert state_of_numpy() == before


@pytest.mark.parametrize("name", EVERYTHING)
def test_the_quick_copy_is_a_clone(name):
    with no_warnings():
        original = make_pipeline(StandardScaler(), EVERYTHING[name]())
        copy = Specification.of(original).unfitted_copy()
        assert joblib.hash(copy) == joblib.hash(registry.unfitted_copy(original))
    assert not set(map(id, registry.parts_of(copy))) & set(map(id, registry.parts_of(original)))


@pytest.mark.parametrize("name", sorted(outputs.LARGEST_PROBABILITY | outputs.LARGEST_IF_CLEAR))
@pytest.mark.parametrize("classes", [2, 3])
def test_a_derived_prediction_is_what_predict_gives(name, classes):
    X, y = make_classification(
        120, 4, n_informative=4, n_redundant=0, n_classes=classes, random_state=0
    )
    X = np.abs(X * 2).round() if name.endswith("NB") else X
    with no_warnings():
        model = PREDICTORS[name]().fit(X, y)
    derived = 0
    for method in ("predict_proba", "decision_function"):
        for rows in np.split(X, 30) if hasattr(model, method) else ():
            values = getattr(model, method)(rows)
            values = np.column_stack([-values, values]) if values.ndim == 1 else values
            given = (values, None) if method == "predict_proba" else (None, values)
            if (columns := outputs.predicted_columns(model, *given)) is not None:
                derived += 1
                assert columns.tolist() == model.predict(rows).tolist()
    assert derived > 0


@pytest.mark.parametrize("name", PREDICTORS)
def test_the_default_scorer_is_what_score_gives(name):
    with no_warnings():
        model = PREDICTORS[name]()
        X, y = data_for(model)
        scoring = registry.library_for(model).default_scoring(model)
        if name == "IsotonicRegression":
            X = X["a"]
        assert scoring in (None, "accuracy" if is_classifier(model) else "r2")
        if scoring is not None:
            assert_close(model.fit(X, y).score(X, y), get_scorer(scoring)(model, X, y), 1e-9)


def test_the_classes_that_are_named_exist():
    known = dict(all_estimators()).keys() | vars(feature_selection).keys() | {"BaseLibSVM"}
    known |= {"HalvingGridSearchCV", "HalvingRandomSearchCV", *get_scorer_names()}
    named = [
        value
        for name, value in vars(estimators).items()
        if name.isupper() and isinstance(value, set)
    ]
    assert len(named) >= 6
    assert set().union(*named, estimators._CELLS_WORTH_THREADS) <= known


def test_the_splitters_that_take_groups():
    kinds = [kind for kind in vars(model_selection).values() if hasattr(kind, "get_n_splits")]
    asking = {
        kind.__name__
        for kind in kinds
        if not inspect.isabstract(kind)
        and kind.__new__(kind).get_metadata_routing().split.requests.get("groups") is True
    }
    assert asking == splitters.GROUP_SPLITTERS


@pytest.mark.parametrize(
    "kind",
    [kind for _, kind in all_of_imbalanced_learn() if "sample_indices_" in (kind.__doc__ or "")],
    ids=lambda kind: kind.__name__,
)
def test_a_samplers_indices_are_those_of_the_rows_that_it_returns(kind):
    X, y = make_classification(120, 4, weights=[0.7], flip_y=0.1, random_state=0)
    with no_warnings():
        found = imbalanced_learn.resampled(kind(), Sample(X, y, X[:, 0], np.arange(120)), {})
    assert found.weights.tolist() == found.features[:, 0].tolist()
    assert (X[found.row_ids] == found.features).all()


def test_the_warning_that_threads_provoke_is_known_by_its_text():
    from sklearn.utils.parallel import delayed

    from evaluable.libraries.scikit_learn.estimators import is_warning_of_a_race

    function, *_ = delayed(int)()
    with pytest.warns(UserWarning, match="delayed") as caught:
        function()
    assert is_warning_of_a_race(str(caught[0].message))
