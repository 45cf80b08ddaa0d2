"""What goes into a comparison by slice, and what is known of a slice before its test."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from evaluable.data import keys
from evaluable.inference.predictions import Predictions
from evaluable.metrics.closed_form import Spread
from evaluable.metrics.intervals import Floats

# A slicing, as the positions among `PairedRows.by` of the keys that it crosses.
type KeyPositions = tuple[int, ...]
NO_SPREAD = Spread(*[np.nan] * len(Spread._fields))


class PairedRows(NamedTuple):
    """The predictions of the model and the baseline, and every column that some slicing uses."""

    given: Predictions
    by: keys.Keys

    def __len__(self) -> int:
        return len(self.given.truth)

    @property
    def has_groups(self) -> bool:
        return self.given.query is not None or self.given.group is not None

    def keys_of(self, slicing: KeyPositions) -> keys.Keys:
        return keys.Keys(self.by[at] for at in slicing)


def concatenated(batches: Sequence[PairedRows]) -> PairedRows:
    """Returns the rows of all batches, in order."""

    def joined(columns: list[Any]) -> Any:
        return None if columns[0] is None else keys.concatenated_column(columns, "the labels")

    parts = [batch.given for batch in batches]
    models = [
        {kind: joined([part.models[at][kind] for part in parts]) for kind in model}
        for at, model in enumerate(parts[0].models)
    ]
    shared = {
        name: joined([getattr(part, name) for part in parts])
        for name in ("truth", "weights", "query", "group")
    }
    by = keys.concatenated([batch.by for batch in batches])
    return PairedRows(replace(parts[0], models=models, **shared), by)


class SliceScores(NamedTuple):
    """Both models' scores in one slice. The arrays and lists have an entry for each metric.

    Attributes:
        labels: The slice's label in each column of its slicing.
        rows: The number of rows that were scored.
        spreads: How each difference varies from sample to sample, or `NO_SPREAD`.
        reasons: Why a metric is undefined for either model, by its id.
    """

    labels: tuple[Any, ...]
    rows: int
    model: Floats
    baseline: Floats
    spreads: list[Spread]
    reasons: dict[str, str]
