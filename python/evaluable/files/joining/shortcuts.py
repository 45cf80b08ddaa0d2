"""Answers questions about ids without DuckDB, where that is simple and quicker."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute as pc

from evaluable.files.joining.engine import id_batches
from evaluable.files.joining.ids import IdColumn
from evaluable.files.joining.sides import Side
from evaluable.files.joining.tables import arrow_rows, recut
from evaluable.files.numeric import as_numpy
from evaluable.files.pieces import Dialect

_COMPARED_ROWS = 1 << 16
_ROWS_PER_SAMPLED = 128
# Integers may index a table if it has at most this many slots for each row.
_SLOTS_PER_ROW = 4


def _id_tables(side: Side, on: list[IdColumn]) -> Iterator[Any]:
    tables = (pa.Table.from_batches([batch]) for batch in id_batches(side, on))
    return recut(tables, _COMPARED_ROWS, Dialect())


def are_in_same_order(sides: list[Side], on: list[IdColumn]) -> bool:
    """Returns whether all sides have the same id in each row."""
    if len({side.rows for side in sides}) > 1:
        return False
    tables = zip(*(_id_tables(side, on) for side in sides), strict=True)
    return all(first.equals(other) for first, *others in tables for other in others)


def _are_integers(on: list[IdColumn]) -> bool:
    return len(on) == 1 and not on[0].has_text_keys


def _integers(side: Side) -> NDArray[np.int64]:
    return np.concatenate([as_numpy(it) for stored in side.ids for it in stored()[0].chunks])


def _ascend(side: Side, on: list[IdColumn]) -> bool:
    """Returns whether the first column of ids rises from each row to the next."""
    last = None
    for batch in id_batches(side, on):
        ids = batch[0] if last is None else pa.concat_arrays([last, batch[0]])
        if pc.less(ids[:-1], ids[1:]).false_count:
            return False
        last = ids[-1:]
    return True


def are_surely_distinct(side: Side, on: list[IdColumn], in_memory: bool) -> bool:
    """Returns true if a quick test shows that no id of the side is repeated."""
    if _ascend(side, on):
        return True
    if not in_memory:
        return False
    if _are_integers(on):
        ids = np.sort(_integers(side))
        return bool((ids[1:] != ids[:-1]).all())
    return _are_distinct(pa.Table.from_batches(id_batches(side, on)))


def _are_distinct(ids: Any) -> bool:
    distinct = (
        ids[0].unique() if ids.num_columns == 1 else ids.group_by(ids.column_names).aggregate([])
    )
    return len(distinct) == len(ids)


def sample_has_duplicates(side: Side, on: list[IdColumn]) -> bool:
    """Returns whether an id is repeated in a sample, as one that is on very many rows will be."""
    rng = np.random.default_rng(0)
    sample = []
    for batch in id_batches(side, on):
        rows = rng.choice(len(batch), len(batch) // _ROWS_PER_SAMPLED + 1, replace=False)
        sample.append(batch.take(arrow_rows(rows)))
    return not _are_distinct(pa.Table.from_batches(sample))


def dense_matches(sides: list[Side], on: list[IdColumn], threads: int) -> Any:
    """Returns the matches if the ids are integers close enough to index a table, or else `None`.

    Where another side repeats an id of the predictions, only one of its rows is matched.
    """
    if not _are_integers(on):
        return None
    wanted, *others = ids = [_integers(side) for side in sides]
    lowest = min(int(each.min()) for each in ids)
    slots = max(int(each.max()) for each in ids) - lowest + 1
    if slots > _SLOTS_PER_ROW * max(map(len, ids)) or max(map(len, ids)) >= 2**31:
        return None
    for each in ids:
        each -= lowest

    def rows_in(other: NDArray[np.int64]) -> NDArray[np.int32]:
        row_of_id = np.full(slots, -1, np.int32)
        row_of_id[other] = np.arange(len(other), dtype=np.int32)
        return row_of_id.take(wanted)

    with ThreadPoolExecutor(threads, "evaluable-join") as pool:
        found = list(pool.map(rows_in, others))
    rows: list[NDArray[np.integer]] = [np.arange(len(wanted)), *found]
    is_matched = np.logical_and.reduce([each >= 0 for each in found])
    if not is_matched.all():
        rows = [each[is_matched] for each in rows]
    return pa.Table.from_arrays(list(map(arrow_rows, rows)), [side.name for side in sides])
