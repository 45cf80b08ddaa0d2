"""Estimates how much a winner's score owes to its having been picked, by a bootstrap.

This follows the bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis. Each resample
of the test rows picks a winner by the rows that it drew, and scores that pick on the rows that it
left out.

In a race, the early folds have already picked the survivors. To allow for that, the rows of each
fold score a pick among all candidates that ran on the fold. That pick is made from the folds that
all those candidates ran on.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Design, derive_seed
from evaluable.inference.samples import Sample
from evaluable.learners.prediction import Prediction, row_losses, scoring_arguments
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import Measure
from evaluable.metrics.stream import Stream
from evaluable.results.folds import Part, folds_of, parts_of, taken, weights_of
from evaluable.results.mean_of_parts import Population
from evaluable.results.scores import sign_of_loss
from evaluable.results.table import ResultTable

type Counts = NDArray[np.uint8]
type Picks = NDArray[np.intp]

# Resamples are drawn in chunks of about this many counts, which bounds the memory.
_COUNTS_AT_ONCE = 4_000_000
_ROUNDING = 1e-12


class _PartScorer:
    """Scores resamples of one part (a fold, or a few small ones) for all candidates that ran on it.

    A mean of per-row losses takes a fast path: one matrix product scores all candidates.
    """

    def __init__(self, parts: Sequence[Part], measure: Measure, population: Population) -> None:
        self.share = parts[0].share
        self._measure = measure
        self._rows = [part.rows for part in parts]
        first = self._rows[0]
        self._units = population.units.of_rows[population.row_ids.searchsorted(first.row_ids)]
        self._losses: Floats | None = None
        self._samples: list[Sample] = []
        if measure.pooling != "other" and np.ndim(first.truth) == 1:
            self._losses = np.column_stack([row_losses(rows, measure) for rows in self._rows])
        else:
            self._samples = list(map(self._sample, self._rows))

    def _sample(self, rows: Prediction) -> Sample:
        classes, positive, given = scoring_arguments(rows)
        return Sample([self._measure], rows.truth, given, self._units, classes, positive)

    def _from_losses(self, counts: Counts | NDArray[np.bool_]) -> Floats:
        """Returns the scores by resample and candidate, given how often each row counts."""
        assert self._losses is not None
        weights = counts * weights_of(self._rows[0])
        means = weights @ self._losses / weights.sum(axis=1, keepdims=True)
        return np.asarray(np.sqrt(means) if self._measure.pooling == "root" else means)

    def drawn(self, design: Design, counts: Counts) -> Floats:
        """Returns the scores on the rows that were drawn, by resample and then by candidate."""
        if self._losses is not None:
            return self._from_losses(counts[:, self._units])
        return np.column_stack([sample.replicates(design) for sample in self._samples])

    def left_out(self, counts: Counts, picks: Picks) -> Floats:
        """Returns the score of each resample's pick on the rows that it did not draw, or NaN."""
        is_out = counts[:, self._units] == 0
        if self._losses is not None:
            return np.asarray(self._from_losses(is_out)[np.arange(len(picks)), picks])
        values = np.full(len(picks), np.nan)
        for candidate in np.unique(picks):
            own = np.flatnonzero(picks == candidate)
            resamples, places = np.nonzero(is_out[own])
            if len(places):
                rows = taken(self._rows[candidate], places)
                classes, positive, given = scoring_arguments(rows)
                stream = Stream([self._measure], classes, positive)
                stream.update(rows.truth, **given, by=own[resamples])
                column = stream.slice_values().frame()[self._measure.id]
                values[column.index] = column
        if self._measure.is_total:
            # Scale a total from the left-out rows up to all rows.
            values /= is_out.mean(axis=1)
        return values


class _Stage(NamedTuple):
    """Consecutive folds on which the same candidates ran. Without a race there is one stage."""

    candidates: list[int]
    scorers: list[_PartScorer]


def _stages(
    tables: Sequence[ResultTable], winner: int, measure: Measure, population: Population
) -> list[_Stage]:
    """Divides the folds into stages. A new one starts wherever a race dropped a candidate."""
    folds = [folds_of(table) for table in tables]
    stages = []
    for start, end in pairwise(sorted({0, *map(len, folds)})):
        candidates = [index for index, own in enumerate(folds) if len(own) >= end]
        # The parts of a total have their share of all folds already.
        share = 1 if measure.is_total else (end - start) / len(folds[winner])
        parts = [parts_of(tables[winner], folds[each][start:end], measure) for each in candidates]
        scorers = [_PartScorer(same, measure, population) for same in zip(*parts, strict=True)]
        for scorer in scorers:
            scorer.share *= share
        stages.append(_Stage(candidates, scorers))
    return stages


def _pick_lowest(losses: Floats) -> Picks:
    """Returns for each resample the first candidate with the lowest loss, up to rounding."""
    lowest = losses.min(axis=1, keepdims=True)
    return np.asarray((losses <= lowest + _ROUNDING * np.abs(lowest)).argmax(axis=1))


def _score_chunk(stages: list[_Stage], winner: int, sign: int, design: Design) -> Floats:
    """Returns two rows of left-out scores for these resamples: the picks' and the winner's."""
    counts = np.array([design.counts(number) for number in range(design.count)])
    losses = np.zeros((design.count, stages[0].candidates[-1] + 1))
    values, shares = [], []
    for candidates, scorers in stages:
        for scorer in scorers:
            drawn = sign * scorer.share * scorer.drawn(design, counts)
            # An undefined score loses, unless the score of every candidate is undefined.
            is_undefined = np.isnan(drawn)
            penalty = np.where(is_undefined.all(axis=1, keepdims=True), 0, np.inf)
            losses[:, candidates] += np.where(is_undefined, penalty, drawn)
        picks = _pick_lowest(losses[:, candidates])
        always_winner = np.full(design.count, candidates.index(winner))
        for scorer in scorers:
            values.append([scorer.left_out(counts, each) for each in (picks, always_winner)])
            shares.append(scorer.share)
    # Average over the parts in which both the pick and the winner have a score.
    is_defined = np.isfinite(np.array(values)).all(axis=1, keepdims=True)
    weights = is_defined * np.reshape(shares, (-1, 1, 1))
    means = (np.where(is_defined, values, 0) * weights).sum(axis=0) / weights.sum(axis=0)
    return np.asarray(means * sum(shares))


def left_out_scores(
    tables: Sequence[ResultTable],
    winner: int,
    measure: Measure,
    population: Population,
    resamples: int,
) -> tuple[Floats, Floats]:
    """Returns two scores on each resample's left-out rows: that of its pick, and the winner's.

    Rows or groups are drawn once for all folds and repeats. A resample with no defined score is
    omitted from both arrays.
    """
    stages = _stages(tables, winner, measure, population)
    sign = sign_of_loss(measure)
    at_once = max(_COUNTS_AT_ONCE // len(population.row_ids), 1)
    chunks = []
    with np.errstate(invalid="ignore", divide="ignore"):
        for start in range(0, resamples, at_once):
            seed = derive_seed(tables[winner].job.seed, start)
            design = population.units.resamples(min(at_once, resamples - start), seed)
            chunks.append(_score_chunk(stages, winner, sign, design))
    of_picks, of_winner = np.concatenate(chunks, axis=1)
    return of_picks[np.isfinite(of_picks)], of_winner[np.isfinite(of_picks)]
