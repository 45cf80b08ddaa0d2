"""The metric functions. Do not edit: tools/generate.py writes this file."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import NDArray

from evaluable._core import score as _score
from evaluable.data.layout import LayoutName
from evaluable.metrics.confusion import confusion_frame as _confusion_frame
from evaluable.metrics.report import Report

if TYPE_CHECKING:
    import pandas

__all__ = [
    "absolute_error_quantile",
    "accuracy",
    "average_precision",
    "average_precision_at_k",
    "balanced_accuracy",
    "best_threshold",
    "bias",
    "binned_auc",
    "brier",
    "brier_score_loss",
    "calibration_curve",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "cosine_distance",
    "count",
    "covariance",
    "coverage_error",
    "cross_entropy",
    "d2_absolute_error",
    "d2_brier",
    "d2_log_loss",
    "d2_pinball",
    "d2_tweedie",
    "dcg",
    "det_curve",
    "diagnostic_odds_ratio",
    "ece",
    "expected_calibration_error",
    "explained_variance",
    "f1",
    "false_discovery_rate",
    "false_negative_rate",
    "false_negatives",
    "false_omission_rate",
    "false_positive_rate",
    "false_positives",
    "fbeta",
    "fnr",
    "fpr",
    "fraction_below",
    "hamming_loss",
    "hinge_loss",
    "jaccard",
    "kendall",
    "kendall_tau",
    "ks",
    "label_ranking_average_precision",
    "label_ranking_loss",
    "log_loss",
    "mae",
    "mape",
    "matthews_corrcoef",
    "max_error",
    "mcc",
    "mean",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_average_precision",
    "mean_cosine_distance",
    "mean_cost",
    "mean_gamma_deviance",
    "mean_iou",
    "mean_per_class_accuracy",
    "mean_pinball_loss",
    "mean_poisson_deviance",
    "mean_reciprocal_rank",
    "mean_squared_error",
    "mean_squared_log_error",
    "mean_tweedie_deviance",
    "medae",
    "median_absolute_error",
    "mrr",
    "mse",
    "msle",
    "multilabel_confusion_matrix",
    "ndcg",
    "negative_likelihood_ratio",
    "negative_predictive_value",
    "npv",
    "pearson",
    "perplexity",
    "pinball",
    "positive_likelihood_ratio",
    "pr_auc",
    "precision",
    "precision_at_k",
    "precision_at_recall",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "predicted_over_observed",
    "r2",
    "recall",
    "recall_at_k",
    "recall_at_precision",
    "rmse",
    "rmsle",
    "roc_auc",
    "roc_auc_interval",
    "roc_auc_ovr",
    "roc_curve",
    "root_mean_squared_error",
    "root_mean_squared_log_error",
    "sae",
    "sensitivity",
    "sensitivity_at_specificity",
    "smape",
    "spearman",
    "specificity",
    "specificity_at_sensitivity",
    "sse",
    "top_k_accuracy",
    "true_negatives",
    "true_positives",
    "zero_one_loss",
]


def accuracy(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    normalize: bool = True,
    threshold: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The share of rows that are predicted rightly; with several labels, all of them.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        normalize: False gives the total over rows in place of their mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. With `normalize=False`, it is the total over the rows. Higher is
        better. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.accuracy(y_true, y_pred), 3)
        0.625
    """
    value: float = _score(
        "accuracy",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (normalize, threshold, ignore),
    )
    return value


