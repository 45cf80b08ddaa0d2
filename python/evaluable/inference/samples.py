"""Rows in memory, the rows or groups that a resample draws, and the metrics of each resample."""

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
from evaluable.metrics import remedies
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import BuiltInMeasure, Measure, distinct_ids
from evaluable.metrics.stream import Stream

ARGUMENTS = (*KINDS, "sample_weight", "query")
# The jackknife leaves out one unit at a time, or with more units one of this many random parts.
_JACKKNIFE_PARTS = 1000


def _numbered(keys: NDArray[Any]) -> tuple[NDArray[Any], int]:
    """Numbers the distinct keys from 0, and returns `(numbers, count)`."""
    import pandas

    numbers, distinct = pandas.factorize(keys)
    return numbers, len(distinct)


class Units:
    """The units that a resample draws: rows or groups. A stratum's units have adjacent numbers.

    Attributes:
        of_rows: The unit of each row.
        strata: The number of units in each stratum.
    """

    def __init__(
        self, rows: int, weights: Any = None, groups: Any = None, strata: Any = None
    ) -> None:
        """Numbers the units, leaving out rows of weight zero. Groups and strata are integers."""
        for name, column in (("the groups", groups), ("the strata", strata)):
            if column is not None and len(column) != rows:
                raise ValueError(f"{name} have {len(column)} rows but y_true has {rows}")
        present: Any = slice(None)
        if isinstance(weights, np.ndarray) and weights.shape == (rows,) and not weights.all():
            present = np.flatnonzero(weights)
        self.of_rows = np.arange(rows, dtype=np.uint32)
        count = len(self.of_rows[present])
        if groups is None:
            units = self.of_rows[:count].copy()
        else:
            units, count = _numbered(groups[present])
        self.strata = [count]
        # Plain rows are taken to be many, so their intervals need no t correction.
        self._is_plain = groups is None and strata is None
        if strata is not None:
            row_strata, _ = _numbered(strata[present])
            unit_strata = np.zeros(count, np.int64)
            unit_strata[units] = row_strata
            if (unit_strata[units] != row_strata).any():
                raise ValueError("a group is drawn whole, so its rows must be in one stratum")
            places = np.empty(count, np.uint32)
            places[np.argsort(unit_strata, kind="stable")] = np.arange(count)
            units = places[units]
            self.strata = np.bincount(unit_strata).tolist()
        self.of_rows[:] = 0
        self.of_rows[present] = units

    def use_t_correction(self) -> None:
        """Makes `widened` apply the t correction even if the units are plain rows."""
        self._is_plain = False

    @property
    def count(self) -> int:
        return sum(self.strata)

    @property
    def freedom(self) -> float:
        """The degrees of freedom of the groups or strata, or infinity for plain rows."""
        return math.inf if self._is_plain else self.count - len(self.strata)

    @property
    def shortfall(self) -> float:
        """The factor by which resamples understate the standard error (Bessel's correction)."""
        return 1.0 if self._is_plain else math.sqrt(self.count / self.freedom)

    def widened(self, values: Floats, estimates: Floats, confidence: float) -> Floats:
        """Moves values away from the estimates, by the ratio of a t interval to a normal one."""
        from scipy.special import ndtri, stdtrit

        if self._is_plain:
            return values
        share = (1 + confidence) / 2
        return np.asarray(
            estimates
            + (values - estimates) * self.shortfall * stdtrit(self.freedom, share) / ndtri(share)
        )

    def resamples(self, count: int, seed: int) -> _core.Design:
        """Returns the design of `count` bootstrap resamples."""
        return _core.Design(count, self.strata, seed, None)

    def jackknife(self, seed: int) -> tuple[_core.Design, NDArray[np.int64]]:
        """Returns the design that leaves out each part in turn, and the stratum of each part."""
        parts = min(self.count, _JACKKNIFE_PARTS)
        strata = np.repeat(np.arange(len(self.strata)), self.strata)
        # Shuffle the units within each stratum.
        order = np.argsort(strata + np.random.default_rng(seed).random(self.count) / 2)
        unit_parts = np.empty(self.count, np.int64)
        unit_parts[order] = np.arange(self.count) * parts // self.count
        part_strata = np.empty(parts, np.int64)
        part_strata[unit_parts] = strata
        return _core.Design(parts, self.strata, 0, unit_parts.tolist()), part_strata


