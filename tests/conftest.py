"""Hooks for all tests."""

import sysconfig

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Skips the joins that need DuckDB on free-threaded Python, for which it has no wheel."""
    try:
        return (yield)
    except ImportError as error:
        if sysconfig.get_config_var("Py_GIL_DISABLED") and "duckdb" in str(error):
            pytest.skip("needs DuckDB")
        raise
