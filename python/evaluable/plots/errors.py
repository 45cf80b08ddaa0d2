"""Where one model is wrong. `data` is as for the curves."""

from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable._checks import one_of
from evaluable.data.roles import read_numbers, read_weights
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import BuiltInMeasure
from evaluable.metrics.stream import Stream
from evaluable.plots import sources
from evaluable.plots.axes import GUIDE, plain, prepared

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_WRITTEN, _MOST_NAMED = 12, 40
_MOST_POINTS, _CELLS = 5000, 120


def _one_model(data: Any, given: dict[str, Any]) -> list[sources.Rows]:
    if given.get("by") is not None or isinstance(data, Stream):
        raise TypeError("this plot takes predictions or a result, and no by=")
    folds, *others = sources.rows_of(data, given).values()
    if others:
        raise ValueError("this plot is of one learner; pick it with bmr[name]")
    return folds


def _joined(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def confusion_matrix(
    data: Any,
    response: Any = None,
    *,
    normalize: str | None = None,
    ax: "Axes | None" = None,
    **given: Any,
) -> "Axes":
    """Counts over all folds, shaded by their share of each true class.

    With `normalize` as "true", "pred" or "all", the shares of each row, each column or the whole.
    """
    one_of(normalize, (None, "true", "pred", "all"), "normalize")
    stream = data
    if not isinstance(data, Stream):
        folds = _one_model(data, given | {"response": response})
        stream = sources.pooled(folds, [BuiltInMeasure("confusion_matrix", {})])
    ids = [
        m.id
        for m in stream.native.measures
        if m.name == "confusion_matrix" and not m.parameters.keys() & {"labels", "normalize"}
    ]
    if not (ids and stream.rows):
        raise ValueError("the accumulator needs rows, and a 'confusion_matrix' of plain counts")
    counts, names = (
        stream.values_and_reasons()[0][ids[0]],
        [plain(label) for label in stream.classes],
    )
    axis = {"pred": 0, "all": None}.get(normalize or "", 1)
    with np.errstate(invalid="ignore"):
        shares = counts / counts.sum(axis=axis, keepdims=True)
    ax = prepared(ax, "Predicted class", "True class", None)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    ax.spines[:].set_visible(False)
    if len(names) <= _MOST_NAMED:
        is_long, size = (
            sum(map(len, names)) > 40,
            "medium" if len(names) <= _MOST_WRITTEN else "x-small",
        )
        slant: dict[str, Any] = (
            {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_long else {}
        )
        ax.set_xticks(range(len(names)), names, fontsize=size, **slant)
        ax.set_yticks(range(len(names)), names, fontsize=size)
    if len(names) > _MOST_WRITTEN:
        ax.figure.colorbar(image, ax=ax, label="Share")
        return ax
    for (row, column), share in np.ndenumerate(shares):
        count = counts[row, column]
        text = (
            f"{share:.2f}"
            if normalize
            else f"{count:,}"
            if counts.dtype.kind == "i"
            else f"{count:.4g}"
        )
        look: dict[str, Any] = {
            "color": "white" if share > 0.55 else "0.1",
            "fontsize": 12 - len(names) / 2,
        }
        ax.text(column, row, text, ha="center", va="center", **look)
    return ax


def residuals(data: Any, response: Any = None, *, ax: "Axes | None" = None, **given: Any) -> "Axes":
    """The truth less the prediction, against the prediction. Many rows are drawn as a density."""
    folds = [rows.only(("response",)) for rows in _one_model(data, given | {"response": response})]
    if folds[0].classes:
        raise ValueError("residuals are of a regression; for classes, see confusion_matrix")
    truth = _joined([read_numbers(rows.truth, "y_true") for rows in folds])
    predicted = _joined([read_numbers(rows.given["response"], "response") for rows in folds])
    if not 0 < len(truth) == len(predicted):
        raise ValueError(f"y_true has {len(truth)} rows and response has {len(predicted)}")
    errors, weights = np.subtract(truth, predicted, out=truth), None
    if folds[0].given.get("sample_weight") is not None:
        weights = _joined([read_weights(r.given["sample_weight"], "sample_weight") for r in folds])
        predicted, errors, weights = (each[weights > 0] for each in (predicted, errors, weights))
    ax = prepared(ax, "Prediction", "Truth - prediction", None)
    if len(errors) <= _MOST_POINTS:
        ax.scatter(predicted, errors, s=10, alpha=0.5, linewidths=0, rasterized=len(errors) > 1000)
    else:
        cells, extent = np.zeros(len(errors), np.int16), list[float]()
        for values in (predicted, errors):
            low, span = values.min(), np.ptp(values) or 1
            extent += [low, low + span]
            values -= low
            values *= _CELLS * (1 - 1e-9) / span
            cells = cells * _CELLS + values.astype(np.int16)
        density = np.bincount(cells, weights, _CELLS**2).reshape(_CELLS, _CELLS).T
        look: dict[str, Any] = {
            "origin": "lower",
            "aspect": "auto",
            "norm": "log",
            "extent": extent,
        }
        image = ax.imshow(np.ma.masked_equal(density, 0), interpolation="nearest", **look)
        ax.figure.colorbar(image, ax=ax, label="Rows" if weights is None else "Weight")
    ax.axhline(0, **GUIDE | {"zorder": 3})
    return ax
