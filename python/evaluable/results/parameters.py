"""The parameters that a benchmark varied, as columns of its tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas

from evaluable.results.table import IDS, ResultTable

# Columns that only some tables have. A parameter has the same name in all of them.
_RESERVED = (
    "iteration",
    "iters",
    "dropped",
    "rank",
    "metric",
    "estimate",
    "lower",
    "upper",
    "method",
)


def names_of(tables: Sequence[ResultTable]) -> list[str]:
    """Returns the parameters that any of them varied, in the order in which they first appear."""
    return list(dict.fromkeys(name for table in tables for name in table.params))


def has_twins(values: Sequence[Any]) -> bool:
    """Returns whether numbers differ in type alone, as `max_features=1` and `1.0` do."""
    return len(set(values)) < len({(type(each), each) for each in values})


def _column(values: list[Any]) -> Any:
    """Numbers become a column of numbers. Among others, `None` and whole numbers stay as given."""
    kinds = set(map(type, values))
    if (kinds <= {int, float} and not has_twins(values)) or kinds in ({bool}, {str}):
        return np.array(values, object if kinds == {str} else None)
    return pandas.Series(np.fromiter(values, object, len(values)), dtype=object).array


def with_params(
    frame: pandas.DataFrame, tables: Sequence[ResultTable], rows: Sequence[int] | int = 1
) -> pandas.DataFrame:
    """Returns a frame that has so many rows of each table, with the parameters after its ids.

    A learner without a parameter has NaN. One whose name is taken gets "param_" before it.
    """
    owners, names = np.repeat(np.arange(len(tables)), rows), names_of(tables)
    for place, name in enumerate(names, len(IDS)):
        label = name
        while label in _RESERVED or label in frame or (label != name and label in names):
            label = f"param_{label}"
        values = _column([table.params.get(name, np.nan) for table in tables])[owners]
        is_mixed = not isinstance(values, np.ndarray)
        frame.insert(place, label, pandas.Series(values, frame.index, object if is_mixed else None))
    return frame
