"""Recognises Delta, Iceberg and Hudi tables, whose folders keep the files of deleted rows.

Only a table's log says which files and rows are current, and that is for its own library to read.
"""

import os
import re
from collections.abc import Iterable

# Catalogs write 00001-<uuid>.metadata.json, and tables without a catalog v1.metadata.json.
_ICEBERG_VERSION = re.compile(r"(v\d+|\d+-[-0-9a-f]{36})(\.gz)?\.metadata\.json(\.gz)?")
_READERS = {
    "Delta": "deltalake.DeltaTable(path).to_pyarrow_table()",
    "Iceberg": "PyIceberg's table.scan().to_arrow()",
    "Hudi": "Spark's read.format('hudi')",
}


def _format_of(folder: str) -> str | None:
    """Returns the format of the table whose top folder this is, if it is one."""
    if os.path.isdir(os.path.join(folder, "_delta_log")):
        return "Delta"
    if os.path.isdir(os.path.join(folder, ".hoodie")):
        return "Hudi"
    metadata = os.path.join(folder, "metadata")
    is_listable = os.path.isdir(metadata) and os.access(metadata, os.R_OK)
    if is_listable and any(map(_ICEBERG_VERSION.fullmatch, os.listdir(metadata))):
        return "Iceberg"
    return None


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
                if name := _format_of(folder):
                    raise ValueError(
                        f"{file} is inside the {name} table {folder}, whose files may hold deleted "
                        f"or replaced rows; read the table with {_READERS[name]}, and score those "
                        "rows or an export of them"
                    )
                checked.add(folder)
                folder = os.path.dirname(folder)
