"""What has been scored of some files, and the file that keeps it. See `docs/formats.md`."""

import json
import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field

from evaluable.metrics.stream import Stream
from evaluable.storage.files import PathLike, replacing, require_version

FORMAT_VERSION = 1
MAGIC = b"EVALUABLE STATE\n"


@dataclass
class Scored:
    """`shards` has the name of each file by its digest, and `skipped` counts their empty rows."""

    stream: Stream
    columns: dict[str, list[str]]
    shards: dict[str, str] = field(default_factory=dict)
    skipped: int = 0

    def add_shards(self, shards: Iterable[tuple[str, str]]) -> None:
        for digest, name in shards:
            if (known := self.shards.get(digest)) is not None:
                twins = (
                    f"{name} is there twice" if name == known else f"{name} is a copy of {known}"
                )
                raise ValueError(f"the shard {twins}, so its rows would count twice")
            self.shards[digest] = name

    def merge(self, other: "Scored") -> None:
        if other.columns != self.columns:
            raise ValueError(f"it scored the columns {other.columns}, but others {self.columns}")
        self.add_shards(other.shards.items())
        self.stream.merge(other.stream)
        self.skipped += other.skipped

    def save(self, path: PathLike) -> None:
        record = {"format_version": FORMAT_VERSION, "columns": self.columns, "shards": self.shards}
        header = json.dumps(record).encode()
        data = self.stream.to_bytes()
        with replacing(os.path.expanduser(path)) as temporary, open(temporary, "wb") as file:
            file.writelines([MAGIC, b"%08x %s\n" % (zlib.crc32(header), header), data])


def load(path: str) -> Scored:
    with open(path, "rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise ValueError(f"{path} is not a state that `evaluable score --save-state` wrote")
        checksum, _, header = file.readline().removesuffix(b"\n").partition(b" ")
        try:
            record = json.loads(header) if b"%08x" % zlib.crc32(header) == checksum else {}
            version, shards = record["format_version"], dict(record.get("shards", {}))
        except (ValueError, KeyError, TypeError, RecursionError):
            raise ValueError(f"{path} is damaged: its list of shards cannot be read") from None
        require_version(version, FORMAT_VERSION, path)
        try:
            return Scored(Stream.from_bytes(file.read()), record.get("columns", {}), shards)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
