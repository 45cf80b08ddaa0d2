"""Gives the slice keys of each batch of an evaluation, for `by=` or `slices=`."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from evaluable.data import bins, keys, slicing, tables
from evaluable.data.slicing import Rule, Slicing
from evaluable.evaluation.selection import FEATURES, value_at

_COMES_IN_BATCHES = "its values come batch by batch"


def _feature(features: Any, name: Any) -> Any:
    return value_at((FEATURES, name), (features, None, None))


def _feature_names(features: Any) -> list[Any]:
    if isinstance(features, Mapping):
        return list(features)
    return list(getattr(features, "_fields", None) or tables.column_names(features) or ())


class GivenKeys:
    """One slicing, whose keys were given for all rows."""

    count = 1
    is_flat = False
    features: frozenset[Any] = frozenset()

    def __init__(self, columns: keys.Keys) -> None:
        self._columns = columns
        self._rows_seen = 0

    def keys_of_next(self, features: Any) -> list[keys.Keys]:
        """Returns the keys of the next batch."""
        first_row = self._rows_seen
        self._rows_seen += tables.row_count(features)
        return [self._columns.take(slice(first_row, self._rows_seen))]


class FeatureKeys:
    """Slicings by features, which are read from each batch.

    Args:
        names: The names in each slicing, with their rules.
        is_flat: Whether they came from `slices=`, which asks for one flat table.
        x: The features of all rows, or `None` if they come in batches.

    Attributes:
        count: The number of slicings.
        features: The features that the slicings may read.
    """

    def __init__(self, names: list[list[str]], is_flat: bool, x: Any) -> None:
        self.count = len(names)
        self.is_flat = is_flat
        self._names = names
        self._slicings: list[Slicing] = []
        self._has_all_values = x is not None
        self._distributions = defaultdict[Any, bins.Distribution](bins.Distribution)
        if x is None:
            # Only the first batch shows whether a name with a colon is a feature or has a rule.
            texts = {text for crossed in names for text in crossed}
            self.features = frozenset(texts | set(map(slicing.without_rule, texts)))
            return
        parsed = slicing.parse_slices(names, _feature_names(x))
        rules = slicing.distinct_rules(parsed)
        settled = {rule: slicing.settled(rule, _feature(x, rule.column)) for rule in rules}
        self._slicings = [tuple(settled[rule] for rule in crossed) for crossed in parsed]
        self.features = frozenset(rule.column for rule in rules)

    def _require_no_edges_needed(self, rule: Rule, values: Any) -> None:
        """Raises `ValueError` if the rule's bins would have to follow from all values."""
        if rule.is_bare and (floats := slicing.floats_of(values)) is not None:
            self._distributions[rule.column].add(floats)
            if self._distributions[rule.column].is_continuous:
                raise slicing.unknown_values_error(rule, _COMES_IN_BATCHES)
        elif rule.quantiles is not None:
            raise slicing.unknown_values_error(rule, _COMES_IN_BATCHES)

    def keys_of_next(self, features: Any) -> list[keys.Keys]:
        """Returns the keys of the next batch, for each slicing."""
        if not self._slicings:
            self._slicings = slicing.parse_slices(self._names, _feature_names(features))
        found = keys.Keys()
        for rule in slicing.distinct_rules(self._slicings):
            values = _feature(features, rule.column)
            if not self._has_all_values:
                self._require_no_edges_needed(rule, values)
            found.append(slicing.key_of_batch(rule, values))
        return slicing.keys_by_slicing(self._slicings, found)


type Slicer = GivenKeys | FeatureKeys


def _are_names(by: Any, x: Any) -> bool:
    """Returns whether `by` lists names. As many strings as rows are keys, unless all are names."""
    if not (isinstance(by, list | tuple) and by and all(isinstance(name, str) for name in by)):
        return False
    if x is None or len(by) != tables.row_count(x):
        return True
    known = set(_feature_names(x))
    return all(name in known or slicing.without_rule(name) in known for name in by)


def new_slicer(by: Any, slices: Any, x: Any) -> Slicer | None:
    """Returns the slicer of one evaluation. `x` is `None` if the features come in batches."""
    slicing.require_one_form(by, slices)
    if slices is not None:
        return FeatureKeys(slicing.listed_slicings(slices), True, x)
    if by is None:
        return None
    if isinstance(by, str):
        return FeatureKeys([[by]], False, x)
    if _are_names(by, x):
        return FeatureKeys([list(by)], False, x)
    if x is None:
        raise ValueError("batches may come in any order, so by= must name features of the batches")
    columns = slicing.keys_of_columns(by)
    for key in columns:
        if len(key.column) != (rows := tables.row_count(x)):
            raise ValueError(f"by has {len(key.column)} rows but x has {rows}")
    return GivenKeys(columns)
