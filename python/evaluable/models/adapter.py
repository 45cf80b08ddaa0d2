"""Any fitted model as a function from features to named outputs."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from evaluable.data import tables
from evaluable.metrics.accumulator import Accumulator
from evaluable.metrics.measure import KINDS
from evaluable.models import inspection, outputs, pytorch
from evaluable.models.learner import Learner, warn_of_unseen_classes


class Adapter:
    """A fitted estimator, a trained `Learner`, a PyTorch module or a callable.

    Attributes:
        task_type: "classif" or "regr" for an estimator that says so, and otherwise `None`.
        classes: A classifier's labels.
        positive: The positive class of the task that a learner was trained on.
        runner: What calls a module.
    """

    def __init__(self, model: Any, device: Any = None, withheld: Collection[Any] = ()) -> None:
        """`withheld` are features, such as weights, that reach only a model that names them."""
        self.task_type: str | None = None
        self.classes: list[Any] | None = None
        self.positive: Any = None
        known = getattr(model, "classes_", None)
        if isinstance(model, Learner):
            learner, model = model, model._require_model()
            self.task_type, known = learner._trained_as, learner._classes
            self.positive = learner._positive
            if learner._offset_keyword:
                raise ValueError(f"{learner.id} needs an offset; use its predict(task)")
        self.runner = pytorch.Runner(model, device, withheld) if pytorch.is_module(model) else None
        self.is_estimator = not (self.runner or isinstance(model, type)) and hasattr(
            model, "predict"
        )
        if device is not None and self.is_estimator:
            raise ValueError("device= is for PyTorch modules and callables, not for an estimator")
        self._device = device
        self._withheld = [
            key for key in withheld if key not in getattr(model, "feature_names_in_", ())
        ]
        if not self.is_estimator and (not callable(model) or isinstance(model, type)):
            raise TypeError(f"the model must be a fitted estimator or a callable, not {model!r}")
        self._model = model
        if self.is_estimator:
            self.task_type = self.task_type or inspection.task_type_of(model)
            self._is_multilabel = (isinstance(known, list) and np.ndim(known[0]) > 0) or bool(
                getattr(model, "multilabel_", False)
            )
            if known is not None and self.task_type != "regr" and not self._is_multilabel:
                self.task_type, self.classes = "classif", np.asarray(known).tolist()

    def classes_with(self, labels: Any) -> list[Any] | None:
        """A classifier's classes, and any others that the truth holds, if that is known."""
        if self.classes is None or labels is None:
            return self.classes
        finder = Accumulator("accuracy")
        finder.update(labels, labels)
        unseen = sorted(set(finder.classes) - set(self.classes))
        if unseen and isinstance(unseen[0], str) != isinstance(self.classes[0], str):
            raise ValueError(
                f"y holds {unseen[0]!r}, but the model's classes are {self.classes[:10]}"
            )
        warn_of_unseen_classes(unseen, "the model's training rows")
        return sorted(self.classes + unseen) if unseen else self.classes

    def function(
        self, wanted: Collection[str], classes: Iterable[Any] | None
    ) -> Callable[..., Any]:
        """Gives a dict of outputs, or one array. A classifier is asked only for those `wanted`."""
        if not self.is_estimator:
            plain = (
                self._model
                if self._device is None
                else pytorch.on_device(self._model, self._device)
            )
            return self.runner or plain
        predict = self._of_estimator(wanted, classes)
        names = getattr(self._model, "feature_names_in_", None)
        if not self._withheld and names is None:
            return predict

        def prepared(features: Any, **feed: Any) -> Any:
            if names is not None and isinstance(features, dict):
                import pandas

                features = pandas.DataFrame(features)
            return predict(
                tables.without(features, self._withheld) if self._withheld else features, **feed
            )

        return prepared

    def _of_estimator(
        self, wanted: Collection[str], classes: Iterable[Any] | None
    ) -> Callable[..., Any]:
        if self._is_multilabel:
            return lambda features: outputs.multilabel_outputs(self._model, features, wanted)
        if self.classes is None:
            return self._model.predict  # type: ignore[no-any-return]
        model, columns = self._model, np.array(self.classes if classes is None else list(classes))
        own = np.array(self.classes)

        def predict(features: Any, **feed: Any) -> Any:
            if feed:
                raise TypeError("feed_fn needs a callable model; a classifier takes no keywords")
            return outputs.classifier_outputs(model, features, own, columns, wanted)

        return predict


def named_outputs(output: Any, bare_kind: str) -> dict[str, Any]:
    """The outputs of one call by kind."""
    if not isinstance(output, Mapping):
        return {bare_kind: output}
    named = {kind: output[kind] for kind in KINDS if output.get(kind) is not None}
    if not named:
        raise ValueError(f"the model's outputs {list(output)} include none of {list(KINDS)}")
    return named
