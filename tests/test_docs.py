"""The examples and the docs run, and what is generated is up to date."""

import doctest
import re
import runpy

import pytest

import generate
from support import DOCTEST_FLAGS, ROOT, run_python

PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if ">>>" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_print_what_it_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = re.sub(r"(?m)^```.*$", "", page.read_text("utf-8"))
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=DOCTEST_FLAGS).run(examples).failed == 0


def example(name):
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")


def test_selected_features_example():
    names = example("selected_features")
    for learner in names["rr"].learners:
        assert set() < set(learner.state.selected_features) < set(names["task"].feature_names)


def test_holdout_task_example():
    names = example("holdout_task")
    assert len(names["rr"].data_extra) == 3
    for extra in names["rr"].data_extra:
        assert extra["prediction_holdout"].row_ids.tolist() == names["splits"].test.tolist()
        assert extra["prediction_holdout"].score()["accuracy"] > 0.8
    assert sorted(names["rr"].prediction().row_ids) == names["splits"].train.tolist()


def test_flights_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["flights.py", "4000"])
    assert (example("flights")["bmr"].ci("roc_auc")["lower"] > 0.55).all()
    assert (tmp_path / "flights.png").read_bytes().startswith(b"\x89PNG")


def test_demo():
    assert example("demo")["held_out"]["roc_auc"] > 0.95


def test_generated_files_are_up_to_date():
    assert generate.FUNCTIONS.read_text("utf-8") == generate.functions_source(), (
        "run `make generate`"
    )
    assert generate.DOCS.read_text("utf-8") == generate.docs_source(), "run `make generate`"


def test_importing_loads_only_numpy():
    printed = run_python(
        "import sys, evaluable.metrics; print(*{name.split('.')[0] for name in sys.modules})"
    )
    assert "numpy" in printed.split()
    assert not {"pandas", "sklearn", "scipy", "narwhals", "threadpoolctl"} & set(printed.split())
