"""The scores of a folder's checkpoints: a line of JSON and an event for each evaluation."""

import math
import os
import re
import time
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable.storage import checkpoints
from evaluable.storage.checkpoints import Checkpoint
from evaluable.storage.events import write_event
from evaluable.storage.files import PathLike, append_record, as_json_value, read_records

if TYPE_CHECKING:
    import pandas

Record = dict[str, Any]

FORMAT_VERSION = 1
# The first five are columns of the frame.
RESERVED = (
    "global_step",
    "checkpoint",
    "status",
    "rows_scored",
    "evaluated_at",
    "max_steps",
    "checkpoint_digest",
    "format_version",
)
_MOST_NUMBERS = 1_000_000
_INFINITIES = {"Infinity": math.inf, "-Infinity": -math.inf}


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


class History:
    """The evaluations of one name."""

    def __init__(self, model_dir: PathLike, name: str | None) -> None:
        self._model_dir = os.fspath(model_dir)
        self._folder = os.path.join(model_dir, folder_name(name))
        self._path = os.path.join(self._folder, "history.jsonl")
        self._length, self._records = 0, list[Record]()
        self._current: dict[str, Record] = {}
        self._names: set[str] = set()

    def add(
        self,
        checkpoint: Checkpoint,
        status: str,
        values: Mapping[str, Any] | None = None,
        rows: int | None = None,
        max_steps: int | None = None,
    ) -> None:
        """A result outlives a full disk. `max_steps` is the limit that ended the evaluation."""
        metrics = {key: value for key, value in (values or {}).items() if key not in RESERVED}
        fields = as_json_value(metrics, _MOST_NUMBERS) | {
            "checkpoint": self._name_of(checkpoint),
            "status": status,
            "rows_scored": rows,
            "evaluated_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "max_steps": max_steps,
            "checkpoint_digest": checkpoint.digest,
            "format_version": FORMAT_VERSION,
        }
        try:
            append_record(self._path, checkpoint.global_step, fields)
            write_event(self._folder, checkpoint.global_step, metrics)
        except OSError as error:
            warnings.warn(
                f"step {checkpoint.global_step} is not recorded in {self._folder}: {error}",
                stacklevel=3,
            )

    def complete(
        self, checkpoint: Checkpoint, result: Mapping[str, Any], since: int, max_steps: int | None
    ) -> None:
        """Adds a result, unless the records from number `since` on already hold all of it."""
        own = [r for r in self.records()[since:] if r["checkpoint"] == self._name_of(checkpoint)]
        if not own:
            self.add(checkpoint, "scored", result, None, max_steps)
        elif any(
            as_json_value(own[-1].get(key), _MOST_NUMBERS) != as_json_value(value, _MOST_NUMBERS)
            for key, value in result.items()
            if key not in RESERVED
        ):
            last = own[-1]
            self.add(
                checkpoint._replace(global_step=last["global_step"]),
                last["status"],
                result,
                last["rows_scored"],
                last["max_steps"],
            )

    def records(self) -> list[Record]:
        """Every evaluation, in order."""
        length = os.path.getsize(self._path) if os.path.isfile(self._path) else 0
        if length != self._length:
            found = read_records(self._path, FORMAT_VERSION)
            self._records = [
                {k: v if k in RESERVED else _decoded(v) for k, v in each.items()} for each in found
            ]
            self._length, self._current = (
                length,
                _current(
                    self._records,
                    lambda name: checkpoints.exists(os.path.join(self._model_dir, name)),
                ),
            )
            self._names = {record["checkpoint"] for record in self._records}
        return self._records

    def current(self) -> list[Record]:
        """What is known of each checkpoint, by step."""
        self.records()
        return sorted(self._current.values(), key=lambda record: record["global_step"])

    def record_of(self, checkpoint: Checkpoint) -> Record:
        self.records()
        return self._current.get(self._name_of(checkpoint), {})

    def has_seen(self, checkpoint: Checkpoint) -> bool:
        self.records()
        return self._name_of(checkpoint) in self._names

    def path_of(self, record: Record) -> str:
        return os.path.join(self._model_dir, record["checkpoint"])

    def to_frame(self, every: bool = False) -> "pandas.DataFrame":
        import pandas

        records = self.records() if every else self.current()
        keys = dict.fromkeys(key for record in records for key in record if key not in RESERVED)
        frame = pandas.DataFrame(records, columns=[RESERVED[0], *keys, *RESERVED[1:5]])
        frame["evaluated_at"] = pandas.to_datetime(frame["evaluated_at"], utc=True)
        return frame.astype({"global_step": np.int64, "rows_scored": np.float64})

    def _name_of(self, checkpoint: Checkpoint) -> str:
        inside = os.path.join(os.path.abspath(self._model_dir), "")
        return os.path.abspath(checkpoint.path).removeprefix(inside)


def _current(records: list[Record], exists: Callable[[str], bool]) -> dict[str, Record]:
    """The latest record of each checkpoint, with the other metrics of like evaluations of it."""
    current: dict[str, Record] = {}
    for record in records:
        before = current.get(record["checkpoint"], record)
        if before.get("checkpoint_digest") not in (None, record.get("checkpoint_digest")):
            # Training has begun again here, so later steps that are gone were another run's.
            current = {
                name: r
                for name, r in current.items()
                if r["global_step"] <= before["global_step"] or exists(name)
            }
        is_alike = all(
            before.get(key) == record.get(key)
            for key in ("checkpoint_digest", "status", "rows_scored")
        )
        current[record["checkpoint"]] = before | record if is_alike else record
    return current


def history(
    model_dir: PathLike, name: str | None = None, *, every: bool = False
) -> "pandas.DataFrame":
    """The evaluations of this name: a row for each checkpoint, or with `every` for each one.

    The columns are "global_step", the metrics, "checkpoint", "status", "rows_scored" and
    "evaluated_at". The status is "scored", "partial" if a hook stopped it, "failed" or "missed".
    """
    if not os.path.isdir(model_dir):
        raise FileNotFoundError(f"there is no folder {os.fspath(model_dir)}")
    return History(model_dir, name).to_frame(every)
