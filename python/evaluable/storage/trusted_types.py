"""Which types a stored estimator may use."""

import importlib
from collections.abc import Iterable
from typing import Any

from evaluable._checks import extra

# Parts of fitted estimators that skops does not list. They compute, and reach nothing outside.
_INERT_MODULES = {
    "sklearn._loss.link",
    "sklearn._loss.loss",
    "sklearn.calibration",
    "sklearn.compose._column_transformer",
    "sklearn.ensemble._hist_gradient_boosting.predictor",
    "sklearn.feature_selection._mutual_info",
    "sklearn.feature_selection._univariate_selection",
    "sklearn.gaussian_process._gpc",
    "sklearn.gaussian_process.kernels",
    "sklearn.metrics._classification",
    "sklearn.metrics._dist_metrics",
    "sklearn.metrics._ranking",
    "sklearn.metrics._regression",
    "sklearn.metrics._scorer",
    "sklearn.model_selection._split",
    "sklearn.neighbors._ball_tree",
    "sklearn.neighbors._kd_tree",
    "sklearn.neural_network._stochastic_optimizers",
    "sklearn.tree._tree",
}
_INERT_TYPES = {
    "builtins.object",
    "collections.OrderedDict",
    "evaluable.compat.search.GridSearchCV",
    "evaluable.compat.search.RandomizedSearchCV",
    "evaluable.libraries.scikit_learn.scorers.InnerScorer",
    "evaluable.models.featureless.FeaturelessClassifier",
    "evaluable.models.featureless.FeaturelessRegressor",
    "numpy.dtype",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
}
# Trusted once the caller has shown an estimator from their library.
_BOOSTERS = {"lightgbm": "lightgbm.basic.Booster", "xgboost": "xgboost.core.Booster"}


def _is_inert(name: str) -> bool:
    """Only what a module defines counts, and not what it imports."""
    module, _, attribute = name.rpartition(".")
    if module not in _INERT_MODULES:
        return name in _INERT_TYPES
    return (
        getattr(getattr(importlib.import_module(module), attribute, None), "__module__", None)
        == module
    )


def load_estimator(path: str, trusted: Iterable[str], own: Iterable[Any]) -> Any:
    """`own` are objects that the caller made, whose classes are trusted too."""
    skops = extra("skops.io", "checkpoints")
    known = {f"{type(each).__module__}.{type(each).__qualname__}" for each in own}
    known |= {_BOOSTERS.get(name.partition(".")[0], name) for name in known} | set(trusted)
    used = skops.get_untrusted_types(file=path)
    if unknown := [name for name in used if name not in known and not _is_inert(name)]:
        raise ValueError(
            f"{path} uses {', '.join(unknown)}, which could run code; if you trust it, pass "
            f"load=lambda path: ev.load_checkpoint(path, trusted={unknown})"
        )
    return skops.load(path, trusted=used)
