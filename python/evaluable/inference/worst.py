"""Searches the values of columns, alone and in pairs, for where a metric is worse than overall.

Each candidate gets a one-sided t test. Among thousands of candidates only very small p-values
count, and there a slice's own standard error is not enough: it is too small whenever the slice
happens to lack the rare rows that cause most of the variance. So the test never takes a slice to
vary less than a random sample of its size would.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluable._checks import whole_number
from evaluable.data import keys
from evaluable.data.candidates import Candidates, candidate_slicings
from evaluable.inference.slice_ranking import ranked
from evaluable.metrics import closed_form, intervals
from evaluable.metrics.closed_form import Family, Spread
from evaluable.metrics.intervals import Floats
from evaluable.metrics.measure import BuiltInMeasure, Measure
from evaluable.metrics.stream import Stream

if TYPE_CHECKING:
    import pandas

CONFIDENCE = 0.95
# A score that rests on fewer independent rows, groups or rows of a class is not judged.
_FEWEST_UNITS = 5


@dataclass(frozen=True)
class Search:
    """The checked arguments of a search.

    Attributes:
        measure: The metric.
        min_rows: The fewest rows that a candidate may have.
        top: The most slices to return.
    """

    measure: Measure
    min_rows: int
    top: int

    def __post_init__(self) -> None:
        whole_number(self.min_rows, "min_rows")
        whole_number(self.top, "top")
        measure = self.measure
        if not isinstance(measure, BuiltInMeasure) or intervals.refusal(measure):
            raise _unsuited_error(measure, "has no standard error in closed form")
        if measure.minimize is None:
            raise _unsuited_error(measure, "is better neither high nor low")
        if measure.is_total:
            raise _unsuited_error(measure, "is a total, which grows with the size of a slice")


def _unsuited_error(measure: Measure, reason: str) -> ValueError:
    return ValueError(
        f"{measure.id} {reason}, so the worst slices cannot be found by it; use a metric such as "
        "log_loss, accuracy, roc_auc, mae or rmse"
    )


@dataclass(frozen=True)
class Predictions:
    """The predictions to search. A row may have several, one from each repeat of a resampling.

    Attributes:
        new_stream: Returns an empty stream of the one metric, with `ci=True`.
        arguments: The predictions, as keywords of `Accumulator.update` other than `query`.
        groups: The group of each prediction, numbered from 0, or `None` if all are independent.
            The predictions of one row must be in one group.
        rows: For each prediction, the position of its row in the keys. By default they are in step.
    """

    new_stream: Callable[[], Stream]
    arguments: Mapping[str, Any]
    groups: NDArray[np.int64] | None = None
    rows: NDArray[np.int64] | None = None

    @cached_property
    def _weights(self) -> Floats | None:
        """The weights, scaled so that their squares stay in range."""
        weights = self.arguments.get("sample_weight")
        return None if weights is None else np.ravel(weights) / np.max(weights)

    def effective_units(self, slices: NDArray[Any], count: int) -> Floats:
        """Returns how many equally heavy rows or groups each slice is worth, by Kish's formula."""
        import pandas

        weights = self._weights
        if self.groups is not None:
            cell_of_row, cells = pandas.factorize(self.groups * count + slices)
            weights, slices = np.bincount(cell_of_row, weights).astype(np.float64), cells % count
        total = np.bincount(slices, weights, count)
        squares = total if weights is None else np.bincount(slices, weights**2, count)
        return np.asarray(total / squares * total)


class _Scores(NamedTuple):
    """The score of each slice of one slicing, and how it varies.

    Attributes:
        sizes: The number of independent rows, groups or rows of a class that each score rests on.
        rows: The number of rows that were scored, which leaves out those of weight zero.
    """

    values: Floats
    spread: Spread
    sizes: Floats
    rows: Floats

    @property
    def variances(self) -> Floats:
        """The variances of the values, with Bessel's correction."""
        return np.asarray(self.spread.variance * self.sizes / (self.sizes - 1))


def _scores(predictions: Predictions, measure: Measure, candidates: Candidates) -> _Scores:
    """Scores the slices of one slicing in a single pass."""
    count = len(candidates.rows)
    slices = candidates.slice_of_row
    copies = np.ones(count)
    if predictions.rows is not None:
        slices = slices[predictions.rows]
        copies = np.bincount(slices)[:count] / candidates.rows
    stream = predictions.new_stream()
    stream.update(**predictions.arguments, by=slices, query=predictions.groups)
    (numbers,), rows, (columns, _), spreads = stream.native.slices(None)
    # The last row takes the slice of all other rows. A slice without weight stays NaN.
    table = np.full((count + 1, 2 + len(Spread._fields)), np.nan)
    table[numbers] = np.column_stack([columns[measure.id], rows, spreads.reshape(len(rows), -1)])
    values, scored_rows, *fields = table[:count].T
    spread = Spread(*fields)
    low, high = measure.range
    # Recall, for example, rests only on the positive rows, each of which moves it by a whole step.
    steps = (high - low) / spread.step / copies
    units = np.fmin(predictions.effective_units(slices, count + 1)[:count], spread.units)
    return _Scores(values, spread, np.fmin(units, steps), scored_rows / copies)


