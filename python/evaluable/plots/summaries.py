"""Plots of scores: of learners, of slices and of checkpoints."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from evaluable._checks import checked_confidence, one_of
from evaluable.data.keys import name_of
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import Metric
from evaluable.metrics.undefined import warn_undefined
from evaluable.plots.axes import add_legend, as_label, height_for, labelled_axes, limits_for_slices
from evaluable.results import frames
from evaluable.results.options import Options
from evaluable.results.scores import aggregated
from evaluable.results.table import IDS, TEST, Result, ResultTable

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

_MOST_SLICES = 40
# In a critical-difference diagram, the distance between two bars, in lines of text.
_BAR_SPACING = 0.4


def _name_the_rows(ax: "Axes", names: list[str]) -> None:
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def _names_of(tables: list[ResultTable]) -> list[str]:
    """Returns each table's learner, with its task and resampling where those differ."""
    shown = [id for id in IDS if id == "learner_id" or len({t.ids[id] for t in tables}) > 1]
    names = []
    for table in tables:
        name = ", ".join(as_label(table.ids[id]) for id in shown)
        names.append(f"{name} (dropped)" if table.dropped else name)
    return names


def _jitter(count: int) -> Floats:
    """Returns offsets that keep points apart. Steps of the golden ratio spread them evenly."""
    if count == 1:
        return np.zeros(1)
    return np.asarray((np.arange(count) * 0.618 % 1 - 0.5) * 0.4)


