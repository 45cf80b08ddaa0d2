"""Loads a model from a checkpoint. No code in a file runs unless the caller's `load` runs it."""

import copy
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from evaluable._checks import extra
from evaluable.learners.learner import Learner
from evaluable.libraries import pytorch
from evaluable.libraries.registry import parts_of
from evaluable.models.fitted import FittedModel, knows_only_numbers
from evaluable.storage import checkpoints
from evaluable.storage.checkpoints import FORMAT_VERSION, Checkpoint
from evaluable.storage.files import PathLike, require_version
from evaluable.storage.probing import probe, weight_files
from evaluable.storage.trusted_types import load_estimator

# Where training loops put the weights in a larger dict.
_WEIGHT_KEYS = ("state_dict", "model_state_dict", "model_state", "model")


def load_checkpoint(path: PathLike, model: Any = None, *, trusted: Iterable[str] = ()) -> Any:
    """Loads a safetensors or skops checkpoint, without running code from the file.

    Args:
        path: The path of a file, or of a Hugging Face folder.
        model: For a file of weights, the model to load them into a copy of. For a stored
            estimator, an estimator whose classes the file is allowed to use.
        trusted: The full names of further classes and functions that an estimator may use.

    Returns:
        The stored estimator, or a copy of `model` with the stored weights. Without `model`,
        weights come as a dict of NumPy arrays.

    Raises:
        ValueError: If the checkpoint is missing, incomplete or in another format, if its weights
            do not fit `model`, or if it uses classes that are not trusted.
        ImportError: If safetensors or skops is needed and not installed.

    Example:
        >>> import evaluable as ev
        >>> path = ev.save_checkpoint("run", {"slope": [2.0, 3.0]}, global_step=100)
        >>> ev.load_checkpoint(path)
        {'slope': array([2., 3.])}
    """
    path = checkpoints.at(os.fspath(path)).path
    _read_facts(path)  # This refuses a file from a later version.
    if path.endswith(".skops"):
        estimator = model.specification.estimator if isinstance(model, Learner) else model
        return load_estimator(path, trusted, parts_of(estimator))
    files = weight_files(path) if os.path.isdir(path) else [path]
    files = [file for file in files if file.endswith(".safetensors")]
    if not files or any(os.path.basename(file).startswith("adapter_") for file in files):
        raise ValueError(
            f"{path} is not a safetensors or skops model, and other formats can run code; if you "
            "trust it, pass a function that reads it, such as Evaluator(..., load=torch.load)"
        )
    if (
        os.path.isdir(path)
        and pytorch.is_module(model)
        and hasattr(pytorch.unwrapped(model), "from_pretrained")
        and hasattr(pytorch.unwrapped(model), "config")
    ):
        return _load_hugging_face(path, pytorch.unwrapped(model))
    reader = extra(f"safetensors.{'torch' if pytorch.is_module(model) else 'numpy'}")
    weights = {name: value for file in files for name, value in reader.load_file(file).items()}
    return weights if model is None else _with_weights(model, weights, path)


class Restored(NamedTuple):
    """A loaded model, its checkpoint with the step found inside, and its saved positive class."""

    model: Any
    checkpoint: Checkpoint
    positive: Any


def restore(checkpoint: Checkpoint, model: Any, load: Callable[[str], Any] | None) -> Restored:
    """Loads a checkpoint with the user's `load`, or else with `load_checkpoint`."""
    path = checkpoint.path
    facts = _read_facts(path)
    loaded = load_checkpoint(path, model) if load is None else load(path)
    if loaded is None:
        raise TypeError("load must return a model or a dict of weights, but it returned None")
    if isinstance(loaded, Mapping):
        if type(loaded.get("global_step")) is int:
            checkpoint = checkpoint._replace(global_step=loaded["global_step"])
        nested = (loaded[key] for key in _WEIGHT_KEYS if isinstance(loaded.get(key), Mapping))
        loaded = _with_weights(model, next(nested, loaded), path)
    if "classes" in facts and hasattr(loaded, "fit"):
        # The estimator does not know the task's labels, so a `Learner` supplies them.
        labels = np.array(facts["classes"])
        fitted = FittedModel(loaded, "classif", labels, knows_only_numbers(loaded, labels))
        loaded = Learner(loaded)
        loaded.fitted = fitted
    return Restored(loaded, checkpoint, facts.get("positive"))


def _read_facts(path: str) -> dict[str, Any]:
    """Returns the metadata saved in a checkpoint. Raises if its format version is too new."""
    found = probe(path)
    if found and "format_version" in found.facts:
        require_version(found.facts["format_version"], FORMAT_VERSION, path)
    return found.facts if found else {}


def _require_matching_weights(path: str, missing: Iterable[Any], unexpected: Iterable[Any]) -> None:
    def first_few(names: Iterable[Any]) -> str:
        listed = sorted(map(str, names))
        return ", ".join(listed if len(listed) <= 5 else [*listed[:5], "..."])

    problems = []
    if names := first_few(missing):
        problems.append(f"lacks the weights {names}")
    if names := first_few(unexpected):
        problems.append(f"has weights that the model lacks: {names}")
    if problems:
        raise ValueError(f"{path} {', and '.join(problems)}")


def _with_weights(model: Any, weights: Mapping[str, Any], path: str) -> Any:
    """Returns a copy of `model` that has these weights."""
    if not hasattr(model, "load_state_dict"):
        raise ValueError(
            f"{path} holds only weights; pass a model that has load_state_dict, or a load= that "
            "makes a model"
        )
    loaded = (
        pytorch.copy_of(pytorch.unwrapped(model))
        if pytorch.is_module(model)
        else copy.deepcopy(model)
    )
    if not pytorch.is_module(loaded):
        loaded.load_state_dict(weights)
        return loaded
    expected = loaded.state_dict(keep_vars=True)
    # The weights of a wrapper around the model, such as a LightningModule, share a prefix.
    while (
        expected.keys().isdisjoint(weights)
        and len({name.partition(".")[0] for name in weights}) == 1
        and all("." in name for name in weights)
    ):
        weights = {name.partition(".")[2]: value for name, value in weights.items()}
    # A file may hold tied weights under only one of their names.
    covered = {id(expected[name]) for name in weights if name in expected}
    weights = {
        name: pytorch.moved(value, "cpu") if isinstance(value, np.ndarray) else value
        for name, value in weights.items()
    }
    missing, unexpected = loaded.load_state_dict(weights, strict=False)
    _require_matching_weights(
        path, (name for name in missing if id(expected.get(name)) not in covered), unexpected
    )
    return loaded


def _load_hugging_face(folder: str, model: Any) -> Any:
    """Loads a folder with `from_pretrained`, which maps the stored names to the model's."""
    loaded, report = type(model).from_pretrained(
        folder,
        config=copy.deepcopy(model.config),
        use_safetensors=True,
        local_files_only=True,
        output_loading_info=True,
    )
    _require_matching_weights(folder, report["missing_keys"], report["unexpected_keys"])
    return loaded.to(model.device, model.dtype)
