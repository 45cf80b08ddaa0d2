"""TensorBoard events, which are written if TensorBoard is installed."""

import importlib
import time
from collections.abc import Mapping
from typing import Any

import numpy as np

_MOST_NUMBERS = 100_000


def write_event(folder: str, step: int, metrics: Mapping[str, Any]) -> None:
    """Numbers become scalars, and small arrays tensors."""
    names = ("compat.proto.event_pb2", "summary.writer.event_file_writer", "util.tensor_util")
    try:
        protos, writers, tensors = (
            importlib.import_module(f"tensorboard.{name}") for name in names
        )
    except ModuleNotFoundError:
        return
    event = protos.Event(wall_time=time.time(), step=step)
    for key, value in metrics.items():
        if isinstance(value, int | float | np.number):
            event.summary.value.add(tag=key, simple_value=float(value))
        elif (
            isinstance(value, np.ndarray)
            and value.dtype.kind in "iuf"
            and value.size <= _MOST_NUMBERS
        ):
            event.summary.value.add(tag=key, tensor=tensors.make_tensor_proto(value))
    if event.summary.value:
        writer = writers.EventFileWriter(folder)
        try:
            writer.add_event(event)
        finally:
            writer.close()
