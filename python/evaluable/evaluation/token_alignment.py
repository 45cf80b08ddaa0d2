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
from evaluable.evaluation.batches import model_input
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
    """How one set of labels lines up with one output. The first batch decides it.

    Attributes:
        is_by_token: Whether there is a label for each token. It is `None` if the labels and the
            output are matrices of one shape, whose columns could also be labels or targets.
        is_shifted: Whether each position is scored against the label of the next position.
        has_mask: Whether the attention mask has the shape of the labels.
        class_axis: The axis of the classes, in an output with three axes.
        next_tokens_of: If the labels are already shifted, the name of the input that they follow.
        pad_token: The token that pads that input, once a batch has shown it.
        texts_end_with_pad: Whether that token also ends each text, as an end-of-text token does.
    """

    is_by_token: bool | None = False
    is_shifted: bool = False
    has_mask: bool = False
    class_axis: int | None = None
    next_tokens_of: Any = None
    pad_token: int | None = None
    texts_end_with_pad: bool = False

    @property
    def is_masked(self) -> bool:
        """Whether the attention mask says which labels are padding."""
        return self.has_mask and bool(self.is_by_token)

    @property
    def is_needed(self) -> bool:
        """Whether a batch must pass through `TokenAligner.align` before it is scored."""
        return self.has_mask or self.is_shifted


