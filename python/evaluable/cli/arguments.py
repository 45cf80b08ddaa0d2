"""Declares the command's options and their help, and parses their values."""

import argparse
import csv
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn, get_args

from evaluable._core import __version__, catalogue
from evaluable.cli.gates import Gate
from evaluable.data.layout import LayoutName
from evaluable.metrics.measure import Measure, msr

_WORDS = {"true": True, "false": False, "none": None}
# The attribute under which `_StoreOnce` remembers the options that it has seen.
_SEEN_OPTIONS = "seen options"
_HINT_IF_REPEATED = dict.fromkeys(
    ("prob", "logits", "score"),
    ": score each model by itself, or for one model's classes write a,b and pass --classes",
) | dict.fromkeys(("truth", "response", "by", "classes", "text"), ": write several as a,b")
_LAYOUTS = get_args(LayoutName.__value__)

_SCORE_EXAMPLES = """\
examples:
  evaluable score preds.csv --truth y --prob p
  evaluable score preds.csv --truth y --prob p --by region --ci
  evaluable score preds.csv --truth y --prob p --fail-under roc_auc=0.7
"""
_MERGE_EXAMPLES = """\
example:
  evaluable score may.csv --truth y --prob p --save-state may.state
  evaluable score june.csv --truth y --prob p --save-state june.state
  evaluable merge may.state june.state
"""
_STATUS = """
exit status:
  0 on success, 1 if --fail-under or --fail-over fails, 2 after an error
"""


class _Parser(argparse.ArgumentParser):
    """A parser that refuses repeated options, and raises `ValueError` instead of exiting."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.register("action", None, _StoreOnce)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}; see `{self.prog} --help`")


class _StoreOnce(argparse.Action):
    """Stores an option's value, or `const` for a flag, and refuses the option a second time."""

    def __call__(
        self, parser: argparse.ArgumentParser, found: Any, value: Any, option: str | None = None
    ) -> None:
        given = vars(found).setdefault(_SEEN_OPTIONS, set())
        if self.dest in given:
            parser.error(
                f"{option} repeats an earlier option{_HINT_IF_REPEATED.get(self.dest, '')}"
            )
        given.add(self.dest)
        setattr(found, self.dest, self.const if self.nargs == 0 else value)


def _parse_names(text: str) -> list[str]:
    """Returns the names in `a,b`. A name that holds a comma is written in double quotes."""
    if not text.strip():
        raise argparse.ArgumentTypeError("expected a name")
    return next(csv.reader([text], skipinitialspace=True))


def _parse_gates(text: str, is_floor: bool) -> list[Gate]:
    """Returns the gates in text such as `roc_auc=0.8,f1=0.7`."""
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


def _parse_value(text: str, kind: str) -> Any:
    # A parameter that takes numbers may also take a word, such as "uniform_average".
    """Returns a metric's parameter. `/` separates list items, and `//` the rows of a matrix."""
    if kind == "labels" or (kind == "numbers" and re.match(r"[-.\d]", text)):
        return [_parse_value(each, kind.removesuffix("s")) for each in text.split("/")]
    if kind == "costs":
        return [_parse_value(row, "numbers") for row in text.split("//")]
    for convert in (int, float):
        with suppress(ValueError):
            return convert(text)
    return text if kind == "label" else _WORDS.get(text.lower(), text)


def parse_metrics(written: list[str]) -> list[Measure]:
    """Returns a measure for each text such as `roc_auc:max_error=1e-4`.

    A measure's id is its name, or the whole text if that name occurs more than once.
    """
    declared = {name: each for each in catalogue() for name in (each["name"], *each["aliases"])}
    names = [text.split(":")[0] for text in written]
    measures = []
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
            params[key] = value if key == "id" else _parse_value(value, kinds.get(key, ""))
        measures.append(msr(name, **params))
    return measures


def _add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print one JSON object, keyed by metric")
    add("--report", metavar="FILE", help="write an HTML report")
    add("--save-state", metavar="FILE", help="save a state for `evaluable merge` to combine")
    add(
        "--confidence",
        type=float,
        metavar="LEVEL",
        help="the confidence level of intervals (default: 0.95)",
    )
    gate: dict[str, Any] = {"action": "extend", "dest": "gates", "metavar": "METRIC=X"}
    add(
        "--fail-under",
        **gate,
        type=partial(_parse_gates, is_floor=True),
        help="exit with 1 if the metric is below X or undefined, as in roc_auc=0.8",
    )
    add(
        "--fail-over",
        **gate,
        type=partial(_parse_gates, is_floor=False),
        help="exit with 1 if the metric is above X or undefined, as in log_loss=0.5",
    )


