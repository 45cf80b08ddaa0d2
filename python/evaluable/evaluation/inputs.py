"""Turns each form of input to `evaluate` into an iterator of `(features, labels)` batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from evaluable._checks import whole_number
from evaluable.data import tables
from evaluable.data.columns import as_column
from evaluable.evaluation.evaluable import OutOfRangeError

Batches = Iterator[tuple[Any, Any]]


def batches(x: Any, y: Any, input_fn: Any, feed_fn: Any, batch_size: Any) -> Batches:
    """Checks the arguments at once, and reads nothing until a batch is asked for."""
    if input_fn is not None:
        others = {"x": x, "y": y, "feed_fn": feed_fn, "batch_size": batch_size}
        if clash := [name for name, value in others.items() if value is not None]:
            raise ValueError(
                f"input_fn supplies whole batches, so {' and '.join(clash)} must be None"
            )
        if not (callable(input_fn) or isinstance(input_fn, Iterable)) or _is_batch(input_fn):
            raise TypeError("input_fn must be a function or an iterable of batches")
        return _from_input_fn(input_fn)
    if x is None:
        raise ValueError("evaluate needs data: pass x and y, or input_fn")
    if any(kind.__name__ == "DataLoader" for kind in type(x).__mro__):
        raise ValueError("a DataLoader yields batches: pass it as input_fn, not as x")
    size = None if batch_size is None else whole_number(batch_size, "batch_size")
    if y is not None and isinstance(x, Iterator) != isinstance(y, Iterator):
        raise ValueError("x and y must both be iterators of samples, or neither")
    found = _from_samples(x, y, size or 1) if isinstance(x, Iterator) else _from_arrays(x, y, size)
    return found if feed_fn is None else _with_feeds(found, feed_fn)


def read_labels(y: Any) -> Any:
    """The labels as one column, which is converted only once, unless they come one by one."""
    return y if y is None or isinstance(y, Iterator) else as_column(_sole(y), "y")


def _sole(labels: Any) -> Any:
    if not isinstance(labels, Mapping):
        return labels
    if len(labels) != 1:
        raise ValueError(f"the labels must be one array, but they are a dict of {list(labels)}")
    return next(iter(labels.values()))


def _from_arrays(x: Any, labels: Any, size: int | None) -> Batches:
    is_dict = isinstance(x, Mapping)
    parts = {f"x[{key!r}]": value for key, value in x.items()} if is_dict else {"x": x}
    parts = {name: tables.as_table(part, name) for name, part in parts.items()}
    if not parts:
        raise ValueError("x is an empty dict")
    lengths = {name: tables.row_count(part) for name, part in parts.items()}
    lengths |= {} if labels is None else {"y": len(labels)}
    if len(set(lengths.values())) > 1:
        raise ValueError(
            f"the numbers of rows differ: {', '.join(f'{k} has {n}' for k, n in lengths.items())}"
        )
    rows = next(iter(lengths.values()))
    step = size or max(rows, 1)
    cuts = map(slice, range(0, rows, step), range(step, rows + step, step))
    sources = [tables.sliceable(part) for part in parts.values()]
    features = _DictRows(dict(zip(x, sources, strict=True))) if is_dict else sources[0]
    return ((features[cut], None if labels is None else labels[cut]) for cut in cuts)


class _DictRows:
    def __init__(self, parts: dict[Any, Any]) -> None:
        self._parts = parts

    def __getitem__(self, cut: slice) -> dict[Any, Any]:
        return {key: part[cut] for key, part in self._parts.items()}


def _stack(samples: list[Any], name: str) -> Any:
    if isinstance(samples[0], Mapping):
        return {key: _stack([sample[key] for sample in samples], name) for key in samples[0]}
    if isinstance(samples[0], str):
        return samples
    try:
        return np.array(samples)
    except ValueError as error:
        raise ValueError(
            f"the samples of {name} differ in shape; pass batches through input_fn"
        ) from error


def _from_samples(x: Iterator[Any], y: Iterator[Any] | None, size: int) -> Batches:
    while True:
        features = list(islice(x, size))
        labels = None if y is None else list(islice(y, size))
        if labels is not None and len(labels) != len(features):
            shorter, longer = ("y", "x") if len(labels) < len(features) else ("x", "y")
            raise ValueError(f"{shorter} ended before {longer} did")
        if not features:
            return
        if labels is not None and isinstance(labels[0], Mapping):
            labels = [_sole(label) for label in labels]
        yield _stack(features, "x"), labels


def _with_feeds(found: Batches, feed_fn: Callable[[], Any]) -> Batches:
    for features, labels in found:
        try:
            feed = feed_fn()
        except (StopIteration, OutOfRangeError):
            return
        yield (features, feed), labels


def _is_batch(value: Any) -> bool:
    """Whether this is one batch and not a collection of them."""
    if isinstance(value, Mapping):
        return True
    if not isinstance(value, tuple | list) or len(value) != 2:
        return False
    labels = value[1]
    if isinstance(labels, Mapping):
        return "labels" not in labels or (isinstance(value, tuple) and len(labels) == 1)
    if not isinstance(labels, tuple | list) or len(labels) != 2 or np.isscalar(labels[1]):
        return True
    # Two batches, or one batch of two rows with several labels each.
    if isinstance(value, tuple) != isinstance(labels, tuple):
        return isinstance(value, tuple) and not hasattr(labels[1], "shape")
    if not hasattr(labels[1], "shape"):
        raise ValueError(
            "cannot tell one batch of two rows from two batches; use arrays in place of lists"
        )
    return False


def _as_pair(batch: Any) -> tuple[Any, Any]:
    if isinstance(batch, tuple | list) and len(batch) == 2:
        labels = batch[1]
        return batch[0], labels if type(labels) is np.ndarray else _sole(labels)
    if isinstance(batch, Mapping) and "labels" in batch:
        return {key: value for key, value in batch.items() if key != "labels"}, _sole(
            batch["labels"]
        )
    found = f"a {type(batch).__name__}" + (
        f" of {len(batch)} items" if isinstance(batch, tuple | list | dict) else ""
    )
    raise ValueError(
        f"a batch must be a (features, labels) pair or a dict with 'labels', not {found}"
    )


def _from_input_fn(input_fn: Any) -> Batches:
    try:
        first = input_fn if isinstance(input_fn, Iterable) else input_fn()
        if isinstance(first, Iterable) and not _is_batch(first) and not hasattr(first, "shape"):
            yield from map(_as_pair, first)
            return
        yield _as_pair(first)
        while True:
            yield _as_pair(input_fn())
    except (StopIteration, OutOfRangeError):
        return
