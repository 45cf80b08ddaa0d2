"""Each way to install works in a clean environment, away from the checkout."""

import os
import subprocess
import sys

import pytest

from support import ROOT

README = """
import doctest, sys
text = open(sys.argv[1], encoding="utf-8").read()
example = text.split("```pycon")[1].split("```")[0]
first = doctest.DocTestParser().get_doctest(example, {}, "README", None, 0)
flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
found = doctest.DocTestRunner(optionflags=flags).run(first)
sys.exit(found.failed or not found.attempted)
"""


def run(*command, cwd=ROOT, status=0, **options):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def built(how, folder):
    if how == "git":
        return f"git+{ROOT.as_uri()}"
    run(
        sys.executable,
        "-m",
        "maturin",
        *(["build", "--release"] if how == "wheel" else ["sdist"]),
        "--out",
        folder,
    )
    (file,) = folder.iterdir()
    return file


@pytest.mark.parametrize(
    "how", ["wheel", *(pytest.param(how, marks=pytest.mark.slow) for how in ("sdist", "git"))]
)
def test_the_first_example_runs_and_a_missing_extra_is_named(how, tmp_path):
    source, uv = built(how, tmp_path / "dist"), (sys.executable, "-m", "uv")
    run(*uv, "venv", "--python", sys.executable, tmp_path / "env", cwd=tmp_path)
    scripts = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    python = scripts / "python"
    run(*uv, "pip", "install", "--python", python, source, cwd=tmp_path)
    assert str(tmp_path) in run(python, "-I", "-c", "import evaluable; print(evaluable.__file__)")
    run(python, "-I", "-c", README, ROOT / "README.md", cwd=tmp_path)

    command = scripts / "evaluable", "score", "--truth=y", "--prob=p", "--json"
    options = {"cwd": tmp_path, "input": "y,p\n0,0.2\n1,0.9\n"}
    assert (
        run(*command, status=2, **options)
        == "evaluable: error: this needs pyarrow, which is not installed; "
        "run: pip install pyarrow\n"
    )
    assert "pip install matplotlib" in run(
        python, "-I", "-c", "import evaluable as ev; ev.plots.roc([0, 1], [0, 1])", status=1
    )
    run(*uv, "pip", "install", "--python", python, "pyarrow", cwd=tmp_path)
    assert '"roc_auc": 1.0' in run(*command, **options)
