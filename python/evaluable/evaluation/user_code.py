"""Finds the user's own classes and functions in a loaded model.

A checkpoint stores only their names, so their code can change while the file stays the same.
"""

import gc
import sys
import types
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from evaluable._process import is_library

_collected: ContextVar[set[str] | None] = ContextVar("collected", default=None)


@contextmanager
def collecting() -> Iterator[set[str]]:
    """Yields a set that receives "module:name" for all that `collect_from` finds in the block."""
    names: set[str] = set()
    token = _collected.set(names)
    try:
        yield names
    finally:
        _collected.reset(token)


def collect_from(model: Any) -> None:
    """Adds the names of the user's code in `model` to the set of `collecting`, if one is open."""
    if (names := _collected.get()) is None:
        return
    for code in _code_in(model):
        module = str(code.__module__)
        if not is_library(module) and module.partition(".")[0] != "evaluable":
            name = f"{module}:{code.__qualname__}"
            # Code that its name does not lead to came from the evaluator's settings, or is stored
            # in the checkpoint itself. Other digests cover both.
            if resolve(name) is not None:
                names.add(name)


def resolve(name: str) -> Any:
    """Returns the object called "module:name", or `None` if there is none.

    It never imports a module, because the name may come from a history file.
    """
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for attribute in path.split("."):
        found = getattr(found, attribute, None)
    return found


def _code_in(model: Any) -> set[Any]:
    """Returns every class and function that the model refers to, at any depth."""
    found: set[Any] = set()
    seen: set[int] = set()
    waiting = [model]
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
            if value.dtype == object:
                waiting.extend(value.flat)
        elif not issubclass(kind, types.ModuleType | types.FrameType):
            found.add(kind)
            waiting += gc.get_referents(value)
    return found
