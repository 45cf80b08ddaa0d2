"""Fits the candidates of one split in turn. Each reuses the work of the ones before it."""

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
from evaluable.sharing.side_effects import Recorded, Recorder
from evaluable.sharing.splits import Split
from evaluable.sharing.stages import Inputs, PredictedRows, Stage, Transformed, private_copy

FIRST_STEPS = "first steps"
_DRAWS_GLOBALLY = "{} draws from a global generator, since it or its splitter has no random_state"


class Note(NamedTuple):
    """What one fit shared with others, for `BenchmarkResult.fits`.

    Attributes:
        shared: The kinds of work that it did not have to do itself.
        is_fitted: Whether its last step had a fit of its own.
        obstacle: Why some work was not shared, or empty.
    """

    shared: tuple[str, ...] = ()
    is_fitted: bool = True
    obstacle: str = ""


@dataclass(eq=False)
class LastStep(FittedModel):
    """A model's last step, with the rows to predict already transformed by the earlier steps."""

    rows: PredictedRows | None = None

    def features_of(self, data: Dataset, rows: Rows) -> Any:
        return self.features()

    def features(self) -> Any:
        """Returns the transformed rows in the form that the estimator or stand-in takes."""
        assert self.rows is not None
        return (
            self.rows if isinstance(self.estimator, StandIn) else private_copy(self.rows.features)
        )


class _KeptStage(NamedTuple):
    """A fitted step, under the keys of a route up to that step."""

    keys: tuple[Hashable, ...]
    recorded: Recorded[Stage]


class _KeptFit(NamedTuple):
    """A shortcut's fit of a last step, which can serve other routes with the same keys."""

    keys: tuple[Hashable, ...]
    serve: Serve


class SharedFits:
    """The shared work on one split. Only the work of the latest candidate is kept.

    Attributes:
        start: The training rows before any step.
        stages: The fitted first steps, in order.
        last_fit: The fit of the last step, if it can serve other candidates.
    """

    def __init__(self, plan: Plan, split: Split) -> None:
        self.plan = plan
        self.split = split
        self.start = Stage(split)
        self.stages: list[_KeptStage] = []
        self.last_fit: _KeptFit | None = None
        self._predict_sets: dict[str, PredictedRows] = {}

    def rows_to_predict(self, name: str, row_ids: Rows) -> PredictedRows:
        """Returns the predict set `name` before any step, as one object for all candidates."""
        sample_of = self.split.splits.sample_of
        unread = PredictedRows(row_ids, lambda: sample_of(row_ids).features)
        return self._predict_sets.setdefault(name, unread)

    def candidate(self, warnings: list[Any]) -> Candidate:
        """Returns the next candidate, whose warnings are being collected in this list."""
        return Candidate(self, warnings)


