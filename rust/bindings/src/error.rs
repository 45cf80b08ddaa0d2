//! The one place where the core's errors become exceptions.

use evaluable_core::Error;
use pyo3::exceptions::{
    PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyUserWarning, PyValueError,
};
use pyo3::prelude::*;

pyo3::create_exception!(
    evaluable,
    UndefinedMetricWarning,
    PyUserWarning,
    "Warns that a metric, or a part of it, is undefined for these rows. The message says why.

Example:
    >>> import warnings
    >>> import evaluable as ev
    >>> with warnings.catch_warnings(action='ignore', category=ev.UndefinedMetricWarning):
    ...     ev.metrics.roc_auc([1, 1], [0.2, 0.7])
    nan"
);

pyo3::import_exception!(evaluable._errors, RowError);

/// A Python exception. The `?` operator also converts the core's errors to it.
pub struct Failure(pub PyErr);

pub type Result<T> = std::result::Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(match error {
            Error::Row { argument, row, problem } => RowError::new_err((argument, row, problem)),
            Error::Memory(_) => PyMemoryError::new_err(error.to_string()),
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
            Error::System(_) => PyRuntimeError::new_err(error.to_string()),
            _ => PyValueError::new_err(error.to_string()),
        })
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

/// Adds a note to an exception, which its traceback shows.
pub fn noted(py: Python<'_>, error: PyErr, note: String) -> Failure {
    // An exception that refuses notes must still reach the caller.
    let _ = error.value(py).call_method1("add_note", (note,));
    Failure(error)
}

/// Raises `KeyboardInterrupt` after Ctrl-C, or if the run around this call is stopping.
pub fn check_interrupt(py: Python<'_>) -> Result<()> {
    if evaluable_core::run::is_abandoned() {
        return Err(PyKeyboardInterrupt::new_err("the enclosing run has stopped").into());
    }
    Ok(py.check_signals()?)
}
