"""Saving, finding and loading checkpoints, and the history of their scores."""

import json
import os
import pickle
import shutil
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from sklearn import ensemble, model_selection, pipeline, preprocessing
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

import evaluable as ev
from support import IS_FREE_THREADED, ROOT, assert_close, no_warnings

X, Y = load_iris(return_X_y=True)
ZEROS = np.zeros(4)


class Constant:
    """Its error on zeros tells which weights it holds."""

    def __init__(self, value=-1.0):
        self.value = value

    def __call__(self, features):
        return np.full(len(features), self.value)

    def state_dict(self):
        return {"value": np.array(self.value)}

    def load_state_dict(self, weights):
        self.value = float(weights["value"])


def score(folder, load=None, **arguments):
    return ev.Evaluator(Constant(), folder, load=load).evaluate(
        ZEROS, ZEROS, **{"metrics": ["bias"]} | arguments
    )


def score_all(folder, **arguments):
    return ev.Evaluator(Constant(), folder).evaluate_checkpoints(
        ZEROS, ZEROS, **{"metrics": ["bias"]} | arguments
    )


def save(folder, *steps, **options):
    return [ev.save_checkpoint(folder, Constant(float(step)), step, **options) for step in steps]


def names(folder):
    return [os.path.relpath(path, folder) for path in ev.list_checkpoints(folder)]


def test_the_latest_step_is_scored_in_a_copy_of_the_model(tmp_path):
    paths, model = save(tmp_path, 0, 999, 1000), Constant()
    assert ev.list_checkpoints(tmp_path) == paths
    evaluator = ev.Evaluator(model, tmp_path)
    assert evaluator.evaluate(ZEROS, ZEROS, metrics=["bias"]) == {"bias": 1000, "global_step": 1000}
    assert model.value == -1
    best = shutil.move(paths[1], tmp_path / "best.safetensors")
    assert score(tmp_path, checkpoint_path=best) == {"bias": 999, "global_step": 999}


def test_no_checkpoint_is_never_a_score(tmp_path):
    assert ev.latest_checkpoint(tmp_path / "absent") is None
    for run in (score, score_all):
        with pytest.raises(NotFittedError, match="no whole checkpoint"):
            run(tmp_path)
    save(tmp_path, 1)
    with pytest.raises(ValueError, match="no checkpoint at"):
        score(tmp_path, checkpoint_path=tmp_path / "model-2.safetensors")


def test_keep_last_removes_only_our_own_older_files(tmp_path):
    safetensors.numpy.save_file({"value": np.array(1.0)}, tmp_path / "model-1.safetensors")
    save(tmp_path, 2, 3, 4, 5, keep_last=2)
    assert names(tmp_path) == [f"model-{step}.safetensors" for step in (1, 4, 5)]
    assert score_all(tmp_path)["status"].tolist() == [
        "scored",
        "missed",
        "missed",
        "scored",
        "scored",
    ]


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data.pkl", b"x" * 100)


WRITERS = {
    "model-{}.pt": write_zip,
    "epoch=3-step={}.ckpt": write_zip,
    "epoch=3-step={}-val_loss=0.25.ckpt": write_zip,
    "checkpoints/epoch=9-step={}.ckpt": write_zip,
    "net_{}.pth": write_zip,
    "model-{}.pkl": lambda path: path.write_bytes(pickle.dumps(list(range(20)))),
    "checkpoint-{}/model.safetensors": lambda path: safetensors.numpy.save_file(
        {"value": np.array(1.0)}, path
    ),
    "checkpoint-{}/pytorch_model.bin": write_zip,
}


@pytest.mark.parametrize("pattern", WRITERS)
def test_what_others_wrote_is_found_once_it_is_whole(pattern, tmp_path):
    for step in (999, 1000, 1001):
        path = tmp_path / pattern.format(step)
        path.parent.mkdir(exist_ok=True)
        WRITERS[pattern](path)
        (path.parent / "config.json").write_text("{}")
    for noise in (
        "optimizer-2000.pt",
        "last.ckpt",
        "model-3000.pt.tmp",
        ".model-4000.pt",
        "log-5000.txt",
    ):
        write_zip(tmp_path / noise)
    whole = path.read_bytes()
    for length in (len(whole) - 1, 9, 3, 0, None):
        path.unlink() if length is None else path.write_bytes(whole[:length])
        assert len(ev.list_checkpoints(tmp_path)) == 2
        assert score(tmp_path, lambda path: Constant(7.0)) == {"bias": 7, "global_step": 1000}


