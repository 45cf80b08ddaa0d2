"""Which trials of a study share work, and so run together."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from evaluable.data import tables
from evaluable.data.dataset import Dataset
from evaluable.data.roles import Rows
from evaluable.learners.learner import Learner
from evaluable.libraries.base import Sample
from evaluable.models.training import TaskRows, with_features
from evaluable.sharing.fits import SharedFits
from evaluable.sharing.plan import NOTHING_IN_COMMON, Plan, least_groups
from evaluable.sharing.splits import Split, Splits
from evaluable.trials.job import Job


class Trial(NamedTuple):
    """One learner on one split: the position of a job in the study, and one of its iterations."""

    job: int
    iteration: int


class _Family(NamedTuple):
    """The jobs of one task and its splits."""

    plan: Plan
    splits: Splits


def obstacle_of(learner: Learner) -> str:
    """Returns why a learner's settings keep it from sharing any work, if they do."""
    if learner.validate is not None:
        return "it has validate="
    return "it has fit_params=" if learner.fit_params else ""


def _sample(data: Dataset, use_weights: bool, rows: Rows) -> Sample:
    return with_features(data.take_features(rows), TaskRows(data, rows), use_weights)


def _family_of(jobs: Sequence[Job], are_seen: bool) -> _Family:
    data, instance = jobs[0].task.dataset, jobs[0].resampling.instance
    has_weights = jobs[0].use_weights in ("both", "fit")
    target_of = partial(tables.take_rows, data.roles.target.values)
    plan = Plan([job.learner.specification for job in jobs], instance.iters, are_seen, has_weights)
    return _Family(plan, Splits(instance, partial(_sample, data, has_weights), target_of))


class Bundling:
    """Each process that runs a study works out its own, which all come out alike.

    Attributes:
        obstacles: For each job that shares nothing, why.
    """

    def __init__(self, jobs: list[Job], are_seen: bool, obstacle: str) -> None:
        """`obstacle` is why no job may share, if that is so."""
        self._jobs, self.obstacles = jobs, dict[int, str]()
        self._families: dict[int, _Family] = {}
        members: dict[tuple[int, int], list[int]] = {}
        for position, job in enumerate(jobs):
            has_offset = job.task.dataset.roles.offset is not None
            if why := obstacle or obstacle_of(job.learner) or "the task has an offset" * has_offset:
                self.obstacles[position] = why
            else:
                members.setdefault((id(job.task), id(job.resampling)), []).append(position)
        for positions in members.values():
            family = _family_of([jobs[at] for at in positions], are_seen)
            for position in positions:
                route = family.plan.route_of(jobs[position].learner.specification)
                if family.plan.shares(route):
                    self._families[position] = family
                else:
                    self.obstacles[position] = route.obstacle or NOTHING_IN_COMMON

    def bundles(self, trials: list[Trial], workers: int) -> list[tuple[Trial, ...]]:
        """Returns the trials in bundles, each in the order in which it runs."""
        found: list[tuple[Trial, ...]] = [(it,) for it in trials if it.job not in self._families]
        splits: dict[tuple[int, int], list[Trial]] = {}
        for trial in trials:
            if (family := self._families.get(trial.job)) is not None:
                splits.setdefault((id(family), trial.iteration), []).append(trial)
        least = least_groups(workers, len(splits), len(found))
        for own in splits.values():
            candidates = [self._jobs[trial.job].learner.specification for trial in own]
            groups = self._families[own[0].job].plan.groups(candidates, least)
            found += [tuple(own[at] for at in group) for group in groups]
        return sorted(found, key=min)

    def fits_for(self, trial: Trial) -> SharedFits | None:
        """Returns what the bundle that starts with this trial shares its work through."""
        if (family := self._families.get(trial.job)) is None:
            return None
        return SharedFits(family.plan, Split.of(family.splits, trial.iteration))
