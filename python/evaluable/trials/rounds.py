"""Runs a study in rounds, each of which is decided from the complete earlier ones."""

from contextlib import closing

from evaluable._progress import Progress, logger
from evaluable.execution.placement import Request
from evaluable.execution.work import Workers
from evaluable.execution.workers import workers_for
from evaluable.trials.bundling import Trial
from evaluable.trials.job import Iteration
from evaluable.trials.store import StoredStudy
from evaluable.trials.study import Bundle, Study


def run_study(
    study: Study, request: Request, stored: StoredStudy | None, progress: bool | None
) -> list[list[Iteration]]:
    """Returns the iterations of each job. Those that the store can vouch for do not run."""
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

    if len(done) < len(trials):
        with (
            closing(Progress(progress, len(trials), "it")) as bar,
            workers_for(study, request, len(trials) - len(done)) as workers,
        ):
            if stored:
                run_round(workers, stored.checks, keeps=False)
                done |= stored.confirmed_by(done)
                logger().info("%d of %d iterations are done so far", len(done), len(trials))
            run_round(workers, [trial for trial in trials if trial not in done], keeps=True)
    by_job: list[list[Iteration]] = [[] for _ in study.jobs]
    for trial in trials:
        by_job[trial.job].append(done[trial])
    return by_job
