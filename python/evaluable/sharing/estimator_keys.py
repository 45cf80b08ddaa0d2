"""Makes keys that are equal only for unfitted estimators that would give the same fit."""

import hashlib
import types
from collections.abc import Hashable
from typing import Any

import numpy as np

from evaluable.libraries.base import package_of
from evaluable.libraries.scikit_learn.estimators import is_frozen

_BY_VALUE = (type(None), bool, int, str, bytes)
_BY_IDENTITY = (types.FunctionType, types.BuiltinFunctionType, np.ufunc, np.dtype)
# Real estimators nest a few levels deep. The limit stops at an object that holds itself.
_MAX_DEPTH = 40


def key_of(value: object, depth: int = 0) -> Hashable:
    """Returns the key of an estimator or a parameter.

    A value that cannot be inspected gets a key that equals no other, so it is never shared.
    """
    kind: Any = type(value)
    if isinstance(value, type):
        return type, id(value)
    if kind in _BY_VALUE or isinstance(value, _BY_IDENTITY):
        return kind, value
    if isinstance(value, float | np.generic):
        return kind, repr(value)
    if depth > _MAX_DEPTH:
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
    """Returns the parts that make up a value, which are those that a copy would carry over."""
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
