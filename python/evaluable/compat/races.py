"""Runs the candidates of a search fold by fold, and drops those that fall behind."""

import math
from collections.abc import Callable

from evaluable.compat.folds import Fold, Folds, Outcomes, rounds_of, score_of
from evaluable.inference.racing import Evidence, Race, count_independent_folds


def run_race(
    folds: Folds, n_jobs: int | None, key_of: Callable[[Fold], str]
) -> tuple[Outcomes, dict[int, str]]:
    """Returns the outcomes of the fits that were made, and why each dropped candidate was.

    `key_of` names the score of an outcome that decides the race.
    """

    def evidence_of(fold: Fold) -> Evidence:
        loss = -score_of(fold, "test", key_of(fold), folds.error_score)
        return Evidence(loss, fold.scores["test"].influences if fold.scores else None)

    splits, everyone = range(folds.splits.iters), range(len(folds.candidates))
    race = Race(len(everyone), len(splits), count_independent_folds(folds.splits))
    outcomes: Outcomes = {}
    with rounds_of(folds, n_jobs) as run_round:
        for split in splits:
            outcomes |= run_round([split], race.left)
            race.add_fold({each: evidence_of(outcomes[each, split]) for each in race.left})
        totals = (sum(evidence_of(outcomes[each, at]).loss for at in splits) for each in race.left)
        if not all(map(math.isnan, totals)):
            return outcomes, race.dropped
        # Those that were left have all failed since, so the winner is among the others.
        for split in splits:
            if due := [each for each in everyone if (each, split) not in outcomes]:
                outcomes |= run_round([split], due)
    return outcomes, {}
