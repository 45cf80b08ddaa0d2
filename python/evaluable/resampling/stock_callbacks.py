"""The registry of callbacks, and the built-in ones."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any

from evaluable._checks import one_of
from evaluable.storage.saving import save_checkpoint
from evaluable.trials.callbacks import CallbackResample, callback_resample
from evaluable.trials.context import ContextResample

Source = CallbackResample | Callable[[], CallbackResample]


class CallbackRegistry(dict[str, Source]):
    """A dict of callbacks, or of functions that make one. `clbk` looks its keys up here."""

    def add(self, key: str, source: Source) -> None:
        """Registers a callback, or a function that makes one, under a key.

        Args:
            key: The key to pass to `clbk`.
            source: The callback, or a function without arguments that returns one.
        """
        self[key] = source


def _extract(callback: CallbackResample, context: ContextResample) -> None:
    """Adds the dict `state.fun(learner)` to `data_extra`, unless training failed."""
    if context.learner.model is not None:
        context.data_extra = callback.state.fun(context.learner)


def _predict_holdout(callback: CallbackResample, context: ContextResample) -> None:
    """Puts the prediction for `state.task` in `data_extra["prediction_holdout"]`."""
    context.data_extra = {"prediction_holdout": context.learner.predict(callback.state.task)}


def _save(callback: CallbackResample, context: ContextResample) -> None:
    """Saves the model in `state.model_dir`, with the iteration as its step.

    A benchmark has a folder inside it for each result. `data_extra["checkpoint"]` is the path.
    """
    folder = callback.state.model_dir
    if context.result_name is not None:
        folder = os.path.join(folder, re.sub(r"[^\w.=-]+", "_", context.result_name)[:60])
    if context.learner.model is not None:
        context.data_extra = {
            "checkpoint": save_checkpoint(folder, context.learner, context.iteration)
        }


mlr_callbacks = CallbackRegistry(
    model_extractor=lambda: callback_resample(
        "model_extractor", "Extracts from each model", on_resample_end=_extract
    ),
    holdout_task=lambda: callback_resample(
        "holdout_task", "Predicts a holdout task", on_resample_before_predict=_predict_holdout
    ),
    checkpoint=lambda: callback_resample("checkpoint", "Saves each model", on_resample_end=_save),
)


def clbk(key: str, **state: Any) -> CallbackResample:
    """Makes a callback from the registry `mlr_callbacks`.

    These keys are built in:

    - "model_extractor" needs `fun`, and adds the dict `fun(learner)` to `data_extra`.
    - "holdout_task" needs `task`, and puts its prediction in `data_extra["prediction_holdout"]`.
    - "checkpoint" needs `model_dir`, and saves each iteration's model there.

    Args:
        key: The callback's key in the registry. mlr3's prefix "mlr3." is accepted.
        **state: Values to put in the callback's `state`.

    Returns:
        A new callback with its own state.

    Raises:
        TypeError: The registry's entry is neither a callback nor a function that makes one.
        ValueError: The key is unknown.

    Example:
        >>> import evaluable as ev
        >>> depth = ev.clbk("model_extractor", fun=lambda learner: {"n": learner.model.get_depth()})
        >>> tree = ev.lrn("classif.rpart", maxdepth=2)
        >>> ev.resample(ev.tsk("iris"), tree, 3, depth, seed=1).data_extra
        [{'n': 2}, {'n': 2}, {'n': 2}]
    """
    key = key if key in mlr_callbacks else key.removeprefix("mlr3.")
    source = mlr_callbacks[one_of(key, mlr_callbacks, "callback")]
    made = source if isinstance(source, CallbackResample) or not callable(source) else source()
    if not isinstance(made, CallbackResample):
        raise TypeError(f"mlr_callbacks[{key!r}] must be a callback, or a function that makes one")
    callback = made.with_own_state()
    vars(callback.state).update(state)
    return callback


def clbks(keys: Iterable[str]) -> list[CallbackResample]:
    """Makes several callbacks from the registry `mlr_callbacks`.

    Args:
        keys: The callbacks' keys in the registry.

    Returns:
        A new callback for each key. Set any values that it needs in its `state`.

    Raises:
        ValueError: A key is unknown.

    Example:
        >>> import evaluable as ev
        >>> [callback.id for callback in ev.clbks(["model_extractor", "checkpoint"])]
        ['model_extractor', 'checkpoint']
    """
    return [clbk(key) for key in keys]
