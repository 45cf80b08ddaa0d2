"""Scores the pieces of files on threads of this process, and merges the results in order."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from itertools import chain

from evaluable._core import derive_seed
from evaluable.files.batches import (
    Step,
    batches_of,
    errors_located_in,
    first_batch,
    on_threads,
    rows_counted_from,
    steps_of,
)
from evaluable.files.duplicates import FirstRows
from evaluable.files.pieces import Source
from evaluable.files.request import Request
from evaluable.files.states import Scored

type _PieceResult = tuple[Scored, FirstRows]


def _score_piece(request: Request, step: Step, seed: int, compare: bool) -> _PieceResult:
    """Returns the result of one piece, and its first rows if `compare` is true."""
    part = request.new_scored(seed)
    first_rows = FirstRows()
    with rows_counted_from(lambda: part.tally.rows):
        for batch in batches_of(step, request.reading):
            with request.reading_of(batch, step.source, part.tally) as arguments:
                if arguments:
                    request.update_all(part.streams, arguments)
                    if compare:
                        first_rows.add(arguments)
    return part, first_rows


def _settled(request: Request, steps: Iterator[Step], consumed: list[Step]) -> Request:
    if request.needs_rows and (first := first_batch(steps, request.reading, consumed)):
        source, batch = first
        with errors_located_in(source):
            return request.settled(batch)
    if request.measures is None:
        raise ValueError("there are no rows to score")
    return request


def settled(request: Request, sources: Sequence[Source]) -> Request:
    """Returns the request completed by what follows from the first rows of the sources."""
    with ExitStack() as open_files:
        return _settled(request, steps_of(sources, request.reading, open_files), [])


class _Merger:
    """Merges the results of pieces in the order of the files, and refuses duplicate files."""

    def __init__(self, request: Request, seed: int, compare: bool, identify: bool) -> None:
        self.total = request.new_scored(seed)
        self._allow_duplicates = request.allow_duplicates
        self._compare = compare
        self._identify = identify
        self._rows_of_file = 0
        self._first_rows_of_file = FirstRows()
        self._bytes_of_finished_files = 0

    def merge(self, step: Step, future: Future[_PieceResult] | None) -> int:
        """Merges the result of a step, and returns how many bytes are done in all."""
        if step.piece is None or future is None:
            self._finish_file(step.source)
            return self._bytes_of_finished_files
        with errors_located_in(step.source, self._rows_of_file):
            part, first_rows = future.result()
            self.total.merge(part, self._allow_duplicates)
        self._first_rows_of_file.extend(first_rows)
        self._rows_of_file += part.tally.rows
        return self._bytes_of_finished_files + step.piece.end_offset

    def _finish_file(self, source: Source) -> None:
        if self._compare and self._first_rows_of_file.parts:
            shard = self._first_rows_of_file.as_shard(source.name, self._rows_of_file)
            if self._identify and (digest := source.digest()):
                shard.by_bytes[digest] = source.name
                shard.by_rows[source.digest(unpacked=True) or digest] = source.name
            self.total.shards.merge(shard, self._allow_duplicates)
        self._rows_of_file = 0
        self._first_rows_of_file = FirstRows()
        self._bytes_of_finished_files += source.size


def score(
    request: Request,
    sources: Sequence[Source],
    *,
    seed: int,
    threads: int,
    identify: bool,
    is_settled: bool = False,
    advance: Callable[[int], None] = lambda bytes_done: None,
) -> Scored:
    """Returns the merged result of all rows of the sources.

    Args:
        request: The columns and the metrics.
        sources: The files to score.
        seed: Fixes the bootstrap resamples.
        threads: How many pieces are scored at once.
        identify: Whether to record a digest of each file's bytes, as a saved state needs.
        is_settled: Whether this is part of a larger run, which has already settled the request.
        advance: Called with the number of bytes that are done.
    """
    compare = identify or is_settled or len(sources) > 1
    with ExitStack() as open_files:
        steps = steps_of(sources, request.reading, open_files)
        consumed: list[Step] = []
        if not is_settled:
            request = _settled(request, steps, consumed)
        merger = _Merger(request, seed, compare, identify)

        def score_piece(number: int, step: Step) -> _PieceResult:
            return _score_piece(request, step, derive_seed(seed, number), compare)

        with closing(on_threads(score_piece, chain(consumed, steps), threads)) as results:
            for step, future in results:
                advance(merger.merge(step, future))
    return merger.total
