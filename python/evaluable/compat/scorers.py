"""Implements scikit-learn's `scoring=`.

Our faster metrics replace the scorers that they are sure to equal. Wherever the two could differ,
scikit-learn's own scorer is used.
"""

import copy
from collections.abc import Callable
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from evaluable.compat.split_rows import SplitRows
from evaluable.inference.samples import Sample
from evaluable.learners.prediction import Prediction, scoring_arguments, values_and_reasons
from evaluable.libraries import registry
from evaluable.libraries.base import Estimator
from evaluable.libraries.scikit_learn import estimators as scikit_learn
from evaluable.libraries.scikit_learn.scorers import is_given_weights
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import Measure, msr
from evaluable.models.fitted import FittedModel
from evaluable.sharing.fits import LastStep

_AVERAGED = [
    f"{name}_{average}"
    for name in ("f1", "precision", "recall", "jaccard")
    for average in ("macro", "micro", "weighted")
]
# The scorers that we can replace, by the target that they need.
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
_DIFFERENT_IN_FLOAT32 = {
    "roc_auc",
    "average_precision",
    "neg_log_loss",
    "neg_brier_score",
    *_OF_VALUES,
}
_NOT_WITH_WEIGHTS = {"neg_max_error", "neg_median_absolute_error"}
_KNOWN = _OF_CLASSES | _OF_TWO_CLASSES | _OF_ZERO_AND_ONE | _OF_VALUES


def default_name(estimator: Any) -> str | None:
    """Returns the name of the scorer that equals the estimator's `score`, if one is known to."""
    while registry.is_pipeline(estimator):
        estimator = estimator.steps[-1][1]
    return registry.library_for(estimator).default_scoring(estimator)


def _as_number(value: Any) -> float:
    """Returns a scorer's value, which may come in an array of one element."""
    value = value.item() if hasattr(value, "item") and np.size(value) == 1 else value
    if not isinstance(value, Real):
        raise ValueError(f"scoring must return a number, not {value!r}")
    return float(value)


class _Replacement(NamedTuple):
    """The name of one of scikit-learn's scorers, and our metric that replaces it."""

    name: str
    measure: Measure


class Scores(NamedTuple):
    """One model's scores on the training or the test rows of a split.

    Attributes:
        values: The scores by key. A single scorer has the key "score", unless it returns a dict.
        are_named: Whether the user chose the keys.
        influences: In a race, how far each row or group moves the deciding loss, if that is known.
    """

    values: dict[str, float]
    are_named: bool
    influences: Floats | None = None


