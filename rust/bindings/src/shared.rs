//! A lock for values that several Python threads may use.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;

/// How many forks lie between the original process and this one.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// Records a fork. Python calls this in each forked child.
#[pyfunction]
pub fn note_fork() {
    FORKS.fetch_add(1, Ordering::Relaxed);
}

/// A mutex that is waited for without the GIL. Locking fails instead of waiting if the holder was
/// lost in a fork.
pub struct Shared<T> {
    value: Mutex<T>,
    /// The value of `FORKS` when the lock was last taken.
    taken_at: AtomicU32,
}

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        Self { value: Mutex::new(value), taken_at: AtomicU32::new(FORKS.load(Ordering::Relaxed)) }
    }

    /// Takes the lock. No Python code but a signal handler may run while it is held, since that
    /// code could use the value again.
    pub fn lock(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, T>> {
        let forks = FORKS.load(Ordering::Relaxed);
        let guard = match self.value.try_lock() {
            Ok(guard) => guard,
            Err(TryLockError::WouldBlock) if self.taken_at.load(Ordering::Relaxed) != forks => {
                return Err(PyRuntimeError::new_err(
                    "another thread was using this accumulator when the process forked",
                ));
            }
            Err(TryLockError::WouldBlock) if crate::detach::is_in_signal_handler() => {
                return Err(PyRuntimeError::new_err(
                    "a signal handler cannot use an accumulator that is at work",
                ));
            }
            Err(_) => self.value.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner),
        };
        self.taken_at.store(forks, Ordering::Relaxed);
        Ok(guard)
    }
}
