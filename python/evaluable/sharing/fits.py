"""Fits the candidates of one split in turn, each with what the ones before it have left."""

import copy
from collections.abc import Hashable
from contextlib import nullcontext
from dataclasses import dataclass, fields
from functools import partial
from typing import Any, NamedTuple

from evaluable.data.dataset import Dataset
from evaluable.data.roles import Rows
from evaluable.libraries import imbalanced_learn
from evaluable.libraries.base import Estimator, name_of
from evaluable.models import fitting, generators
from evaluable.models.fitted import FittedModel
from evaluable.models.fitting import FitContext
from evaluable.models.specification import Specification
from evaluable.sharing.plan import NOTHING_IN_COMMON, Plan, Route, steps_of
from evaluable.sharing.shortcuts.base import Declined, Serve, StandIn
from evaluable.sharing.splits import Split
from evaluable.sharing.stages import Inputs, PredictedRows, Stage, fresh
from evaluable.sharing.watching import Done, Watcher

FIRST_STEPS = "first steps"
_DREW = "{} draws from a global generator, since it or its splitter has no random_state"


class Note(NamedTuple):
    """What one fit took from others.

    Attributes:
        shared: The kinds of work that it did not have to do itself.
        is_fitted: Whether its last step was fitted for it.
        obstacle: Why anything was not shared.
    """

    shared: tuple[str, ...] = ()
    is_fitted: bool = True
    obstacle: str = ""


@dataclass(eq=False)
class LastStep(FittedModel):
    """A model's last step, with the rows that have come through the others."""

    rows: PredictedRows | None = None

    def features_of(self, data: Dataset, rows: Rows) -> Any:
        return self.features()

    def features(self) -> Any:
        """Returns those rows as its estimator takes them."""
        assert self.rows is not None
        return self.rows if isinstance(self.estimator, StandIn) else fresh(self.rows.features)


class SharedFits:
    """It keeps the work along the route of the latest candidate, and nothing else."""

    def __init__(self, plan: Plan, split: Split) -> None:
        self.plan, self.split = plan, split
        self.stages: list[tuple[Hashable, Done[Stage]]] = []
        self.served: tuple[Hashable, Serve] | None = None
        self.start = Stage(split)

    def candidate(self, warnings: list[Any]) -> Candidate:
        """Returns the next candidate, whose warnings are being recorded in this list."""
        return Candidate(self, warnings)


