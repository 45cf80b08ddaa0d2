//! Calls into Python code that are safe on a daemon thread while the interpreter exits.
//!
//! Before Python 3.14, such a thread is ended with `pthread_exit` when it next wants the GIL. That
//! unwinds its stack, and aborts the process on reaching Rust frames. These calls park the thread
//! for good instead, as Python itself does from 3.14 on.

use std::hint::black_box;
use std::mem::{forget, transmute};
use std::ptr::null_mut;

use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyTuple};

type Call =
    unsafe extern "C-unwind" fn(*mut PyObject, *mut PyObject, *mut PyObject) -> *mut PyObject;
type Next = unsafe extern "C-unwind" fn(*mut PyObject) -> *mut PyObject;

/// Dropped only by unwinding.
struct ParkForever;

impl Drop for ParkForever {
    fn drop(&mut self) {
        loop {
            std::thread::park();
        }
    }
}

#[inline(never)]
fn parking_on_unwind(call: impl FnOnce() -> *mut PyObject) -> *mut PyObject {
    let guard = ParkForever;
    let result = call();
    forget(guard);
    result
}

/// `function(*arguments)`.
pub fn call<'py>(
    function: &Bound<'py, PyAny>,
    arguments: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error: Into<PyErr>>,
) -> PyResult<Bound<'py, PyAny>> {
    call_with(function, arguments, None)
}

/// `function(*arguments, **keywords)`.
pub fn call_with<'py>(
    function: &Bound<'py, PyAny>,
    arguments: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error: Into<PyErr>>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let arguments = arguments.into_pyobject(function.py()).map_err(Into::into)?;
    let keywords = keywords.map_or(null_mut(), Bound::as_ptr);
    // SAFETY: the two ABIs differ only in whether a call may unwind. `black_box` keeps the compiler
    // from seeing the declaration that says it may not.
    let call: Call =
        black_box(unsafe { transmute::<*const (), Call>(ffi::PyObject_Call as *const ()) });
    // SAFETY: the thread is attached, and the objects are alive and of the types that it expects.
    let result =
        parking_on_unwind(|| unsafe { call(function.as_ptr(), arguments.as_ptr(), keywords) });
    // SAFETY: it returns a new reference, or null with an exception set.
    unsafe { Bound::from_owned_ptr_or_err(function.py(), result) }
}

/// The iterator's next item, or `None` at its end.
pub fn next<'py>(iterator: &Bound<'py, PyIterator>) -> PyResult<Option<Bound<'py, PyAny>>> {
    // SAFETY: as in `call_with`.
    let next: Next =
        black_box(unsafe { transmute::<*const (), Next>(ffi::PyIter_Next as *const ()) });
    // SAFETY: the thread is attached, and the object is a live iterator.
    let result = parking_on_unwind(|| unsafe { next(iterator.as_ptr()) });
    // SAFETY: it returns a new reference or null.
    match unsafe { Bound::from_owned_ptr_or_opt(iterator.py(), result) } {
        Some(item) => Ok(Some(item)),
        None => PyErr::take(iterator.py()).map_or(Ok(None), Err),
    }
}
