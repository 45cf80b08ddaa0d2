"""Checks of plain arguments that every interface shares."""

import os
from collections.abc import Collection
from numbers import Integral
from typing import Any, TypeVar

T = TypeVar("T")


def whole_number(value: Any, name: str, least: int = 1, most: int = 2**63 - 1) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        upper = f" and at most {most}" if isinstance(value, Integral) and int(value) > most else ""
        raise ValueError(f"{name} must be a whole number of at least {least}{upper}, not {value!r}")
    return int(value)


def checked_seed(seed: Any) -> int:
    """The seed, or a newly drawn one for `None`."""
    if seed is None:
        return int.from_bytes(os.urandom(4))
    return whole_number(seed, "seed", 0, 2**64 - 1)


def one_of(value: T, known: Collection[Any], what: str) -> T:
    """The value if it is known. The error suggests the nearest names."""
    if value in known:
        return value
    import difflib

    names = {str(name): name for name in known}
    near = difflib.get_close_matches(str(value), names)
    if near:
        hint = f"did you mean {' or '.join(repr(names[name]) for name in near)}?"
    else:
        hint = f"choose from {', '.join(map(repr, list(known)[:12]))}{', ...' * (len(known) > 12)}"
    raise ValueError(f"unknown {what} {value!r}; {hint}")
