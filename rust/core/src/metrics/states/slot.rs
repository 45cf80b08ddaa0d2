//! How a measure asks for a state.

use super::State;
use crate::metrics::Measure;
use crate::metrics::input::{Kind, NO_FLOOR, Wants, Widths};
use crate::{Error, Result};

/// Everything that determines a state's content. Measures with equal keys share one state.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Key {
    pub name: &'static str,
    /// The kind of prediction that the state reads, and its number of columns.
    pub input: (Kind, usize),
    pub parameters: Vec<f64>,
}

/// An empty state, with its key and what it needs from the input.
pub(crate) struct Slot {
    pub key: Key,
    pub wants: Wants,
    /// Whether the measure that asked needs two classes of which one is positive.
    pub binary: bool,
    /// Whether the state can leave out single cells of a truth with several columns.
    pub masks_cells: bool,
    /// The bytes that the state keeps for an unweighted row, or needs when it is read if that is
    /// more.
    pub row_bytes: usize,
    /// The lowest value allowed in the truth, and in the response.
    pub floors: [f64; 2],
    pub state: Box<dyn State>,
}

impl Slot {
    pub fn new(name: &'static str, input: (Kind, usize), wants: Wants, state: impl State) -> Self {
        let key = Key { name, input, parameters: Vec::new() };
        Self {
            key,
            wants,
            binary: false,
            masks_cells: false,
            row_bytes: 0,
            floors: [NO_FLOOR; 2],
            state: Box::new(state),
        }
    }

    /// Adds `parameters` to the key, so that only measures that agree on them share the state.
    pub fn keyed(mut self, parameters: impl IntoIterator<Item = f64>) -> Self {
        self.key.parameters.extend(parameters);
        self
    }

    pub fn binary(self, binary: bool) -> Self {
        Self { binary, ..self }
    }

    pub fn keeping(self, row_bytes: usize) -> Self {
        Self { row_bytes, ..self }
    }

    pub fn masking_cells(self, masks_cells: bool) -> Self {
        Self { masks_cells, ..self }
    }

    /// Sets the lowest values allowed in the truth and in the response.
    pub fn floored(self, truth: f64, response: f64) -> Self {
        Self { floors: [truth, response], ..self }
    }
}

/// A function that creates the empty state that a measure reads.
pub(crate) type Source = fn(&Request) -> Result<Slot>;

/// A measure's request for a state, for batches of given widths.
pub(crate) struct Request<'a> {
    pub measure: &'a Measure,
    pub widths: &'a Widths,
}

impl Request<'_> {
    /// Returns the first of `kinds` that the batches have, and its number of columns.
    pub fn first_of(&self, kinds: &[Kind]) -> Result<(Kind, usize)> {
        let found = kinds.iter().map(|&kind| (kind, self.widths.width(kind))).find(|&(_, n)| n > 0);
        found.ok_or_else(|| {
            let names: Vec<_> = kinds.iter().map(|kind| kind.name()).collect();
            self.refuse(format!("needs {}, but got {}", names.join(" or "), self.widths.describe()))
        })
    }

    /// Like [`Self::first_of`], and requires one true class in each row.
    pub fn class_input(&self, kinds: &[Kind]) -> Result<(Kind, usize)> {
        match (self.first_of(kinds)?, self.widths.truth) {
            ((Kind::Response, 2..), 1) => Err(self.refuse(format!(
                "needs one predicted label in each row, but got {}; pass a column for each class \
                 as prob= or logits=",
                self.widths.describe()
            ))),
            (input, 1) => Ok(input),
            (_, width) => Err(self.refuse(format!(
                "needs one true label in each row, but got {width} columns; if they are \
                     one-hot pass layout='one_hot', and for images or tokens layout='cells'"
            ))),
        }
    }

    /// Like [`Self::first_of`], and requires predictions shaped like the truth.
    pub fn paired_input(&self, kinds: &[Kind]) -> Result<(Kind, usize)> {
        let (kind, width) = self.first_of(kinds)?;
        if width != self.widths.truth {
            return Err(self.refuse(format!(
                "needs predictions shaped like the truth, but the truth has {} column(s) and the \
                 predictions have {width}",
                self.widths.truth
            )));
        }
        let is_valid = |weights: &[f64]| {
            weights.len() == width
                && weights.iter().all(|w| (0.0..f64::INFINITY).contains(w))
                && weights.iter().sum::<f64>() > 0.0
        };
        if !self.measure.numbers("multioutput").is_none_or(is_valid) {
            return Err(self.refuse(format!(
                "needs multioutput= to hold {width} weights of 0 or more, not all 0"
            )));
        }
        Ok((kind, width))
    }

    /// Returns the kind of prediction from which predicted labels are derived, and its number of
    /// columns.
    pub fn decision_input(&self) -> Result<(Kind, usize)> {
        let thresholds = self.measure.numbers("thresholds").unwrap_or_default();
        let cuts =
            || self.measure.number("threshold").into_iter().chain(thresholds.iter().copied());
        let kinds: &[Kind] = match cuts().next() {
            Some(_) => &[Kind::Prob, Kind::Logits, Kind::Score],
            None => &[Kind::Response, Kind::Prob, Kind::Logits],
        };
        let input = if self.widths.truth > 1 {
            self.paired_input(kinds)?
        } else {
            self.class_input(kinds)?
        };
        // A threshold just below 0 is allowed, because it makes every row positive.
        if input.0 != Kind::Score && cuts().any(|cut| !(-f64::MIN_POSITIVE..=1.0).contains(&cut)) {
            return Err(
                self.refuse(format!("needs a threshold from 0 to 1 for {}", input.0.name()))
            );
        }
        Ok(input)
    }

    /// Returns an error whose message is the measure's id followed by `problem`.
    pub fn refuse(&self, problem: impl AsRef<str>) -> Error {
        Error::Input(format!("{} {}", self.measure.id(), problem.as_ref()))
    }
}
