//! The arguments of one update, and their shapes.

use std::ops::BitOr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::data::{Column, Label};
use crate::{Error, Result};

/// What a prediction is. The caller says so; the range of its values never decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Labels or values.
    Response,
    /// Probabilities.
    Prob,
    /// Log-odds, or the input of a softmax.
    Logits,
    /// Anything that ranks.
    Score,
}

impl Kind {
    /// All kinds, in the order of [`Batch::predictions`].
    pub const ALL: [Self; 4] = [Self::Response, Self::Prob, Self::Logits, Self::Score];

    /// Returns the keyword in Python.
    pub fn name(self) -> &'static str {
        ["response", "prob", "logits", "score"][self as usize]
    }
}

/// Rows to add to an accumulator. The columns are matched by position.
#[derive(Debug, Clone, Copy)]
pub struct Batch<'a> {
    /// The truth.
    pub truth: Column<'a>,
    /// Whether the truth came with two axes, even if it has one column.
    pub is_matrix: bool,
    /// For soft labels: the share of each class, or of the positive one. The truth is then the
    /// class with the largest share.
    pub shares: Option<Column<'a>>,
    /// The predictions of each [`Kind`].
    pub predictions: [Option<Column<'a>>; 4],
    /// The weight of each row.
    pub weights: Option<Column<'a>>,
    /// The query that each row answers.
    pub query: Option<Column<'a>>,
    /// Each row's resampling unit or slice, as a number below 2^31.
    pub keys: Option<Column<'a>>,
}

impl<'a> Batch<'a> {
    /// Returns the number of rows.
    pub fn rows(&self) -> usize {
        self.truth.array.rows()
    }

    /// Returns a view of the first row and every `step`th row after it.
    pub(crate) fn every(&self, step: usize) -> Self {
        let thinned = |column: Column<'a>| Column { array: column.array.every(step), ..column };
        Self {
            truth: thinned(self.truth),
            is_matrix: self.is_matrix,
            shares: self.shares.map(thinned),
            predictions: self.predictions.map(|column| column.map(thinned)),
            weights: self.weights.map(thinned),
            query: self.query.map(thinned),
            keys: self.keys.map(thinned),
        }
    }

    /// Returns the number of values in the widest argument.
    pub fn cells(&self) -> usize {
        let widths = self.predictions.iter().flatten().map(|column| column.array.columns());
        self.rows().saturating_mul(widths.fold(self.truth.array.columns(), usize::max))
    }

    /// Returns the number of columns of each argument. Fails if the shapes do not fit together.
    pub(crate) fn widths(&self) -> Result<Widths> {
        let narrow = || self.weights.iter().chain(&self.query).chain(&self.keys);
        let wide = self.predictions.iter().flatten().chain(&self.shares);
        for column in wide.chain(narrow()).chain([&self.truth]) {
            let name = column.name;
            let rows = column.array.rows();
            let width = column.array.columns();
            if rows != self.rows() {
                return Err(Error::Input(format!(
                    "{name} has {rows} rows but {} has {}",
                    self.truth.name,
                    self.rows()
                )));
            }
            if rows > 0 && !(1..=Widths::MAX_COLUMNS).contains(&width) {
                return Err(Error::Input(format!(
                    "{name} has {width} columns; it must have from 1 to {}",
                    Widths::MAX_COLUMNS
                )));
            }
        }
        if let Some(wide) = narrow().find(|each| each.array.columns() != 1) {
            return Err(Error::Input(format!("{} must hold one value for each row", wide.name)));
        }
        let predictions =
            self.predictions.map(|column| column.map(|column| column.array.columns()));
        Ok(Widths {
            truth: self.truth.array.columns(),
            is_matrix: self.is_matrix,
            shares: self.shares.map(|column| column.array.columns()),
            predictions,
            query: self.query.map(|query| query.dictionary.is_some()),
        })
    }
}

