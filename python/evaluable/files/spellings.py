"""Decides which spellings, such as 7 and 7.0, are one key or label, and detects ambiguous ones."""

import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from evaluable.data.keys import is_plain_number, number_label

# What tools write for a missing value, in lower case. The second line is spreadsheet errors.
MISSING_WORDS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"]
MISSING_WORDS += ["#div/0!", "#value!", "#ref!", "#name?", "#num!"]
_INTEGER = re.compile(r"0|-?[1-9]\d{0,30}", re.ASCII)
# Matches 7 and 7.0, but not 7.000, which may be seven thousand.
_WHOLE = re.compile(rf"({_INTEGER.pattern})([.,](?!000$)0+)?", re.ASCII)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.0+|(\.\d*[1-9])0*)?", re.ASCII)
_ZONED_TIME = re.compile(_TIME.pattern + r"(Z|[-+]\d\d(?::?\d\d)?)", re.ASCII)

Key = int | str | None


def _decoded(value: Any) -> str:
    if isinstance(value, bytes):
        return value.replace(b"\\", b"\\\\").decode(errors="backslashreplace")
    return str(value)


def loose_key(value: Any) -> Key:
    """Returns the key of a cell that has no type, or `None` if the cell is empty.

    "7" and "7.0" both give 7, but "007" stays text.
    """
    if isinstance(value, float):
        if math.isnan(value):
            return None
        return int(value) if value.is_integer() and abs(value) < 1e31 else repr(value)
    text = "" if value is None else unicodedata.normalize("NFC", _decoded(value).strip())
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if time := _TIME.fullmatch(text):
        return f"{time[1]} {time[2]}{time[3] or ''}".removesuffix(" 00:00:00")
    return text.lower() if text.lower() in ("true", "false") else text or None


def _in_utc(key: Key) -> Key:
    """Returns a time with a zone as `exact_key` spells its instant, and any other key as it is."""
    if isinstance(key, str) and (found := _ZONED_TIME.fullmatch(key)):
        day, time, fraction, zone = found.groups("")
        with suppress(ValueError, OverflowError):
            instant = datetime.fromisoformat(f"{day} {time}{zone}").astimezone(UTC)
            if fraction:
                # Python writes six decimals after the point, and pandas nine if it has to.
                fraction = fraction.ljust(7 if len(fraction) <= 7 else 10, "0")
            return f"{instant.replace(tzinfo=None)}{fraction}+00:00"
    return key


def exact_key(value: Any) -> Key:
    """Returns the key of a value that has a type. Distinct values of one type have distinct keys.

    The text "7" has the key 7, so that it matches the number 7 in another file.
    """
    if isinstance(value, Decimal):
        value = str(number_label(value))
    if isinstance(value, str | bytes):
        text = _decoded(value)
        return int(text) if _INTEGER.fullmatch(text) else text
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC)
    return loose_key(value)


@dataclass
class Spellings:
    """How the keys of a column, or the labels of the truth and the response, were spelled so far.

    Saved states store these fields under their names.

    Attributes:
        first: The first spelling of each key that can be spelled in several ways.
        clash: Two different spellings of one key, or empty if none were seen.
        may_be_codes: Whether the column may hold codes, where 007 and 7 are meant to differ.
        is_text: Whether some file declares the column to be text.
        loosened: An untyped cell that differs from its key, as 1.0 does from 1.
        respelled: A value that has a different key in states of format version 1.
    """

    first: dict[str, str] = field(default_factory=dict)
    clash: list[str] = field(default_factory=list)
    may_be_codes: bool = False
    is_text: bool = False
    loosened: str | None = None
    respelled: str | None = None

    def note(self, key: str, spelling: str) -> None:
        """Records one spelling of a key, and a clash if it differs from the first."""
        if (first := self.first.setdefault(key, spelling)) != spelling and not self.clash:
            self.clash = [first, spelling]

    def read_loosely(self, text: str | None) -> Key:
        """Returns the key of a cell that has no type, and records its spelling."""
        as_spelled = loose_key(text)
        key = _in_utc(as_spelled)
        if key != as_spelled:
            self.respelled = self.respelled or text
        if text and key is not None and str(key) != unicodedata.normalize("NFC", text.strip()):
            self.loosened = self.loosened or text
        if text and (isinstance(key, int) or key in ("true", "false")):
            self.note(str(key), text.strip())
        elif isinstance(key, str) and not self.may_be_codes:
            # Among numbers 1.0 is 1, but among versions or names it need not be.
            self.may_be_codes = not (key.lower() in MISSING_WORDS or is_plain_number(key))
        return key

    def read_exactly(self, value: Any) -> Key:
        """Returns the key of a value that has a type."""
        key = exact_key(value)
        if self.respelled is None and isinstance(value, str | bytes | Decimal | datetime):
            self.respelled = None if key == loose_key(value) else str(value)
        return key

    def merge(self, other: Spellings) -> None:
        for key, spelling in other.first.items():
            self.note(key, spelling)
        self.clash = self.clash or other.clash
        self.may_be_codes |= other.may_be_codes
        self.is_text |= other.is_text
        self.loosened = self.loosened or other.loosened
        self.respelled = other.respelled if self.respelled is None else self.respelled


class SpellingsByColumn(dict[str, Spellings]):
    """The spellings of each column of keys by its name, and those of all labels under `LABELS`."""

    LABELS = ""

    def __missing__(self, name: str) -> Spellings:
        return self.setdefault(name, Spellings())

    def merge(self, other: SpellingsByColumn) -> None:
        """Adds the spellings of `other`. Raises `ValueError` if two could be one key or two."""
        for name, theirs in other.items():
            mine = self[name]
            mine.merge(theirs)
            if mine.is_text and mine.loosened:
                raise ValueError(
                    f"{name!r} is text in one file, so {mine.loosened!r} in another could be text "
                    f"too; pass text={name!r} if it is, or give the column one type"
                )
            if not (mine.clash and mine.may_be_codes):
                continue
            both = " and ".join(map(repr, mine.clash))
            if name == self.LABELS:
                raise ValueError(
                    f"the labels {both} could be two codes or one number; for codes name their "
                    "columns in text=, and for numbers list them in classes="
                )
            raise ValueError(
                f"{both} in {name!r} could be two keys or one; pass text={name!r} to keep them "
                "apart, or spell them alike"
            )
