"""Turns each form of input to `evaluate` into an iterator of `(features, labels)` batches."""

import sys
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import numpy as np

from evaluable._checks import whole_number
from evaluable.data import tables
from evaluable.data.columns import as_array, as_column, library_of
from evaluable.evaluation.batches import LabelKeys
from evaluable.evaluation.evaluable import OutOfRangeError

Batches = Iterator[tuple[Any, Any]]
_ENDED = object()


class Input(NamedTuple):
    """The data of one evaluation.

    Attributes:
        batches: An iterator of `(features, labels)` pairs.
        batch_count: The number of batches, if it is known.
        labels: The labels of all rows, if they were passed as one column.
    """

    batches: Batches
    batch_count: int | None = None
    labels: Any = None


def read(
    x: Any,
    y: Any,
    input_fn: Any,
    feed_fn: Any,
    batch_size: Any,
    steps: int | None,
    label_keys: LabelKeys,
) -> Input:
    """Returns the batches for the data arguments of `evaluate`.

    The arguments are checked at once, but no data is read until the first batch is requested. If
    the metrics have label keys, a data frame of labels keeps its column names.
    """
    if input_fn is not None:
        others = {"x": x, "y": y, "feed_fn": feed_fn, "batch_size": batch_size}
        if clash := [name for name, value in others.items() if value is not None]:
            raise ValueError(
                f"input_fn supplies whole batches, so {' and '.join(clash)} must be None"
            )
        if not (callable(input_fn) or isinstance(input_fn, Iterable)) or _is_batch(input_fn):
            raise TypeError("input_fn must be a function or an iterable of batches")
        return Input(_from_input_fn(input_fn, steps, label_keys.split), _length(input_fn))
    if x is None:
        raise ValueError("evaluate needs data: pass x and y, or input_fn")
    if label_keys.of_evaluator is not None:
        raise ValueError("label_key= finds the labels in the batches of input_fn, but x was passed")
    if any(kind.__name__ == "DataLoader" for kind in type(x).__mro__):
        raise ValueError("a DataLoader yields batches: pass it as input_fn, not as x")
    if not (feed_fn is None or callable(feed_fn)):
        raise TypeError("feed_fn must be a function that returns a dict")
    size = None if batch_size is None else whole_number(batch_size, "batch_size")
    x, y = _zipped(x, "x"), _zipped(y, "y")
    if y is not None and isinstance(x, Iterator) != isinstance(y, Iterator):
        raise ValueError("x and y must both be iterators of samples, or neither")
    if isinstance(x, Iterator):
        return Input(_from_samples(x, y, size or 1))
    if label_keys.of_metrics and (names := tables.column_names(y)):
        y = {name: y[name] for name in names}
    return _from_arrays(x, y, size)


def whole_features(x: Any) -> Any:
    """Returns `x` if it holds all rows at once, or `None` if the features come in batches."""
    return None if _has_iterator(x) else x


def require_repeatable(*sources: Any) -> None:
    """Raises `ValueError` if any of the sources can be read only once."""
    if _has_iterator(*sources):
        raise ValueError(
            "an iterator would be used up by the first checkpoint; pass arrays, a DataLoader, or "
            "an input_fn that returns new batches each time"
        )


def _has_iterator(*sources: Any) -> bool:
    """Returns whether any source is an iterator, or a dict that holds one."""
    for source in sources:
        parts = source.values() if isinstance(source, Mapping) else [source]
        if any(isinstance(part, Iterator) for part in parts):
            return True
    return False


def _length(batches: Any) -> int | None:
    try:
        return len(batches)
    except TypeError:
        return None


def _zipped(source: Any, name: str) -> Any:
    """Turns a dict of iterators into an iterator of dicts, and returns anything else as it is."""
    if not isinstance(source, Mapping) or not _has_iterator(source):
        return source

    def samples() -> Iterator[dict[Any, Any]]:
        for values in zip_longest(*source.values(), fillvalue=_ENDED):
            if ended := [key for key, value in zip(source, values, strict=True) if value is _ENDED]:
                raise ValueError(f"{name}[{ended[0]!r}] ended before the rest of {name} did")
            yield dict(zip(source, values, strict=True))

    return samples()


def _sliceable(
    source: Any, name: str, convert: Callable[[Any, str], Any], lengths: dict[str, int]
) -> Any:
    """Returns `source` in a form that slices by rows, and adds its row counts to `lengths`."""
    if not isinstance(source, Mapping):
        table = convert(source, name)
        lengths[name] = tables.row_count(table)
        return tables.sliceable(table)
    if not source:
        raise ValueError(f"{name} is an empty dict")
    return _DictRows(
        {
            key: _sliceable(part, f"{name}[{key!r}]", convert, lengths)
            for key, part in source.items()
        }
    )


def _from_arrays(x: Any, y: Any, size: int | None) -> Input:
    lengths: dict[str, int] = {}
    features = _sliceable(x, "x", tables.as_table, lengths)
    labels = None if y is None else _sliceable(y, "y", as_column, lengths)
    if len(set(lengths.values())) > 1:
        counts = ", ".join(f"{name} has {count}" for name, count in lengths.items())
        raise ValueError(f"the numbers of rows differ: {counts}")
    rows = next(iter(lengths.values()))
    step = size or max(rows, 1)
    starts = range(0, rows, step)
    cuts = map(slice, starts, range(step, rows + step, step), strict=True)
    batches = ((features[cut], None if labels is None else labels[cut]) for cut in cuts)
    columns = list(labels.parts.values()) if isinstance(labels, _DictRows) else [labels]
    return Input(batches, len(starts), columns[0] if len(columns) == 1 else None)


