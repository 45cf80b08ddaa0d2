"""Runs a command. It exits with 1 if a gate fails, and with 2 after an error."""

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from evaluable.cli import output
from evaluable.cli.arguments import measures_of, parsed
from evaluable.cli.gates import Gate
from evaluable.metrics.measure import Measure, msr

_FLAGS = {
    "quotes=False": "--no-quotes",
    "ci=True": "--ci",
    "allow_duplicates=True": "--allow-duplicates",
    "allow_empty=True": "--allow-empty",
}
_KEYWORDS = {"response", "prob", "logits", "score", "query", "metrics", "classes", "positive"}
_KEYWORDS |= {"delimiter", "decimal", "thousands", "encoding", "text"}
_KEYWORDS |= {"n_resamples", "confidence", "seed", "ignore", "layout"}


def _as_option(word: str) -> str:
    """Returns `--prob` for `prob=`. A path such as `score=3/a.csv` stays as it is."""
    bare = word.rstrip(",;)")
    keyword, equals, value = bare.partition("=")
    if bare in _FLAGS:
        return _FLAGS[bare] + word[len(bare) :]
    if equals and keyword in _KEYWORDS and value[:1] in ("", "'", "-"):
        return f"--{keyword.replace('_', '-')} {value}".rstrip() + word[len(bare) :]
    return word


def _say(kind: str, message: Any) -> None:
    """On one line, with options in place of Python's keywords."""
    words = map(_as_option, str(message).replace("\n", " ").split(" "))
    print(f"evaluable: {kind}: {output.one_line(' '.join(words))}", file=sys.stderr)


def _measure_of(gate: Gate, measures: list[Measure]) -> Measure | None:
    """The one with the id that the gate names, or else with the parameters that it sets."""
    by_id = {measure.id: measure for measure in measures}
    if found := by_id.get(gate.key) or by_id.get(gate.metric):
        return found
    if ":" not in gate.metric:
        return None
    (wanted,) = measures_of([gate.metric])
    return next((m for m in measures if (m.name, m.params) == (wanted.name, wanted.params)), None)


def _bound(gates: list[Gate], measures: list[Measure], has_intervals: bool) -> list[Gate]:
    found = []
    for gate in gates:
        if (measure := _measure_of(gate, measures)) is None:
            ids = [each.id for each in measures]
            raise ValueError(f"{gate.metric} is not among the metrics, which are {', '.join(ids)}")
        found.append(gate.bound_to(measure, has_intervals))
    return found


def _score(options: dict[str, Any], gates: list[Gate]) -> tuple[dict[str, Any], list[Gate]]:
    from evaluable.files.score import score_files

    if not options["paths"] and sys.stdin.isatty():
        raise ValueError("name the files to score, or pipe one in")
    # The gates add the metrics that they name.
    written = options.pop("metrics") or []
    listed = measures_of(written)
    more = dict.fromkeys(gate.metric for gate in gates if _measure_of(gate, listed) is None)
    measures = measures_of([*written, *more])
    gates = _bound(gates, measures, options["ci"])
    if options["ci"] and options["seed"] is None:
        options["seed"] = 0
    return score_files(options.pop("paths") or "-", metrics=measures or None, **options), gates


def _merge(options: dict[str, Any], gates: list[Gate]) -> tuple[dict[str, Any], list[Gate]]:
    from evaluable.files.conclusion import concluded
    from evaluable.files.score import merged

    total, outputs = merged(**options)
    native = total.stream.native
    measures = [msr(each.name, id=each.id, **each.parameters) for each in native.measures]
    gates = _bound(gates, measures, native.has_intervals)
    return concluded(total, outputs), gates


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
        values, gates = (_score if command == "score" else _merge)(options, gates)
    failures = [failure for gate in gates if (failure := gate.failure(values))]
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
