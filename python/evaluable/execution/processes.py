"""Runs iterations in worker processes, each fed by one of the Rust loop's threads."""

import os
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from typing import Any

from evaluable import _core
from evaluable._process import owning_generators
from evaluable._progress import logger
from evaluable.execution import notices
from evaluable.execution.dealer import Batch, Dealer
from evaluable.execution.threads import inheritance, run_in_turn, share_of_cores, within_budget
from evaluable.execution.work import Call, Deliver, Work

_BATCH_SECONDS = 0.05
# Workers are worth starting once runs have taken this long without them, in all.
_PATIENCE_SECONDS = 0.5
# Those that are running are worth the sending of any work that has this long to go.
_SHORT_SECONDS = 0.02
_FIRST_LOOK_SECONDS = 0.003
_unhelped_seconds = 0.0


class _Lanes(Work):
    """Each of its iterations feeds one worker until nothing is left.

    With `is_mixed`, the first runs batches in this process, and workers join in when ready.
    Whatever then goes wrong in a worker, short of its death, is left for this process to do.
    """

    def __init__(
        self,
        work: Work,
        numbers: Sequence[int],
        deliver: Deliver,
        workers: int,
        timeout: float | None,
        is_mixed: bool,
        cleanup: ExitStack,
    ) -> None:
        self.count, self.threads = workers, share_of_cores(workers)
        self._work, self._deliver, self._timeout, self._is_mixed = work, deliver, timeout, is_mixed
        self._dealer = Dealer(work, numbers, workers, _BATCH_SECONDS if timeout is None else 0)
        self._token, self._cleanup, self._shared = os.urandom(8).hex(), cleanup, work.shared()
        self._packing, self._package = threading.Lock(), cache(self._pack)
        self._ended = threading.Event()

    def start(self, number: int) -> tuple[Any, list[Any]]:
        return number, []

    def calls(self, stage: str) -> list[Call]:
        return []

    def finish(self, context: Any, callbacks: list[Any]) -> None:
        if not self._is_mixed:
            self._feed()
        elif context == 0:
            try:
                self._work_here()
            finally:
                self._ended.set()
        elif self._is_worth_helping():
            try:
                self._feed()
            except _Unfit as error:
                logger().info("the run stays in this process: %s", error.__cause__)

    def _work_here(self) -> None:
        with owning_generators(self._work.traits.uses_generators):
            while not self._dealer.wait_until_done(0.01 if self._dealer.is_empty else 0):
                _core.check_interrupt()
                if batch := self._dealer.take():
                    started, work = (
                        time.perf_counter(),
                        batch.failure and self._work.after(batch.failure),
                    )
                    _core.run_iterations(work or self._work, batch.numbers, self._deliver, 1, None)
                    self._dealer.finish(batch, time.perf_counter() - started)

    def _is_worth_helping(self) -> bool:
        global _unhelped_seconds
        pool = sys.modules.get("evaluable.execution.pool")
        is_warm = pool is not None and pool.has_idle(self.threads)
        started, patience = time.perf_counter(), 0 if is_warm else _PATIENCE_SECONDS
        self._ended.wait(max(patience - _unhelped_seconds, _FIRST_LOOK_SECONDS))
        while not self._is_moot() and self._dealer.seconds_left() < _SHORT_SECONDS:
            self._ended.wait(_SHORT_SECONDS)
        _unhelped_seconds += (time.perf_counter() - started) / (self.count - 1)
        return not self._is_moot()

    def _pack(self) -> tuple[Any, Any, Any]:
        from evaluable.execution import shipping, worker

        parts = shipping.packed(self._work, only_exact=self._is_mixed)
        surroundings = worker.Surroundings.here()
        if sys.platform == "win32":
            return surroundings, list(map(bytearray, parts)), None
        file, layout = shipping.in_memory_file(parts, self._token)
        return surroundings, layout, self._cleanup.enter_context(file)

    def _is_moot(self) -> bool:
        return self._dealer.is_empty or self._ended.is_set()

    def _ready_worker(self) -> Any:
        """One that has the work, or `None` if all was dealt while it got ready."""
        from evaluable.execution import pool

        with self._packing:
            surroundings, layout, file = self._package()
        while not self._is_moot():
            is_old = pool.has_idle(self.threads)
            worker = pool.acquire(self.threads)
            worker.send("load", surroundings, layout, file=file)
            try:
                problem = worker.receive(is_moot=self._is_moot)
            except BaseException as error:
                worker.kill()
                # An old one may have ended for being idle or stale.
                if is_old and isinstance(error, pool.WorkerDied):
                    continue
                raise
            if problem is None:
                return worker
            pool.release(worker)
            if problem is not NotImplemented:
                raise RuntimeError(f"a worker process cannot load the work:\n{problem}")
        return None

    def _feed(self) -> None:
        from evaluable.execution import pool

        while not self._is_moot():
            try:
                worker = self._ready_worker()
            except Exception as error:
                if self._is_mixed:
                    raise _Unfit from error
                raise
            if worker is None:
                return
            try:
                problem = self._serve(worker)
            except BaseException as ending:
                worker.kill()
                if isinstance(ending, _Lost):
                    continue
                raise
            pool.release(worker)
            if problem is not None:
                raise problem

    def _serve(self, worker: Any) -> BaseException | None:
        """Until nothing is left. It returns the error that ends the lane, if the worker is fine."""
        from evaluable.execution import pool, shipping

        while batch := self._dealer.take():
            worker.send("run", batch)
            try:
                data = worker.receive(self._timeout)
            except (pool.WorkerDied, TimeoutError) as error:
                self._dealer.blame(batch, error)
                raise _Lost from None
            try:
                reply = shipping.unpickled(data, self._shared)
            except Exception as error:
                reply = shipping.Reply([], 0, error)
            for number, outcome in reply.outcomes:
                self._deliver(number, outcome)
            if reply.error is None:
                self._dealer.finish(batch, reply.seconds)
            elif self._is_mixed:
                self._dealer.give_back(Batch(batch.numbers[len(reply.outcomes) :], batch.failure))
                unfit = _Unfit()
                unfit.__cause__ = reply.error
                return unfit
            else:
                return reply.raised()
        return None


class _Lost(Exception):
    """A worker is dead or stuck, and its batch has gone back to the dealer."""


class _Unfit(Exception):
    """Workers cannot help with this work. Its cause says why."""


def run_in_processes(
    work: Work,
    numbers: Sequence[int],
    deliver: Deliver,
    workers: int,
    timeout: float | None,
    is_mixed: bool,
) -> None:
    if is_mixed and workers == 1:
        run_in_turn(work, numbers, deliver)
        return
    with ExitStack() as cleanup:
        lanes = _Lanes(work, numbers, deliver, workers, timeout, is_mixed, cleanup)
        if is_mixed:
            cleanup.enter_context(within_budget(lanes.threads))
            cleanup.enter_context(notices.recording())
        _core.run_iterations(
            lanes, range(workers), lambda *_: None, workers, inheritance(computes=is_mixed)
        )
