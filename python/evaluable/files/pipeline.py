"""Scores the pieces of files on several threads, and merges them in order."""

import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import NamedTuple

import pyarrow as pa

from evaluable._core import check_interrupt, derive_seed
from evaluable.files.pieces import BadRow, Batch, Piece
from evaluable.files.request import Request
from evaluable.files.sources import Source
from evaluable.files.states import Scored
from evaluable.metrics.stream import Stream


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
    except BadRow as error:
        row, column, problem = error.args
        place = f"row {rows_before + row + 1}" + (f", column {column!r}" if column else "")
        raise ValueError(f"{source.name}, {place}: {problem}") from None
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
    names = request.wanted(task.source.partition).optional
    for batch in task.piece.read() if task.piece else ():
        for name in (name for name in names if name not in batch.columns):
            codes, value = (
                pa.repeat(pa.scalar(0, pa.int8()), batch.rows),
                task.source.partition[name],
            )
            batch.columns[name] = pa.DictionaryArray.from_arrays(
                codes, pa.array([value or ""], pa.string())
            )
        yield batch


def _scored(request: Request, task: _Task, seed: int) -> tuple[Stream, int, int]:
    """A piece's metrics, its rows, and the empty rows that it left out."""
    stream, rows, skipped = request.accumulator(seed), 0, 0
    try:
        for batch in _batches(request, task):
            if batch.rows:
                request.update(stream, batch)
            rows, skipped = rows + batch.rows, skipped + batch.skipped
    except BadRow as error:
        raise BadRow(rows + error.args[0], *error.args[1:]) from None
    return stream, rows, skipped


def _settled(request: Request, tasks: Iterator[_Task], seen: list[_Task]) -> Request:
    """By the first rows. The tasks that this takes are added to `seen`."""
    for task in tasks:
        seen.append(task)
        with _naming(task.source):
            for batch in _batches(request, task):
                if batch.rows:
                    return request.settled(batch)
        if task.piece is None:
            task.files.close()
    raise ValueError("there are no rows to score")


def settled(request: Request, sources: Sequence[Source]) -> Request:
    with ExitStack() as everything:
        return _settled(request, _tasks(request, sources, everything), [])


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
    """With `identify`, the result lists its shards. `advance` is told the bytes done."""
    with ExitStack() as everything, ThreadPoolExecutor(threads, "evaluable-reader") as pool:
        tasks, seen = _tasks(request, sources, everything), list[_Task]()
        needs_rows = request.measures is None or any(
            len(names) > 1 for names in request.columns.values()
        )
        request = _settled(request, tasks, seen) if needs_rows and not is_settled else request
        total, rows, done = Scored(request.accumulator(seed), request.columns), 0, 0
        waiting = deque[tuple[_Task, Future[tuple[Stream, int, int]] | None]]()

        def merge_first() -> None:
            nonlocal rows, done
            check_interrupt()
            task, future = waiting.popleft()
            if future is None:
                task.files.close()
                if identify and rows:
                    total.add_shards([(task.source.digest(), task.source.name)])
                rows, done = 0, done + task.source.size
            else:
                with _naming(task.source, rows):
                    part, count, skipped = future.result()
                    total.stream.merge(part)
                rows, total.skipped = rows + count, total.skipped + skipped
            if advance:
                advance(done + (task.piece.reached if task.piece else 0))

        try:
            for number, task in enumerate(chain(seen, tasks)):
                waiting.append(
                    (
                        task,
                        task.piece
                        and pool.submit(_scored, request, task, derive_seed(seed, number)),
                    )
                )
                if len(waiting) > 2 * threads:
                    merge_first()
            while waiting:
                merge_first()
        finally:
            pool.shutdown(cancel_futures=True)
    return total
