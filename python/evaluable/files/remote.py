"""Scores each file as an item of any backend."""

import os
import threading
from contextlib import closing

from evaluable._core import derive_seed
from evaluable._progress import Progress
from evaluable.execution import placement
from evaluable.execution.native_threads import share_of_cores
from evaluable.execution.work import Traits, Work
from evaluable.execution.workers import workers_for
from evaluable.files import pipeline
from evaluable.files.request import Request
from evaluable.files.sources import Source
from evaluable.files.states import Scored


class _Files(Work[int, Scored]):
    """An item is the position of a file."""

    traits = Traits(gains_from_threads=True)

    def __init__(self, request: Request, paths: list[str], seed: int, identify: bool) -> None:
        self._request, self._paths, self._seed, self._identify = request, paths, seed, identify

    def describe(self, item: int) -> str:
        return self._paths[item]

    def run(self, item: int) -> Scored:
        return pipeline.score(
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
    for source in sources:
        if source.path == "-" or not os.path.isfile(source.path):
            raise ValueError(f"workers cannot read {source.name}; leave out backend=")
    request = pipeline.settled(request, sources)
    total, early, merged, merging = (
        Scored(request.accumulator(seed), request.columns),
        dict[int, Scored](),
        0,
        threading.Lock(),
    )

    def keep(number: int, scored: Scored) -> None:
        """Merges in order, as soon as it can, so that few states are held at once."""
        nonlocal merged
        with merging:
            early[number] = scored
            while merged in early:
                try:
                    total.merge(early.pop(merged), request.allow_duplicates)
                except ValueError as error:
                    raise ValueError(f"{sources[merged].name}: {error}") from None
                merged += 1
        bar.advance(merged)

    paths = [os.path.abspath(source.path) for source in sources]
    with (
        closing(Progress(progress, len(paths), "file")) as bar,
        workers_for(_Files(request, paths, seed, identify), where, len(paths)) as workers,
    ):
        workers.run_round(range(len(paths)), keep)
    return total
