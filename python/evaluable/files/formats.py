"""Tells a file's compression and format from its first bytes."""

import bz2
import gzip
import re
from compression import zstd
from typing import Any

from evaluable.files import states
from evaluable.storage.copies import GZIP

# Enough bytes to tell every format. The mark of a tar archive is the furthest in.
START_BYTES = 512
PARQUET = b"PAR1"
ARROW_FILE = b"ARROW1"
ARROW_STREAM = b"\xff\xff\xff\xff"

_OPENERS: dict[bytes, Any] = {
    GZIP: gzip.open,
    # A frame of data, or one that is skipped, as pzstd writes first.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
}
_EXPORT = "save the table as Parquet or CSV"
_UNPACK = "unpack it, or compress each file with gzip, zstd or bz2"
_NOT_READ = {
    rb"PK\x03\x04.{26}(\[Content_Types\]|_rels/|docProps/|xl/)": ("an Excel workbook", _EXPORT),
    rb"PK\x03\x04.{26}mimetype": ("an OpenDocument workbook", _EXPORT),
    rb"PK(\x03\x04|\x05\x06)": (
        "a zip archive (as a workbook, .npz or .pt file is too)",
        f"unpack it, or {_EXPORT}",
    ),
    rb"\xd0\xcf\x11\xe0": ("an Excel workbook", _EXPORT),
    rb"\xfd7zXZ": ("compressed with xz", _UNPACK),
    rb"\x04\x22\x4d\x18": ("compressed with LZ4", _UNPACK),
    rb"\xff\x06\0\0sNaPpY|\x82SNAPPY": ("compressed with Snappy", _UNPACK),
    rb"7z\xbc\xaf": ("a 7z archive", _UNPACK),
    rb"Rar!\x1a": ("a RAR archive", _UNPACK),
    rb".{257}ustar(\0|  \0)": ("a tar archive", _UNPACK),
    rb"ORC[\0-\x08\x0b\x0c\x0e-\x1f]|ORC.{0,16}\0": ("an ORC file", _EXPORT),
    rb"Obj\x01": ("an Avro file", _EXPORT),
    rb"\x80[\x02-\x05]": ("a pickle", _EXPORT),
    rb"\x93NUMPY": ("a NumPy array", _EXPORT),
    rb"SQLite format 3\0": ("an SQLite database", _EXPORT),
    rb".{8}DUCK..\0": ("a DuckDB database", _EXPORT),
    rb"\x89HDF": ("an HDF5 file", _EXPORT),
    rb"FEA1": ("a Feather file of version 1", _EXPORT),
    rb"PARE.{0,64}\0": ("an encrypted Parquet file", "decrypt it"),
    rb"RD[AX][23]\n|X\n\0\0\0": ("an R data file", _EXPORT),
    rb"<stata_dta>": ("a Stata file", _EXPORT),
    rb"\$FL[23]@": ("an SPSS file", _EXPORT),
    rb"%PDF-": ("a PDF document", _EXPORT),
    rb"(?i:\s*<(!doctype html|html|table|\?xml))": ("HTML or XML", _EXPORT),
    rb"version https://git-lfs": ("a pointer of Git LFS", "fetch the file with git lfs pull"),
}


def unpacked(start: bytes, stream: Any) -> Any:
    """Returns the content of a compressed stream that begins with `start`, or else `None`."""
    for mark, open_packed in _OPENERS.items():
        if re.match(mark, start):
            return open_packed(stream, "rb")
    return None


def require_readable(start: bytes) -> None:
    """Raises `ValueError`, with the name of the format, if it is one that is not read."""
    if start.startswith(states.MAGIC):
        raise ValueError("this is a saved state, not predictions; read it with merge_states()")
    for mark, (name, advice) in _NOT_READ.items():
        if re.match(mark, start, re.DOTALL):
            raise ValueError(f"this is {name}, which is not read; {advice}")
    if any(re.match(mark, start) for mark in _OPENERS):
        raise ValueError("this file is compressed twice; unpack it once")
