"""The process-wide state that can affect a fit: threads, random generators and loaded code."""

import os
import random
import sys
import types
from collections.abc import Collection
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any

import numpy as np

# The threads that one fit may use, while several run at once.
thread_budget: ContextVar[int | None] = ContextVar("thread_budget", default=None)


def global_generators() -> tuple[Any, Any]:
    """Returns NumPy's and Python's global random generators, as used by `random.shuffle`."""
    return np.random.random.__self__, random.random.__self__  # type: ignore[attr-defined]


@cache
def _library_folders() -> tuple[str, ...]:
    import sysconfig

    return *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), os.path.dirname(__file__)


@lru_cache(4096)
def is_installed(path: str | None) -> bool:
    """Returns whether a file belongs to a library, and so changes only with its version."""
    return path is not None and (
        path.startswith((*_library_folders(), "<frozen"))
        or "site-packages" in path
        or "dist-packages" in path
    )


def file_of(module: str | None) -> str | None:
    """Returns the file of a loaded module. It never triggers a lazy import."""
    path = getattr(sys.modules.get(module or ""), "__dict__", {}).get("__file__")
    return path if isinstance(path, str) else None


def is_library(module: str | None) -> bool:
    """Returns whether a loaded module is installed or built in, as opposed to the user's own."""
    name = module or "builtins"
    if (path := file_of(name)) is None:
        return name.partition(".")[0] in sys.stdlib_module_names
    return name != "__main__" and is_installed(path)


def _is_own_function(value: object) -> bool:
    """Returns whether the value is a function that the user wrote."""
    if type(value) is not types.FunctionType or is_installed(value.__code__.co_filename):
        return False
    # Generated methods, such as those of dataclasses, have no installed file either.
    module = value.__globals__.get("__name__", "")
    return not (is_library(module) or module.startswith("namedtuple_"))


def replaced_functions(packages: Collection[str]) -> list[str]:
    """Returns the names in these libraries that the user has patched with their own functions."""
    return [
        f"{module_name}.{name}"
        for module_name, module in list(sys.modules.items())
        if module_name.partition(".")[0] in packages and is_library(module_name)
        for name, value in list(vars(module).items())
        if type(value) is types.FunctionType and _is_own_function(value)
    ]


def replaced_methods(kind: type) -> dict[str, types.FunctionType]:
    """Returns the user's own functions that have been set on a library's class or on its bases."""
    return {
        f"{base.__qualname__}.{name}": value
        for base in kind.__mro__
        for name, value in vars(base).items()
        if _is_own_function(value)
    }
