"""Fast, exact model evaluation: streaming metrics, `evaluate` and `resample`."""

from evaluable import metrics
from evaluable._core import UndefinedMetricWarning, __version__
from evaluable.data.datasets import tsk
from evaluable.data.task import Task
from evaluable.evaluation.evaluable import Evaluable, OutOfRangeError, Trainable
from evaluable.evaluation.evaluator import Evaluator
from evaluable.evaluation.experiment import Experiment
from evaluable.evaluation.hooks import (
    SessionRunArgs,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from evaluable.evaluation.metric_spec import MetricSpec
from evaluable.evaluation.parquet_hook import ParquetHook
from evaluable.evaluation.stock_hooks import LoggingHook, StopOnNanHook, TimeLimitHook
from evaluable.metrics.accumulator import Accumulator
from evaluable.metrics.measure import Measure, msr
from evaluable.models.learner import Learner
from evaluable.models.prediction import Prediction
from evaluable.models.registry import lrn
from evaluable.resampling.callbacks import CallbackResample, callback_resample
from evaluable.resampling.context import ContextResample
from evaluable.resampling.resample import resample
from evaluable.resampling.result import ResampleResult
from evaluable.resampling.splitters import Partition, Resampling, partition, rsmp
from evaluable.storage.checkpoints import latest_checkpoint, list_checkpoints
from evaluable.storage.history import history
from evaluable.storage.loading import load_checkpoint
from evaluable.storage.saving import save_checkpoint

__all__ = [
    "Accumulator",
    "CallbackResample",
    "ContextResample",
    "Evaluable",
    "Evaluator",
    "Experiment",
    "Learner",
    "LoggingHook",
    "Measure",
    "MetricSpec",
    "OutOfRangeError",
    "ParquetHook",
    "Partition",
    "Prediction",
    "ResampleResult",
    "Resampling",
    "SessionRunArgs",
    "SessionRunContext",
    "SessionRunHook",
    "SessionRunValues",
    "StopOnNanHook",
    "Task",
    "TimeLimitHook",
    "Trainable",
    "UndefinedMetricWarning",
    "__version__",
    "callback_resample",
    "history",
    "latest_checkpoint",
    "list_checkpoints",
    "load_checkpoint",
    "lrn",
    "metrics",
    "msr",
    "partition",
    "resample",
    "rsmp",
    "save_checkpoint",
    "tsk",
]
