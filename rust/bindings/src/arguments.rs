//! The arguments of one batch.

use evaluable_core::data::{Classes, Column};
use evaluable_core::metrics::{Batch, Demands, Layout, Measure, Truth};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyInt, PyTuple};

use crate::column::BorrowedArray;
use crate::error::Result;
use crate::{labels, layout};

/// An optional argument from Python.
pub type Given<'a, 'py> = Option<&'a Bound<'py, PyAny>>;

/// The names of the truth, the predictions in the order of `Kind::ALL`, the weights and the
/// queries.
pub type Names = [&'static str; 7];
pub const STREAM_NAMES: Names =
    ["y_true", "response", "prob", "logits", "score", "sample_weight", "query"];
/// The index of the weights among the arguments after the truth.
const WEIGHTS: usize = 4;
/// The index of the queries among the arguments after the truth.
const QUERY: usize = 5;

/// The truth, then the other arguments as [`Arguments::new`] takes them.
pub type Data<'py> = (Bound<'py, PyAny>, [Option<Bound<'py, PyAny>>; 6]);

pub fn unpack<'py>(data: &Bound<'py, PyTuple>) -> PyResult<Data<'py>> {
    let mut items = data.iter().skip(1);
    Ok((data.get_item(0)?, std::array::from_fn(|_| items.next().filter(|item| !item.is_none()))))
}

/// The arguments `classes`, `positive`, `layout` and `class_axis`.
pub type Stated<'py> = [Option<Bound<'py, PyAny>>; 4];

pub fn read_stated([declared, positive, name, class_axis]: &Stated) -> Result<(Classes, Layout)> {
    let declared = declared.as_ref().map(|all| labels::labels(all, "classes")).transpose()?;
    let positive = positive.as_ref().map(|one| labels::label(one, "positive")).transpose()?;
    Ok((Classes::new(declared, positive)?, layout::read(name.as_ref(), class_axis.as_ref())?))
}

/// What a batch is read for, which helps to infer its layout.
pub struct Purpose<'a> {
    pub measures: &'a [Measure],
    pub classes: &'a Classes,
    pub layout: Layout,
    /// Whether no batch will follow.
    pub is_whole: bool,
    /// Whether a truth that looks one-hot may be read as one-hot.
    pub allows_one_hot: bool,
}

/// The arguments of one batch, kept alive while the core reads them.
pub struct Arguments<'py> {
    truth: BorrowedArray<'py>,
    others: [Option<BorrowedArray<'py>>; 6],
    keys: Vec<BorrowedArray<'py>>,
    shares: Option<BorrowedArray<'py>>,
    /// One weight for all rows.
    weight: Option<Bound<'py, PyAny>>,
    /// The layout that [`Self::to_rows`] found.
    pub layout: Option<Layout>,
    /// Whether each cell of the truth has become a row.
    pub is_of_cells: bool,
}

