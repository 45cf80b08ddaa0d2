"""`Experiment`, with a user's own `Evaluable` and with a trainer in another process."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import evaluable as ev
from support import ROOT


class Own(ev.Evaluable, ev.Trainable):
    """Its loss is lowest at step 4. It saves every second step, and writes no history."""

    def __init__(self, folder):
        self.folder, self.scored, self.fits, self.on_evaluate = (
            str(folder),
            [],
            [],
            lambda step: None,
        )

    @property
    def model_dir(self):
        return self.folder

    def save(self, *steps):
        return [ev.save_checkpoint(self.folder, {"step": np.array(s)}, s) for s in steps]

    def evaluate(self, *, input_fn, steps, metrics, name, checkpoint_path, hooks):
        step = int(ev.load_checkpoint(checkpoint_path)["step"])
        self.scored.append((step, name))
        self.on_evaluate(step)
        return {"loss": abs(step - 4.0), "size": step, "global_step": step}

    def fit(self, input_fn, monitors, steps=None, max_steps=None):
        latest = ev.latest_checkpoint(self.folder)
        first = int(ev.load_checkpoint(latest)["step"]) if latest else 0
        self.fits.append(steps)
        for step in range(first + 1, (max_steps or first + steps) + 1):
            if step % 2 == 0 or step == (max_steps or first + steps):
                self.save(step)
            assert not any(monitor.step_end(step) for monitor in monitors)


@pytest.fixture
def own(tmp_path):
    return Own(tmp_path)


def experiment(estimator, **options):
    return ev.Experiment(estimator, list, list, continuous_eval_throttle_secs=0.005, **options)


def steps_of(own):
    return [step for step, _ in own.scored]


def test_evaluate_scores_the_latest_once(own):
    own.save(1, 2)
    assert experiment(own).evaluate()["global_step"] == 2
    assert own.scored == [(2, "one_pass")]
    assert ev.history(own.folder, "one_pass")["loss"].tolist() == [2]


def test_every_checkpoint_is_scored_and_a_restart_picks_up(own):
    paths = own.save(1, 4, 5)
    own.on_evaluate = lambda step: own.save(6, 7) if step == 5 else None
    first = experiment(own).continuous_eval(timeout=0)
    assert (first.best, first.best_checkpoint) == (
        {"global_step": 4, "loss": 0, "size": 4},
        paths[1],
    )
    threading.Timer(0.05, own.save, [8]).start()
    second = experiment(own, train_steps=8).continuous_eval(best_metric="size", minimize=False)
    assert steps_of(own) == second.history["global_step"].tolist() == [1, 4, 5, 6, 7, 8]
    assert second.best["global_step"] == 8
    assert experiment(own, train_steps=8).continuous_eval().best == first.best


def test_one_deleted_before_its_turn_is_missed(own):
    paths = own.save(1, 2, 3)
    own.on_evaluate = lambda step: os.remove(paths[1]) if step == 1 else None
    found = experiment(own).continuous_eval(timeout=0)
    assert (steps_of(own), found.missed) == ([1, 3], [2])
    assert found.history["status"].tolist() == ["scored", "missed", "scored"]


def test_the_predicate_sees_each_result_and_each_wait(own):
    (path,), seen = own.save(1), []

    def predicate(result, checkpoint_path):
        seen.append((result and result["global_step"], checkpoint_path))
        return len(seen) < 3

    experiment(own).continuous_eval(continuous_eval_predicate_fn=predicate)
    assert seen == [(None, None), (1, path), ({}, path)]
    experiment(own).continuous_eval(0, 0, False, lambda result: len(own.scored) < 3)
    assert steps_of(own) == [1, 1, 1]


def test_waiting_for_nothing_ends(own):
    found = experiment(own).continuous_eval(timeout=0.02)
    assert (found.best, len(found.history)) == (None, 0)


def test_an_unchecked_format_is_scored_once_it_stops_changing(tmp_path):
    path, loaded = tmp_path / "model-1.txt", []

    def load(path):
        with open(path) as file:
            loaded.append(file.read())
        return np.abs

    def predicate(result):
        path.write_text("1" if result is None else "12")
        return True

    evaluator = ev.Evaluator(model_dir=tmp_path, load=load)
    ev.Experiment(
        evaluator, None, [([1], [1])], ["mae"], 1, continuous_eval_throttle_secs=0
    ).continuous_eval(continuous_eval_predicate_fn=predicate)
    assert loaded == ["12"]


@pytest.mark.parametrize(("frequency", "scored"), [(None, [2, 4, 5]), (100, [2, 4, 5]), (0, [5])])
def test_train_and_evaluate(own, frequency, scored):
    result, exports = experiment(
        own, train_steps=5, min_eval_frequency=frequency
    ).train_and_evaluate()
    assert (result["global_step"], exports, steps_of(own)) == (5, [], scored)
    assert ev.history(own.folder)["global_step"].tolist() == scored


@pytest.mark.parametrize(("total", "stride", "fits"), [(10, 4, [4, 4, 2]), (3, None, [1, 1, 1])])
def test_training_in_turns_never_overshoots(own, total, stride, fits):
    turns = experiment(own, train_steps=total, train_steps_per_iteration=stride)
    assert turns.continuous_train_and_eval()[0]["global_step"] == total
    assert own.scored == [(step, "one_pass") for step in np.cumsum(fits)]
    assert turns.continuous_train_and_eval()[0]["global_step"] == total
    assert own.fits == fits


def test_refusals(own):
    with pytest.raises(ValueError, match="Evaluable"):
        experiment(object())
    with pytest.raises(ValueError, match="Trainable"):
        experiment(ev.Evaluator(abs, own.folder)).train_and_evaluate()
    with pytest.raises(ValueError, match="used up"):
        ev.Experiment(own, eval_input_fn=iter([])).continuous_eval()
    with pytest.raises(ValueError, match="minimize="):
        experiment(own).continuous_eval(best_metric="size")
    own.save(1)
    own.fit = lambda **arguments: None
    with pytest.raises(RuntimeError, match="saved no checkpoint"):
        experiment(own).continuous_train_and_eval()


TRAINER = """
import os, signal, sys
import numpy as np, safetensors.numpy, evaluable as ev
whole = safetensors.numpy.save_file

