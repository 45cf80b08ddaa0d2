"""What all plots do to their axes."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from evaluable._checks import extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GUIDE: dict[str, Any] = {"color": "0.55", "linestyle": "--", "linewidth": 1, "zorder": 1}
_LONGEST_NAME = 40
_LONGEST_LEGEND = 12


def plain(name: Any) -> str:
    """A user's name as matplotlib will show it, and never read as a formula."""
    text = "".join(each if each.isprintable() else " " for each in str(name))
    shown = text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 3]}..."
    return shown.replace("$", r"\$")


def prepared(
    ax: "Axes | None", across: str, up: str, grid: str | None = "both", height: float = 4.2
) -> "Axes":
    """The caller's axes or new ones, with these labels."""
    if ax is None:
        ax = extra("matplotlib.pyplot", "plot").subplots(
            figsize=(5.6, height), layout="constrained"
        )[1]
    ax.set(xlabel=across, ylabel=up, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    if grid:
        ax.grid(axis=grid, color="0.92")  # type: ignore[arg-type]
    return ax


def legend(ax: "Axes", place: str = "best", **look: Any) -> None:
    """Of every line that has a name, even one that starts with an underscore."""
    lines: Iterable[Any] = [*ax.lines, *ax.containers]
    named = [
        each
        for each in lines
        if not str(each.get_label()).startswith(("_child", "_container", "_nolegend"))
    ]
    if 0 < len(named) <= _LONGEST_LEGEND:
        ax.legend(named, [each.get_label() for each in named], loc=place, fontsize="small", **look)  # type: ignore[call-overload]