def zero_one_loss(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    normalize: bool = True,
    threshold: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """One minus accuracy.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        normalize: False gives the total over rows in place of their mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. With `normalize=False`, it is the total over the rows. Lower is
        better. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.zero_one_loss(y_true, y_pred), 3)
        0.375
    """
    value: float = _score(
        "zero_one_loss",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (normalize, threshold, ignore),
    )
    return value


def hamming_loss(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    threshold: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The share of labels that are predicted wrongly.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Lower is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.hamming_loss(y_true, y_pred), 3)
        0.375
    """
    value: float = _score(
        "hamming_loss",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (threshold, ignore),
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
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The Matthews correlation of truth and prediction. Undefined if either is constant.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from -1 to 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.mcc(y_true, y_pred), 3)
        0.258
    """
    value: float = _score(
        "mcc",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (threshold, ignore),
    )
    return value


def cohen_kappa(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    weights: Literal["linear", "quadratic"] | None = None,
    labels: Iterable[Any] | None = None,
    threshold: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The agreement of truth and prediction beyond chance. Undefined if both are one class.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        weights: How a mistake grows with the distance between its classes in their order.
        labels: The classes in their order. Rows with any other are left out.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from -1 to 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.cohen_kappa(y_true, y_pred), 3)
        0.25
    """
    value: float = _score(
        "cohen_kappa",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (weights, labels, threshold, ignore),
    )
    return value


def mean_cost(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    costs: Any,
    rows: Literal["truth", "predicted"] | None = None,
    normalize: bool = True,
    threshold: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The mean cost of the predictions.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        costs: A dict by `(true, predicted)` label, a data frame with the true labels as its
            index, or a matrix in the order of the classes.
        rows: What the rows of a bare matrix of costs are: the true classes, as in
            `confusion_matrix`, or the predicted ones, as in mlr3.
        normalize: False gives the total over rows in place of their mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float. With `normalize=False`, it is the total over the rows. Lower is better. An
        undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> value = ev.metrics.mean_cost(y_true, y_pred, costs={0: {0: 0, 1: 1}, 1: {0: 5, 1: 0}})
        >>> round(value, 3)
        1.375
    """
    value: float = _score(
        "mean_cost",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (costs, rows, normalize, threshold, ignore),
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
    labels: Iterable[Any] | None = None,
    threshold: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
    as_frame: bool = False,
) -> "NDArray[Any] | pandas.DataFrame":
    """Counts with a row for each true class and a column for each predicted one.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        normalize: Divide by the total of each row, of each column, or of all cells.
        labels: The classes in their order. Rows with any other are left out.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.
        as_frame: Whether to return a DataFrame with rows named "truth" and columns "response".

    Returns:
        A square array, or a DataFrame if `as_frame` is true.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> print(ev.metrics.confusion_matrix(y_true, y_pred, as_frame=True))
        response  0  1
        truth
        0         2  1
        1         2  3
    """
    if as_frame:
        return _confusion_frame(
            "confusion_matrix",
            (y_true, y_pred, prob, logits, score, sample_weight),
            (classes, positive, layout, class_axis),
            {"normalize": normalize, "labels": labels, "threshold": threshold, "ignore": ignore},
        )
    value: NDArray[Any] = _score(
        "confusion_matrix",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (normalize, labels, threshold, ignore),
    )
    return value


def multilabel_confusion_matrix(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    labels: Iterable[Any] | None = None,
    threshold: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> NDArray[Any]:
    """A 2 x 2 confusion matrix for each class or label against the rest.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        labels: The classes to report or average over, whether or not they occur.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        An array, as described above.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [[1, 0], [1, 1], [0, 1]]
        >>> y_pred = [[1, 0], [0, 1], [1, 1]]
        >>> print(ev.metrics.multilabel_confusion_matrix(y_true, y_pred))
        [[[0 1]
          [1 1]]
        <BLANKLINE>
         [[1 0]
          [0 2]]]
    """
    value: NDArray[Any] = _score(
        "multilabel_confusion_matrix",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (labels, threshold, ignore),
    )
    return value


def precision(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = "binary",
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The share of the rows predicted as a class that belong to it.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        thresholds: Several thresholds, for an array with the positive class's value at each.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. With `average=None`, there is one value for each
        class. With `thresholds`, there is one value for each threshold. An undefined value is
        NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.precision(y_true, y_pred), 3)
        0.75
    """
    value: float | Any = _score(
        "precision",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, labels, zero_division, threshold, thresholds, ignore),
    )
    return value


def recall(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = "binary",
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The share of the rows of a class that are predicted as it.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        thresholds: Several thresholds, for an array with the positive class's value at each.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. With `average=None`, there is one value for each
        class. With `thresholds`, there is one value for each threshold. An undefined value is
        NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.recall(y_true, y_pred), 3)
        0.6
    """
    value: float | Any = _score(
        "recall",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, labels, zero_division, threshold, thresholds, ignore),
    )
    return value


def f1(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = "binary",
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The harmonic mean of precision and recall.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        thresholds: Several thresholds, for an array with the positive class's value at each.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. With `average=None`, there is one value for each
        class. With `thresholds`, there is one value for each threshold. An undefined value is
        NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.f1(y_true, y_pred), 3)
        0.667
    """
    value: float | Any = _score(
        "f1",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, labels, zero_division, threshold, thresholds, ignore),
    )
    return value


def fbeta(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    beta: float = 1.0,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = "binary",
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The weighted harmonic mean of precision and recall.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        beta: How many times as much recall matters as precision.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        thresholds: Several thresholds, for an array with the positive class's value at each.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. With `average=None`, there is one value for each
        class. With `thresholds`, there is one value for each threshold. An undefined value is
        NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.fbeta(y_true, y_pred), 3)
        0.667
    """
    value: float | Any = _score(
        "fbeta",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (beta, average, labels, zero_division, threshold, thresholds, ignore),
    )
    return value


def jaccard(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = "binary",
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The intersection of a class's true and predicted rows over their union.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        thresholds: Several thresholds, for an array with the positive class's value at each.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. With `average=None`, there is one value for each
        class. With `thresholds`, there is one value for each threshold. An undefined value is
        NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.jaccard(y_true, y_pred), 3)
        0.5
    """
    value: float | Any = _score(
        "jaccard",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, labels, zero_division, threshold, thresholds, ignore),
    )
    return value


def mean_iou(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    labels: Iterable[Any] | None = None,
    threshold: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The mean intersection over union of the classes that occur. Each cell of an image is a
    row.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        labels: The classes to report or average over, whether or not they occur.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.mean_iou(y_true, y_pred), 3)
        0.45
    """
    value: float = _score(
        "mean_iou",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (labels, threshold, ignore),
    )
    return value


def specificity(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = "binary",
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The share of the rows of other classes that are not predicted as the class.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        thresholds: Several thresholds, for an array with the positive class's value at each.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. With `average=None`, there is one value for each
        class. With `thresholds`, there is one value for each threshold. An undefined value is
        NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.specificity(y_true, y_pred), 3)
        0.667
    """
    value: float | Any = _score(
        "specificity",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, labels, zero_division, threshold, thresholds, ignore),
    )
    return value


def npv(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = "binary",
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The share of the rows not predicted as a class that do not belong to it.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        thresholds: Several thresholds, for an array with the positive class's value at each.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. With `average=None`, there is one value for each
        class. With `thresholds`, there is one value for each threshold. An undefined value is
        NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.npv(y_true, y_pred), 3)
        0.5
    """
    value: float | Any = _score(
        "npv",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, labels, zero_division, threshold, thresholds, ignore),
    )
    return value


def false_positive_rate(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = "binary",
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """One minus specificity.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        thresholds: Several thresholds, for an array with the positive class's value at each.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Lower is better. With `average=None`, there is one value for each
        class. With `thresholds`, there is one value for each threshold. An undefined value is
        NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.false_positive_rate(y_true, y_pred), 3)
        0.333
    """
    value: float | Any = _score(
        "false_positive_rate",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, labels, zero_division, threshold, thresholds, ignore),
    )
    return value


def false_negative_rate(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = "binary",
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """One minus recall.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        thresholds: Several thresholds, for an array with the positive class's value at each.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Lower is better. With `average=None`, there is one value for each
        class. With `thresholds`, there is one value for each threshold. An undefined value is
        NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.false_negative_rate(y_true, y_pred), 3)
        0.4
    """
    value: float | Any = _score(
        "false_negative_rate",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, labels, zero_division, threshold, thresholds, ignore),
    )
    return value


def false_discovery_rate(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = "binary",
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """One minus precision.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        thresholds: Several thresholds, for an array with the positive class's value at each.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Lower is better. With `average=None`, there is one value for each
        class. With `thresholds`, there is one value for each threshold. An undefined value is
        NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.false_discovery_rate(y_true, y_pred), 3)
        0.25
    """
    value: float | Any = _score(
        "false_discovery_rate",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, labels, zero_division, threshold, thresholds, ignore),
    )
    return value


def false_omission_rate(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = "binary",
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """One minus the negative predictive value.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        thresholds: Several thresholds, for an array with the positive class's value at each.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Lower is better. With `average=None`, there is one value for each
        class. With `thresholds`, there is one value for each threshold. An undefined value is
        NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.false_omission_rate(y_true, y_pred), 3)
        0.5
    """
    value: float | Any = _score(
        "false_omission_rate",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, labels, zero_division, threshold, thresholds, ignore),
    )
    return value


