"""Written by tools/generate.py from the declarations in the Rust core."""

from collections.abc import Iterable
from typing import Any, Literal

from numpy.typing import NDArray

from evaluable._core import score as _score

__all__ = [
    "accuracy",
    "average_precision",
    "brier",
    "confusion_matrix",
    "f1",
    "log_loss",
    "mae",
    "mcc",
    "mse",
    "precision",
    "r2",
    "recall",
    "rmse",
    "roc_auc",
    "zero_one_loss",
]


def accuracy(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    threshold: float | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
) -> float:
    """The share of rows whose label is predicted rightly.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. A row of weight zero is as if absent.
        classes: The labels, in the order of the columns of a matrix and of results by class.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
    """
    value: float = _score(
        "accuracy",
        y_true,
        (y_pred, prob, logits, score),
        sample_weight,
        classes,
        positive,
        (threshold,),
    )
    return value


def zero_one_loss(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    threshold: float | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
) -> float:
    """The share of rows whose label is predicted wrongly.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. A row of weight zero is as if absent.
        classes: The labels, in the order of the columns of a matrix and of results by class.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
    """
    value: float = _score(
        "zero_one_loss",
        y_true,
        (y_pred, prob, logits, score),
        sample_weight,
        classes,
        positive,
        (threshold,),
    )
    return value


def precision(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted"] | None = "binary",
    zero_division: float | None = None,
    threshold: float | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
) -> float | Any:
    """The share of the rows predicted as a class that belong to it.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. A row of weight zero is as if absent.
        classes: The labels, in the order of the columns of a matrix and of results by class.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        average: The positive class alone, a mean over classes, or None for an array by class.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
    """
    value: float | Any = _score(
        "precision",
        y_true,
        (y_pred, prob, logits, score),
        sample_weight,
        classes,
        positive,
        (average, zero_division, threshold),
    )
    return value


def recall(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted"] | None = "binary",
    zero_division: float | None = None,
    threshold: float | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
) -> float | Any:
    """The share of the rows of a class that are predicted as it.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. A row of weight zero is as if absent.
        classes: The labels, in the order of the columns of a matrix and of results by class.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        average: The positive class alone, a mean over classes, or None for an array by class.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
    """
    value: float | Any = _score(
        "recall",
        y_true,
        (y_pred, prob, logits, score),
        sample_weight,
        classes,
        positive,
        (average, zero_division, threshold),
    )
    return value


def f1(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted"] | None = "binary",
    zero_division: float | None = None,
    threshold: float | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
) -> float | Any:
    """The harmonic mean of precision and recall.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. A row of weight zero is as if absent.
        classes: The labels, in the order of the columns of a matrix and of results by class.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        average: The positive class alone, a mean over classes, or None for an array by class.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
    """
    value: float | Any = _score(
        "f1",
        y_true,
        (y_pred, prob, logits, score),
        sample_weight,
        classes,
        positive,
        (average, zero_division, threshold),
    )
    return value


def mcc(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    threshold: float | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
) -> float:
    """The Matthews correlation of truth and prediction. Undefined if either is constant.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. A row of weight zero is as if absent.
        classes: The labels, in the order of the columns of a matrix and of results by class.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
    """
    value: float = _score(
        "mcc", y_true, (y_pred, prob, logits, score), sample_weight, classes, positive, (threshold,)
    )
    return value


def confusion_matrix(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    normalize: Literal["true", "pred", "all"] | None = None,
    threshold: float | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
) -> NDArray[Any]:
    """Counts with a row for each true class and a column for each predicted one.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. A row of weight zero is as if absent.
        classes: The labels, in the order of the columns of a matrix and of results by class.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        normalize: Divide by the total of each row, of each column, or of all cells.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
    """
    value: NDArray[Any] = _score(
        "confusion_matrix",
        y_true,
        (y_pred, prob, logits, score),
        sample_weight,
        classes,
        positive,
        (normalize, threshold),
    )
    return value


