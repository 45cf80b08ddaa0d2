"""`FittedModel`: a fitted estimator, through which every interface gets its predictions."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Accumulator, Coded, Measure
from evaluable._errors import SetupError
from evaluable.data import tables
from evaluable.data.dataset import Dataset, locked
from evaluable.data.layout import PADDING
from evaluable.data.roles import Rows
from evaluable.libraries import imbalanced_learn, registry
from evaluable.libraries.base import Estimator, name_of
from evaluable.libraries.registry import library_for
from evaluable.libraries.scikit_learn import estimators as scikit_learn
from evaluable.libraries.scikit_learn.outputs import decides_by_pairs, predicted_columns
from evaluable.models.base import BaseLearner
from evaluable.models.featureless import Featureless

ALL_OUTPUTS = ("response", "prob", "score")
OUTLIER_LABELS = locked(np.array([-1, 1]))

Outputs = dict[str, Any]


@dataclass(eq=False)
class FittedModel:
    """A fitted estimator, with the facts that are needed to read its outputs.

    Attributes:
        estimator: The estimator, or `None` once it has been discarded.
        task_type: "classif" or "regr", or `None` if that is not known.
        labels: For a classifier with one target, the label of each column of its outputs.
        is_numbered: Whether the estimator was fitted to class numbers, which are positions in
            `labels`, and so predicts numbers. `None` if a stored estimator must be loaded to tell.
        positive: The positive class of the training task.
        trained_on: The training task, or `None` if the user fitted the estimator.
        reference_rows: For a precomputed kernel, the ids of the training rows. The estimator reads
            the kernel's columns for these rows.
        offset_keyword: The keyword under which the estimator takes the task's offset.
    """

    estimator: Any
    task_type: str | None
    labels: NDArray[Any] | None = None
    is_numbered: bool | None = False
    is_multilabel: bool = False
    positive: Any = None
    trained_on: Dataset | None = None
    reference_rows: Rows | None = None
    offset_keyword: str | None = None

    @classmethod
    def of(cls, estimator: Estimator) -> "FittedModel":
        """Wraps an estimator that the user has fitted."""
        task_type = scikit_learn.task_type_of(estimator)
        classes = None if task_type == "regr" else getattr(estimator, "classes_", None)
        if classes is None:
            is_detector = task_type == "classif" and scikit_learn.is_outlier_detector(estimator)
            return cls(estimator, task_type, OUTLIER_LABELS if is_detector else None)
        final = registry.final_estimator(estimator)
        has_classes_by_target = isinstance(classes, list) and np.ndim(classes[0]) > 0
        if has_classes_by_target or library_for(final).count_targets(final) > 1:
            return cls(estimator, "classif", is_multilabel=True)
        return cls(estimator, "classif", np.asarray(classes))

    @property
    def feature_names(self) -> list[Any]:
        return [] if self.trained_on is None else self.trained_on.feature_names

    def discard(self) -> None:
        """Drops the estimator to free memory, and keeps the facts about its training."""
        self.estimator = self.reference_rows = None

    def unseen_classes(self, data: Dataset) -> list[Any]:
        """Returns the task's classes that the model did not see in training."""
        if self.labels is None:
            return []
        if data is self.trained_on and len(self.labels) >= len(data.classes):
            return []
        seen = set(self.labels.tolist())
        return [label for label in data.classes.tolist() if label not in seen]

    def features_of(self, data: Dataset, rows: Rows) -> Any:
        """Returns a fresh copy of these rows' features, in the form that the estimator takes."""
        if isinstance(self.estimator, Featureless):
            return rows
        features = data.take_features(rows)
        if self.reference_rows is None:
            return features if data is self.trained_on else self.trained_columns_of(features)
        if len(data.feature_names) != data.total_rows:
            raise ValueError(
                f"{name_of(self.estimator)} needs a square matrix with a column for each row of "
                "the data"
            )
        return tables.select_columns(
            features, [data.feature_names[at] for at in self.reference_rows]
        )

    def trained_columns_of(self, table: Any) -> Any:
        """Returns the columns of a data frame that were features in training, in that order.

        Any other table is returned unchanged, and its columns are matched by position.

        Raises:
            ValueError: The frame lacks one of the features.
        """
        names = tables.column_names(table)
        wanted = self.feature_names
        if names is None or not wanted or names == wanted:
            return table
        known = set(names)
        if not (lacking := [name for name in wanted if name not in known]):
            return tables.select_columns(table, wanted)
        if all(isinstance(name, int) for name in wanted):
            return table
        raise ValueError(f"the model was trained with the feature {lacking[0]!r}, which is missing")

    def offsets_of(self, data: Dataset | None, rows: Rows | None = None) -> dict[str, Any]:
        """Returns the keywords that pass these rows' offsets to the estimator, if it takes any."""
        if self.offset_keyword is None:
            return {}
        if data is None or data.roles.offset is None:
            raise SetupError(
                f"{name_of(self.estimator)} was trained with an offset, so it predicts only a Task "
                "that has one; pass offset= to Task"
            )
        return {self.offset_keyword: data.roles.offset[rows]}

    def classes_with(self, truth: Any, ignored: Collection[Any] = ()) -> list[Any] | None:
        """Returns the model's sorted labels together with any further labels in `truth`.

        It warns of such labels. Padding and the `ignored` labels do not count. A model without
        labels gives `None`.
        """
        if self.labels is None:
            return None
        model_labels = sorted(self.labels.tolist())
        if truth is None:
            return model_labels
        padding = None if isinstance(truth, Coded) else PADDING
        # An accumulator finds the distinct labels exactly as the metrics will.
        measure = Measure("accuracy", {"ignore": padding}, None)
        finder = Accumulator([measure], (None, None, None, None), None)
        finder.update(truth, truth, None, None, None, None, None)
        unseen = sorted(set(finder.classes) - {*model_labels, *ignored})
        is_other_type = bool(unseen) and isinstance(unseen[0], str) != isinstance(
            model_labels[0], str
        )
        if is_other_type or (unseen and self.labels is OUTLIER_LABELS):
            raise ValueError(
                f"y holds {unseen[0]!r}, but the model's classes are {model_labels[:10]}"
            )
        warn_of_unseen_classes(unseen, "the model's training rows")
        return sorted(model_labels + unseen)

    def outputs(
        self,
        features: Any,
        wanted: Collection[str] = ALL_OUTPUTS,
        classes: NDArray[Any] | None = None,
        **keywords: Any,
    ) -> Outputs:
        """Predicts the rows, and returns any of "response", "prob" and "score" by name.

        Args:
            features: The rows to predict. The model may change them.
            wanted: The kinds of output. If the model lacks one, the nearest kind is given instead.
            classes: The label of each column of the result. The default is the model's own labels.
            **keywords: Passed to each of the estimator's methods.
        """
        if self.labels is None and not self.is_multilabel:
            return {"response": np.asarray(self.estimator.predict(features, **keywords))}
        final, features = _through_earlier_steps(self.estimator, features)

        def ask(method: str) -> Any:
            # A model may change its input, so only the last call gets the rows themselves.
            rows = features if method == "predict" else tables.copied(features)
            return getattr(final, method)(rows, **keywords)

        if self.labels is None:
            return _multilabel_outputs(final, ask, wanted)
        model_labels = self.labels
        classes = model_labels if classes is None else classes
        prob = score = None
        has_prob = hasattr(final, "predict_proba")
        needs_score = "score" in wanted or ("prob" in wanted and not has_prob)
        has_score = needs_score and hasattr(final, "decision_function")
        if has_score and not (len(model_labels) > 2 and decides_by_pairs(final)):
            score = _column_for_each_class(np.asarray(ask("decision_function")), len(model_labels))
        # With more than two classes, ROC AUC ranks by probabilities.
        ranks_by_prob = "score" in wanted and (score is None or len(classes) > 2)
        if has_prob and ("prob" in wanted or ranks_by_prob):
            prob = np.asarray(ask("predict_proba"))
            if prob.shape[1:] != model_labels.shape:
                raise ValueError(
                    f"predict_proba gave the shape {prob.shape} for {len(model_labels)} classes"
                )
        outputs = {
            "prob": _in_class_order(prob, model_labels, classes, 0.0),
            "score": _in_class_order(score, model_labels, classes, -np.inf),
        }
        if "response" in wanted or (prob is None and score is None):
            columns = _predicted_columns(final, prob, score)
            if columns is None and self.is_numbered:
                columns = np.asarray(ask("predict"), np.intp)
            outputs["response"] = (
                np.asarray(ask("predict")) if columns is None else model_labels[columns]
            )
        return outputs


