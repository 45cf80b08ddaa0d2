"""Writes checkpoints, in formats that hold no code."""

import json
import math
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from evaluable._checks import extra, whole_number
from evaluable.data.columns import library_of
from evaluable.learners.learner import Learner, require_fitted
from evaluable.libraries import pytorch
from evaluable.storage.checkpoints import FORMAT_VERSION, JOURNAL
from evaluable.storage.files import PARTIAL, PathLike, append_record, replacing
from evaluable.storage.probing import MARK, probe

_OWN_NAME = r"model-(\d+)\.(?:safetensors|skops)"
_ABANDONED_AFTER_SECONDS = 3600
_MAX_ZIP_COMMENT = 65_000


class _Saved(NamedTuple):
    """A file that `save_checkpoint` wrote. These tuples sort in the order of writing."""

    saved_at: float
    step: int
    name: str


def save_checkpoint(
    model_dir: PathLike, model: Any, global_step: int, *, keep_last: int | None = None
) -> str:
    """Saves a model as `model-<global_step>.safetensors` or `.skops`, in one atomic write.

    Args:
        model_dir: The folder, which is created if it is missing.
        model: Anything with `state_dict()`, a dict of arrays or tensors, a fitted scikit-learn
            style estimator, or a trained `Learner`.
        global_step: How many steps the model has trained. An earlier save of that step is replaced.
        keep_last: How many checkpoints to keep, among those up to this step that this function
            wrote. Higher steps, left by an earlier run, are not removed. By default all are kept.

    Returns:
        The path of the file.

    Raises:
        TypeError: If the model is none of these, or cannot be stored without code.
        ValueError: If the model is not fitted, or `global_step` or `keep_last` is out of range.
        ImportError: If safetensors or skops is needed and not installed.

    Example:
        >>> import evaluable as ev
        >>> ev.save_checkpoint("run", {"slope": [1.5]}, global_step=100)
        'run/model-100.safetensors'
        >>> path = ev.save_checkpoint("run", {"slope": [2.0]}, global_step=200, keep_last=1)
        >>> ev.list_checkpoints("run")
        ['run/model-200.safetensors']
    """
    step = whole_number(global_step, "global_step", 0)
    keep = None if keep_last is None else whole_number(keep_last, "keep_last")
    folder = os.fspath(model_dir)
    earlier = _saved_in(folder)
    # The order of saving must survive a clock that is behind the last writer's.
    saved_at = max([time.time(), *(math.nextafter(each.saved_at, math.inf) for each in earlier)])
    facts: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "global_step": step,
        "saved_at": saved_at,
    }
    if keep is not None:
        facts["keep_last"] = keep
    if isinstance(model, Learner):
        fitted = require_fitted(model)
        if fitted.offset_keyword:
            raise TypeError(f"{model.id} needs an offset, which a checkpoint cannot supply")
        facts["positive"] = np.asarray(fitted.positive).item()
        known: Any = getattr(fitted.estimator, "classes_", None)
        if fitted.labels is not None and not np.array_equal(fitted.labels, known):
            facts["classes"] = fitted.labels.tolist()
        model = fitted.estimator
    is_weights = isinstance(model, Mapping) or hasattr(model, "state_dict")
    if not (is_weights or hasattr(model, "predict")) or isinstance(model, type):
        raise TypeError(
            "a checkpoint holds a model with state_dict(), a dict of arrays or an estimator, not "
            f"{model!r}"
        )
    path = os.path.join(model_dir, f"model-{step}.{'safetensors' if is_weights else 'skops'}")
    save = _save_weights if is_weights else _save_estimator
    with replacing(path) as temporary:
        save(model, temporary, json.dumps(facts))
    _remove_abandoned(folder)
    others = [each for each in earlier if each.name != os.path.basename(path)]
    for each in _surplus(others, step, keep):
        if each.step != step:
            fields = {"checkpoint": each.name, "saved_at": each.saved_at}
            fields["format_version"] = FORMAT_VERSION
            append_record(os.path.join(folder, JOURNAL), each.step, fields)
        with suppress(FileNotFoundError):
            os.remove(os.path.join(folder, each.name))
    return path