class TokenAligner:
    """Finds the `Alignment` of labels, and applies it to each batch.

    Args:
        module: The model if it is a PyTorch module, and otherwise `None`.
        shift: The evaluator's `shift_labels`.
        padding: The label that the metrics ignore, or `None` for the usual one.
        feature_key: The evaluator's `feature_key`.

    Attributes:
        padding: The label given to positions where the attention mask is 0.
    """

    def __init__(self, module: Any, shift: bool | None, padding: Any, feature_key: Any) -> None:
        self._module = module
        self._shift = shift
        self._feature_key = feature_key
        self.padding = PADDING if padding is None else padding
        self._language_model = None if module is None else transformers.language_model_in(module)
        self._has_encoder = False
        if self._language_model is not None:
            self._has_encoder = transformers.is_encoder_decoder(self._language_model)
        # Whether the module is itself a Hugging Face model, and not a wrapper around one.
        inner_models = [] if module is None else transformers.models_in(module)
        self._is_hugging_face = inner_models[:1] == [module]

    def prepare_batches(self, batches: Iterator[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
        """Returns the batches in the form that a Hugging Face model needs."""
        if not self._is_hugging_face:
            return batches
        return (self._prepare_batch(features, labels) for features, labels in batches)

    def _prepare_batch(self, features: Any, labels: Any) -> tuple[Any, Any]:
        if isinstance(parts := model_input(features, self._feature_key), tuple | list):
            transformers.require_no_cache(self._module, self._forward_parameters[: len(parts)])
        if self._has_encoder and labels is not None and isinstance(features, Mapping):
            # An encoder-decoder model makes its decoder's input from the labels.
            features = {**features, "labels": labels}
        return features, labels

    @cached_property
    def _forward_parameters(self) -> list[str]:
        """The parameters of the module's `forward`, which name the parts of a tuple of features."""
        try:
            return list(inspect.signature(self._module.forward).parameters)
        except AttributeError, ValueError:
            return []

    def _inputs_by_name(self, features: Any) -> dict[Any, Any]:
        """Returns the features by name."""
        named = dict(features) if isinstance(features, Mapping) else {}
        parts = model_input(features, self._feature_key)
        if isinstance(parts, Mapping):
            return named | dict(parts)
        if not (isinstance(parts, tuple | list) and parts and hasattr(parts[0], "shape")):
            parts = [parts]
        named["input_ids"] = parts[0]
        return named | dict(zip(self._forward_parameters, parts, strict=False))

    def _mask(self, inputs: Mapping[Any, Any], shape: tuple[int, ...]) -> NDArray[np.bool_] | None:
        """Returns the attention mask as booleans if it has this shape, and otherwise `None`."""
        mask = transformers.mask_of_labels(inputs, self._has_encoder)
        if mask is None or _shape(mask) != shape:
            return None
        return np.asarray(numbers_of(as_column(mask, "the mask")) != 0)

    def find_alignment(
        self, step: tuple[Any, ...], truth: Any, predictions: list[Any], stated: Layout
    ) -> Alignment:
        """Returns the alignment that the first batch's features, labels and output show.

        Raises:
            ValueError: If the model may be causal, and `shift_labels` does not say.
        """
        features, all_labels, output = step
        if len(_shape(truth)) != 2 or stated.truth in ("multilabel", "one_hot", "soft"):
            return Alignment()
        labels = as_array(as_column(truth, "y"))
        inputs = self._inputs_by_name(features)
        shapes = [_shape(each) for each in predictions]
        mask = self._mask(inputs, labels.shape) if stated.truth in (None, "cells") else None
        found = Alignment(has_mask=mask is not None)
        is_scored = (labels != self.padding) & (labels != PADDING)

        # First, is there a label for each token?
        if logits_shape := next((shape for shape in shapes if len(shape) == 3), None):
            is_transposed = logits_shape[1] != labels.shape[1] == logits_shape[2]
            found.class_axis = stated.class_axis or (1 if is_transposed else -1)
        candidates = (_tokens_like(labels, each) for each in predictions)
        predicted_ids = [ids for ids in candidates if ids is not None]
        has_ids = False
        if predicted_ids and labels.dtype.kind in "iuf":
            # Labels of only 0 and 1 are more likely to be multilabel than token ids.
            has_ids = bool((labels[is_scored] > 1).any())
        is_padded = mask is not None and not mask.all() and not is_scored[~mask].any()
        are_strings = labels.dtype.kind in "OU"
        if logits_shape or has_ids or is_padded or are_strings or stated.truth == "cells":
            found.is_by_token = True
        elif labels.shape in shapes:
            found.is_by_token = None
        else:
            return Alignment()

        # Second, does each position predict the next label?
        labels_are_inputs, found.next_tokens_of = self._compare_with_inputs(
            labels, is_scored, inputs
        )
        model = self._language_model
        if self._shift is not None:
            # Beside the tokens, a dict may hold labels of another kind.
            are_token_labels = (
                found.is_by_token or not isinstance(all_labels, Mapping) or labels_are_inputs
            )
            found.is_shifted = self._shift and bool(are_token_labels)
        elif self._has_encoder or found.next_tokens_of is not None:
            # The model shifts its decoder's input itself, or the labels are already shifted.
            pass
        elif model is not None and (model is self._module or labels_are_inputs):
            found.is_shifted = self._own_loss_shifts
        elif not self._is_hugging_face:
            # Other Hugging Face models score each position against its own label, so only an
            # unknown model leaves a doubt.
            has_other_ids = has_ids and (predicted_ids[0] != labels)[is_scored].any()
            predicts_tokens = logits_shape or has_other_ids
            if predicts_tokens and (labels_are_inputs or transformers.is_causal_output(output)):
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

    def _compare_with_inputs(
        self, labels: NDArray[Any], is_scored: NDArray[np.bool_], inputs: Mapping[Any, Any]
    ) -> tuple[bool, Any]:
        """Compares the labels with the input tokens.

        Returns:
            Whether the labels equal an input. If they do not, also the name of the input whose
            next tokens they are, or `None`.
        """
        if self._has_encoder or not is_scored.any():
            return False, None
        names = ["input_ids"] if "input_ids" in inputs else list(inputs)
        candidates = {name: _tokens_like(labels, inputs[name]) for name in names}
        found = {name: tokens for name, tokens in candidates.items() if tokens is not None}
        if any((labels == tokens)[is_scored].all() for tokens in found.values()):
            return True, None
        for name, tokens in found.items():
            # The last label of a text that was shifted before it was padded is in no input.
            misses = ((labels[:, :-1] != tokens[:, 1:]) & is_scored[:, :-1]).sum(axis=1)
            do_agree = misses.max() <= 1 and 2 * misses.sum() < is_scored[:, :-1].sum()
            # Columns of 0 and 1, such as masks, may agree by chance.
            if do_agree and tokens.max() > 1:
                return False, name
        return False, None

    def align(self, alignment: Alignment, features: Any, given: list[Any]) -> list[Any]:
        """Masks and shifts `given`: the truth, each kind of prediction, weights and query."""
        if not alignment.is_needed:
            return given
        labels = as_array(as_column(given[0], "y"))
        shape = labels.shape
        predictions = given[1 : 1 + len(KINDS)]
        rest = given[1 + len(KINDS) :]
        if alignment.has_mask:
            labels = self._mask_labels(alignment, self._inputs_by_name(features), labels)
        if not alignment.is_shifted:
            return [labels, *predictions, *rest]

        def without_last(values: Any) -> Any:
            column = as_column(values, "the model's output")
            is_transposed = alignment.class_axis in (1, -2) and len(_shape(values)) == 3
            return column[:, :, :-1] if is_transposed else column[:, :-1]

        def without_first(values: Any) -> Any:
            """Keeps each token's weight with its label."""
            is_by_token = values is not None and _shape(values) == shape
            return as_column(values, "weights")[:, 1:] if is_by_token else values

        predictions = [None if each is None else without_last(each) for each in predictions]
        return [labels[:, 1:], *predictions, *map(without_first, rest)]

    def _mask_labels(
        self, alignment: Alignment, inputs: Mapping[Any, Any], labels: NDArray[Any]
    ) -> NDArray[Any]:
        """Returns the labels with `padding` at each position that the attention mask excludes."""
        is_scored = self._mask(inputs, labels.shape)
        if is_scored is None:
            if alignment.is_by_token:
                raise ValueError(
                    "the labels were shaped like the attention mask only in the first batch; if "
                    "they are not by token, say what they are with layout="
                )
            alignment.has_mask = False
            return labels
        if alignment.is_shifted:
            # What the model predicts from padding does not count either.
            is_scored[:, 1:] &= is_scored[:, :-1].copy()
        elif (
            alignment.next_tokens_of is not None and not (labels[~is_scored] == self.padding).any()
        ):
            tokens = numbers_of(as_column(inputs[alignment.next_tokens_of], "tokens"))
            is_scored &= ~_next_is_padding(alignment, tokens, is_scored, labels)
        if is_scored.all():
            return labels
        if not alignment.is_by_token:
            raise ValueError(
                "the labels and the output have the shape of the attention mask, so a column could "
                "be a token, or one of several labels or targets; pass layout='cells' to leave out "
                "the padding, or else layout='multilabel' or layout='quantities'"
            )
        if labels.dtype.kind not in "OU":
            return np.where(is_scored, labels, np.int64(self.padding))
        if not isinstance(self.padding, str):
            raise ValueError("to leave out the padding of text labels, pass its label as ignore=")
        return np.where(is_scored, labels, self.padding)


def _next_is_padding(
    alignment: Alignment, tokens: NDArray[Any], mask: NDArray[np.bool_], labels: NDArray[Any]
) -> NDArray[np.bool_]:
    """Returns where already shifted labels hold the pad token, although the mask there is 1."""
    found = np.zeros_like(mask)
    ends = mask[:, :-1] & ~mask[:, 1:]
    found[:, :-1] = ends & (labels[:, :-1] == tokens[:, 1:])
    if ends.any():
        alignment.pad_token = int(tokens[:, 1:][ends][0])
        alignment.texts_end_with_pad = bool((tokens[:, :-1][ends] == alignment.pad_token).all())
    if (pad := alignment.pad_token) is not None:
        # The mask does not cover the token after the last, so that label is judged by its value.
        found[:, -1] = labels[:, -1] == pad
        if alignment.texts_end_with_pad:
            found[:, -1] &= tokens[:, -1] == pad
    return found
