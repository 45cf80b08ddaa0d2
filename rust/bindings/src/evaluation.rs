//! Python's side of the batch loop.

use evaluable_core::run::{self, Evaluation};
use numpy::PyUntypedArray;
use pyo3::exceptions::{PyRuntimeError, PyStopIteration};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyMapping, PyString};

use crate::accumulator::Accumulator;
use crate::arguments::STREAM_NAMES;
use crate::error::{Failure, Result, check_interrupt, noted};

type Object<'py> = Bound<'py, PyAny>;

struct Loop<'py> {
    batches: Bound<'py, PyIterator>,
    model: Object<'py>,
    prepare: Object<'py>,
    keys: [Bound<'py, PyString>; 6],
    /// What `prepare` returned for the first batch.
    prepared: Option<(Option<Object<'py>>, usize)>,
    step: u64,
}

impl<'py> Loop<'py> {
    fn add(&mut self, labels: &Object<'py>, output: &Object<'py>) -> PyResult<()> {
        let (accumulator, bare) = match &mut self.prepared {
            Some(prepared) => prepared,
            unprepared => unprepared.insert(self.prepare.call1((labels, output))?.extract()?),
        };
        let Some(accumulator) = accumulator else { return Ok(()) };
        let mut given = [const { None }; 6];
        if output.is_exact_instance_of::<PyUntypedArray>() || output.cast::<PyMapping>().is_err() {
            given[*bare % 4] = Some(output.clone());
        } else {
            for (value, key) in given.iter_mut().zip(&self.keys) {
                *value = Some(output.call_method1(intern!(output.py(), "get"), (key,))?)
                    .filter(|value| !value.is_none());
            }
        }
        match accumulator.cast::<Accumulator>() {
            Ok(native) => Ok(native.get().add(labels, given.each_ref().map(Option::as_ref))?),
            Err(_) => {
                let [response, prob, logits, score, weights, query] = given;
                accumulator.call1((labels, response, prob, logits, score, weights, query)).map(drop)
            }
        }
    }

    /// A `StopIteration` from anything but the input would look like the end of the data.
    fn explain(&self, error: PyErr, doing: &str) -> Failure {
        let py = self.model.py();
        let error = if error.is_instance_of::<PyStopIteration>(py) {
            let wrapped = PyRuntimeError::new_err("only the input may raise StopIteration");
            wrapped.set_cause(py, Some(error));
            wrapped
        } else {
            error
        };
        noted(py, error, format!("raised while {doing} batch {}", self.step))
    }
}

impl<'py> Evaluation for Loop<'py> {
    type Batch = (Object<'py>, Object<'py>);
    type Output = Object<'py>;
    type Error = Failure;

    fn next_batch(&mut self) -> Result<Option<Self::Batch>> {
        check_interrupt(self.model.py())?;
        Ok(self.batches.next().map(|batch| batch?.extract()).transpose()?)
    }

    fn predict(&mut self, (features, _): &Self::Batch) -> Result<Object<'py>> {
        self.model.call1((features,)).map_err(|error| self.explain(error, "predicting"))
    }

    fn accumulate(&mut self, (_, labels): &Self::Batch, output: &Object<'py>) -> Result<()> {
        self.add(labels, output).map_err(|error| self.explain(error, "scoring"))?;
        self.step += 1;
        Ok(())
    }
}

/// Scores `model` on `(features, labels)` batches. For the first one, `prepare(labels, output)`
/// returns an accumulator or its `update`, if any, and the position in `Kind::ALL`
/// of an output that is not a dict.
#[pyfunction]
pub fn run_batches<'py>(
    batches: Bound<'py, PyIterator>,
    model: Object<'py>,
    prepare: Object<'py>,
    steps: Option<u64>,
) -> Result<u64> {
    let keys = std::array::from_fn(|at| PyString::intern(model.py(), STREAM_NAMES[at + 1]));
    run::evaluate(&mut Loop { batches, model, prepare, keys, prepared: None, step: 0 }, steps)
}
