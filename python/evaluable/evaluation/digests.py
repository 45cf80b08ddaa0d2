"""Digests of the data, metrics, settings and code that a checkpoint's score depends on.

A digest is `None` if it cannot be computed. `None` never matches, so the score is computed again.
"""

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

_PLAIN_TYPES = (str, bytes, int, float, complex, range, type(None), np.ndarray, np.generic)
_TABLE_LIBRARIES = ("pandas", "polars", "pyarrow", "scipy", "torch")
_OBSERVING_HOOKS = (LoggingHook, ParquetHook)
# These cannot change a complete score: an evaluation that they stop is recorded as "partial".
_STOPPING_HOOKS = (StopOnNanHook, TimeLimitHook)


def _digest(make: Callable[[], Any]) -> str | None:
    """Returns the digest of the value that `make` returns, or `None` if either step fails."""
    try:
        return Fingerprinter().of(make(), "it")
    except Exception:
        # Locks and open files have no digest, and a user's class may raise anything when copied.
        return None


def settings_digest(evaluable: Evaluable, hooks: list[Any]) -> str | None:
    """Returns a digest of a model's code and attributes, and of hooks that could affect it."""
    get_settings = getattr(evaluable, "_score_settings", lambda: evaluable)
    withheld = [hook.features for hook in hooks if isinstance(hook, ParquetHook) and hook.features]
    user_hooks = [hook for hook in hooks if type(hook) not in _OBSERVING_HOOKS + _STOPPING_HOOKS]
    return _digest(
        lambda: (type(evaluable), get_settings(), withheld, user_hooks, precision_in_force())
    )


def code_digest(code: Any) -> str | None:
    """Returns a digest of a class or function, and of all that it uses."""
    return _digest(lambda: code)


def metrics_digest(metrics: Any) -> str | None:
    """Returns a digest of the metrics' keys, parameters and code."""

    def described() -> Any:
        # A user's `Evaluable` may take metrics in a form of its own.
        with suppress(TypeError, ValueError):
            specs = sorted(as_specs(metrics), key=lambda pair: pair[1].id)
            return [(vars(spec) | {"metric_fn": None, "measure": m}) for spec, m in specs]
        return metrics

    return _digest(described)


def _holds_its_values(value: Any) -> bool:
    """Returns whether `value` holds its data, unlike a lazy frame that only refers to it."""
    if isinstance(value, Mapping):
        return all(map(_holds_its_values, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_holds_its_values, value))
    is_table = library_of(value) in _TABLE_LIBRARIES and (
        isinstance(value, Sized) or hasattr(value, "nnz")
    )
    return isinstance(value, _PLAIN_TYPES) or is_table


def _values_digest(value: Any) -> str | None:
    return _digest(lambda: value) if _holds_its_values(value) else None


class EvaluationData:
    """The data of an evaluation. Its digest depends on the values, never on their source.

    Attributes:
        arguments: The arguments of `evaluate` that supply the data, by name.
    """

    def __init__(self, arguments: Mapping[str, Any], steps: int | None, hooks: list[Any]) -> None:
        self.arguments = dict(arguments)
        self._steps = steps
        source = arguments["input_fn"]
        has_end = source is None or steps is not None or operator.length_hint(source) > 0
        # Endless batches that a hook is meant to stop cannot be read through.
        may_be_endless = not has_end and any(type(hook) not in _OBSERVING_HOOKS for hook in hooks)
        self._has_digest = not (
            may_be_endless or isinstance(source, Iterator) or arguments.get("feed_fn") is not None
        )

    def digest(self, confirmed: Container[str | None]) -> str | None:
        """Reads the data and returns its digest, or `None` if two passes could differ.

        Data from a function or a loader is read twice to check that, unless its digest is among
        those `confirmed` by earlier runs.
        """
        if not self._has_digest:
            return None
        digest = self._read_digest()
        source = self.arguments["input_fn"]
        is_repeatable = source is None or isinstance(source, list | tuple) or digest in confirmed
        self._has_digest = digest is not None and (is_repeatable or self._read_digest() == digest)
        return digest if self._has_digest else None

    def _read_digest(self) -> str | None:
        arguments = self.arguments
        if arguments["input_fn"] is None:
            given = [arguments.get(key) for key in ("x", "y", "batch_size")]
            return _values_digest([*given, self._steps])
        if (batches := self._batches()) is None:
            return None
        digests = []
        with suppress(OutOfRangeError):
            for batch in islice(batches, self._steps):
                # Anything else, such as a file name, may only refer to the data.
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
                # `evaluate` will report the error, unless it calls the function differently.
                return None
            if not inputs.is_batches(first):
                self.arguments["input_fn"] = _with_batch_put_back(first, source)
                return None
            if isinstance(first, Iterator) and source() is first:
                return None
            source = first
        return source if self._steps else unshuffled(source)  # type: ignore[no-any-return]


def _with_batch_put_back(batch: Any, input_fn: Callable[[], Any]) -> Callable[[], Any]:
    """Returns a function that gives `batch` first, and then continues with `input_fn`."""
    taken = [batch]
    return lambda: taken.pop() if taken else input_fn()
