"""Scores each file in a worker of a backend: processes, an executor or a Dask client."""

import threading
from contextlib import closing

from evaluable._core import derive_seed
from evaluable._progress import Progress
from evaluable.execution import placement
from evaluable.execution.native_threads import share_of_cores
from evaluable.execution.work import Traits, Work
from evaluable.execution.workers import workers_for
from evaluable.files import local_scoring
from evaluable.files.pieces import Source
from evaluable.files.request import Request
from evaluable.files.states import Scored


class _Files(Work[int, Scored]):
    """The work of scoring files. An item is the index of a file in `sources`."""

    traits = Traits(gains_from_threads=True)

    def __init__(self, request: Request, sources: list[Source], seed: int, identify: bool) -> None:
        self._request = request
        self._sources = sources
        self._seed = seed
        self._identify = identify

    def describe(self, item: int) -> str:
        return self._sources[item].name

    def run(self, item: int) -> Scored:
        return local_scoring.score(
            self._request,
            [self._sources[item]],
            seed=derive_seed(self._seed, item),
            threads=share_of_cores(1),
            identify=self._identify,
            is_settled=True,
        )


def score(
    request: Request,
    sources: list[Source],
    where: placement.Request,
    seed: int,
    identify: bool,
    progress: bool | None,
) -> Scored:
    """Returns the merged result of all sources, as `local_scoring.score` does."""
    sent = [source.for_workers() for source in sources]
    request = local_scoring.settled(request, sources)
    total = request.new_scored(seed)
    unmerged: dict[int, Scored] = {}
    merged = 0
    lock = threading.Lock()

    def merge_in_order(number: int, scored: Scored) -> None:
        """Merges each result as soon as all earlier ones have come, so that few are held."""
        nonlocal merged
        with lock:
            unmerged[number] = scored
            while merged in unmerged:
                try:
                    total.merge(unmerged.pop(merged), request.allow_duplicates)
                except ValueError as error:
                    raise ValueError(f"{sources[merged].name}: {error}") from None
                merged += 1
        bar.advance(merged)

    with (
        closing(Progress(progress, len(sent), "file")) as bar,
        workers_for(_Files(request, sent, seed, identify), where, len(sent)) as workers,
    ):
        workers.run_round(range(len(sent)), merge_in_order)
    return total
