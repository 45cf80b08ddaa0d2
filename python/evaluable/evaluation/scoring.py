"""Settles what to compute once the first batch shows what the model gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evaluable.data.columns import as_column
from evaluable.metrics.accumulator import Accumulator
from evaluable.metrics.measure import KINDS, PythonMeasure, as_measures
from evaluable.models.adapter import Adapter, named_outputs

_REGRESSION = {"loss": "mse", "mse": "mse", "mae": "mae", "r2": "r2"}


def _holds_floats(values: Any, name: str) -> bool:
    column = as_column(values, name)
    return isinstance(column, np.ndarray) and column.dtype.kind == "f"


def _holds_fractions(values: Any, name: str) -> bool:
    column = as_column(values, name)
    return (
        isinstance(column, np.ndarray) and column.dtype.kind == "f" and bool((column % 1 > 0).any())
    )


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
        self.accumulator: Accumulator | None = None
        self.classes = classes
        if classes is None and model.classes and not self._is_plainly_regression():
            self.classes = model.classes_with(labels)
        self._model, self._output, self._labels = model, output, labels
        self._positive = model.positive if positive is None else positive

    def prepare(self, labels: Any, output: Any) -> tuple[Any, int]:
        """What takes the batches, and the position in `KINDS` of an output that is not a dict."""
        if self.measures == []:
            return None, 0
        if labels is None:
            raise ValueError("metrics need labels: pass y, or metrics={} to only run the model")
        bare_kind = self._output or "response"
        is_named = self._output or self._model.task_type or isinstance(output, Mapping)
        if (
            not is_named
            and not self._takes_any_floats()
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
        accumulator = self.accumulator = Accumulator(measures, self.classes, self._positive)

        def update(*arguments: Any) -> None:
            accumulator.update(*arguments[:-1], query=arguments[-1])

        return update if accumulator._custom else accumulator._native, KINDS.index(bare_kind)

    def _is_plainly_regression(self) -> bool:
        return self.measures is not None and all(m._is_of_values() for m in self.measures)

    def _takes_any_floats(self) -> bool:
        """A metric written in Python that names no kind gets the output as it is."""
        return self.measures is not None and all(
            m._is_of_values() or (isinstance(m, PythonMeasure) and not m.predict_type)
            for m in self.measures
        )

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
        defaults = {"loss": "hinge_loss"}
        if outputs.keys() != {"score"}:
            loss = "log_loss" if outputs.keys() & {"prob", "logits"} else "zero_one_loss"
            defaults = {"loss": loss, "accuracy": "accuracy"}
        kind = next(kind for kind in KINDS[1:] if kind in outputs)
        if "accuracy" not in defaults or getattr(as_column(outputs[kind], kind), "shape", ())[
            1:
        ] in (
            (),
            (1,),
            (2,),
        ):
            defaults["roc_auc"] = "roc_auc"
        return defaults
