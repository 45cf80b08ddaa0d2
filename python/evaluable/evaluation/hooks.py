"""The interface of hooks, which `evaluate` calls around each batch."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple, Protocol


class RunningEvaluation(Protocol):
    """The `session` that hooks receive. `session.Session` implements and documents it."""

    model: Any
    global_step: int
    checkpoint_path: str | None
    classes: list[Any] | None
    cleanup: ExitStack

    def run(self, fetches: Any) -> Any: ...

    def named_outputs(self) -> Mapping[Any, Any]: ...


class SessionRunArgs(NamedTuple):
    """What a hook's `before_run` requests for the next batch.

    Attributes:
        fetches: The name of a value to fetch, or a list, tuple or dict of names. The batch has
            "features", "labels", "outputs" and "step", and the evaluation has "metrics", "rows"
            and "global_step". A name such as "outputs/prob" fetches one part.
        feed_dict: Keyword arguments for the model.
        options: Unused. It exists for compatibility with TensorFlow.

    Example:
        >>> import evaluable as ev
        >>> class ShowLabels(ev.SessionRunHook):
        ...     def before_run(self, run_context):
        ...         return ev.SessionRunArgs(fetches="labels")
        ...     def after_run(self, run_context, run_values):
        ...         print(run_values.results)
        >>> evaluator = ev.Evaluator(lambda x: x)
        >>> result = evaluator.evaluate([1, 2], [1, 3], metrics=["mae"], hooks=[ShowLabels()])
        [1 3]
    """

    fetches: Any = None
    feed_dict: Mapping[str, Any] | None = None
    options: Any = None


class SessionRunValues(NamedTuple):
    """The values that a hook requested in `before_run`.

    Attributes:
        results: The fetched values, nested in the same way as the request.
        options: Always `None`. It exists for compatibility with TensorFlow.
        run_metadata: Always `None`, for the same reason.

    Example:
        >>> import evaluable as ev
        >>> class ShowProgress(ev.SessionRunHook):
        ...     def before_run(self, run_context):
        ...         return ev.SessionRunArgs({"batch": "step", "so far": "rows"})
        ...     def after_run(self, run_context, run_values):
        ...         print(run_values.results)
        >>> evaluator = ev.Evaluator(lambda x: x)
        >>> result = evaluator.evaluate([1, 2], [1, 3], metrics=["mae"], hooks=[ShowProgress()])
        {'batch': 0, 'so far': 2}
    """

    results: Any = None
    options: Any = None
    run_metadata: Any = None


class SessionRunContext:
    """The state that all hooks of one evaluation share.

    Attributes:
        session: The running evaluation. `session.run(name)` fetches a value; see `SessionRunArgs`.
        stop_requested: Whether a hook has called `request_stop`.
        original_args: What the evaluation itself fetches, which is the model's outputs.

    Example:
        >>> import evaluable as ev
        >>> class ShowMetrics(ev.SessionRunHook):
        ...     def after_run(self, run_context, run_values):
        ...         print(run_context.session.run("metrics"))
        >>> evaluator = ev.Evaluator(lambda x: x)
        >>> result = evaluator.evaluate([1, 2], [1, 3], metrics=["mae"], hooks=[ShowMetrics()])
        {'mae': 0.5}
    """

    __slots__ = ("session", "stop_requested")

    original_args = SessionRunArgs("outputs")

    def __init__(self, session: RunningEvaluation) -> None:
        self.session = session
        self.stop_requested = False

    def request_stop(self) -> None:
        """Ends the evaluation after the current batch has been scored.

        Example:
            >>> import evaluable as ev
            >>> class StopEarly(ev.SessionRunHook):
            ...     def after_run(self, run_context, run_values):
            ...         run_context.request_stop()
            >>> evaluator = ev.Evaluator(lambda x: x)
            >>> evaluator.evaluate([1, 2], [1, 9], batch_size=1, metrics=["mae"], hooks=StopEarly())
            {'mae': 0.0, 'global_step': 0}
        """
        self.stop_requested = True


class SessionRunHook:
    """The base class of hooks, which `evaluate` calls around each batch.

    Override any of the methods. They are called in this order: `begin`, `after_create_session`,
    then `before_run`, `after_predict` and `after_run` for each batch, and finally `end`.

    Raising `StopIteration` or `OutOfRangeError` during a batch ends the evaluation at once, with a
    result. Any other exception reaches the caller, and `end` is not called.

    Example:
        >>> import evaluable as ev
        >>> class ShowError(ev.SessionRunHook):
        ...     def after_run(self, run_context, run_values):
        ...         print(run_context.session.run(["step", "mae"]))
        >>> evaluator, hooks = ev.Evaluator(lambda x: x), [ShowError()]
        >>> result = evaluator.evaluate([1, 2], [1, 3], batch_size=1, metrics=["mae"], hooks=hooks)
        [0, 0.0]
        [1, 0.5]
    """

    def begin(self) -> None:
        """Runs once for each evaluation, before the checkpoint is loaded.

        Example:
            >>> import evaluable as ev
            >>> class Hook(ev.SessionRunHook):
            ...     def begin(self):
            ...         print("starting")
            >>> result = ev.Evaluator(abs).evaluate([1, 2], [1, 3], metrics=["mae"], hooks=Hook())
            starting
        """

    def after_create_session(self, session: RunningEvaluation, coord: SessionRunContext) -> None:
        """Runs once the model is ready, before the first batch.

        Args:
            session: The running evaluation, with `model`, `global_step`, `checkpoint_path`,
                `classes` and `run`.
            coord: The context that the hooks share.

        Example:
            >>> import evaluable as ev
            >>> class Hook(ev.SessionRunHook):
            ...     def after_create_session(self, session, coord):
            ...         print("scoring step", session.global_step)
            >>> result = ev.Evaluator(abs).evaluate([1, 2], [1, 3], metrics=["mae"], hooks=Hook())
            scoring step 0
        """

    def before_run(self, run_context: SessionRunContext) -> SessionRunArgs | None:
        """Runs before each batch is read, and therefore once more when the data runs out.

        Args:
            run_context: The context that the hooks share.

        Returns:
            The values to fetch and the keyword arguments to pass to the model, or `None`.

        Example:
            >>> import evaluable as ev
            >>> class Hook(ev.SessionRunHook):
            ...     def before_run(self, run_context):
            ...         return ev.SessionRunArgs(feed_dict={"scale": 2})
            >>> evaluator = ev.Evaluator(lambda x, scale: scale * x)
            >>> evaluator.evaluate([1, 2], [2, 4], metrics=["mae"], hooks=Hook())
            {'mae': 0.0, 'global_step': 0}
        """
        return None

    def after_predict(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """Runs after the model has predicted a batch, before the metrics see the outputs.

        Args:
            run_context: The context that the hooks share.
            run_values: The values that `before_run` requested.

        Example:
            >>> import evaluable as ev
            >>> class Hook(ev.SessionRunHook):
            ...     def after_predict(self, run_context, run_values):
            ...         print(run_context.session.run("outputs"))
            >>> result = ev.Evaluator(abs).evaluate([-1, 2], [1, 3], metrics=["mae"], hooks=Hook())
            [1 2]
        """

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """Runs after the metrics have been updated with a batch.

        Args:
            run_context: The context that the hooks share.
            run_values: The values that `before_run` requested.

        Example:
            >>> import evaluable as ev
            >>> class Hook(ev.SessionRunHook):
            ...     def after_run(self, run_context, run_values):
            ...         print(run_context.session.run("rows"), "rows so far")
            >>> result = ev.Evaluator(abs).evaluate([1, 2], [1, 3], metrics=["mae"], hooks=Hook())
            2 rows so far
        """

    def end(self, session: RunningEvaluation) -> None:
        """Runs after the last batch, unless the evaluation has failed.

        Args:
            session: The running evaluation.

        Example:
            >>> import evaluable as ev
            >>> class Hook(ev.SessionRunHook):
            ...     def end(self, session):
            ...         print(session.run("metrics"))
            >>> result = ev.Evaluator(abs).evaluate([1, 2], [1, 3], metrics=["mae"], hooks=Hook())
            {'mae': 0.5}
        """


def checked_hooks(hooks: Any) -> list[Any]:
    """Returns one hook or several as a list. Any object with TensorFlow's five methods is one."""
    if hooks is None:
        return []
    listed = [hooks] if hasattr(hooks, "before_run") else list(hooks)
    for hook in listed:
        if isinstance(hook, type):
            raise TypeError(f"hooks takes instances, not the class {hook.__name__}")
        for name in ("begin", "after_create_session", "before_run", "after_run", "end"):
            if not hasattr(hook, name):
                raise AttributeError(f"the hook {hook!r} has no {name}; subclass SessionRunHook")
    return listed
