"""What workers run, and what they offer."""

import abc
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, Protocol


class Traits(NamedTuple):
    """What is known of some work before it runs, from which its backend is chosen.

    Attributes:
        gains_from_threads: Whether it spends its time outside the GIL.
        is_trivial: Whether an item costs less than sending it to another process.
        has_user_code: Whether it runs any code that is not known to be safe on threads.
        takes_turns: Whether its items wait for each other within one process.
        has_callbacks: Whether it runs callbacks, whose side effects a worker process would keep.
        has_fallback: Whether it goes on after an item has ended its worker.
        cells: The size of its data, summed over the items.
    """

    gains_from_threads: bool = False
    is_trivial: bool = False
    has_user_code: bool = True
    takes_turns: bool = False
    has_callbacks: bool = False
    has_fallback: bool = False
    cells: int = 0


class Work[Item, Outcome](abc.ABC):
    """A function of small items, with all that they share. It is sent to each worker once."""

    traits = Traits()

    @abc.abstractmethod
    def run(self, item: Item) -> Outcome:
        """Does one item, which depends on no other."""

    @abc.abstractmethod
    def describe(self, item: Item) -> str:
        """Returns the item's name in messages."""

    def kind_of(self, item: Item) -> Hashable:
        """Returns a key that is equal for items that take about as long."""
        return None

    def shared_objects(self) -> list[object]:
        """Returns what outcomes refer to, which need not travel back with them."""
        return []

    def after_crash(self, item: Item, error: Exception) -> Item | None:
        """Returns the item to run in place of one that ended its worker, or `None` to stop."""
        return None


class Workers[Item, Outcome](Protocol):
    """They keep the work from one round to the next."""

    @property
    def size(self) -> int:
        """How many there are at the moment."""

    def run_round(self, items: Sequence[Item], deliver: Callable[[int, Outcome], object]) -> None:
        """Runs the items, and calls `deliver(position, outcome)` for each, in any order."""
