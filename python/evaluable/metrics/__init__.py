"""One function for each metric, which scores all rows in a single call."""

from evaluable.metrics import _functions
from evaluable.metrics._functions import *  # noqa: F403
from evaluable.metrics.curves import auc, metric_at_thresholds

__all__ = ["auc", "metric_at_thresholds"]
__all__ += _functions.__all__
