"""Saves results to a folder and reads them back.

The folder holds a JSON manifest, Parquet files of the predictions, and one file of attachments: the
arrays and pickles that the manifest refers to.
"""

import json
import os
import warnings
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from evaluable._core import __version__
from evaluable.data.dataset import Dataset, locked
from evaluable.data.roles import Roles
from evaluable.data.task import ReadOnlyTask
from evaluable.results.prediction_files import PredictionWriter, read_columns, read_predictions
from evaluable.results.table import ResultTable, Tables
from evaluable.splits.instance import Instance
from evaluable.splits.resampling import Resampling, fixed_to
from evaluable.storage import journal
from evaluable.storage.files import PARTIAL, PathLike, folder_path, replacing, require_version
from evaluable.storage.values import DAMAGE, Decoder, Encoder
from evaluable.trials import records
from evaluable.trials.job import Job

# Version 2 added several targets, holdouts that go forward in time, and the order of class numbers.
FORMAT_VERSION = 2
_MANIFEST = "result.json"


def _task_record(data: Dataset) -> dict[str, Any]:
    return data.roles.as_arrays() | {
        "id": data.id,
        "features": data.feature_names,
        "row_ids": data.rows,
        "task_type": data.known_type,
        "positive": data.positive,
    }


def _task_of(record: dict[str, Any]) -> ReadOnlyTask:
    features = list(record["features"])
    rows = locked(record["row_ids"])
    roles = Roles.from_arrays(record)
    return ReadOnlyTask(
        Dataset(record["id"], None, features, rows, roles, record["task_type"], record["positive"])
    )


def _resampling_record(resampling: Resampling) -> dict[str, Any]:
    options = {
        "id": resampling.id,
        "stratify": resampling.stratify,
        "allow_leak": resampling.allow_leak,
    }
    return options | resampling.instance.as_dict()


def _resampling_of(record: dict[str, Any]) -> Resampling:
    # What is left of the record afterwards describes the splits.
    id = record.pop("id")
    stratify = record.pop("stratify")
    allow_leak = record.pop("allow_leak", False)
    resampling = Resampling(record["key"], stratify, allow_leak=allow_leak, **record["params"])
    resampling.id = id
    return fixed_to(resampling, Instance(**record))


def _files_to_replace(folder: str) -> list[str]:
    """Returns the data files of the result that is already in the folder, if there is one.

    Raises:
        FileExistsError: The folder holds something other than a saved result.
    """
    listed = os.listdir(folder) if os.path.exists(folder) else []
    names = [name for name in listed if not name.endswith(PARTIAL)]
    data_files = [name for name in names if name.startswith(("predictions-", "attachments-"))]
    if _MANIFEST in names:
        with suppress(*DAMAGE):
            return [name for name in _read_manifest(folder)["files"] if name in data_files]
    elif names == data_files:
        return []
    raise FileExistsError(f"{folder} holds other files than a saved result; name a new folder")


def _add_file(files: dict[str, bytes], stem: str, suffix: str, content: bytes) -> str:
    """Adds a file and returns its name, whose checksum keeps it from replacing other content."""
    name = f"{stem}-{zlib.crc32(content):08x}.{suffix}"
    files[name] = content
    return name


def _manifest_entry(
    table: ResultTable, position: int, files: dict[str, bytes], encoder: Encoder
) -> dict[str, Any]:
    """Returns the manifest's entry for one result, and adds its Parquet files to `files`."""
    job = table.job
    writer = PredictionWriter()
    iterations = []
    for iteration in table.iterations:
        locations = {
            name: writer.add(iteration.number, name, prediction)
            for name, prediction in iteration.predictions.items()
        }
        iterations.append(records.of_iteration(iteration, job, locations))
    parts = {
        "task": _task_record(table.data),
        "learner": records.of_learner(job.learner),
        "fallback": job.fallback and records.of_learner(job.fallback),
        "resampling": _resampling_record(job.resampling),
        "iterations": iterations,
        "params": dict(table.params),
        "dropped": table.dropped,
    }
    stem = f"predictions-{position}"
    names = [_add_file(files, stem, "parquet", content) for content in writer.files()]
    return {
        **table.ids,
        "seed": job.seed,
        "use_weights": job.use_weights,
        "predictions": names,
        **{key: encoder.encode(part) for key, part in parts.items()},
    }


