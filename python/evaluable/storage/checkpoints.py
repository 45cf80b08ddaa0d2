"""Finds the whole checkpoints in a folder, whoever wrote them."""

import os
import re
import warnings
from contextlib import suppress
from typing import Literal, NamedTuple

from evaluable._checks import one_of
from evaluable.storage import checkpoint_names
from evaluable.storage.files import PathLike, read_records
from evaluable.storage.probing import probe

FORMAT_VERSION = 1
# `save_checkpoint` notes here what `keep_last` removed.
JOURNAL = "deleted_checkpoints.jsonl"
# Copying a folder gives its files times in any order, but usually within this many seconds.
_SECONDS_OF_A_COPY = 60


class Checkpoint(NamedTuple):
    """One that is not known to be cut short. See `Probe` for what its files show."""

    global_step: int
    path: str
    digest: str | None = None
    is_verified: bool = False
    has_step: bool = True
    saved_at: float | None = None
    # Saved with `keep_last`, and so by a run whose last save is its latest.
    is_rolling: bool = False


def shards_of(prefix: str) -> list[str]:
    """Returns the data files of a TensorFlow checkpoint, or none unless all are there."""
    if os.path.exists(only := f"{prefix}.data-00000-of-00001"):
        return [only]
    folder, name = os.path.split(prefix)
    shards = [n for n in _names(folder or ".") if n.startswith(f"{name}.data-")]
    counts = {shard.rpartition("-of-")[2].lstrip("0") for shard in shards}
    return [os.path.join(folder, shard) for shard in shards] if counts == {str(len(shards))} else []