def killed_halfway(weights, path, facts):
    whole(weights, path, facts)
    os.truncate(path, os.path.getsize(path) // 2)
    os.kill(os.getpid(), signal.SIGKILL)

for step in map(int, sys.argv[2:]):
    safetensors.numpy.save_file = killed_halfway if step < 0 else whole
    ev.save_checkpoint(sys.argv[1], {"w": np.full(100_000, float(step))}, abs(step))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="no SIGKILL")
def test_a_trainer_killed_in_mid_save_leaves_the_history_right(tmp_path):
    def load(path):
        return lambda x: ev.load_checkpoint(path)["w"][-1:]

    follower = ev.Experiment(
        ev.Evaluator(model_dir=tmp_path, load=load),
        None,
        [([0], [0])],
        ["bias"],
        4,
        continuous_eval_throttle_secs=0.005,
    )
    trainer = subprocess.Popen([sys.executable, "-c", TRAINER, tmp_path, "1", "2", "-3"])
    follower.continuous_eval(continuous_eval_predicate_fn=lambda result: trainer.poll() is None)
    assert trainer.returncode == -9
    assert any(name.endswith(".partial") for name in os.listdir(tmp_path))
    assert follower.continuous_eval(timeout=0).history["bias"].tolist() == [1, 2]
    with subprocess.Popen([sys.executable, "-c", TRAINER, tmp_path, "3", "4"]):
        follower.continuous_eval(timeout=60)
    assert ev.history(tmp_path, "continuous", every=True)["bias"].tolist() == [1, 2, 3, 4]


def test_the_example_follows_its_trainer():
    done = subprocess.run(
        [sys.executable, ROOT / "examples/follow_training.py"],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    assert done.stdout.count(" scored") == 6
    assert "best: step" in done.stdout


def test_a_run_begun_again_in_a_used_folder_is_followed(own):
    paths = own.save(2, 4)
    experiment(own, train_steps=4).continuous_eval()
    list(map(os.remove, paths)), own.save(2)
    found = experiment(own, train_steps=4).continuous_eval(timeout=0.02)
    assert (steps_of(own), found.best["global_step"]) == ([2, 4, 2], 2)
