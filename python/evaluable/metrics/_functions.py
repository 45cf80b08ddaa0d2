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
    "selection_rate",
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
    """The share of rows that are predicted correctly. In a multilabel truth, a row counts only
    if all its labels are correct.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        normalize: Whether to return the mean over rows. False returns the total.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of rows that are predicted incorrectly: one minus accuracy.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        normalize: Whether to return the mean over rows. False returns the total.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of labels that are predicted incorrectly.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The Matthews correlation coefficient of the truth and the prediction. Undefined if either
    is constant.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """Cohen's kappa: the agreement of the truth and the prediction beyond chance. Undefined if
    both hold only the same single class.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        weights: How the penalty for a mistake grows with the distance between the two classes in
            their order.
        labels: The classes to use, in order. Rows with any other class are left out.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The mean cost of the predictions, given a cost for each pair of true and predicted class.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        costs: The cost of each prediction: a dict keyed by `(true, predicted)` label, a data
            frame with the true labels as its index, or a matrix in the order of the classes.
        rows: Whether the rows of an unlabelled cost matrix are the true classes, as in
            `confusion_matrix`, or the predicted classes, as in mlr3.
        normalize: Whether to return the mean over rows. False returns the total.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The confusion matrix, with a row for each true class and a column for each predicted
    class.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        normalize: Whether to divide by the total of each row, of each column, or of all cells.
        labels: The classes to use, in order. Rows with any other class are left out.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of the rows of a class that are predicted as that class. Also called sensitivity
    or the true positive rate.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The F1 score: the harmonic mean of precision and recall.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The F-beta score: the weighted harmonic mean of precision and recall.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        beta: How many times more recall matters than precision.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The Jaccard index: the intersection of a class's true and predicted rows, divided by their
    union.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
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
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of the rows of other classes that are not predicted as the class. Also called
    the true negative rate.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The negative predictive value: the share of the rows not predicted as a class that do not
    belong to it.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of the rows of other classes that are predicted as the class: one minus
    specificity.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of the rows of a class that are predicted as another class: one minus recall.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of the rows predicted as a class that do not belong to it: one minus precision.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of the rows not predicted as a class that belong to it: one minus the negative
    predictive value.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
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


