"""Scores each file in a worker of a backend: processes, an executor or a Dask client."""

import os
import threading
from contextlib import closing

from evaluable._core import derive_seed
from evaluable._progress import Progress
from evaluable.execution import placement
from evaluable.execution.native_threads import share_of_cores
from evaluable.execution.work import Traits, Work
from evaluable.execution.workers import workers_for
from evaluable.files import local_scoring
from evaluable.files.request import Request
from evaluable.files.sources import Source
from evaluable.files.states import Scored


class _Files(Work[int, Scored]):
    """The work of scoring files. An item is the index of a file in `paths`."""

    traits = Traits(gains_from_threads=True)

    def __init__(self, request: Request, paths: list[str], seed: int, identify: bool) -> None:
        self._request = request
        self._paths = paths
        self._seed = seed
        self._identify = identify

    def describe(self, item: int) -> str:
        return self._paths[item]

    def run(self, item: int) -> Scored:
        return local_scoring.score(
            self._request,
            [Source(self._paths[item])],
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
    for source in sources:
        if not source.is_regular_file:
            raise ValueError(
                f"workers cannot read {source.name}, which is a pipe; leave out backend="
            )
    request = local_scoring.settled(request, sources)
    total = Scored(request.new_stream(seed), request.columns)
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

    paths = [os.path.abspath(source.path) for source in sources]
    with (
        closing(Progress(progress, len(paths), "file")) as bar,
        workers_for(_Files(request, paths, seed, identify), where, len(paths)) as workers,
    ):
        workers.run_round(range(len(paths)), merge_in_order)
    return total
