"""The sentences with which the report of a run opens."""

import math
from collections.abc import Sequence

import numpy as np

from evaluable import _text
from evaluable.inference.multiple import Ranking
from evaluable.reports.baseline import is_featureless
from evaluable.reports.leaderboard import Gap, Leaderboard
from evaluable.reports.scores import Score, metric_name
from evaluable.results.summary import count_folds_lacking_a_class
from evaluable.results.table import ResultTable

# The best of more learners than this has noticeably gained from being picked.
_MOST_WITHOUT_CAVEAT = 5


def _noise(board: Leaderboard, gap: Gap) -> str:
    """Returns the end of a sentence about a gap, which says whether it is more than noise."""
    if math.isnan(gap.p_value):
        return ", which could not be tested against noise"
    finding = "is more than noise" if board.is_clear(gap) else "could be noise"
    return f", which {finding} ({board.describe_test(gap)})"


def _about_leader(board: Leaderboard) -> str:
    metric = metric_name(board.lead)
    score = board.score_of(board.leader)
    if math.isnan(score.value):
        return f"There is no verdict, since {metric} is undefined. The notes at the end say why."
    if len(board.entries) == 1:
        return f"The {metric} of {board.leader.name} is {score.text(board.lead)}."
    if board.lead.minimize is None:
        return (
            f"No learner leads, since neither higher nor lower is known to be better for {metric}. "
            "Name another metric first. For one of your own, pass minimize= to msr."
        )
    tied = [entry.name for entry in board.entries if board.score_of(entry).value == score.value]
    if len(tied) > 1:
        return f"{_text.in_words(tied)} tie on {metric}, at {score.text(board.lead)}."
    return f"{board.leader.name} leads on {metric}, with {score.text(board.lead)}."


def _about_rivals(board: Leaderboard) -> list[str]:
    """Returns sentences about the leader's gap to the runner-up and to the rest."""
    rivals = {
        table: gap
        for table, gap in board.gaps.items()
        if not is_featureless(table) and gap.size.value > 0
    }
    if not rivals:
        return []
    (runner_up, gap), *rest = rivals.items()
    is_tied = any(each.size.value == 0 for each in board.gaps.values())
    subject = board.leader.name if is_tied else "It"
    sentence = (
        f"{subject} is ahead of {runner_up.learner_id} by {gap.size.text(board.lead)}"
        f"{_noise(board, gap)}."
    )
    close = [
        table.learner_id
        for table, each in rest
        if not (board.is_clear(each) or math.isnan(each.p_value))
    ]
    if close:
        also = "" if board.is_clear(gap) else " too"
        sentence += f" Its lead over {_text.in_words(close)} could be noise{also}."
    return [sentence]


def _about_baseline(board: Leaderboard) -> list[str]:
    if board.baseline is board.leader and len(board.entries) > 1:
        return ["That learner ignores the features, and no other does better on this metric."]
    gap = board.gap_to_baseline()
    if board.baseline is None or gap is None or math.isnan(gap.size.value):
        return []
    score = Score(board.score_of(board.baseline).value).text(board.lead)
    baseline = f"A featureless baseline scores {score}."
    name = board.leader.name
    if gap.size.value == 0:
        return [f"{baseline} {name} does no better."]
    if gap.size.value < 0:
        behind = (-gap.size).text(board.lead)
        return [f"{baseline} {name} is worse than that by {behind}{_noise(board, gap)}."]
    return [f"{baseline} {name} beats it by {gap.size.text(board.lead)}{_noise(board, gap)}."]


def caveats(tables: Sequence[ResultTable], dropped: int) -> list[str]:
    """Returns a sentence for each reason to distrust the scores of these tables."""
    sentences = []
    if any(table.kind == "insample" for table in tables):
        sentences.append("The models were tested on their training rows, which flatters them.")
    if lacking := max(map(count_folds_lacking_a_class, tables)):
        sentences.append(
            f"{_text.counted(lacking, 'test set')} had no row of some class. That distorts metrics "
            "that average over classes, such as balanced accuracy; larger test sets would help."
        )
    if failures := sum(len(each.failures) for table in tables for each in table.iterations):
        failed = {t.learner_id: None for t in tables if any(it.failures for it in t.iterations)}
        sentences.append(
            f"{_text.in_words(list(failed))} failed {_text.counted(failures, 'time')}, and the "
            "predictions of a fallback are scored there."
        )
    if dropped:
        sentences.append(
            f"A race dropped {dropped} of {len(tables) + dropped} results, which are left out. The "
            "others were picked by these rows, which flatters their scores."
        )
    elif len({table.learner_id for table in tables}) > _MOST_WITHOUT_CAVEAT:
        sentences.append(
            "The leader was picked by these rows, which flatters its score. bmr.best() corrects "
            "for that."
        )
    return sentences


def verdict_on_task(board: Leaderboard, weakness: str | None) -> list[str]:
    """Returns who leads, by how much, how that compares with the baseline, and any weakness."""
    sentences = [_about_leader(board)]
    has_leader = len(board.entries) == 1 or board.lead.minimize is not None
    if has_leader and not math.isnan(board.score_of(board.leader).value):
        sentences += _about_rivals(board) + _about_baseline(board)
        if weakness:
            sentences.append(weakness)
    return sentences


def verdict_on_tasks(
    boards: Sequence[Leaderboard], names: list[str], ranking: Ranking
) -> list[str]:
    """Returns the verdict on learners that were ranked over several tasks."""
    first, second = np.argsort(ranking.means, kind="stable")[:2]
    leader = names[first]
    gap = ranking.means[second] - ranking.means[first]
    p_value = float(ranking.nemenyi(np.array([gap]))[0])
    finding = "is more than noise" if p_value < 1 - boards[0].confidence else "could be noise"
    metric = metric_name(boards[0].lead)
    rank = f"a mean rank of {ranking.means[first]:.2f} over {len(boards)} tasks"
    if gap == 0:
        tied = [names[at] for at in np.flatnonzero(ranking.means == ranking.means[first])]
        sentences = [f"{_text.in_words(tied)} tie on {metric}, with {rank}."]
    else:
        sentences = [
            f"{leader} leads on {metric}, with {rank}.",
            f"{names[second]} is next with {ranking.means[second]:.2f}. That gap {finding} "
            f"({_text.p_value(p_value)}).",
        ]
    places = [board.place_of(leader) for board in boards]
    wins = sum(board.beats_baseline(leader) for board in boards)
    sentences.append(f"{leader} beats a featureless baseline on {wins} of {len(boards)} tasks.")
    if max(places) > 1:
        task = boards[places.index(max(places))].leader.table.data.id
        sentences.append(f"It is weakest on {task}, where it ranks {max(places)} of {len(names)}.")
    return sentences
