//! The values of metrics as Python objects.

use std::collections::BTreeMap;

use evaluable_core::metrics::{Outcome, Value};
use numpy::{IntoPyArray, PyArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple};

use crate::labels;

/// The values by id, and the reasons for those that are undefined.
pub type Results<'py> = (Bound<'py, PyDict>, Bound<'py, PyDict>);

pub fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    match value {
        Value::None => py.None().into_bound_py_any(py),
        Value::Scalar(value) => value.into_bound_py_any(py),
        Value::Tuple(values) => {
            let values = values.into_iter().map(|value| to_python(py, value));
            Ok(PyTuple::new(py, values.collect::<PyResult<Vec<_>>>()?)?.into_any())
        }
        Value::Record(entries) => {
            let record = PyDict::new(py);
            for (key, value) in entries {
                record.set_item(labels::to_python(py, &key)?, to_python(py, value)?)?;
            }
            Ok(record.into_any())
        }
        Value::Report(lines) => {
            static REPORT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
            REPORT
                .import(py, "evaluable.metrics.report", "report_of")?
                .call1((to_python(py, Value::Record(lines))?,))
        }
        Value::Array { values, shape, whole: false } if shape.len() == 1 => {
            Ok(values.into_pyarray(py).into_any())
        }
        Value::Array { values, shape, whole: false } => {
            Ok(values.into_pyarray(py).reshape(shape)?.into_any())
        }
        Value::Array { values, shape, whole: true } => {
            let counts: Vec<i64> = values.into_iter().map(|count| count as i64).collect();
            Ok(counts.into_pyarray(py).reshape(shape)?.into_any())
        }
    }
}

pub fn results<'py>(
    py: Python<'py>,
    ids: &[String],
    outcomes: Vec<Outcome>,
) -> PyResult<Results<'py>> {
    let (values, reasons) = (PyDict::new(py), PyDict::new(py));
    for (id, outcome) in ids.iter().zip(outcomes) {
        values.set_item(id, to_python(py, outcome.value)?)?;
        if let Some(bound) = outcome.error_bound {
            values.set_item(format!("{id}_error_bound"), bound)?;
        }
        if let Some(skipped) = outcome.skipped {
            values.set_item(format!("{id}_skipped"), skipped)?;
        }
        if let Some(reason) = outcome.undefined {
            reasons.set_item(id, reason)?;
        }
    }
    Ok((values, reasons))
}

/// As [`results`], with an array or a list of the slices' values, and their positions by reason.
pub fn columns<'py>(
    py: Python<'py>,
    ids: &[String],
    columns: Vec<Vec<Outcome>>,
) -> PyResult<Results<'py>> {
    let (values, reasons) = (PyDict::new(py), PyDict::new(py));
    for (id, outcomes) in ids.iter().zip(columns) {
        let mut undefined = BTreeMap::<&str, Vec<usize>>::new();
        for (at, outcome) in outcomes.iter().enumerate() {
            outcome
                .undefined
                .iter()
                .for_each(|reason| undefined.entry(reason).or_default().push(at));
        }
        if !undefined.is_empty() {
            reasons.set_item(id, undefined)?;
        }
        let bounds: Option<Vec<f64>> = outcomes.iter().map(|outcome| outcome.error_bound).collect();
        let skipped: Option<Vec<u64>> = outcomes.iter().map(|outcome| outcome.skipped).collect();
        match outcomes.iter().map(|outcome| outcome.value.number()).collect::<Option<Vec<f64>>>() {
            Some(numbers) => values.set_item(id, numbers.into_pyarray(py))?,
            None => {
                let objects = outcomes.into_iter().map(|outcome| to_python(py, outcome.value));
                values.set_item(id, objects.collect::<PyResult<Vec<_>>>()?)?;
            }
        }
        if let Some(bounds) = bounds.filter(|bounds| !bounds.is_empty()) {
            values.set_item(format!("{id}_error_bound"), bounds.into_pyarray(py))?;
        }
        if let Some(skipped) = skipped.filter(|skipped| !skipped.is_empty()) {
            values.set_item(format!("{id}_skipped"), skipped.into_pyarray(py))?;
        }
    }
    Ok((values, reasons))
}
