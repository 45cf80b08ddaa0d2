"""Generates the metric functions and their tables in the docs from the metrics' declarations.

Run `make generate` after changing a declaration. A test fails while either is out of date.
"""

import builtins
import contextlib
import io
import re
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from evaluable import _core

ROOT = Path(__file__).parents[1]
FUNCTIONS = ROOT / "python/evaluable/metrics/_functions.py"
DOCS = ROOT / "docs/reference/catalogue.md"

Declaration = dict[str, Any]

# For each kind of input, the argument that passes each kind of prediction. The first argument is
# positional, and the others are keywords.
PREDICTIONS = {
    "labels": {"response": "y_pred", "prob": "prob", "logits": "logits", "score": "score"},
    "probabilities": {"prob": "y_proba", "logits": "logits"},
    "scores": {"score": "y_score", "prob": "prob", "logits": "logits"},
    "values": {"response": "y_pred"},
    "lists": {"score": "y_score"},
    "truth": {},
}
ABOUT = {
    "y_true": "The true labels or values.",
    "y_pred": "The predicted labels or values.",
    "y_proba": "The probability of the positive class, or a column for each class.",
    "y_score": "A score that is higher for the positive class, or a column for each class.",
    "sample_weight": "The weight of each row. Rows of weight zero are left out.",
    "classes": "The labels, in the order of the predictions' columns and of per-class results.",
    "positive": "The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.",
    "prob": "Probabilities, in place of the second argument.",
    "logits": "Log-odds or the input of a softmax, in place of the second argument.",
    "layout": "What `y_true` holds, if its shape is ambiguous.",
    "class_axis": "The axis that holds the classes, if the shapes are ambiguous.",
    "query": "The query of each row. Without it, each row of a matrix is one list.",
    "score": "Scores to compare with `threshold`, in place of the second argument.",
    "as_frame": 'Whether to return a DataFrame with rows named "truth" and columns "response".',
}
HEADER = '''"""The metric functions. Do not edit: tools/generate.py writes this file."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import NDArray

from evaluable._core import score as _score
from evaluable.data.layout import LayoutName
from evaluable.metrics.confusion import confusion_frame as _confusion_frame
from evaluable.metrics.report import Report

if TYPE_CHECKING:
    import pandas

'''

# The annotations for each kind of parameter.
TYPES = {
    "word": [],
    "number": ["float"],
    "count": ["int"],
    "flag": ["bool"],
    "numbers": ["Sequence[float]", "NDArray[Any]"],
    "costs": ["Any"],
    "label": ["Any"],
    "labels": ["Iterable[Any]"],
}
# The parameters that turn a float into an array or a dict, with a sentence that says when.
WIDENING = {
    "average": "With `average=None`, there is one value for each class.",
    "multioutput": 'With `multioutput="raw_values"`, there is one value for each output.',
    "thresholds": "With `thresholds`, there is one value for each threshold.",
    "per_query": "With `per_query=True`, there is one value for each query.",
}
# The metric whose function also takes `as_frame`.
LABELLED = "confusion_matrix"

# The truth and the predictions of the examples, for each kind of input.
_BINARY_TRUTH = [0, 0, 0, 1, 1, 1, 1, 1]
_PROBABILITIES = [0.1, 0.3, 0.7, 0.2, 0.4, 0.6, 0.8, 0.9]
EXAMPLE_DATA: dict[str, list[Any]] = {
    "labels": [_BINARY_TRUTH, [0, 0, 1, 0, 0, 1, 1, 1]],
    "probabilities": [_BINARY_TRUTH, _PROBABILITIES],
    "scores": [_BINARY_TRUTH, _PROBABILITIES],
    "values": [[3.0, 1.0, 2.0, 7.0, 4.0], [2.5, 1.5, 3.0, 8.0, 4.0]],
    "lists": [[[1, 0, 0, 1], [0, 1, 0, 0]], [[0.9, 0.6, 0.1, 0.4], [0.7, 0.5, 0.2, 0.1]]],
    "truth": [[3.0, 0.5, 2.0, 7.0, 4.0]],
}
# The metrics that are of interest only with several columns.
EXAMPLE_MATRICES: dict[str, list[Any]] = {
    "top_k_accuracy": [[0, 1, 2], [[0.5, 0.3, 0.2], [0.6, 0.3, 0.1], [0.5, 0.4, 0.1]]],
    "multilabel_confusion_matrix": [[[1, 0], [1, 1], [0, 1]], [[1, 0], [0, 1], [1, 1]]],
    "cosine_distance": [[[1.0, 0.0], [1.0, 1.0]], [[1.0, 1.0], [2.0, 2.0]]],
}
# The value that an example passes for each kind of required parameter.
EXAMPLE_VALUES = {"number": 0.75, "count": 2, "costs": {0: {0: 0, 1: 1}, 1: {0: 5, 1: 0}}}
# The optional parameters that some examples pass.
EXAMPLE_KEYWORDS: dict[str, dict[str, Any]] = {
    "calibration_curve": {"bins": 2},
    "expected_calibration_error": {"bins": 2},
    "mean_average_precision": {"average": "samples"},
    LABELLED: {"as_frame": True},
}

