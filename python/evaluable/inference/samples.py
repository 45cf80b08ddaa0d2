"""Rows in memory, the units in which they are drawn, and their metrics in each resample."""

import math
from collections.abc import Mapping
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable import _core
from evaluable.data import roles
from evaluable.data.columns import as_column
from evaluable.data.layout import KINDS
from evaluable.inference.influence import Influence
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import BuiltInMeasure, Measure, distinct_ids
from evaluable.metrics.stream import Stream

ARGUMENTS = (*KINDS, "sample_weight", "query")
# Up to this many units are left out one by one. More are left out in as many random parts.
_JACKKNIFE_PARTS = 1000


def _numbered(keys: NDArray[Any]) -> tuple[NDArray[Any], int]:
    import pandas

    numbers, distinct = pandas.factorize(keys)
    return numbers, len(distinct)


class Units:
    """What is drawn: rows, or groups of them. Those of a stratum are numbered together.

    Attributes:
        of_rows: The unit of each row.
        strata: The number of units in each stratum.
    """

    def __init__(
        self, rows: int, weights: Any = None, groups: Any = None, strata: Any = None
    ) -> None:
        """`groups` and `strata` are whole numbers. A row of weight zero is in no unit."""
        for name, column in (("the groups", groups), ("the strata", strata)):
            if column is not None and len(column) != rows:
                raise ValueError(f"{name} have {len(column)} rows but y_true has {rows}")
        present: Any = slice(None)
        if isinstance(weights, np.ndarray) and weights.shape == (rows,) and not weights.all():
            present = np.flatnonzero(weights)
        self.of_rows = np.arange(rows, dtype=np.uint32)
        count = len(self.of_rows[present])
        units, count = (
            (self.of_rows[:count].copy(), count) if groups is None else _numbered(groups[present])
        )
        self.strata, self._is_plain = [count], groups is None and strata is None
        if strata is not None:
            of_rows, of_units = _numbered(strata[present])[0], np.zeros(count, np.int64)
            of_units[units] = of_rows
            if (of_units[units] != of_rows).any():
                raise ValueError("a group is drawn whole, so its rows must be in one stratum")
            places = np.empty(count, np.uint32)
            places[np.argsort(of_units, kind="stable")] = np.arange(count)
            units, self.strata = places[units], np.bincount(of_units).tolist()
        self.of_rows[:] = 0
        self.of_rows[present] = units

    def count_as_few(self) -> None:
        """Has intervals widened as a t interval is, even if the units are rows."""
        self._is_plain = False

    @property
    def count(self) -> int:
        return sum(self.strata)

    @property
    def freedom(self) -> float:
        """The degrees of freedom of groups or strata, which may be few. Rows count as many."""
        return math.inf if self._is_plain else self.count - len(self.strata)

    @property
    def shortfall(self) -> float:
        """How many times too narrow the resamples are, for being drawn around their own means."""
        return 1.0 if self._is_plain else math.sqrt(self.count / self.freedom)

    def widened(self, values: Floats, estimates: Floats, confidence: float) -> Floats:
        """Resamples or their quantiles, moved out as far as a t interval is beyond a normal one."""
        from scipy.special import ndtri, stdtrit

        if self._is_plain:
            return values
        share = (1 + confidence) / 2
        return np.asarray(
            estimates
            + (values - estimates) * self.shortfall * stdtrit(self.freedom, share) / ndtri(share)
        )

    def resamples(self, count: int, seed: int) -> _core.Design:
        return _core.Design(count, self.strata, seed, None)

    def jackknife(self, seed: int) -> tuple[_core.Design, NDArray[np.int64]]:
        """The design that leaves out each part in turn, and the stratum of each part."""
        parts, strata = (
            min(self.count, _JACKKNIFE_PARTS),
            np.repeat(np.arange(len(self.strata)), self.strata),
        )
        order = np.argsort(strata + np.random.default_rng(seed).random(self.count) / 2)
        marks, of_parts = np.empty(self.count, np.int64), np.empty(parts, np.int64)
        marks[order] = np.arange(self.count) * parts // self.count
        of_parts[marks] = strata
        return _core.Design(parts, self.strata, 0, marks.tolist()), of_parts


