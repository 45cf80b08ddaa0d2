"""Runs the batch loop of one evaluation, and lets hooks read its values."""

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
from evaluable.metrics import remedies
from evaluable.storage.checkpoints import Checkpoint

# Where the values are in `Session._batch`. The output is at position 2.
_BATCH_POSITIONS = {"features": 0, "labels": 1, "step": 3}
_NO_VALUES = SessionRunValues()
_END_OF_DATA = (StopIteration, OutOfRangeError)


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
    endings: tuple[type, ...] = _END_OF_DATA


def _overridden_methods(hook: Any) -> list[Any]:
    """Returns a hook's three per-batch methods, with `None` for each that does nothing."""
    methods = []
    for name in ("before_run", "after_predict", "after_run"):
        method = getattr(hook, name, None)
        is_inherited = getattr(method, "__func__", None) is getattr(SessionRunHook, name)
        methods.append(None if is_inherited else method)
    return methods


def format_numbers(values: Mapping[str, Any]) -> str:
    """Returns the plain numbers among `values` as one line, such as "mae=0.5, rows=3"."""
    numbers = ((key, value) for key, value in values.items() if isinstance(value, int | float))
    return ", ".join(
        f"{key}={value:{'.4g' if isinstance(value, float) else 'd'}}" for key, value in numbers
    )


class Session:
    """A running evaluation, as its hooks see it.

    Attributes:
        model: The model being scored, with its checkpoint loaded.
        global_step: The step of that checkpoint, or 0.
        checkpoint_path: The path of that checkpoint, or `None`.
        classes: The class labels of the output's columns, if they are known.
        cleanup: An `ExitStack` that closes when the evaluation ends, even if it fails.
    """

    def __init__(
        self, scoring: Scoring, model: Any = None, checkpoint: Checkpoint | None = None
    ) -> None:
        self.model = model
        self.global_step = checkpoint.global_step if checkpoint else 0
        self.checkpoint_path = checkpoint.path if checkpoint else None
        self.classes = scoring.classes
        self.cleanup = ExitStack()
        self._scoring = scoring
        # The Rust loop sets this to the features, labels, output and number of the latest batch.
        self._batch: tuple[Any, Any, Any, int] | None = None
        self._positions = dict(_BATCH_POSITIONS)
        if scoring.predict_all is None:
            self._positions["outputs"] = 2
        # Caches, each with the batch or the version of the metrics that it belongs to.
        self._outputs_batch: object = None
        self._all_outputs: Any = None
        self._metrics_version = -1
        self._metric_values: dict[str, Any] = {}

    def run(self, fetches: Any) -> Any:
        """Returns the value of a name, or of each name in nested lists, tuples and dicts.

        The latest batch has "features", "labels", "outputs" and "step", which counts from 0. The
        evaluation has "metrics" so far, "rows" and "global_step". A name such as "outputs/prob"
        fetches one part. The key of a metric, or a kind of output, may also stand alone.
        """
        batch = self._batch
        positions = self._positions
        if type(fetches) is str:
            return (
                batch[positions[fetches]]
                if batch and fetches in positions
                else self._fetch(fetches)
            )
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
        """Returns the latest outputs as a dict. A single array is keyed by its kind."""
        outputs = self._outputs()
        if isinstance(outputs, tuple):
            return dict(zip(getattr(outputs, "_fields", range(len(outputs))), outputs, strict=True))
        return outputs if isinstance(outputs, Mapping) else {self._scoring.bare_kind: outputs}

    def _latest_batch(self) -> tuple[Any, Any, Any, int]:
        if self._batch is None:
            raise ValueError("no batch has been predicted yet")
        return self._batch

    def _fetch(self, name: str) -> Any:
        if name in _BATCH_POSITIONS:
            return self._latest_batch()[_BATCH_POSITIONS[name]]
        if name == "outputs":
            return self._outputs()
        if name == "metrics":
            return self._metrics()
        if name == "rows":
            return self._scoring.rows
        if name == "global_step":
            return self.global_step
        whole, _, key = name.partition("/")
        if key and whole in ("features", "labels"):
            return part_of(self.run(whole), key, f"the {whole}")
        if key and whole == "outputs":
            return part_of(self.named_outputs(), key, "the outputs")
        if name in KINDS and name not in self._scoring.ids:
            return part_of(self.named_outputs(), name, "the outputs")
        if whole == "metrics":
            name = key
        metrics = self._metrics()
        one_of(
            name,
            [*_BATCH_POSITIONS, "outputs", "metrics", "rows", "global_step", *metrics],
            "fetch",
        )
        return metrics[name]

    def _outputs(self) -> Any:
        """Returns all outputs of the latest batch.

        A classifier has computed only the outputs that the metrics read, so it predicts again.
        """
        batch = self._latest_batch()
        features, _, output, _ = batch
        if self._scoring.predict_all is None:
            return output
        if self._outputs_batch is not batch:
            self._all_outputs = self._scoring.predict_all(features)
            self._outputs_batch = batch
        return self._all_outputs

    def _metrics(self) -> dict[str, Any]:
        version = self._scoring.version
        if self._metrics_version != version:
            self._metric_values, _ = self._scoring.result()
            self._metrics_version = version
        return dict(self._metric_values)

    def _values(self, fetches: Any) -> SessionRunValues:
        # This runs for each hook and batch, and is faster than the named tuple's constructor.
        return tuple.__new__(SessionRunValues, (self.run(fetches), None, None))

    def evaluate(
        self,
        batches: Iterator[Any],
        feed_fn: Any,
        steps: int | None,
        hooks: list[Any],
        progress: Progress,
    ) -> tuple[int, bool]:
        """Runs the loop. Returns the number of batches scored, and whether a hook stopped it."""

        def show_progress(done: int) -> float:
            """Updates the bar, and returns the seconds to wait before the next update."""
            if not progress.is_wanted():
                return math.inf
            started = time.perf_counter()
            rate = self._scoring.rows / max(progress.elapsed, 1e-9)
            progress.show(done, f"{rate:,.0f} rows/s, {format_numbers(self._metrics())}")
            # A metric that keeps its rows gets slower to read. Spend at most 2% of the time here.
            return max(0.2, 50 * (time.perf_counter() - started))

        scoring = self._scoring
        context = SessionRunContext(self)
        calls = Calls(
            methods=[_overridden_methods(hook) for hook in hooks],
            fetches=[None] * len(hooks),
            feed_fn=feed_fn,
            context=context,
            session=self,
            values=self._values,
        )
        done = 0
        with self.cleanup:
            self.cleanup.callback(progress.close)
            if runner := scoring.model.runner:
                self.cleanup.enter_context(runner.evaluating())
            batches = scoring.aligner.prepare_batches(batches)
            for hook in hooks:
                hook.after_create_session(self, context)
            if not context.stop_requested:
                try:
                    done = _core.run_batches(
                        batches,
                        scoring.predict,
                        scoring.prepare,
                        calls,
                        steps,
                        show_progress,
                        progress.quiet,
                    )
                except ValueError as error:
                    streams = [group.accumulator for group in scoring.groups]
                    measures = [each for stream in streams for each in stream.native.measures]
                    remedies.add_remedy(error, measures, remedies.FOR_EVALUATOR)
                    raise
            for hook in hooks:
                hook.end(self)
        return done, context.stop_requested
