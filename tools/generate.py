"""Writes what follows from the metrics' declarations: their functions, and their table in the docs.

Run `make generate` after changing a declaration. A test fails while either is out of date.
"""

import builtins
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

from evaluable import _core

ROOT = Path(__file__).parents[1]
FUNCTIONS = ROOT / "python/evaluable/metrics/_functions.py"
DOCS = ROOT / "docs/metrics.md"

Declaration = dict[str, Any]

# For each kind of input: its positional argument, then its keywords, by the kind that they pass.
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
    "y_score": "Anything that is higher for the positive class, or a column for each class.",
    "sample_weight": "The weight of each row. A row of weight zero is as if absent.",
    "classes": "The labels, in the order of the columns of a matrix and of results by class.",
    "positive": "The positive class. For 0/1, -1/1 and bool labels it is 1.",
    "prob": "Probabilities, in place of the second argument.",
    "logits": "Log-odds or the input of a softmax, in place of the second argument.",
    "layout": "What the truth holds, where its shape leaves that open.",
    "class_axis": "The axis of the classes, where the shapes leave that open.",
    "query": "The query of each row. Without it, each row of a matrix is one list.",
    "score": "Scores to compare with `threshold`, in place of the second argument.",
}
HEADER = '''"""Written by tools/generate.py from the declarations in the Rust core."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from numpy.typing import NDArray

from evaluable._core import score as _score
from evaluable.data.layout import LayoutName
from evaluable.metrics.report import Report

'''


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
# Parameters that can turn a float into an array or a dict.
WIDENING = {"average", "multioutput", "thresholds", "per_query"}


def declared(parameter: Declaration) -> str:
    """A parameter's annotation and default."""
    default, words = parameter["default"], parameter["words"]
    named = [word for word in words if word != "none"] or [default] * isinstance(default, str)
    types = TYPES[parameter["kind"]] + [f"Literal[{', '.join(map(repr, named))}]"] * bool(named)
    if parameter["required"]:
        return " | ".join(types)
    return f"{' | '.join(types + ['None'] * (default is None or 'none' in words))} = {default!r}"


def wrapped(text: str, indent: int, hanging: int = 0) -> str:
    first, rest = " " * indent, " " * (indent + hanging)
    return textwrap.fill(
        text, 97, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def function(metric: Declaration) -> str:
    inputs, predictions = metric["inputs"], PREDICTIONS[metric["inputs"]]
    # One call holds all rows anyway, and would have no place for the error bound.
    parameters = [p for p in metric["parameters"] if p["name"] != "max_error"]
    main, keywords = list(predictions.values())[:1], list(predictions.values())[1:]
    has_classes = inputs not in ("values", "truth")
    positional = {"y_true": "Any"} | dict.fromkeys(main, "Any = None" if keywords else "Any")
    positional["sample_weight"] = "Any = None"
    if has_classes:
        positional |= {"classes": "Iterable[Any] | None = None", "positive": "Any = None"}
    named = {parameter["name"]: declared(parameter) for parameter in parameters}
    named |= dict.fromkeys(keywords + ["query"] * (inputs == "lists"), "Any = None")
    named |= {"layout": "LayoutName | None = None", "class_axis": "int | None = None"}
    about = ABOUT | {parameter["name"]: parameter["about"] for parameter in parameters}
    signature = [f"{name}: {rest}" for name, rest in positional.items()]
    signature += ["*"] * bool(named) + [f"{name}: {rest}" for name, rest in named.items()]
    returns = metric["returns"]
    returns = "float | Any" if returns == "float" and WIDENING & named.keys() else returns
    passed = [predictions.get(kind, "None") for kind in ("response", "prob", "logits", "score")]
    data = ["y_true", *passed, "sample_weight"] + ["query"] * (inputs == "lists")
    arguments = [p["name"] if p in parameters else "None" for p in metric["parameters"]]
    call = [
        repr(metric["name"]),
        f"({', '.join(data)})",
        f"({'classes, positive' if has_classes else 'None, None'}, layout, class_axis)",
        f"({', '.join(arguments)}{',' * (len(arguments) == 1)})",
    ]
    return "\n".join(
        [
            f"def {metric['name']}({', '.join(signature)}) -> {returns}:",
            wrapped('"""' + metric["about"], 4),
            "\n    Args:",
            *(wrapped(f"{name}: {about[name]}", 8, 4) for name in positional | named),
            '    """',
            f"    value: {returns} = _score({', '.join(call)})",
            "    return value\n",
        ]
    )


def functions_source() -> str:
    metrics = [metric for metric in _core.catalogue() if metric["name"].isidentifier()]
    synonyms = {
        synonym: metric["name"]
        for metric in metrics
        for synonym in metric["synonyms"]
        if synonym.isidentifier() and not hasattr(builtins, synonym)
    }
    names = sorted([metric["name"] for metric in metrics] + list(synonyms))
    source = f"{HEADER}__all__ = {names!r}\n" + "\n".join(map(function, metrics))
    source += "".join(f"{synonym} = {name}\n" for synonym, name in synonyms.items())
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(FUNCTIONS)]
    return subprocess.run(
        command, input=source, capture_output=True, check=True, encoding="utf-8"
    ).stdout


def table() -> str:
    def code(names: list[str]) -> str:
        return ", ".join(f"`{name}`" for name in names)

    lines = [
        "| Metric | Meaning | Reads | Range | Better | Memory | Exact | Row loss | Parameters "
        "| Also called |",
        "|---" * 10 + "|",
    ]
    for metric in _core.catalogue():
        cells = [
            code([metric["name"]]),
            metric["about"],
            metric["inputs"],
            "{:g} to {:g}".format(*metric["range"]),
            metric["direction"],
            metric["memory"],
            "no" if metric["name"] == "binned_auc" else "yes",
            "yes" * metric["has_row_loss"],
            code([each["name"] for each in metric["parameters"] if each["name"] != "ignore"]),
            code(metric["aliases"]),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def docs_source() -> str:
    marked = r"(?s)(<!-- generated -->\n).*(<!-- end generated -->)"
    return re.sub(marked, lambda m: f"{m[1]}{table()}\n{m[2]}", DOCS.read_text("utf-8"))


if __name__ == "__main__":
    FUNCTIONS.write_text(functions_source(), "utf-8")
    DOCS.write_text(docs_source(), "utf-8")
