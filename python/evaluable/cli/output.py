"""Formats the command's results as text, JSON or Markdown."""

import json
import math
import shutil
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from evaluable._core import catalogue
from evaluable.data.keys import name_of
from evaluable.gates.gate import GateResult
from evaluable.metrics.slices import flattened
from evaluable.storage.files import as_json_value

_MOST_SLICES = 1000
_NO_WORST = "None is worse than the whole by more than noise."
_BOUNDS = ("_lower", "_upper")


def as_json(values: Mapping[str, Any]) -> str:
    """Returns the results as one JSON object, in which a data frame is a list of objects."""

    def records(table: Any) -> Any:
        frame = table if table.index.names == [None] else flattened(table)
        return frame.astype(object).where(frame.notna(), None).to_dict("records")

    plain = {
        id: records(value) if hasattr(value, "to_dict") else value for id, value in values.items()
    }
    return json.dumps(as_json_value(plain), allow_nan=False)


def one_line(text: Any) -> str:
    """Returns the text with line breaks and terminal control characters escaped."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(text))


def _cell(value: Any) -> str:
    """Returns a value as the text of a table cell."""
    if isinstance(value, float):
        if math.isnan(value):
            return "undefined"
        is_ordinary_size = value == 0 or 1e-3 <= abs(value) < 1e6
        return f"{value:.4f}" if is_ordinary_size else f"{value:.4g}"
    if isinstance(value, int):
        return f"{value:,}"
    return one_line(as_json_value(value))[:60]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], left_aligned: int) -> str:
    """Returns a table whose first `left_aligned` columns are aligned left, and the others right."""
    lines = [list(map(one_line, header)), *rows]
    widths = [max(len(line[at]) for line in lines) for at in range(len(header))]

    def padded(cell: str, at: int) -> str:
        return cell.ljust(widths[at]) if at < left_aligned else cell.rjust(widths[at])

    return "\n".join(
        "  ".join(padded(cell, at) for at, cell in enumerate(line)).rstrip() for line in lines
    )


def _cell_with_interval(row: Mapping[str, Any], id: str) -> str:
    lower = row.get(f"{id}_lower", math.nan)
    upper = row.get(f"{id}_upper", math.nan)
    if math.isnan(lower + upper):
        return _cell(row[id])
    return f"{_cell(row[id])} [{_cell(lower)}, {_cell(upper)}]"


def _slices_table(frame: Any) -> str:
    """Returns a table with a row for each slice, and each interval beside its value."""
    shown = frame.head(_MOST_SLICES)
    bounds = {id + suffix for id in shown for suffix in _BOUNDS}
    ids = [id for id in shown if id not in bounds]
    rows = []
    for key, row in zip(shown.index, shown.to_dict("records"), strict=True):
        parts = key if shown.index.nlevels > 1 else [key]
        names = [one_line(name_of(part)) for part in parts]
        rows.append(names + [_cell_with_interval(row, id) for id in ids])
    table = _table([*shown.index.names, *ids], rows, shown.index.nlevels)
    if hidden := len(frame) - len(shown):
        table += f"\n... and {hidden:,} more slices; --json prints them all"
    return table


def as_text(values: Mapping[str, Any]) -> str:
    """Returns the results for a terminal: a table of numbers, then any arrays and slices."""
    numbers = [id for id, value in values.items() if isinstance(value, int | float)]
    with_interval = [id for id in numbers if f"{id}_lower" in numbers]
    bounds = {id + suffix for id in with_interval for suffix in _BOUNDS}
    methods = {f"{id}_method" for id in with_interval} & values.keys()
    # The suffix of each column's key, by the column's title.
    columns = {"value": ""}
    if with_interval:
        columns |= {"lower": "_lower", "upper": "_upper"}
    if methods:
        columns["method"] = "_method"
    rows = [
        [one_line(id), *(_cell(values.get(id + suffix, "")) for suffix in columns.values())]
        for id in numbers
        if id not in bounds
    ]
    parts = [_table(["metric", *columns], rows, left_aligned=1)] if rows else []
    for id, value in values.items():
        if id == "worst" and hasattr(value, "to_dict"):
            worst = _slices_table(value.set_index("slice")) if len(value) else _NO_WORST
            parts.append(f"worst slices\n{worst}")
        elif hasattr(value, "to_dict"):
            parts.append(_slices_table(value))
        elif id not in numbers and id not in methods:
            parts.append("\n".join(map(one_line, [id, *str(value).split("\n")])))
    return "\n\n".join(parts)


def _comparison_text(table: Any) -> str:
    """Returns the verdict, and a row for each slice and metric. Past a limit it shows the worst."""
    from evaluable.reports.comparisons import Comparison, verdict

    comparison = Comparison(table)
    slices = comparison.by_slice
    if hidden := max(len(slices) - _MOST_SLICES, 0):
        slices = comparison.worst_first(slices)[:_MOST_SLICES]
    rows = [
        [
            one_line(row.slice or "all"),
            one_line(row.measure.id),
            f"{row.rows:,}",
            *row.scores(),
            row.difference.text(row.measure),
            comparison.finding(row),
        ]
        for row in comparison.overall + slices
    ]
    header = ["slice", "metric", "rows", "model", "baseline", "difference", "finding"]
    text = _table(header, rows, left_aligned=2)
    if hidden:
        text += f"\n... and {hidden:,} more rows; --json prints them all"
    return "\n".join([*map(one_line, verdict(comparison, None)), "", text])


def formatted(result: GateResult, output_format: str | None) -> str:
    """Returns the results as "json", "flat" or "markdown", or for `None` as text."""
    results = result.results
    if output_format == "markdown":
        return result.to_markdown()
    if output_format == "flat":
        from evaluable.reports.flat import flatten

        return json.dumps(flatten(results))
    if isinstance(results, Mapping):
        return as_json(results) if output_format == "json" else as_text(results)
    if output_format is None:
        return _comparison_text(results)
    return as_json(
        {
            "passed": result.passed,
            "failures": result.failures,
            "not_judged": result.not_judged,
            "notes": results.attrs["notes"],
            "comparison": results,
        }
        | {key: value for key, value in results.attrs.items() if key == "worst"}
    )


def catalogue_text(is_json: bool) -> str:
    """Returns the list of built-in metrics that `evaluable metrics` prints."""
    metrics = {each["name"]: each for each in catalogue()}
    if is_json:
        kept = ("about", "aliases", "inputs", "range", "direction", "memory", "parameters")
        return as_json({name: {key: each[key] for key in kept} for name, each in metrics.items()})
    width = min(shutil.get_terminal_size().columns, 100)
    lines = []
    for name, metric in metrics.items():
        traits = [metric["inputs"]]
        if metric["direction"] != "neither":
            traits.append(f"{metric['direction']} is better")
        if metric["memory"] == "rows":
            traits.append("keeps rows")
        lines.append(f"{name}  ({', '.join(traits)})")
        about = metric["about"]
        if parameters := [parameter["name"] for parameter in metric["parameters"]]:
            about += f" Parameters: {', '.join(parameters)}."
        if metric["aliases"]:
            about += f" Also: {', '.join(metric['aliases'])}."
        lines += textwrap.wrap(about, width, initial_indent="    ", subsequent_indent="    ")
    return "\n".join(lines)
