"""Decides the layout of a batch: what its truth holds, and which axis has the classes.

Every interface asks here. A cell is the unit that gets one prediction: a sample, a pixel or a
token. The truth holds one of these:

- "classes": one label for each sample.
- "cells": one label or value for each pixel or token.
- "one_hot": a column for each class, with a single 1 in each cell.
- "soft": a column for each class, with shares that sum to 1 in each cell.
- "multilabel": a column of 0 and 1 for each label.
- "quantities": a column of numbers for each target.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable import _core
from evaluable._core import Coded
from evaluable.data.columns import Column, as_column, numbers_of

KINDS = ("response", "prob", "logits", "score")
# Whole numbers with more distinct values than this may well be quantities.
FEW_CLASSES = 20
# What PyTorch and Hugging Face pad labels with.
PADDING = -100
# Codes in place of a class: the row holds the ignored label, or its shares do not sum to 1.
IGNORED, NO_SHARES = -1, -2
# Checks look at this many values first, which nearly always spares them reading the rest.
_HEAD = 4096
# This many values show what a large truth is like, at little cost in time and memory.
_SAMPLE = 1 << 20
# With fewer rows than this, a multilabel truth may look one-hot by chance.
_ROWS_THAT_SHOW_ONE_HOT = 30
# A sample whose shorter side is below this counts as an image only if it is roughly square.
_SHORTEST_IMAGE_SIDE = 32
_ZERO_WEIGHT_HINT = (
    "with sample_weight=0 where it has no class, as from y_true.sum(axis=class_axis)"
)

type LayoutName = Literal["classes", "cells", "one_hot", "soft", "multilabel", "quantities"]


class Layout(NamedTuple):
    """A layout that the user stated or that was decided. A field is `None` while it is unknown.

    Attributes:
        truth: What the truth holds, as a `LayoutName`.
        class_axis: The axis of the classes, in the arrays that have one.
    """

    truth: str | None = None
    class_axis: int | None = None


class Demands(NamedTuple):
    """What the metrics can read, as far as that affects the layout.

    Attributes:
        only_numbers: All metrics read numbers or relevances, and none reads classes.
        only_losses: All metrics accept soft labels.
        for_cells: The ids of the metrics that are meant for images or tokens.
        by_label: The ids of the metrics that tell the labels of a multilabel truth apart.
        averaging: The ids of the metrics that average counts over classes or labels.
        single_label: The ids of the metrics that need one class in each row.
        needs_multilabel: Some metric can read a matrix only as multilabel.
        ignored: The true label that the metrics leave out.
        is_whole: No further batch will follow, so this one must settle any doubt.
        allows_one_hot: If false, a matrix is not read as one-hot even if it looks one-hot.
    """

    only_numbers: bool = False
    only_losses: bool = False
    for_cells: Sequence[str] = ()
    by_label: Sequence[str] = ()
    averaging: Sequence[str] = ()
    single_label: Sequence[str] = ()
    needs_multilabel: bool = False
    ignored: Any = None
    is_whole: bool = False
    allows_one_hot: bool = True


def evident_truth(truth: Column) -> str | None:
    """Returns "classes" or "quantities", or `None` for whole numbers, which may be either."""
    if isinstance(truth, Coded) or truth.dtype.kind not in "iuf":
        return "classes"
    return "quantities" if _has_fractions(_head(truth)) or _has_fractions(truth) else None


def holds_classes(truth: Column, response: Column | None, remedy: str) -> bool:
    """Returns whether the truth holds classes, for when neither a metric nor a model says so.

    Raises:
        ValueError: The truth holds whole numbers that may be quantities. The message tells the user
            to pass `remedy`.
    """
    if evident := evident_truth(truth):
        return evident == "classes"
    if isinstance(response, Coded):
        return True
    if response is not None and response.dtype.kind == "f":
        return False
    labels = np.unique(numbers_of(truth))
    labels = labels[np.isfinite(labels) & (labels != PADDING)]
    all_values = labels if response is None else np.union1d(labels, response)
    look_like_codes = bool(((all_values >= -1) & (all_values <= FEW_CLASSES)).all())
    # Having few distinct values is not enough, since prices and sizes repeat too.
    is_binary = len(all_values) == len(labels) <= 2
    if len(labels) > FEW_CLASSES or not (look_like_codes or is_binary):
        raise ValueError(
            f"the truth holds {len(labels)} distinct whole numbers, which could be classes or "
            f"quantities; pass {remedy}"
        )
    return True


def decide(
    truth: Column,
    predictions: Mapping[str, Column],
    weights: Any,
    known: Layout,
    demands: Demands,
    classes: Sequence[Any] | None = None,
) -> Layout:
    """Returns the layout of a batch, consistent with what is `known` and with declared `classes`.

    Raises:
        ValueError: Two ordinary readings of the batch would give different numbers.
    """
    if classes and len(classes) not in numbers_of(truth).shape:
        demands = demands._replace(allows_one_hot=False)
    batch = _Batch(truth, predictions, weights, known.class_axis, demands)
    if known.class_axis is not None and known.class_axis not in (1, -1):
        shape = max(batch.truth.shape, batch.predicted.shape, key=len)
        if not without_axis(shape, known.class_axis):
            raise ValueError(f"class_axis={known.class_axis} is set, but no array has classes")
    name = known.truth or batch.infer()
    if name == "classes" and not batch.is_flat:
        raise ValueError(
            f"the layout is 'classes', but the truth has the shape {batch.truth.shape}; for images "
            "or tokens pass layout='cells'"
        )
    if name == "quantities" and (ids := [*demands.by_label, *demands.single_label]):
        raise ValueError(f"the layout is 'quantities', but {ids[0]} reads classes")
    return Layout(name, batch.class_axis(name) if known.class_axis is None else known.class_axis)


def decide_for_all_rows(
    truth: Column,
    first: Mapping[str, Any],
    stated: Layout,
    demands: Demands,
    classes: Sequence[Any] | None,
) -> Layout | None:
    """Returns the layout of a whole matrix of labels, or `None` to let the batches decide it.

    `first` holds the predictions of the first batch by kind, and "sample_weight" if there is one.
    """
    shape = numbers_of(truth).shape
    if stated.truth is not None or demands.only_numbers or len(shape) != 2 or shape[1] <= 1:
        return None
    given = {kind: numbers_of(as_column(first[kind], kind)) for kind in KINDS if kind in first}
    if not given or any(each.shape[1:] != shape[1:] for each in given.values()):
        return None
    rows = min(shape[0], max(_HEAD, _SAMPLE // shape[1]))
    weights = first.get("sample_weight")
    if weights is not None and not np.isscalar(weights):
        weights = as_column(weights, "sample_weight")[:rows]
        if len(weights) < rows:
            return None
    # Only the first batch is predicted yet. Repeating it gives the shape that `decide` needs.
    repeated = {kind: np.resize(each[:rows], (rows, shape[1])) for kind, each in given.items()}
    return decide(truth[:rows], repeated, weights, stated, demands._replace(is_whole=True), classes)


def classes_along(array: NDArray[Any], axis: int, ignored: Any) -> tuple[NDArray[Any], ...]:
    """Returns `(classes, is_one_hot)`: each cell's largest class, and whether its share is 1."""
    moved = np.moveaxis(array, axis, -1)
    value = ignored if isinstance(ignored, int) and ignored not in (0, 1) else None
    found = _core.largest_shares(moved.reshape(-1, moved.shape[-1]), value)
    return tuple(each.reshape(moved.shape[:-1]) for each in found)


