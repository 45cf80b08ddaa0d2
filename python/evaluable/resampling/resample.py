"""Trains and tests a learner on every split of a task."""

from collections.abc import Iterable
from typing import Any

from evaluable.data.task import Task
from evaluable.resampling.launch import Callbacks, Options, launch
from evaluable.resampling.resample_result import ResampleResult
from evaluable.storage.files import PathLike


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
    timeout: float | None = None,
    store: PathLike | None = None,
    progress: bool | None = None,
    use_weights: str = "both",
    predict_sets: str | Iterable[str] | None = None,
    share: bool = True,
) -> ResampleResult:
    """Trains and tests a learner on every split of a task. None of the three is changed.

    Args:
        task: The data.
        learner: A learner from `lrn`, or any scikit-learn style estimator, pipeline or search.
        resampling: The splits: from `rsmp`, a number of folds, a scikit-learn splitter, or pairs of
            positions.
        callbacks: One callback or several, which run in order within each stage.
        seed: Fixes the splits, every unset `random_state`, and what learners draw from global
            generators. `None` draws one; see `result.seed`.
        store_models: Keep each fitted model in `result.learners`.
        n_jobs: The number of workers, or -1 for one on each core. `None` is all that a named
            backend has. Otherwise it is one, unless threads are known to help and none of your
            own code runs.
        backend: "auto", "threads", "processes", a `concurrent.futures.Executor` or a Dask client.
        fallback: The learner that predicts an iteration whose own fails, or `True` for the
            featureless one. Without it an error stops the run.
        timeout: The seconds after which an iteration is ended, as an error. It needs processes.
        store: A folder that keeps each iteration as it finishes. The same call again computes only
            what is missing.
        progress: Whether to show a bar. By default on long runs, in terminals and notebooks.
        use_weights: Where the task's weights apply: "both", "fit" or "score".
        predict_sets: In place of the learner's: any of "train", "test" and "internal_valid".
        share: Whether work that several fits have in common is done once, with the same results.

    Returns:
        The predictions of every iteration, from which any metric can be computed.

    Raises:
        ValueError: The splits leak, or the learner cannot take the task's weights or groups.
        Exception: Whatever a learner or callback raises, with a note of the iteration and stage.

    Example:
        >>> import evaluable as ev
        >>> result = ev.resample(ev.tsk("iris"), ev.lrn("classif.featureless"), 5, seed=0)
        >>> round(result.aggregate()["accuracy"], 3)
        0.333
    """
    options = Options(
        callbacks,
        seed,
        store_models,
        n_jobs,
        backend,
        fallback,
        timeout,
        store,
        progress,
        use_weights,
        predict_sets,
        share,
    )
    (table,) = launch([(task, learner, resampling)], options, is_benchmark=False)
    return ResampleResult(table)
