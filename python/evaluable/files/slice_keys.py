"""Applies the rules of slicings to batches, and notices a continuous column that has no rule."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa

from evaluable._core import Coded
from evaluable.data import bins, periods
from evaluable.data.keys import INFERRED, Key, Keys
from evaluable.data.slicing import Rule, parse_number
from evaluable.files import cells, labels
from evaluable.files.pieces import Batch
from evaluable.files.spellings import MISSING_WORDS, SpellingsByColumn


def key_of(rule: Rule, batch: Batch, spellings: SpellingsByColumn) -> Key:
    """Returns the keys of a batch under a rule that does not wait for quantiles."""
    name = rule.column
    if rule.edges is not None:
        return bins.binned(name, cells.numbers(batch, name), rule.edges)
    if rule.period is not None:
        return periods.in_periods(name, cells.times(batch, name), rule.period)
    return Key(name, INFERRED, labels.slice_keys(batch, name, spellings[name]))


class ContinuousColumnError(Exception):
    """The column in `args[0]` has no rule but looks continuous, so the reading must start over."""


@dataclass
class NumericKeys:
    """The first distinct numbers in each column that is sliced by its values.

    Attributes:
        numbers: Enough of each column's numbers to tell whether there are many.
        with_fractions: The columns that have a number that is not whole.
        with_words: The columns that hold anything but numbers, or that are declared categories.
    """

    numbers: dict[str, set[float]] = field(default_factory=dict)
    with_fractions: set[str] = field(default_factory=set)
    with_words: set[str] = field(default_factory=set)

    def _note(self, name: str, numbers: Iterable[float]) -> None:
        known = self.numbers.setdefault(name, set())
        if len(known) <= bins.MOST_FRACTIONS:
            known.update(numbers)
        if len(known) > bins.MOST_FRACTIONS and name in self.with_fractions - self.with_words:
            raise ContinuousColumnError(name)

    def _add_labels(self, name: str, keys: list[int | str]) -> None:
        numbers = []
        for key in keys:
            number = key if isinstance(key, int) else parse_number(key.replace(",", "."))
            if number is not None:
                numbers.append(number)
            elif str(key).lower().lstrip("-") not in (*MISSING_WORDS, "inf"):
                self.with_words.add(name)
                return
        if any(number % 1 for number in numbers):
            self.with_fractions.add(name)
        self._note(name, numbers)

    def add(self, rules: list[Rule], by: Keys, batch: Batch) -> None:
        """Notes the keys of a batch. Raises `ContinuousColumnError` once a column looks so."""
        for rule, (name, _, column) in zip(rules, by, strict=True):
            if not rule.is_bare or name in self.with_words or not isinstance(column, Coded):
                continue
            is_coded = pa.types.is_dictionary(batch.columns[name].type)
            if batch.is_typed_text(name) or (is_coded and name not in batch.untyped):
                self.with_words.add(name)
            else:
                self._add_labels(name, column.labels)

    def merge(self, other: NumericKeys) -> None:
        """Adds the keys of `other`, and raises as `add` does."""
        self.with_fractions |= other.with_fractions
        self.with_words |= other.with_words
        for name, numbers in other.numbers.items():
            self._note(name, numbers)
