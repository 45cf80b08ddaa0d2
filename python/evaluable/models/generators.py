"""The global random generators. All threads share them, so fits must take turns using them."""

import os
import pickle
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from evaluable._checks import seed_source
from evaluable._core import check_interrupt
from evaluable._process import global_generators
from evaluable.libraries import pytorch

_process_lock = threading.Lock()
# Fits that start inside a turn share this lock, since waiting for the outer one would deadlock.
_nested_lock: "ContextVar[threading.Lock | None]" = ContextVar("nested_lock", default=None)


def _renew_lock() -> None:
    global _process_lock
    _process_lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@contextmanager
def taking_turn() -> Iterator[None]:
    """Runs the block while no other thread runs such a block. Blocks may be nested."""
    lock = _nested_lock.get() or _process_lock
    while not lock.acquire(timeout=0.1):
        check_interrupt()
    token = _nested_lock.set(threading.Lock())
    try:
        yield
    finally:
        _nested_lock.reset(token)
        lock.release()


@contextmanager
def borrowed() -> Iterator[None]:
    """Reserves the generators of NumPy, Python and PyTorch, and restores them afterwards."""
    numpy_generator = global_generators()[0]
    torch_generator = pytorch.global_generator()
    with taking_turn():
        numpy_state = numpy_generator.get_state(legacy=False)
        python_state = random.getstate()
        torch_state = torch_generator and torch_generator.get_state()
        token = seed_source.set(seed_source.get())
        try:
            yield
        finally:
            seed_source.reset(token)
            numpy_generator.set_state(numpy_state)
            random.setstate(python_state)
            if torch_generator:
                torch_generator.set_state(torch_state)


def seed_all(seed: int) -> None:
    """Seeds the generators, which must have been `borrowed`."""
    seed_source.set(random.randbytes)
    for generator in global_generators():
        generator.seed(seed % 2**32)
    if torch_generator := pytorch.global_generator():
        torch_generator.manual_seed(seed)


def states() -> object:
    """Returns a snapshot that changes whenever any of the global generators is drawn from."""
    torch_generator = pytorch.global_generator()
    numpy_state = pickle.dumps(global_generators()[0].get_state(legacy=False))
    torch_state = torch_generator and bytes(torch_generator.get_state().numpy())
    return numpy_state, random.getstate(), torch_state
