"""What has been scored of some files, and the file that keeps it. See `docs/formats.md`."""

import json
import zlib
from dataclasses import dataclass, field

from evaluable.files.shards import Shards
from evaluable.files.spellings import Spellings, SpellingsByColumn
from evaluable.metrics.stream import Stream
from evaluable.storage.files import replacing, require_version
from evaluable.storage.outputs import Kind

FORMAT_VERSION = 2
MAGIC = b"EVALUABLE STATE\n"
STATE = Kind("a saved state", lambda file: file.read(len(MAGIC)) == MAGIC)


@dataclass
class Scored:
    """The metrics of some rows, and what must be known of those rows to add others.

    Attributes:
        columns: The names for each keyword of `Accumulator.update`. The earliest states have none.
        rows: How many rows were read.
        skipped: How many rows with nothing in them were left out.
        options_used: The options for text files that applied to some file.
        has_loose_keys: Whether some rows are from a state of version 1, which respelled typed keys.
    """

    stream: Stream
    columns: dict[str, list[str]]
    shards: Shards = field(default_factory=Shards)
    spellings: SpellingsByColumn = field(default_factory=SpellingsByColumn)
    rows: int = 0
    skipped: int = 0
    options_used: set[str] = field(default_factory=set)
    has_loose_keys: bool = False

    def merge(self, other: "Scored", allow_duplicates: bool) -> None:
        """Adds the rows of `other`. Raises `ValueError` if they cannot be scored together."""
        if self.columns and other.columns and other.columns != self.columns:
            raise ValueError(f"it scored the columns {other.columns}, but others {self.columns}")
        self.columns = self.columns or other.columns
        self.shards.merge(other.shards, allow_duplicates)
        self.spellings.merge(other.spellings)
        self.has_loose_keys |= other.has_loose_keys
        for each in self.spellings.values() if self.has_loose_keys else ():
            if each.respelled is not None:
                raise ValueError(
                    f"a state of format version 1 gave {each.respelled!r} another spelling, so its "
                    "keys would not meet the newer ones; score its files again"
                )
        self.stream.merge(other.stream)
        self.rows += other.rows
        self.skipped += other.skipped
        self.options_used |= other.options_used

    def save(self, path: str) -> None:
        record = {
            "format_version": FORMAT_VERSION,
            "columns": self.columns,
            "shards": self.shards.by_bytes,
            "shards_by_rows": self.shards.by_rows,
            "spellings": {name: vars(each) for name, each in self.spellings.items()},
            "has_loose_keys": self.has_loose_keys,
        }
        header = json.dumps(record).encode()
        data = self.stream.to_bytes()
        with replacing(path) as temporary, open(temporary, "wb") as file:
            file.writelines([MAGIC, b"%08x %s\n" % (zlib.crc32(header), header), data])


def load(path: str) -> Scored:
    """Returns a saved state of any version. Raises `ValueError` if it is none, damaged or newer."""
    damaged = ValueError(f"{path} is damaged: its list of shards cannot be read")
    with open(path, "rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise ValueError(f"{path} is not a state that `evaluable score --save-state` wrote")
        checksum, _, header = file.readline().removesuffix(b"\n").partition(b" ")
        try:
            record = json.loads(header) if b"%08x" % zlib.crc32(header) == checksum else {}
            version = record["format_version"]
        except ValueError, KeyError, TypeError, RecursionError:
            raise damaged from None
        require_version(version, FORMAT_VERSION, path)
        try:
            shards = Shards(dict(record.get("shards", {})), dict(record.get("shards_by_rows", {})))
            spellings = SpellingsByColumn(
                (name, Spellings(**each)) for name, each in record.get("spellings", {}).items()
            )
        except ValueError, TypeError, AttributeError:
            raise damaged from None
        try:
            stream = Stream.from_bytes(file.read())
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
    is_loose = record.get("has_loose_keys", version == 1)
    return Scored(stream, record.get("columns", {}), shards, spellings, has_loose_keys=is_loose)
