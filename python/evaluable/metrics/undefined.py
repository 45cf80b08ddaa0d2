"""The warning for a metric that has no value."""

import warnings
from collections.abc import Mapping

from evaluable._core import UndefinedMetricWarning
from evaluable.metrics.intervals import Doubt


def warn_undefined(reasons: Mapping[str, str], stacklevel: int = 3) -> None:
    """Issues a warning for each metric, by id, whose value or confidence interval is undefined."""
    for key, reason in reasons.items():
        subject = (
            f"the interval of {key} is missing or in doubt"
            if isinstance(reason, Doubt)
            else f"{key} is undefined"
        )
        warnings.warn(f"{subject}: {reason}", UndefinedMetricWarning, stacklevel=stacklevel)
