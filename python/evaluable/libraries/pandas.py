"""The options of pandas that change what it computes."""

import sys
import warnings
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

_SECTIONS = ("compute", "future", "mode")


def current_options() -> dict[str, Any]:
    """Returns the options by name, or nothing if pandas is not loaded."""
    if (pandas := sys.modules.get("pandas")) is None:
        return {}
    names = [
        f"{section}.{name}"
        for section in _SECTIONS
        for name in dir(getattr(pandas.options, section))
    ]
    # Reading a deprecated option warns.
    with warnings.catch_warnings(action="ignore"):
        return {name: pandas.get_option(name) for name in names}


def using_options(options: dict[str, Any]) -> AbstractContextManager[object]:
    """Sets the options now, for the whole process. Leaving the returned context restores them."""
    if not options:
        return nullcontext()
    import pandas

    stack = ExitStack()
    with warnings.catch_warnings(action="ignore"):
        for name, value in current_options().items():
            if options.get(name, value) != value:
                stack.enter_context(pandas.option_context(name, options[name]))
    return stack
