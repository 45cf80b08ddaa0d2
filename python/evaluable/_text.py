"""Writes numbers and lists for people to read."""

import math
from collections.abc import Sequence

# Outside this range a number without an exponent is harder to read than one with.
_SMALLEST_PLAIN = 1e-6
_LARGEST_PLAIN = 1e15
_MOST_EXTRA_DECIMALS = 4


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """Returns a count with its noun, such as "1 row" or "2,500 rows"."""
    return f"1 {singular}" if count == 1 else f"{count:,} {plural or singular + 's'}"


def in_words(items: Sequence[str], most: int = 4) -> str:
    """Returns "a", "a and b" or "a, b and c". Of more than `most` items, it counts the rest."""
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def decimals_for(value: float, has_unit: bool, detail: float = math.nan) -> int:
    """Returns the decimals that show three significant digits. It is -2 for 28,734.

    A value without a unit, such as a share, gets three decimals however near zero it is. More are
    added where a difference of `detail`, such as the width of an interval, would not show.
    """
    size = abs(value)
    is_by_size = size >= 1 or (has_unit and size > 0)
    decimals = 2 - math.floor(math.log10(size)) if is_by_size and math.isfinite(size) else 3
    if size == 1 and not has_unit:
        decimals = 3
    if 0 < detail < math.inf:
        needed = -math.floor(math.log10(detail / 3))
        decimals = max(decimals, min(needed, decimals + _MOST_EXTRA_DECIMALS))
    return decimals


def number(value: float, decimals: int) -> str:
    """Returns text such as "0.790" or "28,700". Only extreme sizes get an exponent."""
    if math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "infinite" if value > 0 else "minus infinite"
    if abs(value) >= _LARGEST_PLAIN or (0 < abs(value) < _SMALLEST_PLAIN and decimals > 6):
        return f"{value:.2e}"
    return f"{round(value, decimals):z,.{max(decimals, 0)}f}"


def p_value(value: float) -> str:
    """Returns text such as "p = 0.04" or "p < 0.001"."""
    if value < 0.001:
        return "p < 0.001"
    return f"p = {value:.3f}" if value < 0.1 else f"p = {value:.2f}"