class Candidate:
    """Fits one estimator with shared work, and then prepares its predictions.

    Attributes:
        note: What the fit shared, once it is done.
    """

    def __init__(self, fits: SharedFits, warnings: list[Any]) -> None:
        self._fits = fits
        self._plan = fits.plan
        self._recorder = Recorder(warnings, may_draw=False)
        self._stages: list[Stage] = []
        self._final: Any = None
        self.note = Note()

    def fit(
        self, specification: Specification, estimator: Estimator, context: FitContext | None
    ) -> Any:
        """Returns the fitted estimator or its stand-in, or `None` if there is nothing to share.

        After `None` the caller fits it in the ordinary way. `estimator` must be a new instance of
        the specification, with the seed that all candidates get on this split.
        """
        route = self._plan.route_of(specification)
        if not self._plan.shares(route):
            self.note = Note(obstacle=route.obstacle or NOTHING_IN_COMMON)
            return None
        self.note = Note(obstacle=route.obstacle)
        self._recorder = self._recorder._replace(may_draw=specification.may_draw_globally)
        needs_turn = specification.seeds_the_process or specification.may_draw_globally
        with generators.taking_turn() if needs_turn else nullcontext():
            return self._fit(route, estimator, context or FitContext())

    def _fit(self, route: Route, estimator: Estimator, context: FitContext) -> Any:
        steps = steps_of(estimator)
        *earlier, final = steps
        self._stages = [self._fits.start]
        for at in range(len(route.steps) - 1):
            self._add_stage(route, estimator, at, context)
        last = self._fit_by_shortcut(route, steps, context)
        if last is None:
            if route.absorbs:
                # No shortcut did the work of this step after all.
                self._add_stage(route, estimator, len(earlier) - 1, context)
            Inputs(self._stages[-1], context).fit(final)
            last = final
        self._final = last
        if final is estimator:
            return last
        fitted = [self._step_for_model(at, stage) for at, stage in enumerate(self._stages[1:])]
        # A step that the shortcut absorbed stays unfitted. Nobody sees such a model.
        fitted += [*earlier[len(fitted) :], last]
        estimator.steps = [
            (name, it) for (name, _), it in zip(estimator.steps, fitted, strict=True)
        ]
        return estimator

    def _note_shared(self, kind: str) -> None:
        self.note = self.note._replace(shared=tuple(dict.fromkeys((*self.note.shared, kind))))

    def _note_obstacle(self, obstacle: str) -> None:
        """Records why work was not shared. Only the first reason is kept."""
        self.note = self.note._replace(obstacle=self.note.obstacle or obstacle)

    def _add_stage(self, route: Route, pipeline: Estimator, at: int, context: FitContext) -> None:
        """Appends the stage after step `at`, reusing the previous candidate's if it is the same."""
        kept = self._fits.stages
        # The first key is the pipeline's. An absorbed step is part of the first key of `work`.
        keys = route.keys[: at + 2]
        if at < len(kept) and kept[at].keys == keys and kept[at].recorded.can_be_reused:
            self._stages.append(self._recorder.replay(kept[at].recorded))
            self._note_shared(FIRST_STEPS)
            return
        del kept[at:]
        self._fits.last_fit = None
        recorded = self._recorder.run(partial(self._fitted_stage, route, pipeline, at, context))
        if not recorded.can_be_reused:
            self._note_obstacle(_DRAWS_GLOBALLY.format(name_of(pipeline.steps[at][1])))
        kept.append(_KeptStage(keys, recorded))
        self._stages.append(recorded.value)

    def _fitted_stage(
        self, route: Route, pipeline: Estimator, at: int, context: FitContext
    ) -> Stage:
        """Fits step `at` of the pipeline, and returns the stage after it."""
        _, step = pipeline.steps[at]
        before = self._stages[-1]
        if at == 0 and route.first is not None:
            try:
                tokenised = route.first.fit_first(step, Inputs(before, context), self._recorder)
            except Declined as reason:
                self._note_obstacle(str(reason))
            else:
                self._note_shared(route.first.name)
                return tokenised
        sample = before.fresh_sample()
        stage = partial(Stage, before.split, step=step)
        if step is None or isinstance(step, str):  # "passthrough"
            return stage(sample)
        if imbalanced_learn.is_pipeline(pipeline) and imbalanced_learn.is_sampler(step):
            return stage(fitting.resample_step(step, sample, context))
        features = fitting.fit_step(step, "fit_transform", sample, context)
        return stage(
            sample._replace(features=features),
            transform=lambda rows: step.transform(private_copy(rows.features)),
        )

    def _fit_by_shortcut(self, route: Route, steps: list[Estimator], context: FitContext) -> Any:
        """Returns the last step as its shortcut gives it, or `None` if it needs an ordinary fit."""
        if route.last is None or not self._plan.shares_last_step(route):
            return None
        final = steps[-1]
        kept = self._fits.last_fit
        if kept is not None and kept.keys == route.keys:
            if (last := kept.serve(final)) is not None:
                self._note_shared(route.last.name)
                self.note = self.note._replace(is_fitted=False)
                return copy.deepcopy(last) if self._plan.are_seen else last
            self._note_obstacle("another candidate's fit would not have been exact for it")
        self._fits.last_fit = None
        absorbed = steps[-2] if route.absorbs else None
        sizes = self._plan.sizes_with(route)
        inputs = Inputs(self._stages[-1], context, absorbed, sizes, self._plan.are_seen)
        try:
            recorded = self._recorder.run(partial(route.last.fit, final, inputs))
        except Declined as reason:
            self._note_obstacle(str(reason))
            return None
        last, serve = recorded.value
        for kind in inputs.reused:
            self._note_shared(kind)
        if recorded.warnings:
            # A smaller fit might have stopped before the warning.
            self._note_obstacle("its fit gave a warning")
            return last
        if not recorded.can_be_reused:
            self._note_obstacle(_DRAWS_GLOBALLY.format(name_of(final)))
            return last
        self._fits.last_fit = _KeptFit(route.keys, serve)
        return copy.deepcopy(last) if self._plan.are_seen else last

    def _step_for_model(self, at: int, stage: Stage) -> Any:
        """Returns a fitted step, as a copy if the user will be able to change it."""
        if not self._plan.are_seen:
            return stage.step
        try:
            return copy.deepcopy(stage.step)
        except Exception:
            self._note_obstacle("a fitted step cannot be copied")
            del self._fits.stages[at:]
            return stage.step

    @property
    def has_shared(self) -> bool:
        """Whether `fit` returned a model, which `predicting` requires."""
        return self._final is not None

    def predicting(self, model: FittedModel, name: str, row_ids: Rows) -> LastStep:
        """Returns the last step, with the transformed rows of a predict set such as "test"."""
        rows = self._fits.rows_to_predict(name, row_ids)
        for stage in self._stages[1:]:
            if stage.transform is None:
                continue
            recorded = stage.predicted.get(name)
            if recorded is not None and recorded.value.before is rows and recorded.can_be_reused:
                rows = self._recorder.replay(recorded).after
            else:
                stage.predicted[name] = self._recorder.run(partial(_transformed, stage, rows))
                rows = stage.predicted[name].value.after
        given = {each.name: getattr(model, each.name) for each in fields(model)}
        return LastStep(**given | {"estimator": self._final}, rows=rows)


def _transformed(stage: Stage, rows: PredictedRows) -> Transformed:
    """Applies the step of a stage to rows to predict."""
    assert stage.transform is not None
    features = stage.transform(rows)
    return Transformed(rows, PredictedRows(rows.row_ids, lambda: features))
