//! Python's side of the iteration loop.

use evaluable_core::run::{self, Job, Stage};
use pyo3::intern;
use pyo3::prelude::*;

use crate::error::{Failure, Result, check_interrupt, noted};

/// The name of each stage, in the order of [`Stage::ALL`]. Those of callbacks are their keywords.
const STAGES: [&str; 7] = [
    "on_resample_begin",
    "split",
    "on_resample_before_train",
    "train",
    "on_resample_before_predict",
    "predict",
    "on_resample_end",
];

/// A function of the context, and before that of the callback at this position, if any.
type Call = (Py<PyAny>, Option<usize>);

/// An `evaluable.execution.work.Work`.
struct PythonJob {
    job: Py<PyAny>,
    /// The sequence of the iterations to run.
    numbers: Py<PyAny>,
    /// Takes each number with its outcome.
    deliver: Py<PyAny>,
    enter_worker: Py<PyAny>,
    calls: Vec<Vec<Call>>,
}

struct Iteration {
    number: Py<PyAny>,
    context: Py<PyAny>,
    callbacks: Vec<Py<PyAny>>,
}

impl Job for PythonJob {
    type Context = Iteration;
    type Error = Failure;

    fn on_worker(&self, work: &mut dyn FnMut()) -> Result<()> {
        // Attached once, so that Python's thread-local state lasts as long as the worker.
        Python::attach(|py| {
            self.enter_worker.call0(py)?;
            work();
            Ok(())
        })
    }

    fn waiting<T: Send>(&self, wait: impl FnOnce() -> T + Send) -> T {
        Python::attach(|py| py.detach(wait))
    }

    fn check_interrupt(&self) -> Result<()> {
        Python::attach(check_interrupt)
    }

    fn start(&self, at: usize) -> Result<Iteration> {
        Python::attach(|py| {
            let number = self.numbers.bind(py).get_item(at)?.unbind();
            let (context, callbacks) =
                self.job.call_method1(py, intern!(py, "start"), (&number,))?.extract(py)?;
            Ok(Iteration { number, context, callbacks })
        })
    }

    fn calls(&self, stage: Stage) -> usize {
        self.calls[stage as usize].len()
    }

    fn call(&self, iteration: &Iteration, stage: Stage, call: usize) -> Result<()> {
        let (function, owner) = &self.calls[stage as usize][call];
        let callback = owner.and_then(|at| iteration.callbacks.get(at));
        Python::attach(|py| {
            let called = match callback {
                Some(callback) => function.call1(py, (callback, &iteration.context)),
                None => function.call1(py, (&iteration.context,)),
            };
            called.map(drop).map_err(|error| {
                let id = callback.and_then(|callback| callback.getattr(py, "id").ok());
                let owner = id.map(|id| format!(" of the callback '{id}'")).unwrap_or_default();
                let place = self.job.call_method1(py, "describe", (&iteration.number,));
                let place = place.map_or("an iteration".into(), |place| place.to_string());
                noted(
                    py,
                    error,
                    format!("raised in {place}, at the stage {}{owner}", STAGES[stage as usize]),
                )
            })
        })
    }

    fn finish(&self, iteration: Iteration) -> Result<()> {
        Python::attach(|py| {
            let outcome = self.job.call_method1(
                py,
                intern!(py, "finish"),
                (iteration.context, iteration.callbacks),
            )?;
            Ok(self.deliver.call1(py, (iteration.number, outcome)).map(drop)?)
        })
    }
}

/// Runs the iterations `numbers` of `job` on `workers` threads.
#[pyfunction]
pub fn run_iterations(
    job: Bound<'_, PyAny>,
    numbers: Bound<'_, PyAny>,
    deliver: Py<PyAny>,
    workers: usize,
    enter_worker: Py<PyAny>,
) -> Result<()> {
    let calls = STAGES.iter().map(|stage| job.call_method1("calls", (stage,))?.extract());
    let (calls, count) = (calls.collect::<PyResult<_>>()?, numbers.len()?);
    let job =
        PythonJob { job: job.unbind(), numbers: numbers.unbind(), deliver, enter_worker, calls };
    run::iterate(&job, count, workers)
}
