"""Reads times, and names the day, week or month of each.

A time with a zone counts in UTC, and one without counts as it is written. Text must be in ISO 8601,
so the order of day and month is never guessed.
"""

import datetime
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Coded
from evaluable._errors import RowError
from evaluable.data import keys
from evaluable.data.columns import library_of

PERIODS = ("day", "week", "month")
TIME_TYPE = "datetime64[us]"
# NumPy counts days from a Thursday.
_EPOCH_AFTER_MONDAY = 3


def time_of(value: Any) -> np.datetime64 | None:
    """Returns a date, a time or ISO 8601 text as a time without a zone, and else `None`."""
    with suppress(ValueError, OverflowError):
        if isinstance(value, str):
            # Digits alone may be in any order, as 01021990 is.
            is_iso = value.strip()[4:5] == "-"
            value = datetime.datetime.fromisoformat(value.strip()) if is_iso else None
        if isinstance(value, datetime.datetime) and value.tzinfo:
            value = value.astimezone(datetime.UTC).replace(tzinfo=None)
        if isinstance(value, datetime.date | np.datetime64):
            return np.datetime64(value, "us")
    return None


def times_of_distinct(name: str, codes: NDArray[Any], distinct: list[Any]) -> NDArray[Any]:
    """Returns `distinct[codes]` as times. The code -1, `None` and empty text give NaT.

    Raises `RowError` for the first row that holds anything else that is not a time.
    """
    missing = np.datetime64("NaT", "us")
    times = [missing if value is None or value == "" else time_of(value) for value in distinct]
    is_bad = np.array([*(time is None for time in times), False])[codes]
    if is_bad.any():
        row = int(is_bad.argmax())
        raise RowError(
            name,
            row,
            f"{str(distinct[codes[row]])[:60]!r} is not a time in ISO 8601; write it as "
            "2024-03-31 or 2024-03-31T12:00:00, or give the column a type of dates or times",
        )
    return np.asarray(np.array([*times, missing], TIME_TYPE)[codes])


def as_times(name: str, values: Any) -> NDArray[Any]:
    """Returns a column of any library as times without a zone. A missing one is NaT."""
    library = library_of(values)
    if library == "pandas" and getattr(values.dtype, "tz", None):
        return np.asarray(values.to_numpy(TIME_TYPE))
    # Arrow and Polars give times with a zone in UTC.
    if library in ("numpy", "pandas", "polars", "pyarrow") and not np.ma.is_masked(values):
        array = np.asarray(values)
        if array.dtype.kind == "M":
            return array
    return times_of_distinct(name, *keys.distinct_values(values))


def _week_name(monday: np.datetime64) -> str:
    """Returns the ISO 8601 name of a week. It belongs to the year that holds its Thursday."""
    thursday = monday + np.timedelta64(3, "D")
    year = thursday.astype("datetime64[Y]")
    return f"{year}-W{(thursday - year) // np.timedelta64(7, 'D') + 1:02}"


def in_periods(name: str, times: NDArray[Any], period: str) -> keys.Key:
    """Returns each time's period, as 2024-03-31, 2024-W13 or 2024-03. Weeks start on Monday."""
    is_known = ~np.isnat(times)
    days = times[is_known].astype("datetime64[D]").view(np.int64)
    day_codes, (distinct,) = keys.Keys([keys.Key(name, "numbers", days)]).numbered()
    numbers = np.array(distinct, np.int64)
    if period == "week":
        mondays = numbers - (numbers + _EPOCH_AFTER_MONDAY) % 7
        names = list(map(_week_name, mondays.view("datetime64[D]")))
    else:
        unit = "M" if period == "month" else "D"
        names = list(map(str, numbers.view("datetime64[D]").astype(f"datetime64[{unit}]")))
    labels, code_of_day = np.unique(np.array(names, str), return_inverse=True)
    codes = np.full(times.shape, -1, np.int32)
    codes[is_known] = code_of_day[day_codes]
    return keys.Key(name, "text", Coded(codes, labels.tolist(), name))
