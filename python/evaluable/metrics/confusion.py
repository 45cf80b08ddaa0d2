"""Confusion matrices as data frames with labelled rows and columns."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from evaluable import _core
from evaluable.metrics.undefined import warn_undefined

if TYPE_CHECKING:
    import pandas


def as_labelled_frame(matrix: NDArray[Any], labels: Iterable[Any]) -> "pandas.DataFrame":
    """Returns a confusion matrix with rows named "truth" and columns named "response"."""
    import pandas

    labels = list(labels)
    # A negative class that has not occurred has the label `None`, which pandas would make a float.
    index = pandas.Index(labels, dtype=object if None in labels else None)
    return pandas.DataFrame(matrix, index.rename("truth"), index.rename("response"))


def confusion_frame(
    name: str, data: tuple[Any, ...], stated: tuple[Any, ...], parameters: dict[str, Any]
) -> "pandas.DataFrame":
    """Returns the result of `confusion_matrix(..., as_frame=True)`.

    The arguments are those of `_core.score`, except that the parameters have their names.
    """
    y_true, response, prob, logits, score, weights = data
    if sum(each is not None for each in (response, prob, logits, score)) != 1:
        raise TypeError(f"{name}() takes exactly one kind of prediction")
    # Unlike `_core.score`, an accumulator can say afterwards which classes it found.
    measure = _core.Measure(name, parameters, None)
    accumulator = _core.Accumulator([measure], stated, None)
    accumulator.add_all((y_true, response, prob, logits, score, weights, None), [])
    return frame_of(accumulator, measure, stacklevel=5)


def frame_of(
    accumulator: _core.Accumulator, measure: _core.Measure, stacklevel: int
) -> "pandas.DataFrame":
    """Returns the labelled result of one of an accumulator's confusion matrices."""
    values, reasons = accumulator.result()
    if measure.id in reasons:
        warn_undefined({measure.id: reasons[measure.id]}, stacklevel)
    labels = measure.parameters.get("labels") or accumulator.classes
    return as_labelled_frame(values[measure.id], labels)
