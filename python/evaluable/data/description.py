"""Describes a task for people, as text and as HTML."""

import html
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable._text import counted
from evaluable.data.dataset import TYPE_NAMES, Dataset
from evaluable.data.layout import FEW_CLASSES

_MOST_ITEMS = 8
_MOST_CHARACTERS = 40
# So many rows nearly always show that a target has many distinct values, without sorting it all.
_FIRST_ROWS = 4096


def as_text(data: Dataset) -> str:
    """Returns the task's heading, followed by a line for each fact."""
    task_type = _task_type(data)
    texts = facts(data, task_type)
    width = max(map(len, texts)) + 1
    lines = [f"  {name + ':':{width}} {text}" for name, text in texts.items()]
    return "\n".join([f"<{_heading(data, task_type)}>", *lines])


def as_html(data: Dataset) -> str:
    """Returns the task's heading, followed by a table with a row for each fact."""
    task_type = _task_type(data)
    left = 'style="text-align: left"'
    rows = "".join(
        f"<tr><th {left}>{name}</th><td {left}>{html.escape(text)}</td></tr>"
        for name, text in facts(data, task_type).items()
    )
    return f"<p>{html.escape(_heading(data, task_type))}</p><table>{rows}</table>"


def quoted(value: Any) -> str:
    """Returns a label or a column name as it is written in code, shortened if it is long."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= _MOST_CHARACTERS else f"{text[: _MOST_CHARACTERS - 4]}...{text[-1]}"


def _task_type(data: Dataset) -> str | None:
    """Returns "classif" or "regr", or `None` if a target of whole numbers could be either."""
    if data.known_type is not None:
        return data.known_type
    if len(np.unique(data.roles.target.values[:_FIRST_ROWS])) > FEW_CLASSES + 1:
        return None
    try:
        return data.task_type
    except ValueError:
        return None


def _heading(data: Dataset, task_type: str | None) -> str:
    kind = TYPE_NAMES[task_type] if task_type else "classification or regression"
    rows = counted(len(data.rows), "row")
    features = counted(len(data.feature_names), "feature")
    return f"Task {quoted(data.id)}: {kind}, {rows}, {features}"


def facts(data: Dataset, task_type: str | None) -> dict[str, str]:
    """Returns the text of each fact that applies to the task, by the fact's name."""
    texts = {"target": _source_of("target", data)}
    if len(data.rows):
        texts |= _facts_about_target(data, task_type)
    features = set(data.feature_names)
    role_columns = [
        column
        for role, columns in data.role_columns.items()
        for column in columns
        if role != "target" and column not in features
    ]
    texts["features"] = _listed(data.feature_names)
    texts["roles"] = "; ".join(f"{role} = {_source_of(role, data)}" for role in _roles(data))
    texts["taken from features"] = _listed(list(dict.fromkeys(role_columns)))
    return {name: text for name, text in texts.items() if text}


def _roles(data: Dataset) -> list[str]:
    """Returns the task's roles besides the target, named as the arguments of `Task`."""
    roles = data.roles
    names = [name for name, values in roles.as_arrays().items() if values is not None]
    names.remove("target")
    if roles.weights_learner is not None and roles.weights_learner is roles.weights_measure:
        return ["weights", *(name for name in names if not name.startswith("weights_"))]
    return names


def _source_of(role: str, data: Dataset) -> str:
    return _listed(data.role_columns.get(role, ())) or "(unnamed)"


def _facts_about_target(data: Dataset, task_type: str | None) -> dict[str, str]:
    if data.has_several_targets:
        return _facts_about_several_targets(data, task_type)
    if task_type != "classif":
        return {"range": _range_of(data.roles.target.values[data.rows])}
    labels, codes = data.roles.target.coding
    counts = np.bincount(codes[data.rows], minlength=len(labels))
    largest_first = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]

    def size_of_class(code: int) -> str:
        return f"{quoted(labels[code])}: {_count_and_share(counts[code], len(data.rows))}"

    return {
        "positive class": _positive_class(data, labels),
        "classes": _listed(largest_first, size_of_class),
    }


def _facts_about_several_targets(data: Dataset, task_type: str | None) -> dict[str, str]:
    targets = data.roles.target.values
    names: Sequence[Any] = data.role_columns.get("target", ())
    if len(names) != targets.shape[1]:
        names = range(targets.shape[1])

    def summary(column: int) -> str:
        values = targets[data.rows, column]
        if task_type != "classif":
            return f"{quoted(names[column])}: {_range_of(values)}"
        return f"{quoted(names[column])}: {_count_and_share(np.count_nonzero(values), len(values))}"

    return {"labels" if task_type == "classif" else "range": _listed(range(len(names)), summary)}


def _positive_class(data: Dataset, labels: NDArray[Any]) -> str:
    if data.positive is not None:
        return quoted(data.positive)
    if len(labels) != 2:
        return ""
    if labels.tolist() in ([0, 1], [-1, 1]):
        return quoted(labels[1])
    return "not set; pass positive= to Task"


def _count_and_share(count: int | np.integer, total: int) -> str:
    share = f"{count / total:.1%}"
    if share == "0.0%" and count > 0:
        share = "<0.1%"
    elif share == "100.0%" and count < total:
        share = ">99.9%"
    return f"{count:,} ({share})"


def _range_of(values: NDArray[Any]) -> str:
    return f"{_number(values.min().item())} to {_number(values.max().item())}"


def _number(value: float) -> str:
    return f"{round(value):,}" if 1e5 <= abs(value) < 1e18 else f"{value + 0:,.6g}"


def _listed(items: Sequence[Any] | NDArray[Any], describe: Callable[[Any], str] = quoted) -> str:
    """Returns the first items, separated by commas, and says how many more there are."""
    text = ", ".join(map(describe, items[:_MOST_ITEMS]))
    left_out = len(items) - _MOST_ITEMS
    return f"{text} and {left_out:,} more" if left_out > 0 else text