def selection_rate(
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
    """The share of the rows that are predicted as a class, whatever their truth. Demographic
    parity compares it between slices.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
        prob: Probabilities, in place of the second argument.
        logits: Log-odds or the input of a softmax, in place of the second argument.
        score: Scores to compare with `threshold`, in place of the second argument.
        layout: What `y_true` holds, if its shape is ambiguous.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.

    Returns:
        A float from 0 to 1. With `average=None`, there is one value for each class. With
        `thresholds`, there is one value for each threshold. An undefined value is NaN, with an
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
        >>> round(ev.metrics.selection_rate(y_true, y_pred), 3)
        0.5
    """
    value: float | Any = _score(
        "selection_rate",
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
    """The number, or total weight, of the rows correctly predicted as a class.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The number, or total weight, of the rows correctly not predicted as a class.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The number, or total weight, of the rows incorrectly predicted as a class.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The number, or total weight, of the rows of a class that are predicted as another class.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        thresholds: Several thresholds. The result is then an array with the positive class's
            value at each.
        ignore: A true label whose rows or cells are left out, such as padding.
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
        adjusted: Whether to rescale so that chance scores 0. Only then can the result be
            negative.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """Recall divided by the false positive rate.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The false negative rate divided by specificity.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The odds of a positive prediction for a positive row, divided by those for a negative row.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The precision, recall, F-beta score and support (total weight) of each class. With an
    average, the support is None.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        beta: How many times more recall matters than precision.
        average: Whether to score the positive class alone, or to average over classes or over
            multilabel rows. None gives an array with a value for each class.
        labels: The classes to report or average over, whether or not they occur.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The precision, recall, F1 score and support of each class and on average, as a dict that
    prints as a table.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        labels: The classes to report or average over, whether or not they occur.
        target_names: A name for each class, in the order of the classes.
        zero_division: The value to use for 0/0, without a warning. With NaN, the class is left
            out of an average.
        threshold: The probability (or score) above which the positive class is predicted. Any
            response is then ignored.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The mean of -ln(probability of the true class). For a multilabel truth, it is the mean
    loss of the labels. Probabilities are clipped at float64's epsilon; logits are not.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        normalize: Whether to return the mean over rows. False returns the total.
        ignore: A true label whose rows or cells are left out, such as padding.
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
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The Brier score: the mean squared distance between the predicted probabilities and the
    true class.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        scale_by_half: Whether to halve the sum over classes. By default it is halved only for
            two classes, as is customary.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of the log loss that is explained, compared with always predicting the class
    frequencies. Undefined if the truth has one class.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of the Brier score that is explained, compared with always predicting the class
    frequencies. Undefined if the truth has one class.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The mean hinge loss: how far the margin of the true class falls short of 1.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of rows whose true class is among the k highest scores. In a tie, the last
    column ranks first.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many of the highest-scoring classes count.
        normalize: Whether to return the mean over rows. False returns the total.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The weighted mean gap between each bin's mean probability and its share of positives. With
    more than two classes, it uses the probability of the predicted class.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        bins: The number of bins.
        strategy: Whether the bins have equal width or equal weight. Bins of equal weight suit
            rare events, and keep every row in memory.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    return_weights: bool = False,
    ignore: Any | None = None,
    logits: Any = None,
    layout: LayoutName | None = None,
    class_axis: int | None = None,
) -> tuple[NDArray[Any], ...]:
    """The share of positives and the mean predicted probability in each non-empty bin.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        bins: The number of bins.
        strategy: Whether the bins have equal width or equal weight. Bins of equal weight suit
            rare events, and keep every row in memory.
        return_weights: Whether to add a third array, with the total weight of each bin.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    value: tuple[NDArray[Any], ...] = _score(
        "calibration_curve",
        (y_true, None, y_proba, logits, None, sample_weight),
        (classes, positive, layout, class_axis),
        (bins, strategy, return_weights, ignore),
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
    """The sum of the predicted probabilities divided by the number of positives. It is 1 if the
    probabilities are right on average.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    counting half. Undefined unless both positives and negatives occur.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: How several classes or labels are combined. None gives an array with a value for
            each.
        multi_class: With more than two classes, whether to score each class against the rest, or
            each pair of classes in the truth.
        max_fpr: The false positive rate up to which the area is taken. The partial area is
            rescaled so that chance scores 0.5.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The average precision: the mean of the precision at the rank of each positive, without
    interpolation. Undefined if there are no positives.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        average: How several classes or labels are combined. None gives an array with a value for
            each.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The area under the precision-recall curve, with the counts interpolated linearly between
    thresholds.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The ROC AUC of two classes, and the lower and upper bound of its DeLong confidence
    interval.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        confidence: The confidence level of the interval.
        logit: Whether to build the interval on the log-odds scale, which suits values near 1.
        frequency_weights: Whether to count weights as repeated rows, as TensorFlow does.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The area under a curve at fixed thresholds, as in TensorFlow. Scores within a bin count as
    tied, so prefer `roc_auc` with `max_error`.

    Args:
        y_true: The true labels or values.
        y_proba: The probability of the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        curve: Whether to use the ROC curve or the precision-recall curve.
        summation: Whether to interpolate the counts linearly within a bin, or to take the lower
            or the higher end.
        bins: The number of equally wide bins of probability, which is one fewer than
            TensorFlow's `num_thresholds`.
        thresholds: The edges between bins, in place of `bins`.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The Kolmogorov-Smirnov distance between the scores of the positive rows and those of the
    negative rows.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The highest sensitivity (recall) among the thresholds that reach a given specificity.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        specificity: The rate that a threshold must reach.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The highest specificity among the thresholds that reach a given sensitivity (recall).

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        sensitivity: The rate that a threshold must reach.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The highest precision among the thresholds that reach a given recall.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        recall: The rate that a threshold must reach.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The highest recall among the thresholds that reach a given precision, or 0 if none does.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        precision: The rate that a threshold must reach.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The `threshold` that maximises a metric, and the metric's value there. The threshold lies
    midway between two scores. If several are equally good, the highest is returned.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        metric: The metric to maximise.
        beta: How many times more recall matters than precision.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The ROC curve: false positive rates, true positive rates, and decreasing thresholds. A
    score at or above the threshold counts as positive.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        drop_intermediate: Whether to leave out points that do not change the drawn curve.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The precision-recall curve: precisions, recalls, and increasing thresholds. A score at or
    above the threshold counts as positive. The last point, precision 1 at recall 0, has no
    threshold.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        drop_intermediate: Whether to leave out points that do not change the drawn curve.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The detection error tradeoff curve: false positive rates, false negative rates, and
    increasing thresholds. A score at or above the threshold counts as positive.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        drop_intermediate: Whether to leave out points that do not change the drawn curve.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The true negatives, false positives, false negatives and true positives at each threshold,
    and the decreasing thresholds. A score at or above the threshold counts as positive.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        resolution: Thins the curve for plotting. Each rate is cut into this many steps, and only
            the thresholds next to a step are kept.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The normalised discounted cumulative gain: `dcg` divided by that of the best possible
    order. Ties are averaged.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many of the top-ranked items count.
        gain: Whether an item's gain is its relevance, or `2 ** relevance - 1`.
        per_query: Whether to return a dict with the value of each query.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The discounted cumulative gain: the sum of each item's gain divided by `log(1 + rank)`.
    Ties are averaged.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many of the top-ranked items count.
        gain: Whether an item's gain is its relevance, or `2 ** relevance - 1`.
        log_base: The base of the logarithm.
        per_query: Whether to return a dict with the value of each query.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The mean reciprocal rank: the mean of one over the rank of the first relevant item.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many of the top-ranked items count.
        per_query: Whether to return a dict with the value of each query.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The average precision of the top k items. It sums the precision at each relevant item, and
    divides by the number of relevant items or by k, whichever is smaller.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many of the top-ranked items count.
        ties: How tied scores are ranked: by averaging over their orders (the default for
            queries), or with the first column first (the default for a matrix).
        per_query: Whether to return a dict with the value of each query.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The mean of `average_precision_at_k` over queries or rows. With `average='macro'`, it is
    the mean of `average_precision` over the labels.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many of the top-ranked items count.
        ties: How tied scores are ranked: by averaging over their orders (the default for
            queries), or with the first column first (the default for a matrix).
        per_query: Whether to return a dict with the value of each query.
        average: For a matrix without `k`, whether to average over its columns, which is the
            usual mAP of a multilabel model, or over its rows.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of the top k items that are relevant.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many of the top-ranked items count.
        ties: How tied scores are ranked: by averaging over their orders (the default for
            queries), or with the first column first (the default for a matrix).
        column: The one column whose class or label counts.
        per_query: Whether to return a dict with the value of each query.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of the relevant items that are in the top k.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        k: How many of the top-ranked items count.
        ties: How tied scores are ranked: by averaging over their orders (the default for
            queries), or with the first column first (the default for a matrix).
        column: The one column whose class or label counts.
        pooled: Whether to divide all hits by all relevant items (the default for a matrix),
            instead of averaging over the lists (the default for queries).
        per_query: Whether to return a dict with the value of each query.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The mean number of top-ranked labels needed to cover all true labels. Ties count at their
    worst.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of true labels among those ranked at or above each true label, averaged over the
    true labels. A row with no true label scores 1.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of pairs of a true and a false label in which the true label is not ranked
    higher. A row with no such pair scores 0.

    Args:
        y_true: The true labels or values.
        y_score: A score that is higher for the positive class, or a column for each class.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        classes: The labels, in the order of the predictions' columns and of per-class results.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are left out, such as padding.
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
        ignore: A true label whose rows or cells are left out, such as padding.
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
        ignore: A true label whose rows or cells are left out, such as padding.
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
        ignore: A true label whose rows or cells are left out, such as padding.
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
        ignore: A true label whose rows or cells are left out, such as padding.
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
        ignore: A true label whose rows or cells are left out, such as padding.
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
        multioutput: How several outputs are combined: their maximum, their mean, an array, or a
            list of weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The root mean squared logarithmic error: the square root of `msle`.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The mean absolute percentage error, as a fraction: each absolute error is divided by the
    absolute truth. As in scikit-learn, the divisor is at least float64's epsilon.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The symmetric mean absolute percentage error, as a fraction: each absolute error is
    divided by the mean magnitude of the truth and the prediction. Undefined if both are zero in
    any row.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The mean of the prediction minus the truth.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The mean pinball loss of a predicted quantile.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        alpha: The quantile that is predicted.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The mean Poisson deviance, which is the Tweedie deviance of power 1.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The mean gamma deviance, which is the Tweedie deviance of power 2.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The mean of one minus the cosine similarity between each row of the truth and of the
    prediction. Undefined if a row is all zeros.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        ignore: A true label whose rows or cells are left out, such as padding.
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
        ignore: A true label whose rows or cells are left out, such as padding.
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
        limit: The limit. Values equal to it do not count as below it.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The coefficient of determination: the share of the truth's variance that is explained.
    Undefined for a constant truth.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of the truth's variance that is explained. Unlike `r2`, it ignores a constant
    bias in the predictions.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of the Tweedie deviance that is explained, compared with always predicting the
    mean.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        power: The Tweedie power: 0 is normal, 1 Poisson and 2 gamma.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of the pinball loss that is explained, compared with the best constant
    prediction.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        alpha: The quantile that is predicted.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The share of the absolute error that is explained, compared with always predicting the
    median.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """A quantile of the absolute errors: the error that a share `q` of the rows do not exceed.
    If the share falls exactly between two errors, the result is midway between them.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        q: The quantile, as a share of the rows.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """The sample covariance of the truth and the prediction. Weights count as repeated rows.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """Pearson's linear correlation of the truth and the prediction. Undefined if either is
    constant.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        multioutput: How several outputs are combined: their mean, an array, or a list of
            weights.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """Spearman's rank correlation of the truth and the prediction. Tied values get their mean
    rank.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        ignore: A true label whose rows or cells are left out, such as padding.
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
    """Kendall's tau-b: the share of pairs that the truth and the prediction put in the same
    order, minus the share in the opposite order.

    Args:
        y_true: The true labels or values.
        y_pred: The predicted labels or values.
        sample_weight: The weight of each row. Rows of weight zero are left out.
        ignore: A true label whose rows or cells are left out, such as padding.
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
