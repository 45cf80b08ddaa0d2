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

/// An `evaluable.resampling.job.Job`.
struct PythonJob {
    job: Py<PyAny>,
    calls: Vec<Vec<Call>>,
}

struct Iteration {
    number: usize,
    context: Py<PyAny>,
    callbacks: Vec<Py<PyAny>>,
}

impl Job for PythonJob {
    type Context = Iteration;
    type Outcome = Py<PyAny>;
    type Error = Failure;

    fn on_worker(&self, work: &mut dyn FnMut()) -> Result<()> {
        // Attached once, so that Python's thread-local state lasts as long as the worker.
        Python::attach(|py| {
            self.job.call_method0(py, intern!(py, "enter_worker"))?;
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

    fn start(&self, number: usize) -> Result<Iteration> {
        Python::attach(|py| {
            let (context, callbacks) =
                self.job.call_method1(py, intern!(py, "start"), (number,))?.extract(py)?;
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
                let (number, stage) = (iteration.number, STAGES[stage as usize]);
                noted(
                    py,
                    error,
                    format!("raised in iteration {number}, at the stage {stage}{owner}"),
                )
            })
        })
    }

    fn finish(&self, iteration: Iteration) -> Result<Py<PyAny>> {
        Python::attach(|py| {
            Ok(self.job.call_method1(
                py,
                intern!(py, "finish"),
                (iteration.context, iteration.callbacks),
            )?)
        })
    }
}

/// Runs `count` iterations of `job` on `workers` threads, and returns what each left.
#[pyfunction]
pub fn run_iterations(
    job: Bound<'_, PyAny>,
    count: usize,
    workers: usize,
) -> Result<Vec<Py<PyAny>>> {
    let calls = STAGES.iter().map(|stage| job.call_method1("calls", (stage,))?.extract());
    let calls = calls.collect::<PyResult<_>>()?;
    run::iterate(&PythonJob { job: job.unbind(), calls }, count, workers)
}
