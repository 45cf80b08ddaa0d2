"""Arguments that could be read in two ways, or that would have no effect."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import evaluable as ev
from support import assert_close

RNG = np.random.default_rng(0)
FLAGS = RNG.integers(2, size=(300, 3))
SCORES = RNG.normal(size=(300, 3)) + FLAGS
TRUTH, PREDICTED = ["bad", "bad", "ok", "ok", "ok"], ["ok", "ok", "ok", "ok", "bad"]
# A missed bad case costs 5, and a false alarm 1.
FRAME = pd.DataFrame([[0, 1], [5, 0]], ["ok", "bad"], ["ok", "bad"])


@pytest.mark.parametrize(
    "costs",
    [
        {"costs": {("bad", "ok"): 5, ("ok", "bad"): 1}},
        {"costs": {"bad": {"ok": 5}, "ok": {"bad": 1}}},
        {"costs": FRAME},
        {"costs": FRAME.T.rename_axis(index="response", columns="truth")},
        {"costs": [[0, 5], [1, 0]], "rows": "truth"},
        {"costs": np.array([[0, 1], [5, 0]]), "rows": "predicted"},
    ],
)
def test_forms_of_costs(costs):
    assert ev.metrics.mean_cost(TRUTH, PREDICTED, **costs) == 11 / 5
    stream = ev.Accumulator({"cost": ev.msr("mean_cost", **costs)})
    stream.update(TRUTH, PREDICTED)
    assert ev.Accumulator.from_bytes(stream.to_bytes()).result() == {"cost": 11 / 5}


def test_a_bare_matrix_says_which_way_it_lies_unless_that_cannot_matter():
    with pytest.raises(ValueError, match="rows='truth' or rows='predicted'"):
        ev.msr("mean_cost", costs=[[0, 5], [1, 0]])
    assert ev.metrics.mean_cost(TRUTH, PREDICTED, costs=[[0, 2], [2, 0]]) == 6 / 5
    stream = ev.Accumulator(ev.msr("classif.costs", costs=[[0, 1], [5, 0]]))
    stream.update(TRUTH, PREDICTED)
    assert stream.result() == {"classif.costs": 11 / 5}
    with pytest.raises(ValueError, match="no entry for the true class 'bad' predicted as 'ok'"):
        ev.metrics.mean_cost(TRUTH, PREDICTED, costs={("Bad", "ok"): 5, ("ok", "bad"): 1})


def test_mean_average_precision_of_a_matrix():
    with pytest.raises(ValueError, match="average='macro'"):
        ev.metrics.mean_average_precision(FLAGS, SCORES)
    got = ev.metrics.mean_average_precision(FLAGS, SCORES, average="macro")
    assert_close(got, sk.average_precision_score(FLAGS, SCORES))
    rows = FLAGS.any(axis=1)
    got = ev.metrics.mean_average_precision(FLAGS[rows], SCORES[rows], average="samples")
    assert_close(got, sk.average_precision_score(FLAGS[rows], SCORES[rows], average="samples"))


def test_the_largest_error_of_several_outputs():
    assert ev.metrics.max_error([[1, 2], [3, 4]], [[2, 2], [3, 14]]) == 10


def test_corners_that_scikit_learn_defines():
    assert ev.metrics.label_ranking_average_precision([[1], [0], [1]], [[0.3], [0.6], [0.2]]) == 1
    truth, scores = FLAGS[:, 0], SCORES[:, 0]
    assert_close(
        ev.metrics.roc_auc(truth, scores, average="samples"), sk.roc_auc_score(truth, scores)
    )
    with pytest.raises(ValueError, match="query="):
        ev.metrics.label_ranking_average_precision(truth, scores)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("positive", lambda m: m.average_precision(FLAGS, SCORES, positive=0)),
        ("positive", lambda m: m.roc_auc(FLAGS.sum(axis=1) % 3, SCORES, positive=2)),
        ("positive", lambda m: m.f1([0, 1, 2], [0, 1, 1], average="macro", positive=2)),
        ("positive", lambda m: m.accuracy(TRUTH, PREDICTED, positive="Bad")),
        ("ignore", lambda m: m.accuracy([0, 1], [0, 1], ignore="0")),
        ("ignore", lambda m: m.accuracy(TRUTH, PREDICTED, ignore=0)),
        ("positive", lambda m: ev.Accumulator("mse", positive=1)),
        ("classes", lambda m: ev.Accumulator("mse", classes=[0, 1])),
        ("labels", lambda m: m.f1([0, 1], [0, 1], labels=[0])),
        ("multi_class", lambda m: m.roc_auc(FLAGS, SCORES, multi_class="ovo")),
        ("thresholds", lambda m: m.recall([0, 1], prob=[0, 1], threshold=0.2, thresholds=[0.5])),
        ("beta", lambda m: m.best_threshold([0, 1], [0, 1], metric="mcc", beta=2)),
        ("rows", lambda m: m.mean_cost(TRUTH, PREDICTED, costs=FRAME, rows="predicted")),
        ("query", lambda m: ev.Accumulator("roc_auc").update([0, 1], score=[0, 1], query=[1, 1])),
    ],
)
def test_an_argument_without_effect_is_refused(name, call):
    with pytest.raises(ValueError, match=f"{name}="):
        call(ev.metrics)


@pytest.mark.parametrize(
    ("function", "own"),
    [
        (sk.roc_auc_score, "roc_auc"),
        (partial(sk.roc_auc_score, max_fpr=0.3), ev.msr("roc_auc", max_fpr=0.3)),
        (sk.average_precision_score, "average_precision"),
        (sk.log_loss, "log_loss"),
        (sk.d2_log_loss_score, "d2_log_loss"),
        (sk.brier_score_loss, "brier"),
        (sk.hinge_loss, "hinge_loss"),
        (sk.recall_score, "recall"),
        (partial(sk.f1_score, average="macro"), "f1_macro"),
        (sk.class_likelihood_ratios, "class_likelihood_ratios"),
    ],
)
@pytest.mark.parametrize("labels", [("bad", "good"), ("good", "bad"), (0, 1), (1, 0)], ids=str)
def test_the_functions_of_scikit_learn_see_the_positive_class(function, own, labels):
    truth = np.where(FLAGS[:, 0], *labels)
    stream = ev.Accumulator({"theirs": function, "ours": own}, positive=labels[0])
    stream.update(truth, np.where(SCORES[:, 0] > 0.5, *labels), logits=SCORES[:, 0])
    assert_close(*stream.result().values(), 1e-10)


@pytest.mark.parametrize("kind", ["prob", "logits"])
@pytest.mark.parametrize(("classes", "positive"), [(None, 0), (None, 1), (["b", "a"], "b")])
def test_they_see_the_positive_class_of_a_one_hot_truth(kind, classes, positive):
    metrics = {"theirs": sk.average_precision_score, "ours": "average_precision"}
    stream, prob = ev.Accumulator(metrics, classes, positive), 1 / (1 + np.exp(-SCORES[:, 0]))
    stream.update(np.eye(2)[FLAGS[:, 0]], **{kind: np.column_stack([1 - prob, prob])})
    assert_close(*stream.result().values(), 1e-10)


def test_they_see_columns_in_the_order_of_the_classes():
    truth = np.array(list("cab"))[FLAGS.sum(axis=1) % 3]
    stream = ev.Accumulator([sk.log_loss, "cross_entropy"], classes=list("cab"))
    stream.update(truth, logits=SCORES)
    assert_close(*stream.result().values(), 1e-10)
