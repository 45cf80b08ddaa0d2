"""What the command takes."""

import argparse
import csv
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from evaluable._core import __version__, catalogue
from evaluable.cli.gates import Gate
from evaluable.metrics.measure import Measure, msr

_WORDS = {"true": True, "false": False, "none": None}
_GIVEN = "options given"
_IF_REPEATED = dict.fromkeys(
    ("prob", "logits", "score"),
    ": score each model by itself, or for one model's classes write a,b and pass --classes",
) | dict.fromkeys(("truth", "response", "by", "classes", "text"), ": write several as a,b")


class _Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.register("action", None, _Once)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}; see `{self.prog} --help`")


class _Once(argparse.Action):
    """Stores a value, or `const` for a flag, and refuses a second."""

    def __call__(
        self, parser: argparse.ArgumentParser, found: Any, value: Any, option: str | None = None
    ) -> None:
        given = vars(found).setdefault(_GIVEN, set())
        if self.dest in given:
            parser.error(f"{option} repeats an earlier option{_IF_REPEATED.get(self.dest, '')}")
        given.add(self.dest)
        setattr(found, self.dest, self.const if self.nargs == 0 else value)


def _names(text: str) -> list[str]:
    """Parted by commas. One that holds a comma is in double quotes."""
    if not text.strip():
        raise argparse.ArgumentTypeError("expected a name")
    return next(csv.reader([text], skipinitialspace=True))


def _gates(text: str, is_floor: bool) -> list[Gate]:
    gates = []
    for each in text.split(","):
        metric, _, limit = each.rpartition("=")
        with suppress(ValueError):
            if metric and not math.isnan(float(limit)):
                gates.append(Gate(metric.strip(), float(limit), is_floor))
                continue
        raise argparse.ArgumentTypeError(
            f"expected a metric and a number, such as roc_auc=0.8, not {each!r}"
        )
    return gates


def _value(text: str, kind: str) -> Any:
    if kind in ("labels", "numbers") and (kind == "labels" or re.match(r"[-.\d]", text)):
        return [_value(each, kind.removesuffix("s")) for each in text.split("/")]
    if kind == "costs":
        return [_value(row, "numbers") for row in text.split("//")]
    for convert in (int, float):
        with suppress(ValueError):
            return convert(text)
    return text if kind == "label" else _WORDS.get(text.lower(), text)


def measures_of(written: list[str]) -> list[Measure]:
    """From text such as `roc_auc:max_error=1e-4`. Each goes by its name, unless that is shared."""
    declared = {name: each for each in catalogue() for name in (each["name"], *each["aliases"])}
    names, measures = [text.split(":")[0] for text in written], []
    for text, name in zip(written, names, strict=True):
        kinds = {
            each["name"]: each["kind"] for each in declared.get(name, {}).get("parameters", ())
        }
        params: dict[str, Any] = {"id": text if names.count(name) > 1 else name}
        settings = text.split(":")[1:]
        if len({setting.partition("=")[0] for setting in settings}) < len(settings):
            raise ValueError(f"{text} sets a parameter twice")
        for setting in settings:
            key, equals, value = setting.partition("=")
            if not equals:
                raise ValueError(
                    f"a parameter is written as in roc_auc:max_error=1e-4, not as in {text}"
                )
            params[key] = value if key == "id" else _value(value, kinds.get(key, ""))
        measures.append(msr(name, **params))
    return measures


def _add_outputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print one JSON object, keyed by metric")
    add("--report", metavar="FILE", help="write an HTML page")
    add("--save-state", metavar="FILE", help="write what `evaluable merge` combines")
    add("--confidence", type=float, metavar="LEVEL", help="of intervals (default: 0.95)")
    for option, is_floor, side in (
        ("--fail-under", True, "below"),
        ("--fail-over", False, "above"),
    ):
        add(
            option,
            type=lambda text, is_floor=is_floor: _gates(text, is_floor),  # type: ignore[misc]
            action="extend",
            dest="gates",
            metavar="METRIC=X",
            help=f"exit with 1 if it is {side} X or undefined",
        )


