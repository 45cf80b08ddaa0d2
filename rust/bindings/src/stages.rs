//! Python's side of one iteration.

use evaluable_core::run::{self, Stage, Step};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::error::{Failure, Result, check_interrupt, noted};

type Object<'py> = Bound<'py, PyAny>;

struct Iteration<'py> {
    /// An object with the methods `split`, `train`, `predict` and `describe`.
    steps: Object<'py>,
    context: Object<'py>,
    /// Objects that each have an `id`, and a dict `stages` of functions by name.
    callbacks: Vec<Object<'py>>,
}

impl Iteration<'_> {
    /// Adds a note to the error that says where in the run it was raised.
    fn located(&self, error: PyErr, stage: &str) -> Failure {
        let described = self.steps.getattr("describe").and_then(|describe| describe.call0());
        let place = described.map_or("an iteration".into(), |place| place.to_string());
        noted(self.steps.py(), error, format!("raised in {place}, at the stage {stage}"))
    }
}

impl run::Iteration for Iteration<'_> {
    type Error = Failure;

    fn callbacks(&self) -> usize {
        self.callbacks.len()
    }

    fn call_back(&self, stage: Stage, callback: usize) -> Result<()> {
        let py = self.steps.py();
        let name: &Bound<'_, PyString> = match stage {
            Stage::Begin => intern!(py, "on_resample_begin"),
            Stage::BeforeTrain => intern!(py, "on_resample_before_train"),
            Stage::BeforePredict => intern!(py, "on_resample_before_predict"),
            Stage::End => intern!(py, "on_resample_end"),
        };
        let callback = &self.callbacks[callback];
        let stages = callback.getattr(intern!(py, "stages"))?;
        let stages = stages.cast::<PyDict>().map_err(PyErr::from)?;
        let Some(function) = stages.get_item(name)? else { return Ok(()) };
        function.call1((callback, &self.context)).map(drop).map_err(|error| {
            let id = callback.getattr("id").map_or(String::new(), |id| id.to_string());
            self.located(error, &format!("{name} of the callback '{id}'"))
        })
    }

    fn step(&self, step: Step) -> Result<()> {
        let py = self.steps.py();
        let name = match step {
            Step::Split => intern!(py, "split"),
            Step::Train => intern!(py, "train"),
            Step::Predict => intern!(py, "predict"),
        };
        let called = self.steps.getattr(name)?.call0();
        called.map(drop).map_err(|error| self.located(error, &name.to_string()))
    }

    fn check_interrupt(&self) -> Result<()> {
        check_interrupt(self.steps.py())
    }
}

/// Runs one iteration: the methods of `steps`, and between them the four stages of the callbacks.
#[pyfunction]
pub fn run_stages<'py>(
    steps: Object<'py>,
    context: Object<'py>,
    callbacks: Vec<Object<'py>>,
) -> Result<()> {
    run::run_stages(&Iteration { steps, context, callbacks })
}
