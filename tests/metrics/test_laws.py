"""What holds for every metric. They are found in the catalogue, so a new one is tested at once."""

import inspect
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

import evaluable as ev
from evaluable import _core
from laws import (
    CATALOGUE,
    FORMS,
    ROWS,
    cases,
    difference,
    digests,
    filled,
    flatten,
    groups_for,
    sample,
    take,
    weighted,
)
from support import ROOT, run_python

pytestmark = pytest.mark.filterwarnings("ignore::evaluable.UndefinedMetricWarning")
every_metric = pytest.mark.parametrize("name", CATALOGUE)
every_form = pytest.mark.parametrize("form", FORMS)

ORDER = np.random.default_rng(0).permutation(ROWS)
PARTS = np.split(ORDER, [1, 3, 70, 135])
COUNTS = np.random.default_rng(1).integers(0, 4, ROWS)


def check(name, law, tolerance=1e-12):
    """`law(measure, data)` yields what it compares, and two results that must agree."""
    faults = []
    for form, measure in cases(name):
        try:
            for what, got, want in law(measure, sample(form)):
                if fault := difference(got, want, tolerance):
                    faults.append(f"{measure} on {form}, {what}: {fault}")
        except ValueError as error:
            faults.append(f"{measure} on {form}: {error!r}")
    report(faults)


def report(faults):
    if faults:
        pytest.fail("\n".join([f"{len(faults)} faults", *faults[:8]]), pytrace=False)


@every_metric
def test_each_parameter_works_on_some_form(name):
    assert cases(name)
    used = {parameter for _, measure in cases(name) for parameter in measure.params}
    assert used == {parameter["name"] for parameter in CATALOGUE[name]["parameters"]}
    assert any(
        np.isfinite(flatten(filled(measure, sample(form)).result()[name])[1]).any()
        for form, measure in cases(name)
    )


@every_metric
def test_batching_row_order_and_merge_order_do_not_matter(name):
    def law(measure, plain):
        for what, data in (("unweighted", plain), ("weighted", weighted(plain))):
            want, batches = filled(measure, data).result(), [take(data, rows) for rows in PARTS]
            yield f"{what} batches", filled(measure, *batches).result(), want
            shards = [filled(measure, batch) for batch in batches]
            for into, other in ((3, 0), (1, 4), (1, 3), (2, 1)):
                shards[into].merge(shards[other])
            yield f"{what} shards", shards[2].result(), want

    check(name, law)


@every_metric
def test_integer_weights_equal_repeated_rows(name):
    def law(measure, data):
        if "per_query" in measure.params:
            return
        if name == "roc_auc_interval":
            measure = ev.msr(name, **measure.params | {"frequency_weights": True})
        batch = weighted(data, COUNTS)
        copies = [take(data, batch["sample_weight"] > copy) for copy in range(COUNTS.max())]
        if "query" in data:
            copies = [c | {"query": c["query"] + at * ROWS} for at, c in enumerate(copies)]
        got, want = filled(measure, batch).result(), filled(measure, *copies).result()
        yield "weights", got[name], want[name]

    check(name, law)


@every_metric
def test_an_empty_state_changes_nothing(name):
    def law(measure, data):
        full, nothing = filled(measure, data), take(data, slice(0))
        want = full.result()
        weightless = weighted(data, np.zeros(ROWS))
        for what, batches in (("new", []), ("no rows", [nothing]), ("weightless", [weightless])):
            empty = filled(measure, *batches)
            empty.merge(filled(measure))
            assert empty.rows == 0
            empty.result()
            empty = ev.Accumulator.from_bytes(empty.to_bytes())
            full.merge(empty)
            yield f"merging {what}", full.result(), want
            empty.merge(full)
            yield f"merging into {what}", empty.result(), want
        full.reset()
        yield "reset", full.result(), filled(measure).result()

    check(name, law)


@every_metric
def test_no_rows_give_no_believable_number(name):
    accumulator = filled(cases(name)[0][1])
    if CATALOGUE[name]["returns"] == "float" and name != "count":
        with pytest.warns(ev.UndefinedMetricWarning):
            assert np.isnan(accumulator.result()[name])
    else:
        assert not np.nan_to_num(flatten(accumulator.result()[name])[1]).any()


@every_metric
def test_reading_and_storing_leave_a_stream_as_it_was(name):
    def law(measure, data):
        first, rest = take(data, slice(120)), take(data, slice(120, None))
        rest = rest if "query" in data else weighted(rest)
        want, stream = filled(measure, first, rest).result(), filled(measure, first)
        unread = ev.Accumulator.from_bytes(stream.to_bytes())
        midway = stream.result()
        copies = {"read": stream, "bytes": unread, "pickle": pickle.loads(pickle.dumps(stream))}
        for what, copy in copies.items():
            yield what, copy.result(), midway
            copy.update(**rest)
            yield f"{what}, then updated", copy.result(), want

    check(name, law)


