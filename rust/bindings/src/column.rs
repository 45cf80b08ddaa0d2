//! Borrows an argument as a column of the core. `evaluable.data` converts whatever cannot be read
//! directly.

use std::sync::Arc;

use evaluable_core::data::{Array, Column, DType, Label};
use numpy::npyffi::_PyArray_GET_ITEM_DATA;
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::labels::Coded;

/// Keeps an array alive while the core reads it.
pub struct BorrowedArray<'py> {
    name: &'static str,
    /// The Python object: an array, or the `Coded` labels that hold one.
    pub value: Bound<'py, PyAny>,
    array: Bound<'py, PyUntypedArray>,
    dtype: DType,
    dictionary: Option<Arc<[Label]>>,
}

fn native_type(array: &Bound<'_, PyUntypedArray>) -> Option<DType> {
    let dtype = array.dtype();
    if dtype.is_native_byteorder() == Some(false) || array.ndim() == 0 {
        return None;
    }
    Some(match (dtype.kind(), dtype.itemsize()) {
        (b'b', 1) => DType::Bool,
        (b'i', 1) => DType::I8,
        (b'i', 2) => DType::I16,
        (b'i', 4) => DType::I32,
        (b'i', 8) => DType::I64,
        (b'u', 1) => DType::U8,
        (b'u', 2) => DType::U16,
        (b'u', 4) => DType::U32,
        (b'u', 8) => DType::U64,
        (b'f', 4) => DType::F32,
        (b'f', 8) => DType::F64,
        _ => return None,
    })
}

impl<'py> BorrowedArray<'py> {
    /// Borrows `value` if the core can read it directly. That excludes subclasses of `ndarray`,
    /// such as masked arrays.
    fn ready(name: &'static str, value: &Bound<'py, PyAny>) -> Option<Self> {
        let (array, dictionary) = match value.cast_exact::<PyUntypedArray>() {
            Ok(array) => (array.clone(), None),
            Err(_) => {
                let coded = value.cast_exact::<Coded>().ok()?.get();
                (coded.codes.bind(value.py()).clone(), Some(Arc::clone(&coded.dictionary)))
            }
        };
        Some(Self { name, value: value.clone(), dtype: native_type(&array)?, array, dictionary })
    }

    pub fn new(name: &'static str, value: &Bound<'py, PyAny>) -> PyResult<Self> {
        static AS_COLUMN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if let Some(held) = Self::ready(name, value) {
            return Ok(held);
        }
        let as_column = AS_COLUMN.import(value.py(), "evaluable.data.columns", "as_column")?;
        let converted = as_column.call1((value, name))?;
        Self::ready(name, &converted).ok_or_else(|| {
            PyTypeError::new_err(format!("{name} cannot be read as an array of numbers or labels"))
        })
    }

    pub fn is_float(&self) -> bool {
        matches!(self.dtype, DType::F32 | DType::F64)
    }

    pub fn shape(&self) -> &[usize] {
        self.array.shape()
    }

    /// Returns the core's view of the array. An array of more than two axes appears empty, and must
    /// be flattened first.
    pub fn column(&self) -> Column<'_> {
        let (shape, strides) = match (self.array.shape(), self.array.strides()) {
            (&[rows], &[stride]) => ([rows, 1], [stride, 0]),
            (&[rows, columns], &[down, across]) => ([rows, columns], [down, across]),
            _ => ([0, 0], [0, 0]),
        };
        // SAFETY: NumPy vouches for these elements, and the reference that `self` holds keeps them
        // allocated. `Array` says what holds if another thread writes to them.
        let array = unsafe {
            Array::from_raw(
                (*_PyArray_GET_ITEM_DATA(self.array.as_array_ptr())).data.cast(),
                self.dtype,
                shape,
                strides,
            )
        };
        Column { name: self.name, array, dictionary: self.dictionary.as_deref() }
    }
}
