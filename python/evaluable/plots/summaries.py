"""Plots of scores: of learners, of slices and of checkpoints."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from evaluable._checks import checked_confidence, one_of
from evaluable.data.keys import name_of
from evaluable.metrics.measure import Metric
from evaluable.metrics.undefined import warn_undefined
from evaluable.plots.axes import legend, plain, prepared
from evaluable.results import frames
from evaluable.results.options import Options
from evaluable.results.scores import aggregated
from evaluable.results.table import IDS, TEST, Result

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

_MOST_SLICES = 40


def height_for(rows: int) -> float:
    """In inches, of a figure with a line of text for each."""
    return max(2.2, 1.1 + 0.28 * rows)


def _listed(ax: "Axes", names: list[str]) -> None:
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def scores(
    result: Result,
    metric: Metric | None = None,
    *,
    confidence: float = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
    """Each learner's score in each iteration, and its estimate with the interval from `ci`."""
    tables, options = result.tables, Options(confidence)
    measure = frames.one_measure(tables, metric)
    ids = [tuple(table.ids.values()) for table in tables]
    varying = [at for at in range(3) if at == 1 or len({each[at] for each in ids}) > 1]
    ax = prepared(ax, plain(measure.id), "", "x", height_for(len(tables)))
    for row, table in enumerate(tables):
        frame, reasons = frames.score_frame(table, [measure], TEST)
        warn_undefined(reasons)
        values = frame[measure.id].loc[[each.number for each in table.primary()]]
        colour = f"C{list(dict.fromkeys(own[1] for own in ids)).index(ids[row][1])}"
        jitter = (np.arange(len(values)) * 0.618 % 1 - 0.5) * 0.4 * (len(values) > 1)
        ax.scatter(values, row + jitter, s=12, alpha=0.45, color=colour, linewidths=0)
        if table.dropped:
            continue
        estimate = aggregated(table, [measure], None, TEST)[0][measure.id]
        with suppress(ValueError):
            interval, reasons = frames.ci_frame(table, [measure], options)
            warn_undefined(reasons)
            ax.plot(interval.iloc[0, 1:3].tolist(), [row, row], color="0.15", linewidth=1.5)
        ax.plot(estimate, row, "D", color=colour, markeredgecolor="0.15")
    names = [", ".join(plain(each[at]) for at in varying) for each in ids]
    notes = [" (dropped)" if table.dropped else "" for table in tables]
    _listed(ax, [name + note for name, note in zip(names, notes, strict=True)])
    return ax


