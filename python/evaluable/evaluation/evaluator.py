"""Evaluates a fitted model, or its checkpoints, over batches."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, get_args

from evaluable._checks import checked_confidence, listed_classes, one_of, whole_number
from evaluable._progress import Progress
from evaluable.data.keys import Keys
from evaluable.data.layout import KINDS, LayoutName
from evaluable.evaluation import inputs, user_code
from evaluable.evaluation.checkpoint_scorer import CheckpointScorer
from evaluable.evaluation.evaluable import Evaluable
from evaluable.evaluation.hooks import checked_hooks
from evaluable.evaluation.metric_spec import Specs, as_specs
from evaluable.evaluation.model_adapter import ModelAdapter
from evaluable.evaluation.parquet_hook import ParquetHook, require_file_for_each_step
from evaluable.evaluation.scoring import Extras, Reading, Scoring
from evaluable.evaluation.session import Session
from evaluable.libraries.pytorch_contents import without_weights
from evaluable.metrics.slices import warn_once
from evaluable.metrics.stream_intervals import resamples_for
from evaluable.metrics.undefined import warn_undefined
from evaluable.storage import checkpoints
from evaluable.storage.checkpoints import Checkpoint
from evaluable.storage.files import PathLike
from evaluable.storage.history import RESERVED, History, Outcome, as_frame, folder_name
from evaluable.storage.loading import restored

if TYPE_CHECKING:
    import pandas


class Evaluator(Evaluable):
    """Makes a model `Evaluable`.

    Args:
        model: A fitted scikit-learn style estimator, a trained `Learner`, a PyTorch module or a
            callable. The last two return one array, or a dict such as {"logits": ...}. A
            checkpoint's weights go into a copy of it.
        model_dir: Where the checkpoints are, and where the history is written.
        load: Makes a model, or a dict of weights for `model`, from the path of a checkpoint.
            safetensors and skops files need none.
        output: What one array is: "response", "prob", "logits" or "score". For several outputs,
            a dict of those by key.
        classes: The labels, in the order of the columns of the outputs. An estimator has its own.
        positive: The positive class. For 0/1, -1/1 and bool labels it is 1.
        ignore: A true label that no metric scores, such as padding.
        layout: What the labels hold, as for `Accumulator`; and so `class_axis`.
        shift_labels: Whether each position of a text predicts the label of the next, as in a
            causal language model. A Hugging Face model is asked.
        label_key: The key or position of the labels in each batch of `input_fn`.
        feature_key: The key or position of the one feature that the model gets.
        device: The PyTorch device for the batches. A module that is elsewhere is copied there.
        progress: Whether to show a bar. By default on long runs, in terminals and notebooks.
        ci: Gives each metric an interval, as `<id>_lower` and `<id>_upper`. `<id>_method` says
            whether it is from a closed form or from the bootstrap.
        n_resamples: Gives each its interval from this many resamples of the rows, such as 1000.
        confidence: The level of those intervals.
        seed: Fixes the resamples.
    """

    def __init__(
        self,
        model: Any = None,
        model_dir: PathLike | None = None,
        *,
        load: Callable[[str], Any] | None = None,
        output: str | Mapping[Any, str] | None = None,
        classes: Iterable[Any] | None = None,
        positive: Any = None,
        ignore: Any = None,
        layout: LayoutName | None = None,
        class_axis: int | None = None,
        shift_labels: bool | None = None,
        label_key: Any = None,
        feature_key: Any = None,
        device: Any = None,
        progress: bool | None = None,
        ci: bool = False,
        n_resamples: int | None = None,
        confidence: float = 0.95,
        seed: int | None = None,
    ) -> None:
        has_intervals = resamples_for(ci, n_resamples, seed) is not None
        level = checked_confidence(confidence)
        if level != 0.95 and not has_intervals:
            raise ValueError("confidence= is for intervals, so it needs ci=True or n_resamples=")
        self._extras = Extras(None, has_intervals, n_resamples, level, seed)
        if not (load is None or callable(load)):
            raise TypeError("load must be a function of a checkpoint's path")
        stated = output if isinstance(output, Mapping) else {} if output is None else {None: output}
        self._reading = Reading(
            {key: one_of(kind, KINDS, "output") for key, kind in stated.items()},
            listed_classes(classes),
            positive,
            ignore,
            one_of(layout, (None, *get_args(LayoutName.__value__)), "layout"),
            class_axis,
            one_of(shift_labels, (None, True, False), "shift_labels"),
            label_key,
            feature_key,
        )
        self.model, self._load, self._device, self._progress = model, load, device, progress
        self._model_dir = None if model_dir is None else os.fspath(model_dir)
        if model is not None and model_dir is None and not hasattr(model, "load_state_dict"):
            self._adapter(model, set())

    def _score_settings(self) -> dict[str, Any]:
        """Returns all of this evaluator that can change a checkpoint's score.

        A stored score is reused only if these are the same. Every attribute counts unless it is
        left out here, so a new option needs no entry.
        """
        settings = {k: v for k, v in vars(self).items() if k not in ("_model_dir", "_progress")}
        # A checkpoint replaces the model's weights, or else the whole model. A subclass may have
        # other uses for it.
        is_used = hasattr(self.model, "load_state_dict") or type(self) is not Evaluator
        return settings | {"model": without_weights(self.model) if is_used else None}

    @property
    def model_dir(self) -> str | None:
        return self._model_dir

    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Callable[[], Any] | Iterable[Any] | None = None,
        feed_fn: Callable[[], Mapping[str, Any]] | None = None,
        batch_size: int | None = None,
        steps: int | None = None,
        metrics: Any = None,
        name: str | None = None,
        checkpoint_path: PathLike | None = None,
        hooks: Iterable[Any] | None = None,
        *,
        by: Any = None,
    ) -> dict[str, Any]:
        """See `Evaluable.evaluate`. With `by`, the result has a data frame under "slices".

        `by` is the name of a feature, a list of names, or columns with a value for each row of `x`.
        """
        folder_name(name)
        steps = None if steps is None else whole_number(steps, "steps")
        specs, hooks = self._specs(metrics), checked_hooks(hooks)
        label_keys = self._reading.label_keys(specs)
        data = inputs.read(x, y, input_fn, feed_fn, batch_size, steps, label_keys)
        by = None if by is None else inputs.read_by(by, x)
        checkpoint = self._checkpoint(checkpoint_path)
        for hook in hooks:
            hook.begin()
        model, checkpoint, positive = self._restored(checkpoint)
        kept = {key for hook in hooks if isinstance(hook, ParquetHook) for key in hook.features}
        scoring = self._scoring(model, specs, positive, data.labels, kept, by)
        step, path = (checkpoint.global_step, checkpoint.path) if checkpoint else (0, None)
        session = Session(model, step, path, scoring)
        total = min(filter(None, (steps, data.total)), default=None)
        done, was_stopped = session.evaluate(
            data.batches, feed_fn, steps, hooks, Progress(self._progress, total, "batch")
        )
        status = "partial" if was_stopped and done != total else "scored"
        return self._concluded(
            scoring,
            done > 0,
            checkpoint,
            name,
            status,
            steps if steps == done != data.total else None,
        )

    def evaluate_shards(
        self,
        shards: Iterable[Any],
        metrics: Any = None,
        *,
        target: str | Iterable[str] | None = None,
        read: Callable[[str], Any] | None = None,
        batch_size: int = 65_536,
        name: str | None = None,
        checkpoint_path: PathLike | None = None,
        n_jobs: int | None = None,
        backend: Any = "auto",
        by: str | Iterable[str] | None = None,
    ) -> dict[str, Any]:
        """As `evaluate` over all shards, each of which is scored apart. Their states merge exactly.

        Args:
            shards: Paths of files, or for each shard what `evaluate` takes as `input_fn`.
            metrics: As for `evaluate`; and so `name` and `checkpoint_path`.
            target: The column of labels in Parquet or Arrow files, or several. The model gets the
                others as a data frame, or as an array if it was fitted to one.
            read: In its place, a function from a path to batches.
            batch_size: The most rows that are read from such a file at once.
            n_jobs: As for `resample`; and so `backend`.
            by: The names of features to slice by, as for `evaluate`.
        """
        from evaluable.evaluation.shards import Shards, table_batches
        from evaluable.execution.placement import Request
        from evaluable.execution.recording import show_once
        from evaluable.execution.workers import run_all

        folder_name(name)
        if isinstance(shards, str | os.PathLike):
            raise TypeError("shards must be a list, not one path")
        listed = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in shards]
        specs, request = self._specs(metrics), Request(n_jobs, backend)
        model, checkpoint, positive = self._restored(self._checkpoint(checkpoint_path))
        prepare = partial(
            self._scoring,
            model,
            specs,
            positive,
            None,
            set(),
            None if by is None else inputs.read_by(by, None),
        )
        scoring = prepare()
        fitted = getattr(model, "model", model) if scoring.model.is_estimator else None
        as_frames = not hasattr(fitted, "n_features_in_") or hasattr(fitted, "feature_names_in_")
        read = read or partial(
            table_batches,
            first=next((each for each in listed if isinstance(each, str)), ""),
            target=target,
            batch_size=whole_number(batch_size, "batch_size"),
            as_frames=as_frames,
        )
        runner = scoring.model.runner
        # Threads that share a module must all find it in eval mode, and leave it so.
        work = Shards(listed, read, prepare, releases_the_gil=bool(runner))
        with runner.evaluating() if runner else nullcontext():
            parts = run_all(work, range(len(listed)), request, self._progress)
        show_once(warning for part in parts for warning in part.warnings)
        for part in parts:
            scoring.merge(part.heads, part.ids)
        return self._concluded(scoring, bool(listed), checkpoint, name, "scored", None)

    def evaluate_checkpoints(
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Callable[[], Any] | Iterable[Any] | None = None,
        feed_fn: Callable[[], Mapping[str, Any]] | None = None,
        batch_size: int | None = None,
        steps: int | None = None,
        metrics: Any = None,
        name: str | None = None,
        hooks: Iterable[Any] | None = None,
    ) -> "pandas.DataFrame":
        """Returns a row for each checkpoint, with its scores on this data and these metrics.

        The arguments are those of `evaluate`, and the columns those of `history`. A score in the
        history of `name` is reused only for the same weights, data, metrics and settings.

        Raises:
            NotFittedError: If there is no checkpoint, and never was.
        """
        data = {"x": x, "y": y, "input_fn": input_fn, "feed_fn": feed_fn, "batch_size": batch_size}
        hooks = checked_hooks(hooks)
        require_file_for_each_step(hooks)
        scorer = CheckpointScorer(self, name, metrics, steps, hooks, data)
        with scorer.scoring_alone():
            pending = scorer.pending()
            if not pending and not scorer.history.records():
                raise checkpoints.none_found(scorer.model_dir)
            if len(pending) > 1:
                inputs.require_repeatable(x, y, input_fn)
            scorer.score_all(pending)
        return as_frame(scorer.rows())

    def _restored(self, checkpoint: Checkpoint | None) -> tuple[Any, Checkpoint | None, Any]:
        """The model to score, its checkpoint, and its positive class."""
        if checkpoint is None:
            return self.model, None, self._reading.positive
        try:
            model, checkpoint, positive = restored(checkpoint, self.model, self._load)
        except Exception as error:
            error.add_note(f"raised while loading {checkpoint.path}")
            raise
        user_code.note(model)
        stated = self._reading.positive
        return model, checkpoint, positive if stated is None else stated

    def _scoring(
        self,
        model: Any,
        specs: Specs | None,
        positive: Any,
        labels: Any,
        withheld: set[Any],
        by: Any,
    ) -> Scoring:
        keys = {key for spec, _ in specs or () for key in (spec.weight_key, spec.query_key)}
        keys |= set() if isinstance(by, Keys) else set(by or ())
        adapter, extras = (
            self._adapter(model, withheld | keys - {None}),
            self._extras._replace(by=by),
        )
        if by and "slices" in (measure.id for _, measure in specs or ()):
            raise ValueError("with by=, no metric may be called 'slices'")
        return Scoring(adapter, specs, self._reading._replace(positive=positive), labels, extras)

    def _concluded(
        self,
        scoring: Scoring,
        has_run: bool,
        checkpoint: Checkpoint | None,
        name: str | None,
        status: str,
        max_steps: int | None,
    ) -> dict[str, Any]:
        if not has_run or ((scoring.ids or scoring.has_defaults) and scoring.rows == 0):
            raise ValueError("there are no rows to evaluate")
        values, reasons = scoring.result(with_ends=True)
        if checkpoint is not None and self.model_dir is not None:
            outcome = Outcome(checkpoint, status, dict(values), scoring.rows, max_steps)
            History(self.model_dir, name).report(outcome)
        warn_undefined(reasons, stacklevel=4)
        if scoring.extras.by:
            values["slices"], problems = scoring.slices()
            warn_once(problems, stacklevel=4)
        return {**values, "global_step": 0 if checkpoint is None else checkpoint.global_step}

    def _specs(self, metrics: Any) -> Specs | None:
        specs = None if metrics is None else as_specs(metrics)
        for _, measure in specs or ():
            if measure.id in (RESERVED if self.model_dir is not None else RESERVED[:1]):
                raise ValueError(f"no metric may be called {measure.id!r}")
        return specs

    def _checkpoint(self, path: PathLike | None) -> Checkpoint | None:
        if path:
            return checkpoints.at(os.fspath(path))
        if self.model_dir is not None:
            if (latest := checkpoints.latest(self.model_dir)) is None:
                raise checkpoints.none_found(self.model_dir)
            return latest
        if self.model is None or self._load is not None:
            raise ValueError(
                "there is nothing to load: pass model_dir or checkpoint_path, or a model without "
                "load="
            )
        return None

    def _adapter(self, model: Any, withheld: set[Any]) -> ModelAdapter:
        adapter = ModelAdapter(model, self._device, withheld, self._reading.feature_key)
        if adapter.task_type and set(self._reading.output.values()) - {"response"}:
            raise ValueError("an estimator names its own outputs, so output= must be None")
        return adapter
