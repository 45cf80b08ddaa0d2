"""Everything public says what it returns and raises, and has an example that runs."""

import doctest
import inspect
import pydoc
import re
from annotationlib import Format
from importlib import import_module

import pytest

import evaluable as ev
from support import DOCTEST_FLAGS, ROOT


def public_objects():
    """Returns each public function, class and method by the name under which it is defined."""
    found = {}
    for module in (ev, ev.metrics, ev.plots):
        for name in module.__all__:
            value = getattr(module, name)
            members = inspect.getmembers(value) if inspect.isclass(value) else []
            for each in [value, *(member for key, member in members if not key.startswith("_"))]:
                is_code = inspect.isclass(each) or inspect.isroutine(each)
                if is_code and str(getattr(each, "__module__", "")).startswith("evaluable"):
                    found[f"{each.__module__}.{each.__qualname__}"] = each
    return found


PUBLIC = public_objects()
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT / "python").with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("python/evaluable/**/*.py"))
    if ">>>" in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_docstring_is_complete(name):
    value = PUBLIC[name]
    text = inspect.getdoc(value) or ""
    assert ">>>" in text, "it has no example"
    if inspect.isfunction(value):
        returns = inspect.signature(value, annotation_format=Format.STRING).return_annotation
        if returns != "None":
            assert re.search(r"(?m)^(Returns|Yields):$", text), "it does not say what it returns"
        if re.search(r"(?m)^ +raise \w", inspect.getsource(value)):
            assert re.search(r"(?m)^Raises:$", text), "it does not say what it raises"


def test_help_shows_short_type_names():
    long_name = re.compile(r"(: |-> |\| |\[)(collections\.abc|typing|numpy|evaluable)\.\w")
    pages = {name: pydoc.plain(pydoc.render_doc(value)) for name, value in PUBLIC.items()}
    assert [name for name, page in pages.items() if long_name.search(page)] == []


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_the_examples_of_a_docstring_print_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = doctest.testmod(import_module(name), globs={}, optionflags=DOCTEST_FLAGS)
    assert found.failed == 0 < found.attempted


def test_the_example_of_the_warning_that_the_core_defines():
    [example] = doctest.DocTestFinder().find(ev.UndefinedMetricWarning, globs={})
    found = doctest.DocTestRunner().run(example)
    assert found.failed == 0 < found.attempted
