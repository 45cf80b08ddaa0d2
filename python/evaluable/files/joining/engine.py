"""Runs the queries on ids in DuckDB, which spills to disk.

Only ids and row numbers reach DuckDB, under names of our own: a table for each side, with the
columns `id0`, `id1`, ... and `position`.
"""

import errno
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from evaluable._core import check_interrupt
from evaluable.files.joining.ids import INTEGER, TEXT, IdColumn
from evaluable.files.joining.sides import Side
from evaluable.files.joining.tables import arrow_rows

_SECONDS_BETWEEN_CHECKS = 0.1
_FETCHED_ROWS = 1 << 20
# Each thread needs some of the memory limit for itself.
_BYTES_PER_THREAD = 125 << 20
_EXAMPLES = 3
_GROUPED = r"-?\d{1,3}([.,\x27 \x{a0}\x{202f}]\d{3})+"
_UUID = r"\{?[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){4}[0-9a-fA-F]{8}\}?"

type Id = tuple[Any, ...]


def id_batches(side: Side, on: list[IdColumn]) -> Iterator[Any]:
    """Yields the keys of a side, in the types in which all sides are compared."""
    for stored in side.ids:
        yield from stored().cast(_id_schema(on)).to_batches()


def _id_schema(on: list[IdColumn]) -> Any:
    kinds = [TEXT if column.has_text_keys else pa.int64() for column in on]
    return pa.schema((f"id{at}", kind) for at, kind in enumerate(kinds))


def _loosely(column: str, without_groups: bool) -> str:
    """Returns an expression that is equal for 007 and 7, and for all spellings of a UUID.

    It reads 1,000 as a thousand with `without_groups`, and otherwise as one.
    """
    text = f"trim({column})"
    if without_groups:
        text = f"""if(regexp_full_match({text}, '{_GROUPED}'),
            regexp_replace({text}, '[^-0-9]', '', 'g'), {text})"""
    number = f"try_cast(replace({text}, ',', '.') AS DOUBLE)"
    return f"""CASE
        WHEN regexp_full_match({text}, '{_UUID}') THEN lower(translate({text}, '-{{}}', ''))
        WHEN isfinite({number}) THEN ({number} + 0)::VARCHAR
        ELSE {text} END"""


