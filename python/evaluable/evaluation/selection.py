"""Finds in the first batch where each metric's labels and predictions are, and what they are."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from evaluable._core import Coded
from evaluable.data import tables
from evaluable.data.columns import as_column
from evaluable.data.layout import KINDS
from evaluable.evaluation.metric_spec import MetricSpec
from evaluable.metrics.measure import BuiltInMeasure, Measure, PythonMeasure

# The keys of outputs that say what they hold. The last three are TensorFlow's.
KIND_OF_KEY: dict[Any, str] = {kind: kind for kind in KINDS} | {
    "probabilities": "prob",
    "logistic": "prob",
    "classes": "response",
}
ARGUMENTS = (*KINDS, "sample_weight", "query")
FEATURES, LABELS, OUTPUT = range(3)

# One of those three parts of a step, then the keys that lead into it.
Path = tuple[Any, ...]


class Selection(NamedTuple):
    """Where the truth is, and each of `ARGUMENTS`."""

    truth: Path
    arguments: tuple[Path | None, ...]


def has_rows(value: Any) -> bool:
    """Whether it is an array or a list, as opposed to one number."""
    return isinstance(value, list | Coded) or len(getattr(value, "shape", ())) > 0


def _keys(whole: Any) -> list[Any] | None:
    """The names of its parts, or `None` if it has none."""
    if isinstance(whole, Mapping):
        return [key for key, part in whole.items() if part is not None]
    return list(whole._fields) if hasattr(whole, "_fields") else None


def part_of(whole: Any, key: Any, what: str, unkeyed: type[Exception] = ValueError) -> Any:
    """An entry of a dict, a column of a data frame, or an item of a tuple."""
    if isinstance(whole, Mapping):
        if key in whole:
            return whole[key]
        known = list(whole)
    elif isinstance(whole, tuple | list) and hasattr(whole[0] if whole else None, "shape"):
        known = [*getattr(whole, "_fields", ()), *range(len(whole))]
        if key in known:
            return getattr(whole, key) if isinstance(key, str) else whole[key]
    elif (known := tables.column_names(whole)) is None:  # type: ignore[assignment]
        raise unkeyed(
            f"{what} must be a dict to have the key {key!r}, not a {type(whole).__name__}"
        )
    elif key in known:
        return whole[key]
    raise KeyError(f"{what} have no {key!r}; they have {known}")


def follow(path: Path, step: tuple[Any, Any, Any]) -> Any:
    found, what = step[path[0]], ("the features", "the labels", "the model's outputs")[path[0]]
    for key in path[1:]:
        found = part_of(found, key, what, TypeError if path[0] == FEATURES else ValueError)
    return found


def floats_in(values: Any, name: str) -> np.ndarray[Any, Any] | None:
    column = as_column(values, name)
    return column if isinstance(column, np.ndarray) and column.dtype.kind == "f" else None


def labels_path(key: Any, labels: Any) -> Path:
    if labels is None:
        raise ValueError("metrics need labels: pass y, or metrics={} to only run the model")
    if key is not None or not isinstance(labels, Mapping):
        return (LABELS,) if key is None else (LABELS, key)
    if len(labels) != 1:
        raise ValueError(
            f"the labels are a dict of {list(labels)}; choose one with MetricSpec(label_key=)"
        )
    return LABELS, next(iter(labels))


def prediction_paths(key: Any, output: Any, stated: Mapping[Any, str]) -> dict[str | None, Path]:
    """Each prediction by its kind, which is `None` if unknown. `stated` gives the kinds of keys."""
    path: Path = (OUTPUT,) if key is None else (OUTPUT, key)
    picked, kinds = follow(path, (None, None, output)), KIND_OF_KEY | dict(stated)
    keys = _keys(picked)
    if keys is None and isinstance(picked, tuple) and stated.keys() & range(len(picked)):
        keys = list(range(len(picked)))
    if keys is None:
        if isinstance(picked, tuple) and picked and has_rows(picked[0]):
            raise ValueError(
                f"the model returns a tuple of {len(picked)} outputs; choose one with "
                "MetricSpec(prediction_key=)"
            )
        return {kinds.get(key): path}
    found: dict[str | None, Path] = {
        kinds[k]: (*path, k) for k in reversed(kinds) if k in keys and k is not None
    }
    is_clear = len(found) == sum(k in kinds for k in keys) or not stated.keys() & set(keys)
    if found and is_clear:
        return found | {name: (*path, name) for name in ARGUMENTS[4:] if name in keys}
    if len(keys) != 1:
        raise ValueError(
            f"cannot tell which of the model's outputs {keys} to score; call one of them "
            f"{', '.join(map(repr, KINDS))}, or choose with MetricSpec(prediction_key=)"
        )
    return {kinds.get(key): (*path, keys[0])}


def unnamed_kind(measure: Measure | None, values: Any, is_chosen: bool) -> str:
    """What a prediction of no stated kind is to this measure, or to the defaults."""
    if measure is not None and (
        measure.reads_values or (isinstance(measure, PythonMeasure) and not measure.predict_type)
    ):
        return "response"
    if (floats := floats_in(values, "the model's output")) is None:
        return "response"
    # One column ranks the rows alike, whichever it is.
    if (
        is_chosen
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
    """Whether the features name each row's query, and the model gives each row one score."""
    if not (isinstance(step[FEATURES], Mapping) and "query" in step[FEATURES]):
        return False
    columns = [step[FEATURES]["query"], *(follow(path, step) for path in paths.values())]
    return all(tuple(getattr(each, "shape", ())[1:]) in ((), (1,)) for each in columns)


def select(
    spec: MetricSpec,
    step: tuple[Any, Any, Any],
    stated: Mapping[Any, str],
    is_estimator: bool,
    is_resampled: bool,
) -> Selection:
    """`stated` has the kind of a bare output under the key `None`."""
    measure, key = spec.measure, spec.prediction_key
    if is_estimator and key is not None:
        # An estimator's outputs go by their kinds, and a regressor's one array has no key.
        key = KIND_OF_KEY.get(key, key)
        key = None if key == "response" and not isinstance(step[OUTPUT], Mapping) else key
    paths = prediction_paths(key, step[OUTPUT], stated)
    if len(paths) == 1:
        ((kind, path),) = paths.items()
        is_value = key is not None and measure.reads_values
        kind = spec.output or ("response" if is_value else kind) or stated.get(None)
        paths = {kind or unnamed_kind(measure, follow(path, step), key is not None): path}
    if not (measure.reads_lists or is_resampled):
        paths.pop("query", None)
    elif measure.reads_lists and _has_query_column(step, paths):
        paths.setdefault("query", (FEATURES, "query"))
    for name, feature in (("sample_weight", spec.weight_key), ("query", spec.query_key)):
        if feature is not None:
            paths[name] = (FEATURES, feature)
    arguments = tuple(map(paths.get, ARGUMENTS))
    is_summary = isinstance(measure, BuiltInMeasure) and measure.native.inputs == "truth"
    of_prediction = is_summary and key is not None and spec.label_key is None
    if of_prediction or (isinstance(measure, PythonMeasure) and not measure.signature.takes_labels):
        return Selection(next(filter(None, arguments)), arguments)
    return Selection(labels_path(spec.label_key, step[LABELS]), arguments)
