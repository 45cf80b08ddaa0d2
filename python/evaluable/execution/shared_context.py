"""Lets runs on several threads share a context manager that affects the whole process."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager


class SharedContext:
    """A context that its first user enters, with that user's arguments, and its last user exits."""

    def __init__(self, make: Callable[..., AbstractContextManager[object]]) -> None:
        self._make = make
        self._users = 0
        self._stack = ExitStack()
        self._new_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._new_lock)

    def _new_lock(self) -> None:
        self._lock = threading.Lock()

    @contextmanager
    def __call__(self, *arguments: object) -> Iterator[None]:
        with self._lock:
            if self._users == 0:
                self._stack.enter_context(self._make(*arguments))
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._stack.close()
