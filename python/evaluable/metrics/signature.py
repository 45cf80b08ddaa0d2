"""Finds the parameters through which a metric written in Python takes its data."""

from collections.abc import Callable, Collection
from inspect import Parameter, signature
from typing import Any

from evaluable.libraries.scikit_learn.metrics import prediction_kind

_LABELS = {"label", "labels", "target", "targets", "truth", "y_true"}
_KIND_OF_NAME = dict.fromkeys(("prob", "probabilities", "probs", "y_prob", "y_proba"), "prob")
_KIND_OF_NAME |= {"logit": "logits", "logits": "logits", "y_score": "score"}
_PREDICTIONS = {"pred", "prediction", "predictions", "preds", "y_pred", *_KIND_OF_NAME}
_WEIGHTS = ("sample_weight", "weights", "weight")
# The positions of the truth and the predictions in `Signature.call`.
_TRUTH, _PREDICTED = 0, 1


def _free_parameters(function: Callable[..., Any], bound: Collection[str]) -> list[Parameter]:
    """Returns the function's parameters, except those that `bound` or a partial has set."""
    bound = {*bound, *getattr(function, "keywords", ())}
    try:
        parameters = signature(function).parameters
    except ValueError:
        # Some functions written in C have no signature.
        return [Parameter("data", Parameter.VAR_POSITIONAL)]
    return [each for name, each in parameters.items() if name not in bound]


class Signature:
    """How to call a metric written in Python.

    The true labels come first, unless the names of the first two parameters say otherwise. A
    function of one argument gets the predictions, unless the argument's name asks for the labels.

    Attributes:
        takes_labels: Whether the function takes the true labels.
        weights: The keyword that takes the weights, if there is one.
        kind: The kind of prediction that the function or a parameter's name asks for, if any.
    """

    def __init__(self, function: Callable[..., Any], bound: Collection[str]) -> None:
        """Inspects `function`, whose keywords in `bound` the user has already set."""
        parameters = _free_parameters(function, bound)
        all_names = {each.name for each in parameters}
        kinds = {each.kind for each in parameters}
        fallback = "sample_weight" if Parameter.VAR_KEYWORD in kinds else None
        self.weights = next((name for name in _WEIGHTS if name in all_names), fallback)

        variadic = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        data = [it for it in parameters if it.name not in _WEIGHTS and it.kind not in variadic][:2]
        names = [each.name for each in data]
        if len(names) == 2 and any(group.issuperset(names) for group in (_LABELS, _PREDICTIONS)):
            raise ValueError(
                f"the metric's parameters {names[0]!r} and {names[1]!r} mean the same; call them "
                "y_true and y_pred"
            )
        uses_star_args = Parameter.VAR_POSITIONAL in kinds and len(data) < 2
        self._order: tuple[int, ...] = (_TRUTH, _PREDICTED)
        if len(names) == 1 and not uses_star_args:
            self._order = (_TRUTH,) if names[0] in _LABELS else (_PREDICTED,)
        elif _PREDICTIONS.intersection(names[:1]) or _LABELS.intersection(names[1:]):
            self._order = (_PREDICTED, _TRUTH)
        by_position = uses_star_args or any(it.kind is Parameter.POSITIONAL_ONLY for it in data)
        self._names = [] if by_position else names
        kind_by_name = next((_KIND_OF_NAME[name] for name in names if name in _KIND_OF_NAME), None)
        self.kind = prediction_kind(function) or kind_by_name
        self.takes_labels = _TRUTH in self._order

    def call(
        self,
        function: Callable[..., Any],
        truth: Any,
        predicted: Any,
        weights: Any,
        keywords: dict[str, Any],
    ) -> Any:
        """Calls `function` with the data in the places that it expects, and returns the result."""
        data = [(truth, predicted)[at] for at in self._order]
        if weights is not None and self.weights:
            keywords = keywords | {self.weights: weights}
        if not self._names:
            return function(*data, **keywords)
        return function(**dict(zip(self._names, data, strict=True)), **keywords)
