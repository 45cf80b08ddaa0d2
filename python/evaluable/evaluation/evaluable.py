"""The interfaces for models that can evaluate or train themselves."""

import abc
from collections.abc import Callable, Iterable, Mapping
from typing import Any


class OutOfRangeError(Exception):
    """Signals that the data has ended. An `input_fn` raises it after its last batch.

    Example:
        >>> import evaluable as ev
        >>> import numpy as np
        >>> batches = [(np.array([1.0, 2.0]), np.array([1.0, 3.0]))]
        >>> def next_batch():
        ...     if not batches:
        ...         raise ev.OutOfRangeError
        ...     return batches.pop()
        >>> ev.Evaluator(lambda x: x).evaluate(input_fn=next_batch, metrics=["mae"])
        {'mae': 0.5, 'global_step': 0}
    """


class Evaluable(abc.ABC):
    """The interface of a model that can be evaluated on data.

    `Evaluator` implements it for most models. Implement it yourself to use your own evaluation
    code with `Experiment`.

    Example:
        >>> import evaluable as ev
        >>> class RowCounter(ev.Evaluable):
        ...     model_dir = None
        ...     def evaluate(self, x=None, y=None, input_fn=None, **options):
        ...         return {"rows": sum(len(labels) for _, labels in input_fn), "global_step": 0}
        >>> ev.Experiment(RowCounter(), eval_input_fn=[([1, 2], [0, 1])]).evaluate()
        {'rows': 2, 'global_step': 0}
    """

    @property
    @abc.abstractmethod
    def model_dir(self) -> str | None:
        """The folder that holds the model's checkpoints, or `None` if it has none."""

    @abc.abstractmethod
    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Callable[[], Any] | Iterable[Any] | None = None,
        feed_fn: Callable[[], Mapping[str, Any]] | None = None,
        batch_size: int | None = None,
        steps: int | None = None,
        metrics: Any = None,
        name: str | None = None,
        checkpoint_path: str | None = None,
        hooks: Iterable[Any] | None = None,
    ) -> dict[str, Any]:
        """Scores the model until the data ends or `steps` batches are done.

        Args:
            x: The features: an array, a data frame, a dict of them, or an iterator of samples.
            y: The labels, in the same form as `x`.
            input_fn: The batches, in place of `x`, `y` and `batch_size`. Pass an iterable of
                batches, a function that returns one, or a function that returns a batch on each
                call until it raises `StopIteration` or `OutOfRangeError`. A batch is a
                `(features, labels)` pair or a dict with the key "labels".
            feed_fn: A function that is called for each batch of `x`. The dict that it returns is
                passed to the model as keyword arguments.
            batch_size: The number of rows in a batch. By default an array is one batch, and each
                sample of an iterator is a batch.
            steps: The maximum number of batches to score.
            metrics: Names, measures or `MetricSpec`s, in a list or in a dict whose keys name the
                results. `None` picks the default metrics for the model's kind of output.
            name: A name that tells this evaluation from others of the same model, such as "test".
            checkpoint_path: The checkpoint to score. By default it is the latest.
            hooks: `SessionRunHook`s to call around each batch.

        Returns:
            A dict with the value of each metric, and the "global_step" of the scored model.

        Example:
            >>> import evaluable as ev
            >>> model: ev.Evaluable = ev.Evaluator(lambda x: x)
            >>> model.evaluate([1.0, 2.0], [1.0, 3.0], metrics=["mae"])
            {'mae': 0.5, 'global_step': 0}
        """


class Trainable(abc.ABC):
    """The interface of a model that `Experiment` can train.

    Example:
        >>> import evaluable as ev
        >>> class Model(ev.Trainable):
        ...     def fit(self, input_fn=None, max_steps=None, **options):
        ...         ev.save_checkpoint("run", {"slope": [2.0]}, global_step=max_steps)
        >>> Model().fit(max_steps=100)
        >>> ev.latest_checkpoint("run")
        'run/model-100.safetensors'
    """

    @abc.abstractmethod
    def fit(
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Any = None,
        steps: int | None = None,
        batch_size: int | None = None,
        monitors: Iterable[Any] | None = None,
        max_steps: int | None = None,
    ) -> object:
        """Continues training from the latest checkpoint, and saves a new one before it returns.

        Args:
            x: The features, as for `Evaluable.evaluate`.
            y: The labels.
            input_fn: The batches, in place of `x`, `y` and `batch_size`.
            steps: The number of further steps to train.
            batch_size: The number of rows in a batch.
            monitors: Objects whose `step_end(global_step)` may be called after a step or a save.
            max_steps: The global step to train up to, in place of `steps`.

        Returns:
            Anything. `Experiment` ignores the value.

        Example:
            >>> import evaluable as ev
            >>> class Model(ev.Trainable):
            ...     def fit(self, input_fn=None, max_steps=None, monitors=(), **options):
            ...         for step in range(1, max_steps + 1):
            ...             ev.save_checkpoint("steps", {"slope": [step / 2]}, step)
            ...             for monitor in monitors:
            ...                 monitor.step_end(step)
            >>> Model().fit(max_steps=2)
            >>> ev.list_checkpoints("steps")
            ['steps/model-1.safetensors', 'steps/model-2.safetensors']
        """