# The heading of the table for each kind of input.
HEADINGS = {
    "labels": "Metrics of predicted labels",
    "probabilities": "Metrics of probabilities",
    "scores": "Metrics of scores",
    "lists": "Metrics of ranked lists",
    "values": "Metrics of predicted values",
    "truth": "Summaries of one column",
}


def annotation_and_default(parameter: Declaration) -> str:
    """Returns the text that follows a parameter's name and colon in a signature."""
    default = parameter["default"]
    words = [word for word in parameter["words"] if word != "none"]
    if not words and isinstance(default, str):
        words = [default]
    types = list(TYPES[parameter["kind"]])
    if words:
        types.append(f"Literal[{', '.join(map(repr, words))}]")
    if parameter["required"]:
        return " | ".join(types)
    if default is None or "none" in parameter["words"]:
        types.append("None")
    return f"{' | '.join(types)} = {default!r}"


def wrapped(text: str, indent: int, hanging: int = 0) -> str:
    first, rest = " " * indent, " " * (indent + hanging)
    return textwrap.fill(
        text, 97, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


class Function:
    """The source of one metric's function.

    Attributes:
        parameters: The declared parameters that the function takes, by name.
        positional: The annotation and default of each positional argument, by name.
        keywords: The same for each keyword-only argument.
    """

    def __init__(self, metric: Declaration) -> None:
        self.metric = metric
        self.name: str = metric["name"]
        self.inputs: str = metric["inputs"]
        self.has_classes = self.inputs not in ("values", "truth")
        self.predictions = list(PREDICTIONS[self.inputs].values())
        # `max_error` saves memory in a stream, but a function has all the rows at once anyway.
        self.parameters = {
            each["name"]: each for each in metric["parameters"] if each["name"] != "max_error"
        }
        self.positional = self._positional()
        self.keywords = self._keywords()

    def _positional(self) -> dict[str, str]:
        arguments = {"y_true": "Any"}
        if self.predictions:
            arguments[self.predictions[0]] = "Any = None" if self.predictions[1:] else "Any"
        arguments["sample_weight"] = "Any = None"
        if self.has_classes:
            arguments |= {"classes": "Iterable[Any] | None = None", "positive": "Any = None"}
        return arguments

    def _keywords(self) -> dict[str, str]:
        arguments = {name: annotation_and_default(each) for name, each in self.parameters.items()}
        arguments |= dict.fromkeys(self.predictions[1:], "Any = None")
        if self.inputs == "lists":
            arguments["query"] = "Any = None"
        arguments |= {"layout": "LayoutName | None = None", "class_axis": "int | None = None"}
        if self.name == LABELLED:
            arguments["as_frame"] = "bool = False"
        return arguments

    def _widening(self) -> list[str]:
        """Returns the parameters that can make the result more than one float."""
        if self.metric["returns"] != "float":
            return []
        return [name for name in WIDENING if name in self.parameters]

    def _return_type(self) -> str:
        return "float | Any" if self._widening() else str(self.metric["returns"])

    def _signature(self) -> str:
        positional = [f"{name}: {rest}" for name, rest in self.positional.items()]
        keywords = [f"{name}: {rest}" for name, rest in self.keywords.items()]
        returns = self._return_type()
        if self.name == LABELLED:
            returns = f'"{returns} | pandas.DataFrame"'
        return f"def {self.name}({', '.join([*positional, '*', *keywords])}) -> {returns}:"

    def _body(self) -> str:
        by_kind = PREDICTIONS[self.inputs]
        predictions = [
            by_kind.get(kind, "None") for kind in ("response", "prob", "logits", "score")
        ]
        data = ["y_true", *predictions, "sample_weight"]
        if self.inputs == "lists":
            data.append("query")
        labels = "classes, positive" if self.has_classes else "None, None"
        call = f"{self.name!r}, ({', '.join(data)}), ({labels}, layout, class_axis)"
        declared = [each["name"] for each in self.metric["parameters"]]
        values = [name if name in self.parameters else "None" for name in declared]
        # A trailing comma would make the formatter put each value on a line of its own.
        in_order = f"({values[0]},)" if len(values) == 1 else f"({', '.join(values)})"
        lines = [f"value: {self._return_type()} = _score({call}, {in_order})", "return value"]
        if self.name == LABELLED:
            by_name = ", ".join(f"{name!r}: {name}" for name in self.parameters)
            lines[:0] = ["if as_frame:", f"    return _confusion_frame({call}, {{{by_name}}})"]
        return textwrap.indent("\n".join(lines), "    ")

    def _returns(self) -> str:
        returns = self.metric["returns"]
        if self.name == LABELLED:
            return "A square array, or a DataFrame if `as_frame` is true."
        if returns == "Report":
            return "A dict of the scores by class and on average, which prints as a table."
        if returns.startswith("tuple"):
            return "A tuple, in the order described above."
        if returns != "float":
            return "An array, as described above."
        sentences = [f"A float{range_in_words(*self.metric['range'])}."]
        if "normalize" in self.parameters:
            sentences.append("With `normalize=False`, it is the total over the rows.")
        if self.metric["direction"] != "neither":
            sentences.append(f"{self.metric['direction'].capitalize()} is better.")
        sentences += [WIDENING[name] for name in self._widening() if self._widens(name)]
        sentences.append("An undefined value is NaN, with an `UndefinedMetricWarning`.")
        return " ".join(sentences)

    def _widens(self, name: str) -> bool:
        """Returns whether the sentence in `WIDENING` holds for this metric's parameter."""
        if name == "average":
            return self.inputs != "lists"
        # A metric with bins takes `thresholds` as their edges.
        return name != "thresholds" or "bins" not in self.parameters

    def _raises(self) -> list[str]:
        problems = ["the arguments differ in length or hold missing values"]
        if self.has_classes:
            problems.append("the labels do not suit the predictions or the metric")
        problems.append("a weight is negative, or a value or parameter is out of range")
        lines = [f"ValueError: If {', '.join(problems)}."]
        if self.predictions[1:]:
            names = ", ".join(f"`{name}`" for name in self.predictions)
            lines.append(f"TypeError: Unless exactly one of {names} is given.")
        return lines

    def _example(self) -> str:
        """Returns a doctest whose output comes from running the function."""
        # The function is compiled here, because a new metric is not in `evaluable.metrics` yet.
        compiled: dict[str, Any] = {}
        exec(f"{HEADER}{self._signature()}\n{self._body()}", compiled)
        function = compiled[self.name]

        values = EXAMPLE_MATRICES.get(self.name, EXAMPLE_DATA[self.inputs])
        data = dict(zip(self.positional, values, strict=False))
        keywords = {
            name: EXAMPLE_VALUES[each["kind"]]
            for name, each in self.parameters.items()
            if each["required"]
        } | EXAMPLE_KEYWORDS.get(self.name, {})
        arguments = [*data, *(f"{name}={value!r}" for name, value in keywords.items())]
        call = f"ev.metrics.{self.name}({', '.join(arguments)})".replace("'", '"')
        statements = [f"{name} = {value!r}" for name, value in data.items()]
        statements += statements_that_show(call, function(*data.values(), **keywords))
        return ">>> import evaluable as ev\n" + transcript(statements, function)

    def _docstring(self) -> str:
        about = ABOUT | {name: each["about"] for name, each in self.parameters.items()}
        lines = [wrapped('"""' + self.metric["about"], 4), "", "    Args:"]
        for name in self.positional | self.keywords:
            lines.append(wrapped(f"{name}: {about[name]}", 8, 4))
        lines += ["", "    Returns:", wrapped(self._returns(), 8)]
        lines += ["", "    Raises:", *(wrapped(line, 8, 4) for line in self._raises())]
        lines += ["", "    Example:", textwrap.indent(self._example(), " " * 8), '    """']
        return "\n".join(lines)

    def source(self) -> str:
        return f"{self._signature()}\n{self._docstring()}\n{self._body()}\n"


def range_in_words(low: float, high: float) -> str:
    """Returns the words that follow "A float", or nothing if the range has no bounds."""
    if np.isinf(low):
        return "" if np.isinf(high) else f" of at most {high:g}"
    return f" of at least {low:g}" if np.isinf(high) else f" from {low:g} to {high:g}"


def stable_digits(value: Any) -> int:
    """Returns a number of decimals at which rounding does not depend on a value's last bits."""
    numbers = np.concatenate([np.ravel(part) for part in value]) if type(value) is tuple else value
    for digits in range(3, 9):
        if np.array_equal(np.round(numbers - 1e-11, digits), np.round(numbers + 1e-11, digits)):
            return digits
    raise ValueError(f"an example's result cannot be rounded safely: {value!r}")


def statements_that_show(call: str, value: Any) -> list[str]:
    """Returns the statements that print `value`, the result of `call`, alike on all platforms."""
    if isinstance(value, float):
        digits = stable_digits(value)
        if len(call) < 75:
            return [f"round({call}, {digits})"]
        return [f"value = {call}", f"round(value, {digits})"]
    if not isinstance(value, tuple):
        # Matrices of counts and reports need no rounding.
        return [f"print({call})"]
    digits = stable_digits(value)
    if all(isinstance(part, float) for part in value):
        return [f"values = {call}", f"[round(value, {digits}) for value in values]"]
    return [f"for values in {call}:\n    print(values.round({digits}).tolist())"]


def transcript(statements: list[str], function: Callable[..., Any]) -> str:
    """Runs statements that call `function` through `ev.metrics`, and returns them as a doctest."""
    metrics = SimpleNamespace(**{function.__name__: function})
    scope = {"ev": SimpleNamespace(metrics=metrics)}
    with contextlib.redirect_stdout(io.StringIO()) as output:
        for statement in statements:
            print(">>> " + statement.replace("\n", "\n... "))
            exec(compile(statement + "\n", "<example>", "single"), scope)
    lines = output.getvalue().splitlines()
    return "\n".join(line.rstrip() or "<BLANKLINE>" for line in lines)


def functions_source() -> str:
    """Returns the text of `FUNCTIONS`."""
    metrics = [metric for metric in _core.catalogue() if metric["name"].isidentifier()]
    synonyms = {
        synonym: metric["name"]
        for metric in metrics
        for synonym in metric["synonyms"]
        if synonym.isidentifier() and not hasattr(builtins, synonym)
    }
    names = sorted([metric["name"] for metric in metrics] + list(synonyms))
    source = f"{HEADER}__all__ = {names!r}\n"
    source += "\n".join(Function(metric).source() for metric in metrics)
    source += "".join(f"{synonym} = {name}\n" for synonym, name in synonyms.items())
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(FUNCTIONS)]
    return subprocess.run(
        command, input=source, capture_output=True, check=True, encoding="utf-8"
    ).stdout