def true_positives(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = "binary",
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The weight of the rows rightly predicted as a class.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        thresholds: Several thresholds, for an array with the positive class's value at each.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Higher is better. With `average=None`, there is one value for each
        class. With `thresholds`, there is one value for each threshold. An undefined value is
        NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.true_positives(y_true, y_pred), 3)
        3.0
    """
    value: float | Any = _score(
        "true_positives",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, labels, zero_division, threshold, thresholds, ignore),
    )
    return value


def true_negatives(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = "binary",
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The weight of the rows rightly not predicted as a class.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        thresholds: Several thresholds, for an array with the positive class's value at each.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Higher is better. With `average=None`, there is one value for each
        class. With `thresholds`, there is one value for each threshold. An undefined value is
        NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.true_negatives(y_true, y_pred), 3)
        2.0
    """
    value: float | Any = _score(
        "true_negatives",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, labels, zero_division, threshold, thresholds, ignore),
    )
    return value


def false_positives(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = "binary",
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The weight of the rows wrongly predicted as a class.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        thresholds: Several thresholds, for an array with the positive class's value at each.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `average=None`, there is one value for each
        class. With `thresholds`, there is one value for each threshold. An undefined value is
        NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.false_positives(y_true, y_pred), 3)
        1.0
    """
    value: float | Any = _score(
        "false_positives",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, labels, zero_division, threshold, thresholds, ignore),
    )
    return value


def false_negatives(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = "binary",
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The weight of the rows of a class that are predicted as another.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        thresholds: Several thresholds, for an array with the positive class's value at each.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `average=None`, there is one value for each
        class. With `thresholds`, there is one value for each threshold. An undefined value is
        NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.false_negatives(y_true, y_pred), 3)
        2.0
    """
    value: float | Any = _score(
        "false_negatives",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, labels, zero_division, threshold, thresholds, ignore),
    )
    return value


def balanced_accuracy(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    adjusted: bool = False,
    threshold: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The mean recall of the classes in the truth.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        adjusted: Rescale so that chance scores 0. Only then can it be negative.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from -1 to 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.balanced_accuracy(y_true, y_pred), 3)
        0.633
    """
    value: float = _score(
        "balanced_accuracy",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (adjusted, threshold, ignore),
    )
    return value


def positive_likelihood_ratio(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    threshold: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """Recall over the false positive rate.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.positive_likelihood_ratio(y_true, y_pred), 3)
        1.8
    """
    value: float = _score(
        "positive_likelihood_ratio",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (threshold, ignore),
    )
    return value


def negative_likelihood_ratio(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    threshold: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The false negative rate over specificity.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.negative_likelihood_ratio(y_true, y_pred), 3)
        0.6
    """
    value: float = _score(
        "negative_likelihood_ratio",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (threshold, ignore),
    )
    return value


