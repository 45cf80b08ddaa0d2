"""`Accumulator`: metrics over a stream of batches."""

from typing import Any

from evaluable.metrics import remedies
from evaluable.metrics.measure import Measure
from evaluable.metrics.stream import Stream
from evaluable.reports.html_report import HtmlReport
from evaluable.storage.files import PathLike


class Accumulator(Stream):
    """Computes several metrics over a stream of batches. The metrics share their work.

    Call `update` for each batch and `result` at any time. Accumulators of different parts of the
    data can be combined with `merge`.

    Args:
        metrics: Names, measures or metrics written in Python. Pass one, a list, or a dict whose
            keys name the results.
        classes: The labels, in the order of the columns of a matrix of predictions. Without it,
            the columns stand for the labels 0 to K - 1.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        ignore: A true label whose rows or cells are left out, such as padding.
        layout: What `y_true` holds, if its shape is ambiguous: "classes", "cells", "one_hot",
            "soft", "multilabel" or "quantities". By default, the first batch decides.
        class_axis: The axis that holds the classes, if the shapes are ambiguous.
        ci: Whether to keep what `ci()` needs. A metric's confidence interval has a closed form if
            possible, and otherwise comes from 1,000 Poisson resamples of the stream.
        n_resamples: If given, every interval comes from this many resamples.
        seed: Makes the resamples reproducible.

    Raises:
        ValueError: If a metric is unknown, two metrics have the same id, an argument has no
            effect, or intervals are asked of a metric written in Python.

    Example:
        >>> import evaluable as ev
        >>> accumulator = ev.Accumulator(["accuracy", "recall"], positive="spam")
        >>> accumulator.update(["spam", "ham"], ["spam", "ham"])
        >>> accumulator.update(["spam", "ham"], ["ham", "ham"])
        >>> accumulator.result()
        {'accuracy': 0.75, 'recall': 0.5}
    """

    __slots__ = ()

    _REMEDIES = remedies.FOR_ACCUMULATOR

    def _require_use_for(self, measures: list[Measure], **labels: Any) -> None:
        given = [name for name, value in labels.items() if value is not None]
        if given and measures and all(measure.reads_values for measure in measures):
            raise ValueError(f"{given[0]}= has no effect, since no metric reads classes")

    def report(
        self,
        path: PathLike | None = None,
        title: str = "Evaluation",
        *,
        confidence: float = 0.95,
        metric: str | None = None,
    ) -> HtmlReport:
        """Builds an HTML page with a verdict in plain words, the scores, any slices, and plots.

        The plots are those that the metrics' states allow: curves need a metric such as "roc_auc".

        Args:
            path: Where to write the page, if anywhere. It replaces only an earlier report.
            title: The heading of the page.
            confidence: The level of the intervals, if the accumulator was made with `ci=True`.
            metric: The id of the metric that leads. By default, one that suits the classes.

        Returns:
            The report. It shows in a notebook, and has the opening sentences as `verdict`.

        Raises:
            ImportError: There is something to plot, and matplotlib is not installed.
            ValueError: The path holds another kind of file, or there is no such metric.

        Example:
            >>> import evaluable as ev
            >>> accumulator = ev.Accumulator("roc_auc")
            >>> accumulator.update([0, 1, 0, 1], prob=[0.1, 0.4, 0.5, 0.8])
            >>> print(accumulator.report("report.html").verdict)
            The model's ROC AUC is 0.750 on 4 rows.
            A featureless baseline scores 0.500. The model does better on these rows, ...
        """
        from evaluable.reports.streams import report_of_stream

        return report_of_stream(self, path, title, confidence, metric)
