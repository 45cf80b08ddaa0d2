//! Labels as Python objects, and columns of them as codes into a dictionary.

use std::sync::Arc;

use evaluable_core::data::{Label, factorize_records};
use foldhash::HashMap;
use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1, PyUntypedArray};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString, PyType};

/// The same limit as on the columns of a matrix.
const MAX_LABELS: usize = 1 << 22;

/// Converts `value` to a label. Returns `None` for a missing value.
fn optional_label(value: &Bound<'_, PyAny>, name: &str) -> PyResult<Option<Label>> {
    if let Ok(text) = value.cast::<PyString>() {
        return Ok(Some(Label::Text(text.to_str()?.into())));
    }
    if let Ok(bytes) = value.cast::<PyBytes>() {
        return text_label(bytes.as_bytes()).map(Some);
    }
    if let Ok(whole) = value.extract::<i128>() {
        return Ok(Some(Label::Int(whole)));
    }
    match value.extract::<f64>() {
        Ok(number) if number.is_nan() => Ok(None),
        Ok(number) if number.fract() == 0.0 && number.abs() < 2f64.powi(53) => {
            Ok(Some(Label::Int(number as i128)))
        }
        _ if value.is_none() || value.get_type().name()? == "NAType" => Ok(None),
        _ => Err(PyTypeError::new_err(format!(
            "{name} holds {}, but a class label is a whole number, a bool or a string",
            value.repr()?
        ))),
    }
}

fn text_label(bytes: &[u8]) -> PyResult<Label> {
    let text = std::str::from_utf8(bytes)
        .map_err(|cause| PyValueError::new_err(format!("a label is not UTF-8: {cause}")))?;
    Ok(Label::Text(text.into()))
}

pub fn label(value: &Bound<'_, PyAny>, name: &str) -> PyResult<Label> {
    optional_label(value, name)?
        .ok_or_else(|| PyValueError::new_err(format!("{name} holds a missing label")))
}

/// Iterates over an argument that may have at most `most` items. An endless iterator fails too.
pub fn limited<'py>(
    values: &Bound<'py, PyAny>,
    name: &str,
    most: usize,
) -> PyResult<impl Iterator<Item = PyResult<Bound<'py, PyAny>>>> {
    let refusal = move || PyValueError::new_err(format!("{name} may hold at most {most} values"));
    if values.len().is_ok_and(|len| len > most) {
        return Err(refusal());
    }
    Ok(values
        .try_iter()?
        .zip(0..)
        .map(move |(item, at)| if at < most { item } else { Err(refusal()) }))
}

pub fn labels(values: &Bound<'_, PyAny>, name: &str) -> PyResult<Vec<Label>> {
    if values.is_instance_of::<PyString>() || values.is_instance_of::<pyo3::types::PySet>() {
        return Err(PyTypeError::new_err(format!(
            "{name} must be a sequence of labels, not {}",
            values.repr()?
        )));
    }
    limited(values, name, MAX_LABELS)?.map(|value| label(&value?, name)).collect()
}

pub fn to_python<'py>(py: Python<'py>, label: &Label) -> PyResult<Bound<'py, PyAny>> {
    match label {
        Label::Unnamed => py.None().into_bound_py_any(py),
        Label::Int(value) => value.into_bound_py_any(py),
        Label::Text(text) => text.as_ref().into_bound_py_any(py),
    }
}

/// Labels as positions in a list of distinct labels. A negative position is a missing label.
#[pyclass(frozen, module = "evaluable._core")]
pub struct Coded {
    #[pyo3(get)]
    pub codes: Py<PyUntypedArray>,
    pub dictionary: Arc<[Label]>,
}

impl Coded {
    fn of<T: numpy::Element>(py: Python<'_>, codes: Vec<T>, dictionary: Vec<Label>) -> Self {
        Self {
            codes: codes.into_pyarray(py).as_untyped().clone().unbind(),
            dictionary: dictionary.into(),
        }
    }
}

