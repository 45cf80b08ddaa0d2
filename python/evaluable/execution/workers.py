"""Starts the workers for some work."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from evaluable._progress import Progress
from evaluable.execution import dask
from evaluable.execution.placement import Request, place
from evaluable.execution.remote import RemoteWorkers, Transport
from evaluable.execution.shipping import Package
from evaluable.execution.threads import ThreadWorkers
from evaluable.execution.work import Work, Workers


@contextmanager
def workers_for[Item, Outcome](
    work: Work[Item, Outcome], request: Request, count: int
) -> Iterator[Workers[Item, Outcome]]:
    """Yields workers for about `count` items in all, which may come in several rounds."""
    with closing(Package(work)) as package:
        backend, size = place(request, work.traits, count, package)
        if backend == "threads":
            yield ThreadWorkers(work, size)
            return
        transport: Transport
        if backend == "processes":
            from evaluable.execution.processes import ProcessTransport

            transport = ProcessTransport(package, size, request.timeout)
        elif dask.is_client(backend):
            transport = dask.DaskTransport(backend, package, request.jobs, work.traits.has_fallback)
        else:
            from evaluable.execution.executors import ExecutorTransport

            transport = ExecutorTransport(backend, package, request.jobs)
        with closing(transport):
            yield RemoteWorkers(work, transport)


def run_all[Item, Outcome](
    work: Work[Item, Outcome], items: Sequence[Item], request: Request, progress: bool | None
) -> list[Outcome]:
    """Returns the outcome of each item, in order."""
    outcomes: dict[int, Outcome] = {}
    with (
        closing(Progress(progress, len(items), "it")) as bar,
        workers_for(work, request, len(items)) as workers,
    ):

        def deliver(position: int, outcome: Outcome) -> None:
            outcomes[position] = outcome
            bar.advance(len(outcomes))

        workers.run_round(items, deliver)
    return [outcomes[position] for position in range(len(items))]
