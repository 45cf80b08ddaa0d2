//! Splits as index arrays.

use evaluable_core::split::{self, Scheme, Side};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::detached;
use crate::error::Result;

/// The contiguous values of an array that may be absent.
pub fn values<'a, T: numpy::Element>(
    array: &'a Option<PyReadonlyArray1<'_, T>>,
) -> PyResult<Option<&'a [T]>> {
    Ok(array.as_ref().map(PyReadonlyArray1::as_slice).transpose()?)
}

/// Every iteration of a resampling, in positions from 0.
#[pyclass(frozen, module = "evaluable._core")]
pub struct Splits {
    splits: split::Splits,
    rows: usize,
}

#[pymethods]
impl Splits {
    /// `scheme` is a whole number of folds, or the share of the rows that a holdout trains on.
    #[new]
    fn new(
        py: Python<'_>,
        scheme: &Bound<'_, PyAny>,
        repeats: usize,
        rows: usize,
        seed: u64,
        strata: Option<PyReadonlyArray1<'_, i64>>,
        groups: Option<PyReadonlyArray1<'_, i64>>,
    ) -> Result<Self> {
        let scheme = scheme
            .extract()
            .map(Scheme::Folds)
            .or_else(|_| scheme.extract().map(Scheme::Holdout))?;
        let (strata, groups) = (values(&strata)?, values(&groups)?);
        let splits =
            detached(py, rows, || split::Splits::new(scheme, repeats, rows, seed, strata, groups))?;
        Ok(Self { splits, rows })
    }

    fn positions<'py>(
        &self,
        py: Python<'py>,
        iteration: usize,
        test: bool,
    ) -> Result<Bound<'py, PyArray1<i64>>> {
        let side = if test { Side::Test } else { Side::Train };
        let positions = detached(py, self.rows, || {
            self.splits.get(iteration).map(|split| split.positions(side))
        })?;
        Ok(positions.into_pyarray(py))
    }
}
