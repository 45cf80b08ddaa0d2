"""`score_files` and `merge_states`."""

import os
from collections.abc import Iterable
from typing import Any

from evaluable import _core
from evaluable._checks import checked_confidence, checked_seed, extra
from evaluable._progress import Progress, logger
from evaluable.files import pipeline, states
from evaluable.files.pieces import Dialect
from evaluable.files.request import Request
from evaluable.files.sources import Source, expanded, usable
from evaluable.metrics.measure import BuiltInMeasure, Metrics, as_measures
from evaluable.metrics.slices import warn_once
from evaluable.metrics.undefined import warn_undefined
from evaluable.storage.files import PathLike

Names = str | Iterable[str] | None
Paths = PathLike | Iterable[PathLike]


def _require_outputs(
    inputs: list[str], report: PathLike | None, save_state: PathLike | None
) -> None:
    """Before the work, so that neither it nor an input is lost."""
    taken = set(map(os.path.realpath, inputs))
    for given, start in ((report, b"<!doctype html"), (save_state, states.MAGIC.lower())):
        if given is None:
            continue
        path = os.path.realpath(os.path.expanduser(given))
        if path in taken or (os.path.exists(path) and not os.path.isfile(path)):
            raise ValueError(
                f"{path} cannot be written: it is a folder, a device, an input or the other output"
            )
        if os.path.exists(path):
            with open(path, "rb") as file:
                if file.read(len(start)).lower() not in (start, b""):
                    raise ValueError(f"{path} cannot be written: it holds something else")
        taken.add(path)
    if report is not None:
        extra("matplotlib", "plot")


def _concluded(
    scored: states.Scored, confidence: float, report: PathLike | None, save_state: PathLike | None
) -> dict[str, Any]:
    stream = scored.stream
    if scored.skipped:
        logger().warning("%d rows with nothing in any field were left out", scored.skipped)
    if save_state is not None:
        scored.save(save_state)
    elif not stream.rows:
        raise ValueError("there are no rows to score")
    values, reasons = stream.values_and_reasons()
    if stream.native.resamples:
        stream.add_intervals(values, reasons, confidence)
    warn_undefined(reasons, stacklevel=4)
    if stream.native.fields:
        found = stream.slice_values(confidence if stream.native.resamples else None)
        values["slices"] = found.frame()
        warn_once(found.problems(), stacklevel=4)
    if report is not None:
        from evaluable.reports.streams import write_report

        write_report(stream, report, "Evaluation", confidence)
    return values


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
    ci: bool = False,
    n_resamples: int = 1000,
    confidence: float = 0.95,
    seed: int | None = None,
    report: PathLike | None = None,
    save_state: PathLike | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    encoding: str = "utf-8",
    quotes: bool = True,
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
        ci: Adds `<id>_lower` and `<id>_upper`, from `n_resamples` at `confidence` under `seed`.
        report: An HTML page to write.
        save_state: A file to write, which `merge_states` combines with others.
        delimiter: Of a text file, if not a comma, tab, semicolon or bar.
        decimal: Its decimal mark, where the numbers leave that open; and so `thousands`.
        encoding: Its encoding.
        quotes: False if quotes in it are plain text.
        n_jobs: The number of workers. By default, all.
        backend: "processes", an executor or a Dask client, to score each file in a worker, which
            must see it under the same path.
        progress: Whether to show a bar. By default on long runs, in terminals and notebooks.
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
        role: [names] if isinstance(names, str) else list(names)
        for role, names in roles.items()
        if names is not None
    }
    for role, names in columns.items():
        if (
            not names
            or not all(isinstance(name, str) for name in names)
            or len(set(names)) < len(names)
        ):
            raise ValueError(f"{role} needs the names of distinct columns, not {names!r}")
    measures = None if metrics is None else as_measures(metrics)
    request = Request(
        columns,
        measures,
        None if classes is None else list(classes),
        positive,
        Dialect(delimiter, decimal, thousands, encoding, quotes),
        n_resamples if ci else None,
    )
    level, seed, workers = (
        checked_confidence(confidence),
        checked_seed(seed),
        placement.Request(n_jobs or -1, backend),
    )
    if save_state is not None and not all(
        isinstance(each, BuiltInMeasure) for each in measures or ()
    ):
        raise ValueError("a saved state holds no code, so it takes only built-in metrics")
    request.accumulator(seed)  # refuses bad metrics before any file is opened
    sources = usable([Source(path) for path in expanded(paths)])
    _require_outputs([source.path for source in sources], report, save_state)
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
    return _concluded(scored, level, report, save_state)


def merge_states(
    paths: Paths,
    *,
    confidence: float = 0.95,
    report: PathLike | None = None,
    save_state: PathLike | None = None,
) -> dict[str, Any]:
    """What `score_files` would give for the files of all these saved states. None may be in two."""
    level, (first, *others) = checked_confidence(confidence), expanded(paths)
    _require_outputs([first, *others], report, None)
    _require_outputs([], report, save_state)
    total = states.load(first)
    for path in others:
        part = states.load(path)
        try:
            total.merge(part)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
    if not total.stream.rows:
        raise ValueError("there are no rows to score")
    old = os.path.expanduser(save_state or "")
    if (
        os.path.isfile(old)
        and os.path.getsize(old)
        and states.load(old).shards.keys() - total.shards.keys()
    ):
        raise ValueError(f"{old} has shards that would be lost; merge it too, or remove it")
    return _concluded(total, level, report, save_state)
