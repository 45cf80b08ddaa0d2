"""Scores shards of the data apart, on any backend, and merges what their metrics hold."""

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from evaluable._checks import extra
from evaluable._progress import Progress
from evaluable.evaluation import inputs
from evaluable.evaluation.scoring import Head, Scoring
from evaluable.evaluation.session import Session
from evaluable.execution import recording
from evaluable.execution.work import Traits, Work
from evaluable.storage.copies import copies_among
from evaluable.storage.table_formats import require_outside_tables

_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".arrow": "ipc", ".feather": "ipc"}


def _opened(path: str) -> tuple[Any, list[Any]]:
    """A Parquet or Arrow file, and its columns other than a data frame's index."""
    if (kind := _FORMATS.get(os.path.splitext(path)[1].lower())) is None:
        raise ValueError(f"{path} is not a Parquet or Arrow file; to score it, pass read=")
    data = extra("pyarrow.dataset", "files").dataset(path, format=kind)
    return data, list(data.schema.empty_table().to_pandas().columns)


def table_batches(
    path: str, first: str, target: Any, batch_size: int, as_frames: bool
) -> Iterator[tuple[Any, Any]]:
    """The columns `target` as labels, and the rest as features in the order of file `first`."""
    data, columns = _opened(path)
    names, order = [target] if isinstance(target, str) else list(target or ()), _opened(first)[1]
    if not names:
        raise ValueError(f"to score {path}, pass target=, or read=")
    if missing := [name for name in names if name not in columns]:
        raise ValueError(f"{path} has no column {missing[0]!r}; it has {columns}")
    if odd := set(columns) ^ set(order):
        raise ValueError(f"{path} and {first} differ in the columns {sorted(map(str, odd))}")
    for batch in data.to_batches(batch_size=batch_size, batch_readahead=1):
        if batch.num_rows:
            frame = batch.to_pandas().reset_index(drop=True)
            features = frame[[name for name in order if name not in names]]
            labels = {name: frame[name] for name in names}
            yield features if as_frames else features.to_numpy(), labels


def _files_under(path: str) -> Iterator[str]:
    """Those that a reader may open, if it takes the path for a file, a folder or a pattern."""
    path = os.path.expanduser(path)
    for each in [path] if os.path.exists(path) else glob.glob(path, recursive=True):
        yield each
        for folder, _, names in os.walk(each, followlinks=True):
            yield from (os.path.join(folder, name) for name in names)


def _require_rows_once(paths: list[str]) -> None:
    """Raises `ValueError` for a file of a table that keeps deleted rows, or for a copy."""
    require_outside_tables(file for path in paths for file in _files_under(path))
    for first, second, *_ in copies_among([path for path in paths if os.path.isfile(path)]):
        is_table = os.path.splitext(first)[1].lower() in _FORMATS
        if os.path.getsize(first) and (not is_table or _opened(first)[0].count_rows()):
            raise ValueError(
                f"the shards {first} and {second} hold the same bytes, so their rows would count "
                "twice; if that is meant, pass one as a function that yields its batches"
            )


class ScoredShard(NamedTuple):
    """What the metrics hold of one shard, their ids, and the warnings that it caused."""

    heads: list[Head]
    ids: list[str]
    warnings: list[recording.RecordedWarning]


class Shards(Work[int, ScoredShard]):
    """An item is the position of a shard."""

    def __init__(
        self,
        shards: Sequence[Any],
        read: Callable[[Any], Any],
        prepare: Callable[[], Scoring],
        releases_the_gil: bool,
    ) -> None:
        _require_rows_once([shard for shard in shards if isinstance(shard, str)])
        self._shards, self._read, self._prepare = shards, read, prepare
        self.traits = Traits(gains_from_threads=releases_the_gil)

    def describe(self, item: int) -> str:
        shard = self._shards[item]
        return f"shard {item} ({shard})" if isinstance(shard, str) else f"shard {item}"

    def kind_of(self, item: int) -> int:
        # Shards may differ greatly in size, so each travels alone.
        return item

    def run(self, item: int) -> ScoredShard:
        shard, scoring, warnings = self._shards[item], self._prepare(), recording.start()
        try:
            input_fn = self._read(shard) if isinstance(shard, str) else shard
            data = inputs.read(None, None, input_fn, None, None, None, scoring.label_keys)
            session = Session(None, 0, None, scoring)
            session.evaluate(data.batches, None, None, [], Progress(False, None, ""))
        except Exception as error:
            error.add_note(f"raised in {self.describe(item)}")
            raise
        return ScoredShard(scoring.heads, scoring.ids, warnings)
