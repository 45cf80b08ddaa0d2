"""The tables of a report, as HTML. All text that they are given is escaped."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from itertools import batched
from typing import NamedTuple

import numpy as np

from evaluable import _text
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import Measure
from evaluable.reports.scores import Score

# More columns of scores than this would not fit a page, and go into a further table.
_MOST_COLUMNS = 5


class Column(NamedTuple):
    """A heading with a cell for each row. Cells that are scores need their `measure`."""

    heading: str
    cells: Sequence[Score | str]
    measure: Measure | None = None


class Bars(NamedTuple):
    """Scores to draw as dots with their intervals, on an axis with these limits.

    Attributes:
        mark: Where to draw an upright line, such as at a difference of zero.
    """

    scores: Sequence[Score]
    limits: tuple[float, float]
    mark: float | None = None


def _cell(column: Column, row: int) -> str:
    cell = column.cells[row]
    if isinstance(cell, str):
        content = escape(cell)
    else:
        assert column.measure is not None
        value, bounds = cell.parts(column.measure)
        content = f'{value} <span class="bounds">{bounds}</span>' if bounds else value
    return f'<td data-heading="{escape(column.heading)}"><span>{content}</span></td>'


def _bar(bars: Bars, row: int) -> str:
    score = bars.scores[row]
    low, high = bars.limits
    dot, start, end = (100 * (each - low) / (high - low) for each in score)
    marks = ""
    if bars.mark is not None:
        marks += f'<u style="left:{100 * (bars.mark - low) / (high - low):.1f}%"></u>'
    if score.has_interval:
        start, end = np.clip([start, end], 0, 100)
        marks += f'<i style="left:{start:.1f}%;width:{end - start:.1f}%"></i>'
    if 0 <= dot <= 100:
        marks += f'<b style="left:{dot:.1f}%"></b>'
    return f'<td class="bar"><div>{marks}</div></td>'


def scores_table(
    names: Column, columns: Sequence[Column], muted: Sequence[bool] = (), bars: Bars | None = None
) -> str:
    """Returns a table with a row for each name. `bars` are drawn after the first column of scores.

    Rows for which `muted` is true are grey.
    """
    tables: list[str] = []
    first_score = next(at for at, column in enumerate(columns) if column.measure is not None)
    for later in batched(columns[first_score:], _MOST_COLUMNS, strict=False):
        group = later if tables else [*columns[:first_score], *later]
        bars_at = first_score + 1 if bars and not tables else None
        headings = [f"<th>{escape(column.heading)}</th>" for column in group]
        if bars_at:
            headings.insert(bars_at, "<th></th>")
        lines = [f"<thead><tr><th>{escape(names.heading)}</th>{''.join(headings)}</tr></thead>"]
        for row, name in enumerate(names.cells):
            cells = [_cell(column, row) for column in group]
            if bars and bars_at:
                cells.insert(bars_at, _bar(bars, row))
            start = '<tr class="muted">' if muted and muted[row] else "<tr>"
            lines.append(f"{start}<th>{escape(str(name))}</th>{''.join(cells)}</tr>")
        tables.append("\n".join(['<table class="scores">', *lines, "</table>"]))
    return "\n".join(tables)


def facts_table(facts: Mapping[str, str]) -> str:
    """Returns a table with a row for each fact."""
    rows = [
        f"<tr><th>{escape(name.capitalize())}</th><td>{escape(text)}</td></tr>"
        for name, text in facts.items()
    ]
    return "\n".join(['<table class="facts">', *rows, "</table>"])


def confusion_table(counts: Floats, classes: Sequence[object]) -> str:
    """Returns a confusion matrix whose cells are shaded by their share of the true class."""
    names = [f"<th>{escape(str(label))}</th>" for label in classes]
    lines = [
        f'<thead><tr><th></th><th colspan="{len(names)}">Predicted</th></tr>',
        f"<tr><th>Actual</th>{''.join(names)}</tr></thead>",
    ]
    is_whole = bool((counts % 1 == 0).all())
    decimals = 0 if is_whole else max(_text.decimals_for(counts.max(), has_unit=True), 0)
    for name, row in zip(names, counts, strict=True):
        cells = []
        for count in row.tolist():
            share = count / (row.sum() or math.inf)
            shade = f"background:rgba(31,111,180,{0.55 * share:.2f})"
            cells.append(f'<td style="{shade}">{_text.number(count, decimals)}</td>')
        lines.append(f"<tr>{name}{''.join(cells)}</tr>")
    return "\n".join(['<table class="matrix">', *lines, "</table>"])
