"""Which parameters of a metric written in Python take the labels, predictions and weights."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

from evaluable.libraries.scikit_learn.metrics import prediction_kind

_LABELS = {"label", "labels", "target", "targets", "truth", "y_true"}
_KIND_OF_NAME = dict.fromkeys(("prob", "probabilities", "probs", "y_prob", "y_proba"), "prob")
_KIND_OF_NAME |= {"logit": "logits", "logits": "logits", "y_score": "score"}
_PREDICTIONS = {"pred", "prediction", "predictions", "preds", "y_pred", *_KIND_OF_NAME}
_WEIGHTS = ("sample_weight", "weights", "weight")


class Signature:
    """The labels come first, unless the names of the first two parameters say otherwise.

    Attributes:
        takes_labels: A function of one argument gets the predictions, unless it names the labels.
        weights: The keyword for weights, if there is one.
        kind: The kind of prediction that a parameter's name asks for, if any.
    """

    def __init__(self, function: Callable[..., Any], bound: Collection[str]) -> None:
        """`bound` are the keywords that the caller has set."""
        bound = {*bound, *getattr(function, "keywords", ())}
        try:
            every = [
                p for p in inspect.signature(function).parameters.values() if p.name not in bound
            ]
        except ValueError:
            every = [inspect.Parameter("data", inspect.Parameter.VAR_POSITIONAL)]
        names, kinds = [p.name for p in every], {p.kind for p in every}
        any_keyword = "sample_weight" if inspect.Parameter.VAR_KEYWORD in kinds else None
        self.weights = next((name for name in _WEIGHTS if name in names), any_keyword)
        data = [
            p
            for p in every
            if p.name not in _WEIGHTS and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        ][:2]
        is_open = inspect.Parameter.VAR_POSITIONAL in kinds and len(data) < 2
        names = [p.name for p in data]
        if len(names) == 2 and any(group.issuperset(names) for group in (_LABELS, _PREDICTIONS)):
            raise ValueError(f"the metric's parameters {names[0]!r} and {names[1]!r} mean the same")
        # 0 stands for the labels and 1 for the predictions.
        if len(names) == 1 and not is_open:
            self._order: tuple[int, ...] = (int(names[0] not in _LABELS),)
        else:
            is_swapped = _PREDICTIONS.intersection(names[:1]) or _LABELS.intersection(names[1:])
            self._order = (1, 0) if is_swapped else (0, 1)
        by_position = is_open or any(p.kind is p.POSITIONAL_ONLY for p in data)
        self._names = [] if by_position else names
        named = next(filter(None, map(_KIND_OF_NAME.get, names)), None)
        self.kind = prediction_kind(function) or named
        self.takes_labels = 0 in self._order

    def call(
        self,
        function: Callable[..., Any],
        truth: Any,
        predicted: Any,
        weights: Any,
        keywords: dict[str, Any],
    ) -> Any:
        data = [(truth, predicted)[at] for at in self._order]
        if weights is not None and self.weights:
            keywords = keywords | {self.weights: weights}
        if not self._names:
            return function(*data, **keywords)
        return function(**dict(zip(self._names, data, strict=True)), **keywords)
