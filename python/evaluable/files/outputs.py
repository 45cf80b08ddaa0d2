"""Turns the scored rows into the outputs: metric values, a report and a saved state."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from evaluable._checks import checked_confidence, extra
from evaluable.data.keys import INFERRED
from evaluable.files.spellings import SpellingsByColumn
from evaluable.files.states import STATE, Scored
from evaluable.metrics.gaps import Reference, add_gaps, checked_reference
from evaluable.metrics.slices import Slices, flat_table, warn_once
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


def with_declared_text(
    fields: Sequence[tuple[str, str]], labels: list[list[Any]], spellings: SpellingsByColumn
) -> tuple[list[tuple[str, str]], list[list[Any]]]:
    """Returns the fields and labels of slices. Keys stay text if a file gave them that type."""
    fields, labels = list(fields), list(labels)
    for at, (name, kind) in enumerate(fields):
        if kind == INFERRED and spellings[name].is_text:
            fields[at] = name, "text"
            labels[at] = [None if key is None else str(key) for key in labels[at]]
    return fields, labels


def slices_of(scored: Scored, confidence: float) -> list[Slices]:
    """Returns the metrics of each slice, for each slicing."""
    found = []
    for stream in scored.streams:
        own = stream.slice_values(confidence if stream.native.has_intervals else None)
        own.fields, own.labels = with_declared_text(own.fields, own.labels, scored.tally.spellings)
        found.append(own)
    return found


def finish(scored: Scored, outputs: Outputs, reference: Reference | None = None) -> dict[str, Any]:
    """Writes the state and the report, and returns the value of each metric by its id."""
    stream = scored.stream
    checked_reference(reference, has_slices=bool(stream.native.fields))
    if outputs.state is not None:
        scored.save(outputs.state)
    elif not stream.rows:
        raise ValueError("there are no rows to score")
    values, reasons = stream.values_with_ends(outputs.confidence)
    warn_undefined(reasons, stacklevel=4)
    if stream.native.fields:
        found = slices_of(scored, outputs.confidence)
        add_gaps(found, reference)
        frames = [each.frame() for each in found]
        values["slices"] = flat_table(frames) if scored.is_flat else frames[0]
        warn_once([line for each in found for line in each.problems()], stacklevel=4)
    if outputs.report is not None:
        from evaluable.reports.streams import report_of_stream

        table = values["slices"] if stream.native.fields else None
        report_of_stream(stream, outputs.report, "Evaluation", outputs.confidence, slices=table)
    return values
