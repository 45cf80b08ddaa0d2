"""What a checkpoint's files show unloaded: whether they are whole, and what they say."""

import json
import math
import os
import zlib
from typing import Any, NamedTuple

from evaluable.libraries.trainers import is_unfinished_orbax
from evaluable.storage.caching import until_changed

# Our own facts in a safetensors header go under this key, and in a skops archive after it.
MARK = "evaluable"
_LONGEST_HEADER = 100_000_000
_SAMPLED_BYTES = 1 << 16
_WEIGHT_STEMS = ("model", "pytorch_model", "adapter_model", "tf_model", "flax_model")
_WEIGHT_SUFFIXES = (".safetensors", ".bin", ".h5", ".msgpack")


class Probe(NamedTuple):
    """Of a checkpoint that is not known to be cut short.

    Attributes:
        digest: Of the size, the first bytes and the last bytes of the files. It shows a file grow,
            but never that two are the same; `content_digest` does that.
        is_verified: Whether the format shows that it is whole.
        facts: What `save_checkpoint` or Hugging Face's trainer noted in it.
    """

    digest: int
    is_verified: bool
    facts: dict[str, Any]

    @property
    def saved_at(self) -> float | None:
        """It orders a folder's files from `save_checkpoint`, and is `None` for any other."""
        saved_at = self.facts.get("saved_at")
        return saved_at if type(saved_at) is float and math.isfinite(saved_at) else None


def probe(path: str) -> Probe | None:
    """`None` for what is missing, half-written or damaged."""
    try:
        return _of_folder(path) if os.path.isdir(path) else _of_file(path)
    except PermissionError:
        raise
    except OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError:
        return None


@until_changed
def _of_file(path: str) -> Probe | None:
    import zipfile

    with open(path, "rb") as file:
        head, size = file.read(_SAMPLED_BYTES), file.seek(0, os.SEEK_END)
        file.seek(max(size - _SAMPLED_BYTES, 0))
        tail = file.read()
        digest = zlib.crc32(b"%d" % size + head + tail)
        if path.endswith(".safetensors"):
            length = int.from_bytes(head[:8], "little")
            file.seek(8)
            header = json.loads(file.read(min(length, size, _LONGEST_HEADER)))
            facts = json.loads((header.pop("__metadata__", None) or {}).get(MARK, "{}"))
            end = max((tensor["data_offsets"][1] for tensor in header.values()), default=0)
            return Probe(digest, True, dict(facts)) if size == 8 + length + end else None
        if b"PK\3\4".startswith(head[:4]) or path.endswith(".skops"):
            try:
                mark, _, text = zipfile.ZipFile(file).comment.partition(b" ")
            except zipfile.BadZipFile:
                return None
            return Probe(digest, True, dict(json.loads(text)) if mark == MARK.encode() else {})
    is_cut_pickle = path.endswith((".pkl", ".pickle")) and head[0] == 0x80 and tail[-1:] != b"."
    return None if is_cut_pickle else Probe(digest, False, {})


def weight_files(folder: str) -> list[str]:
    """The files of a Hugging Face folder that hold the model, as far as they are there or named."""
    found = []
    for name in sorted(os.listdir(folder)):
        if name.endswith(".index.json") and name.startswith(_WEIGHT_STEMS):
            with open(os.path.join(folder, name), "rb") as file:
                found += sorted(map(os.path.basename, set(json.load(file)["weight_map"].values())))
        elif name.endswith(_WEIGHT_SUFFIXES) and os.path.splitext(name)[0] in _WEIGHT_STEMS:
            found.append(name)
    return [os.path.join(folder, name) for name in found]


def _of_folder(folder: str) -> Probe | None:
    if is_unfinished_orbax(folder):
        return None
    files, names = weight_files(folder), os.listdir(folder)
    is_known = bool(files)
    if not is_known:
        if any(name.endswith("config.json") or "-of-" in name for name in names) and not any(
            name.endswith((".pt", ".pth", ".ckpt", ".pkl", ".npz", ".npy", ".joblib", ".skops"))
            for name in names
        ):
            return None
        files = sorted(
            os.path.join(root, name) for root, _, names in os.walk(folder) for name in names
        )
        files = [path for path in files if os.path.getsize(path)]
    probes = [found for found in map(_of_file, files) if found]
    if not files or len(probes) < len(files):
        return None
    digest = zlib.crc32(b"".join(b"%d " % found.digest for found in probes))
    return Probe(
        digest, is_known and all(found.is_verified for found in probes), _trainer_facts(folder)
    )


def _trainer_facts(folder: str) -> dict[str, Any]:
    try:
        with open(os.path.join(folder, "trainer_state.json"), "rb") as file:
            return {"global_step": json.load(file)["global_step"]}
    except FileNotFoundError, ValueError, KeyError:
        return {}
