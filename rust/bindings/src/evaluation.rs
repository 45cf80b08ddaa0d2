//! Python's side of the batch loop.

use evaluable_core::run::{self, Evaluation, HookPoint};
use pyo3::exceptions::{PyRuntimeError, PyStopIteration};
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::accumulator::Accumulator;
use crate::error::{Failure, Result, check_interrupt, noted};
use crate::hooks::{Feed, Hooks};

type Object<'py> = Bound<'py, PyAny>;

/// Where the model's output for each batch goes.
#[derive(FromPyObject)]
enum Sink<'py> {
    /// An accumulator, and the path of keys into the output for each of its arguments after the
    /// truth.
    Direct(Bound<'py, Accumulator>, [Option<Vec<Object<'py>>>; 6]),
    /// A function of the features, the labels and the output.
    Python(Object<'py>),
}

struct Loop<'py> {
    batches: Bound<'py, PyIterator>,
    model: Object<'py>,
    prepare: Object<'py>,
    hooks: Hooks<'py>,
    report: Object<'py>,
    sink: Option<Sink<'py>>,
    feed: Feed<'py>,
    step: u64,
}

impl<'py> Loop<'py> {
    fn add(
        &mut self,
        (features, labels): &(Object<'py>, Object<'py>),
        output: &Object<'py>,
    ) -> PyResult<()> {
        let sink = match &mut self.sink {
            Some(sink) => sink,
            unprepared => {
                unprepared.insert(self.prepare.call1((features, labels, output))?.extract()?)
            }
        };
        match sink {
            Sink::Python(update) => update.call1((features, labels, output)).map(drop),
            Sink::Direct(accumulator, paths) => {
                let mut given = [const { None }; 6];
                for (value, path) in given.iter_mut().zip(paths) {
                    let follow = |path: &Vec<Object<'py>>| {
                        path.iter().try_fold(output.clone(), |part, key| part.get_item(key))
                    };
                    *value = path.as_ref().map(follow).transpose()?;
                }
                Ok(accumulator.get().add(labels, given.each_ref().map(Option::as_ref), &[], &[])?)
            }
        }
    }

    /// Adds a note with the batch number. A `StopIteration` from anything but the input becomes a
    /// `RuntimeError`, since it would look like the end of the data.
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
        let Some(batch) = self.batches.next().transpose()? else { return Ok(None) };
        Ok(self.hooks.call_feed_fn(&mut self.feed)?.then(|| batch.extract()).transpose()?)
    }

    fn predict(&mut self, (features, labels): &Self::Batch) -> Result<Object<'py>> {
        let output = self.model.call((features,), self.feed.take().as_ref());
        let output = output.map_err(|error| self.explain(error, "predicting"))?;
        self.hooks.show(features, labels, &output, self.step)?;
        Ok(output)
    }

    fn accumulate(&mut self, batch: &Self::Batch, output: &Object<'py>) -> Result<()> {
        self.add(batch, output).map_err(|error| self.explain(error, "scoring"))?;
        self.step += 1;
        Ok(())
    }

    fn notify(&mut self, point: HookPoint) -> Result<bool> {
        Ok(self.hooks.notify(point, &mut self.feed)?)
    }

    fn report(&mut self, done: u64) -> Result<f64> {
        Ok(self.report.call1((done,))?.extract()?)
    }
}

/// Scores `model` on `(features, labels)` batches, and returns how many it scored.
/// `prepare(features, labels, output)` is called for the first batch and returns the [`Sink`].
#[pyfunction]
pub fn run_batches<'py>(
    batches: Bound<'py, PyIterator>,
    model: Object<'py>,
    prepare: Object<'py>,
    hooks: Hooks<'py>,
    steps: Option<u64>,
    report: Object<'py>,
    quiet: f64,
) -> Result<u64> {
    let mut state =
        Loop { batches, model, prepare, hooks, report, sink: None, feed: None, step: 0 };
    run::evaluate(&mut state, steps, quiet)
}
