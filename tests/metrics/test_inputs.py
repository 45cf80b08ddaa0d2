"""Every form of a column gives the same result, and bad input a clear error."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics as sk

import evaluable as ev
from evaluable import metrics as m
from support import assert_close, classification, pl, softmax

TRUTH, LOGITS = classification(1200, 3)
PROB, RESPONSE = softmax(LOGITS), LOGITS.argmax(axis=1)
NAMES = np.array(["ant", "bée", "cat"])


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1)


def chunked(values):
    return pa.chunked_array([values[:7], values[7:500], values[500:]])


CONTAINERS = {
    "list": lambda v: v.tolist(),
    "tuple": lambda v: tuple(v),
    "object": lambda v: v.astype(object),
    "column": lambda v: v[:, None],
    "strided": lambda v: np.repeat(v, 3)[::3],
    "reversed": lambda v: v[::-1].copy()[::-1],
    "swapped": lambda v: v.astype(v.dtype.newbyteorder()),
    "unaligned": unaligned,
    "masked": np.ma.masked_array,
    "pandas": pd.Series,
    "pandas index": pd.Index,
    "pandas frame": pd.DataFrame,
    "pandas nullable": lambda v: pd.Series(v).convert_dtypes(),
    "pandas arrow": lambda v: pd.Series(v).convert_dtypes(dtype_backend="pyarrow"),
    "pandas category": lambda v: pd.Series(pd.Categorical(v, np.unique(v)[::-1])),
    "polars": pl.Series,
    "polars frame": lambda v: pl.DataFrame({"v": v}),
    "arrow": pa.array,
    "arrow slice": lambda v: pa.array(np.concatenate([v[5:9], v]))[4:],
    "arrow chunks": chunked,
    "arrow dictionary": lambda v: chunked(v).dictionary_encode(),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_containers(container):
    wrap = CONTAINERS[container]
    counts = sk.confusion_matrix(TRUTH, RESPONSE)
    assert_close(m.confusion_matrix(wrap(TRUTH), wrap(RESPONSE)), counts)
    assert_close(m.confusion_matrix(wrap(NAMES[TRUTH]), NAMES[RESPONSE]), counts)
    assert_close(m.log_loss(wrap(NAMES[TRUTH]), PROB), sk.log_loss(TRUTH, PROB))
    first, second, third = PROB.T.copy()
    assert_close(
        m.mse(wrap(first), wrap(second), wrap(third)),
        np.average((first - second) ** 2, weights=third),
    )
    assert_close(m.roc_auc(wrap(TRUTH == 0), wrap(first)), sk.roc_auc_score(TRUTH == 0, first))


@pytest.mark.parametrize(
    "dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "g"]
)
def test_number_types(dtype):
    truth, response = TRUTH.astype(dtype), RESPONSE.astype(dtype)
    assert_close(m.accuracy(truth, response), np.mean(TRUTH == RESPONSE))
    assert_close(m.mae(truth, response), np.mean(abs(TRUTH - RESPONSE)))


@pytest.mark.parametrize(
    "labels",
    [
        NAMES.astype(np.dtypes.StringDType()),
        np.array([b"a", b"bb", b"c"]),
        np.array([-(2**63), -1, 2**62]),
        np.array([1, 2**63, 2**64 - 1], np.uint64),
        np.array([5, 200_000, 2**40], float),
    ],
)
def test_unusual_labels(labels):
    assert_close(
        m.confusion_matrix(labels[TRUTH], labels[RESPONSE]), sk.confusion_matrix(TRUTH, RESPONSE)
    )
    assert_close(m.log_loss(labels[TRUTH], PROB), sk.log_loss(TRUTH, PROB))


def test_polars_categories_and_matrices():
    for dtype in (pl.Categorical, pl.Enum(["cat", "unused", "ant", "bée"])):
        truth = pl.Series(NAMES[TRUTH]).cast(dtype)
        for prob in (
            pl.DataFrame(PROB),
            pl.Series(PROB),
            pl.Series(PROB.tolist()),
            pd.DataFrame(PROB),
            pa.array(PROB.tolist()),
        ):
            assert_close(m.log_loss(truth, prob), sk.log_loss(TRUTH, PROB))


def test_columns_follow_classes():
    want = sk.log_loss(TRUTH, PROB)
    assert_close(m.log_loss(NAMES[TRUTH], PROB[:, ::-1], classes=NAMES[::-1]), want)
    assert_close(m.log_loss(TRUTH + 1, PROB), want)
    assert_close(m.log_loss([1, 2], PROB[:2]), -np.log(PROB[[0, 1], [1, 2]]).mean())
    assert m.confusion_matrix(["a", "a", "b"], ["a", "b", "b"], classes=["b", "a"]).tolist() == [
        [1, 0],
        [1, 1],
    ]


def test_the_positive_class():
    assert m.precision([-1, 1, 1], [1, 1, -1]) == m.precision([False, True, True], [1, 1, 0]) == 0.5
    assert m.recall(["n", "y", "y"], ["n", "y", "n"], positive="n") == 1
    assert m.recall([0, 1, 1], prob=[0.9, 0.6, 0.1], positive=0) == 1
    assert m.recall([0, 1, 1], prob=[[0.9, 0.1], [0.6, 0.4], [0.1, 0.9]], positive=0) == 1
    assert m.roc_auc(["n", "y"], [0.9, 0.1], positive="n") == 1


def test_a_half_is_negative_and_ties_go_to_the_first_class():
    assert m.accuracy([0, 0], prob=[0.5, 0.5]) == m.accuracy([0], logits=[0.0]) == 1
    assert (
        m.accuracy([1], prob=[[0.2, 0.4, 0.4]]) == m.accuracy([3], logits=[[0] * 3 + [1] * 60]) == 1
    )


def test_a_row_of_weight_zero_is_absent():
    assert m.mse([1, np.nan], [2, 5], [1, 0]) == 1
    assert m.confusion_matrix(["a", None, "c"], ["a", "b", "c"], [1, 0, 2]).tolist() == [
        [1, 0],
        [0, 2],
    ]
    assert_close(m.log_loss([0, -100], [[0.5, 0.5], [7, 7]], [1, 0]), np.log(2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: m.mse([1, 2], [1, 2, 3]), "y_pred has 3 rows but y_true has 2"),
        (lambda: m.mse([1, 2], [[1, 2], [3, 4]]), "the truth has 1 column.* have 2"),
        (lambda: m.mse([1, np.inf], [1, 2]), "y_true, row 1: expected a finite number"),
        (lambda: m.mse(["a"], [1]), "y_true must hold numbers"),
        (lambda: m.mse([1, 2], [1, 2], [1, -1]), "sample_weight, row 1"),
        (lambda: m.mse(np.ma.masked_array([1, 2], [0, 1]), [1, 2]), "y_true, row 1: .*missing"),
        (lambda: m.mse(np.array(1.0), np.array(1.0)), "dimensions"),
        (lambda: m.mse([[1], [1, 2]], [1, 2]), "rows of y_true differ in length"),
        (lambda: m.accuracy([0, 1], [0.2, 0.9]), "y_pred, row 0: 0.2 is not a class label"),
        (lambda: m.accuracy(["0", "1"], [0, 1]), "mix text and numbers"),
        (lambda: m.accuracy([0, "1"], [0, 1]), "mix text and numbers"),
        (lambda: m.accuracy(pl.Series(["a", None]), ["a", "a"]), "row 1: the label is missing"),
        (lambda: m.accuracy(pa.array(["a", None]), ["a", "a"]), "row 1: the label is missing"),
        (lambda: m.accuracy([0, 5], [0, 1], classes=[0, 1]), "row 1: the label 5 is not among"),
        (lambda: m.accuracy([0], [0], classes=[0, 0]), "more than once"),
        (lambda: m.f1(["n", "y"], ["n", "y"]), "pass positive="),
        (lambda: m.f1([1, 2], [1, 2]), "pass positive="),
        (lambda: m.f1(["n", "y"], ["n", "y"], positive="Y"), "positive='Y' is not among"),
        (lambda: m.f1([0, 1, 2], [0, 1, 2]), "average='macro'"),
        (lambda: m.f1([0], [0], average="marco"), "average must be one of"),
        (lambda: m.roc_auc(["n", "y"], [0.1, 0.9]), "pass positive="),
        (lambda: m.roc_auc([0, 1, 2], [0.1, 0.9, 0.5]), "row 2: the label 2 makes a third class"),
        (lambda: m.log_loss([0, 1], [0.5, 1.2]), "y_proba, row 1: expected a probability"),
        (lambda: m.log_loss([0, 1], [[0.5, 0.5], [0.9, 0.9]]), "row 1: .* sum to 1"),
        (lambda: m.log_loss(["a", "b"], PROB[:2]), "3 columns but y_true holds 2 classes"),
        (lambda: m.log_loss([0], logits=[[np.inf, 0, 0]]), "largest logit"),
        (lambda: ev.msr("roc_aux"), "did you mean 'roc_auc'"),
        (lambda: ev.msr("f1", treshold=0.2), "no parameter 'treshold'"),
        (lambda: ev.Accumulator(["f1", ev.msr("f1", threshold=0.2)]), "both called 'f1'"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("row", [0, 511, 512, 150_000, 199_999])
def test_the_first_bad_row_of_a_large_batch_is_named(row):
    values, labels = np.ones(200_000), np.zeros(200_000, int)
    values[[row, -1]], labels[[row, -1]] = np.nan, 7
    with pytest.raises(ValueError, match=f"y_pred, row {row}:"):
        m.r2(np.arange(200_000.0), values)
    with pytest.raises(ValueError, match=f"y_true, row {row}:"):
        m.roc_auc(labels, np.ones(200_000))


def test_two_negative_classes_far_apart_are_refused():
    truth = np.repeat([0, 1, -1], 100_000)
    with pytest.raises(ValueError, match="row 200000: the label -1 makes a third class"):
        m.log_loss(truth, np.full(300_000, 0.5))


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: m.precision([0, 1], [0, 0]), "never predicted"),
        (lambda: m.f1([0, 0], [0, 0]), "neither in the truth nor predicted"),
        (lambda: m.mcc([0, 1], [1, 1]), "one class"),
        (lambda: m.average_precision([0, 0], [0.1, 0.2]), "no positive"),
        (lambda: m.r2([0.1] * 7, range(7)), "constant"),
        (lambda: m.mse([], []), "no rows"),
        (lambda: m.mse([1], [1], [0]), "no rows"),
    ],
)
def test_undefined_is_nan_with_a_reason(call, reason):
    with pytest.warns(ev.UndefinedMetricWarning, match=reason) as caught:
        assert np.isnan(call())
    assert caught[0].filename == __file__


def test_an_undefined_class_counts_as_zero_in_a_macro_average():
    with pytest.warns(ev.UndefinedMetricWarning, match=r"counts as 0 in the mean \('b'\)"):
        assert m.precision(["a", "b"], ["a", "a"], average="macro") == 0.25
