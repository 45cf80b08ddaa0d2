"""Evaluates a model while it trains, or follows the checkpoints of another process."""

import inspect
import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from evaluable._checks import one_of, seconds, whole_number
from evaluable._progress import logger
from evaluable.evaluation.checkpoint_scorer import CheckpointScorer
from evaluable.evaluation.evaluable import Evaluable
from evaluable.evaluation.hooks import checked_hooks
from evaluable.evaluation.inputs import require_repeatable
from evaluable.evaluation.parquet_hook import require_file_for_each_step
from evaluable.metrics.measure import msr
from evaluable.storage import checkpoints
from evaluable.storage.history import Record, as_frame, metrics_of

if TYPE_CHECKING:
    import pandas

Result = dict[str, Any]
Predicate = Callable[..., object]


@dataclass(frozen=True)
class Followed:
    """The result of `continuous_eval`. It includes earlier scores of the same data and metrics.

    Attributes:
        history: A data frame with a row for each checkpoint.
        best: The metrics and "global_step" of the last run's best checkpoint, or `None`.
        best_checkpoint: The path of that checkpoint, or `None`.
        missed: The steps whose checkpoints were deleted before they had such a score.
    """

    history: "pandas.DataFrame"
    best: Result | None
    best_checkpoint: str | None
    missed: list[int]


def _wrap_predicate(predicate: Predicate | None) -> Callable[[Result | None, str | None], object]:
    """Returns `predicate` as a function of the last result and the path of its checkpoint."""
    if predicate is None:
        return lambda result, path: True
    if not callable(predicate):
        raise ValueError("continuous_eval_predicate_fn must be a function of the last result")
    with suppress(ValueError):
        if "checkpoint_path" in inspect.signature(predicate).parameters:
            return lambda result, path: predicate(result, checkpoint_path=path)
    return lambda result, path: predicate(result)


def _minimizes(scorer: CheckpointScorer, key: str) -> bool | None:
    """Returns whether lower is better for the metric `key`, or `None` if that is unknown."""
    if key in scorer.measures:
        return scorer.measures[key].minimize
    with suppress(ValueError):
        return msr(key).minimize
    return True if key.endswith("loss") else None


def _ranking_metric(scorer: CheckpointScorer, records: list[Record], key: str | None) -> str | None:
    """Returns the key by which checkpoints are ranked: `key`, or the first with a direction."""
    numeric_keys = dict.fromkeys(
        name
        for record in records
        for name, value in metrics_of(record).items()
        if isinstance(value, int | float)
    )
    if key is not None:
        return one_of(key, numeric_keys, "best_metric") if numeric_keys else key
    for name in [*scorer.measures, "loss", *numeric_keys]:
        if name in numeric_keys and _minimizes(scorer, name) is not None:
            return name
    return None


def _summarise(scorer: CheckpointScorer, key: str | None, minimize: bool | None) -> Followed:
    """Returns the scores of all checkpoints, and the best checkpoint by the metric `key`."""
    records = scorer.rows()
    missed = [record["global_step"] for record in records if record["status"] == "missed"]
    key = _ranking_metric(scorer, records, key)
    last_run = scorer.of_last_run(records)
    candidates = [record for record in last_run if key in record and not math.isnan(record[key])]
    # Partial scores compete only if there is no complete one.
    candidates = [record for record in candidates if record["status"] == "scored"] or candidates
    if key is None or not candidates:
        return Followed(as_frame(records), None, None, missed)
    if minimize is None:
        minimize = _minimizes(scorer, key)
    choose = min if minimize else max
    best = choose(candidates, key=lambda record: record[key])
    values = {"global_step": best["global_step"], **metrics_of(best)}
    return Followed(as_frame(records), values, scorer.history.path_of(best), missed)


class _ScoringMonitor:
    """Scores new checkpoints when a trainer calls it, at most once in `every` steps."""

    def __init__(self, score_new: Callable[[], object], every: int) -> None:
        self._score_new = score_new
        self._every = every
        self._last_step = -math.inf

    def step_end(self, step: int, output: Any = None) -> bool:
        """Scores if it is time to. Returns `False`, which in TensorFlow means to keep training."""
        if step - self._last_step >= self._every:
            self._last_step = step
            self._score_new()
        return False


