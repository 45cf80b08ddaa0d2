"""Declares the command's options and their help."""

import argparse
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn, get_args

from evaluable._core import __version__
from evaluable.cli.values import (
    parse_baseline_columns,
    parse_limits,
    parse_names,
    parse_storage_options,
)
from evaluable.data.layout import LayoutName

# The attribute under which `_StoreOnce` remembers the options that it has seen.
_SEEN_OPTIONS = "seen options"
_HINT_IF_REPEATED = dict.fromkeys(
    ("prob", "logits", "score"),
    ": use `evaluable compare` for two models, or a,b and --classes for one model's classes",
) | dict.fromkeys(("truth", "response", "by", "classes", "text"), ": write several as a,b")
_LAYOUTS = get_args(LayoutName.__value__)

_SCORE_EXAMPLES = """\
examples:
  evaluable score preds.csv --truth y --prob p
  evaluable score preds.csv --truth y --prob p --by region --ci
  evaluable score preds.csv --truth y --prob p --fail-under roc_auc=0.7
"""
_COMPARE_EXAMPLES = """\
examples:
  evaluable compare preds.csv --truth y --prob p --baseline p_old
  evaluable compare new/ --baseline old/ --labels labels.parquet --on id --truth y --prob p \\
      --slice region --slice region,device --fail-regression roc_auc=0.01 --markdown
"""
_MERGE_EXAMPLES = """\
example:
  evaluable score may.csv --truth y --prob p --save-state may.state
  evaluable score june.csv --truth y --prob p --save-state june.state
  evaluable merge may.state june.state
"""
_STATUS = """
exit status:
  0 on success, 1 if a gate such as --fail-under fails, 2 after an error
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


def _add_output_options(parser: argparse.ArgumentParser, command: str) -> None:
    group = parser.add_argument_group("output")
    formats = group.add_mutually_exclusive_group()
    for name, about in {
        "json": "print one JSON object",
        "flat": "print one JSON object of plain numbers, with keys that MLflow accepts",
        "markdown": "print Markdown for a pull request",
    }.items():
        formats.add_argument(
            f"--{name}", action="store_const", const=name, dest="format", help=about
        )
    add = group.add_argument
    if command != "compare":
        about = "give each slice's gap and ratio to this one, such as region=north"
        add("--reference", action="append", metavar="SLICE", help=about)
    add("--report", metavar="FILE", help="write an HTML report")
    if command != "compare":
        add("--save-state", metavar="FILE", help="save a state for `evaluable merge` to combine")
    add(
        "--confidence",
        type=float,
        metavar="LEVEL",
        help="the confidence level of intervals (default: 0.95)",
    )


def _add_gate_options(parser: argparse.ArgumentParser, command: str) -> None:
    add = parser.add_argument_group("gates").add_argument
    limit: dict[str, Any] = {"action": "extend", "dest": "limits", "metavar": "METRIC=X"}
    if command == "compare":
        add(
            "--fail-regression",
            **limit,
            type=partial(parse_limits, kind="regression"),
            help="exit with 1 if all rows, or a slice, are worse than the baseline by more than X "
            "and by more than noise, as in roc_auc=0.01",
        )
    add(
        "--fail-under",
        **limit,
        type=partial(parse_limits, kind="under"),
        help="exit with 1 if the metric is below X or undefined, as in roc_auc=0.8",
    )
    add(
        "--fail-over",
        **limit,
        type=partial(parse_limits, kind="over"),
        help="exit with 1 if the metric is above X or undefined, as in log_loss=0.5",
    )
    add("--each-slice", action="store_true", help="hold each slice to --fail-under and --fail-over")
    add(
        "--min-rows",
        type=int,
        metavar="N",
        help="list slices of fewer rows as not judged (default: 100)",
    )


def _add_join_options(parser: argparse.ArgumentParser, command: str) -> None:
    add = parser.add_argument_group("other files").add_argument
    if command == "compare":
        add(
            "--baseline",
            action="append",
            metavar="PATH",
            help="the baseline's files, or its column in the same files",
        )
        add(
            "--baseline-columns",
            type=parse_baseline_columns,
            metavar="A,B",
            help="the baseline's columns, if their names differ from the model's; for several "
            "kinds of prediction, write prob=a,response=b",
        )
    add("--labels", action="append", metavar="PATH", help="files with the truth and other columns")
    add(
        "--on", type=parse_names, metavar="A,B", help="the id that matches rows (default: position)"
    )
    add(
        "--duplicates",
        default="error",
        metavar="RULE",
        help="keep the `first` or `last` row of a repeated id",
    )
    add(
        "--unmatched",
        default="error",
        metavar="RULE",
        help="for ids that a file lacks: `drop` them, or allow only `extra_labels`",
    )
    add(
        "--storage-options",
        type=parse_storage_options,
        metavar="JSON",
        help="fsspec's options for URLs, such as an endpoint",
    )


def _add_slice_options(parser: argparse.ArgumentParser, command: str) -> None:
    add = parser.add_argument_group("slices").add_argument
    add(
        "--slice",
        action="append",
        dest="slices",
        type=parse_names,
        metavar="A,B",
        help="a slicing: region, region,device, age:bins=25/50, age:quantiles=4 or day:by=month",
    )
    if command == "score":
        add("--by", type=parse_names, metavar="A,B", help="one slicing, with a column for each key")
    add(
        "--where",
        action="append",
        metavar="CONDITION",
        help="use only the rows that meet a condition, such as country=DE or 'age>=18'",
    )
    add(
        "--worst",
        type=int,
        metavar="N",
        help="search single columns and pairs for the N slices where the model is worst",
    )


def _add_input_options(parser: argparse.ArgumentParser, command: str) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="files, folders, patterns or URLs; without a path, or with -, standard input is read",
    )
    several: dict[str, Any] = {"type": parse_names, "metavar": "A,B"}
    usually_one: dict[str, Any] = several | {"metavar": "COLUMN"}

    add = parser.add_argument_group("columns").add_argument
    add("--truth", required=True, **usually_one, help="the true labels or values")
    add("--response", **usually_one, help="the predicted labels or values")
    add("--prob", **several, help="the positive class's probability, or a column for each class")
    add("--logits", **several, help="like --prob, for log-odds")
    add("--score", **several, help="like --prob, for any score that is higher for a likelier class")
    add("--weight", metavar="COLUMN", help="the weight of each row")
    add("--query", metavar="COLUMN", help="the query that each row belongs to, for ranking metrics")

    _add_join_options(parser, command)
    _add_slice_options(parser, command)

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
    if command == "score":
        add(
            "--ci", action="store_true", help="add confidence intervals, in closed form if possible"
        )
        add("--n-resamples", type=int, metavar="N", help="take all intervals from N resamples")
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
    main = _Parser(
        "evaluable", description="Score and compare files of predictions.", allow_abbrev=False
    )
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
    _add_input_options(score, "score")
    compare = add_command(
        "compare", "compare two models' predictions, slice by slice", _COMPARE_EXAMPLES + _STATUS
    )
    compare.usage = "%(prog)s [PATH ...] --baseline PATH --truth COLUMN [options]"
    _add_input_options(compare, "compare")
    merge = add_command(
        "merge", "combine states that were saved from different files", _MERGE_EXAMPLES + _STATUS
    )
    merge.add_argument(
        "paths", nargs="+", metavar="STATE", help="files that --save-state wrote, or patterns"
    )
    for name, command in {"score": score, "compare": compare, "merge": merge}.items():
        _add_output_options(command, name)
        _add_gate_options(command, name)
        command.add_argument(
            "--allow-duplicates",
            action="store_true",
            help="count the rows of a repeated file twice instead of failing",
        )
    metrics = add_command("metrics", "list the metrics and their parameters")
    metrics.add_argument(
        "--json", action="store_const", const="json", dest="format", help="print one JSON object"
    )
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
