"""Digests of what a score depends on besides the checkpoint. `None` never counts as a match."""

import operator
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sized
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from evaluable.data.columns import library_of
from evaluable.evaluation import inputs
from evaluable.evaluation.evaluable import Evaluable, OutOfRangeError
from evaluable.evaluation.metric_spec import as_specs
from evaluable.evaluation.parquet_hook import ParquetHook
from evaluable.evaluation.stock_hooks import LoggingHook, StopOnNanHook, TimeLimitHook
from evaluable.libraries.pytorch_contents import precision_in_force, unshuffled
from evaluable.trials.fingerprint import Fingerprinter

_PLAIN = (str, bytes, int, float, complex, range, type(None), np.ndarray, np.generic)
_TABLES = ("pandas", "polars", "pyarrow", "scipy", "torch")
_NEVER_STOP = (LoggingHook, ParquetHook)
# What they stop is "partial", and what they do not stop they leave alone.
_ONLY_STOP = (StopOnNanHook, TimeLimitHook)


def _digest(make: Callable[[], Any]) -> str | None:
    try:
        return Fingerprinter().of(make(), "it")
    except Exception:
        # Such as a lock or an open file, or whatever a user's class raises on being copied.
        return None


def settings_digest(evaluable: Evaluable, hooks: list[Any]) -> str | None:
    """Returns a digest of its code and its attributes, and of the hooks that could feed it."""
    own = getattr(evaluable, "_score_settings", lambda: evaluable)
    withheld = [hook.features for hook in hooks if isinstance(hook, ParquetHook) and hook.features]
    others = [hook for hook in hooks if type(hook) not in _NEVER_STOP + _ONLY_STOP]
    return _digest(lambda: (type(evaluable), own(), withheld, others, precision_in_force()))


def code_digest(code: Any) -> str | None:
    """Returns a digest of a class or function, and of all that it uses."""
    return _digest(lambda: code)


def metrics_digest(metrics: Any) -> str | None:
    """Returns a digest of their keys, parameters and code."""

    def described() -> Any:
        # Metrics in another form are for an `Evaluable` of the user's to read.
        with suppress(TypeError, ValueError):
            specs = sorted(as_specs(metrics), key=lambda pair: pair[1].id)
            return [(vars(spec) | {"metric_fn": None, "measure": m}) for spec, m in specs]
        return metrics

    return _digest(described)


def _holds_its_values(value: Any) -> bool:
    """Returns `False` for what may only say where its values are, such as a lazy frame."""
    if isinstance(value, Mapping):
        return all(map(_holds_its_values, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_holds_its_values, value))
    is_table = library_of(value) in _TABLES and (isinstance(value, Sized) or hasattr(value, "nnz"))
    return isinstance(value, _PLAIN) or is_table


def _values_digest(value: Any) -> str | None:
    return _digest(lambda: value) if _holds_its_values(value) else None


class Data:
    """The data of an evaluation, which is known by its values and never by where they come from.

    Attributes:
        arguments: What `evaluate` is to get for it.
    """

    def __init__(self, arguments: Mapping[str, Any], steps: int | None, hooks: list[Any]) -> None:
        self.arguments, self._steps = dict(arguments), steps
        source = arguments["input_fn"]
        has_end = source is None or steps is not None or operator.length_hint(source) > 0
        # Endless batches that a hook is meant to stop cannot be read through.
        may_be_endless = not has_end and any(type(hook) not in _NEVER_STOP for hook in hooks)
        self._is_knowable = not (
            may_be_endless or isinstance(source, Iterator) or arguments.get("feed_fn") is not None
        )

    def digest(self, confirmed: Container[str | None]) -> str | None:
        """Reads the data, and returns its digest if reading gives the same each time.

        A second reading shows that, unless the digest is among those `confirmed` before.
        """
        if not self._is_knowable:
            return None
        found, source = self._read(), self.arguments["input_fn"]
        is_fixed = source is None or isinstance(source, list | tuple) or found in confirmed
        self._is_knowable = found is not None and (is_fixed or self._read() == found)
        return found if self._is_knowable else None

    def _read(self) -> str | None:
        arguments = self.arguments
        if arguments["input_fn"] is None:
            given = [arguments.get(key) for key in ("x", "y", "batch_size")]
            return _values_digest([*given, self._steps])
        if (batches := self._batches()) is None:
            return None
        digests = []
        with suppress(OutOfRangeError):
            for batch in islice(batches, self._steps):
                # Anything else, such as the name of a file, is for the user's `Evaluable` to read.
                if not isinstance(batch, Mapping | list | tuple):
                    return None
                digests.append(_values_digest(batch))
        return None if None in digests else _digest(lambda: digests)

    def _batches(self) -> Iterable[Any] | None:
        """Returns the batches, or `None` if reading them would use them up."""
        source = self.arguments["input_fn"]
        if not isinstance(source, Iterable):
            try:
                first = source()
            except Exception:
                # `evaluate` says what is wrong, unless it has another way to call it.
                return None
            if not inputs.is_batches(first):
                self.arguments["input_fn"] = _giving_first(first, source)
                return None
            if isinstance(first, Iterator) and source() is first:
                return None
            source = first
        return source if self._steps else unshuffled(source)  # type: ignore[no-any-return]


def _giving_first(batch: Any, input_fn: Callable[[], Any]) -> Callable[[], Any]:
    """Returns `input_fn` as it was before this batch was taken from it."""
    taken = [batch]
    return lambda: taken.pop() if taken else input_fn()
