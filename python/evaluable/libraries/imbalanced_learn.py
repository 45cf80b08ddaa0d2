"""imbalanced-learn's pipeline and samplers."""

from typing import Any

import numpy as np

from evaluable._errors import SetupError
from evaluable.libraries.base import Estimator, Sample, name_of, package_of


def is_pipeline(estimator: object) -> bool:
    return package_of(estimator) == "imblearn" and name_of(estimator) == "Pipeline"


def is_sampler(step: object) -> bool:
    """Returns whether a step changes the rows in training, and is skipped in prediction."""
    return hasattr(step, "fit_resample")


def runs_own_function(step: object) -> bool:
    """Returns whether the step is a sampler that passes the labels to a function of the user's."""
    functions = (getattr(step, name, None) for name in ("func", "sampling_strategy"))
    return is_sampler(step) and any(map(callable, functions))


def resampled(sampler: Estimator, sample: Sample, params: dict[str, Any]) -> Sample:
    """Fits the sampler, and returns the resampled rows with their weights and ids where known.

    Raises:
        SetupError: The rows have weights, and the sampler makes new rows.
    """
    features, target = sampler.fit_resample(sample.features, sample.target, **params)
    kept = getattr(sampler, "sample_indices_", None)
    if kept is not None and np.array_equal(np.asarray(sample.target)[kept], target):
        weights = None if sample.weights is None else sample.weights[kept]
        row_ids = None if sample.row_ids is None else sample.row_ids[kept]
        return Sample(features, target, weights, row_ids)
    if sample.weights is not None:
        raise SetupError(
            f"the task has weights, but {name_of(sampler)} does not say which rows it keeps, so "
            "the weights cannot follow them; pass use_weights='score' to weight only the scores"
        )
    return Sample(features, target)