def _add_score_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="files, folders or patterns; without a path, or with -, standard input is read",
    )
    several: dict[str, Any] = {"type": _parse_names, "metavar": "A,B"}
    usually_one: dict[str, Any] = several | {"metavar": "COLUMN"}

    add = parser.add_argument_group("columns").add_argument
    add("--truth", required=True, **usually_one, help="the true labels or values")
    add("--response", **usually_one, help="the predicted labels or values")
    add("--prob", **several, help="the positive class's probability, or a column for each class")
    add("--logits", **several, help="like --prob, for log-odds")
    add("--score", **several, help="like --prob, for any score that is higher for a likelier class")
    add("--weight", metavar="COLUMN", help="the weight of each row")
    add("--by", **several, help="the columns to slice by; a folder such as day=3 counts as one")
    add("--query", metavar="COLUMN", help="the query that each row belongs to, for ranking metrics")

    add = parser.add_argument_group("metrics").add_argument
    add(
        "--metrics",
        **several,
        action="extend",
        help="the metrics to compute, as in accuracy,fbeta:beta=2; `evaluable metrics` lists them "
        "(default: some that suit the columns)",
    )
    add("--positive", metavar="LABEL", help="the positive class (default: 1 or true)")
    add("--classes", **several, help="the class of each column of predictions, in order")
    add("--ignore", metavar="LABEL", help="leave out the rows with this true label, such as -100")
    add("--layout", metavar="NAME", help=f"what the truth holds: {', '.join(_LAYOUTS)}")
    add("--ci", action="store_true", help="add confidence intervals, in closed form if possible")
    add(
        "--n-resamples", type=int, metavar="N", help="take all intervals from N bootstrap resamples"
    )
    add("--seed", type=int, metavar="N", help="the seed of the bootstrap (default: 0)")

    add = parser.add_argument_group("text files").add_argument
    add(
        "--delimiter",
        type=lambda text: "\t" if text in (r"\t", "tab") else text,
        metavar="X",
        help="the delimiter (default: detect a comma, semicolon, bar or tab)",
    )
    add("--decimal", metavar="X", help="the decimal mark, if the numbers are ambiguous")
    add("--thousands", metavar="X", help="the thousands separator")
    add("--encoding", default="utf-8", metavar="NAME", help="the encoding (default: utf-8)")
    add("--no-quotes", action="store_false", dest="quotes", help="read quotes as plain text")
    add("--text", **several, help="columns of labels or keys to read as text, so that 007 is not 7")

    add = parser.add_argument
    add("--allow-empty", action="store_true", help="skip empty files instead of failing")
    add("--n-jobs", type=int, metavar="N", help="the number of threads (default: all cores)")
    add(
        "--progress",
        nargs=0,
        const=True,
        help="show a progress bar on standard error (default: on long runs in a terminal)",
    )
    add("--no-progress", nargs=0, const=False, dest="progress", help="show no progress bar")


def _build_parser() -> _Parser:
    main = _Parser("evaluable", description="Score files of predictions.", allow_abbrev=False)
    main.add_argument("--version", action="version", version=f"evaluable {__version__}")
    commands = main.add_subparsers(dest="command", required=True)

    def add_command(name: str, about: str, epilog: str | None = None) -> argparse.ArgumentParser:
        return commands.add_parser(
            name,
            help=about,
            description=f"{about[0].upper()}{about[1:]}.",
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    score = add_command(
        "score", "score Parquet, Arrow, CSV, TSV or JSON Lines files", _SCORE_EXAMPLES + _STATUS
    )
    score.usage = "%(prog)s [PATH ...] --truth COLUMN [options]"
    _add_score_options(score)
    merge = add_command(
        "merge", "combine states that were saved from different files", _MERGE_EXAMPLES + _STATUS
    )
    merge.add_argument(
        "paths", nargs="+", metavar="STATE", help="files that --save-state wrote, or patterns"
    )
    for command in (score, merge):
        _add_output_options(command)
        command.add_argument(
            "--allow-duplicates",
            action="store_true",
            help="count the rows of a repeated file twice instead of failing",
        )
    metrics = add_command("metrics", "list the metrics and their parameters")
    metrics.add_argument("--json", action="store_true", help="print one JSON object")
    return main


def parse_arguments(arguments: Sequence[str] | None) -> dict[str, Any]:
    """Returns the value of each option by its keyword. Raises `ValueError` for a bad one."""
    parser = _build_parser()
    # With subcommands, argparse leaves over any path that follows an option.
    namespace, left_over = parser.parse_known_args(arguments)
    options = vars(namespace)
    options.pop(_SEEN_OPTIONS, None)
    if left_over:
        if "paths" not in options or any(each.startswith("-") for each in left_over):
            parser.error(f"unrecognized arguments: {' '.join(left_over)}")
        options["paths"] = options["paths"] + left_over
    return options