class Experiment:
    """Evaluates an `Evaluable` once, or repeatedly while it is trained.

    Args:
        estimator: An `Evaluable`. To be trained, it must also have `Trainable.fit`.
        train_input_fn: The `input_fn` to pass to `fit`.
        eval_input_fn: The `input_fn` to pass to `evaluate`. It is read for each checkpoint, and
            also to check whether stored scores are of the same data.
        eval_metrics: The `metrics` to pass to `evaluate`.
        train_steps: The global step at which training ends, and `continuous_eval` with it.
        eval_steps: The maximum number of batches in one evaluation. By default all are scored.
        eval_hooks: The `hooks` to pass to `evaluate`.
        eval_delay_secs: The seconds to wait before `evaluate` and `continuous_eval` start.
        continuous_eval_throttle_secs: The minimum seconds between two checks for new checkpoints.
        min_eval_frequency: The minimum number of steps between two checks for new checkpoints in
            `train_and_evaluate`. With 0, only the final checkpoint is scored.
        train_steps_per_iteration: The number of steps between two evaluations in
            `continuous_train_and_eval`. The default is a tenth of `train_steps`, or else 1000.

    Raises:
        ValueError: If `estimator` is not `Evaluable`, `eval_input_fn` is missing, or a number of
            steps or seconds is out of range.

    Example:
        >>> import evaluable as ev
        >>> import numpy as np
        >>> batches = [(np.array([1.0, 3.0]), np.array([2.0, 6.0]))]
        >>> model = ev.Evaluator(lambda x: 1.5 * x)
        >>> ev.Experiment(model, eval_input_fn=batches, eval_metrics=["mae"]).evaluate()
        {'mae': 1.0, 'global_step': 0}
    """

    def __init__(
        self,
        estimator: Evaluable,
        train_input_fn: Any = None,
        eval_input_fn: Any = None,
        eval_metrics: Any = None,
        train_steps: int | None = None,
        eval_steps: int | None = None,
        *,
        eval_hooks: Iterable[Any] | None = None,
        eval_delay_secs: float = 0,
        continuous_eval_throttle_secs: float = 1,
        min_eval_frequency: int | None = None,
        train_steps_per_iteration: int | None = None,
    ) -> None:
        def count(value: Any, name: str, least: int = 1) -> int | None:
            return None if value is None else whole_number(value, name, least)

        if not isinstance(estimator, Evaluable):
            raise ValueError(
                f"the estimator must be Evaluable, such as an Evaluator; got {estimator!r}"
            )
        if eval_input_fn is None:
            raise ValueError("an Experiment needs eval_input_fn")
        self.estimator = estimator
        self.eval_metrics = eval_metrics
        self.train_steps = count(train_steps, "train_steps")
        self._train_input_fn = train_input_fn
        self._eval_input_fn = eval_input_fn
        self._eval_hooks = checked_hooks(eval_hooks)
        self._eval_steps = count(eval_steps, "eval_steps")
        self._delay = seconds(eval_delay_secs, "eval_delay_secs")
        self._throttle = seconds(continuous_eval_throttle_secs, "continuous_eval_throttle_secs")
        self._frequency = count(min_eval_frequency, "min_eval_frequency", 0)
        self._steps_per_turn = count(train_steps_per_iteration, "train_steps_per_iteration")

    def evaluate(self, delay_secs: float | None = None, name: str | None = None) -> Result:
        """Scores the latest checkpoint once.

        Args:
            delay_secs: The seconds to wait first. The default is `eval_delay_secs`.
            name: The name of the history to write to. The default is "one_pass".

        Returns:
            The result of the estimator's `evaluate`.

        Raises:
            ValueError: If it is unclear which checkpoint is the latest; see `latest_checkpoint`.
            NotFittedError: If the estimator is an `Evaluator` whose folder has no checkpoint.

        Example:
            >>> import evaluable as ev
            >>> import numpy as np
            >>> path = ev.save_checkpoint("once", {"slope": [1.5]}, global_step=100)
            >>> def load(path):
            ...     return lambda x: ev.load_checkpoint(path)["slope"] * x
            >>> model = ev.Evaluator(model_dir="once", load=load)
            >>> batches = [(np.array([1.0, 3.0]), np.array([2.0, 6.0]))]
            >>> ev.Experiment(model, eval_input_fn=batches, eval_metrics=["mae"]).evaluate()
            {'mae': 1.0, 'global_step': 100}
        """
        self._wait_to_start(delay_secs)
        return self._evaluate_latest(name or "one_pass")

    def continuous_eval(
        self,
        delay_secs: float | None = None,
        throttle_delay_secs: float | None = None,
        evaluate_checkpoint_only_once: bool = True,
        continuous_eval_predicate_fn: Predicate | None = None,
        name: str | None = "continuous",
        *,
        timeout: float | None = None,
        best_metric: str | None = None,
        minimize: bool | None = None,
    ) -> Followed:
        """Scores each checkpoint, from the lowest step up, and waits for new ones.

        It ends when `train_steps` has been scored, on `timeout`, or when the predicate says so. A
        score in the history is reused if the weights, data, metrics and settings are all the same.

        Args:
            delay_secs: The seconds to wait first. The default is `eval_delay_secs`.
            throttle_delay_secs: The minimum seconds between two checks for new checkpoints. The
                default is `continuous_eval_throttle_secs`.
            evaluate_checkpoint_only_once: If `False`, the latest checkpoint is scored again
                whenever there is no new one.
            continuous_eval_predicate_fn: A function that returns whether to continue. It gets the
                last result, which is `None` at first and `{}` after a wait. If it has a parameter
                `checkpoint_path`, it also gets the path of the last scored checkpoint.
            name: The name of the history to read and write.
            timeout: The maximum seconds to wait for a new checkpoint.
            best_metric: The key of the metric that chooses the best checkpoint. By default it is
                the first metric whose direction is known.
            minimize: Whether lower is better for `best_metric`, if the metric does not say.

        Returns:
            A record with the fields `history` (a data frame with a row for each checkpoint),
            `best` (the best checkpoint's metrics and "global_step"), `best_checkpoint` (its path)
            and `missed` (the steps that were deleted before they could be scored).

        Raises:
            ValueError: If the estimator has no `model_dir`, if `eval_input_fn` is an iterator that
                one checkpoint would use up, or if `best_metric` or its direction is unknown.

        Example:
            >>> import evaluable as ev
            >>> import numpy as np
            >>> for step, slope in [(100, 1.5), (200, 2.0), (300, 2.25)]:
            ...     path = ev.save_checkpoint("run", {"slope": [slope]}, step)
            >>> def load(path):
            ...     return lambda x: ev.load_checkpoint(path)["slope"] * x
            >>> experiment = ev.Experiment(
            ...     ev.Evaluator(model_dir="run", load=load),
            ...     eval_input_fn=[(np.array([1.0, 3.0]), np.array([2.0, 6.0]))],
            ...     eval_metrics=["mae"],
            ...     train_steps=300,
            ... )
            >>> followed = experiment.continuous_eval()
            >>> followed.history["mae"].tolist(), followed.best_checkpoint
            ([1.0, 0.0, 0.5], 'run/model-200.safetensors')
        """
        self._require_repeatable()
        scorer = self._scorer(name)
        should_continue = _wrap_predicate(continuous_eval_predicate_fn)
        throttle = self._throttle
        if throttle_delay_secs is not None:
            throttle = seconds(throttle_delay_secs, "throttle_delay_secs")
        timeout = math.inf if timeout is None else seconds(timeout, "timeout")
        if best_metric is not None and minimize is None and _minimizes(scorer, best_metric) is None:
            raise ValueError(f"say with minimize= which way is better for {best_metric!r}")
        if best_metric is None and minimize is not None:
            raise ValueError("minimize= needs best_metric=")
        self._wait_to_start(delay_secs)
        # A predicate is the user's code, which may change the settings between two checkpoints.
        with nullcontext() if continuous_eval_predicate_fn else scorer.only_scoring():
            try:
                self._follow(
                    scorer, should_continue, throttle, timeout, evaluate_checkpoint_only_once
                )
            finally:
                scorer.history.reorder_events()
        return _summarise(scorer, best_metric, minimize)

    def train_and_evaluate(self) -> tuple[Result, list[Any]]:
        """Trains up to `train_steps`, and scores each checkpoint that the training saves.

        The scores go to the history that has no name.

        Returns:
            `(result, [])`, with the result of the last checkpoint. The empty list stands where
            TensorFlow returns its exported models.

        Raises:
            ValueError: If the estimator has no `fit` or no `model_dir`, or if `eval_input_fn` is
                an iterator that one checkpoint would use up.

        Example:
            >>> import evaluable as ev
            >>> import numpy as np
            >>> class Model(ev.Evaluator, ev.Trainable):
            ...     def fit(self, input_fn, max_steps, monitors):
            ...         for step in range(1, max_steps + 1):
            ...             ev.save_checkpoint(self.model_dir, {"slope": [step / 2]}, step)
            ...             for monitor in monitors:
            ...                 monitor.step_end(step)
            >>> def load(path):
            ...     return lambda x: ev.load_checkpoint(path)["slope"] * x
            >>> batches = [(np.array([1.0, 3.0]), np.array([2.0, 6.0]))]
            >>> model = Model(model_dir="trained", load=load)
            >>> ev.Experiment(model, None, batches, ["mae"], train_steps=3).train_and_evaluate()
            ({'mae': 1.0, 'global_step': 3}, [])
            >>> ev.history("trained")["mae"].tolist()
            [3.0, 2.0, 1.0]
        """
        fit = self._fit_method()
        scorer = self._scorer(None)
        self._require_repeatable()
        results: dict[str, Result | None] = {}

        def score_new() -> None:
            results.update(scorer.score_all(scorer.pending()))

        monitors = (
            [] if self._frequency == 0 else [_ScoringMonitor(score_new, self._frequency or 1)]
        )
        fit(input_fn=self._train_input_fn, max_steps=self.train_steps, monitors=monitors)
        if monitors:
            score_new()
        latest = self._latest(by="saved")
        result = results.get(latest.path) if latest else None
        return result or self._evaluate_latest(None, by="saved"), []

    def continuous_train_and_eval(
        self, continuous_eval_predicate_fn: Predicate | None = None
    ) -> tuple[Result | None, list[Any]]:
        """Trains and evaluates in turns until `train_steps`, or until the predicate says to stop.

        The scores go to the history named "one_pass".

        Args:
            continuous_eval_predicate_fn: A function that returns whether to continue, as for
                `continuous_eval`.

        Returns:
            `(result, [])`, as from `train_and_evaluate`. The result is `None` if the predicate
            stopped the run before the first turn.

        Raises:
            ValueError: If the estimator has no `fit`, or if `eval_input_fn` is an iterator that
                one checkpoint would use up.
            RuntimeError: If `fit` saves no new checkpoint.

        Example:
            >>> import evaluable as ev
            >>> import numpy as np
            >>> class Model(ev.Evaluator, ev.Trainable):
            ...     step = 0
            ...     def fit(self, input_fn, steps, monitors):
            ...         self.step += steps
            ...         ev.save_checkpoint(self.model_dir, {"slope": [self.step / 20]}, self.step)
            >>> def load(path):
            ...     return lambda x: ev.load_checkpoint(path)["slope"] * x
            >>> batches = [(np.array([1.0, 3.0]), np.array([2.0, 6.0]))]
            >>> model = Model(model_dir="turns", load=load)
            >>> experiment = ev.Experiment(model, None, batches, ["mae"], train_steps=100)
            >>> experiment.continuous_train_and_eval(lambda last: not last or last["mae"] > 1)
            ({'mae': 1.0, 'global_step': 30}, [])
        """
        fit = self._fit_method()
        should_continue = _wrap_predicate(continuous_eval_predicate_fn)
        self._require_repeatable()
        default_steps = max(1, self.train_steps // 10) if self.train_steps else 1000
        steps_per_turn = self._steps_per_turn or default_steps
        latest = self._latest()
        step = 0 if latest is None else latest.global_step
        result: Result | None = None
        while should_continue(result, latest.path if result and latest else None):
            steps = steps_per_turn
            if self.train_steps:
                steps = min(steps, self.train_steps - step)
            if steps <= 0:
                return result or self._evaluate_latest("one_pass"), []
            fit(input_fn=self._train_input_fn, steps=steps, monitors=[])
            result = self._evaluate_latest("one_pass", by="saved")
            latest = self._latest(by="saved")
            reached = result.get("global_step", step + steps)
            if reached <= step:
                raise RuntimeError(
                    f"fit saved no checkpoint after step {step}; it must save one before it returns"
                )
            step = reached
        return result, []

    def _wait_to_start(self, delay_secs: float | None) -> None:
        time.sleep(self._delay if delay_secs is None else seconds(delay_secs, "delay_secs"))

    def _require_repeatable(self) -> None:
        """Raises unless the data and the hooks can serve more than one checkpoint."""
        require_repeatable(self._eval_input_fn)
        require_file_for_each_step(self._eval_hooks)

    def _fit_method(self) -> Callable[..., object]:
        fit: Callable[..., object] | None = getattr(self.estimator, "fit", None)
        if fit is None:
            raise ValueError("training needs an estimator that is also Trainable")
        return fit

    def _scorer(self, name: str | None) -> CheckpointScorer:
        data = {"input_fn": self._eval_input_fn}
        return CheckpointScorer(
            self.estimator, name, self.eval_metrics, self._eval_steps, self._eval_hooks, data
        )

    def _latest(self, by: str | None = None) -> checkpoints.Checkpoint | None:
        folder = self.estimator.model_dir
        return None if folder is None else checkpoints.latest(folder, by)

    def _evaluate_latest(self, name: str | None, by: str | None = None) -> Result:
        """Scores the latest checkpoint. Without one, the estimator decides what to score."""
        latest = self._latest(by)
        if latest and (result := self._scorer(name).score(latest)) is not None:
            return result
        return self.estimator.evaluate(
            input_fn=self._eval_input_fn,
            metrics=self.eval_metrics,
            steps=self._eval_steps,
            name=name,
            checkpoint_path=None,
            hooks=self._eval_hooks,
        )

    def _follow(
        self,
        scorer: CheckpointScorer,
        should_continue: Predicate,
        throttle: float,
        timeout: float,
        only_once: bool,
    ) -> None:
        """Scores checkpoints as they appear, until `continuous_eval` should end."""
        result: Result | None = None
        path: str | None = None
        pending_before: set[checkpoints.Checkpoint] = set()
        # The folder is listed again only once these are scored, which keeps the time linear.
        ready: deque[checkpoints.Checkpoint] = deque()
        last_scored_at = time.monotonic()
        last_polled_at = -math.inf
        if not checkpoints.find(scorer.model_dir):
            logger().info("waiting: %s", checkpoints.describe_absence(scorer.model_dir))
        while should_continue(result, path):
            if not ready:
                scorer.history.reorder_events()
                pending = scorer.pending()
                # A format that cannot be verified counts as complete once it has stopped changing.
                for checkpoint in pending:
                    if not (checkpoint.is_verified or checkpoint in pending_before):
                        break
                    ready.append(checkpoint)
            if ready:
                checkpoint = ready.popleft()
                result = scorer.score_or_skip(checkpoint) or {}
                if result:
                    path = checkpoint.path
                last_scored_at = time.monotonic()
                continue

            # Nothing is ready. Whatever is pending may still be being written.
            is_finished = scorer.last_step() >= (self.train_steps or math.inf)
            time_left = last_scored_at + timeout - time.monotonic()
            if not pending and (is_finished or time_left <= 0):
                return
            if pending:
                time.sleep(max(0.1, min(throttle, time_left)))
            elif result == {} or not only_once:
                until_next_poll = last_polled_at + throttle - time.monotonic()
                time.sleep(max(0.001, min(until_next_poll, time_left)))
            pending_before = set(pending)
            last_polled_at = time.monotonic()
            result = {}
            if not (only_once or pending) and scorer.present:
                latest = checkpoints.last_saved(scorer.present)
                result = scorer.score(latest) or {}
                path = latest.path
