"""The rule of a race, against SciPy's paired t test and on its edge cases."""

import math

import numpy as np
import pytest
from scipy import stats

from evaluable.inference.racing import Evidence, Race


def of_rows(losses):
    return Evidence(losses.mean(), (losses - losses.mean()) / len(losses))


def of_scores(*losses):
    return {at: Evidence(loss, None) for at, loss in enumerate(losses)}


def folds_until_dropped(race, folds):
    for count, fold in enumerate(folds, 1):
        race.add_fold(fold)
        if race.dropped:
            return count
    return None


@pytest.mark.parametrize("folds", [2, 10])
@pytest.mark.parametrize(("share", "left"), [(0.999, [0, 1]), (1.001, [1])])
def test_the_margin_is_that_of_a_paired_t_test_shrunk_by_the_folds_seen(folds, share, left):
    leader, gaps = np.random.default_rng(0).normal(size=(2, 50))
    gaps -= gaps.mean()
    reach = stats.ttest_1samp(gaps, 0).confidence_interval(0.98).high * math.sqrt(1 - 1 / folds)
    race = Race(2, folds)
    race.add_fold({0: of_rows(leader + gaps + share * reach), 1: of_rows(leader)})
    assert race.left == left


@pytest.mark.parametrize(("share", "count"), [(0.999, None), (1.001, 3)])
def test_without_influences_the_scores_of_three_folds_decide(share, count):
    gaps = np.array([-0.1, -0.1, 0.2])
    gaps += share * stats.ttest_1samp(gaps, 0).confidence_interval(0.98).high * math.sqrt(0.7)
    assert folds_until_dropped(Race(2, 10), [of_scores(1, 1 + gap) for gap in gaps]) == count


def test_rows_that_are_tested_again_do_not_narrow_the_error():
    gaps = np.random.default_rng(0).normal(size=100)
    gaps += stats.sem(gaps) - gaps.mean()
    folds = [{0: of_rows(np.zeros(100)), 1: of_rows(gaps)}] * 50
    assert folds_until_dropped(Race(2, 100), folds) == 6
    assert folds_until_dropped(Race(2, 100, independent_folds=1), folds) is None


def test_ties_and_rounding_drop_nobody():
    losses = np.random.default_rng(0).random(100)
    fold = {0: of_rows(losses), 1: of_rows(losses), 2: of_rows(losses + 1e-14)}
    assert folds_until_dropped(Race(3, 10), [fold] * 10) is None


def test_a_gap_that_never_varies_needs_seven_folds():
    assert folds_until_dropped(Race(2, 10), [of_scores(0, 1)] * 10) == 7


def test_a_few_rows_are_not_trusted():
    fold = {0: of_rows(np.zeros(4)), 1: of_rows(np.array([5, 5.1, 5, 5.1]))}
    assert folds_until_dropped(Race(2, 10), [fold] * 10) == 7


def test_undefined_and_infinite_losses_lose_unless_all_have_them():
    race = Race(3, 10)
    race.add_fold(of_scores(math.nan, math.inf, math.nan))
    assert race.left == [0, 1, 2]
    race.add_fold(of_scores(math.nan, 9, math.inf))
    assert race.left == [1]
    assert race.dropped[0] == "dropped after 2 of 10 folds: its score was undefined"


def test_an_infinitely_good_score_is_never_dropped():
    folds = [of_scores(0, -math.inf), *[of_scores(0, 1)] * 9]
    assert folds_until_dropped(Race(2, 10), folds) is None


def test_nobody_is_dropped_after_the_last_fold_and_there_is_none_beyond():
    race = Race(2, 1)
    with pytest.raises(ValueError, match="no evidence of candidate 1"):
        race.add_fold(of_scores(0))
    race.add_fold(of_scores(0, math.nan))
    assert race.left == [0, 1]
    with pytest.raises(ValueError, match="only 1 folds"):
        race.add_fold(of_scores(0, 0))
