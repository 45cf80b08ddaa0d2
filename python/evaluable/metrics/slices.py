"""The table of a metric's values by slice."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable._core import UndefinedMetricWarning
from evaluable.data import keys
from evaluable.metrics.intervals import Ends, Floats, of_resamples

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
        ends: The lower and the upper ends of each metric that has intervals.
        methods: The method of each of those.
    """

    fields: Sequence[tuple[str, str]]
    labels: list[list[Any]]
    rows: Any
    columns: dict[str, Any]
    reasons: dict[str, dict[str, list[int]]]
    ends: dict[str, Floats] = field(default_factory=dict)
    methods: dict[str, str] = field(default_factory=dict)

    def note(self, id: str, reason: str, places: Iterable[int]) -> None:
        if listed := list(places):
            self.reasons.setdefault(id, {}).setdefault(reason, []).extend(listed)

    def set_intervals(
        self, ids: Sequence[str], first: int, replicates: Floats, confidence: float
    ) -> None:
        """`replicates` are by slice, from `first` on, then by resample and by metric."""
        places = slice(first, first + len(replicates))
        for at, id in enumerate(ids):
            found = of_resamples(self.columns[id][places], replicates[:, :, at].T, confidence)
            self.set_ends(id, found, first)

    def set_ends(self, id: str, found: Ends, first: int = 0) -> None:
        """Notes a metric's intervals in the slices from `first` on."""
        if id not in self.ends:
            self.ends[id] = np.full((2, len(self.rows)), np.nan)
        self.ends[id][:, first : first + len(found.lower)] = found.lower, found.upper
        self.methods[id] = found.method
        for reason, holds in found.problems.items():
            self.note(f"the interval of {id}", reason, (first + np.flatnonzero(holds)).tolist())

    def frame(self) -> "pandas.DataFrame":
        import pandas

        if "rows" in self.columns:
            raise ValueError("no metric of a slice may be called 'rows'")
        index, columns = keys.index_of(self.fields, self.labels), {"rows": self.rows}
        for id, values in self.columns.items():
            is_plain = isinstance(values, np.ndarray)
            columns[id] = values if is_plain else pandas.Series(values, dtype=object).to_numpy()
            if id in self.ends:
                columns[f"{id}_lower"], columns[f"{id}_upper"] = self.ends[id]
        frame = keys.in_order(pandas.DataFrame(columns, index))
        if self.methods:
            frame.attrs["methods"] = dict(self.methods)
        return frame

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