def spread(values: NDArray[Any], cells: tuple[int, ...], name: str) -> NDArray[Any]:
    """Returns a value for each cell, given one value in all, one per sample or one per cell."""
    if values.ndim > len(cells) and values.size == np.prod(cells):
        values = values.reshape(cells) if values.squeeze().shape == squeezed(cells) else values
    try:
        return np.broadcast_to(
            values.reshape(values.shape + (1,) * (len(cells) - values.ndim)), cells
        )
    except ValueError:
        raise shape_error(name, values.shape, cells) from None


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Returns the shape without its axes of length 1."""
    return tuple(length for length in shape if length != 1)


def without_axis(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"class_axis={axis} is no axis of an array of the shape {shape}")
    return tuple(length for at, length in enumerate(shape) if at != axis % len(shape))


def shape_error(
    name: str, shape: tuple[int, ...], cells: tuple[int, ...], more: str = ""
) -> ValueError:
    """Returns the error for an array whose shape does not match the truth's."""
    return ValueError(f"{name} has the shape {shape}, which does not fit the truth's {cells}{more}")


def _head(array: NDArray[Any], class_axis: int | None = None) -> NDArray[Any]:
    """Returns the first cells, with all of their classes."""
    if class_axis in (0, -array.ndim) and array.ndim > 1:
        return _head(array.swapaxes(0, 1)).swapaxes(0, 1)
    return array[: max(1, _HEAD * len(array) // max(array.size, 1))]


def _has_fractions(array: NDArray[Any]) -> bool:
    return array.dtype.kind == "f" and bool((array > np.floor(array)).any())


class _Batch:
    """Infers the layout from the shapes and values of one batch.

    Attributes:
        kind: The most informative kind of prediction: the first of "prob", "logits" and "score"
            that the batch has, or else "response".
        predicted: The prediction of that kind.
        is_flat: Whether the truth has one value for each sample.
    """

    def __init__(
        self,
        truth: Column,
        predictions: Mapping[str, Column],
        weights: Any,
        stated_axis: int | None,
        demands: Demands,
    ) -> None:
        self.truth = numbers_of(truth)
        self.is_text = isinstance(truth, Coded)
        self.predictions = {kind: numbers_of(each) for kind, each in predictions.items()}
        self.kind = next((kind for kind in KINDS[1:] if kind in predictions), "response")
        self.predicted = self.predictions.get(self.kind, self.truth)
        self.weights = weights if isinstance(weights, np.ndarray) else None
        self.stated_axis = stated_axis
        self.demands = demands
        self.is_flat = self.truth.shape[1:] in ((), (1,))
        self._share_axes: dict[int, bool] | None = None

    def infer(self) -> str:
        """Returns the `LayoutName` of the truth."""
        truth, demands = self.truth, self.demands
        if self.is_flat or self._has_one_channel():
            if demands.only_losses and self._is_soft():
                return "soft"
            return "classes" if self.is_flat and self.predicted.ndim <= 2 else "cells"
        if self.is_text or self.predicted.ndim > truth.ndim:
            return "cells"
        if demands.only_numbers:
            is_matrix = truth.ndim == 2 and not self._weighs_cells()
            return "quantities" if is_matrix or self.stated_axis is not None else "cells"
        axes = list(self._axes_of_shares())
        if axes and self._predicts_one_class(axes[0]):
            is_one_hot = all(self._axes_of_shares().values()) or not self._is_soft()
            return "one_hot" if is_one_hot else "soft"
        if not axes:
            self._refuse_near_shares()
        if truth.ndim == 2:
            return self._layout_of_matrix()
        if axes or self.stated_axis is not None:
            return "multilabel"
        if demands.only_losses and self._is_soft():
            return "soft"
        if truth.ndim > 3:
            return self._cells_unless_ambiguous(demands.by_label)
        short, long = sorted(truth.shape[1:])
        is_image = short >= _SHORTEST_IMAGE_SIDE or 2 * short > long
        mask_metrics = [id for id in demands.for_cells if id in demands.by_label and not is_image]
        return self._cells_unless_ambiguous([*demands.averaging, *mask_metrics])

    def _has_one_channel(self) -> bool:
        """Returns whether the truth is a mask of labels with an extra axis of length 1."""
        truth, axis = self.truth, self.stated_axis
        if truth.ndim <= 2 or 1 not in (truth.shape[1], truth.shape[-1]):
            return False
        if self.predicted.size > truth.size or self.is_text:
            return True
        if axis is not None:
            return bool(truth.shape[axis] == 1)
        # A few pixels of a mask may look one-hot by chance.
        fewest = _ROWS_THAT_SHOW_ONE_HOT if self.kind == "response" else 1
        return all(truth.size < fewest * truth.shape[each] for each in self._axes_of_shares())

    def class_axis(self, name: str) -> int | None:
        """Returns the axis of the classes under this layout, or `None` if none is needed."""
        if name in ("classes", "cells") or self.is_flat:
            return self._axis_of_predictions()
        if self.truth.ndim == 2:
            return -1
        axes = list(self._axes_of_shares())
        if len(axes) == 1 and name != "quantities":
            return axes[0]
        if name == "quantities" or (name == "soft" and not axes):
            return None
        raise ValueError(
            f"cannot tell which axis of the truth, of the shape {self.truth.shape}, holds the "
            "classes; pass class_axis=1 or class_axis=-1"
        )

    def _layout_of_matrix(self) -> str:
        """Returns the layout of a truth that has two axes and is neither one-hot nor soft."""
        demands = self.demands
        if demands.for_cells:
            # A matrix that is one-hot or has a class axis may hold a row for each pixel.
            has_rows = self.weights is None or self.weights.any()
            is_one_hot = bool(demands.allows_one_hot and has_rows and self._axes_of_shares())
            if demands.is_whole:
                has_classes = is_one_hot or self.stated_axis is not None
            else:
                has_classes = is_one_hot and len(self.truth) >= _ROWS_THAT_SHOW_ONE_HOT
            exempt_metrics = () if has_classes else demands.for_cells
            return self._cells_unless_ambiguous(
                [id for id in demands.by_label if id not in exempt_metrics]
            )
        if self._weighs_cells():
            return self._cells_unless_ambiguous(demands.averaging)
        if demands.ignored is not None and not _has_fractions(_head(self.truth)):
            if not self._is_binary():
                return "cells"
            # Padding touches an end of its row. The unknown labels of a multilabel truth need not.
            masked = self.truth == demands.ignored
            is_partly_masked = masked.any(axis=1) & ~masked.all(axis=1)
            is_padded = (
                is_partly_masked.any() and (masked[:, 0] | masked[:, -1])[is_partly_masked].all()
            )
            # A stream keeps this layout for good, and padding may first appear in a later batch.
            may_be_padded = demands.by_label and not (demands.is_whole or masked.any())
            if is_padded or may_be_padded:
                return self._cells_unless_ambiguous(demands.by_label)
        if demands.only_losses:
            # Called only for its check that truth and predictions are not swapped.
            self._is_soft()
        return "multilabel"

    def _cells_unless_ambiguous(self, ids: Sequence[str]) -> str:
        """Returns "cells". Raises if the metrics `ids` could also read a multilabel truth."""
        if ids and self._is_binary():
            axis_hint = mask_hint = ""
            if self.truth.ndim != 2:
                axis_hint = " with class_axis="
                mask_hint = f". A one-hot mask needs layout='one_hot', {_ZERO_WEIGHT_HINT}"
            raise ValueError(
                f"the truth holds 0 and 1 in the shape {self.truth.shape}, so each value could be "
                f"one label of several, or the class of a pixel or token, and {ids[0]} tells these "
                f"apart; pass layout='multilabel'{axis_hint}, or layout='cells'{mask_hint}"
            )
        return "cells"

    def _is_binary(self) -> bool:
        """Returns whether the truth and the response hold only 0 and 1, ignored cells aside."""
        ignored = self.demands.ignored
        known = self.truth != ignored if isinstance(ignored, int) else True
        arrays = [self.truth, self.predictions.get("response", self.truth)]
        return not any(
            ((each != 0) & (each != 1) & known).any()
            for each in arrays
            if each.shape == self.truth.shape
        )

    def _is_soft(self) -> bool:
        """Returns whether the truth has fractions. Raises if it seems swapped with `prob`."""
        is_soft = _has_fractions(_head(self.truth)) or not all(self._axes_of_shares().values())
        predicted = self.predicted
        if (
            is_soft
            and self.kind == "prob"
            and all(np.isin(part, (0, 1)).all() for part in (_head(predicted), predicted))
        ):
            raise ValueError(
                "the truth holds fractions and the predictions only 0 and 1, as if they were "
                "swapped; pass the truth first, or else layout='soft'"
            )
        return is_soft

    def _weighs_cells(self) -> bool:
        """Returns whether there is a weight for each cell, as opposed to each sample."""
        return self.weights is not None and self.weights.shape[1:] not in ((), (1,))

    def _predicts_one_class(self, axis: int) -> bool:
        """Returns whether the predictions pick one class along this axis, as opposed to several."""
        truth, demands = self.truth, self.demands
        response = self.predictions.get("response")
        if response is not None and response.size == truth.size:
            # scikit-learn reads two matrices of 0 and 1 as multilabel.
            are_pixels = demands.for_cells and demands.for_cells == demands.by_label
            is_undecided = demands.is_whole and len(truth) < _ROWS_THAT_SHOW_ONE_HOT
            if truth.ndim == 2 and (is_undecided or not (are_pixels and demands.allows_one_hot)):
                return False
            return bool(classes_along(response.reshape(truth.shape), axis, None)[1].all())
        if self.predicted.shape != truth.shape:
            return True
        if not self.demands.allows_one_hot:
            return False
        if self.demands.needs_multilabel and (truth.shape[axis] > 2 or self.kind == "logits"):
            return False
        if self.kind == "logits":
            self._require_enough_rows(truth.size // truth.shape[axis])
            return True
        if self.kind == "prob":
            classes, _ = classes_along(_head(self.predicted, axis), axis, None)
            sums_to_one = classes >= 0
            return bool(sums_to_one.mean() > 0.5)
        return truth.ndim > 2 or bool(self.demands.single_label)

    def _refuse_near_shares(self) -> None:
        """Raises if the truth nearly always sums to 1 along an axis.

        Otherwise a few empty, rounded or doubly labelled rows would make all rows multilabel.
        """
        truth = self.truth
        for axis in self._possible_axes():
            part = truth[:: max(1, truth.size // _SAMPLE)] if axis % truth.ndim else truth
            sums = part.sum(axis=axis, dtype=np.float32)
            near_one = int((abs(sums - 1) < 0.2).sum())
            empty = int((sums == 0).sum())
            others = sums.size - near_one - empty
            if truth.shape[axis] == 1 or near_one <= empty or others > near_one / 20:
                continue
            has_enough_evidence = near_one >= _ROWS_THAT_SHOW_ONE_HOT or _has_fractions(part)
            if has_enough_evidence and self._predicts_one_class(axis):
                raise ValueError(
                    f"along axis {axis} the truth mostly sums to 1, but not everywhere, so it "
                    "could be multilabel, one-hot or soft; pass layout='multilabel'; or "
                    f"layout='one_hot', {_ZERO_WEIGHT_HINT}; or layout='soft', with shares "
                    "divided by their sum"
                )

    def _require_enough_rows(self, rows: int) -> None:
        """Raises if so few rows with logits could be either one-hot or multilabel.

        Unlike probabilities, logits do not show whether they are for one class or for several.
        """
        demands = self.demands
        is_undecided = (
            demands.is_whole and demands.by_label and all(self._axes_of_shares().values())
        )
        if is_undecided and rows < _ROWS_THAT_SHOW_ONE_HOT:
            raise ValueError(
                f"each of the {rows} rows has one label, so the truth could be one-hot or "
                f"multilabel, and {demands.by_label[0]} tells these apart; pass layout='one_hot' "
                "or layout='multilabel'"
            )

    def _possible_axes(self) -> list[int]:
        """Returns the truth's axes that could hold classes. A single image may have them first."""
        if self.is_flat:
            return []
        if self.stated_axis is not None:
            return [self.stated_axis]
        return {2: [-1], 3: [1, -1, 0]}.get(self.truth.ndim, [1, -1])

    def _axes_of_shares(self) -> dict[int, bool]:
        """Returns the axes along which the truth sums to 1, each with whether it is one-hot."""
        if self._share_axes is None:
            found = {axis: self._is_one_hot_along(axis) for axis in self._possible_axes()}
            self._share_axes = {
                axis: answer for axis, answer in found.items() if answer is not None
            }
        return self._share_axes

    def _is_one_hot_along(self, axis: int) -> bool | None:
        """Returns `True` for one-hot, `False` for soft, and `None` if the sums are not all 1.

        Cells of weight zero are not checked.
        """
        cells = without_axis(self.truth.shape, axis)
        if self.truth.shape[axis] == 1 or not self.truth.size:
            return None
        try:
            weights = np.asarray(1 if self.weights is None else self.weights)
            has_weight = spread(weights, cells, "") != 0
        except ValueError:
            return None
        for part in (_head(self.truth, axis), self.truth):
            classes, is_one_hot = classes_along(part, axis, self.demands.ignored)
            counted = has_weight[: len(classes)]
            if ((classes == NO_SHARES) & counted).any():
                return None
        return bool((is_one_hot | ~counted).all())

    def _axis_of_predictions(self) -> int | None:
        """Returns the class axis of predictions for images or tokens, or `None` for any others."""
        shape, cells = self.predicted.shape, self.truth.shape
        if len(shape) <= 2 or self.predicted.size == self.truth.size:
            return None

        def fits(axis: int) -> bool:
            is_channel = len(cells) == len(shape) and cells[axis] == 1
            return without_axis(shape, axis) == (without_axis(cells, axis) if is_channel else cells)

        axes = list(filter(fits, (1, -1)))
        if not axes:
            raise shape_error(self.kind, shape, cells)
        if len(axes) > 1:
            raise ValueError(
                f"either axis of {self.kind}, of the shape {shape}, could hold the classes; pass "
                "class_axis=-1 for the last, or class_axis=1 for the second, as in PyTorch's losses"
            )
        return axes[0]
