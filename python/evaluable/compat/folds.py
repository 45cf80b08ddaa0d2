"""Fits and scores candidates on each split, following scikit-learn's conventions."""

import math
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from evaluable._core import derive_seed
from evaluable.compat.scorers import Scorers, Scores
from evaluable.compat.shared_model import SharedModel
from evaluable.compat.split_rows import FitData, SplitRows
from evaluable.data import tables
from evaluable.data.columns import library_of
from evaluable.data.roles import Rows
from evaluable.execution import recording
from evaluable.execution.native_threads import share_of_cores
from evaluable.execution.placement import Request
from evaluable.execution.work import Traits, Work
from evaluable.execution.workers import workers_for
from evaluable.libraries.base import Estimator, Sample
from evaluable.libraries.scikit_learn import routing
from evaluable.libraries.scikit_learn.splitters import is_leave_one_out
from evaluable.models.fitted import FittedModel
from evaluable.models.fitting import fit
from evaluable.models.specification import Specification
from evaluable.sharing.fits import SharedFits
from evaluable.sharing.plan import Plan, least_groups
from evaluable.sharing.splits import Split, Splits
from evaluable.splits.instance import Instance
from evaluable.splits.resampling import Resampling, splits_of_arrays

_TABLES = ("numpy", "pandas", "polars", "pyarrow", "scipy")
# With this many bundles for each worker, no worker is idle for long at the end of a round.
_BUNDLES_PER_WORKER = 8


def can_split(*data: Any) -> bool:
    """Returns whether each item is a table or `None`, and metadata routing is off."""
    is_plain = all(
        each is None or type(each) is list or library_of(each) in _TABLES for each in data
    )
    return is_plain and not routing.is_enabled()


def splits_of(estimator: Estimator, X: Any, y: Any, groups: Any, cv: Any) -> Instance:
    """Returns the splits that scikit-learn would make from `cv`."""
    from sklearn.base import is_classifier
    from sklearn.model_selection import check_cv

    def positions(rows: Any) -> Rows:
        rows = np.asarray(rows)
        return np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64, copy=False)

    if is_leave_one_out(cv):
        cv, groups = Resampling("loo"), None
    if isinstance(cv, Resampling):
        return splits_of_arrays(cv, X, y, groups)
    pairs = check_cv(cv, y, classifier=is_classifier(estimator)).split(X, y, groups)
    if not (sets := [(positions(train), positions(test)) for train, test in pairs]):
        raise ValueError("cv gave no splits; a generator of them can be used only once")
    return Instance("custom", {}, 0, np.arange(tables.row_count(X)), sets=sets)


class Bundle(NamedTuple):
    """The candidates that one worker fits to one split, in order."""

    split: int
    candidates: tuple[int, ...]


@dataclass
class Outcome:
    """The outcome of one candidate on one split.

    Attributes:
        error: The traceback, if the fit failed.
        scores: The scores of the "test" rows, and of the "train" rows if those were asked for.
        output: For `cross_val_predict`, what the estimator's method returned.
    """

    warnings: list[recording.RecordedWarning]
    estimator: Estimator | None = None
    error: str | None = None
    fit_time: float = 0.0
    score_time: float = 0.0
    scores: dict[str, Scores] = field(default_factory=dict)
    output: Any = None


