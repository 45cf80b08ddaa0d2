"""Encodes Python values as JSON with binary attachments, and decodes them.

A value that has no plain form is pickled, and is unpickled only if the source is trusted.
"""

import io
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields
from datetime import date, datetime
from typing import Any

import numpy as np

from evaluable import _pickling
from evaluable._state import NotLoaded, State
from evaluable.learners.prediction import Prediction

# The exceptions that reading a damaged file may raise.
DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    RecursionError,
    TypeError,
    ValueError,
)
_SEQUENCES: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_MAX_DEPTH = 50


def kind_of(value: Any) -> str:
    """Returns the full name of the value's type."""
    return f"{type(value).__module__}.{type(value).__qualname__}"


class Encoder:
    """Encodes values as JSON data. Plain values and lists stay; others become `{tag: content}`.

    Attributes:
        attachments: Arrays in NumPy's format, bytes and pickles. The JSON refers to them by index.
        has_pickles: Whether any attachment is a pickle.
    """

    def __init__(self) -> None:
        self.attachments: list[bytes] = []
        self.has_pickles = False
        # By id: each object and its encoding. Keeping the object stops its id from being reused.
        self._cache: dict[int, tuple[Any, Any]] = {}

    def encode(self, value: Any, depth: int = 0) -> Any:
        """Returns the JSON data for a value, or raises `TypeError` if it cannot be stored."""
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if depth < _MAX_DEPTH and kind in (list, dict, State, Prediction, *_SEQUENCES.values()):
            return self._encode_container(value, depth + 1)
        if id(value) not in self._cache:
            self._cache[id(value)] = value, self._encode_object(value, depth + 1)
        return self._cache[id(value)][1]

    def _encode_container(self, value: Any, depth: int) -> Any:
        if type(value) is Prediction:
            names = [field.name for field in fields(value)]
            return {
                "prediction": {name: self.encode(getattr(value, name), depth) for name in names}
            }
        tag = type(value).__name__.lower()
        if not isinstance(value, dict | State):
            items = [self.encode(item, depth) for item in value]
            return items if type(value) is list else {tag: items}
        pairs = (vars(value) if isinstance(value, State) else value).items()
        if all(type(key) is str for key, _ in pairs):
            return {tag: {key: self.encode(item, depth) for key, item in pairs}}
        return {
            "pairs": [[self.encode(key, depth), self.encode(item, depth)] for key, item in pairs]
        }

    def _attach(self, data: bytes) -> int:
        self.attachments.append(data)
        return len(self.attachments) - 1

    def _encode_object(self, value: Any, depth: int) -> Any:
        if isinstance(value, date) and (coded := _encode_date(value)):
            return coded
        if type(value) is bytes:
            return {"bytes": self._attach(value)}
        is_array = type(value) is np.ndarray
        if is_array and value.dtype == object and value.ndim == 1 and depth < _MAX_DEPTH:
            return {"objects": [self.encode(item, depth) for item in value]}
        if (is_array or isinstance(value, np.generic)) and not value.dtype.hasobject:
            file = io.BytesIO()
            np.save(file, value, allow_pickle=False)
            return {"array" if is_array else "scalar": self._attach(file.getvalue())}
        self.has_pickles = True
        if isinstance(value, NotLoaded):
            return {"pickle": [value.kind, self._attach(value.pickled)]}
        try:
            return {"pickle": [kind_of(value), self._attach(_pickling.dumps(value))]}
        except Exception as error:
            raise TypeError(f"a {kind_of(value)} cannot be stored: {error}") from error


def _timestamp(text: str, unit: Any, zone: str | None) -> Any:
    import pandas

    moment = pandas.Timestamp(text).as_unit(unit)
    return moment.tz_convert(zone) if zone else moment


_DATE_READERS: dict[str, Callable[..., Any]] = {
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "timestamp": _timestamp,
}


def _encode_date(value: Any) -> dict[str, Any] | None:
    """Returns a date or time as text, or `None` if that would not read back exactly."""
    tag = type(value).__name__.lower()
    parts = [value.isoformat()]
    with suppress(*DAMAGE):
        if tag == "timestamp":
            parts += [value.unit, value.tz and str(value.tz)]
        if repr(_DATE_READERS[tag](*parts)) == repr(value):
            return {tag: parts}
    return None


def _read_array(data: bytes) -> Any:
    """Reads NumPy's format. Unlike `np.load`, it allocates nothing for a false header."""
    file = io.BytesIO(data)
    if np.lib.format.read_magic(file) == (1, 0):
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, is_fortran, dtype = np.lib.format.read_array_header_2_0(file)
    flat = np.frombuffer(data, dtype, offset=file.tell()) if dtype.itemsize else np.empty(0, dtype)
    return flat.reshape(shape, order="F" if is_fortran else "C").copy()


class Decoder:
    """Decodes what an `Encoder` wrote. Untrusted pickles become `NotLoaded` placeholders.

    Attributes:
        withheld: The type names of the objects that were not unpickled.
    """

    def __init__(self, attachments: Sequence[bytes], is_trusted: bool) -> None:
        self._attachments = attachments
        self._is_trusted = is_trusted
        self.withheld: list[str] = []
        self._cache: dict[tuple[str, int], Any] = {}

    def decode(self, coded: Any) -> Any:
        """Returns the value that the JSON data stands for."""
        if isinstance(coded, list):
            return list(map(self.decode, coded))
        if not isinstance(coded, dict):
            return coded
        ((tag, content),) = coded.items()
        if tag in ("dict", "state", "prediction"):
            named = {key: self.decode(item) for key, item in content.items()}
            if tag == "dict":
                return named
            return State(**named) if tag == "state" else Prediction(**named)
        if tag == "pairs":
            return dict(self.decode(content))
        if tag == "objects":
            items = self.decode(content)
            return np.fromiter(items, object, len(items))
        if tag in _SEQUENCES:
            return _SEQUENCES[tag](self.decode(content))
        if tag in _DATE_READERS:
            return _DATE_READERS[tag](*content)
        if tag == "float":
            return float(content)
        return self._decode_attachment(tag, content)

    def _decode_attachment(self, tag: str, content: Any) -> Any:
        readers: dict[str, Callable[[bytes], Any]] = {
            "bytes": bytes,
            "array": _read_array,
            "scalar": lambda data: _read_array(data)[()],
            "pickle": lambda data: self._unpickled(content[0], data),
        }
        index = content[1] if tag == "pickle" else content
        if (tag, index) not in self._cache:
            self._cache[tag, index] = readers[tag](self._attachments[index])
        value = self._cache[tag, index]
        if isinstance(value, NotLoaded):
            self.withheld.append(value.kind)
        return value

    def _unpickled(self, kind: str, data: bytes) -> Any:
        if not self._is_trusted:
            return NotLoaded(str(kind), data)
        try:
            return _pickling.loads(data)
        except Exception as error:
            raise RuntimeError(f"a stored {kind} cannot be unpickled here: {error!r}") from error
