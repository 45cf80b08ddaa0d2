"""Runs items in other processes, through any transport."""

from collections.abc import Callable, Sequence
from typing import Protocol

from evaluable import _core
from evaluable.execution.batches import Batch, BatchQueue
from evaluable.execution.shipping import Reply
from evaluable.execution.work import Work

# The longest that a transport waits between two checks for Ctrl-C.
WAIT_SECONDS = 0.05


class Transport(Protocol):
    """A way to send batches to workers and get their replies.

    Attributes:
        batch_seconds: How long a batch should take, so that the round trip is negligible.
        size: The current number of workers.
    """

    batch_seconds: float
    size: int

    def has_room(self, waiting: int) -> bool:
        """Returns whether it can take a batch now. It may start workers for the `waiting` items."""

    def submit(self, batch: Batch) -> None:
        """Sends a batch to a worker."""

    def wait(self) -> tuple[Batch, Reply | Exception] | None:
        """Waits up to `WAIT_SECONDS` for a batch to end, and returns `None` if none does.

        A batch comes with its reply, or with an exception that says how its worker was lost.
        """

    def close(self) -> None:
        """Stops what is still running, as far as it can."""


class RemoteWorkers[Item, Outcome]:
    """`Workers` that run items through a `Transport`, and retry those whose worker was lost."""

    def __init__(self, work: Work[Item, Outcome], transport: Transport) -> None:
        self._work = work
        self._transport = transport

    @property
    def size(self) -> int:
        return self._transport.size

    def run_round(self, items: Sequence[Item], deliver: Callable[[int, Outcome], object]) -> None:
        transport = self._transport
        queue = BatchQueue(self._work, items, transport.batch_seconds)
        while queue.unfinished:
            while queue.waiting and transport.has_room(queue.waiting):
                transport.submit(queue.take(transport.size))
            _core.check_interrupt()
            if (ended := transport.wait()) is None:
                continue
            batch, reply = ended
            if isinstance(reply, Exception):
                queue.retry(batch, reply)
                continue
            for position, outcome in zip(batch.positions, reply.outcomes, strict=False):
                deliver(position, outcome)
            reply.raise_error()
            queue.finish(batch, reply.seconds)
