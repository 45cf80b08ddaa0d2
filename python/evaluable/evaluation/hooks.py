"""The interface of hooks, which `evaluate` calls around each batch."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple, Protocol


class RunningEvaluation(Protocol):
    """The `session` that hooks get; `session.Session` describes its members."""

    model: Any
    global_step: int
    checkpoint_path: str | None
    classes: list[Any] | None
    cleanup: ExitStack

    def run(self, fetches: Any) -> Any: ...

    def named_outputs(self) -> Mapping[Any, Any]: ...


class SessionRunArgs(NamedTuple):
    """What `before_run` asks of a step.

    Attributes:
        fetches: A name that `Session.run` knows, or lists, tuples and dicts of names.
        feed_dict: Keywords for the model.
        options: Not used.
    """

    fetches: Any = None
    feed_dict: Mapping[str, Any] | None = None
    options: Any = None


class SessionRunValues(NamedTuple):
    """`results` holds what was fetched, nested as it was asked for. The others are `None`."""

    results: Any = None
    options: Any = None
    run_metadata: Any = None


class SessionRunContext:
    """What the hooks of one evaluation share."""

    __slots__ = ("session", "stop_requested")

    original_args = SessionRunArgs("outputs")

    def __init__(self, session: RunningEvaluation) -> None:
        self.session = session
        self.stop_requested = False

    def request_stop(self) -> None:
        """Ends the evaluation once the current batch has counted."""
        self.stop_requested = True


class SessionRunHook:
    """Override any of these methods, which are called in this order.

    Raising `StopIteration` or `OutOfRangeError` within a step ends the evaluation at once, with a
    result. Any other exception reaches the caller, and `end` is not called.
    """

    def begin(self) -> None:
        """Before the checkpoint is loaded."""

    def after_create_session(self, session: RunningEvaluation, coord: SessionRunContext) -> None:
        """Once the model is ready."""

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """Before each batch is read, and so once more when the data runs out."""
        return None

    def after_predict(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """When the model has answered, and before the metrics see its outputs."""

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """When the batch has counted."""

    def end(self, session: RunningEvaluation) -> None:
        """After the last batch."""


def checked_hooks(hooks: Any) -> list[Any]:
    """One hook or several, as a list. Any object with TensorFlow's five methods will do."""
    listed = [] if hooks is None else [hooks] if hasattr(hooks, "before_run") else list(hooks)
    for hook in listed:
        if isinstance(hook, type):
            raise TypeError(f"hooks takes instances, not the class {hook.__name__}")
        for name in ("begin", "after_create_session", "before_run", "after_run", "end"):
            if not hasattr(hook, name):
                raise AttributeError(f"the hook {hook!r} has no {name}; subclass SessionRunHook")
    return listed
