"""Evaluates a fitted model over batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from evaluable import _core
from evaluable._checks import one_of, whole_number
from evaluable.evaluation import inputs
from evaluable.evaluation.evaluable import Evaluable
from evaluable.evaluation.scoring import Scoring
from evaluable.metrics.accumulator import warn_undefined
from evaluable.metrics.measure import KINDS
from evaluable.models.adapter import Adapter


class Evaluator(Evaluable):
    """Makes a model `Evaluable`.

    Args:
        model: A fitted scikit-learn style estimator, a trained `Learner`, or a callable. A callable
            returns one array, or a dict with any of "response", "prob", "logits" and "score".
        model_dir: Must be `None`: checkpoints are not supported yet.
        output: Which of those four a callable's one array is.
        classes: The labels, in the order of the columns of the outputs. An estimator has its own.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
    """

    def __init__(
        self,
        model: Any = None,
        model_dir: str | None = None,
        *,
        output: str | None = None,
        classes: Iterable[Any] | None = None,
        positive: Any = None,
    ) -> None:
        if model_dir is not None:
            raise NotImplementedError("model_dir is not supported yet")
        if Adapter(model).task_type and output not in (None, "response"):
            raise ValueError("an estimator names its own outputs, so output= must be None")
        self.model = model
        self._output = None if output is None else one_of(output, KINDS, "output")
        self._classes = None if classes is None else list(classes)
        self._positive = positive

    @property
    def model_dir(self) -> str | None:
        return None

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
        if checkpoint_path or hooks:
            raise NotImplementedError("checkpoint_path and hooks are not supported yet")
        if not isinstance(name, str | None):
            raise TypeError(f"name must be a string, not {name!r}")
        steps = None if steps is None else whole_number(steps, "steps")
        y = inputs.read_labels(y)
        batches = inputs.batches(x, y, input_fn, feed_fn, batch_size)
        model = Adapter(self.model)
        scoring = Scoring(
            model,
            metrics,
            self._output,
            self._classes,
            self._positive,
            None if isinstance(y, Iterator) else y,
        )
        predict = model.function(scoring.wanted, scoring.classes)
        call = predict if feed_fn is None else lambda fed: predict(fed[0], **fed[1])

        done = _core.run_batches(batches, call, scoring.prepare, steps)
        accumulator = scoring.accumulator
        if done == 0 or (accumulator is not None and accumulator.rows == 0):
            raise ValueError("there are no rows to evaluate")
        values, reasons = ({}, {}) if accumulator is None else accumulator._result()
        warn_undefined(reasons)
        return {**values, "global_step": 0}
