"""Records the scores of a folder's checkpoints, as lines of JSON and as TensorBoard events."""

import math
import os
import re
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evaluable.storage import checkpoints
from evaluable.storage.checkpoints import Checkpoint
from evaluable.storage.events import write_events
from evaluable.storage.files import (
    PathLike,
    append_record,
    as_json_value,
    highest_step,
    read_records,
)

if TYPE_CHECKING:
    import pandas

Record = dict[str, Any]

FORMAT_VERSION = 2
# The columns that follow the metrics in the data frame of a history.
_LAST_COLUMNS = ("checkpoint", "status", "rows_scored", "evaluated_at")
# The keys of a record that are not metrics.
RESERVED = (
    "global_step",
    *_LAST_COLUMNS,
    "max_steps",
    "checkpoint_digest",
    "saved_at",
    "content_digest",
    "data_digest",
    "settings_digest",
    "metrics_digest",
    "code_digests",
    "format_version",
)
_MAX_ARRAY_SIZE = 1_000_000
_INFINITIES = {"Infinity": math.inf, "-Infinity": -math.inf}


class Outcome(NamedTuple):
    """How the evaluation of a checkpoint ended.

    Attributes:
        checkpoint: The checkpoint.
        status: "scored", "partial", "failed" or "missed".
        values: The metrics by key.
        rows: The number of rows scored.
        max_steps: The limit on batches, if that is what ended the evaluation.
    """

    checkpoint: Checkpoint
    status: str
    values: Mapping[str, Any] = {}
    rows: int | None = None
    max_steps: int | None = None


class _Interception(NamedTuple):
    """The outcomes held back for one history file and checkpoint, which `key` names."""

    key: tuple[str, str]
    outcomes: list[Outcome]


_interception: ContextVar[_Interception | None] = ContextVar("interception", default=None)


def require_valid_name(name: str | None) -> None:
    """Raises unless the name of an evaluation can be part of a folder's name."""
    if not isinstance(name, str | None):
        raise TypeError(f"name must be a string, not {name!r}")
    if name and (re.search(r"[/\\:\x00-\x1f]", name) or len(os.fsencode(name)) > 200):
        raise ValueError(
            "name becomes part of a folder's name, so it must be short and hold no slash, colon "
            f"or control character; got {name[:50]!r}"
        )


