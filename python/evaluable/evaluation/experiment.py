"""Evaluation that follows training."""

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
from evaluable.storage.history import RESERVED, as_frame

if TYPE_CHECKING:
    import pandas

Result = dict[str, Any]
Predicate = Callable[..., object]


@dataclass(frozen=True)
class Followed:
    """What `continuous_eval` found, with earlier calls' scores of the same data and metrics.

    Attributes:
        history: A row for each step.
        best: The metrics and "global_step" of the last run's best checkpoint, or `None`.
        best_checkpoint: Its path.
        missed: The steps that were deleted with no such score.
    """

    history: "pandas.DataFrame"
    best: Result | None
    best_checkpoint: str | None
    missed: list[int]


def _asker(predicate: Predicate | None) -> Callable[[Result | None, str | None], object]:
    if predicate is None:
        return lambda result, path: True
    if not callable(predicate):
        raise ValueError("continuous_eval_predicate_fn must be a function of the last result")
    with suppress(ValueError):
        if "checkpoint_path" in inspect.signature(predicate).parameters:
            return lambda result, path: predicate(result, checkpoint_path=path)
    return lambda result, path: predicate(result)


def _minimizes(scorer: CheckpointScorer, key: str) -> bool | None:
    if key in scorer.measures:
        return scorer.measures[key].minimize
    with suppress(ValueError):
        return msr(key).minimize
    return True if key.endswith("loss") else None


def _summarised(scorer: CheckpointScorer, key: str | None, minimize: bool | None) -> Followed:
    records = scorer.rows()
    missed = [record["global_step"] for record in records if record["status"] == "missed"]
    keys = dict.fromkeys(
        k
        for record in records
        for k, value in record.items()
        if k not in RESERVED and isinstance(value, int | float)
    )
    if key is None:
        known = (
            k
            for k in [*scorer.measures, "loss", *keys]
            if k in keys and _minimizes(scorer, k) is not None
        )
        key = next(known, None)
    elif keys:
        one_of(key, keys, "best_metric")
    ranked = [r for r in scorer.of_last_run(records) if key in r and not math.isnan(r[key])]
    ranked = [r for r in ranked if r["status"] == "scored"] or ranked
    if key is None or not ranked:
        return Followed(as_frame(records), None, None, missed)
    choose = min if (_minimizes(scorer, key) if minimize is None else minimize) else max
    best = choose(ranked, key=lambda record: record[key])
    values = {k: value for k, value in best.items() if k not in RESERVED[1:]}
    return Followed(as_frame(records), values, scorer.history.path_of(best), missed)


class _Monitor:
    """Scores the new checkpoints when a trainer calls it, at most once in `every` steps."""

    def __init__(self, score_new: Callable[[], object], every: int) -> None:
        self._score_new, self._every, self._last = score_new, every, -math.inf

    def step_end(self, step: int, output: Any = None) -> bool:
        """Returns `False`, which in TensorFlow means to go on training."""
        if step - self._last >= self._every:
            self._last = step
            self._score_new()
        return False


