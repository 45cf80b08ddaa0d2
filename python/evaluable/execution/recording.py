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
    category: type[Warning]
    message: str
    filename: str
    lineno: int


class _Current(threading.local):
    recorded: list[RecordedWarning] | None = None


_current = _Current()


def start() -> list[RecordedWarning]:
    """The list that takes this thread's warnings from now on."""
    recorded = _current.recorded = []
    return recorded


def plain_filters() -> list[Any]:
    """The filters in force, as arguments of `filterwarnings`."""
    rules = list(getattr(warnings, "_get_filters", lambda: warnings.filters)())

    def text(pattern: Any) -> str:
        return getattr(pattern, "pattern", pattern or "")

    return [
        (action, text(message), kind, text(module), line)
        for action, message, kinds, module, line in rules
        # `simplefilter` also takes several categories at once.
        for kind in (kinds if isinstance(kinds, tuple) else (kinds,))
    ]


def _is_blanket(rule: Any) -> bool:
    """Whether it silences a whole category, which is recorded all the same."""
    action, message, category, module, _ = rule
    return action == "ignore" and not (message or module or issubclass(category, _HIDDEN_BY_PYTHON))


@contextmanager
def _every_warning() -> Iterator[None]:
    """No warning is dropped as a repeat. Leaving undoes the changes that threads raced to make."""
    with warnings.catch_warnings():
        rules = plain_filters()
        warnings.resetwarnings()
        for rule in rules:
            action, message, category, module, line = rule
            kept: Any = (
                action if action in ("error", "ignore") and not _is_blanket(rule) else "always"
            )
            warnings.filterwarnings(kept, message, category, module, line, append=True)
        warnings.simplefilter("always", append=True)
        yield


@contextmanager
def _intercepting() -> Iterator[None]:
    shown, ignored = (
        warnings.showwarning,
        tuple(rule[2] for rule in plain_filters() if _is_blanket(rule)),
    )

    def record(message: Any, category: Any, filename: str, lineno: int, *rest: Any) -> None:
        if _current.recorded is not None:
            if not is_warning_of_a_race(str(message)):
                _current.recorded.append(RecordedWarning(category, str(message), filename, lineno))
        elif not issubclass(category, ignored):
            shown(message, category, filename, lineno, *rest)

    warnings.showwarning = record  # type: ignore[assignment]
    try:
        yield
    finally:
        warnings.showwarning = shown


_interception = SharedContext(_intercepting)
_filtering = _every_warning if _FILTERS_ARE_LOCAL else SharedContext(_every_warning)


@contextmanager
def recording() -> Iterator[None]:
    outer = _current.recorded
    try:
        with _interception(), _filtering():
            yield
    finally:
        _current.recorded = outer


def show_once(recorded: Iterable[RecordedWarning]) -> None:
    """Under the caller's filters. Those of one line that differ only in numbers count as one."""
    distinct: dict[Any, RecordedWarning] = {}
    for each in recorded:
        distinct.setdefault(each._replace(message=re.sub(r"\d+", "", each.message)), each)
    for category, message, filename, lineno in distinct.values():
        # A category's own constructor may want other arguments.
        warning = category.__new__(category)
        Warning.__init__(warning, message)
        warnings.warn_explicit(warning, category, filename, lineno)
