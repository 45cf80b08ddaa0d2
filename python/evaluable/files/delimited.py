"""Reads CSV and TSV. Every value is read as text, so no column's type depends on its first rows."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import compute as pc
from pyarrow import csv as arrow_csv

from evaluable._errors import RowError
from evaluable.files import values
from evaluable.files.blocks import BLOCK, blocks
from evaluable.files.pieces import Batch, Dialect, Piece, Wanted, batch_of

_DELIMITERS = ",\t;|"
_LINES_ABOVE_HEADER = 100
# A last row of our own, which an open quote would swallow.
_END = "\0end\0"
_TOTAL = re.compile(rb'(?im)^[ \t,;|"]*((grand |sub)?totals?|sum|all|average|mean):?"? *[\t,;|].*')
_NO_QUOTES = "if quotes are plain text here, pass quotes=False"


def _is_like(cells: list[str], row: list[str], scored: list[int]) -> bool:
    """Whether a line could be a row of the table that `row` is from."""
    texts = [cell.strip(' "\r\n') for cell in cells]
    return len(cells) == len(row) and all(
        texts[at] and (values.is_number(texts[at]) or not values.is_number(row[at].strip(' "')))
        for at in scored
    )


def _header(head: bytes, wanted: Wanted, dialect: Dialect) -> tuple[list[str], str, int]:
    """The names, the delimiter and the end of the first row that has most of the wanted names."""
    lines = head[: head.find(b"\n", 1 << 16) + 1 or None].splitlines(keepends=True)[
        :_LINES_ABOVE_HEADER
    ]
    texts = [line.decode("utf-8-sig", "replace") for line in lines]
    if "\0" in texts[0]:
        raise ValueError("this is no table, or it is not UTF-8; for UTF-16, pass encoding='utf-16'")
    found: list[tuple[tuple[int, tuple[int, int]], list[str], str, int, int]] = []
    for at in range(len(lines)):
        if found and max(found)[0][0] == len(wanted.required):
            break
        for delimiter in dialect.delimiter or _DELIMITERS:
            quoting: Any = csv.QUOTE_MINIMAL if dialect.quotes else csv.QUOTE_NONE
            rows = csv.reader(
                islice(texts, at, None), delimiter=delimiter, quoting=quoting, skipinitialspace=True
            )
            with suppress(csv.Error):
                names = [name.strip() for name in next(rows)]
                known = len(set(names) & set(wanted.required))
                words = sum(bool(name) and not values.is_number(name) for name in names)
                rank = known, (-at, words) if known else (words, -at)
                found.append((rank, names, delimiter, at, at + rows.line_num))
    _, names, delimiter, first, end = max(
        found, key=lambda each: each[0], default=(0, [], "", 0, 0)
    )
    if len(names) == 1 and names[0] not in wanted.required and not dialect.delimiter:
        raise ValueError(
            f"the header is one column, {names[0][:80]!r}; if it is several, pass delimiter="
        )
    if names[:1] and names[0].startswith('{"'):
        raise ValueError("JSON Lines must start with an object, and this has other text first")
    wanted.among(names)
    below = list[str]()
    with suppress(csv.Error):
        below = next(csv.reader(texts[end : end + 1], delimiter=delimiter), [])
    row = (below + [""] * len(names))[: len(names)]
    scored = [names.index(name) for name in wanted.required if name not in wanted.keys]
    for line in texts[:first]:
        cells = line.split(delimiter)
        if _is_like(cells, row, scored):
            raise ValueError(
                f"the row {line.strip()[:80]!r} is above the header; move it down or remove it"
            )
    return names, delimiter, sum(map(len, lines[:end]))


@dataclass(frozen=True)
class _Parser:
    """Columns go by their positions, since the names of others than those `read` may repeat."""

    count: int
    read: dict[str, str]
    scored: list[int]
    dialect: Dialect

    def parsed(self, block: bytes, columns: list[str], quotes: bool) -> tuple[Any, list[Any], bool]:
        """Its rows, those with another number of fields, and whether it ends outside of quotes."""
        odd, delimiter = list[Any](), self.dialect.delimiter or ""
        text, has_quotes = block, quotes and b'"' in block
        if has_quotes:
            text += b"\n" * (block[-1:] not in b"\r\n") + (_END + delimiter * self.count).encode()

        def note(row: Any) -> str:
            # One is enough for the message. The last may be our own.
            odd[min(len(odd), 1) :] = [row] if row.text.strip(f'{delimiter} \t"') else odd[1:]
            return "skip"

        options = arrow_csv.ParseOptions(
            delimiter=delimiter,
            quote_char='"' if has_quotes else False,
            newlines_in_values=True,
            ignore_empty_lines=self.count > 1,
            invalid_row_handler=note,
        )
        table = arrow_csv.read_csv(
            pa.BufferReader(text),
            arrow_csv.ReadOptions(
                use_threads=False,
                block_size=len(text) + 1,
                column_names=list(map(str, range(self.count))),
            ),
            options,
            arrow_csv.ConvertOptions(
                include_columns=columns, column_types=dict.fromkeys(columns, pa.binary())
            ),
        )
        is_closed = bool(odd) and odd[-1].text.startswith(_END)
        return table, odd[: len(odd) - is_closed], is_closed or not has_quotes

    def _all_columns(self, block: bytes) -> Any:
        return self.parsed(block, list(map(str, range(self.count))), self.dialect.quotes)[0]

    def is_whole(self, block: bytes) -> bool:
        last = block.rfind(b'"') if self.dialect.quotes else -1
        # One quote after ordinary text either closes a value or is text itself.
        is_outside = last < 0 or (
            last and chr(block[last - 1]) not in f'"\r\n{self.dialect.delimiter}'
        )
        return bool(is_outside) or self.parsed(block, ["0"], True)[2]

    def _require_rows_apart(self, block: bytes, rows: int) -> None:
        """A stray quote joins all lines up to the next one, each a row without it."""
        if not (self.dialect.quotes and b'"' in block):
            return
        if (block.count(b"\n") or block.count(b"\r")) <= rows:
            return
        table, mark = self._all_columns(block), self.dialect.delimiter or ""
        may_hold_row = (
            pc.and_(
                pc.match_substring_regex(each, r"[\r\n]"),
                pc.greater_equal(pc.count_substring(each, mark), self.count - 1),
            )
            for each in table.columns
        )
        for record in table.filter(reduce(pc.or_, may_hold_row)).to_pylist():
            row = [raw.decode(errors="replace") for raw in record.values()]
            joined = mark.join(c if re.search("[\r\n]", c) else c.replace(mark, "") for c in row)
            lines = (
                each for each in joined.splitlines() if _is_like(each.split(mark), row, self.scored)
            )
            for line in islice(lines, 1, None):
                raise ValueError(
                    f"quotes join lines that are whole rows without them, such as {line[:80]!r}; "
                    f"{_NO_QUOTES}"
                )

    def _empty_rows(self, block: bytes, table: Any) -> Any:
        """A mask of the rows with nothing in any field, or `None` if there are none."""

        def blank(columns: list[Any]) -> Any:
            return reduce(pc.and_, (pc.match_substring_regex(each, r"^\s*$") for each in columns))

        if self.count == 1 or any(
            (pc.min(pc.binary_length(c)).as_py() or 0) > 1 for c in table.columns
        ):
            return None
        if not pc.any(blank(table.columns)).as_py():
            return None
        return blank(self._all_columns(block).columns)

    def batches(self, block: bytes) -> Iterator[Batch]:
        table, odd, is_closed = self.parsed(block, list(self.read.values()), self.dialect.quotes)
        if not is_closed:
            raise ValueError(f"a quote is never closed; {_NO_QUOTES}")
        for row in odd:
            raise ValueError(
                f"the row {row.text[:80]!r} has {row.actual_columns} fields, but the header has "
                f"{self.count}; every column needs a name, row names too, a value that holds the "
                "delimiter needs quotes, and a note or a total needs removing"
            )
        self._require_rows_apart(block, rows := table.num_rows)
        if (empty := self._empty_rows(block, table)) is not None:
            table = table.filter(pc.invert(empty))
        batch = batch_of(table.rename_columns(list(self.read)), self.dialect, rows - table.num_rows)
        yield batch._replace(
            columns={name: _decoded(name, each) for name, each in batch.columns.items()},
            untyped=frozenset(self.read),
            options=("delimiter", "encoding", "quotes"),
        )


def _decoded(name: str, column: Any) -> Any:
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


def of_delimited(
    stream: Any, reached: Callable[[], int], wanted: Wanted, dialect: Dialect
) -> Iterator[Piece]:
    head = stream.read(BLOCK)
    if not head.strip():
        raise ValueError("the file is empty: it has no header")
    names, delimiter, end = _header(head, wanted, dialect)
    parser = _Parser(
        len(names),
        {name: str(names.index(name)) for name in wanted.among(names)},
        [names.index(name) for name in wanted.among(names) if name not in wanted.keys],
        replace(dialect, delimiter=delimiter),
    )
    block = b""
    for block in blocks(stream, head[end:], parser.is_whole):
        if parser.dialect.decimal is None:
            numeric = list(map(str, parser.scored))
            may_hold_commas = numeric and (delimiter != "," or b'"' in block)
            numeric = (
                parser.parsed(block, numeric, dialect.quotes)[0].columns if may_hold_commas else []
            )
            parser = replace(
                parser,
                dialect=replace(
                    parser.dialect, decimal=values.decimal_mark(numeric, parser.dialect)
                ),
            )
        yield Piece(partial(parser.batches, block), reached())
    _require_no_total(block[-(1 << 16) :].rstrip(b"\r\n \t,;|"))


def _require_no_total(end_of_file: bytes) -> None:
    """A name such as "All" that other rows have too is a category. "Total" is then a subtotal."""
    totals = list(_TOTAL.finditer(end_of_file))
    if not totals or totals[-1].end() < len(end_of_file) or not totals[-1].start():
        return
    *others, name = (each[1].lower() for each in totals)
    if b"total" in name or name not in others:
        raise ValueError(
            f"the last row, {totals[-1][0][:80].decode(errors='replace')!r}, is a total; "
            "remove it and any subtotals, or if it is data, move it up"
        )
