"""Fits an estimator. Every fit in the library goes through this module.

Weights, groups, times and validation rows reach every part that takes them, or the fit stops with a
`SetupError` that names the part. A part is the estimator or any estimator nested in it.

A pipeline is fitted here, step by step. Any other wrapper, such as a search or an ensemble, fits
the estimators directly inside it, its members, by itself. Those fits are intercepted and handed
back to this module; see `libraries/scikit_learn/routing.py`.
"""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable._errors import SetupError
from evaluable.data import tables
from evaluable.data.dataset import Dataset
from evaluable.libraries import imbalanced_learn, registry
from evaluable.libraries.base import Estimator, Sample, fit_parameters, name_of
from evaluable.libraries.registry import library_for, parts_of
from evaluable.libraries.scikit_learn import estimators as scikit_learn
from evaluable.libraries.scikit_learn import routing, scorers
from evaluable.models import generators, labels
from evaluable.models.inner_splits import inner_pairs, inner_resampling, takes_groups
from evaluable.models.specification import Specification

_WEIGHTS_REMEDY = "pass use_weights='score' to weight only the scores"
# The keywords under which a wrapper passes the `FitContext` and the row ids on to its members.
_CONTEXT, _ROW_IDS = "evaluable_context", "evaluable_row_ids"


@dataclass(frozen=True)
class FitContext:
    """What the parts of an estimator may need besides their own rows.

    Attributes:
        data: The task, whose roles the inner splits follow, or `None` if there are no inner splits.
        has_groups: Whether the task has groups, or some training rows occur more than once.
        seed: Fixes the inner splits.
        validation: The rows for early stopping, transformed in the same way as the training rows.
        labels: The label that each class number stands for, if a step needs class numbers.
    """

    data: Dataset | None = None
    has_groups: bool = False
    seed: int = 0
    validation: Sample | None = None
    labels: NDArray[Any] | None = None

    @property
    def has_order(self) -> bool:
        return self.data is not None and self.data.roles.order is not None

    @property
    def has_required_roles(self) -> bool:
        """Whether the task has groups or an order, which inner splits must follow.

        Repeated rows, as in a bootstrap, are kept together only where that is possible.
        """
        return self.has_order or (self.data is not None and self.data.roles.group is not None)

    def is_needed_inside(self, wrapper: Estimator) -> bool:
        """Returns whether any part inside the wrapper depends on the task's groups or order."""
        if (self.has_groups or self.has_order) and scikit_learn.searched_values(wrapper, "cv"):
            return True
        return any(map(self.is_needed_by, parts_of(wrapper)[1:]))

    def is_needed_by(self, part: Estimator) -> bool:
        """Returns whether the part's own fit depends on the task's groups or order."""
        if self.data is None:
            return False
        if self.data.roles.group is not None and takes_groups(part):
            return True
        return inner_resampling(part, self.has_groups, self.has_order) is not None


def fit(
    specification: Specification,
    estimator: Estimator,
    sample: Sample,
    params: Mapping[str, Any],
    context: FitContext | None = None,
) -> None:
    """Fits `estimator`, a new copy from the specification, in place. `params` go to its `fit`."""
    with generators.taking_turn() if specification.seeds_the_process else nullcontext():
        if sample.weights is None and context is None:
            _call(estimator, "fit", sample, params)
            return
        # The user's own routing is needed only for their own keywords.
        with routing.enabled(bool(params) and routing.is_enabled()):
            _fit_part(estimator, "fit", sample, dict(params), context or FitContext())


def fit_step(step: Estimator, method: str, sample: Sample, context: FitContext) -> Any:
    """Calls "fit" or "fit_transform" of one pipeline step, and returns the call's result."""
    with routing.enabled(False):
        return _fit_part(step, method, sample, {}, context)


def resample_step(sampler: Estimator, sample: Sample, context: FitContext) -> Sample:
    """Fits a pipeline's sampler to unweighted rows, and returns the resampled rows."""
    _require_no_member_left_out(sampler, sample, context)
    return imbalanced_learn.resampled(sampler, sample, {})


def _call(part: Estimator, method: str, sample: Sample, keywords: Mapping[str, Any]) -> Any:
    """Calls "fit" or "fit_transform", using `fit` and `transform` if the latter is missing."""
    data = (sample.features,) if sample.target is None else (sample.features, sample.target)
    if method == "fit" or hasattr(part, "fit_transform"):
        return getattr(part, method)(*data, **keywords)
    return part.fit(*data, **keywords).transform(sample.features)


