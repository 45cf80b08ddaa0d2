"""`param_values`: a copy of a learner for each setting of its parameters."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from evaluable.learners.learner import Learner
from evaluable.libraries.registry import unfitted_copy

Settings = Iterable[Mapping[str, Any]] | Mapping[str, Any]
ParamValues = Iterable[Settings] | Mapping[str, Settings]


def _own(value: Any) -> Any:
    """Copies estimators: `{"step": model, "step__C": 1}` writes into one that settings share."""
    if type(value) in (list, tuple):
        return type(value)(map(_own, value))
    is_estimator = hasattr(value, "get_params") and not isinstance(value, type)
    return unfitted_copy(value) if is_estimator else value


def _variant(learner: Learner, setting: Mapping[str, Any]) -> Learner:
    if not isinstance(setting, Mapping):
        raise TypeError(f"a setting in param_values is a dict of parameters, not {setting!r}")
    variant = learner.clone()
    if setting:
        variant.set_params(**{name: _own(value) for name, value in setting.items()})
        plain = {k: v.item() if isinstance(v, np.generic) else _own(v) for k, v in setting.items()}
        variant.varied_params = {**learner.varied_params, **plain}
        shown = ", ".join(f"{name}={value!r}" for name, value in plain.items())
        # A long estimator or array prints on several lines.
        variant.id += f"({re.sub(r'\n\s*', ' ', shown)})"
    return variant


def _variants(learner: Learner, settings: Settings) -> list[Learner]:
    listed: list[Any] = [settings] if isinstance(settings, Mapping) else list(settings or ())
    variants, seen = [_variant(learner, setting) for setting in listed or [{}]], Counter[str]()
    # A sampler may draw a setting twice, and different objects may print alike.
    for variant in variants:
        seen[variant.id] += 1
        if seen[variant.id] > 1:
            variant.id += f" #{seen[variant.id]}"
    return variants


def _for_each_learner(ids: list[str], param_values: ParamValues) -> Sequence[Settings]:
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
    """Returns a learner for each setting of each, with the setting in its id."""
    settings = _for_each_learner([learner.id for learner in learners], param_values)
    return [each for pair in zip(learners, settings, strict=True) for each in _variants(*pair)]
