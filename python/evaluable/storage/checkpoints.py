"""Finds the complete checkpoints in a folder, whichever library wrote them."""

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
# The file in which `save_checkpoint` records what `keep_last` has removed.
JOURNAL = "deleted_checkpoints.jsonl"
# Copying a folder gives its files times in any order, but usually within this many seconds.
_COPY_SECONDS = 60


class Checkpoint(NamedTuple):
    """A checkpoint that is not known to be incomplete.

    Attributes:
        global_step: The step stored inside it, or else the step in its name, or else 0.
        path: The path of the file or folder, or a TensorFlow prefix.
        digest: A quick digest of its files; see `Probe`.
        is_verified: Whether its format proves that it is complete.
        has_step: Whether its step is known.
        saved_at: When `save_checkpoint` wrote it, or `None` for another library's file.
        is_rolling: Whether it was saved with `keep_last`. The last save of such a run is the
            latest checkpoint, whatever its step.
    """

    global_step: int
    path: str
    digest: str | None = None
    is_verified: bool = False
    has_step: bool = True
    saved_at: float | None = None
    is_rolling: bool = False


def shards_of(prefix: str) -> list[str]:
    """Returns the data files of a TensorFlow checkpoint, or none unless all are there."""
    if os.path.exists(only := f"{prefix}.data-00000-of-00001"):
        return [only]
    folder, name = os.path.split(prefix)
    shards = [n for n in _list_folder(folder or ".") if n.startswith(f"{name}.data-")]
    counts = {shard.rpartition("-of-")[2].lstrip("0") for shard in shards}
    return [os.path.join(folder, shard) for shard in shards] if counts == {str(len(shards))} else []


def _examine(path: str) -> Checkpoint | None:
    """Returns the checkpoint at `path`, or `None` if it is missing or incomplete."""
    is_prefix = not os.path.exists(path)
    # TensorFlow writes the index after the data.
    if is_prefix and not (os.path.exists(f"{path}.index") and shards_of(path)):
        return None
    if (found := probe(f"{path}.index" if is_prefix else path)) is None:
        return None
    step = found.facts.get("global_step")
    if type(step) is not int:
        step = checkpoint_names.step_in(os.path.basename(os.path.normpath(path)))
    return Checkpoint(
        global_step=step or 0,
        path=path,
        digest=f"{found.digest:08x}",
        is_verified=found.is_verified or is_prefix,
        has_step=step is not None,
        saved_at=found.saved_at,
        is_rolling="keep_last" in found.facts,
    )


