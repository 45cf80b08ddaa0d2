"""Splits through the Python interface. Their balance is tested in the Rust core."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as selection
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

import evaluable as ev
from support import assert_close, pl, reference, run_python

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
    assert held_out(ev.rsmp("bootstrap", repeats=2, seed=1), LABELS) == [
        [0, 2, 5, 7, 8, 9, 10],
        [2, 3, 4],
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


def task_of(case):
    def blocks(sizes):
        return sizes and np.repeat(np.arange(len(sizes)), sizes)

    rows = np.arange(case["n"])
    return ev.Task(
        rows, rows + 0.5, strata=blocks(case["stratum_sizes"]), group=blocks(case["group_sizes"])
    )


MLR3 = reference("mlr3_splits")


@pytest.mark.parametrize("case", MLR3["cases"], ids=lambda c: f"{c['resampling']}-{c['n']}")
def test_sizes_are_those_of_mlr3_or_better_balanced(case):
    rule, task = ev.rsmp(case["resampling"], seed=0, **case["params"]), task_of(case)
    sizes = [
        size
        for key in case
        if key.endswith(("t_sizes", "n_sizes", "_counts"))
        for size in case[key] or ()
    ]
    if 0 in sizes and not (case["stratum_sizes"] or case["group_sizes"]):
        with pytest.raises(ValueError, match=r"empty|folds"):
            rule.instantiate(task)
        return
    rule.instantiate(task)
    assert rule.iters == case["iters"]
    train, test = ([side(i) for i in range(rule.iters)] for side in (rule.train_set, rule.test_set))
    if case["group_sizes"]:
        assert not any(
            set(task.dataset.roles.group[a]) & set(task.dataset.roles.group[b])
            for a, b in zip(train, test, strict=True)
            if rule.id != "insample"
        )
    elif case["stratum_sizes"]:
        assert np.ptp([len(rows) for rows in train]) <= min(1, np.ptp(case["train_sizes"]))
        share = np.mean([len(rows) for rows in train]) / case["n"]
        held = np.array(
            [
                np.bincount(task.dataset.roles.strata[rows], minlength=len(case["stratum_sizes"]))
                for rows in train
            ]
        )
        assert np.abs(held - share * np.array(case["stratum_sizes"])).max() < 1
    else:
        assert [len(rows) for rows in train] == case["train_sizes"]
        assert rule.id == "bootstrap" or [len(rows) for rows in test] == case["test_sizes"]


@pytest.mark.parametrize(
    "case",
    [case for case in MLR3["partition"] if not (case["stratum_sizes"] or case["group_sizes"])],
)
def test_partitions_have_the_sizes_of_mlr3(case):
    parts = ev.partition(task_of(case), case["ratio"])
    assert {name: len(getattr(parts, name)) for name in case["sizes"]} == case["sizes"]
    assert sorted(np.concatenate(list(parts))) == list(range(case["n"]))


def test_folds_from_labels_are_those_of_mlr3():
    case = MLR3["custom_cv"]
    frame = pd.DataFrame({"x": 0.0, "y": LABELS, "fold": case["fold_labels"]})
    for given in ({"f": case["fold_labels"]}, {"col": "fold"}):
        rule = ev.rsmp("custom_cv").instantiate(ev.Task(frame, "y"), **given)
        assert [rule.test_set(i).tolist() for i in range(rule.iters)] == case["test_sets"]
        assert [rule.train_set(i).tolist() for i in range(rule.iters)] == list(
            map(sorted, case["train_sets"])
        )
    assert ev.resample(ev.Task(frame, "y"), Ridge(), rule).task.feature_names == ["x"]


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("key", ["cv", "repeated_cv", "holdout", "subsampling", "bootstrap", "loo"])
def test_nothing_leaks_and_every_row_is_tested_once_in_a_repeat(key, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(60, 200)
    labels, groups = (
        rng.geometric(0.6, rows).clip(1, 4),
        rng.permutation(np.arange(rows) % 15) if seed % 2 else None,
    )
    rule = ev.rsmp(
        key,
        seed=seed,
        **{"repeats": 2} if key in ("repeated_cv", "subsampling", "bootstrap") else {},
    )
    splits, units = (
        list(rule.split(labels, labels, groups)),
        np.arange(rows) if groups is None else groups,
    )
    assert len(splits) == rule.get_n_splits(labels, labels, groups)
    for train, test in splits:
        assert len(test) > 0
        assert not set(units[train]) & set(units[test])
        assert {*train, *test} == set(range(rows))
        drawn = np.bincount(train, minlength=rows)
        assert all(np.ptp(drawn[units == unit]) == 0 for unit in units[:20])
    if key in ("cv", "repeated_cv", "loo"):
        assert set(np.bincount(np.concatenate([test for _, test in splits]))) == {
            1 + (key == "repeated_cv")
        }


def test_a_bootstrap_leaves_out_one_row_in_e():
    train, test = next(ev.rsmp("bootstrap", seed=0).split(np.zeros(100_000)))
    assert len(train) == 100_000
    assert abs(len(test) / 100_000 - np.exp(-1)) < 0.005


@pytest.mark.parametrize("seed", range(8))
def test_strata_of_groups_are_as_balanced_as_in_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(150), rng.geometric(0.08, 150))
    labels = (rng.random(len(groups)) < rng.beta(1, 3, 150)[groups]).astype(int)

    def imbalance(splitter):
        counts = np.array(
            [np.bincount(labels[test]) for _, test in splitter.split(groups, labels, groups)]
        )
        return (counts / counts.sum(axis=0)).std(axis=0).mean()

    assert (
        imbalance(ev.rsmp("cv", folds=5, seed=seed))
        <= imbalance(selection.StratifiedGroupKFold(5)) + 1e-12
    )


def test_a_numeric_target_is_stratified_by_quantile():
    values = np.random.default_rng(0).lognormal(size=200)
    for rule, task in (
        (ev.rsmp("cv", stratify="quantile"), ev.Task(values, values)),
        (ev.rsmp("cv"), ev.Task(values, values, strata=values)),
    ):
        deciles = values.argsort().argsort()[rule.instantiate(task).test_set(3)] // 20
        assert np.bincount(deciles).tolist() == [2] * 10


@pytest.mark.parametrize("options", [{}, {"gap": 3, "test_size": 4}, {"window": 5}], ids=str)
def test_windows_are_scikit_learns_over_distinct_times(options):
    renamed = {key.replace("window", "max_train_size"): value for key, value in options.items()}
    theirs = [
        [side.tolist() for side in pair]
        for pair in selection.TimeSeriesSplit(4, **renamed).split(np.zeros(37))
    ]
    rule = ev.rsmp("time_series", folds=4, **options)
    assert [[side.tolist() for side in pair] for pair in rule.split(np.zeros(37))] == theirs
    days = np.random.default_rng(0).permutation(np.arange(100) % 37)
    dates = pd.Series(pd.to_datetime("2023-12-20") + pd.to_timedelta(days, "D"))
    for order in (
        days,
        days - 20.5,
        dates,
        dates.astype(str),
        dates.dt.tz_localize("UTC"),
        pl.Series(dates.dt.date.tolist()),
    ):
        rule.instantiate(ev.Task(days, days, order=order))
        for at, sides in enumerate(theirs):
            for rows, want in zip((rule.train_set(at), rule.test_set(at)), sides, strict=True):
                assert days[rows].tolist() == sorted(day for day in days if day in want)


def test_a_tested_group_is_left_out_of_the_past():
    task = ev.Task(LABELS, LABELS, group=[0, 1, 2, 0, 1, 2, 3, 3, 3, 0, 4, 4])
    assert ev.rsmp("time_series", folds=1, test_size=3).instantiate(task).train_set(0).tolist() == [
        1,
        2,
        4,
        5,
        6,
        7,
        8,
    ]


def test_other_splitters_and_index_pairs():
    task = ev.tsk("diabetes").subset(range(100, 160))
    pairs = list(selection.KFold(3).split(task.row_ids))
    want = cross_val_score(Ridge(), task.features(), task.truth(), cv=3)
    custom = ev.rsmp("custom").instantiate(
        task, *([100 + side for side in sides] for sides in zip(*pairs, strict=True))
    )
    for given in (selection.KFold(3), pairs, iter(pairs), custom):
        assert_close(ev.resample(task, Ridge(), given).score("r2")["r2"], want)
    assert_close(cross_val_score(Ridge(), task.features(), task.truth(), cv=custom), want)
    first, second = (
        ev.resample(task, Ridge(), selection.ShuffleSplit(2), seed=1) for _ in range(2)
    )
    assert first.score().equals(second.score())
    grouped = ev.Task(GROUPS[:, None], LABELS, group=GROUPS)
    assert ev.resample(grouped, Ridge(), selection.LeaveOneGroupOut()).iters == 7
    with pytest.raises(ValueError, match="one group on both sides"):
        ev.resample(grouped, Ridge(), selection.KFold(3))


def test_many_splits_of_many_rows_hold_no_index_arrays():
    grown = run_python("""
        import resource, numpy as np, evaluable as ev
        task = ev.Task(np.zeros(10**6), np.arange(10**6) % 2)
        peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        before = peak()
        for rule in (ev.rsmp("loo"), ev.rsmp("repeated_cv", repeats=100)):
            assert len(rule.instantiate(task).train_set(rule.iters - 1)) >= 900_000
        print(peak() - before)
    """)
    assert int(grown) * (1 if sys.platform == "darwin" else 1024) < 150e6


def test_sets_speak_in_row_ids():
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
        (lambda: ev.rsmp("time_series", gap=3).split(LABELS), "nothing to train on"),
        (lambda: ev.rsmp("time_series").split(LABELS, None, ["1/2/2020"] * 12), "order in time"),
        (
            lambda: ev.rsmp("time_series").instantiate(ev.Task(LABELS, LABELS, group=LABELS * 0)),
            "every group",
        ),
        (lambda: ev.rsmp("bootstrap").split([0, 0], ["a", "b"]), "empty"),
        (lambda: ev.rsmp("loo").split([0]), "leave one out of 1"),
        (lambda: ev.rsmp("custom").split(LABELS), "train_sets"),
        (lambda: ev.rsmp("custom", train_sets=[[0]], test_sets=[[12]]).split(LABELS), "outside"),
        (lambda: ev.rsmp("custom", train_sets=[[0]], test_sets=[[]]).split(LABELS), "empty"),
        (lambda: ev.rsmp("custom_cv", f=[1] * 12).split(LABELS), "two folds"),
        (lambda: ev.rsmp("custom_cv", f=[1, 2]).split(LABELS), "12 rows but 2"),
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
