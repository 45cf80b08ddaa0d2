"""Scores and comparisons as Markdown for a pull request."""

import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

from evaluable import _text
from evaluable.metrics.slices import slice_names
from evaluable.reports.comparisons import Comparison, Row, measure_named, verdict
from evaluable.reports.findings import Findings
from evaluable.reports.scores import Score

if TYPE_CHECKING:
    import pandas

# GitHub refuses a comment of more than 65,536 characters. These limits keep well below that.
_LONGEST_TABLE = 15_000
_LONGEST_NAME = 120
_MOST_ITEMS = 20
_COMPANIONS = ("_lower", "_upper", "_method")


def _code(text: object) -> str:
    """Returns a user's text as a code span, in which nothing is markup, a link or a mention."""
    plain = "".join(each if each.isprintable() else " " for each in str(text)).strip() or " "
    if len(plain) > _LONGEST_NAME:
        plain = f"{plain[: _LONGEST_NAME - 3]}..."
    longest_run = max(map(len, re.findall("`+", plain)), default=0)
    fence = "`" * (longest_run + 1)
    padding = " " if longest_run else ""
    return f"{fence}{padding}{plain}{padding}{fence}"


def _prose(text: str) -> str:
    """Returns a sentence that may quote a user's labels or ids, with no character as markup."""
    plain = "".join(each if each.isprintable() else " " for each in text)
    # An underscore inside a word, as in roc_auc, is never markup.
    escaped = re.sub(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", plain)
    # A joiner of no width keeps GitHub from making mentions and links.
    return re.sub(r"[@#]|:(?=//)", "\\g<0>\N{WORD JOINER}", escaped)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    lines = [line(header), "|---" * len(header) + "|"]
    size = 0
    for at, row in enumerate(rows):
        lines.append(line(row))
        size += len(lines[-1])
        if size > _LONGEST_TABLE and at + 1 < len(rows):
            lines.append(f"\nThe other {len(rows) - at - 1:,} rows are left out.")
            break
    return "\n".join(lines)


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{content}\n\n</details>"


def _about_gate(findings: Findings | None) -> list[str]:
    if findings is None:
        return []
    items = [
        f"- {_code(each.slice)}: {_prose(each.text)}" if each.slice else f"- {_prose(each.text)}"
        for each in findings.failures[:_MOST_ITEMS]
    ]
    if (others := len(findings.failures) - len(items)) > 0:
        items.append(f"- and {others:,} more")
    parts = [f"### {findings.outcome}", *(["\n".join(items)] if items else [])]
    for reason, names in list(findings.slices_by_reason().items())[:5]:
        listed = _text.in_words(list(map(_code, names)), _MOST_ITEMS)
        parts.append(f"Not judged, since {_prose(reason)}: {listed}.")
    return parts


def _scored_ids(values: Mapping[Any, Any]) -> list[str]:
    """Returns the keys of the values that are one number, less the bounds of intervals."""
    companions = {f"{id}{suffix}" for id in values for suffix in _COMPANIONS}
    return [id for id, value in values.items() if isinstance(value, Real) and id not in companions]


def _slices_table(frame: "pandas.DataFrame") -> str:
    records = frame.to_dict("records")
    measures = {id: measure_named(id) for id in _scored_ids(records[0]) if id != "rows"}
    rows = [
        [
            _code(name),
            f"{row['rows']:,}",
            *(Score.from_columns(row, id).text(measure) for id, measure in measures.items()),
        ]
        for name, row in zip(slice_names(frame), records, strict=True)
    ]
    return _table(["Slice", "Rows", *map(_code, measures)], rows)


def _worst_table(worst: "pandas.DataFrame") -> str:
    id = worst.columns[2]
    return _slices_table(worst.set_index("slice")[["rows", id, f"{id}_lower", f"{id}_upper"]])


def of_scores(values: Mapping[str, Any], findings: Findings | None) -> str:
    """Returns the outcome of any gate, and tables of one model's scores and slices."""
    rows = [
        [_code(id), Score.from_columns(values, id).text(measure_named(id))]
        for id in _scored_ids(values)
    ]
    parts = [*_about_gate(findings), _table(["Metric", "Score"], rows)]
    if "slices" in values:
        slices = values["slices"]
        parts.append(_folded(_text.counted(len(slices), "slice"), _slices_table(slices)))
    if (worst := values.get("worst")) is not None:
        parts.append("#### The worst slices")
        parts.append(_worst_table(worst) if len(worst) else "None is worse by more than noise.")
    return "\n\n".join(parts)


def _comparison_table(comparison: Comparison, rows: list[Row]) -> str:
    header = ["Slice", "Metric", "Rows", "Model", "Baseline", "Difference", "Finding"]
    cells = []
    for row in rows:
        finding = comparison.finding(row)
        cells.append(
            [
                "All rows" if row.slice is None else _code(row.slice),
                _code(row.measure.id),
                f"{row.rows:,}",
                *row.scores(),
                row.difference.text(row.measure),
                f"**{finding}**" if finding == "worse" else finding,
            ]
        )
    return _table(header, cells)


def of_comparison(table: "pandas.DataFrame", findings: Findings | None) -> str:
    """Returns the outcome of any gate, the verdict, the clear losses, and the rest folded away."""
    comparison = Comparison(table)
    slices = comparison.worst_first(comparison.by_slice)
    worse = [row for row in slices if comparison.finding(row) == "worse"]
    others = slices[len(worse) :]
    parts = [
        *_about_gate(findings),
        " ".join(verdict(comparison, findings, show=_code, prose=_prose)),
        _comparison_table(comparison, comparison.overall + worse),
    ]
    if others:
        summary = "The other slices" if worse else "The slices"
        parts.append(_folded(summary, _comparison_table(comparison, others)))
    return "\n\n".join([*parts, f"<sub>{comparison.methods()}</sub>"])
