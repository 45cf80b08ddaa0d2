"""Values as JSON with attachments. What has no plain form is pickled, and read only if trusted."""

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

# What the readers of a damaged file may raise.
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
_MOST_DEPTH = 50


def kind_of(value: Any) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}"


class Encoder:
    """A plain value is itself. Any other is `{tag: content}`, and so is a dict.

    Attributes:
        attachments: Arrays in NumPy's format, bytes and pickles, which the JSON names by number.
    """

    def __init__(self) -> None:
        self.attachments: list[bytes] = []
        self.has_pickles = False
        # The same object is attached once. Holding it keeps its id its own.
        self._known: dict[int, tuple[Any, Any]] = {}

    def encode(self, value: Any, depth: int = 0) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if depth < _MOST_DEPTH and kind in (list, dict, State, Prediction, *_SEQUENCES.values()):
            return self._container(value, depth + 1)
        if id(value) not in self._known:
            self._known[id(value)] = value, self._attached(value, depth + 1)
        return self._known[id(value)][1]

    def _container(self, value: Any, depth: int) -> Any:
        if type(value) is Prediction:
            return {
                "prediction": {
                    each.name: self.encode(getattr(value, each.name), depth)
                    for each in fields(value)
                }
            }
        if not isinstance(value, dict | State):
            items = [self.encode(item, depth) for item in value]
            return items if type(value) is list else {type(value).__name__: items}
        pairs = (vars(value) if isinstance(value, State) else value).items()
        if all(type(key) is str for key, _ in pairs):
            return {
                type(value).__name__.lower(): {key: self.encode(item, depth) for key, item in pairs}
            }
        return {
            "pairs": [[self.encode(key, depth), self.encode(item, depth)] for key, item in pairs]
        }

    def _attach(self, data: bytes) -> int:
        self.attachments.append(data)
        return len(self.attachments) - 1

    def _attached(self, value: Any, depth: int) -> Any:
        if isinstance(value, date) and (coded := _coded_moment(value)):
            return coded
        if type(value) is bytes:
            return {"bytes": self._attach(value)}
        if (
            type(value) is np.ndarray
            and value.dtype == object
            and value.ndim == 1
            and depth < _MOST_DEPTH
        ):
            return {"objects": [self.encode(item, depth) for item in value]}
        if (
            type(value) is np.ndarray or isinstance(value, np.generic)
        ) and not value.dtype.hasobject:
            np.save(file := io.BytesIO(), value, allow_pickle=False)
            return {
                "array" if type(value) is np.ndarray else "scalar": self._attach(file.getvalue())
            }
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


_MOMENTS: dict[str, Callable[..., Any]] = {
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "timestamp": _timestamp,
}


def _coded_moment(value: Any) -> dict[str, Any] | None:
    """`None` unless it reads back as it is."""
    tag, parts = type(value).__name__.lower(), [value.isoformat()]
    with suppress(*DAMAGE):
        if tag == "timestamp":
            parts += [value.unit, value.tz and str(value.tz)]
        if repr(_MOMENTS[tag](*parts)) == repr(value):
            return {tag: parts}
    return None


def _array(data: bytes) -> Any:
    """Its header is checked against its size before anything is allocated."""
    file, formats = io.BytesIO(data), np.lib.format
    read = (
        formats.read_array_header_1_0
        if formats.read_magic(file) == (1, 0)
        else formats.read_array_header_2_0
    )
    shape, is_fortran, dtype = read(file)
    flat = np.frombuffer(data, dtype, offset=file.tell()) if dtype.itemsize else np.empty(0, dtype)
    return flat.reshape(shape, order="F" if is_fortran else "C").copy()


class Decoder:
    """Reads what an `Encoder` wrote.

    Attributes:
        withheld: The kinds of the objects that were not unpickled.
    """

    def __init__(self, attachments: Sequence[bytes], is_trusted: bool) -> None:
        self._attachments, self._is_trusted = attachments, is_trusted
        self.withheld: list[str] = []
        self._known: dict[tuple[str, int], Any] = {}

    def decode(self, coded: Any) -> Any:
        if isinstance(coded, list):
            return list(map(self.decode, coded))
        if not isinstance(coded, dict):
            return coded
        ((tag, content),) = coded.items()
        if tag in ("dict", "state", "prediction"):
            named = {key: self.decode(item) for key, item in content.items()}
            return (
                named
                if tag == "dict"
                else State(**named)
                if tag == "state"
                else Prediction(**named)
            )
        if tag in ("pairs", "objects", *_SEQUENCES):
            items = self.decode(content)
            return (
                np.fromiter(items, object, len(items))
                if tag == "objects"
                else _SEQUENCES.get(tag, dict)(items)
            )
        if tag in _MOMENTS:
            return _MOMENTS[tag](*content)
        if tag == "float":
            return float(content)
        readers: dict[str, Callable[[bytes], Any]] = {
            "bytes": bytes,
            "array": _array,
            "scalar": lambda data: _array(data)[()],
            "pickle": lambda data: self._unpickled(content[0], data),
        }
        key = tag, content[1] if tag == "pickle" else content
        if key not in self._known:
            self._known[key] = readers[tag](self._attachments[key[1]])
        if isinstance(found := self._known[key], NotLoaded):
            self.withheld.append(found.kind)
        return found

    def _unpickled(self, kind: str, data: bytes) -> Any:
        if not self._is_trusted:
            return NotLoaded(str(kind), data)
        try:
            return _pickling.loads(data)
        except Exception as error:
            raise RuntimeError(f"a stored {kind} cannot be unpickled here: {error!r}") from error
