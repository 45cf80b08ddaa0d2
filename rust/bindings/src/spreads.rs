//! Spreads and influences, as Python takes them.

use evaluable_core::stats::{Influence, Spread};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::detach::detached;
use crate::error::Result;

pub type Vector<'py> = Bound<'py, PyArray1<f64>>;
/// The fields of `evaluable.inference.influence.Influence`.
pub type Influences<'py> = Vec<Option<(Vector<'py>, bool, f64, f64, u8, f64, f64)>>;

/// Returns the fields of `evaluable.metrics.closed_form.Spread` for each spread in turn. `None`
/// becomes all NaN.
pub fn flattened<'py>(
    py: Python<'py>,
    spreads: impl Iterator<Item = Option<Spread>>,
) -> Vector<'py> {
    let fields = |spread: Spread| {
        let Spread { variance, freedom, units, is_grouped, step, rarest, family, unevenness, bias } =
            spread;
        [
            variance,
            freedom,
            units,
            u8::from(is_grouped).into(),
            step,
            rarest,
            (family as u8).into(),
            unevenness,
            bias,
        ]
    };
    spreads
        .flat_map(|spread| spread.map_or([f64::NAN; 9], fields))
        .collect::<Vec<_>>()
        .into_pyarray(py)
}

pub fn influences(py: Python<'_>, all: Vec<Option<Influence>>) -> Influences<'_> {
    let fields = |Influence { values, is_grouped, step, rarest, family, unevenness, bias }| {
        (values.into_pyarray(py), is_grouped, step, rarest, family as u8, unevenness, bias)
    };
    all.into_iter().map(|influence| influence.map(fields)).collect()
}

/// Returns the variance and the degrees of freedom of some influences.
#[pyfunction]
pub fn variance_and_freedom(py: Python<'_>, values: PyReadonlyArray1<f64>) -> Result<[f64; 2]> {
    let values = values.as_slice().map_err(PyErr::from)?;
    detached(py, values.len(), || Ok(Spread::of_influences(values)))
}
