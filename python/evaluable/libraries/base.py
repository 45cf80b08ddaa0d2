"""`Library`: the questions about an estimator that depend on which library it comes from."""

import inspect
import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from evaluable._errors import SetupError


class Estimator(Protocol):
    """A scikit-learn style estimator. Anything beyond `fit` is looked up before it is used."""

    def fit(self, X: Any, y: Any, /, *arguments: Any, **keywords: Any) -> Any: ...

    def __getattr__(self, name: str) -> Any: ...

    def __setattr__(self, name: str, value: Any) -> None: ...


class Sample(NamedTuple):
    """The rows that an estimator is fitted to.

    Attributes:
        row_ids: The ids of the rows in the task, or `None` if unknown, as after oversampling.
    """

    features: Any
    target: Any
    weights: NDArray[np.float64] | None = None
    row_ids: NDArray[np.int64] | None = None


def fit_parameters(estimator: Estimator) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(estimator.fit).parameters


def name_of(estimator: object) -> str:
    return type(estimator).__name__


def package_of(value: object) -> str:
    """Returns the top-level package that defines the value's own class."""
    return type(value).__module__.partition(".")[0]


class Library:
    """Answers questions about a library's estimators. Each known library has a subclass.

    The defaults are right for any estimator that follows scikit-learn's conventions.

    Attributes:
        needs_class_numbers: Whether the library's classifiers take only the labels 0 to K - 1.
        has_default_seed: Whether `random_state=None` stands for a fixed seed.
    """

    needs_class_numbers = False
    has_default_seed = False

    def keeps_to_its_seed(self, estimator: Estimator) -> bool:
        """Returns whether the estimator, once seeded, is known to use no global generator."""
        return False

    def seeds_the_process(self, estimator: Estimator) -> bool:
        """Returns whether a fit seeds a native generator that the whole process shares."""
        return False

    def cells_worth_threads(self, estimator: Estimator) -> float:
        """Returns the number of feature values from which a fit runs mostly without the GIL."""
        return math.inf

    def is_trivial(self, estimator: Estimator) -> bool:
        """Returns whether a fit costs less than sending it to another process."""
        return False

    def make_clonable(self, estimator: Estimator) -> None:
        """Changes the estimator in place, if needed, so that scikit-learn's `clone` can copy it."""

    def lacks_seed(self, estimator: Estimator) -> bool:
        """Returns whether the estimator has a `random_state` that is unset."""
        return getattr(estimator, "random_state", 0) is None

    def ignores_seed(self, estimator: Estimator) -> bool:
        """Returns whether the estimator, as configured, is known to draw no random numbers."""
        return False

    def limit_threads(self, estimator: Estimator, threads: int) -> None:
        """Lowers the estimator's number of threads to at most `threads`, in place."""
        jobs = getattr(estimator, "n_jobs", None)
        if jobs is not None and not 0 < jobs <= threads:
            estimator.n_jobs = threads

    def default_scoring(self, estimator: Estimator) -> str | None:
        """Returns the name of the scikit-learn scorer that equals `estimator.score`, if known."""
        return None

    def count_targets(self, fitted: Estimator) -> int:
        """Returns a classifier's number of targets, for libraries whose `classes_` hide it."""
        return 1

    def takes_validation(self, estimator: Estimator) -> bool:
        """Returns whether the estimator's `fit` takes validation rows."""
        return not fit_parameters(estimator).keys().isdisjoint(("X_val", "eval_set"))

    def prepare_validation(
        self, estimator: Estimator, train: Sample, valid: Sample, params: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Prepares the estimator to stop early on `valid`, and returns extra keywords for `fit`."""
        if "X_val" in fit_parameters(estimator):
            keywords = {"X_val": valid.features, "y_val": valid.target}
            return keywords | weights_keyword(estimator, "sample_weight_val", valid.weights)
        weights = None if valid.weights is None else [valid.weights]
        keywords = {"eval_set": [(valid.features, valid.target)]}
        return keywords | weights_keyword(estimator, "eval_sample_weight", weights)

    def validation_scores(self, fitted: Estimator) -> dict[str, float] | None:
        """Returns the estimator's own scores on the validation rows, by metric, if it has any."""
        history = list(getattr(fitted, "validation_score_", ()))
        score = getattr(fitted, "best_score_", history[-1] if history else None)
        return None if score is None else {"score": score}

    def best_iteration(self, fitted: Estimator) -> int | None:
        """Returns the iteration that early stopping chose, if the estimator reports one."""
        names = ("best_iteration_", "best_iteration", "n_iter_")
        return next((getattr(fitted, name) for name in names if hasattr(fitted, name)), None)


def weights_keyword(estimator: Estimator, keyword: str, weights: Any) -> dict[str, Any]:
    """Returns `{keyword: weights}` for the validation rows, or nothing if they have no weights."""
    if weights is None:
        return {}
    if keyword not in fit_parameters(estimator):
        raise SetupError(
            f"the validation rows have weights, but {name_of(estimator)}.fit takes no {keyword}; "
            "pass use_weights='score' to weight only the scores"
        )
    return {keyword: weights}
