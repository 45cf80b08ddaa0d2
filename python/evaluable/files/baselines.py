"""Decides whether `baseline=` names files or columns, and pairs its columns with the model's."""

import glob
import os
from collections.abc import Mapping
from typing import Any

from evaluable._checks import one_of
from evaluable.files import class_columns
from evaluable.files.batches import errors_located_in
from evaluable.files.columns import expand_patterns, is_pattern
from evaluable.files.inputs import Inputs
from evaluable.files.keywords import Names, column_names
from evaluable.files.paths import STANDARD_INPUT
from evaluable.files.request import Request
from evaluable.files.sources import Source, with_patterns_expanded
from evaluable.files.urls import is_url

type BaselineColumns = Names | Mapping[str, Names]


def _names_files(text: str) -> bool:
    path = os.path.expanduser(text)
    is_special = text == STANDARD_INPUT or is_url(text)
    return is_special or os.path.exists(path) or bool(glob.glob(path, recursive=True))


def names_columns(baseline: str, request: Request, source: Source) -> bool:
    """Returns whether the text names columns of the model's rereadable source, and not files.

    Raises:
        ValueError: If it names both, or neither.
    """
    expected = [name for name in request.prediction_columns if not is_pattern(name)]
    with errors_located_in(source):
        columns = source.column_names(expected or request.columns["y_true"], request.dialect)
    try:
        is_column = set(expand_patterns([baseline], columns)) <= set(columns)
    except ValueError:
        is_column = False
    is_path = _names_files(baseline)
    if is_column and is_path:
        raise ValueError(
            f"the baseline {baseline!r} is both a path and a column; write './{baseline}' for the "
            "path, or name the column in baseline_columns= instead"
        )
    if not (is_column or is_path or os.sep in baseline):
        one_of(baseline, columns, "file or column for the baseline:")
    return is_column


def _by_kind(given: BaselineColumns, kinds: list[str]) -> dict[str, list[str]]:
    by_kind: Mapping[str, Any] = given if isinstance(given, Mapping) else {kinds[0]: given}
    if set(by_kind) != set(kinds):
        raise ValueError(
            f"the model has predictions of the kinds {kinds}, so baseline_columns= must name the "
            "baseline's columns by kind, in a dict"
        )
    return {kind: column_names("baseline_columns", by_kind[kind]) for kind in kinds}


def paired_columns(
    given: BaselineColumns, request: Request, inputs: Inputs, has_patterns: bool
) -> list[str]:
    """Returns the baseline's column for each of `request.prediction_columns`.

    Columns for several classes pair by the class in their names. Otherwise they pair by position,
    which must be the user's order and not a pattern's. `has_patterns` is about the model's columns.
    """
    names = _by_kind(given, request.kinds)
    if any(is_pattern(name) for each in names.values() for name in each):
        has_patterns = True
        sources = inputs.baseline or inputs.predictions
        names = with_patterns_expanded(names, sources, request.dialect)
    pairs: dict[str, str] = {}
    for kind, theirs in names.items():
        own = request.columns[kind]
        if len(theirs) != len(own):
            raise ValueError(f"the baseline needs a column for each of {own}, but it has {theirs}")
        if len(own) > 1 and has_patterns and not class_columns.name_same_labels(own, theirs):
            raise ValueError(
                f"the names do not show which of the baseline's {theirs} goes with which of {own}; "
                "list the columns of both models, without patterns, in one order of classes"
            )
        in_order = class_columns.in_order_of_truth(own, theirs) if len(own) > 1 else theirs
        pairs |= zip(own, in_order, strict=True)
    return [pairs[name] for name in request.prediction_columns]


def require_two_models(request: Request, inputs: Inputs, columns: list[str] | None) -> None:
    """Raises `ValueError` if both sides are the same columns of the same files."""

    def paths(sources: list[Source]) -> set[str]:
        return {os.path.realpath(each.name) for each in sources if os.path.isfile(each.name)}

    if columns not in (None, request.prediction_columns):
        return
    if inputs.baseline is None or paths(inputs.predictions) & paths(inputs.baseline):
        raise ValueError("this would compare the model with itself; check baseline=")
