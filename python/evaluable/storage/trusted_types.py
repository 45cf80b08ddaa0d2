"""Decides which classes and functions a stored estimator may use, and loads it."""

import importlib
from collections.abc import Iterable
from typing import Any

from evaluable._checks import extra

# Parts of fitted estimators that skops does not trust by default. They only compute.
_SAFE_MODULES = {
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
_SAFE_TYPES = {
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
# Trusted if the caller passes an estimator from the same library.
_BOOSTERS = {"lightgbm": "lightgbm.basic.Booster", "xgboost": "xgboost.core.Booster"}


def _is_safe(name: str) -> bool:
    """Returns whether a name is always trusted. What a safe module imports does not count."""
    module, _, attribute = name.rpartition(".")
    if module not in _SAFE_MODULES:
        return name in _SAFE_TYPES
    value = getattr(importlib.import_module(module), attribute, None)
    return getattr(value, "__module__", None) == module


def load_estimator(path: str, trusted: Iterable[str], own_objects: Iterable[Any]) -> Any:
    """Loads a skops file, trusting the names in `trusted` and the classes of `own_objects`."""
    skops = extra("skops.io")
    known = {f"{type(each).__module__}.{type(each).__qualname__}" for each in own_objects}
    known |= {_BOOSTERS.get(name.partition(".")[0], name) for name in known} | set(trusted)
    used = skops.get_untrusted_types(file=path)
    if unknown := [name for name in used if name not in known and not _is_safe(name)]:
        raise ValueError(
            f"{path} uses {', '.join(unknown)}, which could run code; if you trust it, read it "
            f"with ev.load_checkpoint(path, trusted={unknown}), or give the Evaluator "
            f"load=lambda path: ev.load_checkpoint(path, trusted={unknown})"
        )
    return skops.load(path, trusted=used)
