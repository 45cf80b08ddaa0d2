"""Fast, exact model evaluation: streaming metrics, `evaluate`, `resample` and `benchmark`.

`__init__.pyi` lists the public names. Each is imported when it is first used.
"""

import importlib
import pkgutil
import re
from typing import Any

from evaluable import metrics as metrics

_STUB = (pkgutil.get_data(__name__, "__init__.pyi") or b"").decode()
_HOMES = {name: home for home, name in re.findall(r"(?m)^from (\S+) import (\w+)", _STUB)}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evaluable' has no attribute {name!r}")
    if _HOMES[name] == __name__:
        return importlib.import_module(f"{__name__}.{name}")
    value = globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