def test_a_sharded_folder_needs_every_shard(tmp_path):
    folder = tmp_path / "checkpoint-5"
    folder.mkdir()
    shards = {
        "value": "model-00001-of-00002.safetensors",
        "more": "model-00002-of-00002.safetensors",
    }
    for key, name in shards.items():
        assert names(tmp_path) == []
        safetensors.numpy.save_file({key: np.array(5.0)}, folder / name)
    assert names(tmp_path) == []
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert score(tmp_path) == {"bias": 5, "global_step": 5}
    (folder / shards["more"]).unlink()
    assert names(tmp_path) == []


def test_two_models_of_one_step_are_refused(tmp_path):
    write_zip(tmp_path / "generator-5.pt"), write_zip(tmp_path / "critic-5.pt")
    with pytest.raises(ValueError, match="several models"):
        ev.latest_checkpoint(tmp_path)
    write_zip(tmp_path / "model-5.pt")
    assert names(tmp_path) == ["model-5.pt"]


def test_a_copied_tensorflow_folder_scores_its_own_files(tmp_path):
    original, copy = tmp_path / "original", tmp_path / "copy"
    original.mkdir()
    for step, suffix in [
        (s, x) for s in (7, 10, 12) for x in ("index", "meta", "data-00000-of-00001")
    ]:
        (original / f"model.ckpt-{step}.{suffix}").write_text("x")
    lines = [f'all_model_checkpoint_paths: "{original}/model.ckpt-{step}"' for step in (7, 10)]
    (original / "checkpoint").write_text(
        "\r\n".join([f'model_checkpoint_path: "{original}/model.ckpt-10"', *lines])
    )
    shutil.copytree(original, copy)
    assert ev.list_checkpoints(copy) == [str(copy / "model.ckpt-7"), str(copy / "model.ckpt-10")]
    assert score(copy, lambda path: Constant(float(path == str(copy / "model.ckpt-10")))) == {
        "bias": 1,
        "global_step": 10,
    }
    (copy / "model.ckpt-10.data-00000-of-00001").unlink()
    with pytest.raises(NotFittedError):
        score(copy, Constant)


class Tripwire:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("name", ["model-1.pkl", "model-1.pt", "model-1.joblib"])
def test_nothing_is_unpickled_unasked(name, tmp_path):
    (tmp_path / name).write_bytes(pickle.dumps(Tripwire(tmp_path / "ran")))
    with pytest.raises(ValueError, match="load="):
        score(tmp_path)
    assert not (tmp_path / "ran").exists()


def shifted(values):
    return values + 1


def test_an_estimator_with_foreign_code_needs_trust(tmp_path):
    def fitted(function):
        return pipeline.make_pipeline(
            preprocessing.FunctionTransformer(function), KNeighborsClassifier()
        ).fit(X, Y)

    path = ev.save_checkpoint(tmp_path, fitted(shifted), 1)
    with pytest.raises(ValueError, match="shifted, which could run code"):
        ev.Evaluator(model_dir=tmp_path).evaluate(X, Y)
    assert ev.load_checkpoint(path, trusted=[f"{__name__}.shifted"]).score(X, Y) > 0.9
    with pytest.raises(TypeError, match="cannot store"):
        ev.save_checkpoint(tmp_path, fitted(lambda x: x), 1)
    assert os.listdir(tmp_path) == ["model-1.skops"]


