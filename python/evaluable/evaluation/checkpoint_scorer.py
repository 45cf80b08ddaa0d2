"""The checkpoints of an `Evaluable` that have no score for this data, metrics and settings."""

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
from evaluable.evaluation.session import summary
from evaluable.metrics.measure import Measure
from evaluable.storage import checkpoints
from evaluable.storage.checkpoints import Checkpoint
from evaluable.storage.content_digest import content_digest
from evaluable.storage.history import History, Outcome, Record, is_other_file, saved_before_restart

Result = dict[str, Any]
Digests = dict[str, str | None]

# Scoring can itself change the settings' digest, as when `load` fills a model that it shares with
# its caller. This maps the digest after such a call to the one that its scores are stored under.
_STORED_UNDER: dict[str, str] = {}


class CheckpointScorer:
    """Scores checkpoints and keeps their history, for any `Evaluable`.

    Attributes:
        measures: The metrics by key, as far as they are in a form that this library reads.
        present: The checkpoints that `pending` last found.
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
        """`data` holds the arguments of `evaluate` that give the data."""
        if evaluable.model_dir is None:
            raise ValueError("scoring checkpoints needs a model_dir")
        self.model_dir, self.history = evaluable.model_dir, History(evaluable.model_dir, name)
        steps = None if steps is None else whole_number(steps, "steps")
        metrics = list(metrics) if isinstance(metrics, Iterator) else metrics
        self._evaluable, self._data = evaluable, digests.Data(data, steps, hooks)
        self._arguments: dict[str, Any] = {
            "name": name,
            "metrics": metrics,
            "steps": steps,
            "hooks": hooks,
        }
        self.present: list[Checkpoint] = []
        self.measures: dict[str, Measure] = {}
        # Metrics in another form are for its own `evaluate` to judge.
        with suppress(TypeError, ValueError):
            self.measures = {m.id: m for _, m in as_specs(() if metrics is None else metrics)}
        # What scores are stored under. It is empty until `pending` has something to compare.
        self._digests: Digests = {}
        # The records that this scorer added, by the checkpoint's name.
        self._own: dict[str, Record] = {}
        self._code_digests: Digests = {}

    def pending(self) -> list[Checkpoint]:
        """Returns those to score, by step. Any that was deleted unscored is recorded as missed."""
        before, self.present = self.present, checkpoints.find(self.model_dir)
        self._record_missed([*before, *checkpoints.deleted(self.model_dir)])
        # The data may have changed during a wait, but a look that finds nothing need not read it.
        if self._digests and not self._unscored():
            return []
        if self.present:
            self._identify()
        return self._unscored()

    @contextmanager
    def scoring_alone(self) -> Iterator[None]:
        """Surrounds work in which nothing but scoring can change the settings."""
        before = self._settings.copy()
        yield
        if self._own:
            for after, old in zip(self._read_settings().values(), before.values(), strict=True):
                if after is not None and old is not None and after != old:
                    _STORED_UNDER[after] = old

    def score(self, checkpoint: Checkpoint) -> Result | None:
        """Returns its result, or `None` if it was deleted before it could be read."""
        try:
            return self._score(
                checkpoint, content_digest(checkpoint.path) if self._digests else None
            )
        finally:
            self.history.mend_events()

    def score_all(self, pending: Iterable[Checkpoint]) -> dict[str, Result | None]:
        """Returns the result of each by its path."""
        try:
            return {each.path: self.score_or_skip(each) for each in pending}
        finally:
            self.history.mend_events()

    def score_or_skip(self, checkpoint: Checkpoint) -> Result | None:
        """One that fails, as a diverged model does, is recorded so and does not hold up the rest.

        The very first failure is raised, since the arguments are then the likelier cause. The
        caller ends with `history.mend_events()`.
        """
        content = content_digest(checkpoint.path)
        try:
            return self._score(checkpoint, content)
        except Exception as error:
            # Arguments that cannot be compared must also get past a checkpoint that always fails.
            same = {"checkpoint": self.history.name_of(checkpoint), "status": "failed"}
            is_first = not self._own and not any(
                self._has_these_digests(record) or (same | self._digests).items() <= record.items()
                for record in self.history.records()
            )
            self._add(Outcome(checkpoint, "failed"), content)
            if is_first:
                raise
            warnings.warn(
                f"{checkpoint.path} is recorded as failed: {type(error).__name__}: {error}",
                stacklevel=4,
            )
            return None

    def rows(self) -> list[Record]:
        """Returns a record for each checkpoint, by step, with no score but for these arguments."""
        known = self._known()
        found = [self._record_of(each, known) for each in self.present]
        # One that changed as it was scored is reported by this call, though never reused.
        found[:0] = [record for record in self._own.values() if record["content_digest"] is None]
        rows = {record["checkpoint"]: record for record in found if record}
        for last in self.history.current():
            name, path = last["checkpoint"], self.history.path_of(last)
            if name in rows or os.path.isabs(name) or _is_there(path):
                continue
            if not self._digests:
                self._identify()
                known = self._known()
            scores = (each for each in known.get(name, ()) if not is_other_file(each, last))
            facts = ("global_step", "checkpoint", "evaluated_at", "saved_at")
            missed = {key: last.get(key) for key in facts}
            rows[name] = next(scores, missed | {"status": "missed"})
        return sorted(rows.values(), key=lambda record: record["global_step"])

    def of_last_run(self, rows: list[Record]) -> list[Record]:
        """Returns those of `rows` that are known to be of the run that saved last."""
        seen = {*map(self.history.name_of, self.present), *self._own}
        rolled = {each.saved_at for each in checkpoints.deleted(self.model_dir)} - {None}
        # `keep_last` deletes within a run. Any other deletion may have made room for a new run.
        cleared_at = max(
            (
                row.get("saved_at") or 0.0
                for row in rows
                if row["checkpoint"] not in seen and row.get("saved_at") not in rolled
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
        """Returns the step that training has reached, as the checkpoint itself gives it, or -1."""
        if not self.present:
            return -1
        last = checkpoints.last_saved(self.present)
        record = self._record_of(last, self._known())
        return int(record["global_step"]) if record else last.global_step

    def _read_settings(self) -> Digests:
        return {
            "settings_digest": digests.settings_digest(self._evaluable, self._arguments["hooks"]),
            "metrics_digest": digests.metrics_digest(self._arguments["metrics"]),
        }

    @cached_property
    def _settings(self) -> Digests:
        """They are read once, since training and scoring may go on to change what they hold."""
        found = self._read_settings()
        return {key: digest and _STORED_UNDER.get(digest, digest) for key, digest in found.items()}

    def _identify(self) -> None:
        settings, data = self._settings, None
        if None not in settings.values():
            data = self._data.digest({each.get("data_digest") for each in self.history.records()})
        if data != self._digests.get("data_digest"):
            self._own.clear()
        self._digests = {"data_digest": data, **settings}

    def _has_these_digests(self, record: Record) -> bool:
        return bool(self._digests) and all(
            digest is not None and record.get(key) == digest
            for key, digest in self._digests.items()
        )

    def _code_digest(self, name: str) -> str | None:
        """It is taken once, as soon as the name's module has been imported."""
        if name not in self._code_digests and (code := user_code.named(name)) is not None:
            self._code_digests[name] = digests.code_digest(code)
        return self._code_digests.get(name)

    def _has_this_code(self, record: Record) -> bool:
        return all(
            digest is not None and digest == self._code_digest(name)
            for name, digest in record.get("code_digests", {}).items()
        )

    def _known(self) -> dict[str, list[Record]]:
        """Returns by name the records that hold for these arguments, the newest first."""
        known = {name: [record] for name, record in self._own.items()}
        for record in reversed(self.history.records()):
            is_whole = record["status"] == "scored" and record.get("content_digest")
            if is_whole and self._has_these_digests(record) and self._has_this_code(record):
                known.setdefault(record["checkpoint"], []).append(record)
        return known

    def _record_of(self, checkpoint: Checkpoint, known: dict[str, list[Record]]) -> Record | None:
        """Returns the record that holds for the checkpoint as it is now."""
        if not (records := known.get(self.history.name_of(checkpoint))):
            return None
        content = content_digest(checkpoint.path)
        return next((each for each in records if each["content_digest"] == content), None)

    def _unscored(self) -> list[Checkpoint]:
        known = self._known()
        if any(isinstance(hook, ParquetHook) for hook in self._arguments["hooks"]):
            # A stored score writes no predictions.
            known = {name: [record] for name, record in self._own.items()}
        return [each for each in self.present if self._record_of(each, known) is None]

    def _score(self, checkpoint: Checkpoint, content: str | None) -> Result | None:
        try:
            if not checkpoints.exists(checkpoint.path):
                raise FileNotFoundError(checkpoint.path)
            with self.history.holding(checkpoint) as outcomes, user_code.noting() as code:
                result = self._evaluable.evaluate(
                    checkpoint_path=checkpoint.path, **self._arguments, **self._data.arguments
                )
        except Exception as error:
            if checkpoints.exists(checkpoint.path):
                error.add_note(f"raised while scoring {checkpoint.path}")
                raise
            self._record_missed([checkpoint])
            return None
        # An `Evaluator` says how it ended, and a subclass may have added to the result since.
        unreported = Outcome(checkpoint, "scored", max_steps=self._arguments["steps"])
        outcome = outcomes[-1] if outcomes else unreported
        if content is not None and content_digest(checkpoint.path) not in (content, None):
            # It was written again meanwhile, so nobody knows which weights were scored.
            content = None
        self._add(outcome._replace(values={**outcome.values, **result}), content, code)
        logger().info("%s: %s", checkpoint.path, summary(result))
        return result

    def _add(self, outcome: Outcome, content: str | None, code: Iterable[str] = ()) -> None:
        digests: dict[str, Any] = {"content_digest": content, **self._digests}
        if code and self._digests:
            digests["code_digests"] = {name: self._code_digest(name) for name in sorted(code)}
        record = self.history.add(outcome, digests)
        self._own[record["checkpoint"]] = record

    def _record_missed(self, seen: list[Checkpoint]) -> None:
        """Records those of them that are gone, unless the history has that very file."""
        # By name, the newest save that is recorded. A record without that fact stands for any.
        recorded: dict[str, float] = {}
        for record in self.history.records():
            recorded[record["checkpoint"]] = record.get("saved_at") or math.inf
        by_age = sorted(seen, key=lambda each: (each.saved_at or 0.0, each.global_step))
        for each in {each.path: each for each in by_age}.values():
            is_recorded = recorded.get(self.history.name_of(each), -1.0) >= (each.saved_at or 0.0)
            if not is_recorded and not checkpoints.exists(each.path):
                logger().warning("%s was deleted before it could be scored", each.path)
                self.history.add(Outcome(each, "missed"))


def _is_there(path: str) -> bool:
    """A file that is being written again is not gone, and a TensorFlow prefix is no file."""
    return os.path.exists(path) or checkpoints.exists(path)