/// Which arguments a batch has, and the number of columns of each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Widths {
    pub truth: usize,
    #[serde(default)]
    pub is_matrix: bool,
    #[serde(default)]
    pub shares: Option<usize>,
    pub predictions: [Option<usize>; 4],
    /// `None` without queries. Otherwise, whether the queries are text.
    pub query: Option<bool>,
}

impl Widths {
    /// The limit is far above any vocabulary or label set, and low enough that a state for each
    /// column fits in memory.
    pub const MAX_COLUMNS: usize = 1 << 22;

    /// Returns the number of columns of a kind of prediction, or 0 if it is absent.
    pub fn width(&self, kind: Kind) -> usize {
        self.predictions[kind as usize].unwrap_or(0)
    }

    /// Returns the number of columns of the widest of the truth and the predictions.
    pub fn widest(&self) -> usize {
        self.predictions.into_iter().flatten().fold(self.truth, usize::max)
    }

    /// Describes the predictions for an error message.
    pub fn describe(&self) -> String {
        let given = Kind::ALL.into_iter().filter(|&kind| self.width(kind) > 0);
        let query = self
            .query
            .map(|is_text| format!("query as {}", if is_text { "text" } else { "numbers" }));
        let parts: Vec<_> = given
            .map(|kind| match self.width(kind) {
                1 => kind.name().into(),
                width => format!("{} ({width} columns)", kind.name()),
            })
            .chain(query)
            .collect();
        let given = if parts.is_empty() { "no prediction".into() } else { parts.join(" and ") };
        match (self.shares, self.truth) {
            (Some(_), _) => format!("{given} for soft labels"),
            (None, 1) => given,
            (None, width) => format!("{given} for a truth of {width} columns"),
        }
    }
}

/// Bit flags for the parts of a block that some state reads. Only those parts are prepared and
/// validated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Wants(u16);

impl Wants {
    pub const TRUTH_CLASSES: Self = Self(1 << 4);
    pub const TRUTH_VALUES: Self = Self(1 << 5);
    pub const RESPONSE_CLASSES: Self = Self(1 << 6);
    /// Each row of a `prob` matrix must sum to one.
    pub const DISTRIBUTIONS: Self = Self(1 << 7);

    /// Skips the check that the truth and the response are finite. The caller does it another way.
    pub const UNCHECKED_VALUES: Self = Self(1 << 8);

    /// The values of the truth must be 0 or 1.
    pub const TRUTH_FLAGS: Self = Self(1 << 9);
    /// The values of the response must be 0 or 1.
    pub const RESPONSE_FLAGS: Self = Self(1 << 10);
    pub const QUERIES: Self = Self(1 << 11);
    /// The shares of soft labels, which a block holds in place of the truth's values.
    pub const SHARES: Self = Self(1 << 12);
    /// The values of the truth must be from 0 to 1.
    pub const TRUTH_SHARES: Self = Self(1 << 13);

    pub const fn values(kind: Kind) -> Self {
        Self(1 << kind as u16)
    }

    pub fn has(self, part: Self) -> bool {
        self.0 & part.0 != 0
    }
}

impl BitOr for Wants {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Everything that a [`super::Reader`] must prepare and check for the states of a plan.
#[derive(Debug, Clone)]
pub(crate) struct Needs {
    pub wants: Wants,
    /// The lowest value allowed in the truth, and in the response.
    pub floors: [f64; 2],
    /// Rows and cells whose truth is this label are left out.
    pub ignored: Option<Label>,
    /// If a label is ignored, the id of a measure that cannot leave out single cells of a row.
    pub needs_whole_rows: Option<Arc<str>>,
}

/// Marks an ignored cell in a block's truth, in a row whose other cells still count.
pub(crate) const MASKED: f64 = f64::NEG_INFINITY;

/// The lower limit for values that only have to be finite.
pub(crate) const NO_FLOOR: f64 = f64::MIN;
