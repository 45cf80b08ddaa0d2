"""Decides how a metric's scores in the folds of a resampling combine into one estimate."""

from collections.abc import Sequence

from evaluable.metrics.measure import BuiltInMeasure, LearnerMeasure, Measure, PythonMeasure
from evaluable.trials.job import Iteration

# With fewer rows in each fold, metrics such as R2 and F1 are too biased to be averaged.
FEW_ROWS = 30

# These metrics rank the rows, although their declared input is not a score.
_OTHER_RANK_METRICS = ("spearman", "kendall", "binned_auc", "classif.mauc_mu")


def ranks_rows(measure: Measure) -> bool:
    """Returns whether the metric orders rows by their predictions, as ROC AUC does.

    Such a metric must not pool folds, since the predictions of different models are not comparable.
    """
    if isinstance(measure, PythonMeasure):
        return "score" in (measure.prediction_kind, measure.signature.kind)
    if not isinstance(measure, BuiltInMeasure):
        return False
    if measure.name == "mean_average_precision":
        return measure.params.get("average") not in (None, "samples")
    reads_scores = measure.native.declaration["inputs"] == "scores"
    return (reads_scores and not measure.has_row_loss) or measure.name in _OTHER_RANK_METRICS


def has_one_row_each(iterations: Sequence[Iteration], sets: Sequence[str] = ("test",)) -> bool:
    """Returns whether there are several iterations of one row each, as under leave-one-out."""
    return len(iterations) > 1 and all(
        sum(len(each.predictions.get(name, ())) for name in sets) == 1 for each in iterations
    )


def is_pooled(measure: Measure, iterations: Sequence[Iteration], sets: Sequence[str]) -> bool:
    """Returns whether, by default, the metric scores the rows of all iterations together.

    That happens only when each iteration has one row. The RMSE of one row is its absolute error,
    and its weight cancels, so the mean of such scores would be a different metric.
    """
    if isinstance(measure, LearnerMeasure) or ranks_rows(measure) or measure.is_total:
        return False
    if isinstance(measure, PythonMeasure) and measure.prediction_kind != "response":
        # A Python metric of probabilities or scores might rank the rows.
        return False
    return has_one_row_each(iterations, measure.predict_sets or sets)
