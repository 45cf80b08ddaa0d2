"""Plots of where one model is wrong."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evaluable._checks import one_of
from evaluable.data.roles import read_numbers, read_weights
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import BuiltInMeasure
from evaluable.metrics.stream import Stream
from evaluable.plots.axes import GUIDE, as_label, labelled_axes
from evaluable.plots.sources import Rows, accumulated, folds_by_model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A confusion matrix of more classes has no numbers in its cells, or no names on its axes.
_MOST_CLASSES_WITH_NUMBERS = 12
_MOST_CLASSES_WITH_NAMES = 40
# More rows than this are drawn as a density, on a square grid with so many cells a side.
_MOST_POINTS = 5000
_CELLS = 120
_GUIDE_ON_TOP: dict[str, Any] = {**GUIDE, "zorder": 3}


class _Regression(NamedTuple):
    """The rows of positive weight, in arrays that the plot may change."""

    truth: Floats
    predicted: Floats
    weights: Floats | None


def _folds_of_one_model(data: Any, keywords: dict[str, Any]) -> list[Rows]:
    if keywords.get("by") is not None or isinstance(data, Stream):
        raise TypeError("this plot takes predictions or a result, and no by=")
    folds, *others = folds_by_model(data, keywords).values()
    if others:
        raise ValueError("this plot is of one learner; pick it with bmr[name]")
    return folds


def counts_of(stream: Stream) -> Floats:
    """Returns the confusion matrix of all classes that the stream holds."""
    for measure in stream.native.measures if stream.rows else ():
        is_plain = not measure.parameters.keys() & {"labels", "normalize"}
        if measure.name == "confusion_matrix" and is_plain:
            values, _ = stream.values_and_reasons()
            return np.asarray(values[measure.id])
    raise ValueError("the accumulator needs rows, and a 'confusion_matrix' of plain counts")


def _name_the_classes(ax: "Axes", names: list[str]) -> None:
    size = "medium" if len(names) <= _MOST_CLASSES_WITH_NUMBERS else "x-small"
    slant: dict[str, Any] = {}
    if sum(map(len, names)) > 40:
        slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(names)), names, fontsize=size, **slant)
    ax.set_yticks(range(len(names)), names, fontsize=size)


def confusion_matrix(
    data: Any,
    response: Any = None,
    *,
    normalize: str | None = None,
    ax: "Axes | None" = None,
    **keywords: Any,
) -> "Axes":
    """Draws the counts of all folds together, shaded by their share of each true class.

    Args:
        data: The true labels, a `Prediction`, one learner's result, or an `Accumulator` with the
            metric "confusion_matrix".
        response: With true labels: the predicted labels.
        normalize: "true", "pred" or "all" shows shares of each row, each column or the whole.
        ax: The axes to draw on.
        **keywords: `prob` or `logits` in place of `response`, `sample_weight` and `classes`.

    Returns:
        The axes.

    Raises:
        ValueError: The result has several learners, or the accumulator has no such matrix.

    Example:
        >>> import evaluable as ev
        >>> ax = ev.plots.confusion_matrix(["cat", "dog", "dog"], ["cat", "cat", "dog"])
        >>> [cell.get_text() for cell in ax.texts]
        ['1', '0', '1', '1']
    """
    one_of(normalize, (None, "true", "pred", "all"), "normalize")
    stream = data
    if not isinstance(data, Stream):
        folds = _folds_of_one_model(data, keywords | {"response": response})
        stream = accumulated(folds, [BuiltInMeasure("confusion_matrix", {})])
    counts = counts_of(stream)
    names = [as_label(label) for label in stream.classes]
    summed_axis = {None: 1, "true": 1, "pred": 0, "all": None}[normalize]
    with np.errstate(invalid="ignore"):
        shares = counts / counts.sum(axis=summed_axis, keepdims=True)
    ax = labelled_axes(ax, "Predicted class", "True class", grid=None)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    ax.spines[:].set_visible(False)
    if len(names) <= _MOST_CLASSES_WITH_NAMES:
        _name_the_classes(ax, names)
    if len(names) > _MOST_CLASSES_WITH_NUMBERS:
        ax.figure.colorbar(image, ax=ax, label="Share")
        return ax
    for (row, column), share in np.ndenumerate(shares):
        count = counts[row, column]
        if normalize:
            text = f"{share:.2f}"
        elif count >= 1000 or counts.dtype.kind == "i":
            text = f"{count:,.0f}"
        else:
            text = f"{count:.4g}"
        colour = "white" if share > 0.55 else "0.1"
        size = 12 - len(names) / 2
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=size)
    return ax


def _joined(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _regression_of(data: Any, keywords: dict[str, Any]) -> _Regression:
    folds = [rows.with_first_of(("response",)) for rows in _folds_of_one_model(data, keywords)]
    if folds[0].classes:
        raise ValueError("this plot is of a regression; for classes, see confusion_matrix")
    truth = _joined([read_numbers(rows.truth, "y_true") for rows in folds])
    predicted = _joined([read_numbers(rows.keywords["response"], "response") for rows in folds])
    if not 0 < len(truth) == len(predicted):
        raise ValueError(f"y_true has {len(truth)} rows and response has {len(predicted)}")
    if folds[0].keywords.get("sample_weight") is None:
        return _Regression(truth, predicted, None)
    weights = _joined(
        [read_weights(rows.keywords["sample_weight"], "sample_weight") for rows in folds]
    )
    kept = weights > 0
    return _Regression(truth[kept], predicted[kept], weights[kept])


def _draw_points(ax: "Axes", x: Floats, y: Floats, weights: Floats | None) -> None:
    """Draws each row, or the density of many. To save memory, it overwrites `x` and `y`."""
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(lambda value, _: f"{round(value, 14):z,.12g}")
    ax.locator_params("x", nbins=3 if max(-x.min(), x.max()) >= 1e6 else 6)
    if len(x) <= _MOST_POINTS:
        ax.scatter(x, y, s=10, alpha=0.5, linewidths=0, rasterized=len(x) > 1000)
        return
    cells = np.zeros(len(x), np.int16)
    extent: list[float] = []
    for values in (x, y):
        low = values.min()
        span = np.ptp(values) or 1
        extent += [low, low + span]
        values -= low
        values *= _CELLS * (1 - 1e-9) / span
        cells = cells * _CELLS + values.astype(np.int16)
    density = np.bincount(cells, weights, _CELLS**2).reshape(_CELLS, _CELLS).T
    style: dict[str, Any] = {"origin": "lower", "aspect": "auto", "norm": "log", "extent": extent}
    image = ax.imshow(np.ma.masked_equal(density, 0), interpolation="nearest", **style)
    ax.figure.colorbar(image, ax=ax, label="Rows" if weights is None else "Weight")


def residuals(
    data: Any, response: Any = None, *, ax: "Axes | None" = None, **keywords: Any
) -> "Axes":
    """Draws the truth minus the prediction against the prediction, as a density above 5,000 rows.

    Args:
        data: The true values, a `Prediction`, or one learner's result.
        response: With true values: the predicted values.
        ax: The axes to draw on.
        **keywords: With true values: `sample_weight`.

    Returns:
        The axes.

    Raises:
        ValueError: The predictions are of classes, or the result has several learners.

    Example:
        >>> import evaluable as ev
        >>> ax = ev.plots.residuals([3.0, 5.0], [2.5, 6.0])
        >>> ax.collections[0].get_offsets().tolist()
        [[2.5, 0.5], [6.0, -1.0]]
    """
    truth, predicted, weights = _regression_of(data, keywords | {"response": response})
    ax = labelled_axes(ax, "Prediction", "Truth - prediction", grid=None)
    _draw_points(ax, predicted, np.subtract(truth, predicted, out=truth), weights)
    ax.axhline(0, **_GUIDE_ON_TOP)
    return ax


def predicted_against_actual(
    data: Any, response: Any = None, *, ax: "Axes | None" = None, **keywords: Any
) -> "Axes":
    """Draws each row's true value over its prediction. The arguments are as for `residuals`.

    The prediction is on the x axis, because then the rows of an unbiased model are centred on the
    dashed diagonal.

    Returns:
        The axes.

    Raises:
        ValueError: The predictions are of classes, or the result has several learners.

    Example:
        >>> import evaluable as ev
        >>> ax = ev.plots.predicted_against_actual([3.0, 5.0], [2.5, 6.0])
        >>> ax.collections[0].get_offsets().tolist()
        [[2.5, 3.0], [6.0, 5.0]]
    """
    truth, predicted, weights = _regression_of(data, keywords | {"response": response})
    ax = labelled_axes(ax, "Predicted", "Actual", grid=None)
    ax.axline((predicted[0], predicted[0]), slope=1, **_GUIDE_ON_TOP)
    _draw_points(ax, predicted, truth, weights)
    return ax
