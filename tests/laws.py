"""Every metric of the catalogue, under each of its parameters, on each form of data it accepts."""

import hashlib
from functools import cache
from itertools import product

import numpy as np

import evaluable as ev
from evaluable import _core
from support import classification, no_warnings, softmax, weights_for

CATALOGUE = {metric["name"]: metric for metric in _core.catalogue()}
ROWS = 203

# The values to try for a parameter that has no words. The first serves where it is required.
SAMPLES = {
    "alpha": [0.25],
    "beta": [2.0],
    "bins": [4],
    "center": [1.5],
    "column": [1],
    "confidence": [0.8],
    "costs": [[[0, 2], [1, -1]], np.arange(16.0).reshape(4, 4) % 5],
    "ignore": [2],
    "k": [2, 1],
    "labels": [[3, 1]],
    "limit": [2.0],
    "log_base": [10],
    "max_error": [0.01, 0.1],
    "max_fpr": [0.3],
    "multioutput": [[1.0, 0.0, 3.0]],
    "power": [1.5, -1, 3],
    "precision": [0.7],
    "q": [0.9, 0.25],
    "recall": [0.7],
    "resolution": [1000],
    "sensitivity": [0.7],
    "specificity": [0.7],
    "target_names": [list("abcd")],
    "threshold": [0.3],
    "thresholds": [[0.2, 0.5, 0.9]],
    "zero_division": [1.0],
}


def _predicted(kind, logits):
    if kind == "response":
        return logits.argmax(axis=1)
    return softmax(logits) if kind == "prob" else logits


def _classes(count, kind):
    def make(rows):
        truth, logits = classification(rows, count)
        logits[::2] = logits[::2].round()
        return {"y_true": truth, kind: _predicted(kind, logits)}

    return make


def _flags(shape, kind):
    def make(rows):
        rng = np.random.default_rng(1)
        truth = (rng.random((rows, *shape)) < 0.4).astype(int)
        logits = rng.normal(size=truth.shape) + 1.5 * truth - 0.7
        logits[::2] = logits[::2].round()
        kinds = {"response": (logits > 0).astype(int), "prob": 1 / (1 + np.exp(-logits))}
        return {"y_true": truth, kind: kinds.get(kind, logits)}

    return make


def _values(shape, dtype=np.float64, predicted=True):
    def make(rows):
        rng = np.random.default_rng(2)
        truth = 1 + rng.gamma(2, size=(rows, *shape))
        response = truth * rng.lognormal(0, 0.3, truth.shape)
        truth[::2], response[::2] = truth[::2].round(), np.ceil(response[::2])
        data = {"y_true": truth.astype(dtype), "response": response.astype(dtype)}
        return data if predicted else {"y_true": data["y_true"]}

    return make


