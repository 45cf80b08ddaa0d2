"""Trains a specification on rows of a task."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable._core import derive_seed
from evaluable._errors import SetupError
from evaluable.data import tables
from evaluable.data.dataset import Dataset
from evaluable.data.roles import Rows
from evaluable.libraries import registry
from evaluable.libraries.base import Estimator, Sample, fit_parameters, name_of
from evaluable.libraries.registry import library_for
from evaluable.libraries.scikit_learn import scorers
from evaluable.models import labels
from evaluable.models.fitted import OUTLIER_LABELS, FittedModel
from evaluable.models.fitting import FitContext, fit
from evaluable.models.specification import Specification
from evaluable.splits.instance import has_repeats
from evaluable.splits.resampling import Resampling, splits_of

# Inner splits derive their seed from this stream. Streams from 0 up seed the estimator's parts.
_INNER_SPLITS_STREAM = 2**64 - 1

# Returns a fitted estimator made from shared work, or `None` if an ordinary fit is needed.
type SharedFit = Callable[[Specification, Estimator, FitContext | None], Any]


class TaskRows(NamedTuple):
    """Some rows of a task."""

    data: Dataset
    row_ids: Rows


def held_back(rows: TaskRows, share: float, seed: int) -> tuple[TaskRows, TaskRows]:
    """Splits off a share of the rows, and returns `(training_rows, validation_rows)`.

    The split respects strata and groups. If the task has an order, the latest rows are held back.
    """
    data = rows.data
    split = splits_of(Resampling("holdout", ratio=1 - share), data.with_rows(rows.row_ids), seed)
    return TaskRows(data, split.ids(0, test=False)), TaskRows(data, split.ids(0, test=True))


def takes_validation(specification: Specification) -> bool:
    final = registry.final_estimator(specification.estimator)
    return hasattr(final, "fit") and library_for(final).takes_validation(final)


def train(
    specification: Specification,
    rows: TaskRows,
    seed: int,
    use_weights: bool,
    params: Mapping[str, Any],
    validation: TaskRows | None = None,
    shared_fit: SharedFit | None = None,
) -> FittedModel:
    """Returns a model fitted to fresh copies of the rows. `params` are keywords of its `fit`."""
    data, row_ids = rows
    estimator = specification.new_estimator(seed)
    model = FittedModel(estimator, data.task_type, positive=data.positive, trained_on=data)
    model.is_multilabel = model.task_type == "classif" and data.has_several_targets
    if specification.is_featureless:
        estimator.fit(data, row_ids, seed, data.roles.weights_learner if use_weights else None)
        model.labels = getattr(estimator, "classes_", None)
        return model
    if specification.is_pairwise:
        model.reference_rows = row_ids
    params = registry.unfitted_copy(dict(params)) if params else {}
    if data.roles.offset is not None:
        model.offset_keyword = _offset_keyword(estimator, validation is not None)
        params[model.offset_keyword] = data.roles.offset[row_ids]
    has_classes = model.task_type == "classif" and not model.is_multilabel
    numbering = _prepare_labels(specification, model, rows) if has_classes else None
    valid = None if validation is None else _validation_sample(model, rows, validation, use_weights)
    context = _context(specification, rows, seed, valid, numbering)
    if shared_fit and (fitted := shared_fit(specification, estimator, context)) is not None:
        model.estimator = estimator = fitted
    else:
        fit(specification, estimator, _sample(model, rows, use_weights), params, context)
    if specification.has_scorers or (use_weights and data.roles.weights_learner is not None):
        for part in registry.parts_of(estimator):
            scorers.release(part)
    if has_classes and model.labels is None:
        known = getattr(estimator, "classes_", None)
        model.labels = _classes_in(rows) if known is None else np.asarray(known)
    return model


def _context(
    specification: Specification,
    rows: TaskRows,
    seed: int,
    validation: Sample | None,
    numbering: NDArray[Any] | None,
) -> FitContext | None:
    """Returns what the fit needs besides its rows, or `None` if a plain call of `fit` will do."""
    if not specification.has_inner_splits:
        is_plain = validation is None and numbering is None
        return None if is_plain else FitContext(validation=validation, labels=numbering)
    has_groups = rows.data.roles.group is not None or has_repeats(rows.row_ids)
    inner_seed = derive_seed(seed, _INNER_SPLITS_STREAM)
    return FitContext(rows.data, has_groups, inner_seed, validation, numbering)


def _classes_in(rows: TaskRows) -> NDArray[Any]:
    return rows.data.with_rows(rows.row_ids).classes


def _prepare_labels(
    specification: Specification, model: FittedModel, rows: TaskRows
) -> NDArray[Any] | None:
    """Adapts each step's parameters and scorers to the labels or class numbers that it will get.

    Returns:
        The label of each class number, or `None` if no step needs numbers in place of labels.
    """
    classes, positive = rows.data.classes, model.positive
    if specification.is_outlier_detector:
        if not set(classes.tolist()) <= {-1, 1}:
            raise SetupError(
                f"{name_of(model.estimator)} predicts -1 for outliers and 1 for other rows, so the "
                f"target must use these labels, not {classes.tolist()[:10]}"
            )
        model.labels = OUTLIER_LABELS
    if not specification.reads_labels:
        return None
    seen = _classes_in(rows)
    numbering = labels.numbering(seen, positive)
    for step in registry.steps_of(model.estimator):
        # The value for the last step is the one that remains, since that step predicts.
        model.is_numbered = registry.needs_class_numbers(step)
        given = numbering if model.is_numbered else seen
        labels.require_positive_is_last(step, given, positive)
        if model.is_numbered and not labels.are_numbers(given):
            labels.require_only_known_readers(step, given)
            labels.number_parameters(step, given, classes.tolist())
        labels.adapt_scorers(step, given, positive, model.is_numbered)
    if model.is_numbered:
        model.labels = numbering
    is_needed = specification.needs_class_numbers and not labels.are_numbers(numbering)
    return numbering if is_needed else None


def with_features(features: Any, rows: TaskRows, use_weights: bool) -> Sample:
    """Returns a sample of these features, with the rows' target and weights."""
    data, row_ids = rows
    target = tables.take_rows(data.roles.target.values, row_ids)
    weights = data.roles.weights_learner if use_weights else None
    return Sample(features, target, None if weights is None else weights[row_ids], row_ids)


