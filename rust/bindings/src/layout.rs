//! The core's part in inferring the layout of a batch, which Python decides.

use evaluable_core::metrics::{Demands, Layout, Truth};
use evaluable_core::{data, memory};
use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::Given;
use crate::column::BorrowedArray;
use crate::detach::detached;
use crate::error::Result;
use crate::labels;

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

/// A layout as Python spells it: the name of what the truth holds, and the class axis.
pub type PythonLayout = (Option<&'static str>, Option<i8>);

/// Parses the arguments `layout` and `class_axis`.
pub fn read(name: Given, class_axis: Given) -> PyResult<Layout> {
    let truth = name.map(|name| {
        let text = name.extract::<&str>().unwrap_or_default();
        let found = Truth::NAMED.into_iter().find(|named| named.1 == text);
        found.map(|named| named.0).ok_or_else(|| {
            let names = Truth::NAMED.map(|named| format!("'{}'", named.1)).join(", ");
            PyValueError::new_err(format!("layout must be one of {names}, not {name:?}"))
        })
    });
    let axis = class_axis.map(|axis| {
        axis.extract().map_err(|_| {
            PyValueError::new_err(format!(
                "class_axis must be an axis, such as 1 or -1, not {axis:?}"
            ))
        })
    });
    Ok(Layout { truth: truth.transpose()?, class_axis: axis.transpose()? })
}

pub fn to_python(layout: Layout) -> PythonLayout {
    let named = Truth::NAMED.into_iter().find(|named| Some(named.0) == layout.truth);
    (named.map(|named| named.1), layout.class_axis)
}

/// Returns each row's column with the largest share, and whether the row is exactly one-hot.
#[pyfunction]
pub fn largest_shares<'py>(
    matrix: &Bound<'py, PyAny>,
    ignored: Option<f64>,
) -> Result<(Vector<'py, i32>, Vector<'py, bool>)> {
    let py = matrix.py();
    let held = BorrowedArray::new("a one-hot matrix", matrix)?;
    let array = held.column().array;
    memory::require(5 * array.rows())?;
    let cells = array.rows().saturating_mul(array.columns());
    let (columns, are_whole) = detached(py, cells, || Ok(data::largest_shares(&array, ignored)))?;
    Ok((columns.into_pyarray(py), are_whole.into_pyarray(py)))
}

/// Converts demands to the keywords of `evaluable.data.layout.Demands`.
pub fn demands_to_python(py: Python<'_>, demands: Demands) -> PyResult<Bound<'_, PyDict>> {
    let ignored = demands.ignored.map(|label| labels::to_python(py, &label)).transpose()?;
    let keywords = PyDict::new(py);
    keywords.set_item("only_numbers", demands.only_numbers)?;
    keywords.set_item("only_losses", demands.only_losses)?;
    keywords.set_item("for_cells", demands.for_cells)?;
    keywords.set_item("by_label", demands.by_label)?;
    keywords.set_item("averaging", demands.averaging)?;
    keywords.set_item("single_label", demands.single_label)?;
    keywords.set_item("needs_multilabel", demands.needs_multilabel)?;
    keywords.set_item("ignored", ignored)?;
    Ok(keywords)
}
