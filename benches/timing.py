"""Timing that the benchmarks share."""

import os
import platform
import time
from collections.abc import Callable, Mapping
from pathlib import Path

Work = Callable[[], object]


def best_times(
    works: Mapping[str, Work], seconds: float = 1.0, rounds: int = 3
) -> dict[str, float]:
    """The best time of one call of each work.

    The works take turns, so that a slow spell of the machine hits them alike. Each gets about
    `seconds` in all, and at least one call in each round.
    """
    best = dict.fromkeys(works, float("inf"))
    for _ in range(rounds):
        for name, work in works.items():
            deadline, calls = time.perf_counter() + seconds / rounds, 1
            while True:
                started = time.perf_counter()
                for _ in range(calls):
                    work()
                ended = time.perf_counter()
                best[name] = min(best[name], (ended - started) / calls)
                if ended > deadline:
                    break
                calls *= 2 if ended - started < 1e-3 else 1
    return best


def shown(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if abs(seconds) >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} us"


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    cpu = models[0] if models else platform.machine()
    return f"{cpu}, {os.cpu_count()} cores, Python {platform.python_version()}"
