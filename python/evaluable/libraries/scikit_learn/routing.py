"""scikit-learn's metadata routing, and a way to intercept the fits that a wrapper starts.

A wrapper, such as a search, clones and fits its members itself. To get weights or groups to them,
each member's class is swapped for a subclass while the wrapper is fitted. That subclass asks the
wrapper for the metadata, and passes each call of `fit` to a handler. This also works for members
from libraries that have no routing.
"""

import inspect
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, wraps
from typing import Any, Protocol

from evaluable.libraries.base import Estimator
from evaluable.libraries.scikit_learn.estimators import current_config, using_config

_MARK = "intercepted_by_evaluable"


class FitHandler(Hashable, Protocol):
    """Runs an intercepted `fit` or `fit_transform`, while the estimator has its original class."""

    def __call__(
        self, estimator: Estimator, method: str, X: Any, y: Any, metadata: dict[str, Any], /
    ) -> Any: ...


def is_enabled() -> bool:
    return bool(current_config().get("enable_metadata_routing"))


@contextmanager
def enabled(is_on: bool) -> Iterator[None]:
    """Turns metadata routing on or off for the length of the block."""
    with using_config({} if is_on == is_enabled() else {"enable_metadata_routing": is_on}):
        yield


def request_for(owner: object, **names_by_method: Collection[str]) -> Any:
    """Returns a request for this metadata, in the form that `get_metadata_routing` returns."""
    from sklearn.utils.metadata_routing import MetadataRequest

    request = MetadataRequest(owner=type(owner).__name__)
    for method, names in names_by_method.items():
        for name in names:
            getattr(request, method).add_request(param=name, alias=True)
    return request


def _routing_of(value: object) -> Any:
    from sklearn.utils.metadata_routing import get_routing_for_object

    # With routing off, this call never returns for a `RidgeCV`.
    with enabled(True):
        try:
            return get_routing_for_object(value)
        except NotImplementedError:
            return get_routing_for_object(None)


def is_router(estimator: Estimator) -> bool:
    """Returns whether the estimator can route metadata to its members, if they have routing."""
    from sklearn.utils.metadata_routing import MetadataRouter

    return isinstance(_routing_of(estimator), MetadataRouter)


def declines_weights(value: object, method: str) -> bool:
    """Returns whether the user has withheld weights from a method with `set_<method>_request`."""
    # The public routing cannot answer this, since a step that takes callbacks is a router too.
    own = getattr(value, "__dict__", {}).get("_metadata_request")
    requests = getattr(getattr(own, method, None), "requests", {})
    return requests.get("sample_weight") not in (None, True)


def requested(estimator: Estimator, names: Collection[str]) -> set[str]:
    """Returns the names among `names` that the user's requests route to the estimator's `fit`."""
    return set(_routing_of(estimator).consumes("fit", names))


def params_by_step(pipeline: Estimator, params: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Returns the keywords of a pipeline's `fit`, grouped by the name of the step they are for."""
    by_step: dict[str, dict[str, Any]] = {name: {} for name, _ in pipeline.steps}
    for key, value in params.items():
        if is_enabled():
            steps = [name for name, step in pipeline.steps if requested(step, [key])]
            own_key = key
        else:
            step, _, own_key = key.partition("__")
            steps = [step] if own_key and step in by_step else []
        if not steps:
            raise ValueError(f"no step of the pipeline takes the fit parameter {key!r}")
        for step in steps:
            by_step[step][own_key] = value
    return by_step


def transform_inputs(pipeline: Estimator, step: Estimator, later: Iterable[dict[str, Any]]) -> None:
    """Transforms the `later` steps' keywords that `transform_input` names, in place."""
    for keywords in later if is_enabled() else ():
        for name in keywords.keys() & set(pipeline.transform_input or ()):
            rows = keywords[name]
            is_several = isinstance(rows, tuple)
            keywords[name] = (
                tuple(map(step.transform, rows)) if is_several else step.transform(rows)
            )


def _with_keywords_of(original: Any, replacement: Any) -> inspect.Signature:
    """Returns the replacement's signature, extended by the original's optional keywords.

    Wrappers inspect a member's signature to decide what to pass to it.
    """
    *named, rest = inspect.signature(replacement).parameters.values()
    taken = {each.name for each in named}
    keywords = [
        each.replace(kind=each.KEYWORD_ONLY)
        for each in inspect.signature(original).parameters.values()
        if each.default is not each.empty and each.name not in taken
    ]
    return inspect.Signature([*named, *keywords, rest])


@contextmanager
def _as_its_own_class(estimator: Estimator) -> Iterator[None]:
    intercepting = type(estimator)
    release(estimator)
    try:
        yield
    finally:
        estimator.__class__ = intercepting


@lru_cache(256)
def _intercepting_class(
    base: Any, methods: tuple[str, ...], names: frozenset[str], handler: FitHandler
) -> type:
    """Returns a subclass that requests the metadata `names`, and passes fits to `handler`."""

    def intercepted(method: str) -> Any:
        def call(self: Any, X: Any, y: Any = None, sample_weight: Any = None, **rest: Any) -> Any:
            with _as_its_own_class(self):
                return handler(self, method, X, y, rest | {"sample_weight": sample_weight})

        call.__signature__ = _with_keywords_of(getattr(base, method), call)  # type: ignore[attr-defined]
        return call

    def score(self: Any, *arguments: Any, **keywords: Any) -> Any:
        # A pipeline's `score` looks up the pipeline's routing, and must not find the subclass's.
        with _as_its_own_class(self), enabled(False):
            return self.score(*arguments, **keywords)

    subclass = type(base)(base.__name__, (base,), {"__module__": __name__, _MARK: True})
    # The methods are set afterwards, since scikit-learn wraps those that a class is created with.
    for method in methods:
        setattr(subclass, method, intercepted(method))
    if hasattr(base, "score"):
        subclass.score = wraps(base.score)(score)
    subclass.get_metadata_routing = lambda self: request_for(self, fit=names)
    return subclass  # type: ignore[no-any-return]


def intercept(estimator: Estimator, names: Collection[str], handler: FitHandler) -> None:
    """Makes the estimator and its clones request the metadata `names`, and fit via `handler`."""
    release(estimator)
    methods = tuple(name for name in ("fit", "fit_transform") if hasattr(estimator, name))
    base: Any = type(estimator)
    estimator.__class__ = _intercepting_class(base, methods, frozenset(names), handler)


def release(estimator: Estimator) -> None:
    """Gives an intercepted estimator its original class back."""
    if _MARK in vars(type(estimator)):
        estimator.__class__ = type(estimator).__bases__[0]
