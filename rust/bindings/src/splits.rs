//! Splits as index arrays.

use evaluable_core::split::{self, Roles, Scheme, Side, Windows};
use evaluable_core::{Error, memory};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::detach::detached;
use crate::error::{Failure, Result};

/// Returns the contiguous values of an optional array.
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
    /// Creates the splits of the resampling `key` with its `params`. `roles` are the strata, the
    /// groups, and the fold labels or times.
    #[new]
    fn new(
        key: &str,
        params: &Bound<'_, PyDict>,
        rows: usize,
        seed: u64,
        roles: [Option<PyReadonlyArray1<'_, i64>>; 3],
    ) -> Result<Self> {
        let given =
            |name: &str| params.get_item(name).map(|value| value.filter(|value| !value.is_none()));
        let count = |name: &str| given(name)?.map(|value| value.extract::<usize>()).transpose();
        let folds = count("folds")?.unwrap_or(0);
        let repeats = count("repeats")?.or(count("repeats_out")?).unwrap_or(1);
        let ratio = given("ratio")?.map_or(Ok(f64::NAN), |value| value.extract())?;
        let scheme = match key {
            "cv" | "repeated_cv" => Scheme::Folds(folds),
            "holdout" | "subsampling" => Scheme::Holdout(ratio),
            "bootstrap" => Scheme::Bootstrap(ratio),
            "ncv" => Scheme::Nested(folds),
            "paired_subsampling" => Scheme::Paired(count("repeats_in")?.unwrap_or(0), ratio),
            "loo" => Scheme::LeaveOneOut,
            "insample" => Scheme::InSample,
            "custom_cv" => Scheme::Labelled,
            "time_series" => Scheme::TimeSeries(Windows {
                folds,
                test_size: count("test_size")?,
                gap: count("gap")?.unwrap_or(0),
                window: count("window")?,
            }),
            _ => return Err(Error::Split(format!("there is no resampling '{key}'")).into()),
        };
        let roles = Roles {
            strata: values(&roles[0])?,
            groups: values(&roles[1])?,
            keys: values(&roles[2])?,
        };
        let splits =
            detached(params.py(), rows, || split::Splits::new(scheme, repeats, rows, seed, roles))?;
        Ok(Self { splits, rows })
    }

    #[getter]
    fn iterations(&self) -> usize {
        self.splits.iterations()
    }

    fn positions<'py>(
        &self,
        py: Python<'py>,
        iteration: usize,
        test: bool,
    ) -> Result<Bound<'py, PyArray1<i64>>> {
        let side = if test { Side::Test } else { Side::Train };
        memory::require(32 * self.rows)?;
        Ok(detached(py, self.rows, || self.splits.positions(iteration, side))?.into_pyarray(py))
    }
}

type Positions<'py> = PyReadonlyArray1<'py, i64>;

/// Returns a copy of each set, or `None` for a set with a position outside the rows.
#[pyfunction]
pub fn copied_sets<'py>(
    py: Python<'py>,
    sets: Vec<Positions<'py>>,
    rows: usize,
) -> PyResult<Vec<Option<Bound<'py, PyArray1<i64>>>>> {
    let sets = sets.iter().map(|set| Ok(set.as_slice()?)).collect::<PyResult<Vec<_>>>()?;
    memory::require(sets.iter().map(|set| 8 * set.len()).sum()).map_err(Failure::from)?;
    let copies = detached(py, rows, || Ok(split::copied_sets(&sets, rows)))?;
    Ok(copies.into_iter().map(|copy| copy.map(|copy| copy.into_pyarray(py))).collect())
}

/// Returns the index of the first (training, test) pair that has a row on both sides.
#[pyfunction]
pub fn first_overlap(
    py: Python<'_>,
    pairs: Vec<(Positions<'_>, Positions<'_>)>,
    rows: usize,
) -> PyResult<Option<usize>> {
    let pairs = pairs.iter().map(|(train, test)| Ok((train.as_slice()?, test.as_slice()?)));
    let pairs = pairs.collect::<PyResult<Vec<_>>>()?;
    Ok(detached(py, rows, || Ok(split::first_overlap(&pairs, rows)))?)
}
