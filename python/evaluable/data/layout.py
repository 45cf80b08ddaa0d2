"""Decides what the arrays of a batch hold. Every interface asks here, and nowhere else."""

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
# In place of a class, for a row of a one-hot truth that holds the ignored label or is not one-hot.
IGNORED, NO_SHARES = -1, -2
# This many values at the start are looked at first, and nearly always settle a question.
_HEAD = 4096
# This many values show what a large truth is like, at little cost in time and memory.
_SAMPLE = 1 << 20
# Fewer rows of a multilabel truth may well have one label each.
_ROWS_THAT_SHOW_ONE_HOT = 30
# An image is not this thin, unless it is about as short.
_THIN = 32
_WITHOUT_VOID = "with sample_weight=0 where it has no class, as from y_true.sum(axis=class_axis)"

type LayoutName = Literal["classes", "cells", "one_hot", "soft", "multilabel", "quantities"]


class Layout(NamedTuple):
    """As stated or as settled. Either part may be open.

    Attributes:
        truth: What the truth holds, as a `LayoutName`.
        class_axis: The axis of the classes, in those arrays that have one.
    """

    truth: str | None = None
    class_axis: int | None = None


class Demands(NamedTuple):
    """What the metrics can read; `layout.rs` in the core describes the fields.

    `is_whole` says that no batch will follow, so that this one must settle any doubt.
    Without `allows_one_hot`, a matrix is read as if it did not look one-hot.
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
    """Returns whether these are classes, where neither a metric nor a model says so.

    Raises:
        ValueError: For whole numbers that may be quantities. `remedy` says how to settle that.
    """
    if evident := evident_truth(truth):
        return evident == "classes"
    if isinstance(response, Coded):
        return True
    if response is not None and response.dtype.kind == "f":
        return False
    labels = np.unique(numbers_of(truth))
    labels = labels[np.isfinite(labels) & (labels != PADDING)]
    every = labels if response is None else np.union1d(labels, response)
    are_codes = bool(((every >= -1) & (every <= FEW_CLASSES)).all())
    # That a few values repeat shows nothing, since prices and sizes do too.
    is_binary = len(every) == len(labels) <= 2
    if len(labels) > FEW_CLASSES or not (are_codes or is_binary):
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
    """Returns the layout of a batch, which agrees with what is `known` and any declared `classes`.

    Raises:
        ValueError: If two ordinary readings would give different numbers.
    """
    if classes and len(classes) not in numbers_of(truth).shape:
        demands = demands._replace(allows_one_hot=False)
    batch = _Batch(truth, predictions, weights, known.class_axis, demands)
    if known.class_axis is not None and known.class_axis not in (1, -1):
        shape = max(batch.truth.shape, batch.predicted.shape, key=len)
        if not without(shape, known.class_axis):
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
    """Returns the layout of a whole matrix of labels, or `None` if the batches are to settle it.

    `first` has the predictions of the first batch by kind, and any "sample_weight".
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
    # The first predictions show their kind as well as all would.
    repeated = {kind: np.resize(each[:rows], (rows, shape[1])) for kind, each in given.items()}
    return decide(truth[:rows], repeated, weights, stated, demands._replace(is_whole=True), classes)


def classes_along(array: NDArray[Any], axis: int, ignored: Any) -> tuple[NDArray[Any], ...]:
    """Returns the class with the largest share in each cell, and whether it has the whole cell."""
    moved = np.moveaxis(array, axis, -1)
    value = ignored if isinstance(ignored, int) and ignored not in (0, 1) else None
    found = _core.largest_shares(moved.reshape(-1, moved.shape[-1]), value)
    return tuple(each.reshape(moved.shape[:-1]) for each in found)


def spread(values: NDArray[Any], cells: tuple[int, ...], name: str) -> NDArray[Any]:
    """Returns a value for each cell, from one for all, for each sample or for each cell."""
    if values.ndim > len(cells) and values.size == np.prod(cells):
        values = values.reshape(cells) if values.squeeze().shape == squeezed(cells) else values
    try:
        return np.broadcast_to(
            values.reshape(values.shape + (1,) * (len(cells) - values.ndim)), cells
        )
    except ValueError:
        raise misfit(name, values.shape, cells) from None


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def without(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"class_axis={axis} is no axis of an array of the shape {shape}")
    return tuple(length for at, length in enumerate(shape) if at != axis % len(shape))


def misfit(name: str, shape: tuple[int, ...], cells: tuple[int, ...], more: str = "") -> ValueError:
    return ValueError(f"{name} has the shape {shape}, which does not fit the truth's {cells}{more}")


