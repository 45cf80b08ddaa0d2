"""Reads tables that are Python objects: frames, datasets, and anything with an Arrow stream."""

import hashlib
import os
import sys
import tempfile
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import pyarrow as pa

from evaluable.files import columns
from evaluable.files.columns import FieldPath
from evaluable.files.pieces import Batch, Dialect, Piece, Source, WantedColumns, batch_from_arrow

_PIECE_ROWS = 1 << 16
# A digest covers this many rows at each end of a table.
_DIGEST_ROWS = 1 << 10
_CONVERSION_ERRORS = (pa.ArrowException, ValueError, TypeError, OverflowError)


def _in_equal_parts(batches: Iterable[Any]) -> Iterator[Any]:
    """Yields the rows as tables of one size, so that no result depends on how they came."""
    pending: list[Any] = []
    rows = 0
    for batch in batches:
        pending.append(batch)
        rows += batch.num_rows
        if rows >= _PIECE_ROWS:
            table = pa.Table.from_batches(pending)
            whole = rows - rows % _PIECE_ROWS
            yield from (table.slice(at, _PIECE_ROWS) for at in range(0, whole, _PIECE_ROWS))
            pending = table.slice(whole).to_batches()
            rows -= whole
    if rows:
        yield pa.Table.from_batches(pending)


def _without_views(column: Any) -> Any:
    """Returns string views as plain strings, since few of Arrow's functions take views."""
    kind = column.type
    if kind == pa.string_view():
        return column.cast(pa.large_string())
    if kind == pa.binary_view():
        return column.cast(pa.large_binary())
    return column


def _read(table: Any, dialect: Dialect) -> Iterator[Batch]:
    plain = pa.table(list(map(_without_views, table.columns)), names=table.column_names)
    yield batch_from_arrow(plain, dialect)


class _TableSource(Source):
    """A table in this process. A subclass says which fields it has, and how to get its rows."""

    def __init__(self, table: Any, name: str) -> None:
        super().__init__(name)
        self._table = table
        self._rows = 0
        self._ends: list[Any] = []

    @abstractmethod
    def _paths(self) -> Iterable[FieldPath]:
        """Returns the path of each column and of each nested field."""

    @abstractmethod
    def _batches(self, names: list[str]) -> Iterable[Any]:
        """Returns Arrow record batches that have at least these top-level columns."""

    def column_names(self, expected: list[str], dialect: Dialect) -> list[str]:
        return columns.names_of(self._paths())

    def pieces(self, wanted: WantedColumns, dialect: Dialect, files: ExitStack) -> Iterator[Piece]:
        selected = columns.selected_paths(self._paths(), wanted)
        batches = self._batches(columns.top_level_names(selected))
        self._rows = 0
        self._ends = []
        for table in _in_equal_parts(columns.flattened(each, selected) for each in batches):
            self._rows += table.num_rows
            first = self._ends[0] if self._ends else table.slice(0, _DIGEST_ROWS)
            self._ends = [first, table.slice(max(table.num_rows - _DIGEST_ROWS, 0))]
            yield Piece(partial(_read, table, dialect), 0)

    def digest(self, unpacked: bool = False) -> str:
        about = (self._rows, [each.to_pydict() for each in self._ends])
        return hashlib.sha256(ascii(about).encode()).hexdigest()


class _ArrowStream(_TableSource):
    """Any object with `__arrow_c_stream__`. Its stream is opened once, as it may have no other."""

    _reader: Any = None
    _is_used_up = False

    def _opened(self) -> Any:
        if self._reader is None:
            try:
                self._reader = pa.RecordBatchReader.from_stream(self._table)
            except pa.ArrowInvalid as error:
                raise ValueError(f"it is not a table with named columns ({error})") from None
        return self._reader

    def _paths(self) -> Iterable[FieldPath]:
        return columns.paths_in(self._opened().schema)

    def _batches(self, names: list[str]) -> Any:
        if self._is_used_up:
            raise ValueError("a stream can be read only once")
        self._is_used_up = True
        return self._opened()

    def pieces(self, wanted: WantedColumns, dialect: Dialect, files: ExitStack) -> Iterator[Piece]:
        # A stream that an error left open would keep a DuckDB connection busy.
        files.enter_context(self._opened())
        return super().pieces(wanted, dialect, files)

    @property
    def can_be_reread(self) -> bool:
        return False

    def rereadable(self, files: ExitStack) -> Source:
        path = os.path.join(files.enter_context(tempfile.TemporaryDirectory()), "stream")
        with (
            self._batches([]) as reader,
            pa.OSFile(path, "wb") as file,
            pa.ipc.new_stream(file, reader.schema) as writer,
        ):
            for batch in reader:
                writer.write_batch(batch)
        return _SpooledStream(path, self.name)


class _SpooledStream(_TableSource):
    """The temporary copy of a stream. Its table is the path of the copy."""

    def _paths(self) -> Iterable[FieldPath]:
        with pa.OSFile(self._table) as file:
            return columns.paths_in(pa.ipc.open_stream(file).schema)

    def _batches(self, names: list[str]) -> Iterator[Any]:
        with pa.OSFile(self._table) as file:
            yield from pa.ipc.open_stream(file)


