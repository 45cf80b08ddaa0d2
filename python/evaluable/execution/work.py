"""The interfaces of work, and of the workers that run it."""

import abc
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, Protocol


class Traits(NamedTuple):
    """What is known about some work before it runs. The backend is chosen from this.

    Attributes:
        gains_from_threads: Whether it spends most of its time without the GIL.
        is_trivial: Whether running an item costs less than sending it to another process.
        has_user_code: Whether it runs any code that is not known to be thread-safe.
        takes_turns: Whether its items share a lock, and so cannot overlap within one process.
        has_callbacks: Whether it runs callbacks, whose side effects would stay in a worker process.
        has_fallback: Whether it continues after an item has killed its worker.
        cells: The number of values in its data, summed over the items.
    """

    gains_from_threads: bool = False
    is_trivial: bool = False
    has_user_code: bool = True
    takes_turns: bool = False
    has_callbacks: bool = False
    has_fallback: bool = False
    cells: int = 0


class Work[Item, Outcome](abc.ABC):
    """A function of small items, with the data that they share. Each worker receives it once."""

    traits = Traits()

    @abc.abstractmethod
    def run(self, item: Item) -> Outcome:
        """Returns the outcome of one item. It must not depend on any other item."""

    @abc.abstractmethod
    def describe(self, item: Item) -> str:
        """Returns the name of an item, for messages."""

    def kind_of(self, item: Item) -> Hashable:
        """Returns a key that is equal for items that take about as long."""
        return None

    def shared_objects(self) -> list[object]:
        """Returns the objects that outcomes refer to, and that need not be sent back with them."""
        return []

    def after_crash(self, item: Item, error: Exception) -> Item | None:
        """Returns an item to run in place of one that killed its worker, or `None` to stop."""
        return None


class Workers[Item, Outcome](Protocol):
    """A group of workers, which keep the work from one round of items to the next."""

    @property
    def size(self) -> int:
        """The current number of workers."""

    def run_round(self, items: Sequence[Item], deliver: Callable[[int, Outcome], object]) -> None:
        """Runs the items, and calls `deliver(position, outcome)` for each, in any order."""
