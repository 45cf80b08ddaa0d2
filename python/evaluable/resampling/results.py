"""Loads a saved result of either class. Older pickles find both classes in this module too."""

from evaluable.resampling.benchmark_result import BenchmarkResult
from evaluable.resampling.resample_result import ResampleResult
from evaluable.results import saving
from evaluable.storage.files import PathLike

__all__ = ["BenchmarkResult", "ResampleResult", "load"]


def load(path: PathLike, *, trusted: bool = False) -> ResampleResult | BenchmarkResult:
    """Reads a result that `save` wrote.

    Args:
        path: The folder.
        trusted: Whether to unpickle the models, the learners' estimators, and any objects in
            `data_extra` that have no plain form. Unpickling can run any code, so trust only
            folders whose origin you know. Otherwise these objects are replaced by placeholders.

    Returns:
        A result of the class that was saved. Its tasks have every role, but no features.

    Raises:
        FileNotFoundError: The folder holds no saved result.
        ImportError: PyArrow is not installed.
        ValueError: The files are damaged, or were written in a newer format.

    Example:
        >>> import evaluable as ev
        >>> rr = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 3, seed=1)
        >>> rr.save("result")
        >>> ev.load("result").score().equals(rr.score())
        True
    """
    saved = saving.read(path, trusted)
    results = [ResampleResult(table) for table in saved.tables]
    return BenchmarkResult(results) if saved.is_benchmark else results[0]
