"""What learners share with the rest of their process: cores, generators and code."""

import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np

# The threads that one fit may use, while several run at once.
thread_budget: ContextVar[int | None] = ContextVar("thread_budget", default=None)
_owns_generators = ContextVar("owns_generators", default=False)
# The functions of NumPy's global generator, which is just what is meant here.
_numpy: Any = np.random


def sklearn_config() -> dict[str, Any]:
    """This thread's, or nothing if scikit-learn is not loaded."""
    sklearn = sys.modules.get("sklearn")
    return sklearn.get_config() if sklearn else {}


def _torch() -> Any:
    return getattr(sys.modules.get("torch"), "default_generator", None)


def global_generators() -> tuple[Any, Any]:
    """NumPy's and Python's. Functions such as `random.shuffle` are their bound methods."""
    return _numpy.mtrand._rand, vars(random)["_inst"]


def generator_states() -> tuple[Any, ...]:
    """Equal for as long as nothing draws from NumPy's, Python's or PyTorch's global generator."""
    import pickle

    of_torch = _torch() and _torch().get_state().numpy().tobytes()
    return pickle.dumps(_numpy.get_state(legacy=False)), random.getstate(), of_torch


@contextmanager
def owning_generators(owns: bool) -> Iterator[None]:
    """If `owns`, iterations on this thread seed the global generators, which are then put back."""
    token = _owns_generators.set(owns)
    saved = owns and (
        _numpy.get_state(legacy=False),
        random.getstate(),
        _torch() and _torch().get_state(),
    )
    try:
        yield
    finally:
        _owns_generators.reset(token)
        if saved:
            _numpy.set_state(saved[0])
            random.setstate(saved[1])
            if saved[2] is not None:
                _torch().set_state(saved[2])


def seed_generators(seed: int) -> None:
    if _owns_generators.get():
        _numpy.seed(seed)
        random.seed(seed)
        if _torch():
            _torch().manual_seed(seed)


@cache
def _library_folders() -> tuple[str, ...]:
    import sysconfig

    return *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), os.path.dirname(__file__)


def is_installed(path: str | None) -> bool:
    """As opposed to the user's own code, which can change while its version does not."""
    return path is not None and (
        path.startswith((*_library_folders(), "<frozen"))
        or "site-packages" in path
        or "dist-packages" in path
    )
