"""Checks the keywords that name columns and metrics, and makes a `Request` of them."""

from collections.abc import Iterable
from typing import Any

from evaluable._checks import listed_classes
from evaluable.data import slicing
from evaluable.data.layout import LayoutName
from evaluable.files.filters import Where, parse_where
from evaluable.files.pieces import Dialect
from evaluable.files.request import Request
from evaluable.files.states import KEYWORD_OF_ROLE
from evaluable.metrics.measure import Metrics, as_measures

type Names = str | Iterable[str] | None


def column_names(argument: str, given: str | Iterable[str]) -> list[str]:
    """Returns one name or several as a list, or raises `ValueError` unless they are distinct."""
    names = [given] if isinstance(given, str) else list(given)
    are_text = all(isinstance(name, str) for name in names)
    if not names or not are_text or len(set(names)) < len(names):
        raise ValueError(f"{argument}= needs the names of distinct columns, not {names!r}")
    return names


def new_request(
    truth: str | Iterable[str],
    *,
    response: Names = None,
    prob: Names = None,
    logits: Names = None,
    score: Names = None,
    weight: str | None = None,
    by: Names = None,
    slices: slicing.SlicesArgument | None = None,
    where: Where | None = None,
    query: str | None = None,
    metrics: Metrics | None = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    ignore: Any = None,
    layout: LayoutName | None = None,
    ci: bool = False,
    n_resamples: int | None = None,
    dialect: Dialect | None = None,
    text: Names = None,
    allow_duplicates: bool = False,
    is_comparison: bool = False,
) -> Request:
    """Returns the request for these keywords of `score_files`, without opening any file."""
    slicing.require_one_form(by, slices)
    roles = {
        "y_true": truth,
        "response": response,
        "prob": prob,
        "logits": logits,
        "score": score,
        "sample_weight": weight,
        "by": by,
        "query": query,
    }
    columns = {
        role: column_names(KEYWORD_OF_ROLE.get(role, role), names)
        for role, names in roles.items()
        if names is not None
    }
    measures = None if metrics is None else as_measures(metrics)
    if measures == []:
        raise ValueError("metrics= names no metric; leave it out to get the default metrics")
    request = Request(
        columns=columns,
        measures=measures,
        classes=listed_classes(classes),
        positive=positive,
        dialect=dialect or Dialect(),
        ci=ci,
        n_resamples=n_resamples,
        text=frozenset(() if text is None else column_names("text", text)),
        allow_duplicates=allow_duplicates,
        is_comparison=is_comparison,
        ignore=ignore,
        layout=layout,
        slices=None if slices is None else slicing.listed_slicings(slices),
        conditions=parse_where(where),
    )
    request.new_stream(0)  # Refuses bad metrics.
    request.require_all_used()
    return request
