"""Scores shards of the data apart, on any backend, and merges what their metrics hold."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from evaluable._checks import extra
from evaluable._progress import Progress
from evaluable.evaluation import inputs
from evaluable.evaluation.scoring import Scoring
from evaluable.evaluation.session import Session
from evaluable.execution.one_step import OneStep
from evaluable.execution.work import Traits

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


class Shards(OneStep):
    """Each outcome has the `heads` of a shard's metrics, their `ids`, and its `notices`."""

    def __init__(
        self,
        shards: Sequence[Any],
        read: Callable[[Any], Any],
        prepare: Callable[[], Scoring],
        releases_the_gil: bool,
    ) -> None:
        self._shards, self._read, self._prepare = shards, read, prepare
        self.count, self.traits = len(shards), Traits(releases_the_gil)

    def describe(self, number: int) -> str:
        shard = self._shards[number]
        return f"shard {number}" + (f" ({shard})" if isinstance(shard, str) else "")

    def end_of_kind(self, number: int) -> int:
        return number + 1

    def step(self, context: Any) -> None:
        shard, scoring = self._shards[context.number], self._prepare()
        data = inputs.read(
            None,
            None,
            self._read(shard) if isinstance(shard, str) else shard,
            None,
            None,
            None,
            False,
        )
        Session(None, 0, None, scoring)._evaluate(
            data.batches, None, None, [], Progress(False, None, "")
        )
        context.heads, context.ids = scoring.heads, scoring.ids
