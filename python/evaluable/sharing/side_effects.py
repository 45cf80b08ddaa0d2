"""Records the side effects of shared work: its warnings, and its draws of random numbers."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

from evaluable.models import generators


class Recorded[T](NamedTuple):
    """The result of some work, with its side effects.

    Attributes:
        value: What the work returned.
        warnings: The warnings that it gave, which belong to every candidate that uses the value.
        can_be_reused: False if it drew from a global generator, since skipping those draws would
            change all later ones.
    """

    value: T
    warnings: list[Any]
    can_be_reused: bool


class Recorder(NamedTuple):
    """Runs work for one candidate, and records its side effects.

    Attributes:
        warnings: The list in which the candidate's warnings are being collected.
        may_draw: Whether the candidate's code may draw from a global generator.
    """

    warnings: list[Any]
    may_draw: bool

    def run[T](self, work: Callable[[], T]) -> Recorded[T]:
        """Runs the work, and returns its result with its side effects."""
        start = len(self.warnings)
        before = generators.states() if self.may_draw else None
        value = work()
        has_drawn = self.may_draw and generators.states() != before
        return Recorded(value, self.warnings[start:], not has_drawn)

    def run_isolated[T](self, work: Callable[[], T]) -> Recorded[T]:
        """Runs work on rows outside the candidate's split, and hides its side effects from it."""
        with generators.borrowed() if self.may_draw else nullcontext():
            recorded = self.run(work)
        del self.warnings[len(self.warnings) - len(recorded.warnings) :]
        return recorded

    def replay[T](self, recorded: Recorded[T]) -> T:
        """Returns an earlier result, and gives the candidate the warnings that came with it."""
        self.warnings.extend(recorded.warnings)
        return recorded.value
