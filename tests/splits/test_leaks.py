"""Splits that leak are errors, unless the user says that they are meant."""

import numpy as np
import pytest
from sklearn import model_selection as selection
from sklearn.linear_model import Ridge

import evaluable as ev
from support import assert_close

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(60, 2)), RNG.normal(size=60)
DAYS = RNG.permutation(60) // 2
PLAIN, TIMED = ev.Task(X, Y), ev.Task(X, Y, order=DAYS)
GROUPED = ev.Task(X, Y, group=np.arange(60) % 6)


@pytest.mark.parametrize(
    "key", ["cv", "repeated_cv", "subsampling", "bootstrap", "loo", "ncv", "paired_subsampling"]
)
def test_shuffled_splits_of_a_task_with_an_order(key):
    with pytest.raises(
        ValueError, match=rf"trains on rows that are later.*rsmp\('{key}', allow_leak=True"
    ):
        ev.resample(TIMED, Ridge(), ev.rsmp(key))
    meant, plain = (
        ev.rsmp(key, seed=0, allow_leak=True).instantiate(task) for task in (TIMED, PLAIN)
    )
    assert meant.test_set(1).tolist() == plain.test_set(1).tolist()


@pytest.mark.parametrize(
    "splits",
    [
        5,
        selection.KFold(),
        selection.LeaveOneOut(),
        ev.rsmp("custom_cv", f=DAYS % 3),
        ev.rsmp("cv").instantiate(PLAIN),
    ],
    ids=["number", "KFold", "LeaveOneOut", "custom_cv", "instantiated"],
)
def test_in_any_other_form(splits):
    with pytest.raises(ValueError, match="trains on rows that are later"):
        ev.resample(TIMED, Ridge(), splits)


def test_holdout_and_partition_go_forward_in_time(tmp_path):
    result = ev.resample(TIMED, Ridge(), ev.rsmp("holdout", ratio=0.8))
    result.save(tmp_path)
    for rule in (result.resampling, ev.load(tmp_path).resampling):
        assert (
            DAYS[rule.train_set(0)].max(),
            DAYS[rule.test_set(0)].min(),
            len(rule.test_set(0)),
        ) == (23, 24, 12)
    parts = ev.partition(TIMED, [0.6, 0.3])
    spans = [
        (DAYS[rows].min(), DAYS[rows].max()) for rows in (parts.train, parts.validation, parts.test)
    ]
    assert spans == [(0, 17), (18, 20), (21, 29)]
    assert (
        ev.partition(TIMED, seed=0, allow_leak=True).test.tolist()
        == ev.partition(PLAIN, seed=0).test.tolist()
    )
    with pytest.raises(ValueError, match="without the order"):
        ev.resample(TIMED, Ridge(), ev.rsmp("holdout").instantiate(PLAIN))


@pytest.mark.parametrize(
    ("task", "test", "message"),
    [
        (PLAIN, range(39, 60), "tests rows that it also trains on"),
        (GROUPED, range(40, 60), "one group on both sides"),
    ],
)
def test_given_sets_that_overlap(task, test, message):
    sets = {"train_sets": [range(40)], "test_sets": [test]}
    for splits in (ev.rsmp("custom", **sets), [(range(40), test)]):
        with pytest.raises(ValueError, match=f"{message}.*allow_leak=True"):
            ev.resample(task, Ridge(), splits)
    assert len(
        ev.resample(task, Ridge(), ev.rsmp("custom", allow_leak=True, **sets)).prediction()
    ) == len(test)


def test_the_scikit_learn_functions_check_nothing():
    leaky, pairs = np.column_stack([X, Y]), [(np.arange(40), np.arange(30, 60))]
    assert_close(
        *(module.cross_val_score(Ridge(), leaky, Y, cv=pairs) for module in (ev, selection))
    )


def test_a_number_is_that_many_folds():
    got, want = (
        ev.resample(PLAIN, Ridge(), splits, seed=1) for splits in (5, ev.rsmp("cv", folds=5))
    )
    assert got.score().equals(want.score())
    assert ev.benchmark(ev.benchmark_grid(PLAIN, Ridge(), [2, 3])).aggregate()[
        "iters"
    ].tolist() == [2, 3]


def test_a_holdout_that_groups_leave_few_rows_is_refused():
    groups = np.random.default_rng(0).integers(40, size=400)
    task = ev.Task(np.zeros((400, 1)), np.arange(400) / 3, group=groups, order=np.arange(400))
    with pytest.raises(ValueError, match=r"only \d+ of the 280 earlier rows"):
        ev.partition(task, 0.7)
