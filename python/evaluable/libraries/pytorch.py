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
from evaluable.libraries import transformers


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


class Runner:
    """Calls a module on a batch, without gradients and on its device.

    Attributes:
        inner: The module inside any wrappers that only compile or distribute it.
    """

    def __init__(self, module: Any, device: Any, withheld: Collection[Any] = ()) -> None:
        """`withheld` are features that reach the module only if it names them."""
        self._torch = torch = sys.modules["torch"]
        first = next(chain(module.parameters(), module.buffers()), None)
        self._device = torch.device("cpu") if first is None else first.device
        if device is not None and torch.empty(0, device=device).device != self._device:
            module, self._device = copy_of(module).to(device), torch.device(device)
        self._module, self.inner, self._withheld = module, unwrapped(module), withheld
        self._dtype: Any = None
        self._call: Callable[[Any, dict[str, Any]], Any] | None = None
        self._axes, self._config = 0, getattr(self.inner, "config", None)
        self.is_hugging_face = bool(transformers.models_in(self.inner))
        self.is_multilabel = transformers.is_multilabel(self._config)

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
        # Not inference mode: the tensors that a lazy or caching module made there could not be
        # trained afterwards.
        with self._torch.no_grad():
            output = self._run(features, feed) if self._call else self._first_call(features, feed)
        if isinstance(output, self._torch.Tensor):
            # `squeeze()` takes the rows' axis from a batch of one row.
            self._axes = self._axes or max(output.ndim, 1)
            return output[None] if output.ndim == self._axes - 1 else output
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
        """A module that refuses a dict of one feature gets that feature."""
        self._call = self._convention(features)
        try:
            return self._first_run(features, feed)
        except (TypeError, AttributeError) as error:
            if not isinstance(features, Mapping):
                raise
            keys = [key for key in features if key not in self._withheld]
            if len(keys) != 1:
                error.add_note(f"to give the module only one of {keys}, pass feature_key=")
                raise
        self._call = lambda parts, feed: self._module(parts[keys[0]], **feed)
        return self._first_run(features, feed)

    def _first_run(self, features: Any, feed: dict[str, Any]) -> Any:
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
        is_compiled = isinstance(self.inner, self._torch.jit.ScriptModule)
        if isinstance(features, Mapping | list | tuple):
            if is_compiled:
                kind, arguments = (
                    inspect.Parameter.POSITIONAL_OR_KEYWORD,
                    self.inner.forward.schema.arguments[1:],
                )
                every = [inspect.Parameter(each.name, kind) for each in arguments]
            else:
                every = list(inspect.signature(self.inner.forward).parameters.values())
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
                keys = [k for k in features if k in named or (is_open and self._is_input(k))]
                return lambda parts, feed: module(**{key: parts[key] for key in keys}, **feed)
        return lambda whole, feed: module(whole, **feed)

    def _is_input(self, key: Any) -> bool:
        """Whether a feature that `forward` does not name goes to its `**kwargs`."""
        is_about_scoring = self.is_hugging_face and key in transformers.NOT_FOR_MODELS
        return key not in self._withheld and not is_about_scoring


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
