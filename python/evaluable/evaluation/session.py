"""One running evaluation: its loop, and what hooks can read from it."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple

from evaluable import _core
from evaluable._checks import one_of
from evaluable._progress import Progress
from evaluable.data.layout import KINDS
from evaluable.evaluation.evaluable import OutOfRangeError
from evaluable.evaluation.hooks import (
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from evaluable.evaluation.scoring import Scoring
from evaluable.evaluation.selection import part_of

_OF_BATCH = {"features": 0, "labels": 1, "step": 3}
_NO_VALUES = SessionRunValues()
_ENDINGS = (StopIteration, OutOfRangeError)


class Calls(NamedTuple):
    """What the Rust loop needs to call the hooks; `hooks.rs` describes the fields."""

    methods: list[list[Any]]
    fetches: list[None]
    feed_fn: Any
    context: SessionRunContext
    session: "Session"
    values: Callable[[Any], SessionRunValues]
    args_type: type = SessionRunArgs
    no_values: SessionRunValues = _NO_VALUES
    endings: tuple[type, ...] = _ENDINGS


def _own_methods(hook: Any) -> list[Any]:
    def own(name: str) -> Any:
        method = getattr(hook, name, None)
        return (
            None if getattr(method, "__func__", None) is getattr(SessionRunHook, name) else method
        )

    return [own("before_run"), own("after_predict"), own("after_run")]


def summary(values: Mapping[str, Any]) -> str:
    """The plain numbers among them, in a line."""
    numbers = ((key, value) for key, value in values.items() if isinstance(value, int | float))
    return ", ".join(
        f"{key}={value:{'.4g' if isinstance(value, float) else 'd'}}" for key, value in numbers
    )


class Session:
    """An evaluation as its hooks see it.

    Attributes:
        model: The model being scored, with its checkpoint loaded.
        global_step: The step of that checkpoint.
        checkpoint_path: Its path, if there is one.
        classes: The labels of the columns of the outputs, where they are known.
        cleanup: An `ExitStack` that closes when the evaluation ends, however it does.
    """

    def __init__(
        self, model: Any, global_step: int, checkpoint_path: str | None, scoring: Scoring
    ) -> None:
        self.model, self.global_step, self.checkpoint_path = model, global_step, checkpoint_path
        self.classes, self.cleanup = scoring.classes, ExitStack()
        self._scoring = scoring
        # The loop sets this: the features, labels, output and number of the latest batch.
        self._batch: tuple[Any, Any, Any, int] | None = None
        self._places = _OF_BATCH | ({"outputs": 2} if scoring.predict_all is None else {})
        self._outputs_of: tuple[Any, Any] = (None, None)
        self._metrics_at: tuple[int, dict[str, Any]] = (-1, {})

    def run(self, fetches: Any) -> Any:
        """The value of a name, or of each name in lists, tuples and dicts.

        The latest batch has "features", "labels", "outputs" and its "step", from 0. The evaluation
        has "metrics" so far, "rows" and "global_step". "outputs/prob" is a part of "outputs", and
        so for the others. A metric's key or a kind of output may also stand alone.
        """
        batch, places = self._batch, self._places
        if type(fetches) is str:
            return batch[places[fetches]] if batch and fetches in places else self._named(fetches)
        if type(fetches) is list:
            return list(map(self.run, fetches))
        if isinstance(fetches, tuple):
            return getattr(fetches, "_make", tuple)(map(self.run, fetches))
        if isinstance(fetches, Mapping):
            return {key: self.run(name) for key, name in fetches.items()}
        raise TypeError(
            f"a fetch must be a name, or a list, tuple or dict of names, not {fetches!r}"
        )

    def named_outputs(self) -> Mapping[Any, Any]:
        """The latest outputs as a dict, in which a bare array has the name of its kind."""
        outputs = self._outputs()
        if isinstance(outputs, tuple):
            return dict(zip(getattr(outputs, "_fields", range(len(outputs))), outputs, strict=True))
        return outputs if isinstance(outputs, Mapping) else {self._scoring.bare_kind: outputs}

    def _no_batch(self) -> tuple[Any, Any, Any, int]:
        raise ValueError("no batch has been predicted yet")

    def _named(self, name: str) -> Any:
        if name in _OF_BATCH:
            return (self._batch or self._no_batch())[_OF_BATCH[name]]
        if name == "outputs":
            return self._outputs()
        if name in ("metrics", "rows", "global_step"):
            return (
                self._metrics()
                if name == "metrics"
                else self._scoring.rows
                if name == "rows"
                else self.global_step
            )
        whole, _, key = name.partition("/")
        if key and whole in ("features", "labels"):
            return part_of(self.run(whole), key, f"the {whole}")
        if key and whole == "outputs":
            return part_of(self.named_outputs(), key, "the outputs")
        if name in KINDS and name not in self._scoring.ids:
            return part_of(self.named_outputs(), name, "the outputs")
        metrics, name = self._metrics(), key if whole == "metrics" else name
        one_of(name, [*_OF_BATCH, "outputs", "metrics", "rows", "global_step", *metrics], "fetch")
        return metrics[name]

    def _outputs(self) -> Any:
        """A classifier was asked only for what the metrics read, so it is asked again."""
        batch = self._batch or self._no_batch()
        if self._scoring.predict_all is None:
            return batch[2]
        if self._outputs_of[0] is not batch:
            self._outputs_of = batch, self._scoring.predict_all(batch[0])
        return self._outputs_of[1]

    def _metrics(self) -> dict[str, Any]:
        if self._metrics_at[0] != self._scoring.version:
            self._metrics_at = self._scoring.version, self._scoring.result()[0]
        return dict(self._metrics_at[1])

    def _values(self, fetches: Any) -> SessionRunValues:
        return tuple.__new__(SessionRunValues, (self.run(fetches), None, None))

    def evaluate(
        self,
        batches: Iterator[Any],
        feed_fn: Any,
        steps: int | None,
        hooks: list[Any],
        progress: Progress,
    ) -> tuple[int, bool]:
        """Runs the loop and its hooks. Returns the batches scored, and whether a hook ended it."""

        def report(done: int) -> float:
            if not progress.is_wanted():
                return math.inf
            started, rate = time.perf_counter(), self._scoring.rows / max(progress.elapsed, 1e-9)
            progress.show(done, f"{rate:,.0f} rows/s, {summary(self._metrics())}")
            # Reading a metric that keeps rows takes longer and longer.
            return max(0.2, 50 * (time.perf_counter() - started))

        context, scoring, done = SessionRunContext(self), self._scoring, 0
        calls = Calls(
            list(map(_own_methods, hooks)),
            [None] * len(hooks),
            feed_fn,
            context,
            self,
            self._values,
        )
        with self.cleanup:
            self.cleanup.callback(progress.close)
            if runner := scoring.model.runner:
                self.cleanup.enter_context(runner.evaluating())
            batches = scoring.tokens.fed(batches)
            for hook in hooks:
                hook.after_create_session(self, context)
            if not context.stop_requested:
                done = _core.run_batches(
                    batches, scoring.predict, scoring.prepare, calls, steps, report, progress.quiet
                )
            for hook in hooks:
                hook.end(self)
        return done, context.stop_requested
