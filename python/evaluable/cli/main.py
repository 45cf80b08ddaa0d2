"""Runs the subcommands `score`, `merge` and `metrics`."""

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from evaluable.cli import output
from evaluable.cli.arguments import parse_arguments, parse_metrics
from evaluable.cli.gates import Gate
from evaluable.cli.messages import print_message
from evaluable.metrics.measure import Measure, msr

_GATE_FAILED = 1
_ERROR = 2
_INTERRUPTED = 130


def _measure_of(gate: Gate, measures: list[Measure]) -> Measure | None:
    """Returns the measure with the gate's id, or else with its name and parameters, or `None`."""
    by_id = {measure.id: measure for measure in measures}
    if found := by_id.get(gate.key) or by_id.get(gate.metric):
        return found
    if ":" not in gate.metric:
        return None
    (wanted,) = parse_metrics([gate.metric])
    return next((m for m in measures if (m.name, m.params) == (wanted.name, wanted.params)), None)


def _resolve_gates(gates: list[Gate], measures: list[Measure], has_intervals: bool) -> list[Gate]:
    """Returns the gates with the keys of their results. Raises `ValueError` for a bad gate."""
    found = []
    for gate in gates:
        if (measure := _measure_of(gate, measures)) is None:
            ids = ", ".join(each.id for each in measures)
            raise ValueError(f"{gate.metric} is not among the metrics, which are {ids}")
        found.append(gate.resolved(measure, has_intervals))
    return found


def _score(options: dict[str, Any], gates: list[Gate]) -> tuple[dict[str, Any], list[Gate]]:
    """Runs `evaluable score`, and returns the results and the resolved gates."""
    from evaluable.files.score import score_files

    if not options["paths"] and sys.stdin.isatty():
        raise ValueError("name the files to score, or pipe one in")
    written = options.pop("metrics") or []
    listed = parse_metrics(written)
    # A gate adds its metric if --metrics does not list it.
    only_in_gates = dict.fromkeys(
        gate.metric for gate in gates if _measure_of(gate, listed) is None
    )
    measures = parse_metrics([*written, *only_in_gates])
    gates = _resolve_gates(gates, measures, options["ci"])
    if options["ci"] and options["seed"] is None:
        options["seed"] = 0  # A gate on an interval must give the same answer on every run.
    paths = options.pop("paths") or "-"
    return score_files(paths, metrics=measures or None, **options), gates


def _merge(options: dict[str, Any], gates: list[Gate]) -> tuple[dict[str, Any], list[Gate]]:
    """Runs `evaluable merge`, and returns the results and the resolved gates."""
    from evaluable.files.outputs import finish
    from evaluable.files.score import load_merged

    total, outputs = load_merged(**options)
    native = total.stream.native
    measures = [msr(each.name, id=each.id, **each.parameters) for each in native.measures]
    gates = _resolve_gates(gates, measures, native.has_intervals)
    return finish(total, outputs), gates


def _run(options: dict[str, Any]) -> int:
    """Runs a subcommand, prints its results, and returns the exit status."""
    command = options.pop("command")
    is_json = options.pop("json")
    gates = options.pop("gates", None) or []
    if command == "metrics":
        print(output.catalogue_text(is_json), flush=True)
        return 0
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        run_command = _score if command == "score" else _merge
        values, gates = run_command(options, gates)
    failures = [failure for gate in gates if (failure := gate.failure(values))]
    for each in caught:
        print_message("warning", each.message)
    for failure in failures:
        print_message("failed", failure)
    try:
        print(output.as_json(values) if is_json else output.as_text(values), flush=True)
    except BrokenPipeError:
        _discard_further_output()
    return _GATE_FAILED if failures else 0


def _discard_further_output() -> None:
    """Redirects standard output after its reader has gone, or Python would complain at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command. Returns 0, or 1 if a gate fails, 2 after an error and 130 after Ctrl-C."""
    if hasattr(sys.stdout, "reconfigure"):
        # A label that the terminal cannot encode must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(parse_arguments(arguments))
    except BrokenPipeError:
        _discard_further_output()
        return 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        is_expected = isinstance(error, ValueError | TypeError | OSError | ImportError)
        print_message("error", error if is_expected else f"{type(error).__name__}: {error}")
        return _ERROR
