"""The progress bar of long runs, and the log."""

import math
import sys
import threading
import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import logging

_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_DRAWS = 0.2


def logger() -> "logging.Logger":
    """Returns the library's logger. `logging` is imported late to keep the import fast."""
    import logging

    return logging.getLogger("evaluable")


def _is_watched() -> bool:
    """Returns whether standard error goes to a terminal or a notebook, and not to a log."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    in_notebook = hasattr(shell, "kernel") or "marimo" in type(sys.stderr).__module__
    return in_notebook or bool(getattr(sys.stderr, "isatty", bool)())


class Progress:
    """A progress bar.

    Args:
        shown: Whether to show the bar. `None` shows it after a second, in terminals and notebooks.
        total: The number of steps, if it is known.
        unit: What a step is called.

    Attributes:
        quiet: The elapsed seconds at which the bar is next due to be drawn.
    """

    def __init__(self, shown: bool | None, total: int | None, unit: str) -> None:
        if shown is None:
            self.quiet = _QUIET_SECONDS
        else:
            self.quiet = 0.0 if shown else math.inf
        self._shown = shown
        self._total = total
        self._unit = unit
        self._started = time.time()
        self._bar: Any = None
        self._detail = ""
        self._drawing = threading.Lock()

    @property
    def elapsed(self) -> float:
        return time.time() - self._started

    def is_wanted(self) -> bool:
        """Returns whether the bar should be shown at all."""
        return _is_watched() if self._shown is None else self._shown

    def show(self, done: int, detail: str = "") -> None:
        """Draws the bar now, with `detail` beside it."""
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(total=self._total, unit=self._unit, leave=False, smoothing=0)
            self._bar.start_t = self._started
        self._bar.n, self._bar.total = done, self._total
        self._bar.set_postfix_str(detail)

    def expect(self, total: int, detail: str) -> None:
        """Changes the total, and the text that `advance` shows beside the bar."""
        self._total, self._detail = total, detail

    def advance(self, done: int) -> None:
        """Draws the bar if that is due. Any thread may call this."""
        if self.elapsed >= self.quiet and self._drawing.acquire(blocking=False):
            try:
                if self.is_wanted():
                    self.quiet = self.elapsed + _SECONDS_BETWEEN_DRAWS
                    self.show(done, self._detail)
                else:
                    self.quiet = math.inf
            finally:
                self._drawing.release()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