def _fit_part(
    part: Estimator, method: str, sample: Sample, params: dict[str, Any], context: FitContext
) -> Any:
    """Calls the part's "fit" or "fit_transform" with all that it needs, and returns the result."""
    if scikit_learn.is_frozen(part):
        return _call(part, method, sample, params)
    if registry.is_walked(part):
        return _fit_steps(part, method, sample, params, context)
    if context.labels is not None:
        sample, params, context = _with_class_numbers(part, sample, params, context)
    if sample.weights is not None and not _wants_weights(part, method):
        sample = sample._replace(weights=None)
    keywords = {} if sample.weights is None else {"sample_weight": sample.weights}
    with ExitStack() as undo:
        if context.is_needed_by(part) and (
            context.has_required_roles or sample.row_ids is not None
        ):
            keywords |= _apply_roles(part, sample, context, undo)
        if context.validation is not None and scikit_learn.delegate_of(part) is None:
            keywords |= _validation_keywords(part, sample, context.validation, params)
            context = replace(context, validation=None)
        has_weighted_scorers = sample.weights is not None and _weight_scorers(part, undo)
        metadata = _intercept_members(part, sample, params, context, undo)
        # Without routing, a wrapper passes on only the weights that its own `fit` names.
        needs_routing = metadata is not None and (
            bool(metadata) or "sample_weight" not in fit_parameters(part)
        )
        if (needs_routing or has_weighted_scorers) and routing.is_router(part):
            undo.enter_context(routing.enabled(True))
        try:
            return _call(part, method, sample, keywords | (metadata or {}) | params)
        except _Refusal as refusal:
            raise SetupError(*refusal.args) from None


def _with_class_numbers(
    step: Estimator, sample: Sample, params: dict[str, Any], context: FitContext
) -> tuple[Sample, dict[str, Any], FitContext]:
    """Returns the arguments for one step, with numbers in place of labels if it needs those."""
    numbering = context.labels
    assert numbering is not None
    validation = context.validation
    if registry.needs_class_numbers(step):
        sample = labels.numbered(sample, numbering)
        params = labels.numbered_keywords(params, numbering)
        validation = None if validation is None else labels.numbered(validation, numbering)
    return sample, params, replace(context, labels=None, validation=validation)


def _fit_steps(
    pipeline: Estimator, method: str, sample: Sample, params: dict[str, Any], context: FitContext
) -> Any:
    """Fits a pipeline as its own method would, keeping weights and row ids with their rows."""
    by_step = routing.params_by_step(pipeline, params)
    # Only the last step is given the validation rows. The earlier steps transform them.
    validation = context.validation
    context = replace(context, validation=None)
    *earlier, (last_name, last) = pipeline.steps
    for at, (name, step) in enumerate(earlier):
        if step is None or step == "passthrough":
            continue
        if imbalanced_learn.is_pipeline(pipeline) and imbalanced_learn.is_sampler(step):
            _require_no_member_left_out(step, sample, context)
            later = [each for _, each in pipeline.steps[at + 1 :] if hasattr(each, "fit")]
            if sample.weights is not None and not any(
                _wants_weights(each, method if each is last else "fit_transform") for each in later
            ):
                sample = sample._replace(weights=None)
            sample = imbalanced_learn.resampled(step, sample, by_step[name])
            continue
        features = _fit_part(step, "fit_transform", sample, by_step[name], context)
        sample = sample._replace(features=features)
        routing.transform_inputs(pipeline, step, list(by_step.values())[at + 1 :])
        if validation is not None:
            features = step.transform(tables.copied(validation.features))
            validation = validation._replace(features=features)
    output = sample.features
    if last is not None and last != "passthrough":
        context = replace(context, validation=validation)
        output = _fit_part(last, method, sample, by_step[last_name], context)
    return pipeline if method == "fit" else output


@contextmanager
def _set_for_fit(part: Estimator, name: str, value: Any) -> Iterator[None]:
    """Sets an attribute of the part for the length of the block."""
    before = getattr(part, name)
    setattr(part, name, value)
    try:
        yield
    finally:
        setattr(part, name, before)


def _takes_weights(part: Estimator) -> bool:
    if not hasattr(part, "fit") or "sample_weight" not in fit_parameters(part):
        return False
    return not routing.declines_weights(part, "fit")


def _wants_weights(part: Estimator, method: str) -> bool:
    """Returns whether the part, or any part inside it, takes weights.

    Raises:
        SetupError: The part predicts but cannot take weights. A transformer may go without them.
    """
    if routing.declines_weights(part, "fit"):
        return False
    if any(map(_takes_weights, parts_of(part))):
        return True
    if method == "fit" and hasattr(type(part), "predict"):
        final = name_of(registry.final_estimator(part))
        raise SetupError(
            f"the task has weights, but {final}.fit takes no sample_weight; {_WEIGHTS_REMEDY}"
        )
    return False


