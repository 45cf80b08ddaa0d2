"""What a shortcut declares."""

from collections.abc import Callable, Hashable, Mapping
from functools import cache
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from evaluable.libraries.base import Estimator, name_of
from evaluable.sharing.keys import key_of
from evaluable.sharing.stages import Inputs, PredictedRows, Stage, fresh
from evaluable.sharing.watching import Watcher

# Takes another unfitted estimator, and returns it as fitted, or `None` if it cannot.
type Serve = Callable[[Estimator], Any]
type Answer = Callable[[PredictedRows], NDArray[Any]]
METHODS = ("predict", "predict_proba", "decision_function")


class Declined(Exception):
    """The rows do not suit a shortcut, so the step is fitted in the ordinary way."""


class StandIn:
    """Predicts as a fitted estimator would, from `PredictedRows`. The user never sees one."""

    def __init__(self, classes: NDArray[Any] | None, **methods: Answer) -> None:
        vars(self).update(methods, **{} if classes is None else {"classes_": classes})

    @classmethod
    def of_probabilities(cls, classes: NDArray[Any], answer: Answer, **more: Answer) -> StandIn:
        """Returns a classifier that predicts the first of its most probable classes."""
        remembered = cache(answer)
        return cls(
            classes,
            predict=lambda rows: classes[remembered(rows).argmax(axis=1)],
            predict_proba=remembered,
            **more,
        )

    @classmethod
    def calling(cls, fitted: Estimator, **keywords: Any) -> StandIn:
        """Returns a fitted estimator whose methods all get these keywords."""

        def answer(name: str) -> Answer:
            return lambda rows: getattr(fitted, name)(fresh(rows.features), **keywords)

        methods = {name: answer(name) for name in METHODS if hasattr(fitted, name)}
        return cls(getattr(fitted, "classes_", None), **methods)


def is_count(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def one_target(inputs: Inputs) -> None:
    """Raises `Declined` unless each row has one target."""
    split = inputs.stage.split
    if np.ndim(split.splits.target_of(split.train[:1])) != 1:
        raise Declined("there is not exactly one target")


@cache
def _defaults_of(kind: type) -> tuple[dict[str, Hashable], set[str]]:
    """Returns the key of each parameter's default, and the attributes of a new estimator."""
    default = kind()
    keys = {name: key_of(value) for name, value in default.get_params(deep=False).items()}
    return keys, {*vars(default), "kwargs", "__sklearn_clone__"}


def unknown_setting(estimator: Estimator, params: Mapping[str, Any], known: frozenset[str]) -> str:
    """Returns a parameter or setting that is not at its default and not known, if there is one."""
    defaults, attributes = _defaults_of(type(estimator))
    for name, value in params.items():
        if name not in known and key_of(value) != defaults.get(name):
            return name
    # Such as a request for metadata, or a callback.
    return min(vars(estimator).keys() - attributes - params.keys(), default="")


class Shortcut:
    """One way to share work, for exactly these classes of one package.

    Attributes:
        name: What it shares, as `BenchmarkResult.fits` says.
        varied: The parameters in which the candidates that one fit serves may differ. The first is
            a count, of which the larger can serve the smaller.
        known: The other parameters under which it is exact. Any else must be at its default.
        allowed: Of the known parameters, those for which only some values are.
        gives_real_models: Whether what it returns is an estimator like a separately fitted one.
        is_for_first_steps: Whether it has `fit_first`, in place of `fit`.
    """

    name: ClassVar[str]
    package: ClassVar[str] = "sklearn"
    classes: ClassVar[frozenset[str]]
    varied: ClassVar[tuple[str, ...]]
    known: ClassVar[frozenset[str]]
    allowed: ClassVar[Mapping[str, tuple[Any, ...]]] = {}
    gives_real_models: ClassVar[bool] = False
    is_for_first_steps: ClassVar[bool] = False

    def obstacle(self, estimator: Estimator) -> str:
        """Returns why it is not known to be exact for this estimator, or nothing if it is."""
        params = estimator.get_params(deep=False)
        name = unknown_setting(estimator, params, self.known | {*self.varied, *self.allowed})
        for each, values in self.allowed.items():
            if each in params and key_of(params[each]) not in map(key_of, values):
                name = name or each
        name = name or self.unsuitable_parameter(params)
        return name and f"no shortcut is known for {name_of(estimator)} with this {name}"

    def unsuitable_parameter(self, params: Mapping[str, Any]) -> str:
        """Returns the name of one whose value rules it out, if there is one."""
        return "" if is_count(params[self.varied[0]]) else self.varied[0]

    def size(self, estimator: Estimator) -> float:
        return int(getattr(estimator, self.varied[0]))

    def keys(self, estimator: Estimator) -> tuple[Hashable, ...]:
        """Returns the keys of its work, the most widely shared first. One fit serves the last."""
        params = estimator.get_params(deep=False)
        fixed = sorted(item for item in params.items() if item[0] not in self.varied)
        return ((type(estimator), key_of(fixed)),)

    def absorbs(self, step: Estimator) -> bool:
        """Returns whether it does the work of this step too, if that comes just before its own."""
        return False

    def fit(self, estimator: Estimator, inputs: Inputs) -> tuple[Any, Serve]:
        """Returns the last step as fitted, and a function that serves others of the same keys.

        Raises:
            Declined: The rows do not suit it. The estimator is still unfitted.
        """
        raise NotImplementedError

    def fit_first(self, step: Estimator, inputs: Inputs, watcher: Watcher) -> Stage:
        """Returns the stage after a first step, or raises `Declined`."""
        raise NotImplementedError


class FirstMembers(Shortcut):
    """For an ensemble whose first members do not depend on how many follow."""

    name = "trees"
    varied: ClassVar[tuple[str, ...]] = ("n_estimators",)

    def fit(self, estimator: Estimator, inputs: Inputs) -> tuple[Any, Serve]:
        fitted, most = self.fit_whole(estimator, inputs), self.size(estimator)

        def serve(other: Estimator) -> Any:
            count = int(self.size(other))
            return self.first(fitted, count, inputs) if count <= most else None

        return serve(estimator), serve

    def fit_whole(self, estimator: Estimator, inputs: Inputs) -> Any:
        inputs.fit(estimator)
        return estimator

    def first(self, fitted: Any, count: int, inputs: Inputs) -> Any:
        """Returns the ensemble of the first `count` members, or `None` if that is not known."""
        raise NotImplementedError


class BinnedTrees(FirstMembers):
    """For a booster whose binned rows serve all candidates that agree in `of_bins`."""

    of_bins: ClassVar[frozenset[str]]

    def key_of_bins(self, estimator: Estimator) -> Hashable:
        params = estimator.get_params()
        return type(estimator), key_of([params.get(name) for name in sorted(self.of_bins)])

    def keys(self, estimator: Estimator) -> tuple[Hashable, ...]:
        return self.key_of_bins(estimator), *super().keys(estimator)