def critical_difference(
    result: Result,
    metric: Metric | None = None,
    *,
    confidence: float = 0.95,
    ax: "Axes | None" = None,
) -> "Axes":
    """Mean ranks over a benchmark's tasks. A bar joins learners that Nemenyi cannot tell apart."""
    if not (isinstance(result, Result) and result.is_benchmark):
        raise TypeError("a critical-difference diagram needs the result of a benchmark")
    names, ranking = frames.ranking(result.tables, metric)
    reach, order, count = (
        ranking.critical_difference(checked_confidence(confidence)),
        np.argsort(ranking.means),
        len(names),
    )
    means, left = ranking.means[order], (count + 1) // 2
    lasts = means.searchsorted(means + reach, "right") - 1
    bars = [
        (at, last) for at, last in enumerate(lasts) if last > max(at, lasts[at - 1] if at else 0)
    ]
    ax = prepared(ax, "", "", None, height_for(left + len(bars) // 2 + 2))
    for at, (first, last) in enumerate(bars):
        ax.plot(means[[first, last]], [0.5 + 0.4 * at] * 2, color="0.1", linewidth=3.5, zorder=3)
    for place, (mean, learner) in enumerate(zip(means, order, strict=True)):
        is_left = place < left
        depth, edge = (
            0.9 + 0.4 * len(bars) + (place if is_left else count - 1 - place),
            1 if is_left else count,
        )
        ax.plot(
            [mean, mean, edge], [0, depth, depth], color=f"C{learner}", linewidth=1.3, clip_on=False
        )
        text, side = f"{plain(names[learner])} ({mean:.2f})", "right" if is_left else "left"
        shift = (-4 if is_left else 4, 0)
        ax.annotate(text, (edge, depth), shift, textcoords="offset points", ha=side, va="center")
    ax.set(
        xlim=(1, count),
        ylim=(0.4 * len(bars) + left + 0.4, 0),
        yticks=[],
        xticks=range(1, count + 1),
    )
    ax.xaxis.set_ticks_position("top")
    ax.spines[:].set_visible(False)
    ax.spines["top"].set_visible(True)
    tests = f"critical difference {reach:.2f}, Friedman p = {ranking.p_value:.2g}"
    ax.set_title(f"Mean rank over {ranking.tasks} tasks\n{tests}", fontsize="medium")
    return ax


def slices(
    table: "pandas.DataFrame", metric: str | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """A metric of a table from `slices()`, with any intervals. Of many slices, the 40 largest."""
    if "rows" not in getattr(table, "columns", ()):
        raise TypeError("this plot takes the table that slices() returns")
    columns = list(table.columns)
    known, parts = columns[columns.index("rows") + 1 :], {"": table}
    metric = known[0] if metric is None else one_of(metric, known, "metric")
    if set(IDS) <= set(columns):
        varying = [id for id in IDS if id == "learner_id" or table[id].nunique() > 1]
        by = columns[len(IDS) : columns.index("rows")]
        parts = {
            name_of(key): part.set_index(by) for key, part in table.groupby(varying, sort=False)
        }
    import pandas

    sizes = pandas.concat([part["rows"] for part in parts.values()])
    levels = list(range(sizes.index.nlevels))
    first = sizes.groupby(
        level=levels if levels[1:] else 0, dropna=False, observed=True, sort=False
    ).max()
    largest = np.sort(np.argsort(-first.to_numpy(), kind="stable")[:_MOST_SLICES])
    shown = [f"{plain(name_of(first.index[at]))} (n = {first.iloc[at]:,})" for at in largest]
    across = plain(metric) + (
        f" (the {len(shown)} largest of {len(first):,} slices)" if len(shown) < len(first) else ""
    )
    by_name = plain(", ".join(map(str, first.index.names)))
    ax = prepared(ax, across, by_name, "x", height_for(len(shown) * (1 + len(parts) // 3)))
    for at, (name, part) in enumerate(parts.items()):
        part = part.iloc[largest] if len(parts) == 1 else part.reindex(first.index[largest])
        places = np.arange(len(part)) + 0.6 * ((at + 0.5) / len(parts) - 0.5)
        (dots,) = ax.plot(
            part[metric].to_numpy(np.float64), places, "o", markersize=5, label=plain(name) or None
        )
        if f"{metric}_lower" in part:
            ax.hlines(
                places, part[f"{metric}_lower"], part[f"{metric}_upper"], color=dots.get_color()
            )
    _listed(ax, shown)
    legend(ax, "lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    return ax


def history(
    table: "pandas.DataFrame | str | os.PathLike[str]",
    metrics: str | Iterable[str] | None = None,
    *,
    ax: "Axes | None" = None,
) -> "Axes":
    """Metrics over checkpoints, with any intervals, from `ev.history` or from a `model_dir`."""
    from evaluable.storage import history as stored

    frame = stored.history(table) if isinstance(table, str | os.PathLike) else table
    frame = frame[frame["status"] == "scored"] if "status" in frame else frame
    numbers = [str(name) for name in frame.select_dtypes("number") if name not in stored.RESERVED]
    if metrics is None:
        metrics = [
            n for n in numbers if not n.endswith(("_lower", "_upper", "_error_bound", "_skipped"))
        ]
    names = [
        one_of(name, numbers, "metric")
        for name in ([metrics] if isinstance(metrics, str) else metrics)
    ]
    if not names:
        raise ValueError("the history has no scored checkpoint")
    ax, frame = (
        prepared(ax, "Global step", plain(names[0]) if len(names) == 1 else "Value"),
        frame.sort_values("global_step"),
    )
    for name in names:
        (line,) = ax.plot(
            frame["global_step"], frame[name], marker="o", markersize=3, label=plain(name)
        )
        if f"{name}_lower" in frame:
            ends = frame[f"{name}_lower"], frame[f"{name}_upper"]
            ax.fill_between(
                frame["global_step"], *ends, color=line.get_color(), alpha=0.18, linewidth=0
            )
    legend(ax)
    return ax
