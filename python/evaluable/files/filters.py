"""Parses `where=` into conditions, and keeps the rows of a batch that meet them all.

A condition's value is only ever compared with cells. It never becomes code or query text.
"""

import datetime
import operator
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evaluable._errors import RowError
from evaluable._progress import logger
from evaluable.data import periods
from evaluable.data.slicing import parse_number
from evaluable.files import cells, labels, numeric
from evaluable.files.pieces import Batch, FileRowError
from evaluable.files.spellings import Spellings, exact_key

type Where = str | Iterable[str] | Mapping[str, Any]
type _Mask = NDArray[np.bool_]

_CONDITION = re.compile(r"(.+?)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
_ORDERINGS: dict[str, Any] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_BOOLEANS = {"false": 0, "true": 1}
_MOST_EXAMPLES = 6


class Condition(NamedTuple):
    """A comparison of a column with a value, which is read as the column's type requires.

    An empty `value` stands for a missing one.
    """

    column: str
    comparison: str
    value: str

    @property
    def reads_numbers(self) -> bool:
        """Whether the column must hold numbers."""
        return self.comparison in _ORDERINGS and parse_number(self.value) is not None

    def __str__(self) -> str:
        return "".join(self)


def _parse_condition(text: Any) -> Condition:
    if not isinstance(text, str):
        raise TypeError(f"where= needs conditions such as 'country=DE', not {text!r}")
    if not (found := _CONDITION.fullmatch(text.strip())):
        raise ValueError(
            f"where={text!r} needs a column, one of = != < <= > >=, and a value, as in 'country=DE'"
        )
    condition = Condition(found[1].strip(), found[2].replace("==", "="), found[3].strip())
    is_ordered = condition.reads_numbers or periods.time_of(condition.value) is not None
    if condition.comparison in _ORDERINGS and not is_ordered:
        raise ValueError(
            f"where={text!r} orders values, so it needs one number or a time such as 2024-03-31; "
            "give several conditions one by one"
        )
    return condition


def _equality(column: Any, value: Any) -> Condition:
    is_plain = value is None or isinstance(value, str | Number | np.generic | datetime.date)
    if not (isinstance(column, str) and is_plain):
        raise TypeError(f"where= needs one value for each column's name, not {column!r}: {value!r}")
    is_missing = value is None or value != value
    return Condition(column, "=", "" if is_missing else str(value))


def parse_where(where: Where | None) -> list[Condition]:
    """Returns the conditions of one text, of a list of texts, or of a dict of equalities."""
    if isinstance(where, Mapping):
        return [_equality(column, value) for column, value in where.items()]
    if where is None:
        return []
    is_one = isinstance(where, str) or not isinstance(where, Iterable)
    return list(map(_parse_condition, [where] if is_one else where))


def _compared_numbers(batch: Batch, name: str, compare: Any, number: float) -> _Mask:
    column = cells.decoded(batch.columns[name])
    with np.errstate(over="ignore"):
        if not pa.types.is_integer(column.type):
            return np.asarray(compare(cells.numbers(batch, name), number))
        # As floats with NaN for null, large ids would match their neighbours.
        is_known = numeric.as_numpy(column.is_valid()).astype(bool)
        return np.asarray(compare(numeric.as_numpy(column.fill_null(0)), number) & is_known)


def _compared_times(batch: Batch, name: str, compare: Any, value: str) -> _Mask:
    """Compares times with a time, or their days with a date, which so stands for its whole day."""
    times = cells.times(batch, name)
    if _DATE.fullmatch(value):
        times = times.astype("datetime64[D]")
    return np.asarray(compare(times, periods.time_of(value)))


def _equal_keys(batch: Batch, name: str, value: str) -> _Mask:
    """Returns the rows that would be in the slice of this value."""
    coded = labels.query_keys(batch, name, Spellings())
    is_untyped = name in batch.untyped
    key = Spellings().read_loosely(value) if is_untyped else exact_key(value)
    if is_untyped and (number := parse_number(value.replace(",", "."))) is not None:
        for code, label in enumerate(coded.labels):
            if label != key and parse_number(str(label).replace(",", ".")) == number:
                raise RowError(
                    name,
                    int(np.argmax(coded.codes == code)),
                    f"{str(label)!r} and {value!r} in where= could be two codes or one number; "
                    f"spell them alike, or pass text={name!r} to keep them apart",
                )
    is_equal = np.array([*(label == key for label in coded.labels), not value])
    return np.asarray(is_equal[coded.codes])


def _wrong_value_error(name: str, held: str, value: str) -> ValueError:
    return ValueError(f"the column {name!r} holds {held}, but where= compares it with {value!r}")


def _equal(batch: Batch, name: str, value: str) -> _Mask:
    kind = batch.columns[name].type
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    if value and (is_number or kind == pa.bool_()):
        if (number := _BOOLEANS.get(value.lower(), parse_number(value))) is None:
            raise _wrong_value_error(name, "numbers" if is_number else "true or false", value)
        return _compared_numbers(batch, name, operator.eq, number)
    if value and cells.holds_times(kind):
        if periods.time_of(value) is None:
            raise _wrong_value_error(name, "times such as 2024-03-31", value)
        return _compared_times(batch, name, operator.eq, value)
    if _DATE.fullmatch(value):
        # Text may hold times too.
        with suppress(RowError):
            return _compared_times(batch, name, operator.eq, value)
    if is_number:
        return np.asarray(np.isnan(cells.numbers(batch, name)))
    return _equal_keys(batch, name, value)


def _rows_that_meet(condition: Condition, batch: Batch) -> _Mask:
    name, comparison, value = condition
    if comparison not in _ORDERINGS:
        is_equal = _equal(batch, name, value)
        return is_equal if comparison == "=" else ~is_equal
    compare = _ORDERINGS[comparison]
    if (number := parse_number(value)) is not None:
        return _compared_numbers(batch, name, compare, number)
    return _compared_times(batch, name, compare, value)


@dataclass
class Matches:
    """What the conditions matched in some rows.

    Attributes:
        rows: How many rows met them all.
        excluding: The conditions that some row did not meet.
        examples: A few distinct values of each column, from batches in which no row matched.
    """

    rows: int = 0
    excluding: set[Condition] = field(default_factory=set)
    examples: dict[str, list[Any]] = field(default_factory=dict)

    def add_examples(self, name: str, values: Iterable[Any]) -> None:
        """Keeps the first few distinct values of a column."""
        distinct = dict.fromkeys([*self.examples.get(name, ()), *values])
        self.examples[name] = list(distinct)[:_MOST_EXAMPLES]

    def merge(self, other: Matches) -> None:
        self.rows += other.rows
        self.excluding |= other.excluding
        for name, values in other.examples.items():
            self.add_examples(name, values)

    def check(self, conditions: Sequence[Condition]) -> None:
        """Raises `ValueError` if there were rows but none matched, and warns of a needless `!=`."""
        if self.examples and not self.rows:
            found = "; ".join(
                f"{name!r} has values such as {', '.join(values)}"
                for name, values in self.examples.items()
            )
            texts = " and ".join(repr(str(condition)) for condition in conditions)
            raise ValueError(f"no row has {texts}, as where= asks; {found}")
        for condition in conditions:
            # A misspelled value would otherwise go unnoticed.
            if condition.comparison == "!=" and condition.value and condition not in self.excluding:
                logger().warning("the condition %r left out no row", str(condition))


def _examples(column: Any) -> list[str]:
    values = cells.decoded(column).unique()[:_MOST_EXAMPLES].to_pylist()
    return [f"{value!r:.40}" if isinstance(value, str) else f"{value!s:.40}" for value in values]


def _taken(batch: Batch, rows: NDArray[np.intp]) -> Batch:
    indices = pa.array(rows)
    columns = {}
    for name, column in batch.columns.items():
        # Arrow cannot take rows from views.
        plain = column.cast(pa.large_string()) if column.type == pa.string_view() else column
        columns[name] = plain.take(indices)
        if pa.types.is_dictionary(column.type):
            # The values of the other rows must not count as classes or keys.
            columns[name] = _without_unused(columns[name])
    mixed = {
        name: min(int(rows.searchsorted(row)), len(rows) - 1) for name, row in batch.mixed.items()
    }
    return batch._replace(columns=columns, rows=len(rows), mixed=mixed)


def _without_unused(column: Any) -> Any:
    used = column.indices.dictionary_encode()
    return pa.DictionaryArray.from_arrays(used.indices, column.dictionary.take(used.dictionary))


@contextmanager
def kept_rows(conditions: Sequence[Condition], batch: Batch, matches: Matches) -> Iterator[Batch]:
    """Gives the rows that meet all conditions. A `RowError` gets its row in the whole batch."""
    masks = {each: _rows_that_meet(each, batch) for each in conditions if batch.rows}
    if not (excluding := {each for each, mask in masks.items() if not mask.all()}):
        matches.rows += batch.rows
        yield batch
        return
    rows = np.flatnonzero(np.logical_and.reduce(list(masks.values())))
    matches.rows += len(rows)
    matches.excluding |= excluding
    if not matches.rows:
        for condition in conditions:
            matches.add_examples(condition.column, _examples(batch.columns[condition.column]))
    try:
        yield _taken(batch, rows)
    except FileRowError:
        raise
    except RowError as error:
        raise RowError(error.argument, int(rows[error.row]), error.problem) from None
