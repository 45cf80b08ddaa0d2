"""What the iteration loop runs."""

import abc
from collections.abc import Callable
from typing import Any, NamedTuple

Call = tuple[Callable[..., object], int | None]
Deliver = Callable[[int, Any], object]


class Failure(NamedTuple):
    """An error that a fallback made up for."""

    stage: str
    type: str
    message: str
    traceback: str


def failure_of(stage: str, error: BaseException) -> Failure:
    import traceback

    return Failure(
        stage, type(error).__name__, str(error), "".join(traceback.format_exception(error))
    )


class Traits(NamedTuple):
    """What is known of some work before it runs, from which its backend is chosen.

    Attributes:
        gains_from_threads: Whether it spends its time outside the GIL.
        has_callbacks: Whether the place where it runs must not depend on timing.
        cells: The size of its data, summed over the iterations.
        uses_generators: Whether it seeds, and might draw from, the global random generators.
    """

    gains_from_threads: bool = False
    has_callbacks: bool = False
    cells: int = 0
    uses_generators: bool = False


class Work(abc.ABC):
    """Iterations that do not depend on each other. It is pickled to reach other processes.

    Attributes:
        count: How many there are.
        is_isolated: Whether they may run at once or elsewhere, and so must share nothing.
        is_stored: Whether its outcomes are kept under the code of this process, which workers must
            then run exactly.
    """

    count: int
    traits = Traits()
    is_isolated = is_stored = False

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

    def end_of_kind(self, number: int) -> int:
        """The first later iteration that may cost much more or less."""
        return self.count

    def shared(self) -> list[object]:
        """What outcomes refer to, which need not travel back with them."""
        return []

    def after(self, failure: Failure) -> "Work | None":
        """This work, for an iteration whose process ended so; `None` if nothing can serve it."""
        return None
