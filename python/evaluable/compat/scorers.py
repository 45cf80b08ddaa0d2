"""scikit-learn's `scoring=`. Wherever ours could differ from it, its own scorer answers."""

import copy
from collections.abc import Callable
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from evaluable.compat.sides import Side
from evaluable.inference.samples import Sample
from evaluable.learners.prediction import Prediction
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
_NOT_WITH_WEIGHTS = {"neg_max_error", "neg_median_absolute_error"}
_KNOWN = _OF_CLASSES | _OF_TWO_CLASSES | _OF_ZERO_AND_ONE | _OF_VALUES


def default_name(estimator: Any) -> str | None:
    """The scorer that its `score` amounts to."""
    while registry.is_pipeline(estimator):
        estimator = estimator.steps[-1][1]
    return registry.library_for(estimator).default_scoring(estimator)


def _as_number(value: Any) -> float:
    """Returns a scorer's value, which may come in an array of one element."""
    value = value.item() if hasattr(value, "item") and np.size(value) == 1 else value
    if not isinstance(value, Real):
        raise ValueError(f"scoring must return a number, not {value!r}")
    return float(value)


class Scores(NamedTuple):
    """One model's scores on one side of a split.

    Attributes:
        values: By key. A single scorer has the key "score", unless it returns a dict.
        are_named: Whether the user chose the keys.
        influences: Those of the rows or groups on the loss that is raced on, if they are known.
    """

    values: dict[str, float]
    are_named: bool
    influences: Floats | None = None


