"""`Accumulator`: metrics over a stream of batches."""

from typing import Any

from evaluable._checks import checked_confidence
from evaluable.metrics.measure import Measure
from evaluable.metrics.stream import Stream
from evaluable.storage.files import PathLike


class Accumulator(Stream):
    """Adds up batches for several metrics at once, which share their work.

    Args:
        metrics: Names, measures or metrics written in Python, in a list or in a dict whose keys
            name the results.
        classes: The labels, in the order of the columns of a matrix of predictions. Without it a
            matrix is for the labels 0 to K - 1.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        ignore: A true label whose rows or cells are as if absent, such as padding.
        layout: What the truth holds, where its shape leaves that open: "classes", "cells",
            "one_hot", "soft", "multilabel" or "quantities". The first batch settles it otherwise.
        class_axis: The axis of the classes, where the shapes leave that open.
        ci: Whether to keep what `ci()` needs. A metric gets a closed form if it has one, and else
            1,000 Poisson resamples of the stream.
        n_resamples: Gives every metric its interval from so many resamples.
        seed: Fixes the resamples.
    """

    __slots__ = ()

    def _require_use_for(self, measures: list[Measure], **labels: Any) -> None:
        given = [name for name, value in labels.items() if value is not None]
        if given and measures and all(measure.reads_values for measure in measures):
            raise ValueError(f"{given[0]}= has no effect, since no metric reads classes")

    def report(
        self, path: PathLike, title: str = "Evaluation", *, confidence: float = 0.95
    ) -> None:
        """Writes one HTML page with its results and slices, and the plots that its states allow."""
        from evaluable.reports.streams import write_report

        write_report(self, path, title, checked_confidence(confidence))
