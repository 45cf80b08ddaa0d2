"""`benchmark`, what results can do, and runs in which something goes wrong."""

import io
import logging
import runpy
import warnings

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import evaluable as ev
from support import ROOT, assert_close, no_warnings, reference

CV = ev.rsmp("cv", folds=3)
CANCER, IRIS = ev.tsk("breast_cancer"), ev.tsk("iris")


def numbers(values):
    return np.array(
        [np.nan if v in ("NA", "error") else float(v) for v in np.ravel(np.array(values, object))]
    )


@pytest.mark.parametrize("case", reference("mlr3_resample")["cases"], ids=lambda case: case["name"])
def test_scores_and_aggregates_are_those_of_mlr3(case):
    roles = {name: case.get(name) for name in ("weights_learner", "weights_measure", "positive")}
    task = ev.Task(np.zeros((len(case["target"]), 1)), case["target"], **roles)
    rule = ev.rsmp("custom").instantiate(task, case["train_sets"], case["test_sets"])
    learner = ev.lrn(case["learner"], predict_sets=["train", "test"], **case["learner_params"])
    with no_warnings():
        result = ev.resample(task, learner, rule)
        assert result.prediction().row_ids.tolist() == case["pooled_prediction_rows"]
        for side in ("test", "train"):
            for key, want in case[f"{side}_scores"].items():
                if key not in case["scores_with_known_defect"] and "error" not in want:
                    assert_close(result.score(key, side)[key], numbers(want), 1e-10)
        for average in ("macro", "micro", "macro_weighted"):
            for key, want in case[f"aggregate_{average}"].items():
                if key not in case["scores_with_known_defect"] and want != "error":
                    assert_close([result.aggregate(key, average)[key]], numbers(want), 1e-10)


def grid(tasks=(CANCER, IRIS), **options):
    learners = {
        "tree": ev.lrn("classif.rpart"),
        "bayes": GaussianNB(),
        "none": ev.lrn("classif.featureless"),
    }
    return ev.benchmark_grid(tasks, learners, CV, **options)


def test_a_benchmark_is_its_resamples_on_shared_splits():
    found = ev.benchmark(grid(), seed=3)
    table = found.aggregate(["accuracy", "log_loss"])
    assert table[["task_id", "learner_id"]].values.tolist() == [
        [t, name] for t in ("breast_cancer", "iris") for name in ("tree", "bayes", "none")
    ]
    for (task, learner, rule), result, value in zip(grid(), found, table["accuracy"], strict=True):
        alone = ev.resample(task, learner, rule, seed=3)
        assert alone.prediction().to_frame().equals(result.prediction().to_frame())
        assert alone.aggregate()["accuracy"] == value
    assert len(found.score()) == len(found.data_extra) == 18
    assert found.ranks("zero_one_loss")["rank"].tolist()[2::3] == [3, 3]
    with pytest.raises(ValueError, match="2 results match"):
        found["tree"]
    assert found.filter(task_ids="iris")["tree"].task.id == "iris"
    unseeded = ev.benchmark(grid([IRIS]))
    assert len({tuple(each.prediction().row_ids) for each in unseeded}) == 1


def test_settings_and_pairs():
    design = grid([IRIS], param_values={"tree": [{"maxdepth": 1}, {"maxdepth": 2}]})
    found = ev.benchmark(design, store_models=True)
    assert [found[f"tree(maxdepth={d})"].learners[0].model.get_depth() for d in (1, 2)] == [1, 2]
    paired = ev.benchmark_grid(
        [IRIS, CANCER], GaussianNB(), [CV, ev.rsmp("cv", folds=2)], paired=True
    )
    assert ev.benchmark(paired).aggregate()[["resampling_id", "iters"]].values.tolist() == [
        ["cv_0", 3],
        ["cv_1", 2],
    ]
    with pytest.raises(ValueError, match="name them with a dict"):
        ev.benchmark_grid(IRIS, [GaussianNB(), GaussianNB()], CV)


def test_filter_combine_and_discard():
    result = ev.resample(CANCER, GaussianNB(), CV, store_models=True)
    scores, both = result.score(), result.combine(ev.resample(IRIS, GaussianNB(), CV))
    assert result.filter([2, 0]).score().equals(scores.loc[[2, 0]])
    assert both.aggregate()["iters"].tolist() == [3, 3]
    result.discard(backends=True, models=True)
    assert (result.learners[0].model, result.score().equals(scores.loc[[2, 0]])) == (None, True)
    with pytest.raises(ValueError, match="discarded"):
        result.task.features()
    assert both[0].learners[0].model is not None
    assert len(CANCER.features()) == 569


