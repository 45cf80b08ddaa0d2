"""Curves of a classifier's scores and probabilities."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evaluable._checks import checked_confidence
from evaluable.metrics.closed_form import proportion_interval
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import BuiltInMeasure, Metrics, as_measures
from evaluable.metrics.stream import Stream
from evaluable.metrics.undefined import warn_undefined
from evaluable.plots.axes import GUIDE, add_legend, as_label, labelled_axes
from evaluable.plots.lines import Curve, independence_of, lines_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# This resolution is finer than any screen or page.
_COUNTS = BuiltInMeasure("confusion_matrix_at_thresholds", {"resolution": 2000}, "this plot")
_RANKING_KINDS = ("score", "logits", "prob")
# The curves of several folds are averaged at these points of the x axis.
_GRID = np.linspace(0, 1, 401)
_UNIT_LIMITS = (-0.02, 1.02)
_BAND: dict[str, Any] = {"alpha": 0.18, "linewidth": 0}


class _Counts(NamedTuple):
    """The cells of the confusion matrix at each threshold, from the highest threshold down."""

    tn: Floats
    fp: Floats
    fn: Floats
    tp: Floats
    thresholds: Floats


class _Shape(NamedTuple):
    """What tells a ROC curve from a precision-recall curve.

    Attributes:
        area: The name in the legend of the area under the curve.
        points: Returns the x and y of the curve.
        on_grid: Returns the heights at `_GRID` of a curve with this x and y.
        style: matplotlib's `drawstyle`.
    """

    area: str
    points: Callable[[_Counts], tuple[Floats, Floats]]
    on_grid: Callable[[Floats, Floats], Floats]
    style: str


def _counts(curve: Curve) -> _Counts:
    return _Counts(*curve.values[0])


def _has_both_classes(curve: Curve) -> bool:
    counts = _counts(curve)
    return bool(counts.fp[-1] > 0 and counts.tp[-1] > 0)


def _roc_points(counts: _Counts) -> tuple[Floats, Floats]:
    false_positive_rate = counts.fp / (counts.fp + counts.tn)
    true_positive_rate = counts.tp / (counts.tp + counts.fn)
    return np.append(0, false_positive_rate), np.append(0, true_positive_rate)


def _roc_on_grid(false_positive_rate: Floats, true_positive_rate: Floats) -> Floats:
    return np.append(0, np.interp(_GRID[1:], false_positive_rate, true_positive_rate))


def _precision_recall_points(counts: _Counts) -> tuple[Floats, Floats]:
    recall = counts.tp / (counts.tp + counts.fn)
    precision = counts.tp / (counts.tp + counts.fp)
    return np.append(0, recall), np.append(precision[0], precision)


def _precision_on_grid(recall: Floats, precision: Floats) -> Floats:
    return np.asarray(precision[recall[:-1].searchsorted(_GRID)])


_ROC = _Shape("AUC", _roc_points, _roc_on_grid, "default")
_PRECISION_RECALL = _Shape("AP", _precision_recall_points, _precision_on_grid, "steps-pre")


def _draw_line(ax: "Axes", name: str, all_folds: list[Curve], shape: _Shape) -> None:
    """Draws one curve, or the mean of several folds with a band of one standard deviation."""
    prefix = f"{as_label(name)}: {shape.area}" if name else shape.area
    folds = list(filter(_has_both_classes, all_folds)) if len(all_folds) > 1 else all_folds
    if not folds:
        subject = f"the {shape.area} of {name!r}" if name else f"the {shape.area}"
        warn_undefined({subject: "no fold has rows of both classes"}, stacklevel=4)
        ax.plot([], [], label=f"{prefix} nan")
        return
    with np.errstate(invalid="ignore", divide="ignore"):
        points = [shape.points(_counts(fold)) for fold in folds]
    areas = [fold.values[1] for fold in folds]
    shares = [fold.share for fold in folds]
    notes = [f"SD {np.std(areas, ddof=1):.3f}"] if len(folds) > 1 else []
    if len(folds) < len(all_folds):
        notes.append(f"{len(folds)} of {len(all_folds)} folds")
    label = f"{prefix} {np.average(areas, weights=shares):.3f}"
    if notes:
        label += f" ({', '.join(notes)})"
    if len(folds) == 1:
        ax.plot(*points[0], label=label, drawstyle=shape.style)
        return
    heights = np.array([shape.on_grid(x, y) for x, y in points])
    mean = np.average(heights, axis=0, weights=shares)
    deviation = heights.std(axis=0, ddof=1)
    (line,) = ax.plot(_GRID, mean, label=label)
    lower, upper = np.clip([mean - deviation, mean + deviation], 0, 1)
    ax.fill_between(_GRID, lower, upper, color=line.get_color(), **_BAND)


def roc(data: Any, score: Any = None, *, ax: "Axes | None" = None, **keywords: Any) -> "Axes":
    """Draws the ROC curve. Over folds, it draws their mean with a band of one standard deviation.

    Args:
        data: The true labels, a `Prediction`, a result or an `Accumulator`.
        score: With true labels: anything that is higher for the positive class.
        ax: The axes to draw on.
        **keywords: `prob` or `logits` in place of `score`, and those that `ev.plots` lists.

    Returns:
        The axes. The legend gives the exact area under each curve.

    Raises:
        ValueError: There are no scores or probabilities, or the result has several tasks.

    Example:
        >>> import evaluable as ev
        >>> ax = ev.plots.roc([0, 1, 0, 1], [0.1, 0.4, 0.5, 0.8])
        >>> ax.get_legend().get_texts()[0].get_text()
        'AUC 0.750'
    """
    measures = [_COUNTS, BuiltInMeasure("roc_auc", {})]
    lines = lines_of(data, keywords | {"score": score}, measures, _RANKING_KINDS, by_fold=True)
    ax = labelled_axes(ax, "False positive rate", "True positive rate")
    ax.plot([0, 1], [0, 1], **GUIDE)
    for name, folds in lines.curves.items():
        _draw_line(ax, name, folds, _ROC)
    ax.set(xlim=_UNIT_LIMITS, ylim=_UNIT_LIMITS)
    ax.set_title(as_label(lines.title), fontsize="medium")
    add_legend(ax, "lower right")
    return ax


def precision_recall(
    data: Any, score: Any = None, *, ax: "Axes | None" = None, **keywords: Any
) -> "Axes":
    """Draws precision against recall. The arguments and the band over folds are as for `roc`.

    A single curve gets a dashed line at the share of positive rows, which is what guessing scores.

    Returns:
        The axes. The legend gives the exact average precision of each curve.

    Raises:
        ValueError: There are no scores or probabilities, or the result has several tasks.

    Example:
        >>> import evaluable as ev
        >>> ax = ev.plots.precision_recall([0, 1, 0, 1], [0.1, 0.4, 0.5, 0.8])
        >>> ax.get_legend().get_texts()[0].get_text()
        'AP 0.833'
    """
    measures = [_COUNTS, BuiltInMeasure("average_precision", {})]
    lines = lines_of(data, keywords | {"score": score}, measures, _RANKING_KINDS, by_fold=True)
    ax = labelled_axes(ax, "Recall", "Precision")
    for name, folds in lines.curves.items():
        _draw_line(ax, name, folds, _PRECISION_RECALL)
    if len(lines.curves) == 1:
        [folds] = lines.curves.values()
        # At the lowest threshold, every row is called positive.
        positives = np.sum([_counts(fold).tp[-1] for fold in folds])
        negatives = np.sum([_counts(fold).fp[-1] for fold in folds])
        ax.axhline(positives / (positives + negatives), **GUIDE)
    ax.set(xlim=_UNIT_LIMITS, ylim=_UNIT_LIMITS)
    ax.set_title(as_label(lines.title), fontsize="medium")
    add_legend(ax)
    return ax


def calibration(
    data: Any,
    prob: Any = None,
    *,
    bins: int = 10,
    strategy: str = "quantile",
    confidence: float | None = 0.95,
    ax: "Axes | None" = None,
    **keywords: Any,
) -> "Axes":
    """Draws the share of positive rows against the mean probability, in bins of probability.

    The band is Wilson's interval of each bin's share. A row that was tested several times counts
    once, uneven weights count as fewer rows, and a bin counts as no more rows than the task has
    groups. An `Accumulator` keeps no single weights, so its rows all count alike.

    Args:
        data: The true labels, a `Prediction`, a result or an `Accumulator`.
        prob: With true labels: the probability of the positive class, or a column for each class.
        bins: The number of bins.
        strategy: "quantile" for bins of equal weight, or "uniform" for bins of equal width.
        confidence: The level of the band, or `None` for no band.
        ax: The axes to draw on.
        **keywords: `logits` in place of `prob`, and those that `ev.plots` lists.

    Returns:
        The axes. A well calibrated model follows the diagonal.

    Raises:
        ValueError: There are no probabilities, or the result has several tasks.

    Example:
        >>> import evaluable as ev
        >>> ax = ev.plots.calibration([0, 1, 1, 1], [0.1, 0.3, 0.7, 0.9], bins=2)
        >>> ax.lines[-1].get_ydata().tolist()
        [0.5, 1.0]
    """
    binning = {"bins": bins, "strategy": strategy, "return_weights": True}
    measures = [BuiltInMeasure("calibration_curve", binning)]
    keywords |= {"prob": prob}
    lines = lines_of(data, keywords, measures, ("prob", "logits"))
    independence = independence_of(data, keywords)
    ax = labelled_axes(ax, "Predicted probability", "Observed share")
    ax.axline((0, 0), slope=1, **GUIDE)
    for name, [curve] in lines.curves.items():
        [(observed, predicted, weights)] = curve.values
        (line,) = ax.plot(predicted, observed, "o-", markersize=4, label=as_label(name) or None)
        if confidence is not None:
            rows = np.minimum(weights * independence.per_weight, independence.most)
            lower, upper = proportion_interval(observed, rows, checked_confidence(confidence))
            ax.fill_between(predicted, lower, upper, color=line.get_color(), **_BAND)
    ax.set_title(as_label(lines.title), fontsize="medium")
    add_legend(ax, "upper left")
    return ax


def thresholds(
    data: Any,
    prob: Any = None,
    metrics: Metrics = ("precision", "recall", "f1"),
    *,
    ax: "Axes | None" = None,
    **keywords: Any,
) -> "Axes":
    """Draws metrics of labels against the threshold from which a row is called positive.

    Args:
        data: The true labels, a `Prediction`, a result or an `Accumulator`.
        prob: With true labels: the probability of the positive class, or a column for each class.
        metrics: Any metrics of predicted labels.
        ax: The axes to draw on.
        **keywords: `logits` or `score` in place of `prob`, and those that `ev.plots` lists.

    Returns:
        The axes.

    Raises:
        ValueError: There are no scores or probabilities, or a metric does not read labels.

    Example:
        >>> import evaluable as ev
        >>> ax = ev.plots.thresholds([0, 1, 0, 1], [0.1, 0.4, 0.5, 0.8], "recall")
        >>> ax.lines[0].get_xydata().tolist()
        [[0.8, 0.5], [0.5, 0.5], [0.4, 1.0], [0.1, 1.0]]
    """
    lines = lines_of(data, keywords | {"prob": prob}, [_COUNTS], ("prob", "logits", "score"))
    measures = as_measures(metrics)
    y_label = as_label(measures[0].id) if len(measures) == 1 else "Value"
    ax = labelled_axes(ax, "Threshold", y_label)
    for name, [curve] in lines.curves.items():
        counts = _counts(curve)
        # Each threshold becomes a slice of four rows, weighted by the cells of its matrix.
        steps = len(counts.thresholds)
        stream = Stream(measures)
        stream.update(
            np.tile([0, 0, 1, 1], steps),
            np.tile([0, 1, 0, 1], steps),
            sample_weight=np.column_stack([counts.tn, counts.fp, counts.fn, counts.tp])
            .ravel()
            .clip(0),
            by=np.arange(steps).repeat(4),
        )
        values = stream.slice_values().frame()
        for measure in measures:
            label = f"{name}, {measure.id}" if len(lines.curves) > 1 else measure.id
            heights = values[measure.id]
            ax.plot(counts.thresholds, heights, drawstyle="steps-post", label=as_label(label))
    ax.set_title(as_label(lines.title), fontsize="medium")
    add_legend(ax)
    return ax
