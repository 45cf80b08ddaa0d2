//! Runs work of the core without the GIL, and ends it early on Ctrl-C.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use evaluable_core::{Error, interrupt, run};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::error::{Failure, Result, check_interrupt};

/// Passed as the size of work whose duration cannot be told from its size, so that the GIL is
/// released.
pub const LONG: usize = usize::MAX;
/// Work on fewer values keeps the GIL. The core never waits for its pool at such sizes.
const SHORT: usize = 4096;

thread_local! {
    /// The exception that a signal handler raised, kept until the work has unwound.
    static RAISED: RefCell<Option<Failure>> = const { RefCell::new(None) };
    static IS_IN_HANDLER: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, which reads about `cells` values. It releases the GIL unless the work is too short
/// for that to pay.
pub fn detached<T: Send>(
    py: Python<'_>,
    cells: usize,
    work: impl FnOnce() -> evaluable_core::Result<T> + Send,
) -> Result<T> {
    if cells < SHORT {
        return Ok(work()?);
    }
    py.detach(|| interrupt::watched(should_stop, work)).map_err(|error| match error {
        Error::Interrupted => RAISED.take().unwrap_or_else(|| error.into()),
        _ => error.into(),
    })
}

fn should_stop() -> bool {
    let outer = IS_IN_HANDLER.replace(true);
    let raised = Python::try_attach(check_interrupt).and_then(std::result::Result::err);
    IS_IN_HANDLER.set(outer);
    let stops = raised.is_some();
    RAISED.set(raised);
    stops
}

/// Returns whether this thread is running a signal handler in the middle of the core's work.
pub fn is_in_signal_handler() -> bool {
    IS_IN_HANDLER.get()
}

/// Stops work on threads that get no signals.
#[pyclass(frozen, module = "evaluable._core")]
#[derive(Default)]
pub struct Stopper(Arc<AtomicBool>);

#[pymethods]
impl Stopper {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Calls `function(*arguments)`. Within it, the core raises `KeyboardInterrupt` once `stop` is
    /// called.
    #[pyo3(signature = (function, *arguments))]
    fn call<'py>(
        &self,
        function: &Bound<'py, PyAny>,
        arguments: Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyAny>> {
        run::stoppable(&self.0, || function.call1(arguments))
    }

    fn stop(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
