"""Functions that run at four stages of each resampling iteration."""

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Self

from evaluable._state import State, copied
from evaluable.trials.context import ContextResample

type Stage = Callable[["CallbackResample", ContextResample], object]
STAGES = (
    "on_resample_begin",
    "on_resample_before_train",
    "on_resample_before_predict",
    "on_resample_end",
)


def _check_signature(stage: str, function: Any) -> None:
    expected = f"{stage} must be a function of (callback, context)"
    if (
        not callable(function)
        or inspect.iscoroutinefunction(function)
        or inspect.isgeneratorfunction(function)
    ):
        raise TypeError(f"{expected} that does its work when called, not {function!r}")
    try:
        signature = inspect.signature(function)
    except ValueError:
        return
    try:
        names = list(signature.bind(None, None).arguments)
    except TypeError:
        raise TypeError(f"{expected}, not of {signature}") from None
    if names[0] == "context" or names[-1] == "callback":
        raise TypeError(f"{expected}, in that order, not of {signature}")


class CallbackResample:
    """Stage functions with a state. Make one with `callback_resample`."""

    def __init__(
        self, id: str, label: str | None, man: str | None, stages: Mapping[str, Stage | None]
    ) -> None:
        if not isinstance(id, str):
            raise TypeError(f"a callback's id must be a string, not {id!r}")
        self.id, self.label, self.man = id, label, man
        self.stages = {name: function for name, function in stages.items() if function is not None}
        for name, function in self.stages.items():
            _check_signature(name, function)
        self._state = State()

    @property
    def state(self) -> State:
        """Free-form values for the stage functions, as attributes or as items."""
        return self._state

    @state.setter
    def state(self, values: Mapping[str, Any]) -> None:
        self._state = values if isinstance(values, State) else State(**values)

    def help(self) -> None:
        """Prints its stages' docstrings, and the page of the object that `man` names."""
        import pydoc

        lines = [repr(self)]
        lines += [
            f"{name}: {doc}"
            for name, stage in self.stages.items()
            if (doc := inspect.getdoc(stage))
        ]
        topic = self.man and pydoc.locate(self.man.replace("::", "."))
        if topic:
            lines.append(pydoc.render_doc(topic, renderer=pydoc.plaintext))  # type: ignore[attr-defined]
        else:
            lines.append(f"See {self.man}" if self.man else "It has no help page.")
        print("\n".join(lines))

    def with_own_state(self) -> Self:
        """Returns a copy whose state is a deep copy."""
        twin = copy.copy(self)
        twin.state = copied(self._state)
        return twin

    def __repr__(self) -> str:
        label = f" ({self.label})" if self.label else ""
        return f"<CallbackResample {self.id!r}{label}: {', '.join(self.stages) or 'no stages'}>"


def callback_resample(
    id: str,
    label: str | None = None,
    man: str | None = None,
    on_resample_begin: Stage | None = None,
    on_resample_before_train: Stage | None = None,
    on_resample_before_predict: Stage | None = None,
    on_resample_end: Stage | None = None,
) -> CallbackResample:
    """A callback for a run. Each stage is `fn(callback, context)`, run once in each iteration.

    Args:
        id: Its name in messages.
        label: A description.
        man: Where its documentation is: a Python name as "package::topic", or any text.
        on_resample_begin: Runs before the rows are split.
        on_resample_before_train: Runs before training: the last chance to change the learner.
        on_resample_before_predict: Runs once `context.learner` is trained.
        on_resample_end: Runs once `context.pdatas` is filled, while the model still exists.
    """
    functions = (
        on_resample_begin,
        on_resample_before_train,
        on_resample_before_predict,
        on_resample_end,
    )
    return CallbackResample(id, label, man, dict(zip(STAGES, functions, strict=True)))
