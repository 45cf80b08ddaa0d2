"""Every estimator that the conformance tests cover, in a small and quick form."""

import inspect
from importlib import import_module

import numpy as np
import pandas as pd
from imblearn import ensemble as imbalanced
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import is_classifier
from sklearn.utils import all_estimators
from xgboost import XGBClassifier, XGBRegressor

from support import IS_FREE_THREADED

_SMALL = {
    "Cs": 2,
    "alphas": None,
    "hidden_layer_sizes": (4,),
    "max_subpopulation": 50,
    "min_samples_leaf": 3,
    "n_components": 1,
    "n_estimators": 3,
    "radius": 50.0,
}
_FEW_ITERATIONS = ("HistGradient", "MLP")


def small(kind):
    """An estimator of this class with few trees, layers and iterations."""
    names = inspect.signature(kind).parameters
    params = {name: value for name, value in _SMALL.items() if name in names and value}
    if kind.__name__.startswith(_FEW_ITERATIONS):
        params["max_iter"] = 5
    if "alphas" in names and "Ridge" not in kind.__name__:
        params["alphas"] = 3
        params.pop("Cs", None)
    return kind(**params)


def _needs_arguments(kind):
    return any(p.default is p.empty for p in inspect.signature(kind).parameters.values())


def of_scikit_learn(kinds):
    """Each class that can be made without another estimator."""
    found = all_estimators(kinds)
    return {name: kind for name, kind in found if not _needs_arguments(kind)}


def _catboost(name):
    options = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return lambda: getattr(import_module("catboost"), name)(iterations=3, depth=2, **options)


_BOOSTED = {"n_estimators": 3, "n_jobs": 1}
PREDICTORS = {
    name: lambda kind=kind: small(kind)
    for name, kind in of_scikit_learn(["classifier", "regressor"]).items()
    if name not in ("SelfTrainingClassifier",)
} | {
    "LGBMClassifier": lambda: LGBMClassifier(min_child_samples=3, verbose=-1, **_BOOSTED),
    "LGBMRegressor": lambda: LGBMRegressor(min_child_samples=3, verbose=-1, **_BOOSTED),
    "XGBClassifier": lambda: XGBClassifier(scale_pos_weight=3, **_BOOSTED),
    "XGBRegressor": lambda: XGBRegressor(**_BOOSTED),
    "BalancedBaggingClassifier": lambda: imbalanced.BalancedBaggingClassifier(n_estimators=2),
    "BalancedRandomForestClassifier": lambda: imbalanced.BalancedRandomForestClassifier(3),
    "EasyEnsembleClassifier": lambda: imbalanced.EasyEnsembleClassifier(1),
    "RUSBoostClassifier": lambda: imbalanced.RUSBoostClassifier(n_estimators=3),
}
if not IS_FREE_THREADED:
    PREDICTORS |= {name: _catboost(name) for name in ("CatBoostClassifier", "CatBoostRegressor")}


def data_for(estimator, rows=90):
    """Positive features, and a target that suits the estimator: 0 and 1, or positive values."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        rng.integers(1, 5, size=(rows, 3)) + rng.random((rows, 3)), columns=list("abc")
    )
    signal = X["a"].to_numpy() + rng.normal(size=rows)
    if is_classifier(estimator):
        return X, (signal > 3.3).astype(int)
    y = np.exp(signal / 4)
    return X, np.column_stack([y, y[::-1]]) if "MultiTask" in type(estimator).__name__ else y
