"""Plots of predictions and scores, drawn with matplotlib.

Each function draws on the axes given as `ax=`, or on a new figure, and returns the axes.

The plots of predictions take any of these as `data`:

- The true labels or values. The predictions follow as an argument, and `sample_weight`, `by`,
  `classes`, `positive` and `label` (the name in the legend) may follow as keywords.
- A `Prediction`, or a result of `resample` or `benchmark`.
- An `Accumulator` that keeps what the plot needs. For the curves, that is the metric "roc_auc".

There is a curve for each learner and each slice. With more than two classes, each class gets a
curve against the rest.
"""

from evaluable.plots.curves import calibration, precision_recall, roc, thresholds
from evaluable.plots.errors import confusion_matrix, predicted_against_actual, residuals
from evaluable.plots.parameters import parameter
from evaluable.plots.summaries import critical_difference, history, scores, slices

__all__ = [
    "calibration",
    "confusion_matrix",
    "critical_difference",
    "history",
    "parameter",
    "precision_recall",
    "predicted_against_actual",
    "residuals",
    "roc",
    "scores",
    "slices",
    "thresholds",
]
