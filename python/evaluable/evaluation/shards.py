"""Scores shards of the data separately, on any backend, so that their states can be merged."""

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from evaluable._checks import extra
from evaluable._progress import Progress
from evaluable.evaluation import inputs
from evaluable.evaluation.scoring import MetricGroup, Scoring
from evaluable.evaluation.session import Session
from evaluable.execution import recording
from evaluable.execution.work import Traits, Work
from evaluable.storage.copies import copies_among
from evaluable.storage.table_formats import require_outside_tables

_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".arrow": "ipc", ".feather": "ipc"}


def _open_table(path: str) -> tuple[Any, list[Any]]:
    """Returns a Parquet or Arrow file as a dataset, and its columns without a frame's index."""
    if (kind := _FORMATS.get(os.path.splitext(path)[1].lower())) is None:
        raise ValueError(f"{path} is not a Parquet or Arrow file; to score it, pass read=")
    data = extra("pyarrow.dataset").dataset(path, format=kind)
    return data, list(data.schema.empty_table().to_pandas().columns)


def table_batches(
    path: str, first_path: str, target: Any, batch_size: int, as_frames: bool
) -> Iterator[tuple[Any, Any]]:
    """Yields `(features, labels)` from a file, with the columns in the order of `first_path`."""
    data, columns = _open_table(path)
    targets = [target] if isinstance(target, str) else list(target or ())
    _, column_order = _open_table(first_path)
    if not targets:
        raise ValueError(f"to score {path}, pass target=, or read=")
    if missing := [name for name in targets if name not in columns]:
        raise ValueError(f"{path} has no column {missing[0]!r}; it has {columns}")
    if differing := sorted(map(str, set(columns) ^ set(column_order))):
        raise ValueError(f"{path} and {first_path} differ in the columns {differing}")
    for batch in data.to_batches(batch_size=batch_size, batch_readahead=1):
        if batch.num_rows:
            frame = batch.to_pandas().reset_index(drop=True)
            features = frame[[name for name in column_order if name not in targets]]
            labels = {name: frame[name] for name in targets}
            yield features if as_frames else features.to_numpy(), labels


def _files_under(path: str) -> Iterator[str]:
    """Yields every file that a reader might open for `path`, as a file, folder or pattern."""
    path = os.path.expanduser(path)
    for each in [path] if os.path.exists(path) else glob.glob(path, recursive=True):
        yield each
        for folder, _, names in os.walk(each, followlinks=True):
            yield from (os.path.join(folder, name) for name in names)


def _require_no_repeated_rows(paths: list[str]) -> None:
    """Raises `ValueError` for a file of a table that keeps deleted rows, or for a copy."""
    require_outside_tables(file for path in paths for file in _files_under(path))
    for first, second, *_ in copies_among([path for path in paths if os.path.isfile(path)]):
        is_table = os.path.splitext(first)[1].lower() in _FORMATS
        # Files without rows are often identical, and do no harm.
        if os.path.getsize(first) and (not is_table or _open_table(first)[0].count_rows()):
            raise ValueError(
                f"the shards {first} and {second} hold the same bytes, so their rows would count "
                "twice; if that is meant, pass one as a function that yields its batches"
            )


class ScoredShard(NamedTuple):
    """The metrics' states after one shard, the metrics' ids, and the warnings that it caused."""

    groups: list[MetricGroup]
    ids: list[str]
    warnings: list[recording.RecordedWarning]


class Shards(Work[int, ScoredShard]):
    """The work of scoring a list of shards. An item is the position of a shard in the list."""

    def __init__(
        self,
        shards: Sequence[Any],
        read: Callable[[Any], Any],
        new_scoring: Callable[[], Scoring],
        releases_the_gil: bool,
    ) -> None:
        _require_no_repeated_rows([shard for shard in shards if isinstance(shard, str)])
        self._shards = shards
        self._read = read
        self._new_scoring = new_scoring
        self.traits = Traits(gains_from_threads=releases_the_gil)

    def describe(self, item: int) -> str:
        shard = self._shards[item]
        return f"shard {item} ({shard})" if isinstance(shard, str) else f"shard {item}"

    def kind_of(self, item: int) -> int:
        # Shards may differ greatly in size, so each is sent to a worker on its own.
        return item

    def run(self, item: int) -> ScoredShard:
        shard = self._shards[item]
        scoring = self._new_scoring()
        warnings = recording.start()
        try:
            input_fn = self._read(shard) if isinstance(shard, str) else shard
            data = inputs.read(
                x=None,
                y=None,
                input_fn=input_fn,
                feed_fn=None,
                batch_size=None,
                steps=None,
                label_keys=scoring.label_keys,
            )
            no_bar = Progress(False, None, "")
            Session(scoring).evaluate(
                data.batches, feed_fn=None, steps=None, hooks=[], progress=no_bar
            )
        except Exception as error:
            error.add_note(f"raised in {self.describe(item)}")
            raise
        return ScoredShard(scoring.groups, scoring.ids, warnings)
