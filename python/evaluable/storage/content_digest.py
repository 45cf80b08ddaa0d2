"""Hashes every byte of a checkpoint, to tell whether it is the one that was scored."""

import hashlib
import os

from evaluable.libraries.trainers import is_resume_state
from evaluable.storage.caching import until_changed
from evaluable.storage.checkpoints import shards_of
from evaluable.storage.probing import weight_files

# Where ONNX exporters put weights that are too large for the file itself.
_EXTERNAL_DATA = (".data", "_data")


@until_changed
def _digest_of_file(path: str) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _raise(error: OSError) -> None:
    raise error


def _files_of(path: str) -> list[str]:
    """Returns the files that make up the model in a file, folder or TensorFlow prefix."""
    if os.path.isfile(path):
        return [path, *filter(os.path.isfile, (path + suffix for suffix in _EXTERNAL_DATA))]
    if not os.path.isdir(path):
        return [f"{path}.index", *shards_of(path)]
    is_hugging_face = bool(weight_files(path))
    return [
        os.path.join(root, name)
        for root, _, names in os.walk(path, onerror=_raise, followlinks=True)
        for name in names
        if not (is_hugging_face and is_resume_state(name))
    ]


def content_digest(path: str) -> str | None:
    """Returns the digest of a file, folder or TensorFlow prefix, or `None` if it cannot be read."""
    state = hashlib.sha256()
    try:
        parts = {file.removeprefix(path).replace(os.sep, "/"): file for file in _files_of(path)}
        for name, file in sorted(parts.items()):
            state.update(os.fsencode(name) + b"\0" + _digest_of_file(file))
    except OSError, ValueError:
        return None
    return state.hexdigest()
