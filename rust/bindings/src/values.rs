//! The values of metrics as Python objects.

use std::collections::BTreeMap;

use evaluable_core::metrics::{MetricResult, Value};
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

/// Converts the results of the measures `ids`. Error bounds and counts of skipped queries get their
/// own keys.
pub fn results<'py>(
    py: Python<'py>,
    ids: &[String],
    results: Vec<MetricResult>,
) -> PyResult<Results<'py>> {
    let (values, reasons) = (PyDict::new(py), PyDict::new(py));
    for (id, result) in ids.iter().zip(results) {
        values.set_item(id, to_python(py, result.value)?)?;
        if let Some(bound) = result.error_bound {
            values.set_item(format!("{id}_error_bound"), bound)?;
        }
        if let Some(skipped) = result.skipped {
            values.set_item(format!("{id}_skipped"), skipped)?;
        }
        if let Some(reason) = result.undefined {
            reasons.set_item(id, reason)?;
        }
    }
    Ok((values, reasons))
}

/// Converts the results of all slices. Each value becomes an array or a list with an entry for each
/// slice, and each reason maps to the positions of its slices.
pub fn columns<'py>(
    py: Python<'py>,
    ids: &[String],
    columns: Vec<Vec<MetricResult>>,
) -> PyResult<Results<'py>> {
    let (values, reasons) = (PyDict::new(py), PyDict::new(py));
    for (id, results) in ids.iter().zip(columns) {
        let mut undefined = BTreeMap::<&str, Vec<usize>>::new();
        for (at, result) in results.iter().enumerate() {
            if let Some(reason) = &result.undefined {
                undefined.entry(reason).or_default().push(at);
            }
        }
        if !undefined.is_empty() {
            reasons.set_item(id, undefined)?;
        }
        let bounds: Option<Vec<f64>> = results.iter().map(|result| result.error_bound).collect();
        let skipped: Option<Vec<u64>> = results.iter().map(|result| result.skipped).collect();
        match results.iter().map(|result| result.value.number()).collect::<Option<Vec<f64>>>() {
            Some(numbers) => values.set_item(id, numbers.into_pyarray(py))?,
            None => {
                let objects = results.into_iter().map(|result| to_python(py, result.value));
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
