"""Schedules the races of a benchmark: scores each fold as it finishes, and picks the next trials.

The rule that drops a learner is in `inference/racing.py`.
"""

import hashlib
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from evaluable.inference.racing import Evidence, Race, count_independent_folds
from evaluable.inference.samples import Sample, Units
from evaluable.learners.prediction import Prediction, scoring_arguments
from evaluable.metrics.closed_form import Family
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import BuiltInMeasure, Measure
from evaluable.results import design, scores
from evaluable.results.learner_scores import is_across_iterations
from evaluable.results.table import TEST, ResultTable, prediction_of
from evaluable.splits.resampling import Resampling
from evaluable.trials.bundling import Trial
from evaluable.trials.job import Iteration, Job
from evaluable.trials.rounds import Round

# With fewer rows of a class in a fold, their influences show too little of how a ranking varies.
_FEWEST_OF_A_CLASS = 5
_MOST_NAMES_SHOWN = 3


class _Splits(NamedTuple):
    """What a race needs to know about a resampling.

    Attributes:
        digest: A hash that is equal for equal splits.
        independent_folds: How many folds the distinct test rows would fill.
    """

    digest: bytes
    independent_folds: float


class _JobRace(NamedTuple):
    """A race among the jobs of one task and resampling.

    Attributes:
        jobs: For each candidate of the race, the position of its job in the study.
    """

    jobs: list[int]
    folds: int
    race: Race


def _describe_splits(resampling: Resampling) -> _Splits:
    """Reads the splits of a resampling. Raises `ValueError` if they do not suit a race."""
    numbers = range(resampling.iters)
    if not all(map(resampling.is_primary, numbers)):
        raise ValueError(f"a race needs folds that all count alike, unlike those of {resampling!r}")
    digest = hashlib.sha256()
    tested = 0
    for number in numbers:
        rows = resampling.test_set(number)
        digest.update(rows.tobytes() + b"|" + resampling.train_set(number).tobytes() + b"|")
        tested += len(rows)
    if tested == resampling.iters > 1:
        raise ValueError("a race needs test sets of several rows; use rsmp('cv')")
    return _Splits(digest.digest(), count_independent_folds(resampling.instance))


def _influences(rows: Prediction, measure: Measure, units: Units) -> Floats | None:
    """Returns how far each row or group moves the score, or `None` if that cannot be told."""
    classes, positive, given = scoring_arguments(rows)
    sample = Sample([measure], rows.truth, given, units.of_rows, classes, positive)
    (found,) = sample.influences(units.count)
    if found is None or (found.family == Family.RANKS and found.rarest < _FEWEST_OF_A_CLASS):
        return None
    return found.values


