//! Borrowed columns of numbers and labels, and the coding of labels as class numbers.

mod array;
mod classes;
mod combinations;
mod factorize;
mod label;
mod shares;

pub(crate) use array::NOT_SMALL;
pub use array::{Array, DType, Element};
pub use classes::Classes;
pub(crate) use classes::{Coder, Rule};
pub(crate) use combinations::Combinations;
pub use factorize::{Factorized, factorize, factorize_records};
pub use label::Label;
pub(crate) use label::list;
pub(crate) use shares::SUM_TOLERANCE;
pub use shares::largest_shares;

/// One argument of a call.
#[derive(Debug, Clone, Copy)]
pub struct Column<'a> {
    /// The name of the argument, for error messages.
    pub name: &'static str,
    /// The numbers, or the positions in `dictionary` if there is one.
    pub array: Array<'a>,
    /// The labels of a text or categorical column. A negative position is a missing label.
    pub dictionary: Option<&'a [Label]>,
}

impl<'a> Column<'a> {
    /// Creates a column of plain numbers.
    pub fn new(name: &'static str, array: Array<'a>) -> Self {
        Self { name, array, dictionary: None }
    }

    /// Returns an error about one row of this column.
    pub(crate) fn refuse(&self, row: usize, problem: impl Into<String>) -> crate::Error {
        crate::Error::Row { argument: self.name, row, problem: problem.into() }
    }

    /// Returns the label in `row`. Fails if it is missing or not a valid label.
    pub(crate) fn label(&self, row: usize) -> crate::Result<Label> {
        let missing = || self.refuse(row, "the label is missing");
        match (self.array.whole_number(row), self.dictionary) {
            (Ok(at), Some(labels)) => {
                usize::try_from(at).ok().and_then(|at| labels.get(at)).cloned().ok_or_else(missing)
            }
            (Ok(value), None) => Ok(Label::Int(value)),
            (Err(value), _) if value.is_nan() => Err(self.refuse(row, "the label is missing (NaN)")),
            (Err(value), _) => Err(self.refuse(
                row,
                format!(
                    "{value:?} is not a class label; pass probabilities as prob=, logits as logits=, \
                     and for soft labels layout='soft'"
                ),
            )),
        }
    }
}
