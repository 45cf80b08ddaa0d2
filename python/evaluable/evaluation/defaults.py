"""The metrics of `metrics=None`, which follow from what the model gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evaluable.data.columns import as_array, as_column
from evaluable.evaluation.selection import floats_in
from evaluable.metrics.measure import Measure, msr

# What PyTorch's losses take for padding.
_PADDING = -100
_REGRESSION = {"loss": "mse", "mse": "mse", "mae": "mae", "r2": "r2"}


def _is_regression(labels: Any, response: Any) -> bool:
    floats = floats_in(labels, "y")
    return floats_in(response, "response") is not None or (
        floats is not None and bool((floats % 1 > 0).any())
    )


def default_metrics(
    labels: Any, outputs: Mapping[Any, Any], task_type: str | None
) -> tuple[Mapping[str, str | Measure], set[str]]:
    """The metrics by key, and the keys of those that read each cell of a matrix as a row."""
    kind = next((kind for kind in ("prob", "logits", "score") if kind in outputs), None)
    if kind is None:
        if task_type == "regr" or (
            task_type is None and _is_regression(labels, outputs["response"])
        ):
            return _REGRESSION, set()
        return {"loss": "zero_one_loss", "accuracy": "accuracy"}, set()
    if kind == "score" and "response" not in outputs:
        return {"loss": "hinge_loss", "roc_auc": "roc_auc"}, set()
    names = {"loss": "zero_one_loss" if kind == "score" else "log_loss", "accuracy": "accuracy"}
    shape, truth = np.shape(as_column(outputs[kind], kind)), as_column(labels, "y")  # type: ignore[arg-type]
    cells = truth.shape if isinstance(truth, np.ndarray) else (len(truth),)
    if len(shape) > max(2, len(cells)):
        return {key: msr(name, ignore=_PADDING) for key, name in names.items()}, set()
    if len(cells) == 2 and cells[1] > 1:
        if task_type is None and (as_array(truth).sum(axis=1) == 1).all():
            raise ValueError(
                "each row of the labels sums to 1, so they could be one-hot or multilabel; pass "
                "y.argmax(axis=1) for one class in each row, or else name the metrics"
            )
        return names | {"hamming_loss": "hamming_loss"}, {"loss"} if kind != "score" else set()
    return names | ({"roc_auc": "roc_auc"} if shape[1:] in ((), (1,), (2,)) else {}), set()
