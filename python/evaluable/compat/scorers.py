"""scikit-learn's `scoring=`. Wherever ours could differ from it, its own scorer answers."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from evaluable.learners.prediction import Prediction
from evaluable.libraries.base import Estimator, Sample
from evaluable.libraries.scikit_learn import estimators as scikit_learn
from evaluable.metrics.measure import Measure, msr
from evaluable.models.fitted import FittedModel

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


def _default_name(estimator: Any) -> str | None:
    """The scorer that its `score` amounts to."""
    while scikit_learn.is_pipeline(estimator):
        estimator = estimator.steps[-1][1]
    return scikit_learn.default_scoring(estimator)


def _as_number(value: Any) -> float:
    """Returns a scorer's value, which may come in an array of one element."""
    value = value.item() if hasattr(value, "item") and np.size(value) == 1 else value
    if not isinstance(value, Real):
        raise ValueError(f"scoring must return a number, not {value!r}")
    return float(value)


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
        self._task_type = scikit_learn.task_type_of(estimator)

    def score(
        self,
        estimator: Estimator,
        fresh_sample: Callable[[], Sample],
        on_error: Callable[[Exception], float],
    ) -> dict[str, float]:
        """Returns each scorer's value. Each call of the estimator gets its own `fresh_sample()`."""
        try:
            found = self._by_our_metrics(estimator, fresh_sample()) if self._ours else {}
        except Exception:
            # Its scorer meets the same error, and reports it in its own way.
            found = {}
        values: dict[str, Any] = {}
        for key, scorer in self.theirs.items():
            if key in found:
                values[key] = found[key]
                continue
            X, y = fresh_sample()[:2]
            try:
                value = scorer(estimator, X) if y is None else scorer(estimator, X, y)
            except Exception as error:
                value = on_error(error)
            values |= value if isinstance(value, dict) and len(self.theirs) == 1 else {key: value}
        return {key: _as_number(value) for key, value in values.items()}

    def _by_our_metrics(self, estimator: Estimator, sample: Sample) -> dict[str, float]:
        """Returns the values that are sure to equal those of scikit-learn's scorers."""
        y = np.asarray(sample.target)
        if y.ndim != 1 or self._task_type is None:
            return {}
        classes, suited = None, _OF_VALUES
        if self._task_type == "classif":
            classes = np.asarray(estimator.classes_)
            labels = classes.tolist()
            if set(y.tolist()) != set(labels):
                return {}
            suited = _OF_CLASSES | (_OF_TWO_CLASSES if len(labels) == 2 else set())
            suited = suited | (_OF_ZERO_AND_ONE if labels == [0, 1] else set())
        measures: list[Measure] = [each for name, each in self._ours.values() if name in suited]
        if not measures:
            return {}
        wanted = {measure.prediction_kind for measure in measures}
        outputs = FittedModel(estimator, self._task_type, classes).outputs(sample.features, wanted)
        # It clips float32 probabilities elsewhere, and rounds float32 sums.
        if any(each is not None and each.dtype == np.float32 for each in outputs.values()):
            measures = [each for each in measures if self._ours[each.id][0] not in _ROUNDED]
        if not measures:
            return {}
        response: Any = outputs.get("response")
        prob, score = outputs.get("prob"), outputs.get("score")
        prediction = Prediction(y, y, response, prob, score, None, classes)
        values, reasons = prediction.values_and_reasons(measures)
        return {
            key: -value if self._ours[key][0].startswith("neg_") else value
            for key, value in values.items()
            if key not in reasons
        }
