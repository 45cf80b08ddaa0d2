"""Hands out iterations: cheap ones in batches, dear ones alone."""

import threading
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from evaluable.execution.work import Failure, Work

# A shorter batch would cost more to send than it evens out.
_LEAST_SECONDS = 0.004


class Batch(NamedTuple):
    """`failure` is how the process of its one iteration ended, which a fallback is to serve."""

    numbers: Sequence[int]
    failure: Failure | None = None


class Dealer:
    """Any thread may use it. A batch takes about `seconds`, and less towards the end."""

    def __init__(self, work: Work, numbers: Sequence[int], workers: int, seconds: float) -> None:
        self._work, self._numbers, self._workers, self._seconds = work, numbers, workers, seconds
        self._next, self._open = 0, 0
        self._returned: deque[Batch] = deque()
        self._costs: dict[int, float] = {}
        self._changed = threading.Condition()

    @property
    def is_empty(self) -> bool:
        return self._next == len(self._numbers) and not self._returned

    def seconds_left(self) -> float:
        """For one worker to do what has not been dealt; infinite where that is not known."""
        with self._changed:
            if self._next == len(self._numbers):
                return 0
            end = self._work.end_of_kind(self._numbers[self._next])
            cost = self._costs.get(end) if end > self._numbers[-1] else None
            return (len(self._numbers) - self._next) * (cost or float("inf"))

    def take(self) -> Batch | None:
        with self._changed:
            if self.is_empty:
                return None
            self._open += 1
            if self._returned:
                return self._returned.popleft()
            first, end = self._next, self._work.end_of_kind(self._numbers[self._next])
            cost = self._costs.get(end, float("inf"))
            fair = max((len(self._numbers) - first) / (2 * self._workers), _LEAST_SECONDS / cost)
            size = max(1, int(min(fair, self._seconds / cost)))
            self._next = min(first + size, bisect_left(self._numbers, end))
            return Batch(self._numbers[first : self._next])

    def finish(self, batch: Batch, seconds: float) -> None:
        with self._changed:
            self._costs[self._work.end_of_kind(batch.numbers[0])] = max(
                seconds / len(batch.numbers), 1e-6
            )
            self._open -= 1
            self._changed.notify_all()

    def give_back(self, *batches: Batch) -> None:
        """Returns one that was taken, whole or in parts."""
        with self._changed:
            self._returned.extend(batches)
            self._open -= 1
            self._changed.notify_all()

    def blame(self, batch: Batch, error: Exception) -> None:
        """Its process ended. Its iterations go again alone, and one that was alone is the cause."""
        if len(batch.numbers) > 1:
            self.give_back(*(Batch([number]) for number in batch.numbers))
            return
        failure = Failure("process", type(error).__name__, str(error), "")
        if batch.failure is not None or self._work.after(failure) is None:
            error.add_note(f"raised in {self._work.describe(batch.numbers[0])}")
            raise error
        self.give_back(batch._replace(failure=failure))

    def wait_until_done(self, seconds: float) -> bool:
        """Whether all is done. It returns early if it is, or if a batch comes back."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._returned or (self.is_empty and not self._open), seconds
            )
            return self.is_empty and not self._open