def _sample(model: FittedModel, rows: TaskRows, use_weights: bool) -> Sample:
    return with_features(model.features_of(*rows), rows, use_weights)


def _validation_sample(
    model: FittedModel, train: TaskRows, rows: TaskRows, use_weights: bool
) -> Sample:
    """Returns the validation rows, except those of classes that the training rows lack.

    No library accepts a class in validation that it has not seen in training.
    """
    data, row_ids = rows
    if model.task_type == "classif" and not data.has_several_targets:
        trained = train.data.roles.target.values[train.row_ids]
        row_ids = row_ids[np.isin(data.roles.target.values[row_ids], trained)]
    return _sample(model, TaskRows(data, row_ids), use_weights)


def _offset_keyword(estimator: Estimator, has_validation: bool) -> str:
    """Returns the keyword under which the estimator's `fit` takes an offset."""
    names = fit_parameters(estimator)
    keyword = next((name for name in ("offset", "base_margin") if name in names), None)
    if keyword is None:
        raise SetupError(
            f"the task has an offset, but the fit of {name_of(estimator)} takes none; "
            "leave out offset=, or use an estimator whose fit takes offset or base_margin"
        )
    if has_validation:
        raise SetupError(
            "the task has an offset, which cannot be used with validate; leave out one"
        )
    return keyword


def validation_results(model: FittedModel) -> dict[str, Any]:
    """Returns the estimator's validation scores and best iteration, for a learner's `state`."""
    final = registry.final_estimator(model.estimator)
    library = library_for(final)
    found = {
        "internal_valid_scores": library.validation_scores(final),
        "best_iteration": library.best_iteration(final),
    }
    return {key: value for key, value in found.items() if value is not None}
