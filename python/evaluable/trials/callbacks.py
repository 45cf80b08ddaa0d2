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
    """Raises `TypeError` unless the function can be called as `function(callback, context)`."""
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
        # Some built-in functions have no signature to check.
        return
    try:
        names = list(signature.bind(None, None).arguments)
    except TypeError:
        raise TypeError(f"{expected}, not of {signature}") from None
    if names[0] == "context" or names[-1] == "callback":
        raise TypeError(f"{expected}, in that order, not of {signature}")


class CallbackResample:
    """Functions that run at the stages of each iteration, with a `state` that they share.

    Make one with `callback_resample` or `clbk`.

    Attributes:
        id: The callback's name in messages.
        label: A description, or `None`.
        man: Where the callback is documented, or `None`.
        stages: The function of each stage that the callback uses.

    Example:
        >>> import evaluable as ev
        >>> def count(callback, context):
        ...     callback.state.calls += 1
        >>> counter = ev.callback_resample("counter", on_resample_end=count)
        >>> counter.state.calls = 0
        >>> rr = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 3, counter)
        >>> counter.state.calls
        3
    """

    def __init__(
        self, id: str, label: str | None, man: str | None, stages: Mapping[str, Stage | None]
    ) -> None:
        if not isinstance(id, str):
            raise TypeError(f"a callback's id must be a string, not {id!r}")
        self.id = id
        self.label = label
        self.man = man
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
        """Prints the docstrings of the stage functions, and the help page that `man` names.

        Example:
            >>> import evaluable as ev
            >>> ev.callback_resample("timer", "Times each fit", man="the team's wiki").help()
            <CallbackResample 'timer' (Times each fit): no stages>
            See the team's wiki
        """
        import pydoc

        lines = [repr(self)]
        for name, function in self.stages.items():
            if docstring := inspect.getdoc(function):
                lines.append(f"{name}: {docstring}")
        topic = self.man and pydoc.locate(self.man.replace("::", "."))
        if topic:
            lines.append(pydoc.render_doc(topic, renderer=pydoc.plaintext))  # type: ignore[attr-defined]
        else:
            lines.append(f"See {self.man}" if self.man else "It has no help page.")
        print("\n".join(lines))

    def with_own_state(self) -> Self:
        """Copies the callback.

        Returns:
            A callback with the same stage functions and a deep copy of the state.

        Example:
            >>> import evaluable as ev
            >>> original = ev.clbk("checkpoint", model_dir="first")
            >>> original.with_own_state().state.model_dir = "second"
            >>> original.state.model_dir
            'first'
        """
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
    """Makes a callback for `resample` or `benchmark`.

    Each stage is a function `fn(callback, context)` that runs once in each iteration. `context` is
    a `ContextResample`.

    Args:
        id: The callback's name in messages.
        label: A description.
        man: Where the callback is documented: a Python name as "package::topic", or any text.
        on_resample_begin: Runs before the rows are split.
        on_resample_before_train: Runs before training: the last chance to change the learner.
        on_resample_before_predict: Runs once `context.learner` is trained.
        on_resample_end: Runs once `context.pdatas` is filled, while the model still exists.

    Returns:
        The callback, to pass as `callbacks=`.

    Raises:
        TypeError: `id` is not a string, or a stage is not a plain function of `(callback,
            context)`.

    Example:
        >>> import evaluable as ev
        >>> def count_leaves(callback, context):
        ...     context.data_extra = {"leaves": int(context.learner.model.get_n_leaves())}
        >>> leaves = ev.callback_resample("leaves", on_resample_end=count_leaves)
        >>> tree = ev.lrn("classif.rpart", maxdepth=2)
        >>> ev.resample(ev.tsk("iris"), tree, 3, leaves, seed=1).data_extra
        [{'leaves': 3}, {'leaves': 3}, {'leaves': 3}]
    """
    functions = (
        on_resample_begin,
        on_resample_before_train,
        on_resample_before_predict,
        on_resample_end,
    )
    return CallbackResample(id, label, man, dict(zip(STAGES, functions, strict=True)))
