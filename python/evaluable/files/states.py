"""The mergeable result of scoring files, and its saved form. See `docs/reference/formats.md`."""

import json
import zlib
from dataclasses import dataclass, field

from evaluable.files.duplicates import Shards
from evaluable.files.spellings import Spellings, SpellingsByColumn
from evaluable.metrics.stream import Stream
from evaluable.storage.files import replacing, require_version
from evaluable.storage.outputs import Kind

FORMAT_VERSION = 2
MAGIC = b"EVALUABLE STATE\n"
STATE = Kind("a saved state", lambda file: file.read(len(MAGIC)) == MAGIC)
# The keywords of `score_files` that differ from those of `Accumulator.update`.
KEYWORD_OF_ROLE = {"y_true": "truth", "sample_weight": "weight"}


def _as_keywords(columns: dict[str, list[str]]) -> str:
    """Returns the columns as the caller named them, such as `truth='y' prob='p'`."""
    return " ".join(
        f"{KEYWORD_OF_ROLE.get(role, role)}={names[0] if len(names) == 1 else names!r}"
        for role, names in columns.items()
    )


@dataclass
class Scored:
    """The metric states of some rows, and what is needed to merge other rows in safely.

    Attributes:
        stream: The metric states.
        columns: The column names for each keyword of `Accumulator.update`. It is empty in the
            earliest saved states.
        shards: The files that were scored.
        spellings: How labels and keys were spelled.
        rows: How many rows were read.
        skipped: How many rows with nothing in them were left out.
        options_used: The fields of `Dialect` that applied to some file.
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

    def merge(self, other: Scored, allow_duplicates: bool) -> None:
        """Adds the rows of `other`. Raises `ValueError` if they cannot be scored together."""
        if self.columns and other.columns and other.columns != self.columns:
            raise ValueError(
                f"it scored the columns {_as_keywords(other.columns)} but the other states scored "
                f"{_as_keywords(self.columns)}; score all files with the same columns"
            )
        self.columns = self.columns or other.columns
        self.shards.merge(other.shards, allow_duplicates)
        self.spellings.merge(other.spellings)
        self.has_loose_keys |= other.has_loose_keys
        for each in self.spellings.values():
            if self.has_loose_keys and each.respelled is not None:
                raise ValueError(
                    f"a state of format version 1 gave {each.respelled!r} another spelling, so its "
                    "keys would not match the newer ones; score its files again"
                )
        self.stream.merge(other.stream)
        self.rows += other.rows
        self.skipped += other.skipped
        self.options_used |= other.options_used

    def save(self, path: str) -> None:
        """Writes the state to a file, atomically."""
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
    """Returns a saved state of this or an earlier format version.

    Raises `ValueError` if the file is not a state, is damaged, or has a newer version.
    """
    damaged = ValueError(
        f"{path} is damaged: its list of shards cannot be read; score its files again"
    )
    with open(path, "rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise ValueError(f"{path} is not a state; merge only files that save_state= wrote")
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
    has_loose_keys = record.get("has_loose_keys", version == 1)
    return Scored(
        stream, record.get("columns", {}), shards, spellings, has_loose_keys=has_loose_keys
    )
