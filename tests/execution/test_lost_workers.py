"""What happens when a worker crashes, hangs or is killed, or when its parent ends."""

import os
import signal
import subprocess
import sys
import types
from contextlib import closing

import numpy as np
import pytest

import evaluable as ev
from backends import CV, LEARNERS, ROWS, TASK, PidLearner, Squares, new_cluster, on_linux
from evaluable.execution import processes
from evaluable.execution.process_main import ParentState
from evaluable.execution.shipping import Package
from support import run_python

ITERATION_40_FAILS = ev.rsmp("custom_cv", f=(np.arange(60) + 40) % 60)


@pytest.mark.parametrize(
    ("how", "message"),
    [("segfault", "SIGSEGV"), ("killed", "SIGKILL"), ("stuck", "more than 1000 s")],
)
def test_a_dead_or_stuck_worker_costs_one_iteration(how, message, monkeypatch, tmp_path):
    options = {"timeout": 1000} if how == "stuck" else {"backend": "processes"}
    learner, clock = PidLearner(how, mark=tmp_path / "stuck"), types.SimpleNamespace(now=0)

    def monotonic():
        """A clock that stands still, except that an hour passes when a fit gets stuck."""
        if learner.mark.exists():
            learner.mark.unlink()
            clock.now += 3600
        return clock.now

    monkeypatch.setattr(processes, "time", types.SimpleNamespace(monotonic=monotonic))
    with pytest.warns(UserWarning, match="1 of 60 iterations failed"):
        result = ev.resample(ROWS, learner, ITERATION_40_FAILS, fallback=True, **options)
    assert result.errors["iteration"].tolist() == [40]
    assert message in result.errors["message"][0]
    assert (result.prediction().response == 0).tolist() == [at == 40 for at in range(60)]
    with pytest.raises(TimeoutError if how == "stuck" else RuntimeError, match=message):
        ev.resample(ROWS, learner, ITERATION_40_FAILS, **options)


def test_an_answer_that_was_never_read_is_not_taken_for_the_next():
    worker = processes.Worker(1)
    with closing(Package(Squares())) as package:
        worker.send(package.token, parent_state=ParentState.current(), source=package.as_bytes())
        for item in (2, 3):
            worker.send(package.token, items=[item])
        while not (answers := worker.receive()):
            worker.connection.poll(60)
        assert package.reply_from(answers[0]).outcomes == [9]
    worker.kill()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork()")
@pytest.mark.parametrize(
    "call",
    [
        "ev.resample(task, learner, 3, callback)",
        "ev.resample(task, learner, 3, callback, n_jobs=2)",
        "ev.Evaluator(spin).evaluate(np.ones(2), np.ones(2), metrics=['mse'])",
    ],
)
def test_exit_while_a_daemon_thread_is_in_a_run(call):
    printed = run_python(f"""
        import os, sys, threading, time, numpy as np, evaluable as ev
        task, learner, started = ev.tsk("iris"), ev.lrn("classif.rpart"), threading.Event()

        def spin(*_):
            started.set()
            while True:
                time.sleep(0)

        callback = ev.callback_resample("spin", on_resample_end=spin)
        if (child := os.fork()) == 0:
            threading.Thread(target=lambda: {call}, daemon=True).start()
            started.wait()
            sys.exit(0)
        print(os.waitpid(child, 0)[1])
    """)
    assert printed.strip() == "0"


@on_linux
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_its_parent(ending, tmp_path):
    code = """
import os, signal, evaluable as ev
signal.signal(signal.SIGINT, signal.default_int_handler)
def stuck(callback, context):
    os.write(1, b"%d\\n" % os.getpid())
    sum(range(10**18))
callback = ev.callback_resample("stuck", on_resample_begin=stuck)
what = ev.tsk("iris"), ev.lrn("classif.rpart"), ev.rsmp("cv")
ev.resample(*what, callback, backend="processes", n_jobs=2)
"""
    # Earlier processes may have left files under the same process ids.
    before = set(os.listdir("/dev/shm"))
    with subprocess.Popen(
        [sys.executable, "-c", code],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as parent:
        workers = {int(parent.stdout.readline()) for _ in range(2)}
        assert len(workers) == 2
        parent.send_signal(ending)
        # The pipe ends only when every process that inherited it has.
        parent.communicate(timeout=120)
    marks = [f"loky-{parent.pid}-", *map(str, workers)]
    new = set(os.listdir("/dev/shm")) - before
    left = [name for name in new if any(mark in name for mark in marks)]
    assert (os.listdir(tmp_path), left) == ([], [])


@pytest.mark.parametrize("victims", ["one", "all"])
def test_a_dask_worker_is_killed_in_mid_run(dask, victims, tmp_path):
    dask.wait_for_workers(2)
    workers = list(dask.run(os.getpid).values())

    def kill(callback, context):
        if context.iteration == 3 and not (tmp_path / "done").exists():
            (tmp_path / "done").touch()
            for pid in sorted(workers, key=os.getpid().__eq__)[victims == "one" :]:
                os.kill(pid, signal.SIGKILL)

    result = ev.resample(
        TASK,
        LEARNERS["forest"],
        CV,
        ev.callback_resample("kill", on_resample_end=kill),
        backend=dask,
        seed=1,
    )
    assert (tmp_path / "done").exists()
    assert (
        result.prediction()
        .to_frame()
        .equals(ev.resample(TASK, LEARNERS["forest"], CV, seed=1).prediction().to_frame())
    )


def test_a_fit_that_crashes_dask_workers_costs_one_iteration():
    with new_cluster() as client:
        splits = ev.rsmp("custom_cv", f=(np.arange(60) + 2) % 4)
        with pytest.warns(UserWarning, match="1 of 4 iterations failed"):
            result = ev.resample(ROWS, PidLearner("killed"), splits, backend=client, fallback=True)
    assert result.errors["iteration"].tolist() == [2]
