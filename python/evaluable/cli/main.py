"""Runs the subcommands `score`, `compare`, `merge` and `metrics`."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any

from evaluable.cli import output
from evaluable.cli.arguments import parse_arguments
from evaluable.cli.limits import measures_with_limits, resolved
from evaluable.cli.messages import print_message, print_to
from evaluable.gates.gate import GateResult, apply_limits, require_use_for
from evaluable.gates.limits import Limit
from evaluable.metrics.measure import msr

_GATE_FAILED = 1
_ERROR = 2
_INTERRUPTED = 130
_MOST_MESSAGES = 20


def _source(options: dict[str, Any]) -> list[str] | str:
    if not options["paths"] and sys.stdin.isatty():
        raise ValueError("name the files to score, or pipe one in")
    return options.pop("paths") or "-"


def _score(options: dict[str, Any], limits: list[Limit], each_slice: bool) -> GateResult:
    from evaluable.files.score import score_files

    source = _source(options)
    measures = measures_with_limits(options.pop("metrics") or [], limits)
    limits = resolved(limits, measures, options["ci"])
    if each_slice and not (options["slices"] or options["by"]):
        raise ValueError("--each-slice needs slices; add --slice")
    if options["ci"] and options["seed"] is None:
        options["seed"] = 0  # A gate on an interval must give the same answer on every run.
    min_rows = options.pop("min_rows")
    if options["worst"] is not None and min_rows is not None:
        options["min_rows"] = min_rows
    elif min_rows is not None and not each_slice:
        raise ValueError("--min-rows is for --each-slice and --worst; leave it out")
    scores = score_files(source, metrics=measures or None, **options)
    return apply_limits(scores, limits, each_slice, min_rows)


def _compare(options: dict[str, Any], limits: list[Limit], each_slice: bool) -> GateResult:
    from evaluable.files.compare import compare_files

    source = _source(options)
    measures = measures_with_limits(options.pop("metrics") or [], limits)
    if any(limit.suffix for limit in limits):
        raise ValueError("a comparison has intervals only of differences; name the metric alone")
    limits = resolved(limits, measures, has_intervals=False)
    if options["baseline"] and len(options["baseline"]) == 1:
        # One name may be a column as well as a path.
        [options["baseline"]] = options["baseline"]
    given = {name: value for name, value in options.items() if value is not None}
    table = compare_files(source, metrics=measures or None, **given)
    result = apply_limits(table, limits, each_slice, None)
    if limits and options["report"] is not None:
        # Now the verdict can open with the outcome of the gate.
        result.report(options["report"])
    return result


def _merge(options: dict[str, Any], limits: list[Limit], each_slice: bool) -> GateResult:
    from evaluable.files.outputs import finish
    from evaluable.files.score import load_merged

    min_rows = options.pop("min_rows")
    reference = options.pop("reference")
    total, outputs = load_merged(**options)
    native = total.stream.native
    measures = [msr(each.name, id=each.id, **each.parameters) for each in native.measures]
    limits = resolved(limits, measures, native.has_intervals)
    return apply_limits(finish(total, outputs, reference), limits, each_slice, min_rows)


def _print_some(kind: str, lines: list[str]) -> None:
    for line in lines[:_MOST_MESSAGES]:
        print_message(kind, line, has_keywords=False)
    if (hidden := len(lines) - _MOST_MESSAGES) > 0:
        print_message(kind, f"and {hidden:,} more")


def _run(options: dict[str, Any]) -> int:
    """Runs a subcommand, prints its results, and returns the exit status."""
    command = options.pop("command")
    output_format = options.pop("format")
    if command == "metrics":
        print_to(sys.stdout, output.catalogue_text(output_format == "json"))
        return 0
    limits = options.pop("limits") or []
    each_slice = options.pop("each_slice")
    require_use_for(each_slice, limits)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        run_command = {"score": _score, "compare": _compare, "merge": _merge}[command]
        result = run_command(options, limits, each_slice)
    for each in caught:
        print_message("warning", each.message)
    _print_some("not judged", result.not_judged)
    _print_some("failed", result.failures)
    print_to(sys.stdout, output.formatted(result, output_format))
    return 0 if result.passed else _GATE_FAILED


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command. Returns 0, or 1 if a gate fails, 2 after an error and 130 after Ctrl-C."""
    if hasattr(sys.stdout, "reconfigure"):
        # A label that the terminal cannot encode must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(parse_arguments(arguments))
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        is_expected = isinstance(error, ValueError | TypeError | OSError | ImportError)
        print_message("error", error if is_expected else f"{type(error).__name__}: {error}")
        return _ERROR
