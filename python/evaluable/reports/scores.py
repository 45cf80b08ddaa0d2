"""A score with its interval, and the way that a report writes it and its metric."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from evaluable import _text
from evaluable.metrics.measure import BuiltInMeasure, Measure

# The names that people use, where those are not simply the metric's name with spaces.
_NAMES = {
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
    "f1": "F1",
    "f1_macro": "macro F1",
    "f1_micro": "micro F1",
    "f1_weighted": "weighted F1",
    "r2": "R²",
    "brier": "Brier score",
    "hamming_loss": "Hamming loss",
    "ndcg": "NDCG",
} | {name: name.upper() for name in ("mse", "rmse", "mae", "mape", "mcc", "mrr", "ks", "ece")}


def metric_name(measure: Measure) -> str:
    """Returns the name for a sentence, such as "ROC AUC". An id that the user chose is kept."""
    if measure.id in _NAMES:
        return _NAMES[measure.id]
    is_own_name = isinstance(measure, BuiltInMeasure) and measure.id == measure.name
    return measure.id.replace("_", " ") if is_own_name else measure.id


def metric_heading(measure: Measure) -> str:
    """Returns the name for a column, with an arrow that points to the better scores."""
    name = metric_name(measure)
    if name != measure.id or measure.id == measure.name:
        name = name[0].upper() + name[1:]
    return name + {True: "\xa0↓", False: "\xa0↑", None: ""}[measure.minimize]


class Score(NamedTuple):
    """A value of a metric, or a difference of two. Its bounds are NaN if it has no interval."""

    value: float
    lower: float = math.nan
    upper: float = math.nan

    @classmethod
    def from_columns(cls, row: Mapping[Any, Any], id: str) -> "Score":
        """Returns the score in the columns `id`, `<id>_lower` and `<id>_upper` of a row."""
        return cls(*(float(row.get(id + end, math.nan)) for end in ("", "_lower", "_upper")))

    @property
    def has_interval(self) -> bool:
        return not (math.isnan(self.lower) or math.isnan(self.upper))

    def __neg__(self) -> "Score":
        return Score(-self.value, -self.upper, -self.lower)

    def parts(self, measure: Measure) -> tuple[str, str]:
        """Returns the value and the interval as text, such as "0.790" and "(0.772 to 0.809)"."""
        width = self.upper - self.lower
        # A difference may be near zero, where the size of its interval says more than its own.
        size = max(abs(self.value), width / 10) if math.isfinite(width) else self.value
        decimals = _text.decimals_for(size, measure.range[1] != 1, width)
        value, lower, upper = (_text.number(each, decimals) for each in self)
        return value, f"({lower} to {upper})" if self.has_interval else ""

    def text(self, measure: Measure) -> str:
        """Returns text such as "0.790 (0.772 to 0.809)"."""
        return " ".join(self.parts(measure)).strip()


def as_loss(score: Score, measure: Measure) -> Score:
    """Returns the score turned so that lower is better."""
    return score if measure.minimize else -score