def log_loss(
    y_true: Any,
    y_proba: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    logits: Any = None,
) -> float:
    """The mean of -ln(probability of the true class). Probabilities are clipped at float64's
    epsilon; logits are not.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. A row of weight zero is as if absent.
        classes: The labels, in the order of the columns of a matrix and of results by class.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        logits: Log-odds or the input of a softmax, in place of the second argument.
    """
    value: float = _score(
        "log_loss", y_true, (None, y_proba, logits, None), sample_weight, classes, positive, ()
    )
    return value


def brier(
    y_true: Any,
    y_proba: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    scale_by_half: bool | Literal["auto"] = "auto",
    logits: Any = None,
) -> float:
    """The mean squared distance between the probabilities and the true class.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. A row of weight zero is as if absent.
        classes: The labels, in the order of the columns of a matrix and of results by class.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        scale_by_half: Halve the sum over classes. By default only for two classes, as is
            customary.
        logits: Log-odds or the input of a softmax, in place of the second argument.
    """
    value: float = _score(
        "brier",
        y_true,
        (None, y_proba, logits, None),
        sample_weight,
        classes,
        positive,
        (scale_by_half,),
    )
    return value


def roc_auc(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["macro", "micro", "weighted"] | None = "macro",
    prob: Any = None,
    logits: Any = None,
) -> float | Any:
    """The area under the ROC curve: the chance that a positive outranks a negative, with ties
    counting half. Undefined unless both occur.

    Args:
        y_true: The true labels or values.
        y_score: Anything that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. A row of weight zero is as if absent.
        classes: The labels, in the order of the columns of a matrix and of results by class.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        average: How more than two classes, each against the rest, are combined; None for an
            array.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
    """
    value: float | Any = _score(
        "roc_auc",
        y_true,
        (None, prob, logits, y_score),
        sample_weight,
        classes,
        positive,
        (average,),
    )
    return value


def average_precision(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["macro", "micro", "weighted"] | None = "macro",
    prob: Any = None,
    logits: Any = None,
) -> float | Any:
    """The mean precision at the rank of each positive, without interpolation. Undefined with no
    positives.

    Args:
        y_true: The true labels or values.
        y_score: Anything that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. A row of weight zero is as if absent.
        classes: The labels, in the order of the columns of a matrix and of results by class.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        average: How more than two classes, each against the rest, are combined; None for an
            array.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
    """
    value: float | Any = _score(
        "average_precision",
        y_true,
        (None, prob, logits, y_score),
        sample_weight,
        classes,
        positive,
        (average,),
    )
    return value


def mse(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Literal["uniform_average", "raw_values"] = "uniform_average",
) -> float | Any:
    """The mean squared error.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. A row of weight zero is as if absent.
        multioutput: How the columns of a target with several outputs are combined.
    """
    value: float | Any = _score(
        "mse", y_true, (y_pred, None, None, None), sample_weight, None, None, (multioutput,)
    )
    return value


def rmse(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Literal["uniform_average", "raw_values"] = "uniform_average",
) -> float | Any:
    """The square root of the mean squared error.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. A row of weight zero is as if absent.
        multioutput: How the columns of a target with several outputs are combined.
    """
    value: float | Any = _score(
        "rmse", y_true, (y_pred, None, None, None), sample_weight, None, None, (multioutput,)
    )
    return value


def mae(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Literal["uniform_average", "raw_values"] = "uniform_average",
) -> float | Any:
    """The mean absolute error.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. A row of weight zero is as if absent.
        multioutput: How the columns of a target with several outputs are combined.
    """
    value: float | Any = _score(
        "mae", y_true, (y_pred, None, None, None), sample_weight, None, None, (multioutput,)
    )
    return value


def r2(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Literal["uniform_average", "raw_values"] = "uniform_average",
) -> float | Any:
    """The share of the truth's variance that is explained. Undefined for a constant truth.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. A row of weight zero is as if absent.
        multioutput: How the columns of a target with several outputs are combined.
    """
    value: float | Any = _score(
        "r2", y_true, (y_pred, None, None, None), sample_weight, None, None, (multioutput,)
    )
    return value
