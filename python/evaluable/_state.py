"""The free-form `state` of callbacks and learners."""

import copy
import pickle
from collections.abc import Iterator, MutableMapping
from typing import Any


class State(MutableMapping[str, Any]):
    """Values that are read and written as attributes or as items."""

    def __init__(self, /, **values: Any) -> None:
        vars(self).update(values)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the state has no {name!r}; it holds {list(vars(self))}")

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = value

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __setitem__(self, name: str, value: Any) -> None:
        vars(self)[name] = value

    def __delitem__(self, name: str) -> None:
        del vars(self)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))

    def __repr__(self) -> str:
        return f"State({vars(self)!r})"


class NotLoaded:
    """A placeholder for a pickled object that was not loaded, because the file is not trusted."""

    def __init__(self, kind: str, pickled: bytes) -> None:
        self.kind, self.pickled = kind, pickled

    def refusal(self) -> ValueError:
        """Returns the error to raise when the object is needed."""
        return ValueError(
            f"this {self.kind} was not loaded; if you trust the file, pass trusted=True to load"
        )

    def __repr__(self) -> str:
        return f"<{self.kind}, not loaded: see load(..., trusted=True)>"


def copied(state: State) -> State:
    """Returns a deep copy that shares only what cannot be copied, such as locks and open files."""
    return State(**_copy(vars(state))) if vars(state) else State()


def _copy(value: Any) -> Any:
    try:
        return copy.deepcopy(value)
    except TypeError, RuntimeError, pickle.PicklingError:
        if type(value) is dict:
            return {key: _copy(item) for key, item in value.items()}
        return type(value)(map(_copy, value)) if type(value) in (list, tuple) else value


def differ(first: Any, second: Any, depth: int = 20) -> bool:
    """Returns whether a value differs from its deep copy, looking at most `depth` levels deep."""
    if first is second or depth == 0:
        return False
    if not isinstance(first, type(second)):
        return True
    if isinstance(first, dict):
        return differ(list(first.items()), list(second.items()), depth - 1)
    if isinstance(first, list | tuple):
        pairs = zip(first, second, strict=False)
        return len(first) != len(second) or any(differ(a, b, depth - 1) for a, b in pairs)
    if isinstance(first, set):
        return len(first) != len(second)
    if hasattr(first, "equals"):
        return not first.equals(second)
    if fields := getattr(getattr(first, "dtype", None), "names", None):
        # The padding between fields is not copied.
        return any(differ(first[field], second[field], depth - 1) for field in fields)
    if hasattr(first, "tobytes") and not getattr(getattr(first, "dtype", None), "hasobject", False):
        return bool(first.tobytes() != second.tobytes())
    if isinstance(first, int | float | complex | str | bytes):
        return repr(first) != repr(second)
    try:
        return differ(_parts(first), _parts(second), depth - 1)
    except TypeError:
        return False


def _parts(value: Any) -> list[Any]:
    """Returns the parts from which `deepcopy` rebuilds an object."""
    _, arguments, *rest = value.__reduce_ex__(4)
    parts = [each for each in arguments if each is not type(value)], *rest
    return [list(part) if isinstance(part, Iterator) else part for part in parts]