def _overall(predictions: Predictions, measure: Measure, rows: int) -> _Scores:
    """Scores all rows as one slice. Raises `ValueError` if no slice can be compared with that."""
    stream = predictions.new_stream()
    stream.update(**predictions.arguments, query=predictions.groups)
    values, reasons = stream.values_and_reasons()
    if not isinstance(values[measure.id], float):
        raise _unsuited_error(measure, "is not one number")
    if not math.isfinite(values[measure.id]):
        reason = reasons.get(measure.id, "it is infinite")
        raise ValueError(f"no slice can be compared with the {measure.id} of all rows: {reason}")
    if stream.native.are_resampled[0]:
        raise _unsuited_error(measure, "has no standard error in closed form")
    whole = Candidates((), [()], np.array([rows]), np.zeros(rows, np.uint8))
    scores = _scores(predictions, measure, whole)
    is_mean_of_rows = measure.has_row_loss or measure.reads_lists
    if scores.spread.family[0] == Family.MEANS and not is_mean_of_rows:
        # R2, for example, is low in every slice that happens to lack the largest true values.
        raise _unsuited_error(measure, "is not a mean of losses, and is biased in small slices")
    return scores


def _errors(scores: _Scores, overall: _Scores) -> tuple[Floats, Floats]:
    """Returns each slice's standard error, and the one for testing it against all rows."""
    at_random = np.sqrt(overall.variances * overall.sizes / scores.sizes)
    errors = np.maximum(np.sqrt(scores.variances), at_random)
    # The variance of a plain proportion follows from its value. The error halfway to the overall
    # value then suits the test, and finds a slice by a few mistakes where mistakes are rare.
    binomial = scores.values * (1 - scores.values) / scores.sizes
    is_proportion = np.isclose(scores.spread.variance, binomial, rtol=1e-4, atol=0)
    return errors, np.where(is_proportion, (errors + at_random) / 2, errors)


def _tests(
    search: Search, candidates: Candidates, scores: _Scores, overall: _Scores
) -> dict[str, Any]:
    """Returns the columns that `ranked` needs for one slicing, and those of its scores."""
    from scipy.special import stdtr

    direction = 1 if search.measure.minimize else -1
    # A slice may look worse only because the metric is biased at its size.
    bias = np.maximum(direction * scores.spread.bias, 0)
    excess = direction * (scores.values - overall.values) - bias
    errors, test_errors = _errors(scores, overall)
    is_judged = (scores.sizes >= _FEWEST_UNITS) & (scores.rows.round() >= search.min_rows)
    return {
        "conditions": np.fromiter(candidates.conditions, object),
        "rows": scores.rows.round(),
        "excess": excess,
        "error": errors,
        "p_value": np.where(is_judged, stdtr(scores.sizes - 1, -excess / test_errors), np.nan),
        "score": scores.values,
        **scores.spread._asdict(),
    }


class Worst(NamedTuple):
    """The slices that a search found, the clearest first.

    Attributes:
        table: The rows from `ranked`, with each slice's `score`, `lower` and `upper`.
        overall: The score of all rows.
        judged: The number of slices that were tested.
        singles: The candidates of each column.
    """

    table: "pandas.DataFrame"
    overall: float
    judged: int
    singles: list[Candidates]

    def masks(self) -> list[NDArray[np.bool_]]:
        """Returns for each slice whether each row of the keys is in it."""
        places = {
            condition: (single.slice_of_row, number)
            for single in self.singles
            for number, (condition,) in enumerate(single.conditions)
        }
        return [
            np.logical_and.reduce([np.equal(*places[condition]) for condition in conditions])
            for conditions in self.table["conditions"]
        ]

    def frame(self, id: str) -> "pandas.DataFrame":
        """Returns the table for the user. `id` names the columns of the score."""
        if id in ("slice", "rows", "overall", "p_adjusted"):
            raise ValueError(f"the table has its own column {id!r}; give the metric another id")
        names = {"score": id, "lower": f"{id}_lower", "upper": f"{id}_upper"}
        table = self.table.assign(overall=self.overall).astype({"slice": "str", "rows": np.int64})
        frame = table[["slice", "rows", *names, "overall", "p_adjusted"]].rename(columns=names)
        frame.attrs["columns"] = [single.columns[0] for single in self.singles]
        frame.attrs["slices_tested"] = self.judged
        return frame.reset_index(drop=True)


def worst_slices(search: Search, predictions: Predictions, by: keys.Keys, rows: int) -> Worst:
    """Searches the columns `by`, which have `rows` rows, and their pairs.

    Raises:
        ValueError: If the metric does not suit a search, or no slice can be judged.
    """
    import pandas

    measure = search.measure
    singles, parts = [], []
    with np.errstate(all="ignore"):
        overall = _overall(predictions, measure, rows)
        for candidates in candidate_slicings(by, search.min_rows):
            scores = _scores(predictions, measure, candidates)
            parts.append(_tests(search, candidates, scores, overall))
            if len(candidates.columns) == 1:
                singles.append(candidates)
    tests = pandas.DataFrame(
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    )
    judged = int(tests["p_value"].notna().sum())
    if not judged and overall.spread.variance[0] != 0:
        raise ValueError(
            f"no slice can be judged by {measure.id}: each has under {search.min_rows:,} rows that "
            f"count, or under {_FEWEST_UNITS} groups or rows of a class; name other columns"
        )
    table = ranked(tests, search.top)
    spread = Spread(*(table[name].to_numpy() for name in Spread._fields))
    bounds = closed_form.interval(table["score"].to_numpy(), spread, measure.range, CONFIDENCE)
    table = table.assign(lower=bounds.lower, upper=bounds.upper)
    return Worst(table, float(overall.values[0]), judged, singles)
