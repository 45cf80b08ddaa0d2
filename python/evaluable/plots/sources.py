"""Reads what a plot is given: arrays, an `Accumulator`, a `Prediction`, or a result."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from evaluable._checks import one_of
from evaluable.data import keys
from evaluable.data.columns import as_array, as_column
from evaluable.data.layout import KINDS
from evaluable.learners.prediction import Prediction
from evaluable.metrics.measure import BuiltInMeasure
from evaluable.metrics.stream import Stream
from evaluable.results import frames
from evaluable.results.slices import keys_at
from evaluable.results.table import Result, complete, prediction_of

# The value of each measure that a plot asked for.
Values = list[Any]


class Fold(NamedTuple):
    """A line's values in one fold, and the share of that fold's rows that they are of."""

    values: Values
    share: float = 1.0


class Rows(NamedTuple):
    """One fold's, or all. `given` are keywords of `Accumulator.update`."""

    truth: Any
    given: dict[str, Any]
    classes: list[Any] | None
    positive: Any

    def only(self, kinds: tuple[str, ...]) -> "Rows":
        """With the first of these kinds of prediction that it has."""
        found = [kind for kind in kinds if self.given.get(kind) is not None]
        if not found:
            raise ValueError(f"this plot needs {' or '.join(kinds)}, and there is none")
        others = {name: value for name, value in self.given.items() if name not in KINDS}
        return self._replace(given=others | {found[0]: self.given[found[0]]})

    def to_count(self) -> "Rows":
        """With only what the metric "count" needs."""
        others = {name: value for name, value in self.given.items() if name not in KINDS}
        return Rows(np.zeros(len(self.truth)), others, None, None)

    def by_class(self) -> Iterator[tuple[str, "Rows"]]:
        """Itself if it has two classes, or else each class against the rest."""
        (kind,) = self.given.keys() & set(KINDS)
        matrix = as_column(self.given[kind], kind)
        if not isinstance(matrix, np.ndarray) or matrix.shape[1:] <= (2,):
            yield "", self
            return
        from scipy.special import softmax

        truth, count = as_array(as_column(self.truth, "y_true")), matrix.shape[1]
        is_numbered = np.isin(truth, np.arange(count)).all()
        classes = self.classes or (range(count) if is_numbered else np.unique(truth).tolist())
        if len(classes) != count or truth.ndim > 1 or not np.isin(truth, list(classes)).all():
            raise ValueError(f"pass classes= to say which class each column of {kind} stands for")
        others = {name: value for name, value in self.given.items() if name != kind}
        kind, matrix = ("prob", softmax(matrix, axis=1)) if kind == "logits" else (kind, matrix)
        for label, column in zip(classes, matrix.T, strict=True):
            yield str(label), Rows(truth == label, others | {kind: column}, None, None)


def _folds(result: Result) -> dict[str, list[Prediction]]:
    """Returns the test predictions of each learner, less any that a race dropped."""
    if frames.count_tasks(result.tables) > 1:
        raise ValueError("predictions are drawn for one task; filter() to it first")
    frames.require_one_result_each(result.tables)
    return {
        table.learner_id: [prediction_of([each]) for each in table.primary()]
        for table in (complete(result.tables) if result.is_benchmark else result.tables)
    }


def rows_of(data: Any, given: dict[str, Any]) -> dict[str, list[Rows]]:
    """The folds of each model."""
    given = {name: value for name, value in given.items() if value is not None}
    label, positive, classes = (given.pop(name, None) for name in ("label", "positive", "classes"))
    if not isinstance(data, Prediction | Result):
        for name in given:
            one_of(name, (*KINDS, "sample_weight", "by"), "argument")
        return {
            label or "": [Rows(data, given, None if classes is None else list(classes), positive)]
        }
    if unused := given.keys() - {"by"}:
        raise TypeError(f"a result has its own predictions, so it takes no {min(unused)}=")

    def rows(prediction: Prediction) -> Rows:
        classes, own, arguments = prediction.scoring_arguments()
        by = (
            {"by": keys_at(data.tables[0].data, given["by"], prediction.row_ids)}
            if given and isinstance(data, Result)
            else given
        )
        # With no positive class stated, the plot is of the second, as its title says.
        chosen = own if own is not None or len(classes or ()) != 2 else classes[1]  # type: ignore[index]
        return Rows(
            prediction.truth, arguments | by, classes, chosen if positive is None else positive
        )

    folds = {"": [data]} if isinstance(data, Prediction) else _folds(data)
    if label and len(folds) > 1:
        raise ValueError("label= names one learner, and the benchmark has several")
    return {label or name: list(map(rows, each)) for name, each in folds.items()}