def knows_only_numbers(estimator: Estimator, labels: NDArray[Any] | None) -> bool:
    """Returns whether a stored classifier was fitted to class numbers in place of these labels."""
    if labels is None:
        return False
    return not np.array_equal(getattr(estimator, "classes_", labels), labels)


def _through_earlier_steps(estimator: Estimator, features: Any) -> tuple[Estimator, Any]:
    """Returns the final estimator and its transformed input, so that a pipeline transforms once."""
    if scikit_learn.is_search(estimator) and hasattr(estimator, "best_estimator_"):
        return _through_earlier_steps(estimator.best_estimator_, features)
    if not registry.is_pipeline(estimator):
        return estimator, features
    skips_samplers = imbalanced_learn.is_pipeline(estimator)
    for _, step in estimator.steps[:-1]:
        is_skipped = skips_samplers and imbalanced_learn.is_sampler(step)
        if not (step is None or isinstance(step, str) or is_skipped):
            features = step.transform(features)
    return _through_earlier_steps(estimator.steps[-1][1], features)


def _column_for_each_class(decision: NDArray[Any], classes: int) -> NDArray[Any] | None:
    """Returns a decision function with a column for each class, or `None` for any other shape."""
    if classes == 2 and decision.shape[1:] in ((), (1,)):
        return np.column_stack([-decision, decision])
    return decision if decision.shape[1:] == (classes,) else None


