"""Runs items in other processes, through any transport."""

from collections.abc import Callable, Sequence
from typing import Protocol

from evaluable import _core
from evaluable.execution.batches import Batch, BatchQueue
from evaluable.execution.shipping import Reply
from evaluable.execution.work import Work

# How long a transport waits before Ctrl-C is looked for again.
WAIT_SECONDS = 0.05


class Transport(Protocol):
    """A way to reach workers.

    Attributes:
        batch_seconds: How long a batch should take for the way there and back not to matter.
        size: The number of workers at the moment.
    """

    batch_seconds: float
    size: int

    def has_room(self, waiting: int) -> bool:
        """Returns whether it can take a batch now. It may start workers for the `waiting` items."""

    def submit(self, batch: Batch) -> None: ...

    def wait(self) -> tuple[Batch, Reply | Exception] | None:
        """Returns a batch with its reply or with how its worker was lost, or else soon `None`."""

    def close(self) -> None:
        """Stops what is still running, as far as it can."""


class RemoteWorkers[Item, Outcome]:
    def __init__(self, work: Work[Item, Outcome], transport: Transport) -> None:
        self._work, self._transport = work, transport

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