@pytest.mark.parametrize(
    "model",
    [
        ensemble.RandomForestClassifier(3),
        ensemble.HistGradientBoostingClassifier(max_iter=3),
        ensemble.GradientBoostingClassifier(n_estimators=2),
        MLPClassifier(3, max_iter=5),
        pipeline.make_pipeline(preprocessing.StandardScaler(), KNeighborsClassifier()),
        model_selection.GridSearchCV(
            LogisticRegression(), {"tol": [0.1, 0.01]}, cv=model_selection.KFold(2, shuffle=True)
        ),
    ],
    ids=lambda model: type(model).__name__,
)
def test_estimators_come_back_the_same(model, tmp_path):
    with no_warnings():
        ev.save_checkpoint(tmp_path, model.fit(X, Y), 3)
    want = ev.Evaluator(model).evaluate(X, Y) | {"global_step": 3}
    assert ev.Evaluator(model_dir=tmp_path).evaluate(X, Y) == want


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_booster_loads_where_the_caller_shows_its_class(library, tmp_path):
    module = __import__(library)
    model = (
        module.LGBMClassifier(n_estimators=2, verbose=-1)
        if library == "lightgbm"
        else module.XGBClassifier(n_estimators=2)
    )
    frame = pd.DataFrame(X, columns=list("abcd"))
    ev.save_checkpoint(tmp_path, model.fit(frame, Y), 0)
    assert ev.Evaluator(type(model)(), tmp_path).evaluate(frame, Y) == ev.Evaluator(model).evaluate(
        frame, Y
    )


@pytest.mark.parametrize("key", ["classif.rpart", "classif.featureless"])
def test_a_learner_from_resample_keeps_its_positive_class(key, tmp_path):
    labels = np.where(Y == 1, "a", "b")
    result = ev.resample(
        ev.Task(X, labels, positive="a"), ev.lrn(key), ev.rsmp("cv", folds=2), store_models=True
    )
    learner, rows = result.learners[0], result.resampling.test_set(0)
    ev.save_checkpoint(tmp_path, learner, 0)
    for evaluator in (ev.Evaluator(learner), ev.Evaluator(model_dir=tmp_path)):
        assert (
            evaluator.evaluate(X[rows], labels[rows], metrics=["recall"])["recall"]
            == result.score("recall")["recall"][0]
        )


def test_a_newer_format_is_refused(tmp_path):
    facts = {"evaluable": json.dumps({"format_version": 99, "global_step": 1})}
    safetensors.numpy.save_file({"value": np.array(1.0)}, tmp_path / "model-1.safetensors", facts)
    with pytest.raises(ValueError, match="version 99"):
        score(tmp_path)


def test_what_version_1_stored_opens(tmp_path):
    stored = shutil.copytree(ROOT / "tests/stored/checkpoints-1", tmp_path / "stored")
    before = ev.history(stored / "weights")
    assert before[["global_step", "status"]].values.tolist() == [[1, "missed"], [2, "scored"]]
    assert before["bias"][1] == 2
    # It does not say which data it scored, so its score is made again.
    assert score_all(stored / "weights").iloc[:, :-1].equals(before.iloc[:, :-1])
    assert ev.history(stored / "weights", every=True)["global_step"].tolist() == [1, 2, 2]
    assert score(stored / "weights") == {"bias": 2, "global_step": 2}
    result = ev.Evaluator(model_dir=stored / "estimator").evaluate(
        X[:4], ["a", "a", "a", "b"], metrics=["recall"]
    )
    assert result == {"recall": 1, "global_step": 5}


def test_what_history_version_2_stored_opens(tmp_path):
    stored = shutil.copytree(ROOT / "tests/stored/history-2", tmp_path / "stored")
    assert ev.history(stored, every=True)["global_step"].tolist() == [1, 2, 2, 3]
    found = ev.history(stored)
    assert found["status"].tolist() == ["missed", "scored", "scored"]
    assert_close(found[["bias", "mse"]], [[np.nan, np.nan], [2, 4], [3, np.nan]])
    assert score_all(stored)["bias"].tolist()[1:] == [2, 3]


