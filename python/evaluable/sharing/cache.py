"""A cache of one value, which bounds the memory that shared work takes."""

from collections.abc import Callable
from typing import Any

_EMPTY = object()


class LatestValue:
    """Keeps the value of the latest key that was asked for, and no other."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._key: object = _EMPTY
        self._value: Any = None

    def has(self, key: object) -> bool:
        return self._key == key

    def get[T](self, key: object, make: Callable[[], T]) -> T:
        """Returns the value of `key`, and calls `make` for it unless it is the one that is kept."""
        if not self.has(key):
            self.clear()  # Frees the old value's memory before the new one is made.
            self._value = make()
            self._key = key
        return self._value  # type: ignore[no-any-return]
