"""`score_files` and `merge_states`."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from evaluable import _core
from evaluable._checks import checked_seed, listed_classes, one_of
from evaluable._progress import Progress
from evaluable.data.layout import LayoutName
from evaluable.files import pipeline, states
from evaluable.files.conclusion import Outputs, checked_outputs, concluded
from evaluable.files.paths import Paths, expanded
from evaluable.files.pieces import Dialect
from evaluable.files.request import Request
from evaluable.files.shards import IF_MEANT
from evaluable.files.sources import Source, copies, folders_of_text, sources_of
from evaluable.metrics.measure import BuiltInMeasure, Metrics, as_measures
from evaluable.storage.files import PathLike

Names = str | Iterable[str] | None


def _names(argument: str, given: str | Iterable[str]) -> list[str]:
    names = [given] if isinstance(given, str) else list(given)
    if (
        not names
        or not all(isinstance(name, str) for name in names)
        or len(set(names)) < len(names)
    ):
        raise ValueError(f"{argument} needs the names of distinct columns, not {names!r}")
    return names


def _require_no_copies(request: Request, sources: list[Source]) -> None:
    for first, copy in () if request.allow_duplicates else copies(sources):
        # The parts of no rows that a job writes are all alike.
        if pipeline.has_rows(request, first):
            raise ValueError(
                f"{copy.name} is a copy of {first.name}, so its rows would count twice; {IF_MEANT}"
            )


def _shards_in(state: str | None) -> dict[str, str]:
    """Returns the names by digest of those in a state that is about to be replaced."""
    if state and os.path.isfile(state) and os.path.getsize(state):
        return states.load(state).shards.by_bytes
    return {}


def _require_no_shard_lost(state: str | None, sources: list[Source]) -> None:
    """A file that is scored again, under its name or with its bytes, is not lost."""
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
    for name, default in vars(Dialect()).items():
        value = getattr(dialect, name)
        if scored.rows and value != default and name not in scored.options_used:
            raise ValueError(f"{name}={value!r} applies to none of these files; leave it out")


def score_files(
    paths: Paths,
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
    n_jobs: int | None = None,
    backend: Any = "auto",
    progress: bool | None = None,
) -> dict[str, Any]:
    """The metrics of Parquet, Arrow, CSV, TSV or JSON Lines files, which may be gzipped.

    Args:
        paths: Files, folders or patterns such as "preds/*.parquet". "-" is standard input.
        truth: The column of true labels or values.
        response: The column of predicted ones. `prob`, `logits` and `score` are as for
            `Accumulator.update`, and each may be a list with a column for each class.
        weight: The column of weights.
        by: Columns to slice by, which adds a data frame under "slices". A folder such as `day=3`
            is a column.
        query: The column of queries, for ranking metrics.
        metrics: By default, some that suit the columns.
        classes: The class of each column of predictions, unless their names say so.
        positive: The positive class. For 0/1, -1/1 and true/false it is 1 or true.
        ignore: A true label that no metric scores.
        layout: What the truth holds, as for `Accumulator`.
        ci: Adds `<id>_lower` and `<id>_upper`, at `confidence` (0.95), and `<id>_method`: a closed
            form where there is one, and else the bootstrap under `seed`. With `n_resamples` all
            are from the bootstrap.
        report: An HTML page to write.
        save_state: A file to write, which `merge_states` combines with others.
        delimiter: Of a text file, if not a comma, tab, semicolon or bar.
        decimal: Its decimal mark, where the numbers leave that open; and so `thousands`.
        encoding: Its encoding.
        quotes: False if quotes in it are plain text.
        text: Columns of labels or keys in it, or of folders, to read as text just as it is written.
        allow_duplicates: Counts the same rows twice, where a file is repeated.
        allow_empty: Leaves out files that hold nothing but white space, gzipped or not.
        n_jobs: The number of workers. By default, all.
        backend: "processes", an executor or a Dask client, to score each file in a worker, which
            must see it under the same path.
        progress: Whether to show a bar. By default on long runs, in terminals and notebooks.

    Returns:
        The value of each metric by its id, and with `by` a data frame under "slices".

    Raises:
        FileNotFoundError: If a path names no file.
        ValueError: If a file or a row cannot be read or could be read in two ways, rows would count
            twice, a path is inside a Delta, Iceberg or Hudi table, an argument would have no
            effect, or an output would replace an input, a file of another kind or other shards.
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
    columns = {role: _names(role, names) for role, names in roles.items() if names is not None}
    for name, value in {"n_resamples": n_resamples, "confidence": confidence, "seed": seed}.items():
        if value is not None and not ci:
            raise ValueError(f"{name}= is for intervals, so it needs ci=True")
    measures = None if metrics is None else as_measures(metrics)
    if measures == []:
        raise ValueError("metrics= names no metric")
    request = Request(
        columns,
        measures,
        listed_classes(classes),
        positive,
        Dialect(delimiter, decimal, thousands, encoding, quotes),
        ci,
        n_resamples,
        frozenset(() if text is None else _names("text", text)),
        allow_duplicates,
        ignore,
        layout,
    )
    for name in sorted(request.text):
        one_of(name, [*request.label_columns, *request.key_columns], "column of labels or keys")
    seed = checked_seed(seed)
    workers = placement.Request(-1 if n_jobs is None else n_jobs, backend)
    if save_state is not None and not all(
        isinstance(each, BuiltInMeasure) for each in measures or ()
    ):
        raise ValueError("a saved state holds no code, so it takes only built-in metrics")
    request.accumulator(seed)  # refuses bad metrics before any file is opened
    request.require_all_used()
    files = expanded(paths, allow_duplicates)
    outputs = checked_outputs(files, confidence, report, save_state)
    sources = sources_of(files, allow_empty)
    request = replace(request, text=request.text | folders_of_text(sources))
    _require_no_copies(request, sources)
    _require_no_shard_lost(outputs.state, sources)
    if backend not in ("auto", "threads"):
        from evaluable.files import remote

        scored = remote.score(request, sources, workers, seed, save_state is not None, progress)
    else:
        bar = Progress(progress, sum(source.size for source in sources) >> 20 or None, "MiB")
        try:
            scored = pipeline.score(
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
    return concluded(scored, outputs)


def merged(
    paths: Paths,
    confidence: float | None,
    report: PathLike | None,
    save_state: PathLike | None,
    allow_duplicates: bool,
) -> tuple[states.Scored, Outputs]:
    """Returns the sum of the states, and where it is to go. Nothing has been written yet."""
    first, *others = expanded(paths, allow_duplicates)
    # A running total may replace itself, since the sum holds all that it did.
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
    """Returns what `score_files` would for the files of all these saved states.

    The keywords are as for `score_files`.

    Raises:
        FileNotFoundError: If a path names no file.
        ValueError: If a state is damaged, the states differ in columns or metrics, a file is in two
            of them, or an output would replace anything but an earlier one that it covers.
    """
    return concluded(*merged(paths, confidence, report, save_state, allow_duplicates))