impl<'py> Arguments<'py> {
    /// Borrows the arguments. `others` are those after the truth, in the order of `names`.
    pub fn new(
        truth: &Bound<'py, PyAny>,
        mut others: [Given<'_, 'py>; 6],
        keys: &[Bound<'py, PyAny>],
        names: &Names,
    ) -> PyResult<Self> {
        let weight = others[WEIGHTS]
            .take_if(|value| value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>());
        Ok(Self { weight: weight.cloned(), ..Self::hold(truth, others, keys, names)? })
    }

    /// Returns whether the core can read the arguments without Python reshaping them first.
    /// `is_settled` says that earlier batches had `layout`.
    pub fn are_rows(&self, measures: &[Measure], layout: Layout, is_settled: bool) -> bool {
        let is_wide =
            |held: &BorrowedArray| held.shape().get(1).is_some_and(|&columns| columns > 1);
        let mut all = self.others.iter().flatten().chain([&self.truth]);
        let is_plain = self.weight.is_none()
            && all.all(|held| held.shape().len() <= 2)
            && !self.others[WEIGHTS].as_ref().is_some_and(is_wide);
        let has_columns_last = matches!(layout.class_axis, None | Some(1 | -1));
        is_plain
            && has_columns_last
            && match layout.truth {
                None => {
                    let may_be_soft = self.truth.is_float() && Demands::only_losses(measures);
                    !is_wide(&self.truth) && !may_be_soft
                }
                Some(Truth::Classes | Truth::Cells) => !is_wide(&self.truth),
                Some(Truth::Multilabel | Truth::Quantities) => is_settled,
                Some(Truth::OneHot | Truth::Soft) => false,
            }
    }

    /// Calls Python to infer the layout of the arguments and to reshape them into rows.
    pub fn to_rows(&self, purpose: &Purpose, names: &Names) -> PyResult<Self> {
        static AS_ROWS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = self.truth.value.py();
        let mut others = self.others.each_ref().map(|held| held.as_ref().map(|held| &held.value));
        others[WEIGHTS] = others[WEIGHTS].or(self.weight.as_ref());
        let keys: Vec<_> = self.keys.iter().map(|held| &held.value).collect();
        let to_python = |label| labels::to_python(py, label);
        let classes =
            purpose.classes.labels().iter().map(to_python).collect::<PyResult<Vec<_>>>()?;
        let positive = purpose.classes.stated_positive().map(to_python).transpose()?;
        let demands = layout::demands_to_python(py, Demands::of(purpose.measures))?;
        demands.set_item("is_whole", purpose.is_whole)?;
        demands.set_item("allows_one_hot", purpose.allows_one_hot)?;
        let rows = AS_ROWS.import(py, "evaluable.data.rows", "as_rows")?.call1((
            (&self.truth.value, others, keys, names.to_vec()),
            layout::to_python(purpose.layout),
            demands,
            (classes, positive),
        ))?;
        let part = |name: &str| rows.getattr(name);
        let others: [Option<Bound<'py, PyAny>>; 6] = part("others")?.extract()?;
        let keys: Vec<_> = part("keys")?.extract()?;
        let shares: Option<Bound<'py, PyAny>> = part("shares")?.extract()?;
        let (name, axis): (Option<_>, Option<_>) = part("layout")?.extract()?;
        Ok(Self {
            shares: shares.map(|shares| BorrowedArray::new(names[0], &shares)).transpose()?,
            layout: Some(layout::read(name.as_ref(), axis.as_ref())?),
            is_of_cells: part("is_of_cells")?.extract()?,
            ..Self::hold(&part("truth")?, others.each_ref().map(Option::as_ref), &keys, names)?
        })
    }

    /// Borrows the arguments of a call that has all rows at once, reshaping them if needed.
    pub fn of_one_call(
        (truth, others): &Data<'py>,
        keys: &[Bound<'py, PyAny>],
        names: &Names,
        purpose: &Purpose,
    ) -> Result<Self> {
        let arguments = Self::new(truth, others.each_ref().map(Option::as_ref), keys, names)?;
        if arguments.are_rows(purpose.measures, purpose.layout, false) {
            Ok(arguments)
        } else {
            Ok(arguments.to_rows(purpose, names)?)
        }
    }

    fn hold(
        truth: &Bound<'py, PyAny>,
        given: [Given<'_, 'py>; 6],
        keys: &[Bound<'py, PyAny>],
        names: &Names,
    ) -> PyResult<Self> {
        let mut arguments = Self {
            truth: BorrowedArray::new(names[0], truth)?,
            others: [const { None }; 6],
            keys: keys
                .iter()
                .map(|column| BorrowedArray::new("by", column))
                .collect::<PyResult<_>>()?,
            shares: None,
            weight: None,
            layout: None,
            is_of_cells: false,
        };
        for ((held, value), name) in arguments.others.iter_mut().zip(given).zip(&names[1..]) {
            if let Some(value) = value {
                *held = Some(BorrowedArray::new(name, value)?);
            }
        }
        Ok(arguments)
    }

    pub fn batch(&self) -> Batch<'_> {
        let column = |at: usize| self.others[at].as_ref().map(BorrowedArray::column);
        Batch {
            truth: self.truth.column(),
            is_matrix: self.truth.shape().len() == 2,
            shares: self.shares.as_ref().map(BorrowedArray::column),
            predictions: std::array::from_fn(column),
            weights: column(WEIGHTS),
            query: column(QUERY),
            keys: None,
        }
    }

    /// Returns what [`Self::to_rows`] found the truth to hold.
    pub fn truth_layout(&self) -> Option<Truth> {
        self.layout?.truth
    }

    pub fn keys(&self) -> Vec<Column<'_>> {
        self.keys.iter().map(BorrowedArray::column).collect()
    }
}
