"""Recognises which built-in resampling a set of custom splits is equivalent to."""

import numpy as np

from evaluable.libraries.scikit_learn.splitters import EQUIVALENTS
from evaluable.splits.instance import has_repeats
from evaluable.splits.resampling import Resampling


def kind_of(resampling: Resampling) -> str:
    """Returns the key of the built-in resampling that the splits are equivalent to, or "custom"."""
    kind = resampling.key
    if kind == "custom":
        kind = EQUIVALENTS.get(resampling.id, "custom")
    if kind in ("subsampling", "repeated_cv") and resampling.iters == 1:
        return "holdout"
    if kind != "custom":
        return "cv" if kind == "custom_cv" else kind
    splits = resampling.instance
    # In cross-validation, each split uses every tested row exactly once.
    tested = np.sort(np.concatenate([test for _, test in splits.pairs()]))
    for pair in splits.pairs():
        both = np.concatenate(pair)
        if has_repeats(both) or (splits.iters > 1 and not np.array_equal(np.sort(both), tested)):
            return "custom"
    return "holdout" if splits.iters == 1 else "cv"