def read_units(truth: Any, weights: Any, query: Any, group: Any, stratify: Any) -> Units:
    """Returns the units that these arguments of `bootstrap` describe."""
    groups: Any = None if group is None else roles.read_keys(group, "group")
    queries: Any = None if query is None else roles.read_keys(query, "query")
    is_both = groups is not None and queries is not None and len(groups) == len(queries)
    if is_both and _numbered(roles.combine_keys([queries, groups]))[1] != _numbered(queries)[1]:
        raise ValueError("a query is drawn whole, so its rows must be in one group")
    strata = None
    if stratify is not False and stratify is not None:
        strata = roles.read_strata(truth if stratify is True else stratify, "stratify")
    return Units(len(truth), weights, queries if groups is None else groups, strata)


class Sample:
    """One model's predictions, kept so that they can be scored in many resamples.

    Attributes:
        measures: The metrics.
        native: The core's copy of the rows, which computes the built-in metrics.
        ranges: Two rows, with each metric's lowest and highest possible value.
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
        """Reads and checks the rows.

        `given` holds keywords of `Accumulator.update`, and `reading` any of `ignore`, `layout` and
        `class_axis`. `units` is the unit of each row. Without it, `replicates` cannot be used.
        """
        reading = reading or {}
        measures = [each.ignoring(reading.get("ignore")) for each in measures]
        self.measures = measures
        self._ids = distinct_ids(measures)
        self._units = units
        natives = [each.native for each in measures if isinstance(each, BuiltInMeasure)]
        self.ranges: Floats = np.reshape([each.range for each in measures], (-1, 2)).T
        self._custom = [each for each in measures if not isinstance(each, BuiltInMeasure)]
        # The positions of the built-in metrics among all metrics.
        self._places = [at for at, each in enumerate(measures) if isinstance(each, BuiltInMeasure)]
        data = (truth, *map(given.get, ARGUMENTS))
        stated = (classes, positive, reading.get("layout"), reading.get("class_axis"))
        try:
            self.native = _core.Sample(natives, data, units, stated)
        except ValueError as error:
            remedies.add_remedy(error, natives)
            raise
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
        """For each undefined metric, the reason."""
        return self._native_result()[1]

    def _native_result(self) -> tuple[dict[str, Any], dict[str, str]]:
        self._result = self._result or self.native.result()
        return self._result

    @cached_property
    def estimates(self) -> Floats:
        """Each metric's value over the original rows."""
        values = self._native_result()[0]
        if self._custom:
            values = values | self._custom_values(self._columns)
        for id in self._ids:
            if not isinstance(values[id], Real):
                raise ValueError(f"{id} is not one number, so it has no interval")
        return np.array([values[id] for id in self._ids], np.float64)

    def have_closed_forms(self) -> list[bool]:
        """Returns whether each metric has a standard error in closed form for these rows."""
        own = dict(zip(self._places, self.native.have_closed_forms(), strict=True))
        return [own.get(at, False) for at in range(len(self._ids))]

    def influences(self, units: int | None) -> list[Influence | None]:
        """Returns the influences on each metric that has a closed form and is defined.

        `units` is the number of units, or `None` for one influence per row of positive weight.
        Call this before reading `estimates`, which it computes along the way.
        """
        self._result, found = self.native.influences(units)
        own = {at: Influence(*it) for at, it in zip(self._places, found, strict=True) if it}
        return [own.get(at) for at in range(len(self._ids))]

    def replicates(self, design: _core.Design) -> Floats:
        """Returns a matrix with a row for each resample and a column for each metric."""
        assert self._units is not None
        found = np.full((design.count, len(self.estimates)), np.nan)
        if self._places:
            found[:, self._places] = self.native.replicates(design).reshape(design.count, -1)
        if not self._custom:
            return found
        custom_places = [self._ids.index(each.id) for each in self._custom]
        all_rows = np.arange(len(self._units))
        for number in range(design.count):
            rows = all_rows.repeat(design.counts(number)[self._units])
            drawn = {name: column[rows] for name, column in self._columns.items()}
            found[number, custom_places] = list(self._custom_values(drawn).values())
        return found

    def _custom_values(self, columns: Mapping[str, Any]) -> dict[str, Any]:
        stream = self._stream()
        stream.update(**columns)
        return stream.values_and_reasons()[0]
