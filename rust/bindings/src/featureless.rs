//! The featureless learners, which train and predict without the GIL.

use evaluable_core::featureless::{self, Training};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::error::Result;
use crate::splits::values;

type Vector<'py, T> = PyReadonlyArray1<'py, T>;

fn training<'a, T: numpy::Element>(
    target: &'a Vector<T>,
    weights: &'a Option<Vector<f64>>,
    rows: &'a Vector<i64>,
) -> PyResult<Training<'a, T>> {
    Ok(Training { target: target.as_slice()?, weights: values(weights)?, rows: rows.as_slice()? })
}

/// Returns the weighted share of each class among `rows`.
#[pyfunction]
pub fn class_shares<'py>(
    py: Python<'py>,
    target: Vector<i64>,
    weights: Option<Vector<f64>>,
    rows: Vector<i64>,
    classes: usize,
) -> Result<Bound<'py, PyArray1<f64>>> {
    let training = training(&target, &weights, &rows)?;
    Ok(py.detach(|| featureless::class_shares(&training, classes))?.into_pyarray(py))
}

/// Returns the weighted mean of the target over `rows`, or the median if `robust`.
#[pyfunction]
pub fn center(
    py: Python<'_>,
    target: Vector<f64>,
    weights: Option<Vector<f64>>,
    rows: Vector<i64>,
    robust: bool,
) -> Result<f64> {
    let training = training(&target, &weights, &rows)?;
    Ok(py.detach(|| {
        if robust { featureless::median(&training) } else { featureless::mean(&training) }
    })?)
}

/// Draws `count` classes with the probabilities `shares`, starting at draw number `first`.
#[pyfunction]
pub fn draw_classes<'py>(
    py: Python<'py>,
    shares: Vector<f64>,
    first: u64,
    count: u64,
    seed: u64,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let shares = shares.as_slice()?;
    Ok(py.detach(|| featureless::draw_classes(shares, first..first + count, seed)).into_pyarray(py))
}
