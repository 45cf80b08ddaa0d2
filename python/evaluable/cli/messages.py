"""Prints errors and warnings, with the command's options in place of Python's keywords.

The library writes each remedy once, for Python, as in `pass positive='yes'`.
"""

import ast
import os
import re
import shlex
import sys
from contextlib import suppress
from typing import TextIO

from evaluable.cli.output import one_line

_PHRASES = {
    "quotes=False": "--no-quotes",
    "ci=True": "--ci",
    "each_slice=True": "--each-slice",
    "slices=": "--slice",
    "by kind, in a dict": "by kind, as in prob=a,response=b",
    "a list of names crosses": "a comma between names crosses",
    "min_rows must": "--min-rows must",
    "allow_duplicates=True": "--allow-duplicates",
    "allow_empty=True": "--allow-empty",
    "sample_weight=0": "a --weight of 0",
    "confidence must": "--confidence must",
    "n_jobs must": "--n-jobs must",
    "n_resamples must": "--n-resamples must",
    "seed must": "--seed must",
    "merge_states()": "`evaluable merge`",
    "msr(..., id=...)": ":id=NAME after its name",
}
_KEYWORDS = (
    *("truth", "response", "prob", "logits", "score", "weight", "by", "query"),
    *("metrics", "classes", "positive", "ignore", "layout"),
    *("ci", "n_resamples", "confidence", "seed", "save_state", "report"),
    *("labels", "on", "duplicates", "unmatched", "storage_options", "baseline", "baseline_columns"),
    *("where", "reference", "worst", "min_rows", "fail_under", "fail_over", "fail_regression"),
    *("delimiter", "decimal", "thousands", "encoding", "text"),
)
# Both patterns match whole words only, which leaves a path such as score=3/a.csv alone.
_WORD_START = r"(?<![^ (])"
_WORD_END = r"(?=[,;:.)]*(?: |$))"
_PHRASE = re.compile(f"{_WORD_START}({'|'.join(map(re.escape, _PHRASES))}){_WORD_END}")
_KEYWORD = re.compile(
    rf"{_WORD_START}(?P<keyword>{'|'.join(_KEYWORDS)})="
    # The value is absent, a string, a list or a number. A folder such as seed=3 looks like the
    # last, so only labels may be numbers.
    r"(?P<value>|'[^']*'|\[[^\]]*\]|(?:(?<=positive=)|(?<=ignore=))(?:-?[\d.]*\d|True|False))"
    + _WORD_END
)
# The library's advice on how to set a metric's parameter, which it adds as a note to an error.
_PARAMETER_NOTE = re.compile(r"ev\.msr\('(?P<metric>[^']+)', (?P<parameter>\w+)=\.\.\.\)")


def _as_option(match: re.Match[str]) -> str:
    """Returns `--prob` for `prob=`, and `--classes a,b` for `classes=['a', 'b']`."""
    option = "--" + match["keyword"].replace("_", "-")
    value = match["value"]
    if value.startswith("["):
        with suppress(ValueError, SyntaxError):
            value = shlex.quote(",".join(map(str, ast.literal_eval(value))))
    return f"{option} {value}" if value else option


def for_command_line(message: str) -> str:
    """Returns a message of the library on one line, with options in place of keywords."""
    message = _PHRASE.sub(lambda match: _PHRASES[match[0]], message.replace("\n", " "))
    return one_line(_KEYWORD.sub(_as_option, message))


def print_to(stream: TextIO, text: str) -> None:
    """Prints `text`, or discards it if the reader has gone, which must not change the status."""
    try:
        print(text, file=stream, flush=True)
    except BrokenPipeError:
        # Otherwise Python would complain at exit, when it flushes the stream again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_message(kind: str, message: object, has_keywords: bool = True) -> None:
    """Prints a line such as `evaluable: error: ...` to standard error."""
    text = for_command_line(str(message)) if has_keywords else one_line(message)
    for note in getattr(message, "__notes__", ()):
        if found := _PARAMETER_NOTE.search(note):
            text += f" (write --metrics {found['metric']}:{found['parameter']}=VALUE)"
    print_to(sys.stderr, f"evaluable: {kind}: {text}")
