"""Expands `param_values` into a copy of each learner for each setting of its parameters."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from evaluable.learners.learner import Learner
from evaluable.libraries.registry import unfitted_copy

type Settings = Iterable[Mapping[str, Any]] | Mapping[str, Any]
type ParamValues = Iterable[Settings] | Mapping[str, Settings]


def _copy_estimators(value: Any) -> Any:
    """Returns the value with any estimators in it copied.

    A setting such as `{"step": model, "step__C": 1}` changes `model`, which other settings may
    share.
    """
    if type(value) in (list, tuple):
        return type(value)(map(_copy_estimators, value))
    is_estimator = hasattr(value, "get_params") and not isinstance(value, type)
    return unfitted_copy(value) if is_estimator else value


def _variant(learner: Learner, setting: Mapping[str, Any]) -> Learner:
    """Returns a copy of the learner with these parameters, which its id then shows."""
    if not isinstance(setting, Mapping):
        raise TypeError(f"a setting in param_values is a dict of parameters, not {setting!r}")
    variant = learner.clone()
    if setting:
        variant.set_params(**{name: _copy_estimators(value) for name, value in setting.items()})
        plain = {
            name: value.item() if isinstance(value, np.generic) else _copy_estimators(value)
            for name, value in setting.items()
        }
        variant.varied_params = {**learner.varied_params, **plain}
        shown = ", ".join(f"{name}={value!r}" for name, value in plain.items())
        # A long estimator or array prints on several lines.
        variant.id += f"({re.sub(r'\n\s*', ' ', shown)})"
    return variant


def _variants(learner: Learner, settings: Settings) -> list[Learner]:
    """Returns a copy of the learner for each setting, with distinct ids."""
    listed: list[Any] = [settings] if isinstance(settings, Mapping) else list(settings or ())
    variants = [_variant(learner, setting) for setting in listed or [{}]]
    seen = Counter[str]()
    # A sampler may draw a setting twice, and different objects may print alike.
    for variant in variants:
        seen[variant.id] += 1
        if seen[variant.id] > 1:
            variant.id += f" #{seen[variant.id]}"
    return variants


def _settings_by_learner(ids: list[str], param_values: ParamValues) -> Sequence[Settings]:
    """Returns the settings of each learner, from any form that `param_values` may have."""
    if isinstance(param_values, Mapping):
        if unknown := [id for id in param_values if id not in ids]:
            raise ValueError(
                f"unknown learner {unknown[0]!r} in param_values, whose keys are among {ids}; for "
                "the values of parameters, pass ParameterGrid({...})"
            )
        return [param_values.get(id, ()) for id in ids]
    listed: list[Any] = list(param_values)
    if len(ids) == 1 and listed and all(isinstance(each, Mapping) for each in listed):
        return [listed]
    # A grid that happens to be as long as the list of learners is not one setting for each.
    is_grid = hasattr(param_values, "param_grid") or hasattr(param_values, "param_distributions")
    if is_grid or len(listed) != len(ids):
        raise ValueError(
            f"param_values needs a list of settings for each of the {len(ids)} learners"
        )
    return listed


def with_settings(learners: list[Learner], param_values: ParamValues) -> list[Learner]:
    """Returns a copy of each learner for each of its settings, with the setting in its id."""
    settings = _settings_by_learner([learner.id for learner in learners], param_values)
    return [
        variant
        for learner, own_settings in zip(learners, settings, strict=True)
        for variant in _variants(learner, own_settings)
    ]
