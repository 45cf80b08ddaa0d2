//! Resamples of rows that are all in memory.

use evaluable_core::metrics::{Batch, Layout};
use evaluable_core::stats::{self, Draws};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::accumulator::ids;
use crate::arguments::{Arguments, Purpose, STREAM_NAMES, Stated, read_stated, unpack};
use crate::detach::{LONG, detached};
use crate::error::Result;
use crate::measure::Measure;
use crate::spreads::{self, Influences};
use crate::values::{self, Results};
use crate::{labels, layout};

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

/// The design of a bootstrap or a jackknife: how often each unit is in each resample.
#[pyclass(frozen, module = "evaluable._core")]
pub struct Design {
    seed: u64,
    strata: Vec<usize>,
    /// For a jackknife, the resample that leaves out each unit.
    marks: Option<Vec<u32>>,
    #[pyo3(get)]
    count: usize,
}

impl Design {
    fn draws(&self) -> Draws<'_> {
        let drawn = Draws::Multinomial { seed: self.seed, strata: &self.strata };
        self.marks.as_deref().map_or(drawn, Draws::Jackknife)
    }

    fn units(&self) -> usize {
        self.strata.iter().sum()
    }
}

#[pymethods]
impl Design {
    #[new]
    fn new(count: usize, strata: Vec<usize>, seed: u64, marks: Option<Vec<u32>>) -> Self {
        Self { seed, strata, marks, count }
    }

    fn counts<'py>(&self, py: Python<'py>, number: usize) -> Vector<'py, u8> {
        let mut counts = vec![0; self.units()];
        self.draws().fill(number, &mut counts);
        counts.into_pyarray(py)
    }
}

/// Validated rows with their built-in measures.
#[pyclass(frozen, module = "evaluable._core")]
pub struct Sample(stats::Sample, Layout);

#[pymethods]
impl Sample {
    /// Validates and keeps the rows. `data` are the arguments of an update, and `units` has each
    /// row's resampling unit.
    #[new]
    fn new<'py>(
        measures: Vec<PyRef<'_, Measure>>,
        data: &Bound<'py, PyTuple>,
        units: Option<Bound<'py, PyAny>>,
        stated: Stated<'py>,
    ) -> Result<Self> {
        let measures: Vec<_> = measures.iter().map(|measure| measure.0.clone()).collect();
        let (classes, layout) = read_stated(&stated)?;
        let purpose = Purpose {
            measures: &measures,
            classes: &classes,
            layout,
            is_whole: true,
            allows_one_hot: true,
        };
        let arguments =
            Arguments::of_one_call(&unpack(data)?, units.as_slice(), &STREAM_NAMES, &purpose)?;
        let batch = Batch { keys: arguments.keys().pop(), ..arguments.batch() };
        let sample = detached(data.py(), LONG, || stats::Sample::new(measures, classes, &batch))?;
        Ok(Self(sample, arguments.layout.unwrap_or(layout)))
    }

    /// The classes of the prediction columns, if they were declared or had to be inferred from the
    /// labels.
    #[getter]
    fn classes<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let declared = self.0.accumulator().declared().labels();
        declared.iter().map(|label| labels::to_python(py, label)).collect()
    }

    #[getter]
    fn layout(&self) -> layout::PythonLayout {
        layout::to_python(self.1)
    }

    #[getter]
    fn rows(&self) -> u64 {
        self.0.accumulator().rows()
    }

    fn result<'py>(&self, py: Python<'py>) -> Result<Results<'py>> {
        let accumulator = self.0.accumulator();
        Ok(values::results(py, &ids(accumulator), detached(py, LONG, || accumulator.result())?)?)
    }

    /// Returns the bootstrap values, by resample and then by measure.
    fn replicates<'py>(&self, py: Python<'py>, design: &Design) -> Result<Vector<'py, f64>> {
        let replicates = || self.0.replicates(design.draws(), design.units(), design.count);
        Ok(detached(py, LONG, replicates)?.into_pyarray(py))
    }

    /// Returns, for each slicing, both models' values by slice and the spreads of the differences.
    /// They are NaN for a slice of one class. See `stats::Sample::paired_aucs`.
    fn paired_aucs<'py>(
        &self,
        baseline: &Self,
        at: usize,
        cells: PyReadonlyArray1<'py, i64>,
        slicings: Vec<PyReadonlyArray1<'py, i64>>,
    ) -> Result<Option<Vec<[Vector<'py, f64>; 2]>>> {
        let py = cells.py();
        let cells = cells.as_slice().map_err(PyErr::from)?;
        let slicings = slicings.iter().map(|slices| Ok(slices.as_slice()?));
        let slicings: Vec<&[i64]> = slicings.collect::<PyResult<_>>()?;
        let found = detached(py, LONG, || self.0.paired_aucs(&baseline.0, at, cells, &slicings))?;
        let to_python = |slices: Vec<Option<stats::PairedAuc>>| {
            let values =
                slices.iter().flat_map(|it| it.as_ref().map_or([f64::NAN; 2], |it| it.values));
            let spreads = slices.iter().map(|slice| slice.as_ref().map(|it| it.spread));
            [values.collect::<Vec<_>>().into_pyarray(py), spreads::flattened(py, spreads)]
        };
        Ok(found.map(|slicings| slicings.into_iter().map(to_python).collect()))
    }

    fn have_closed_forms(&self) -> Result<Vec<bool>> {
        Ok(self.0.have_closed_forms()?)
    }

    /// Returns the result, and each unit's influence on each measure. Without `units`, each row is
    /// a unit.
    fn influences<'py>(
        &self,
        py: Python<'py>,
        units: Option<usize>,
    ) -> Result<(Results<'py>, Influences<'py>)> {
        let (results, found) = detached(py, LONG, || self.0.influences(units))?;
        let results = values::results(py, &ids(self.0.accumulator()), results)?;
        Ok((results, spreads::influences(py, found)))
    }
}