def test_only_what_is_new_or_changed_is_scored(tmp_path):
    save(tmp_path / "a", 1, 2)
    assert score_all(tmp_path / "a")["bias"].tolist() == [1, 2]
    shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copy)
    ev.save_checkpoint(tmp_path / "b", Constant(7.0), 1)
    assert score_all(tmp_path / "b")["bias"].tolist() == [7, 2]
    assert ev.history(tmp_path / "b", every=True)["bias"].tolist() == [1, 2, 7]
    assert score_all(tmp_path / "a", metrics=["mse"])["mse"].tolist() == [1, 4]
    with pytest.raises(ValueError, match="used up"):
        ev.Evaluator(Constant(), tmp_path / "a").evaluate_checkpoints(
            iter(ZEROS), iter(ZEROS), name="new"
        )


def test_the_history_is_plain_json_lines_and_outlives_a_cut_line(tmp_path):
    save(tmp_path, 1)
    with no_warnings():
        score(
            tmp_path,
            name="test",
            metrics={
                "nan": "r2",
                "low": "regr.rsq",
                "list": ev.msr("mae", multioutput="raw_values"),
            },
        )
    path = tmp_path / "eval_test/history.jsonl"
    assert pd.read_json(path, lines=True)["global_step"].tolist() == [1]
    path.write_text(
        "\ufeff" + path.read_text().replace("\n", "\r\n\r\n") + '{"global_step": 2, "bi', "utf-8"
    )
    save(tmp_path, 3), score(tmp_path, name="test")
    found = ev.history(tmp_path, "test")
    assert_close(
        found[["global_step", "nan", "low", "bias"]],
        [[1, np.nan, -np.inf, np.nan], [3, np.nan, np.nan, 3]],
    )
    assert found["list"][0] == [1]
    path.write_text("step,loss\n")
    with pytest.raises(ValueError, match="line 1"):
        ev.history(tmp_path, "test")


