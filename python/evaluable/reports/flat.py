"""Results as one flat dict of numbers, for experiment trackers and JSON."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable.metrics.slices import slice_names

if TYPE_CHECKING:
    import pandas

# MLflow takes keys of up to 250 characters, and a key has at most four parts.
_LONGEST_PART = 58
_DIGEST_CHARACTERS = 8

type _Path = tuple[str, ...]


def _rows_of(frame: "pandas.DataFrame") -> Iterator[tuple[_Path, Mapping[Any, Any]]]:
    records = frame.to_dict("records")
    if {"slice", "metric"} <= set(frame.columns):
        return (((row["slice"], row["metric"]), row) for row in records)
    names = frame["slice"] if "slice" in frame else slice_names(frame)
    return (((name,), row) for name, row in zip(names, records, strict=True))


def _numbers_in(value: Any, path: _Path) -> Iterator[tuple[_Path, int | float]]:
    if isinstance(value, Real):
        if math.isfinite(value):
            yield path, int(value) if isinstance(value, Integral) else float(value)
    elif isinstance(value, Mapping):
        for key, part in value.items():
            yield from _numbers_in(part, (*path, str(key)))
    elif hasattr(value, "columns"):
        for names, row in _rows_of(value):
            yield from _numbers_in(row, (*path, *names))
    elif isinstance(value, np.ndarray):
        for index, part in np.ndenumerate(value):
            yield from _numbers_in(part, (*path, "_".join(map(str, index))))


def _plain(part: str) -> str:
    """Returns a part of a key in characters that MLflow takes, which cannot name a folder above."""
    for sign, word in (("<=", "le"), (">=", "ge"), ("<", "lt"), (">", "gt")):
        part = part.replace(sign, f"_{word}_")
    return re.sub(r"(?:[^\w.-]|_)+", "_", part).strip("_.")[:_LONGEST_PART] or "_"


def flatten(results: "Mapping[str, Any] | pandas.DataFrame") -> dict[str, int | float]:
    """Turns results into one flat dict that `json.dumps` and `mlflow.log_metrics` accept.

    Args:
        results: A dict of scores, with or without slices, or the table from `compare_files`.

    Returns:
        Every finite number, under a key such as `"slices/region_north/roc_auc"`. Keys have only
        letters, digits and `_ . - /`. Two that would be alike each get a short digest of their
        names. Undefined values and curves are left out.

    Raises:
        TypeError: The results are neither a dict nor a data frame.

    Example:
        >>> import evaluable as ev
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"y": [1, 2], "p": [1, 4], "shop": ["a", "b"]})
        >>> ev.flatten(ev.score_files(frame, "y", response="p", metrics="mae", by="shop"))
        {'mae': 1.0, 'slices/shop_a/rows': 1, 'slices/shop_a/mae': 0.0, 'slices/shop_b/rows': 1,
         'slices/shop_b/mae': 2.0}
    """
    if not (isinstance(results, Mapping) or hasattr(results, "to_dict")):
        raise TypeError(f"flatten takes a dict of scores or a table, not {type(results).__name__}")
    numbers = dict(_numbers_in(results, ()))
    keys = {path: "/".join(map(_plain, path)) for path in numbers}
    counts = Counter(keys.values())
    for path, key in keys.items():
        if counts[key] > 1:
            digest = hashlib.sha256(ascii(path).encode()).hexdigest()
            keys[path] = f"{key}_{digest[:_DIGEST_CHARACTERS]}"
    return {keys[path]: value for path, value in numbers.items()}