def _graded(shape):
    def make(rows):
        rng = np.random.default_rng(3)
        truth = rng.integers(1, 4, (rows, *shape)) * (rng.random((rows, *shape)) < 0.3)
        data = {"y_true": truth, "score": (rng.normal(size=truth.shape) + truth / 2).round(1)}
        return data if shape else data | {"query": rng.integers(0, rows // 6, rows)}

    return make


def _as_float32(make):
    return lambda rows: {
        name: column.astype(np.float32) if column.dtype.kind == "f" else column
        for name, column in make(rows).items()
    }


def _of_classes(*kinds):
    forms = {}
    for kind in kinds:
        forms[f"two classes, {kind}"] = _flags((), kind)
        forms[f"four classes, {kind}"] = _classes(4, kind)
        forms[f"multilabel, {kind}"] = _flags((4,), kind)
    return forms | {
        f"40 classes, {kinds[0]}": _classes(40, kinds[0]),
        "two columns, prob": _classes(2, "prob"),
        "ten classes, float32 logits": _as_float32(_classes(10, "logits")),
    }


FORMS_BY_INPUTS = {
    "labels": _of_classes("response", "prob", "logits"),
    "probabilities": _of_classes("prob", "logits"),
    "scores": _of_classes("prob", "logits", "score"),
    "lists": {
        "multilabel, score": _flags((4,), "score"),
        "multilabel, prob": _flags((4,), "prob"),
        "four classes, logits": _classes(4, "logits"),
        "graded matrix": _graded((7,)),
        "queries": _graded(()),
    },
    "values": {
        "one output": _values(()),
        "one float32 output": _values((), np.float32),
        "three outputs": _values((3,)),
    },
    "truth": {
        "one column": _values((), predicted=False),
        "three columns": _values((3,), predicted=False),
    },
}
FORMS = {name: make for forms in FORMS_BY_INPUTS.values() for name, make in forms.items()}


@cache
def sample(form, rows=ROWS):
    return FORMS[form](rows)


def take(data, rows):
    return {name: column[rows] for name, column in data.items()}


def weighted(data, weights=None):
    """With a weight for each row, which is the same throughout a query."""
    weights = weights_for(len(data["y_true"])) if weights is None else weights
    return data | {"sample_weight": weights[data["query"]] if "query" in data else weights}


def filled(measures, *batches):
    accumulator = ev.Accumulator(measures)
    for batch in batches:
        accumulator.update(**batch)
    return accumulator


def values_of(parameter):
    if parameter["kind"] == "flag":
        return [True, False]
    values = [
        *(None if word == "none" else word for word in parameter["words"]),
        *SAMPLES.get(parameter["name"], []),
    ]
    assert values, f"SAMPLES needs a value of {parameter['name']}"
    return values


def settings(name):
    """The defaults, then each value of each parameter, alone and under a macro average."""
    parameters = CATALOGUE[name]["parameters"]
    base = {p["name"]: values_of(p)[0] for p in parameters if p["required"]}
    base |= {"mean_cost": {"rows": "truth"}}.get(name, {})
    found = [base]
    for p in parameters:
        found += [base | {p["name"]: v} for v in values_of(p) if v is not p["default"]]
    found += [{"metric": "fbeta", "beta": 2.0}] if name == "best_threshold" else []
    found = [each for each in found if each.get("rows", "") is not None]
    if any(p["name"] == "average" and p["default"] == "binary" for p in parameters):
        extras = ("labels", "ignore", "zero_division")
        found += [each | {"average": "macro"} for each in found if each.keys() & extras]
    return found


@cache
def cases(name):
    """Each (form, measure) that the metric does not refuse."""
    measures = {repr(m): m for m in (ev.msr(name, **each) for each in settings(name))}
    found = []
    for form in FORMS_BY_INPUTS[CATALOGUE[name]["inputs"]]:
        for measure in measures.values():
            try:
                with no_warnings():
                    filled(measure, sample(form)).result()
            except ValueError:
                continue
            found.append((form, measure))
    return found


def groups_for(form):
    """Every measure that accepts the form, in groups that agree on which rows there are."""
    groups = {}
    for name in CATALOGUE:
        for measure in (measure for accepted, measure in cases(name) if accepted == form):
            rows = measure.params.get("ignore"), name in ("mean_iou", "perplexity")
            groups.setdefault(rows, []).append(ev.msr(name, id=repr(measure), **measure.params))
    return list(groups.values())


def flatten(value):
    """The structure of a result, and all its numbers."""
    if isinstance(value, dict):
        keys = sorted(value)
        structure, numbers = flatten([value[key] for key in keys])
        return (keys, structure), numbers
    if isinstance(value, tuple | list):
        parts = [flatten(each) for each in value]
        numbers = [part[1] for part in parts] or [np.empty(0)]
        return [part[0] for part in parts], np.concatenate(numbers)
    array = np.asarray(np.nan if value is None else value, np.float64)
    return array.shape, array.reshape(-1)


def difference(got, want, tolerance=1e-12):
    """How two results differ, or None."""
    (structure, ours), (expected, theirs) = flatten(got), flatten(want)
    if structure != expected:
        return f"shaped {structure}, not {expected}"[:200]
    if ours.tobytes() == theirs.tobytes():
        return None
    with np.errstate(invalid="ignore"):
        near = np.abs(ours - theirs) <= tolerance * (1 + np.abs(theirs))
    same = (near & np.isfinite(theirs)) | (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    at = same.argmin()
    return None if same.all() else f"{ours[at]!r}, not {theirs[at]!r}, at {at}"


def digests(rows, forms):
    """A hash of the bits of every result, by form and measure."""
    found = {}
    for form in forms:
        data = FORMS[form](rows)
        batches = {"unweighted": data, "weighted": weighted(data)}
        for measures, (weights, batch) in product(groups_for(form), batches.items()):
            with no_warnings():
                result = filled(measures, batch).result()
            for id, value in result.items():
                bits = flatten(value)[1].tobytes()
                found[f"{form}, {weights}: {id}"] = hashlib.sha1(bits).hexdigest()
    return found
