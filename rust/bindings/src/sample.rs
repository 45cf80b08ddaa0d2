//! Resamples of rows that are all in memory.

use evaluable_core::metrics::Batch;
use evaluable_core::stats::{self, Draws};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::accumulator::ids;
use crate::arguments::{Arguments, Purpose, STREAM_NAMES, Stated, read_stated, unpack};
use crate::detach::{LONG, detached};
use crate::error::Result;
use crate::measure::Measure;
use crate::values::{self, Results};

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

/// How often each unit is in each resample.
#[pyclass(frozen, module = "evaluable._core")]
pub struct Design {
    seed: u64,
    strata: Vec<usize>,
    /// For a jackknife.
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
pub struct Sample(stats::Sample);

#[pymethods]
impl Sample {
    /// `data` are the arguments of an update, and `units` number what each row is drawn with.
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
        Ok(Self(detached(data.py(), LONG, || stats::Sample::new(measures, classes, &batch))?))
    }

    fn result<'py>(&self, py: Python<'py>) -> Result<Results<'py>> {
        let accumulator = self.0.accumulator();
        Ok(values::results(py, &ids(accumulator), detached(py, LONG, || accumulator.result())?)?)
    }

    /// By resample, and then by measure.
    fn replicates<'py>(&self, py: Python<'py>, design: &Design) -> Result<Vector<'py, f64>> {
        let sizes = [design.units(), design.count];
        Ok(detached(py, LONG, || self.0.replicates(design.draws(), sizes))?.into_pyarray(py))
    }

    /// Each row's class, what it beats, and its weight; see the core.
    fn placements<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyTuple>> {
        let (is_positive, columns) = detached(py, LONG, || self.0.placements())?;
        let [beaten, weights] = columns.map(|column| column.into_pyarray(py));
        Ok((is_positive.into_pyarray(py), beaten, weights).into_pyobject(py)?)
    }
}
