"""What is assumed of the files of Lightning, Keras and Orbax, where each is installed."""

import json
import os

import numpy as np
import pytest

import evaluable as ev

pytestmark = pytest.mark.filterwarnings("ignore")


def names(folder):
    return list(map(os.path.basename, ev.list_checkpoints(folder)))


def test_an_unfinished_orbax_folder_is_passed_over(tmp_path):
    files = {
        "100/default/x": "weights",
        "200/default/x": "weights",
        "200/_CHECKPOINT_METADATA": json.dumps({"commit_timestamp_nsecs": 1}),
        "300.orbax-checkpoint-tmp-1700000000/default/x": "weights",
        "400/default.orbax-checkpoint-tmp/x": "weights",
        "500/default/x": "weights",
        "500/_CHECKPOINT_METADATA": json.dumps({"commit_timestamp_nsecs": None}),
        "600.partial_save/default/x": "weights",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert names(tmp_path) == ["100", "200"]


def test_orbax(tmp_path):
    orbax, during = pytest.importorskip("orbax.checkpoint"), []

    class Watching(orbax.JsonCheckpointHandler):
        def finalize(self, directory):
            during.append(names(tmp_path))

    for step in (1, 2):
        orbax.Checkpointer(Watching()).save(tmp_path / str(step), {"weight": 1.0})
    assert during == [[], ["1"]]
    with orbax.CheckpointManager(tmp_path / "managed") as manager:
        for step in (9, 10):
            manager.save(step, args=orbax.args.StandardSave({"weight": np.ones(2)}))
    assert names(tmp_path / "managed") == ["9", "10"]


@pytest.mark.parametrize("pattern", [None, "sample-mnist-{epoch:02d}-{val_loss:.2f}", "{step}"])
def test_lightning(pattern, tmp_path):
    callbacks = pytest.importorskip("lightning.pytorch.callbacks")
    callback = callbacks.ModelCheckpoint(tmp_path, pattern)
    paths = [
        callback.format_checkpoint_name({"epoch": n, "step": 50 * n, "val_loss": 1 / n}, ver=ver)
        for n, ver in ((2, None), (2, 1), (10, None))
    ]
    for path in paths:
        (tmp_path / path).write_text("weights")
    assert ev.list_checkpoints(tmp_path) == paths[1:]


@pytest.mark.parametrize("suffix", ["keras", "weights.h5"])
def test_keras(suffix, tmp_path):
    keras = pytest.importorskip("keras")
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    callback = keras.callbacks.ModelCheckpoint(
        f"{tmp_path}/{{epoch:02d}}-{{loss:.2f}}.{suffix}", save_weights_only=suffix != "keras"
    )
    model.fit(np.ones((2, 1)), np.ones(2), epochs=3, callbacks=[callback], verbose=0)
    assert [name[:2] for name in names(tmp_path)] == ["01", "02", "03"]
