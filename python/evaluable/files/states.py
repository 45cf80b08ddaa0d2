"""The mergeable result of scoring files, and its saved form. See `docs/reference/formats.md`."""

import json
import operator
import zlib
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from evaluable.files.duplicates import Shards
from evaluable.files.spellings import Spellings, SpellingsByColumn
from evaluable.files.tallies import Tally
from evaluable.metrics.stream import Stream
from evaluable.storage.files import replacing, require_version
from evaluable.storage.outputs import Kind

FORMAT_VERSION = 3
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
        streams: The metric states, once for each slicing. Each has seen all rows.
        columns: The column names for each keyword of `Accumulator.update`. It is empty in the
            earliest saved states.
        slicings: The rules of each slicing as text, with the edges of their bins.
        is_flat: Whether they came from `slices=`, which asks for one flat table.
        shards: The files that were scored.
        tally: What else was noted about the rows.
        has_loose_keys: Whether some rows are from a state of version 1, which respelled typed keys.
    """

    streams: list[Stream]
    columns: dict[str, list[str]]
    slicings: list[list[str]]
    is_flat: bool = False
    shards: Shards = field(default_factory=Shards)
    tally: Tally = field(default_factory=Tally)
    has_loose_keys: bool = False

    @property
    def stream(self) -> Stream:
        """The stream that gives the values of all rows."""
        return self.streams[0]

    def _require_same_request(self, other: Scored) -> None:
        are_known = self.columns and other.columns
        if are_known and other.columns != self.columns:
            raise ValueError(
                f"it scored the columns {_as_keywords(other.columns)} but the other states scored "
                f"{_as_keywords(self.columns)}; score all files with the same columns"
            )
        if (are_known and other.slicings != self.slicings) or len(other.streams) != len(
            self.streams
        ):
            raise ValueError(
                f"it has the slicings {other.slicings} but the other states have {self.slicings}; "
                "score all files with the same slicings, and with the same edges in ':bins='"
            )

    def merge(self, other: Scored, allow_duplicates: bool) -> None:
        """Adds the rows of `other`. Raises `ValueError` if they cannot be scored together."""
        self._require_same_request(other)
        self.columns = self.columns or other.columns
        self.slicings = self.slicings or other.slicings
        self.is_flat |= other.is_flat
        self.shards.merge(other.shards, allow_duplicates)
        self.tally.merge(other.tally)
        self.has_loose_keys |= other.has_loose_keys
        for each in self.tally.spellings.values():
            if self.has_loose_keys and each.respelled is not None:
                raise ValueError(
                    f"a state of format version 1 gave {each.respelled!r} another spelling, so its "
                    "keys would not match the newer ones; score its files again"
                )
        for total, part in zip(self.streams, other.streams, strict=True):
            total.merge(part)

    def save(self, path: str) -> None:
        """Writes the state to a file, atomically."""
        data = [stream.to_bytes() for stream in self.streams]
        record = {
            "format_version": FORMAT_VERSION,
            "columns": self.columns,
            "slicings": self.slicings,
            "is_flat": self.is_flat,
            "sizes": list(map(len, data[:-1])),
            "shards": self.shards.by_bytes,
            "shards_by_rows": self.shards.by_rows,
            "spellings": {name: vars(each) for name, each in self.tally.spellings.items()},
            "has_loose_keys": self.has_loose_keys,
        }
        header = json.dumps(record).encode()
        with replacing(path) as temporary, open(temporary, "wb") as file:
            file.writelines([MAGIC, b"%08x %s\n" % (zlib.crc32(header), header), *data])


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
            columns = dict(record.get("columns", {}))
            slicings = list(record.get("slicings", [columns["by"]] if "by" in columns else []))
            sizes = [operator.index(size) for size in record.get("sizes", ())]
        except ValueError, TypeError, AttributeError:
            raise damaged from None
        data = memoryview(file.read())
        bounds = pairwise([0, *accumulate(sizes), len(data)])
        try:
            streams = [Stream.from_bytes(data[start:end]) for start, end in bounds]
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
    has_loose_keys = record.get("has_loose_keys", version == 1)
    is_flat = bool(record.get("is_flat"))
    return Scored(streams, columns, slicings, is_flat, shards, Tally(spellings), has_loose_keys)
