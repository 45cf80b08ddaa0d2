"""scikit-learn's scorers: what its tools expect of a scorer, and how to adapt one to a task.

A scorer's metric, sign and keywords are private attributes, yet `TunedThresholdClassifierCV` reads
them from any scorer. Only this module uses those private names.
"""

import copy
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable.libraries.base import Estimator
from evaluable.libraries.scikit_learn import routing
from evaluable.libraries.scikit_learn.estimators import rebuilds_its_scorer

# Called as `scorer(estimator, X, y)`, and perhaps with `sample_weight`.
ScorerFunction = Callable[..., Any]


class LabelMetric(NamedTuple):
    """A scorer's metric of `(y_true, y_pred)`, for tuning a threshold."""

    function: Callable[..., float]
    sign: int
    keywords: dict[str, Any]


class BaseScorer:
    """The base of our scorers, with the attributes that scikit-learn's tools look for."""

    def label_metric(self) -> LabelMetric:
        raise NotImplementedError

    def takes_weights(self) -> bool:
        raise NotImplementedError

    def with_positive(self, positive: Any) -> Any:
        """Returns a scorer for this positive class, unless this scorer already has one."""
        return self

    def get_metadata_routing(self) -> Any:
        return routing.request_for(self, score=["sample_weight"] if self.takes_weights() else [])

    def _accept_sample_weight(self) -> bool:
        return self.takes_weights()

    @property
    def _score_func(self) -> Callable[..., float]:
        return self.label_metric().function

    @property
    def _sign(self) -> int:
        return self.label_metric().sign

    @property
    def _kwargs(self) -> dict[str, Any]:
        return self.label_metric().keywords


def _metric_of(scorer: Any) -> LabelMetric:
    return LabelMetric(scorer._score_func, scorer._sign, scorer._kwargs)  # noqa: SLF001


def _is_from_make_scorer(scorer: object) -> bool:
    return type(scorer).__module__.startswith("sklearn.") and hasattr(scorer, "_score_func")


def takes_weights(scorer: ScorerFunction) -> bool:
    if isinstance(scorer, BaseScorer):
        return scorer.takes_weights()
    function = _metric_of(scorer).function if _is_from_make_scorer(scorer) else scorer
    return "sample_weight" in inspect.signature(function).parameters


def is_given_weights(scorer: Any) -> bool:
    """Returns whether a search without routing passes its `sample_weight` on to this scorer."""
    if hasattr(scorer, "_accept_sample_weight"):
        return bool(scorer._accept_sample_weight())  # noqa: SLF001
    return takes_weights(scorer)


def map_scorers(scoring: Any, change: Callable[[ScorerFunction], ScorerFunction]) -> Any:
    """Applies `change` to each scorer in any form of `scoring=`.

    Returns `scoring` itself if no scorer was changed.
    """
    from sklearn.metrics import get_scorer, get_scorer_names

    if isinstance(scoring, list | tuple | set | dict):
        named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
        changed = {name: map_scorers(each, change) for name, each in named.items()}
        return scoring if all(changed[name] is named[name] for name in named) else changed
    # Not every name is a scorer's: histogram boosting also takes "loss".
    if not (callable(scoring) or scoring in get_scorer_names()):
        return scoring
    scorer = get_scorer(scoring)
    changed_scorer = change(scorer)
    return scoring if changed_scorer is scorer else changed_scorer


def with_positive(scorer: Any, positive: Any) -> Any:
    """Returns a scorer for this positive class, or the same scorer if it needs none or has one."""
    if isinstance(scorer, BaseScorer):
        return scorer.with_positive(positive)
    if not _is_from_make_scorer(scorer):
        return scorer
    function, _, keywords = _metric_of(scorer)
    if "pos_label" in keywords or "pos_label" not in inspect.signature(function).parameters:
        return scorer
    if keywords.get("average", "binary") != "binary":
        return scorer
    twin = copy.copy(scorer)
    twin._kwargs = keywords | {"pos_label": positive}  # noqa: SLF001
    return twin


