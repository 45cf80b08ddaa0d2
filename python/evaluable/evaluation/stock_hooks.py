"""The built-in hooks that log an evaluation or stop it early."""

import math
import time
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from evaluable._checks import seconds, whole_number
from evaluable._progress import logger
from evaluable.evaluation.hooks import (
    RunningEvaluation,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from evaluable.evaluation.selection import float_array_or_none, has_rows
from evaluable.evaluation.session import format_numbers


class LoggingHook(SessionRunHook):
    """Logs the running metrics, and the final ones, to the logger "evaluable" at the level INFO.

    Args:
        every_n_steps: The number of batches between two lines.
        every_n_secs: The seconds between two lines, in place of `every_n_steps`. The default is 10.
        fetches: The names of values to log in place of the metrics; see `SessionRunArgs`.

    Raises:
        ValueError: If both `every_n_steps` and `every_n_secs` are given.

    Example:
        >>> import evaluable as ev
        >>> import logging, sys
        >>> logger, handler = logging.getLogger("evaluable"), logging.StreamHandler(sys.stdout)
        >>> logger.setLevel(logging.INFO)
        >>> logger.addHandler(handler)
        >>> x, y, hook = [1, 2, 3, 4], [1, 3, 3, 7], ev.LoggingHook(every_n_steps=2)
        >>> result = ev.Evaluator(abs).evaluate(x, y, batch_size=1, metrics=["mae"], hooks=hook)
        2 batches: mae=0.5
        4 batches: mae=1
        >>> logger.removeHandler(handler)
        >>> logger.setLevel(logging.NOTSET)
    """

    def __init__(
        self,
        every_n_steps: int | None = None,
        every_n_secs: float | None = None,
        fetches: list[str] | None = None,
    ) -> None:
        if every_n_steps is not None and every_n_secs is not None:
            raise ValueError("pass every_n_steps or every_n_secs, not both")
        self._steps = (
            None if every_n_steps is None else whole_number(every_n_steps, "every_n_steps")
        )
        self._seconds = 10 if every_n_secs is None else seconds(every_n_secs, "every_n_secs")
        self._fetches = [fetches] if isinstance(fetches, str) else fetches

    def begin(self) -> None:
        self._done = 0
        self._logged = 0
        self._logged_at = time.monotonic()

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        self._done += 1
        if self._steps:
            is_due = self._done % self._steps == 0
        else:
            is_due = time.monotonic() - self._logged_at >= self._seconds
        if is_due:
            self._log(run_context.session)

    def end(self, session: RunningEvaluation) -> None:
        if self._done > self._logged:
            self._log(session)

    def _log(self, session: RunningEvaluation) -> None:
        if self._fetches is None:
            line = format_numbers(session.run("metrics"))
        else:
            line = ", ".join(f"{name}={session.run(name)}" for name in self._fetches)
        logger().info("%d batches: %s", self._done, line)
        self._logged = self._done
        self._logged_at = time.monotonic()


def _holds_nan(value: Any) -> bool:
    if isinstance(value, Mapping | tuple):
        return any(map(_holds_nan, value.values() if isinstance(value, Mapping) else value))
    if has_rows(value):
        floats = float_array_or_none(value, "a fetched value")
        return floats is not None and bool(np.isnan(floats).any())
    return hasattr(value, "__float__") and math.isnan(value)


def _fetches_nan(session: RunningEvaluation, fetches: Any) -> bool:
    """Checks each name separately, since a list of fetched values would look like one array."""
    if isinstance(fetches, Mapping):
        fetches = list(fetches.values())
    if isinstance(fetches, list | tuple):
        return any(_fetches_nan(session, each) for each in fetches)
    return _holds_nan(session.run(fetches))


class StopOnNanHook(SessionRunHook):
    """Ends the evaluation, with a warning, at the first batch that has NaN in a fetched value.

    The result covers the batches before that one. Without this hook, NaN in an output is an error.

    Args:
        fetches: The names of the values to check; see `SessionRunArgs`.

    Attributes:
        stopped_at: The number of the batch with NaN, counted from 0, or `None`.

    Example:
        >>> import evaluable as ev
        >>> import warnings
        >>> x, y, hook = [1.0, float("nan")], [2.0, 2.0], ev.StopOnNanHook()
        >>> with warnings.catch_warnings(action="ignore"):
        ...     ev.Evaluator(abs).evaluate(x, y, batch_size=1, metrics=["mae"], hooks=hook)
        {'mae': 1.0, 'global_step': 0}
        >>> hook.stopped_at
        1
    """

    def __init__(self, fetches: Any = "outputs") -> None:
        self._fetches = fetches
        self.stopped_at: int | None = None

    def begin(self) -> None:
        self.stopped_at = None

    def after_predict(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """Checks the fetched values for NaN, before the metrics see the batch.

        Args:
            run_context: The context that the hooks share.
            run_values: Unused.

        Raises:
            StopIteration: If it finds NaN. `evaluate` catches this and returns its result.

        Example:
            >>> import evaluable as ev
            >>> hook = ev.StopOnNanHook(fetches="outputs")
            >>> ev.Evaluator(abs).evaluate([1.0, 2.0], [1.0, 3.0], metrics=["mae"], hooks=hook)
            {'mae': 0.5, 'global_step': 0}
            >>> hook.stopped_at is None
            True
        """
        session = run_context.session
        if _fetches_nan(session, self._fetches):
            self.stopped_at = session.run("step")
            warnings.warn(
                f"batch {self.stopped_at} has NaN in {self._fetches}, so only the batches before "
                "it count",
                stacklevel=3,
            )
            raise StopIteration


class TimeLimitHook(SessionRunHook):
    """Ends the evaluation after the first batch that finishes past a time limit.

    Args:
        secs: The time limit in seconds, counted from when the model is ready.

    Attributes:
        stopped: Whether the last evaluation reached the limit.

    Raises:
        ValueError: If `secs` is negative.

    Example:
        >>> import evaluable as ev
        >>> hook = ev.TimeLimitHook(secs=0)
        >>> ev.Evaluator(abs).evaluate([1, 2], [1, 9], batch_size=1, metrics=["mae"], hooks=hook)
        {'mae': 0.0, 'global_step': 0}
        >>> hook.stopped
        True
    """

    def __init__(self, secs: float) -> None:
        self._seconds = seconds(secs, "secs")
        self.stopped = False

    def after_create_session(self, session: RunningEvaluation, coord: SessionRunContext) -> None:
        self._deadline = time.monotonic() + self._seconds
        self.stopped = False

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if time.monotonic() >= self._deadline:
            self.stopped = True
            run_context.request_stop()
