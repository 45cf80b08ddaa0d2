"""Finds where each metric's labels and predictions are in a batch, and what kind they are.

A "step" here is the tuple `(features, labels, output)` of one batch.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from evaluable._core import Coded
from evaluable.data import tables
from evaluable.data.columns import as_column
from evaluable.data.layout import KINDS
from evaluable.evaluation.metric_spec import MetricSpec
from evaluable.metrics.measure import BuiltInMeasure, Measure, PythonMeasure

# Output keys that say what kind of prediction they hold. The last three are TensorFlow's.
KIND_OF_KEY: dict[Any, str] = {kind: kind for kind in KINDS} | {
    "probabilities": "prob",
    "logistic": "prob",
    "classes": "response",
}
_ROW_ARGUMENTS = ("sample_weight", "query")
# What an accumulator takes after the truth, in order.
ARGUMENTS = (*KINDS, *_ROW_ARGUMENTS)
# The positions in a step, and their names in messages.
FEATURES, LABELS, OUTPUT = range(3)
_PART_NAMES = ("the features", "the labels", "the model's outputs")

# Where a value is: FEATURES, LABELS or OUTPUT, followed by the keys that lead into that part.
Path = tuple[Any, ...]


class Selection(NamedTuple):
    """The path of a metric's truth, and the path of each of `ARGUMENTS` or `None`."""

    truth: Path
    arguments: tuple[Path | None, ...]


def has_rows(value: Any) -> bool:
    """Returns whether `value` is an array or a list, as opposed to one number."""
    return isinstance(value, list | Coded) or len(getattr(value, "shape", ())) > 0


def _part_names(whole: Any) -> list[Any] | None:
    """Returns the keys of a dict or the fields of a named tuple, and otherwise `None`."""
    if isinstance(whole, Mapping):
        return [key for key, part in whole.items() if part is not None]
    return list(whole._fields) if hasattr(whole, "_fields") else None


def part_of(whole: Any, key: Any, what: str, not_a_dict_error: type[Exception] = ValueError) -> Any:
    """Returns an entry of a dict, a column of a data frame, or an item of a tuple.

    `what` names `whole` in messages. `not_a_dict_error` is raised if it has no parts at all.
    """
    if isinstance(whole, Mapping):
        if key in whole:
            return whole[key]
        known = list(whole)
    elif isinstance(whole, tuple | list) and hasattr(whole[0] if whole else None, "shape"):
        known = [*getattr(whole, "_fields", ()), *range(len(whole))]
        if key in known:
            return getattr(whole, key) if isinstance(key, str) else whole[key]
    elif (known := tables.column_names(whole)) is None:  # type: ignore[assignment]
        raise not_a_dict_error(
            f"{what} must be a dict to have the key {key!r}, not a {type(whole).__name__}"
        )
    elif key in known:
        return whole[key]
    raise KeyError(f"{what} have no {key!r}; they have {known}")


def value_at(path: Path, step: tuple[Any, Any, Any]) -> Any:
    """Returns the value that `path` leads to in a step."""
    part = path[0]
    value = step[part]
    for key in path[1:]:
        value = part_of(
            value, key, _PART_NAMES[part], TypeError if part == FEATURES else ValueError
        )
    return value


def float_array_or_none(values: Any, name: str) -> np.ndarray[Any, Any] | None:
    column = as_column(values, name)
    return column if isinstance(column, np.ndarray) and column.dtype.kind == "f" else None


def labels_path(key: Any, labels: Any) -> Path:
    """Returns the path of the labels, or of their part under `key`."""
    if labels is None:
        raise ValueError("metrics need labels: pass y, or metrics={} to only run the model")
    if key is not None or not isinstance(labels, Mapping):
        return (LABELS,) if key is None else (LABELS, key)
    if len(labels) != 1:
        raise ValueError(
            f"the labels are a dict of {list(labels)}; choose one with MetricSpec(label_key=)"
        )
    return LABELS, next(iter(labels))