def _decoded(value: Any) -> Any:
    """Restores the NaN and infinities that `as_json_value` replaced."""
    if isinstance(value, dict):
        return {key: _decoded(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(_decoded, value))
    return math.nan if value is None else _INFINITIES.get(value, value)


def _decoded_record(record: Record) -> Record:
    return {k: v if k in RESERVED else _decoded(v) for k, v in record.items()}


def metrics_of(record: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the entries of a record that are metrics."""
    return {key: value for key, value in record.items() if key not in RESERVED}


class History:
    """The evaluations that were recorded in a model's folder under one name."""

    def __init__(self, model_dir: PathLike, name: str | None) -> None:
        require_valid_name(name)
        self._model_dir = os.fspath(model_dir)
        self._folder = os.path.join(model_dir, f"eval_{name}" if name else "eval")
        self._path = os.path.join(self._folder, "history.jsonl")
        self._records: list[Record] = []
        self._bytes_read = 0
        self._highest_step: int | None = None
        # The lowest step that was added out of order since `reorder_events`.
        self._reorder_from: int | None = None

    def report(self, outcome: Outcome) -> None:
        """Records an evaluation, unless a caller is `intercepting` it."""
        interception = _interception.get()
        if interception and interception.key == self._key_of(outcome.checkpoint):
            interception.outcomes.append(outcome)
        else:
            self.add(outcome)
            self.reorder_events()

    @contextmanager
    def intercepting(self, checkpoint: Checkpoint) -> Iterator[list[Outcome]]:
        """Yields a list that takes this checkpoint's reports, so the caller can complete them."""
        outcomes: list[Outcome] = []
        token = _interception.set(_Interception(self._key_of(checkpoint), outcomes))
        try:
            yield outcomes
        finally:
            _interception.reset(token)

    def add(self, outcome: Outcome, digests: Mapping[str, Any] | None = None) -> Record:
        """Appends a record and returns it. If the write fails, it warns and still returns it.

        Call `reorder_events` after the last record.
        """
        checkpoint = outcome.checkpoint
        metrics = metrics_of(outcome.values)
        step = checkpoint.global_step
        fields = as_json_value(metrics, _MAX_ARRAY_SIZE) | {
            "checkpoint": self.name_of(checkpoint),
            "status": outcome.status,
            "rows_scored": outcome.rows,
            "evaluated_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "max_steps": outcome.max_steps,
            "checkpoint_digest": checkpoint.digest,
            "saved_at": checkpoint.saved_at,
            **(digests or {}),
            "format_version": FORMAT_VERSION,
        }
        record = _decoded_record({"global_step": step, **fields})
        with self._warning_on_failure(step):
            if self._highest_step is None:
                self._highest_step = highest_step(self._path)
            # If another writer has added lines, the sizes differ and `records` reads them.
            self._bytes_read += append_record(self._path, step, fields)
            self._records.append(record)
            if metrics and step < self._highest_step:
                earliest = self._reorder_from
                self._reorder_from = step if earliest is None else min(step, earliest)
            self._highest_step = max(step, self._highest_step)
            if metrics:
                write_events(self._folder, [(step, metrics)])
        return record

    def reorder_events(self) -> None:
        """Rewrites the events after a step that came late, as TensorBoard needs them in order."""
        first = self._reorder_from
        self._reorder_from = None
        if first is None:
            return
        names = {record["checkpoint"] for record in self.current()}
        points: dict[int, dict[str, Any]] = {}
        for record in self.records():
            if record["global_step"] >= first and record["checkpoint"] in names:
                points.setdefault(record["global_step"], {}).update(_with_arrays(record))
        with self._warning_on_failure(first):
            write_events(self._folder, sorted(points.items()), forget_from=first)

    def records(self) -> list[Record]:
        """Returns every record, in the order of writing."""
        length = os.path.getsize(self._path) if os.path.isfile(self._path) else 0
        if length != self._bytes_read:
            found = read_records(self._path, FORMAT_VERSION) if length else []
            self._records = list(map(_decoded_record, found))
            self._bytes_read = length
            self._highest_step = max((record["global_step"] for record in found), default=-1)
        return self._records

    def current(self) -> list[Record]:
        """Returns the latest record of each checkpoint, by step."""
        found = _current(self.records(), lambda record: checkpoints.exists(self.path_of(record)))
        return sorted(found, key=lambda record: record["global_step"])

    def path_of(self, record: Record) -> str:
        return os.path.join(self._model_dir, record["checkpoint"])

    def name_of(self, checkpoint: Checkpoint) -> str:
        """Returns a checkpoint's path relative to the model's folder, or absolute if outside."""
        inside = os.path.join(os.path.abspath(self._model_dir), "")
        return os.path.abspath(checkpoint.path).removeprefix(inside)

    def _key_of(self, checkpoint: Checkpoint) -> tuple[str, str]:
        return os.path.abspath(self._path), self.name_of(checkpoint)

    @contextmanager
    def _warning_on_failure(self, step: int) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            warnings.warn(f"step {step} is not recorded in {self._folder}: {error}", stacklevel=5)


def _with_arrays(record: Record) -> dict[str, Any]:
    """Returns a record's metrics, with the stored lists turned back into arrays."""
    metrics = metrics_of(record)
    for key, value in metrics.items():
        if isinstance(value, list):
            with suppress(ValueError):
                metrics[key] = np.array(value)
    return metrics


def was_overwritten(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Returns whether two records of one path describe different files."""
    return any(
        None not in (one.get(key), other.get(key)) and one[key] != other[key]
        for key in ("checkpoint_digest", "saved_at", "content_digest")
    )


def _can_share_a_row(one: Record, other: Record) -> bool:
    """Returns whether two evaluations differ only in their metrics, so that one row holds both."""
    if one["format_version"] == other["format_version"] == 1:
        # Version 1 stored no digests of the data or settings.
        return all(
            one.get(k) == other.get(k) for k in ("checkpoint_digest", "status", "rows_scored")
        )
    keys = ("content_digest", "data_digest", "settings_digest")
    return (
        one.get("status") == other.get("status") == "scored"
        and one.get("code_digests") == other.get("code_digests")
        and all(one.get(key) is not None and one[key] == other.get(key) for key in keys)
    )


def _current(records: list[Record], exists: Callable[[Record], bool]) -> list[Record]:
    """Returns a record for each checkpoint, except for deleted checkpoints of an earlier run."""
    latest: dict[str, Record] = {}
    index_of: dict[str, int] = {}
    overwritten_step_at: dict[int, int] = {}
    for index, record in enumerate(records):
        name = record["checkpoint"]
        before = latest.get(name, record)
        if was_overwritten(before, record):
            overwritten_step_at[index] = before["global_step"]
        latest[name] = before | record if _can_share_a_row(before, record) else record
        index_of[name] = index

    # A checkpoint is from an earlier run if a lower step was overwritten after it was scored...
    earlier_run = set()
    lowest_overwritten = math.inf
    for index in reversed(range(len(records))):
        if records[index]["global_step"] > lowest_overwritten:
            earlier_run.add(index)
        lowest_overwritten = min(lowest_overwritten, overwritten_step_at.get(index, math.inf))
    # ...or if a lower step was saved in this folder after it.
    earlier_run |= {index_of[name] for name in saved_before_restart(latest.values())}
    return [
        record
        for name, record in latest.items()
        if index_of[name] not in earlier_run or exists(record)
    ]


def saved_before_restart(records: Iterable[Record]) -> set[str]:
    """Returns the names of the checkpoints after which a lower step of this folder was saved."""
    saves = [
        (record["saved_at"], record["global_step"], record["checkpoint"])
        for record in records
        if record.get("saved_at") and not os.path.isabs(record["checkpoint"])
    ]
    found = set()
    lowest = math.inf
    for _, step, name in sorted(saves, reverse=True):
        if step > lowest:
            found.add(name)
        lowest = min(lowest, step)
    return found


def as_frame(records: list[Record]) -> "pandas.DataFrame":
    """Returns records as the data frame that `history` describes."""
    import pandas

    keys = dict.fromkeys(key for record in records for key in metrics_of(record))
    frame = pandas.DataFrame(records, columns=["global_step", *keys, *_LAST_COLUMNS])
    frame["evaluated_at"] = pandas.to_datetime(frame["evaluated_at"], utc=True)
    return frame.astype({"global_step": np.int64, "rows_scored": np.float64})


def history(
    model_dir: PathLike, name: str | None = None, *, every: bool = False
) -> "pandas.DataFrame":
    """Reads the recorded scores of a folder's checkpoints.

    Args:
        model_dir: The folder of the checkpoints.
        name: The name under which they were evaluated.
        every: Whether to return every evaluation, and not only the last of each checkpoint.

    Returns:
        A data frame with the columns "global_step", the metrics, "checkpoint", "status",
        "rows_scored" and "evaluated_at". The status is "scored", "partial" if a hook stopped the
        evaluation, "failed", or "missed" if the checkpoint was deleted before it was scored.

    Raises:
        FileNotFoundError: If there is no such folder.
        ValueError: If the history is damaged, or was written by a later version.

    Example:
        >>> import evaluable as ev
        >>> path = ev.save_checkpoint("run", {"slope": [2.0]}, global_step=100)
        >>> def load(path):
        ...     return lambda x: ev.load_checkpoint(path)["slope"] * x
        >>> evaluator = ev.Evaluator(model_dir="run", load=load)
        >>> result = evaluator.evaluate([1.0, 2.0], [2.0, 5.0], metrics=["mae"], name="test")
        >>> ev.history("run", "test")[["global_step", "mae", "checkpoint", "status"]]
           global_step  mae             checkpoint  status
        0          100  0.5  model-100.safetensors  scored
    """
    if not os.path.isdir(model_dir):
        raise FileNotFoundError(f"there is no folder {os.fspath(model_dir)}")
    found = History(model_dir, name)
    return as_frame(found.records() if every else found.current())
