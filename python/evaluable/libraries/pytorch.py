"""PyTorch: running a module for evaluation, and its global state. It is never required."""

import copy
import importlib
import inspect
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

import numpy as np

from evaluable.data.columns import library_of


def is_module(model: Any) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def contents_of(tensor: Any) -> tuple[Any, ...]:
    """Returns all that a tensor holds. Its pickle would also hold its address in memory."""
    values = tensor.detach().to_dense()
    # NumPy has no type for these, and widening is exact.
    values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
    return str(tensor.dtype), str(tensor.layout), tensor.requires_grad, values.numpy(force=True)


def unwrapped(module: Any) -> Any:
    """The module inside `torch.compile` and the data-parallel wrappers."""
    while type(module).__name__ in ("OptimizedModule", "DataParallel", "DistributedDataParallel"):
        module = next(module.children())
    return module


def moved(value: Any, device: Any, dtype: Any = None) -> Any:
    """Features as tensors on `device`. With `dtype`, floats are cast to it."""
    torch = sys.modules["torch"]
    if not isinstance(value, torch.Tensor):
        if isinstance(value, Mapping):
            return {key: moved(part, device, dtype) for key, part in value.items()}
        if type(value) in (list, tuple):
            return type(value)(moved(part, device, dtype) for part in value)
        if library_of(value) not in ("numpy", "pandas", "polars", "pyarrow", "scipy"):
            return value.to(device) if hasattr(value, "to") else value
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
        if array.dtype.kind not in "biuf":
            return value
        # A copy, since a module may write to its input.
        value = torch.from_numpy(np.array(array, array.dtype.newbyteorder("="), order="C"))
    return value.to(device, dtype) if dtype and value.is_floating_point() else value.to(device)


def on_device(function: Callable[..., Any], device: Any) -> Callable[..., Any]:
    importlib.import_module("torch")
    return lambda features, **feed: function(moved(features, device), **feed)


def copy_of(module: Any) -> Any:
    """A deep copy. Tensors computed from its weights, which refuse one, are detached."""
    torch, memo = sys.modules["torch"], {}
    for part in module.modules():
        for value in vars(part).values():
            if isinstance(value, torch.Tensor) and not value.is_leaf:
                memo[id(value)] = value.detach().clone()
    return copy.deepcopy(module, memo)


def _generates(module: Any, with_encoder: bool) -> bool:
    """Whether it is a Hugging Face language model, of that kind."""
    if not (hasattr(type(module), "can_generate") and module.can_generate()):
        return False
    return bool(module.config.is_encoder_decoder) == with_encoder


