"""Reads CSV and TSV. Every value is read as text, so no column's type depends on its first rows."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import compute as pc
from pyarrow import csv as arrow_csv

from evaluable._errors import RowError
from evaluable.files import numeric
from evaluable.files.pieces import Batch, Dialect, Piece, Reader, WantedColumns, batch_from_arrow
from evaluable.files.text_blocks import BLOCK_BYTES, blocks

_DELIMITERS = ",\t;|"
_MAX_HEADER_LINES = 100
# Starts an extra row after a block. If that row goes missing, an unclosed quote swallowed it.
_SENTINEL = "\0end\0"
_TOTAL = re.compile(rb'(?im)^[ \t,;|"]*((grand |sub)?totals?|sum|all|average|mean):?"? *[\t,;|].*')
_QUOTES_HINT = "if quotes are plain text in this file, pass quotes=False"


def _looks_like_row(cells: list[str], row: list[str], scored: list[int]) -> bool:
    """Returns whether `cells` could come from the same table as `row`.

    The `scored` cells must be filled, and must be numbers where those of `row` are.
    """
    texts = [cell.strip(' "\r\n') for cell in cells]
    return len(cells) == len(row) and all(
        texts[at] and (numeric.is_number(texts[at]) or not numeric.is_number(row[at].strip(' "')))
        for at in scored
    )


class _Header(NamedTuple):
    """A row that may be the header. It covers the lines from `first_line` up to `end_line`."""

    names: list[str]
    delimiter: str
    first_line: int
    end_line: int


def _best_header(lines: list[str], required: list[str], dialect: Dialect) -> _Header:
    """Returns the first row, under any delimiter, that has the most required names.

    If no row has any, returns the row with the most words, for the error message to list.
    """
    quoting: Any = csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE
    best = _Header([], "", 0, 0)
    best_rank = (-1, 0, 0)
    for at in range(len(lines)):
        if best_rank[0] == len(required):
            break
        for delimiter in dialect.delimiter or _DELIMITERS:
            rows = csv.reader(
                islice(lines, at, None), delimiter=delimiter, quoting=quoting, skipinitialspace=True
            )
            with suppress(csv.Error):
                names = [name.strip() for name in next(rows)]
                matches = len(set(names) & set(required))
                words = sum(bool(name) and not numeric.is_number(name) for name in names)
                rank = (matches, -at, words) if matches else (0, words, -at)
                if rank > best_rank:
                    best = _Header(names, delimiter, at, at + rows.line_num)
                    best_rank = rank
    return best


def _require_no_row_above(header: _Header, lines: list[str], wanted: WantedColumns) -> None:
    """Raises `ValueError` if a line that would be skipped as a title looks like data."""
    below: list[str] = []
    with suppress(csv.Error):
        next_line = lines[header.end_line : header.end_line + 1]
        below = next(csv.reader(next_line, delimiter=header.delimiter), [])
    width = len(header.names)
    first_row = (below + [""] * width)[:width]
    scored = [header.names.index(name) for name in wanted.required if name not in wanted.keys]
    for line in lines[: header.first_line]:
        if _looks_like_row(line.split(header.delimiter), first_row, scored):
            raise ValueError(
                f"the row {line.strip()[:80]!r} is above the header; move it down or remove it"
            )


def _first_lines(head: bytes) -> tuple[list[bytes], list[str]]:
    """Returns the lines among a file's first bytes that may be its header, raw and decoded."""
    if not head.strip():
        raise ValueError("the file is empty: it has no header")
    end = head.find(b"\n", 1 << 16) + 1 or len(head)
    raw_lines = head[:end].splitlines(keepends=True)[:_MAX_HEADER_LINES]
    lines = [line.decode("utf-8-sig", "replace") for line in raw_lines]
    if "\0" in lines[0]:
        raise ValueError(
            "the file is not a table, or is not in UTF-8; for UTF-16, pass encoding='utf-16'"
        )
    return raw_lines, lines


def _read_header(head: bytes, wanted: WantedColumns, dialect: Dialect) -> tuple[_Header, int]:
    """Returns the header among a file's first bytes, and the offset at which the data starts."""
    raw_lines, lines = _first_lines(head)
    header = _best_header(lines, wanted.required, dialect)
    names = header.names
    if len(names) == 1 and names[0] not in wanted.required and not dialect.delimiter:
        raise ValueError(
            f"the header is one column, {names[0][:80]!r}; if it is several, pass delimiter="
        )
    if names and names[0].startswith(('{"', '[{"')):
        raise ValueError(
            "the file looks like JSON Lines or a JSON array, but has other text before its first "
            "object; remove that text"
        )
    wanted.select_from(names)  # Raises if a column is missing.
    _require_no_row_above(header, lines, wanted)
    return header, sum(map(len, raw_lines[: header.end_line]))