def read_units(truth: Any, weights: Any, query: Any, group: Any, stratify: Any) -> Units:
    groups: Any
    queries: Any
    groups, queries = (
        None if given is None else roles.read_keys(given, name)
        for name, given in (("group", group), ("query", query))
    )
    is_both = groups is not None and queries is not None and len(groups) == len(queries)
    if is_both and _numbered(roles.combine_keys([queries, groups]))[1] != _numbered(queries)[1]:
        raise ValueError("a query is drawn whole, so its rows must be in one group")
    strata = None
    if stratify is not False and stratify is not None:
        strata = roles.read_strata(truth if stratify is True else stratify, "stratify")
    return Units(len(truth), weights, queries if groups is None else groups, strata)


class Sample:
    """One model's predictions.

    Attributes:
        measures: Its metrics.
        native: The rows, with the built-in metrics.
        ranges: The lowest possible value of each, and the highest.
    """

    def __init__(
        self,
        measures: list[Measure],
        truth: Any,
        given: Mapping[str, Any],
        units: NDArray[Any] | None,
        classes: Any,
        positive: Any,
        reading: Mapping[str, Any] | None = None,
    ) -> None:
        """`given` are keywords of `Accumulator.update`, and `units` has the unit of each row.

        Without units it has influences but no resamples. `reading` has any of `ignore`, `layout`
        and `class_axis`.
        """
        reading = reading or {}
        measures = [each.ignoring(reading.get("ignore")) for each in measures]
        self.measures, self._ids, self._units = measures, distinct_ids(measures), units
        natives = [each.native for each in measures if isinstance(each, BuiltInMeasure)]
        self.ranges: Floats = np.reshape([each.range for each in measures], (-1, 2)).T
        self._custom = [each for each in measures if not isinstance(each, BuiltInMeasure)]
        self._places = [at for at, each in enumerate(measures) if isinstance(each, BuiltInMeasure)]
        data = (truth, *map(given.get, ARGUMENTS))
        stated = (classes, positive, reading.get("layout"), reading.get("class_axis"))
        self.native = _core.Sample(natives, data, units, stated)
        self._result: tuple[dict[str, Any], dict[str, str]] | None = None
        self._stream = partial(Stream, self._custom, classes, positive, **reading)
        self._columns: dict[str, Any] = {}
        if self._custom:
            named = {"y_true": truth, **given}.items()
            self._columns = {
                name: np.full(len(truth), value) if np.isscalar(value) else as_column(value, name)
                for name, value in named
                if value is not None
            }

    @property
    def reasons(self) -> dict[str, str]:
        """Why any metric is undefined."""
        return self._native_result()[1]

    def _native_result(self) -> tuple[dict[str, Any], dict[str, str]]:
        self._result = self._result or self.native.result()
        return self._result

    @cached_property
    def estimates(self) -> Floats:
        """Each metric over the rows as they are."""
        values = self._native_result()[0]
        if self._custom:
            values = values | self._custom_values(self._columns)
        if odd := [id for id in self._ids if not isinstance(values[id], Real)]:
            raise ValueError(f"{odd[0]} is not one number, so it has no interval")
        return np.array([values[id] for id in self._ids], np.float64)

    def have_closed_forms(self) -> list[bool]:
        """Returns whether each metric has a standard error in closed form for these rows."""
        own = dict(zip(self._places, self.native.have_closed_forms(), strict=True))
        return [own.get(at, False) for at in range(len(self._ids))]

    def influences(self, units: int | None) -> list[Influence | None]:
        """Returns the influences on each metric that has a closed form and is defined.

        They are of so many units, or for `None` of the rows of positive weight. Ask for these
        before `estimates`, which then cost nothing more.
        """
        self._result, found = self.native.influences(units)
        own = {at: Influence(*it) for at, it in zip(self._places, found, strict=True) if it}
        return [own.get(at) for at in range(len(self._ids))]

    def replicates(self, design: _core.Design) -> Floats:
        """By resample, and then by metric."""
        assert self._units is not None
        found = np.full((design.count, len(self.estimates)), np.nan)
        if self._places:
            found[:, self._places] = self.native.replicates(design).reshape(design.count, -1)
        others, everyone = (
            [self._ids.index(each.id) for each in self._custom],
            np.arange(len(self._units)),
        )
        for number in range(design.count if self._custom else 0):
            rows = everyone.repeat(design.counts(number)[self._units])
            drawn = {name: column[rows] for name, column in self._columns.items()}
            found[number, others] = list(self._custom_values(drawn).values())
        return found

    def _custom_values(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        stream = self._stream()
        stream.update(**columns)
        return stream.values_and_reasons()[0]
