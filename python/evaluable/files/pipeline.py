"""Scores the pieces of files on several threads, and merges them in order."""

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
from evaluable.files.labels import as_written
from evaluable.files.pieces import Batch, FileRowError, Piece
from evaluable.files.request import Request
from evaluable.files.shards import FirstRows
from evaluable.files.sources import Source
from evaluable.files.states import Scored

_SECONDS_BETWEEN_CHECKS = 0.1


class _Task(NamedTuple):
    """A piece of a source, or with none its end, when its `files` are closed."""

    source: Source
    piece: Piece | None
    files: ExitStack


@contextmanager
def _naming(source: Source, rows_before: int = 0) -> Iterator[None]:
    """Says in which file and row an error is."""
    try:
        yield
    except RowError as error:
        row = rows_before + error.row
        raise FileRowError(source.name, error.argument, row, error.problem) from None
    except UnicodeError as error:
        raise ValueError(f"{source.name}: {error}; check encoding=") from None
    except (ValueError, EOFError, OSError, zlib.error, pa.ArrowException) as error:
        if getattr(error, "errno", None):
            raise
        raise ValueError(f"{source.name}: {error}") from None


def _tasks(request: Request, sources: Sequence[Source], everything: ExitStack) -> Iterator[_Task]:
    for source in sources:
        files = everything.enter_context(ExitStack())
        with _naming(source):
            for piece in source.pieces(request.wanted(source.partition), request.dialect, files):
                yield _Task(source, piece, files)
        yield _Task(source, None, files)


def _batches(request: Request, task: _Task) -> Iterator[Batch]:
    """With the columns of the file's folders."""
    partition = task.source.partition
    names = request.wanted(partition).optional
    for read in task.piece.read() if task.piece else ():
        batch = as_written(read, request.text, request.classes) if request.text else read
        added = [name for name in names if name not in batch.columns]
        for name in added:
            codes = pa.repeat(pa.scalar(0, pa.int8()), batch.rows)
            value = pa.array([partition[name]], pa.string())
            batch.columns[name] = pa.DictionaryArray.from_arrays(codes, value)
        yield batch._replace(untyped=batch.untyped.union(added) - request.text)


def _scored(request: Request, task: _Task, seed: int, compare: bool) -> tuple[Scored, FirstRows]:
    """A piece's metrics, and its first rows if files are to be compared."""
    part, first_rows = Scored(request.accumulator(seed), request.columns), FirstRows()
    try:
        for batch in _batches(request, task):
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
    for name in task.source.partition.keys() & request.key_columns:
        # Nobody makes the folders v=1 and v=1.0 for one value.
        part.spellings[name].may_be_codes = True
    return part, first_rows


def _first_batch(
    request: Request, tasks: Iterator[_Task], seen: list[_Task]
) -> tuple[Source, Batch] | None:
    """The first that has rows. The tasks that this takes are added to `seen`."""
    for task in tasks:
        seen.append(task)
        with _naming(task.source):
            for batch in _batches(request, task):
                if batch.rows:
                    return task.source, batch
        if task.piece is None:
            task.files.close()
    return None


def _settled(request: Request, tasks: Iterator[_Task], seen: list[_Task]) -> Request:
    if request.needs_rows and (first := _first_batch(request, tasks, seen)):
        with _naming(first[0]):
            return request.settled(first[1])
    if request.measures is None:
        raise ValueError("there are no rows to score")
    return request


def settled(request: Request, sources: Sequence[Source]) -> Request:
    """Returns the request with what follows from the first rows."""
    with ExitStack() as everything:
        return _settled(request, _tasks(request, sources, everything), [])


def has_rows(request: Request, source: Source) -> bool:
    with ExitStack() as everything:
        return _first_batch(request, _tasks(request, [source], everything), []) is not None


def score(
    request: Request,
    sources: Sequence[Source],
    *,
    seed: int,
    threads: int,
    identify: bool,
    is_settled: bool = False,
    advance: Callable[[int], None] | None = None,
) -> Scored:
    """Returns the metrics of all rows. `advance` is told the bytes done.

    With `identify`, the result can be saved. With `is_settled`, it is one part of a larger run.
    """
    compare = identify or is_settled or len(sources) > 1
    stopper = Stopper()
    with ExitStack() as everything, ThreadPoolExecutor(threads, "evaluable-reader") as pool:
        tasks, seen = _tasks(request, sources, everything), list[_Task]()
        request = request if is_settled else _settled(request, tasks, seen)
        total = Scored(request.accumulator(seed), request.columns)
        rows, first_rows, done = 0, FirstRows(), 0
        waiting = deque[tuple[_Task, Future[tuple[Scored, FirstRows]] | None]]()

        def merge_first() -> None:
            nonlocal rows, first_rows, done
            check_interrupt()
            task, future = waiting.popleft()
            if future is None:
                task.files.close()
                if compare and rows:
                    source = task.source
                    shard = first_rows.as_shard(source.name, source.path, rows)
                    if identify:
                        shard.by_bytes[source.digest()] = source.name
                        shard.by_rows[source.digest(unpacked=True)] = source.name
                    total.shards.merge(shard, request.allow_duplicates)
                rows, first_rows, done = 0, FirstRows(), done + task.source.size
            else:
                # Not every system wakes a waiting thread for a signal.
                while not wait([future], _SECONDS_BETWEEN_CHECKS).done:
                    check_interrupt()
                with _naming(task.source, rows):
                    part, its_first_rows = future.result()
                    total.merge(part, request.allow_duplicates)
                first_rows.extend(its_first_rows)
                rows += part.rows
            if advance:
                advance(done + (task.piece.reached if task.piece else 0))

        try:
            for number, task in enumerate(chain(seen, tasks)):
                waiting.append(
                    (
                        task,
                        task.piece
                        and pool.submit(
                            stopper.call, _scored, request, task, derive_seed(seed, number), compare
                        ),
                    )
                )
                if len(waiting) > 2 * threads:
                    merge_first()
            while waiting:
                merge_first()
        finally:
            stopper.stop()
            pool.shutdown(cancel_futures=True)
    return total
