"""Turns the scored rows into the outputs: metric values, a report and a saved state."""

from typing import Any, NamedTuple

from evaluable._checks import checked_confidence, extra
from evaluable._progress import logger
from evaluable.files.states import STATE, Scored
from evaluable.metrics.slices import Slices, warn_once
from evaluable.metrics.undefined import warn_undefined
from evaluable.storage.files import PathLike
from evaluable.storage.outputs import writable


class Outputs(NamedTuple):
    """The confidence level of intervals, and the paths of the report and the state to write."""

    confidence: float
    report: str | None
    state: str | None


def checked_outputs(
    inputs: list[str], confidence: float | None, report: PathLike | None, state: PathLike | None
) -> Outputs:
    """Returns the outputs, or raises `ValueError` if a path must not or cannot be written.

    Call it before scoring, so that a bad path wastes no work.
    """
    level = checked_confidence(0.95 if confidence is None else confidence)
    state = None if state is None else writable(state, STATE, inputs)
    if report is None:
        return Outputs(level, None, state)
    extra("matplotlib")
    from evaluable.reports.html_report import REPORT

    return Outputs(level, writable(report, REPORT, [*inputs, state] if state else inputs), state)


def _slices(scored: Scored, confidence: float) -> Slices:
    """Returns the metrics of each slice. Keys stay text if a file gave them that type."""
    found = scored.stream.slice_values(confidence if scored.stream.native.has_intervals else None)
    fields = list(found.fields)
    for at, (name, _) in enumerate(found.fields):
        if scored.spellings[name].is_text:
            fields[at] = name, "text"
            found.labels[at] = [None if key is None else str(key) for key in found.labels[at]]
    found.fields = fields
    return found


def finish(scored: Scored, outputs: Outputs) -> dict[str, Any]:
    """Writes the state and the report, and returns the value of each metric by its id."""
    stream = scored.stream
    if scored.skipped:
        logger().warning("%d rows with nothing in any field were left out", scored.skipped)
    if outputs.state is not None:
        scored.save(outputs.state)
    elif not stream.rows:
        raise ValueError("there are no rows to score")
    values, reasons = stream.values_with_ends(outputs.confidence)
    warn_undefined(reasons, stacklevel=4)
    if stream.native.fields:
        found = _slices(scored, outputs.confidence)
        values["slices"] = found.frame()
        warn_once(found.problems(), stacklevel=4)
    if outputs.report is not None:
        from evaluable.reports.streams import report_of_stream

        report_of_stream(stream, outputs.report, "Evaluation", outputs.confidence)
    return values
