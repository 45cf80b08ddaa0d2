"""Does a piece of work once for several candidates, and notes what else it did."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

from evaluable.models import generators


class Done[T](NamedTuple):
    """The outcome of a piece of work.

    Attributes:
        warnings: Those that it gave, which belong to every candidate that uses it.
        can_be_reused: False if it drew from a global generator, on which later draws depend.
    """

    value: T
    warnings: list[Any]
    can_be_reused: bool


class Watcher(NamedTuple):
    """The present candidate's list of warnings, and whether its code may draw globally."""

    warnings: list[Any]
    may_draw: bool

    def do[T](self, work: Callable[[], T]) -> Done[T]:
        start = len(self.warnings)
        before = generators.states() if self.may_draw else None
        value = work()
        has_drawn = self.may_draw and generators.states() != before
        return Done(value, self.warnings[start:], not has_drawn)

    def apart[T](self, work: Callable[[], T]) -> Done[T]:
        """As `do`, for work on other rows than the candidate's, which must leave no trace."""
        with generators.borrowed() if self.may_draw else nullcontext():
            done = self.do(work)
        del self.warnings[len(self.warnings) - len(done.warnings) :]
        return done

    def reuse[T](self, done: Done[T]) -> T:
        self.warnings.extend(done.warnings)
        return done.value