@pytest.mark.skipif(IS_FREE_THREADED, reason="needs TensorBoard")
def test_tensorboard_reads_the_events(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    save(tmp_path, 5, 6)
    score_all(tmp_path, metrics={"bias": "bias", "each": ev.msr("mae", multioutput="raw_values")})
    events = EventAccumulator(str(tmp_path / "eval")).Reload()
    assert sorted((each.step, each.value) for each in events.Scalars("bias")) == [(5, 5), (6, 6)]
    assert sorted(make_ndarray(each.tensor_proto).tolist() for each in events.Tensors("each")) == [
        [5],
        [6],
    ]


def test_without_the_extras(tmp_path, monkeypatch):
    save(tmp_path, 1)
    monkeypatch.setitem(sys.modules, "tensorboard.compat.proto.event_pb2", None)
    score(tmp_path)
    assert os.listdir(tmp_path / "eval") == ["history.jsonl"]
    monkeypatch.setitem(sys.modules, "safetensors.numpy", None)
    with pytest.raises(ImportError, match="pip install safetensors"):
        save(tmp_path, 2)


def test_a_result_outlives_a_history_that_cannot_be_written(tmp_path):
    save(tmp_path, 1)
    (tmp_path / "eval").write_text("in the way")
    with pytest.warns(UserWarning, match="not recorded"):
        assert score(tmp_path)["bias"] == 1


@pytest.mark.parametrize("name", ["../out", "a/../../out", "/tmp/out", "a\\b", "a\0", "x" * 300])
def test_a_name_cannot_lead_outside(name, tmp_path):
    save(tmp_path, 1)
    for call in (lambda: score(tmp_path, name=name), lambda: ev.history(tmp_path, name)):
        with pytest.raises(ValueError, match="name"):
            call()
    assert os.listdir(tmp_path) == ["model-1.safetensors"]


@pytest.mark.parametrize(
    ("models", "clutter"),
    [
        (["epoch_3_acc_91.pt", "epoch_9_acc_88.pt"], []),
        (
            ["model-500.pt"],
            ["ema-600.pt", "step_600.png", "replay_buffer_900.pkl", "preds_2000.npy"],
        ),
        (
            ["checkpoint_9.pt"],
            ["checkpoint_best_2024-01-15.pt", "step_99/samples.txt", "epoch_9.csv"],
        ),
        (["checkpoints/epoch=3-step=500.ckpt"], ["features_0.npy", "x_1.npy"]),
        (["model_epoch_3.pt", "model_epoch4.pt"], ["best_model_epoch_3.pt", "model_5_optim.pt"]),
        (["checkpoint-500.pth.tar", "checkpoint-1000.pth.tar"], ["model_best.pth.tar"]),
        (["model_500_loss_0.25.pt", "model_600_eval_loss_0.2.pt"], []),
        (["rl_model_900_steps.zip", "rl_model_1000_steps.zip"], []),
        (["resnet50_2.pt", "resnet50_10.pt"], []),
        (["params-10.json"], ["config.json"]),
        # From the docs of Lightning's and Keras's ModelCheckpoint.
        ([f"sample-mnist-epoch={n}-val_loss=0.32.ckpt" for n in ("02", "10")], ["last.ckpt"]),
        ([f"sample-mnist-epoch{n}-val_loss0.32.ckpt" for n in ("02", "10")], []),
        (["epoch=2-val_loss=0.02-other_metric=0.03.ckpt", "epoch=10.ckpt"], []),
        (["checkpoint_epoch=9-acc=91.ckpt", "checkpoint_epoch=10-acc=01.ckpt"], []),
        (["epoch=0-step=5-v1.ckpt"], ["epoch=0-step=5.ckpt", "optimizer-9.ckpt"]),
        (["09-0.91.keras", "10-0.32.keras", "11-nan.keras"], ["checkpoint.model.keras"]),
        (["09-0.91.weights.h5", "10-0.32.weights.h5"], ["samples-11.h5"]),
        (["weights.09-0.91.hdf5", "weights.10-0.32.hdf5"], ["x_11.npy"]),
        (["resnet50.09-0.91-0.5.h5", "resnet50.10-0.32-0.4.h5"], []),
        (["model.09.keras", "model.10.keras"], ["model-0.32.keras"]),
        (["cp-0005.weights.h5", "cp-0010.weights.h5"], []),
    ],
    ids=lambda names: names[0] if names else "",
)
def test_clutter_is_not_taken_for_a_checkpoint(models, clutter, tmp_path):
    for name in models + clutter:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_zip(tmp_path / name)
    assert names(tmp_path) == models


def test_a_short_evaluation_does_not_count_as_the_whole(tmp_path):
    save(tmp_path, 1)
    for short in ({"steps": 1}, {"hooks": [ev.TimeLimitHook(0)]}, {"metrics": ["mae"]}):
        score(tmp_path, name=str(short)[2:7], batch_size=1, **short)
        assert score_all(tmp_path, name=str(short)[2:7])[
            ["bias", "rows_scored"]
        ].values.tolist() == [[1, 4]]


def test_another_runs_file_does_not_replace_a_row(tmp_path):
    save(tmp_path / "mine", 1), score(tmp_path / "mine")
    score(tmp_path / "mine", checkpoint_path=ev.save_checkpoint(tmp_path, Constant(9.0), 1))
    assert ev.history(tmp_path / "mine")["bias"].tolist() == [1, 9]


def test_a_diverged_checkpoint_does_not_hold_up_the_rest(tmp_path):
    save(tmp_path, 1, 3), ev.save_checkpoint(tmp_path, Constant(np.nan), 2)
    with pytest.raises(ValueError, match="rows differ"):
        ev.Evaluator(Constant(), tmp_path).evaluate_checkpoints(ZEROS, ZEROS[:1])
    with pytest.warns(UserWarning, match="model-2.safetensors is recorded as failed"):
        assert score_all(tmp_path)["status"].tolist() == ["scored", "failed", "scored"]


def test_what_a_subclass_adds_is_recorded(tmp_path):
    class More(ev.Evaluator):
        def evaluate(self, **arguments):
            return super().evaluate(**arguments) | {"bleu": 3.0}

    save(tmp_path, 1)
    assert More(Constant(), tmp_path).evaluate_checkpoints(ZEROS, ZEROS, metrics=["mae"])[
        "bleu"
    ].tolist() == [3]
