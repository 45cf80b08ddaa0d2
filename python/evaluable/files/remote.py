"""Scores each file as an iteration of any backend."""

import os
import threading
from typing import Any

from evaluable._core import derive_seed
from evaluable.execution.execute import Placement, execute
from evaluable.execution.one_step import OneStep
from evaluable.execution.threads import share_of_cores
from evaluable.execution.work import Traits
from evaluable.files import pipeline
from evaluable.files.request import Request
from evaluable.files.sources import Source
from evaluable.files.states import Scored


class _Files(OneStep):
    """Each outcome has what is `scored` of one file."""

    def __init__(self, request: Request, paths: list[str], seed: int, identify: bool) -> None:
        self._request, self._paths, self._seed, self._identify = request, paths, seed, identify
        self.count, self.traits = len(paths), Traits(gains_from_threads=True)

    def describe(self, number: int) -> str:
        return self._paths[number]

    def step(self, context: Any) -> None:
        context.scored = pipeline.score(
            self._request,
            [Source(self._paths[context.number])],
            seed=derive_seed(self._seed, context.number),
            threads=share_of_cores(1),
            identify=self._identify,
            is_settled=True,
        )


def score(
    request: Request,
    sources: list[Source],
    placement: Placement,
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

    def keep(number: int, outcome: Any) -> None:
        """Merges in order, as soon as it can, so that few states are held at once."""
        nonlocal merged
        with merging:
            early[number] = vars(outcome).pop("scored")
            while merged in early:
                try:
                    total.merge(early.pop(merged))
                except ValueError as error:
                    raise ValueError(f"{sources[merged].name}: {error}") from None
                merged += 1

    paths = [os.path.abspath(source.path) for source in sources]
    execute(_Files(request, paths, seed, identify), placement, progress, keep=keep)
    return total
