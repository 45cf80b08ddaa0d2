"""Writes what follows from the metrics' declarations: their functions, and their table in the docs.

Run `make generate` after changing a declaration. A test fails while either is out of date.
"""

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
    "score": "Scores to compare with `threshold`, in place of the second argument.",
}
HEADER = '''"""Written by tools/generate.py from the declarations in the Rust core."""

from collections.abc import Iterable
from typing import Any, Literal

from numpy.typing import NDArray

from evaluable._core import score as _score

'''


def annotation(parameter: Declaration) -> str:
    default, words = parameter["default"], parameter["words"]
    named = [word for word in words if word != "none"] or [default] * isinstance(default, str)
    types = {"word": [], "number": ["float"], "flag": ["bool"]}[parameter["kind"]]
    types += [f"Literal[{', '.join(map(repr, named))}]"] * bool(named)
    return " | ".join(types + ["None"] * (default is None or "none" in words))


def wrapped(text: str, indent: int, hanging: int = 0) -> str:
    first, rest = " " * indent, " " * (indent + hanging)
    return textwrap.fill(
        text, 97, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def function(metric: Declaration) -> str:
    predictions, parameters = PREDICTIONS[metric["inputs"]], metric["parameters"]
    main, *keywords = predictions.values()
    has_classes = metric["inputs"] != "values"
    positional = {
        "y_true": "Any",
        main: "Any = None" if keywords else "Any",
        "sample_weight": "Any = None",
    }
    positional |= (
        {"classes": "Iterable[Any] | None = None", "positive": "Any = None"} if has_classes else {}
    )
    named = {p["name"]: f"{annotation(p)} = {p['default']!r}" for p in parameters}
    named |= dict.fromkeys(keywords, "Any = None")
    about = ABOUT | {parameter["name"]: parameter["about"] for parameter in parameters}
    signature = [f"{name}: {rest}" for name, rest in positional.items()]
    signature += ["*"] * bool(named) + [f"{name}: {rest}" for name, rest in named.items()]
    gives_arrays = any({"none", "raw_values"} & set(p["words"]) for p in parameters)
    returns = "float | Any" if gives_arrays and metric["returns"] == "float" else metric["returns"]
    passed = [predictions.get(kind, "None") for kind in ("response", "prob", "logits", "score")]
    call = [
        repr(metric["name"]),
        "y_true",
        f"({', '.join(passed)})",
        "sample_weight",
        "classes, positive" if has_classes else "None, None",
        f"({', '.join(p['name'] for p in parameters)}{',' * (len(parameters) == 1)})",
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
    names = sorted(metric["name"] for metric in metrics)
    source = f"{HEADER}__all__ = {names!r}\n" + "\n".join(map(function, metrics))
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(FUNCTIONS)]
    return subprocess.run(
        command, input=source, capture_output=True, check=True, encoding="utf-8"
    ).stdout


def table() -> str:
    def code(names: list[str]) -> str:
        return ", ".join(f"`{name}`" for name in names)

    lines = [
        "| Metric | Meaning | Reads | Range | Better | Memory | Parameters | Also called |",
        "|---" * 8 + "|",
    ]
    for metric in _core.catalogue():
        cells = [
            code([metric["name"]]),
            metric["about"],
            metric["inputs"],
            "{:g} to {:g}".format(*metric["range"]),
            metric["direction"],
            metric["memory"],
            code([parameter["name"] for parameter in metric["parameters"]]),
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
