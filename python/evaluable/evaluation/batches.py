"""Splits a batch of `input_fn` into its features and its labels."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class _Items(dict[int, Any]):
    """The items of a tuple, other than its labels, by position.

    Attributes:
        inputs: The positions of those that the model gets by default.
    """

    inputs: list[int]


class LabelKeys(NamedTuple):
    """Where the labels of a batch are.

    Attributes:
        own: The evaluator's `label_key`.
        of_metrics: Those of the metrics, which look inside the labels if the batch has any.
    """

    own: Any = None
    of_metrics: Sequence[Any] = ()

    def split(self, batch: Any) -> tuple[Any, Any]:
        """Returns `(features, labels)`."""
        is_tuple = isinstance(batch, tuple | list)
        if is_tuple and len(batch) == 2 and self.own in (None, 1):
            return batch[0], batch[1]
        if not (is_tuple or isinstance(batch, Mapping)):
            raise ValueError(
                "a batch must be a (features, labels) pair or a dict with 'labels', not a "
                f"{type(batch).__name__}"
            )
        parts: dict[Any, Any] = dict(enumerate(batch)) if is_tuple else dict(batch)
        key: Any = "labels" if self.own is None else self.own
        key = key + len(parts) if is_tuple and isinstance(key, int) and key < 0 else key
        if key in parts:
            keys, labels = [key], parts.pop(key)
        elif self.own is None and self.of_metrics and parts.keys() >= set(self.of_metrics):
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
        items = _Items(parts)
        # What follows the labels, such as an id, is not for the model.
        items.inputs = [at for at in parts if at < min(keys)] or list(parts)
        return items, labels


def picked(features: Any, key: Any) -> Any:
    """Returns what the model gets of the features: all of them, or those under `key`."""
    if key is None:
        if type(features) is not _Items:
            return features
        inputs = tuple(features[at] for at in features.inputs)
        return inputs if len(inputs) > 1 else inputs[0]
    try:
        return features[key]
    except (KeyError, IndexError, TypeError) as error:
        raise ValueError(f"the features of a batch have no feature_key={key!r}") from error
