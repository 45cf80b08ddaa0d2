"""Curves of a classifier's scores.

`data` is the truth, with predictions and any of `sample_weight`, `by`, `classes`, `positive` and
`label` as keywords. Or it is a `Prediction`, an `Accumulator`, or a result of `resample` or
`benchmark`. More than two classes get a curve each, against the rest.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import BuiltInMeasure, Metrics, as_measures
from evaluable.metrics.stream import Stream
from evaluable.metrics.undefined import warn_undefined
from evaluable.plots import sources
from evaluable.plots.axes import GUIDE, legend, plain, prepared

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Finer than any screen or page.
_COUNTS = BuiltInMeasure("confusion_matrix_at_thresholds", {"resolution": 2000}, "this plot")
_RANKING = ("score", "logits", "prob")
_GRID = np.linspace(0, 1, 401)
_UNIT = (-0.02, 1.02)


def _has_both_classes(fold: sources.Fold) -> bool:
    _, false_positives, _, true_positives, _ = fold.values[0]
    return bool(false_positives[-1] > 0 and true_positives[-1] > 0)


def _draw(
    ax: "Axes",
    lines: dict[str, list[sources.Fold]],
    area: str,
    points: Callable[..., tuple[Floats, Floats]],
    on_grid: Callable[[Floats, Floats], Floats],
    style: str,
) -> None:
    """Each line, or over several folds their mean within one standard deviation."""
    for name, all_folds in lines.items():
        prefix = f"{plain(name)}: {area}" if name else area
        folds = list(filter(_has_both_classes, all_folds)) if all_folds[1:] else all_folds
        areas = np.array([fold.values[1] for fold in folds])
        if not folds:
            subject = f"the {area} of {name!r}" if name else f"the {area}"
            warn_undefined({subject: "no fold has rows of both classes"}, stacklevel=4)
            ax.plot([], [], label=f"{prefix} nan")
            continue
        with np.errstate(invalid="ignore", divide="ignore"):
            drawn = [points(*fold.values[0][:4]) for fold in folds]
        shares = [fold.share for fold in folds]
        notes = [f"SD {np.std(areas, ddof=1):.3f}"] if len(folds) > 1 else []
        if len(folds) < len(all_folds):
            notes.append(f"{len(folds)} of {len(all_folds)} folds")
        label = f"{prefix} {np.average(areas, weights=shares):.3f}"
        label += f" ({', '.join(notes)})" if notes else ""
        if len(folds) == 1:
            ax.plot(*drawn[0], label=label, drawstyle=style)
            continue
        heights = np.array([on_grid(*each) for each in drawn])
        mean, spread = np.average(heights, axis=0, weights=shares), heights.std(axis=0, ddof=1)
        (line,) = ax.plot(_GRID, mean, label=label)
        band = np.clip([mean - spread, mean + spread], 0, 1)
        ax.fill_between(_GRID, band[0], band[1], color=line.get_color(), alpha=0.18, linewidth=0)
    ax.set(xlim=_UNIT, ylim=_UNIT)


def roc(data: Any, score: Any = None, *, ax: "Axes | None" = None, **given: Any) -> "Axes":
    """The ROC curve. Over folds, their mean with a band of one standard deviation."""

    def points(tn: Floats, fp: Floats, fn: Floats, tp: Floats) -> tuple[Floats, Floats]:
        return np.append(0, fp / (fp + tn)), np.append(0, tp / (tp + fn))

    measures = [_COUNTS, BuiltInMeasure("roc_auc", {})]
    lines, title = sources.curves(data, given | {"score": score}, measures, _RANKING, True)
    ax = prepared(ax, "False positive rate", "True positive rate")
    ax.plot([0, 1], [0, 1], **GUIDE)
    _draw(
        ax, lines, "AUC", points, lambda x, y: np.append(0, np.interp(_GRID[1:], x, y)), "default"
    )
    ax.set_title(plain(title), fontsize="medium")
    legend(ax, "lower right")
    return ax


def precision_recall(
    data: Any, score: Any = None, *, ax: "Axes | None" = None, **given: Any
) -> "Axes":
    """Precision against recall. Over folds, their mean with a band of one standard deviation."""

    def points(tn: Floats, fp: Floats, fn: Floats, tp: Floats) -> tuple[Floats, Floats]:
        precision = tp / (tp + fp)
        return np.append(0, tp / (tp + fn)), np.append(precision[0], precision)

    def on_grid(recall: Floats, precision: Floats) -> Floats:
        return np.asarray(precision[recall[:-1].searchsorted(_GRID)])

    measures = [_COUNTS, BuiltInMeasure("average_precision", {})]
    lines, title = sources.curves(data, given | {"score": score}, measures, _RANKING, True)
    ax = prepared(ax, "Recall", "Precision")
    _draw(ax, lines, "AP", points, on_grid, "steps-pre")
    if len(lines) == 1:
        counts = np.sum(
            [[axis[-1] for axis in fold.values[0][:4]] for fold in next(iter(lines.values()))],
            axis=0,
        )
        ax.axhline(counts[3] / counts.sum(), **GUIDE)
    ax.set_title(plain(title), fontsize="medium")
    legend(ax)
    return ax


def calibration(
    data: Any,
    prob: Any = None,
    *,
    bins: int = 10,
    strategy: str = "quantile",
    ax: "Axes | None" = None,
    **given: Any,
) -> "Axes":
    """The share of positives against the mean probability, in bins as for `calibration_curve`."""
    measures = [BuiltInMeasure("calibration_curve", {"bins": bins, "strategy": strategy})]
    lines, title = sources.curves(data, given | {"prob": prob}, measures, ("prob", "logits"))
    ax = prepared(ax, "Predicted probability", "Observed share")
    ax.axline((0, 0), slope=1, **GUIDE)
    for name, [fold] in lines.items():
        [(observed, predicted)] = fold.values
        ax.plot(predicted, observed, marker="o", markersize=4, label=plain(name) or None)
    ax.set_title(plain(title), fontsize="medium")
    legend(ax, "upper left")
    return ax


def thresholds(
    data: Any,
    prob: Any = None,
    metrics: Metrics = ("precision", "recall", "f1"),
    *,
    ax: "Axes | None" = None,
    **given: Any,
) -> "Axes":
    """Metrics of labels against the probability, or score, from which a row is called positive."""
    lines, title = sources.curves(
        data, given | {"prob": prob}, [_COUNTS], ("prob", "logits", "score")
    )
    measures = as_measures(metrics)
    ax = prepared(ax, "Threshold", plain(measures[0].id) if len(measures) == 1 else "Value")
    for name, [fold] in lines.items():
        [(*counts, cuts)] = fold.values
        # Each threshold is a slice of four weighted rows.
        stream, (truth, called) = (
            Stream(measures),
            np.tile([[0, 0, 1, 1], [0, 1, 0, 1]], len(cuts)),
        )
        weights = np.maximum(np.column_stack(counts).ravel(), 0)
        stream.update(truth, called, sample_weight=weights, by=np.arange(len(cuts)).repeat(4))
        frame = stream.slice_values().frame()
        for measure in measures:
            names = (name if len(lines) > 1 else "", measure.id)
            ax.plot(
                cuts,
                frame[measure.id],
                drawstyle="steps-post",
                label=plain(", ".join(filter(None, names))),
            )
    ax.set_title(plain(title), fontsize="medium")
    legend(ax)
    return ax
