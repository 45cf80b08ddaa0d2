"""A real TensorBoard, started on loopback, shows every point with either of its loaders."""

import json
import re
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress

import numpy as np
import psutil
import pytest

import evaluable as ev
from support import IS_FREE_THREADED

pytestmark = pytest.mark.skipif(IS_FREE_THREADED, reason="needs TensorBoard")


@contextmanager
def serving(folder, is_fast):
    """Yields its address."""
    options = {"logdir": folder, "host": "127.0.0.1", "port": 0, "reload_interval": 1}
    command = [sys.executable, "-m", "tensorboard.main", f"--load_fast={str(is_fast).lower()}"]
    command += [f"--{key}={value}" for key, value in options.items()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r"http://127\.0\.0\.1:\d+/", line) for line in server.stderr)
            address = next(filter(None, found), None)
            if address is None and is_fast:
                pytest.skip("the fast loader does not run on this platform")
            yield address[0]
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(server.pid).children():
                    child.kill()
            server.kill()


def assert_comes_to_show(address, want):
    opener, shown = urllib.request.build_opener(urllib.request.ProxyHandler({})), None
    for _ in range(300):
        try:
            with opener.open(f"{address}data/plugin/scalars/scalars?run=eval&tag=bias") as reply:
                shown = [(step, value) for _, step, value in json.load(reply)]
        except urllib.error.HTTPError as error:
            error.close()
        if shown == want:
            break
        time.sleep(0.1)
    assert shown == want


@pytest.mark.parametrize("is_fast", [True, False], ids=["fast", "slow"])
def test_every_point_is_shown(is_fast, tmp_path):
    paths = [ev.save_checkpoint(tmp_path, {"w": np.array([s * 1.0])}, s) for s in range(30)]
    evaluator = ev.Evaluator(
        model_dir=tmp_path, load=lambda path: lambda x: ev.load_checkpoint(path)["w"]
    )
    evaluator.evaluate([0], [0], metrics=["bias"])
    evaluator.evaluate_checkpoints([0], [0], metrics=["bias"])
    with serving(tmp_path, is_fast) as address:
        assert_comes_to_show(address, [(step, step) for step in range(30)])
        evaluator.evaluate_checkpoints([0], [-100], metrics=["bias"])
        want = [(step, step + 100) for step in range(30)]
        assert_comes_to_show(address, want)
        evaluator.evaluate([0], [0], metrics=["bias"], checkpoint_path=paths[3])
        want[3] = (3, 3)
        assert_comes_to_show(address, want)
