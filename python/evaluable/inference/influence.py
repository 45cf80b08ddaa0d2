"""How far each row or group moves a value, from which its standard error follows."""

from typing import NamedTuple

import numpy as np

from evaluable import _core
from evaluable.metrics.closed_form import Family, Spread
from evaluable.metrics.intervals import Floats


class Influence(NamedTuple):
    """`values` has one number for each row or group. The rest is as in `Spread`."""

    values: Floats
    is_grouped: bool
    step: float
    rarest: float
    family: int
    unevenness: float
    bias: float


def spread_of(influence: Influence) -> Spread:
    variance, freedom = _core.variance_and_freedom(np.ascontiguousarray(influence.values))
    return Spread(variance, freedom, len(influence.values), *influence[1:])


def paired(first: Influence, second: Influence) -> Influence:
    """Returns the influence on the first value less the second, which are of the same units."""
    # Rankings that agree exactly in their mistakes are one ranking. Flawless ones might differ.
    is_known = first.family == Family.RANKS and first.values.any()
    return Influence(
        first.values - second.values,
        first.is_grouped,
        0.0 if is_known else float(np.fmax(first.step, second.step)),
        min(first.rarest, second.rarest),
        first.family if first.family == second.family else Family.MEANS,
        first.unevenness,
        first.bias - second.bias,
    )
