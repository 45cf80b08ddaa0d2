"""Adds the parameters that a benchmark varied to its data frames, as columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas

from evaluable.results.table import IDS, ResultTable

# Only some frames have these columns. Reserving them gives a parameter one name in all frames.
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
    """Returns the names of the varied parameters, in the order in which they first appear."""
    return list(dict.fromkeys(name for table in tables for name in table.params))


def has_twins(values: Sequence[Any]) -> bool:
    """Returns whether two values differ only in type, as `max_features=1` and `1.0` do."""
    return len(set(values)) < len({(type(each), each) for each in values})


def _column(values: list[Any]) -> Any:
    """Returns the values as a column. Mixed types become objects, so `None` and ints stay as given."""
    kinds = set(map(type, values))
    if (kinds <= {int, float} and not has_twins(values)) or kinds in ({bool}, {str}):
        return np.array(values, object if kinds == {str} else None)
    return pandas.Series(np.fromiter(values, object, len(values)), dtype=object).array


def with_params(
    frame: pandas.DataFrame, tables: Sequence[ResultTable], rows: Sequence[int] | int = 1
) -> pandas.DataFrame:
    """Inserts a column for each varied parameter after the ids, and returns the frame.

    `rows` says how many rows of the frame belong to each table. A learner that lacks a parameter
    has NaN. A parameter whose name is already taken gets the prefix "param_".
    """
    table_of_rows = np.repeat(np.arange(len(tables)), rows)
    names = names_of(tables)
    for position, name in enumerate(names, len(IDS)):
        label = name
        while label in _RESERVED or label in frame or (label != name and label in names):
            label = f"param_{label}"
        values = _column([table.params.get(name, np.nan) for table in tables])[table_of_rows]
        is_mixed = not isinstance(values, np.ndarray)
        frame.insert(
            position, label, pandas.Series(values, frame.index, object if is_mixed else None)
        )
    return frame
