"""The part of a report that shows scores by slice, and finds the weakest slice."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas

from evaluable import _text
from evaluable.data.keys import name_of
from evaluable.metrics.measure import Measure
from evaluable.metrics.slices import SLICE
from evaluable.plots.axes import SMALL_SLICE_ROWS, limits_for_slices
from evaluable.reports.pages import Page
from evaluable.reports.scores import Score, as_loss, metric_name
from evaluable.reports.tables import Bars, Column, scores_table

_MOST_ROWS = 500
# A longer table starts with the weakest slices, where a shorter one keeps the order of its keys.
_MOST_IN_ORDER = 20


class SliceColumn(NamedTuple):
    """A column of the table: one metric from a frame that `slices()` returned."""

    heading: str
    frame: pandas.DataFrame
    measure: Measure

    def scores(self) -> list[Score]:
        return [Score.from_columns(row, self.measure.id) for row in self.frame.to_dict("records")]


def _where(frame: pandas.DataFrame, position: int) -> str:
    """Returns words such as "where region is north and device is phone"."""
    key = frame.index[position]
    if frame.index.names == [SLICE] and "=" in str(key):
        return str(key)
    values = key if isinstance(key, tuple) else (key,)
    pairs = zip(frame.index.names, values, strict=True)
    if frame.index.names in (["by"], ["slice"]):
        return f"in the slice {name_of(key)}"
    return "where " + " and ".join(f"{column} is {name_of(value)}" for column, value in pairs)


def _depends_on_targets(measure: Measure) -> bool:
    """Returns whether a slice's share of positives, or its variance, sets what can be scored."""
    return measure.name in ("average_precision", "pr_auc", "r2") or measure.name.startswith("d2_")


def weakest_slice(
    columns: Sequence[SliceColumn], overall: Mapping[str, float], confidence: float
) -> str | None:
    """Returns a sentence about the weakest slice, by the first metric that can compare slices."""
    usable = [
        column
        for column in columns
        if column.measure.minimize is not None
        and not column.measure.is_total
        and math.isfinite(overall[column.measure.id])
    ]
    if not usable:
        return None
    column = min(usable, key=lambda each: _depends_on_targets(each.measure))
    return _weakest_by(column, overall[column.measure.id], confidence)


def _weakest_by(column: SliceColumn, overall: float, confidence: float) -> str | None:
    """Returns a sentence about the weakest slice, or `None` if no two slices can be compared.

    With intervals, the weakest is the one that is worse than all rows by the most standard errors,
    so that a small slice does not win by its noise.
    """
    _, frame, measure = column
    scores = column.scores()
    judged = [
        at
        for at, rows in enumerate(frame["rows"])
        if rows >= SMALL_SLICE_ROWS and not math.isnan(scores[at].value)
    ]
    if len(judged) < 2:
        return None
    losses = {at: as_loss(scores[at], measure) for at in judged}
    overall_loss = as_loss(Score(overall), measure).value
    quantile = NormalDist().inv_cdf((1 + confidence) / 2)
    standard_errors_behind = {
        at: quantile * (loss.value - overall_loss) / (loss.value - loss.lower)
        for at, loss in losses.items()
        if loss.lower < loss.value
    }
    # Bonferroni's bound allows for having looked at every slice.
    bound = NormalDist().inv_cdf(1 - (1 - confidence) / len(judged))
    clear = {at: errors for at, errors in standard_errors_behind.items() if errors > bound}
    if clear:
        weakest = max(clear, key=clear.__getitem__)
    else:
        weakest = max(losses, key=lambda at: losses[at].value)
    sentence = (
        f"It is weakest {_where(frame, weakest)} "
        f"({_text.counted(int(frame['rows'].iloc[weakest]), 'row')}): {metric_name(measure)} "
        f"{scores[weakest].text(measure)}, against {Score(overall).text(measure)} on all rows."
    )
    if not standard_errors_behind:
        sentence += " With no intervals, that could be noise."
    elif not clear:
        sentence += f" Among {len(judged):,} slices, that could be noise."
    if _depends_on_targets(measure):
        sentence += " This metric also depends on how the targets are spread within a slice."
    return sentence


def add_slices(page: Page, columns: Sequence[SliceColumn]) -> None:
    """Adds a table of slices. The first column gets bars, and sets the order of a long table."""
    _, frame, measure = columns[0]
    scores = columns[0].scores()
    rows = frame["rows"].to_numpy()
    is_small = rows < SMALL_SLICE_ROWS
    order: Any = np.arange(len(frame))
    if len(frame) > _MOST_IN_ORDER and measure.minimize is not None:
        losses = np.array([as_loss(score, measure).value for score in scores])
        order = np.lexsort((-losses, is_small))
    order = order[:_MOST_ROWS].tolist()
    shown = []
    if len(set(rows)) > 1:
        shown.append(Column("Rows", [f"{rows[at]:,}" for at in order]))
    else:
        page.add_note(f"Each slice has {_text.counted(int(rows[0]), 'row')}.")
    for column in columns:
        own = column.scores()
        cells = [Score(own[at].value) if is_small[at] else own[at] for at in order]
        shown.append(Column(column.heading, cells, column.measure))
    limits = limits_for_slices(np.array(scores), rows)
    bars = Bars([scores[at] for at in order], limits) if limits else None
    names = [name_of(frame.index[at]) for at in order]
    heading = ", ".join(map(str, frame.index.names))
    page.add_html(scores_table(Column(heading, names), shown, is_small[order].tolist(), bars))
    if len(order) < len(frame):
        page.add_note(f"These are {len(order)} of {len(frame):,} slices; slices() returns all.")
    if is_small[order].any():
        page.add_note(f"Grey slices have under {SMALL_SLICE_ROWS} rows, too few to judge.")
