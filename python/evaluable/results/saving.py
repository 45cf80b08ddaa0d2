"""A result as a folder of JSON and Parquet."""

import io
import json
import os
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from evaluable._checks import extra
from evaluable._core import __version__
from evaluable.data.dataset import Dataset, locked
from evaluable.data.roles import Roles
from evaluable.data.task import ReadOnlyTask
from evaluable.learners.prediction import Prediction
from evaluable.results.table import ResultTable, Tables
from evaluable.splits.instance import Instance
from evaluable.splits.resampling import Resampling
from evaluable.storage import journal
from evaluable.storage.files import PARTIAL, PathLike, folder_path, replacing, require_version
from evaluable.storage.values import DAMAGE, Decoder, Encoder
from evaluable.trials import records
from evaluable.trials.job import Job

# Version 2 added several targets, holdouts that go forward in time, and the order of class numbers.
FORMAT_VERSION = 2
_MANIFEST = "result.json"
_COLUMNS = ("row_ids", "truth", "response", "prob", "decision", "weights")


def _of_task(data: Dataset) -> dict[str, Any]:
    return data.roles.as_arrays() | {
        "id": data.id,
        "features": data.feature_names,
        "row_ids": data.rows,
        "task_type": data.known_type,
        "positive": data.positive,
    }


def _task_of(record: dict[str, Any]) -> ReadOnlyTask:
    features, rows = list(record["features"]), locked(record["row_ids"])
    roles = Roles.from_arrays(record)
    return ReadOnlyTask(
        Dataset(record["id"], None, features, rows, roles, record["task_type"], record["positive"])
    )


def _of_resampling(rule: Resampling) -> dict[str, Any]:
    options = {"id": rule.id, "stratify": rule.stratify, "allow_leak": rule.allow_leak}
    return options | rule.instance.as_dict()


def _resampling_of(record: dict[str, Any]) -> Resampling:
    id, stratify, allow_leak = (
        record.pop("id"),
        record.pop("stratify"),
        record.pop("allow_leak", False),
    )
    rule = Resampling(record["key"], stratify, allow_leak=allow_leak, **record["params"])
    rule.id = id
    return rule.fixed_to(Instance(**record))


def _named_columns(prediction: Prediction) -> Iterator[tuple[str, str, Any]]:
    """Each column's field, its name in the file, and its values."""
    for field in _COLUMNS:
        if (values := getattr(prediction, field)) is not None and values.ndim == 1:
            yield field, field, values
        elif values is not None:
            labels = (
                range(values.shape[1])
                if prediction.classes is None
                else prediction.classes.tolist()
            )
            yield from (
                (field, f"{field}.{label}", column)
                for label, column in zip(labels, values.T, strict=True)
            )


