"""Groups the trials that share work into bundles, each of which runs on one worker."""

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
    """One learner on one split: a job's position in the study, and an iteration's number."""

    job: int
    iteration: int


class _Family(NamedTuple):
    """What the jobs of one task and resampling have in common: a sharing plan and the splits."""

    plan: Plan
    splits: Splits


def obstacle_of(learner: Learner) -> str:
    """Returns why a learner's settings keep it from sharing work, or "" if they do not."""
    if learner.validate is not None:
        return "it has validate="
    return "it has fit_params=" if learner.fit_params else ""


def _sample(data: Dataset, use_weights: bool, rows: Rows) -> Sample:
    return with_features(data.take_features(rows), TaskRows(data, rows), use_weights)


def _family_of(jobs: Sequence[Job], are_seen: bool) -> _Family:
    data = jobs[0].task.dataset
    instance = jobs[0].resampling.instance
    has_weights = jobs[0].use_weights in ("both", "fit")
    target_of = partial(tables.take_rows, data.roles.target.values)
    plan = Plan([job.learner.specification for job in jobs], instance.iters, are_seen, has_weights)
    return _Family(plan, Splits(instance, partial(_sample, data, has_weights), target_of))


class Bundling:
    """Decides which jobs of a study share work.

    Each process that runs the study builds its own, and all come out the same.

    Args:
        jobs: The jobs of the study.
        are_seen: Whether the user sees the fitted models, through callbacks or `store_models`.
        obstacle: Why no job may share work, or "" if they may.

    Attributes:
        obstacles: The reason for each job that shares nothing, by its position.
    """

    def __init__(self, jobs: list[Job], are_seen: bool, obstacle: str) -> None:
        self._jobs = jobs
        self.obstacles: dict[int, str] = {}
        self._families: dict[int, _Family] = {}
        members: dict[tuple[int, int], list[int]] = {}
        for position, job in enumerate(jobs):
            if reason := obstacle or obstacle_of(job.learner):
                self.obstacles[position] = reason
            elif job.task.dataset.roles.offset is not None:
                self.obstacles[position] = "the task has an offset"
            else:
                members.setdefault((id(job.task), id(job.resampling)), []).append(position)
        for positions in members.values():
            family = _family_of([jobs[position] for position in positions], are_seen)
            for position in positions:
                route = family.plan.route_of(jobs[position].learner.specification)
                if family.plan.shares(route):
                    self._families[position] = family
                else:
                    self.obstacles[position] = route.obstacle or NOTHING_IN_COMMON

    def bundles(self, trials: list[Trial], workers: int) -> list[tuple[Trial, ...]]:
        """Groups the trials into bundles. Within a bundle they are in the order in which to run."""
        bundles: list[tuple[Trial, ...]] = []
        trials_by_split: dict[tuple[int, int], list[Trial]] = {}
        for trial in trials:
            if (family := self._families.get(trial.job)) is None:
                bundles.append((trial,))
            else:
                trials_by_split.setdefault((id(family), trial.iteration), []).append(trial)
        fewest_groups = least_groups(workers, len(trials_by_split), len(bundles))
        for related in trials_by_split.values():
            candidates = [self._jobs[trial.job].learner.specification for trial in related]
            groups = self._families[related[0].job].plan.groups(candidates, fewest_groups)
            bundles += [tuple(related[index] for index in group) for group in groups]
        return sorted(bundles, key=min)

    def fits_for(self, trial: Trial) -> SharedFits | None:
        """Returns the shared work for the bundle that starts with this trial, if it shares any."""
        if (family := self._families.get(trial.job)) is None:
            return None
        return SharedFits(family.plan, Split.of(family.splits, trial.iteration))