def test_thresholds_and_row_losses():
    result = ev.resample(CANCER, GaussianNB(), CV)
    before = result.prediction()
    after = result.set_threshold(0.01).prediction()
    assert ((after.response == "malignant") == (before.prob[:, 1] > 0.01)).all()
    assert (after.response != before.response).any()
    assert (
        result.set_threshold({"benign": 0.99, "malignant": 0.01}).prediction().response
        == after.response
    ).all()
    losses = result.obs_loss(["brier", "roc_auc"])
    assert_close(losses["brier"], (before.prob[:, 1] - (before.truth == "malignant")) ** 2)
    assert losses["roc_auc"].isna().all()
    assert_close(
        result.obs_loss().groupby("iteration")["zero_one_loss"].mean(),
        1 - result.score()["accuracy"],
    )
    tied = ev.resample(IRIS, ev.lrn("classif.featureless"), ev.rsmp("insample"))
    even = dict.fromkeys(IRIS.classes, 0.5)
    assert [
        len(set(tied.set_threshold(even, way).prediction().response)) for way in ("random", "last")
    ] == [3, 1]


def test_measures_of_the_learners():
    result = ev.resample(
        CANCER, ev.lrn("classif.rpart"), CV, store_models=True, predict_sets=["train", "test"]
    )
    table = result.score(
        [
            "time_train",
            "time_predict",
            "time_both",
            "selected_features",
            ev.msr("accuracy", predict_sets="train"),
        ]
    )
    assert_close(table["time_both"], table["time_train"] + table["time_predict"])
    assert_close(table["accuracy"], [p.score()["accuracy"] for p in result.predictions("train")])
    used = np.array(
        [np.isin(CANCER.feature_names, each.selected_features()) for each in result.learners]
    )
    assert_close(table["selected_features"], used.sum(axis=1))
    pairs = [(used[a], used[b]) for a, b in ((0, 1), (0, 2), (1, 2))]
    want = [np.mean([f(*pair) for pair in pairs]) for f in (sk.jaccard_score, sk.matthews_corrcoef)]
    assert_close(list(result.aggregate(["sim.jaccard", "sim.phi"]).values()), want)
    forest = ev.resample(
        IRIS, RandomForestClassifier(40, oob_score=True), CV, store_models=True, seed=0
    )
    assert_close(
        forest.score("oob_error")["oob_error"],
        [1 - each.model.oob_score_ for each in forest.learners],
    )


def test_a_metric_that_fails_takes_nothing_with_it():
    def broken(y_true, y_pred):
        raise KeyError("mine")

    found = ev.benchmark(ev.benchmark_grid(CANCER, [GaussianNB(), RidgeClassifier()], CV))
    with pytest.warns(
        ev.UndefinedMetricWarning, match="in 3 of 3 iterations, it failed with KeyError"
    ):
        values = found[0].aggregate([broken, "accuracy"])
    assert (np.isnan(values["broken"]), values["accuracy"]) == (
        True,
        found[0].aggregate()["accuracy"],
    )
    with pytest.warns(ev.UndefinedMetricWarning, match="'RidgeClassifier'.*needs"):
        assert found.aggregate("log_loss")["log_loss"].isna().tolist() == [False, True]
    with pytest.raises(KeyError, match="mine"):
        found.aggregate(broken)


class Flaky(ev.BaseLearner):
    """It goes wrong where row 0 is tested."""

    task_type = "regr"

    def __init__(self, how):
        self.how = how

    def fit(self, X, y):
        warnings.warn(f"slow on {len(X)} rows", RuntimeWarning, stacklevel=1)
        if self.how == "train" and X[0, 0] != 0:
            raise ZeroDivisionError("no fit")

    def predict(self, X):
        if self.how == "predict" and X[0, 0] == 0:
            raise ZeroDivisionError("no prediction")
        return np.full(len(X), np.nan if self.how == "nan" and X[0, 0] == 0 else -1.0)


