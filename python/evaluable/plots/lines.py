"""Computes the values behind each line of a plot: one line for each model, class and slice."""

from typing import Any, NamedTuple

import numpy as np

from evaluable.data import keys
from evaluable.metrics.measure import BuiltInMeasure
from evaluable.metrics.stream import Stream
from evaluable.plots.sources import Rows, accumulated, folds_by_model
from evaluable.results import design
from evaluable.results.table import Result

# The value of each measure that a plot asked for.
Values = list[Any]


class Curve(NamedTuple):
    """A line's values in one fold, or in all folds together.

    Attributes:
        share: The share of the fold's weight that is in the line's slice.
    """

    values: Values
    share: float = 1.0


class Lines(NamedTuple):
    """The curves of each line by its name in the legend, and the title of the plot."""

    curves: dict[str, list[Curve]]
    title: str = ""


def _values_of_stream(
    stream: Stream, measures: list[BuiltInMeasure], by_slice: bool
) -> dict[str, Values]:
    """Returns the values of each slice, or of all rows under the name ""."""
    native = stream.native
    if by_slice:
        columns = []
        for measure in measures:
            labels, _, (values_by_id, _), _ = native.slices(measure.native)
            columns.append(values_by_id[measure.id])
        if all(map(len, columns)):
            import pandas

            index = keys.index_of(native.fields, labels)
            positions = keys.in_order(pandas.DataFrame({"at": range(len(index))}, index))["at"]
            return {
                keys.name_of(key): [column[at] for column in columns]
                for key, at in positions.items()
            }
    else:
        values = [native.curve(measure.native) for measure in measures]
        if not any(value is None for value in values):
            return {"": values}
    raise ValueError(
        "the accumulator keeps nothing to draw this from; give it the metric "
        "'roc_auc', and rows of two classes"
    )


def _pooled_values(folds: list[Rows], measures: list[BuiltInMeasure]) -> dict[str, Values]:
    """Returns the values of these folds together, for each slice or else under the name ""."""
    stream = accumulated(folds, measures)
    if "by" in folds[0].keywords:
        return _values_of_stream(stream, measures, by_slice=True)
    values, _ = stream.values_and_reasons()
    return {"": list(values.values())}


def _weights_by_slice(folds: list[Rows]) -> dict[str, float]:
    """Returns the total weight of each slice that has any, in the order of the slices."""
    stream = accumulated([rows.for_counting() for rows in folds], [BuiltInMeasure("count", {})])
    if not stream.rows:
        return {}
    if "by" not in folds[0].keywords:
        return {"": 1.0}
    totals = stream.slice_values().frame()["count"]
    return {keys.name_of(key): total for key, total in totals.items()}


def _curves_by_fold(folds: list[Rows], measures: list[BuiltInMeasure]) -> dict[str, list[Curve]]:
    """Returns each slice's curve in each fold. The folds' models do not share a scale of scores."""
    curves: dict[str, list[Curve]] = {name: [] for name in _weights_by_slice(folds)}
    for rows in folds:
        if weights := _weights_by_slice([rows]):
            total = sum(weights.values())
            for name, values in _pooled_values([rows], measures).items():
                curves[name].append(Curve(values, weights[name] / total))
    return curves


def _lines_of_stream(
    stream: Stream, keywords: dict[str, Any], measures: list[BuiltInMeasure]
) -> Lines:
    for name, value in keywords.items():
        if name != "label" and value is not None and value is not False:
            raise TypeError(f"an accumulator has its rows already, so it takes no {name}=")
    by_slice = bool(stream.native.fields) and keywords.get("by") is not False
    found = _values_of_stream(stream, measures, by_slice)
    label = keywords.get("label", "")
    return Lines({name or label: [Curve(values)] for name, values in found.items()})


def lines_of(
    data: Any,
    keywords: dict[str, Any],
    measures: list[BuiltInMeasure],
    kinds: tuple[str, ...],
    by_fold: bool = False,
) -> Lines:
    """Returns the values of `measures` for each line, from the first of `kinds` of prediction.

    With `by_fold` a line has a curve for each fold. Otherwise it has one for all folds together.
    """
    if isinstance(data, Stream):
        return _lines_of_stream(data, keywords, measures)
    always_names_model = (isinstance(data, Result) and data.is_benchmark) or "label" in keywords
    curves: dict[str, list[Curve]] = {}
    title = ""
    for model, folds in folds_by_model(data, keywords).items():
        by_fold_and_class = [rows.with_first_of(kinds).one_against_rest() for rows in folds]
        for one_class in zip(*by_fold_and_class, strict=True):
            class_name = one_class[0][0]
            class_folds = [rows for _, rows in one_class]
            if class_folds[0].positive not in (None, 1):
                title = f"Positive class: {class_folds[0].positive}"
            if by_fold and len(class_folds) > 1:
                by_slice = _curves_by_fold(class_folds, measures)
            else:
                pooled = _pooled_values(class_folds, measures)
                by_slice = {name: [Curve(values)] for name, values in pooled.items()}
            for slice_name, slice_curves in by_slice.items():
                names = [class_name, slice_name]
                if always_names_model or not any(names):
                    names.insert(0, model)
                curves[", ".join(filter(None, names))] = slice_curves
    return Lines(curves, title)


class Independence(NamedTuple):
    """Converts the weight of some predictions into a number of independent observations.

    Attributes:
        per_weight: Observations for each unit of weight. Uneven weights and repeated tests of the
            same rows both lower it.
        most: The number of groups, which no set of rows can exceed.
    """

    per_weight: float
    most: float = np.inf


def independence_of(data: Any, keywords: dict[str, Any]) -> Independence:
    """Returns how many independent observations the rows of a plot amount to."""
    if isinstance(data, Stream):
        counting = BuiltInMeasure("confusion_matrix_at_thresholds", {"resolution": 1})
        [(_, negatives, _, positives, _)] = _values_of_stream(data, [counting], False)[""]
        return Independence(data.rows / (negatives[-1] + positives[-1]))
    folds = next(iter(folds_by_model(data, keywords).values()))
    per_weight = 1.0
    if folds[0].keywords.get("sample_weight") is not None:
        weights = np.concatenate([np.ravel(rows.keywords["sample_weight"]) for rows in folds])
        weights = weights.astype(np.float64)
        # Kish's effective sample size, over the total weight.
        per_weight = weights.sum() / np.square(weights).sum()
    if not isinstance(data, Result):
        return Independence(per_weight)
    table = data.tables[0]
    tested = np.concatenate([each.predictions["test"].row_ids for each in table.primary()])
    distinct = np.flatnonzero(np.bincount(tested))
    groups = design.groups_at(table, distinct)
    most = np.inf if groups is None else len(np.unique(groups))
    return Independence(per_weight * len(distinct) / len(tested), most)
