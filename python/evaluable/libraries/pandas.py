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
    sections = {section: dir(getattr(pandas.options, section)) for section in _SECTIONS}
    names = [f"{section}.{name}" for section, names in sections.items() for name in names]
    # Reading a deprecated option warns.
    with warnings.catch_warnings(action="ignore"):
        return {name: pandas.get_option(name) for name in names}


def using_options(options: dict[str, Any]) -> AbstractContextManager[object]:
    """Sets them for the whole process at once, until the returned context is left."""
    if not options:
        return nullcontext()
    import pandas

    stack = ExitStack()
    with warnings.catch_warnings(action="ignore"):
        for name, value in current_options().items():
            if options.get(name, value) != value:
                stack.enter_context(pandas.option_context(name, options[name]))
    return stack
