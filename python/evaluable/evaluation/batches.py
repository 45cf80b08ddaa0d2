"""Splits a batch of `input_fn` into its features and its labels."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class _TupleFeatures(dict[int, Any]):
    """The items of a tuple batch, other than its labels, by position.

    Attributes:
        model_positions: The positions of the items that the model gets by default.
    """

    model_positions: list[int]


class LabelKeys(NamedTuple):
    """Says where the labels of a batch are.

    Attributes:
        of_evaluator: The evaluator's `label_key`.
        of_metrics: The metrics' label keys. They refer to parts of the labels, or to parts of the
            batch itself if it has no labels of its own.
    """

    of_evaluator: Any = None
    of_metrics: Sequence[Any] = ()

    def split(self, batch: Any) -> tuple[Any, Any]:
        """Returns the `(features, labels)` of a batch."""
        is_tuple = isinstance(batch, tuple | list)
        if is_tuple and len(batch) == 2 and self.of_evaluator in (None, 1):
            return batch[0], batch[1]
        if not (is_tuple or isinstance(batch, Mapping)):
            raise ValueError(
                "a batch must be a (features, labels) pair or a dict with 'labels', not a "
                f"{type(batch).__name__}"
            )
        parts: dict[Any, Any] = dict(enumerate(batch)) if is_tuple else dict(batch)
        key: Any = "labels" if self.of_evaluator is None else self.of_evaluator
        if is_tuple and isinstance(key, int) and key < 0:
            key += len(parts)
        if key in parts:
            keys = [key]
            labels = parts.pop(key)
        elif self.of_evaluator is None and self.of_metrics and parts.keys() >= set(self.of_metrics):
            keys = list(dict.fromkeys(self.of_metrics))
            labels = {key: parts.pop(key) for key in keys}
        else:
            held = f"{len(parts)} items" if is_tuple else list(parts)
            raise ValueError(
                f"cannot find the labels of a batch, which is a {type(batch).__name__} of {held}; "
                "a (features, labels) pair or a dict with 'labels' needs no key, and for any "
                "other pass its key or position as Evaluator(label_key=)"
            )
        if not is_tuple:
            return parts, labels
        items = _TupleFeatures(parts)
        # What follows the labels, such as an id, is not for the model.
        items.model_positions = [at for at in parts if at < min(keys)] or list(parts)
        return items, labels


def model_input(features: Any, key: Any) -> Any:
    """Returns the features that the model gets: all of them, or the one under `key`."""
    if key is None:
        if type(features) is not _TupleFeatures:
            return features
        inputs = tuple(features[at] for at in features.model_positions)
        return inputs if len(inputs) > 1 else inputs[0]
    try:
        return features[key]
    except (KeyError, IndexError, TypeError) as error:
        raise ValueError(f"the features of a batch have no feature_key={key!r}") from error