class Experiment:
    """Evaluates any `Evaluable` once, or as it is trained.

    Args:
        estimator: An `Evaluable`. To be trained it also has `Trainable.fit`.
        train_input_fn: What `fit` gets as `input_fn`.
        eval_input_fn: What `evaluate` gets as `input_fn`. It is read for each checkpoint, and to
            tell whether stored scores are of the same data.
        eval_metrics: Its `metrics`.
        train_steps: The global step at which training, and the following of it, ends.
        eval_steps: The most batches of one evaluation; by default all.
        eval_hooks: Its `hooks`.
        eval_delay_secs: The wait before `evaluate` and `continuous_eval` start.
        continuous_eval_throttle_secs: The least time between two looks for checkpoints.
        min_eval_frequency: The least steps between two looks of `train_and_evaluate`; 0 for none.
        train_steps_per_iteration: The steps between the evaluations of `continuous_train_and_eval`:
            by default a tenth of `train_steps`, or 1000.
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
        self.estimator, self.eval_metrics = estimator, eval_metrics
        self.train_steps = count(train_steps, "train_steps")
        self._train_input_fn = train_input_fn
        self._arguments: dict[str, Any] = {
            "input_fn": eval_input_fn,
            "hooks": checked_hooks(eval_hooks),
        }
        self._steps = count(eval_steps, "eval_steps")
        self._delay = seconds(eval_delay_secs, "eval_delay_secs")
        self._throttle = seconds(continuous_eval_throttle_secs, "continuous_eval_throttle_secs")
        self._frequency = count(min_eval_frequency, "min_eval_frequency", 0)
        self._stride = count(train_steps_per_iteration, "train_steps_per_iteration")

    def evaluate(self, delay_secs: float | None = None, name: str | None = None) -> Result:
        """Returns the result of the latest checkpoint, by default under the name "one_pass".

        Raises:
            ValueError: If it is unclear which is the latest; see `latest_checkpoint`.
        """
        time.sleep(self._delay if delay_secs is None else seconds(delay_secs, "delay_secs"))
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
        """Scores each checkpoint, from the lowest step, and waits for more.

        A score in the history is reused only for the same weights, data, metrics and settings. It
        ends once `train_steps` has been scored, on `timeout`, or when the predicate says so.

        Args:
            delay_secs: In place of `eval_delay_secs`.
            throttle_delay_secs: In place of `continuous_eval_throttle_secs`.
            evaluate_checkpoint_only_once: `False` scores the latest again when nothing is new.
            continuous_eval_predicate_fn: Returns whether to go on. It gets the last result: `None`
                at first, `{}` after a wait. With a parameter `checkpoint_path`, it gets that too.
            name: The name of the history.
            timeout: The most seconds to wait for a new checkpoint.
            best_metric: The key by which the best is chosen; by default the first with a direction.
            minimize: Whether lower is better for it, where its declaration does not say.

        Returns:
            The scores of each checkpoint, and the best of them.
        """
        self._require_repeatable()
        scorer, goes_on = self._scorer(name), _asker(continuous_eval_predicate_fn)
        throttle = (
            self._throttle
            if throttle_delay_secs is None
            else seconds(throttle_delay_secs, "throttle_delay_secs")
        )
        patience = math.inf if timeout is None else seconds(timeout, "timeout")
        if best_metric is not None and minimize is None and _minimizes(scorer, best_metric) is None:
            raise ValueError(f"say with minimize= which way is better for {best_metric!r}")
        if best_metric is None and minimize is not None:
            raise ValueError("minimize= needs best_metric=")
        time.sleep(self._delay if delay_secs is None else seconds(delay_secs, "delay_secs"))
        with nullcontext() if continuous_eval_predicate_fn else scorer.scoring_alone():
            try:
                self._follow(scorer, goes_on, throttle, patience, evaluate_checkpoint_only_once)
            finally:
                scorer.history.mend_events()
        return _summarised(scorer, best_metric, minimize)

    def train_and_evaluate(self) -> tuple[Result, list[Any]]:
        """Trains to `train_steps`, scoring each checkpoint that it saves under no name.

        Returns:
            The last result, and where TensorFlow has its exports an empty list.
        """
        fit, scorer, results = self._fit(), self._scorer(None), dict[str, Any]()
        self._require_repeatable()

        def score_new() -> None:
            results.update(scorer.score_all(scorer.pending()))

        monitors = [] if self._frequency == 0 else [_Monitor(score_new, self._frequency or 1)]
        fit(input_fn=self._train_input_fn, max_steps=self.train_steps, monitors=monitors)
        if monitors:
            score_new()
        latest = self._latest("saved")
        return results.get(latest.path if latest else "") or self._evaluate_latest(
            None, "saved"
        ), []

    def continuous_train_and_eval(
        self, continuous_eval_predicate_fn: Predicate | None = None
    ) -> tuple[Result | None, list[Any]]:
        """Trains and evaluates in turns, under the name "one_pass", until `train_steps`.

        The predicate is as for `continuous_eval`, and the return as for `train_and_evaluate`.
        """
        fit, goes_on = self._fit(), _asker(continuous_eval_predicate_fn)
        self._require_repeatable()
        stride = self._stride or (max(1, self.train_steps // 10) if self.train_steps else 1000)
        latest = self._latest()
        step = 0 if latest is None else latest.global_step
        result: Result | None = None
        while goes_on(result, latest.path if result and latest else None):
            steps = min(stride, self.train_steps - step) if self.train_steps else stride
            if steps <= 0:
                return result or self._evaluate_latest("one_pass"), []
            fit(input_fn=self._train_input_fn, steps=steps, monitors=[])
            result, latest = self._evaluate_latest("one_pass", "saved"), self._latest("saved")
            if result.get("global_step", step + steps) <= step:
                raise RuntimeError(f"fit saved no checkpoint after step {step}")
            step = result.get("global_step", step + steps)
        return result, []

    def _require_repeatable(self) -> None:
        require_repeatable(self._arguments["input_fn"])
        require_file_for_each_step(self._arguments["hooks"])

    def _fit(self) -> Callable[..., object]:
        fit: Callable[..., object] | None = getattr(self.estimator, "fit", None)
        if fit is None:
            raise ValueError("training needs an estimator that is also Trainable")
        return fit

    def _scorer(self, name: str | None) -> CheckpointScorer:
        data = {"input_fn": self._arguments["input_fn"]}
        hooks = self._arguments["hooks"]
        return CheckpointScorer(self.estimator, name, self.eval_metrics, self._steps, hooks, data)

    def _latest(self, by: str | None = None) -> checkpoints.Checkpoint | None:
        folder = self.estimator.model_dir
        return None if folder is None else checkpoints.latest(folder, by)

    def _evaluate_latest(self, name: str | None, by: str | None = None) -> Result:
        latest = self._latest(by)
        if latest and (result := self._scorer(name).score(latest)) is not None:
            return result
        return self.estimator.evaluate(
            metrics=self.eval_metrics,
            steps=self._steps,
            name=name,
            checkpoint_path=None,
            **self._arguments,
        )

    def _follow(
        self,
        scorer: CheckpointScorer,
        goes_on: Callable[..., object],
        throttle: float,
        patience: float,
        only_once: bool,
    ) -> None:
        result: Result | None = None
        path: str | None = None
        before: set[checkpoints.Checkpoint] = set()
        # The folder is listed again only once these are done, which keeps the time linear.
        ready: deque[checkpoints.Checkpoint] = deque()
        news_at, round_at = time.monotonic(), -math.inf
        if not checkpoints.find(scorer.model_dir):
            logger().info("waiting: %s", checkpoints.absence(scorer.model_dir))
        while goes_on(result, path):
            if not ready:
                scorer.history.mend_events()
                pending = scorer.pending()
                # A format that cannot be checked counts as whole once it has stopped changing.
                for each in pending:
                    if not (each.is_verified or each in before):
                        break
                    ready.append(each)
            if ready:
                checkpoint = ready.popleft()
                result = scorer.score_or_skip(checkpoint) or {}
                path, news_at = checkpoint.path if result else path, time.monotonic()
                continue
            is_finished = scorer.last_step() >= (self.train_steps or math.inf)
            if not pending and (is_finished or time.monotonic() - news_at >= patience):
                return
            if result == {} or not only_once or pending:
                wait = throttle if pending else round_at + throttle - time.monotonic()
                left = news_at + patience - time.monotonic()
                time.sleep(max(0.1 if pending else 0.001, min(wait, left)))
            before, round_at, result = set(pending), time.monotonic(), {}
            if not (only_once or pending) and scorer.present:
                latest = checkpoints.last_saved(scorer.present)
                result, path = scorer.score(latest) or {}, latest.path
