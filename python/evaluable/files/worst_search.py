"""Searches the columns of files for the worst slices. It holds those columns in memory."""

from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from evaluable._checks import whole_number
from evaluable.data import keys
from evaluable.data.candidates import has_many_values, require_small_search, searched_key
from evaluable.data.slicing import Rule
from evaluable.files import cells, numeric, slice_keys
from evaluable.files.batches import errors_located_in, read_batches
from evaluable.files.filters import Matches, kept_rows
from evaluable.files.jobs import Job
from evaluable.files.outputs import with_declared_text
from evaluable.files.pieces import Batch, Dialect
from evaluable.files.request import Request
from evaluable.files.spellings import SpellingsByColumn
from evaluable.inference.worst import Predictions, Search, worst_slices

if TYPE_CHECKING:
    import pandas


_DEFAULT_MIN_ROWS = 100


class Wanted(NamedTuple):
    """The checked keywords `min_rows` and `worst`."""

    min_rows: int
    top: int


class _Rows(NamedTuple):
    """The rows that `where` keeps.

    Attributes:
        request: The settled request, without slicings.
        arguments: All the rows, as keywords of `Accumulator.update`.
        batches: The searched columns of each batch, as the files hold them.
    """

    request: Request
    arguments: dict[str, Any]
    batches: list[Batch]


class SearchedRows(NamedTuple):
    """The rows as in `_Rows`, with the keys of the columns that can be searched."""

    request: Request
    arguments: dict[str, Any]
    by: keys.Keys


def checked_wanted(request: Request, worst: int | None, min_rows: int | None) -> Wanted:
    """Returns what to search for, after the checks that need no rows."""
    if worst is None:
        raise ValueError("min_rows= is for the search for the worst slices, so it needs worst=")
    wanted = Wanted(
        _DEFAULT_MIN_ROWS if min_rows is None else min_rows, whole_number(worst, "worst")
    )
    if request.measures:
        Search(request.measures[0], *wanted)
    if any(measure.id == "worst" for measure in request.measures or ()):
        raise ValueError("with worst=, no metric may be called 'worst'; give it another id")
    return wanted


def searched_rules(job: Job, ids: list[str]) -> list[Rule]:
    """Returns the rules of the slicings, or else one for each unused column that all sources have.

    `ids` are the columns of a join. Raises `ValueError` if there are too many columns.
    """
    request = job.request
    rules = request.rules
    if not rules:
        used = [*request.reading.columns, *ids]
        listed = []
        for source in job.sources:
            with errors_located_in(source):
                listed.append(source.column_names(used, request.dialect))
        # A column that `where` compares may still vary among the rows that it keeps.
        scored = {*ids, *(name for names in request.columns.values() for name in names)}
        scored.update(request.baseline.values())
        common = set(listed[0]).intersection(*listed) - scored
        rules = [Rule(name) for name in dict.fromkeys(listed[0]) if name in common]
    require_small_search(len(rules), 0, "slices")
    return rules


def _joined(parts: dict[str, list[Any]]) -> dict[str, Any]:
    return {role: keys.concatenated_column(each, role) for role, each in parts.items()}


def _read(job: Job, names: list[str]) -> _Rows:
    columns = {role: each for role, each in job.request.columns.items() if role != "by"}
    request = replace(job.request, columns=columns, slices=None, slicings=[])
    reading = job.request.reading
    # As keys, the added columns have no say in how the numbers of the others are read.
    added = [name for name in names if name not in reading.columns]
    reading = replace(reading, columns=[*reading.columns, *added], keys=[*reading.keys, *added])
    spellings = SpellingsByColumn()
    parts = defaultdict(list)
    of_baseline = defaultdict(list)
    searched = []
    with closing(read_batches(job.sources, reading, job.threads)) as batches:
        for source, first_row, batch in batches:
            with (
                errors_located_in(source, first_row),
                kept_rows(request.conditions, batch, Matches()) as kept,
            ):
                if not kept.rows:
                    continue
                if request.needs_rows:
                    request = request.settled(kept)
                given = request.arguments(kept, spellings)
                for kind, column in given.pop("baseline", {}).items():
                    of_baseline[kind].append(column)
                for role, column in given.items():
                    parts[role].append(column)
                searched.append(kept._replace(columns={name: kept.columns[name] for name in names}))
    arguments = _joined(parts)
    if of_baseline:
        arguments["baseline"] = _joined(of_baseline)
    return _Rows(request, arguments, searched)