def _add_score(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="files, folders or patterns; - or none is standard input",
    )
    several: dict[str, Any] = {"type": _names, "metavar": "A,B"}
    one: dict[str, Any] = several | {"metavar": "COLUMN"}
    add = parser.add_argument_group("columns").add_argument
    add("--truth", required=True, **one, help="true labels or values")
    add("--response", **one, help="predicted labels or values")
    add("--prob", **several, help="the positive class's probability, or one for each class")
    add("--logits", **several, help="the same as log-odds")
    add("--score", **several, help="the same as anything that ranks")
    add("--weight", metavar="COLUMN", help="the weight of each row")
    add("--by", **several, help="slice by these; a folder such as day=3 is a column")
    add("--query", metavar="COLUMN", help="the query of each row, for ranking metrics")
    add = parser.add_argument_group("metrics").add_argument
    add(
        "--metrics",
        **several,
        action="extend",
        help="such as accuracy,fbeta:beta=2; see `evaluable metrics`",
    )
    add("--positive", metavar="LABEL", help="the positive class, unless it is 1 or true")
    add("--classes", **several, help="the class of each column, unless their names say so")
    add("--ignore", metavar="LABEL", help="a true label that no metric scores, such as -100")
    add("--layout", metavar="NAME", help="what the truth holds, such as one_hot or quantities")
    add("--ci", action="store_true", help="add intervals, in closed form where there is one")
    add("--n-resamples", type=int, metavar="N", help="take them all from N resamples")
    add("--seed", type=int, metavar="N", help="fixes the resamples (default: 0)")
    add = parser.add_argument_group("text files").add_argument
    add(
        "--delimiter",
        type=lambda text: "\t" if text in (r"\t", "tab") else text,
        metavar="X",
        help="if not one of , ; | or a tab",
    )
    add("--decimal", metavar="X", help="the decimal mark, where the numbers leave it open")
    add("--thousands", metavar="X", help="the mark between thousands")
    add("--encoding", default="utf-8", metavar="NAME", help="(default: utf-8)")
    add("--no-quotes", action="store_false", dest="quotes", help="quotes are plain text")
    add("--text", **several, help="labels or keys to read just as they are written, as 007")
    parser.add_argument("--allow-empty", action="store_true", help="leave out empty files")
    parser.add_argument(
        "--n-jobs", type=int, metavar="N", help="threads that read (default: all cores)"
    )
    parser.add_argument(
        "--progress",
        nargs=0,
        const=True,
        help="a bar on standard error (default: on long runs in a terminal)",
    )
    parser.add_argument("--no-progress", nargs=0, const=False, dest="progress", help="no bar")


def parsed(arguments: Sequence[str] | None) -> dict[str, Any]:
    main = _Parser("evaluable", description="Scores files of predictions.", allow_abbrev=False)
    main.add_argument("--version", action="version", version=f"evaluable {__version__}")
    commands = main.add_subparsers(dest="command", required=True)

    def command(name: str, about: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=about, description=about, allow_abbrev=False)

    score = command("score", "score Parquet, Arrow, CSV, TSV or JSON Lines files")
    _add_score(score)
    _add_outputs(score)
    merge = command("merge", "combine states that were saved from different files")
    merge.add_argument("paths", nargs="+", metavar="STATE", help="files or patterns")
    _add_outputs(merge)
    for each in (score, merge):
        each.add_argument(
            "--allow-duplicates", action="store_true", help="count a repeated file's rows twice"
        )
    command("metrics", "list the metrics").add_argument(
        "--json", action="store_true", help="as one JSON object"
    )
    # With subcommands, argparse takes no paths after an option.
    options, more = main.parse_known_args(arguments)
    if more and ("paths" not in options or any(each.startswith("-") for each in more)):
        main.error(f"unrecognized arguments: {' '.join(more)}")
    vars(options).pop(_GIVEN, None)
    return vars(options) | ({"paths": options.paths + more} if more else {})