def class_likelihood_ratios(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    threshold: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> tuple[float, float]:
    """The positive and the negative likelihood ratio.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A tuple, in the order described above.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> values = ev.metrics.class_likelihood_ratios(y_true, y_pred)
        >>> [round(value, 3) for value in values]
        [1.8, 0.6]
    """
    value: tuple[float, float] = _score(
        "class_likelihood_ratios",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (threshold, ignore),
    )
    return value


def diagnostic_odds_ratio(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    threshold: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The odds of a positive prediction among positives over those among negatives.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> round(ev.metrics.diagnostic_odds_ratio(y_true, y_pred), 3)
        3.0
    """
    value: float = _score(
        "diagnostic_odds_ratio",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (threshold, ignore),
    )
    return value


def precision_recall_fscore_support(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    beta: float = 1.0,
    average: Literal["binary", "macro", "micro", "weighted", "samples"] | None = None,
    labels: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> tuple[Any, Any, Any, Any]:
    """Precision, recall, F-beta and the weight of each class, which is None under an average.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        beta: How many times as much recall matters as precision.
        average: The positive class alone, a mean over classes or multilabel rows, or None for an
            array.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A tuple, in the order described above.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> for values in ev.metrics.precision_recall_fscore_support(y_true, y_pred):
        ...     print(values.round(3).tolist())
        [0.5, 0.75]
        [0.667, 0.6]
        [0.571, 0.667]
        [3, 5]
    """
    value: tuple[Any, Any, Any, Any] = _score(
        "precision_recall_fscore_support",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (beta, average, labels, zero_division, threshold, ignore),
    )
    return value


def classification_report(
    y_true: Any,
    y_pred: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    labels: Iterable[Any] | None = None,
    target_names: Iterable[Any] | None = None,
    zero_division: float | None = None,
    threshold: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    score: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> Report:
    """Precision, recall, F1 and support by class and on average: a dict that prints as a table.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        labels: The classes to report or average over, whether or not they occur.
        target_names: A name for each class, in their order.
        zero_division: The value of 0/0, with no warning. A class of value NaN is left out of a
            mean.
        threshold: Predict the positive class above this probability (or score), ignoring any
            response.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A dict of the scores by class and on average, which prints as a table.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_pred`, `prob`, `logits`, `score` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_pred = [0, 0, 1, 0, 0, 1, 1, 1]
        >>> print(ev.metrics.classification_report(y_true, y_pred))
                      precision     recall   f1-score    support
                   0      0.500      0.667      0.571          3
                   1      0.750      0.600      0.667          5
            accuracy                            0.625
           macro avg      0.625      0.633      0.619          8
        weighted avg      0.656      0.625      0.631          8
    """
    value: Report = _score(
        "classification_report",
        (y_true, y_pred, prob, logits, score, sample_weight),
        (classes, positive, layout, class_axis),
        (labels, target_names, zero_division, threshold, ignore),
    )
    return value


def log_loss(
    y_true: Any,
    y_proba: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    normalize: bool = True,
    ignore: Any | None = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The mean of -ln(probability of the true class), or with several labels of the loss of
    each. Probabilities are clipped at float64's epsilon; logits are not.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        normalize: False gives the total over rows in place of their mean.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. With `normalize=False`, it is the total over the rows. Lower is
        better. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_proba`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_proba = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.log_loss(y_true, y_proba), 3)
        0.629
    """
    value: float = _score(
        "log_loss",
        (y_true, None, y_proba, logits, None, sample_weight),
        (classes, positive, layout, class_axis),
        (normalize, ignore),
    )
    return value


def perplexity(
    y_true: Any,
    y_proba: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    ignore: Any | None = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The exponential of `log_loss`. Each token of a batch of texts is a row.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 1. Lower is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_proba`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_proba = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.perplexity(y_true, y_proba), 3)
        1.876
    """
    value: float = _score(
        "perplexity",
        (y_true, None, y_proba, logits, None, sample_weight),
        (classes, positive, layout, class_axis),
        (ignore,),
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
    ignore: Any | None = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The mean squared distance between the probabilities and the true class.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        scale_by_half: Halve the sum over classes. By default only for two classes, as is
            customary.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 2. Lower is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_proba`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_proba = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.brier(y_true, y_proba), 3)
        0.225
    """
    value: float = _score(
        "brier",
        (y_true, None, y_proba, logits, None, sample_weight),
        (classes, positive, layout, class_axis),
        (scale_by_half, ignore),
    )
    return value


def d2_log_loss(
    y_true: Any,
    y_proba: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    ignore: Any | None = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The share of the log loss of the class shares that is explained. Undefined for one class.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at most 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_proba`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_proba = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.d2_log_loss(y_true, y_proba), 3)
        0.049
    """
    value: float = _score(
        "d2_log_loss",
        (y_true, None, y_proba, logits, None, sample_weight),
        (classes, positive, layout, class_axis),
        (ignore,),
    )
    return value


def d2_brier(
    y_true: Any,
    y_proba: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    ignore: Any | None = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The same for the Brier score.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at most 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_proba`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_proba = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.d2_brier(y_true, y_proba), 3)
        0.04
    """
    value: float = _score(
        "d2_brier",
        (y_true, None, y_proba, logits, None, sample_weight),
        (classes, positive, layout, class_axis),
        (ignore,),
    )
    return value


def hinge_loss(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The mean shortfall of the true class's margin from 1.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_score = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.hinge_loss(y_true, y_score), 3)
        0.775
    """
    value: float = _score(
        "hinge_loss",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (ignore,),
    )
    return value


def top_k_accuracy(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    k: int = 2,
    normalize: bool = True,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The share of rows whose true class is among the k highest scores; of a tie, the last
    column ranks first.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many classes count.
        normalize: False gives the total over rows in place of their mean.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. With `normalize=False`, it is the total over the rows. Higher is
        better. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 1, 2]
        >>> y_score = [[0.5, 0.3, 0.2], [0.6, 0.3, 0.1], [0.5, 0.4, 0.1]]
        >>> round(ev.metrics.top_k_accuracy(y_true, y_score), 3)
        0.667
    """
    value: float = _score(
        "top_k_accuracy",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (k, normalize, ignore),
    )
    return value


def expected_calibration_error(
    y_true: Any,
    y_proba: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    bins: int = 15,
    strategy: Literal["uniform", "quantile"] = "uniform",
    ignore: Any | None = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The mean gap between each bin's probability and its share of positives. With more than two
    classes, of the predicted class.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        bins: The number of bins.
        strategy: Bins of equal width, or of equal weight, which suit rare events and keep every
            row.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Lower is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_proba`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_proba = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.expected_calibration_error(y_true, y_proba, bins=2), 3)
        0.125
    """
    value: float = _score(
        "expected_calibration_error",
        (y_true, None, y_proba, logits, None, sample_weight),
        (classes, positive, layout, class_axis),
        (bins, strategy, ignore),
    )
    return value


def calibration_curve(
    y_true: Any,
    y_proba: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    bins: int = 10,
    strategy: Literal["uniform", "quantile"] = "quantile",
    ignore: Any | None = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The share of positives and the mean probability of each bin that has rows.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        bins: The number of bins.
        strategy: Bins of equal width, or of equal weight, which suit rare events and keep every
            row.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A tuple, in the order described above.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_proba`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_proba = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> for values in ev.metrics.calibration_curve(y_true, y_proba, bins=2):
        ...     print(values.round(3).tolist())
        [0.5, 0.75]
        [0.25, 0.75]
    """
    value: tuple[NDArray[Any], NDArray[Any]] = _score(
        "calibration_curve",
        (y_true, None, y_proba, logits, None, sample_weight),
        (classes, positive, layout, class_axis),
        (bins, strategy, ignore),
    )
    return value


def predicted_over_observed(
    y_true: Any,
    y_proba: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    ignore: Any | None = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The sum of the probabilities over the number of positives: 1 if they are right on average.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_proba`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_proba = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.predicted_over_observed(y_true, y_proba), 3)
        0.8
    """
    value: float = _score(
        "predicted_over_observed",
        (y_true, None, y_proba, logits, None, sample_weight),
        (classes, positive, layout, class_axis),
        (ignore,),
    )
    return value


def roc_auc(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["macro", "micro", "weighted", "samples"] | None = "macro",
    multi_class: Literal["ovr", "ovo"] = "ovr",
    max_fpr: float | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The area under the ROC curve: the chance that a positive outranks a negative, with ties
    counting half. Undefined unless both occur.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: How several classes or labels are combined; None for an array.
        multi_class: With more than two classes: each against the rest, or each pair in the
            truth.
        max_fpr: Only the area up to this false positive rate, rescaled so that chance is 0.5.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. With `average=None`, there is one value for each
        class. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_score = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.roc_auc(y_true, y_score), 3)
        0.733
    """
    value: float | Any = _score(
        "roc_auc",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, multi_class, max_fpr, None, ignore),
    )
    return value


def average_precision(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    average: Literal["macro", "micro", "weighted", "samples"] | None = "macro",
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The mean precision at the rank of each positive, without interpolation. Undefined with no
    positives.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: How several classes or labels are combined; None for an array.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. With `average=None`, there is one value for each
        class. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_score = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.average_precision(y_true, y_score), 3)
        0.853
    """
    value: float | Any = _score(
        "average_precision",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (average, None, ignore),
    )
    return value


def pr_auc(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The area under the precision-recall curve when the counts move linearly between
    thresholds.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_score = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.pr_auc(y_true, y_score), 3)
        0.836
    """
    value: float = _score(
        "pr_auc",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (ignore,),
    )
    return value


def roc_auc_interval(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    confidence: float = 0.95,
    logit: bool = True,
    frequency_weights: bool = False,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> tuple[float, float, float]:
    """The ROC AUC of two classes, then the ends of its DeLong interval.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        confidence: The level of the interval.
        logit: Build it on the log-odds scale, which suits values near 1.
        frequency_weights: Count weights as repeated rows, as TensorFlow does.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A tuple, in the order described above.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_score = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> values = ev.metrics.roc_auc_interval(y_true, y_score)
        >>> [round(value, 3) for value in values]
        [0.733, 0.24, 0.96]
    """
    value: tuple[float, float, float] = _score(
        "roc_auc_interval",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (confidence, logit, frequency_weights, ignore),
    )
    return value


def binned_auc(
    y_true: Any,
    y_proba: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    curve: Literal["roc", "pr"] = "roc",
    summation: Literal["interpolation", "minoring", "majoring"] = "interpolation",
    bins: int = 199,
    thresholds: Sequence[float] | NDArray[Any] | None = None,
    ignore: Any | None = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """TensorFlow's AUC over fixed thresholds. Scores within a bin tie, so prefer `max_error`.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        curve: The ROC or the precision-recall curve.
        summation: Within a bin, move the counts linearly, or take the lower or the higher end.
        bins: Equally wide bins of probability: one fewer than TensorFlow's `num_thresholds`.
        thresholds: The edges between bins, in place of `bins`.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_proba`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_proba = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.binned_auc(y_true, y_proba), 3)
        0.733
    """
    value: float | Any = _score(
        "binned_auc",
        (y_true, None, y_proba, logits, None, sample_weight),
        (classes, positive, layout, class_axis),
        (curve, summation, bins, thresholds, ignore),
    )
    return value


def ks(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The Kolmogorov-Smirnov distance between the scores of the positives and the negatives.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_score = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.ks(y_true, y_score), 3)
        0.467
    """
    value: float = _score(
        "ks",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (None, ignore),
    )
    return value


def sensitivity_at_specificity(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    specificity: float,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The highest recall of any threshold that reaches a specificity.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        specificity: The rate that a threshold must reach.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_score = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.sensitivity_at_specificity(y_true, y_score, specificity=0.75), 3)
        0.4
    """
    value: float = _score(
        "sensitivity_at_specificity",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (specificity, None, ignore),
    )
    return value


def specificity_at_sensitivity(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    sensitivity: float,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The highest specificity of any threshold that reaches a recall.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        sensitivity: The rate that a threshold must reach.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_score = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.specificity_at_sensitivity(y_true, y_score, sensitivity=0.75), 3)
        0.667
    """
    value: float = _score(
        "specificity_at_sensitivity",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (sensitivity, None, ignore),
    )
    return value


def precision_at_recall(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    recall: float,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The highest precision of any threshold that reaches a recall.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        recall: The rate that a threshold must reach.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_score = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.precision_at_recall(y_true, y_score, recall=0.75), 3)
        0.8
    """
    value: float = _score(
        "precision_at_recall",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (recall, None, ignore),
    )
    return value


def recall_at_precision(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    precision: float,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The highest recall of any threshold that reaches a precision, or 0 if none does.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        precision: The rate that a threshold must reach.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_score = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> round(ev.metrics.recall_at_precision(y_true, y_score, precision=0.75), 3)
        0.8
    """
    value: float = _score(
        "recall_at_precision",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (precision, None, ignore),
    )
    return value


def best_threshold(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    metric: Literal[
        "f1", "fbeta", "jaccard", "accuracy", "balanced_accuracy", "mcc", "cohen_kappa"
    ] = "f1",
    beta: float = 1.0,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> tuple[float, float]:
    """The `threshold` at which a metric is highest, then its value there. It lies midway between
    two scores; of several as good, it is the highest.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        metric: The metric to maximise.
        beta: How many times as much recall matters as precision.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A tuple, in the order described above.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_score = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> values = ev.metrics.best_threshold(y_true, y_score)
        >>> [round(value, 3) for value in values]
        [0.15, 0.833]
    """
    value: tuple[float, float] = _score(
        "best_threshold",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (metric, beta, ignore),
    )
    return value


def roc_curve(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    drop_intermediate: bool = True,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """False and true positive rates, and the falling scores at or above which they hold.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        drop_intermediate: Leave out points that do not change the drawn curve.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A tuple, in the order described above.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_score = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> for values in ev.metrics.roc_curve(y_true, y_score):
        ...     print(values.round(3).tolist())
        [0.0, 0.0, 0.0, 0.333, 0.333, 0.667, 0.667, 1.0]
        [0.0, 0.2, 0.4, 0.4, 0.8, 0.8, 1.0, 1.0]
        [inf, 0.9, 0.8, 0.7, 0.4, 0.3, 0.2, 0.1]
    """
    value: tuple[NDArray[Any], NDArray[Any], NDArray[Any]] = _score(
        "roc_curve",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (drop_intermediate, ignore),
    )
    return value


def precision_recall_curve(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    drop_intermediate: bool = False,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Precision and recall, and the rising scores at or above which they hold. The last point,
    precision 1 at recall 0, has no score.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        drop_intermediate: Leave out points that do not change the drawn curve.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A tuple, in the order described above.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_score = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> for values in ev.metrics.precision_recall_curve(y_true, y_score):
        ...     print(values.round(3).tolist())
        [0.625, 0.714, 0.667, 0.8, 0.75, 0.667, 1.0, 1.0, 1.0]
        [1.0, 1.0, 0.8, 0.8, 0.6, 0.4, 0.4, 0.2, 0.0]
        [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9]
    """
    value: tuple[NDArray[Any], NDArray[Any], NDArray[Any]] = _score(
        "precision_recall_curve",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (drop_intermediate, ignore),
    )
    return value


def det_curve(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    drop_intermediate: bool = False,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """False positive and false negative rates, and the rising scores at or above which they
    hold.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        drop_intermediate: Leave out points that do not change the drawn curve.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A tuple, in the order described above.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_score = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> for values in ev.metrics.det_curve(y_true, y_score):
        ...     print(values.round(3).tolist())
        [0.667, 0.667, 0.333, 0.333, 0.333, 0.0]
        [0.0, 0.2, 0.2, 0.4, 0.6, 0.6]
        [0.2, 0.3, 0.4, 0.6, 0.7, 0.8]
    """
    value: tuple[NDArray[Any], NDArray[Any], NDArray[Any]] = _score(
        "det_curve",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (drop_intermediate, ignore),
    )
    return value


def confusion_matrix_at_thresholds(
    y_true: Any,
    y_score: Any = None,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    resolution: int | None = None,
    ignore: Any | None = None,
    prob: Any = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> tuple[NDArray[Any], ...]:
    """True negatives, false positives, false negatives and true positives, and the falling
    scores at or above which they hold.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        resolution: For drawing: only the thresholds around which a rate passes one of this many
            steps.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A tuple, in the order described above.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.
        TypeError: Unless exactly one of `y_score`, `prob`, `logits` is given.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 0, 1, 1, 1, 1, 1]
        >>> y_score = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
        >>> for values in ev.metrics.confusion_matrix_at_thresholds(y_true, y_score):
        ...     print(values.round(3).tolist())
        [3.0, 3.0, 2.0, 2.0, 2.0, 1.0, 1.0, 0.0]
        [0.0, 0.0, 1.0, 1.0, 1.0, 2.0, 2.0, 3.0]
        [4.0, 3.0, 3.0, 2.0, 1.0, 1.0, 0.0, 0.0]
        [1.0, 2.0, 2.0, 3.0, 4.0, 4.0, 5.0, 5.0]
        [0.9, 0.8, 0.7, 0.6, 0.4, 0.3, 0.2, 0.1]
    """
    value: tuple[NDArray[Any], ...] = _score(
        "confusion_matrix_at_thresholds",
        (y_true, None, prob, logits, y_score, sample_weight),
        (classes, positive, layout, class_axis),
        (resolution, ignore),
    )
    return value


def ndcg(
    y_true: Any,
    y_score: Any,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    k: int | None = None,
    gain: Literal["linear", "exponential"] = "linear",
    per_query: bool = False,
    ignore: Any | None = None,
    query: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """Discounted cumulative gain over that of the best order. Ties are averaged.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many places from the top count.
        gain: The gain of an item: its relevance, or 2 to that power less 1.
        per_query: Give a dict with each query's value.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        query: The query of each row. Without it, each row of a matrix is one list.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. With `per_query=True`, there is one value for each
        query. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [[1, 0, 0, 1], [0, 1, 0, 0]]
        >>> y_score = [[0.9, 0.6, 0.1, 0.4], [0.7, 0.5, 0.2, 0.1]]
        >>> round(ev.metrics.ndcg(y_true, y_score), 3)
        0.775
    """
    value: float | Any = _score(
        "ndcg",
        (y_true, None, None, None, y_score, sample_weight, query),
        (classes, positive, layout, class_axis),
        (k, gain, per_query, ignore),
    )
    return value


def dcg(
    y_true: Any,
    y_score: Any,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    k: int | None = None,
    gain: Literal["linear", "exponential"] = "linear",
    log_base: float = 2.0,
    per_query: bool = False,
    ignore: Any | None = None,
    query: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The sum of the gains, each over the logarithm of one more than its place. Ties are
    averaged.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many places from the top count.
        gain: The gain of an item: its relevance, or 2 to that power less 1.
        log_base: The base of the logarithm.
        per_query: Give a dict with each query's value.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        query: The query of each row. Without it, each row of a matrix is one list.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float. Higher is better. With `per_query=True`, there is one value for each query. An
        undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [[1, 0, 0, 1], [0, 1, 0, 0]]
        >>> y_score = [[0.9, 0.6, 0.1, 0.4], [0.7, 0.5, 0.2, 0.1]]
        >>> round(ev.metrics.dcg(y_true, y_score), 3)
        1.065
    """
    value: float | Any = _score(
        "dcg",
        (y_true, None, None, None, y_score, sample_weight, query),
        (classes, positive, layout, class_axis),
        (k, gain, log_base, per_query, ignore),
    )
    return value


def mrr(
    y_true: Any,
    y_score: Any,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    k: int | None = None,
    per_query: bool = False,
    ignore: Any | None = None,
    query: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The mean of one over the place of the first relevant item.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many places from the top count.
        per_query: Give a dict with each query's value.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        query: The query of each row. Without it, each row of a matrix is one list.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. With `per_query=True`, there is one value for each
        query. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [[1, 0, 0, 1], [0, 1, 0, 0]]
        >>> y_score = [[0.9, 0.6, 0.1, 0.4], [0.7, 0.5, 0.2, 0.1]]
        >>> round(ev.metrics.mrr(y_true, y_score), 3)
        0.75
    """
    value: float | Any = _score(
        "mrr",
        (y_true, None, None, None, y_score, sample_weight, query),
        (classes, positive, layout, class_axis),
        (k, per_query, ignore),
    )
    return value


def average_precision_at_k(
    y_true: Any,
    y_score: Any,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    k: int | None = None,
    ties: Literal["average", "first"] | None = None,
    per_query: bool = False,
    ignore: Any | None = None,
    query: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The sum of the precision at each relevant place, over the number of relevant items or k if
    that is less.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many places from the top count.
        ties: Average over the orders of a tie (the default for queries), or put the first column
            first (for a matrix).
        per_query: Give a dict with each query's value.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        query: The query of each row. Without it, each row of a matrix is one list.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. With `per_query=True`, there is one value for each
        query. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [[1, 0, 0, 1], [0, 1, 0, 0]]
        >>> y_score = [[0.9, 0.6, 0.1, 0.4], [0.7, 0.5, 0.2, 0.1]]
        >>> round(ev.metrics.average_precision_at_k(y_true, y_score), 3)
        0.667
    """
    value: float | Any = _score(
        "average_precision_at_k",
        (y_true, None, None, None, y_score, sample_weight, query),
        (classes, positive, layout, class_axis),
        (k, ties, per_query, ignore),
    )
    return value


def mean_average_precision(
    y_true: Any,
    y_score: Any,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    k: int | None = None,
    ties: Literal["average", "first"] | None = None,
    per_query: bool = False,
    average: Literal["macro", "samples"] | None = None,
    ignore: Any | None = None,
    query: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """`average_precision_at_k` of queries or rows, or with `average='macro'` the mean
    `average_precision` of the labels.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many places from the top count.
        ties: Average over the orders of a tie (the default for queries), or put the first column
            first (for a matrix).
        per_query: Give a dict with each query's value.
        average: For a matrix without `k`: the mean over its columns, which is the usual mAP of a
            multilabel model, or over its rows.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        query: The query of each row. Without it, each row of a matrix is one list.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. With `per_query=True`, there is one value for each
        query. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [[1, 0, 0, 1], [0, 1, 0, 0]]
        >>> y_score = [[0.9, 0.6, 0.1, 0.4], [0.7, 0.5, 0.2, 0.1]]
        >>> round(ev.metrics.mean_average_precision(y_true, y_score, average="samples"), 3)
        0.667
    """
    value: float | Any = _score(
        "mean_average_precision",
        (y_true, None, None, None, y_score, sample_weight, query),
        (classes, positive, layout, class_axis),
        (k, ties, per_query, average, ignore),
    )
    return value


def precision_at_k(
    y_true: Any,
    y_score: Any,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    k: int,
    ties: Literal["average", "first"] | None = None,
    column: float | None = None,
    per_query: bool = False,
    ignore: Any | None = None,
    query: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The share of the first k places that hold a relevant item.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many places from the top count.
        ties: Average over the orders of a tie (the default for queries), or put the first column
            first (for a matrix).
        column: Count only the class or label in this column.
        per_query: Give a dict with each query's value.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        query: The query of each row. Without it, each row of a matrix is one list.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. With `per_query=True`, there is one value for each
        query. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [[1, 0, 0, 1], [0, 1, 0, 0]]
        >>> y_score = [[0.9, 0.6, 0.1, 0.4], [0.7, 0.5, 0.2, 0.1]]
        >>> round(ev.metrics.precision_at_k(y_true, y_score, k=2), 3)
        0.5
    """
    value: float | Any = _score(
        "precision_at_k",
        (y_true, None, None, None, y_score, sample_weight, query),
        (classes, positive, layout, class_axis),
        (k, ties, column, per_query, ignore),
    )
    return value


def recall_at_k(
    y_true: Any,
    y_score: Any,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    k: int,
    ties: Literal["average", "first"] | None = None,
    column: float | None = None,
    pooled: bool | None = None,
    per_query: bool = False,
    ignore: Any | None = None,
    query: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The share of the relevant items that are in the first k places.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many places from the top count.
        ties: Average over the orders of a tie (the default for queries), or put the first column
            first (for a matrix).
        column: Count only the class or label in this column.
        pooled: Divide all hits by all relevant items (the default for a matrix), or average the
            lists (for queries).
        per_query: Give a dict with each query's value.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        query: The query of each row. Without it, each row of a matrix is one list.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. With `per_query=True`, there is one value for each
        query. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [[1, 0, 0, 1], [0, 1, 0, 0]]
        >>> y_score = [[0.9, 0.6, 0.1, 0.4], [0.7, 0.5, 0.2, 0.1]]
        >>> round(ev.metrics.recall_at_k(y_true, y_score, k=2), 3)
        0.667
    """
    value: float | Any = _score(
        "recall_at_k",
        (y_true, None, None, None, y_score, sample_weight, query),
        (classes, positive, layout, class_axis),
        (k, ties, column, pooled, per_query, ignore),
    )
    return value


def coverage_error(
    y_true: Any,
    y_score: Any,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    ignore: Any | None = None,
    query: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """How many places it takes to cover all true labels, with ties at their worst.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        query: The query of each row. Without it, each row of a matrix is one list.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [[1, 0, 0, 1], [0, 1, 0, 0]]
        >>> y_score = [[0.9, 0.6, 0.1, 0.4], [0.7, 0.5, 0.2, 0.1]]
        >>> round(ev.metrics.coverage_error(y_true, y_score), 3)
        2.5
    """
    value: float = _score(
        "coverage_error",
        (y_true, None, None, None, y_score, sample_weight, query),
        (classes, positive, layout, class_axis),
        (ignore,),
    )
    return value


def label_ranking_average_precision(
    y_true: Any,
    y_score: Any,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    ignore: Any | None = None,
    query: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The mean over true labels of the share of true ones at or above each. A row with none
    scores 1.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        query: The query of each row. Without it, each row of a matrix is one list.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [[1, 0, 0, 1], [0, 1, 0, 0]]
        >>> y_score = [[0.9, 0.6, 0.1, 0.4], [0.7, 0.5, 0.2, 0.1]]
        >>> round(ev.metrics.label_ranking_average_precision(y_true, y_score), 3)
        0.667
    """
    value: float = _score(
        "label_ranking_average_precision",
        (y_true, None, None, None, y_score, sample_weight, query),
        (classes, positive, layout, class_axis),
        (ignore,),
    )
    return value


def label_ranking_loss(
    y_true: Any,
    y_score: Any,
    sample_weight: Any = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    *,
    ignore: Any | None = None,
    query: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The share of pairs of a true and a false label in which the true one is not ahead. A row
    with no pairs scores 0.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        query: The query of each row. Without it, each row of a matrix is one list.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. Lower is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, the labels do not
            suit the predictions or the metric, a weight is negative, or a value or parameter is
            out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [[1, 0, 0, 1], [0, 1, 0, 0]]
        >>> y_score = [[0.9, 0.6, 0.1, 0.4], [0.7, 0.5, 0.2, 0.1]]
        >>> round(ev.metrics.label_ranking_loss(y_true, y_score), 3)
        0.292
    """
    value: float = _score(
        "label_ranking_loss",
        (y_true, None, None, None, y_score, sample_weight, query),
        (classes, positive, layout, class_axis),
        (ignore,),
    )
    return value


def mse(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The mean squared error.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.mse(y_true, y_pred), 3)
        0.5
    """
    value: float | Any = _score(
        "mse",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def rmse(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The square root of the mean squared error.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.rmse(y_true, y_pred), 3)
        0.707
    """
    value: float | Any = _score(
        "rmse",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def mae(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The mean absolute error.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.mae(y_true, y_pred), 3)
        0.6
    """
    value: float | Any = _score(
        "mae",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def sse(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The sum of the squared errors.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.sse(y_true, y_pred), 3)
        2.5
    """
    value: float | Any = _score(
        "sse",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def sae(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The sum of the absolute errors.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.sae(y_true, y_pred), 3)
        3.0
    """
    value: float | Any = _score(
        "sae",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def max_error(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["largest", "uniform_average", "raw_values"] = "largest",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The largest absolute error.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their largest, their mean, an array, or a
            list of weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.max_error(y_true, y_pred), 3)
        1.0
    """
    value: float | Any = _score(
        "max_error",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def msle(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The mean squared error of ln(1 + value). Values must be above -1.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.msle(y_true, y_pred), 3)
        0.033
    """
    value: float | Any = _score(
        "msle",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def rmsle(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The square root of `msle`.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.rmsle(y_true, y_pred), 3)
        0.181
    """
    value: float | Any = _score(
        "rmsle",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def mape(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The mean of the absolute error over the absolute truth, as a fraction. As in scikit-learn,
    the divisor is at least float64's epsilon.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.mape(y_true, y_pred), 3)
        0.262
    """
    value: float | Any = _score(
        "mape",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def smape(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The mean of the absolute error over the mean magnitude of truth and prediction. Undefined
    if both are zero.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 2. Lower is better. With `multioutput="raw_values"`, there is one value
        for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.smape(y_true, y_pred), 3)
        0.223
    """
    value: float | Any = _score(
        "smape",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def bias(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The mean of the prediction less the truth.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float. With `multioutput="raw_values"`, there is one value for each output. An
        undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.bias(y_true, y_pred), 3)
        0.4
    """
    value: float | Any = _score(
        "bias",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def mean_pinball_loss(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    alpha: float = 0.5,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The mean loss of a predicted quantile.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        alpha: The quantile that is predicted.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.mean_pinball_loss(y_true, y_pred), 3)
        0.3
    """
    value: float | Any = _score(
        "mean_pinball_loss",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (alpha, multioutput, ignore),
    )
    return value


def mean_tweedie_deviance(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    power: float = 0.0,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The mean deviance under a Tweedie distribution.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        power: The Tweedie power: 0 is normal, 1 Poisson and 2 gamma.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.mean_tweedie_deviance(y_true, y_pred), 3)
        0.5
    """
    value: float | Any = _score(
        "mean_tweedie_deviance",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (power, multioutput, ignore),
    )
    return value


def mean_poisson_deviance(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The Tweedie deviance of power 1.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.mean_poisson_deviance(y_true, y_pred), 3)
        0.158
    """
    value: float | Any = _score(
        "mean_poisson_deviance",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def mean_gamma_deviance(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The Tweedie deviance of power 2.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.mean_gamma_deviance(y_true, y_pred), 3)
        0.068
    """
    value: float | Any = _score(
        "mean_gamma_deviance",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def cosine_distance(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The mean of one minus the cosine between each row of the truth and of the prediction.
    Undefined for a row of zeros.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 2. Lower is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [[1.0, 0.0], [1.0, 1.0]]
        >>> y_pred = [[1.0, 1.0], [2.0, 2.0]]
        >>> round(ev.metrics.cosine_distance(y_true, y_pred), 3)
        0.146
    """
    value: float = _score(
        "cosine_distance",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (ignore,),
    )
    return value


def mean(
    y_true: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The mean of the first argument, such as a loss computed elsewhere.

    Args:
        y_true: The true labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float. With `multioutput="raw_values"`, there is one value for each output. An
        undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 0.5, 2.0, 7.0, 4.0]
        >>> round(ev.metrics.mean(y_true), 3)
        3.3
    """
    value: float | Any = _score(
        "mean",
        (y_true, None, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def fraction_below(
    y_true: Any,
    sample_weight: Any = None,
    *,
    limit: float,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The share of the first argument's values that are below a limit.

    Args:
        y_true: The true labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        limit: Values equal to it are not below it.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. With `multioutput="raw_values"`, there is one value for each output.
        An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 0.5, 2.0, 7.0, 4.0]
        >>> round(ev.metrics.fraction_below(y_true, limit=0.75), 3)
        0.2
    """
    value: float | Any = _score(
        "fraction_below",
        (y_true, None, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (limit, multioutput, ignore),
    )
    return value


def count(
    y_true: Any,
    sample_weight: Any = None,
    *,
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The number of rows, or the sum of their weights.

    Args:
        y_true: The true labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 0.5, 2.0, 7.0, 4.0]
        >>> round(ev.metrics.count(y_true), 3)
        5.0
    """
    value: float = _score(
        "count",
        (y_true, None, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (ignore,),
    )
    return value


def r2(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values", "variance_weighted"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The share of the truth's variance that is explained. Undefined for a constant truth.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at most 1. Higher is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.r2(y_true, y_pred), 3)
        0.882
    """
    value: float | Any = _score(
        "r2",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def explained_variance(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values", "variance_weighted"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """`r2` without the bias of the predictions.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at most 1. Higher is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.explained_variance(y_true, y_pred), 3)
        0.92
    """
    value: float | Any = _score(
        "explained_variance",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def d2_tweedie(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    power: float = 0.0,
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The share of the Tweedie deviance from the mean that is explained.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        power: The Tweedie power: 0 is normal, 1 Poisson and 2 gamma.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at most 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.d2_tweedie(y_true, y_pred), 3)
        0.882
    """
    value: float = _score(
        "d2_tweedie",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (power, ignore),
    )
    return value


def d2_pinball(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    alpha: float = 0.5,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The share of the pinball loss of the best constant that is explained.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        alpha: The quantile that is predicted.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at most 1. Higher is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.d2_pinball(y_true, y_pred), 3)
        0.625
    """
    value: float | Any = _score(
        "d2_pinball",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (alpha, multioutput, ignore),
    )
    return value


def d2_absolute_error(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The share of the absolute error of the median that is explained.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at most 1. Higher is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.d2_absolute_error(y_true, y_pred), 3)
        0.625
    """
    value: float | Any = _score(
        "d2_absolute_error",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def median_absolute_error(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The median of the absolute errors.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.median_absolute_error(y_true, y_pred), 3)
        0.5
    """
    value: float | Any = _score(
        "median_absolute_error",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, None, ignore),
    )
    return value


def absolute_error_quantile(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    q: float,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The error that a share of the rows do not exceed; midway between two errors where that is
    exact.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        q: The share of the rows.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float of at least 0. Lower is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.absolute_error_quantile(y_true, y_pred, q=0.75), 3)
        1.0
    """
    value: float | Any = _score(
        "absolute_error_quantile",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (q, multioutput, None, ignore),
    )
    return value


def covariance(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The sample covariance of truth and prediction. Weights count as repeated rows.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float. With `multioutput="raw_values"`, there is one value for each output. An
        undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.covariance(y_true, y_pred), 3)
        5.6
    """
    value: float | Any = _score(
        "covariance",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def pearson(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    multioutput: Sequence[float]
    | NDArray[Any]
    | Literal["uniform_average", "raw_values"] = "uniform_average",
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float | Any:
    """The linear correlation of truth and prediction. Undefined if either is constant.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from -1 to 1. Higher is better. With `multioutput="raw_values"`, there is one
        value for each output. An undefined value is NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.pearson(y_true, y_pred), 3)
        0.967
    """
    value: float | Any = _score(
        "pearson",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (multioutput, ignore),
    )
    return value


def spearman(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """The linear correlation of their ranks, with ties averaged.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from -1 to 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.spearman(y_true, y_pred), 3)
        0.9
    """
    value: float = _score(
        "spearman",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (ignore,),
    )
    return value


def kendall(
    y_true: Any,
    y_pred: Any,
    sample_weight: Any = None,
    *,
    ignore: Any | None = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> float:
    """Kendall's tau-b: the share of pairs in the same order less that in the opposite order.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from -1 to 1. Higher is better. An undefined value is NaN, with an
        `UndefinedMetricWarning`.

    Raises:
        ValueError: If the arguments differ in length or hold missing values, a weight is
            negative, or a value or parameter is out of range.

    Example:
        >>> import evaluable as ev
        >>> y_true = [3.0, 1.0, 2.0, 7.0, 4.0]
        >>> y_pred = [2.5, 1.5, 3.0, 8.0, 4.0]
        >>> round(ev.metrics.kendall(y_true, y_pred), 3)
        0.8
    """
    value: float = _score(
        "kendall",
        (y_true, y_pred, None, None, None, sample_weight),
        (None, None, layout, class_axis),
        (ignore,),
    )
    return value


matthews_corrcoef = mcc
sensitivity = recall
negative_predictive_value = npv
fpr = false_positive_rate
fnr = false_negative_rate
mean_per_class_accuracy = balanced_accuracy
cross_entropy = log_loss
brier_score_loss = brier
ece = expected_calibration_error
roc_auc_ovr = roc_auc
mean_reciprocal_rank = mrr
mean_squared_error = mse
root_mean_squared_error = rmse
mean_absolute_error = mae
mean_squared_log_error = msle
root_mean_squared_log_error = rmsle
mean_absolute_percentage_error = mape
pinball = mean_pinball_loss
mean_cosine_distance = cosine_distance
medae = median_absolute_error
kendall_tau = kendall