ROWS = ev.Task(np.arange(10.0)[:, None], np.arange(10.0), allow_leak=True)
FIXED = ev.rsmp("custom_cv", f=[1] * 3 + [0] * 3 + [2] * 4)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("how", ["train", "predict", "nan"])
def test_a_fallback_predicts_the_fold_that_failed(how, n_jobs):
    holdout = ev.clbk("mlr3.holdout_task", task=ROWS.subset([9]))
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = ev.resample(
            ROWS, Flaky(how), FIXED, holdout, fallback=ev.lrn("regr.featureless"), n_jobs=n_jobs
        )
    assert [str(each.message)[:9] for each in caught] == ["slow on 7", "1 of 3 it"]
    assert [each.response[0] for each in result.predictions()] == [-1, 6, -1]
    assert result.data_extra[1]["prediction_holdout"].response == (6 if how == "train" else -1)
    assert result.errors[["iteration", "stage"]].values.tolist() == [
        [1, "train" if how == "train" else "predict"]
    ]
    assert "Traceback" in result.errors["traceback"][0]
    assert result.warnings.values.tolist() == [
        [i, "RuntimeWarning", f"slow on {n} rows"] for i, n in enumerate((7, 7, 6))
    ]


def test_the_callers_warning_filters_hold():
    with pytest.raises(RuntimeWarning):
        ev.resample(ROWS, Flaky(None), FIXED)
    with warnings.catch_warnings(record=True, action="ignore") as caught:
        before = list(warnings.filters), warnings.showwarning
        assert len(ev.resample(ROWS, Flaky(None), FIXED).warnings) == 3
        assert (caught, (warnings.filters, warnings.showwarning)) == ([], before)
        with pytest.raises(ZeroDivisionError) as error:
            ev.benchmark([(ROWS, Flaky("train"), FIXED)])
    assert error.value.__notes__ == [
        "raised in iteration 1 of 'Flaky' on 'task', at the stage train"
    ]


def test_stock_callbacks_and_the_registry(tmp_path, monkeypatch, capsys):
    mine = ev.callback_resample(
        "mine",
        "Mine",
        "evaluable::clbk",
        on_resample_end=lambda callback, context: context.data_extra.update(callback.state),
    )
    monkeypatch.setitem(ev.mlr_callbacks, "mine", mine)
    depth = ev.clbk("model_extractor", fun=lambda learner: {"depth": learner.model.get_depth()})
    callbacks = [depth, ev.clbk("mine", a=1), ev.clbk("checkpoint", model_dir=tmp_path)]
    found = ev.benchmark(
        ev.benchmark_grid(
            IRIS, {"../up": ev.lrn("classif.rpart", maxdepth=1), "b": ev.lrn("classif.rpart")}, CV
        ),
        callbacks,
    )
    extra, rows = found["../up"].data_extra[1], found[0].resampling.test_set(1)
    assert (extra["depth"], extra["a"], len(mine.state), len(list(tmp_path.iterdir()))) == (
        1,
        1,
        0,
        2,
    )
    scored = ev.Evaluator().evaluate(
        IRIS.features(rows),
        IRIS.truth(rows),
        checkpoint_path=extra["checkpoint"],
        metrics=["accuracy"],
    )
    assert scored == {"accuracy": found[0].score()["accuracy"][1], "global_step": 1}
    mine.help(), depth.help()
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("(Mine)", "Makes a callback from", "no help page"))
    with pytest.raises(ValueError, match="did you mean 'holdout_task'"):
        ev.clbk("holdout")


def test_text_and_notebook_forms_keep_names_as_text():
    found = ev.benchmark(ev.benchmark_grid(IRIS, {"<b>&": GaussianNB()}, CV))
    for shown in (found, found[0]):
        assert all(part in repr(shown) for part in ("<b>&", "iris", "accuracy"))
        assert "&lt;b&gt;&amp;" in shown._repr_html_()
        assert "<b>" not in shown._repr_html_()


def test_progress_and_logging(monkeypatch, caplog):
    monkeypatch.setattr("sys.stderr", stream := io.StringIO())
    with caplog.at_level(logging.DEBUG, "evaluable"):
        ev.resample(IRIS, GaussianNB(), CV, seed=7)
    assert (stream.getvalue(), len(caplog.messages)) == ("", 5)
    assert "seed 7" in caplog.messages[0]
    ev.resample(IRIS, GaussianNB(), CV, progress=True)
    assert "1/3" in stream.getvalue()


def test_the_example_of_three_pipelines():
    path = ROOT / "examples/compare_pipelines.py"
    table = runpy.run_path(str(path))["bmr"].aggregate("roc_auc")
    assert (table["roc_auc"] > 0.7).tolist() == [True] * 3
    assert (
        len([line for line in path.read_text().rpartition("import ")[2].splitlines()[1:] if line])
        < 15
    )
