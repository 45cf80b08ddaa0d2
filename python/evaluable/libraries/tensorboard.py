"""TensorBoard: encodes metrics as an event file. TensorBoard is optional.

TensorBoard has two loaders, and a file must suit both. The slow one reads a folder's files in the
order of their names, and never goes back to an earlier file. The fast one, on meeting a step again,
drops the tag's points from that step on.
"""

import importlib
import io
import time
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

# A step, and the metrics at it.
Point = tuple[int, Mapping[str, Any]]

_MOST_NUMBERS = 100_000


def is_event_file(name: str) -> bool:
    return "tfevents" in name


def new_file_name() -> str:
    return f"events.out.tfevents.{int(time.time()):010d}"


def encoded(points: Iterable[Point], opens_file: bool, forget_from: int | None) -> bytes:
    """Returns the bytes to append to an event file.

    They are empty if there is no number to show, or if TensorBoard is not installed.

    Args:
        points: The steps with their metrics.
        opens_file: Whether these are the file's first bytes, which must state its version.
        forget_from: A step from which TensorBoard is to drop the points that it has already read.
    """
    names = ("compat.proto.event_pb2", "summary.writer.record_writer", "util.tensor_util")
    try:
        protos, records, tensors = (
            importlib.import_module(f"tensorboard.{name}") for name in names
        )
    except ModuleNotFoundError:
        return b""
    now = time.time()
    events = []
    for step, metrics in points:
        event = protos.Event(wall_time=now, step=step)
        for key, value in metrics.items():
            if isinstance(value, int | float | np.number):
                event.summary.value.add(tag=key, simple_value=float(value))
            elif _is_small_array(value):
                event.summary.value.add(tag=key, tensor=tensors.make_tensor_proto(value))
        if event.summary.value:
            events.append(event)
    if not events:
        return b""
    if forget_from is not None:
        start = protos.SessionLog(status=protos.SessionLog.START)
        # The slow loader ignores the first start event that it meets, so two are written.
        events[:0] = [protos.Event(wall_time=now, step=forget_from, session_log=start)] * 2
    if opens_file:
        events.insert(0, protos.Event(wall_time=now, file_version="brain.Event:2"))
    buffer = io.BytesIO()
    writer = records.RecordWriter(buffer)
    for event in events:
        writer.write(event.SerializeToString())
    return buffer.getvalue()


def _is_small_array(value: Any) -> bool:
    return (
        isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.size <= _MOST_NUMBERS
    )
