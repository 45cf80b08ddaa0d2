"""PyTorch: runs a module for evaluation, and handles PyTorch's global state. It is optional."""

import copy
import importlib
import inspect
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

import numpy as np

from evaluable.data.columns import library_of
from evaluable.libraries import transformers


def is_module(model: Any) -> bool:
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def is_tensor(value: object) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def contents_of(tensor: Any) -> tuple[Any, ...]:
    """Returns a tensor's type and values, for hashing. A pickle would include its address."""
    values = tensor.detach().to_dense()
    # NumPy lacks some narrow floats, such as bfloat16, and widening them is exact.
    values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
    return str(tensor.dtype), str(tensor.layout), tensor.requires_grad, values.numpy(force=True)


def unwrapped(module: Any) -> Any:
    """Returns the module inside any `torch.compile` and data-parallel wrappers."""
    while type(module).__name__ in ("OptimizedModule", "DataParallel", "DistributedDataParallel"):
        module = next(module.children())
    return module


def moved(value: Any, device: Any, dtype: Any = None) -> Any:
    """Returns the features as tensors on `device`. If `dtype` is given, floats are cast to it."""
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
    """Wraps a function so that it gets its features as tensors on `device`."""
    importlib.import_module("torch")
    return lambda features, **feed: function(moved(features, device), **feed)


def copy_of(module: Any) -> Any:
    """Returns a deep copy of a module, detaching the computed tensors that `deepcopy` refuses."""
    torch = sys.modules["torch"]
    memo = {}
    for part in module.modules():
        for value in vars(part).values():
            if isinstance(value, torch.Tensor) and not value.is_leaf:
                memo[id(value)] = value.detach().clone()
    return copy.deepcopy(module, memo)


