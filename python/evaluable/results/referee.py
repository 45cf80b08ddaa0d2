"""Runs the races of a benchmark: scores each fold as it comes, and says which trials are next."""

import hashlib
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from evaluable.inference.racing import Evidence, Race, count_independent_folds
from evaluable.inference.samples import Sample, Units
from evaluable.learners.prediction import Prediction
from evaluable.metrics.closed_form import Family
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import BuiltInMeasure, Measure
from evaluable.results import design, scores
from evaluable.results.table import TEST, ResultTable, prediction_of
from evaluable.splits.resampling import Resampling
from evaluable.trials.bundling import Trial
from evaluable.trials.job import Iteration, Job
from evaluable.trials.rounds import Round

# With fewer rows of a class in a fold, their influences show too little of how a ranking varies.
_FEWEST_OF_A_CLASS = 5
_MOST_NAMES_SHOWN = 3


class _Splits(NamedTuple):
    """What a race needs to know of a resampling."""

    digest: bytes
    independent_folds: float


class _Heat(NamedTuple):
    """The jobs of one task and resampling, by their positions in the study, and their race."""

    jobs: list[int]
    folds: int
    race: Race


def _read_splits(resampling: Resampling) -> _Splits:
    numbers = range(resampling.iters)
    if not all(map(resampling.is_primary, numbers)):
        raise ValueError(f"a race needs folds that all count alike, unlike those of {resampling!r}")
    digest, tested = hashlib.sha256(), 0
    for number in numbers:
        rows = resampling.test_set(number)
        digest.update(rows.tobytes() + b"|" + resampling.train_set(number).tobytes() + b"|")
        tested += len(rows)
    if tested == resampling.iters > 1:
        raise ValueError("a race needs test sets of several rows; use rsmp('cv')")
    return _Splits(digest.digest(), count_independent_folds(resampling.instance))


def _influences(rows: Prediction, measure: Measure, units: Units) -> Floats | None:
    classes, positive, given = rows.scoring_arguments()
    sample = Sample([measure], rows.truth, given, units.of_rows, classes, positive)
    (found,) = sample.influences(units.count)
    if found is None or (found.family == Family.RANKS and found.rarest < _FEWEST_OF_A_CLASS):
        return None
    return found.values


class Referee:
    """The jobs of one task whose splits are equal race each other.

    Args:
        jobs: Those of the study.
        tasks: For each job, something that is equal for the jobs of one task.
        measure: What they race by.

    Attributes:
        dropped: The reason for each job that was dropped, by its position.
        undefined: Why the measure was undefined, if a job was dropped for that.

    Raises:
        ValueError: The measure has no direction or is a time, or the splits do not suit a race.
    """

    def __init__(self, jobs: Sequence[Job], tasks: Sequence[Hashable], measure: Measure) -> None:
        self._sign = scores.sign_of_loss(measure)
        if measure.name in ("time_train", "time_predict", "time_both"):
            raise ValueError(f"a race by {measure.name} would end differently in each run")
        if scores.is_across_iterations(measure):
            raise ValueError(f"{measure.name} compares iterations, so a fold has no score to race")
        self._jobs, self._measure = jobs, measure
        self.dropped: dict[int, str] = {}
        self.undefined = scores.Reasons()
        splits: dict[int, _Splits] = {}
        members: dict[tuple[Hashable, str, int, _Splits], list[int]] = {}
        for position, (job, task) in enumerate(zip(jobs, tasks, strict=True)):
            rule = job.resampling
            if id(rule) not in splits:
                splits[id(rule)] = _read_splits(rule)
            members.setdefault((task, rule.id, rule.iters, splits[id(rule)]), []).append(position)
        self._heats = [
            _Heat(positions, folds, Race(len(positions), folds, own.independent_folds))
            for (_, _, folds, own), positions in members.items()
        ]

    def rounds(self, done: Mapping[Trial, Iteration]) -> Iterator[Round]:
        """Yields a round for each fold. Its trials must be in `done` before the next is asked for.

        Any other trials there, such as those that a store has of a full run, are not looked at.
        """
        for fold in range(max(heat.folds for heat in self._heats)):
            left = [job for job in range(len(self._jobs)) if job not in self.dropped]
            to_come = [
                Trial(job, number)
                for job in left
                for number in range(fold, self._jobs[job].resampling.iters)
            ]
            now = [trial for trial in to_come if trial.iteration == fold]
            yield Round(now, sum(trial not in done for trial in to_come), self._describe(left))
            for heat in self._heats:
                if fold < heat.folds - 1 and len(heat.race.left) > 1:
                    self._judge(heat, fold, done)

    def _describe(self, left: list[int]) -> str:
        count = f"{len(left)} of {len(self._jobs)} left"
        if len(left) > _MOST_NAMES_SHOWN:
            return count
        return f"{count}: {', '.join(self._jobs[job].learner.id for job in left)}"

    def _judge(self, heat: _Heat, fold: int, done: Mapping[Trial, Iteration]) -> None:
        iterations = {each: done[Trial(heat.jobs[each], fold)] for each in heat.race.left}
        losses, reasons = self._losses(iterations)
        scored = {each: it for each, it in iterations.items() if math.isfinite(losses[each])}
        influences = self._influences(self._jobs[heat.jobs[0]], scored)
        heat.race.add_fold({it: Evidence(loss, influences.get(it)) for it, loss in losses.items()})
        for each in sorted(iterations.keys() & heat.race.dropped.keys()):
            job, key = heat.jobs[each], self._measure.id
            self.dropped[job] = f"{heat.race.dropped[each]} ({key})"
            if each in reasons and not self.undefined:
                where = self._jobs[job].describe(fold)
                self.undefined[key] = f"in {where}, which the race dropped, {reasons[each]}"

    def _losses(self, iterations: dict[int, Iteration]) -> tuple[dict[int, float], dict[int, str]]:
        """Returns each candidate's loss, and why any has none. Raises if scoring fails for all."""
        key, parts = self._measure.id, [[each] for each in iterations.values()]
        found = scores.score_parts(parts, [self._measure], TEST)
        values = dict(zip(iterations, found.columns[key], strict=True))
        if len(found.columns) > 1 or not all(isinstance(it, Real) for it in values.values()):
            raise ValueError(f"{key} is not one number, so it cannot decide a race")
        unscored = [each for each, value in values.items() if math.isnan(value)]
        why = found.reasons.get(key, [])
        reasons = why if len(why) == len(unscored) else ["its value is NaN"] * len(unscored)
        losses = {each: self._sign * float(value) for each, value in values.items()}
        return losses, dict(zip(unscored, reasons, strict=True))

    def _influences(self, job: Job, iterations: dict[int, Iteration]) -> dict[int, Floats | None]:
        measure = self._measure
        if not isinstance(measure, BuiltInMeasure) or measure.predict_sets not in (None, TEST):
            return {}
        tested = {each: prediction_of([iteration]) for each, iteration in iterations.items()}
        first = next(iter(tested.values()), None)
        # A callback may have changed the rows of a prediction, which then do not pair.
        if first is None or not all(
            np.array_equal(first.row_ids, it.row_ids) for it in tested.values()
        ):
            return {}
        groups = design.groups_at(ResultTable(job, []), first.row_ids)
        units = Units(len(first), first.weights, groups)
        return {each: _influences(rows, measure, units) for each, rows in tested.items()}