def save(tables: Sequence[ResultTable], is_benchmark: bool, path: PathLike) -> None:
    """Writes the tables to a folder.

    The manifest is written last, so a crash leaves an earlier result in the folder intact.
    """
    folder = folder_path(path)
    encoder = Encoder()
    files: dict[str, bytes] = {}
    entries = [
        _manifest_entry(table, position, files, encoder) for position, table in enumerate(tables)
    ]
    attachments = {
        "file": _add_file(files, "attachments", "bin", b"".join(encoder.attachments)),
        "lengths": list(map(len, encoder.attachments)),
    }
    manifest = {
        "format_version": FORMAT_VERSION,
        "written_by": f"evaluable {__version__}",
        "kind": "benchmark" if is_benchmark else "resample",
        "files": {name: zlib.crc32(content) for name, content in files.items()},
        "attachments": attachments,
        "results": entries,
    }
    manifest["checksum"] = _checksum(manifest)
    files[_MANIFEST] = json.dumps(manifest, allow_nan=False).encode()
    earlier = _files_to_replace(folder)
    for name, content in files.items():
        with replacing(os.path.join(folder, name)) as temporary, open(temporary, "wb") as file:
            file.write(content)
    for name in set(earlier) - files.keys():
        os.remove(os.path.join(folder, name))


def _checksum(manifest: dict[str, Any]) -> int:
    """Returns a checksum of the manifest's content, which ignores the spacing of its JSON."""
    content = {key: value for key, value in manifest.items() if key != "checksum"}
    return zlib.crc32(json.dumps(content).encode())


def _read_manifest(folder: str) -> dict[str, Any]:
    with open(os.path.join(folder, _MANIFEST), encoding="utf-8-sig") as file:
        return dict(json.load(file))


def _read_files(folder: str, manifest: dict[str, Any]) -> dict[str, bytes]:
    """Returns the content of each data file. Raises `ValueError` if any checksum is wrong."""
    if manifest["checksum"] != _checksum(manifest):
        raise ValueError(f"{_MANIFEST} has changed")
    files = {}
    for name, checksum in manifest["files"].items():
        with open(os.path.join(folder, os.path.basename(name)), "rb") as file:
            files[name] = file.read()
        if zlib.crc32(files[name]) != checksum:
            raise ValueError(f"{name} has changed")
    return files


def _job_of(entry: dict[str, Any], decoder: Decoder) -> Job:
    withheld_before = list(decoder.withheld)
    task = _task_of(decoder.decode(entry["task"]))
    learner, fallback = (
        entry[key] and records.learner_of(decoder.decode(entry[key]), task.dataset)
        for key in ("learner", "fallback")
    )
    learner.varied_params = dict(decoder.decode(entry.get("params")) or {})
    resampling = _resampling_of(decoder.decode(entry["resampling"]))
    # Do not warn of untrained estimators that were not loaded. Using one gives its own error.
    decoder.withheld = withheld_before
    return Job(task, learner, resampling, entry["seed"], entry["use_weights"], fallback)


def _table_of(entry: dict[str, Any], files: dict[str, bytes], decoder: Decoder) -> ResultTable:
    job = _job_of(entry, decoder)
    columns = [read_columns(files[name]) for name in entry["predictions"]]
    iterations = [
        records.iteration_of(record, job, partial(read_predictions, columns))
        for record in decoder.decode(entry["iterations"])
    ]
    return ResultTable(job, iterations, entry.get("dropped"))


def read(path: PathLike, trusted: bool) -> Tables:
    """Returns the tables that `save` wrote. Pickles are opened only if `trusted`."""
    folder = folder_path(path)
    if not os.path.isfile(os.path.join(folder, _MANIFEST)):
        raise FileNotFoundError(f"{folder} is not a saved result: it has no {_MANIFEST}")
    try:
        manifest = _read_manifest(folder)
    except DAMAGE as error:
        raise ValueError(f"{folder} is damaged: {_MANIFEST} cannot be read ({error})") from error
    require_version(manifest.get("format_version"), FORMAT_VERSION, folder)
    try:
        files = _read_files(folder, manifest)
        attachments = manifest["attachments"]
        decoder = Decoder(journal.cut(files[attachments["file"]], attachments["lengths"]), trusted)
        tables = [_table_of(entry, files, decoder) for entry in manifest["results"]]
        if not tables:
            raise ValueError("it holds no result")
        saved = Tables(tables, manifest["kind"] == "benchmark")
    except ImportError, PermissionError:
        raise
    except Exception as error:
        # The readers of Parquet and NumPy files raise many kinds of error.
        raise ValueError(f"{folder} is damaged: {error}") from error
    if decoder.withheld:
        kinds = ", ".join(sorted(set(decoder.withheld))[:5])
        warnings.warn(
            f"{len(decoder.withheld)} models or other objects were not loaded, since that could "
            f"run code ({kinds}); if you trust {folder}, pass trusted=True",
            stacklevel=3,
        )
    return saved