class RaceSchedule:
    """A `Schedule` in which jobs with the same task and the same splits race each other.

    Args:
        jobs: The jobs of the study.
        tasks: A key for each job, which is equal for the jobs of one task.
        measure: The metric that decides the races.

    Attributes:
        dropped: Why each dropped job was dropped, by its position.
        undefined: Why the metric was undefined, if a job was dropped for that.

    Raises:
        ValueError: The metric has no direction or is a time, or the splits do not suit a race.
    """

    def __init__(self, jobs: Sequence[Job], tasks: Sequence[Hashable], measure: Measure) -> None:
        self._sign = scores.sign_of_loss(measure)
        if measure.name in ("time_train", "time_predict", "time_both"):
            raise ValueError(f"a race by {measure.name} would end differently in each run")
        if is_across_iterations(measure):
            raise ValueError(f"{measure.name} compares iterations, so a fold has no score to race")
        self._jobs = jobs
        self._measure = measure
        self.dropped: dict[int, str] = {}
        self.undefined = scores.Reasons()
        splits_by_id: dict[int, _Splits] = {}
        rivals: dict[tuple[Hashable, str, int, _Splits], list[int]] = {}
        for position, (job, task) in enumerate(zip(jobs, tasks, strict=True)):
            resampling = job.resampling
            if id(resampling) not in splits_by_id:
                splits_by_id[id(resampling)] = _describe_splits(resampling)
            key = (task, resampling.id, resampling.iters, splits_by_id[id(resampling)])
            rivals.setdefault(key, []).append(position)
        self._races = [
            _JobRace(positions, folds, Race(len(positions), folds, splits.independent_folds))
            for (_, _, folds, splits), positions in rivals.items()
        ]

    def rounds(self, done: Mapping[Trial, Iteration]) -> Iterator[Round]:
        """Yields a round for each fold. Its trials must be in `done` before the next is asked for.

        Other trials in `done`, such as a store's trials from a full run, are ignored.
        """
        for fold in range(max(entry.folds for entry in self._races)):
            left = [job for job in range(len(self._jobs)) if job not in self.dropped]
            to_come = [
                Trial(job, number)
                for job in left
                for number in range(fold, self._jobs[job].resampling.iters)
            ]
            now = [trial for trial in to_come if trial.iteration == fold]
            yield Round(now, sum(trial not in done for trial in to_come), self._describe(left))
            for entry in self._races:
                if fold < entry.folds - 1 and len(entry.race.left) > 1:
                    self._add_fold(entry, fold, done)

    def _describe(self, left: list[int]) -> str:
        """Returns the text of the progress bar."""
        count = f"{len(left)} of {len(self._jobs)} left"
        if len(left) > _MOST_NAMES_SHOWN:
            return count
        return f"{count}: {', '.join(self._jobs[job].learner.id for job in left)}"

    def _add_fold(self, entry: _JobRace, fold: int, done: Mapping[Trial, Iteration]) -> None:
        """Scores a finished fold, and records the jobs that the race then drops."""
        race = entry.race
        iterations = {
            candidate: done[Trial(entry.jobs[candidate], fold)] for candidate in race.left
        }
        losses, reasons = self._losses(iterations)
        scored = {
            candidate: iteration
            for candidate, iteration in iterations.items()
            if math.isfinite(losses[candidate])
        }
        influences = self._influences(self._jobs[entry.jobs[0]], scored)
        race.add_fold({each: Evidence(loss, influences.get(each)) for each, loss in losses.items()})
        metric = self._measure.id
        for candidate in sorted(iterations.keys() & race.dropped.keys()):
            job = entry.jobs[candidate]
            self.dropped[job] = f"{race.dropped[candidate]} ({metric})"
            if candidate in reasons and not self.undefined:
                where = self._jobs[job].describe(fold)
                self.undefined[metric] = f"in {where}, which the race dropped, {reasons[candidate]}"

    def _losses(self, iterations: dict[int, Iteration]) -> tuple[dict[int, float], dict[int, str]]:
        """Returns each candidate's loss, and the reason for each NaN. Raises if all fail."""
        key = self._measure.id
        parts = [[iteration] for iteration in iterations.values()]
        found = scores.score_parts(parts, [self._measure], TEST)
        values = dict(zip(iterations, found.columns[key], strict=True))
        if len(found.columns) > 1 or not all(isinstance(each, Real) for each in values.values()):
            raise ValueError(f"{key} is not one number, so it cannot decide a race")
        unscored = [each for each, value in values.items() if math.isnan(value)]
        reasons = found.reasons.get(key, [])
        if len(reasons) != len(unscored):
            # A metric written in Python can return NaN without giving a reason.
            reasons = ["its value is NaN"] * len(unscored)
        losses = {each: self._sign * float(value) for each, value in values.items()}
        return losses, dict(zip(unscored, reasons, strict=True))

    def _influences(self, job: Job, iterations: dict[int, Iteration]) -> dict[int, Floats | None]:
        """Returns the influences of each candidate's rows, or nothing if they cannot be paired."""
        measure = self._measure
        if not isinstance(measure, BuiltInMeasure) or measure.predict_sets not in (None, TEST):
            return {}
        tested = {each: prediction_of([iteration]) for each, iteration in iterations.items()}
        first = next(iter(tested.values()), None)
        # A callback may have changed the rows of a prediction, so that they no longer pair up.
        if first is None or not all(
            np.array_equal(first.row_ids, rows.row_ids) for rows in tested.values()
        ):
            return {}
        groups = design.groups_at(ResultTable(job, []), first.row_ids)
        units = Units(len(first), first.weights, groups)
        return {each: _influences(rows, measure, units) for each, rows in tested.items()}
