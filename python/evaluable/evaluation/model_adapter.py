"""Wraps any fitted model as a function from features to outputs."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np

from evaluable.data import tables
from evaluable.data.columns import as_column
from evaluable.evaluation.batches import model_input
from evaluable.learners.learner import Learner, require_fitted
from evaluable.libraries import pytorch
from evaluable.models.fitted import FittedModel


class ModelAdapter:
    """Calls a fitted estimator, a trained `Learner`, a PyTorch module or a callable alike.

    Each call gives the model its own copy of the features, which the model may change.

    Args:
        model: The model to call.
        device: The PyTorch device for the batches.
        withheld: Features, such as weights, that the model gets only if it names them.
        feature_key: The key of the only feature to pass to the model, or `None` for all.

    Attributes:
        is_estimator: Whether the model is an estimator or a `Learner`.
        task_type: "classif" or "regr" for an estimator that says so, and otherwise `None`.
        has_classes: Whether the model is a classifier with one target.
        is_multilabel: Whether the model says that it predicts several labels for each row.
        positive: The positive class of the task that a learner was trained on.
        runner: The object that calls a PyTorch module, or `None` for any other model.
    """

    def __init__(
        self,
        model: Any,
        device: Any = None,
        withheld: Collection[Any] = (),
        feature_key: Any = None,
    ) -> None:
        self._feature_key = feature_key
        self._fitted: FittedModel | None = None
        self.runner = pytorch.Runner(model, device, withheld) if pytorch.is_module(model) else None
        if isinstance(model, Learner):
            self._fitted = require_fitted(model)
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
        self._model = model
        self._device = device
        self._feature_names = getattr(model, "feature_names_in_", None)
        self._withheld = [
            key for key in withheld if self._feature_names is None or key not in self._feature_names
        ]
        self.is_estimator = fitted is not None
        self.task_type = None if fitted is None else fitted.task_type
        self.has_classes = fitted is not None and fitted.labels is not None
        self.is_multilabel = any(each and each.is_multilabel for each in (fitted, self.runner))
        self.positive = None if fitted is None else fitted.positive

    def classes_with(self, labels: Any, ignored: Collection[Any]) -> list[Any] | None:
        """Returns the classifier's classes, plus any others in `labels` that are not `ignored`."""
        assert self._fitted is not None
        truth = None if labels is None else as_column(labels, "y")
        is_matrix = isinstance(truth, np.ndarray) and truth.shape[1:] not in ((), (1,))
        return self._fitted.classes_with(None if is_matrix else truth, ignored)

    def predict_function(
        self, wanted: Collection[str], classes: Iterable[Any] | None
    ) -> Callable[..., Any]:
        """Returns a function that maps features to a dict of outputs, or to one array.

        A classifier computes only the `wanted` kinds of output, with a column for each class.
        """
        # These are locals because the returned function runs once for each batch.
        fitted = self._fitted
        key = self._feature_key
        copied = tables.copied
        if fitted is None:
            call = self.runner or self._model
            if self.runner is None and self._device is not None:
                call = pytorch.on_device(call, self._device)
            return lambda features, **feed: call(copied(model_input(features, key)), **feed)
        columns = None if classes is None or not self.has_classes else np.array(list(classes))

        def predict(features: Any, **feed: Any) -> Any:
            features = model_input(features, key)
            if self._feature_names is not None and isinstance(features, dict):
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
