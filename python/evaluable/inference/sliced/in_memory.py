"""Compares two models slice by slice from their rows, as `ci` does for one set of rows."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable import _core
from evaluable.data import keys, roles
from evaluable.inference.influence import paired, spread_of
from evaluable.inference.predictions import Predictions
from evaluable.inference.samples import Sample, Units
from evaluable.inference.sliced.records import NO_SPREAD, PairedRows, SliceScores, KeyPositions
from evaluable.metrics.closed_form import Family, Spread
from evaluable.metrics.measure import Measure

# The resamples give only a standard error, for which these are plenty. Their percentiles could not
# reach the small p-values that many slices call for.
_RESAMPLES = 400
_SEED = 0


def _closed_form_spreads(samples: list[Sample], units: int | None) -> dict[str, Spread]:
    """Returns the spread of the difference in each metric that has a closed form, by id."""
    model, baseline = (sample.influences(units) for sample in samples)
    have_forms = np.all([sample.have_closed_forms() for sample in samples], axis=0)
    spreads = {}
    for at in np.flatnonzero(have_forms).tolist():
        first, second = model[at], baseline[at]
        spread = spread_of(paired(first, second)) if first and second else NO_SPREAD
        spreads[samples[0].measures[at].id] = spread
    return spreads


def _bootstrap_spreads(measures: list[Measure], given: Predictions) -> dict[str, Spread]:
    """Returns the spread of each difference over paired resamples, by id."""
    units = given.units()
    if units.count < 2:
        return {}
    design = units.resamples(_RESAMPLES, _SEED)
    model, baseline = (sample.replicates(design) for sample in given.samples(measures, units))
    spreads = {}
    with np.errstate(invalid="ignore"):
        for measure, differences in zip(measures, (model - baseline).T, strict=True):
            finite = differences[np.isfinite(differences)]
            if len(finite) >= 0.95 * _RESAMPLES:
                spreads[measure.id] = Spread(
                    variance=finite.var(ddof=1),
                    freedom=min(len(finite), units.count) - 1,
                    units=units.count,
                    is_grouped=False,
                    step=np.nan,
                    rarest=np.inf,
                    family=Family.MEANS,
                    unevenness=0,
                    bias=0,
                )
    return spreads


def _scores(
    given: Predictions, samples: list[Sample], units: Units | None, min_rows: int
) -> SliceScores:
    """Returns the scores of some rows, with spreads if there are at least `min_rows`."""
    model, baseline = samples
    measures = model.measures
    spreads = {}
    if model.native.rows >= min_rows:
        spreads = _closed_form_spreads(samples, units.count if units else None)
        if rest := [each for each in measures if each.id not in spreads and not each.is_biased]:
            spreads |= _bootstrap_spreads(rest, given)
    in_order = [spreads.get(measure.id, NO_SPREAD) for measure in measures]
    reasons = baseline.reasons | model.reasons
    return SliceScores((), model.native.rows, model.estimates, baseline.estimates, in_order, reasons)


def _samples(given: Predictions, measures: list[Measure]) -> tuple[list[Sample], Units | None]:
    units = None if given.are_independent else given.units()
    return given.samples(measures, units), units


class _Cells:
    """The rows, sorted by the crossing of all keys. Any slice is then a few runs of rows.

    Gathering each slice from unsorted rows would read all of memory once for every slicing.
    """

    def __init__(self, rows: PairedRows) -> None:
        numbers, labels = rows.by.numbered()
        order = np.concatenate(list(keys.rows_by_number(numbers, len(labels[0]))))
        self._given = rows.given.take(order)
        self._sizes = np.bincount(numbers)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._by = rows.by.take(order[self._starts])

    def slices(self, slicing: KeyPositions) -> Iterator[tuple[tuple[Any, ...], NDArray[np.int64]]]:
        """Yields the labels of each slice, and the numbers of its cells."""
        numbers, labels = keys.Keys(self._by[at] for at in slicing).numbered()
        members = keys.rows_by_number(numbers, len(labels[0]))
        return zip(zip(*labels, strict=True), members, strict=True)

    def rows_of(self, cells: NDArray[np.int64]) -> Predictions:
        starts = self._starts[cells]
        sizes = self._sizes[cells]
        if cells[-1] - cells[0] + 1 == len(cells):
            return self._given.take(slice(starts[0], starts[-1] + sizes[-1]))
        positions = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
        positions += np.arange(len(positions))
        return self._given.take(positions)


def compare(
    rows: PairedRows, slicings: list[KeyPositions], measures: list[Measure], min_rows: int
) -> list[list[SliceScores]]:
    """Returns the scores of all rows as one slice, followed by those of each slicing."""
    given = rows.given
    if given.query is not None:
        given = replace(given, query=roles.read_keys(given.query, "query"))
    samples, units = _samples(given, measures)
    if not samples[0].native.rows:
        raise ValueError("there are no rows to score")
    # A slice may lack a class, so it is told what all rows show.
    given = given.with_classes_of(samples[0])

    def score_slice(labels: tuple[Any, ...], members: NDArray[np.int64]) -> SliceScores | None:
        own = cells.rows_of(members)
        own_samples, own_units = _samples(own, measures)
        if not own_samples[0].native.rows:
            return None
        return _scores(own, own_samples, own_units, min_rows)._replace(labels=labels)

    stopper = _core.Stopper()
    with ThreadPoolExecutor(_core.thread_count(), "evaluable-slices") as pool:
        try:
            whole = pool.submit(stopper.call, _scores, given, samples, units, 0)
            del samples
            if slicings:
                cells = _Cells(PairedRows(given, rows.by))
            by_slicing = [
                [pool.submit(stopper.call, score_slice, *each) for each in cells.slices(slicing)]
                for slicing in slicings
            ]
            return [
                [scores for future in futures if (scores := future.result()) is not None]
                for futures in [[whole], *by_slicing]
            ]
        finally:
            stopper.stop()
            pool.shutdown(cancel_futures=True)
