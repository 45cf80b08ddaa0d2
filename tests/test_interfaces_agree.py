"""The same data gives the same value, or the same error, through every interface."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

import evaluable as ev
from evaluable._errors import RowError
from support import no_warnings

ROWS = 60
OF_CLASSES = ["accuracy", "f1", "f1_macro", "f1_samples", "mcc", "hamming_loss", "roc_auc"]
OF_CLASSES += ["average_precision", "log_loss", "brier", "ece", "mean_iou", "top_k_accuracy"]
OF_VALUES = ["mse", "r2", "max_error", "medae", "msle", "spearman"]


class Recorded(BaseEstimator):
    """Its features are its predictions."""

    def __init__(self, classes=None):
        self.classes = classes

    def fit(self, X, y, sample_weight=None):
        if self.classes is not None:
            self.classes_ = np.asarray(self.classes)
        return self


class Classifier(ClassifierMixin, Recorded):
    def predict_proba(self, X):
        return np.asarray(X)

    def predict(self, X):
        return self.classes_[np.argmax(X, axis=1)]


class Tagger(Classifier):
    def predict(self, X):
        return (np.asarray(X) > 0.5).astype(int)


class Regressor(RegressorMixin, Recorded):
    def predict(self, X):
        return np.asarray(X).squeeze()


def case(seed):
    """The truth, the kind of prediction and its values, the options, the weights and a model."""
    rng = np.random.default_rng(seed)
    form = ["classes", "text", "one_hot", "soft", "multilabel", "values", "outputs"][seed % 7]
    count, options, model = rng.integers(2, 5), {}, None
    codes, logits = rng.permutation(np.arange(ROWS) % count), rng.normal(size=(ROWS, count))
    kind, predicted = "prob", softmax(logits + np.eye(count)[codes], axis=1)
    if form in ("classes", "text"):
        labels = np.arange(count) if form == "classes" else np.array(list("abcd"))[:count]
        truth, model = labels[codes], Classifier(labels)
        if form == "text":
            options = {"classes": labels.tolist(), "positive": "a" if count == 2 else None}
    elif form == "multilabel":
        truth, predicted = rng.integers(2, size=logits.shape), expit(logits)
        model = Tagger(np.arange(count))
    elif form in ("one_hot", "soft"):
        truth = np.eye(count)[codes] * (1 if form == "one_hot" else 0.9)
        truth += 0 if form == "one_hot" else 0.1 / count
    else:
        truth = rng.normal(2, size=ROWS if form == "values" else logits.shape)
        kind, predicted, model = "response", truth + rng.normal(size=truth.shape), Regressor()
    if form != "text" and rng.random() < 0.5:
        # A task has no ignored label. Without `ignore`, this is an error for classes.
        is_scattered = form == "multilabel" and count > 2
        truth[rng.random(truth.shape if is_scattered else ROWS) < 0.2] = -100
        options, model = {"ignore": -100} if rng.random() < 0.7 else {}, None
    weights = rng.integers(0, 3, ROWS) / 2 if rng.random() < 0.5 else None
    return truth, kind, predicted, options, weights, model


def outcome(call):
    """The value, or what an error says once its row and its argument are taken off."""
    try:
        with no_warnings():
            return call()
    except RowError as error:
        return error.problem
    except ValueError as error:
        return str(error).rpartition(".parquet: ")[2]


def written(folder, columns):
    """A Parquet file, and the names that each argument has in it."""
    parts = {
        role: pd.DataFrame(values).add_prefix(f"{role}_")
        for role, values in columns.items()
        if values is not None
    }
    pd.concat(parts.values(), axis=1).to_parquet(path := folder / "rows.parquet")
    return path, {role: list(part) for role, part in parts.items()}


@pytest.mark.parametrize("seed", range(56))
def test_named_metrics(seed, tmp_path):
    truth, kind, predicted, options, weights, model = case(seed)
    path, names = written(tmp_path, {"truth": truth, kind: predicted, "weight": weights})
    for name in OF_VALUES if kind == "response" else OF_CLASSES:
        measure = ev.msr(name)
        function = getattr(ev.metrics, measure.name)
        argument = {"response": "y_pred", "prob": "prob"}[kind]
        argument = "y_proba" if measure.native.inputs == "probabilities" else argument
        measure = measure.renamed(measure.name)

        def streamed(measure=measure):
            stream = ev.Accumulator(measure, **options)
            for rows in (slice(41), slice(41, None)):
                own = None if weights is None else weights[rows]
                stream.update(truth[rows], **{kind: predicted[rows]}, sample_weight=own)
            return stream.result()[measure.id]

        def evaluated(measure=measure):
            features = {"x": predicted} | ({} if weights is None else {"w": weights})
            spec = ev.MetricSpec(measure, weight_key=None if weights is None else "w")
            evaluator = ev.Evaluator(lambda x: x["x"], output=kind, **options)
            return evaluator.evaluate(features, truth, batch_size=41, metrics=[spec])[measure.id]

        def resampled(measure=measure):
            positive = options.get("positive")
            task = ev.Task(
                predicted.reshape(ROWS, -1), truth, weights_measure=weights, positive=positive
            )
            return ev.resample(task, model, ev.rsmp("insample")).aggregate(measure)[measure.id]

        calls = {
            "stream": streamed,
            "evaluate": evaluated,
            "file": lambda m=measure: ev.score_files(path, **names, metrics=m, **options)[m.id],
        }
        calls |= {"resample": resampled} if model else {}
        given = {argument: predicted, "sample_weight": weights, **measure.params, **options}
        want = outcome(lambda function=function, given=given: function(truth, **given))
        for interface, call in calls.items():
            got = outcome(call)
            if isinstance(want, str):
                # A result has predicted labels too, which its error may name.
                assert got == want or (interface == "resample" and isinstance(got, str)), interface
            else:
                assert got == pytest.approx(want, rel=1e-12, nan_ok=True), (name, interface)


@pytest.mark.parametrize("seed", range(56))
def test_default_metrics(seed, tmp_path):
    truth, kind, predicted, options, _, _ = case(seed)
    path, names = written(tmp_path, {"truth": truth, kind: predicted})
    got = outcome(lambda: ev.Evaluator(np.copy, output=kind, **options).evaluate(predicted, truth))
    want = outcome(lambda: ev.score_files(path, **names, **options))
    if isinstance(want, dict):
        assert got.pop("global_step") == 0
        assert got.pop("loss") == got["mse" if kind == "response" else "log_loss"]
        want = pytest.approx(want, rel=1e-12, nan_ok=True)
    assert got == want


@pytest.mark.parametrize(
    ("truth", "response"),
    [
        ([199, 250, 1200, 80, 450, 310], [210, 240, 1100, 95, 450, 300]),
        ([199, 299, 499] * 4, [205, 280, 499] * 4),
        (list(range(30)), list(range(30))),
    ],
)
def test_whole_numbers_that_may_be_quantities(truth, response, tmp_path):
    pd.DataFrame({"y": truth, "r": response}).to_csv(path := tmp_path / "prices.csv")
    calls = [
        lambda **stated: ev.score_files(path, "y", response="r", **stated),
        lambda **stated: ev.Evaluator(np.copy, **stated).evaluate(response, truth),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="layout='classes' or layout='quantities'"):
            call()
        assert call(layout="quantities")["mae"] == np.abs(np.subtract(truth, response)).mean()
        assert call(layout="classes")["accuracy"] == np.equal(truth, response).mean()
