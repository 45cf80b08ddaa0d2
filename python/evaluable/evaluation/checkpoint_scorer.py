"""Scores the checkpoints that have no stored score for the given data, metrics and settings."""

import math
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from evaluable._checks import whole_number
from evaluable._progress import logger
from evaluable.evaluation import digests, user_code
from evaluable.evaluation.evaluable import Evaluable
from evaluable.evaluation.metric_spec import as_specs
from evaluable.evaluation.parquet_hook import ParquetHook
from evaluable.evaluation.session import format_numbers
from evaluable.metrics.measure import Measure
from evaluable.storage import checkpoints
from evaluable.storage.checkpoints import Checkpoint
from evaluable.storage.content_digest import content_digest
from evaluable.storage.history import (
    History,
    Outcome,
    Record,
    saved_before_restart,
    was_overwritten,
)

Result = dict[str, Any]
Digests = dict[str, str | None]

# Scoring can itself change the digest of the settings, for example when `load` fills in a model
# that the caller also holds. This maps the changed digest to the one that the scores were stored
# under, so that the next call still finds them.
_ORIGINAL_DIGESTS: dict[str, str] = {}


class CheckpointScorer:
    """Scores the checkpoints of any `Evaluable`, and keeps their history.

    A stored score is valid if its digests of the checkpoint, the data, the settings, the metrics
    and the user's code all match the present ones.

    Args:
        evaluable: The model whose `evaluate` scores each checkpoint.
        name: The name of the history.
        metrics: The `metrics` to pass to `evaluate`.
        steps: The `steps` to pass to `evaluate`.
        hooks: The `hooks` to pass to `evaluate`.
        data: The arguments of `evaluate` that supply the data, by name.

    Attributes:
        measures: The metrics by key. It is empty if they are in a form unknown to this library.
        present: The checkpoints that were in the folder at the last call of `pending`.
    """

    def __init__(
        self,
        evaluable: Evaluable,
        name: str | None,
        metrics: Any,
        steps: int | None,
        hooks: list[Any],
        data: Mapping[str, Any],
    ) -> None:
        if evaluable.model_dir is None:
            raise ValueError("scoring checkpoints needs a model_dir")
        self.model_dir = evaluable.model_dir
        self.history = History(evaluable.model_dir, name)
        steps = None if steps is None else whole_number(steps, "steps")
        metrics = list(metrics) if isinstance(metrics, Iterator) else metrics
        self._evaluable = evaluable
        self._data = digests.EvaluationData(data, steps, hooks)
        self._arguments: dict[str, Any] = {
            "name": name,
            "metrics": metrics,
            "steps": steps,
            "hooks": hooks,
        }
        self.present: list[Checkpoint] = []
        self.measures: dict[str, Measure] = {}
        # A user's `Evaluable` may take metrics in a form of its own.
        with suppress(TypeError, ValueError):
            self.measures = {m.id: m for _, m in as_specs(() if metrics is None else metrics)}
        # The digests that scores are stored under. Empty until `pending` has found a checkpoint.
        self._digests: Digests = {}
        # The records that this scorer added, by the checkpoint's name.
        self._added: dict[str, Record] = {}
        self._code_digests: Digests = {}

    def pending(self) -> list[Checkpoint]:
        """Returns the checkpoints to score, by step, and records deleted ones as missed."""
        before = self.present
        self.present = checkpoints.find(self.model_dir)
        self._record_missed([*before, *checkpoints.deleted(self.model_dir)])
        # The data may have changed during a wait, but it need not be read if nothing is new.
        if self._digests and not self._unscored():
            return []
        if self.present:
            self._update_digests()
        return self._unscored()

    @contextmanager
    def only_scoring(self) -> Iterator[None]:
        """Marks a block in which nothing but scoring can change the settings.

        Later calls treat the settings at the end of the block as equal to those at its start.
        """
        before = self._settings_digests.copy()
        yield
        if self._added:
            for key, after in self._compute_settings_digests().items():
                original = before[key]
                if after is not None and original is not None and after != original:
                    _ORIGINAL_DIGESTS[after] = original

    def score(self, checkpoint: Checkpoint) -> Result | None:
        """Returns a checkpoint's result, or `None` if it was deleted before it could be read."""
        try:
            content = content_digest(checkpoint.path) if self._digests else None
            return self._score(checkpoint, content)
        finally:
            self.history.reorder_events()

    def score_all(self, pending: Iterable[Checkpoint]) -> dict[str, Result | None]:
        """Scores the checkpoints with `score_or_skip`, and returns their results by path."""
        try:
            return {each.path: self.score_or_skip(each) for each in pending}
        finally:
            self.history.reorder_events()

    def score_or_skip(self, checkpoint: Checkpoint) -> Result | None:
        """Returns a checkpoint's result, or `None` if it was deleted or could not be scored.

        A checkpoint that fails, as a diverged model does, is recorded as failed and does not hold
        up the rest. Only the very first failure is raised, because the arguments are then the
        likelier cause. Call `history.reorder_events()` after the last checkpoint.
        """
        content = content_digest(checkpoint.path)
        try:
            return self._score(checkpoint, content)
        except Exception as error:
            is_first = self._is_first_attempt(checkpoint)
            self._add(Outcome(checkpoint, "failed"), content)
            if is_first:
                raise
            warnings.warn(
                f"{checkpoint.path} is recorded as failed: {type(error).__name__}: {error}",
                stacklevel=4,
            )
            return None

    def rows(self) -> list[Record]:
        """Returns a record for each checkpoint, by step, with scores for these arguments only."""
        valid = self._valid_records()
        # A checkpoint that changed while it was scored is reported by this call, but never reused.
        changed = [record for record in self._added.values() if record["content_digest"] is None]
        matching = [self._matching_record(checkpoint, valid) for checkpoint in self.present]
        rows = {record["checkpoint"]: record for record in [*changed, *matching] if record}

        # A deleted checkpoint keeps a valid score if it has one, and is otherwise missed.
        for last in self.history.current():
            name = last["checkpoint"]
            if name in rows or os.path.isabs(name) or _is_on_disk(self.history.path_of(last)):
                continue
            if not self._digests:
                self._update_digests()
                valid = self._valid_records()
            scores = (each for each in valid.get(name, ()) if not was_overwritten(each, last))
            kept_keys = ("global_step", "checkpoint", "evaluated_at", "saved_at")
            missed = {key: last.get(key) for key in kept_keys} | {"status": "missed"}
            rows[name] = next(scores, missed)
        return sorted(rows.values(), key=lambda record: record["global_step"])

    def of_last_run(self, rows: list[Record]) -> list[Record]:
        """Returns the rows that are known to belong to the most recent training run."""
        seen = {*map(self.history.name_of, self.present), *self._added}
        pruned_times = {each.saved_at for each in checkpoints.deleted(self.model_dir)} - {None}
        # `keep_last` deletes within a run. Any other deletion may have made room for a new run.
        cleared_at = max(
            (
                row.get("saved_at") or 0.0
                for row in rows
                if row["checkpoint"] not in seen and row.get("saved_at") not in pruned_times
            ),
            default=0.0,
        )
        earlier = saved_before_restart(rows)
        return [
            row
            for row in rows
            if row["checkpoint"] not in earlier
            and (row["checkpoint"] in seen or (row.get("saved_at") or 0.0) > cleared_at)
        ]

    def last_step(self) -> int:
        """Returns the global step of the checkpoint that was saved last, or -1 if there is none."""
        if not self.present:
            return -1
        last = checkpoints.last_saved(self.present)
        # A record has the step from inside the checkpoint, which may differ from the file's name.
        record = self._matching_record(last, self._valid_records())
        return int(record["global_step"]) if record else last.global_step

    def _compute_settings_digests(self) -> Digests:
        return {
            "settings_digest": digests.settings_digest(self._evaluable, self._arguments["hooks"]),
            "metrics_digest": digests.metrics_digest(self._arguments["metrics"]),
        }

    @cached_property
    def _settings_digests(self) -> Digests:
        """The digests of the settings and metrics at first use, before training can change them."""
        found = self._compute_settings_digests()
        return {
            key: digest and _ORIGINAL_DIGESTS.get(digest, digest) for key, digest in found.items()
        }

    def _update_digests(self) -> None:
        """Reads the data again, and forgets this scorer's results if it has changed."""
        settings = self._settings_digests
        data_digest = None
        if None not in settings.values():
            stored = {record.get("data_digest") for record in self.history.records()}
            data_digest = self._data.digest(stored)
        if data_digest != self._digests.get("data_digest"):
            self._added.clear()
        self._digests = {"data_digest": data_digest, **settings}

    def _matches_digests(self, record: Record) -> bool:
        return bool(self._digests) and all(
            digest is not None and record.get(key) == digest
            for key, digest in self._digests.items()
        )

    def _code_digest(self, name: str) -> str | None:
        """Returns the digest of a class or function, taken once its module has been imported."""
        if name not in self._code_digests and (code := user_code.resolve(name)) is not None:
            self._code_digests[name] = digests.code_digest(code)
        return self._code_digests.get(name)

    def _matches_code(self, record: Record) -> bool:
        return all(
            digest is not None and digest == self._code_digest(name)
            for name, digest in record.get("code_digests", {}).items()
        )

    def _valid_records(self) -> dict[str, list[Record]]:
        """Returns the records that are valid for these arguments, by checkpoint, newest first."""
        valid = {name: [record] for name, record in self._added.items()}
        for record in reversed(self.history.records()):
            is_complete = record["status"] == "scored" and record.get("content_digest")
            if is_complete and self._matches_digests(record) and self._matches_code(record):
                valid.setdefault(record["checkpoint"], []).append(record)
        return valid

    def _matching_record(
        self, checkpoint: Checkpoint, valid: dict[str, list[Record]]
    ) -> Record | None:
        """Returns the valid record whose content digest matches the checkpoint's files, if any."""
        if not (records := valid.get(self.history.name_of(checkpoint))):
            return None
        content = content_digest(checkpoint.path)
        return next((each for each in records if each["content_digest"] == content), None)

    def _unscored(self) -> list[Checkpoint]:
        valid = self._valid_records()
        if any(isinstance(hook, ParquetHook) for hook in self._arguments["hooks"]):
            # Reusing a stored score would write no predictions.
            valid = {name: [record] for name, record in self._added.items()}
        return [each for each in self.present if self._matching_record(each, valid) is None]

    def _is_first_attempt(self, checkpoint: Checkpoint) -> bool:
        """Returns whether nothing has been scored or tried with these arguments before."""
        if self._added:
            return False
        # Arguments without a digest match no record, but must also get past a checkpoint that
        # always fails. So an earlier failure of this checkpoint counts as an attempt.
        failure = {"checkpoint": self.history.name_of(checkpoint), "status": "failed"}
        return not any(
            self._matches_digests(record) or (failure | self._digests).items() <= record.items()
            for record in self.history.records()
        )

    def _score(self, checkpoint: Checkpoint, content: str | None) -> Result | None:
        """Evaluates and records a checkpoint whose content digest was `content` beforehand."""
        try:
            if not checkpoints.exists(checkpoint.path):
                raise FileNotFoundError(checkpoint.path)
            with self.history.intercepting(checkpoint) as outcomes, user_code.collecting() as code:
                result = self._evaluable.evaluate(
                    checkpoint_path=checkpoint.path, **self._arguments, **self._data.arguments
                )
        except Exception as error:
            if checkpoints.exists(checkpoint.path):
                error.add_note(f"raised while scoring {checkpoint.path}")
                raise
            self._record_missed([checkpoint])
            return None
        # An `Evaluator` reports how the evaluation ended. A subclass may then add to the result.
        unreported = Outcome(checkpoint, "scored", max_steps=self._arguments["steps"])
        outcome = outcomes[-1] if outcomes else unreported
        if content is not None and content_digest(checkpoint.path) not in (content, None):
            # The checkpoint was overwritten meanwhile, so it is unknown which weights were scored.
            content = None
        self._add(outcome._replace(values={**outcome.values, **result}), content, code)
        logger().info("%s: %s", checkpoint.path, format_numbers(result))
        return result

    def _add(self, outcome: Outcome, content: str | None, code: Iterable[str] = ()) -> None:
        fields: dict[str, Any] = {"content_digest": content, **self._digests}
        if code and self._digests:
            fields["code_digests"] = {name: self._code_digest(name) for name in sorted(code)}
        record = self.history.add(outcome, fields)
        self._added[record["checkpoint"]] = record

    def _record_missed(self, seen: list[Checkpoint]) -> None:
        """Records each checkpoint that is gone as missed, unless the history has that very save."""
        # A record without a time of saving stands for any save under its name.
        recorded_save: dict[str, float] = {}
        for record in self.history.records():
            recorded_save[record["checkpoint"]] = record.get("saved_at") or math.inf
        oldest_first = sorted(seen, key=lambda each: (each.saved_at or 0.0, each.global_step))
        newest_by_path = {checkpoint.path: checkpoint for checkpoint in oldest_first}
        for checkpoint in newest_by_path.values():
            name = self.history.name_of(checkpoint)
            is_recorded = recorded_save.get(name, -1.0) >= (checkpoint.saved_at or 0.0)
            if not is_recorded and not checkpoints.exists(checkpoint.path):
                logger().warning("%s was deleted before it could be scored", checkpoint.path)
                self.history.add(Outcome(checkpoint, "missed"))


def _is_on_disk(path: str) -> bool:
    """Returns whether `path` is a file, even a half-written one, or a TensorFlow prefix."""
    return os.path.exists(path) or checkpoints.exists(path)
