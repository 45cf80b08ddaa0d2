"""One function for each metric. `docs/metrics.md` lists them."""

from evaluable.metrics import _functions
from evaluable.metrics._functions import *  # noqa: F403
from evaluable.metrics.curves import auc, metric_at_thresholds

__all__ = ["auc", "metric_at_thresholds"]
__all__ += _functions.__all__