def prediction_paths(
    key: Any, output: Any, stated_kinds: Mapping[Any, str]
) -> dict[str | None, Path]:
    """Returns the path of each prediction in `output[key]`, by kind. An unknown kind is `None`.

    `stated_kinds` is the user's `output=`, by key. Weights and queries that the model returns
    beside its predictions are included, under their own names.
    """
    path: Path = (OUTPUT,) if key is None else (OUTPUT, key)
    value = value_at(path, (None, None, output))
    kinds = KIND_OF_KEY | dict(stated_kinds)
    names = _part_names(value)
    if names is None and isinstance(value, tuple) and stated_kinds.keys() & range(len(value)):
        names = list(range(len(value)))
    if names is None:
        if isinstance(value, tuple) and value and has_rows(value[0]):
            raise ValueError(
                f"the model returns a tuple of {len(value)} outputs; choose one with "
                "MetricSpec(prediction_key=)"
            )
        return {kinds.get(key): path}
    # Of several names for one kind, the earliest in `kinds` wins.
    found: dict[str | None, Path] = {
        kinds[name]: (*path, name) for name in reversed(kinds) if name in names and name is not None
    }
    has_repeated_kind = len(found) != sum(name in kinds for name in names)
    is_ambiguous = has_repeated_kind and bool(stated_kinds.keys() & set(names))
    if found and not is_ambiguous:
        return found | {name: (*path, name) for name in _ROW_ARGUMENTS if name in names}
    if len(names) != 1:
        raise ValueError(
            f"cannot tell which of the model's outputs {names} to score; call one of them "
            f"{', '.join(map(repr, KINDS))}, or choose with MetricSpec(prediction_key=)"
        )
    return {kinds.get(key): (*path, names[0])}


def infer_kind(measure: Measure | None, values: Any, has_key: bool) -> str:
    """Returns the kind of a prediction that has no stated kind, or raises if that is ambiguous.

    `measure` is `None` for the default metrics. `has_key` says whether a `prediction_key` chose
    these values.
    """
    if measure is not None and (
        measure.reads_values or (isinstance(measure, PythonMeasure) and not measure.predict_type)
    ):
        return "response"
    if (floats := float_array_or_none(values, "the model's output")) is None:
        return "response"
    # A single column ranks the rows the same way whether it holds probabilities, logits or scores.
    if (
        has_key
        and measure is not None
        and measure.prediction_kind == "score"
        and floats.size == len(floats)
    ):
        return "score"
    raise ValueError(
        "the model returns floats, which could be values, probabilities or logits; say which with "
        "output='response', 'prob', 'logits' or 'score'"
    )


def _has_query_column(step: tuple[Any, Any, Any], paths: Mapping[Any, Path]) -> bool:
    """Returns whether the features hold each row's query, and each row has a single score."""
    if not (isinstance(step[FEATURES], Mapping) and "query" in step[FEATURES]):
        return False
    columns = [step[FEATURES]["query"], *(value_at(path, step) for path in paths.values())]
    return all(tuple(getattr(each, "shape", ())[1:]) in ((), (1,)) for each in columns)


def select(
    spec: MetricSpec,
    step: tuple[Any, Any, Any],
    stated_kinds: Mapping[Any, str],
    is_estimator: bool,
    has_intervals: bool,
) -> Selection:
    """Returns where the metric of `spec` finds its inputs, judging by the first step.

    `stated_kinds` has the kind of a single, unnamed output under the key `None`.
    """
    measure = spec.measure
    key = spec.prediction_key
    if is_estimator and key is not None:
        # An estimator's outputs go by their kinds, and a regressor's one array has no key.
        key = KIND_OF_KEY.get(key, key)
        if key == "response" and not isinstance(step[OUTPUT], Mapping):
            key = None
    paths = prediction_paths(key, step[OUTPUT], stated_kinds)
    if len(paths) == 1:
        ((kind, path),) = paths.items()
        is_value = key is not None and measure.reads_values
        kind = spec.output or ("response" if is_value else kind) or stated_kinds.get(None)
        paths = {kind or infer_kind(measure, value_at(path, step), key is not None): path}
    if not (measure.reads_lists or has_intervals):
        paths.pop("query", None)
    elif measure.reads_lists and _has_query_column(step, paths):
        paths.setdefault("query", (FEATURES, "query"))
    for name, feature in (("sample_weight", spec.weight_key), ("query", spec.query_key)):
        if feature is not None:
            paths[name] = (FEATURES, feature)
    arguments = tuple(map(paths.get, ARGUMENTS))
    # A summary of one column, such as a mean, reads it as the truth.
    is_summary = isinstance(measure, BuiltInMeasure) and measure.native.inputs == "truth"
    summarises_prediction = is_summary and key is not None and spec.label_key is None
    if summarises_prediction or (
        isinstance(measure, PythonMeasure) and not measure.signature.takes_labels
    ):
        return Selection(next(filter(None, arguments)), arguments)
    return Selection(labels_path(spec.label_key, step[LABELS]), arguments)