class Candidate:
    """One fit and its predictions.

    Attributes:
        note: What the fit shared, once it is done.
    """

    def __init__(self, fits: SharedFits, warnings: list[Any]) -> None:
        self._fits, self._plan, self._watcher = fits, fits.plan, Watcher(warnings, False)
        self._stages: list[Stage] = []
        self._final: Any = None
        self.note = Note()

    def fit(
        self, specification: Specification, estimator: Estimator, context: FitContext | None
    ) -> Any:
        """Returns what stands for the fitted estimator, or `None` if it has nothing to share.

        `estimator` is a new one of the specification, seeded as every candidate of the split is.
        """
        route = self._plan.route_of(specification)
        if not self._plan.shares(route):
            self.note = Note(obstacle=route.obstacle or NOTHING_IN_COMMON)
            return None
        self.note = Note(obstacle=route.obstacle)
        self._watcher = self._watcher._replace(may_draw=specification.may_draw_globally)
        needs_turn = specification.seeds_the_process or specification.may_draw_globally
        with generators.taking_turn() if needs_turn else nullcontext():
            return self._fit(route, estimator, context or FitContext())

    def _fit(self, route: Route, estimator: Estimator, context: FitContext) -> Any:
        *earlier, final = steps = steps_of(estimator)
        self._stages = [self._fits.start]
        for at in range(len(route.steps) - 1):
            self._add_stage(route, estimator, at, context)
        last = self._by_shortcut(route, steps, context)
        if last is None:
            if route.absorbs:
                self._add_stage(route, estimator, len(earlier) - 1, context)
            Inputs(self._stages[-1], context).fit(last := final)
        self._final = last
        if final is estimator:
            return last
        fitted = [self._handed_out(at, stage) for at, stage in enumerate(self._stages[1:])]
        fitted += [*earlier[len(fitted) :], last]
        estimator.steps = [
            (name, it) for (name, _), it in zip(estimator.steps, fitted, strict=True)
        ]
        return estimator

    def _shares(self, kind: str) -> None:
        self.note = self.note._replace(shared=tuple(dict.fromkeys((*self.note.shared, kind))))

    def _is_hindered(self, obstacle: str) -> None:
        self.note = self.note._replace(obstacle=self.note.obstacle or obstacle)

    def _add_stage(self, route: Route, pipeline: Estimator, at: int, context: FitContext) -> None:
        # The key of an absorbed step is part of the first key of the work.
        kept, key = self._fits.stages, route.keys[: at + 2]
        if at < len(kept) and kept[at][0] == key and kept[at][1].can_be_reused:
            self._stages.append(self._watcher.reuse(kept[at][1]))
            self._shares(FIRST_STEPS)
            return
        del kept[at:]
        self._fits.served = None
        done = self._watcher.do(partial(self._fitted_stage, route, pipeline, at, context))
        if not done.can_be_reused:
            self._is_hindered(_DREW.format(name_of(pipeline.steps[at][1])))
        kept.append((key, done))
        self._stages.append(done.value)

    def _fitted_stage(
        self, route: Route, pipeline: Estimator, at: int, context: FitContext
    ) -> Stage:
        step, before = pipeline.steps[at][1], self._stages[-1]
        if at == 0 and route.first is not None:
            try:
                tokenised = route.first.fit_first(step, Inputs(before, context), self._watcher)
            except Declined as reason:
                self._is_hindered(str(reason))
            else:
                self._shares(route.first.name)
                return tokenised
        sample, stage = before.fresh_sample(), partial(Stage, before.split, step=step)
        if step is None or isinstance(step, str):
            return stage(sample)
        if imbalanced_learn.is_pipeline(pipeline) and imbalanced_learn.is_sampler(step):
            return stage(fitting.resample_step(step, sample, context))
        features = fitting.fit_step(step, "fit_transform", sample, context)
        return stage(
            sample._replace(features=features),
            transform=lambda rows: step.transform(fresh(rows.features)),
        )

    def _by_shortcut(self, route: Route, steps: list[Estimator], context: FitContext) -> Any:
        """Returns the last step as its shortcut gives it, or `None` if it must be fitted."""
        if route.last is None or not self._plan.shares_last_step(route):
            return None
        final, served = steps[-1], self._fits.served
        if served and served[0] == route.keys:
            if (last := served[1](final)) is not None:
                self._shares(route.last.name)
                self.note = self.note._replace(is_fitted=False)
                return copy.deepcopy(last) if self._plan.are_seen else last
            self._is_hindered("another candidate's fit would not have been exact for it")
        self._fits.served, absorbed = None, steps[-2] if route.absorbs else None
        sizes = self._plan.sizes_with(route)
        inputs = Inputs(self._stages[-1], context, absorbed, sizes, self._plan.are_seen)
        try:
            done = self._watcher.do(partial(route.last.fit, final, inputs))
        except Declined as reason:
            self._is_hindered(str(reason))
            return None
        last, serve = done.value
        for kind in inputs.reused:
            self._shares(kind)
        if done.warnings or not done.can_be_reused:
            # A smaller fit might not have come to that warning.
            drew = _DREW.format(name_of(final))
            self._is_hindered("its fit gave a warning" if done.warnings else drew)
            return last
        self._fits.served = route.keys, serve
        return copy.deepcopy(last) if self._plan.are_seen else last

    def _handed_out(self, at: int, stage: Stage) -> Any:
        """Returns a fitted step, as a copy if the user will be able to change it."""
        if not self._plan.are_seen:
            return stage.step
        try:
            return copy.deepcopy(stage.step)
        except Exception:
            self._is_hindered("a fitted step cannot be copied")
            del self._fits.stages[at:]
            return stage.step

    @property
    def has_shared(self) -> bool:
        """Whether it was fitted here, and so can be asked for `predicting`."""
        return self._final is not None

    def predicting(self, model: FittedModel, name: str, row_ids: Rows) -> LastStep:
        """Returns the model as it predicts these rows, which the split calls `name`."""
        start, sample_of = self._stages[0], self._fits.split.splits.sample_of
        blank = PredictedRows(row_ids, lambda: sample_of(row_ids).features)
        rows = start.predicted.setdefault(name, blank)
        for stage in self._stages[1:]:
            if stage.transform is None:
                continue
            if (done := stage.predicted.get(name)) and done.value[0] is rows and done.can_be_reused:
                rows = self._watcher.reuse(done)[1]
                continue
            done = stage.predicted[name] = self._watcher.do(partial(_through, stage, rows))
            rows = done.value[1]
        given = {each.name: getattr(model, each.name) for each in fields(model)}
        return LastStep(**given | {"estimator": self._final}, rows=rows)


def _through(stage: Stage, rows: PredictedRows) -> tuple[PredictedRows, PredictedRows]:
    """Returns rows before and after the step of a stage."""
    assert stage.transform is not None
    features = stage.transform(rows)
    return rows, PredictedRows(rows.row_ids, lambda: features)
