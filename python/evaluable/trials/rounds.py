"""Runs a study in rounds, each of which is decided from the complete earlier ones."""

from collections.abc import Iterator, Mapping
from contextlib import closing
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
        most_to_run: How many trials of this round and the later ones may still have to run.
        detail: What the progress bar says meanwhile.
    """

    trials: list[Trial]
    most_to_run: int
    detail: str = ""


class Schedule(Protocol):
    """Decides which trials run, as the referee of a race does."""

    def rounds(self, done: Mapping[Trial, Iteration]) -> Iterator[Round]:
        """Yields the rounds. The trials of each are in `done` before the next is asked for."""


def run_study(
    study: Study,
    request: Request,
    stored: StoredStudy | None,
    progress: bool | None,
    schedule: Schedule | None = None,
) -> list[list[Iteration]]:
    """Returns the iterations of each job: all, or those that the schedule asks for.

    Those that the store can vouch for do not run.
    """
    trials = study.trials()
    done: dict[Trial, Iteration] = stored.trusted() if stored else {}

    def run_round(workers: Workers[Bundle, list[Iteration]], due: list[Trial], keeps: bool) -> None:
        def run(bundles: list[Bundle]) -> None:
            def deliver(position: int, iterations: list[Iteration]) -> None:
                if not iterations:
                    lost.extend(bundles[position].trials)
                for trial, iteration in zip(bundles[position].trials, iterations, strict=False):
                    done[trial] = iteration
                    if stored and keeps:
                        stored.keep(trial, iteration)
                bar.advance(len(done))

            workers.run_round(bundles, deliver)

        lost: list[Trial] = []
        run([Bundle(each) for each in study.bundling.bundles(due, workers.size)])
        if lost:
            run([Bundle((trial,), is_apart=True) for trial in sorted(lost)])

    wanted: list[Trial] = []

    def unfinished_rounds() -> Iterator[Round]:
        """Yields what is not done of each round."""
        for each in schedule.rounds(done) if schedule else [Round(trials, len(trials) - len(done))]:
            wanted.extend(each.trials)
            if due := [trial for trial in each.trials if trial not in done]:
                yield each._replace(trials=due)

    rounds, has_checks = unfinished_rounds(), bool(stored and stored.checks)
    # No worker starts if the store has all that is wanted. What it has may await the checks.
    first = [] if has_checks else list(islice(rounds, 1))
    if first or has_checks:
        with (
            closing(Progress(progress, len(trials), "it")) as bar,
            workers_for(study, request, len(trials) - len(done)) as workers,
        ):
            if stored:
                run_round(workers, stored.checks, keeps=False)
                done |= stored.confirmed_by(done)
                logger().info("%d of %d iterations are done so far", len(done), len(trials))
            for each in chain(first, rounds):
                bar.expect(len(done) + each.most_to_run, each.detail)
                run_round(workers, each.trials, keeps=True)
    by_job: list[list[Iteration]] = [[] for _ in study.jobs]
    for trial in wanted:
        by_job[trial.job].append(done[trial])
    return by_job
