"""The predictions of a result carry the index of the user's frame, or say why they cannot."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import evaluable as ev

X = np.random.default_rng(0).normal(size=12)
FRAME = pd.DataFrame({"x": X, "y": 2 * X + 0.5}, index=np.arange(12)[::-1])
TASK = ev.Task(FRAME, "y", allow_leak=True)


def run(learner=None, **options):
    return ev.resample(TASK, learner or LinearRegression(), ev.rsmp("cv", folds=3), **options)


def test_pooled_and_single_predictions_join_the_frame_also_from_a_store(tmp_path):
    for _ in range(2):
        result = run(store=tmp_path)
        for prediction in (result.prediction(), *result.predictions()):
            joined = FRAME.join(prediction.to_frame(index=True), how="inner")
            assert len(joined) == len(prediction)
            np.testing.assert_allclose(joined["response"], joined["y"])


def test_the_index_goes_with_the_data(tmp_path):
    result = run()
    result.save(tmp_path)
    for each in (ev.load(tmp_path), result.discard(backends=True)):
        with pytest.raises(ValueError, match=r"discarded, or left out of a saved result.*row_ids"):
            each.prediction().to_frame(index=True)


def test_validation_rows_of_another_task_do_not_get_the_index():
    other = ev.Task(FRAME.set_axis(range(100, 112)), "y", allow_leak=True)
    sets = ["test", "internal_valid"]
    result = run(ev.Learner(LinearRegression(), validate=other, predict_sets=sets))
    assert len(result.prediction().to_frame(index=True)) == 12
    with pytest.raises(ValueError, match="another task"):
        result.prediction("internal_valid").to_frame(index=True)


def test_predictions_that_a_callback_swapped_in_do_not_get_the_index():
    other = ev.Task(FRAME.sort_index(), "y", allow_leak=True)

    def swap(callback, context):
        context.pdatas["test"] = context.learner.predict(other)

    result = run(callbacks=ev.callback_resample("swap", on_resample_end=swap))
    with pytest.raises(ValueError, match="not for the rows"):
        result.prediction().to_frame(index=True)
