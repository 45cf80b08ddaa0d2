"""Makes the API reference show the `Example:` section of a docstring as code."""

import re
from typing import Any

import griffe


class ExamplesAsCode(griffe.Extension):
    """Renames the section to `Examples:`, the only title under which Griffe reads a doctest."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring is not None:
            obj.docstring.value = re.sub(r"(?m)^Example:$", "Examples:", obj.docstring.value)
