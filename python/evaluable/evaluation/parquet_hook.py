"""The hook that writes predictions to a Parquet file."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import extra
from evaluable.data.columns import as_array, as_column
from evaluable.evaluation.hooks import (
    RunningEvaluation,
    SessionRunContext,
    SessionRunHook,
    SessionRunValues,
)
from evaluable.evaluation.selection import KIND_OF_KEY, has_rows, part_of
from evaluable.storage.files import PathLike, replacing
from evaluable.storage.outputs import Kind, writable

_WIDEST_AS_COLUMNS = 256
_BYTES_PER_GROUP = 1 << 22
# In the footer, but not in the schema, so that a table derived from the file does not inherit it.
_MARK = b"evaluable.ParquetHook"


def _is_from_hook(file: BinaryIO) -> bool:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        return _MARK in (parquet.read_metadata(file).metadata or {})
    except pa.ArrowException, OSError:
        return False


_PREDICTIONS = Kind("what a ParquetHook wrote", _is_from_hook)


def _arrays(name: str, value: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """A copy of each part that has rows."""
    if isinstance(value, Mapping):
        for key, part in value.items():
            yield from _arrays(f"{name}.{key}", part)
    elif has_rows(value):
        yield name, as_array(as_column(value, name)).copy()


class ParquetHook(SessionRunHook):
    """Writes a row for each row scored: its "truth", and each output under its name.

    A matrix has a column `<name>.<class>` for each of up to 256 columns, and is otherwise a column
    of lists. The file appears when the evaluation ends, and not at all if it fails.
    If the path holds anything but a file from such a hook, the evaluation raises `ValueError`
    before its first batch. An earlier hook's file is replaced even if this evaluation's data was
    read from it, which the hook cannot see: give such a run another path.

    Args:
        path: The file. "{global_step}" in it stands for the checkpoint's step, and is required
            where one call scores a series of checkpoints.
        features: Keys or columns of the features to write too, such as an id. An estimator or
            module gets them only if it names them.
    """

    def __init__(self, path: PathLike, features: Iterable[Any] = ()) -> None:
        extra("pyarrow.parquet", "files")
        self.path = os.fspath(path)
        self.features = [features] if isinstance(features, str) else list(features)

    def after_create_session(self, session: RunningEvaluation, coord: SessionRunContext) -> None:
        path = self.path.replace("{global_step}", str(session.global_step))
        self._target = writable(path, _PREDICTIONS)
        self._waiting: list[dict[str, NDArray[Any]]] = []
        self._bytes = 0
        self._writer: Any = None
        self._file = session.cleanup.enter_context(ExitStack())

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        session = run_context.session
        parts = [
            (str(key), part_of(session.run("features"), key, "the features"))
            for key in self.features
        ]
        parts += [
            ("truth", session.run("labels")),
            *((str(k), v) for k, v in session.named_outputs().items()),
        ]
        arrays = [found for name, part in parts for found in _arrays(name, part)]
        if len(dict(arrays)) < len(arrays) or len({len(array) for _, array in arrays}) > 1:
            shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays)
            raise ValueError(
                f"the columns to write need distinct names and as many rows each: {shapes}"
            )
        batch = dict(arrays)
        if self._waiting and any(
            array.shape[1:] != self._waiting[0][name].shape[1:] for name, array in arrays
        ):
            self._write(session)
        self._waiting.append(batch)
        self._bytes += sum(array.nbytes + 200 for array in batch.values())
        if self._bytes >= _BYTES_PER_GROUP:
            self._write(session)

    def end(self, session: RunningEvaluation) -> None:
        if self._waiting:
            self._write(session)
        self._file.close()

    def _write(self, session: RunningEvaluation) -> None:
        import pyarrow as pa
        from pyarrow import parquet

        columns: dict[str, Any] = {}
        for name in self._waiting[0]:
            array = np.concatenate([batch[name] for batch in self._waiting])
            is_by_class = array.ndim == 2 and not (name == "truth" and self._has_tokens())
            if array.ndim == 1 or array.shape[1:] == (1,):
                columns[name] = array.reshape(-1)
            elif is_by_class and array.shape[1] <= _WIDEST_AS_COLUMNS:
                is_named = name in KIND_OF_KEY and len(session.classes or ()) == array.shape[1]
                labels = session.classes if is_named and session.classes else range(array.shape[1])
                columns |= {f"{name}.{label}": array[:, at] for at, label in enumerate(labels)}
            else:
                columns[name] = _lists(pa, array)
        table = pa.table(columns)
        if self._writer is None:
            temporary = self._file.enter_context(replacing(self._target))
            self._writer = self._file.enter_context(parquet.ParquetWriter(temporary, table.schema))
            self._writer.add_key_value_metadata({_MARK: b"1"})
        self._writer.write_table(table.cast(self._writer.schema))
        self._waiting, self._bytes = [], 0

    def _has_tokens(self) -> bool:
        """Then the width of the truth may differ from batch to batch."""
        return any(array.ndim > 2 for array in self._waiting[0].values())


def require_file_for_each_step(hooks: list[Any]) -> None:
    for hook in hooks:
        if isinstance(hook, ParquetHook) and "{global_step}" not in hook.path:
            raise ValueError(
                f"each checkpoint's predictions would replace the last one's in {hook.path}; put "
                "{global_step} in the path of the ParquetHook"
            )


def _lists(pa: Any, array: NDArray[Any]) -> Any:
    values = pa.array(array.reshape(-1))
    for length in reversed(array.shape[1:]):
        values = pa.LargeListArray.from_arrays(np.arange(0, len(values) + 1, length), values)
    return values
