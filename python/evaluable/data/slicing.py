"""Parses `by=` and `slices=` into rules, applies a rule to a column, and names slices.

A rule turns one column into keys: its values, its bins or its periods. A slicing crosses one or
more rules, and has a slice for each combination of their keys that occurs.
"""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import one_of
from evaluable.data import bins, keys, periods
from evaluable.data.columns import as_column

DEFAULT_QUANTILES = 4
_MOST_QUANTILES = 100
_RULE = re.compile(r"(.+):\s*(\w+)\s*=([^:]*)", re.DOTALL)


@dataclass(frozen=True)
class Rule:
    """How one column is turned into keys. At most one of the fields after `column` is set.

    Attributes:
        column: The column's name.
        edges: The edges of its bins, in increasing order.
        quantiles: The number of bins of about equal size, whose edges are still to be found.
        period: "day", "week" or "month".
        keeps_values: Whether each value is a slice, even if the column is continuous.
    """

    column: Any
    edges: tuple[bins.Edge, ...] | None = None
    quantiles: int | None = None
    period: str | None = None
    keeps_values: bool = False

    @property
    def is_bare(self) -> bool:
        """Whether the column was named without a rule."""
        return self == Rule(self.column)

    @property
    def reads_numbers(self) -> bool:
        return self.edges is not None or self.quantiles is not None

    def __str__(self) -> str:
        if self.edges is not None:
            return f"{self.column}:bins={'/'.join(map(str, self.edges))}"
        if self.quantiles is not None:
            return f"{self.column}:quantiles={self.quantiles}"
        return str(self.column) if self.is_bare else f"{self.column}:by={self.period or 'value'}"


type Slicing = tuple[Rule, ...]
type SlicesArgument = str | Iterable[str | Iterable[str]]


def parse_number(text: str) -> bins.Edge | None:
    """Returns the finite number that the text spells, or else `None`. Whole ones stay exact."""
    with suppress(ValueError):
        if math.isfinite(number := float(text)) and "_" not in text:
            with suppress(ValueError):
                return int(text)
            return bins.as_edge(number)
    return None


def _parse_edges(text: str, column: str, setting: str) -> tuple[bins.Edge, ...]:
    parsed = list(map(parse_number, setting.split("/")))
    edges = tuple(edge for edge in parsed if edge is not None)
    if len(edges) < len(parsed) or any(low >= high for low, high in pairwise(edges)):
        raise ValueError(
            f"the edges in {text!r} must be finite numbers in increasing order, with a slash "
            f"between them, as in '{column}:bins=25/50'"
        )
    return edges


def without_rule(text: str) -> str:
    """Returns the column that a text names if it has a rule, and otherwise the text."""
    return found[1] if (found := _RULE.fullmatch(text)) else text


def parse_rule(text: Any, columns: Collection[Any]) -> Rule:
    """Returns the rule for a name such as "age" or "age:bins=25/50".

    A text that is among `columns` is that column, whatever it holds. Other columns are not checked.
    """
    if not isinstance(text, str) or text in columns or not (found := _RULE.fullmatch(text)):
        return Rule(text)
    column, word, setting = found[1], found[2], found[3].strip()
    one_of(word, ("bins", "quantiles", "by"), f"rule in {text!r}:")
    if word == "bins":
        return Rule(column, edges=_parse_edges(text, column, setting))
    if word == "quantiles":
        count = parse_number(setting)
        if not (isinstance(count, int) and 2 <= count <= _MOST_QUANTILES):
            raise ValueError(
                f"{text!r} needs a number of bins from 2 to {_MOST_QUANTILES}, "
                f"as in '{column}:quantiles=4'"
            )
        return Rule(column, quantiles=count)
    if one_of(setting, (*periods.PERIODS, "value"), f"unit in {text!r}:") == "value":
        return Rule(column, keeps_values=True)
    return Rule(column, period=setting)


def listed_slicings(slices: SlicesArgument) -> list[list[str]]:
    """Returns `slices=` as a list of names for each slicing, after checking its form."""
    form = "such as ['region', 'device', ['region', 'device']]"
    items = [slices] if isinstance(slices, str) else slices
    if not isinstance(items, list | tuple):
        raise TypeError(f"slices= needs a list of names or of lists of names, {form}")
    listed = [list(item) if isinstance(item, list | tuple) else [item] for item in items]
    if not listed or not all(listed):
        raise ValueError(f"slices= needs at least one name for each slicing, {form}")
    for names in listed:
        if not all(isinstance(name, str) for name in names):
            raise TypeError(f"slices= needs the names of columns, {form}")
    return listed


def parse_slicing(names: Iterable[Any], columns: Collection[Any]) -> Slicing:
    """Returns the slicing that crosses these names, each of which may have a rule."""
    slicing = tuple(parse_rule(name, columns) for name in names)
    if len({rule.column for rule in slicing}) < len(slicing):
        raise ValueError(
            f"{list(map(str, slicing))} crosses a column with itself; name it once, or list the "
            "two as slicings of their own in slices="
        )
    return slicing


def parse_slices(slices: SlicesArgument, columns: Collection[Any]) -> list[Slicing]:
    """Returns the slicings of `slices=`. `columns` is as for `parse_rule`."""
    slicings = [parse_slicing(names, columns) for names in listed_slicings(slices)]
    crossed = list(map(frozenset, slicings))
    for slicing in slicings:
        if crossed.count(frozenset(slicing)) > 1:
            raise ValueError(f"slices= has the slicing {list(map(str, slicing))} twice; keep one")
    return slicings


