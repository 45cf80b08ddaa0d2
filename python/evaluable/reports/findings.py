"""What a gate found, in the form that every output shows."""

from typing import NamedTuple


class Finding(NamedTuple):
    """A broken limit, or the reason why a limit could not be applied.

    Attributes:
        slice: The slice's name, or `None` for all rows.
    """

    slice: str | None
    metric: str
    text: str

    def __str__(self) -> str:
        return self.text if self.slice is None else f"{self.slice}: {self.text}"


class Findings(NamedTuple):
    failures: list[Finding]
    not_judged: list[Finding]

    @property
    def outcome(self) -> str:
        return "The gate failed" if self.failures else "The gate passed"

    def slices_by_reason(self) -> dict[str, list[str]]:
        """Returns the names of the slices that were not judged, each once for each reason."""
        grouped: dict[str, dict[str, None]] = {}
        for each in self.not_judged:
            grouped.setdefault(each.text, {})[each.slice or "all rows"] = None
        return {reason: list(names) for reason, names in grouped.items()}

    def describe_not_judged(self) -> list[str]:
        by_reason = self.slices_by_reason().items()
        return [f"{name}: {reason}" for reason, names in by_reason for name in names]
