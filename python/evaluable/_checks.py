"""Checks of plain arguments that every interface shares."""

import importlib
import os
from collections.abc import Callable, Collection, Iterable
from contextvars import ContextVar
from itertools import islice
from numbers import Integral, Real
from typing import Any

# The most columns that a matrix of predictions may have.
_MOST_CLASSES = 1 << 22
_MOST_CHOICES_SHOWN = 12

# Supplies the random bytes of a seed that was not given. In a seeded fit, they follow its seed.
seed_source: ContextVar[Callable[[int], bytes]] = ContextVar("seed_source", default=os.urandom)


def whole_number(value: Any, name: str, least: int = 1, most: int = 2**63 - 1) -> int:
    """Returns the argument `name` as an int, and raises unless it is an integer in the range."""
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_integer or not least <= int(value) <= most:
        upper = f" and at most {most}" if is_integer and int(value) > most else ""
        raise ValueError(f"{name} must be a whole number of at least {least}{upper}, not {value!r}")
    return int(value)


def listed_classes(classes: Iterable[Any] | None) -> list[Any] | None:
    """Returns `classes=` as a list. It raises for too many classes, even if they are endless."""
    listed = None if classes is None else list(islice(classes, _MOST_CLASSES + 1))
    if listed and len(listed) > _MOST_CLASSES:
        raise ValueError(f"classes may hold at most {_MOST_CLASSES} values")
    return listed


def seconds(value: Any, name: str) -> float:
    """Returns the argument `name` as a float, and raises unless it is a duration in seconds."""
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
        raise ValueError(f"{name} must be a number of seconds, 0 or more, not {value!r}")
    return float(value)


def checked_confidence(value: Any) -> float:
    """Returns a confidence level as a float, and raises unless it is between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"confidence must be a number between 0 and 1, not {value!r}")
    return float(value)


def extra(module: str) -> Any:
    """Imports a module of an optional dependency, or raises an error that says how to install it.

    The error names the library and not the extra of this package that lists it, because
    installing an extra by name works only for a package on PyPI.
    """
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        library = module.partition(".")[0]
        raise ImportError(
            f"this needs {library}, which is not installed; run: pip install {library}"
        ) from error


def checked_seed(seed: Any) -> int:
    """Returns the checked seed, or draws a new one for `None`."""
    if seed is None:
        return int.from_bytes(seed_source.get()(4))
    return whole_number(seed, "seed", 0, 2**64 - 1)


def one_of[T](value: T, known: Collection[Any], what: str) -> T:
    """Returns `value` if it is in `known`, and otherwise raises an error that suggests names."""
    if value in known:
        return value
    import difflib

    names = {str(name): name for name in known}
    alike = [name for name in names if name.strip().casefold() == str(value).strip().casefold()]
    near = alike or difflib.get_close_matches(str(value), names)
    if near:
        hint = f"did you mean {' or '.join(repr(names[name]) for name in near)}?"
    else:
        hint = f"choose from {', '.join(map(repr, list(known)[:_MOST_CHOICES_SHOWN]))}"
        if len(known) > _MOST_CHOICES_SHOWN:
            hint += ", ..."
    raise ValueError(f"unknown {what} {value!r}; {hint}")