def _list_folder(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []


def _tensorflow_checkpoints(folder: str) -> list[Checkpoint | None] | None:
    """Returns the checkpoints that TensorFlow's `checkpoint` file lists, with its latest last.

    An entry is `None` if its files are incomplete. Without such a file, the result is `None`.
    """
    state = os.path.join(folder, "checkpoint")
    if not os.path.isfile(state):
        return None
    with open(state, encoding="utf-8-sig") as file:
        text = file.read(1 << 24)
    keys = ("all_model_checkpoint_paths", "model_checkpoint_path")
    every, last = (re.findall(rf'(?m)^\s*{key}\s*:\s*"(.+)"', text) for key in keys)
    if not last:
        return None

    def local_path(prefix: str) -> str:
        """Returns the prefix inside `folder`, so that a copy never leads to the original."""
        # A backslash before three octal digits is an escaped byte, not a separator.
        parts = re.split(r"[/\\]+(?![0-7]{3})", prefix)
        is_inside = parts[0] and ":" not in parts[0] and ".." not in parts
        escaped = os.path.join(*parts) if is_inside else parts[-1]
        name = re.sub(rb"\\([0-3][0-7]{2})", lambda m: bytes([int(m[1], 8)]), escaped.encode())
        return os.path.join(folder, os.fsdecode(name))

    latest_path = local_path(last[0])
    earlier_paths = [path for path in map(local_path, every) if path != latest_path]
    return [_examine(path) for path in [*earlier_paths, latest_path]]


def _file_name(checkpoint: Checkpoint) -> str:
    return os.path.basename(checkpoint.path)


def _candidates(folder: str) -> list[Checkpoint]:
    """Returns every entry of the folder that could be a checkpoint and has a step."""
    found = []
    for name in sorted(_list_folder(folder)):
        if checkpoint_names.is_ruled_out(name):
            continue
        # Files from `save_checkpoint` hold their step, whatever they are called.
        may_hold_step = name.endswith((".safetensors", ".skops"))
        if may_hold_step or checkpoint_names.step_in(name) is not None:
            checkpoint = _examine(os.path.join(folder, name))
            if checkpoint and checkpoint.has_step:
                found.append(checkpoint)
    return found


def find(model_dir: PathLike) -> list[Checkpoint]:
    """Returns the checkpoints in a folder, from the lowest step to the highest.

    If the folder has several kinds of file, only the kind that is most likely a model counts.
    """
    folder = os.fspath(model_dir)
    if (listed := _tensorflow_checkpoints(folder)) is not None:
        return [each for each in listed if each]
    found = _candidates(folder)
    # Lightning keeps its checkpoints one level down.
    if os.path.isdir(subfolder := os.path.join(folder, "checkpoints")):
        found += _candidates(subfolder)
    if not found:
        return []

    plausibility = {
        each: checkpoint_names.plausibility(
            _file_name(each), is_verified_folder=each.is_verified and os.path.isdir(each.path)
        )
        for each in found
    }
    best = max(plausibility.values())
    found = [each for each in found if plausibility[each] == best]
    families = {checkpoint_names.family(_file_name(each)) for each in found}
    if not best.has_usual_name and len(families) > 1:
        raise ValueError(
            f"{folder} holds the checkpoints of several models ({', '.join(sorted(families))}); "
            "keep one model in a folder, or pass checkpoint_path to evaluate"
        )

    # Of the files of one step, keep those in the preferred version and format.
    positions = _positions(found)
    preference = {each: checkpoint_names.preference(_file_name(each)) for each in found}
    found.sort(key=lambda each: (positions[each], preference[each]))
    best_preference = {positions[each]: preference[each] for each in found}
    return [each for each in found if preference[each] == best_preference[positions[each]]]


def _positions(found: list[Checkpoint]) -> dict[Checkpoint, tuple[int, int]]:
    """Returns each checkpoint's `(epoch, step)`, since steps may restart in each epoch."""
    epochs = {each: checkpoint_names.epoch_in(_file_name(each)) for each in found}
    have_epochs = None not in epochs.values()
    return {each: ((epochs[each] or 0) if have_epochs else 0, each.global_step) for each in found}


def last_saved(found: list[Checkpoint]) -> Checkpoint:
    """Returns the one that `save_checkpoint` wrote last, or else the last in the list."""
    if found[-1].saved_at is None:
        return found[-1]
    return max(reversed(found), key=lambda each: each.saved_at or 0.0)


def latest(model_dir: PathLike, by: str | None = None) -> Checkpoint | None:
    """Returns the latest checkpoint, as `latest_checkpoint` describes, or `None`.

    Unlike there, `by="saved"` falls back on the highest step if the files record no order.
    """
    folder = os.fspath(model_dir)
    if by != "step" and (named := _tensorflow_checkpoints(folder)) is not None:
        return named[-1]
    if not (found := find(folder)):
        return None
    highest = found[-1]
    saved = last_saved(found)
    if by is None and saved != highest and not saved.is_rolling:
        raise ValueError(
            f"either could be the latest in {folder}: {_file_name(highest)} has the highest "
            f"step, but {_file_name(saved)} was saved after it, as by a run that began again. Pass "
            "checkpoint_path=latest_checkpoint(model_dir, by='saved') or by='step', or move the "
            "earlier run's files away"
        )
    positions = _positions(found)
    chosen = max(found, key=positions.__getitem__) if by == "step" else saved
    if (
        len(tied := [_file_name(each) for each in found if positions[each] == positions[chosen]])
        > 1
    ):
        raise ValueError(
            f"any of {', '.join(tied)} could be the latest in {folder}, as they have the same "
            "step; pass checkpoint_path to evaluate, or move the others away"
        )
    if by != "step" and chosen.saved_at is None:
        _warn_of_newer(chosen, found)
    return chosen


def _warn_of_newer(chosen: Checkpoint, found: list[Checkpoint]) -> None:
    """Warns if another file is much newer. File times never decide, as copying changes them."""
    with suppress(FileNotFoundError):
        newest = max(found, key=lambda each: os.path.getmtime(each.path))
        if os.path.getmtime(newest.path) - os.path.getmtime(chosen.path) > _COPY_SECONDS:
            warnings.warn(
                f"{chosen.path} is taken as the latest for its step, but {_file_name(newest)} is "
                "newer. If training began again, move the earlier run's files away; or else pass "
                "checkpoint_path=latest_checkpoint(model_dir, by='step')",
                stacklevel=4,
            )


def _require_order_of_saving(folder: str) -> None:
    found = find(folder)
    if len(found) > 1 and found[-1].saved_at is None and _tensorflow_checkpoints(folder) is None:
        raise ValueError(
            f"the files in {folder} do not record which was saved last, as those of "
            "save_checkpoint do; pass by='step', or choose among list_checkpoints(model_dir)"
        )


def exists(path: str) -> bool:
    """Returns whether there is a checkpoint at `path` that is not known to be incomplete."""
    return _examine(path) is not None


def at(path: str) -> Checkpoint:
    """Returns the checkpoint at `path`, or raises `ValueError` if it is missing or incomplete."""
    if found := _examine(path):
        return found
    if os.path.exists(path):
        raise ValueError(f"{path} is not a whole checkpoint: it is half-written, damaged or empty")
    raise ValueError(f"there is no checkpoint at {path}")


def deleted(model_dir: PathLike) -> list[Checkpoint]:
    """Returns the checkpoints that `save_checkpoint` has removed because of `keep_last`."""
    records = read_records(os.path.join(model_dir, JOURNAL), FORMAT_VERSION)
    return [
        Checkpoint(
            record["global_step"],
            os.path.join(model_dir, record["checkpoint"]),
            saved_at=record.get("saved_at"),
        )
        for record in records
    ]


def describe_absence(model_dir: PathLike) -> str:
    """Returns a message that the folder has no checkpoint, and what it holds instead."""
    folder = os.fspath(model_dir)
    message = f"{folder} holds no whole checkpoint with a step in its name"
    if names := sorted(_list_folder(folder)):
        message += f", only {', '.join(names[:5])}"
    if len(names) > 5:
        message += ", ..."
    return message


def not_found_error(model_dir: PathLike) -> ValueError:
    """Returns scikit-learn's `NotFittedError` for a folder that has no checkpoint."""
    from sklearn.exceptions import NotFittedError

    error: ValueError = NotFittedError(
        f"{describe_absence(model_dir)}; save one with save_checkpoint, or leave out model_dir "
        "and call evaluate to score the model as it is"
    )
    return error


def list_checkpoints(model_dir: PathLike) -> list[str]:
    """Lists the complete checkpoints in a folder, whichever library wrote them.

    Args:
        model_dir: The folder. One that does not exist has no checkpoints.

    Returns:
        The paths of the checkpoints, from the lowest step to the highest.

    Raises:
        ValueError: If the folder holds the checkpoints of several models.

    Example:
        >>> import evaluable as ev
        >>> for step in (1000, 200):
        ...     path = ev.save_checkpoint("run", {"slope": [2.0]}, step)
        >>> ev.list_checkpoints("run")
        ['run/model-200.safetensors', 'run/model-1000.safetensors']
    """
    return [each.path for each in find(model_dir)]


def latest_checkpoint(
    model_dir: PathLike, *, by: Literal["step", "saved"] | None = None
) -> str | None:
    """Finds the latest complete checkpoint in a folder.

    Args:
        model_dir: The folder.
        by: What "latest" means if `save_checkpoint` wrote a lower step after a higher one, as a
            restarted run does. "step" takes the highest step, and "saved" takes the last save. If
            the last save used `keep_last`, it is the latest by default.

    Returns:
        The path of the checkpoint, or `None` if there is none.

    Raises:
        ValueError: If the highest step is not the last save and `by` is not given, if several
            files could be meant, or if `by="saved"` is used on another library's files, which do
            not record their order.

    Example:
        >>> import evaluable as ev
        >>> for step in (100, 200):
        ...     path = ev.save_checkpoint("restarted", {"slope": [2.0]}, step)
        >>> ev.latest_checkpoint("restarted")
        'restarted/model-200.safetensors'
        >>> path = ev.save_checkpoint("restarted", {"slope": [1.0]}, 50)
        >>> ev.latest_checkpoint("restarted", by="saved")
        'restarted/model-50.safetensors'
    """
    if by == "saved":
        _require_order_of_saving(os.fspath(model_dir))
    found = latest(model_dir, None if by is None else one_of(by, ("step", "saved"), "by"))
    return None if found is None else found.path
