"""What a learner predicted for some rows of a task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import one_of
from evaluable.metrics.accumulator import scored, warn_undefined
from evaluable.metrics.measure import Measure, Metrics, as_measures

if TYPE_CHECKING:
    import pandas


@dataclass(eq=False, repr=False)
class Prediction:
    """Predictions beside their truth.

    Attributes:
        row_ids: The rows, as positions in the task's original data.
        truth: Their true labels or values.
        response: Their predicted labels or values.
        prob: A column of probabilities for each of `classes`, if the model has them.
        decision: A column of the decision function for each of `classes`, if the model has one.
        weights: The weights that scores use.
        classes: The sorted labels, for classification.
        positive: The task's positive class.
        row_names: The rows' labels, if the task has the role `name`.
    """

    row_ids: NDArray[np.int64]
    truth: NDArray[Any]
    response: NDArray[Any]
    prob: NDArray[Any] | None = None
    decision: NDArray[Any] | None = None
    weights: NDArray[np.float64] | None = None
    classes: NDArray[Any] | None = None
    positive: Any = None
    row_names: NDArray[Any] | None = None

    def score(self, metrics: Metrics | None = None) -> dict[str, Any]:
        """The value of each metric. The default is accuracy, or for regression MSE."""
        values, reasons = self._score(self._measures(metrics))
        warn_undefined(reasons)
        return values

    def _measures(self, metrics: Metrics | None) -> list[Measure]:
        default = "mse" if self.classes is None else "accuracy"
        return as_measures(default if metrics is None else metrics)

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
        classes, positive, given = self._arguments()
        del given["sample_weight"]
        frame = self.to_frame()
        for measure in self._measures("zero_one_loss" if metrics is None and classes else metrics):
            has_loss = measure._has_row_loss()
            frame[measure.id] = (
                measure.obs_loss(self.truth, **given, classes=classes, positive=positive)
                if has_loss
                else np.nan
            )
        return frame

    def _score(self, measures: list[Measure]) -> tuple[dict[str, Any], dict[str, str]]:
        classes, positive, given = self._arguments()
        return scored(measures, classes, positive, self.truth, **given)

    def _arguments(self) -> tuple[list[Any] | None, Any, dict[str, Any]]:
        """The classes, the positive one, and the keywords of `Accumulator.update`."""
        classes = None if self.classes is None else self.classes.tolist()
        known = classes is not None and self.positive in classes
        prob, score = self.prob, self.decision
        if prob is not None and np.shape(prob)[1:] == (2,):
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

        columns = {"row_ids": self.row_ids, "truth": self.truth, "response": self.response}
        if self.row_names is not None:
            columns = {"row_ids": self.row_ids, "name": self.row_names} | columns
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
