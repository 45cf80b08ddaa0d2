"""The checkpoints of an `Evaluable` that its history lacks."""

import warnings
from contextlib import suppress
from typing import Any

from evaluable._progress import logger
from evaluable.evaluation.evaluable import Evaluable
from evaluable.evaluation.metric_spec import as_specs
from evaluable.evaluation.session import summary
from evaluable.metrics.measure import Measure
from evaluable.storage import checkpoints
from evaluable.storage.checkpoints import Checkpoint
from evaluable.storage.history import History


class Backlog:
    """It keeps the history itself for an `Evaluable` that does not.

    Attributes:
        measures: The metrics by key, as far as they are in a form that this library reads.
        present: The checkpoints that `pending` last found.
    """

    def __init__(
        self, evaluable: Evaluable, name: str | None, metrics: Any, steps: int | None
    ) -> None:
        if evaluable.model_dir is None:
            raise ValueError("scoring checkpoints needs a model_dir")
        self.model_dir, self.history = evaluable.model_dir, History(evaluable.model_dir, name)
        self._evaluable, self._arguments = (
            evaluable,
            {"name": name, "metrics": metrics, "steps": steps},
        )
        self.present: list[Checkpoint] = []
        self._done: set[tuple[str, str | None]] = set()
        self.measures: dict[str, Measure] = {}
        # Metrics in another form are for its own `evaluate` to judge.
        with suppress(TypeError, ValueError):
            self.measures = {m.id: m for _, m in as_specs(() if metrics is None else metrics)}
        self._keys = set(
            getattr(evaluable, "_default_keys", ()) if metrics is None else self.measures
        )

    def pending(self) -> list[Checkpoint]:
        """Those to score, oldest first. Any that was deleted unscored is recorded as missed."""
        before, self.present = self.present, checkpoints.find(self.model_dir)
        known = {each.path for each in self.present}
        for each in sorted(
            [*checkpoints.deleted(self.model_dir), *before], key=lambda each: each.global_step
        ):
            if each.path not in known and not checkpoints.exists(each.path):
                self._miss(each)
        return [each for each in self.present if not self._is_scored(each)]

    def score(self, checkpoint: Checkpoint, **arguments: Any) -> dict[str, Any] | None:
        """Its result, or `None` if it was deleted before it could be read."""
        count = len(self.history.records())
        try:
            if not checkpoints.exists(checkpoint.path):
                raise FileNotFoundError(checkpoint.path)
            result = self._evaluable.evaluate(
                checkpoint_path=checkpoint.path, **self._arguments, **arguments
            )
        except Exception as error:
            if checkpoints.exists(checkpoint.path):
                error.add_note(f"raised while scoring {checkpoint.path}")
                raise
            self._miss(checkpoint)
            return None
        self.history.complete(checkpoint, result, count, self._arguments["steps"])
        self._done.add((checkpoint.path, checkpoint.digest))
        logger().info("%s: %s", checkpoint.path, summary(result))
        return result

    def score_or_skip(self, checkpoint: Checkpoint, **arguments: Any) -> dict[str, Any] | None:
        """One that fails, as a diverged model does, is recorded so and does not hold up the rest.

        The very first failure is raised, since the arguments are then the likelier cause.
        """
        try:
            return self.score(checkpoint, **arguments)
        except Exception as error:
            is_first = all(record["status"] == "missed" for record in self.history.records())
            self.history.add(checkpoint, "failed")
            self._done.add((checkpoint.path, checkpoint.digest))
            if is_first:
                raise
            warnings.warn(
                f"{checkpoint.path} is recorded as failed: {type(error).__name__}: {error}",
                stacklevel=3,
            )
            return None

    def _is_scored(self, checkpoint: Checkpoint) -> bool:
        record = self.history.record_of(checkpoint)
        is_whole = record.get("status") == "scored" and record.get("max_steps") in (
            None,
            self._arguments["steps"],
        )
        is_current = (
            record.get("checkpoint_digest") == checkpoint.digest and self._keys <= record.keys()
        )
        return (is_whole and is_current) or (checkpoint.path, checkpoint.digest) in self._done

    def _miss(self, checkpoint: Checkpoint) -> None:
        if not self.history.has_seen(checkpoint):
            logger().warning("%s was deleted before it could be scored", checkpoint.path)
            self.history.add(checkpoint, "missed")
