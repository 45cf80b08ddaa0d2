"""Finds the whole checkpoints in a folder, whoever wrote them."""

import os
import re
from typing import NamedTuple

from evaluable.storage import naming
from evaluable.storage.files import PathLike, read_records
from evaluable.storage.probing import probe

FORMAT_VERSION = 1
# `save_checkpoint` notes here what `keep_last` removed.
JOURNAL = "deleted_checkpoints.jsonl"


class Checkpoint(NamedTuple):
    """One that is not known to be cut short. See `Probe` for `digest` and `is_verified`."""

    global_step: int
    path: str
    digest: str | None = None
    is_verified: bool = False
    has_step: bool = True


def _examined(path: str) -> Checkpoint | None:
    """Its step is the one inside it, or else the one in its name."""
    if is_prefix := not os.path.exists(path):
        # TensorFlow writes the index after the data.
        folder, name = os.path.split(path)
        shards = [n for n in _names(folder or ".") if n.startswith(f"{name}.data-")]
        counts = {shard.rpartition("-of-")[2].lstrip("0") for shard in shards}
        if counts != {str(len(shards))}:
            return None
    if (found := probe(f"{path}.index" if is_prefix else path)) is None:
        return None
    step = found.facts.get("global_step")
    step = step if type(step) is int else naming.step_in(os.path.basename(os.path.normpath(path)))
    return Checkpoint(
        step or 0, path, f"{found.digest:08x}", found.is_verified or is_prefix, step is not None
    )


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []


def _of_tensorflow(folder: str) -> list[Checkpoint | None] | None:
    """Those that its `checkpoint` file names, ending with the one that it calls the latest."""
    state = os.path.join(folder, "checkpoint")
    if not os.path.isfile(state):
        return None
    with open(state, encoding="utf-8-sig") as file:
        text = file.read(1 << 24)
    keys = ("all_model_checkpoint_paths", "model_checkpoint_path")
    every, last = (re.findall(rf'(?m)^\s*{key}\s*:\s*"(.+)"', text) for key in keys)
    if not last:
        return None

    def own(prefix: str) -> str:
        """An absolute path would lead a copied folder back to the original."""
        parts = re.split(r"[/\\]+(?![0-7]{3})", prefix)
        is_inside = parts[0] and ":" not in parts[0] and ".." not in parts
        escaped = os.path.join(*parts) if is_inside else parts[-1]
        name = re.sub(rb"\\([0-3][0-7]{2})", lambda m: bytes([int(m[1], 8)]), escaped.encode())
        return os.path.join(folder, os.fsdecode(name))

    paths = [*(path for path in map(own, every) if path != own(last[0])), own(last[0])]
    return list(map(_examined, paths))


def _name(checkpoint: Checkpoint) -> str:
    return os.path.basename(checkpoint.path)


def _candidates(folder: str) -> list[Checkpoint]:
    names = [name for name in sorted(_names(folder)) if not naming.is_ruled_out(name)]
    # Our own formats hold their step, whatever they are called.
    names = [
        n for n in names if naming.step_in(n) is not None or n.endswith((".safetensors", ".skops"))
    ]
    found = (_examined(os.path.join(folder, name)) for name in names)
    return [each for each in found if each and each.has_step]


def find(model_dir: PathLike) -> list[Checkpoint]:
    """One for each step, oldest first. Of several kinds of name, the likeliest alone counts."""
    folder = os.fspath(model_dir)
    if (named := _of_tensorflow(folder)) is not None:
        return [each for each in named if each]
    # Lightning keeps them one level down.
    found = _candidates(folder)
    found += (
        _candidates(inner) if os.path.isdir(inner := os.path.join(folder, "checkpoints")) else []
    )
    standings = [
        naming.standing(_name(each), each.is_verified and os.path.isdir(each.path))
        for each in found
    ]
    best = max(standings, default=(False, False, False))
    found = [each for each, standing in zip(found, standings, strict=True) if standing == best]
    if not best[2] and len(families := {naming.family(_name(each)) for each in found}) > 1:
        raise ValueError(
            f"{folder} holds the checkpoints of several models ({', '.join(sorted(families))}); "
            "keep one model in a folder, or pass checkpoint_path"
        )
    found.sort(key=lambda each: (each.global_step, naming.preference(_name(each))))
    return list({each.global_step: each for each in found}.values())


def latest(model_dir: PathLike) -> Checkpoint | None:
    found = _of_tensorflow(os.fspath(model_dir)) or find(model_dir)
    return found[-1] if found else None


def exists(path: str) -> bool:
    return _examined(path) is not None


def at(path: str) -> Checkpoint:
    """The checkpoint that the caller named."""
    if found := _examined(path):
        return found
    if os.path.exists(path):
        raise ValueError(f"{path} is not a whole checkpoint: it is half-written, damaged or empty")
    raise ValueError(f"there is no checkpoint at {path}")


def deleted(model_dir: PathLike) -> list[Checkpoint]:
    """Those that `save_checkpoint` removed."""
    records = read_records(os.path.join(model_dir, JOURNAL), FORMAT_VERSION)
    return [Checkpoint(r["global_step"], os.path.join(model_dir, r["checkpoint"])) for r in records]


def absence(model_dir: PathLike) -> str:
    names = sorted(_names(os.fspath(model_dir)))
    held = f", only {', '.join(names[:5])}{', ...' * (len(names) > 5)}" if names else ""
    return f"{os.fspath(model_dir)} holds no whole checkpoint with a step in its name{held}"


def none_found(model_dir: PathLike) -> ValueError:
    from sklearn.exceptions import NotFittedError

    error: ValueError = NotFittedError(
        f"{absence(model_dir)}; save one with save_checkpoint, or leave out model_dir to score the "
        "model as it is"
    )
    return error


def list_checkpoints(model_dir: PathLike) -> list[str]:
    """The paths of the whole checkpoints in a folder, from the earliest step to the latest."""
    return [each.path for each in find(model_dir)]


def latest_checkpoint(model_dir: PathLike) -> str | None:
    """The path of the whole checkpoint with the highest step, or `None` if there is none."""
    found = latest(model_dir)
    return None if found is None else found.path
