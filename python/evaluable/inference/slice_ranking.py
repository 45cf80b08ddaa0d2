"""Picks the worst of many tested slices, allowing for how many were tested."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from evaluable.inference.multiple import holm

if TYPE_CHECKING:
    import pandas

# The highest chance that noise alone puts any slice on the list.
LEVEL = 0.05


def _are_explained(judged: "pandas.DataFrame", is_clear: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Returns for each slice whether it is a pair that is no worse than a clearly bad parent.

    If one region is bad, so is each device within it. That is not worth a row unless the device is
    clearly worse than the region, allowing for how many such pairs there are.
    """
    from scipy.special import ndtri

    listed = judged["conditions"].tolist()
    position_of = {listed[at]: at for at in np.flatnonzero(is_clear)}
    links = [
        (at, position_of[condition,])
        for at, conditions in enumerate(listed)
        for condition in conditions
        if len(conditions) > 1 and (condition,) in position_of
    ]
    are_explained = np.zeros(len(judged), bool)
    if links:
        pairs, parents = np.array(links).T
        rows, excess, error = (judged[name].to_numpy() for name in ("rows", "excess", "error"))
        # The parent includes the pair's rows, so their difference varies less than the pair does.
        noise = error[pairs] * np.sqrt(1 - rows[pairs] / rows[parents])
        bound = -ndtri(LEVEL / len(set(pairs)))
        is_worse = (noise > 0) & (excess[pairs] - excess[parents] > bound * noise)
        are_explained[pairs[~is_worse]] = True
    return are_explained


def ranked(tests: "pandas.DataFrame", top: int) -> "pandas.DataFrame":
    """Returns up to `top` slices that are worse than noise can explain, the clearest first.

    Args:
        tests: A row for each candidate, with its `conditions` and `rows` as in `Candidates`, its
            `excess` (how much worse it is), the standard `error` of that, and the one-sided
            `p_value` of no excess, which is NaN if the slice cannot be judged.
        top: The most rows to return.

    Returns:
        Rows of `tests`, with the added columns `slice` and `p_adjusted`.
    """
    judged = tests[tests["p_value"].notna()]
    judged = judged.assign(p_adjusted=holm(judged["p_value"].to_numpy()))
    is_clear = judged["p_adjusted"].to_numpy() <= LEVEL
    clear = judged[is_clear & ~_are_explained(judged, is_clear)]
    # The p-values of the clearest slices may all round to zero, so they cannot give the order.
    order = np.argsort(-(clear["excess"] / clear["error"]).to_numpy(), kind="stable")
    worst = clear.iloc[order[:top]]
    return worst.assign(slice=[", ".join(conditions) for conditions in worst["conditions"]])