class Engine:
    """A private database, which starts with the first query and ends when `files` closes."""

    def __init__(
        self, on: list[IdColumn], files: ExitStack, memory_bytes: int, threads: int
    ) -> None:
        self._on = on
        self._files = files
        self._memory_bytes = memory_bytes
        self._threads = max(1, min(threads, memory_bytes // _BYTES_PER_THREAD))
        self._id_names = _id_schema(on).names
        self._ids = ", ".join(self._id_names)
        self._kept_rows: dict[Side, str] = {}

    @cached_property
    def _connection(self) -> Any:
        try:
            import duckdb
        except ImportError:
            raise ImportError("matching these ids needs DuckDB: pip install duckdb") from None
        folder = self._files.enter_context(tempfile.TemporaryDirectory(prefix="evaluable-"))
        settings: dict[str, Any] = {
            "temp_directory": folder,
            "memory_limit": f"{self._memory_bytes}B",
            "threads": self._threads,
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
        connection = self._files.enter_context(duckdb.connect(":memory:", config=settings))
        connection.execute("SET enable_progress_bar = false")
        # This comes last, since it forbids naming a temporary folder.
        connection.execute("SET enable_external_access = false")
        return connection

    def _interruptibly[T](self, work: Callable[[], T]) -> T:
        """Returns the result of `work`, which runs on a thread so that Ctrl-C can stop it."""
        connection = self._connection
        import duckdb

        with ThreadPoolExecutor(1, "evaluable-join") as pool:
            future = pool.submit(work)
            try:
                while not wait([future], _SECONDS_BETWEEN_CHECKS).done:
                    check_interrupt()
            finally:
                while not future.done():
                    connection.interrupt()
                    wait([future], _SECONDS_BETWEEN_CHECKS)
        try:
            return future.result()
        except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
            raise OSError(
                errno.ENOSPC,
                f"the join ran out of room ({str(error).splitlines()[0]}); set TMPDIR to a "
                "folder with more free space, or save all files in one order of ids",
            ) from None

    def _table(self, side: Side) -> str:
        """Returns a table expression for the rows that a side keeps. It can be read once."""

        def batches() -> Iterator[Any]:
            start = 0
            for batch in id_batches(side, self._on):
                positions = arrow_rows(np.arange(start, start + len(batch)))
                yield batch.append_column("position", positions)
                start += len(batch)

        schema = _id_schema(self._on).append(pa.field("position", pa.int64()))
        reader = pa.RecordBatchReader.from_batches(schema, batches())
        # Given the reader itself, DuckDB would let pyarrow read all of it ahead.
        self._connection.register(side.name, reader.__arrow_c_stream__())
        if kept := self._kept_rows.get(side):
            return f"(SELECT {self._ids}, {kept}(position) position FROM {side.name} GROUP BY ALL)"
        return side.name

    def _fetch(self, query: str) -> list[Any]:
        return self._interruptibly(lambda: list(self._connection.execute(query).fetchall()))

    def keep(self, side: Side, which: str) -> None:
        """Makes later queries see only the "first" or the "last" row of each id of a side."""
        self._kept_rows[side] = "min" if which == "first" else "max"

    def matches(self, sides: list[Side], saves_memory: bool) -> Iterator[Any]:
        """Yields tables that have each side's row for every match, in no particular order."""
        first, second, *others = (
            f"(SELECT {self._ids}, position AS {side.name} FROM {self._table(side)})"
            for side in sides
        )
        joined = f"{first} JOIN {second} USING ({self._ids})"
        for third in others:
            if saves_memory:
                # Two joins that spill at the same time run out of memory at 100 million rows.
                self._fetch(f"CREATE OR REPLACE TEMPORARY TABLE pairs AS SELECT * FROM {joined}")
                joined = "pairs"
            joined = f"{joined} JOIN {third} USING ({self._ids})"
        query = f"SELECT {', '.join(side.name for side in sides)} FROM {joined}"
        reader = self._interruptibly(
            lambda: self._connection.sql(query).to_arrow_reader(_FETCHED_ROWS)
        )
        with reader:
            while (batch := self._interruptibly(lambda: next(reader, None))) is not None:
                yield pa.Table.from_batches([batch])

    def duplicates(self, side: Side) -> tuple[int, int, list[Id]]:
        """Returns how many ids are repeated, how many rows repeat one, and the first such ids."""
        [(ids, rows, examples)] = self._fetch(f"""
            SELECT count(*), sum(copies - 1), min_by(row({self._ids}), position, {_EXAMPLES})
            FROM (
                SELECT {self._ids}, count(*) AS copies, min(position) AS position
                FROM {self._table(side)} GROUP BY ALL HAVING copies > 1
            )""")
        return ids, rows or 0, examples or []

    def _save_unmatched(self, side: Side, other: Side, name: str) -> None:
        self._fetch(f"""
            CREATE OR REPLACE TEMPORARY TABLE {name} AS SELECT mine.*
            FROM {self._table(side)} mine ANTI JOIN {self._table(other)} USING ({self._ids})""")

    def unmatched(self, side: Side, other: Side) -> tuple[int, list[Id]]:
        """Returns how many ids of a side the other side lacks, and the first of them."""
        self._save_unmatched(side, other, "lonely")
        [(count, examples)] = self._fetch(
            f"SELECT count(*), min_by(row({self._ids}), position, {_EXAMPLES}) FROM lonely"
        )
        return count, examples or []

    def near_miss(self, side: Side, other: Side, loose: list[bool]) -> tuple[Id, Id] | None:
        """Returns an unmatched id of each side that differ only in spelling, as 007 and 7 do.

        `loose` says for each column of ids whether its spelling is in doubt.
        """
        self._save_unmatched(side, other, "a")
        self._save_unmatched(other, side, "b")
        return self._lookalikes(loose, False) or self._lookalikes(loose, True)

    def _lookalikes(self, loose: list[bool], without_groups: bool) -> tuple[Id, Id] | None:
        conditions = []
        for name, is_loose in zip(self._id_names, loose, strict=True):
            a, b = f"a.{name}", f"b.{name}"
            if not is_loose:
                conditions.append(f"{a} = {b}")
                continue
            # Two long integers may round to one float, but they are not one id.
            are_integers = f"regexp_matches({a}, '{INTEGER}') AND regexp_matches({b}, '{INTEGER}')"
            conditions.append(f"({a} = {b} OR NOT ({are_integers}))")
            conditions.append(f"{_loosely(a, without_groups)} = {_loosely(b, without_groups)}")
        mine, theirs = (", ".join(f"{it}.{name}" for name in self._id_names) for it in "ab")
        found = self._fetch(f"""
            SELECT row({mine}), row({theirs}) FROM a JOIN b ON {" AND ".join(conditions)}
            ORDER BY a.position, b.position LIMIT 1""")
        return found[0] if found else None