#[pymethods]
impl Coded {
    #[new]
    fn new(codes: Py<PyUntypedArray>, labels: &Bound<'_, PyAny>, name: &str) -> PyResult<Self> {
        Ok(Self {
            codes,
            dictionary: labels
                .try_iter()?
                .map(|value| label(&value?, name))
                .collect::<PyResult<_>>()?,
        })
    }

    #[getter]
    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.dictionary.iter().map(|label| to_python(py, label)).collect()
    }

    /// Returns other codes into the same labels.
    fn with_codes(&self, codes: Py<PyUntypedArray>) -> Self {
        Self { codes, dictionary: Arc::clone(&self.dictionary) }
    }

    fn __len__(&self, py: Python<'_>) -> PyResult<usize> {
        self.codes.bind(py).as_any().len()
    }

    fn __getitem__(&self, rows: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(self.with_codes(self.codes.bind(rows.py()).get_item(rows)?.cast_into()?.unbind()))
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, Bound<'py, PyAny>)> {
        Ok((
            py.get_type::<Self>(),
            (&self.codes, self.labels(py)?, "labels").into_bound_py_any(py)?,
        ))
    }
}

/// Encodes a list of labels.
#[pyfunction]
pub fn code_objects(values: &Bound<'_, PyList>, name: &str) -> crate::error::Result<Coded> {
    const RECENT: usize = 256;
    evaluable_core::memory::require(4 * values.len())?;
    let (mut dictionary, mut known) = (Vec::new(), HashMap::<Label, i32>::default());
    let mut texts = HashMap::<Box<str>, i32>::default();
    let mut number = |label: Label| {
        *known.entry(label).or_insert_with_key(|label| {
            dictionary.push(label.clone());
            dictionary.len() as i32 - 1
        })
    };
    // Columns mostly repeat a few objects. Their addresses identify them as long as we hold a
    // reference.
    let mut recent: [Option<(Bound<'_, PyAny>, i32)>; RECENT] = [const { None }; RECENT];
    let mut codes = Vec::with_capacity(values.len());
    for value in values {
        if codes.len() % (1 << 20) == 0 {
            values.py().check_signals()?;
        }
        let slot = &mut recent[(value.as_ptr() as usize >> 4) % RECENT];
        if let Some((_, code)) = slot.as_ref().filter(|(object, _)| object.is(&value)) {
            codes.push(*code);
            continue;
        }
        let code = match value.cast::<PyString>() {
            Ok(text) => match texts.get(text.to_str()?) {
                Some(&code) => code,
                None => *texts.entry(text.to_str()?.into()).or_insert(number(label(&value, name)?)),
            },
            Err(_) => optional_label(&value, name)?.map_or(-1, &mut number),
        };
        codes.push(code);
        *slot = Some((value, code));
    }
    Ok(Coded::of(values.py(), codes, dictionary))
}

/// Encodes NumPy's fixed-width strings of `width` bytes each: UTF-32 if `unicode`, and otherwise
/// UTF-8.
#[pyfunction]
pub fn code_records(
    py: Python<'_>,
    bytes: PyReadonlyArray1<'_, u8>,
    width: std::num::NonZeroUsize,
    unicode: bool,
) -> crate::error::Result<Coded> {
    let bytes = bytes.as_slice().map_err(PyErr::from)?;
    evaluable_core::memory::require(16 * (bytes.len() / width))?;
    let found =
        crate::detach::detached(py, bytes.len(), || Ok(factorize_records(bytes, width.get())))?;
    let decode = |record: &&[u8]| {
        if !unicode {
            return text_label(
                &record[..record.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)],
            );
        }
        let text: Option<String> = record
            .as_chunks()
            .0
            .iter()
            .map(|&unit| char::from_u32(u32::from_ne_bytes(unit)))
            .collect();
        let text = text.ok_or_else(|| PyValueError::new_err("a label is not valid Unicode"))?;
        Ok(Label::Text(text.trim_end_matches('\0').into()))
    };
    Ok(Coded::of(py, found.codes, found.distinct.iter().map(decode).collect::<PyResult<_>>()?))
}
