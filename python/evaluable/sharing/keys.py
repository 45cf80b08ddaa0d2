"""Keys that are equal only for unfitted estimators that would fit alike."""

import hashlib
import types
from collections.abc import Hashable
from typing import Any

import numpy as np

from evaluable.libraries.base import package_of
from evaluable.libraries.scikit_learn.estimators import is_frozen

_EXACT = (type(None), bool, int, str, bytes)
_BY_IDENTITY = (types.FunctionType, types.BuiltinFunctionType, np.ufunc, np.dtype)
# Real estimators nest a few levels deep. An object that holds itself would nest for ever.
_DEEPEST = 40


def key_of(value: object, depth: int = 0) -> Hashable:
    """Returns the key of an estimator or a parameter. One that cannot be read equals no other."""
    kind: Any = type(value)
    if isinstance(value, type):
        return type, id(value)
    if kind in _EXACT or isinstance(value, _BY_IDENTITY):
        return kind, value
    if isinstance(value, float | np.generic):
        return kind, repr(value)
    if depth > _DEEPEST:
        return object()
    if is_frozen(value):
        return kind, id(value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return kind, value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    try:
        parts = _parts_of(value)
    except Exception:
        return object()
    return kind, *(key_of(part, depth + 1) for part in parts)


def _parts_of(value: object) -> list[object]:
    """Returns all that makes up a value: what copying it would carry over."""
    if type(value) in (list, tuple):
        return list(value)  # type: ignore[call-overload,no-any-return]
    if type(value) is dict:
        return list(value.items())
    if package_of(value) == "catboost" and hasattr(value, "get_params"):
        return sorted(value.get_params().items())
    if package_of(value) in ("sklearn", "lightgbm", "xgboost") and hasattr(value, "get_params"):
        return list(vars(value).items())
    reduced = value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if hasattr(part, "__next__") else part for part in reduced]
