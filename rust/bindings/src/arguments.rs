//! The arguments of one batch.

use evaluable_core::data::{Classes, Column};
use evaluable_core::metrics::Batch;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt, PyTuple};

use crate::calling::call;
use crate::column::Held;
use crate::error::Result;
use crate::labels;

pub type Given<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

/// The truth, the predictions in the order of `Kind::ALL`, the weights and the queries.
pub type Names = [&'static str; 7];
pub const STREAM_NAMES: Names =
    ["y_true", "response", "prob", "logits", "score", "sample_weight", "query"];
const WEIGHTS: usize = 5;

/// The truth, then the other arguments as [`Arguments::new`] takes them.
pub type Data<'py> = (Bound<'py, PyAny>, [Option<Bound<'py, PyAny>>; 6]);

pub fn unpack<'py>(data: &Bound<'py, PyTuple>) -> PyResult<Data<'py>> {
    let mut items = data.iter().skip(1);
    Ok((data.get_item(0)?, std::array::from_fn(|_| items.next().filter(|item| !item.is_none()))))
}

pub fn classes(declared: Given, positive: Given) -> Result<Classes> {
    let declared = declared.map(|declared| labels::labels(declared, "classes")).transpose()?;
    Ok(Classes::new(
        declared,
        positive.map(|positive| labels::label(positive, "positive")).transpose()?,
    )?)
}

/// Keeps the arguments alive.
pub struct Arguments<'py> {
    truth: Held<'py>,
    others: [Option<Held<'py>>; 6],
    keys: Vec<Held<'py>>,
    /// Whether each cell of the truth has become a row.
    pub is_of_cells: bool,
}

impl<'py> Arguments<'py> {
    /// `others` follow `names`. `is_cellwise` says whether a truth of two axes is one of cells.
    pub fn new(
        truth: &Bound<'py, PyAny>,
        others: [Given<'_, 'py>; 6],
        keys: &[Bound<'py, PyAny>],
        names: &Names,
        is_cellwise: impl FnOnce() -> Result<bool>,
    ) -> Result<Self> {
        static FLATTEN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let is_number = |value: &Bound<'_, PyAny>| {
            value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>()
        };
        let one_weight = others[WEIGHTS - 1].filter(|weights| is_number(weights));
        let mut given = others;
        given[WEIGHTS - 1] = given[WEIGHTS - 1].filter(|_| one_weight.is_none());
        let arguments = Self::hold(truth, given, keys, names)?;

        let is_wide = |held: &Held| held.shape().get(1).is_some_and(|&columns| columns > 1);
        let has_depth = arguments
            .others
            .iter()
            .flatten()
            .chain([&arguments.truth])
            .any(|held| held.shape().len() > 2);
        let weighs_cells = || arguments.others[WEIGHTS - 1].as_ref().is_some_and(is_wide);
        let by_cells =
            has_depth || (is_wide(&arguments.truth) && (weighs_cells() || is_cellwise()?));
        if !by_cells && one_weight.is_none() {
            return Ok(arguments);
        }
        let mut values: Vec<_> =
            arguments.others.iter().map(|held| held.as_ref().map(|held| &held.value)).collect();
        values[WEIGHTS - 1] = values[WEIGHTS - 1].or(one_weight);
        let flatten = FLATTEN.import(truth.py(), "evaluable.data.cells", "as_rows")?;
        let flat = call(flatten, (&arguments.truth.value, values, keys, names.to_vec(), by_cells))?;
        let ((truth, others), keys): (Data<'py>, Vec<Bound<'py, PyAny>>) = flat.extract()?;
        let rows = Self::hold(&truth, others.each_ref().map(Option::as_ref), &keys, names)?;
        Ok(Self { is_of_cells: by_cells, ..rows })
    }

    fn hold(
        truth: &Bound<'py, PyAny>,
        given: [Given<'_, 'py>; 6],
        keys: &[Bound<'py, PyAny>],
        names: &Names,
    ) -> PyResult<Self> {
        let mut arguments = Self {
            truth: Held::new(names[0], truth)?,
            others: [const { None }; 6],
            keys: keys.iter().map(|column| Held::new("by", column)).collect::<PyResult<_>>()?,
            is_of_cells: false,
        };
        for ((held, value), name) in arguments.others.iter_mut().zip(given).zip(&names[1..]) {
            if let Some(value) = value {
                *held = Some(Held::new(name, value)?);
            }
        }
        Ok(arguments)
    }

    pub fn batch(&self) -> Batch<'_> {
        let column = |at: usize| self.others[at].as_ref().map(Held::column);
        Batch {
            truth: self.truth.column(),
            predictions: std::array::from_fn(column),
            weights: column(4),
            query: column(5),
            keys: None,
        }
    }

    pub fn keys(&self) -> Vec<Column<'_>> {
        self.keys.iter().map(Held::column).collect()
    }
}
