"""A run that begins again at a lower step, and what saving does to the folder."""

import os
import shutil
import stat
import sys
import time

import numpy as np
import pytest

import evaluable as ev

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="POSIX files")


def save(folder, *steps, run=0, **options):
    return [ev.save_checkpoint(folder, {"run": np.array([run])}, s, **options) for s in steps]


def steps_in(folder):
    return [int(path.rpartition("-")[2].split(".")[0]) for path in ev.list_checkpoints(folder)]


def load(path):
    return lambda x: ev.load_checkpoint(path)["run"]


def follower(folder, **options):
    evaluator = ev.Evaluator(model_dir=folder, load=load)
    return ev.Experiment(evaluator, None, [([0], [0])], ["mae"], **options)


@pytest.mark.parametrize(
    ("steps", "kept"),
    [
        ((100, 200, 300, 400), [200, 300, 400, 800, 900, 1000]),
        ((750, 850, 950, 1050), [850, 950, 1050]),
        ((850, 950), [800, 850, 950, 1000]),
        ((100, 200, 50, 150, 250), [50, 150, 250, 800, 900, 1000]),
        ((900,), [800, 900, 1000]),
    ],
)
def test_keep_last_keeps_the_new_run(steps, kept, tmp_path):
    save(tmp_path, 800, 900, 1000, *steps, keep_last=3)
    assert steps_in(tmp_path) == kept


def test_the_latest_is_asked_for_whatever_the_clocks_say(tmp_path, monkeypatch):
    save(tmp_path / "a", 1000)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 5.0)
        save(tmp_path / "a", 100, 200, run=1)
    folder = shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copy)
    os.utime(folder / "model-200.safetensors", (1, 1))
    evaluator = ev.Evaluator(model_dir=folder, load=load)
    for call in (
        lambda: ev.latest_checkpoint(folder),
        lambda: evaluator.evaluate([0], [0]),
        follower(folder).evaluate,
    ):
        with pytest.raises(ValueError, match=r"checkpoint_path=.*by='saved'"):
            call()
    assert ev.latest_checkpoint(folder, by="saved").endswith("-200.safetensors")
    assert ev.latest_checkpoint(folder, by="step").endswith("-1000.safetensors")
    with pytest.raises(ValueError, match="by"):
        ev.latest_checkpoint(folder, by="size")
    assert save(folder, 1100) == [ev.latest_checkpoint(folder)]


def test_files_of_one_step_are_all_listed_and_none_is_the_latest(tmp_path):
    for name in ("model_D_5.pth", "model_G_5.pth"):
        (tmp_path / name).write_text("weights")
    assert len(ev.list_checkpoints(tmp_path)) == 2
    with pytest.raises(ValueError, match="checkpoint_path"):
        ev.latest_checkpoint(tmp_path)


def test_the_old_runs_end_does_not_end_the_following(tmp_path):
    save(tmp_path, 10), save(tmp_path, 1, run=1)

    def predicate(result):
        if result == {}:
            save(tmp_path, 10, run=1)
        return True

    found = follower(tmp_path, train_steps=10).continuous_eval(0, 0, True, predicate)
    assert found.history["mae"].tolist() == [1, 1]


def test_a_deleted_checkpoint_never_has_the_old_runs_score(tmp_path):
    save(tmp_path, 1, 3), follower(tmp_path).continuous_eval(timeout=0)
    save(tmp_path, 1, 2, 4, run=1, keep_last=1)
    found = follower(tmp_path).continuous_eval(timeout=0)
    assert (found.best, found.missed) == ({"global_step": 4, "mae": 1}, [1, 2])


@pytest.mark.parametrize("new_steps", [(100,), (100, 200, 950)])
def test_the_best_is_of_the_run_that_saved_last(new_steps, tmp_path):
    save(tmp_path, 900, 1000, keep_last=3), save(tmp_path, *new_steps, run=1, keep_last=3)
    assert follower(tmp_path).continuous_eval(timeout=0).best["mae"] == 1


@pytest.mark.parametrize("keep_last", [None, 2])
def test_the_best_is_not_of_a_run_that_was_cleared_away(keep_last, tmp_path):
    for step in (1, 2, 3):
        save(tmp_path, step, keep_last=keep_last), follower(tmp_path).continuous_eval(timeout=0)
    for path in ev.list_checkpoints(tmp_path):
        os.remove(path)
    paths = save(tmp_path, 10, 20, run=1)
    for _ in range(2):
        assert follower(tmp_path).continuous_eval(timeout=0).best_checkpoint == paths[0]


def test_file_times_never_choose_among_other_libraries_files(tmp_path):
    old, new = tmp_path / "model-1000.pt", tmp_path / "model-100.pt"
    old.write_text("weights"), new.write_text("weights"), os.utime(old, (1, 1))
    with pytest.warns(UserWarning, match="model-100.pt is newer"):
        assert ev.latest_checkpoint(tmp_path) == str(old)
    assert ev.latest_checkpoint(tmp_path, by="step") == str(old)
    with pytest.raises(ValueError, match="do not record which was saved last"):
        ev.latest_checkpoint(tmp_path, by="saved")


@pytest.mark.parametrize(
    "names",
    [
        ("ep005-loss0.321-val_loss0.400.h5", "ep010-loss0.221-val_loss0.300.h5"),
        ("005-loss1.321-val_loss0.400.h5", "010-loss1.221-val_loss0.300.h5"),
        ("model_epoch_1_step_900.pt", "model_epoch_2_step_100.pt", "model_epoch_3_step_100.pt"),
    ],
)
def test_a_later_epoch_is_later(names, tmp_path):
    for name in names:
        (tmp_path / name).write_text("weights")
    assert ev.list_checkpoints(tmp_path) == [str(tmp_path / name) for name in names]
    assert ev.latest_checkpoint(tmp_path) == str(tmp_path / names[-1])


@posix_only
def test_the_folder_is_synced_before_anything_is_deleted(tmp_path, monkeypatch):
    save(tmp_path, 1)
    seen, fsync = [], os.fsync

    def noting(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            seen.append(steps_in(tmp_path))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", noting)
    save(tmp_path, 2, keep_last=1)
    assert (seen, steps_in(tmp_path)) == ([[1, 2]], [2])


@posix_only
@pytest.mark.parametrize("umask", [0o022, 0o002, 0o077])
def test_files_follow_the_umask(umask, tmp_path):
    before = os.umask(umask)
    try:
        (path,) = save(tmp_path, 1)
    finally:
        os.umask(before)
    assert stat.S_IMODE(os.stat(path).st_mode) == 0o666 & ~umask
