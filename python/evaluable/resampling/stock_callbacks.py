"""The registry of callbacks, and those that it starts with."""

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
    """Callbacks, or functions that make one, by key. Add your own for `clbk` to find."""

    def add(self, key: str, source: Source) -> None:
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
    """A new callback from `mlr_callbacks`, with these values in its state.

    "model_extractor" needs `fun`, "holdout_task" needs `task`, and "checkpoint" `model_dir`.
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
    """A new callback for each key."""
    return [clbk(key) for key in keys]
