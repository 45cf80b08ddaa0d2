"""A plot of the scores of a search against one of its parameters."""

import math
from numbers import Real
from typing import TYPE_CHECKING, Any

from evaluable._checks import one_of
from evaluable.metrics.measure import Metric
from evaluable.plots.axes import add_legend, as_label, labelled_axes
from evaluable.results import frames, parameters
from evaluable.results.table import Result, ResultTable, complete

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LINES = 10
# Positive values whose largest is this many times the smallest get a logarithmic axis.
_SPAN_OF_LOG_AXIS = 50


def _is_finite_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _x_positions(ax: "Axes", values: list[Any]) -> list[float]:
    """Returns where each value is drawn, and sets up the axis for them."""
    if all(map(_is_finite_number, values)) and not parameters.has_twins(values):
        if min(values) > 0 and max(values) >= _SPAN_OF_LOG_AXIS * min(values):
            ax.set_xscale("log")
        return list(map(float, values))
    names = list(dict.fromkeys(map(str, values)))
    ax.set_xticks(range(len(names)), list(map(as_label, names)))
    return [names.index(str(each)) for each in values]


def _line_name(table: ResultTable, name: str, names_learner: bool) -> str:
    """Returns the settings other than `name`, which the learners on one line share."""
    others = [f"{key}={value}" for key, value in table.params.items() if key != name]
    return ", ".join([_base_id(table), *others] if names_learner else others)


def _base_id(table: ResultTable) -> str:
    """Returns the id that the learner had before a setting was added to it."""
    return table.learner_id.partition(f"({next(iter(table.params))}=")[0]


def parameter(
    result: Result, name: str, metric: Metric | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Draws each learner's `aggregate` against a parameter that `param_values` varied.

    Learners whose other parameters agree are joined by a line, if that makes ten lines at most.
    Those that a race dropped have no score, and are marks at the bottom.

    Args:
        result: A result of `benchmark` on one task.
        name: The parameter.
        metric: By default accuracy, or for regression MSE.
        ax: The axes to draw on.

    Returns:
        The axes.

    Raises:
        ValueError: No learner varied the parameter, or there are several tasks or resamplings.

    Example:
        >>> import evaluable as ev
        >>> depths = [{"maxdepth": depth} for depth in (1, 2, 4)]
        >>> tree = ev.lrn("classif.rpart")
        >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("iris"), tree, ev.rsmp("holdout"), depths))
        >>> ev.plots.parameter(bmr, "maxdepth").get_xlabel()
        'maxdepth'
    """
    if not (known := parameters.names_of(result.tables)):
        raise ValueError("no parameter was varied; see param_values of benchmark_grid")
    one_of(name, known, "parameter")
    tables = [table for table in result.tables if name in table.params]
    if frames.count_tasks(tables) > 1:
        raise ValueError("a parameter is drawn for one task; filter() to it first")
    frames.require_one_result_each(tables)
    measure = frames.one_measure(tables, metric)
    finished = complete(tables)
    scores = dict(zip(finished, frames.aggregates(finished, measure)[measure.id], strict=True))
    ax = labelled_axes(ax, as_label(name), as_label(measure.id))
    positions = dict(
        zip(tables, _x_positions(ax, [each.params[name] for each in tables]), strict=True)
    )
    has_several = len(set(map(_base_id, tables))) > 1
    lines: dict[str, list[ResultTable]] = {}
    for table in sorted(finished, key=positions.__getitem__):
        lines.setdefault(_line_name(table, name, has_several), []).append(table)
    style = "o-"
    if len(lines) > _MOST_LINES or len(lines) == len(finished):
        # Lines would be too many or have one point each, so only points are drawn.
        lines = {}
        style = "o"
        for table in finished:
            lines.setdefault(_base_id(table) if has_several else "", []).append(table)
    for label, own in lines.items():
        x = [positions[table] for table in own]
        y = [scores[table] for table in own]
        ax.plot(x, y, style, markersize=4, label=as_label(label) or None)
    if dropped := [positions[table] for table in tables if table.dropped]:
        at_bottom = {"transform": ax.get_xaxis_transform(), "color": "0.55", "label": "dropped"}
        ax.plot(dropped, [0.02] * len(dropped), "|", **at_bottom)  # type: ignore[arg-type]
    add_legend(ax)
    return ax
