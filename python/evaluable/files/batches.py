"""Reads sources as batches, in order, while threads decode the pieces. It knows no metrics."""

import zlib
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from compression.zstd import ZstdError
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from evaluable._core import Stopper, check_interrupt
from evaluable._errors import RowError
from evaluable.files.labels import with_text_columns
from evaluable.files.pieces import Batch, Dialect, FileRowError, Piece, Source, WantedColumns

_SECONDS_BETWEEN_CHECKS = 0.1


@dataclass(frozen=True)
class Reading:
    """Which columns to read, and how.

    Attributes:
        columns: The names of all columns to read.
        keys: Those that name slices, queries or rows.
        labels: Those that may hold classes.
        dialect: How text files are written.
        text: The columns of delimited files and of folders to read exactly as they are written.
        classes: The classes that the caller listed, which are not taken for a repeated header.
        ids: The columns in which few values repeat.
    """

    columns: list[str]
    keys: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    dialect: Dialect = field(default_factory=Dialect)
    text: frozenset[str] = frozenset()
    classes: list[Any] | None = None
    ids: Sequence[str] = ()

    def wanted(self, source: Source) -> WantedColumns:
        """Returns the columns to read from a source, whose folders may supply some."""
        names = dict.fromkeys(self.columns)
        optional = [name for name in source.partition if name in names]
        required = [name for name in names if name not in optional]
        return WantedColumns(required, optional, self.keys, self.labels, self.ids)


class Step(NamedTuple):
    """A piece of a source. A `piece` of `None` marks the end, after which `files` may be closed."""

    source: Source
    piece: Piece | None
    files: ExitStack


class LocatedBatch(NamedTuple):
    """A batch, its source, and the number of its first row within the source, counted from 0."""

    source: Source
    first_row: int
    batch: Batch


@contextmanager
def errors_located_in(source: Source, rows_before: int = 0) -> Iterator[None]:
    """Adds the source's name, and the row within it, to errors about its content."""
    try:
        yield
    except FileRowError:
        raise
    except RowError as error:
        raise source.error_at(rows_before + error.row, error.argument, error.problem) from None
    except UnicodeError as error:
        raise ValueError(f"{source.name}: {error}; pass the file's encoding in encoding=") from None
    except (ValueError, EOFError, OSError, zlib.error, ZstdError, pa.ArrowException) as error:
        if getattr(error, "errno", None):
            raise  # The operating system failed, and the file's content is not at fault.
        located = ValueError(f"{source.name}: {error}")
        for note in getattr(error, "__notes__", ()):
            located.add_note(note)
        raise located from None


@contextmanager
def rows_counted_from(rows_before: Callable[[], int]) -> Iterator[None]:
    """Turns the row of an error within a batch into the row within its piece."""
    try:
        yield
    except FileRowError:
        raise
    except RowError as error:
        raise RowError(error.argument, rows_before() + error.row, error.problem) from None


def steps_of(sources: Iterable[Source], reading: Reading, open_files: ExitStack) -> Iterator[Step]:
    """Yields the pieces of each source, and then its end."""
    for source in sources:
        files = open_files.enter_context(ExitStack())
        with errors_located_in(source):
            for piece in source.pieces(reading.wanted(source), reading.dialect, files):
                yield Step(source, piece, files)
        yield Step(source, None, files)


def batches_of(step: Step, reading: Reading) -> Iterator[Batch]:
    """Yields the batches of a piece, with the columns that the file's folders supply."""
    names = reading.wanted(step.source).optional
    for read in step.piece.read() if step.piece else ():
        batch = with_text_columns(read, reading.text, reading.classes) if reading.text else read
        added = [name for name in names if name not in batch.columns]
        for name in added:
            codes = pa.repeat(pa.scalar(0, pa.int8()), batch.rows)
            value = pa.array([step.source.partition[name]], pa.string())
            batch.columns[name] = pa.DictionaryArray.from_arrays(codes, value)
        yield batch._replace(untyped=batch.untyped.union(added) - reading.text)


def _finished[T](step: Step, future: Future[T] | None) -> tuple[Step, Future[T] | None]:
    """Waits until the step is done, and closes its source's files if it is the end."""
    check_interrupt()
    if future is None:
        step.files.close()
    # Not every system wakes a waiting thread for a signal.
    while future is not None and not wait([future], _SECONDS_BETWEEN_CHECKS).done:
        check_interrupt()
    return step, future


def on_threads[T](
    work: Callable[[int, Step], T], steps: Iterable[Step], threads: int
) -> Generator[tuple[Step, Future[T] | None]]:
    """Yields each step in order with the finished call `work(number, step)`, or `None` at an end.

    Close the generator before the files of the steps, since that stops the threads.
    """
    stopper = Stopper()
    waiting: deque[tuple[Step, Future[T] | None]] = deque()
    pool = ThreadPoolExecutor(threads, "evaluable-reader")
    try:
        for number, step in enumerate(steps):
            future = pool.submit(stopper.call, work, number, step) if step.piece else None
            waiting.append((step, future))
            # A short queue keeps the threads busy and the memory bounded.
            if len(waiting) > 2 * threads:
                yield _finished(*waiting.popleft())
        while waiting:
            yield _finished(*waiting.popleft())
    finally:
        stopper.stop()
        pool.shutdown(cancel_futures=True)


def read_batches(
    sources: Sequence[Source], reading: Reading, threads: int = 1
) -> Generator[LocatedBatch]:
    """Yields all batches of the sources in order. Some may have no rows.

    Use it in `contextlib.closing`, so that files and threads are released if the caller stops.
    """

    def decode(_number: int, step: Step) -> list[Batch]:
        decoded: list[Batch] = []
        with rows_counted_from(lambda: sum(batch.rows for batch in decoded)):
            for batch in batches_of(step, reading):
                decoded.append(batch)
        return decoded

    with (
        ExitStack() as open_files,
        closing(on_threads(decode, steps_of(sources, reading, open_files), threads)) as results,
    ):
        rows = 0
        for step, future in results:
            if future is None:
                rows = 0
                continue
            with errors_located_in(step.source, rows):
                batches = future.result()
            for batch in batches:
                yield LocatedBatch(step.source, rows, batch)
                rows += batch.rows


def first_batch(
    steps: Iterator[Step], reading: Reading, consumed: list[Step]
) -> tuple[Source, Batch] | None:
    """Returns the first batch that has rows, and appends the steps that it took to `consumed`."""
    for step in steps:
        consumed.append(step)
        with errors_located_in(step.source):
            for batch in batches_of(step, reading):
                if batch.rows:
                    return step.source, batch
        if step.piece is None:
            step.files.close()
    return None


def has_rows(source: Source, reading: Reading) -> bool:
    """Returns whether the source has at least one row."""
    with ExitStack() as open_files:
        return first_batch(steps_of([source], reading, open_files), reading, []) is not None
