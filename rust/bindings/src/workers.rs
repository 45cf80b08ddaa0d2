//! Maps a Python function over items, on the core's worker threads.

use evaluable_core::run::{self, Job};
use pyo3::prelude::*;

use crate::error::{Failure, Result, check_interrupt};

struct PythonJob {
    function: Py<PyAny>,
    items: Py<PyAny>,
    deliver: Py<PyAny>,
    enter_worker: Py<PyAny>,
}

impl Job for PythonJob {
    type Error = Failure;

    fn on_worker(&self, work: &mut dyn FnMut()) -> Result<()> {
        // Attached once, so that Python's thread-local state lasts as long as the worker.
        Python::attach(|py| {
            self.enter_worker.bind(py).call0()?;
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

    fn run(&self, position: usize) -> Result<()> {
        Python::attach(|py| {
            let item = self.items.bind(py).get_item(position)?;
            let result = self.function.bind(py).call1((item,))?;
            Ok(self.deliver.bind(py).call1((position, result)).map(drop)?)
        })
    }
}

/// Calls `deliver(position, function(item))` for each item, on `workers` threads. Each new thread
/// first calls `enter_worker`.
#[pyfunction]
pub fn map_items(
    function: Py<PyAny>,
    items: Bound<'_, PyAny>,
    deliver: Py<PyAny>,
    workers: usize,
    enter_worker: Py<PyAny>,
) -> Result<()> {
    let count = items.len()?;
    let job = PythonJob { function, items: items.unbind(), deliver, enter_worker };
    run::map_items(&job, count, workers)
}
