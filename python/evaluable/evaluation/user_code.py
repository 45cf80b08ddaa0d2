"""The user's own code in a loaded model. A checkpoint only names it, so it can change unseen."""

import gc
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from evaluable._process import is_library

_noted: ContextVar[set[str] | None] = ContextVar("noted", default=None)


@contextmanager
def noting() -> Iterator[set[str]]:
    """Collects "module:name" for each class and function that `note` finds meanwhile."""
    names: set[str] = set()
    token = _noted.set(names)
    try:
        yield names
    finally:
        _noted.reset(token)


def note(model: Any) -> None:
    if (names := _noted.get()) is None:
        return
    for code in _code_in(model):
        module = str(code.__module__)
        if not is_library(module) and module.partition(".")[0] != "evaluable":
            name = f"{module}:{code.__qualname__}"
            # What has no name came from the evaluator's settings, or is whole in the checkpoint.
            if named(name) is not None:
                names.add(name)


def named(name: str) -> Any:
    """Returns what has this name now, or `None`. A name in a history never causes an import."""
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for attribute in path.split("."):
        found = getattr(found, attribute, None)
    return found


def _code_in(model: Any) -> set[Any]:
    """Returns the classes of all its parts, and the functions among them."""
    found: set[Any] = set()
    seen, waiting = set(), [model]
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        kind = type(value)
        if issubclass(kind, type):
            found.add(value)
        elif kind is types.FunctionType:
            found.add(value)
            waiting += [value.__closure__, value.__defaults__, value.__kwdefaults__]
        elif kind is np.ndarray:
            waiting += list(value.flat) if value.dtype == object else []
        elif not issubclass(kind, types.ModuleType | types.FrameType):
            found.add(kind)
            waiting += gc.get_referents(value)
    return found
