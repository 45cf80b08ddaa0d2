"""Evaluates a fitted model, or its checkpoints, over batches."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from evaluable._checks import checked_confidence, listed_classes, one_of, whole_number
from evaluable._progress import Progress
from evaluable.data.layout import KINDS, LayoutName
from evaluable.data.slicing import SlicesArgument
from evaluable.evaluation import inputs, user_code
from evaluable.evaluation.checkpoint_scorer import CheckpointScorer
from evaluable.evaluation.evaluable import Evaluable
from evaluable.evaluation.hooks import checked_hooks
from evaluable.evaluation.metric_spec import Specs, as_specs
from evaluable.evaluation.model_adapter import ModelAdapter
from evaluable.evaluation.parquet_hook import ParquetHook, require_file_for_each_step
from evaluable.evaluation.scoring import Extras, Reading, Scoring
from evaluable.evaluation.session import Session
from evaluable.evaluation.slicer import Slicer, new_slicer
from evaluable.libraries.pytorch_contents import without_weights
from evaluable.metrics.gaps import Reference, checked_reference
from evaluable.metrics.slices import warn_once
from evaluable.metrics.stream_intervals import resamples_for
from evaluable.metrics.undefined import warn_undefined
from evaluable.storage import checkpoints
from evaluable.storage.checkpoints import Checkpoint
from evaluable.storage.files import PathLike
from evaluable.storage.history import RESERVED, History, Outcome, as_frame, require_valid_name
from evaluable.storage.loading import restore

if TYPE_CHECKING:
    import pandas


class _ModelToScore(NamedTuple):
    """A model with its checkpoint loaded, and the positive class to score it with."""

    model: Any
    checkpoint: Checkpoint | None
    positive: Any


def _output_kinds(output: str | Mapping[Any, str] | None) -> dict[Any, str]:
    """Returns the kind of each output by its key. A single output has the key `None`."""
    if output is None:
        return {}
    kinds = output if isinstance(output, Mapping) else {None: output}
    return {key: one_of(kind, KINDS, "output") for key, kind in kinds.items()}


class Evaluator(Evaluable):
    """Scores a fitted model, or its checkpoints, over batches of data.

    Args:
        model: A fitted scikit-learn style estimator, a trained `Learner`, a PyTorch module or a
            callable. A module or callable returns one array, or a dict such as `{"logits": ...}`.
            The weights of a checkpoint are loaded into a copy of the model.
        model_dir: The folder that holds the checkpoints. The history of scores is written there.
        load: A function that takes the path of a checkpoint and returns a model, or a dict of
            weights for `model`. It is not needed for safetensors and skops files.
        output: What the model's output is: "response", "prob", "logits" or "score". For a model
            with several outputs, pass a dict that maps the key of each output to its kind.
        classes: The class labels, in the order of the output's columns. An estimator has its own.
        positive: The positive class. For 0/1, -1/1 and bool labels the default is 1.
        ignore: A true label that no metric scores, such as the label of padding.
        layout: What the labels hold, as for `Accumulator`.
        class_axis: The axis of the output that runs over the classes, as for `Accumulator`.
        shift_labels: Whether each position of a text predicts the label of the next position, as
            in a causal language model. For a Hugging Face model this is detected.
        label_key: The key or position of the labels in each batch of `input_fn`.
        feature_key: The key or position of the only feature to pass to the model.
        device: The PyTorch device for the batches. A module on another device is copied there.
        progress: Whether to show a progress bar. By default it shows on long runs, in terminals
            and notebooks.
        ci: Whether to give each metric a confidence interval, as `<id>_lower` and `<id>_upper`.
            `<id>_method` says whether it comes from a closed form or from the bootstrap.
        n_resamples: Gives each metric a bootstrap interval from this many resamples, such as 1000.
        confidence: The confidence level of the intervals.
        seed: The seed of the bootstrap.

    Raises:
        TypeError: If `model` is neither an estimator nor a callable, or `load` is not a function.
        ValueError: If an option is invalid, or does not apply to this kind of model.

    Example:
        >>> import evaluable as ev
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[0], [1]], ["cat", "dog"])
        >>> x, y = [[0], [0], [1], [1]], ["cat", "dog", "dog", "dog"]
        >>> ev.Evaluator(model).evaluate(x, y, metrics=["accuracy"])
        {'accuracy': 0.75, 'global_step': 0}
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
        # The names and order of these attributes are part of the digest that scores are stored
        # under. Changing them makes every stored score look stale.
        self._extras = Extras(
            ci=has_intervals, n_resamples=n_resamples, confidence=level, seed=seed
        )
        if not (load is None or callable(load)):
            raise TypeError("load must be a function of a checkpoint's path")
        self._reading = Reading(
            output=_output_kinds(output),
            classes=listed_classes(classes),
            positive=positive,
            ignore=ignore,
            layout=one_of(layout, (None, *get_args(LayoutName.__value__)), "layout"),
            class_axis=class_axis,
            shift_labels=one_of(shift_labels, (None, True, False), "shift_labels"),
            label_key=label_key,
            feature_key=feature_key,
        )
        self.model = model
        self._load = load
        self._device = device
        self._progress = progress
        self._model_dir = None if model_dir is None else os.fspath(model_dir)
        if model is not None and model_dir is None and not hasattr(model, "load_state_dict"):
            # No checkpoint will replace this model, so it can be checked now.
            self._adapter(model, set())

    def _score_settings(self) -> dict[str, Any]:
        """Returns everything about this evaluator that can change a checkpoint's score.

        A stored score is reused only if these settings are the same. Every attribute counts unless
        it is left out here, so a new option needs no entry.
        """
        left_out = ("_model_dir", "_progress")
        settings = {name: value for name, value in vars(self).items() if name not in left_out}
        # A checkpoint replaces the model's weights, or else the whole model. A subclass may have
        # other uses for the model.
        model_matters = hasattr(self.model, "load_state_dict") or type(self) is not Evaluator
        return settings | {"model": without_weights(self.model) if model_matters else None}

    @property
    def model_dir(self) -> str | None:
        """The folder that holds the checkpoints and their history, or `None`."""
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
        slices: SlicesArgument | None = None,
        reference: Reference | None = None,
    ) -> dict[str, Any]:
        """Scores the model until the data ends or `steps` batches are done.

        With a `model_dir`, it scores the latest checkpoint and adds the result to the history.

        Args:
            x: The features: an array, a data frame, a dict of them, or an iterator of samples.
            y: The labels, in the same form as `x`.
            input_fn: The batches, in place of `x`, `y` and `batch_size`. Pass an iterable of
                batches, a function that returns one, or a function that returns a batch on each
                call until it raises `StopIteration` or `OutOfRangeError`. A batch is a
                `(features, labels)` pair or a dict with the key "labels".
            feed_fn: A function that is called for each batch of `x`. The dict that it returns is
                passed to the model as keyword arguments.
            batch_size: The number of rows in a batch. By default an array is one batch, and each
                sample of an iterator is a batch.
            steps: The maximum number of batches to score.
            metrics: Names, measures or `MetricSpec`s, in a list or in a dict whose keys name the
                results. `None` picks the default metrics for the model's kind of output.
            name: The name of the history to write to, such as "test".
            checkpoint_path: The checkpoint to score. By default it is the latest.
            hooks: `SessionRunHook`s to call around each batch.
            by: What to slice the scores by: the name of a feature, a list of names, or columns
                with a value for each row of `x`. A name may have a rule: "age:bins=25/50",
                "age:quantiles=4" or "when:by=month". Continuous values in `x` get four bins.
            slices: Several slicings at once, in place of `by`, such as
                `["region", "device", ["region", "device"]]`. An inner list crosses its features.
            reference: The name of a slice, such as "region=north". It adds each slice's gap and
                ratio to that one, as `<id>_gap` and `<id>_ratio`, with any intervals. It applies
                within its own slicing, and a list may name one for each.

        Returns:
            A dict with the value of each metric, and the "global_step" of the scored model. With
            `by` or `slices`, the key "slices" holds a data frame with a row for each slice. With
            `slices`, its rows have names such as "region=north, device=phone".

        Raises:
            ValueError: If there are no rows, if the data arguments conflict, if it is unclear
                what the model's output is, if the checkpoint is missing or damaged, or if a
                feature that comes in batches needs bins but has no `:bins=`.
            NotFittedError: If `model_dir` holds no checkpoint.
            KeyError: If a `MetricSpec` or `by` names a key that the batches lack.

        Example:
            >>> import evaluable as ev
            >>> import numpy as np
            >>> x, y = np.array([1.0, 2.0, 3.0, 4.0]), np.array([2.0, 4.0, 6.0, 10.0])
            >>> evaluator = ev.Evaluator(lambda x: 2 * x)
            >>> evaluator.evaluate(x, y, batch_size=2, metrics=["mae", "rmse"])
            {'mae': 0.5, 'rmse': 1.0, 'global_step': 0}
            >>> result = evaluator.evaluate(x, y, metrics=["mae"], by={"large": x > 2})
            >>> result["slices"]["mae"].to_dict()
            {False: 0.0, True: 1.0}
        """
        require_valid_name(name)
        steps = None if steps is None else whole_number(steps, "steps")
        specs = self._specs(metrics)
        hooks = checked_hooks(hooks)
        label_keys = self._reading.label_keys(specs)
        data = inputs.read(x, y, input_fn, feed_fn, batch_size, steps, label_keys)
        slicer = new_slicer(by, slices, inputs.whole_features(x))
        checked_reference(reference, has_slices=slicer is not None)
        checkpoint = self._find_checkpoint(checkpoint_path)
        for hook in hooks:
            hook.begin()

        model, checkpoint, positive = self._model_to_score(checkpoint)
        written = {key for hook in hooks if isinstance(hook, ParquetHook) for key in hook.features}
        scoring = self._scoring(model, specs, positive, slicer, data.labels, withheld=written)
        session = Session(scoring, model, checkpoint)
        expected = min(filter(None, (steps, data.batch_count)), default=None)
        done, was_stopped = session.evaluate(
            data.batches, feed_fn, steps, hooks, Progress(self._progress, expected, "batch")
        )
        was_cut_by_steps = done == steps and done != data.batch_count
        return self._finish(
            scoring,
            checkpoint,
            name,
            has_run=done > 0,
            status="partial" if was_stopped and done != expected else "scored",
            max_steps=steps if was_cut_by_steps else None,
            reference=reference,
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
        slices: SlicesArgument | None = None,
        reference: Reference | None = None,
    ) -> dict[str, Any]:
        """Scores shards of the data separately, in parallel if asked, and merges them exactly.

        The result is the same as that of `evaluate` over all the shards.

        Args:
            shards: A list with an entry for each shard: the path of a file, or anything that
                `evaluate` takes as `input_fn`.
            metrics: The metrics, as for `evaluate`.
            target: The column or columns of labels in Parquet or Arrow files. The model gets the
                other columns as a data frame, or as an array if it was fitted to one.
            read: A function that takes a path and returns batches, in place of `target`.
            batch_size: The maximum number of rows to read from a Parquet or Arrow file at once.
            name: The name of the history to write to, as for `evaluate`.
            checkpoint_path: The checkpoint to score. By default it is the latest.
            n_jobs: The number of workers, as for `resample`.
            backend: Where the workers run, as for `resample`.
            by: The name of a feature to slice the scores by, or a list of names. A name may have
                the rule ":bins=" or ":by=", as for `evaluate`.
            slices: Several slicings at once, as for `evaluate`.
            reference: The slice to compare the others with, as for `evaluate`.

        Returns:
            A dict with the value of each metric and the "global_step", as from `evaluate`.

        Raises:
            TypeError: If `shards` is a single path, or cannot be sent to the chosen backend.
            ValueError: If there are no rows, if files lack the target or differ in their columns,
                if two files are copies, or if a file belongs to a Delta, Iceberg or Hudi table.
            NotFittedError: If `model_dir` holds no checkpoint.

        Example:
            >>> import evaluable as ev
            >>> import pandas as pd
            >>> pd.DataFrame({"x": [1.0, 2.0], "y": [2.0, 4.0]}).to_parquet("a.parquet")
            >>> pd.DataFrame({"x": [3.0, 4.0], "y": [6.0, 10.0]}).to_parquet("b.parquet")
            >>> evaluator = ev.Evaluator(lambda frame: 2 * frame["x"])
            >>> evaluator.evaluate_shards(["a.parquet", "b.parquet"], ["mae"], target="y")
            {'mae': 0.5, 'global_step': 0}
        """
        from evaluable.evaluation.shards import Shards, table_batches
        from evaluable.execution.placement import Request
        from evaluable.execution.recording import show_once
        from evaluable.execution.workers import run_all

        require_valid_name(name)
        if isinstance(shards, str | os.PathLike):
            raise TypeError("shards must be a list, not one path")
        listed = [os.fspath(each) if isinstance(each, os.PathLike) else each for each in shards]
        specs = self._specs(metrics)
        request = Request(n_jobs, backend)
        model, checkpoint, positive = self._model_to_score(self._find_checkpoint(checkpoint_path))
        new_scoring = partial(self._scoring_of_shard, model, specs, positive, by, slices)
        scoring = new_scoring()
        checked_reference(reference, has_slices=scoring.extras.by is not None)

        estimator = getattr(model, "model", model) if scoring.model.is_estimator else None
        was_fitted_to_array = hasattr(estimator, "n_features_in_") and not hasattr(
            estimator, "feature_names_in_"
        )
        read = read or partial(
            table_batches,
            first_path=next((each for each in listed if isinstance(each, str)), ""),
            target=target,
            batch_size=whole_number(batch_size, "batch_size"),
            as_frames=not was_fitted_to_array,
        )
        runner = scoring.model.runner
        work = Shards(listed, read, new_scoring, releases_the_gil=bool(runner))
        # Threads share the module, so it is put in eval mode once, around all of them.
        with runner.evaluating() if runner else nullcontext():
            parts = run_all(work, range(len(listed)), request, self._progress)
        show_once(warning for part in parts for warning in part.warnings)
        for part in parts:
            scoring.merge(part.groups, part.ids)
        return self._finish(scoring, checkpoint, name, has_run=bool(listed), reference=reference)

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
        """Scores every checkpoint in `model_dir`, and returns a table of the scores.

        A score in the history is reused if the weights, data, metrics and settings are all the
        same. If the very first checkpoint fails, its error is raised. Any later failure gives a
        warning and a row with the status "failed".

        Args:
            x: The features, as for `evaluate`. They are read again for each checkpoint.
            y: The labels.
            input_fn: The batches, in place of `x`, `y` and `batch_size`.
            feed_fn: A function that returns keyword arguments for the model, for each batch.
            batch_size: The number of rows in a batch.
            steps: The maximum number of batches to score for each checkpoint.
            metrics: The metrics, as for `evaluate`.
            name: The name of the history to read and write, such as "test".
            hooks: `SessionRunHook`s to call around each batch.

        Returns:
            A data frame with a row for each checkpoint, and the columns of `history`.

        Raises:
            NotFittedError: If there is no checkpoint, and the history has none either.
            ValueError: If there is no `model_dir`, if the data is an iterator that one checkpoint
                would use up, or for any reason that `evaluate` raises it.

        Example:
            >>> import evaluable as ev
            >>> import numpy as np
            >>> for step, slope in [(100, 1.5), (200, 2.0)]:
            ...     path = ev.save_checkpoint("run", {"slope": [slope]}, step)
            >>> def load(path):
            ...     slope = ev.load_checkpoint(path)["slope"]
            ...     return lambda x: slope * x
            >>> x = np.array([1.0, 3.0])
            >>> evaluator = ev.Evaluator(model_dir="run", load=load)
            >>> table = evaluator.evaluate_checkpoints(x, 2 * x, metrics=["mae"])
            >>> table[["global_step", "mae", "status"]]
               global_step  mae  status
            0          100  1.0  scored
            1          200  0.0  scored
        """
        data = {"x": x, "y": y, "input_fn": input_fn, "feed_fn": feed_fn, "batch_size": batch_size}
        hooks = checked_hooks(hooks)
        require_file_for_each_step(hooks)
        scorer = CheckpointScorer(self, name, metrics, steps, hooks, data)
        with scorer.only_scoring():
            pending = scorer.pending()
            if not pending and not scorer.history.records():
                raise checkpoints.not_found_error(scorer.model_dir)
            if len(pending) > 1:
                inputs.require_repeatable(x, y, input_fn)
            scorer.score_all(pending)
        return as_frame(scorer.rows())

    def _model_to_score(self, checkpoint: Checkpoint | None) -> _ModelToScore:
        """Loads the checkpoint if there is one. A stated positive class overrides a saved one."""
        positive = self._reading.positive
        if checkpoint is None:
            return _ModelToScore(self.model, None, positive)
        try:
            restored = restore(checkpoint, self.model, self._load)
        except Exception as error:
            error.add_note(f"raised while loading {checkpoint.path}")
            raise
        user_code.collect_from(restored.model)
        if positive is None:
            positive = restored.positive
        return _ModelToScore(restored.model, restored.checkpoint, positive)

    def _scoring_of_shard(
        self, model: Any, specs: Specs | None, positive: Any, by: Any, slices: Any
    ) -> Scoring:
        """Returns the empty metrics of one shard, with a slicer of its own."""
        return self._scoring(model, specs, positive, new_slicer(by, slices, None))

    def _scoring(
        self,
        model: Any,
        specs: Specs | None,
        positive: Any,
        by: Slicer | None,
        labels: Any = None,
        withheld: Iterable[Any] = (),
    ) -> Scoring:
        """Returns the empty metrics of one evaluation.

        The model does not get the `withheld` features, nor those that hold weights, queries or
        slice keys, unless it names them.
        """
        keys = {key for spec, _ in specs or () for key in (spec.weight_key, spec.query_key)}
        if by:
            keys.update(by.features)
        keys.discard(None)
        adapter = self._adapter(model, keys.union(withheld))
        if by and "slices" in (measure.id for _, measure in specs or ()):
            raise ValueError("with by=, no metric may be called 'slices'; give it another key")
        reading = self._reading._replace(positive=positive)
        return Scoring(adapter, specs, reading, labels, self._extras._replace(by=by))

    def _finish(
        self,
        scoring: Scoring,
        checkpoint: Checkpoint | None,
        name: str | None,
        *,
        has_run: bool,
        status: str = "scored",
        max_steps: int | None = None,
        reference: Reference | None = None,
    ) -> dict[str, Any]:
        """Returns the result, after recording it in the history and giving its warnings."""
        has_metrics = bool(scoring.ids) or scoring.uses_defaults
        if not has_run or (has_metrics and scoring.rows == 0):
            raise ValueError("there are no rows to evaluate")
        values, reasons = scoring.result(with_intervals=True)
        if checkpoint is not None and self.model_dir is not None:
            outcome = Outcome(checkpoint, status, dict(values), scoring.rows, max_steps)
            History(self.model_dir, name).report(outcome)
        warn_undefined(reasons, stacklevel=4)
        if scoring.extras.by:
            values["slices"], problems = scoring.slices(reference)
            warn_once(problems, stacklevel=4)
        return {**values, "global_step": 0 if checkpoint is None else checkpoint.global_step}

    def _specs(self, metrics: Any) -> Specs | None:
        """Returns the specs of the metrics, or `None` for the default metrics."""
        if metrics is None:
            return None
        specs = as_specs(metrics)
        reserved = ("global_step",) if self.model_dir is None else RESERVED
        for _, measure in specs:
            if measure.id in reserved:
                raise ValueError(f"no metric may be called {measure.id!r}; give it another key")
        return specs

    def _find_checkpoint(self, path: PathLike | None) -> Checkpoint | None:
        """Returns the checkpoint to score, or `None` to score the model as it is."""
        if path:
            return checkpoints.at(os.fspath(path))
        if self.model_dir is not None:
            if (latest := checkpoints.latest(self.model_dir)) is None:
                raise checkpoints.not_found_error(self.model_dir)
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
