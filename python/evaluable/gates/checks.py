"""Applies the limits of a gate to scores, or to a comparison of two models."""

import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

from evaluable._checks import one_of
from evaluable.gates.limits import Limit
from evaluable.metrics.slices import slice_names
from evaluable.reports.findings import Finding, Findings

if TYPE_CHECKING:
    import pandas

    from evaluable.reports.comparisons import Comparison


def _number(values: Mapping[str, Any], key: str) -> float:
    value = values[one_of(key, values, "metric")]
    if not isinstance(value, Real):
        raise ValueError(f"{key} is not one number, so it cannot be a gate")
    return float(value)


def _check_all_rows(limit: Limit, score: float, findings: Findings) -> None:
    """An undefined score on all rows fails, since nothing shows that the model is good."""
    problem = f"{limit.key} is undefined" if math.isnan(score) else limit.breach(score)
    if problem:
        findings.failures.append(Finding(None, limit.key, problem))


def _check_slice(
    limit: Limit, name: str, rows: int, score: float, min_rows: int, findings: Findings
) -> None:
    if rows < min_rows:
        findings.not_judged.append(Finding(name, limit.key, f"it has fewer than {min_rows:,} rows"))
    elif math.isnan(score):
        findings.not_judged.append(Finding(name, limit.key, f"{limit.key} is undefined"))
    elif problem := limit.breach(score):
        findings.failures.append(Finding(name, limit.key, problem))


def _rows_of(slices: "pandas.DataFrame") -> Iterator[tuple[str, Mapping[Any, Any]]]:
    return zip(slice_names(slices), slices.to_dict("records"), strict=True)


def check_scores(
    scores: Mapping[str, Any], limits: Sequence[Limit], each_slice: bool, min_rows: int
) -> Findings:
    """Returns what the limits find in the scores of one model."""
    findings = Findings([], [])
    if each_slice and "slices" not in scores:
        raise ValueError("each_slice=True needs scores with slices; compute them with slices=")
    for limit in limits:
        if limit.kind == "regression":
            raise ValueError("fail_regression= needs two models; pass what compare_files returns")
        _check_all_rows(limit, _number(scores, limit.key), findings)
        for name, row in _rows_of(scores["slices"]) if each_slice else ():
            _check_slice(limit, name, row["rows"], _number(row, limit.key), min_rows, findings)
    return findings


def _check_regression(
    comparison: "Comparison", limit: Limit, level: float, findings: Findings
) -> None:
    if limit.key in comparison.without_intervals:
        raise ValueError(
            f"{limit.key} has no interval, so a regression cannot be told from noise; use another "
            "metric, or fail_under= or fail_over="
        )
    for row in comparison.rows_of(limit.key):
        is_beyond_margin = row.loss > limit.value
        is_small = row.slice is not None and row.rows < comparison.min_rows
        if is_beyond_margin and comparison.has_blown_up(row) and not row.p_adjusted < level:
            problem = f"{limit.key} is {row.scores_as_text()}, which is many times the loss"
            findings.failures.append(Finding(row.slice, limit.key, problem))
        elif not math.isnan(row.p_adjusted):
            if is_beyond_margin and row.p_adjusted < level:
                findings.failures.append(Finding(row.slice, limit.key, row.describe_loss()))
        elif is_small:
            findings.not_judged.append(Finding(row.slice, limit.key, row.reason))
        elif math.isfinite(row.baseline) and not math.isfinite(row.model) and not row.loss < 0:
            # No test is needed to see that a model which cannot be scored is worse.
            problem = f"{limit.key} is {row.scores_as_text()} ({row.reason})"
            findings.failures.append(Finding(row.slice, limit.key, problem))
        elif row.slice is None and (is_beyond_margin or math.isnan(row.loss)):
            problem = f"{limit.key} is {row.scores_as_text()}, with no test: {row.reason}"
            findings.failures.append(Finding(None, limit.key, problem))
        else:
            findings.not_judged.append(Finding(row.slice, limit.key, row.reason))


def check_comparison(
    comparison: "Comparison", limits: Sequence[Limit], each_slice: bool, min_rows: int
) -> Findings:
    """Returns what the limits find in a comparison. Floors and ceilings apply to its model."""
    findings = Findings([], [])
    # Only a loss can fail, which takes half of a two-sided level. So two metrics fit within the
    # level, and more must share it.
    regressions = sum(limit.kind == "regression" for limit in limits)
    level = (1 - comparison.confidence) / max(regressions / 2, 1)
    for limit in limits:
        one_of(limit.key, comparison.measures, "metric")
        if limit.kind == "regression":
            _check_regression(comparison, limit, level, findings)
            continue
        if not each_slice and all(row.slice for row in comparison.rows_of(limit.key)):
            raise ValueError("the table lacks the slice 'all'; keep it, or pass each_slice=True")
        for row in comparison.rows_of(limit.key):
            if row.slice is None:
                _check_all_rows(limit, row.model, findings)
            elif each_slice:
                _check_slice(limit, row.slice, row.rows, row.model, min_rows, findings)
    return findings