def own_score(estimator: Estimator, X: Any, y: Any, sample_weight: Any = None) -> Any:
    """Scores with the estimator's `score` method, which is what `scoring=None` means."""
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    return estimator.score(X, y, **weights)


def unweighted_score(estimator: Estimator, X: Any, y: Any) -> Any:
    """Scores with the estimator's `score` method, which the user has exempted from weights."""
    return estimator.score(X, y)


class _Relabelled:
    """Presents a classifier that was fitted to class numbers as if it knew the labels."""

    def __init__(self, estimator: Estimator, labels: NDArray[Any]) -> None:
        self._estimator = estimator
        self._labels = labels
        self._order = np.argsort(labels)
        self.classes_ = labels[self._order]

    def predict(self, X: Any) -> Any:
        return self._labels[np.asarray(self._estimator.predict(X), np.intp)]

    def score(self, X: Any, y: Any, **metadata: Any) -> Any:
        return self._estimator.score(X, self._order[self.classes_.searchsorted(y)], **metadata)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._estimator, name)
        if name not in ("predict_proba", "predict_log_proba", "decision_function"):
            return found

        def in_label_order(X: Any) -> Any:
            values = found(X)
            if values.ndim == 2:
                return values[:, self._order]
            return values if self._order[0] == 0 else -values

        in_label_order.__name__ = name
        return in_label_order


class InnerScorer(BaseScorer):
    """Wraps a scorer inside a learner, so that it gets the weights and sees the task's labels.

    Attributes:
        labels: The label that each class number stands for. It is set if the estimator may have
            been fitted to class numbers, by this library or by an ensemble around it.
        is_numbered: Whether the estimator is certain to have been fitted to class numbers.
    """

    def __init__(
        self,
        scorer: ScorerFunction,
        owner: Estimator,
        labels: NDArray[Any] | None = None,
        is_numbered: bool = False,
    ) -> None:
        self.scorer = scorer
        self.labels = labels
        self.is_numbered = is_numbered
        # If the owner built a new scorer from the metric, it would lose the weights and labels.
        self._hides_metric = rebuilds_its_scorer(owner)

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
        if self.labels is not None and np.array_equal(
            getattr(estimator, "classes_", ()), np.arange(len(self.labels))
        ):
            estimator = _Relabelled(estimator, self.labels)
            y = self._labels_of(y)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        with routing.enabled(False):
            return self.scorer(estimator, X, y, **weights)

    def takes_weights(self) -> bool:
        return takes_weights(self.scorer) and not routing.declines_weights(self.scorer, "score")

    def label_metric(self) -> LabelMetric:
        if self._hides_metric:
            raise AttributeError("this scorer's metric can be used only through the scorer")
        metric = _metric_of(self.scorer)
        if not self.is_numbered:
            return metric
        assert self.labels is not None
        positive = metric.keywords.get("pos_label")
        number = 1 if positive is None else self.labels.tolist().index(positive)
        return LabelMetric(self._of_numbers, metric.sign, {"pos_label": number})

    def _of_numbers(self, y_true: Any, y_pred: Any, pos_label: int, **metadata: Any) -> float:
        function, _, keywords = _metric_of(self.scorer)
        return function(self._labels_of(y_true), self._labels_of(y_pred), **keywords, **metadata)

    def _labels_of(self, numbers: Any) -> Any:
        assert self.labels is not None
        return self.labels[np.asarray(numbers, np.intp)]

    def __repr__(self) -> str:
        return repr(self.scorer)


def release(fitted: Estimator) -> None:
    """Unwraps a fitted estimator's scorers where possible, so it unpickles without evaluable."""

    def plain(scorer: ScorerFunction) -> Any:
        from sklearn.metrics import check_scoring

        while isinstance(scorer, InnerScorer) and not scorer.is_numbered:
            scorer = scorer.scorer
        is_default = scorer in (own_score, unweighted_score)
        return check_scoring(fitted.estimator) if is_default else scorer

    for name in ("scoring", "scorer_"):
        if getattr(fitted, "__dict__", {}).get(name) is not None:
            setattr(fitted, name, map_scorers(getattr(fitted, name), plain))
