"""The interfaces of anything that can evaluate or train itself."""

import abc
from collections.abc import Callable, Iterable, Mapping
from typing import Any


class OutOfRangeError(Exception):
    """Raised by an `input_fn` to say that the data has ended."""


class Evaluable(abc.ABC):
    """Something that can be evaluated on data."""

    @property
    @abc.abstractmethod
    def model_dir(self) -> str | None:
        """Where its checkpoints are, if it has any."""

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
        """Scores the model until `steps` batches are done, `x` is used up or `input_fn` ends.

        Args:
            x: The features: an array, a data frame, a dict of them, or an iterator of samples.
            y: The labels, in the same form.
            input_fn: In place of `x`, `y` and `batch_size`. An iterable of batches, a function that
                returns one, or a function that returns a batch on each call until it raises
                `StopIteration` or `OutOfRangeError`. A batch is a `(features, labels)` pair or a
                dict with "labels".
            feed_fn: Called for each batch of `x`. Its dict reaches the model as keyword arguments.
            batch_size: The rows in a batch: by default all of an array, and one of an iterator.
            steps: The most batches to score.
            metrics: Names, measures or `MetricSpec`s, in a list or in a dict whose keys name the
                results. `None` gives the defaults for the model's kind of output.
            name: Tells this evaluation from others of the same model.
            checkpoint_path: The checkpoint to score, in place of the latest.
            hooks: `SessionRunHook`s, which are called around each batch.

        Returns:
            The value of each metric, and the "global_step" of the model that was scored.
        """


class Trainable(abc.ABC):
    """Something that `Experiment` can train."""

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
        """Trains on from the latest checkpoint, and saves a new one before it returns.

        Args:
            x: The features, as for `Evaluable.evaluate`.
            y: The labels.
            input_fn: In place of `x`, `y` and `batch_size`.
            steps: How many more steps to train.
            batch_size: The rows in a batch.
            monitors: Objects whose `step_end(global_step)` it may call after a step or a save.
            max_steps: In place of `steps`: the global step to train up to.
        """
