"""Lines up the labels of a batch of texts with the model's outputs, as a training loss does."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.data.columns import as_array, as_column, numbers_of
from evaluable.data.layout import KINDS, PADDING, Layout
from evaluable.evaluation.batches import picked
from evaluable.libraries import transformers


def _shape(values: Any) -> tuple[int, ...]:
    if hasattr(values, "shape"):
        return tuple(values.shape)
    return () if np.isscalar(values) else numbers_of(as_column(values, "a batch")).shape


def _tokens_like(labels: NDArray[Any], values: Any) -> NDArray[Any] | None:
    """Returns the values as an array if they are integers in the shape of the labels."""
    try:
        if hasattr(values, "tocsr") or _shape(values) != labels.shape:
            return None
        array = as_column(values, "tokens")
    except TypeError, ValueError, RuntimeError:
        return None
    return array if isinstance(array, np.ndarray) and array.dtype.kind in "iu" else None


@dataclass(eq=False)
class Alignment:
    """How one set of labels meets one output. The first batch settles it.

    Attributes:
        is_by_token: Whether there is a label for each token. `None` for a matrix beside an output
            of its own shape, which may as well have a column for each label or target.
        is_shifted: Whether each position is scored against the label of the next.
        has_mask: Whether the attention mask has the shape of the labels.
        class_axis: That of an output with three axes.
        next_of: The name of the input whose next tokens the labels are already, if they are.
        pad: The token that pads that input, and whether the texts themselves end with it.
    """

    is_by_token: bool | None = False
    is_shifted: bool = False
    has_mask: bool = False
    class_axis: int | None = None
    next_of: Any = None
    pad: tuple[int, bool] | None = None

    @property
    def is_masked(self) -> bool:
        return self.has_mask and bool(self.is_by_token)

    @property
    def is_needed(self) -> bool:
        return self.has_mask or self.is_shifted


class Tokens:
    """Finds the `Alignment` of labels, and applies it.

    Attributes:
        padding: The label that the positions under a 0 of the attention mask get.
    """

    def __init__(self, module: Any, shift: bool | None, padding: Any, feature_key: Any) -> None:
        """`module` is the model if it is a PyTorch module. `padding` is the ignored label."""
        self._module, self._shift, self._feature_key = module, shift, feature_key
        self.padding = PADDING if padding is None else padding
        self._language_model = None if module is None else transformers.language_model_in(module)
        self._has_encoder = self._language_model is not None and transformers.is_encoder_decoder(
            self._language_model
        )
        self._is_bare = module is not None and transformers.models_in(module)[:1] == [module]

    def fed(self, batches: Iterator[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
        """Returns the batches as a bare Hugging Face model needs them."""
        return (self._fed(*batch) for batch in batches) if self._is_bare else batches

    def _fed(self, features: Any, labels: Any) -> tuple[Any, Any]:
        if isinstance(parts := picked(features, self._feature_key), tuple | list):
            transformers.require_no_cache(self._module, self._parameters[: len(parts)])
        if self._has_encoder and labels is not None and isinstance(features, Mapping):
            # It makes its decoder's input from them.
            features = {**features, "labels": labels}
        return features, labels

    @cached_property
    def _parameters(self) -> list[str]:
        """The names that the parts of a tuple of features get in a module's `forward`."""
        try:
            return list(inspect.signature(self._module.forward).parameters)
        except AttributeError, ValueError:
            return []

    def _inputs(self, features: Any) -> dict[Any, Any]:
        """Returns the features by name."""
        beside = dict(features) if isinstance(features, Mapping) else {}
        parts = picked(features, self._feature_key)
        if isinstance(parts, Mapping):
            return beside | dict(parts)
        if not (isinstance(parts, tuple | list) and parts and hasattr(parts[0], "shape")):
            parts = [parts]
        return beside | {"input_ids": parts[0]} | dict(zip(self._parameters, parts, strict=False))

    def _mask(self, inputs: Mapping[Any, Any], shape: tuple[int, ...]) -> NDArray[np.bool_] | None:
        mask = transformers.mask_of_labels(inputs, self._has_encoder)
        if mask is None or _shape(mask) != shape:
            return None
        return np.asarray(numbers_of(as_column(mask, "the mask")) != 0)

    def settle(
        self, step: tuple[Any, ...], truth: Any, predictions: list[Any], stated: Layout
    ) -> Alignment:
        """Returns the alignment that the features, labels and output of the first batch show.

        Raises:
            ValueError: If the model may be causal, and nothing says.
        """
        features, all_labels, output = step
        if len(_shape(truth)) != 2 or stated.truth in ("multilabel", "one_hot", "soft"):
            return Alignment()
        labels, inputs = as_array(as_column(truth, "y")), self._inputs(features)
        shapes = [_shape(each) for each in predictions]
        mask = self._mask(inputs, labels.shape) if stated.truth in (None, "cells") else None
        found = Alignment(has_mask=mask is not None)
        counts = (labels != self.padding) & (labels != PADDING)
        if logits := next((shape for shape in shapes if len(shape) == 3), None):
            is_transposed = logits[1] != labels.shape[1] == logits[2]
            found.class_axis = stated.class_axis or (1 if is_transposed else -1)
        ids = [it for each in predictions if (it := _tokens_like(labels, each)) is not None]
        has_ids = bool(ids) and labels.dtype.kind in "iuf" and bool((labels[counts] > 1).any())
        is_padded = mask is not None and not mask.all() and not counts[~mask].any()
        if logits or has_ids or is_padded or stated.truth == "cells" or labels.dtype.kind in "OU":
            found.is_by_token = True
        elif labels.shape in shapes:
            found.is_by_token = None
        else:
            return Alignment()
        are_own, found.next_of = self._compared(labels, counts, inputs)
        model = self._language_model
        if self._shift is not None:
            # Beside the tokens, a dict may hold labels of another kind.
            is_meant = found.is_by_token or not isinstance(all_labels, Mapping) or are_own
            found.is_shifted = self._shift and bool(is_meant)
        elif self._has_encoder or found.next_of is not None:
            pass
        elif model is not None and (model is self._module or are_own):
            found.is_shifted = self._own_loss_shifts
        elif not self._is_bare:
            # Any other model of that library scores each position against its own label.
            predicts_tokens = logits or (has_ids and (ids[0] != labels)[counts].any())
            if predicts_tokens and (are_own or transformers.is_causal_output(output)):
                raise ValueError(
                    "the model predicts tokens, and may be causal; pass shift_labels=True if each "
                    "position predicts the next token, as in a causal language model, or "
                    "shift_labels=False if it predicts its own"
                )
        found.is_by_token = found.is_shifted or found.is_by_token
        return found

    @cached_property
    def _own_loss_shifts(self) -> bool:
        return transformers.own_loss_shifts_labels(self._language_model)

    def _compared(
        self, labels: NDArray[Any], counts: NDArray[np.bool_], inputs: Mapping[Any, Any]
    ) -> tuple[bool, Any]:
        """Returns whether the labels are the input tokens, or else of which input the next ones."""
        if self._has_encoder or not counts.any():
            return False, None
        names = ["input_ids"] if "input_ids" in inputs else list(inputs)
        found = {n: it for n in names if (it := _tokens_like(labels, inputs[n])) is not None}
        if any((labels == tokens)[counts].all() for tokens in found.values()):
            return True, None
        for name, tokens in found.items():
            # The last label of a text that was shifted before it was padded is in no input.
            misses = ((labels[:, :-1] != tokens[:, 1:]) & counts[:, :-1]).sum(axis=1)
            do_agree = misses.max() <= 1 and 2 * misses.sum() < counts[:, :-1].sum()
            # Columns of 0 and 1, such as masks, may agree by chance.
            if do_agree and tokens.max() > 1:
                return False, name
        return False, None

    def aligned(self, alignment: Alignment, features: Any, given: list[Any]) -> list[Any]:
        """Returns the truth, each kind of prediction and the rest of `given`, lined up."""
        if not alignment.is_needed:
            return given
        labels = as_array(as_column(given[0], "y"))
        shape, predictions, rest = labels.shape, given[1 : 1 + len(KINDS)], given[1 + len(KINDS) :]
        if alignment.has_mask:
            labels = self._masked(alignment, self._inputs(features), labels)
        if not alignment.is_shifted:
            return [labels, *predictions, *rest]

        def without_last(values: Any) -> Any:
            column = as_column(values, "the model's output")
            is_transposed = alignment.class_axis in (1, -2) and len(_shape(values)) == 3
            return column[:, :, :-1] if is_transposed else column[:, :-1]

        predictions = [None if each is None else without_last(each) for each in predictions]
        # A token's weight stays with its label.
        rest = [
            as_column(each, "weights")[:, 1:]
            if each is not None and _shape(each) == shape
            else each
            for each in rest
        ]
        return [labels[:, 1:], *predictions, *rest]

    def _masked(
        self, alignment: Alignment, inputs: Mapping[Any, Any], labels: NDArray[Any]
    ) -> NDArray[Any]:
        counts = self._mask(inputs, labels.shape)
        if counts is None:
            if alignment.is_by_token:
                raise ValueError(
                    "the labels were shaped like the attention mask only in the first batch; if "
                    "they are not by token, say what they are with layout="
                )
            alignment.has_mask = False
            return labels
        if alignment.is_shifted:
            # What the model predicts from padding does not count either.
            counts[:, 1:] &= counts[:, :-1].copy()
        elif alignment.next_of is not None and not (labels[~counts] == self.padding).any():
            tokens = numbers_of(as_column(inputs[alignment.next_of], "tokens"))
            counts &= ~_next_is_padding(alignment, tokens, counts, labels)
        if counts.all():
            return labels
        if not alignment.is_by_token:
            raise ValueError(
                "the labels and the output have the shape of the attention mask, so a column could "
                "be a token, or one of several labels or targets; pass layout='cells' to leave out "
                "the padding, or else layout='multilabel' or layout='quantities'"
            )
        if labels.dtype.kind not in "OU":
            return np.where(counts, labels, np.int64(self.padding))
        if not isinstance(self.padding, str):
            raise ValueError("to leave out the padding of text labels, pass its label as ignore=")
        return np.where(counts, labels, self.padding)


def _next_is_padding(
    alignment: Alignment, tokens: NDArray[Any], mask: NDArray[np.bool_], labels: NDArray[Any]
) -> NDArray[np.bool_]:
    """Returns which labels are padding, where they are the next tokens and not marked as such."""
    found = np.zeros_like(mask)
    ends = mask[:, :-1] & ~mask[:, 1:]
    found[:, :-1] = ends & (labels[:, :-1] == tokens[:, 1:])
    if ends.any():
        pad = int(tokens[:, 1:][ends][0])
        alignment.pad = pad, bool((tokens[:, :-1][ends] == pad).all())
    if alignment.pad is not None:
        # The mask stops one short of the labels, so the last one goes by its value.
        pad, ends_texts = alignment.pad
        found[:, -1] = (labels[:, -1] == pad) & ((tokens[:, -1] == pad) | (not ends_texts))
    return found
