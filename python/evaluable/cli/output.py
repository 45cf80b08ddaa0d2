"""What the command prints."""

import json
import math
import shutil
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from evaluable._core import catalogue
from evaluable.data.keys import name_of
from evaluable.metrics.slices import flattened
from evaluable.storage.files import as_json_value

_MOST_SLICES = 1000


def as_json(values: Mapping[str, Any]) -> str:
    """A table is a list of objects."""

    def records(table: Any) -> Any:
        frame = flattened(table)
        return frame.astype(object).where(frame.notna(), None).to_dict("records")

    plain = {
        id: records(value) if hasattr(value, "to_dict") else value for id, value in values.items()
    }
    return json.dumps(as_json_value(plain), allow_nan=False)


def one_line(text: Any) -> str:
    """With nothing in it that a terminal would act on."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(text))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return (
            "undefined"
            if math.isnan(value)
            else f"{value:.4f}"
            if 1e-3 <= abs(value) < 1e6 or not value
            else f"{value:.4g}"
        )
    return f"{value:,}" if isinstance(value, int) else one_line(as_json_value(value))[:60]


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], names: int) -> str:
    """The first `names` columns are aligned left."""
    lines = [list(map(one_line, header)), *rows]
    widths = [max(len(line[at]) for line in lines) for at in range(len(header))]
    return "\n".join(
        "  ".join(
            cell.ljust(w) if at < names else cell.rjust(w)
            for at, (cell, w) in enumerate(zip(line, widths, strict=True))
        ).rstrip()
        for line in lines
    )


def _slices(frame: Any) -> str:
    shown = frame.head(_MOST_SLICES)
    ends = {f"{id}_{end}" for id in shown for end in ("lower", "upper")}
    ids = [id for id in shown if id not in ends]

    def cell(row: dict[str, Any], id: str) -> str:
        has_ends = not math.isnan(
            row.get(f"{id}_lower", math.nan) + row.get(f"{id}_upper", math.nan)
        )
        return _cell(row[id]) + (
            f" [{_cell(row[f'{id}_lower'])}, {_cell(row[f'{id}_upper'])}]" if has_ends else ""
        )

    rows = [
        [
            *(one_line(name_of(part)) for part in (key if shown.index.nlevels > 1 else [key])),
            *(cell(row, id) for id in ids),
        ]
        for key, row in zip(shown.index, shown.to_dict("records"), strict=True)
    ]
    more = f"\n... and {len(frame) - len(shown):,} more slices; --json has all" * (
        len(frame) > len(shown)
    )
    return _table([*shown.index.names, *ids], rows, shown.index.nlevels) + more


def as_text(values: Mapping[str, Any]) -> str:
    numbers = {id: value for id, value in values.items() if isinstance(value, int | float)}
    ends = ["_lower", "_upper"] if any(f"{id}_lower" in numbers for id in numbers) else []
    ids = [id for id in numbers if not (ends and id[-6:] in ends and id[:-6] in numbers)]
    methods = {f"{id}_method" for id in ids if f"{id}_lower" in numbers} & values.keys()
    ends += ["_method"] * bool(methods)
    rows = [[one_line(id), *(_cell(values.get(id + end, "")) for end in ["", *ends])] for id in ids]
    parts = [_table(["metric", "value", *(end[1:] for end in ends)], rows, 1)] if rows else []
    for id, value in values.items():
        if hasattr(value, "to_dict"):
            parts.append(_slices(value))
        elif id not in numbers and id not in methods:
            parts.append(f"{one_line(id)}\n" + "\n".join(map(one_line, str(value).split("\n"))))
    return "\n\n".join(parts)


def of_catalogue(is_json: bool) -> str:
    metrics = {each["name"]: each for each in catalogue()}
    if is_json:
        kept = ("about", "aliases", "inputs", "range", "direction", "memory", "parameters")
        return as_json({name: {key: each[key] for key in kept} for name, each in metrics.items()})
    width, lines = min(shutil.get_terminal_size().columns, 100), []
    for name, each in metrics.items():
        better = {"neither": ""}.get(each["direction"], f", {each['direction']} is better")
        lines.append(
            f"{name}  ({each['inputs']}{better}{', keeps rows' * (each['memory'] == 'rows')})"
        )
        details = {
            "Parameters": [parameter["name"] for parameter in each["parameters"]],
            "Also": each["aliases"],
        }
        texts = [
            each["about"],
            *(f"{title}: {', '.join(names)}." for title, names in details.items() if names),
        ]
        lines += textwrap.wrap(
            " ".join(texts), width, initial_indent="    ", subsequent_indent="    "
        )
    return "\n".join(lines)
