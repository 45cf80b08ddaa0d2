"""What the tests share."""

import doctest
import importlib
import json
import os
import subprocess
import sys
import sysconfig
import textwrap
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
DOCTEST_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def reference(name):
    """Values that another library computed. Each file names its source."""
    return json.loads((ROOT / "tests/reference" / f"{name}.json").read_text())


def assert_close(got, want, tolerance=1e-12):
    assert np.shape(got) == np.shape(want)
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


@contextmanager
def no_warnings():
    """For a reference's own warnings, and for tests of values that may be undefined."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def run_python(code, timeout=120, **environment):
    """What the code prints in a new interpreter. A hang fails the test."""
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        timeout=timeout,
        env=os.environ | environment,
        cwd=ROOT,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def softmax(logits):
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def classification(rows, classes, seed=0):
    """True classes, and logits that often get them right."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(rows) % classes)
    return truth, rng.normal(size=(rows, classes)) + 1.5 * np.eye(classes)[truth]


def weights_for(rows, seed=0):
    """Uneven weights, a tenth of them zero."""
    rng = np.random.default_rng(seed + 1000)
    return rng.exponential(size=rows) * (rng.random(rows) > 0.1)


class _NoPolars:
    """polars has no free-threaded build, so there a test that uses it is skipped."""

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *args, **options: pytest.skip("needs polars")


IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
pl = _NoPolars() if IS_FREE_THREADED else importlib.import_module("polars")
needs_catboost = pytest.mark.skipif(IS_FREE_THREADED, reason="CatBoost has no free-threaded build")