class _ArrowTable(_TableSource):
    """A pyarrow table or record batch."""

    def _paths(self) -> Iterable[FieldPath]:
        return columns.paths_in(self._table.schema)

    def _batches(self, names: list[str]) -> Any:
        return pa.RecordBatchReader.from_stream(self._table)


class _ArrowDataset(_ArrowTable):
    """A pyarrow dataset, of which only the wanted columns are read."""

    def _batches(self, names: list[str]) -> Any:
        from pyarrow import dataset

        # As plain text, a name with a dot would be parsed as a path.
        return self._table.to_batches(columns={name: dataset.field(name) for name in names})


def _with_spans_as_text(column: Any) -> Any:
    """Returns periods and intervals as pandas prints them, since Arrow holds bare numbers."""
    pandas = sys.modules["pandas"]
    is_categorical = isinstance(column.dtype, pandas.CategoricalDtype)
    kind = column.dtype.categories.dtype if is_categorical else column.dtype
    is_span = isinstance(kind, pandas.PeriodDtype | pandas.IntervalDtype)
    return column.astype("string") if is_span else column


class _PandasFrame(_TableSource):
    """A pandas frame. Only the wanted columns are converted, since others may hold anything."""

    def _columns(self) -> list[tuple[str, Any]]:
        """Returns the columns, and the named levels of the index, with their names."""
        frame = self._table
        found = [(str(name), column) for name, column in frame.items()]
        for level, name in enumerate(frame.index.names):
            if name is not None and name not in frame.columns:
                found.append((str(name), frame.index.get_level_values(level).to_series()))
        return found

    def _paths(self) -> Iterable[FieldPath]:
        fields = []
        for name, column in self._columns():
            kind = getattr(column.dtype, "pyarrow_dtype", pa.null())
            if column.dtype == object:
                # The first rows show the fields of a column of dicts.
                records = [each for each in column.iloc[:_DIGEST_ROWS] if isinstance(each, dict)]
                with suppress(*_CONVERSION_ERRORS):
                    kind = pa.infer_type(records, from_pandas=True)
            fields.append(pa.field(name, kind))
        return columns.paths_in(fields)

    def _batches(self, names: list[str]) -> Any:
        by_name = dict(self._columns())
        arrays = {}
        for name in names:
            try:
                arrays[name] = pa.array(_with_spans_as_text(by_name[name]), from_pandas=True)
            except _CONVERSION_ERRORS as error:
                raise ValueError(
                    f"the column {name!r} cannot be read ({error.args[0]}); give all its values "
                    "one plain type, as astype(float) or astype(str) does"
                ) from None
        return pa.table(arrays).to_batches()


def _polars_paths(fields: Iterable[tuple[str, Any]]) -> Iterator[FieldPath]:
    for name, kind in fields:
        yield (name,)
        if isinstance(kind, sys.modules["polars"].Struct):
            yield from ((name, *path) for path in _polars_paths(kind))


class _PolarsFrame(_TableSource):
    """A polars frame, lazy or not, of which only the wanted columns are computed."""

    @contextmanager
    def _errors_as_value_errors(self) -> Iterator[None]:
        try:
            yield
        except sys.modules["polars"].exceptions.PolarsError as error:
            raise ValueError(str(error)) from error

    def _paths(self) -> Iterable[FieldPath]:
        with self._errors_as_value_errors():
            return _polars_paths(self._table.collect_schema().items())

    def _batches(self, names: list[str]) -> Iterator[Any]:
        polars = sys.modules["polars"]
        schema = self._table.collect_schema()
        for name in names:
            if schema[name] == polars.Object:
                raise ValueError(f"the column {name!r} holds Python objects; give it a plain type")
        # Columns go by position, since polars takes a name such as "^a$" for a pattern.
        chosen = self._table.select(polars.nth([schema.names().index(name) for name in names]))
        with self._errors_as_value_errors():
            is_lazy = isinstance(chosen, polars.LazyFrame)
            for frame in chosen.collect_batches() if is_lazy else [chosen]:
                yield from frame.to_arrow().to_batches()


_SOURCE_OF_CLASS: dict[tuple[str, str], type[_TableSource]] = {
    ("pandas", "DataFrame"): _PandasFrame,
    ("polars", "DataFrame"): _PolarsFrame,
    ("polars", "LazyFrame"): _PolarsFrame,
    ("pyarrow", "Table"): _ArrowTable,
    ("pyarrow", "RecordBatch"): _ArrowTable,
    ("pyarrow.dataset", "Dataset"): _ArrowDataset,
}


def table_source(given: Any, name: str) -> Source | None:
    """Returns a source for an object that is a table, or `None` for any other."""
    for (module, class_name), source_class in _SOURCE_OF_CLASS.items():
        # An object cannot be of a library that was never imported.
        if isinstance(given, getattr(sys.modules.get(module), class_name, ())):
            return source_class(given, name)
    return _ArrowStream(given, name) if hasattr(given, "__arrow_c_stream__") else None
