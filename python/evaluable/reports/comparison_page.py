"""The HTML report of a comparison of two models."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from evaluable import _text
from evaluable.plots.axes import limits_for
from evaluable.reports.comparisons import Comparison, Row, verdict
from evaluable.reports.findings import Findings
from evaluable.reports.html_report import HtmlReport
from evaluable.reports.pages import Page, build_report
from evaluable.reports.scores import metric_heading
from evaluable.reports.tables import Bars, Column, scores_table
from evaluable.storage.files import PathLike

if TYPE_CHECKING:
    import pandas

_MOST_ROWS = 500
_MOST_FAILURES_IN_VERDICT = 5


def _add_rows(page: Page, comparison: Comparison, rows: list[Row]) -> None:
    """Adds a table of one metric, with all rows first and then the slices, worst first."""
    shown = rows[:_MOST_ROWS]
    findings = [comparison.finding(row) for row in shown]
    is_grey = [finding == "not judged" for finding in findings]
    columns = [
        Column("Rows", [f"{row.rows:,}" for row in shown]),
        Column("Model", [row.scores()[0] for row in shown]),
        Column("Baseline", [row.scores()[1] for row in shown]),
        Column("Difference", [row.difference for row in shown], shown[0].measure),
        Column("Finding", findings),
    ]
    judged = [row.difference for row in shown if row.difference.has_interval]
    limits = limits_for(np.append(judged, 0)) if len(judged) > 1 else None
    bars = Bars([row.difference for row in shown], limits, mark=0) if limits else None
    names = Column("Slice", [row.slice or "All rows" for row in shown])
    page.add_html(scores_table(names, columns, is_grey, bars))
    if len(shown) < len(rows):
        page.add_note(f"These are the worst {len(shown) - 1} of {len(rows) - 1:,} slices.")
    for reason in dict.fromkeys(row.reason for row in rows if row.reason):
        names_of = [row.slice or "all rows" for row in rows if row.reason == reason]
        page.add_note(f"Not judged, since {reason}: {_text.in_words(names_of, most=20)}.")


def _fill(page: Page, comparison: Comparison, findings: Findings | None) -> None:
    opening = []
    if findings is not None:
        failures = [f"{each}." for each in findings.failures]
        opening = [f"{findings.outcome}.", *failures[:_MOST_FAILURES_IN_VERDICT]]
        if (others := len(failures) - _MOST_FAILURES_IN_VERDICT) > 0:
            opening.append(f"It failed in {_text.counted(others, 'more place')}.")
    has_failed = findings is not None and bool(findings.failures)
    page.add_verdict([*opening, *verdict(comparison, findings)], has_failed)
    for id, measure in comparison.measures.items():
        rows = comparison.rows_of(id)
        overall = [row for row in rows if row.slice is None]
        slices = comparison.worst_first([row for row in rows if row.slice is not None])
        page.add_heading(metric_heading(measure))
        _add_rows(page, comparison, overall + slices)
    page.add_footnote(comparison.methods())


def report_of_comparison(
    table: "pandas.DataFrame", findings: Findings | None, path: PathLike | None, title: str
) -> HtmlReport:
    """Returns the report, and writes it to `path` if there is one."""
    return build_report(
        title, path, partial(_fill, comparison=Comparison(table), findings=findings)
    )
