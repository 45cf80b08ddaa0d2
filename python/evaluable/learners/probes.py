"""Probes: the questions that a run asks of a fitted model, such as its test predictions."""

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
    """A question to a fitted model about the rows of one predict set, such as "test"."""

    @property
    def predict_set(self) -> str: ...

    def __call__(self, model: FittedModel, rows: TaskRows, use_weights: bool) -> Prediction: ...


class Predict(NamedTuple):
    """The probe for plain predictions. `wanted` holds any of "response", "prob" and "score"."""

    predict_set: str
    wanted: Collection[str]

    def __call__(self, model: FittedModel, rows: TaskRows, use_weights: bool) -> Prediction:
        data, row_ids = rows
        roles = data.roles
        classes = _classes(model, data)
        features = model.features_of(data, row_ids)
        offsets = model.offsets_of(data, row_ids)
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
    """Predicts all rows of a plain table. The prediction has no truth."""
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
    """Returns the table with only the columns that the model was trained on."""
    columns = trained_on.feature_names
    names = tables.column_names(table)
    if model.reference_rows is not None:
        # A precomputed kernel has a column for each row, and only the training rows' are read.
        columns = [columns[row] for row in model.reference_rows]
        if names is not None:
            return tables.select_columns(table, columns) if set(columns) <= set(names) else table
    elif names is not None or trained_on.columns is None:
        return model.trained_columns_of(table)
    # An array is narrowed only if it is as wide as the array that the features were picked from.
    original = trained_on.table
    row_shape = getattr(table, "shape", ())[1:]
    is_like_original = row_shape != () and row_shape == getattr(original, "shape", ())[1:]
    if is_like_original and tables.column_names(original) is None:
        return tables.select_columns(table, columns)
    return table


def _classes(model: FittedModel, data: Dataset) -> NDArray[Any] | None:
    """Returns the sorted classes of the training task and of `data`, or `None` for regression."""
    if model.task_type != "classif":
        return None
    assert model.trained_on is not None
    known = OUTLIER_LABELS if model.labels is OUTLIER_LABELS else model.trained_on.classes
    return known if known is data.classes else np.union1d(known, data.classes)


def _response(model: FittedModel, outputs: Outputs, shape: tuple[int, ...]) -> NDArray[Any]:
    """Returns the predicted labels or values, in the shape that the truth has."""
    response: NDArray[Any] = outputs["response"]
    if response.shape not in (shape, (*shape, 1)):
        raise ValueError(
            f"{name_of(model.estimator)} predicted the shape {response.shape} for {shape[0]} rows"
        )
    return response.reshape(shape)