def require_one_form(by: Any, slices: Any) -> None:
    """Raises `ValueError` if both `by=` and `slices=` were given."""
    if by is not None and slices is not None:
        raise ValueError(
            "pass by= or slices=, not both; in slices=, a list of names crosses them as by= does"
        )


def distinct_rules(slicings: Iterable[Slicing]) -> list[Rule]:
    """Returns each rule of the slicings once, in the order in which they first occur."""
    return list(dict.fromkeys(rule for slicing in slicings for rule in slicing))


def keys_by_slicing(slicings: Sequence[Slicing], by: keys.Keys) -> list[keys.Keys]:
    """Returns the keys of each slicing, given a key for each of their `distinct_rules`."""
    key_of_rule = dict(zip(distinct_rules(slicings), by, strict=True))
    return [keys.Keys(key_of_rule[rule] for rule in slicing) for slicing in slicings]


def as_numbers(values: Any) -> NDArray[Any] | None:
    """Returns a column as a vector of numbers, or `None` if it holds anything else."""
    with suppress(TypeError, ValueError):
        column = as_column(values, "by")
        if isinstance(column, np.ndarray) and column.ndim == 1:
            return column
    return None


def _required_numbers(rule: Rule, values: Any) -> NDArray[Any]:
    if (numbers := as_numbers(values)) is None:
        raise ValueError(
            f"{str(rule)!r} needs a column of numbers; slice other values by the name alone, and "
            f"times by a period, as in '{rule.column}:by=month'"
        )
    return numbers


def floats_of(values: Any) -> NDArray[Any] | None:
    """Returns a column that may be continuous as floats, and any other column as `None`."""
    if getattr(getattr(values, "dtype", None), "name", "") == "category":
        return None
    numbers = as_numbers(values)
    return numbers if numbers is not None and numbers.dtype.kind == "f" else None


def unknown_values_error(rule: Rule, reason: str) -> ValueError:
    """Returns the error for a column that needs bins whose edges cannot be found, for `reason`."""
    remedy = f"give the edges, as in '{rule.column}:bins=25/50'"
    if rule.quantiles is not None:
        return ValueError(f"{str(rule)!r} needs all values beforehand, but {reason}; {remedy}")
    return ValueError(
        f"{rule.column!r} holds more than {bins.MOST_FRACTIONS} distinct fractions, and gets no "
        f"bins by itself because {reason}; {remedy}, or pass '{rule.column}:by=value' for a slice "
        "of each value"
    )


def with_edges(rule: Rule, distribution: bins.Distribution) -> Rule:
    """Returns a rule for quantiles, or the bare rule of a continuous column, as one with edges."""
    if rule.quantiles is None and not (rule.is_bare and distribution.is_continuous):
        return rule
    return Rule(rule.column, edges=distribution.edges(rule.quantiles or DEFAULT_QUANTILES))


def settled(rule: Rule, values: Any, rows: Any = slice(None)) -> Rule:
    """Returns the rule with any edges that follow from these `rows` of its whole column."""
    if rule.quantiles is not None:
        numbers = _required_numbers(rule, values)
    elif rule.is_bare and (floats := floats_of(values)) is not None:
        numbers = floats
    else:
        return rule
    distribution = bins.Distribution()
    distribution.add(numbers[rows])
    return with_edges(rule, distribution)


def key_of_batch(rule: Rule, values: Any) -> keys.Key:
    """Returns the keys of some rows of a column. The rule must not wait for quantiles."""
    name = str(rule.column)
    if rule.edges is not None:
        return bins.binned(name, _required_numbers(rule, values), rule.edges)
    if rule.period is not None:
        return periods.in_periods(name, periods.as_times(name, values), rule.period)
    return keys.read_key(name, values)


def key_of(rule: Rule, values: Any, rows: Any = slice(None)) -> keys.Key:
    """Returns the keys of a whole column of any library. Any edges follow from these `rows`."""
    return key_of_batch(settled(rule, values, rows), values)


def keys_of_columns(by: Any) -> keys.Keys:
    """Reads whole columns as `keys.read` does, but puts continuous ones into bins."""
    if isinstance(by, keys.Keys):
        return by
    # Only the key of a dict can have been written as a rule. Other names are those of columns.
    named = keys.named_columns(by)
    columns = [] if isinstance(by, Mapping) else [name for name, _ in named]
    return keys.Keys(key_of(parse_rule(name, columns), values) for name, values in named)


def _value_name(value: Any) -> str:
    """Returns a value as text, in quotes if it could be taken for something else."""
    text = keys.name_of((value,))
    is_unclear = text in ("", keys.MISSING) or "=" in text or text != text.strip()
    return repr(value) if isinstance(value, str) and (is_unclear or "\n" in text) else text


def slice_name(columns: Iterable[Any], key: Any) -> str:
    """Returns a name such as "region=north, device=phone" for an entry of `keys.index_of`."""
    values = key if isinstance(key, tuple) else (key,)
    pairs = zip(columns, values, strict=True)
    return ", ".join(f"{column}={_value_name(value)}" for column, value in pairs)


def named_in_order(fields: Sequence[tuple[str, str]], labels: list[list[Any]]) -> dict[int, str]:
    """Returns the name of each slice by its number, in the natural order of the slices.

    The arguments are `Keys.fields` and the labels from `Keys.numbered`.
    """
    import pandas

    index = keys.index_of(fields, labels)
    numbers = keys.in_order(pandas.DataFrame({"number": range(len(index))}, index))["number"]
    names = [slice_name(index.names, key) for key in numbers.index]
    return dict(zip(numbers.tolist(), names, strict=True))
