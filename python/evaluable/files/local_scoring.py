"""Scores the pieces of files on threads of this process, and merges the results in order."""

import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import NamedTuple

import pyarrow as pa

from evaluable._core import Stopper, check_interrupt, derive_seed
from evaluable._errors import RowError
from evaluable.files.duplicates import FirstRows
from evaluable.files.labels import with_text_columns
from evaluable.files.pieces import Batch, FileRowError, Piece
from evaluable.files.request import Request
from evaluable.files.sources import Source
from evaluable.files.states import Scored

_SECONDS_BETWEEN_CHECKS = 0.1

type _PieceResult = tuple[Scored, FirstRows]


class _Step(NamedTuple):
    """A piece of a source to score. A `piece` of `None` marks the end, which closes `files`."""

    source: Source
    piece: Piece | None
    files: ExitStack


@contextmanager
def _errors_located_in(source: Source, rows_before: int = 0) -> Iterator[None]:
    """Adds the file's name, and the row within the file, to errors about its content."""
    try:
        yield
    except RowError as error:
        row = rows_before + error.row
        raise FileRowError(source.name, error.argument, row, error.problem) from None
    except UnicodeError as error:
        raise ValueError(f"{source.name}: {error}; pass the file's encoding in encoding=") from None
    except (ValueError, EOFError, OSError, zlib.error, pa.ArrowException) as error:
        if getattr(error, "errno", None):
            raise  # The operating system failed, and the file's content is not at fault.
        in_file = ValueError(f"{source.name}: {error}")
        for note in getattr(error, "__notes__", ()):
            in_file.add_note(note)
        raise in_file from None


def _steps(request: Request, sources: Sequence[Source], open_files: ExitStack) -> Iterator[_Step]:
    """Yields the pieces of each source, and then its end."""
    for source in sources:
        files = open_files.enter_context(ExitStack())
        with _errors_located_in(source):
            for piece in source.pieces(request.wanted(source.partition), request.dialect, files):
                yield _Step(source, piece, files)
        yield _Step(source, None, files)


def _batches(request: Request, step: _Step) -> Iterator[Batch]:
    """Yields the batches of a piece, with the columns that the file's folders supply."""
    partition = step.source.partition
    names = request.wanted(partition).optional
    for read in step.piece.read() if step.piece else ():
        batch = with_text_columns(read, request.text, request.classes) if request.text else read
        added = [name for name in names if name not in batch.columns]
        for name in added:
            codes = pa.repeat(pa.scalar(0, pa.int8()), batch.rows)
            value = pa.array([partition[name]], pa.string())
            batch.columns[name] = pa.DictionaryArray.from_arrays(codes, value)
        yield batch._replace(untyped=batch.untyped.union(added) - request.text)


def _score_piece(request: Request, step: _Step, seed: int, compare: bool) -> _PieceResult:
    """Returns the result of one piece, and its first rows if `compare` is true."""
    part = Scored(request.new_stream(seed), request.columns)
    first_rows = FirstRows()
    try:
        for batch in _batches(request, step):
            if batch.rows:
                arguments = request.arguments(batch, part.spellings)
                request.update(part.stream, arguments)
                if compare:
                    first_rows.add(arguments)
            part.rows += batch.rows
            part.skipped += batch.skipped
            part.options_used |= request.options_used(batch)
    except RowError as error:
        raise RowError(error.argument, part.rows + error.row, error.problem) from None
    for name in step.source.partition.keys() & request.key_columns:
        # Two folders such as v=1 and v=1.0 are meant to differ.
        part.spellings[name].may_be_codes = True
    return part, first_rows


def _first_batch(
    request: Request, steps: Iterator[_Step], consumed: list[_Step]
) -> tuple[Source, Batch] | None:
    """Returns the first batch that has rows, and appends the steps that it took to `consumed`."""
    for step in steps:
        consumed.append(step)
        with _errors_located_in(step.source):
            for batch in _batches(request, step):
                if batch.rows:
                    return step.source, batch
        if step.piece is None:
            step.files.close()
    return None


def _settled(request: Request, steps: Iterator[_Step], consumed: list[_Step]) -> Request:
    if request.needs_rows and (first := _first_batch(request, steps, consumed)):
        source, batch = first
        with _errors_located_in(source):
            return request.settled(batch)
    if request.measures is None:
        raise ValueError("there are no rows to score")
    return request


def settled(request: Request, sources: Sequence[Source]) -> Request:
    """Returns the request completed by what follows from the first rows of the sources."""
    with ExitStack() as open_files:
        return _settled(request, _steps(request, sources, open_files), [])


def has_rows(request: Request, source: Source) -> bool:
    """Returns whether the source has at least one row."""
    with ExitStack() as open_files:
        return _first_batch(request, _steps(request, [source], open_files), []) is not None


class _Merger:
    """Merges the results of pieces in the order of the files, and refuses duplicate files."""

    def __init__(self, request: Request, seed: int, compare: bool, identify: bool) -> None:
        self.total = Scored(request.new_stream(seed), request.columns)
        self._allow_duplicates = request.allow_duplicates
        self._compare = compare
        self._identify = identify
        self._rows_of_file = 0
        self._first_rows_of_file = FirstRows()
        self._bytes_of_finished_files = 0

    def merge(self, step: _Step, future: Future[_PieceResult] | None) -> int:
        """Waits for a step's result and merges it. Returns how many bytes are done in all."""
        check_interrupt()
        if step.piece is None or future is None:
            step.files.close()
            self._finish_file(step.source)
            return self._bytes_of_finished_files
        # Not every system wakes a waiting thread for a signal.
        while not wait([future], _SECONDS_BETWEEN_CHECKS).done:
            check_interrupt()
        with _errors_located_in(step.source, self._rows_of_file):
            part, first_rows = future.result()
            self.total.merge(part, self._allow_duplicates)
        self._first_rows_of_file.extend(first_rows)
        self._rows_of_file += part.rows
        return self._bytes_of_finished_files + step.piece.end_offset

    def _finish_file(self, source: Source) -> None:
        if self._compare and self._rows_of_file:
            shard = self._first_rows_of_file.as_shard(source.name, source.path, self._rows_of_file)
            if self._identify:
                shard.by_bytes[source.digest()] = source.name
                shard.by_rows[source.digest(unpacked=True)] = source.name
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
    stopper = Stopper()
    with ExitStack() as open_files, ThreadPoolExecutor(threads, "evaluable-reader") as pool:
        steps = _steps(request, sources, open_files)
        consumed: list[_Step] = []
        if not is_settled:
            request = _settled(request, steps, consumed)
        merger = _Merger(request, seed, compare, identify)
        waiting: deque[tuple[_Step, Future[_PieceResult] | None]] = deque()
        try:
            for number, step in enumerate(chain(consumed, steps)):
                future = None
                if step.piece is not None:
                    piece_seed = derive_seed(seed, number)
                    future = pool.submit(
                        stopper.call, _score_piece, request, step, piece_seed, compare
                    )
                waiting.append((step, future))
                # A short queue keeps the threads busy and the memory bounded.
                if len(waiting) > 2 * threads:
                    advance(merger.merge(*waiting.popleft()))
            while waiting:
                advance(merger.merge(*waiting.popleft()))
        finally:
            stopper.stop()
            pool.shutdown(cancel_futures=True)
    return merger.total
