"""Checks of plain arguments that every interface shares."""

import importlib
import os
from collections.abc import Callable, Collection, Iterable
from contextvars import ContextVar
from itertools import islice
from numbers import Integral, Real
from typing import Any

# As many as a matrix may have columns.
_MOST_CLASSES = 1 << 22

# Gives the bytes of a missing seed. In a seeded fit, they follow from that fit's seed.
seed_source: ContextVar[Callable[[int], bytes]] = ContextVar("seed_source", default=os.urandom)


def whole_number(value: Any, name: str, least: int = 1, most: int = 2**63 - 1) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        upper = f" and at most {most}" if isinstance(value, Integral) and int(value) > most else ""
        raise ValueError(f"{name} must be a whole number of at least {least}{upper}, not {value!r}")
    return int(value)


def listed_classes(classes: Iterable[Any] | None) -> list[Any] | None:
    """Returns `classes=` as a list. Even an endless iterator is soon refused."""
    listed = None if classes is None else list(islice(classes, _MOST_CLASSES + 1))
    if listed and len(listed) > _MOST_CLASSES:
        raise ValueError(f"classes may hold at most {_MOST_CLASSES} values")
    return listed


def seconds(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
        raise ValueError(f"{name} must be a number of seconds, 0 or more, not {value!r}")
    return float(value)


def checked_confidence(value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"confidence must be a number between 0 and 1, not {value!r}")
    return float(value)


def extra(module: str, name: str) -> Any:
    """A module of the optional dependencies called `name`."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(f"this needs {error.name}: pip install 'evaluable[{name}]'") from error


def checked_seed(seed: Any) -> int:
    """The seed, or a newly drawn one for `None`."""
    if seed is None:
        return int.from_bytes(seed_source.get()(4))
    return whole_number(seed, "seed", 0, 2**64 - 1)


def one_of[T](value: T, known: Collection[Any], what: str) -> T:
    """The value if it is known. The error suggests the nearest names."""
    if value in known:
        return value
    import difflib

    names = {str(name): name for name in known}
    alike = [name for name in names if name.strip().casefold() == str(value).strip().casefold()]
    near = alike or difflib.get_close_matches(str(value), names)
    if near:
        hint = f"did you mean {' or '.join(repr(names[name]) for name in near)}?"
    else:
        hint = f"choose from {', '.join(map(repr, list(known)[:12]))}{', ...' * (len(known) > 12)}"
    raise ValueError(f"unknown {what} {value!r}; {hint}")