def _key_of_values(rule: Rule, batches: list[Batch]) -> keys.Key:
    """Returns a key for each value of a column, as `slices=` would read it."""
    spellings = SpellingsByColumn()
    parts = [keys.Keys([slice_keys.key_of(rule, batch, spellings)]) for batch in batches]
    by = keys.concatenated(parts)
    ((_, kind),), _ = with_declared_text(by.fields, [[]], spellings)
    return by[0]._replace(kind=kind)


def _with_own_decimal_mark(name: str, batches: list[Batch]) -> list[Batch]:
    """Returns the batches with a decimal comma if this column shows one, as the others may not."""
    texts = [batch.columns[name] for batch in batches[:1] if name in batch.untyped]
    if numeric.decimal_mark([each.cast(pa.string()) for each in texts], Dialect()) == ".":
        return batches
    return [batch._replace(dialect=replace(batch.dialect, decimal=",")) for batch in batches]


def _key(rule: Rule, batches: list[Batch]) -> keys.Key | None:
    """Returns the keys by which a column is searched, as `searched_key` does."""
    name = rule.column
    batches = _with_own_decimal_mark(name, batches) if rule.is_bare else batches

    def whole(read: Any) -> Any:
        return np.concatenate([read(batch, name) for batch in batches])

    if rule.reads_numbers or rule.period:
        return searched_key(rule, whole(cells.times if rule.period else cells.numbers))
    first = batches[0]
    is_coded = pa.types.is_dictionary(first.columns[name].type) and name not in first.untyped
    if rule.is_bare and not (is_coded or first.is_typed_text(name)):
        with suppress(ValueError):
            if has_many_values(numbers := whole(cells.numbers)):
                return searched_key(rule, numbers)
            return _key_of_values(rule, batches)
    if rule.is_bare:
        with suppress(ValueError):
            return searched_key(rule, whole(cells.times))
    return _key_of_values(rule, batches)


def searched_rows(job: Job, rules: list[Rule], scored_rows: int) -> SearchedRows:
    """Reads the job's sources again, with the columns of these rules."""
    if not scored_rows:
        raise ValueError("there are no rows to score")
    require_small_search(len(rules), scored_rows, "slices")
    request, arguments, batches = _read(job, list(dict.fromkeys(rule.column for rule in rules)))
    by = keys.Keys()
    for rule in rules:
        # A column of lists, say, is left out. A named column has been read once without an error.
        with suppress(ValueError, pa.ArrowException):
            if (key := _key(rule, batches)) is not None:
                by.append(key)
    return SearchedRows(request, arguments, by)


def worst_of(job: Job, rules: list[Rule], wanted: Wanted, scored_rows: int) -> "pandas.DataFrame":
    """Returns the worst slices of the job's rows by its first metric."""
    request, arguments, by = searched_rows(job, rules, scored_rows)
    assert request.measures
    measure = request.measures[0]
    search = Search(measure, *wanted)
    rows = len(arguments["y_true"])
    groups = None
    if "query" in arguments:
        groups, _ = keys.Keys([keys.Key("query", "", arguments.pop("query"))]).numbered()
    request = replace(request, measures=[measure], ci=True, n_resamples=None)
    predictions = Predictions(partial(request.new_stream, 0), arguments, groups)
    return worst_slices(search, predictions, by, rows).frame(measure.id)
