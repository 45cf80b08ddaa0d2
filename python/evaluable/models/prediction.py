"""What a learner predicted for some rows of a task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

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
    """

    row_ids: NDArray[np.int64]
    truth: NDArray[Any]
    response: NDArray[Any]
    prob: NDArray[Any] | None = None
    decision: NDArray[Any] | None = None
    weights: NDArray[np.float64] | None = None
    classes: NDArray[Any] | None = None
    positive: Any = None

    def score(self, metrics: Metrics | None = None) -> dict[str, Any]:
        """The value of each metric. The default is accuracy, or for regression MSE."""
        values, reasons = self._score(self._measures(metrics))
        warn_undefined(reasons)
        return values

    def _measures(self, metrics: Metrics | None) -> list[Measure]:
        default = "mse" if self.classes is None else "accuracy"
        return as_measures(default if metrics is None else metrics)

    def _score(self, measures: list[Measure]) -> tuple[dict[str, Any], dict[str, str]]:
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
        return scored(measures, classes, self.positive if known else None, self.truth, **given)

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each prediction, with a column `prob.<class>` for each class."""
        import pandas

        columns = {"row_ids": self.row_ids, "truth": self.truth, "response": self.response}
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

    fields = {name: joined(name) for name in ("row_ids", "truth", "response", "prob", "weights")}
    # Probabilities of different models are on one scale; their decision functions need not be.
    comparable = fields["prob"] is None or len(parts) == 1
    return replace(parts[0], **fields, decision=joined("decision") if comparable else None)