class Runner:
    """Calls a module on batches, without gradients and on the right device.

    The first batch decides how the features are passed, and whether floats must be cast.

    Attributes:
        inner: The module inside any wrappers that only compile or distribute it.
    """

    def __init__(self, module: Any, device: Any, withheld: Collection[Any] = ()) -> None:
        """Prepares the module. Features in `withheld` reach it only if `forward` names them."""
        self._torch = torch = sys.modules["torch"]
        first = next(chain(module.parameters(), module.buffers()), None)
        self._device = torch.device("cpu") if first is None else first.device
        if device is not None and torch.empty(0, device=device).device != self._device:
            module = copy_of(module).to(device)
            self._device = torch.device(device)
        self._module = module
        self.inner = unwrapped(module)
        self._withheld = withheld
        self._dtype: Any = None
        self._call: Callable[[Any, dict[str, Any]], Any] | None = None
        self._output_axes = 0
        self._config = getattr(self.inner, "config", None)
        self.is_hugging_face = bool(transformers.models_in(self.inner))
        self.is_multilabel = transformers.is_multilabel(self._config)

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Puts the module in eval mode for the block, then restores the mode of each submodule."""
        was_training = self._module.training
        modes = [(part, part.training) for part in self._module.modules()]
        try:
            # An exported module has no modes.
            with suppress(NotImplementedError):
                self._module.eval()
            yield
        finally:
            if self._module.training != was_training:
                self._module.train(was_training)
            for part, training in modes:
                if part.training != training:
                    part.training = training

    def __call__(self, features: Any, **feed: Any) -> Any:
        # Inference mode is avoided, since tensors that a lazy or caching module makes in it cannot
        # be trained afterwards.
        with self._torch.no_grad():
            output = self._run(features, feed) if self._call else self._first_call(features, feed)
        if isinstance(output, self._torch.Tensor):
            # A module that calls `squeeze()` drops the batch axis of a single row. Put it back.
            self._output_axes = self._output_axes or max(output.ndim, 1)
            return output[None] if output.ndim == self._output_axes - 1 else output
        if isinstance(output, Mapping) and "logits" in output:
            return transformers.with_meaning(output, self._config)
        return output

    def _run(self, features: Any, feed: dict[str, Any]) -> Any:
        assert self._call is not None
        return self._call(
            moved(features, self._device, self._dtype),
            feed and moved(feed, self._device, self._dtype),
        )

    def _first_call(self, features: Any, feed: dict[str, Any]) -> Any:
        """Runs the first batch. If the module refuses a dict of one feature, passes it bare."""
        self._call = self._calling_convention(features)
        try:
            return self._run_casting_if_needed(features, feed)
        except (TypeError, AttributeError) as error:
            if not isinstance(features, Mapping):
                raise
            keys = [key for key in features if key not in self._withheld]
            if len(keys) != 1:
                error.add_note(f"to give the module only one of {keys}, pass feature_key=")
                raise
        self._call = lambda parts, feed: self._module(parts[keys[0]], **feed)
        return self._run_casting_if_needed(features, feed)

    def _run_casting_if_needed(self, features: Any, feed: dict[str, Any]) -> Any:
        """Runs a batch, and casts floats to the weights' type if the module refuses them."""
        try:
            return self._run(features, feed)
        except (RuntimeError, ValueError) as error:
            types = (each.dtype for each in self._module.parameters() if each.is_floating_point())
            self._dtype = next(types, None)
            if self._dtype is None or "type" not in str(error).lower():
                raise
        return self._run(features, feed)

    def _calling_convention(self, features: Any) -> Callable[[Any, dict[str, Any]], Any]:
        """Returns a function that calls the module with `(features, feed)`.

        It unpacks a dict or tuple of features if `forward` has parameters for the parts.
        """
        module = self._module
        if isinstance(features, Mapping):
            if (keys := self._keys_to_unpack(features)) is not None:
                return lambda parts, feed: module(**{key: parts[key] for key in keys}, **feed)
        elif isinstance(features, list | tuple) and self._takes_by_position(features):
            return lambda parts, feed: module(*parts, **feed)
        return lambda whole, feed: module(whole, **feed)

    def _forward_parameters(self) -> list[inspect.Parameter]:
        if not isinstance(self.inner, self._torch.jit.ScriptModule):
            return list(inspect.signature(self.inner.forward).parameters.values())
        arguments = self.inner.forward.schema.arguments[1:]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return [inspect.Parameter(each.name, kind) for each in arguments]

    def _keys_to_unpack(self, features: Mapping[Any, Any]) -> list[Any] | None:
        """Returns the features to pass as keywords, or `None` to pass the dict whole."""
        parameters = self._forward_parameters()
        names = {each.name for each in _named(parameters)}
        if names and names.isdisjoint(features):
            return None
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
        return [key for key in features if key in names or (takes_any and self._is_input(key))]

    def _takes_by_position(self, features: Sequence[Any]) -> bool:
        """Returns whether `forward` requires several arguments, or has optional ones to fill."""
        defaults = [each.default for each in _named(self._forward_parameters())]
        if sum(default is inspect.Parameter.empty for default in defaults) > 1:
            return True
        has_optional_inputs = defaults[1 : len(features)] == [None] * (len(features) - 1)
        return len(features) > 1 and has_optional_inputs and hasattr(features[0], "shape")

    def _is_input(self, key: Any) -> bool:
        """Returns whether a feature that `forward` does not name goes to its `**kwargs`."""
        is_only_for_scoring = self.is_hugging_face and key in transformers.NOT_FOR_MODELS
        return key not in self._withheld and not is_only_for_scoring


def _named(parameters: list[inspect.Parameter]) -> list[inspect.Parameter]:
    """Returns the parameters other than `*args` and `**kwargs`."""
    return [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def global_generator() -> Any:
    """Returns PyTorch's global generator, or `None` if PyTorch is not loaded."""
    return getattr(sys.modules.get("torch"), "default_generator", None)


def default_dtype() -> str | None:
    """Returns the name of PyTorch's default float type, or `None` if it is still float32."""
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
