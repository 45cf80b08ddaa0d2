"""Compares two models slice by slice from their rows, as `ci` does for one set of rows."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable import _core
from evaluable.data import keys, roles
from evaluable.inference.influence import paired, spread_of
from evaluable.inference.predictions import Predictions
from evaluable.inference.samples import Sample, Units
from evaluable.inference.sliced.cells import Cells
from evaluable.inference.sliced.records import NO_SPREAD, KeyPositions, PairedRows, SliceScores
from evaluable.metrics.closed_form import Family, Spread
from evaluable.metrics.measure import BuiltInMeasure, Measure

# The resamples give only a standard error, for which these are plenty. Their percentiles could not
# reach the small p-values that many slices call for.
_RESAMPLES = 400
_SEED = 0


class _Difference(NamedTuple):
    """Both models' values of one metric in one slice, and why either is undefined, if it is."""

    model: float
    baseline: float
    spread: Spread
    reason: str | None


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


def _samples(given: Predictions, measures: list[Measure]) -> tuple[list[Sample], Units | None]:
    units = None if given.are_independent else given.units()
    return given.samples(measures, units), units


def _differences(
    given: Predictions, measures: list[Measure], min_rows: int
) -> tuple[int, dict[str, _Difference]]:
    """Returns the number of rows that count, and the difference in each metric by its id."""
    samples, units = _samples(given, measures)
    model, baseline = samples
    if not (rows := model.native.rows):
        return 0, {}
    spreads = {}
    if rows >= min_rows:
        spreads = _closed_form_spreads(samples, units.count if units else None)
        if rest := [each for each in measures if each.id not in spreads and not each.is_biased]:
            spreads |= _bootstrap_spreads(rest, given)
    reasons = baseline.reasons | model.reasons
    return rows, {
        measure.id: _Difference(
            first, second, spreads.get(measure.id, NO_SPREAD), reasons.get(measure.id)
        )
        for measure, first, second in zip(
            measures, model.estimates, baseline.estimates, strict=True
        )
    }


def _paired_aucs(
    samples: list[Sample], cells: Cells, slice_numbers: list[NDArray[np.int64]]
) -> dict[tuple[int, int], dict[str, _Difference]]:
    """Returns the differences that the core finds for all slicings from one sort of the scores.

    They are by the positions of the slicing and the slice, and then by the metric's id.
    """
    model, baseline = samples
    found: dict[tuple[int, int], dict[str, _Difference]] = {}
    built_in = [measure for measure in model.measures if isinstance(measure, BuiltInMeasure)]
    for at, measure in enumerate(built_in):
        by_slicing = model.native.paired_aucs(baseline.native, at, cells.of_rows, slice_numbers)
        for slicing, (values, spreads) in enumerate(by_slicing or ()):
            pairs = values.reshape(-1, 2).tolist()
            for number, fields in enumerate(spreads.reshape(len(pairs), -1).tolist()):
                first, second = pairs[number]
                if not math.isnan(first):
                    difference = _Difference(first, second, Spread(*fields), None)
                    found.setdefault((slicing, number), {})[measure.id] = difference
    return found


def compare(
    rows: PairedRows, slicings: list[KeyPositions], measures: list[Measure], min_rows: int
) -> list[list[SliceScores]]:
    """Returns the scores of all rows as one slice, followed by those of each slicing."""
    given = rows.given
    if given.query is not None:
        given = replace(given, query=roles.read_keys(given.query, "query"))
    if given.group is not None:
        given = replace(given, group=roles.read_keys(given.group, "query"))
    stopper = _core.Stopper()

    def score_slice(slicing: int, number: int, members: NDArray[np.int64]) -> SliceScores:
        count = cells.count_rows(members)
        found = known.get((slicing, number), {})
        if rest := [measure for measure in measures if measure.id not in found]:
            own = sorted_rows.result().of_cells(members) if slicing else given
            count, others = _differences(own, rest, min_rows if slicing else 0)
            found |= others
        labels = tuple(column[number] for column in numbered[slicing][1])
        in_order = [found[measure.id] for measure in measures if count]
        return SliceScores(
            labels,
            count,
            np.array([each.model for each in in_order]),
            np.array([each.baseline for each in in_order]),
            [each.spread for each in in_order],
            {id: each.reason for id, each in found.items() if each.reason},
        )

    with ThreadPoolExecutor(_core.thread_count(), "evaluable-slices") as pool:
        try:
            pending_cells = pool.submit(Cells, rows.by, len(rows))
            samples, units = _samples(given, measures)
            if not samples[0].native.rows:
                raise ValueError("there are no rows to score")
            # A slice may lack a class, so it is told what all rows show.
            given = given.with_classes_of(samples[0])
            cells = pending_cells.result()
            if slicings:
                sorted_rows = pool.submit(cells.sorted, given)
            numbered = [cells.numbered(slicing) for slicing in [(), *slicings]]
            known = {} if units else _paired_aucs(samples, cells, [each for each, _ in numbered])
            del samples
            by_slicing = [
                [
                    pool.submit(stopper.call, score_slice, slicing, *each)
                    for each in enumerate(keys.rows_by_number(numbers, int(numbers.max()) + 1))
                ]
                for slicing, (numbers, _) in enumerate(numbered)
            ]
            scored = [[future.result() for future in futures] for futures in by_slicing]
        finally:
            stopper.stop()
            pool.shutdown(cancel_futures=True)
    return [[each for each in slices if each.rows] for slices in scored]
