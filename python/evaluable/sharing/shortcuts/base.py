"""The base classes of shortcuts, and the stand-ins that they return."""

from collections.abc import Callable, Hashable, Mapping
from functools import cache
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from evaluable.libraries.base import Estimator, name_of
from evaluable.sharing.estimator_keys import key_of
from evaluable.sharing.side_effects import Recorder
from evaluable.sharing.stages import Inputs, PredictedRows, Stage, private_copy

# Takes another unfitted estimator, and returns its fitted model or a stand-in without fitting it.
# Returns `None` if the result would not be exact.
type Serve = Callable[[Estimator], Any]
type PredictMethod = Callable[[PredictedRows], NDArray[Any]]
PREDICT_METHODS = ("predict", "predict_proba", "decision_function")


class Declined(Exception):
    """The rows do not suit a shortcut, so the step is fitted in the ordinary way."""


class StandIn:
    """Predicts `PredictedRows` exactly as a fitted estimator would. The user never sees one."""

    def __init__(self, classes: NDArray[Any] | None, **methods: PredictMethod) -> None:
        vars(self).update(methods)
        if classes is not None:
            self.classes_ = classes

    @classmethod
    def of_probabilities(
        cls, classes: NDArray[Any], predict_proba: PredictMethod, **more: PredictMethod
    ) -> StandIn:
        """Returns a classifier that predicts the first of its most probable classes."""
        cached = cache(predict_proba)
        return cls(
            classes,
            predict=lambda rows: classes[cached(rows).argmax(axis=1)],
            predict_proba=cached,
            **more,
        )

    @classmethod
    def calling(cls, fitted: Estimator, **keywords: Any) -> StandIn:
        """Returns a stand-in that calls the methods of `fitted` with these extra keywords."""

        def method(name: str) -> PredictMethod:
            return lambda rows: getattr(fitted, name)(private_copy(rows.features), **keywords)

        methods = {name: method(name) for name in PREDICT_METHODS if hasattr(fitted, name)}
        return cls(getattr(fitted, "classes_", None), **methods)


def is_count(value: object) -> bool:
    """Returns whether the value is a positive integer."""
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


def names(text: str) -> frozenset[str]:
    """Returns the names in a text that separates them by spaces."""
    return frozenset(text.split())


def require_one_target(inputs: Inputs) -> None:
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
    """Returns the name of a setting that is neither `known` nor at its default, or else ""."""
    defaults, attributes = _defaults_of(type(estimator))
    for name, value in params.items():
        if name not in known and key_of(value) != defaults.get(name):
            return name
    # An extra attribute may be a request for metadata, or a callback.
    return min(vars(estimator).keys() - attributes - params.keys(), default="")


class Shortcut:
    """One way to share work between fits, for some classes of one package.

    Attributes:
        name: What it shares, as `BenchmarkResult.fits` shows it.
        package: The package that defines the classes.
        classes: The names of the classes. Their subclasses are not covered.
        varied: The parameters that may differ between the candidates that one fit serves. By
            default the first is a count, and a fit with a larger count serves the smaller ones.
        known: Other parameters that may have any value. A parameter that is not listed in `varied`,
            `known` or `allowed` must be at its default.
        allowed: Parameters that may have only the listed values.
        gives_real_models: Whether it can return estimators that equal separately fitted ones.
        is_for_first_steps: Whether it implements `fit_first` instead of `fit`.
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
        """Returns why the shortcut may not be exact for this estimator, or "" if it is exact."""
        params = estimator.get_params(deep=False)
        name = (
            unknown_setting(estimator, params, self.known | {*self.varied, *self.allowed})
            or self._disallowed_parameter(params)
            or self.unsuitable_parameter(params)
        )
        return f"no shortcut is known for {name_of(estimator)} with this {name}" if name else ""

    def _disallowed_parameter(self, params: Mapping[str, Any]) -> str:
        for name, values in self.allowed.items():
            if name in params and key_of(params[name]) not in map(key_of, values):
                return name
        return ""

    def unsuitable_parameter(self, params: Mapping[str, Any]) -> str:
        """Returns the name of a parameter whose value rules the shortcut out, or else ""."""
        return "" if is_count(params[self.varied[0]]) else self.varied[0]

    def size(self, estimator: Estimator) -> float:
        """Returns a size such as the number of trees. The largest candidate is fitted first."""
        return int(getattr(estimator, self.varied[0]))

    def keys(self, estimator: Estimator) -> tuple[Hashable, ...]:
        """Returns the keys of the estimator's work, the most widely shared first.

        One fit serves the candidates that agree in all keys.
        """
        params = estimator.get_params(deep=False)
        fixed = sorted(item for item in params.items() if item[0] not in self.varied)
        return ((type(estimator), key_of(fixed)),)

    def absorbs(self, step: Estimator) -> bool:
        """Returns whether the shortcut also does the work of `step`, if that precedes its own."""
        return False

    def fit(self, estimator: Estimator, inputs: Inputs) -> tuple[Any, Serve]:
        """Returns the fitted last step, and a function that serves candidates with the same keys.

        Raises:
            Declined: If the rows do not suit the shortcut. The estimator must still be unfitted.
        """
        raise NotImplementedError

    def fit_first(self, step: Estimator, inputs: Inputs, recorder: Recorder) -> Stage:
        """Fits a pipeline's first step and returns the stage after it, or raises `Declined`."""
        raise NotImplementedError


class TruncatedEnsemble(Shortcut):
    """A shortcut for an ensemble whose first members do not depend on how many follow."""

    name = "trees"
    varied: ClassVar[tuple[str, ...]] = ("n_estimators",)

    def fit(self, estimator: Estimator, inputs: Inputs) -> tuple[Any, Serve]:
        fitted = self.fit_largest(estimator, inputs)
        largest = self.size(estimator)

        def serve(other: Estimator) -> Any:
            count = int(self.size(other))
            return self.truncated(fitted, count, inputs) if count <= largest else None

        return serve(estimator), serve

    def fit_largest(self, estimator: Estimator, inputs: Inputs) -> Any:
        """Fits the largest ensemble, and returns what `truncated` needs of it."""
        inputs.fit(estimator)
        return estimator

    def truncated(self, fitted: Any, count: int, inputs: Inputs) -> Any:
        """Returns the ensemble of the first `count` members, or `None` if it would not be exact."""
        raise NotImplementedError


class BinnedTrees(TruncatedEnsemble):
    """A shortcut for a booster that bins its features.

    Candidates that agree in `bin_parameters` also share the binned rows.
    """

    bin_parameters: ClassVar[frozenset[str]]

    def key_of_bins(self, estimator: Estimator) -> Hashable:
        params = estimator.get_params()
        return type(estimator), key_of([params.get(name) for name in sorted(self.bin_parameters)])

    def keys(self, estimator: Estimator) -> tuple[Hashable, ...]:
        return self.key_of_bins(estimator), *super().keys(estimator)
