"""What the iteration loop runs."""

import abc
from collections.abc import Callable
from typing import Any

Call = tuple[Callable[..., object], int | None]
Deliver = Callable[[int, Any], object]


class Work(abc.ABC):
    """Iterations that do not depend on each other. The Rust loop calls these methods.

    Attributes:
        count: How many there are.
    """

    count: int

    @abc.abstractmethod
    def start(self, number: int) -> tuple[Any, list[Any]]:
        """The context of an iteration, and its callbacks."""

    @abc.abstractmethod
    def calls(self, stage: str) -> list[Call]:
        """The functions of a stage, each with the position of its callback if it has one."""

    @abc.abstractmethod
    def finish(self, context: Any, callbacks: list[Any]) -> Any:
        """What is kept of an iteration."""

    def describe(self, number: int) -> str:
        """An iteration's name in messages."""
        return f"iteration {number}"