@dataclass
class Folds(Work[Bundle, list[Outcome]]):
    """The work of fitting some candidates to the same splits. `cross_validate` has one candidate.

    Attributes:
        wanted: Each candidate's scorers, or the name of a method whose output is kept.
        seed: If given, each split derives one seed from it for all candidates.
        raced: In a race, the key of the scorer that decides it. Its influences are kept.
        share: Whether candidates may share work.
    """

    candidates: Sequence[Specification]
    data: FitData
    splits: Instance
    wanted: Sequence[Scorers] | str
    error_score: Any = "raise"
    scores_training_rows: bool = False
    keeps_estimators: bool = False
    seed: int | None = None
    raced: str | None = None
    share: bool = True

    def __post_init__(self) -> None:
        candidates = self.candidates
        X = self.data.X
        rows = len(self.splits.row_ids)
        is_square = getattr(X, "shape", None) == (rows, rows)
        if not is_square and any(each.is_pairwise for each in candidates):
            raise ValueError("X must be a square matrix of precomputed kernels or distances")
        cells = rows * tables.row_width(X)
        self.traits = Traits(
            gains_from_threads=all(each.gains_from_threads(rows, cells) for each in candidates),
            is_trivial=all(each.is_trivial for each in candidates),
            takes_turns=any(each.seeds_the_process for each in candidates),
        )

    @cached_property
    def _sharing(self) -> tuple[Plan, Splits] | None:
        """The plan for sharing work, or `None`. Each process builds its own, and all are equal."""
        if not self.share or self.data.params:
            return None
        scorers = () if isinstance(self.wanted, str) else self.wanted
        are_seen = self.keeps_estimators or any(each.needs_estimator for each in scorers)
        plan = Plan(self.candidates, self.splits.iters, are_seen, has_weights=False)
        if not any(plan.shares(plan.route_of(each)) for each in self.candidates):
            return None
        return plan, Splits(self.splits, self._sample_of, self._target_of)

    def _sample_of(self, rows: Rows) -> Sample:
        return Sample(tables.take_rows(self.data.X, rows), self._target_of(rows))

    def _target_of(self, rows: Rows) -> Any:
        return None if self.data.y is None else tables.take_rows(self.data.y, rows)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_sharing"}

    def bundles_of(
        self, splits: Sequence[int], pending: Sequence[int], workers: int
    ) -> list[Bundle]:
        """Returns the bundles of a round. A split gets several only to keep the workers busy."""
        if self._sharing:
            fewest_groups = least_groups(workers, len(splits))
            indexes = self._sharing[0].groups(
                [self.candidates[index] for index in pending], fewest_groups
            )
            groups = [tuple(pending[index] for index in group) for group in indexes]
        else:
            parts = 1 if workers == 1 else math.ceil(workers * _BUNDLES_PER_WORKER / len(splits))
            groups = [tuple(pending[index::parts]) for index in range(min(parts, len(pending)))]
        return [Bundle(split, group) for split in splits for group in groups]

    def describe(self, item: Bundle) -> str:
        if len(self.candidates) == 1:
            return f"split {item.split}"
        return f"split {item.split} of the candidates {list(item.candidates)}"

    def run(self, item: Bundle) -> list[Outcome]:
        train, test = (self.splits.positions(item.split, is_test) for is_test in (False, True))
        seed = None if self.seed is None else derive_seed(self.seed, item.split)

        @cache
        def train_and_test(is_pairwise: bool) -> tuple[SplitRows, SplitRows]:
            columns = train if is_pairwise else None
            return SplitRows(self.data, train, columns), SplitRows(self.data, test, columns)

        fits = None
        if self._sharing:
            plan, splits = self._sharing
            fits = SharedFits(plan, Split(splits, item.split, train, test))
        return [
            self._run_one(
                candidate, seed, fits, *train_and_test(self.candidates[candidate].is_pairwise)
            )
            for candidate in item.candidates
        ]

    def _run_one(
        self,
        candidate: int,
        seed: int | None,
        fits: SharedFits | None,
        train: SplitRows,
        test: SplitRows,
    ) -> Outcome:
        """Fits one candidate to the training rows, and then scores it or keeps its output."""
        outcome = Outcome(recording.start())
        specification = self.candidates[candidate]
        estimator = specification.new_estimator(seed)
        shared = fits and fits.candidate(outcome.warnings)
        started = time.perf_counter()
        try:
            if shared and (fitted := shared.fit(specification, estimator, None)) is not None:
                estimator = fitted
            else:
                sample = Sample(train.features(), train.target())
                fit(specification, estimator, sample, train.params())
        except Exception:
            if self.error_score == "raise":
                raise
            outcome.error = traceback.format_exc()
        outcome.fit_time = time.perf_counter() - started
        outcome.estimator = estimator if self.keeps_estimators else None

        def predictors(model: FittedModel, name: str, part: SplitRows) -> tuple[FittedModel, Any]:
            """Returns the model for these rows in two forms: for our metrics and for scorers."""
            if fits is None or fits.plan.are_seen or not (shared and shared.has_shared):
                return model, estimator
            last = cache(partial(shared.predicting, model, name, part.rows))
            shared_model = SharedModel(last, specification.estimator)
            try:
                return last(), shared_model
            except Exception:
                # scikit-learn's scorers will meet the same error, and report it in their way.
                return FittedModel(None, None), shared_model

        if isinstance(self.wanted, str):
            _, predictor = predictors(FittedModel(estimator, None), "test", test)
            outcome.output = getattr(predictor, self.wanted)(test.features())
        elif outcome.error is None:
            scorers = self.wanted[candidate]
            started = time.perf_counter()
            model = scorers.model_of(estimator)
            outcome.scores["test"] = scorers.score(
                *predictors(model, "test", test), test, self._on_scoring_error, self.raced
            )
            outcome.score_time = time.perf_counter() - started
            if self.scores_training_rows:
                outcome.scores["train"] = scorers.score(
                    *predictors(model, "train", train), train, self._on_scoring_error
                )
        return outcome

    def _on_scoring_error(self, error: Exception) -> float:
        """Returns `error_score` for a scorer that has failed, with a warning, or else raises."""
        if self.error_score == "raise":
            raise error
        warnings.warn(
            f"Scoring failed, so this fold gets {self.error_score}:\n{traceback.format_exc()}",
            stacklevel=2,
        )
        return float(self.error_score)


