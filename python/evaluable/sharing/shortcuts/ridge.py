"""The Gram matrix of each fold serves every ridge penalty and every split that trains on it."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable.data.columns import library_of
from evaluable.libraries.base import Estimator, Sample
from evaluable.libraries.scikit_learn.estimators import exact_name
from evaluable.sharing.shortcuts.base import (
    Declined,
    Serve,
    Shortcut,
    StandIn,
    names,
    require_one_target,
    unknown_setting,
)
from evaluable.sharing.stages import Inputs, PredictedRows

type Floats = NDArray[np.float64]

# Above this condition number, our solution and scikit-learn's would differ beyond rounding.
_MAX_CONDITION = 1e7
_MAX_FEATURES = 2000
# Rows are centred in pieces that stay in the cache.
_CELLS_AT_ONCE = 1 << 17
_PENALTIES_AT_ONCE = 32


class _Moments(NamedTuple):
    """The weighted moments of some rows, whose columns are the features and then the targets.

    Attributes:
        weight: The total weight of the rows.
        means: The mean of each column.
        products: The Gram matrix of the centred columns. Centring avoids cancellation.
    """

    weight: float
    means: Floats
    products: Floats

    def merged(self, other: _Moments) -> _Moments:
        """Returns the moments of both sets of rows together."""
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight = self.weight + other.weight
        gaps = other.means - self.means
        between = np.outer(gaps, gaps * (self.weight * other.weight / weight))
        means = self.means + gaps * (other.weight / weight)
        return _Moments(weight, means, self.products + other.products + between)


def _matrix(features: Any) -> Floats:
    """Returns the features as a matrix. Raises `Declined` unless ridge would use dense float64."""
    if library_of(features) == "pandas" and features.ndim == 2:
        kinds = set(features.dtypes)
    elif library_of(features) in ("numpy", "polars"):
        features = np.asarray(features)
        kinds = {features.dtype}
    else:
        raise Declined("the features are not a dense table")
    are_numbers = all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in kinds)
    common = np.result_type(*kinds) if are_numbers and kinds else None
    if common is None or features.ndim != 2 or (common.kind == "f" and common != np.float64):
        raise Declined("the features are not in float64")
    if features.shape[1] > _MAX_FEATURES:
        raise Declined(f"there are over {_MAX_FEATURES} features")
    return np.asarray(features, np.float64)


def _require_accepted(features: Any) -> None:
    """Raises `Declined` for features that a fit would refuse, such as mixed types of names."""
    from sklearn.linear_model import Ridge
    from sklearn.utils.validation import validate_data

    try:
        validate_data(Ridge(), features[:1])
    except (TypeError, ValueError) as error:
        raise Declined("scikit-learn refuses the features") from error


def _moments_of(sample: Sample, classes: NDArray[Any] | None) -> _Moments:
    """Returns the moments of a sample. Each class is a target of 1 and -1, as in the classifier."""
    features = _matrix(sample.features)
    target = np.asarray(sample.target)[:, None]
    _require_accepted(sample.features)
    if classes is None and target.dtype.kind not in "biuf":
        raise Declined("the target is not numbers")
    targets = target if classes is None else np.where(target == classes, 1.0, -1.0)
    all_weights = np.ones(len(features)) if sample.weights is None else sample.weights
    step = max(_CELLS_AT_ONCE // features.shape[1], 4 * features.shape[1])

    def moments_of_piece(start: int) -> _Moments:
        rows = slice(start, start + step)
        columns = np.hstack([features[rows], targets[rows]])
        weights = all_weights[rows]
        means = weights @ columns / (weights.sum() or 1)
        columns -= means
        if sample.weights is not None:
            columns *= np.sqrt(weights)[:, None]
        return _Moments(float(weights.sum()), means, columns.T @ columns)

    return reduce(_Moments.merged, map(moments_of_piece, range(0, len(features), step)))


def _training_moments(inputs: Inputs, is_classifier: bool) -> tuple[_Moments, NDArray[Any] | None]:
    """Returns the moments of the training rows, and their classes or `None` for regression.

    Under K-fold cross-validation the moments are merged from those of the other folds.
    """
    stage = inputs.stage
    splits = stage.split.splits
    number = stage.split.number
    classes = np.unique(stage.target()) if is_classifier else None
    if classes is not None and (classes.dtype.kind == "f" or len(classes) < 2):
        raise Declined("the labels are floats, or there is only one class")
    if stage.sample is not None or (repeat := splits.kfold_repeats.get(number)) is None:
        return _moments_of(stage.sample or stage.fresh_sample(), classes), classes

    def moments_of_folds() -> dict[int, _Moments]:
        samples = ((at, splits.sample_of(splits.instance.ids(at, True))) for at in repeat)
        return {at: _moments_of(sample, classes) for at, sample in samples}

    version = repeat, None if classes is None else tuple(classes.tolist())
    folds = splits.once((_Moments, is_classifier), moments_of_folds, version)
    inputs.reused.append("Gram matrices")
    return reduce(_Moments.merged, (folds[at] for at in repeat if at != number)), classes


def _scales(moments: _Moments, width: int) -> Floats:
    """Returns what a `StandardScaler` divides by: 1 for a column that varies only by rounding."""
    variances = moments.products.diagonal()[:width] / moments.weight
    means = moments.means[:width]
    rounding = (moments.weight * means * np.finfo(float).eps) ** 2
    # Near the scaler's threshold, rounding could make it decide otherwise than we do.
    if ((rounding / 1e4 < variances) & (variances < rounding * 1e4)).any():
        raise Declined("a feature is almost constant")
    return np.where(variances <= rounding, 1, np.sqrt(variances))


def _centred_predictions(features: Floats, means: Floats, slopes: Floats) -> Floats:
    """Returns the centred features times the slopes, with one penalty in each row of the result."""
    by_output = np.moveaxis(slopes, 1, -1)
    flat = by_output.reshape(-1, len(means))
    step = max(_CELLS_AT_ONCE // len(means), 64)
    found = np.empty((len(flat), len(features)))
    with np.errstate(invalid="ignore"):
        for start in range(0, len(features), step):
            found[:, start : start + step] = flat @ (features[start : start + step] - means).T
    if not np.isfinite(found[0]).all():
        raise ValueError("the rows to predict contain NaN or infinity, which ridge refuses")
    return np.moveaxis(found.reshape(*by_output.shape[:-1], -1), -1, 1)


class RidgePenalties(Shortcut):
    name = "Gram matrices"
    classes = names("Ridge RidgeClassifier")
    varied = ("alpha",)
    known = names("copy_X random_state")
    allowed: ClassVar = {"solver": ("auto", "cholesky")}

    def unsuitable_parameter(self, params: Mapping[str, Any]) -> str:
        alpha = params["alpha"]
        return "" if isinstance(alpha, Real) and 0 < float(alpha) < math.inf else "alpha"

    def size(self, estimator: Estimator) -> float:
        return float(estimator.alpha)

    def absorbs(self, step: Estimator) -> bool:
        is_scaler = exact_name(step) == "StandardScaler"
        return is_scaler and not unknown_setting(step, step.get_params(), frozenset())

    def fit(self, estimator: Estimator, inputs: Inputs) -> tuple[Any, Serve]:
        require_one_target(inputs)
        with np.errstate(all="ignore"):
            moments, classes = _training_moments(inputs, hasattr(estimator, "decision_function"))
        if not (moments.weight and np.isfinite(moments.products).all()):
            raise Declined("the rows are not all finite")
        width = len(moments.means) - (1 if classes is None else len(classes))
        # With the eigenvectors of the Gram matrix, each further penalty needs no new solve.
        scales = np.ones(width) if inputs.absorbed is None else _scales(moments, width)
        eigenvalues, eigenvectors = np.linalg.eigh(
            moments.products[:width, :width] / np.outer(scales, scales)
        )
        projected_targets = eigenvectors.T @ (moments.products[:width, width:] / scales[:, None])
        # Regression has one output. With two classes, only the second class has a score.
        outputs = -1 if classes is None or len(classes) == 2 else slice(None)

        def predicted(rows: PredictedRows, alphas: Sequence[float]) -> dict[float, Floats]:
            """Returns the values of the rows under each penalty, from one pass over them."""
            penalised = eigenvalues + np.array(alphas)[:, None]
            slopes = eigenvectors @ (projected_targets / penalised[:, :, None]) / scales[:, None]
            found = _centred_predictions(
                _matrix(rows.features), moments.means[:width], slopes[:, :, outputs]
            )
            return dict(zip(alphas, found + moments.means[width:][outputs], strict=True))

        def is_stable(alpha: float) -> bool:
            return bool(eigenvalues[-1] + alpha < _MAX_CONDITION * (eigenvalues[0] + alpha))

        planned = sorted(filter(is_stable, inputs.sizes))

        def serve(other: Estimator) -> Any:
            alpha = float(other.alpha)
            if not is_stable(alpha):
                return None
            # The batches are fixed, so rounding does not depend on which candidates a worker has.
            start = planned.index(alpha) // _PENALTIES_AT_ONCE * _PENALTIES_AT_ONCE
            batch = planned[start : start + _PENALTIES_AT_ONCE]

            def values(rows: PredictedRows) -> Floats:
                return rows.once((serve, start), lambda: predicted(rows, batch))[alpha]

            def labels(rows: PredictedRows) -> NDArray[Any]:
                assert classes is not None
                scores = values(rows)
                return classes.take(scores.argmax(axis=1) if scores.ndim == 2 else scores > 0)

            if classes is None:
                return StandIn(None, predict=values)
            return StandIn(classes, predict=labels, decision_function=values)

        if (own := serve(estimator)) is None:
            raise Declined("the features are nearly collinear for so small a penalty")
        return own, serve
