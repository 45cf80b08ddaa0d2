"""The table of a metric's values by slice."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable._core import UndefinedMetricWarning
from evaluable.data import keys
from evaluable.metrics.intervals import Floats, percentile

if TYPE_CHECKING:
    import pandas


@dataclass
class Slices:
    """Slices in no particular order.

    Attributes:
        fields: The name and the kind of each column that they are by.
        labels: For each of those, its label in each slice.
        rows: The number of rows in each slice.
        columns: Each metric's value in each slice.
        reasons: For each metric and each reason why it is undefined, the slices' positions.
    """

    fields: Sequence[tuple[str, str]]
    labels: list[list[Any]]
    rows: Any
    columns: dict[str, Any]
    reasons: dict[str, dict[str, list[int]]]
    _ends: dict[str, Floats] = field(default_factory=dict)

    def note(self, id: str, reason: str, places: Iterable[int]) -> None:
        if listed := list(places):
            self.reasons.setdefault(id, {}).setdefault(reason, []).extend(listed)

    def set_intervals(
        self, ids: Sequence[str], first: int, replicates: Floats, confidence: float
    ) -> None:
        """`replicates` are by slice, from `first` on, then by resample and by metric."""
        found = np.array(percentile(replicates.swapaxes(0, 1), confidence))
        places = slice(first, first + len(replicates))
        for at, id in enumerate(ids):
            if id not in self._ends:
                self._ends[id] = np.full((2, len(self.rows)), np.nan)
            is_defined = ~np.isnan(self.columns[id][places])
            self._ends[id][:, places] = np.where(is_defined, found[:, :, at], np.nan)
            is_short = np.isnan(replicates[:, :, at]).any(axis=1) & is_defined
            reason = "some resamples have no value, so it is wider or NaN"
            self.note(f"the interval of {id}", reason, (first + np.flatnonzero(is_short)).tolist())

    def frame(self) -> "pandas.DataFrame":
        import pandas

        if "rows" in self.columns:
            raise ValueError("no metric of a slice may be called 'rows'")
        index, columns = keys.index_of(self.fields, self.labels), {"rows": self.rows}
        for id, values in self.columns.items():
            is_plain = isinstance(values, np.ndarray)
            columns[id] = values if is_plain else pandas.Series(values, dtype=object).to_numpy()
            if id in self._ends:
                columns[f"{id}_lower"], columns[f"{id}_upper"] = self._ends[id]
        return keys.in_order(pandas.DataFrame(columns, index))

    def problems(self) -> list[str]:
        """A line for each metric and reason."""

        def named(places: list[int]) -> str:
            shown = [[labels[at] for at in places[:3]] for labels in self.labels]
            values = keys.index_of(self.fields, shown).tolist()
            return ", ".join(map(repr, values)) + ", ..." * (len(places) > 3)

        return [
            f"{id} is undefined in {len(places)} of {len(self.rows)} slices ({named(places)}): "
            f"{reason}"
            for id, reasons in self.reasons.items()
            for reason, places in reasons.items()
        ]


def flattened(frame: "pandas.DataFrame", taken: Iterable[str] = ()) -> "pandas.DataFrame":
    """With the keys as columns. One that has the name of another column gets "by_" before it."""
    used = {*frame.columns, *taken}
    return frame.reset_index(
        names=[f"by_{name}" if name in used else name for name in frame.index.names]
    )


def warn_once(problems: Sequence[str], stacklevel: int = 3) -> None:
    if problems:
        more = f"; and {len(problems) - 8} more" * (len(problems) > 8)
        warnings.warn("; ".join(problems[:8]) + more, UndefinedMetricWarning, stacklevel=stacklevel)


def column_of(values: list[Any]) -> Any:
    """An array if they are all numbers."""
    return (
        np.array(values, np.float64) if all(isinstance(v, int | float) for v in values) else values
    )
