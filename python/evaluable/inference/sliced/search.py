"""Searches columns and their pairs for where a model is furthest behind its baseline."""

from typing import TYPE_CHECKING

import numpy as np

from evaluable.data import keys
from evaluable.data.candidates import candidate_slicings
from evaluable.inference.slice_ranking import ranked
from evaluable.inference.sliced import in_memory
from evaluable.inference.sliced.records import PairedRows
from evaluable.metrics import closed_form
from evaluable.metrics.closed_form import Spread
from evaluable.metrics.measure import Measure

if TYPE_CHECKING:
    import pandas

# The interval at this level reaches one standard error to each side.
_ONE_ERROR = 0.6827
_COLUMNS = ["slice", "rows", "model", "baseline", "difference", "p_adjusted"]


def furthest_behind(
    rows: PairedRows, measure: Measure, min_rows: int, top: int
) -> "pandas.DataFrame":
    """Returns up to `top` slices in which the model is worse by more than noise, clearest first."""
    import pandas

    if measure.minimize is None or measure.is_biased:
        raise ValueError(
            f"worst= needs a first metric that has an interval and a direction, unlike {measure.id}"
        )
    conditions, slices = [], []
    for candidates in candidate_slicings(rows.by, min_rows):
        by = keys.Keys([keys.Key("", "numbers", candidates.slice_of_row)])
        for each in in_memory.compare(PairedRows(rows.given, by), [(0,)], [measure], min_rows)[1]:
            (number,) = each.labels
            if number < len(candidates.conditions):
                conditions.append(candidates.conditions[number])
                slices.append(each)
    model = np.array([each.model[0] for each in slices])
    baseline = np.array([each.baseline[0] for each in slices])
    spread = Spread(*np.array([each.spreads[0] for each in slices], np.float64).T)
    with np.errstate(invalid="ignore"):
        difference = model - baseline
    bounds, p_values = closed_form.difference(difference, spread, measure.range, _ONE_ERROR)
    excess = difference if measure.minimize else -difference
    tests = {
        "conditions": conditions,
        "rows": [each.rows for each in slices],
        "model": model,
        "baseline": baseline,
        "difference": difference,
        "excess": excess,
        "error": (bounds.upper - bounds.lower) / 2,
        "p_value": np.where(excess > 0, p_values / 2, 1 - p_values / 2),
    }
    return ranked(pandas.DataFrame(tests), top)[_COLUMNS]
