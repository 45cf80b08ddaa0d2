"""One limit of a gate, and the check that it points the right way."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Literal, NamedTuple

type Kind = Literal["under", "over", "regression"]

INTERVAL_SUFFIXES = ("_lower", "_upper")
# Lower is better for these results, whatever the metric.
_UNCERTAINTY_SUFFIXES = ("_error_bound", "_skipped")


class Limit(NamedTuple):
    """A limit on one result.

    Attributes:
        kind: The word after `fail_` in the keyword that set it.
        key: The result's name, such as `f1`, `f1_lower` or `f1:threshold=0.3`.
        value: The worst score that passes, or for a regression the largest loss that does.
    """

    kind: Kind
    key: str
    value: float

    @property
    def suffix(self) -> str:
        """The end of the key that follows the metric, such as `_lower`, or empty."""
        suffixes = INTERVAL_SUFFIXES + _UNCERTAINTY_SUFFIXES
        return next((each for each in suffixes if self.key.endswith(each)), "")

    @property
    def metric(self) -> str:
        return self.key.removesuffix(self.suffix)

    def require_sense(self, minimize: bool | None) -> None:
        """Raises `ValueError` if the limit would pass the worse models of such a metric."""
        if self.kind == "regression":
            if not 0 <= self.value < math.inf:
                raise ValueError(
                    f"fail_regression= takes the loss that is still allowed, such as 0.01, and "
                    f"not {self.value!r}"
                )
            if minimize is None:
                raise ValueError(
                    f"neither higher nor lower is better for {self.key}, so it cannot regress; "
                    "use fail_under= or fail_over="
                )
            return
        minimize = True if self.suffix in _UNCERTAINTY_SUFFIXES else minimize
        if minimize == (self.kind == "under"):
            better, other = ("lower", "over") if minimize else ("higher", "under")
            raise ValueError(
                f"{better} is better for {self.key}, so fail_{self.kind}= would pass the worse "
                f"models; use fail_{other}="
            )

    def breach(self, score: float) -> str | None:
        """Returns how a defined score breaks a floor or a ceiling, or `None` if it does not."""
        if score >= self.value if self.kind == "under" else score <= self.value:
            return None
        # A short form will do, unless it would look as if the score met the limit.
        short = float(f"{score:.4g}")
        shown = short if (short - self.value) * (score - self.value) > 0 else score
        side = "below" if self.kind == "under" else "above"
        return f"{self.key} is {shown!r}, {side} {self.value!r}"


def limits_of(kind: Kind, given: Mapping[str, float] | None) -> list[Limit]:
    """Returns the limits of a keyword such as `fail_under={"roc_auc": 0.8}`."""
    if given is None:
        return []
    if not isinstance(given, Mapping) or not all(
        isinstance(value, Real) and not math.isnan(value) for value in given.values()
    ):
        raise TypeError(f"fail_{kind}= takes a number for each metric, as in {{'roc_auc': 0.8}}")
    return [Limit(kind, key, float(value)) for key, value in given.items()]