class Runner:
    """Calls a module on a batch, in inference mode and on its device."""

    def __init__(self, module: Any, device: Any, withheld: Collection[Any] = ()) -> None:
        """`withheld` are features that reach the module only if it names them."""
        self._torch = torch = sys.modules["torch"]
        first = next(chain(module.parameters(), module.buffers()), None)
        self._device = torch.device("cpu") if first is None else first.device
        if device is not None and torch.empty(0, device=device).device != self._device:
            module, self._device = copy_of(module).to(device), torch.device(device)
        self._module, self._inner, self._withheld = module, unwrapped(module), withheld
        self._dtype: Any = None
        self._call: Callable[[Any, dict[str, Any]], Any] | None = None
        self._is_shifted, self._axes = False, 0
        config = getattr(self._inner, "config", None)
        self._is_regression = getattr(config, "problem_type", None) == "regression"
        # With one label, Hugging Face's "logits" may be values or log-odds.
        self._is_unnamed = (
            getattr(config, "problem_type", "") is None and getattr(config, "num_labels", 0) == 1
        )

    def aligned(self, batches: Iterator[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
        """The batches, with a language model's labels treated as its own loss treats them."""
        if _generates(self._inner, with_encoder=True):
            return (
                ({**x, "labels": y} if isinstance(x, Mapping) and y is not None else x, y)
                for x, y in batches
            )
        if any(_generates(part, with_encoder=False) for part in self._inner.modules()):
            return self._shifted(batches)
        return batches

    def _shifted(self, batches: Iterator[tuple[Any, Any]]) -> Iterator[tuple[Any, Any]]:
        for step, (features, labels) in enumerate(batches):
            if step == 0 and len(getattr(labels, "shape", ())) == 2:
                self._is_shifted = self._needs_shift(features, labels)
            yield features, labels[:, 1:] if self._is_shifted else labels

    def _needs_shift(self, features: Any, labels: Any) -> bool:
        """Whether the labels are the tokens themselves, as opposed to those that follow them."""
        tokens = features.get("input_ids") if isinstance(features, Mapping) else features
        is_own = _generates(self._inner, with_encoder=False)
        if getattr(tokens, "shape", None) != labels.shape:
            return is_own
        tokens, labels = moved(tokens, "cpu"), moved(labels, "cpu")
        if ((labels == tokens) | (labels < 0)).all():
            return True
        return is_own and not ((labels[:, :-1] == tokens[:, 1:]) | (labels[:, :-1] < 0)).all()

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Eval mode, after which each part has the flag that it had."""
        flags = [(part, part.training) for part in self._module.modules()]
        try:
            # An exported module has no modes.
            with suppress(NotImplementedError):
                self._module.eval()
            yield
        finally:
            if self._module.training != flags[0][1]:
                self._module.train(flags[0][1])
            for part, training in flags:
                if part.training != training:
                    part.training = training

    def __call__(self, features: Any, **feed: Any) -> Any:
        with self._torch.inference_mode():
            if self._call is None:
                self._call = self._convention(features)
                output = self._first_call(features, feed)
            else:
                output = self._run(features, feed)
        if isinstance(output, self._torch.Tensor):
            # `squeeze()` takes the rows' axis from a batch of one row.
            self._axes = self._axes or max(output.ndim, 1)
            output = output[None] if output.ndim == self._axes - 1 else output
            return output[:, :-1] if self._is_shifted else output
        if not (isinstance(output, Mapping) and "logits" in output):
            return output
        if self._is_shifted:
            return {"logits": output["logits"][:, :-1]}
        if self._is_regression:
            return {"response": output["logits"]}
        return output["logits"] if self._is_unnamed else output

    def _run(self, features: Any, feed: dict[str, Any]) -> Any:
        assert self._call is not None
        return self._call(
            moved(features, self._device, self._dtype),
            feed and moved(feed, self._device, self._dtype),
        )

    def _first_call(self, features: Any, feed: dict[str, Any]) -> Any:
        """Floats are cast to the type of the weights only if the module refuses their own."""
        try:
            return self._run(features, feed)
        except (RuntimeError, ValueError) as error:
            types = (p.dtype for p in self._module.parameters() if p.is_floating_point())
            self._dtype = next(types, None)
            if self._dtype is None or "type" not in str(error).lower():
                raise
        return self._run(features, feed)

    def _convention(self, features: Any) -> Callable[[Any, dict[str, Any]], Any]:
        """A dict or tuple of features is unpacked if `forward` has parameters for its parts."""
        module = self._module
        is_compiled = isinstance(self._inner, self._torch.jit.ScriptModule)
        if isinstance(features, Mapping | list | tuple):
            if is_compiled:
                kind, arguments = (
                    inspect.Parameter.POSITIONAL_OR_KEYWORD,
                    self._inner.forward.schema.arguments[1:],
                )
                every = [inspect.Parameter(each.name, kind) for each in arguments]
            else:
                every = list(inspect.signature(self._inner.forward).parameters.values())
            named = {p.name: p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
            required = [name for name, p in named.items() if p.default is p.empty]
            if not isinstance(features, Mapping):
                defaults = [p.default for p in named.values()][1 : len(features)]
                has_room = defaults == [None] * (len(features) - 1) and hasattr(
                    features[0], "shape"
                )
                if len(required) > 1 or (has_room and len(features) > 1):
                    return lambda parts, feed: module(*parts, **feed)
            elif named.keys() & features.keys() or not named:
                is_open = any(p.kind is p.VAR_KEYWORD for p in every)
                keys = [k for k in features if k in named or (is_open and k not in self._withheld)]
                return lambda parts, feed: module(**{key: parts[key] for key in keys}, **feed)
        return lambda whole, feed: module(whole, **feed)


def global_generator() -> Any:
    """Returns PyTorch's global generator, or `None` if PyTorch is not loaded."""
    return getattr(sys.modules.get("torch"), "default_generator", None)


def default_dtype() -> str | None:
    """Returns the name of the default type of floats, if it has been changed."""
    if global_generator() is None:
        return None
    name = str(sys.modules["torch"].get_default_dtype()).removeprefix("torch.")
    return None if name == "float32" else name


@contextmanager
def using_default_dtype(name: str | None) -> Iterator[None]:
    if name is None:
        yield
        return
    torch = importlib.import_module("torch")
    before = torch.get_default_dtype()
    torch.set_default_dtype(getattr(torch, name))
    try:
        yield
    finally:
        torch.set_default_dtype(before)
