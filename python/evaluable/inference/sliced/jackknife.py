"""Compares two models slice by slice without keeping their rows.

Each row falls at random into one of a few groups, and each group has its own metric states. Scoring
the states without one group at a time, the delete-a-group jackknife, shows how a difference varies.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evaluable.data import keys
from evaluable.inference.influence import Influence, spread_of
from evaluable.inference.predictions import Predictions
from evaluable.inference.sliced.records import NO_SPREAD, KeyPositions, PairedRows, SliceScores
from evaluable.metrics.closed_form import Family, Spread
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import Measure
from evaluable.metrics.slices import Slices
from evaluable.metrics.stream import Stream

# More groups give a more exact standard error, but each needs its own states for every slice.
GROUPS = 64
_SEED = 0


def _merged(parts: list[Stream], empty: Stream) -> Stream:
    total = Stream.from_bytes(empty.to_bytes())
    for part in parts:
        total.merge(part)
    return total


def _without_each(groups: list[Stream], others: Stream) -> Iterator[Stream]:
    """Yields `others` merged with all groups but one. Halving saves most of the merges."""
    if len(groups) == 1:
        yield others
        return
    first, second = groups[: len(groups) // 2], groups[len(groups) // 2 :]
    yield from _without_each(first, _merged(second, others))
    yield from _without_each(second, _merged(first, others))


def _spread(left_out: Floats) -> Spread:
    """Returns the spread of a difference, given its value without each group."""
    if not np.isfinite(left_out).all():
        return NO_SPREAD
    influences = (left_out.mean() - left_out) * (GROUPS - 1) / GROUPS
    # If few groups move the difference, as with a rare class, it gets few degrees of freedom.
    return spread_of(Influence(influences, False, np.nan, np.inf, Family.MEANS, 0, 0))


class GroupedStates:
    """The states of both models for each slicing and each random group of rows."""

    def __init__(
        self, like: Predictions, slicings: list[KeyPositions], measures: list[Measure]
    ) -> None:
        self._ids = [measure.id for measure in measures]
        self._empty = Stream(measures, like.classes, like.positive, **like.reading)
        self._slicings: list[KeyPositions] = [(), *slicings]
        # By slicing, then by model, and then by group.
        self._streams = [
            [[_merged([], self._empty) for _ in range(GROUPS)] for _ in like.models]
            for _ in self._slicings
        ]
        self._generator = np.random.default_rng(_SEED)

    def add(self, rows: PairedRows) -> None:
        numbers = self._generator.integers(GROUPS, size=len(rows))
        for group, positions in enumerate(keys.rows_by_number(numbers, GROUPS)):
            if not len(positions):
                continue
            part = PairedRows(rows.given.take(positions), rows.by.take(positions))
            # All rows form one slice, so that they are read like any other.
            everything = np.zeros(len(positions), np.int8)
            for slicing, by_model in zip(self._slicings, self._streams, strict=True):
                by = part.keys_of(slicing) if slicing else everything
                for predictions, groups in zip(part.given.models, by_model, strict=True):
                    truth, weights = part.given.truth, part.given.weights
                    groups[group].update(truth, **predictions, sample_weight=weights, by=by)

    def compare(self) -> list[list[SliceScores]]:
        """Returns the scores of all rows as one slice, followed by those of each slicing."""
        found = [self._compare(*by_model) for by_model in self._streams]
        if not found[0]:
            raise ValueError("there are no rows to score")
        return [[found[0][0]._replace(labels=())], *found[1:]]

    def _values(self, slices: Slices, positions: dict[tuple[Any, ...], int]) -> Floats:
        """Returns the metrics of each slice in the order of `positions`, NaN where it is absent."""
        values = np.full((len(positions), len(self._ids)), np.nan)
        rows = [positions[labels] for labels in zip(*slices.labels, strict=True)]
        for column, id in enumerate(self._ids):
            if not isinstance(slices.columns[id], np.ndarray):
                raise ValueError(f"{id} is not one number, so it has no interval")
            values[rows, column] = slices.columns[id]
        return values

    def _compare(self, model: list[Stream], baseline: list[Stream]) -> list[SliceScores]:
        totals = [_merged(groups, self._empty) for groups in (model, baseline)]
        if not totals[0].rows:
            return []
        wholes = [total.slice_values() for total in totals]
        positions = {labels: at for at, labels in enumerate(zip(*wholes[0].labels, strict=True))}
        scores = [self._values(whole, positions) for whole in wholes]
        left_out = np.full((GROUPS, *scores[0].shape), np.nan)
        pairs = zip(*(_without_each(each, self._empty) for each in (model, baseline)), strict=True)
        for group, pair in enumerate(pairs):
            if pair[0].rows:
                first, second = (self._values(each.slice_values(), positions) for each in pair)
                with np.errstate(invalid="ignore"):
                    left_out[group] = first - second
        reasons: dict[tuple[Any, ...], dict[str, str]] = {}
        for whole in reversed(wholes):
            for id, places_by_reason in whole.reasons.items():
                for reason, places in places_by_reason.items():
                    for at in places:
                        labels = tuple(column[at] for column in whole.labels)
                        reasons.setdefault(labels, {})[id] = reason
        return [
            SliceScores(
                labels,
                int(wholes[0].rows[at]),
                scores[0][at],
                scores[1][at],
                [_spread(column) for column in left_out[:, at].T],
                reasons.get(labels, {}),
            )
            for labels, at in positions.items()
        ]
