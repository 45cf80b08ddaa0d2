"""Shows results in a terminal or a notebook: a title, a table of scores and a few notes."""

import html
from collections.abc import Sequence
from typing import NamedTuple

import pandas

from evaluable._text import counted, decimals_for, number
from evaluable.results.summary import scores_of, summary_metrics
from evaluable.results.table import ResultTable

_MOST_ROWS = 60
# The size of these metrics depends on the target's unit, so they need significant digits.
_IN_UNITS_OF_TARGET = ("rmse", "mae")
_WEIGHTS = {
    "none": "",
    "both": ", weighted fit and score",
    "fit": ", weighted fit only",
    "score": ", weighted score only",
}


class Display(NamedTuple):
    """The parts of a printed result.

    Attributes:
        title: Names the result, and says what all rows have in common.
        cells: The table, with the scores already formatted. It may have no columns.
        notes: Sentences to show under the table.
        shows_positions: Whether each row starts with its position.
    """

    title: str
    cells: pandas.DataFrame
    notes: list[str]
    shows_positions: bool

    def as_text(self) -> str:
        lines = [f"<{self.title}>"]
        if not self.cells.empty:
            lines.append(self.cells.to_string(index=self.shows_positions, max_rows=_MOST_ROWS))
        return "\n".join([*lines, *self.notes])

    def as_html(self) -> str:
        parts = [f"<p>{html.escape(self.title)}</p>"]
        if not self.cells.empty:
            parts.append(self.cells.to_html(index=self.shows_positions, max_rows=_MOST_ROWS))
        parts += [f"<p>{html.escape(note)}</p>" for note in self.notes]
        return "".join(parts)


def display_resample(table: ResultTable) -> Display:
    """Returns the display of one learner on one task."""
    title = f"ResampleResult: {table.learner_id!r} on {table.data.id!r}, {_describe_splits(table)}"
    title += _WEIGHTS[table.job.use_weights]
    if table.dropped:
        title += ", dropped from a race"
    cells = pandas.DataFrame(_score_columns([table]))
    return Display(title, cells, _notes([table]), shows_positions=False)


def display_benchmark(tables: Sequence[ResultTable]) -> Display:
    """Returns the display of a benchmark. What all its results share goes into the title."""
    title = f"BenchmarkResult of {counted(len(tables), 'result')}"
    details: dict[str, list[object]] = {
        "task_id": [table.data.id for table in tables],
        "learner_id": [table.learner_id for table in tables],
        "resampling_id": [table.resampling.id for table in tables],
        "iters": [len(table.iterations) for table in tables],
        "dropped": ["yes" if table.dropped else "no" for table in tables],
        "errors": [_count_errors(table) for table in tables],
        "warnings": [_count_warnings(table) for table in tables],
    }
    columns = {
        name: values
        for name, values in details.items()
        if name == "learner_id" or len(set(values)) > 1
    }
    if len(task_ids := set(details["task_id"])) == 1:
        title += f" on {task_ids.pop()!r}"
    if len(splits := {_describe_splits(table) for table in tables}) == 1:
        title += f", {splits.pop()}"
    elif len(resamplings := {repr(table.resampling) for table in tables}) == 1:
        title += f", {resamplings.pop()}"
    if len(weights := {table.job.use_weights for table in tables}) == 1:
        title += _WEIGHTS[weights.pop()]
    if tables and all(table.dropped for table in tables):
        title += ", dropped from a race"
    cells = pandas.DataFrame({**columns, **_score_columns(tables)})
    return Display(title, cells, _notes(tables), shows_positions=True)


def _score_columns(tables: Sequence[ResultTable]) -> dict[str, list[str]]:
    """Returns the formatted scores of each metric, with "-" for a table that has none."""
    columns: dict[str, list[str]] = {}
    for task_type in dict.fromkeys(table.data.task_type for table in tables):
        names = summary_metrics([table for table in tables if table.data.task_type == task_type])
        columns |= {name: ["-"] * len(tables) for name in names}
        for row, table in enumerate(tables):
            if table.data.task_type == task_type:
                for name, score in scores_of(table, names).items():
                    columns[name][row] = _format_score(name, score)
    return {name: cells for name, cells in columns.items() if set(cells) != {"-"}}


def _format_score(metric: str, score: float) -> str:
    """Returns text such as "0.790", "54.32" or "28,734"."""
    decimals = decimals_for(score, has_unit=metric in _IN_UNITS_OF_TARGET)
    # With no interval to show which digits count, a large score gets one more.
    return number(score, max(decimals + 1, 0) if abs(score) > 1 else decimals)


def _notes(tables: Sequence[ResultTable]) -> list[str]:
    notes = []
    if errors := sum(map(_count_errors, tables)):
        notes.append(f"The fallback predicted after {counted(errors, 'error')}; see .errors")
    if warnings := sum(map(_count_warnings, tables)):
        notes.append(f"The run gave {counted(warnings, 'warning')}; see .warnings")
    return notes


def _describe_splits(table: ResultTable) -> str:
    return f"{counted(len(table.iterations), 'iteration')} of {table.resampling!r}"


def _count_errors(table: ResultTable) -> int:
    return sum(len(iteration.failures) for iteration in table.iterations)


def _count_warnings(table: ResultTable) -> int:
    return sum(len(iteration.warnings) for iteration in table.iterations)
