"""The values of metrics in each slice of the rows."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable._core import UndefinedMetricWarning
from evaluable.data import keys, slicing
from evaluable.metrics.intervals import Bounds, Floats

if TYPE_CHECKING:
    import pandas

# The name of the index of a table that holds several slicings.
SLICE = "slice"
# How many slices a warning names for each problem, and how many problems it lists.
_MOST_SLICES_NAMED = 3
_MOST_PROBLEMS = 8


@dataclass
class Slices:
    """The metrics of each slice. All fields list the slices in the same, arbitrary order.

    Attributes:
        fields: The name and the kind of each key column.
        labels: For each key column, its label in each slice.
        rows: The number of rows in each slice.
        columns: Each metric's value in each slice.
        reasons: For each metric and each reason why it is undefined, the slices' positions.
        ends: The lower and the upper bounds of each metric that has confidence intervals.
        methods: How the intervals of each such metric were made.
        are_dependent: Whether some group or query has rows in two slices.
    """

    fields: Sequence[tuple[str, str]]
    labels: list[list[Any]]
    rows: Any
    columns: dict[str, Any]
    reasons: dict[str, dict[str, list[int]]]
    ends: dict[str, Floats] = field(default_factory=dict)
    methods: dict[str, str] = field(default_factory=dict)
    are_dependent: bool = False

    def note(self, id: str, reason: str, places: Iterable[int]) -> None:
        """Records why a metric is undefined in the slices at these positions."""
        if listed := list(places):
            self.reasons.setdefault(id, {}).setdefault(reason, []).extend(listed)

    def set_bounds(self, id: str, bounds: Bounds) -> None:
        """Records a metric's confidence interval in each slice."""
        self.ends[id] = np.array([bounds.lower, bounds.upper])
        self.methods[id] = bounds.method
        for reason, applies in bounds.problems.items():
            self.note(f"the interval of {id}", reason, np.flatnonzero(applies).tolist())

    def frame(self) -> "pandas.DataFrame":
        """Returns a row for each slice, sorted by the keys."""
        import pandas

        if "rows" in self.columns:
            raise ValueError(
                "no metric of a slice may be called 'rows'; give the metric another id"
            )
        index = keys.index_of(self.fields, self.labels)
        columns = {"rows": self.rows}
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
        """Returns a message for each metric and each reason why it is undefined in some slices."""

        def named(places: list[int]) -> str:
            shown = [[labels[at] for at in places[:_MOST_SLICES_NAMED]] for labels in self.labels]
            values = keys.index_of(self.fields, shown).tolist()
            more = ", ..." if len(places) > _MOST_SLICES_NAMED else ""
            return ", ".join(map(repr, values)) + more

        return [
            f"{id} is undefined in {len(places)} of {len(self.rows)} slices ({named(places)}): "
            f"{reason}"
            for id, reasons in self.reasons.items()
            for reason, places in reasons.items()
        ]


def flattened(frame: "pandas.DataFrame", taken: Iterable[str] = ()) -> "pandas.DataFrame":
    """Returns the frame with its index as columns. A name that is taken gets the prefix "by_"."""
    used = {*frame.columns, *taken}
    return frame.reset_index(
        names=[f"by_{name}" if name in used else name for name in frame.index.names]
    )


def slice_names(table: "pandas.DataFrame") -> list[str]:
    """Returns a name such as "region=north" for each row of a table of slices."""
    if table.index.names == [SLICE] and table.index.astype(str).str.contains("=").all():
        return list(table.index)
    return [slicing.slice_name(table.index.names, key) for key in table.index]


def flat_table(frames: Sequence["pandas.DataFrame"]) -> "pandas.DataFrame":
    """Returns the tables of several slicings as one, whose index "slice" has the slices' names."""
    import pandas

    names = [slicing.slice_name(frame.index.names, key) for frame in frames for key in frame.index]
    table = pandas.concat(frames, ignore_index=True).set_axis(pandas.Index(names, name=SLICE))
    # Two rules for one column can share a bin, as "age:bins=25" and "age:bins=25/50" do.
    table = table[~table[["rows"]].reset_index().duplicated().to_numpy()]
    table.attrs = dict(frames[0].attrs)
    return table


def warn_once(problems: Sequence[str], stacklevel: int = 3) -> None:
    """Issues one warning that lists the problems, if there are any."""
    if not problems:
        return
    message = "; ".join(problems[:_MOST_PROBLEMS])
    if len(problems) > _MOST_PROBLEMS:
        message += f"; and {len(problems) - _MOST_PROBLEMS} more"
    warnings.warn(message, UndefinedMetricWarning, stacklevel=stacklevel)


def column_of(values: list[Any]) -> Any:
    """Returns the values as an array if they are all numbers, and otherwise as they are."""
    return (
        np.array(values, np.float64) if all(isinstance(v, int | float) for v in values) else values
    )
