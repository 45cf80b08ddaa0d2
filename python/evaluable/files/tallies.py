"""What a reading of files notes about the rows, besides their metrics."""

from dataclasses import dataclass, field

from evaluable.files.filters import Matches
from evaluable.files.slice_keys import NumericKeys
from evaluable.files.spellings import SpellingsByColumn


@dataclass
class Tally:
    """What was noted about some rows. A saved state keeps only `spellings`.

    Attributes:
        spellings: How labels and keys were spelled.
        rows: How many rows were read, before `where`.
        skipped: How many rows with nothing in them were left out.
        options_used: The fields of `Dialect` that applied to some file.
        matches: What `where` matched.
        numeric_keys: The numbers in columns that are sliced by their values.
    """

    spellings: SpellingsByColumn = field(default_factory=SpellingsByColumn)
    rows: int = 0
    skipped: int = 0
    options_used: set[str] = field(default_factory=set)
    matches: Matches = field(default_factory=Matches)
    numeric_keys: NumericKeys = field(default_factory=NumericKeys)

    def merge(self, other: Tally) -> None:
        """Adds the notes of later rows. Raises `ValueError` if their spellings are ambiguous."""
        self.numeric_keys.merge(other.numeric_keys)
        self.spellings.merge(other.spellings)
        self.rows += other.rows
        self.skipped += other.skipped
        self.options_used |= other.options_used
        self.matches.merge(other.matches)
