"""Groups items for workers in other processes: cheap ones in batches, dear ones alone.

Measured times decide only how many items travel together, which no result depends on.
"""

import math
from collections import deque
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from evaluable.execution.work import Work

# A shorter batch would cost more to send than it evens out.
_LEAST_SECONDS = 0.004


class Batch(NamedTuple):
    """Items, and their positions in the round."""

    positions: Sequence[int]
    items: Sequence[Any]


class BatchQueue:
    """The unfinished items of a round. A batch takes about `seconds`, and less at the end."""

    def __init__(self, work: Work[Any, Any], items: Sequence[Any], seconds: float) -> None:
        self._work, self._items, self._seconds = work, items, seconds
        self._next = 0
        self._retries: deque[Batch] = deque()
        self._seconds_per_item: dict[Hashable, float] = {}
        self.unfinished = len(items)

    @property
    def waiting(self) -> int:
        """How many items have not been handed out."""
        return len(self._items) - self._next + len(self._retries)

    def take(self, workers: int) -> Batch:
        if self._retries:
            return self._retries.popleft()
        first, kind_of = self._next, self._work.kind_of
        kind = kind_of(self._items[first])
        cost = self._seconds_per_item.get(kind, math.inf)
        fair_share = max(self.waiting / (2 * workers), _LEAST_SECONDS / cost)
        end = min(first + int(min(fair_share, self._seconds / cost)), len(self._items))
        self._next += 1
        while self._next < end and kind_of(self._items[self._next]) == kind:
            self._next += 1
        return Batch(range(first, self._next), self._items[first : self._next])

    def finish(self, batch: Batch, seconds: float) -> None:
        self.unfinished -= len(batch.items)
        cost = max(seconds / len(batch.items), 1e-6)
        self._seconds_per_item[self._work.kind_of(batch.items[0])] = cost

    def retry(self, batch: Batch, crash: Exception) -> None:
        """Takes back a batch whose worker was lost.

        Its items go again one at a time. One that was alone is the cause, and unless the work has
        something to run in its place, `crash` is raised.
        """
        items = batch.items
        if len(items) == 1:
            replacement = self._work.after_crash(items[0], crash)
            if replacement is None:
                crash.add_note(f"raised in {self._work.describe(items[0])}")
                raise crash
            items = [replacement]
        pairs = zip(batch.positions, items, strict=True)
        self._retries.extend(Batch([position], [item]) for position, item in pairs)
