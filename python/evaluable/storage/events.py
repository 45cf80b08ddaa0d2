"""A history's event file, which is written if TensorBoard is installed."""

import os
from collections.abc import Iterable

from evaluable.libraries import tensorboard

_SUFFIX = ".evaluable"


def write_events(
    folder: str, points: Iterable[tensorboard.Point], forget_from: int | None = None
) -> None:
    """Appends to the file whose name sorts last, as TensorBoard may watch no other."""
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
