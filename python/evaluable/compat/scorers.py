"""scikit-learn's `scoring=`. Wherever ours could differ from it, its own scorer answers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evaluable.metrics.measure import Measure, msr
from evaluable.models import inspection, outputs
from evaluable.models.prediction import Prediction

_AVERAGED = [
    f"{name}_{average}"
    for name in ("f1", "precision", "recall", "jaccard")
    for average in ("macro", "micro", "weighted")
]
_OF_CLASSES = {"accuracy", "balanced_accuracy", "matthews_corrcoef", "neg_log_loss", *_AVERAGED}
_OF_TWO_CLASSES = {"roc_auc"}
_OF_ZERO_AND_ONE = {"average_precision", "f1", "jaccard", "neg_brier_score", "precision", "recall"}
_OF_VALUES = {
    "explained_variance",
    "neg_max_error",
    "neg_mean_absolute_error",
    "neg_mean_absolute_percentage_error",
    "neg_mean_squared_error",
    "neg_median_absolute_error",
    "neg_root_mean_squared_error",
    "r2",
}
_ROUNDED = {"roc_auc", "average_precision", "neg_log_loss", "neg_brier_score", *_OF_VALUES}
_OWN_SCORE = {"ClassifierMixin.score": "accuracy", "RegressorMixin.score": "r2"}


def _default_name(estimator: Any) -> str | None:
    """The scorer that its `score` amounts to."""
    while inspection.sklearn_name(estimator) == "Pipeline":
        estimator = estimator.steps[-1][1]
    return _OWN_SCORE.get(getattr(getattr(type(estimator), "score", None), "__qualname__", ""))


class Scorers:
    """The scorers of one call.

    Attributes:
        theirs: scikit-learn's scorer for each key. A single one has the key "score".
    """

    def __init__(self, estimator: Any, scoring: Any) -> None:
        from sklearn.metrics import check_scoring

        is_several = isinstance(scoring, list | tuple | set | dict)
        if is_several:
            check_scoring(estimator, scoring)
            named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
        else:
            named = {"score": scoring}
        self.theirs = {key: check_scoring(estimator, each) for key, each in named.items()}
        names = {
            key: _default_name(estimator) if each is None else each for key, each in named.items()
        }
        known = _OF_CLASSES | _OF_TWO_CLASSES | _OF_ZERO_AND_ONE | _OF_VALUES
        self._ours = {
            key: (name, msr(name.removeprefix("neg_").removesuffix("_score"), id=key))
            for key, name in names.items()
            if isinstance(name, str) and name in known
        }
        self._task_type = inspection.task_type_of(estimator)

    def score(
        self, model: Any, X: Any, y: Any, on_error: Callable[[Exception], float]
    ) -> dict[str, Any]:
        try:
            found = self._quickly(model, X, np.asarray(y)) if self._ours and y is not None else {}
        except Exception:
            # Its scorer meets the same error, and reports it in its own way.
            found = {}
        values: dict[str, Any] = {}
        for key, scorer in self.theirs.items():
            try:
                value = (
                    found[key]
                    if key in found
                    else scorer(model, X)
                    if y is None
                    else scorer(model, X, y)
                )
            except Exception as error:
                value = on_error(error)
            values |= value if isinstance(value, dict) and len(self.theirs) == 1 else {key: value}
        return values

    def _quickly(self, model: Any, X: Any, y: Any) -> dict[str, float]:
        if y.ndim != 1 or self._task_type is None:
            return {}
        classes, suited = None, _OF_VALUES
        if self._task_type == "classif":
            classes = np.asarray(model.classes_)
            labels = classes.tolist()
            if set(y.tolist()) != set(labels):
                return {}
            suited = (
                _OF_CLASSES
                | (_OF_TWO_CLASSES if len(labels) == 2 else set())
                | (_OF_ZERO_AND_ONE if labels == [0, 1] else set())
            )
        measures: list[Measure] = [
            measure for name, measure in self._ours.values() if name in suited
        ]
        if not measures:
            return {}
        if classes is None:
            given = {"response": np.asarray(model.predict(X))}
        else:
            given = outputs.classifier_outputs(
                model, X, classes, classes, {m._reads() for m in measures}
            )
        # It clips float32 probabilities elsewhere, and rounds float32 sums.
        if any(each is not None and each.dtype == np.float32 for each in given.values()):
            measures = [m for m in measures if self._ours[m.id][0] not in _ROUNDED]
        if not measures:
            return {}
        response: Any = given.get("response")
        values, reasons = Prediction(
            y, y, response, given.get("prob"), given.get("score"), None, classes
        )._score(measures)
        signs = {key: -1 if name.startswith("neg_") else 1 for key, (name, _) in self._ours.items()}
        return {key: signs[key] * value for key, value in values.items() if key not in reasons}
