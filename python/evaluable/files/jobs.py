"""A request with its sources, and the passes over them that come before or in place of scoring."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

from evaluable._errors import RowError
from evaluable._progress import logger
from evaluable._text import counted
from evaluable.data import bins, slicing
from evaluable.data.slicing import Rule
from evaluable.files import cells
from evaluable.files.batches import errors_located_in, read_batches
from evaluable.files.filters import Matches, kept_rows
from evaluable.files.pieces import Dialect, Source
from evaluable.files.request import Request
from evaluable.files.slice_keys import ContinuousColumnError
from evaluable.files.tallies import Tally


class Job(NamedTuple):
    """A request whose columns and slicings are known, and the sources to read for it.

    Attributes:
        can_be_reread: Whether the sources can be read more than once, unlike a pipe.
    """

    request: Request
    sources: list[Source]
    threads: int
    can_be_reread: bool

    def run[T](self, work: Callable[[Job], T], saves_state: bool = False) -> T:
        """Returns `work(job)` for a copy of this job whose bins all have their edges.

        A column without a rule is taken to have few values, which costs no pass of its own. If it
        turns out to be continuous, it gets quantile bins and `work` is called again.
        """
        job = self.with_edges_found([rule for rule in self.request.rules if rule.quantiles])
        if job.request.looks_for_first_match:
            job = job.settled_by_first_match()
        while True:
            try:
                return work(job)
            except ContinuousColumnError as error:
                rule = Rule(error.args[0])
            if saves_state:
                raise slicing.unknown_values_error(rule, "other states would get other edges")
            if not job.can_be_reread:
                raise slicing.unknown_values_error(rule, "its source can be read only once")
            job = job.with_edges_found([rule])

    def _with_rules(self, changed: Mapping[Rule, Rule]) -> Job:
        slicings = [tuple(changed.get(it, it) for it in each) for each in self.request.slicings]
        return self._replace(request=self.request.with_slicings(slicings))

    def with_edges_found(self, rules: list[Rule]) -> Job:
        """Returns a copy in which these rules have edges, after a pass over their columns."""
        if not rules:
            return self
        request = self.request
        distributions = {rule.column: bins.Distribution() for rule in rules}
        # Folders may supply all the other columns, and a reader needs at least one.
        names = [*distributions, request.columns["y_true"][0]]
        names += [condition.column for condition in request.conditions]
        keys = [name for name in request.key_columns if name not in distributions]
        reading = replace(request.reading, columns=names, keys=keys)
        with closing(read_batches(self.sources, reading, self.threads)) as batches:
            for source, first_row, batch in batches:
                with (
                    errors_located_in(source, first_row),
                    kept_rows(request.conditions, batch, Matches()) as kept,
                ):
                    try:
                        for name, distribution in distributions.items():
                            if kept.rows:
                                distribution.add(cells.numbers(kept, name))
                    except RowError:
                        if not rules[0].is_bare:
                            raise
                        # Words follow the numbers, so all of them are codes.
                        distributions = {rules[0].column: bins.Distribution()}
                        break
        found = {rule: slicing.with_edges(rule, distributions[rule.column]) for rule in rules}
        return self._with_rules(
            {rule: replace(new, keeps_values=new.is_bare) for rule, new in found.items()}
        )

    def settled_by_first_match(self) -> Job:
        """Returns a copy whose request is settled by the first rows that `where` keeps."""
        request = self.request
        matches = Matches()
        with closing(read_batches(self.sources, request.reading)) as batches:
            for source, first_row, batch in batches:
                with (
                    errors_located_in(source, first_row),
                    kept_rows(request.conditions, batch, matches) as kept,
                ):
                    if kept.rows:
                        return self._replace(request=request.settled(kept))
        matches.check(request.conditions)
        return self

    def read_rows(self, take: Callable[[Request, dict[str, Any]], None]) -> tuple[Request, Tally]:
        """Calls `take(request, arguments)` for each batch, in order, with the rows `where` keeps.

        The request is settled, and `arguments` is what its method of that name returns. A
        `RowError` from `take` gets the file and the row. Call `check` with the tally afterwards.
        """
        request = self.request
        total = Tally()
        with closing(read_batches(self.sources, request.reading, self.threads)) as batches:
            for source, first_row, batch in batches:
                tally = Tally()
                with errors_located_in(source, first_row):
                    if batch.rows and request.needs_rows:
                        request = request.settled(batch)
                    with request.reading_of(batch, source, tally) as arguments:
                        if arguments:
                            take(request, arguments)
                    total.merge(tally)
        return request, total

    def check(self, tally: Tally) -> None:
        """Raises `ValueError` for an argument without effect, and logs the rows left out."""
        tally.matches.check(self.request.conditions)
        for name, default in vars(Dialect()).items():
            value = getattr(self.request.dialect, name)
            if tally.rows and value != default and name not in tally.options_used:
                raise ValueError(f"{name}={value!r} applies to none of these files; leave it out")
        for note in self.notes(tally):
            logger().warning("%s", note)

    def notes(self, tally: Tally) -> Iterator[str]:
        """Yields a sentence for each kind of row that was left out, other than by `where`."""
        if tally.skipped:
            yield f"{tally.skipped} rows with nothing in any field were left out"
        for source in self.sources:
            for side, (duplicates, unmatched) in getattr(source, "dropped", {}).items():
                for rows, reason in ((duplicates, "a repeated"), (unmatched, "an unmatched")):
                    if rows:
                        yield f"left out {counted(rows, 'row')} of the {side} with {reason} id"
