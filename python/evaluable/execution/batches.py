"""Groups items for workers in other processes: cheap items in batches, expensive ones alone.

Measured times decide only how many items are sent together. No result depends on that.
"""

import math
from collections import deque
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from evaluable.execution.work import Work

# Sending a shorter batch would cost more than is gained by balancing the load.
_MIN_BATCH_SECONDS = 0.004


class Batch(NamedTuple):
    """Items that are sent to a worker together, and their positions in the round."""

    positions: Sequence[int]
    items: Sequence[Any]


class BatchQueue:
    """Hands out the items of a round in batches that take about `seconds` each.

    Batches shrink towards the end of the round, so that the workers finish together.
    """

    def __init__(self, work: Work[Any, Any], items: Sequence[Any], seconds: float) -> None:
        self._work = work
        self._items = items
        self._batch_seconds = seconds
        self._next = 0
        self._retries: deque[Batch] = deque()
        self._seconds_per_item: dict[Hashable, float] = {}
        self.unfinished = len(items)

    @property
    def waiting(self) -> int:
        """How many items have not been handed out."""
        return len(self._items) - self._next + len(self._retries)

    def take(self, workers: int) -> Batch:
        """Returns the next batch. An item of a kind that has not been timed yet goes alone."""
        if self._retries:
            return self._retries.popleft()
        first = self._next
        kind_of = self._work.kind_of
        kind = kind_of(self._items[first])
        item_seconds = self._seconds_per_item.get(kind, math.inf)
        fair_share = max(self.waiting / (2 * workers), _MIN_BATCH_SECONDS / item_seconds)
        size = int(min(fair_share, self._batch_seconds / item_seconds))
        end = min(first + size, len(self._items))
        self._next += 1
        while self._next < end and kind_of(self._items[self._next]) == kind:
            self._next += 1
        return Batch(range(first, self._next), self._items[first : self._next])

    def finish(self, batch: Batch, seconds: float) -> None:
        """Marks a batch as done, and remembers how long its kind of item takes."""
        self.unfinished -= len(batch.items)
        cost = max(seconds / len(batch.items), 1e-6)
        self._seconds_per_item[self._work.kind_of(batch.items[0])] = cost

    def retry(self, batch: Batch, crash: Exception) -> None:
        """Queues the items of a batch again, one at a time, after its worker was lost.

        An item that was already alone caused the crash. It is replaced by `Work.after_crash`, or
        else `crash` is raised.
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