class Scorers:
    """The scorers of one call, for one estimator.

    Attributes:
        theirs: scikit-learn's scorer for each key. A single one has the key "score".
        is_several: Whether `scoring` was a collection.
        weighted: The keys of those that get the rows' weights.
    """

    def __init__(self, estimator: Any, scoring: Any, has_weights: bool = False) -> None:
        from sklearn.metrics import check_scoring

        self.is_several = isinstance(scoring, list | tuple | set | dict)
        if self.is_several:
            check_scoring(estimator, scoring)
            named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
        else:
            named = {"score": scoring}
        self._named = named
        self.theirs = {key: check_scoring(estimator, each) for key, each in named.items()}
        self.weighted = {
            key for key, scorer in self.theirs.items() if has_weights and is_given_weights(scorer)
        }
        self.adapt_to(estimator)

    def for_candidate(self, estimator: Any) -> Self:
        """Returns the same scorers for an estimator whose type or `score` may be another."""
        twin = copy.copy(self)
        twin.adapt_to(estimator)
        return twin

    def adapt_to(self, estimator: Any) -> None:
        """Decides which of the scorers our metrics stand in for."""
        self._task_type = scikit_learn.task_type_of(estimator)
        self._ours: dict[str, tuple[str, Measure]] = {}
        for key, each in self._named.items() if self._task_type else ():
            name = default_name(estimator) if each is None else each
            if not isinstance(name, str) or name not in _KNOWN:
                continue
            if self.weighted and (key not in self.weighted or name in _NOT_WITH_WEIGHTS):
                continue
            if (name in _OF_VALUES) == (self._task_type == "regr"):
                self._ours[key] = (
                    name,
                    msr(name.removeprefix("neg_").removesuffix("_score"), id=key),
                )

    @property
    def needs_estimator(self) -> bool:
        """Whether any scorer always calls the estimator itself, and not `FittedModel.outputs`."""
        return len(self._ours) < len(self.theirs)

    def model_of(self, estimator: Estimator) -> FittedModel:
        """Returns a fitted estimator in the form that `score` takes."""
        model = FittedModel(estimator, self._task_type)
        if self._ours and self._task_type == "classif":
            # With several targets, the classes may be ragged. Their scorers then answer.
            with suppress(AttributeError, ValueError):
                model.labels = np.asarray(estimator.classes_)
        return model

    def score(
        self,
        model: FittedModel,
        estimator: Any,
        side: Side,
        on_error: Callable[[Exception], float],
        raced: str | None = None,
    ) -> Scores:
        """Returns each scorer's value.

        Args:
            model: The fitted model, or its last step with these rows if it has shared its fit.
            estimator: The same for scikit-learn's scorers. Even without
                `needs_estimator` they answer for float32 outputs, several targets, a class that
                one side lacks, an undefined value and an error.
            side: The rows to score.
            on_error: Returns the value of a scorer that has raised this.
            raced: The key whose influences are wanted.
        """
        found: dict[str, float] = {}
        influences = None
        # Its scorer meets the same error, and reports it in its own way.
        with suppress(Exception):
            found, influences = self._by_our_metrics(model, side, raced)
        values: dict[str, Any] = {}
        for key in self.theirs:
            try:
                value = found[key] if key in found else self._by_theirs(key, estimator, side)
            except Exception as error:
                value = on_error(error)
            if isinstance(value, dict) and not self.is_several:
                return Scores({name: _as_number(each) for name, each in value.items()}, True)
            values[key] = _as_number(value)
        return Scores(values, self.is_several, influences)

    def _by_theirs(self, key: str, estimator: Estimator, side: Side) -> Any:
        X, y = side.features(), side.target()
        weights = {"sample_weight": side.sample_weight()} if key in self.weighted else {}
        return self.theirs[key](estimator, *((X,) if y is None else (X, y)), **weights)

    def _by_our_metrics(
        self, model: FittedModel, side: Side, raced: str | None
    ) -> tuple[dict[str, float], Floats | None]:
        """Returns the values that are sure to equal those of scikit-learn's, and the influences."""
        if not (measures := self._suited_measures(model, side)):
            return {}, None
        features = model.features() if isinstance(model, LastStep) else side.features()
        outputs = model.outputs(features, {each.prediction_kind for each in measures})
        # It clips float32 probabilities elsewhere, and rounds float32 sums.
        if any(each is not None and each.dtype == np.float32 for each in outputs.values()):
            measures = [each for each in measures if self._ours[each.id][0] not in _ROUNDED]
        if not measures:
            return {}, None
        response: Any = outputs.get("response")
        prob, score = outputs.get("prob"), outputs.get("score")
        prediction = Prediction(
            side.rows, side.truth, response, prob, score, side.weights, model.labels
        )
        values, reasons = prediction.values_and_reasons(measures)
        found = {
            key: -value if self._ours[key][0].startswith("neg_") else value
            for key, value in values.items()
            if key not in reasons
        }
        if raced is None or raced not in found:
            return found, None
        return found, _influences_on_loss(*self._ours[raced], prediction, side)

    def _suited_measures(self, model: FittedModel, side: Side) -> list[Measure]:
        if not self._ours or side.truth.ndim != 1:
            return []
        weights = side.weights
        if weights is not None and (weights.dtype == np.float32 or weights.ndim != 1):
            return []
        suited = _OF_VALUES
        if self._task_type == "classif":
            if model.labels is None or side.labels != set(labels := model.labels.tolist()):
                return []
            suited = _OF_CLASSES | (_OF_TWO_CLASSES if len(labels) == 2 else set())
            suited = suited | (_OF_ZERO_AND_ONE if labels == [0, 1] else set())
        return [measure for name, measure in self._ours.values() if name in suited]


def _influences_on_loss(
    name: str, measure: Measure, prediction: Prediction, side: Side
) -> Floats | None:
    """Returns how far each row or group moves the negated score, if that has a closed form."""
    classes, positive, given = prediction.scoring_arguments()
    of_rows, count = (None, None) if side.units is None else (side.units.of_rows, side.units.count)
    (influence,) = Sample([measure], side.truth, given, of_rows, classes, positive).influences(
        count
    )
    if influence is None:
        return None
    return influence.values if name.startswith("neg_") else -influence.values
