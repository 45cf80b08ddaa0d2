"""Settles what to compute once the first batch shows what the model gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evaluable import _core
from evaluable.data.columns import as_column
from evaluable.metrics.measure import Measure, as_measures, msr
from evaluable.models.adapter import KINDS, Adapter, named_outputs
from evaluable.models.learner import warn_of_unseen_classes

_REGRESSION = {"loss": "mse", "mse": "mse", "mae": "mae", "r2": "r2"}


def _holds_floats(values: Any, name: str) -> bool:
    column = as_column(values, name)
    return isinstance(column, np.ndarray) and column.dtype.kind == "f"


def _holds_fractions(values: Any, name: str) -> bool:
    column = as_column(values, name)
    return (
        isinstance(column, np.ndarray) and column.dtype.kind == "f" and bool((column % 1 > 0).any())
    )


def _with_unseen(classes: list[Any], labels: Any) -> list[Any]:
    """A classifier's classes, and any others that the truth holds."""
    if labels is None:
        return classes
    finder = _core.Accumulator([msr("accuracy")._native], None, None)
    finder.update(labels, labels, None, None, None, None)
    unseen = sorted(set(finder.classes) - set(classes))
    if unseen and isinstance(unseen[0], str) != isinstance(classes[0], str):
        raise ValueError(f"y holds {unseen[0]!r}, but the model's classes are {classes[:10]}")
    warn_of_unseen_classes(unseen, "the model's training rows")
    return sorted(classes + unseen) if unseen else classes


class Scoring:
    """The metrics of one call of `evaluate`."""

    def __init__(
        self,
        model: Adapter,
        metrics: Any,
        output: str | None,
        classes: list[Any] | None,
        positive: Any,
        labels: Any,
    ) -> None:
        """`labels` are those of all rows, where they are known beforehand."""
        self.measures = None if metrics is None else as_measures(metrics)
        if any(measure.id == "global_step" for measure in self.measures or ()):
            raise ValueError("no metric may be called 'global_step'")
        self.wanted = set(KINDS) if self.measures is None else {m._reads() for m in self.measures}
        self.accumulator: _core.Accumulator | None = None
        self.classes = classes
        if classes is None and model.classes and not self._is_plainly_regression():
            self.classes = _with_unseen(model.classes, labels)
        self._model, self._output, self._labels = model, output, labels
        self._positive = model.positive if positive is None else positive

    def prepare(self, labels: Any, output: Any) -> tuple[_core.Accumulator | None, int]:
        """The accumulator, and the position in `KINDS` of an output that is not a dict."""
        if self.measures == []:
            return None, 0
        if labels is None:
            raise ValueError("metrics need labels: pass y, or metrics={} to only run the model")
        bare_kind = self._output or "response"
        is_named = self._output or self._model.task_type or isinstance(output, Mapping)
        if (
            not is_named
            and not self._is_plainly_regression()
            and _holds_floats(output, "the model's output")
        ):
            raise ValueError(
                "the model returns floats, which could be values, probabilities or logits; say "
                "which with output='response', 'prob', 'logits' or 'score'"
            )
        outputs = named_outputs(output, bare_kind)
        measures = self.measures or as_measures(
            self._defaults(labels if self._labels is None else self._labels, outputs)
        )
        self.accumulator = _core.Accumulator(
            [m._native for m in measures], self.classes, self._positive
        )
        return self.accumulator, KINDS.index(bare_kind)

    def _is_plainly_regression(self) -> bool:
        return self.measures is not None and all(map(_is_of_values, self.measures))

    def _defaults(self, labels: Any, outputs: dict[str, Any]) -> dict[str, str]:
        if set(outputs) == {"response"}:
            guessed = _holds_floats(outputs["response"], "response") or _holds_fractions(
                labels, "y"
            )
            task_type = self._model.task_type or (
                "regr" if guessed and not self.classes else "classif"
            )
            return (
                _REGRESSION
                if task_type == "regr"
                else {"loss": "zero_one_loss", "accuracy": "accuracy"}
            )
        defaults = {}
        if outputs.keys() != {"score"}:
            loss = "log_loss" if outputs.keys() & {"prob", "logits"} else "zero_one_loss"
            defaults = {"loss": loss, "accuracy": "accuracy"}
        kind = next(kind for kind in KINDS[1:] if kind in outputs)
        if not defaults or getattr(as_column(outputs[kind], kind), "shape", ())[1:] in (
            (),
            (1,),
            (2,),
        ):
            defaults["roc_auc"] = "roc_auc"
        return defaults


def _is_of_values(measure: Measure) -> bool:
    return bool(measure._native.declaration["inputs"] == "values")