class _Parsed(NamedTuple):
    """A block of text, parsed.

    Attributes:
        table: The rows that have as many fields as the header, with every value as bytes.
        ragged_row: The first row that has another number of fields, if there is one.
        quotes_are_closed: Whether the block ends outside of quotes.
    """

    table: Any
    ragged_row: Any
    quotes_are_closed: bool


@dataclass(frozen=True)
class _Parser:
    """Parses blocks of rows. Columns go by position, since unused ones may share a name.

    Attributes:
        width: The number of columns in the header.
        positions: The position of each column to read, by name.
        scored: The positions of the columns that are read and are not keys.
        dialect: How the file is written. Its delimiter is known.
    """

    width: int
    positions: dict[str, int]
    scored: list[int]
    dialect: Dialect

    @property
    def _delimiter(self) -> str:
        return self.dialect.delimiter or ""

    def _has_quotes(self, block: bytes) -> bool:
        return self.dialect.quotes and b'"' in block

    def _parse(self, block: bytes, positions: Iterable[int]) -> _Parsed:
        """Returns the columns at these positions."""
        columns = list(map(str, positions))
        text = block
        if has_quotes := self._has_quotes(block):
            if block[-1:] not in b"\r\n":
                text += b"\n"
            # The extra row has one field too many, so Arrow hands it to `note_ragged`.
            text += (_SENTINEL + self._delimiter * self.width).encode()
        ragged: list[Any] = []

        def note_ragged(row: Any) -> str:
            # Keeps the first for the error message, and the latest, which may be the sentinel.
            if row.text.strip(f'{self._delimiter} \t"'):
                ragged[1:] = [row]
            return "skip"

        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(
                use_threads=False,
                block_size=len(text) + 1,
                column_names=list(map(str, range(self.width))),
            ),
            arrow_csv.ParseOptions(
                delimiter=self._delimiter,
                quote_char='"' if has_quotes else False,
                newlines_in_values=True,
                ignore_empty_lines=self.width > 1,
                invalid_row_handler=note_ragged,
            ),
            arrow_csv.ConvertOptions(
                include_columns=columns, column_types=dict.fromkeys(columns, pa.binary())
            ),
        )
        found_sentinel = bool(ragged) and ragged[-1].text.startswith(_SENTINEL)
        if found_sentinel:
            ragged.pop()
        return _Parsed(table, ragged[0] if ragged else None, found_sentinel or not has_quotes)

    def _all_columns(self, block: bytes) -> Any:
        return self._parse(block, range(self.width)).table

    def with_decimal_mark(self, block: bytes) -> _Parser:
        """Returns a copy whose dialect has the decimal mark that this block uses."""
        columns = []
        # Between commas, only a quoted number can have a decimal comma.
        if self.scored and (self._delimiter != "," or b'"' in block):
            columns = self._parse(block, self.scored).table.columns
        mark = numeric.decimal_mark(columns, self.dialect)
        return replace(self, dialect=replace(self.dialect, decimal=mark))

    def is_whole(self, block: bytes) -> bool:
        """Returns whether the block ends outside of quotes."""
        last_quote = block.rfind(b'"') if self.dialect.quotes else -1
        if last_quote < 0:
            return True
        # One quote after ordinary text either closes a value or is text itself.
        if last_quote > 0 and chr(block[last_quote - 1]) not in f'"\r\n{self._delimiter}':
            return True
        return self._parse(block, [0]).quotes_are_closed

    def _require_no_joined_rows(self, block: bytes, rows: int) -> None:
        """Raises `ValueError` if two stray quotes turn the rows between them into one value."""
        if not self._has_quotes(block) or (block.count(b"\n") or block.count(b"\r")) <= rows:
            return
        table = self._all_columns(block)
        delimiter = self._delimiter
        may_hold_row = (
            pc.and_(
                pc.match_substring_regex(column, r"[\r\n]"),
                pc.greater_equal(pc.count_substring(column, delimiter), self.width - 1),
            )
            for column in table.columns
        )
        for record in table.filter(reduce(pc.or_, may_hold_row)).to_pylist():
            row = [raw.decode(errors="replace") for raw in record.values()]
            # A delimiter inside a value of one line was quoted on purpose, and splits nothing.
            unquoted = delimiter.join(
                cell if re.search("[\r\n]", cell) else cell.replace(delimiter, "") for cell in row
            )
            whole_rows = [
                line
                for line in unquoted.splitlines()
                if _looks_like_row(line.split(delimiter), row, self.scored)
            ]
            if len(whole_rows) > 1:
                raise ValueError(
                    "quotes join lines that would be whole rows without them, such as "
                    f"{whole_rows[1][:80]!r}; {_QUOTES_HINT}"
                )

    def _empty_rows(self, block: bytes, table: Any) -> Any:
        """Returns a mask of the rows with nothing in any field, or `None` if there are none."""

        def all_blank(columns: list[Any]) -> Any:
            return reduce(pc.and_, (pc.match_substring_regex(each, r"^\s*$") for each in columns))

        if self.width == 1:
            return None  # An empty row is a missing value here.
        # The cheap tests come first, since few files have such rows.
        if any((pc.min(pc.binary_length(each)).as_py() or 0) > 1 for each in table.columns):
            return None
        if not pc.any(all_blank(table.columns)).as_py():
            return None
        return all_blank(self._all_columns(block).columns)

    def batches(self, block: bytes) -> Iterator[Batch]:
        """Yields the block as one batch of text. Raises `ValueError` if a row is malformed."""
        table, ragged_row, quotes_are_closed = self._parse(block, self.positions.values())
        if not quotes_are_closed:
            raise ValueError(f"a quote is never closed; {_QUOTES_HINT}")
        if ragged_row is not None:
            raise ValueError(
                f"the row {ragged_row.text[:80]!r} has {ragged_row.actual_columns} fields, but the "
                f"header has {self.width}; give every column a name (row names too), quote values "
                "that hold the delimiter, and remove notes and totals"
            )
        rows = table.num_rows
        self._require_no_joined_rows(block, rows)
        if (empty := self._empty_rows(block, table)) is not None:
            table = table.filter(pc.invert(empty))
        table = table.rename_columns(list(self.positions))
        batch = batch_from_arrow(table, self.dialect, skipped=rows - table.num_rows)
        yield batch._replace(
            columns={name: _decoded(name, each) for name, each in batch.columns.items()},
            untyped=frozenset(self.positions),
            options=("delimiter", "encoding", "quotes"),
        )


