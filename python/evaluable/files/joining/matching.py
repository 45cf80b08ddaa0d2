"""Matches the rows of the sides by their ids, and applies the rules for those that do not fit."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import Any, NamedTuple

from evaluable.files.joining import shortcuts
from evaluable.files.joining.engine import Engine, Id
from evaluable.files.joining.ids import IdColumn
from evaluable.files.joining.matches import Matches
from evaluable.files.joining.sides import LABELS, Side
from evaluable.files.joining.store import Store

# The shares of the memory for DuckDB, and for a block of rows, which is copied a few times.
_ENGINE_SHARE = 1 / 2
_BLOCK_SHARE = 1 / 16
# What row numbers add to the bytes of a row's values.
_BYTES_PER_MATCH = 32
# If all rows are in memory, DuckDB gets this much more for each, so that it need not spill.
_BYTES_PER_HASHED_ID = 256


class Dropped(NamedTuple):
    """How many rows of one side were left out.

    Attributes:
        duplicates: The rows whose id another row has too, which was kept instead.
        unmatched: The other rows whose id some side lacks.
    """

    duplicates: int
    unmatched: int


@dataclass(frozen=True)
class Rules:
    """The caller's choices for a join. `joined` describes them."""

    duplicates: str
    unmatched: str
    text: frozenset[str]
    classes: list[Any] | None
    memory_bytes: int
    threads: int


def _shown(ids: list[Id]) -> str:
    return ", ".join(repr(each[0] if len(each) == 1 else each)[:100] for each in ids)


class Matcher:
    """Finds the matches among loaded sides, of which the first is the predictions."""

    def __init__(self, sides: list[Side], on: list[IdColumn], store: Store, rules: Rules) -> None:
        self._sides = sides
        self._on = on
        self._store = store
        self._rules = rules
        self._in_memory = not store.has_spilled
        self._repeats = dict.fromkeys(sides, 0)

    def match(self) -> tuple[Matches | None, dict[str, Dropped]]:
        """Returns the matches, or `None` if rows pair by position, and what was dropped.

        Raises `ValueError` for duplicate or unmatched ids that the rules do not allow.
        """
        memory_bytes = int(self._rules.memory_bytes * _ENGINE_SHARE)
        if self._in_memory:
            self._store.lift_limit()
            memory_bytes += _BYTES_PER_HASHED_ID * sum(side.rows for side in self._sides)
        with ExitStack() as files:
            engine = Engine(self._on, files, memory_bytes, self._rules.threads)
            if shortcuts.are_in_same_order(self._sides, self._on):
                if not self._has_duplicates(engine, self._sides[0]):
                    return None, {}
                matches, suspects = None, self._sides
            elif any(shortcuts.sample_has_duplicates(side, self._on) for side in self._sides):
                # Joining an id that is on many rows would take time in the square of their number.
                matches, suspects = None, self._sides
            else:
                matches, suspects = self._first_attempt(engine)
            if self._drop_duplicates(engine, suspects) or matches is None:
                matches = self._collected(engine.matches(self._sides, not self._in_memory))
            lost = {side: side.rows - self._repeats[side] - matches.count for side in self._sides}
            self._require_allowed(engine, matches, [side for side in lost if lost[side]])
        return matches, {
            side.name: Dropped(self._repeats[side], lost[side])
            for side in self._sides
            if side.rows > matches.count
        }

    def _first_attempt(self, engine: Engine) -> tuple[Matches, list[Side]]:
        """Returns the matches if no id is repeated, and the sides that may yet repeat one.

        An id that is repeated shows as a row with several matches, or as a row with none. So if
        each row has one match, no search for duplicates is needed.
        """
        dense = None
        if self._in_memory:
            dense = shortcuts.dense_matches(self._sides, self._on, self._rules.threads)
        matches = self._collected(
            engine.matches(self._sides, not self._in_memory) if dense is None else [dense]
        )
        if any(map(matches.repeats_a_row, self._sides)):
            return matches, self._sides
        return matches, [side for side in self._sides if side.rows > matches.count]

    def _collected(self, tables: Iterable[Any]) -> Matches:
        block_rows = max(side.rows for side in self._sides)
        if not self._in_memory:
            widest = max(side.value_bytes // side.rows for side in self._sides)
            block_bytes = int(self._rules.memory_bytes * _BLOCK_SHARE)
            block_rows = max(1, block_bytes // (widest + _BYTES_PER_MATCH))
        matches = Matches(self._sides, self._store, block_rows)
        for table in tables:
            if len(table):
                matches.add(table)
            if matches.count > min(side.rows for side in self._sides):
                break  # Ids are repeated, so these matches will not be used.
        return matches

    def _has_duplicates(self, engine: Engine, side: Side) -> bool:
        if shortcuts.are_surely_distinct(side, self._on, self._in_memory):
            return False
        return self._in_memory or engine.duplicates(side)[0] > 0

    def _drop_duplicates(self, engine: Engine, suspects: list[Side]) -> bool:
        """Leaves one row for each id, and returns whether any was dropped, or else raises."""
        problems = []
        for side in suspects:
            if shortcuts.are_surely_distinct(side, self._on, self._in_memory):
                continue
            ids, self._repeats[side], examples = engine.duplicates(side)
            if ids:
                engine.keep(side, self._rules.duplicates)
                problems.append(
                    f"{ids:,} in the {side.name} (on {ids + self._repeats[side]:,} rows), "
                    f"such as {_shown(examples)}"
                )
        if problems and self._rules.duplicates == "error":
            raise ValueError(
                f"some ids occur more than once: {'; '.join(problems)}. Name more columns in on=, "
                "or pass duplicates='first' or duplicates='last' to keep one row of each id"
            )
        return bool(problems)

    def _require_allowed(self, engine: Engine, matches: Matches, losing: list[Side]) -> None:
        """Raises `ValueError` unless the rules let the sides in `losing` drop unmatched rows."""
        for side, other in combinations(losing, 2):
            self._require_no_near_miss(engine, side, other)
        rule = self._rules.unmatched
        refused = [side for side in losing if rule != "extra_labels" or side.name != LABELS]
        if matches.count and (rule == "drop" or not refused):
            return
        problems = []
        for side, other in permutations(self._sides, 2):
            if side in refused:
                count, examples = engine.unmatched(side, other)
                if count:
                    problems.append(
                        f"{count:,} in the {side.name} but not in the {other.name}, "
                        f"such as {_shown(examples)}"
                    )
        found = "; ".join(problems)
        if not matches.count:
            raise ValueError(f"no id is in all the files: {found}. Check on= and the files")
        remedy = (
            "unmatched='drop' to score only the ids that all files have, but first check that no "
            "part of the data was lost: a slice with no rows left is not listed"
        )
        if [side.name for side in losing] == [LABELS]:
            remedy = "unmatched='extra_labels' if only some of the labelled rows were predicted"
        raise ValueError(f"some ids have no match: {found}. Pass {remedy}")

    def _require_no_near_miss(self, engine: Engine, side: Side, other: Side) -> None:
        """Raises `ValueError` if two ids may have missed each other only by their spelling."""
        loose = [
            column.has_text_keys and not column.is_all_text and column.name not in self._rules.text
            for column in self._on
        ]
        if any(loose) and (found := engine.near_miss(side, other, loose)):
            mine, theirs = found
            name = next(it.name for it, a, b in zip(self._on, mine, theirs, strict=True) if a != b)
            raise ValueError(
                f"{_shown([mine])} in the {side.name} and {_shown([theirs])} in the {other.name} "
                f"could be two ids or one; spell them alike, or pass text={name!r} if they differ"
            )