def _predicted_columns(final: Estimator, prob: Any, score: Any) -> NDArray[np.intp] | None:
    """Returns the column that `predict` would pick in each row, or `None` if it must be called."""
    if prob is None and score is None:
        return None
    if prob is not None and getattr(final.predict, "__func__", None) is BaseLearner.predict:
        return np.asarray(prob.argmax(axis=1))
    return predicted_columns(final, prob, score)


def _in_class_order(
    matrix: Any, model_labels: NDArray[Any], classes: NDArray[Any], fill: float
) -> Any:
    """Returns the matrix with a column for each of `classes`. Unseen classes get `fill`."""
    if matrix is None or model_labels is classes or model_labels.tolist() == classes.tolist():
        return matrix
    places = {label: place for place, label in enumerate(classes.tolist())}
    if unknown := [label for label in model_labels.tolist() if label not in places]:
        raise ValueError(
            f"the model's class {unknown[0]!r} is not among the classes {list(places)}"
        )
    placed = np.full((len(matrix), len(classes)), fill, np.result_type(matrix, np.float32))
    placed[:, [places[label] for label in model_labels.tolist()]] = matrix
    return placed


def _multilabel_outputs(
    final: Estimator, ask: Callable[[str], Any], wanted: Collection[str]
) -> Outputs:
    """Returns the outputs of a classifier with several targets of 0 or 1, a column for each."""
    outputs = {}
    wants_scores = bool(set(wanted) - {"response"})
    if wants_scores and hasattr(final, "predict_proba"):
        prob = ask("predict_proba")
        if isinstance(prob, list):
            # Each target has its own matrix. The sum is 0 for a target that was never 1.
            pairs = zip(prob, final.classes_, strict=True)
            prob = np.column_stack(
                [matrix[:, np.equal(classes, 1)].sum(axis=1) for matrix, classes in pairs]
            )
        outputs["prob"] = _dense(prob)
    elif wants_scores and hasattr(final, "decision_function"):
        outputs["score"] = _dense(ask("decision_function"))
    if "response" in wanted or not outputs:
        outputs["response"] = _dense(ask("predict"))
    return outputs


def _dense(matrix: Any) -> NDArray[Any]:
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)


def warn_of_unseen_classes(labels: list[Any], where: str) -> None:
    if labels:
        warnings.warn(
            f"{where} lack the classes {labels[:10]}, which the model never predicts and gives "
            "a probability of 0",
            stacklevel=3,
        )