class Scorers:
    """The scorers of one call, for one estimator.

    Attributes:
        sklearn_scorers: scikit-learn's scorer for each key. A single scorer has the key "score".
        is_several: Whether `scoring` was a collection.
        weighted: The keys of the scorers that get the rows' weights.
    """

    def __init__(self, estimator: Any, scoring: Any, has_weights: bool = False) -> None:
        from sklearn.metrics import check_scoring

        self.is_several = isinstance(scoring, list | tuple | set | dict)
        if self.is_several:
            check_scoring(estimator, scoring)
            named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
        else:
            named = {"score": scoring}
        self._scoring_by_key = named
        self.sklearn_scorers = {key: check_scoring(estimator, each) for key, each in named.items()}
        self.weighted = {
            key
            for key, scorer in self.sklearn_scorers.items()
            if has_weights and is_given_weights(scorer)
        }
        self.adapt_to(estimator)

    def for_candidate(self, estimator: Any) -> Self:
        """Returns a copy for another estimator, whose type or `score` method may differ."""
        twin = copy.copy(self)
        twin.adapt_to(estimator)
        return twin

    def adapt_to(self, estimator: Any) -> None:
        """Decides which scorers our metrics replace for this estimator."""
        self._task_type = scikit_learn.task_type_of(estimator)
        self._replacements: dict[str, _Replacement] = {}
        if not self._task_type:
            return
        for key, each in self._scoring_by_key.items():
            name = default_name(estimator) if each is None else each
            if not isinstance(name, str) or name not in _KNOWN:
                continue
            if self.weighted and (key not in self.weighted or name in _NOT_WITH_WEIGHTS):
                continue
            if (name in _OF_VALUES) == (self._task_type == "regr"):
                measure = msr(name.removeprefix("neg_").removesuffix("_score"), id=key)
                self._replacements[key] = _Replacement(name, measure)

    @property
    def needs_estimator(self) -> bool:
        """Whether any scorer always calls the estimator itself, and not `FittedModel.outputs`."""
        return len(self._replacements) < len(self.sklearn_scorers)

    def model_of(self, estimator: Estimator) -> FittedModel:
        """Wraps a fitted estimator in the form that `Scorers.score` takes."""
        model = FittedModel(estimator, self._task_type)
        if self._replacements and self._task_type == "classif":
            # With several targets, the classes may be ragged. scikit-learn then scores.
            with suppress(AttributeError, ValueError):
                model.labels = np.asarray(estimator.classes_)
        return model

    def score(
        self,
        model: FittedModel,
        estimator: Any,
        part: SplitRows,
        on_error: Callable[[Exception], float],
        raced: str | None = None,
    ) -> Scores:
        """Returns the value of each scorer.

        Args:
            model: The fitted model for our metrics. After a shared fit, its last step with these
                rows.
            estimator: The same model for scikit-learn's scorers. Even if `needs_estimator` is
                false, those handle float32 outputs, several targets, a class that the training or
                test rows lack, undefined values and errors.
            part: The rows to score.
            on_error: Takes the error of a scorer that failed, and returns the score to use.
            raced: In a race, the key of the scorer whose influences are wanted.
        """
        found: dict[str, float] = {}
        influences = None
        # scikit-learn's scorer will meet the same error, and report it in its own way.
        with suppress(Exception):
            found, influences = self._by_our_metrics(model, part, raced)
        values: dict[str, Any] = {}
        for key in self.sklearn_scorers:
            try:
                value = found[key] if key in found else self._by_sklearn(key, estimator, part)
            except Exception as error:
                value = on_error(error)
            if isinstance(value, dict) and not self.is_several:
                return Scores({name: _as_number(each) for name, each in value.items()}, True)
            values[key] = _as_number(value)
        return Scores(values, self.is_several, influences)

    def _by_sklearn(self, key: str, estimator: Estimator, part: SplitRows) -> Any:
        X, y = part.features(), part.target()
        weights = {"sample_weight": part.sample_weight()} if key in self.weighted else {}
        arguments = (X,) if y is None else (X, y)
        return self.sklearn_scorers[key](estimator, *arguments, **weights)

    def _by_our_metrics(
        self, model: FittedModel, part: SplitRows, raced: str | None
    ) -> tuple[dict[str, float], Floats | None]:
        """Returns the scores that are sure to equal scikit-learn's, and the race's influences."""
        if not (measures := self._suited_measures(model, part)):
            return {}, None
        features = model.features() if isinstance(model, LastStep) else part.features()
        outputs = model.outputs(features, {each.prediction_kind for each in measures})
        # In float32, scikit-learn clips probabilities at other limits and rounds its sums.
        if any(each is not None and each.dtype == np.float32 for each in outputs.values()):
            measures = [
                each
                for each in measures
                if self._replacements[each.id].name not in _DIFFERENT_IN_FLOAT32
            ]
        if not measures:
            return {}, None
        response: Any = outputs.get("response")
        prob, score = outputs.get("prob"), outputs.get("score")
        prediction = Prediction(
            part.rows, part.truth, response, prob, score, part.weights, model.labels
        )
        values, reasons = values_and_reasons(prediction, measures)
        found = {
            key: -value if self._replacements[key].name.startswith("neg_") else value
            for key, value in values.items()
            if key not in reasons
        }
        if raced is None or raced not in found:
            return found, None
        return found, _influences_on_loss(*self._replacements[raced], prediction, part)

    def _suited_measures(self, model: FittedModel, part: SplitRows) -> list[Measure]:
        """Returns those of our metrics that agree with scikit-learn on these labels and weights."""
        if not self._replacements or part.truth.ndim != 1:
            return []
        weights = part.weights
        if weights is not None and (weights.dtype == np.float32 or weights.ndim != 1):
            return []
        suited = _OF_VALUES
        if self._task_type == "classif":
            if model.labels is None:
                return []
            labels = model.labels.tolist()
            if part.labels != set(labels):
                return []
            suited = set(_OF_CLASSES)
            if len(labels) == 2:
                suited |= _OF_TWO_CLASSES
            if labels == [0, 1]:
                suited |= _OF_ZERO_AND_ONE
        return [measure for name, measure in self._replacements.values() if name in suited]


def _influences_on_loss(
    name: str, measure: Measure, prediction: Prediction, part: SplitRows
) -> Floats | None:
    """Returns how far each row or group moves the negated score, if that has a closed form."""
    classes, positive, given = scoring_arguments(prediction)
    of_rows, count = (None, None) if part.units is None else (part.units.of_rows, part.units.count)
    sample = Sample([measure], part.truth, given, of_rows, classes, positive)
    (influence,) = sample.influences(count)
    if influence is None:
        return None
    return influence.values if name.startswith("neg_") else -influence.values
