"""Inspects a checkpoint without loading it: whether it is complete, and what metadata it has."""

import json
import math
import os
import zlib
from typing import Any, NamedTuple

from evaluable.libraries.trainers import is_unfinished_orbax
from evaluable.storage.caching import until_changed

# The key of our metadata in a safetensors header. It also starts the comment of a skops archive.
MARK = "evaluable"
_MAX_HEADER_BYTES = 100_000_000
_SAMPLED_BYTES = 1 << 16
_WEIGHT_STEMS = ("model", "pytorch_model", "adapter_model", "tf_model", "flax_model")
_WEIGHT_SUFFIXES = (".safetensors", ".bin", ".h5", ".msgpack")
_OTHER_MODEL_SUFFIXES = (".pt", ".pth", ".ckpt", ".pkl", ".npz", ".npy", ".joblib", ".skops")


class Probe(NamedTuple):
    """What the files of a checkpoint show, if it is not known to be incomplete.

    Attributes:
        digest: A checksum of each file's size, first bytes and last bytes. It shows that a file has
            grown, but never that two files are equal; `content_digest` does that.
        is_verified: Whether the format proves that the checkpoint is complete.
        facts: The metadata that `save_checkpoint` or Hugging Face's trainer stored in it.
    """

    digest: int
    is_verified: bool
    facts: dict[str, Any]

    @property
    def saved_at(self) -> float | None:
        """When `save_checkpoint` wrote the file, or `None` for any other file."""
        saved_at = self.facts.get("saved_at")
        return saved_at if type(saved_at) is float and math.isfinite(saved_at) else None


def probe(path: str) -> Probe | None:
    """Inspects a file or folder. Returns `None` if it is missing, half-written or damaged."""
    try:
        return _probe_folder(path) if os.path.isdir(path) else _probe_file(path)
    except PermissionError:
        raise
    except OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError:
        return None


@until_changed
def _probe_file(path: str) -> Probe | None:
    import zipfile

    with open(path, "rb") as file:
        head = file.read(_SAMPLED_BYTES)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _SAMPLED_BYTES, 0))
        tail = file.read()
        digest = zlib.crc32(b"%d" % size + head + tail)
        if path.endswith(".safetensors"):
            length = int.from_bytes(head[:8], "little")
            file.seek(8)
            header = json.loads(file.read(min(length, size, _MAX_HEADER_BYTES)))
            facts = json.loads((header.pop("__metadata__", None) or {}).get(MARK, "{}"))
            end = max((tensor["data_offsets"][1] for tensor in header.values()), default=0)
            return Probe(digest, True, dict(facts)) if size == 8 + length + end else None
        # A zip archive, as from skops or PyTorch, is complete if its final directory can be read.
        if b"PK\3\4".startswith(head[:4]) or path.endswith(".skops"):
            try:
                mark, _, text = zipfile.ZipFile(file).comment.partition(b" ")
            except zipfile.BadZipFile:
                return None
            return Probe(digest, True, dict(json.loads(text)) if mark == MARK.encode() else {})
    # A binary pickle starts with the byte 0x80 and ends with a dot.
    is_cut_pickle = path.endswith((".pkl", ".pickle")) and head[0] == 0x80 and tail[-1:] != b"."
    return None if is_cut_pickle else Probe(digest, False, {})


def weight_files(folder: str) -> list[str]:
    """Returns the weight files that a Hugging Face folder holds, or that its index lists."""
    found = []
    for name in sorted(os.listdir(folder)):
        if name.endswith(".index.json") and name.startswith(_WEIGHT_STEMS):
            with open(os.path.join(folder, name), "rb") as file:
                found += sorted(map(os.path.basename, set(json.load(file)["weight_map"].values())))
        elif name.endswith(_WEIGHT_SUFFIXES) and os.path.splitext(name)[0] in _WEIGHT_STEMS:
            found.append(name)
    return [os.path.join(folder, name) for name in found]


def _probe_folder(folder: str) -> Probe | None:
    if is_unfinished_orbax(folder):
        return None
    files = weight_files(folder)
    is_hugging_face = bool(files)
    if not is_hugging_face:
        names = os.listdir(folder)
        # A configuration or a shard without weights is a Hugging Face folder still being written.
        looks_started = any(name.endswith("config.json") or "-of-" in name for name in names)
        if looks_started and not any(name.endswith(_OTHER_MODEL_SUFFIXES) for name in names):
            return None
        files = sorted(
            os.path.join(root, name) for root, _, names in os.walk(folder) for name in names
        )
        files = [path for path in files if os.path.getsize(path)]
    probes = [found for found in map(_probe_file, files) if found]
    if not files or len(probes) < len(files):
        return None
    digest = zlib.crc32(b"".join(b"%d " % found.digest for found in probes))
    is_verified = is_hugging_face and all(found.is_verified for found in probes)
    return Probe(digest, is_verified, _trainer_facts(folder))


def _trainer_facts(folder: str) -> dict[str, Any]:
    try:
        with open(os.path.join(folder, "trainer_state.json"), "rb") as file:
            return {"global_step": json.load(file)["global_step"]}
    except FileNotFoundError, ValueError, KeyError:
        return {}
