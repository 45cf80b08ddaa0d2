"""Lines up the labels of a batch of texts with the model's outputs, as a training loss does."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable.data.columns import as_column
from evaluable.data.layout import KINDS, PADDING
from evaluable.libraries import transformers

_SHIFT_REMEDY = (
    "pass shift_labels=True if each position predicts the next token, as in a causal language "
    "model, or shift_labels=False if it predicts its own"
)


def _whole_numbers(values: Any) -> NDArray[Any] | None:
    """Returns them as an array if they are a matrix of whole numbers, as tokens are."""
    is_nested = isinstance(values, list) and bool(values) and isinstance(values[0], list)
    if not (is_nested or len(getattr(values, "shape", ())) == 2) or hasattr(values, "tocsr"):
        return None
    try:
        array = as_column(values, "tokens")
    except (TypeError, ValueError):
        return None
    is_whole = isinstance(array, np.ndarray) and array.ndim == 2 and array.dtype.kind in "iu"
    return array if is_whole else None  # type: ignore[return-value]


class Tokens:
    """The first batch settles whether labels are masked and shifted.

    Attributes:
        is_masked: Whether labels under a 0 of the attention mask become `padding`.
        is_shifted: Whether each position is scored against the label of the next.
    """

    def __init__(self, module: Any, shift: bool | None, padding: Any, layout: str | None) -> None:
        """`module` is the model if it is a PyTorch module. `padding` is the ignored label."""
        self._module, self._shift, self._layout = module, shift, layout
        self._language_model = None if module is None else transformers.language_model_in(module)
        self._has_encoder = self._language_model is not None and transformers.is_encoder_decoder(
            self._language_model
        )
        self.padding = PADDING if padding is None else padding
        self.is_masked = self.is_shifted = self._may_need_shift = self._are_own_tokens = False

    def aligned(self, batches: Iterator[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
        """Returns the batches with their labels masked and shifted."""
        for features, labels in batches:
            self._settle(features, labels)
            yield self._aligned(features, labels)
            break
        if self.is_masked or self.is_shifted or self._has_encoder:
            yield from (self._aligned(*batch) for batch in batches)
        else:
            yield from batches

    def cutting(self, predict: Callable[..., Any]) -> Callable[..., Any]:
        """Returns the model, made to drop the last position if that has no next label."""
        if not (self._shift or (self._shift is None and self._language_model is not None)):
            return predict
        return lambda features, **feed: self._cut(predict(features, **feed))

    def _cut(self, output: Any) -> Any:
        if not self.is_shifted:
            return output
        if isinstance(output, Mapping):
            cut = {kind: output[kind][:, :-1] for kind in KINDS if output.get(kind) is not None}
            return {**output, **cut}
        return output[:, :-1]

    def require_clear(self, output: Any, predictions: list[Any]) -> None:
        """Raises `ValueError` if the first outputs may be a causal model's, and nothing says."""
        if not self._may_need_shift or all(len(getattr(it, "shape", ())) < 3 for it in predictions):
            return
        if self._are_own_tokens or transformers.is_causal_output(output):
            raise ValueError(f"the model predicts tokens, and may be causal; {_SHIFT_REMEDY}")

    def _settle(self, features: Any, labels: Any) -> None:
        self.is_shifted = bool(self._shift)
        whole = _whole_numbers(labels)
        mask = transformers.mask_of_labels(features, self._has_encoder)
        if mask is not None and self._layout in (None, "cells"):
            is_by_token = whole is not None or self._layout == "cells"
            self.is_masked = is_by_token and tuple(np.shape(mask)) == tuple(np.shape(labels))
        if self._shift is None and whole is not None and not self._has_encoder:
            self.is_shifted = self._needs_shift(features, whole)

    def _needs_shift(self, features: Any, labels: NDArray[Any]) -> bool:
        parts: Any = features.values() if isinstance(features, Mapping) else [features]
        if isinstance(features, Mapping) and "input_ids" in features:
            parts = [features["input_ids"]]
        elif isinstance(features, tuple | list) and hasattr(features[0], "shape"):
            parts = features[:1]
        found = (_whole_numbers(part) for part in parts)
        candidates = [each for each in found if each is not None and each.shape == labels.shape]
        counts = (labels != self.padding) & (labels != PADDING)
        self._are_own_tokens = any(_agree(labels, each, counts) for each in candidates)
        are_next = any(_agree(labels[:, :-1], each[:, 1:], counts[:, :-1]) for each in candidates)
        if are_next and not self._are_own_tokens:
            return False
        model = self._language_model
        if model is not None and (model is self._module or self._are_own_tokens):
            return transformers.own_loss_shifts_labels(model)
        # Any other model of that library scores each position against its own label.
        is_known = self._module is not None and transformers.models_in(self._module)[:1] == [
            self._module
        ]
        self._may_need_shift = not is_known
        return False

    def _aligned(self, features: Any, labels: Any) -> tuple[Any, Any]:
        if self._has_encoder and self._language_model is self._module and labels is not None:
            # It makes its decoder's input from them.
            features = {**features, "labels": labels} if isinstance(features, Mapping) else features
        if self.is_masked:
            mask = as_column(transformers.mask_of_labels(features, self._has_encoder), "the mask")
            values = np.asarray(as_column(labels, "the labels"))
            if np.shape(mask) != values.shape:  # type: ignore[arg-type]
                raise ValueError(
                    "the labels were shaped like the attention mask only in the first batch; if "
                    "they are not by token, say what they are with layout="
                )
            labels = np.where(mask != 0, values, np.int64(self.padding))
        if self.is_shifted and labels is not None:
            labels = np.asarray(labels) if isinstance(labels, list) else labels
            if len(getattr(labels, "shape", ())) != 2:
                raise ValueError(
                    "shift_labels=True needs labels with a row of tokens for each text"
                )
            labels = labels[:, 1:]
        return features, labels


def _agree(labels: NDArray[Any], tokens: NDArray[Any], counts: NDArray[np.bool_]) -> bool:
    return bool(counts.any() and (labels == tokens)[counts].all())
