"""A short, seeded run of `tools/fuzz.py`. `make fuzz` is the long one."""

import sys

import pytest

from support import run_python


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_damaged_data_and_odd_arrays_cause_no_panic_crash_or_runaway():
    assert (
        run_python("import runpy; runpy.run_path('tools/fuzz.py', run_name='__main__')")
        == "survived\n"
    )