type Outcomes = dict[tuple[int, int], Outcome]
"""Outcomes by (candidate, split)."""


@contextmanager
def rounds_of(
    folds: Folds, n_jobs: int | None
) -> Iterator[Callable[[Sequence[int], Sequence[int]], Outcomes]]:
    """Starts workers, and yields a function that runs some splits of some candidates.

    The warnings of all fits are shown at the end.
    """
    request = Request(n_jobs)
    fits = folds.splits.iters * len(folds.candidates)
    recorded: list[recording.RecordedWarning] = []
    with workers_for(folds, request, fits) as workers:

        def run_round(splits: Sequence[int], pending: Sequence[int]) -> Outcomes:
            bundles = folds.bundles_of(splits, pending, request.jobs(share_of_cores(1)))
            found: Outcomes = {}

            def deliver(position: int, outcomes: list[Outcome]) -> None:
                split, candidates = bundles[position]
                found.update(zip([(each, split) for each in candidates], outcomes, strict=True))

            workers.run_round(bundles, deliver)
            ordered = {key: found[key] for key in sorted(found)}
            recorded.extend(warning for outcome in ordered.values() for warning in outcome.warnings)
            return ordered

        yield run_round
    recording.show_once(recorded)


def run_every_fold(folds: Folds, n_jobs: int | None) -> Outcomes:
    """Returns the outcomes of one round of all candidates and splits, in order."""
    with rounds_of(folds, n_jobs) as run_round:
        return run_round(range(folds.splits.iters), range(len(folds.candidates)))


def report_failures(outcomes: Sequence[Outcome], stacklevel: int = 3) -> None:
    """Warns if some fits have failed, and raises `ValueError` if all have."""
    from sklearn.exceptions import FitFailedWarning

    errors = Counter(outcome.error for outcome in outcomes if outcome.error)
    details = "".join(f"\n{count} fits failed with:\n{error}" for error, count in errors.items())
    if errors.total() == len(outcomes):
        raise ValueError(f"All the {len(outcomes)} fits failed.{details}")
    if errors:
        message = f"{errors.total()} fits failed out of a total of {len(outcomes)}."
        warnings.warn(message + details, FitFailedWarning, stacklevel=stacklevel)


def fullest_scores(outcomes: Sequence[Outcome]) -> Scores:
    """Returns the test scores with the most keys. A callable scorer that failed names no keys."""
    scored = (outcome.scores["test"] for outcome in outcomes if outcome.scores)
    return max(scored, key=lambda scores: (scores.are_named, len(scores.values)))


def score_of(outcome: Outcome, side: str, key: str, error_score: Any) -> float:
    """Returns one score, or `error_score` if the fit or the scorer failed."""
    return float(
        outcome.scores[side].values.get(key, error_score) if outcome.scores else error_score
    )
