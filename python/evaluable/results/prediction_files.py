"""Writes the predictions of a saved result to Parquet files, and reads them back."""

import io
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import extra
from evaluable.learners.prediction import Prediction

# The fields of a `Prediction` that go into Parquet, and those that go into the manifest.
_PARQUET_FIELDS = ("row_ids", "truth", "response", "prob", "decision", "weights")
_MANIFEST_FIELDS = ("classes", "positive", "row_names")

type Columns = dict[str, NDArray[Any]]
# The manifest's record of one prediction: its file, rows and columns, and its other fields.
type Location = dict[str, Any]


class _Column(NamedTuple):
    """One column of a file. The field "prob" has a column "prob.<class>" for each class."""

    field: str
    name: str
    values: NDArray[Any]


def _columns_of(prediction: Prediction) -> Iterator[_Column]:
    for field in _PARQUET_FIELDS:
        values = getattr(prediction, field)
        if values is None:
            continue
        if values.ndim == 1:
            yield _Column(field, field, values)
            continue
        classes = prediction.classes
        labels = range(values.shape[1]) if classes is None else classes.tolist()
        for label, column in zip(labels, values.T, strict=True):
            yield _Column(field, f"{field}.{label}", column)


def _without_text_width(dtype: str) -> str:
    """Turns "<U12" into "<U", so that text takes whatever width it needs."""
    return dtype.rstrip("0123456789") if dtype[1] in "SU" else dtype


class PredictionWriter:
    """Collects the predictions of one result. Those with the same columns share a file."""

    def __init__(self) -> None:
        # Both are keyed by a file's schema: the names and types of its columns.
        self._blocks: dict[object, list[Columns]] = {}
        self._row_counts: dict[object, int] = {}

    def add(self, iteration: int, predict_set: str, prediction: Prediction) -> Location:
        """Adds a prediction, and returns what `read_predictions` needs to find it again."""
        columns = list(_columns_of(prediction))
        schema = tuple((each.name, _without_text_width(each.values.dtype.str)) for each in columns)
        block = {
            "iteration": np.full(len(prediction), iteration),
            "set": np.full(len(prediction), predict_set),
            **{column.name: column.values for column in columns},
        }
        self._blocks.setdefault(schema, []).append(block)
        start = self._row_counts.get(schema, 0)
        self._row_counts[schema] = start + len(prediction)
        # Each field lists its type, and then the names of its columns.
        fields: dict[str, list[str]] = {}
        for column in columns:
            fields.setdefault(column.field, [column.values.dtype.str]).append(column.name)
        return {
            "table": list(self._blocks).index(schema),
            "rows": [start, self._row_counts[schema]],
            "columns": fields,
            **{field: getattr(prediction, field) for field in _MANIFEST_FIELDS},
        }

    def files(self) -> Iterator[bytes]:
        """Yields the content of each Parquet file."""
        pyarrow = extra("pyarrow")
        parquet = extra("pyarrow.parquet")
        for blocks in self._blocks.values():
            columns = {name: np.concatenate([each[name] for each in blocks]) for name in blocks[0]}
            file = io.BytesIO()
            parquet.write_table(pyarrow.table(columns), file)
            yield file.getvalue()


def read_columns(content: bytes) -> Columns:
    """Returns the columns of one Parquet file."""
    table = extra("pyarrow.parquet").ParquetFile(io.BytesIO(content)).read()
    return {name: table[name].to_numpy() for name in table.column_names}


def read_predictions(
    files: Sequence[Columns], locations: dict[str, Location]
) -> dict[str, Prediction]:
    """Returns the predictions of one iteration, by predict set."""
    return {name: _read_prediction(files, location) for name, location in locations.items()}


def _read_prediction(files: Sequence[Columns], location: Location) -> Prediction:
    columns = files[location["table"]]
    rows = slice(*location["rows"])
    fields = {field: location[field] for field in _MANIFEST_FIELDS}
    for field, (dtype, *names) in location["columns"].items():
        if names == [field]:
            values = columns[field][rows]
        else:
            values = np.column_stack([columns[name][rows] for name in names])
        fields[field] = values.astype(_without_text_width(dtype))
    return Prediction(**fields)