def _apply_roles(
    part: Estimator, sample: Sample, context: FitContext, undo: ExitStack
) -> dict[str, Any]:
    """Sets the part's `cv` to follow the task, and returns `groups=` if its `fit` takes that."""
    assert context.data is not None
    if sample.row_ids is None:
        raise SetupError(
            f"the task's groups or order cannot reach {name_of(part)}, since a sampler before it "
            "makes new rows; put the sampler inside it, or give it a splitter that needs neither"
        )
    if resampling := inner_resampling(part, context.has_groups, context.has_order):
        pairs = inner_pairs(part, resampling, context.data.with_rows(sample.row_ids), context.seed)
        undo.enter_context(_set_for_fit(part, "cv", pairs))
        undo.enter_context(_explaining_inner_splits(part))
    groups = context.data.roles.group
    return {"groups": groups[sample.row_ids]} if groups is not None and takes_groups(part) else {}


@contextmanager
def _explaining_inner_splits(part: Estimator) -> Iterator[None]:
    """Notes on an error of a third-party estimator that its `cv` was replaced."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if not scikit_learn.exact_name(part):
            error.add_note(
                f"the cv of {name_of(part)} was set to a list of (train, test) positions that keep "
                "groups and repeated rows together, and follow the task's order"
            )
        raise


def _validation_keywords(
    part: Estimator, sample: Sample, validation: Sample, params: Mapping[str, Any]
) -> dict[str, Any]:
    library = library_for(part)
    if not library.takes_validation(part):
        raise SetupError(
            f"validate is set, but {name_of(part)}.fit takes no validation rows; leave out "
            "validate=, or add 'internal_valid' to predict_sets to only score those rows"
        )
    fresh = validation._replace(features=tables.copied(validation.features))
    return library.prepare_validation(part, sample, fresh, params)


def _weight_scorers(part: Estimator, undo: ExitStack) -> bool:
    """Makes each scorer of the part ask for the weights, and returns whether it has any."""
    if not hasattr(part, "scoring"):
        return False

    def weighted(scorer: scorers.ScorerFunction) -> scorers.ScorerFunction:
        if not scorers.takes_weights(scorer) and not routing.declines_weights(scorer, "score"):
            raise SetupError(
                f"the task has weights, but the scorer {scorer!r} of {name_of(part)} takes no "
                f"sample_weight; {_WEIGHTS_REMEDY}"
            )
        return scorers.InnerScorer(scorer, part)

    scoring = part.scoring
    if scoring is None and hasattr(part, "estimator"):
        final = registry.final_estimator(part.estimator)
        scoring = library_for(final).default_scoring(final) or scorers.own_score
        if routing.declines_weights(final, "score"):
            undo.enter_context(_set_for_fit(part, "scoring", scorers.unweighted_score))
            return True
        if scoring is scorers.own_score and hasattr(final, "score"):
            weighted(final.score)
    changed = scorers.map_scorers(scoring, weighted)
    undo.enter_context(_set_for_fit(part, "scoring", changed))
    return changed is not scoring


def _members_of(wrapper: Estimator) -> list[Estimator]:
    """Returns the estimators that the wrapper fits to its rows, or to some of them."""
    if scikit_learn.transforms_the_target(wrapper):
        return [] if wrapper.regressor is None else [wrapper.regressor]
    attributes = getattr(wrapper, "__dict__", {})
    attributes = {
        name: value for name, value in attributes.items() if name not in scikit_learn.SEARCH_SPACES
    }
    return [part for part in registry.parts_in(attributes) if hasattr(part, "fit")]


def _require_no_member_left_out(wrapper: Estimator, sample: Sample, context: FitContext) -> None:
    """Raises if a part needs weights, groups or an order that its wrapper cannot pass on."""
    for part in parts_of(wrapper)[1:]:
        if sample.weights is not None and _takes_weights(part):
            raise SetupError(
                f"{name_of(wrapper)} cannot pass the task's weights on to {name_of(part)}; "
                f"{_WEIGHTS_REMEDY}, or turn metadata routing on and exempt that part with "
                "set_fit_request(sample_weight=False)"
            )
        if context.has_required_roles and context.is_needed_by(part):
            raise SetupError(
                f"{name_of(wrapper)} cannot pass the task's groups or order on to {name_of(part)}; "
                "if it is meant to ignore them, give it a splitter, such as cv=KFold(5)"
            )


def _intercept_members(
    wrapper: Estimator, sample: Sample, params: dict[str, Any], context: FitContext, undo: ExitStack
) -> dict[str, Any] | None:
    """Intercepts the fits of the wrapper's members, so that they go through `_fit_part`.

    Returns:
        The keywords, besides weights, that the wrapper must pass on to its members, or `None` if
        nothing needs intercepting.
    """
    members = _members_of(wrapper)
    parameters = fit_parameters(wrapper) if members else {}
    has_weights_parameter = "sample_weight" in parameters
    passes_weights = sample.weights is not None and not scikit_learn.draws_rows_by_weight(wrapper)
    takes_metadata = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    passes_roles = context.has_required_roles or (
        takes_metadata and scikit_learn.exact_name(wrapper)
    )
    passes_context = context.validation is not None or (
        bool(passes_roles) and context.is_needed_inside(wrapper)
    )
    if not members or not (passes_weights or passes_context):
        return None
    if not takes_metadata:
        unreachable = sample._replace(weights=None) if has_weights_parameter else sample
        _require_no_member_left_out(wrapper, unreachable, context)
    sampler = next(filter(imbalanced_learn.is_sampler, members), None)
    if sampler is not None and (passes_context or not has_weights_parameter):
        raise SetupError(
            f"weights and groups cannot follow {name_of(sampler)} inside {name_of(wrapper)}; use "
            "imbalanced-learn's own Pipeline"
        )
    for name, default in scikit_learn.default_members(wrapper).items():
        undo.enter_context(_set_for_fit(wrapper, name, default))
        members.append(default)
    if context.validation is not None and scikit_learn.transforms_the_target(wrapper):
        target = scikit_learn.transformed_target(wrapper, sample, context.validation.target)
        context = replace(context, validation=context.validation._replace(target=target))
    metadata = {_CONTEXT: context, _ROW_IDS: sample.row_ids} if passes_context else {}
    names = [*metadata, "sample_weight"] if passes_weights else list(metadata)
    expected = tuple(name for name in names if name != "sample_weight" or not has_weights_parameter)
    handler = _MemberFit(name_of(wrapper), expected, routing.is_enabled())
    undo.callback(_release_parts, wrapper)
    for member in members:
        wanted = routing.requested(member, params) if routing.is_enabled() else set(params)
        if _takes_weights(member):
            # Bagging passes its bootstrap as weights to any member that takes them.
            wanted.add("sample_weight")
        routing.intercept(member, [*names, *wanted], handler)
    if has_weights_parameter and not passes_context and not routing.is_router(wrapper):
        # Such a wrapper handles the weights in its own way, so only nested wrappers need help.
        for member in members:
            if not _members_of(member):
                routing.release(member)
    return metadata


def _release_parts(wrapper: Estimator) -> None:
    """Gives the members, and their fitted clones, their own classes back."""
    for part in parts_of(wrapper):
        routing.release(part)


class _Refusal(BaseException):
    """Carries a `SetupError` out of a wrapper.

    It is no `Exception`, since a search would catch that and merely score the candidate as failed.
    """


@dataclass(frozen=True)
class _MemberFit:
    """Handles the intercepted fit of a wrapper's member.

    Attributes:
        wrapper: The wrapper's name, for error messages.
        expected: The keywords that the wrapper must have passed on.
        uses_routing: Whether metadata routing was on outside the wrapper.
    """

    wrapper: str
    expected: tuple[str, ...]
    uses_routing: bool

    def __call__(
        self, member: Estimator, method: str, X: Any, y: Any, metadata: dict[str, Any]
    ) -> Any:
        required = [name for name in self.expected if name != _ROW_IDS]
        has_all = all(metadata.get(name) is not None for name in required)
        context = metadata.pop(_CONTEXT, None) or FitContext()
        weights = metadata.pop("sample_weight")
        row_ids = metadata.pop(_ROW_IDS, None)
        rows = tables.row_count(X)
        lengths_match = all(each is None or len(each) == rows for each in (weights, row_ids))
        if not (has_all and lengths_match):
            raise _Refusal(
                f"{self.wrapper} does not pass the task's weights, groups or order on to "
                f"{name_of(member)} with their rows; for weights, {_WEIGHTS_REMEDY}"
            )
        sample = Sample(X, y, None if weights is None else np.asarray(weights), row_ids)
        try:
            with routing.enabled(self.uses_routing):
                return _fit_part(member, method, sample, metadata, context)
        except SetupError as error:
            raise _Refusal(*error.args) from None
