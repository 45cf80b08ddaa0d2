"""The random generators that a whole process shares, which fits must take turns with."""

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
# Inside a turn, the lock of the fits that it starts in turn.
_nested_lock: "ContextVar[threading.Lock | None]" = ContextVar("nested_lock", default=None)


def _renew_lock() -> None:
    global _process_lock
    _process_lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


@contextmanager
def taking_turn() -> Iterator[None]:
    """Waits until no other thread is in such a block, other than one around this one."""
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
    """Takes a turn with NumPy's, Python's and PyTorch's generators, and then puts them back."""
    of_numpy, of_torch = global_generators()[0], pytorch.global_generator()
    with taking_turn():
        numpy_state, python_state = of_numpy.get_state(legacy=False), random.getstate()
        torch_state = of_torch and of_torch.get_state()
        token = seed_source.set(seed_source.get())
        try:
            yield
        finally:
            seed_source.reset(token)
            of_numpy.set_state(numpy_state)
            random.setstate(python_state)
            if of_torch:
                of_torch.set_state(torch_state)


def seed_all(seed: int) -> None:
    """Seeds the generators, which must have been `borrowed`."""
    seed_source.set(random.randbytes)
    for generator in global_generators():
        generator.seed(seed % 2**32)
    if of_torch := pytorch.global_generator():
        of_torch.manual_seed(seed)


def states() -> object:
    """Returns something that changes whenever any of the generators is drawn from."""
    of_torch = pytorch.global_generator()
    of_numpy = pickle.dumps(global_generators()[0].get_state(legacy=False))
    return of_numpy, random.getstate(), of_torch and bytes(of_torch.get_state().numpy())
