"""What a task shows of itself, as text and in a notebook."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import evaluable as ev
from support import pl

DATA = {
    "age": [31, 58, 44, 27],
    "left": ["no", "yes", "no", "no"],
    "shop": list("aabb"),
    "town": list("pqpq"),
    "w": [1, 2, 1, 2],
}


def facts(task):
    lines = (line.split(":", 1) for line in repr(task).splitlines()[1:])
    return {name.strip(): text.strip() for name, text in lines}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_task_shows_its_target_classes_features_and_roles(make):
    task = ev.Task(make(DATA), "left", group=["shop", "town"], weights="w", positive="yes")
    assert repr(task).startswith("<Task 'task': classification, 4 rows, 1 feature>\n")
    assert facts(task) == {
        "target": "'left'",
        "positive class": "'yes'",
        "classes": "'no': 3 (75.0%), 'yes': 1 (25.0%)",
        "features": "'age'",
        "roles": "weights = 'w'; group = 'shop', 'town'",
        "taken from features": "'w', 'shop', 'town'",
    }
    assert repr(pickle.loads(pickle.dumps(task))) == repr(task)


def test_only_columns_that_are_no_features_count_as_taken():
    frame = pd.DataFrame(DATA)
    task = ev.Task(
        frame,
        "left",
        group=frame["shop"],
        strata=[0, 1, 0, 1],
        weights_measure="w",
        features=["age", "w"],
    )
    shown = facts(task)
    assert shown["roles"] == "weights_measure = 'w'; group = 'shop'; strata = (unnamed)"
    assert shown["taken from features"] == "'shop'"


def test_the_balance_is_of_the_rows_in_use():
    task = ev.tsk("iris")
    assert facts(task.subset(range(40, 90)))["classes"] == (
        "'versicolor': 40 (80.0%), 'setosa': 10 (20.0%)"
    )
    assert "classification, 0 rows" in repr(task.subset([]))


@pytest.mark.parametrize(
    ("target", "name", "text"),
    [
        ([0, 1, 1], "positive class", "1"),
        ([False, True, True], "positive class", "True"),
        (["a", "b", "b"], "positive class", "not set; pass positive= to Task"),
        ([-0.25, 7.0, 2_870_000.5], "range", "-0.25 to 2,870,000"),
        ([100, 2500, 300], "range", "100 to 2,500"),
        (pd.Series([0.5, 1, 2], name="rent"), "target", "'rent'"),
        ([[0, 1], [1, 1], [0, 1]], "labels", "0: 1 (33.3%), 1: 3 (100.0%)"),
        ([[0.5, 4], [1, 5], [2, 6]], "range", "0: 0.5 to 2, 1: 4 to 6"),
    ],
)
def test_each_kind_of_target_is_summarised(target, name, text):
    assert facts(ev.Task([[9.0], [8.0], [9.5]], target))[name] == text


def test_whole_numbers_that_may_be_classes_or_quantities_are_not_guessed_at():
    task = ev.Task(np.zeros((50, 1)), np.arange(50))
    assert "classification or regression" in repr(task)


def test_a_rare_class_is_not_rounded_away():
    task = ev.Task(np.zeros((10_000, 1)), np.arange(10_000) == 5)
    assert facts(task)["classes"] == "False: 9,999 (>99.9%), True: 1 (<0.1%)"


def test_thousands_of_columns_and_classes_make_a_short_description():
    frame = pd.DataFrame(np.zeros((3000, 2000))).add_prefix("x" * 500)
    task = ev.Task(frame, [f"class {number}" for number in range(3000)])
    assert facts(task)["features"].endswith(" and 1,992 more")
    assert facts(task)["classes"].endswith(" and 2,992 more")
    assert len(repr(task)) < 800
    assert len(task._repr_html_()) < 1500


def test_html_has_the_same_facts_and_escapes_the_text_of_users():
    frame = pd.DataFrame({"<i>": [1, 2], "<u>": ["<b>", "a&b"], "<s>": [0, 1]})
    task = ev.Task(frame, "<u>", group="<s>", positive="<b>", id="<q>")
    page = task._repr_html_()
    for tag in "iubsq":
        assert f"<{tag}>" not in page
        assert f"&lt;{tag}&gt;" in page
    assert "a&amp;b" in page
    assert all(f">{name}</th>" in page for name in facts(task))


def test_a_task_without_its_data_still_describes_itself(tmp_path):
    task = ev.Task(pd.DataFrame(DATA), "left", weights="w")
    result = ev.resample(task, ev.lrn("classif.featureless"), ev.rsmp("insample"))
    result.save(tmp_path / "result")
    assert repr(result.discard(backends=True).task) == repr(task)
    assert facts(ev.load(tmp_path / "result").task)["classes"] == facts(task)["classes"]