class _DictRows:
    """A dict of columns that slices by rows."""

    def __init__(self, parts: dict[Any, Any]) -> None:
        self.parts = parts

    def __getitem__(self, cut: slice) -> dict[Any, Any]:
        return {key: part[cut] for key, part in self.parts.items()}


def _copy_sample(sample: Any) -> Any:
    """Copies the arrays of a sample, because an iterator may reuse their memory."""
    if isinstance(sample, Mapping):
        return {key: _copy_sample(part) for key, part in sample.items()}
    if library_of(sample) == "torch":
        return sample.clone()
    return sample.copy() if isinstance(sample, np.ndarray) else sample


def _stack(samples: list[Any], name: str) -> Any:
    """Stacks samples into one batch of the same kind: a dict, tensor, matrix or array."""
    first = samples[0]
    try:
        if isinstance(first, Mapping):
            return {key: _stack([sample[key] for sample in samples], name) for key in first}
        if library_of(first) == "torch":
            return sys.modules["torch"].stack(samples)
        if hasattr(first, "tocsr"):
            return sys.modules["scipy.sparse"].vstack(
                [row.reshape(1, -1) for row in samples], "csr"
            )
        return samples if any(isinstance(sample, str) for sample in samples) else np.array(samples)
    except (KeyError, RuntimeError, ValueError) as error:
        raise ValueError(
            f"the samples of {name} differ in shape; pass batches through input_fn"
        ) from error


def _from_samples(x: Iterator[Any], y: Iterator[Any] | None, size: int) -> Batches:
    def take(samples: Iterator[Any]) -> list[Any]:
        found: list[Any] = []
        with suppress(OutOfRangeError):
            found.extend(map(_copy_sample, islice(samples, size)))
        return found

    while True:
        features = take(x)
        labels = None if y is None else take(y)
        if labels is not None and len(labels) != len(features):
            shorter, longer = ("y", "x") if len(labels) < len(features) else ("x", "y")
            raise ValueError(f"{shorter} ended before {longer} did")
        if not features:
            return
        yield _stack(features, "x"), None if labels is None else _stack(labels, "y")


def _look_like_two_batches(first: Any, second: Any) -> bool:
    """Returns whether both are dicts with equal keys, or tuples of three or more with arrays."""
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return len(first) > 1 and first.keys() == second.keys()
    if not (isinstance(first, tuple | list) and type(first) is type(second)):
        return False
    has_arrays = all(any(getattr(it, "shape", ()) for it in each) for each in (first, second))
    return len(first) == len(second) > 2 and has_arrays


def _is_batch(value: Any) -> bool:
    """Returns whether `value` is one batch, as opposed to a collection of batches."""
    if isinstance(value, Mapping):
        return True
    if not isinstance(value, tuple | list) or len(value) != 2:
        # No batch is an array, so a longer tuple that holds one is a batch itself.
        return isinstance(value, tuple | list) and len(value) > 2 and hasattr(value[1], "shape")
    labels = value[1]
    if isinstance(value, list) and _look_like_two_batches(*value):
        return False
    if isinstance(labels, Mapping):
        return "labels" not in labels or (isinstance(value, tuple) and len(labels) == 1)
    if not isinstance(labels, tuple | list) or len(labels) != 2 or np.isscalar(labels[1]):
        return True
    # This is either two batches, or one batch of two rows with two labels each.
    if isinstance(value, tuple) != isinstance(labels, tuple):
        return isinstance(value, tuple) and not hasattr(labels[1], "shape")
    if not hasattr(labels[1], "shape"):
        raise ValueError(
            "cannot tell one batch of two rows from two batches; use arrays in place of lists"
        )
    return False


def is_batches(value: Any) -> bool:
    """Returns whether an `input_fn` has returned all the batches, as opposed to one."""
    return isinstance(value, Iterable) and not _is_batch(value) and not hasattr(value, "shape")


def _checksum(value: Any) -> Any:
    """Returns a value that is equal for equal batches. Unreadable parts count by identity."""
    if isinstance(value, Mapping | tuple | list):
        return list(map(_checksum, value.values() if isinstance(value, Mapping) else value))
    if isinstance(value, str | bytes | int | float | None):
        return value
    try:
        array = as_array(as_column(value.data if hasattr(value, "tocsr") else value, "a batch"))
    except TypeError, ValueError, RuntimeError:
        return id(value)
    return array.tolist() if array.dtype.hasobject else zlib.crc32(array.tobytes())


def _from_input_fn(
    input_fn: Any, steps: int | None, split: Callable[[Any], tuple[Any, Any]]
) -> Batches:
    """Yields the batches of an iterable, or of a function that returns one or all of them."""
    try:
        first = input_fn if isinstance(input_fn, Iterable) else input_fn()
        if is_batches(first):
            yield from map(split, first)
            return
        first = split(first)
        before = None if steps else _checksum(first)
        yield first
        if not steps:
            second = split(input_fn())
            if _checksum(second) == before:
                warnings.warn(
                    "input_fn returned the same batch again, so this may never end; pass steps=, "
                    "return an iterable of batches, or raise StopIteration after the last",
                    stacklevel=4,
                )
            yield second
        while True:
            yield split(input_fn())
    except StopIteration, OutOfRangeError:
        return
