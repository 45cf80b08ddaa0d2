"""What is asked of a fitted model."""

from collections.abc import Collection
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from evaluable.data import tables
from evaluable.data.dataset import Dataset, locked
from evaluable.learners.prediction import Prediction
from evaluable.libraries.base import name_of
from evaluable.models.fitted import OUTLIER_LABELS, FittedModel, Outputs
from evaluable.models.training import TaskRows


class Probe(Protocol):
    """A question to a fitted model about one set of rows, which `predict_set` names."""

    @property
    def predict_set(self) -> str: ...

    def __call__(self, model: FittedModel, rows: TaskRows, use_weights: bool) -> Prediction: ...


class Predict(NamedTuple):
    """Asks for these kinds of output, beside the truth."""

    predict_set: str
    wanted: Collection[str]

    def __call__(self, model: FittedModel, rows: TaskRows, use_weights: bool) -> Prediction:
        data, row_ids = rows
        roles, classes = data.roles, _classes(model, data)
        features, offsets = model.features_of(data, row_ids), model.offsets_of(data, row_ids)
        outputs = model.outputs(features, self.wanted, classes, **offsets)
        truth = tables.take_rows(roles.target.values, row_ids)
        weights = roles.weights_measure if use_weights else None
        return Prediction(
            locked(row_ids.view()),
            truth,
            _response(model, outputs, truth.shape),
            outputs.get("prob"),
            outputs.get("score"),
            None if weights is None else weights[row_ids],
            classes,
            data.positive,
            None if roles.name is None else roles.name[row_ids],
        )


def predict_table(model: FittedModel, table: Any, wanted: Collection[str]) -> Prediction:
    """Returns the prediction for all rows of a plain table, which has no truth."""
    trained_on = model.trained_on
    assert trained_on is not None
    table = _features_in(tables.as_table(table, "the table to predict"), model, trained_on)
    row_ids = np.arange(tables.row_count(table))
    classes = _classes(model, trained_on)
    outputs = model.outputs(tables.copied(table), wanted, classes, **model.offsets_of(None))
    response = _response(model, outputs, (len(row_ids), *trained_on.roles.target.values.shape[1:]))
    prob, score = outputs.get("prob"), outputs.get("score")
    return Prediction(row_ids, None, response, prob, score, None, classes, model.positive)


def _features_in(table: Any, model: FittedModel, trained_on: Dataset) -> Any:
    """Returns the columns that the model was trained on, if the table has others too."""
    columns, names = trained_on.feature_names, tables.column_names(table)
    if model.reference_rows is not None:
        columns = [columns[row] for row in model.reference_rows]
        if names is not None:
            return tables.select_columns(table, columns) if set(columns) <= set(names) else table
    elif names is not None or trained_on.columns is None:
        return model.trained_columns_of(table)
    # An array is narrowed only if it is as wide as the array that the features were picked from.
    original = trained_on.table
    is_like_original = getattr(table, "shape", ())[1:] == getattr(original, "shape", ())[1:] != ()
    if is_like_original and tables.column_names(original) is None:
        return tables.select_columns(table, columns)
    return table


def _classes(model: FittedModel, data: Dataset) -> NDArray[Any] | None:
    """Returns the classes of the task that it was trained on, and of the one that it predicts."""
    if model.task_type != "classif":
        return None
    assert model.trained_on is not None
    known = OUTLIER_LABELS if model.labels is OUTLIER_LABELS else model.trained_on.classes
    return known if known is data.classes else np.union1d(known, data.classes)


def _response(model: FittedModel, outputs: Outputs, shape: tuple[int, ...]) -> NDArray[Any]:
    response: NDArray[Any] = outputs["response"]
    if response.shape not in (shape, (*shape, 1)):
        raise ValueError(
            f"{name_of(model.estimator)} predicted the shape {response.shape} for {shape[0]} rows"
        )
    return response.reshape(shape)
