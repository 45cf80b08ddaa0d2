"""The HTML page of a stream."""

import pandas

from evaluable import plots
from evaluable.metrics.stream import Stream
from evaluable.reports.pages import writing
from evaluable.storage.files import PathLike


def write_report(stream: Stream, path: PathLike, title: str, confidence: float) -> None:
    with writing(path, title) as page:
        page.text(f"{stream.rows:,} rows.")
        page.text("Scores", "h2")
        values = {
            id: value for id, value in stream.result().items() if isinstance(value, int | float)
        }
        table = pandas.DataFrame({"estimate": values}).rename_axis("metric")
        if stream.native.has_intervals:
            table = table.join(stream.ci(confidence).drop(columns="estimate"))
            page.text(
                f"The {confidence * 100:g}% intervals are for this model's score on all data like "
                "these rows."
            )
        page.table(table.reset_index())
        page.curves(stream, by=False)
        page.plot("Metrics by threshold", plots.thresholds, stream, by=False)
        page.plot("Confusion matrix", plots.confusion_matrix, stream)
        if stream.native.fields:
            slices = stream.slices(confidence if stream.native.has_intervals else None)
            page.slices(slices, [each.id for each in stream.native.measures if each.id in values])
            if len(slices) <= 10:
                page.plot("ROC curve by slice", plots.roc, stream)