def as_code(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def markdown_table(heading: str, rows: list[dict[str, str]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return f"### {heading}\n\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def meaning_row(metric: Declaration) -> dict[str, str]:
    meaning = metric["about"]
    if metric["name"].isidentifier():
        # The function's docstring has the remaining sentences.
        meaning = re.split(r"(?<=\w\w\.|.[`)]\.|\s\d\.) (?=[A-Z`])", meaning)[0]
    return {
        "Metric": as_code([metric["name"]]),
        "Meaning": meaning,
        "Range": "{:g} to {:g}".format(*metric["range"]),
        "Better": metric["direction"],
    }


def details_row(metric: Declaration) -> dict[str, str]:
    parameters = [each["name"] for each in metric["parameters"] if each["name"] != "ignore"]
    return {
        "Metric": as_code([metric["name"]]),
        "Memory": metric["memory"],
        "Exact": "no" if metric["name"] == "binned_auc" else "yes",
        "Row loss": "yes" if metric["has_row_loss"] else "",
        "Parameters": as_code(parameters),
        "Also called": as_code(metric["aliases"]),
    }


def tables() -> str:
    """Returns a table of meanings for each kind of input, and then one table of details."""
    catalogue = _core.catalogue()
    parts = [
        markdown_table(heading, [meaning_row(it) for it in catalogue if it["inputs"] == inputs])
        for inputs, heading in HEADINGS.items()
    ]
    details = [details_row(metric) for metric in catalogue]
    parts.append(markdown_table("Memory, parameters and other names", details))
    return "\n".join(parts)


def docs_source() -> str:
    """Returns the text of `DOCS`, with fresh tables between its markers."""
    marked = r"(?s)(<!-- generated -->\n).*(<!-- end generated -->)"
    return re.sub(
        marked, lambda found: f"{found[1]}\n{tables()}\n{found[2]}", DOCS.read_text("utf-8")
    )


if __name__ == "__main__":
    FUNCTIONS.write_text(functions_source(), "utf-8")
    DOCS.write_text(docs_source(), "utf-8")