class _PredictionFiles:
    """The predictions of one result. Those whose columns have the same types share a file."""

    def __init__(self) -> None:
        self.parts: dict[Any, list[dict[str, Any]]] = {}
        self._rows: dict[Any, int] = {}

    def add(self, number: int, name: str, prediction: Prediction) -> dict[str, Any]:
        """Where to find it again."""
        columns = list(_named_columns(prediction))
        kind = tuple(
            (
                column,
                values.dtype.str.rstrip("0123456789")
                if values.dtype.kind in "SU"
                else values.dtype.str,
            )
            for _, column, values in columns
        )
        ids = {"iteration": np.full(len(prediction), number), "set": np.full(len(prediction), name)}
        self.parts.setdefault(kind, []).append(
            ids | {column: values for _, column, values in columns}
        )
        start = self._rows.get(kind, 0)
        self._rows[kind] = start + len(prediction)
        fields: dict[str, Any] = {}
        for field, column, values in columns:
            fields.setdefault(field, [values.dtype.str])
            fields[field] += [column]
        rest = {
            "classes": prediction.classes,
            "positive": prediction.positive,
            "row_names": prediction.row_names,
        }
        return {
            "table": list(self.parts).index(kind),
            "rows": [start, self._rows[kind]],
            "columns": fields,
            **rest,
        }

    def files(self) -> Iterator[bytes]:
        pa, parquet = extra("pyarrow", "files"), extra("pyarrow.parquet", "files")
        for parts in self.parts.values():
            table = pa.table(
                {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
            )
            parquet.write_table(table, file := io.BytesIO())
            yield file.getvalue()


def _predictions_of(
    tables: Sequence[dict[str, Any]], places: dict[str, Any]
) -> dict[str, Prediction]:
    def prediction(place: dict[str, Any]) -> Prediction:
        table, rows, fields = tables[place["table"]], slice(*place["rows"]), {}
        for field, (dtype, *names) in place["columns"].items():
            values = (
                table[field][rows]
                if names == [field]
                else np.column_stack([table[name][rows] for name in names])
            )
            # Text takes the width that it needs.
            fields[field] = values.astype(dtype.rstrip("0123456789") if dtype[1] in "SU" else dtype)
        return Prediction(
            **fields, **{key: place[key] for key in ("classes", "positive", "row_names")}
        )

    return {name: prediction(place) for name, place in places.items()}


def _own_files(folder: str) -> list[str]:
    """Those of an earlier result in the folder, which a new one replaces."""
    names = [
        name
        for name in (os.listdir(folder) if os.path.exists(folder) else ())
        if not name.endswith(PARTIAL)
    ]
    own = [name for name in names if name.startswith(("predictions-", "attachments-"))]
    if _MANIFEST in names:
        with suppress(*DAMAGE):
            return [name for name in _manifest(folder)["files"] if name in own]
    elif names == own:
        return []
    raise FileExistsError(f"{folder} holds other files than a saved result; name a new folder")


def save(results: Sequence[ResultTable], is_benchmark: bool, path: PathLike) -> None:
    """The manifest goes last, so a crash leaves an earlier result in the folder as it was."""
    folder, writer, files = folder_path(path), Encoder(), dict[str, bytes]()

    def named(stem: str, suffix: str, data: bytes) -> str:
        files[name := f"{stem}-{zlib.crc32(data):08x}.{suffix}"] = data
        return name

    entries = []
    for nr, result in enumerate(results):
        job, tables = result.job, _PredictionFiles()
        iterations = [
            records.of_iteration(
                each,
                job,
                {name: tables.add(each.number, name, p) for name, p in each.predictions.items()},
            )
            for each in result.iterations
        ]
        parts = {
            "task": _of_task(result.data),
            "learner": records.of_learner(job.learner),
            "fallback": job.fallback and records.of_learner(job.fallback),
            "resampling": _of_resampling(job.resampling),
            "iterations": iterations,
            "params": dict(result.params),
            "dropped": result.dropped,
        }
        names = [named(f"predictions-{nr}", "parquet", data) for data in tables.files()]
        entries.append(
            result.ids
            | {"seed": job.seed, "use_weights": job.use_weights, "predictions": names}
            | {key: writer.encode(part) for key, part in parts.items()}
        )
    attachments = {
        "file": named("attachments", "bin", b"".join(writer.attachments)),
        "lengths": list(map(len, writer.attachments)),
    }
    manifest = {
        "format_version": FORMAT_VERSION,
        "written_by": f"evaluable {__version__}",
        "kind": "benchmark" if is_benchmark else "resample",
        "files": {name: zlib.crc32(data) for name, data in files.items()},
        "attachments": attachments,
        "results": entries,
    }
    files[_MANIFEST] = json.dumps(
        manifest | {"checksum": _checksum(manifest)}, allow_nan=False
    ).encode()
    earlier = _own_files(folder)
    for name, data in files.items():
        with replacing(os.path.join(folder, name)) as temporary, open(temporary, "wb") as file:
            file.write(data)
    for name in set(earlier) - files.keys():
        os.remove(os.path.join(folder, name))


def _checksum(manifest: dict[str, Any]) -> int:
    """Of its content, whatever its spacing."""
    return zlib.crc32(
        json.dumps({key: value for key, value in manifest.items() if key != "checksum"}).encode()
    )


def _manifest(folder: str) -> dict[str, Any]:
    with open(os.path.join(folder, _MANIFEST), encoding="utf-8-sig") as file:
        return dict(json.load(file))


def _result_of(entry: dict[str, Any], files: dict[str, bytes], reader: Decoder) -> ResultTable:
    parquet, withheld = extra("pyarrow.parquet", "files"), list(reader.withheld)
    task = _task_of(reader.decode(entry["task"]))
    learner, fallback = (
        entry[key] and records.learner_of(reader.decode(entry[key]), task.dataset)
        for key in ("learner", "fallback")
    )
    learner.varied_params = dict(reader.decode(entry.get("params")) or {})
    job = Job(
        task,
        learner,
        _resampling_of(reader.decode(entry["resampling"])),
        entry["seed"],
        entry["use_weights"],
        fallback,
    )
    # An untrained estimator is missed only by whoever uses it, and is told then.
    reader.withheld = withheld
    read = (parquet.ParquetFile(io.BytesIO(files[name])).read() for name in entry["predictions"])
    tables = [{name: table[name].to_numpy() for name in table.column_names} for table in read]
    return ResultTable(
        job,
        [
            records.iteration_of(each, job, partial(_predictions_of, tables))
            for each in reader.decode(entry["iterations"])
        ],
        entry.get("dropped"),
    )


def read(path: PathLike, trusted: bool) -> Tables:
    """Returns what `save` wrote. Pickles are opened only if it is `trusted`."""
    folder = folder_path(path)
    if not os.path.isfile(os.path.join(folder, _MANIFEST)):
        raise FileNotFoundError(f"{folder} is not a saved result: it has no {_MANIFEST}")
    try:
        manifest = _manifest(folder)
    except DAMAGE as error:
        raise ValueError(f"{folder} is damaged: {_MANIFEST} cannot be read ({error})") from error
    require_version(manifest.get("format_version"), FORMAT_VERSION, folder)
    try:
        if manifest["checksum"] != _checksum(manifest):
            raise ValueError(f"{_MANIFEST} has changed")
        files = {}
        for name, checksum in manifest["files"].items():
            with open(os.path.join(folder, os.path.basename(name)), "rb") as file:
                files[name] = file.read()
            if zlib.crc32(files[name]) != checksum:
                raise ValueError(f"{name} has changed")
        attachments = manifest["attachments"]
        reader = Decoder(journal.cut(files[attachments["file"]], attachments["lengths"]), trusted)
        results = [_result_of(entry, files, reader) for entry in manifest["results"]]
        if not results:
            raise ValueError("it holds no result")
        found = Tables(results, manifest["kind"] == "benchmark")
    except ImportError, PermissionError:
        raise
    except Exception as error:
        # The readers of Parquet and of NumPy's format raise many kinds.
        raise ValueError(f"{folder} is damaged: {error}") from error
    if reader.withheld:
        warnings.warn(
            f"{len(reader.withheld)} models or other objects were not loaded, since that could run "
            f"code ({', '.join(sorted(set(reader.withheld))[:5])}); if you trust {folder}, pass "
            "trusted=True",
            stacklevel=3,
        )
    return found
