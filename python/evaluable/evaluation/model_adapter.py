"""Any fitted model as a function from features to named outputs."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from evaluable.data import tables
from evaluable.data.columns import as_column
from evaluable.evaluation.batches import picked
from evaluable.learners.learner import Learner
from evaluable.libraries import pytorch
from evaluable.models.fitted import FittedModel


class ModelAdapter:
    """A fitted estimator, a trained `Learner`, a PyTorch module or a callable.

    Each call gives the model its own copy of the features, which it may change.

    Attributes:
        task_type: "classif" or "regr" for an estimator that says so, and otherwise `None`.
        has_classes: Whether it is a classifier with one target.
        is_multilabel: Whether it says that it predicts several labels for each row.
        positive: The positive class of the task that a learner was trained on.
        runner: What calls a module.
    """

    def __init__(
        self,
        model: Any,
        device: Any = None,
        withheld: Collection[Any] = (),
        feature_key: Any = None,
    ) -> None:
        """`withheld` are features, such as weights, that reach only a model that names them.

        With `feature_key`, the model gets only that feature.
        """
        self._feature_key = feature_key
        self._fitted: FittedModel | None = None
        self.runner = pytorch.Runner(model, device, withheld) if pytorch.is_module(model) else None
        if isinstance(model, Learner):
            self._fitted = model.require_fitted()
            if self._fitted.offset_keyword:
                raise ValueError(f"{model.id} needs an offset; use its predict(task)")
            model = self._fitted.estimator
        elif isinstance(model, type) or not (callable(model) or hasattr(model, "predict")):
            raise TypeError(f"the model must be a fitted estimator or a callable, not {model!r}")
        elif self.runner is None and hasattr(model, "predict"):
            self._fitted = FittedModel.of(model)
        fitted = self._fitted
        if device is not None and fitted is not None:
            raise ValueError("device= is for PyTorch modules and callables, not for an estimator")
        self._model, self._device = model, device
        self._names = getattr(model, "feature_names_in_", None)
        self._withheld = [key for key in withheld if self._names is None or key not in self._names]
        self.is_estimator = fitted is not None
        self.task_type = None if fitted is None else fitted.task_type
        self.has_classes = fitted is not None and fitted.labels is not None
        self.is_multilabel = any(each and each.is_multilabel for each in (fitted, self.runner))
        self.positive = None if fitted is None else fitted.positive

    def classes_with(self, labels: Any, ignored: Collection[Any]) -> list[Any] | None:
        """Returns a classifier's classes, and any others that `labels` hold, but the `ignored`."""
        assert self._fitted is not None
        truth = None if labels is None else as_column(labels, "y")
        is_matrix = isinstance(truth, np.ndarray) and truth.shape[1:] not in ((), (1,))
        return self._fitted.classes_with(None if is_matrix else truth, ignored)

    def function(
        self, wanted: Collection[str], classes: Iterable[Any] | None
    ) -> Callable[..., Any]:
        """Returns a function that gives a dict of outputs, or one array.

        A classifier is asked only for those `wanted`, with a column for each of `classes`.
        """
        fitted, copied, key = self._fitted, tables.copied, self._feature_key
        if fitted is None:
            call = self.runner or self._model
            if self.runner is None and self._device is not None:
                call = pytorch.on_device(call, self._device)
            return lambda features, **feed: call(copied(picked(features, key)), **feed)
        columns = None if classes is None or not self.has_classes else np.array(list(classes))

        def predict(features: Any, **feed: Any) -> Any:
            features = picked(features, key)
            if self._names is not None and isinstance(features, dict):
                import pandas

                features = pandas.DataFrame(features)
            if self._withheld:
                features = tables.without(features, self._withheld)
            if fitted.trained_on is not None and fitted.reference_rows is None:
                features = fitted.trained_columns_of(features)
            if not (self.has_classes or fitted.is_multilabel):
                return fitted.estimator.predict(copied(features), **feed)
            if feed:
                raise TypeError("feed_fn needs a callable model; a classifier takes no keywords")
            return fitted.outputs(copied(features), wanted, columns)

        return predict
