"""Parses the values of the command's options."""

import argparse
import csv
import json
import math
import re
from contextlib import suppress
from typing import Any

from evaluable._core import catalogue
from evaluable.data.layout import KINDS
from evaluable.gates.limits import Kind, Limit
from evaluable.metrics.measure import Measure, msr

_WORDS = {"true": True, "false": False, "none": None}


def parse_names(text: str) -> list[str]:
    """Returns the names in `a,b`. A name that holds a comma is written in double quotes."""
    if not text.strip():
        raise argparse.ArgumentTypeError("expected a name")
    return next(csv.reader([text], skipinitialspace=True))


def parse_baseline_columns(text: str) -> list[str] | dict[str, list[str]]:
    """Returns the names in `a,b`, or for `prob=a,response=b` the names of each kind."""
    names = parse_names(text)
    by_kind: dict[str, list[str]] = {}
    for each in names:
        kind, _, name = each.partition("=")
        if kind not in KINDS or not name:
            return names
        by_kind.setdefault(kind, []).append(name)
    return by_kind


def parse_limits(text: str, kind: Kind) -> list[Limit]:
    """Returns the limits in text such as `roc_auc=0.8,f1=0.7`."""
    limits = []
    for each in text.split(","):
        metric, _, limit = each.rpartition("=")
        with suppress(ValueError):
            if metric and not math.isnan(float(limit)):
                limits.append(Limit(kind, metric.strip(), float(limit)))
                continue
        raise argparse.ArgumentTypeError(
            f"expected a metric and a number, such as roc_auc=0.8, not {each!r}"
        )
    return limits


def _parse_value(text: str, kind: str) -> Any:
    """Returns a metric's parameter. `/` separates list items, and `//` the rows of a matrix."""
    # A parameter that takes numbers may also take a word, such as "uniform_average".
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


def parse_storage_options(text: str) -> dict[str, Any]:
    """Returns the JSON object in `text`. An error does not repeat the text, which may be secret."""
    with suppress(ValueError, RecursionError):
        if isinstance(options := json.loads(text), dict):
            return options
    raise argparse.ArgumentTypeError("expected a JSON object, such as '{\"anon\": true}'")
