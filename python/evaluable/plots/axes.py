"""The labels, legends and limits that all plots share."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import extra
from evaluable.metrics.intervals import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The style of a reference line, such as the diagonal of a ROC plot.
GUIDE: dict[str, Any] = {"color": "0.55", "linestyle": "--", "linewidth": 1, "zorder": 1}
# A slice with fewer rows has a score that is mostly noise.
SMALL_SLICE_ROWS = 30
_LONGEST_NAME = 40
_LONGEST_LEGEND = 12


def as_label(name: Any) -> str:
    """Returns a user's name shortened, and escaped so that matplotlib reads no formula in it."""
    text = "".join(each if each.isprintable() else " " for each in str(name))
    if len(text) > _LONGEST_NAME:
        # Ids of pipelines and settings often differ only at their end.
        half = (_LONGEST_NAME - 3) // 2
        text = f"{text[:half]}...{text[-half:]}"
    return text.replace("$", r"\$")


def labelled_axes(
    ax: "Axes | None", x_label: str, y_label: str, grid: str | None = "both", height: float = 4.2
) -> "Axes":
    """Returns the caller's axes, or new ones of `height` inches, with labels and a light grid."""
    if ax is None:
        pyplot = extra("matplotlib.pyplot")
        _, ax = pyplot.subplots(figsize=(5.6, height), layout="constrained")
    ax.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    if grid:
        ax.grid(axis=grid, color="0.92")  # type: ignore[arg-type]
    return ax


def height_for(rows: int) -> float:
    """Returns the height in inches of a figure with this many rows of text."""
    return max(2.2, 1.1 + 0.28 * rows)


def add_legend(ax: "Axes", place: str = "best", **style: Any) -> None:
    """Lists the named lines. Unlike `ax.legend()`, it keeps names that start with "_"."""
    lines: Iterable[Any] = [*ax.lines, *ax.containers]
    unnamed = ("_child", "_container", "_nolegend")
    named = [line for line in lines if not str(line.get_label()).startswith(unnamed)]
    if 0 < len(named) <= _LONGEST_LEGEND:
        labels = [line.get_label() for line in named]
        ax.legend(named, labels, loc=place, fontsize="small", **style)  # type: ignore[call-overload]


def limits_for(values: Floats) -> tuple[float, float] | None:
    """Returns the limits of an axis that shows all finite values, or `None` if there are none."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return None
    margin = 0.06 * (np.ptp(finite) or abs(finite[0]) or 1)
    return float(finite.min() - margin), float(finite.max() + margin)


def limits_for_slices(values: Floats, rows: NDArray[Any]) -> tuple[float, float] | None:
    """Returns `limits_for` the scores of slices. `values` has a row for each slice.

    Small slices count only if there are no others, since their noise would squeeze the rest into
    a corner.
    """
    return limits_for(values[rows >= SMALL_SLICE_ROWS]) or limits_for(values)