def _examined(path: str) -> Checkpoint | None:
    """Its step is the one inside it, or else the one in its name."""
    is_prefix = not os.path.exists(path)
    # TensorFlow writes the index after the data.
    if is_prefix and not (os.path.exists(f"{path}.index") and shards_of(path)):
        return None
    if (found := probe(f"{path}.index" if is_prefix else path)) is None:
        return None
    step = found.facts.get("global_step")
    step = (
        step
        if type(step) is int
        else checkpoint_names.step_in(os.path.basename(os.path.normpath(path)))
    )
    is_verified = found.is_verified or is_prefix
    return Checkpoint(
        step or 0,
        path,
        f"{found.digest:08x}",
        is_verified,
        step is not None,
        found.saved_at,
        "keep_last" in found.facts,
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
    names = [name for name in sorted(_names(folder)) if not checkpoint_names.is_ruled_out(name)]
    # Our own formats hold their step, whatever they are called.
    names = [
        n
        for n in names
        if checkpoint_names.step_in(n) is not None or n.endswith((".safetensors", ".skops"))
    ]
    found = (_examined(os.path.join(folder, name)) for name in names)
    return [each for each in found if each and each.has_step]


def find(model_dir: PathLike) -> list[Checkpoint]:
    """By step. Of several kinds of name, the likeliest alone counts."""
    folder = os.fspath(model_dir)
    if (named := _of_tensorflow(folder)) is not None:
        return [each for each in named if each]
    # Lightning keeps them one level down.
    found = _candidates(folder)
    found += (
        _candidates(inner) if os.path.isdir(inner := os.path.join(folder, "checkpoints")) else []
    )
    standings = [
        checkpoint_names.standing(_name(each), each.is_verified and os.path.isdir(each.path))
        for each in found
    ]
    best = max(standings, default=(False, False, False))
    found = [each for each, standing in zip(found, standings, strict=True) if standing == best]
    if (
        not best[2]
        and len(families := {checkpoint_names.family(_name(each)) for each in found}) > 1
    ):
        raise ValueError(
            f"{folder} holds the checkpoints of several models ({', '.join(sorted(families))}); "
            "keep one model in a folder, or pass checkpoint_path"
        )
    places = _places(found)
    found.sort(key=lambda each: (places[each], checkpoint_names.preference(_name(each))))
    preferred = {places[each]: checkpoint_names.preference(_name(each)) for each in found}
    return [
        each
        for each in found
        if checkpoint_names.preference(_name(each)) == preferred[places[each]]
    ]


def _places(found: list[Checkpoint]) -> dict[Checkpoint, tuple[int, int]]:
    """Returns the epoch and step of each. Steps may start again with each epoch that is named."""
    epochs = {each: checkpoint_names.epoch_in(_name(each)) for each in found}
    have_epochs = None not in epochs.values()
    return {each: ((epochs[each] or 0) if have_epochs else 0, each.global_step) for each in found}


def last_saved(found: list[Checkpoint]) -> Checkpoint:
    """Returns the last of these, unless `save_checkpoint` wrote it and then another of them."""
    if found[-1].saved_at is None:
        return found[-1]
    return max(reversed(found), key=lambda each: each.saved_at or 0.0)


def latest(model_dir: PathLike, by: str | None = None) -> Checkpoint | None:
    """See `latest_checkpoint`. Here "saved" takes the highest step where no order is recorded."""
    folder = os.fspath(model_dir)
    if by != "step" and (named := _of_tensorflow(folder)) is not None:
        return named[-1]
    if not (found := find(folder)):
        return None
    highest, saved = found[-1], last_saved(found)
    if by is None and saved != highest and not saved.is_rolling:
        raise ValueError(
            f"either could be the latest in {folder}: {_name(highest)} has the highest step, but "
            f"{_name(saved)} was saved after it, as by a run that began again. Pass "
            "checkpoint_path=latest_checkpoint(model_dir, by='saved') or by='step', or move the "
            "earlier run's files away"
        )
    places = _places(found)
    chosen = max(found, key=places.__getitem__) if by == "step" else saved
    if len(tied := [_name(each) for each in found if places[each] == places[chosen]]) > 1:
        raise ValueError(
            f"any of {', '.join(tied)} could be the latest in {folder}, as they have the same "
            "step; pass checkpoint_path"
        )
    if by != "step" and chosen.saved_at is None:
        _warn_of_newer(chosen, found)
    return chosen


def _warn_of_newer(chosen: Checkpoint, found: list[Checkpoint]) -> None:
    """File times do not survive a copy, so they never choose. They can only raise a doubt."""
    with suppress(FileNotFoundError):
        newest = max(found, key=lambda each: os.path.getmtime(each.path))
        if os.path.getmtime(newest.path) - os.path.getmtime(chosen.path) > _SECONDS_OF_A_COPY:
            warnings.warn(
                f"{chosen.path} is taken as the latest for its step, but {_name(newest)} is newer. "
                "If training began again, move the earlier run's files away; or else pass "
                "checkpoint_path=latest_checkpoint(model_dir, by='step')",
                stacklevel=4,
            )


def _require_order_of_saving(folder: str) -> None:
    found = find(folder)
    if len(found) > 1 and found[-1].saved_at is None and _of_tensorflow(folder) is None:
        raise ValueError(
            f"the files in {folder} do not record which was saved last, as those of "
            "save_checkpoint do; pass by='step', or choose among list_checkpoints(model_dir)"
        )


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
    return [
        Checkpoint(
            record["global_step"],
            os.path.join(model_dir, record["checkpoint"]),
            saved_at=record.get("saved_at"),
        )
        for record in records
    ]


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
    """Returns the paths of the whole checkpoints in a folder, from the lowest step to the highest.

    Raises:
        ValueError: If the folder holds the checkpoints of several models.
    """
    return [each.path for each in find(model_dir)]


def latest_checkpoint(
    model_dir: PathLike, *, by: Literal["step", "saved"] | None = None
) -> str | None:
    """Returns the path of the latest whole checkpoint, or `None` if there is none.

    Args:
        model_dir: The folder.
        by: Settles it where `save_checkpoint` wrote a lower step after a higher one: "step" takes
            the highest step, and "saved" the one that was written last. One that was written last
            with `keep_last` is the latest by default.

    Raises:
        ValueError: If those two differ and `by` is not given, if several files could be meant, or
            for "saved" among other libraries' files, which do not record their order.
    """
    if by == "saved":
        _require_order_of_saving(os.fspath(model_dir))
    found = latest(model_dir, None if by is None else one_of(by, ("step", "saved"), "by"))
    return None if found is None else found.path
