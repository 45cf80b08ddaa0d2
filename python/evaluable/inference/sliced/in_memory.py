"""Compares two models slice by slice from their rows, as `ci` does for one set of rows."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from evaluable import _core
from evaluable.data import keys, roles
from evaluable.inference.influence import paired, spread_of
from evaluable.inference.predictions import Predictions
from evaluable.inference.samples import Sample
from evaluable.inference.sliced.records import NO_SPREAD, PairedRows, SliceScores, Slicing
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
    measures: list[Measure], given: Predictions, labels: tuple[Any, ...], min_rows: int
) -> tuple[SliceScores | None, Sample]:
    """Returns the scores of some rows, or `None` if none counts, and the model's sample."""
    units = None if given.are_independent else given.units()
    model, baseline = samples = given.samples(measures, units)
    if not (rows := model.native.rows):
        return None, model
    spreads = {}
    if rows >= min_rows:
        spreads = _closed_form_spreads(samples, units.count if units else None)
        if rest := [each for each in measures if each.id not in spreads and not each.is_biased]:
            spreads |= _bootstrap_spreads(rest, given)
    in_order = [spreads.get(measure.id, NO_SPREAD) for measure in measures]
    reasons = baseline.reasons | model.reasons
    return SliceScores(labels, rows, model.estimates, baseline.estimates, in_order, reasons), model


def compare(
    rows: PairedRows, slicings: list[Slicing], measures: list[Measure], min_rows: int
) -> list[list[SliceScores]]:
    """Returns the scores of all rows as one slice, followed by those of each slicing."""
    given = rows.given
    if given.query is not None:
        given = replace(given, query=roles.read_keys(given.query, "query"))
    whole, sample = _scores(measures, given, (), min_rows=0)
    if whole is None:
        raise ValueError("there are no rows to score")
    # A slice may lack a class, so it is told what all rows show.
    given = given.with_classes_of(sample)
    del sample

    def score_slice(positions: Any, labels: tuple[Any, ...]) -> SliceScores | None:
        return _scores(measures, given.take(positions), labels, min_rows)[0]

    found = [[whole]]
    stopper = _core.Stopper()
    with ThreadPoolExecutor(_core.thread_count(), "evaluable-slices") as pool:
        try:
            for slicing in slicings:
                numbers, labels = rows.keys_of(slicing).numbered()
                members = keys.rows_by_number(numbers, len(labels[0]))
                tasks = zip(members, zip(*labels, strict=True), strict=True)
                scored = pool.map(lambda task: stopper.call(score_slice, *task), tasks)
                found.append([each for each in scored if each is not None])
        finally:
            stopper.stop()
            pool.shutdown(cancel_futures=True)
    return found
