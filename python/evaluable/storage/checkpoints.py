"""Finds the whole checkpoints in a folder, whoever wrote them."""

import os
import re
from typing import NamedTuple

from evaluable.storage.files import PathLike, read_records
from evaluable.storage.probing import probe

FORMAT_VERSION = 1
# `save_checkpoint` notes here what `keep_last` removed.
JOURNAL = "deleted_checkpoints.jsonl"

_USUAL = r"model|checkpoint|ckpt|chkpt|weights|global_step|step|epoch|iter|iteration"
_SUFFIXES = "safetensors|skops|pt|pth|ckpt|bin|pkl|pickle|joblib|npz|npy|h5|keras|onnx|msgpack|ubj"
_NOT_A_MODEL = (
    r"(?i)^(\.|~|tmp|optim|scheduler|scaler|rng|events\.)|-of-\d|~$"
    r"|\.(tmp|temp|part|partial|incomplete|lock|bak|log|crdownload)\b"
)


class Checkpoint(NamedTuple):
    """One that is not known to be cut short. See `Probe` for `digest` and `is_verified`."""

    global_step: int
    path: str
    digest: str | None = None
    is_verified: bool = False
    has_step: bool = True


def _step_in(name: str) -> int | None:
    stem = re.sub(r"(?:\.[A-Za-z]\w*)+$", "", name)
    found = re.search(r"(?i)(?<![a-z])step[-_=]?(\d{1,18})(?!\d)", stem)
    found = found or re.search(rf"(?:[-_]|^|^(?:{_USUAL}))(\d{{1,18}})$", stem)
    return int(found[1]) if found else None


def _looks_like_one(entry: os.DirEntry[str]) -> bool:
    if re.search(_NOT_A_MODEL, entry.name):
        return False
    if re.fullmatch(rf"(?:{_USUAL})(?:\.ckpt)?[-_=]?\d+(?:\.(?!index|meta)\w+)?", entry.name):
        return True
    return bool(re.search(rf"\.(?:{_SUFFIXES})$", entry.name))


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
    step = step if type(step) is int else _step_in(os.path.basename(os.path.normpath(path)))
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


def _one_of_step(rivals: list[Checkpoint]) -> Checkpoint:
    """Of files of one step, the usual name wins, then the later version, then the safer format."""

    def family(each: Checkpoint) -> str:
        return re.sub(r"(-v\d+)?(\.[A-Za-z]\w*)*$", "", os.path.basename(each.path))

    def rank(each: Checkpoint) -> tuple[int, bool, bool]:
        version = re.search(r"-v(\d+)\.\w+$", each.path)
        return (
            int(version[1]) if version else 0,
            each.path.endswith((".safetensors", ".skops")),
            not each.path.endswith((".json", ".yaml", ".txt")),
        )

    usual = [each for each in rivals if re.match(rf"(?:{_USUAL})[-_=]?\d", family(each))] or rivals
    if len(set(map(family, usual))) > 1:
        raise ValueError(
            f"{' and '.join(sorted(each.path for each in usual))} are of one step; keep one model "
            "in a folder, or pass checkpoint_path"
        )
    return max(usual, key=rank)


def find(model_dir: PathLike) -> list[Checkpoint]:
    """One for each step, oldest first."""
    folder = os.fspath(model_dir)
    if (named := _of_tensorflow(folder)) is not None:
        return [each for each in named if each]
    by_step: dict[int, list[Checkpoint]] = {}
    if not os.path.exists(folder):
        return []
    with os.scandir(folder) as entries:
        paths = sorted(entry.path for entry in entries if _looks_like_one(entry))
    for each in map(_examined, paths):
        if each and each.has_step:
            by_step.setdefault(each.global_step, []).append(each)
    # Lightning's place for them.
    if not by_step and os.path.isdir(inner := os.path.join(folder, "checkpoints")):
        return find(inner)
    return [_one_of_step(by_step[step]) for step in sorted(by_step)]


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


def none_found(model_dir: PathLike) -> ValueError:
    from sklearn.exceptions import NotFittedError

    error: ValueError = NotFittedError(
        f"there is no whole checkpoint with a step in its name in {os.fspath(model_dir)}; save one "
        "with save_checkpoint, or leave out model_dir to score the model as it is"
    )
    return error


def list_checkpoints(model_dir: PathLike) -> list[str]:
    """The paths of the whole checkpoints in a folder, from the earliest step to the latest."""
    return [each.path for each in find(model_dir)]


def latest_checkpoint(model_dir: PathLike) -> str | None:
    """The path of the whole checkpoint with the highest step, or `None` if there is none."""
    found = latest(model_dir)
    return None if found is None else found.path
