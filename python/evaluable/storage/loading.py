"""Makes a model from a checkpoint. No code in a file runs unless the caller's `load` runs it."""

import copy
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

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
    """What a safetensors or skops checkpoint holds.

    Args:
        path: A file, or a Hugging Face folder.
        model: For weights, the model of which a copy takes them; without it they come as a dict of
            NumPy arrays. For an estimator, one whose classes the file may use.
        trusted: The full names of further classes and functions that an estimator may use.
    """
    path = checkpoints.at(os.fspath(path)).path
    _facts(path)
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
        return _of_hugging_face(path, pytorch.unwrapped(model))
    reader = extra(f"safetensors.{'torch' if pytorch.is_module(model) else 'numpy'}", "checkpoints")
    weights = {name: value for file in files for name, value in reader.load_file(file).items()}
    return weights if model is None else _with_weights(model, weights, path)


def restored(
    checkpoint: Checkpoint, model: Any, load: Callable[[str], Any] | None
) -> tuple[Any, Checkpoint, Any]:
    """The model to score, the checkpoint with its true step, and the positive class saved in it."""
    path, facts = checkpoint.path, _facts(checkpoint.path)
    found = load_checkpoint(path, model) if load is None else load(path)
    if found is None:
        raise TypeError("load must return a model or a dict of weights, but it returned None")
    if isinstance(found, Mapping):
        if type(found.get("global_step")) is int:
            checkpoint = checkpoint._replace(global_step=found["global_step"])
        inner = (found[key] for key in _WEIGHT_KEYS if isinstance(found.get(key), Mapping))
        found = _with_weights(model, next(inner, found), path)
    if "classes" in facts and hasattr(found, "fit"):
        labels = np.array(facts["classes"])
        fitted = FittedModel(found, "classif", labels, knows_only_numbers(found, labels))
        found = Learner(found)
        found.fitted = fitted
    return found, checkpoint, facts.get("positive")


def _facts(path: str) -> dict[str, Any]:
    found = probe(path)
    if found and "format_version" in found.facts:
        require_version(found.facts["format_version"], FORMAT_VERSION, path)
    return found.facts if found else {}


def _require_all(path: str, missing: Iterable[Any], unexpected: Iterable[Any]) -> None:
    def few(names: Iterable[Any]) -> str:
        listed = sorted(map(str, names))
        return ", ".join(listed[:5]) + ", ..." * (len(listed) > 5)

    problems = {
        "lacks the weights": few(missing),
        "has weights that the model lacks:": few(unexpected),
    }
    if any(problems.values()):
        raise ValueError(f"{path} {', and '.join(f'{k} {v}' for k, v in problems.items() if v)}")


def _with_weights(model: Any, weights: Mapping[str, Any], path: str) -> Any:
    if not hasattr(model, "load_state_dict"):
        raise ValueError(
            f"{path} holds only weights; pass a model that has load_state_dict, or a load= that "
            "makes a model"
        )
    twin = (
        pytorch.copy_of(pytorch.unwrapped(model))
        if pytorch.is_module(model)
        else copy.deepcopy(model)
    )
    if not pytorch.is_module(twin):
        twin.load_state_dict(weights)
        return twin
    own = twin.state_dict(keep_vars=True)
    # The weights of a wrapper around the model, such as a LightningModule, share a prefix.
    while (
        own.keys().isdisjoint(weights)
        and len({name.partition(".")[0] for name in weights}) == 1
        and all("." in name for name in weights)
    ):
        weights = {name.partition(".")[2]: value for name, value in weights.items()}
    # Of tied weights, a file may hold one.
    covered = {id(own[name]) for name in weights if name in own}
    weights = {
        name: pytorch.moved(value, "cpu") if isinstance(value, np.ndarray) else value
        for name, value in weights.items()
    }
    missing, unexpected = twin.load_state_dict(weights, strict=False)
    _require_all(path, (name for name in missing if id(own.get(name)) not in covered), unexpected)
    return twin


def _of_hugging_face(folder: str, model: Any) -> Any:
    """Its own loader knows how the names in the files map to the model's."""
    twin, report = type(model).from_pretrained(
        folder,
        config=copy.deepcopy(model.config),
        use_safetensors=True,
        local_files_only=True,
        output_loading_info=True,
    )
    _require_all(folder, report["missing_keys"], report["unexpected_keys"])
    return twin.to(model.device, model.dtype)
