"""The scores of a folder's checkpoints: a line of JSON and an event for each evaluation."""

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
# The first five are columns of the frame.
RESERVED = (
    "global_step",
    "checkpoint",
    "status",
    "rows_scored",
    "evaluated_at",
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
_MOST_NUMBERS = 1_000_000
_INFINITIES = {"Infinity": math.inf, "-Infinity": -math.inf}


class Outcome(NamedTuple):
    """How an evaluation ended. `max_steps` is the limit that ended it."""

    checkpoint: Checkpoint
    status: str
    values: Mapping[str, Any] = {}
    rows: int | None = None
    max_steps: int | None = None


# Set by `History.holding`: the history's file and the checkpoint, and the outcomes held back.
_held: ContextVar[tuple[tuple[str, str], list[Outcome]] | None] = ContextVar("held", default=None)


def folder_name(name: str | None) -> str:
    if not isinstance(name, str | None):
        raise TypeError(f"name must be a string, not {name!r}")
    if name and (re.search(r"[/\\:\x00-\x1f]", name) or len(os.fsencode(name)) > 200):
        raise ValueError(
            "name becomes part of a folder's name, so it must be short and hold no slash, colon "
            f"or control character; got {name[:50]!r}"
        )
    return f"eval_{name}" if name else "eval"


def _decoded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _decoded(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(_decoded, value))
    return math.nan if value is None else _INFINITIES.get(value, value)


def _decoded_record(record: Record) -> Record:
    return {k: v if k in RESERVED else _decoded(v) for k, v in record.items()}


def metrics_of(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in RESERVED}


class History:
    """The evaluations of one name."""

    def __init__(self, model_dir: PathLike, name: str | None) -> None:
        self._model_dir = os.fspath(model_dir)
        self._folder = os.path.join(model_dir, folder_name(name))
        self._path = os.path.join(self._folder, "history.jsonl")
        self._length, self._records = 0, list[Record]()
        self._highest_step: int | None = None
        # The lowest step that was added out of order since `mend_events`.
        self._mend_from: int | None = None

    def report(self, outcome: Outcome) -> None:
        """Records an evaluation, unless a caller is `holding` it back."""
        held = _held.get()
        if held and held[0] == self._key_of(outcome.checkpoint):
            held[1].append(outcome)
        else:
            self.add(outcome)
            self.mend_events()

    @contextmanager
    def holding(self, checkpoint: Checkpoint) -> Iterator[list[Outcome]]:
        """Collects what is reported of this checkpoint, for a caller who has more to add to it."""
        outcomes: list[Outcome] = []
        token = _held.set((self._key_of(checkpoint), outcomes))
        try:
            yield outcomes
        finally:
            _held.reset(token)

    def add(self, outcome: Outcome, digests: Mapping[str, Any] | None = None) -> Record:
        """Returns the new record, which outlives a full disk. Call `mend_events` after the last."""
        checkpoint, metrics = outcome.checkpoint, metrics_of(outcome.values)
        step = checkpoint.global_step
        fields = as_json_value(metrics, _MOST_NUMBERS) | {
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
            # If the file has other new lines, the lengths now differ and `records` reads it again.
            self._length += append_record(self._path, step, fields)
            self._records.append(record)
            if metrics and step < self._highest_step:
                self._mend_from = min(step, step if self._mend_from is None else self._mend_from)
            self._highest_step = max(step, self._highest_step)
            if metrics:
                write_events(self._folder, [(step, metrics)])
        return record

    def mend_events(self) -> None:
        """TensorBoard needs steps in order, so those after one that came late are written again."""
        first, self._mend_from = self._mend_from, None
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
        """Every evaluation, in order."""
        length = os.path.getsize(self._path) if os.path.isfile(self._path) else 0
        if length != self._length:
            found = read_records(self._path, FORMAT_VERSION) if length else []
            self._records, self._length = list(map(_decoded_record, found)), length
            self._highest_step = max((record["global_step"] for record in found), default=-1)
        return self._records

    def current(self) -> list[Record]:
        """The last that is known of each checkpoint, by step."""
        found = _current(self.records(), lambda record: checkpoints.exists(self.path_of(record)))
        return sorted(found, key=lambda record: record["global_step"])

    def path_of(self, record: Record) -> str:
        return os.path.join(self._model_dir, record["checkpoint"])

    def name_of(self, checkpoint: Checkpoint) -> str:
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
    """Returns its metrics, with arrays for the lists that they were stored as."""
    metrics = metrics_of(record)
    for key, value in metrics.items():
        if isinstance(value, list):
            with suppress(ValueError):
                metrics[key] = np.array(value)
    return metrics


def is_other_file(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Returns whether two records of one path show that it was written again between them."""
    return any(
        None not in (one.get(key), other.get(key)) and one[key] != other[key]
        for key in ("checkpoint_digest", "saved_at", "content_digest")
    )


def _is_alike(one: Record, other: Record) -> bool:
    """Returns whether two evaluations differ only in their metrics, so that one row holds both."""
    if one["format_version"] == other["format_version"] == 1:
        # Version 1 knew no more, and its rows open as they did.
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
    """Returns a record for each checkpoint, but for those of an earlier run that are gone."""
    current: dict[str, tuple[int, Record]] = {}
    restarts: dict[int, int] = {}
    for at, record in enumerate(records):
        _, before = current.get(record["checkpoint"], (at, record))
        if is_other_file(before, record):
            restarts[at] = before["global_step"]
        current[record["checkpoint"]] = at, before | record if _is_alike(before, record) else record

    # A checkpoint is an earlier run's if a lower step was overwritten after it was scored...
    given_up, lowest = set(), math.inf
    for at in reversed(range(len(records))):
        if records[at]["global_step"] > lowest:
            given_up.add(at)
        lowest = min(lowest, restarts.get(at, math.inf))
    # ...or if a lower step of this folder was saved after it.
    given_up |= {current[name][0] for name in saved_before_restart(r for _, r in current.values())}
    return [record for at, record in current.values() if at not in given_up or exists(record)]


def saved_before_restart(records: Iterable[Record]) -> set[str]:
    """Returns the names of the checkpoints after which a lower step of this folder was saved."""
    saves = [
        (record["saved_at"], record["global_step"], record["checkpoint"])
        for record in records
        if record.get("saved_at") and not os.path.isabs(record["checkpoint"])
    ]
    found, lowest = set(), math.inf
    for _, step, name in sorted(saves, reverse=True):
        if step > lowest:
            found.add(name)
        lowest = min(lowest, step)
    return found


def as_frame(records: list[Record]) -> "pandas.DataFrame":
    import pandas

    keys = dict.fromkeys(key for record in records for key in metrics_of(record))
    frame = pandas.DataFrame(records, columns=[RESERVED[0], *keys, *RESERVED[1:5]])
    frame["evaluated_at"] = pandas.to_datetime(frame["evaluated_at"], utc=True)
    return frame.astype({"global_step": np.int64, "rows_scored": np.float64})


def history(
    model_dir: PathLike, name: str | None = None, *, every: bool = False
) -> "pandas.DataFrame":
    """Returns the last evaluation of each checkpoint under this name, or with `every` all of them.

    The columns are "global_step", the metrics, "checkpoint", "status", "rows_scored" and
    "evaluated_at". The status is "scored", "partial" if a hook stopped it, "failed" or "missed".

    Raises:
        FileNotFoundError: If there is no such folder.
        ValueError: If the history is damaged, or of a later version.
    """
    if not os.path.isdir(model_dir):
        raise FileNotFoundError(f"there is no folder {os.fspath(model_dir)}")
    found = History(model_dir, name)
    return as_frame(found.records() if every else found.current())