def pooled(folds: list[Rows], measures: list[BuiltInMeasure]) -> Stream:
    stream = Stream(measures, folds[0].classes, folds[0].positive)
    for rows in folds:
        stream.update(rows.truth, **rows.given)
    return stream


def of_stream(stream: Stream, measures: list[BuiltInMeasure], by_slice: bool) -> dict[str, Values]:
    """The values of curves for all rows, or for each slice, from the states that it has."""
    native = stream.native
    if by_slice:
        found = [native.slices(measure.native) for measure in measures]
        columns = [each[2][0][measure.id] for each, measure in zip(found, measures, strict=True)]
        if all(map(len, columns)):
            import pandas

            order = pandas.DataFrame(
                {"at": range(len(columns[0]))}, keys.index_of(native.fields, found[0][0])
            )
            places = keys.in_order(order)["at"].items()
            return {keys.name_of(key): [column[at] for column in columns] for key, at in places}
    else:
        values = [native.curve(measure.native) for measure in measures]
        if not any(value is None for value in values):
            return {"": values}
    raise ValueError(
        "the accumulator keeps nothing to draw this from; give it the metric "
        "'roc_auc', and rows of two classes"
    )


def _by_slice(folds: list[Rows], measures: list[BuiltInMeasure]) -> dict[str, Values]:
    """The values of these folds together, for each slice or else under the name ""."""
    stream = pooled(folds, measures)
    if "by" in folds[0].given:
        return of_stream(stream, measures, True)
    return {"": list(stream.values_and_reasons()[0].values())}


def _weights_by_slice(folds: list[Rows]) -> dict[str, float]:
    """The total weight of each slice that has any, in the order of the slices."""
    stream = pooled([rows.to_count() for rows in folds], [BuiltInMeasure("count", {})])
    if "by" not in folds[0].given or not stream.rows:
        return {"": 1.0} if stream.rows else {}
    totals = stream.slice_values().frame()["count"]
    return {keys.name_of(key): total for key, total in totals.items()}


def _by_slice_and_fold(folds: list[Rows], measures: list[BuiltInMeasure]) -> dict[str, list[Fold]]:
    """Keeps the folds apart, since the scores of different models are not on one scale."""
    lines: dict[str, list[Fold]] = {name: [] for name in _weights_by_slice(folds)}
    for rows in folds:
        if weights := _weights_by_slice([rows]):
            total = sum(weights.values())
            for name, values in _by_slice([rows], measures).items():
                lines[name].append(Fold(values, weights[name] / total))
    return lines


def curves(
    data: Any,
    given: dict[str, Any],
    measures: list[BuiltInMeasure],
    kinds: tuple[str, ...],
    by_fold: bool = False,
) -> tuple[dict[str, list[Fold]], str]:
    """For each line the values in each fold, or else in all folds pooled; and the plot's title."""
    if isinstance(data, Stream):
        if unused := [
            k for k, v in given.items() if v is not None and v is not False and k != "label"
        ]:
            raise TypeError(f"an accumulator has its rows already, so it takes no {unused[0]}=")
        by_slice = bool(data.native.fields) and given.get("by") is not False
        found = of_stream(data, measures, by_slice)
        return {
            name or given.get("label", ""): [Fold(values)] for name, values in found.items()
        }, ""
    lines, title = {}, ""
    for model, folds in rows_of(data, given).items():
        is_own_name = (isinstance(data, Result) and data.is_benchmark) or "label" in given
        for parts in zip(*(rows.only(kinds).by_class() for rows in folds), strict=True):
            own = [rows for _, rows in parts]
            title = title if own[0].positive in (None, 1) else f"Positive class: {own[0].positive}"
            if by_fold and len(own) > 1:
                named = _by_slice_and_fold(own, measures)
            else:
                named = {key: [Fold(values)] for key, values in _by_slice(own, measures).items()}
            for key, values in named.items():
                names = (model if is_own_name or not (key or parts[0][0]) else "", parts[0][0], key)
                lines[", ".join(filter(None, names))] = values
    return lines, title
