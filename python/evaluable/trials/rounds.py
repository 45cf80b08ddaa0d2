"""Runs a study in rounds. The trials of a round are chosen from the complete earlier rounds."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple, Protocol

from evaluable._progress import Progress, logger
from evaluable.execution.placement import Request
from evaluable.execution.work import Workers
from evaluable.execution.workers import workers_for
from evaluable.trials.bundling import Trial
from evaluable.trials.job import Iteration
from evaluable.trials.store import StoredStudy
from evaluable.trials.study import Bundle, Study


class Round(NamedTuple):
    """Trials that may run in any order.

    Attributes:
        most_to_run: The most trials that this round and the later ones may still have to run.
        detail: The text of the progress bar during the round.
    """

    trials: list[Trial]
    most_to_run: int
    detail: str = ""


class Schedule(Protocol):
    """Decides which trials run in each round, as a race does."""

    def rounds(self, done: Mapping[Trial, Iteration]) -> Iterator[Round]:
        """Yields the rounds. The trials of each are in `done` before the next is asked for."""


@dataclass
class _Runner:
    """Sends trials to the workers, and puts their iterations in `done`."""

    study: Study
    workers: Workers[Bundle, list[Iteration]]
    bar: Progress
    done: dict[Trial, Iteration]

    def run_round(self, trials: list[Trial], store: StoredStudy | None) -> None:
        """Runs the trials, and keeps each iteration in `store` as it finishes."""
        groups = self.study.bundling.bundles(trials, self.workers.size)
        if lost := self._run([Bundle(group) for group in groups], store):
            # Running each trial alone shows which one crashed its worker.
            self._run([Bundle((trial,), is_apart=True) for trial in sorted(lost)], store)

    def _run(self, bundles: list[Bundle], store: StoredStudy | None) -> list[Trial]:
        """Runs the bundles, and returns the trials that were lost in a worker crash."""
        lost: list[Trial] = []

        def deliver(position: int, iterations: list[Iteration]) -> None:
            trials = bundles[position].trials
            if not iterations:
                lost.extend(trials)
            for trial, iteration in zip(trials, iterations, strict=False):
                self.done[trial] = iteration
                if store:
                    store.keep(trial, iteration)
            self.bar.advance(len(self.done))

        self.workers.run_round(bundles, deliver)
        return lost


def run_study(
    study: Study,
    request: Request,
    stored: StoredStudy | None,
    progress: bool | None,
    schedule: Schedule | None = None,
) -> list[list[Iteration]]:
    """Runs a study, and returns the iterations of each job.

    Without a schedule every trial runs, in one round. Trials that the store already has do not run
    again.
    """
    trials = study.trials()
    done: dict[Trial, Iteration] = stored.trusted() if stored else {}
    wanted: list[Trial] = []

    def unfinished_rounds() -> Iterator[Round]:
        """Yields each round without the trials that are already done."""
        rounds = schedule.rounds(done) if schedule else [Round(trials, len(trials) - len(done))]
        for each in rounds:
            wanted.extend(each.trials)
            if pending := [trial for trial in each.trials if trial not in done]:
                yield each._replace(trials=pending)

    rounds = unfinished_rounds()
    has_checks = bool(stored and stored.checks)
    # Look at the first round now, so that no worker starts if the store has everything. If stored
    # iterations need checking, the rounds depend on the outcome and have to wait for it.
    first = [] if has_checks else list(islice(rounds, 1))
    if first or has_checks:
        with (
            closing(Progress(progress, len(trials), "it")) as bar,
            workers_for(study, request, len(trials) - len(done)) as workers,
        ):
            runner = _Runner(study, workers, bar, done)
            if stored:
                runner.run_round(stored.checks, store=None)
                done |= stored.confirmed_by(done)
                logger().info("%d of %d iterations are done so far", len(done), len(trials))
            for each in chain(first, rounds):
                bar.expect(len(done) + each.most_to_run, each.detail)
                runner.run_round(each.trials, stored)
    by_job: list[list[Iteration]] = [[] for _ in study.jobs]
    for trial in wanted:
        by_job[trial.job].append(done[trial])
    return by_job
