"""Resamples and slices of every metric equal that metric on the same rows, taken out by hand."""

import numpy as np
import pytest

import evaluable as ev
from evaluable import _core
from evaluable.inference.samples import Sample, read_units
from laws import FORMS, ROWS, difference, filled, groups_for, sample, take, weighted

pytestmark = pytest.mark.filterwarnings("ignore::evaluable.UndefinedMetricWarning")
every_form = pytest.mark.parametrize("form", FORMS)


def numbers_among(measures, data):
    values = filled(measures, data).result()
    return [m for m in measures if isinstance(values[m.id], float) and "max_error" not in m.params]


def with_all_classes(measures, data):
    """So that rows which lack a class are scored as part of the whole is."""
    classes = filled(measures, data).classes
    return classes if classes and None not in classes else None


def scored(measures, classes, data):
    stream = ev.Accumulator(measures, classes)
    stream.update(**data)
    return stream.result()


def assert_same(got, want, tolerance=1e-11):
    faults = [
        f"{id}: {fault}" for id in want if (fault := difference(got[id], want[id], tolerance))
    ]
    assert not faults, faults[:6]


@every_form
@pytest.mark.parametrize("rows", [ROWS, 2500])
def test_a_resample_equals_its_rows_weighted_by_their_counts(form, rows):
    for data in (sample(form, rows), weighted(sample(form, rows))):
        for group in groups_for(form):
            if not (measures := numbers_among(group, data)):
                continue
            given, classes = dict(data), with_all_classes(measures, data)
            truth, own = given.pop("y_true"), given.get("sample_weight")
            units = read_units(truth, own, given.get("query"), None, False)
            design = units.resamples(9 if rows == ROWS else 1, 5)
            found = Sample(measures, truth, given, units.of_rows, classes, None).replicates(design)
            for number in {0, design.count - 1}:
                counts = design.counts(number)[units.of_rows] * (1.0 if own is None else own)
                want = scored(measures, classes, data | {"sample_weight": counts})
                got = dict(zip([m.id for m in measures], found[number], strict=True))
                assert_same(got, {id: want[id] for id in got})


@every_form
def test_a_slice_equals_its_rows_alone_however_it_was_batched_merged_and_stored(form):
    for data in (sample(form), weighted(sample(form))):
        by = (data["query"] if "query" in data else np.arange(ROWS) // 5) % 2 * 10**12
        for measures in groups_for(form):
            classes = with_all_classes(measures, data)
            streams = [ev.Accumulator(measures, classes) for _ in range(2)]
            for at, rows in enumerate(np.split(np.arange(ROWS), [3, 70, 135])):
                streams[at % 2].update(**take(data, rows), by=by[rows])
            streams[0].merge(ev.Accumulator.from_bytes(streams[1].to_bytes()))
            table = streams[0].slices()
            assert_same(streams[0].result(), scored(measures, classes, data))
            assert table.index.tolist() == [0, 10**12]
            for key in table.index:
                got = {id: table[id][key] for id in table}
                assert_same(got, scored(measures, classes, take(data, by == key)))


@every_form
def test_a_streams_intervals_do_not_depend_on_batches_or_on_being_stored(form):
    data = weighted(sample(form))
    for group in groups_for(form):
        by_cells = data["y_true"].ndim > 1 and group[0].name in ("mean_iou", "perplexity")
        if not by_cells and (measures := numbers_among(group, data)):
            whole, parts = (ev.Accumulator(measures, n_resamples=3, seed=1) for _ in range(2))
            whole.update(**data)
            for rows in np.split(np.arange(ROWS), [3, 70]):
                parts.update(**take(data, rows))
                parts = ev.Accumulator.from_bytes(parts.to_bytes())
            assert not difference(parts.ci().to_numpy(), whole.ci().to_numpy(), 1e-11)


def test_resamples_have_the_same_bits_for_every_vector_width():
    data, found = sample("two classes, prob", 3000), []
    try:
        for bits in (0, 256, 512):
            _core.limit_vector_width(bits)
            found.append(
                ev.bootstrap(["roc_auc", "log_loss", "f1"], **data, n_resamples=20, seed=1)
            )
    finally:
        _core.limit_vector_width(512)
    assert found[0].equals(found[1])
    assert found[0].equals(found[2])
