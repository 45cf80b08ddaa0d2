"""The checkpoints of an `Evaluable` that its history lacks."""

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
    """

    def __init__(self, evaluable: Evaluable, name: str | None, metrics: Any) -> None:
        if evaluable.model_dir is None:
            raise ValueError("scoring checkpoints needs a model_dir")
        self.model_dir, self.history = evaluable.model_dir, History(evaluable.model_dir, name)
        self._evaluable, self._name, self._metrics = evaluable, name, metrics
        self._seen: dict[int, Checkpoint] = {}
        self._done: set[tuple[int, str | None]] = set()
        self.measures: dict[str, Measure] = {}
        try:
            self.measures = {m.id: m for _, m in as_specs(() if metrics is None else metrics)}
        except (TypeError, ValueError):
            # Its own `evaluate` judges them.
            return

    def pending(self) -> list[Checkpoint]:
        """Those to score, oldest first. Any that was deleted unscored is recorded as missed."""
        present = {each.global_step: each for each in checkpoints.find(self.model_dir)}
        records = self.history.latest_by_step()
        gone = {each.global_step: each for each in checkpoints.deleted(self.model_dir)} | self._seen
        for step in sorted(gone.keys() - present.keys() - records.keys()):
            self._miss(gone[step])
        self._seen = present

        def is_scored(each: Checkpoint) -> bool:
            record = records.get(each.global_step, {})
            is_whole = record.get("status") == "scored" and self.measures.keys() <= record.keys()
            return (each.global_step, each.digest) in self._done or (
                is_whole and record.get("checkpoint_digest") == each.digest
            )

        return [each for each in present.values() if not is_scored(each)]

    def score(self, checkpoint: Checkpoint, **arguments: Any) -> dict[str, Any] | None:
        """Its result, or `None` if it was deleted before it could be read."""
        length = self.history.length()
        try:
            if not checkpoints.exists(checkpoint.path):
                raise FileNotFoundError(checkpoint.path)
            result = self._evaluable.evaluate(
                metrics=self._metrics, name=self._name, checkpoint_path=checkpoint.path, **arguments
            )
        except Exception:
            if checkpoints.exists(checkpoint.path):
                raise
            if checkpoint.global_step not in self.history.latest_by_step():
                self._miss(checkpoint)
            return None
        if self.history.length() == length:
            self.history.add(checkpoint, result)
        self._done.add((checkpoint.global_step, checkpoint.digest))
        logger().info("%s: %s", checkpoint.path, summary(result))
        return result

    def _miss(self, checkpoint: Checkpoint) -> None:
        logger().warning("%s was deleted before it could be scored", checkpoint.path)
        self.history.add(checkpoint, None)
