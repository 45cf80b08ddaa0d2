"""`gate`: decides whether scores, or a comparison of two models, pass some limits."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from evaluable._checks import whole_number
from evaluable.gates import checks
from evaluable.gates.limits import Limit, limits_of
from evaluable.metrics.measure import msr
from evaluable.reports.findings import Findings
from evaluable.reports.html_report import HtmlReport
from evaluable.storage.files import PathLike

if TYPE_CHECKING:
    import pandas

DEFAULT_MIN_ROWS = 100
_MOST_LINES_SHOWN = 20

type Results = pandas.DataFrame | Mapping[str, Any]


class GateResult:
    """What `gate` returns. It is true if the gate passed, so `assert ev.gate(...)` works.

    Attributes:
        results: The scores or the comparison that were checked.

    Example:
        >>> import evaluable as ev
        >>> result = ev.gate({"roc_auc": 0.75}, fail_under={"roc_auc": 0.8})
        >>> result.passed, result.failures
        (False, ['roc_auc is 0.75, below 0.8'])
    """

    def __init__(self, results: Results, findings: Findings | None) -> None:
        self.results = results
        self._findings = findings

    @property
    def passed(self) -> bool:
        """Whether no limit was broken."""
        return not self.failures

    @property
    def failures(self) -> list[str]:
        """A sentence for each limit that was broken, which names the slice."""
        return [str(each) for each in self._findings.failures] if self._findings else []

    @property
    def not_judged(self) -> list[str]:
        """A sentence for each slice that a limit could not be applied to, with the reason."""
        return self._findings.describe_not_judged() if self._findings else []

    def to_markdown(self) -> str:
        """Writes the outcome and the scores for a pull request, in under 65,000 characters.

        Returns:
            GitHub-flavoured Markdown, in which the names of slices stay plain text.

        Example:
            >>> import evaluable as ev
            >>> result = ev.gate({"roc_auc": 0.85}, fail_under={"roc_auc": 0.8})
            >>> print(result.to_markdown())
            ### The gate passed
            <BLANKLINE>
            | Metric | Score |
            |---|---|
            | `roc_auc` | 0.850 |
        """
        from evaluable.reports import markdown

        if isinstance(self.results, Mapping):
            return markdown.of_scores(self.results, self._findings)
        return markdown.of_comparison(self.results, self._findings)

    def report(self, path: PathLike | None = None, title: str = "Comparison") -> HtmlReport:
        """Builds the HTML page of a comparison, whose verdict opens with the gate's outcome.

        Args:
            path: Where to write the page, if anywhere. It replaces only an earlier report.
            title: The heading of the page.

        Returns:
            The report.

        Raises:
            TypeError: The gate checked one model's scores. `score_files` takes `report=` for those.
            ValueError: The path holds another kind of file.

        Example:
            >>> import evaluable as ev
            >>> import pandas as pd
            >>> frame = pd.DataFrame({"y": [1, 2, 3], "new": [1, 2, 4], "old": [2, 4, 4]})
            >>> table = ev.compare_files(frame, "old", truth="y", response="new", metrics="mae")
            >>> ev.gate(table, fail_regression={"mae": 0.1}).report().verdict.splitlines()[0]
            'The gate passed.'
        """
        from evaluable.reports.comparison_page import report_of_comparison

        if isinstance(self.results, Mapping):
            raise TypeError("this report is of a comparison; for one model, pass report= instead")
        return report_of_comparison(self.results, self._findings, path, title)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = [f"failed: {each}" for each in self.failures]
        lines += [f"not judged: {each}" for each in self.not_judged]
        if (hidden := len(lines) - _MOST_LINES_SHOWN) > 0:
            lines[_MOST_LINES_SHOWN:] = [f"and {hidden:,} more; see .failures and .not_judged"]
        return "\n".join([f"<The gate {'passed' if self.passed else 'failed'}>", *lines])


def require_use_for(each_slice: bool, limits: Sequence[Limit]) -> None:
    """Raises `ValueError` if `each_slice` is set and no limit would be affected."""
    if each_slice and all(limit.kind == "regression" for limit in limits):
        raise ValueError("each_slice=True is for fail_under= and fail_over=; leave it out")


def apply_limits(
    results: Results, limits: Sequence[Limit], each_slice: bool, min_rows: int | None
) -> GateResult:
    """Returns the outcome of limits whose direction has been checked. There may be none."""
    if not limits:
        return GateResult(results, None)
    if min_rows is not None:
        min_rows = whole_number(min_rows, "min_rows", 1, 2**63)
    if isinstance(results, Mapping):
        findings = checks.check_scores(results, limits, each_slice, min_rows or DEFAULT_MIN_ROWS)
        return GateResult(results, findings)
    from evaluable.reports.comparisons import Comparison

    comparison = Comparison(results)
    if min_rows not in (None, comparison.min_rows):
        raise ValueError("a comparison has its own min_rows=; pass it to compare_files instead")
    findings = checks.check_comparison(comparison, limits, each_slice, comparison.min_rows)
    return GateResult(results, findings)


def _direction(results: Results, limit: Limit) -> bool | None:
    """Returns whether lower is better for the limit's metric, if that is known."""
    if not isinstance(results, Mapping):
        from evaluable.reports.comparisons import Comparison

        return Comparison(results).measure(limit.key).minimize
    with suppress(ValueError, TypeError):
        return msr(limit.metric).minimize
    return None


def gate(
    results: Results,
    *,
    fail_regression: Mapping[str, float] | None = None,
    fail_under: Mapping[str, float] | None = None,
    fail_over: Mapping[str, float] | None = None,
    each_slice: bool = False,
    min_rows: int | None = None,
) -> GateResult:
    """Checks scores, or a comparison of two models, against limits, as the command's gates do.

    Args:
        results: The table from `compare_files`, or a dict of scores, such as `score_files`,
            `Evaluator.evaluate` and `aggregate` return.
        fail_regression: The margin of each metric. The gate fails where all rows, or a slice, are
            worse than the baseline by more than the margin and by more than noise.
        fail_under: The lowest score that passes, for each metric. An undefined score fails.
        fail_over: The highest score that passes, likewise.
        each_slice: Whether `fail_under` and `fail_over` hold in each slice too.
        min_rows: For a dict of scores: smaller slices are listed as not judged. It defaults to
            100. A comparison keeps the value that `compare_files` was given.

    Returns:
        The outcome, which is true if the gate passed.

    Raises:
        ValueError: No limit is given, a metric is not among the results, or a limit would pass
            the worse models, as a floor on a loss would.

    Example:
        >>> import evaluable as ev
        >>> scores = {"roc_auc": 0.83, "log_loss": 0.61}
        >>> ev.gate(scores, fail_under={"roc_auc": 0.8}, fail_over={"log_loss": 0.5})
        <The gate failed>
        failed: log_loss is 0.61, above 0.5
    """
    limits = [
        *limits_of("regression", fail_regression),
        *limits_of("under", fail_under),
        *limits_of("over", fail_over),
    ]
    if not limits:
        raise ValueError("a gate needs a limit: pass fail_regression=, fail_under= or fail_over=")
    require_use_for(each_slice, limits)
    for limit in limits:
        limit.require_sense(_direction(results, limit))
    return apply_limits(results, limits, each_slice, min_rows)
