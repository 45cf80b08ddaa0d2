"""What a learner predicted for some rows of a task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import one_of
from evaluable.metrics.defaults import Defaults, default_metrics
from evaluable.metrics.measure import Measure, Metrics, as_measures
from evaluable.metrics.stream import scored
from evaluable.metrics.undefined import warn_undefined

if TYPE_CHECKING:
    import pandas


@dataclass(eq=False, repr=False)
class Prediction:
    """Predictions beside their truth.

    Attributes:
        row_ids: The rows, as positions in the task's original data.
        truth: Their true labels or values, or `None` for the rows of a plain table.
        response: Their predicted labels or values.
        prob: A column of probabilities for each of `classes`, if the model has them.
        decision: A column of the decision function for each of `classes`, if the model has one.
        weights: The weights that scores use.
        classes: The sorted labels, for classification.
        positive: The task's positive class.
        row_names: The rows' labels, if the task has the role `name`.
    """

    row_ids: NDArray[np.int64]
    truth: Any
    response: NDArray[Any]
    prob: NDArray[Any] | None = None
    decision: NDArray[Any] | None = None
    weights: NDArray[np.float64] | None = None
    classes: NDArray[Any] | None = None
    positive: Any = None
    row_names: NDArray[Any] | None = None

    def score(self, metrics: Metrics | None = None) -> dict[str, Any]:
        """The value of each metric. The default is accuracy, or for regression MSE."""
        values, reasons = self.values_and_reasons(measures_for(metrics, self.classes is not None))
        warn_undefined(reasons)
        return values

    def set_threshold(
        self, threshold: float | Mapping[Any, float], ties_method: str = "first", seed: int = 0
    ) -> Self:
        """Replaces `response`, in place, by what follows from the probabilities.

        Args:
            threshold: Of two classes, the probability above which a row is positive. Or one for
                each class, of which the largest probability over threshold wins.
            ties_method: For those: the "first" or "last" class of a tie, or a "random" one.
            seed: Fixes that draw.
        """
        self.response = self._thresholded(threshold, ties_method, seed)
        return self

    def _thresholded(
        self, threshold: float | Mapping[Any, float], ties_method: str, seed: int
    ) -> NDArray[Any]:
        one_of(ties_method, ("first", "last", "random"), "ties_method")
        if self.prob is None or self.classes is None:
            raise ValueError("a threshold needs probabilities, and these predictions have none")
        if self.response.ndim == 2:
            raise ValueError("set_threshold is for one target; compare `prob` with your own")
        labels = self.classes.tolist()
        if isinstance(threshold, Mapping) and set(threshold) != set(labels):
            raise ValueError(f"threshold needs a value for each of the classes {labels}")
        cuts = np.array(
            [threshold[label] for label in labels]
            if isinstance(threshold, Mapping)
            else [threshold],
            np.float64,
        )
        if cuts.ndim != 1 or not ((cuts >= 0) & (cuts <= 1)).all():
            raise ValueError(f"a threshold is a number from 0 to 1, not {threshold!r}")
        if not isinstance(threshold, Mapping):
            positive = 1 if self.positive is None and labels in ([0, 1], [-1, 1]) else self.positive
            if len(labels) != 2 or positive not in labels:
                raise ValueError(
                    "one threshold needs two classes of which one is positive; pass a dict by class"
                )
            at = labels.index(positive)
            return np.asarray(self.classes[np.where(self.prob[:, at] > cuts[0], at, 1 - at)])
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.where(self.prob > 0, self.prob / cuts, 0)
        order = {"first": -np.arange(len(labels)), "last": np.arange(len(labels))}.get(ties_method)
        draws = np.random.default_rng(seed).random(ratios.shape) if order is None else order
        is_best = ratios == ratios.max(axis=1, keepdims=True)
        return np.asarray(self.classes[np.where(is_best, draws, -np.inf).argmax(axis=1)])

    def obs_loss(self, metrics: Metrics | None = None) -> "pandas.DataFrame":
        """`to_frame()` with each row's loss under each metric, or NaN if the metric has none."""
        frame = self.to_frame()
        default = _defaults(self.classes is not None).loss or ()
        for measure in as_measures(default if metrics is None else metrics):
            frame[measure.id] = self.losses(measure) if measure.has_row_loss else np.nan
        return frame

    def losses(self, measure: Measure) -> NDArray[np.float64]:
        """Returns each row's loss, without its weight."""
        classes, positive, given = self.scoring_arguments()
        del given["sample_weight"]
        return measure.obs_loss(self._require_truth(), **given, classes=classes, positive=positive)

    def _require_truth(self) -> Any:
        if self.truth is None:
            raise ValueError("these predictions have no truth to be scored by; predict a Task")
        return self.truth

    def values_and_reasons(self, measures: list[Measure]) -> tuple[dict[str, Any], dict[str, str]]:
        """Returns each measure's value, and the reason for each that is undefined."""
        classes, positive, given = self.scoring_arguments()
        return scored(measures, classes, positive, self._require_truth(), **given)

    def scoring_arguments(self) -> tuple[list[Any] | None, Any, dict[str, Any]]:
        """The classes, the positive one, and the keywords of `Accumulator.update`."""
        classes = None if self.classes is None else self.classes.tolist()
        known = classes is not None and self.positive in classes
        prob, score = self.prob, self.decision
        if prob is not None and np.shape(prob)[1:] == (2,) and np.ndim(self.truth) != 2:
            # As scikit-learn's scorers do, losses read the second column alone. It shows where
            # that column is so near 1 that the first is not exactly its complement.
            score = prob if score is None else score
            prob = np.array(prob, np.float64)
            prob[:, 0] = 1 - prob[:, 1]
        given = {
            "response": self.response,
            "prob": prob,
            "score": score,
            "sample_weight": self.weights,
        }
        return classes, self.positive if known else None, given

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each prediction, with a column `prob.<class>` for each class."""
        import pandas

        columns: dict[str, Any] = {"row_ids": self.row_ids}
        if self.row_names is not None:
            columns["name"] = self.row_names
        for name, values in (("truth", self.truth), ("response", self.response)):
            if np.ndim(values) == 2:
                columns |= {f"{name}.{at}": column for at, column in enumerate(values.T)}
            elif values is not None:
                columns[name] = values
        if self.prob is not None and self.classes is not None:
            columns |= {f"prob.{label}": self.prob[:, j] for j, label in enumerate(self.classes)}
        if self.weights is not None:
            columns["weights"] = self.weights
        return pandas.DataFrame(columns)

    def __len__(self) -> int:
        return len(self.row_ids)

    def __repr__(self) -> str:
        table = self.to_frame().to_string(max_rows=6, index=False)
        return f"<Prediction of {len(self)} rows>\n{table}"


def _defaults(has_classes: bool) -> Defaults:
    """Those that every learner can be scored by, whatever else it predicts."""
    return default_metrics("classes" if has_classes else "quantities", ["response"])


def measures_for(metrics: Metrics | None, has_classes: bool) -> list[Measure]:
    """Returns these metrics, or for `None` the default: accuracy, or for regression MSE."""
    default = _defaults(has_classes).names[0]
    return as_measures(default if metrics is None else metrics)


def pooled(parts: Sequence[Prediction]) -> Prediction:
    """The rows of all parts, in order."""

    def joined(field: str) -> Any:
        arrays = [getattr(part, field) for part in parts]
        return None if any(array is None for array in arrays) else np.concatenate(arrays)

    fields = {
        name: joined(name)
        for name in ("row_ids", "truth", "response", "prob", "weights", "row_names")
    }
    # Probabilities of different models are on one scale; their decision functions need not be.
    comparable = fields["prob"] is None or len(parts) == 1
    return replace(parts[0], **fields, decision=joined("decision") if comparable else None)
