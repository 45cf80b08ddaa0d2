"""Trains and tests a learner on every split of a task."""

from collections.abc import Iterable
from typing import Any

from evaluable.data.task import Task
from evaluable.resampling.launch import Callbacks, Options, launch
from evaluable.resampling.result import ResampleResult


def resample(
    task: Task,
    learner: Any,
    resampling: Any,
    callbacks: Callbacks = None,
    *,
    seed: int | None = None,
    store_models: bool = False,
    n_jobs: int | None = None,
    backend: Any = "auto",
    fallback: Any = None,
    progress: bool | None = None,
    use_weights: str = "both",
    predict_sets: str | Iterable[str] | None = None,
) -> ResampleResult:
    """Trains and tests a learner on every split of a task. None of the three is changed.

    Args:
        task: The data.
        learner: A learner from `lrn`, or any scikit-learn style estimator, pipeline or search.
        resampling: The splits: from `rsmp`, a scikit-learn splitter, or pairs of positions.
        callbacks: One callback or several, which run in order within each stage.
        seed: Fixes the splits and every unset `random_state`. `None` draws one; see `result.seed`.
        store_models: Keep each fitted model in `result.learners`.
        n_jobs: The number of threads, or -1 for one on each core. `None` uses every core where
            that is known to help and no callback runs, and otherwise one.
        backend: "auto", or "threads" to use every core unless `n_jobs` says otherwise.
        fallback: The learner that predicts an iteration whose own fails, or `True` for the
            featureless one. Without it an error stops the run.
        progress: Whether to show a bar. By default on long runs, in terminals and notebooks.
        use_weights: Where the task's weights apply: "both", "fit" or "score".
        predict_sets: In place of the learner's: any of "train", "test" and "internal_valid".
    """
    options = Options(
        callbacks,
        seed,
        store_models,
        n_jobs,
        backend,
        fallback,
        progress,
        use_weights,
        predict_sets,
    )
    return launch([(task, learner, resampling)], options, is_benchmark=False)[0]