def _head(array: NDArray[Any], class_axis: int | None = None) -> NDArray[Any]:
    """Returns the first cells, with all of their classes."""
    if class_axis in (0, -array.ndim) and array.ndim > 1:
        return _head(array.swapaxes(0, 1)).swapaxes(0, 1)
    return array[: max(1, _HEAD * len(array) // max(array.size, 1))]


def _has_fractions(array: NDArray[Any]) -> bool:
    return array.dtype.kind == "f" and bool((array > np.floor(array)).any())


class _Batch:
    """The evidence that one batch gives. `predicted` is its most telling prediction."""

    def __init__(
        self,
        truth: Column,
        predictions: Mapping[str, Column],
        weights: Any,
        stated_axis: int | None,
        demands: Demands,
    ) -> None:
        self.truth, self.is_text = numbers_of(truth), isinstance(truth, Coded)
        self.predictions = {kind: numbers_of(each) for kind, each in predictions.items()}
        self.kind = next((k for k in KINDS[1:] if k in predictions), "response")
        self.predicted = self.predictions.get(self.kind, self.truth)
        self.weights = weights if isinstance(weights, np.ndarray) else None
        self.stated_axis, self.demands = stated_axis, demands
        self.is_flat = self.truth.shape[1:] in ((), (1,))
        self._share_axes: dict[int, bool] | None = None

    def infer(self) -> str:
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
            return (
                "one_hot" if all(self._axes_of_shares().values()) or not self._is_soft() else "soft"
            )
        if not axes:
            self._refuse_near_shares()
        if truth.ndim == 2:
            return self._matrix()
        if axes or self.stated_axis is not None:
            return "multilabel"
        if demands.only_losses and self._is_soft():
            return "soft"
        if truth.ndim > 3:
            return self._cells_unless(demands.by_label)
        short, long = sorted(truth.shape[1:])
        is_image = short >= _THIN or 2 * short > long
        of_masks = [id for id in demands.for_cells if id in demands.by_label and not is_image]
        return self._cells_unless([*demands.averaging, *of_masks])

    def _has_one_channel(self) -> bool:
        """Whether the truth has a label in each cell, under an axis of length 1."""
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

    def _matrix(self) -> str:
        """A truth and a prediction of two axes, with a number in each cell."""
        demands = self.demands
        if demands.for_cells:
            # A matrix that is one-hot or has a class axis may hold a row for each pixel.
            has_rows = self.weights is None or self.weights.any()
            is_one_hot = bool(demands.allows_one_hot and has_rows and self._axes_of_shares())
            if demands.is_whole:
                has_classes = is_one_hot or self.stated_axis is not None
            else:
                has_classes = is_one_hot and len(self.truth) >= _ROWS_THAT_SHOW_ONE_HOT
            of_images = () if has_classes else demands.for_cells
            return self._cells_unless([id for id in demands.by_label if id not in of_images])
        if self._weighs_cells():
            return self._cells_unless(demands.averaging)
        if demands.ignored is not None and not _has_fractions(_head(self.truth)):
            if not self._is_binary():
                return "cells"
            # Padding touches an end of its row. The unknown labels of a multilabel truth need not.
            masked = self.truth == demands.ignored
            touched = masked.any(axis=1) & ~masked.all(axis=1)
            is_padded = touched.any() and (masked[:, 0] | masked[:, -1])[touched].all()
            # A stream keeps this answer, and its padding may be yet to come.
            may_be_padded = demands.by_label and not (demands.is_whole or masked.any())
            if is_padded or may_be_padded:
                return self._cells_unless(demands.by_label)
        if demands.only_losses:
            self._is_soft()
        return "multilabel"

    def _cells_unless(self, ids: Sequence[str]) -> str:
        """Returns "cells", unless these metrics would also read the truth as multilabel."""
        if ids and self._is_binary():
            axis = "" if self.truth.ndim == 2 else " with class_axis="
            void = f". A one-hot mask needs layout='one_hot', {_WITHOUT_VOID}" if axis else ""
            raise ValueError(
                f"the truth holds 0 and 1 in the shape {self.truth.shape}, so each value could be "
                f"one label of several, or the class of a pixel or token, and {ids[0]} tells these "
                f"apart; pass layout='multilabel'{axis}, or layout='cells'{void}"
            )
        return "cells"

    def _is_binary(self) -> bool:
        """Whether the truth, and the response where that is not ignored, hold only 0 and 1."""
        ignored = self.demands.ignored
        known = self.truth != ignored if isinstance(ignored, int) else True
        arrays = [self.truth, self.predictions.get("response", self.truth)]
        return not any(
            ((each != 0) & (each != 1) & known).any()
            for each in arrays
            if each.shape == self.truth.shape
        )

    def _is_soft(self) -> bool:
        """Whether the truth has fractions. It must not be the prediction, passed in its place."""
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
        return self.weights is not None and self.weights.shape[1:] not in ((), (1,))

    def _predicts_one_class(self, axis: int) -> bool:
        """Whether the predictions suit a one-hot truth, as opposed to a column for each label."""
        truth, demands = self.truth, self.demands
        response = self.predictions.get("response")
        if response is not None and response.size == truth.size:
            # scikit-learn reads two matrices of 0 and 1 as multilabel.
            are_pixels = demands.for_cells and demands.for_cells == demands.by_label
            is_open = demands.is_whole and len(truth) < _ROWS_THAT_SHOW_ONE_HOT
            if truth.ndim == 2 and (is_open or not (are_pixels and demands.allows_one_hot)):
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
            return bool(
                (classes_along(_head(self.predicted, axis), axis, None)[0] >= 0).mean() > 0.5
            )
        return truth.ndim > 2 or bool(self.demands.single_label)

    def _refuse_near_shares(self) -> None:
        """A few empty, rounded or doubly labelled rows must not make all rows multilabel."""
        truth = self.truth
        for axis in self._possible_axes():
            part = truth[:: max(1, truth.size // _SAMPLE)] if axis % truth.ndim else truth
            sums = part.sum(axis=axis, dtype=np.float32)
            near, empty = int((abs(sums - 1) < 0.2).sum()), int((sums == 0).sum())
            if truth.shape[axis] == 1 or near <= empty or sums.size - near - empty > near / 20:
                continue
            is_telling = near >= _ROWS_THAT_SHOW_ONE_HOT or _has_fractions(part)
            if is_telling and self._predicts_one_class(axis):
                raise ValueError(
                    f"along axis {axis} the truth mostly sums to 1, but not everywhere, so it "
                    "could be multilabel, one-hot or soft; pass layout='multilabel'; or "
                    f"layout='one_hot', {_WITHOUT_VOID}; or layout='soft', with shares divided by "
                    "their sum"
                )

    def _require_enough_rows(self, rows: int) -> None:
        """Logits, unlike probabilities, do not show whether they are for one class or several."""
        demands = self.demands
        is_open = demands.is_whole and demands.by_label and all(self._axes_of_shares().values())
        if is_open and rows < _ROWS_THAT_SHOW_ONE_HOT:
            raise ValueError(
                f"each of the {rows} rows has one label, so the truth could be one-hot or "
                f"multilabel, and {demands.by_label[0]} tells these apart; pass layout='one_hot' "
                "or layout='multilabel'"
            )

    def _possible_axes(self) -> list[int]:
        """Those of the truth that could hold classes. One image may have them first."""
        if self.is_flat:
            return []
        if self.stated_axis is not None:
            return [self.stated_axis]
        return {2: [-1], 3: [1, -1, 0]}.get(self.truth.ndim, [1, -1])

    def _axes_of_shares(self) -> dict[int, bool]:
        """The axes along which the truth sums to 1, each with whether it is one-hot there."""
        if self._share_axes is None:
            found = {axis: self._is_one_hot_along(axis) for axis in self._possible_axes()}
            self._share_axes = {axis: it for axis, it in found.items() if it is not None}
        return self._share_axes

    def _is_one_hot_along(self, axis: int) -> bool | None:
        """`None` unless the truth sums to 1 along this axis, wherever it counts."""
        cells = without(self.truth.shape, axis)
        if self.truth.shape[axis] == 1 or not self.truth.size:
            return None
        try:
            counts = spread(np.asarray(1 if self.weights is None else self.weights), cells, "") != 0
        except ValueError:
            return None
        for part in (_head(self.truth, axis), self.truth):
            classes, are_whole = classes_along(part, axis, self.demands.ignored)
            counted = counts[: len(classes)]
            if ((classes == NO_SHARES) & counted).any():
                return None
        return bool((are_whole | ~counted).all())

    def _axis_of_predictions(self) -> int | None:
        """The axis that the predictions have beyond the truth's cells, if there is a choice."""
        shape, cells = self.predicted.shape, self.truth.shape
        if len(shape) <= 2 or self.predicted.size == self.truth.size:
            return None

        def fits(axis: int) -> bool:
            is_channel = len(cells) == len(shape) and cells[axis] == 1
            return without(shape, axis) == (without(cells, axis) if is_channel else cells)

        axes = list(filter(fits, (1, -1)))
        if not axes:
            raise misfit(self.kind, shape, cells)
        if len(axes) > 1:
            raise ValueError(
                f"either axis of {self.kind}, of the shape {shape}, could hold the classes; pass "
                "class_axis=-1 for the last, or class_axis=1 for the second, as in PyTorch's losses"
            )
        return axes[0]
