"""A feature that gives the target away is an error, unless the user says that it is meant."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import evaluable as ev
from support import pl

RNG = np.random.default_rng(0)
PRICE = RNG.lognormal(size=200).round(2) + 0.01
GRADE = RNG.integers(3, size=200)
COLUMNS = {
    "noise": RNG.normal(size=200),
    "id": [f"row {at}" for at in range(200)],
    "price": PRICE,
    "grade": GRADE,
    "rare": np.arange(200) == 77,
    "word": np.array(["u", "v"])[RNG.integers(2, size=200)].tolist(),
}
TARGETS = {
    "equal": ("price", PRICE),
    "on another scale": ("price", np.log(PRICE)),
    "falling": ("price", 1 / PRICE),
    "under other labels": ("grade", np.array(["mid", "low", "top"])[GRADE]),
    "rare class": ("rare", (np.arange(200) == 77) * 1),
    "from text": ("word", np.array(COLUMNS["word"]) == "u"),
    "one of several": ("price", np.column_stack([RNG.normal(size=200), PRICE])),
}


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(("source", "target"), TARGETS.values(), ids=TARGETS)
def test_a_feature_that_holds_the_target(table, source, target):
    frame = table(COLUMNS)
    with pytest.raises(ValueError, match=rf"feature '{source}' .*allow_leak=\['{source}'\]"):
        ev.Task(frame, target)
    for allowed in (source, [source], True):
        assert source in ev.Task(frame, target, allow_leak=allowed).feature_names
    assert ev.Task(frame, target, features=["noise", "id"]).nrow == 200


@pytest.mark.parametrize("table", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_in_a_matrix(table):
    with pytest.raises(ValueError, match="feature 1 holds the target"):
        ev.Task(table(np.column_stack([PRICE, GRADE])), GRADE)


def test_a_copy_of_the_named_target():
    frame = pd.DataFrame(COLUMNS).assign(log_price=np.log(PRICE))
    with pytest.raises(ValueError, match="feature 'price' holds the target"):
        ev.Task(frame, "log_price")


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_a_series_that_was_computed_from_a_feature(table):
    frame = table(COLUMNS)
    with pytest.raises(ValueError, match="feature 'price' is the source of the target"):
        ev.Task(frame, frame["price"] > 1)


def test_what_only_comes_close_is_no_leak():
    flipped = GRADE.copy()
    flipped[101] = (flipped[101] + 1) % 3
    frame = pd.DataFrame(COLUMNS).assign(
        gaps=pd.array([None, 1] * 100), day=pd.date_range("2020", periods=200)
    )
    for target in (flipped, PRICE + RNG.normal(size=200) / 100, np.zeros(200), np.arange(200) % 7):
        assert ev.Task(frame, target).nrow == 200
    # In a few rows, any feature may rise with the target.
    assert ev.Task([[1.0], [2.0], [3.0]], [0.5, 2.5, 9]).nrow == 3
    with pytest.raises(ValueError, match="equals the target"):
        ev.Task([[1.0], [2.0], [3.0]], [1, 2, 3])


@pytest.mark.parametrize("column", [PRICE, GRADE * 1.0, np.array(["u", "v", "w"], object)[GRADE]])
def test_a_copy_with_missing_values(column):
    holed = pd.Series(column).mask(np.arange(200) % 5 == 0)
    with pytest.raises(ValueError, match="feature 'copy' holds the target"):
        ev.Task(pd.DataFrame({"copy": holed}), PRICE if column is PRICE else GRADE)


def test_two_trends_are_no_leak():
    frame = pd.DataFrame({"year": np.arange(1900, 2000), "people": 1.02 ** np.arange(100)})
    assert ev.Task(frame, "people").feature_names == ["year"]
    with pytest.raises(ValueError, match="feature 'copy' holds the target"):
        ev.Task(frame.assign(copy=frame["people"]), "people")
