//! Resamples of rows that are all in memory.

use evaluable_core::metrics::{Batch, Layout};
use evaluable_core::stats::{self, Draws};
use numpy::{IntoPyArray, PyArray1};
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
