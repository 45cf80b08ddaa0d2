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
    one_target,
    unknown_setting,
)
from evaluable.sharing.stages import Inputs, PredictedRows

type Floats = NDArray[np.float64]

# Beyond this, the errors of two ways to solve would show in the predictions.
_WORST_CONDITION = 1e7
_MOST_FEATURES = 2000
# Rows are centred in pieces that stay in the cache.
_CELLS_AT_ONCE = 1 << 17
_PENALTIES_AT_ONCE = 32


class _Moments(NamedTuple):
    """Of the features and then the targets. Products are around the means, so no digit is lost."""

    weight: float
    means: Floats
    products: Floats

    def merged(self, other: _Moments) -> _Moments:
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight, gaps = self.weight + other.weight, other.means - self.means
        between = np.outer(gaps, gaps * (self.weight * other.weight / weight))
        means = self.means + gaps * (other.weight / weight)
        return _Moments(weight, means, self.products + other.products + between)


def _matrix(features: Any) -> Floats:
    """Returns the features as scikit-learn computes with them, if that is dense and in float64."""
    if library_of(features) == "pandas" and features.ndim == 2:
        kinds = set(features.dtypes)
    elif library_of(features) in ("numpy", "polars"):
        kinds = {(features := np.asarray(features)).dtype}
    else:
        raise Declined("the features are not a dense table")
    are_numbers = all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in kinds)
    common = np.result_type(*kinds) if are_numbers and kinds else None
    if common is None or features.ndim != 2 or (common.kind == "f" and common != np.float64):
        raise Declined("the features are not in float64")
    if features.shape[1] > _MOST_FEATURES:
        raise Declined(f"there are over {_MOST_FEATURES} features")
    return np.asarray(features, np.float64)


def _require_accepted(features: Any) -> None:
    """Raises `Declined` for a table that a fit would refuse, as for the names of its columns."""
    from sklearn.linear_model import Ridge
    from sklearn.utils.validation import validate_data

    try:
        validate_data(Ridge(), features[:1])
    except (TypeError, ValueError) as error:
        raise Declined("scikit-learn refuses the features") from error


def _moments_of(sample: Sample, classes: NDArray[Any] | None) -> _Moments:
    features, target = _matrix(sample.features), np.asarray(sample.target)[:, None]
    _require_accepted(sample.features)
    if classes is None and target.dtype.kind not in "biuf":
        raise Declined("the target is not numbers")
    targets = target if classes is None else np.where(target == classes, 1.0, -1.0)
    all_weights = np.ones(len(features)) if sample.weights is None else sample.weights
    step = max(_CELLS_AT_ONCE // features.shape[1], 4 * features.shape[1])

    def of_piece(start: int) -> _Moments:
        rows = slice(start, start + step)
        columns, weights = np.hstack([features[rows], targets[rows]]), all_weights[rows]
        means = weights @ columns / (weights.sum() or 1)
        columns -= means
        if sample.weights is not None:
            columns *= np.sqrt(weights)[:, None]
        return _Moments(float(weights.sum()), means, columns.T @ columns)

    return reduce(_Moments.merged, map(of_piece, range(0, len(features), step)))


def _training_moments(inputs: Inputs, is_classifier: bool) -> tuple[_Moments, NDArray[Any] | None]:
    """Returns them with the classes, put together from those of the other folds where possible."""
    stage, (splits, number, _, _) = inputs.stage, inputs.stage.split
    classes = np.unique(stage.target()) if is_classifier else None
    if classes is not None and (classes.dtype.kind == "f" or len(classes) < 2):
        raise Declined("the labels are not those of two classes or more")
    if stage.sample is not None or (repeat := splits.rounds.get(number)) is None:
        return _moments_of(stage.sample or stage.fresh_sample(), classes), classes

    def of_folds() -> dict[int, _Moments]:
        samples = ((at, splits.sample_of(splits.instance.ids(at, True))) for at in repeat)
        return {at: _moments_of(sample, classes) for at, sample in samples}

    version = repeat, None if classes is None else tuple(classes.tolist())
    folds = splits.once((_Moments, is_classifier), of_folds, version)
    inputs.reused.append("Gram matrices")
    return reduce(_Moments.merged, (folds[at] for at in repeat if at != number)), classes


def _scales(moments: _Moments, width: int) -> Floats:
    """Returns what a `StandardScaler` divides by: 1 for a column that varies only by rounding."""
    variances, means = moments.products.diagonal()[:width] / moments.weight, moments.means[:width]
    rounding = (moments.weight * means * np.finfo(float).eps) ** 2
    if ((rounding / 1e4 < variances) & (variances < rounding * 1e4)).any():
        raise Declined("a feature is all but constant")
    return np.where(variances <= rounding, 1, np.sqrt(variances))


def _products(features: Floats, means: Floats, slopes: Floats) -> Floats:
    """Returns the centred features times the slopes of each penalty, which is their first axis."""
    by_output = np.moveaxis(slopes, 1, -1)
    flat, step = by_output.reshape(-1, len(means)), max(_CELLS_AT_ONCE // len(means), 64)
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
        one_target(inputs)
        with np.errstate(all="ignore"):
            moments, classes = _training_moments(inputs, hasattr(estimator, "decision_function"))
        if not (moments.weight and np.isfinite(moments.products).all()):
            raise Declined("the rows are not all finite")
        width = len(moments.means) - (1 if classes is None else len(classes))
        scales = np.ones(width) if inputs.absorbed is None else _scales(moments, width)
        spreads, axes = np.linalg.eigh(moments.products[:width, :width] / np.outer(scales, scales))
        along_axes = axes.T @ (moments.products[:width, width:] / scales[:, None])
        # Of two classes, only the second has a column of scores.
        outputs = -1 if classes is None or len(classes) == 2 else slice(None)

        def predicted(rows: PredictedRows, alphas: Sequence[float]) -> dict[float, Floats]:
            """Returns the values of the rows under each penalty, from one pass over them."""
            penalised = spreads + np.array(alphas)[:, None]
            slopes = axes @ (along_axes / penalised[:, :, None]) / scales[:, None]
            found = _products(_matrix(rows.features), moments.means[:width], slopes[:, :, outputs])
            return dict(zip(alphas, found + moments.means[width:][outputs], strict=True))

        def is_stable(alpha: float) -> bool:
            return bool(spreads[-1] + alpha < _WORST_CONDITION * (spreads[0] + alpha))

        planned = sorted(filter(is_stable, inputs.sizes))

        def serve(other: Estimator) -> Any:
            if not is_stable(alpha := float(other.alpha)):
                return None
            # A fixed batch of the penalties, so that its rounding is the same whichever are due.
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
