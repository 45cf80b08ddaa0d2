"""Records the warnings of each iteration, on any thread, to show them once when the run ends."""

import re
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from evaluable.execution.shared_context import SharedContext
from evaluable.libraries.scikit_learn.estimators import is_warning_of_a_race

_HIDDEN_BY_PYTHON = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)
_FILTERS_ARE_LOCAL = getattr(sys.flags, "context_aware_warnings", False)


class RecordedWarning(NamedTuple):
    """A warning as plain data, which can be pickled and shown later."""

    category: type[Warning]
    message: str
    filename: str
    lineno: int


class _Current(threading.local):
    recorded: list[RecordedWarning] | None = None


_current = _Current()


def start() -> list[RecordedWarning]:
    """Returns a new list, which receives this thread's warnings from now on."""
    recorded = _current.recorded = []
    return recorded


def plain_filters() -> list[Any]:
    """Returns the active warning filters, each as the arguments of `filterwarnings`."""
    rules = list(getattr(warnings, "_get_filters", lambda: warnings.filters)())

    def text(pattern: Any) -> str:
        return getattr(pattern, "pattern", pattern or "")

    return [
        (action, text(message), kind, text(module), line)
        for action, message, kinds, module, line in rules
        # `simplefilter` also takes several categories at once.
        for kind in (kinds if isinstance(kinds, tuple) else (kinds,))
    ]


def _silences_category(rule: Any) -> bool:
    """Returns whether a filter ignores a whole category. Such warnings are still recorded."""
    action, message, category, module, _ = rule
    return action == "ignore" and not (message or module or issubclass(category, _HIDDEN_BY_PYTHON))


@contextmanager
def _without_deduplication() -> Iterator[None]:
    """Stops Python from dropping repeated warnings.

    On exit it restores the filters, which also undoes any changes that racing threads made.
    """
    with warnings.catch_warnings():
        rules = plain_filters()
        warnings.resetwarnings()
        for rule in rules:
            action, message, category, module, line = rule
            if action not in ("error", "ignore") or _silences_category(rule):
                action = "always"
            warnings.filterwarnings(action, message, category, module, line, append=True)
        warnings.simplefilter("always", append=True)
        yield


@contextmanager
def _intercepting() -> Iterator[None]:
    """Sends warnings to the current thread's list, or shows them if the thread has none."""
    show_original = warnings.showwarning
    silenced = tuple(rule[2] for rule in plain_filters() if _silences_category(rule))

    def record(message: Any, category: Any, filename: str, lineno: int, *rest: Any) -> None:
        if _current.recorded is not None:
            if not is_warning_of_a_race(str(message)):
                _current.recorded.append(RecordedWarning(category, str(message), filename, lineno))
        elif not issubclass(category, silenced):
            show_original(message, category, filename, lineno, *rest)

    warnings.showwarning = record  # type: ignore[assignment]
    try:
        yield
    finally:
        warnings.showwarning = show_original


_interception = SharedContext(_intercepting)
_filtering = _without_deduplication if _FILTERS_ARE_LOCAL else SharedContext(_without_deduplication)


@contextmanager
def recording() -> Iterator[None]:
    """Turns recording on inside the block. Each thread then calls `start` to get its list."""
    outer = _current.recorded
    try:
        with _interception(), _filtering():
            yield
    finally:
        _current.recorded = outer


def show_once(recorded: Iterable[RecordedWarning]) -> None:
    """Issues recorded warnings under the caller's filters, once each.

    Warnings from the same line that differ only in their numbers count as one.
    """
    distinct: dict[Any, RecordedWarning] = {}
    for each in recorded:
        distinct.setdefault(each._replace(message=re.sub(r"\d+", "", each.message)), each)
    for category, message, filename, lineno in distinct.values():
        # A category's own constructor may want other arguments.
        warning = category.__new__(category)
        Warning.__init__(warning, message)
        warnings.warn_explicit(warning, category, filename, lineno)