def _save_weights(model: Any, path: str, facts: str) -> None:
    weights = model if isinstance(model, Mapping) else pytorch.unwrapped(model).state_dict()
    for name, value in weights.items():
        is_array = library_of(value) == "torch" or np.asarray(value).dtype.kind in "biuf"
        if not isinstance(name, str) or not is_array:
            raise TypeError(
                f"weights are arrays under string keys, but {name!r} holds a {type(value).__name__}"
            )
    if not any(library_of(value) == "torch" for value in weights.values()):
        arrays = {name: np.asarray(value, order="C") for name, value in weights.items()}
        extra("safetensors.numpy").save_file(arrays, path, {MARK: facts})
        return
    writer = extra("safetensors.torch")
    tensors = {}
    storages = set()
    for name, value in weights.items():
        array = value if library_of(value) == "torch" else np.asarray(value)
        tensor = pytorch.moved(array, "cpu").detach().contiguous()
        # The format has no tied weights, so each name gets its own copy.
        storage = tensor.untyped_storage().data_ptr()
        tensors[name] = tensor.clone() if storage in storages else tensor
        storages.add(storage)
    writer.save_file(tensors, path, {MARK: facts, "format": "pt"})


def _save_estimator(model: Any, path: str, facts: str) -> None:
    import zipfile

    from sklearn.base import BaseEstimator
    from sklearn.utils.validation import check_is_fitted

    skops = extra("skops.io")
    if isinstance(model, BaseEstimator):
        check_is_fitted(model)
    try:
        skops.dump(model, path)
        # skops writes some things, such as lambdas, that it cannot read.
        skops.load(path, trusted=skops.get_untrusted_types(file=path))
    except OSError:
        raise
    except Exception as error:
        raise TypeError(f"skops cannot store this {type(model).__name__}: {error}") from error
    if len(facts) > _MAX_ZIP_COMMENT:
        raise ValueError("the labels of this learner take more room than a checkpoint has for them")
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = f"{MARK} {facts}".encode()


def _saved_in(folder: str) -> list[_Saved]:
    """Returns the files in the folder that `save_checkpoint` wrote."""
    saved = []
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        if own := re.fullmatch(_OWN_NAME, name):
            found = None
            # Another user's file is not ours to remove.
            with suppress(PermissionError):
                found = probe(os.path.join(folder, name))
            if found and found.facts.get("global_step") == int(own[1]):
                saved.append(_Saved(found.saved_at or 0.0, int(own[1]), name))
    return saved


def _surplus(earlier: list[_Saved], step: int, keep: int | None) -> list[_Saved]:
    """Returns the files that a new save of this step replaces, or that exceed `keep`."""
    replaced = [each for each in earlier if each.step == step]
    if keep is None:
        return replaced
    # Going back in time, the steps of this run decrease. Any other lower step is an earlier run's.
    this_run = []
    earlier_runs = []
    lowest = step
    for each in sorted(earlier, reverse=True):
        if each.step < lowest:
            this_run.append(each)
            lowest = each.step
        elif each.step < step:
            earlier_runs.append(each)
    return replaced + sorted([*this_run, *earlier_runs][keep - 1 :])


def _remove_abandoned(folder: str) -> None:
    """Removes the old temporary files of writers that were killed."""
    for name in os.listdir(folder):
        if re.fullmatch(rf"\.{_OWN_NAME}\.\w+{PARTIAL}", name):
            path = os.path.join(folder, name)
            with suppress(FileNotFoundError):
                if time.time() - os.path.getmtime(path) > _ABANDONED_AFTER_SECONDS:
                    os.remove(path)
