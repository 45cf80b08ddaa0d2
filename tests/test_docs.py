"""The examples and the docs run, the docs are complete, and what is generated is up to date."""

import doctest
import re
import runpy
import shlex
import subprocess
import sys
import tomllib

import pytest

import evaluable as ev
import generate
from support import DOCTEST_FLAGS, ROOT, run_python

DOCS = ROOT / "docs"
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text("utf-8")
    for page in [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
}


def pages_with(text):
    return [name for name, page in PAGES.items() if text in page]


@pytest.mark.parametrize("name", pages_with(">>>"))
def test_the_examples_of_a_page_print_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = re.sub(r"(?m)^```.*$", "", PAGES[name])
    examples = doctest.DocTestParser().get_doctest(text, {}, name, str(ROOT / name), 0)
    assert doctest.DocTestRunner(optionflags=DOCTEST_FLAGS).run(examples).failed == 0


@pytest.mark.parametrize("name", pages_with("```console"))
def test_the_commands_of_a_page_print_what_it_shows(name, tmp_path):
    define_command = f'evaluable() {{ {shlex.quote(sys.executable)} -m evaluable "$@"; }}'
    for block in PAGES[name].split("```console\n")[1:]:
        lines = block.split("```")[0].splitlines()
        commands = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
        shown = [line for line in lines if not line.startswith("$ ")]
        done = subprocess.run(
            ["sh", "-c", "\n".join([define_command, *commands])],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=100,
        )
        assert done.stdout.splitlines() == shown


def test_the_api_reference_has_every_public_name():
    listed = re.findall(r"(?m)^::: evaluable\.(\w+)$", "".join(PAGES.values()))
    assert sorted(listed) == sorted(set(ev.__all__) - {"__version__"})


def test_the_navigation_has_every_page():
    sections = tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]["nav"]
    listed = {
        f"docs/{page}" for section in sections for pages in section.values() for page in pages
    }
    assert listed == PAGES.keys() - {"README.md"}


def test_the_links_of_the_readme_lead_somewhere():
    """`make docs` checks the links of the other pages."""
    targets = re.findall(r"\]\(([^)#]+)", PAGES["README.md"])
    assert targets
    assert [target for target in targets if not (ROOT / target).exists()] == []


def test_the_files_that_the_architecture_names_exist():
    folders = [ROOT, ROOT / "python/evaluable", ROOT / "rust/core/src"]
    named = re.findall(r"`([\w./]+(?:\.py|\.pyi|\.rs|/))`", PAGES["docs/architecture.md"])
    assert named
    assert [name for name in named if not any((each / name).exists() for each in folders)] == []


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
