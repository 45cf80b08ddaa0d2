"""The entry points for files: `score_files` and `merge_states`."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any

from evaluable import _core
from evaluable._checks import checked_seed
from evaluable._progress import Progress
from evaluable.data.layout import LayoutName
from evaluable.data.slicing import SlicesArgument
from evaluable.files import local_scoring, states
from evaluable.files.filters import Where
from evaluable.files.inputs import named_inputs
from evaluable.files.jobs import Job
from evaluable.files.keywords import Names, new_request
from evaluable.files.outputs import Outputs, checked_outputs, finish
from evaluable.files.paths import Paths, expand_paths
from evaluable.files.pieces import Dialect
from evaluable.files.preparing import prepared
from evaluable.files.sources import Source, Sources
from evaluable.metrics.gaps import Reference, checked_reference
from evaluable.metrics.measure import BuiltInMeasure, Metrics
from evaluable.storage.files import PathLike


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


def _score_on_threads(job: Job, seed: int, identify: bool, progress: bool | None) -> states.Scored:
    size = sum(source.size for source in job.sources)
    with closing(Progress(progress, size >> 20 or None, "MiB")) as bar:
        return local_scoring.score(
            job.request,
            job.sources,
            seed=seed,
            threads=job.threads,
            identify=identify,
            advance=lambda done: bar.advance(done >> 20),
        )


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
    slices: SlicesArgument | None = None,
    reference: Reference | None = None,
    worst: int | None = None,
    min_rows: int | None = None,
    where: Where | None = None,
    query: str | None = None,
    labels: Sources = None,
    on: Names = None,
    duplicates: str = "error",
    unmatched: str = "error",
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
        by: The columns to slice by, crossed. A folder such as `day=3` counts as a column. A name
            may have a rule: `"age:bins=25/50"`, `"age:quantiles=4"`, or `"when:by=month"` (or
            `week` or `day`). A continuous column without a rule gets four bins.
        slices: Several slicings in one pass, in place of `by`, such as
            `["region", "device", ["region", "device"]]`. An inner list crosses its columns.
        reference: The name of a slice, such as `"region=north"`. It adds each slice's gap and ratio
            to that one, as `<id>_gap` and `<id>_ratio`, with any intervals. It applies within its
            own slicing, and a list may name one for each.
        worst: Lists up to this many slices in which the first metric is worse than noise explains,
            as `ResampleResult.worst_slices` does. It searches the columns of `by` or `slices`, or
            else all other columns, alone and in pairs. It holds those columns in memory.
        min_rows: The fewest rows that a slice of `worst` may have, by default 100.
        where: Scores only the rows that meet a condition such as `"country=DE"` or `"age>=18"`, all
            of a list of conditions, or all equalities of a dict.
        query: The column that says which query each row belongs to, for ranking metrics.
        labels: Other files or tables that hold the truth, and any columns to slice or filter by.
        on: The columns of ids that match the rows of `labels`. Without it, rows pair by position.
        duplicates: `"first"` or `"last"` keeps that row of a repeated id, instead of raising.
        unmatched: `"drop"` leaves out the ids that one side lacks, instead of raising.
            `"extra_labels"` leaves out only labels that have no prediction.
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
        `by` or `slices` adds a data frame under `"slices"`, with a row for each slice. With
        `slices`, its rows have names such as "region=north, device=phone". `worst` adds a data
        frame under `"worst"`.

    Raises:
        FileNotFoundError: If a path names no file.
        ImportError: If pyarrow is missing, or fsspec for a URL, or matplotlib for a report.
        OSError: If a URL cannot be read.
        TypeError: If `source` is neither a path nor a table.
        ValueError: If a file or a row cannot be read or is ambiguous, rows would count twice, ids
            are repeated or unmatched, no row meets `where`, a path is inside a Delta, Iceberg or
            Hudi table, an argument would have no effect, or an output would overwrite an input, a
            file of another kind or a state of other files. The error for a bad row has the
            attributes `file`, `argument` (the column), `row` (counted from 0) and `problem`.

    Example:
        >>> import pandas as pd
        >>> import evaluable as ev
        >>> frame = pd.DataFrame({"y": [0, 1, 0, 1], "p": [0.1, 0.4, 0.5, 0.8]})
        >>> frame.to_csv("preds.csv", index=False)
        >>> ev.score_files("preds.csv", truth="y", prob="p", metrics=["accuracy", "roc_auc"])
        {'accuracy': 0.75, 'roc_auc': 0.75}
    """
    from evaluable.execution import placement

    for name, value in {"n_resamples": n_resamples, "confidence": confidence, "seed": seed}.items():
        if value is not None and not ci:
            raise ValueError(f"{name}= is for intervals, so it needs ci=True")
    request = new_request(
        truth,
        response=response,
        prob=prob,
        logits=logits,
        score=score,
        weight=weight,
        by=by,
        slices=slices,
        where=where,
        query=query,
        metrics=metrics,
        classes=classes,
        positive=positive,
        ignore=ignore,
        layout=layout,
        ci=ci,
        n_resamples=n_resamples,
        dialect=Dialect(delimiter, decimal, thousands, encoding, quotes),
        text=text,
        allow_duplicates=allow_duplicates,
    )
    checked_reference(reference, has_slices=bool(request.slice_names))
    wanted = None
    if worst is not None or min_rows is not None:
        from evaluable.files import worst_search

        wanted = worst_search.checked_wanted(request, worst, min_rows)
    fixed_seed = checked_seed(seed)
    workers = placement.Request(-1 if n_jobs is None else n_jobs, backend)
    saves_state = save_state is not None
    if saves_state and not all(isinstance(it, BuiltInMeasure) for it in request.measures or ()):
        raise ValueError(
            "a saved state holds no code, so it takes only built-in metrics; "
            "leave out save_state= or the custom metrics"
        )
    inputs = named_inputs(
        source,
        labels=labels,
        on=on,
        duplicates=duplicates,
        unmatched=unmatched,
        allow_duplicates=allow_duplicates,
        allow_empty=allow_empty,
        storage_options=storage_options,
    )
    outputs = checked_outputs(inputs.paths, confidence, report, save_state)
    for_workers = backend not in ("auto", "threads")

    def score_all(job: Job) -> states.Scored:
        if not for_workers:
            return _score_on_threads(job, fixed_seed, saves_state, progress)
        from evaluable.files import worker_scoring

        return worker_scoring.score(
            job.request, job.sources, workers, fixed_seed, saves_state, progress
        )

    threads = workers.jobs(_core.thread_count())
    searched = {}
    with prepared(
        request, inputs, threads, for_workers=for_workers, reads_twice=wanted is not None
    ) as job:
        rules = worst_search.searched_rules(job, inputs.on) if wanted else []
        _require_no_shard_lost(outputs.state, job.sources)
        scored = job.run(score_all, saves_state)
        job.check(scored.tally)
        if wanted:
            searched["worst"] = worst_search.worst_of(job, rules, wanted, scored.stream.rows)
    return finish(scored, outputs, reference) | searched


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
    reference: Reference | None = None,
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
        reference: The slice to compare the others with, as for `score_files`.
        confidence: The confidence level, by default 0.95. It needs states saved with `ci=True`.
        report: The path of an HTML report to write.
        save_state: The path at which to save the merged state. It may be one of `paths`.
        allow_duplicates: Whether to count a file that is in two states twice, instead of raising.

    Returns:
        What `score_files` would return for all the files together.

    Raises:
        FileNotFoundError: If a path names no file.
        ValueError: If a state is damaged, the states differ in columns, metrics, slicings or the
            edges of bins, a file is in two of them, or an output would overwrite a file of another
            kind or a state of other files.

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
    return finish(*load_merged(paths, confidence, report, save_state, allow_duplicates), reference)
