"""Splits through the Python interface. Their balance is tested in the Rust core."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

import evaluable as ev
from support import assert_close, reference

LABELS = np.array([0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1])
GROUPS = np.array([0, 0, 1, 1, 1, 2, 3, 3, 4, 4, 5, 6])


def held_out(resampling, *arguments):
    return [test.tolist() for _, test in resampling.split(LABELS, *arguments)]


def test_a_seed_means_these_folds_in_every_release():
    assert held_out(ev.rsmp("cv", folds=3, seed=1)) == [[0, 1, 3, 4], [5, 7, 8, 10], [2, 6, 9, 11]]
    assert held_out(ev.rsmp("repeated_cv", folds=2, repeats=2, seed=1), LABELS) == [
        [0, 2, 4, 5, 8, 9],
        [1, 3, 6, 7, 10, 11],
        [1, 2, 3, 5, 8, 9],
        [0, 4, 6, 7, 10, 11],
    ]
    assert held_out(ev.rsmp("holdout", seed=2**64 - 1), LABELS) == [[4, 6, 7, 8]]
    assert held_out(ev.rsmp("cv", folds=2, seed=1), LABELS, GROUPS) == [
        [2, 3, 4, 5, 8, 9],
        [0, 1, 6, 7, 10, 11],
    ]


def test_the_type_of_the_labels_does_not_change_the_folds():
    resampling = ev.rsmp("cv", folds=3, seed=5)
    for labels in (np.array(["z", "a"])[LABELS], LABELS == 0, pd.Series(LABELS + 0.0)):
        assert held_out(resampling, labels) == held_out(resampling, LABELS)
        fixed = ev.rsmp("cv", folds=3, seed=5).instantiate(ev.Task(LABELS, labels))
        assert [fixed.test_set(i).tolist() for i in range(3)] == held_out(resampling, LABELS)


def test_classes_are_stratified_unless_turned_off():
    def positives(**options):
        return {
            LABELS[test].sum()
            for seed in range(30)
            for test in held_out(ev.rsmp("cv", folds=4, seed=seed, **options), LABELS)
        }

    assert positives() == {1}
    assert len(positives(stratify=False)) > 1


def test_sizes_are_those_of_mlr3():
    cases = [
        case
        for case in reference("mlr3_splits")["cases"]
        if case["resampling"] in ("cv", "repeated_cv", "holdout")
    ]
    cases = [
        case
        for case in cases
        if not (case["stratum_sizes"] or case["group_sizes"])
        and 0 not in case["test_sizes"] + case["train_sizes"]
    ]
    assert len(cases) > 20
    for case in cases:
        splits = list(ev.rsmp(case["resampling"], **case["params"]).split(np.zeros(case["n"])))
        assert [len(train) for train, _ in splits] == case["train_sizes"]
        assert [len(test) for _, test in splits] == case["test_sizes"]


def held_out_speak_in_row_ids():
    task = ev.tsk("iris").subset(range(149, 49, -1))
    resampling = pickle.loads(pickle.dumps(ev.rsmp("cv", folds=4).instantiate(task)))
    assert sorted(np.concatenate([resampling.test_set(i) for i in range(4)])) == list(
        range(50, 150)
    )
    train, _ = next(resampling.split(task.features()))
    assert task.row_ids[train].tolist() == resampling.train_set(0).tolist()
    splits = ev.partition(task, 0.7, seed=0)
    assert (len(splits.train), sorted([*splits.train, *splits.test])) == (70, list(range(50, 150)))
    assert (task.truth(splits.train) == "virginica").sum() == 35


def test_groups_and_repeated_rows_stay_on_one_side():
    dates = pd.to_datetime("2020-01-01") + pd.to_timedelta(GROUPS, "D")
    grouped = ev.Task(pd.DataFrame({"x": 0.0, "y": LABELS, "day": dates}), "y", group="day")
    repeated = ev.Task(LABELS, LABELS).subset([0, 0, 1, 1, 2, 2, 9, 9])
    for seed in range(20):
        splits = ev.partition(grouped, 0.5, seed)
        assert not set(GROUPS[splits.train]) & set(GROUPS[splits.test])
        splits = ev.partition(repeated, 0.5, seed)
        assert not set(splits.train) & set(splits.test)


def test_it_is_a_scikit_learn_splitter():
    task, resampling = ev.tsk("diabetes"), ev.rsmp("cv", folds=5, seed=0)
    theirs = cross_val_score(Ridge(), task.features(), task.truth(), cv=resampling)
    assert_close(ev.resample(task, Ridge(), resampling).score("r2")["r2"], theirs)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ev.rsmp("cvv"), "did you mean 'cv'"),
        (lambda: ev.rsmp("cv", fold=3), "did you mean 'folds'"),
        (lambda: ev.rsmp("cv", folds=1), "folds must be"),
        (lambda: ev.rsmp("holdout", ratio=1), "ratio must be"),
        (lambda: ev.rsmp("cv", seed=-1), "seed must be"),
        (lambda: ev.rsmp("cv", folds=13).split(LABELS), "13 folds from 12 rows"),
        (lambda: ev.rsmp("cv", folds=8).split(LABELS, None, GROUPS), "8 folds from 7 groups"),
        (lambda: ev.rsmp("holdout", ratio=0.99).split(LABELS), "empty"),
        (lambda: ev.rsmp("cv").train_set(0), "instantiate"),
        (lambda: ev.rsmp("cv").instantiate(ev.tsk("iris")).train_set(10), "at most 9"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_many_integer_classes_are_stratified():
    labels = np.arange(300) % 25
    for _, test in ev.rsmp("cv", folds=3).split(labels, labels):
        assert set(np.bincount(labels[test])) == {4}
