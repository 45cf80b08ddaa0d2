"""The scores of a folder's checkpoints: a line of JSON and an event for each evaluation."""

import math
import os
import re
import time
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable.storage.checkpoints import Checkpoint
from evaluable.storage.events import write_event
from evaluable.storage.files import PathLike, append_record, read_records

if TYPE_CHECKING:
    import pandas

FORMAT_VERSION = 1
RESERVED = (
    "global_step",
    "checkpoint",
    "status",
    "evaluated_at",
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


def _encoded(value: Any) -> Any:
    """As JSON, which has no NaN or infinity."""
    if hasattr(value, "tolist"):
        size = math.prod(getattr(value, "shape", ()))
        value = value.tolist() if size <= _MOST_NUMBERS else f"left out: {size} numbers"
    if isinstance(value, Mapping):
        return {str(key): _encoded(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_encoded, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value if isinstance(value, str | int | float | None) else repr(value)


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
        self._read: tuple[int, list[dict[str, Any]]] = (0, [])

    def add(self, checkpoint: Checkpoint, values: Mapping[str, Any] | None) -> None:
        """`values` is `None` for a checkpoint that was missed. A result outlives a full disk."""
        metrics = {key: value for key, value in (values or {}).items() if key not in RESERVED}
        path, inside = (
            os.path.abspath(checkpoint.path),
            os.path.join(os.path.abspath(self._model_dir), ""),
        )
        fields = _encoded(metrics) | {
            "checkpoint": path.removeprefix(inside),
            "status": "missed" if values is None else "scored",
            "evaluated_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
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

    def length(self) -> int:
        """In bytes."""
        return os.path.getsize(self._path) if os.path.isfile(self._path) else 0

    def records(self) -> list[dict[str, Any]]:
        if (length := self.length()) != self._read[0]:
            self._read = length, list(map(_decoded, read_records(self._path, FORMAT_VERSION)))
        return self._read[1]

    def latest_by_step(self) -> dict[int, dict[str, Any]]:
        return dict(sorted({record["global_step"]: record for record in self.records()}.items()))

    def path_of(self, record: Mapping[str, Any]) -> str:
        return os.path.join(self._model_dir, record["checkpoint"])

    def to_frame(self, every: bool = False) -> "pandas.DataFrame":
        import pandas

        records = self.records() if every else list(self.latest_by_step().values())
        keys = dict.fromkeys(key for record in records for key in record if key not in RESERVED)
        frame = pandas.DataFrame(records, columns=[RESERVED[0], *keys, *RESERVED[1:4]])
        frame["evaluated_at"] = pandas.to_datetime(frame["evaluated_at"], utc=True)
        return frame.astype({"global_step": np.int64})


def history(
    model_dir: PathLike, name: str | None = None, *, every: bool = False
) -> "pandas.DataFrame":
    """The evaluations of this name: the latest of each step, or with `every` all in their order.

    The columns are "global_step", the metrics, "checkpoint", "status" ("scored" or "missed") and
    "evaluated_at".
    """
    if not os.path.isdir(model_dir):
        raise FileNotFoundError(f"there is no folder {os.fspath(model_dir)}")
    return History(model_dir, name).to_frame(every)
