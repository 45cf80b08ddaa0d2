"""Adds a note to an error that says where the argument that it names can be passed.

The core's messages name an argument, as in "pass positive=", without knowing who called. A metric
function takes all of these arguments itself. Other interfaces take them somewhere else.
"""

import re
from collections.abc import Iterable, Mapping

from evaluable import _core

# The arguments that describe the labels. All metrics that score the same rows share them.
LABEL_ARGUMENTS = ("classes", "positive", "layout", "class_axis")

# For each argument that an interface does not take itself, a sentence that says what to do.
type Remedies = Mapping[str, str]


def _same_remedy(arguments: Iterable[str], sentence: str) -> dict[str, str]:
    return {argument: sentence.format(argument) for argument in arguments}


_BY_ACCUMULATOR = _same_remedy(
    LABEL_ARGUMENTS, "To set {0}=, score the predictions with ev.Accumulator(..., {0}=...)."
)

FOR_ACCUMULATOR: Remedies = _same_remedy(
    (*LABEL_ARGUMENTS, "ignore"), "Pass {0}= when you make it: ev.Accumulator(..., {0}=...)."
)
FOR_EVALUATOR: Remedies = _same_remedy(
    (*LABEL_ARGUMENTS, "ignore"), "Pass {0}= when you make it: ev.Evaluator(..., {0}=...)."
)
FOR_TASK: Remedies = _BY_ACCUMULATOR | {
    "positive": "Pass positive= to the task, as in ev.Task(..., positive=...), and fit again."
}
FOR_SCORER: Remedies = _BY_ACCUMULATOR | {
    "positive": "Pass positive= to the scorer, as in ev.msr(...).scorer(positive=...)."
}
FOR_PAIRED_TEST: Remedies = _same_remedy(
    ("classes", "layout", "class_axis", "ignore", "prob", "logits"),
    "This test does not take {0}=. To compare two models with it, use "
    "ev.ci(..., baseline=..., {0}=...).",
)


def add_remedy(
    error: ValueError, measures: Iterable[_core.Measure] = (), remedies: Remedies | None = None
) -> None:
    """Adds a note for each argument that the error names and the caller cannot pass directly.

    Args:
        error: An error that was raised while scoring.
        measures: The metrics that were being scored. Their parameters are set through `msr`.
        remedies: The remedies of the interface that the user called.
    """
    message = str(error)
    named_measures = [
        measure for measure in measures if re.search(rf"\b{re.escape(measure.id)}\b", message)
    ]
    for argument in re.findall(r"\b(\w+)=", message):
        note = (remedies or {}).get(argument) or _parameter_remedy(argument, named_measures)
        if note and note not in getattr(error, "__notes__", ()):
            error.add_note(note)


def _parameter_remedy(argument: str, measures: list[_core.Measure]) -> str | None:
    """Returns how to set `argument` if it is a parameter of one of these metrics."""
    for measure in measures:
        if any(each["name"] == argument for each in measure.declaration["parameters"]):
            return (
                f"Pass {argument}= to the metric, as in ev.msr({measure.name!r}, {argument}=...)."
            )
    return None


def refuse_misplaced_arguments(parameters: Mapping[str, object]) -> None:
    """Raises if `msr` was given an argument that only a metric's function takes."""
    for argument in LABEL_ARGUMENTS:
        if argument not in parameters:
            continue
        message = (
            f"{argument}= describes the labels and is not a parameter of a metric; pass it to the "
            "call that takes the metrics, such as Accumulator, Evaluator, MetricSpec or ci"
        )
        if argument == "positive":
            message += (
                ". For resample and benchmark use Task(..., positive=...), and for scikit-learn "
                "use msr(...).scorer(positive=...)"
            )
        raise ValueError(message)
    if "as_frame" in parameters:
        raise ValueError(
            "msr does not take as_frame=; for a labelled matrix, call confusion_matrix() on the "
            "Accumulator or the Prediction"
        )
