//! The one-call form of the metrics.

use std::ffi::CString;

use evaluable_core::metrics::{self, Inputs, MetricResult};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arguments::{
    Arguments, Data, Names, Purpose, STREAM_NAMES, Stated, read_stated, unpack,
};
use crate::detach::detached;
use crate::error::{Result, UndefinedMetricWarning};
use crate::measure::{Measure, argument};
use crate::values::to_python;

fn score_batch(
    measure: metrics::Measure,
    data: &Data,
    names: &Names,
    stated: &Stated,
) -> Result<MetricResult> {
    let (classes, layout) = read_stated(stated)?;
    let purpose = Purpose {
        measures: std::slice::from_ref(&measure),
        classes: &classes,
        layout,
        is_whole: true,
        allows_one_hot: true,
    };
    let arguments = Arguments::of_one_call(data, &[], names, &purpose)?;
    let batch = arguments.batch();
    detached(data.0.py(), batch.cells(), || metrics::score(measure, classes, &batch))
}

/// Computes one metric on one batch. `data` is in the order of [`STREAM_NAMES`], and `parameters`
/// in the order of the declaration.
#[pyfunction]
pub fn score<'py>(
    name: &str,
    data: &Bound<'py, PyTuple>,
    stated: Stated<'py>,
    parameters: &Bound<'py, PyTuple>,
) -> Result<Bound<'py, PyAny>> {
    let py = data.py();
    let data = unpack(data)?;
    let mut measure = metrics::Measure::named(name)?;
    for (parameter, value) in measure.metric().options().zip(parameters) {
        let value = argument(parameter, &value)?;
        if value != parameter.default {
            measure = measure.with(parameter.name, value)?;
        }
    }
    let mut names = STREAM_NAMES;
    let inputs = measure.metric().inputs;
    match inputs {
        Inputs::Labels | Inputs::Values | Inputs::Truth => names[1] = "y_pred",
        Inputs::Probabilities => names[2] = "y_proba",
        Inputs::Scores | Inputs::Lists => names[4] = "y_score",
    }
    let predictions = data.1[..4].iter().flatten().count();
    let expected = if inputs == Inputs::Truth { 0 } else { 1 };
    if predictions != expected {
        return Err(
            PyTypeError::new_err(format!("{name}() takes exactly one kind of prediction")).into()
        );
    }
    let result = score_batch(measure, &data, &names, &stated)?;
    let skipped = result.skipped.filter(|&count| count > 0);
    let skipped =
        skipped.map(|count| format!("{name} leaves out the {count} queries with nothing relevant"));
    let undefined = result.undefined.map(|reason| format!("{name} is undefined: {reason}"));
    if let Some(message) = undefined.or(skipped) {
        let message = CString::new(message).map_err(PyErr::from)?;
        PyErr::warn(py, &py.get_type::<UndefinedMetricWarning>(), &message, 2)?;
    }
    Ok(to_python(py, result.value)?)
}

/// Returns the loss of each row of one batch.
#[pyfunction]
pub fn row_losses<'py>(
    measure: &Measure,
    data: &Bound<'py, PyTuple>,
    stated: Stated<'py>,
) -> Result<Bound<'py, PyAny>> {
    let result = score_batch(measure.0.clone().by_row()?, &unpack(data)?, &STREAM_NAMES, &stated)?;
    Ok(to_python(data.py(), result.value)?)
}
