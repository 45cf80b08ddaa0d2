"""Fits a request to its files: patterns, the rules of slicings, and the join."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from evaluable._checks import one_of
from evaluable.data import slicing
from evaluable.data.layout import KINDS
from evaluable.files import baselines
from evaluable.files.batches import errors_located_in
from evaluable.files.columns import expand_patterns, is_pattern
from evaluable.files.inputs import Inputs
from evaluable.files.jobs import Job
from evaluable.files.keywords import column_names
from evaluable.files.request import Request
from evaluable.files.sources import (
    Source,
    require_no_copies,
    text_partition_columns,
    with_patterns_expanded,
    without_empty,
)
from evaluable.files.states import KEYWORD_OF_ROLE


def rereadable(source: Source, copies: ExitStack) -> Source:
    """Returns the source, or for a pipe a temporary copy that lasts until `copies` closes."""
    with errors_located_in(source):
        return source.rereadable(copies)


def _with_patterns_expanded(request: Request, inputs: Inputs) -> Request:
    """Returns the request with the columns that its patterns match.

    If there are files of labels, only the patterns of predictions are looked up in the others.
    """
    groups = [(list(request.columns), inputs.predictions)]
    if inputs.labels is not None:
        others = [role for role in request.columns if role not in KINDS]
        groups = [(request.kinds, inputs.predictions), (others, inputs.labels)]
    columns = dict(request.columns)
    for roles, sources in groups:
        keywords = {KEYWORD_OF_ROLE.get(role, role): role for role in roles}
        given = {keyword: columns[role] for keyword, role in keywords.items()}
        for keyword, names in with_patterns_expanded(given, sources, request.dialect).items():
            if keyword in ("weight", "query") and len(names) > 1:
                raise ValueError(f"{keyword}= needs one column, not {names!r}")
            columns[keywords[keyword]] = column_names(keyword, names)
    return replace(request, columns=columns)


def _names_with_rules(request: Request) -> list[str]:
    """Returns the names to slice by that have a rule, unless a column has that very name."""
    names = [name for crossed in request.slice_names for name in crossed]
    return [name for name in names if slicing.without_rule(name) != name]


def _with_slicings(request: Request, inputs: Inputs) -> Request:
    """Returns the request with its slicings parsed."""
    known: list[str] = []
    if with_rules := _names_with_rules(request):
        scored = [name for name in request.reading.columns if name not in with_rules]
        expected = [*scored, *inputs.on, *map(slicing.without_rule, with_rules)]
        for source in (side[0] for side in inputs.sides if side):
            with errors_located_in(source):
                known += source.column_names(expected, request.dialect)
    if not request.slice_names:
        return request
    return request.with_slicings(slicing.parse_slices(request.slice_names, known))


def _with_text_columns(request: Request, inputs: Inputs) -> Request:
    """Returns the request with `text=` expanded and checked, and with what folders need."""
    allowed = [*request.label_columns, *request.key_columns, *inputs.on]
    text = expand_patterns(sorted(request.text), allowed)
    for name in text:
        one_of(name, allowed, "column of labels or keys")
    return replace(request, text=frozenset(text) | text_partition_columns(inputs.sources))


def _with_baseline(request: Request, inputs: Inputs, names: list[str] | None) -> Request:
    """Returns the request with the baseline's column, among those read, for each of the model's."""
    if not request.is_comparison:
        return request
    baselines.require_two_models(request, inputs, names)
    own = request.prediction_columns
    if inputs.baseline is not None or names is None:
        from evaluable.files.joining import baseline_column

        names = list(map(baseline_column, own))
    return replace(request, baseline=dict(zip(own, names, strict=True)))


def _require_no_copies(request: Request, inputs: Inputs, of_baseline: list[str] | None) -> None:
    for side in inputs.sides:
        reading = request.reading
        if inputs.asks_for_join:
            own = request.columns["y_true"] if side is inputs.labels else request.prediction_columns
            if side is inputs.baseline:
                own = of_baseline or own
            reading = replace(reading, columns=inputs.on or own)
        require_no_copies(side, reading)


def _keeps_rows(request: Request) -> bool:
    """Returns whether the metrics keep every row in memory, as an exact ROC AUC does."""
    from evaluable.results.averaging import ranks_rows

    measures = request.measures or ()
    return any(ranks_rows(each) and not each.params.get("max_error") for each in measures)


def _joined(
    request: Request, inputs: Inputs, of_baseline: list[str] | None, threads: int, keeps_rows: bool
) -> Source:
    from evaluable.files.joining import joined

    return joined(
        inputs.predictions,
        labels=inputs.labels,
        baseline=inputs.baseline,
        on=inputs.on,
        duplicates=inputs.duplicates,
        unmatched=inputs.unmatched,
        prediction_columns=request.prediction_columns,
        truth_columns=request.columns["y_true"],
        weight_column=request.columns.get("sample_weight", [None])[0],
        baseline_columns=of_baseline if inputs.baseline else None,
        text=request.text,
        classes=request.classes,
        keeps_rows=keeps_rows or _keeps_rows(request),
        threads=threads,
    )


@contextmanager
def prepared(
    request: Request,
    inputs: Inputs,
    threads: int,
    *,
    baseline_columns: baselines.BaselineColumns = None,
    keeps_rows: bool = False,
    for_workers: bool = False,
    reads_twice: bool = False,
) -> Iterator[Job]:
    """Gives the job of reading these inputs. Copies of pipes last until the context ends.

    Args:
        request: The result of `new_request`.
        inputs: The result of `named_inputs`.
        threads: How many threads read the files.
        baseline_columns: The baseline's columns, unless they are named as the model's are.
        keeps_rows: Whether the caller keeps all rows in memory, so that a join may do so too.
        for_workers: Whether other processes will read the files.
        reads_twice: Whether the caller will read the sources more than once.
    """
    inputs = inputs.with_each_side(lambda side: without_empty(side, inputs.allow_empty))
    if for_workers and inputs.asks_for_join:
        raise ValueError("workers cannot join files, as labels= asks; leave out backend=")
    named = [name for names in request.columns.values() for name in names]
    has_patterns = any(map(is_pattern, named))
    # A pattern among the baseline's columns is looked up in the files too.
    reads_twice |= baseline_columns is not None
    reads_twice |= has_patterns or bool(_names_with_rules(request)) or request.looks_for_first_match
    with ExitStack() as copies:
        if reads_twice and for_workers:
            inputs = inputs.with_each_side(lambda side: [each.for_workers() for each in side])
        elif reads_twice:
            inputs = inputs.with_each_side(lambda side: [rereadable(it, copies) for it in side])
        if has_patterns:
            request = _with_patterns_expanded(request, inputs)
        request = _with_text_columns(_with_slicings(request, inputs), inputs)
        names = None
        if baseline_columns is not None:
            names = baselines.paired_columns(baseline_columns, request, inputs, has_patterns)
        request = _with_baseline(request, inputs, names)
        if not request.allow_duplicates:
            _require_no_copies(request, inputs, names)
        sources = inputs.predictions
        if inputs.asks_for_join:
            sources = [_joined(request, inputs, names, threads, keeps_rows)]
        can_be_reread = all(source.can_be_reread for source in inputs.sources)
        yield Job(request, sources, threads, can_be_reread)
