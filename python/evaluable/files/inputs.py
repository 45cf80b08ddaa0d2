"""The files of predictions, of labels and of a baseline, and how their rows are matched."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from evaluable.files.keywords import Names, column_names
from evaluable.files.sources import Source, Sources, local_paths, named_sources


@dataclass(frozen=True)
class Inputs:
    """The sources of each side. The other attributes are the keywords of `score_files`."""

    predictions: list[Source]
    labels: list[Source] | None
    baseline: list[Source] | None
    on: list[str]
    duplicates: str
    unmatched: str
    allow_empty: bool

    @property
    def sides(self) -> list[list[Source]]:
        sides = (self.predictions, self.labels, self.baseline)
        return [side for side in sides if side is not None]

    @property
    def sources(self) -> list[Source]:
        return [source for side in self.sides for source in side]

    @property
    def paths(self) -> list[str]:
        """The local files, which no output may overwrite."""
        return local_paths(self.sources)

    @property
    def asks_for_join(self) -> bool:
        has_rules = self.on or (self.duplicates, self.unmatched) != ("error", "error")
        return bool(len(self.sides) > 1 or has_rules)

    def with_each_side(self, change: Callable[[list[Source]], list[Source]]) -> Inputs:
        """Returns a copy in which `change` was applied to the sources of each side."""
        return replace(
            self,
            predictions=change(self.predictions),
            labels=None if self.labels is None else change(self.labels),
            baseline=None if self.baseline is None else change(self.baseline),
        )


def named_inputs(
    source: Sources,
    *,
    labels: Sources = None,
    baseline: Sources = None,
    on: Names = None,
    duplicates: str = "error",
    unmatched: str = "error",
    allow_duplicates: bool = False,
    allow_empty: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> Inputs:
    """Returns the sources that these keywords name, without reading them."""

    def named(given: Sources) -> list[Source]:
        return named_sources(given, allow_duplicates, storage_options)

    return Inputs(
        predictions=named(source),
        labels=None if labels is None else named(labels),
        baseline=None if baseline is None else named(baseline),
        on=[] if on is None else column_names("on", on),
        duplicates=duplicates,
        unmatched=unmatched,
        allow_empty=allow_empty,
    )
