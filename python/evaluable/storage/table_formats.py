"""Recognises Delta, Iceberg and Hudi tables, whose folders keep the files of deleted rows.

Only a table's log says which files and rows are current, and that is for its own library to read.
"""

import os
import re
from collections.abc import Callable, Iterable

# Catalogs write 00001-<uuid>.metadata.json, and tables without a catalog v1.metadata.json.
_ICEBERG_VERSION = re.compile(r"(v\d+|\d+-[-0-9a-f]{36})(\.gz)?\.metadata\.json(\.gz)?")
_READERS = {
    "Delta": "deltalake.DeltaTable(path).scan()",
    "Iceberg": "PyIceberg's table.scan().to_arrow_batch_reader()",
    "Hudi": "Spark's read.format('hudi').load(path).toArrow()",
}


def _names_in(folder: str) -> list[str]:
    return os.listdir(folder) if os.access(folder, os.R_OK) else []


def table_format(
    folder: str,
    is_folder: Callable[[str], bool] = os.path.isdir,
    names_in: Callable[[str], list[str]] = _names_in,
) -> str | None:
    """Returns the format of the table whose top folder this is, if it is one."""
    inside = folder.rstrip("/") + "/"
    if is_folder(inside + "_delta_log"):
        return "Delta"
    if is_folder(inside + ".hoodie"):
        return "Hudi"
    metadata = inside + "metadata"
    if is_folder(metadata) and any(map(_ICEBERG_VERSION.fullmatch, names_in(metadata))):
        return "Iceberg"
    return None


def inside_table_error(file: str, folder: str, format_name: str) -> ValueError:
    """Returns the error for a file inside the table whose top folder is `folder`."""
    return ValueError(
        f"{file} is inside the {format_name} table {folder}, whose files may hold deleted or "
        f"replaced rows; read the table with {_READERS[format_name]}, and pass that to "
        "score_files(), or use an export of it"
    )


def require_outside_tables(files: Iterable[str]) -> None:
    """Raises `ValueError` if a file is inside a table, as it is named or where its links lead."""
    file_by_folder = dict[str, str]()
    for file in files:
        file_by_folder.setdefault(os.path.dirname(file), file)
        if os.path.islink(file):
            file_by_folder.setdefault(os.path.dirname(os.path.realpath(file)), file)
    checked = set[str]()
    for named, file in file_by_folder.items():
        for folder in (os.path.abspath(named), os.path.realpath(named)):
            while folder not in checked:
                if name := table_format(folder):
                    raise inside_table_error(file, folder, name)
                checked.add(folder)
                folder = os.path.dirname(folder)