@every_metric
def test_values_lie_in_the_declared_range(name):
    def law(measure, data):
        # Totals are not bound by the range of the values.
        if measure.params.get("normalize") is False or measure.params.get("return_weights"):
            return
        batches = {"all": data, "weighted": weighted(data), "few": take(data, slice(3))}
        if "response" in data:
            batches["perfect"] = weighted(data | {"response": data["y_true"]})
        for kind in data.keys() & {"logits", "score"}:
            batches["perfect"] = weighted(data | {kind: 1000 * perfect(data, kind)})
            batches["inverted"] = weighted(data | {kind: -1000 * perfect(data, kind)})
        for what, batch in batches.items():
            if what == "few" and {"costs", "target_names"} & measure.params.keys():
                continue
            numbers = flatten(filled(measure, batch).result()[name])[1]
            yield what, numbers, numbers.clip(*measure.range)

    def perfect(data, kind):
        truth, shape = data["y_true"], data[kind].shape
        return (truth if truth.shape == shape else np.eye(shape[1])[truth]) - 0.5

    check(name, law, tolerance=0)


@every_form
def test_metrics_together_equal_each_alone(form):
    faults = []
    for measures, data in product(groups_for(form), (sample(form), weighted(sample(form)))):
        together = filled(measures, data).result()
        for measure in measures:
            for id, value in filled(measure, data).result().items():
                if fault := difference(together[id], value):
                    faults.append(f"{id}: {fault}")
    report(faults)


@pytest.mark.parametrize("name", [name for name in CATALOGUE if "." not in name])
def test_the_function_equals_the_stream(name):
    function = getattr(ev.metrics, name)
    accepted = list(inspect.signature(function).parameters)

    def law(measure, plain):
        for data in () if "max_error" in measure.params else (plain, weighted(plain)):
            arguments = {key if key in accepted else accepted[1]: data[key] for key in data}
            if "prob" in data and "prob" not in accepted and "logits" not in accepted:
                assert accepted[1] in ("y_score", "y_prob")
            if "logits" in data and "logits" not in accepted:
                data = {"score" if key == "logits" else key: data[key] for key in data}
            want = filled(measure, data).result()[name]
            yield "one call", function(**arguments, **measure.params), want

    check(name, law)


@every_metric
def test_row_losses_are_as_declared(name):
    if not CATALOGUE[name]["has_row_loss"]:
        form, measure = cases(name)[0]
        with pytest.raises(ValueError, match="row"):
            measure.obs_loss(**sample(form))
        return

    def law(measure, data):
        if data["y_true"].ndim > 1 and CATALOGUE[name]["inputs"] not in ("values", "truth"):
            return
        if data["y_true"].ndim > 1 and name == "max_error":
            return
        losses = measure.obs_loss(**data)
        yield "rows", len(losses), ROWS
        yield "shuffled", measure.obs_loss(**take(data, ORDER)), losses[ORDER]
        if "ignore" not in measure.params:
            yield "missing", np.isnan(losses).sum(), 0

    check(name, law)


@pytest.mark.parametrize("name", [n for n, m in CATALOGUE.items() if m["memory"] == "fixed"])
def test_fixed_memory_does_not_grow(name):
    faults = []
    for form, measure in cases(name):
        # Quantile bins and queries keep their rows by nature.
        if form == "queries" or measure.params.get("strategy") == "quantile":
            continue
        # The header holds the number of rows as text, so that number keeps its digits.
        stream = filled(measure, *[sample(form)] * 8)
        before = len(stream.to_bytes())
        for _ in range(4):
            stream.update(**sample(form))
        if (after := len(stream.to_bytes())) > before:
            faults.append(f"{measure} on {form}: from {before} to {after} bytes")
    report(faults)


@every_form
def test_every_vector_width_gives_the_same_bits(form):
    found = []
    try:
        for width in (128, 256, 512):
            _core.limit_vector_width(width)
            found.append(digests(1531, [form]))
    finally:
        _core.limit_vector_width(512)
    report([key for key in found[0] if len({each[key] for each in found}) > 1])


def test_every_thread_count_gives_the_same_bits():
    forms = [
        "two classes, prob",
        "four classes, logits",
        "40 classes, response",
        "multilabel, prob",
        "graded matrix",
        "queries",
        "one output",
        "three outputs",
        "one column",
    ]
    code = f"""
        import json, sys
        sys.path.insert(0, {str(ROOT / "tests")!r})
        import laws
        print(json.dumps(laws.digests(141_001, {forms!r})))
    """
    with ThreadPoolExecutor() as pool:
        found = list(
            pool.map(lambda n: json.loads(run_python(code, EVALUABLE_NUM_THREADS=n)), "125")
        )
    covered = {key.split("'")[1] for key in found[0]}
    assert covered == set(CATALOGUE)
    report([key for key in found[0] if len({each[key] for each in found}) > 1])
