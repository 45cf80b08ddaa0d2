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

_MAX_CLASS_COLUMNS = 256
_BYTES_PER_ROW_GROUP = 1 << 22
# Roughly what an array costs beyond its data, so that tiny batches also fill a row group.
_ARRAY_OVERHEAD_BYTES = 200
# Marks the hook's files. It is in the footer and not in the schema, so that a table derived from
# such a file does not inherit it.
_MARK = b"evaluable.ParquetHook"


def _is_from_hook(file: BinaryIO) -> bool:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        return _MARK in (parquet.read_metadata(file).metadata or {})
    except pa.ArrowException, OSError:
        return False


_PREDICTIONS = Kind("what a ParquetHook wrote", _is_from_hook)


def _named_arrays(name: str, value: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yields a name and a copy for each array in `value`, which may be a nested dict."""
    if isinstance(value, Mapping):
        for key, part in value.items():
            yield from _named_arrays(f"{name}.{key}", part)
    elif has_rows(value):
        yield name, as_array(as_column(value, name)).copy()


class ParquetHook(SessionRunHook):
    """Writes the predictions to a Parquet file, with a row for each scored row.

    The labels go in the column "truth", and each output goes under its own name. A matrix of up to
    256 columns is written as `<name>.<class>` columns, and any other array as a column of lists.
    The file appears when the evaluation ends, and not at all if it fails.

    If the path holds anything but a file from a `ParquetHook`, the evaluation raises `ValueError`
    before its first batch. An earlier hook's file is replaced. The hook cannot see whether this
    evaluation reads its data from that file, so give such a run another path.

    Args:
        path: The file to write. "{global_step}" in it is replaced by the checkpoint's step, and is
            required when one call scores several checkpoints.
        features: The keys or columns of features to write as well, such as an id. An estimator or
            module gets these features only if it names them.

    Raises:
        ImportError: If pyarrow is not installed.

    Example:
        >>> import evaluable as ev
        >>> import pandas as pd
        >>> hook = ev.ParquetHook("predictions.parquet")
        >>> result = ev.Evaluator(abs).evaluate([-1, 2], [1, 3], metrics=["mae"], hooks=hook)
        >>> pd.read_parquet("predictions.parquet")
           truth  response
        0      1         1
        1      3         2
    """

    def __init__(self, path: PathLike, features: Iterable[Any] = ()) -> None:
        extra("pyarrow.parquet")
        self.path = os.fspath(path)
        self.features = [features] if isinstance(features, str) else list(features)

    def after_create_session(self, session: RunningEvaluation, coord: SessionRunContext) -> None:
        path = self.path.replace("{global_step}", str(session.global_step))
        self._target = writable(path, _PREDICTIONS)
        self._buffer: list[dict[str, NDArray[Any]]] = []
        self._buffered_bytes = 0
        self._writer: Any = None
        self._file = session.cleanup.enter_context(ExitStack())

    def after_run(self, run_context: SessionRunContext, run_values: SessionRunValues) -> None:
        """Buffers the rows of a batch, and writes them once they fill a row group.

        Args:
            run_context: The context that the hooks share.
            run_values: Unused.

        Raises:
            ValueError: If two columns would have the same name, or different numbers of rows.
            KeyError: If the batch lacks one of the hook's `features`.

        Example:
            >>> import evaluable as ev
            >>> import pandas as pd
            >>> x = pd.DataFrame({"id": [7, 8], "size": [1.0, 2.0]})
            >>> evaluator = ev.Evaluator(lambda x: x["size"])
            >>> hook = ev.ParquetHook("with_ids.parquet", features=["id"])
            >>> result = evaluator.evaluate(x, [1, 3], batch_size=1, metrics=["mae"], hooks=hook)
            >>> pd.read_parquet("with_ids.parquet")
               id  truth  response
            0   7      1       1.0
            1   8      3       2.0
        """
        session = run_context.session
        parts = [
            (str(key), part_of(session.run("features"), key, "the features"))
            for key in self.features
        ]
        parts.append(("truth", session.run("labels")))
        parts += [(str(key), output) for key, output in session.named_outputs().items()]
        arrays = [found for name, part in parts for found in _named_arrays(name, part)]
        batch = dict(arrays)
        if len(batch) < len(arrays) or len({len(array) for _, array in arrays}) > 1:
            shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays)
            raise ValueError(
                f"the columns to write need distinct names and as many rows each: {shapes}"
            )
        # Batches of different widths cannot be concatenated.
        if self._buffer and any(
            array.shape[1:] != self._buffer[0][name].shape[1:] for name, array in arrays
        ):
            self._flush(session)
        self._buffer.append(batch)
        self._buffered_bytes += sum(
            array.nbytes + _ARRAY_OVERHEAD_BYTES for array in batch.values()
        )
        if self._buffered_bytes >= _BYTES_PER_ROW_GROUP:
            self._flush(session)

    def end(self, session: RunningEvaluation) -> None:
        if self._buffer:
            self._flush(session)
        self._file.close()

    def _flush(self, session: RunningEvaluation) -> None:
        """Writes the buffered batches as one row group."""
        import pyarrow as pa
        from pyarrow import parquet

        columns: dict[str, Any] = {}
        for name in self._buffer[0]:
            array = np.concatenate([batch[name] for batch in self._buffer])
            is_by_class = array.ndim == 2 and not (name == "truth" and self._has_tokens())
            if array.ndim == 1 or array.shape[1:] == (1,):
                columns[name] = array.reshape(-1)
            elif is_by_class and array.shape[1] <= _MAX_CLASS_COLUMNS:
                is_named = name in KIND_OF_KEY and len(session.classes or ()) == array.shape[1]
                labels = session.classes if is_named and session.classes else range(array.shape[1])
                columns |= {f"{name}.{label}": array[:, at] for at, label in enumerate(labels)}
            else:
                columns[name] = _as_nested_lists(pa, array)
        table = pa.table(columns)
        if self._writer is None:
            temporary = self._file.enter_context(replacing(self._target))
            self._writer = self._file.enter_context(parquet.ParquetWriter(temporary, table.schema))
            self._writer.add_key_value_metadata({_MARK: b"1"})
        self._writer.write_table(table.cast(self._writer.schema))
        self._buffer = []
        self._buffered_bytes = 0

    def _has_tokens(self) -> bool:
        """Returns whether the outputs are per token, so that the truth's width may vary."""
        return any(array.ndim > 2 for array in self._buffer[0].values())


def require_file_for_each_step(hooks: list[Any]) -> None:
    """Raises if a `ParquetHook` would write every checkpoint's predictions to the same file."""
    for hook in hooks:
        if isinstance(hook, ParquetHook) and "{global_step}" not in hook.path:
            raise ValueError(
                f"each checkpoint's predictions would replace the last one's in {hook.path}; put "
                "{global_step} in the path of the ParquetHook"
            )


def _as_nested_lists(pa: Any, array: NDArray[Any]) -> Any:
    """Returns an Arrow array with a list, or a list of lists, for each row of `array`."""
    values = pa.array(array.reshape(-1))
    for length in reversed(array.shape[1:]):
        values = pa.LargeListArray.from_arrays(np.arange(0, len(values) + 1, length), values)
    return values
