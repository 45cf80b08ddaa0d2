//! The first rows of a multilabel truth may each have one label, and so look one-hot. A young
//! stream that reads its truth as one-hot therefore also keeps the multilabel reading, and turns to
//! that when a later row calls for it. How the rows were batched then changes nothing.

use super::accumulator::Accumulator;
use super::layout::{Layout, Truth};
use crate::Result;

/// After this many one-hot rows, any other row is an error.
const MAX_ROWS: u64 = 1000;

impl Accumulator {
    /// Its rows so far as multilabel ones, while that reading is still open.
    pub fn alternative(&self) -> Option<Self> {
        match &self.alternative {
            Some(kept) => Some(Self::clone(kept)),
            None => (self.plan.is_none() && self.stated.truth.is_none()).then(|| self.clone()),
        }
    }

    /// Whether it holds a second reading of its rows.
    pub fn has_alternative(&self) -> bool {
        self.alternative.is_some()
    }

    /// Whether it has few enough rows to keep a second reading of them.
    pub fn is_young(&self) -> bool {
        (1..=MAX_ROWS).contains(&self.rows())
    }

    /// Keeps a multilabel reading of exactly its own rows, or none.
    pub fn set_alternative(&mut self, alternative: Option<Self>) {
        self.alternative = alternative.filter(|_| self.is_young()).map(Box::new);
    }

    /// Or a binary image, for the metrics that read a matrix so.
    fn is_multilabel(&self) -> bool {
        matches!(self.settled, Some(Layout { truth: Some(Truth::Multilabel | Truth::Cells), .. }))
    }

    /// Adds the rows of `other`. On failure nothing changes.
    pub fn merge(&mut self, mut other: Self) -> Result<()> {
        let theirs = other.alternative.take().map(|kept| *kept);
        if self.has_alternative() && other.is_multilabel() {
            let mut mine = self.alternative().expect("it has one");
            mine.merge(other)?;
            *self = mine;
            return Ok(());
        }
        if let Some(theirs) = theirs.as_ref().filter(|_| self.is_multilabel()) {
            return self.merge_rows(theirs.clone());
        }
        let (mine, has_rows) = (theirs.as_ref().and_then(|_| self.alternative()), other.rows() > 0);
        self.merge_rows(other)?;
        if has_rows {
            let both = mine.zip(theirs);
            self.set_alternative(both.and_then(|(mut a, b)| a.merge_rows(b).ok().map(|()| a)));
        }
        Ok(())
    }
}
