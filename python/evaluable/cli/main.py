"""Runs a command. It exits with 1 if a gate fails, and with 2 after an error."""

import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from evaluable._checks import one_of
from evaluable.cli import output
from evaluable.cli.arguments import Gate, measures_of, parsed

_KEYWORDS = "prob|logits|score|query|metrics|classes|positive|delimiter|decimal|thousands|encoding"
_SUFFIXES = ("_lower", "_upper", "_error_bound", "_skipped")


def _say(kind: str, message: Any) -> None:
    """On one line, with options in place of Python's keywords."""
    text = re.sub(
        rf"(?<=[ (])({_KEYWORDS})=(?=[ ,;)]|$|')",
        r"--\1 ",
        str(message).replace("quotes=False", "--no-quotes"),
    )
    text = re.sub(r"(--\w+) ([ ,;)]|$)", r"\1\2", text)
    print(f"evaluable: {kind}: {output.one_line(' '.join(text.split(chr(10))))}", file=sys.stderr)


def _score(options: dict[str, Any], gates: list[Gate]) -> dict[str, Any]:
    from evaluable.files.score import score_files

    if not options["paths"] and sys.stdin.isatty():
        raise ValueError("name the files to score, or pipe one in")
    written = options.pop("metrics")
    known = {key for each in written or () for key in (each, measures_of([each])[0].id)}
    gated = [re.sub(f"({'|'.join(_SUFFIXES)})$", "", gate.metric) for gate in gates]
    more = [metric for metric in dict.fromkeys(gated) if metric not in known]
    if not options["ci"] and any(gate.metric.endswith(_SUFFIXES[:2]) for gate in gates):
        raise ValueError("a gate on the end of an interval needs --ci")
    # Without --metrics, the gates name them.
    metrics = measures_of([*(written or ()), *more]) or None
    return score_files(options.pop("paths") or "-", metrics=metrics, **options)


def _failures(values: dict[str, Any], gates: list[Gate]) -> list[str]:
    found = []
    for gate in gates:
        id = (
            gate.metric
            if gate.metric in values or ":" not in gate.metric
            else measures_of([gate.metric])[0].id
        )
        value = values[one_of(id, values, "metric")]
        if not isinstance(value, int | float):
            raise ValueError(f"{id} is not one number, so it cannot be a gate")
        if not gate.passes(value):
            side = "below" if gate.is_floor else "above"
            found.append(
                f"{id} is undefined"
                if value != value
                else f"{id} is {value!r}, {side} {gate.limit!r}"
            )
    return found


def _run(options: dict[str, Any]) -> int:
    command, is_json, gates = (
        options.pop("command"),
        options.pop("json"),
        options.pop("gates", None) or [],
    )
    if command == "metrics":
        print(output.of_catalogue(is_json), flush=True)
        return 0
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        if command == "score":
            values = _score(options, gates)
        else:
            from evaluable.files.score import merge_states

            values = merge_states(**options)
    failures = _failures(values, gates)
    for each in caught:
        _say("warning", each.message)
    for failure in failures:
        _say("failed", failure)
    try:
        print(output.as_json(values) if is_json else output.as_text(values), flush=True)
    except BrokenPipeError:
        _stop_printing()
    return int(bool(failures))


def _stop_printing() -> None:
    """Whoever read the output has gone, as `head` does. Python would complain of that at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: Sequence[str] | None = None) -> int:
    getattr(sys.stdout, "reconfigure", dict)(errors="backslashreplace")
    try:
        return _run(parsed(arguments))
    except BrokenPipeError:
        _stop_printing()
        return 0
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        is_expected = isinstance(error, ValueError | TypeError | OSError | ImportError)
        _say("error", error if is_expected else f"{type(error).__name__}: {error}")
        return 2
