"""Plots with matplotlib. Each takes `ax=` and returns it."""

from evaluable.plots.curves import calibration, precision_recall, roc, thresholds
from evaluable.plots.errors import confusion_matrix, residuals
from evaluable.plots.parameters import parameter
from evaluable.plots.summaries import critical_difference, history, scores, slices

__all__ = [
    "calibration",
    "confusion_matrix",
    "critical_difference",
    "history",
    "parameter",
    "precision_recall",
    "residuals",
    "roc",
    "scores",
    "slices",
    "thresholds",
]