def scores(
    result: Result,
    metric: Metric | None = None,
    *,
    confidence: float = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draws each learner's score in each iteration, its `aggregate`, and the interval from `ci`.

    Args:
        result: A result of `resample` or `benchmark`.
        metric: By default accuracy, or for regression MSE.
        confidence: The level of the intervals.
        ax: The axes to draw on.

    Returns:
        The axes, with a row for each learner.

    Raises:
        ValueError: The metric cannot be computed from the predictions.

    Example:
        >>> import evaluable as ev
        >>> result = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 3, seed=1)
        >>> ev.plots.scores(result, "accuracy").get_yticklabels()[0].get_text()
        'classif.rpart'
    """
    tables = result.tables
    options = Options(confidence)
    measure = frames.one_measure(tables, metric)
    learners = list(dict.fromkeys(table.learner_id for table in tables))
    ax = labelled_axes(ax, as_label(measure.id), "", "x", height_for(len(tables)))
    for row, table in enumerate(tables):
        frame, reasons = frames.score_frame(table, [measure], TEST)
        warn_undefined(reasons)
        values = frame[measure.id].loc[[each.number for each in table.primary()]]
        colour = f"C{learners.index(table.learner_id)}"
        ax.scatter(values, row + _jitter(len(values)), s=12, alpha=0.45, color=colour, linewidths=0)
        if table.dropped:
            continue
        # Some splits have no valid interval, and their scores are drawn without one.
        with suppress(ValueError):
            interval, reasons = frames.ci_frame(table, [measure], options)
            warn_undefined(reasons)
            bounds = interval[["lower", "upper"]].iloc[0].tolist()
            ax.plot(bounds, [row, row], color="0.15", linewidth=1.5)
        estimates, _ = aggregated(table, [measure], None, TEST)
        ax.plot(estimates[measure.id], row, "D", color=colour, markeredgecolor="0.15")
    _name_the_rows(ax, _names_of(tables))
    return ax


def _runs_within(sorted_ranks: Floats, distance: float) -> list[tuple[int, int]]:
    """Returns the first and last position of each longest run of ranks within `distance`."""
    runs: list[tuple[int, int]] = []
    for first, last in enumerate(sorted_ranks.searchsorted(sorted_ranks + distance, "right") - 1):
        is_inside_previous = bool(runs) and last <= runs[-1][1]
        if last > first and not is_inside_previous:
            runs.append((first, last))
    return runs


def critical_difference(
    result: Result,
    metric: Metric | None = None,
    *,
    confidence: float = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draws the learners' mean ranks over several tasks.

    A bar joins learners that Nemenyi's test cannot tell apart. The arguments are as for `scores`.

    Returns:
        The axes.

    Raises:
        TypeError: The result is not of a benchmark.
        ValueError: There is only one task, or a learner has no score on one of them.

    Example:
        >>> import evaluable as ev
        >>> tasks = [ev.tsk("iris"), ev.tsk("wine")]
        >>> learners = [ev.lrn("classif.rpart"), ev.lrn("classif.featureless")]
        >>> bmr = ev.benchmark(ev.benchmark_grid(tasks, learners, ev.rsmp("holdout")), seed=1)
        >>> [label.get_text() for label in ev.plots.critical_difference(bmr).texts]
        ['classif.rpart (1.00)', 'classif.featureless (2.00)']
    """
    if not (isinstance(result, Result) and result.is_benchmark):
        raise TypeError("a critical-difference diagram needs the result of a benchmark")
    names, ranking = frames.ranking(result.tables, metric)
    critical = ranking.critical_difference(checked_confidence(confidence))
    order = np.argsort(ranking.means)
    ranks = ranking.means[order]
    count = len(names)
    # The better half of the learners is named on the left, and the rest on the right.
    on_left = (count + 1) // 2
    bars = _runs_within(ranks, critical)
    ax = labelled_axes(ax, "", "", None, height_for(on_left + len(bars) // 2 + 2))
    for at, (first, last) in enumerate(bars):
        depth = 0.5 + _BAR_SPACING * at
        ax.plot(ranks[[first, last]], [depth, depth], color="0.1", linewidth=3.5, zorder=3)
    below_bars = 0.9 + _BAR_SPACING * len(bars)
    for place, (rank, learner) in enumerate(zip(ranks, order, strict=True)):
        is_left = place < on_left
        edge = 1 if is_left else count
        depth = below_bars + (place if is_left else count - 1 - place)
        ax.plot([rank, rank, edge], [0, depth, depth], f"C{learner}", linewidth=1.3, clip_on=False)
        ax.annotate(
            f"{as_label(names[learner])} ({rank:.2f})",
            (edge, depth),
            (-4 if is_left else 4, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
        )
    bottom = below_bars + on_left - 0.5
    ax.set(xlim=(1, count), ylim=(bottom, 0), yticks=[], xticks=range(1, count + 1))
    ax.xaxis.set_ticks_position("top")
    ax.spines[:].set_visible(False)
    ax.spines["top"].set_visible(True)
    tests = f"critical difference {critical:.2f}, Friedman p = {ranking.p_value:.2g}"
    ax.set_title(f"Mean rank over {ranking.tasks} tasks\n{tests}", fontsize="medium")
    return ax


def _slices_by_learner(table: "pandas.DataFrame") -> "dict[str, pandas.DataFrame]":
    """Returns each learner's slices, indexed by their keys. A lone learner is named ""."""
    columns = list(table.columns)
    if not set(IDS) <= set(columns):
        return {"": table}
    names = [id for id in IDS if id == "learner_id" or table[id].nunique() > 1]
    keys = columns[len(IDS) : columns.index("rows")]
    return {name_of(name): part.set_index(keys) for name, part in table.groupby(names, sort=False)}


def _sizes_of(parts: "Iterable[pandas.DataFrame]") -> "pandas.Series[int]":
    """Returns the number of rows of every slice that any learner has."""
    import pandas

    sizes = pandas.concat([part["rows"] for part in parts])
    levels = list(range(sizes.index.nlevels)) if sizes.index.nlevels > 1 else 0
    by_slice = sizes.groupby(level=levels, dropna=False, observed=True, sort=False)
    return pandas.Series(by_slice.max(), dtype=int)


def slices(
    table: "pandas.DataFrame", metric: str | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Draws a metric by slice, with any intervals. Of more than 40 slices, it draws the largest.

    Slices of under 30 rows do not set the axis. If one lies beyond it, an arrow at the edge
    points its way.

    Args:
        table: What `slices()` of a result or an `Accumulator` returned.
        metric: The id of one of its metrics. By default, the first.
        ax: The axes to draw on.

    Returns:
        The axes, with a row for each slice.

    Raises:
        TypeError: The table is not one of slices.
        ValueError: The table has no such metric.

    Example:
        >>> import evaluable as ev
        >>> stream = ev.Accumulator("accuracy")
        >>> stream.update([0, 1, 1], [0, 1, 0], by={"shop": ["a", "a", "b"]})
        >>> [label.get_text() for label in ev.plots.slices(stream.slices()).get_yticklabels()]
        ['a (n = 2)', 'b (n = 1)']
    """
    if "rows" not in getattr(table, "columns", ()):
        raise TypeError("this plot takes the table that slices() returns")
    metrics = list(table.columns[list(table.columns).index("rows") + 1 :])
    metric = metrics[0] if metric is None else one_of(metric, metrics, "metric")
    columns = [name for name in (metric, f"{metric}_lower", f"{metric}_upper") if name in table]
    parts = _slices_by_learner(table)
    all_sizes = _sizes_of(parts.values())
    largest = np.sort(np.argsort(-all_sizes.to_numpy(), kind="stable")[:_MOST_SLICES])
    sizes = all_sizes.iloc[largest]
    x_label = as_label(metric)
    if len(sizes) < len(all_sizes):
        x_label += f" (the {len(sizes)} largest of {len(all_sizes):,} slices)"
    y_label = as_label(", ".join(map(str, sizes.index.names)))
    ax = labelled_axes(ax, x_label, y_label, "x", height_for(len(sizes) * (1 + len(parts) // 3)))
    values = {}
    for name, part in parts.items():
        shown = part.iloc[largest] if len(parts) == 1 else part.reindex(sizes.index)
        values[name] = shown[columns].to_numpy(np.float64)
    limits = limits_for_slices(np.hstack(list(values.values())), sizes.to_numpy())
    for at, (name, own) in enumerate(values.items()):
        rows = np.arange(len(own)) + 0.6 * ((at + 0.5) / len(parts) - 0.5)
        (dots,) = ax.plot(own[:, 0], rows, "o", markersize=5, label=as_label(name) or None)
        if len(columns) == 3:
            ax.hlines(rows, own[:, 1], own[:, 2], color=dots.get_color())
        if limits is not None:
            _point_beyond(ax, own[:, 0], rows, limits, dots.get_color())
    ax.set_xlim(limits)
    _name_the_rows(ax, [f"{as_label(name_of(key))} (n = {n:,})" for key, n in sizes.items()])
    add_legend(ax, "lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    return ax


def _point_beyond(
    ax: "Axes", values: Floats, rows: Floats, limits: tuple[float, float], colour: object
) -> None:
    """Draws an arrow at the edge for each value that lies beyond the limits."""
    low, high = limits
    for arrow, edge, is_beyond in (("<", low, values < low), (">", high, values > high)):
        if is_beyond.any():
            edges = np.full(is_beyond.sum(), edge)
            ax.plot(edges, rows[is_beyond], arrow, color=colour, markersize=5, clip_on=False)


def history(
    table: "pandas.DataFrame | str | os.PathLike[str]",
    metrics: str | Iterable[str] | None = None,
    *,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draws metrics over the steps of training, with a band for any intervals.

    Args:
        table: What `ev.history` returned, or the `model_dir` to read it from.
        metrics: The ids of the metrics to draw. By default, all.
        ax: The axes to draw on.

    Returns:
        The axes.

    Raises:
        ValueError: No checkpoint has been scored, or the history has no such metric.

    Example:
        >>> import evaluable as ev
        >>> import pandas
        >>> table = pandas.DataFrame({"global_step": [100, 200], "loss": [0.7, 0.4]})
        >>> ev.plots.history(table).get_ylabel()
        'loss'
    """
    from evaluable.storage import history as stored

    frame = stored.history(table) if isinstance(table, str | os.PathLike) else table
    if "status" in frame:
        frame = frame[frame["status"] == "scored"]
    numbers = [str(name) for name in frame.select_dtypes("number") if name not in stored.RESERVED]
    if metrics is None:
        companions = ("_lower", "_upper", "_error_bound", "_skipped")
        metrics = [name for name in numbers if not name.endswith(companions)]
    elif isinstance(metrics, str):
        metrics = [metrics]
    names = [one_of(name, numbers, "metric") for name in metrics]
    if not names:
        raise ValueError("the history has no scored checkpoint")
    ax = labelled_axes(ax, "Global step", as_label(names[0]) if len(names) == 1 else "Value")
    frame = frame.sort_values("global_step")
    steps = frame["global_step"]
    for name in names:
        (line,) = ax.plot(steps, frame[name], marker="o", markersize=3, label=as_label(name))
        if f"{name}_lower" in frame:
            lower, upper = frame[f"{name}_lower"], frame[f"{name}_upper"]
            ax.fill_between(steps, lower, upper, color=line.get_color(), alpha=0.18, linewidth=0)
    add_legend(ax)
    return ax