def _decoded(name: str, column: Any) -> Any:
    """Returns a column of bytes as text, or raises `RowError` for a value that is not UTF-8."""
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:
        row = next(
            at
            for at, raw in enumerate(column.to_pylist())
            if raw.decode(errors="ignore").encode() != raw
        )
        raise RowError(
            name, row, "the text is not UTF-8; pass encoding=, such as 'cp1252'"
        ) from None


def delimited_reader(stream: Any, bytes_read: Callable[[], int], dialect: Dialect) -> Reader:
    """Returns a reader of delimited text. `bytes_read` tells how far the file has been read."""

    def column_names(expected: list[str]) -> list[str]:
        _, lines = _first_lines(stream.read(BLOCK_BYTES))
        return _best_header(lines, expected, dialect).names

    return Reader(column_names, partial(_pieces, stream, bytes_read, dialect))


def _pieces(
    stream: Any, bytes_read: Callable[[], int], dialect: Dialect, wanted: WantedColumns
) -> Iterator[Piece]:
    """Yields a piece for each block of rows."""
    head = stream.read(BLOCK_BYTES)
    header, data_start = _read_header(head, wanted, dialect)
    positions = {name: header.names.index(name) for name in wanted.select_from(header.names)}
    parser = _Parser(
        width=len(header.names),
        positions=positions,
        scored=[at for name, at in positions.items() if name not in wanted.keys],
        dialect=replace(dialect, delimiter=header.delimiter),
    )
    block = b""
    for block in blocks(stream, head[data_start:], parser.is_whole):
        if parser.dialect.decimal is None:
            parser = parser.with_decimal_mark(block)
        yield Piece(partial(parser.batches, block), bytes_read())
    _require_no_total(block[-(1 << 16) :].rstrip(b"\r\n \t,;|"))


def _require_no_total(end_of_file: bytes) -> None:
    """Raises `ValueError` if the last row is a total, as spreadsheets often add.

    A name such as "All" is a category if other rows have it too. A repeated "Total" is a subtotal.
    """
    totals = list(_TOTAL.finditer(end_of_file))
    if not totals:
        return
    last = totals[-1]
    if last.end() < len(end_of_file) or last.start() == 0:
        return  # It is not the last row, or there is no row above it to sum up.
    *others, name = (each[1].lower() for each in totals)
    if b"total" in name or name not in others:
        raise ValueError(
            f"the last row, {last[0][:80].decode(errors='replace')!r}, is a total; "
            "remove it and any subtotals, or if it is data, move it up"
        )
