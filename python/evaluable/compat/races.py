"""Runs the candidates of a search fold by fold, and drops those that fall behind."""

import math
from collections.abc import Callable

from evaluable.compat.folds import Folds, Outcome, Outcomes, rounds_of, score_of
from evaluable.inference.racing import Evidence, Race, count_independent_folds


def run_race(
    folds: Folds, n_jobs: int | None, key_of: Callable[[Outcome], str]
) -> tuple[Outcomes, dict[int, str]]:
    """Races the candidates. Returns the outcomes, and why each dropped candidate was dropped.

    `key_of` returns the key of the score that decides the race, given an outcome.
    """

    def evidence_of(outcome: Outcome) -> Evidence:
        loss = -score_of(outcome, "test", key_of(outcome), folds.error_score)
        return Evidence(loss, outcome.scores["test"].influences if outcome.scores else None)

    splits = range(folds.splits.iters)
    candidates = range(len(folds.candidates))
    race = Race(len(candidates), len(splits), count_independent_folds(folds.splits))
    outcomes: Outcomes = {}

    def has_failed(candidate: int) -> bool:
        return math.isnan(sum(evidence_of(outcomes[candidate, split]).loss for split in splits))

    with rounds_of(folds, n_jobs) as run_round:
        for split in splits:
            outcomes |= run_round([split], race.left)
            race.add_fold({each: evidence_of(outcomes[each, split]) for each in race.left})
        if not all(map(has_failed, race.left)):
            return outcomes, race.dropped
        # Every survivor has failed on some split, so run the dropped candidates after all.
        for split in splits:
            if pending := [each for each in candidates if (each, split) not in outcomes]:
                outcomes |= run_round([split], pending)
    return outcomes, {}
