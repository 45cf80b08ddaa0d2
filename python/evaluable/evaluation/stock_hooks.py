"""Hooks that log, and hooks that stop."""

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
from evaluable.evaluation.selection import floats_in, has_rows
from evaluable.evaluation.session import summary


class LoggingHook(SessionRunHook):
    """Logs the running metrics, and the final ones, to the logger "evaluable" at the level INFO.

    Args:
        every_n_steps: The batches between two lines.
        every_n_secs: In its place, the seconds between them; by default 10.
        fetches: A list of names to log in place of the metrics.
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
        self._done, self._logged, self._logged_at = 0, 0, time.monotonic()

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        self._done += 1
        if (
            self._done % self._steps == 0
            if self._steps
            else time.monotonic() - self._logged_at >= self._seconds
        ):
            self._log(run_context.session)

    def end(self, session: RunningEvaluation) -> None:
        if self._done > self._logged:
            self._log(session)

    def _log(self, session: RunningEvaluation) -> None:
        if self._fetches is None:
            line = summary(session.run("metrics"))
        else:
            line = ", ".join(f"{name}={session.run(name)}" for name in self._fetches)
        logger().info("%d batches: %s", self._done, line)
        self._logged, self._logged_at = self._done, time.monotonic()


def _holds_nan(value: Any) -> bool:
    if isinstance(value, Mapping | tuple):
        return any(map(_holds_nan, value.values() if isinstance(value, Mapping) else value))
    if has_rows(value):
        floats = floats_in(value, "a fetched value")
        return floats is not None and bool(np.isnan(floats).any())
    return hasattr(value, "__float__") and math.isnan(value)


class StopOnNanHook(SessionRunHook):
    """Ends the evaluation, with a warning, at the first batch that has NaN in what is fetched.

    The result covers the batches before it. Without this hook, NaN in an output is an error.

    Attributes:
        stopped_at: That batch's number, or `None`.
    """

    def __init__(self, fetches: Any = "outputs") -> None:
        self._fetches = fetches
        self.stopped_at: int | None = None

    def begin(self) -> None:
        self.stopped_at = None

    def after_predict(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        session = run_context.session
        if _holds_nan(session.run(self._fetches)):
            self.stopped_at = session.run("step")
            warnings.warn(
                f"batch {self.stopped_at} has NaN in {self._fetches}, so only the batches before "
                "it count",
                stacklevel=3,
            )
            raise StopIteration


class TimeLimitHook(SessionRunHook):
    """Stops after the first batch that ends `secs` or more after the model was ready.

    Attributes:
        stopped: Whether it did.
    """

    def __init__(self, secs: float) -> None:
        self._seconds, self.stopped = seconds(secs, "secs"), False

    def after_create_session(self, session: RunningEvaluation, coord: SessionRunContext) -> None:
        self._deadline, self.stopped = time.monotonic() + self._seconds, False

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        if time.monotonic() >= self._deadline:
            self.stopped = True
            run_context.request_stop()
