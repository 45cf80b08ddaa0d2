"""Writes a history's TensorBoard event file, if TensorBoard is installed."""

import os
from collections.abc import Iterable

from evaluable.libraries import tensorboard

_SUFFIX = ".evaluable"


def write_events(
    folder: str, points: Iterable[tensorboard.Point], forget_from: int | None = None
) -> None:
    """Appends `(step, metrics)` points to the event file whose name sorts last.

    TensorBoard may watch no other file. With `forget_from`, it first discards the points that it
    has from that step on.
    """
    name = max(filter(tensorboard.is_event_file, os.listdir(folder)), default="")
    is_new = not name.endswith(_SUFFIX)
    if is_new:
        name = max(name, tensorboard.new_file_name()) + _SUFFIX
    if not (data := tensorboard.encoded(points, is_new, forget_from)):
        return
    with open(os.path.join(folder, name), "ab", buffering=0) as file:
        if (written := file.write(data)) < len(data):
            # Half an event would hide all that follow it.
            file.truncate(file.tell() - written)
            raise OSError(f"there is no room to add to {name}")
