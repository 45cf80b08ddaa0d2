"""Fixtures for each backend."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from backends import new_cluster


@pytest.fixture(scope="module")
def dask():
    with new_cluster() as client:
        yield client


@pytest.fixture(
    scope="module", params=["auto", "threads", "processes", "thread pool", "process pool", "dask"]
)
def backend(request):
    if request.param == "dask":
        yield request.getfixturevalue("dask")
    elif request.param.endswith("pool"):
        spawn = multiprocessing.get_context("spawn")
        with (
            ThreadPoolExecutor(2)
            if "thread" in request.param
            else ProcessPoolExecutor(2, spawn) as pool
        ):
            yield pool
    else:
        yield request.param
