"""Fast, exact model evaluation: streaming metrics, `evaluate` and `resample`."""

from evaluable import metrics
from evaluable._core import UndefinedMetricWarning, __version__
from evaluable.data.datasets import tsk
from evaluable.data.task import Task
from evaluable.evaluation.evaluable import Evaluable, OutOfRangeError
from evaluable.evaluation.evaluator import Evaluator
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

__all__ = [
    "Accumulator",
    "CallbackResample",
    "ContextResample",
    "Evaluable",
    "Evaluator",
    "Learner",
    "Measure",
    "OutOfRangeError",
    "Partition",
    "Prediction",
    "ResampleResult",
    "Resampling",
    "Task",
    "UndefinedMetricWarning",
    "__version__",
    "callback_resample",
    "lrn",
    "metrics",
    "msr",
    "partition",
    "resample",
    "rsmp",
    "tsk",
]
