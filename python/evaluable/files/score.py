"""The entry points for files: `score_files` and `merge_states`."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from evaluable import _core
from evaluable._checks import checked_seed, listed_classes, one_of
from evaluable._progress import Progress
from evaluable.data.layout import LayoutName
from evaluable.files import local_scoring, states
from evaluable.files.batches import errors_located_in
from evaluable.files.columns import expand_patterns, is_pattern
from evaluable.files.outputs import Outputs, checked_outputs, finish
from evaluable.files.paths import Paths, expand_paths
from evaluable.files.pieces import Dialect
from evaluable.files.request import Request
from evaluable.files.sources import (
    Source,
    Sources,
    local_paths,
    named_sources,
    require_no_copies,
    text_partition_columns,
    with_patterns_expanded,
    without_empty,
)
from evaluable.metrics.measure import BuiltInMeasure, Metrics, as_measures
from evaluable.storage.files import PathLike

type Names = str | Iterable[str] | None


def _column_names(argument: str, given: str | Iterable[str]) -> list[str]:
    names = [given] if isinstance(given, str) else list(given)
    are_text = all(isinstance(name, str) for name in names)
    if not names or not are_text or len(set(names)) < len(names):
        raise ValueError(f"{argument}= needs the names of distinct columns, not {names!r}")
    return names


def _rereadable(source: Source, copies: ExitStack) -> Source:
    with errors_located_in(source):
        return source.rereadable(copies)


def _with_patterns_expanded(request: Request, sources: list[Source]) -> Request:
    """Returns the request with the columns that its patterns match in the sources."""
    keywords = {states.KEYWORD_OF_ROLE.get(role, role): role for role in request.columns}
    given = {keyword: request.columns[role] for keyword, role in keywords.items()}
    expanded = with_patterns_expanded(given, sources, request.dialect)
    columns = {
        role: _column_names(keyword, expanded[keyword]) for keyword, role in keywords.items()
    }
    for keyword in ("weight", "query"):
        if len(expanded.get(keyword, ())) > 1:
            raise ValueError(f"{keyword}= needs one column, not {expanded[keyword]!r}")
    request = replace(request, columns=columns)
    text = expand_patterns(request.text, [*request.label_columns, *request.key_columns])
    return replace(request, text=frozenset(text))


def _require_text_used(request: Request) -> None:
    """Raises `ValueError` if `text=` names a column that holds neither labels nor keys."""
    for name in sorted(request.text):
        one_of(name, [*request.label_columns, *request.key_columns], "column of labels or keys")


def _shards_in(state: str | None) -> dict[str, str]:
    """Returns the names of the files in an existing saved state, by digest."""
    if state and os.path.isfile(state) and os.path.getsize(state):
        return states.load(state).shards.by_bytes
    return {}


def _require_no_shard_lost(state: str | None, sources: list[Source]) -> None:
    """Raises `ValueError` if overwriting the state would drop a file that it holds.

    A file is not dropped if it is scored again, under the same name or with the same bytes.
    """
    if not (old := _shards_in(state)):
        return
    digests = {source.digest() for source in sources if source.size}
    names = Counter(os.path.realpath(name) for digest, name in old.items() if digest not in digests)
    if lost := names - Counter(os.path.realpath(source.name) for source in sources):
        raise ValueError(
            f"{state} has shards that would be lost, such as {os.path.basename(min(lost))}; save "
            "under another name and merge the two, or remove it"
        )


def _require_dialect_used(dialect: Dialect, scored: states.Scored) -> None:
    """Raises `ValueError` for an option for text files that affected none of the files."""
    for name, default in vars(Dialect()).items():
        value = getattr(dialect, name)
        if scored.rows and value != default and name not in scored.options_used:
            raise ValueError(f"{name}={value!r} applies to none of these files; leave it out")


def score_files(
    source: Sources,
    truth: str | Iterable[str],
    *,
    response: Names = None,
    prob: Names = None,
    logits: Names = None,
    score: Names = None,
    weight: str | None = None,
    by: Names = None,
    query: str | None = None,
    metrics: Metrics | None = None,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    ignore: Any = None,
    layout: LayoutName | None = None,
    ci: bool = False,
    n_resamples: int | None = None,
    confidence: float | None = None,
    seed: int | None = None,
    report: PathLike | None = None,
    save_state: PathLike | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    encoding: str = "utf-8",
    quotes: bool = True,
    text: Names = None,
    allow_duplicates: bool = False,
    allow_empty: bool = False,
    storage_options: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    backend: Any = "auto",
    progress: bool | None = None,
) -> dict[str, Any]:
    """Scores files of predictions, without loading them into memory at once.

    It reads Parquet, Arrow, CSV, TSV, JSON Lines and JSON arrays, plain or compressed with gzip,
    zstd or bz2, and detects the format from the content. It needs pyarrow. The command
    `evaluable score` does the same in a shell.

    A column's name may be that of a nested field, such as `"pred.p"`, or a pattern, such as
    `"p_*"`. A column of exactly that name comes first.

    Args:
        source: A file, folder or pattern such as `"preds/*.parquet"`, or a URL of one, or `"-"` for
            standard input. It may also be a table: a pandas or polars frame, a LazyFrame, a pyarrow
            dataset, or any object with an Arrow stream, such as a DuckDB relation. A list of these
            is scored as one.
        truth: The column of true labels or values, or a list with a column for each label.
        response: The column of predicted labels or values.
        prob: The column of the positive class's probability, or a list with a column for each
            class. One column of lists works too.
        logits: The same as `prob`, for log-odds.
        score: The same as `prob`, for any score that is higher for a likelier class.
        weight: The column of row weights.
        by: The columns to slice by. A folder such as `day=3` counts as a column.
        query: The column that says which query each row belongs to, for ranking metrics.
        metrics: Names of metrics, or `ev.msr` objects. By default the first rows choose metrics
            that suit the columns.
        classes: The class of each column of predictions, if their names do not say so.
        positive: The positive class. For the labels 0/1, -1/1 and false/true it is 1 or true.
        ignore: A true label whose rows no metric scores, such as -100 for padding.
        layout: What the truth holds, such as `"one_hot"` or `"quantities"`. See `Accumulator`.
        ci: Whether to add confidence intervals. A metric gets a closed form if it has one, and
            otherwise the bootstrap.
        n_resamples: Takes every interval from this many bootstrap resamples. It needs `ci`.
        confidence: The confidence level, by default 0.95. It needs `ci`.
        seed: Fixes the bootstrap resamples. It needs `ci`.
        report: The path of an HTML report to write.
        save_state: The path of a state to write, which `merge_states` combines with others.
        delimiter: The delimiter of a text file. A comma, tab, semicolon or bar is detected.
        decimal: The decimal mark of a text file, if its numbers are ambiguous.
        thousands: The thousands separator of a text file.
        encoding: The encoding of a text file.
        quotes: Whether `"` encloses values in a text file. Pass `False` if it is plain text.
        text: Columns of labels or keys, in text files or folder names, to read exactly as they are
            written, so that 007 differs from 7.
        allow_duplicates: Whether to count the rows of a repeated file twice, instead of raising.
        allow_empty: Whether to skip files that hold only white space, instead of raising.
        storage_options: What fsspec needs to open the URLs, such as credentials or an endpoint.
        n_jobs: The number of threads or workers. By default, all are used.
        backend: `"processes"`, an executor or a Dask client scores each file in a worker, which
            must see the file under the same path. By default, threads of this process do the work.
        progress: Whether to show a progress bar. By default it shows on long runs, in terminals
            and notebooks.

    Returns:
        The value of each metric by its id. `ci` adds `<id>_lower`, `<id>_upper` and `<id>_method`.
        `by` adds a data frame under `"slices"`, with a row for each slice.

    Raises:
        FileNotFoundError: If a path names no file.
        ImportError: If pyarrow is missing, or fsspec for a URL, or matplotlib for a report.
        OSError: If a URL cannot be read.
        TypeError: If `source` is neither a path nor a table.
        ValueError: If a file or a row cannot be read or is ambiguous, rows would count twice, a
            path is inside a Delta, Iceberg or Hudi table, an argument would have no effect, or an
            output would overwrite an input, a file of another kind or a state of other files. The
            error for a bad row has the attributes `file`, `argument` (the column), `row` (counted
            from 0) and `problem`.

    Example:
        >>> import pandas as pd
        >>> import evaluable as ev
        >>> frame = pd.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.4, 0.5, 0.8]})
        >>> frame.to_csv("preds.csv", index=False)
        >>> ev.score_files("preds.csv", truth="y", prob="p", metrics=["accuracy", "roc_auc"])
        {'accuracy': 0.75, 'roc_auc': 0.75}
    """
    from evaluable.execution import placement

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
        role: _column_names(states.KEYWORD_OF_ROLE.get(role, role), names)
        for role, names in roles.items()
        if names is not None
    }
    for name, value in {"n_resamples": n_resamples, "confidence": confidence, "seed": seed}.items():
        if value is not None and not ci:
            raise ValueError(f"{name}= is for intervals, so it needs ci=True")
    measures = None if metrics is None else as_measures(metrics)
    if measures == []:
        raise ValueError("metrics= names no metric; leave it out to get the default metrics")
    request = Request(
        columns=columns,
        measures=measures,
        classes=listed_classes(classes),
        positive=positive,
        dialect=Dialect(delimiter, decimal, thousands, encoding, quotes),
        ci=ci,
        n_resamples=n_resamples,
        text=frozenset(() if text is None else _column_names("text", text)),
        allow_duplicates=allow_duplicates,
        ignore=ignore,
        layout=layout,
    )
    has_patterns = any(map(is_pattern, [*request.reading.columns, *request.text]))
    if not has_patterns:
        _require_text_used(request)
    seed = checked_seed(seed)
    workers = placement.Request(-1 if n_jobs is None else n_jobs, backend)
    if save_state is not None and not all(
        isinstance(each, BuiltInMeasure) for each in measures or ()
    ):
        raise ValueError(
            "a saved state holds no code, so it takes only built-in metrics; "
            "leave out save_state= or the custom metrics"
        )
    request.new_stream(seed)  # Refuses bad metrics before any file is opened.
    request.require_all_used()
    named = named_sources(source, allow_duplicates, storage_options)
    outputs = checked_outputs(local_paths(named), confidence, report, save_state)
    sources = without_empty(named, allow_empty)
    with ExitStack() as copies:
        if has_patterns:
            if backend in ("auto", "threads"):
                sources = [_rereadable(each, copies) for each in sources]
            else:
                sources = [each.for_workers() for each in sources]
            request = _with_patterns_expanded(request, sources)
            _require_text_used(request)
        request = replace(request, text=request.text | text_partition_columns(sources))
        if not allow_duplicates:
            require_no_copies(sources, request.reading)
        _require_no_shard_lost(outputs.state, sources)
        if backend not in ("auto", "threads"):
            from evaluable.files import worker_scoring

            scored = worker_scoring.score(
                request, sources, workers, seed, save_state is not None, progress
            )
        else:
            bar = Progress(progress, sum(source.size for source in sources) >> 20 or None, "MiB")
            try:
                scored = local_scoring.score(
                    request,
                    sources,
                    seed=seed,
                    threads=workers.jobs(_core.thread_count()),
                    identify=save_state is not None,
                    advance=lambda done: bar.advance(done >> 20),
                )
            finally:
                bar.close()
    _require_dialect_used(request.dialect, scored)
    return finish(scored, outputs)


def load_merged(
    paths: Paths,
    confidence: float | None,
    report: PathLike | None,
    save_state: PathLike | None,
    allow_duplicates: bool,
) -> tuple[states.Scored, Outputs]:
    """Returns the merged states and the checked outputs, without writing anything."""
    first, *others = expand_paths(paths, allow_duplicates)
    # No input is protected here: a running total may replace itself, as no shard is lost.
    outputs = checked_outputs([], confidence, report, save_state)
    total = states.load(first)
    for path in others:
        part = states.load(path)
        try:
            total.merge(part, allow_duplicates)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
    if not total.stream.rows:
        raise ValueError("there are no rows to score")
    if confidence is not None and not total.stream.native.has_intervals:
        raise ValueError("confidence= is for intervals, so the states must be saved with ci=True")
    if _shards_in(outputs.state).keys() - total.shards.by_bytes.keys():
        raise ValueError(
            f"{outputs.state} has shards that would be lost; merge it too, or remove it"
        )
    return total, outputs


def merge_states(
    paths: Paths,
    *,
    confidence: float | None = None,
    report: PathLike | None = None,
    save_state: PathLike | None = None,
    allow_duplicates: bool = False,
) -> dict[str, Any]:
    """Merges saved states, and returns the metrics of all the files behind them.

    Use it to score files on different machines or days with `score_files(save_state=...)`, and
    to combine the results later. The command `evaluable merge` does the same in a shell.

    Args:
        paths: The saved states, as files, folders or patterns such as `"*.state"`.
        confidence: The confidence level, by default 0.95. It needs states saved with `ci=True`.
        report: The path of an HTML report to write.
        save_state: The path at which to save the merged state. It may be one of `paths`.
        allow_duplicates: Whether to count a file that is in two states twice, instead of raising.

    Returns:
        What `score_files` would return for all the files together.

    Raises:
        FileNotFoundError: If a path names no file.
        ValueError: If a state is damaged, the states differ in columns or metrics, a file is in two
            of them, or an output would overwrite a file of another kind or a state of other files.

    Example:
        >>> import pandas as pd
        >>> import evaluable as ev
        >>> pd.DataFrame({"y": [0, 1], "p": [0.1, 0.4]}).to_csv("may.csv")
        >>> pd.DataFrame({"y": [0, 1], "p": [0.5, 0.8]}).to_csv("june.csv")
        >>> ev.score_files("may.csv", "y", prob="p", metrics="roc_auc", save_state="may.state")
        {'roc_auc': 1.0}
        >>> ev.score_files("june.csv", "y", prob="p", metrics="roc_auc", save_state="june.state")
        {'roc_auc': 1.0}
        >>> ev.merge_states(["may.state", "june.state"])
        {'roc_auc': 0.75}
    """
    return finish(*load_merged(paths, confidence, report, save_state, allow_duplicates))
