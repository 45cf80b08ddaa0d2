//! Keeps a multilabel interpretation of a truth that so far looks one-hot.
//!
//! The first rows of a multilabel truth may each have one label, and so look one-hot. A stream that
//! reads its truth as one-hot therefore keeps a second accumulator, the *alternative*, which reads
//! the same rows as multilabel. It switches to the alternative when a later row is not one-hot. The
//! result then does not depend on how the rows were batched.

use super::accumulator::Accumulator;
use super::layout::{Layout, Truth};
use crate::Result;

/// After this many one-hot rows the alternative is dropped, and any other row is an error.
const MAX_ROWS: u64 = 1000;

impl Accumulator {
    /// Returns an accumulator with the same rows read as multilabel, if that is still possible.
    pub fn alternative(&self) -> Option<Self> {
        match &self.alternative {
            Some(kept) => Some(Self::clone(kept)),
            None => (self.plan.is_none() && self.stated.truth.is_none()).then(|| self.clone()),
        }
    }

    /// Returns whether an alternative is being kept.
    pub fn has_alternative(&self) -> bool {
        self.alternative.is_some()
    }

    /// Returns whether there are rows, and few enough of them to keep an alternative.
    pub fn can_keep_alternative(&self) -> bool {
        (1..=MAX_ROWS).contains(&self.rows())
    }

    /// Replaces the alternative, which must hold exactly the same rows as this accumulator.
    pub fn set_alternative(&mut self, alternative: Option<Self>) {
        self.alternative = alternative.filter(|_| self.can_keep_alternative()).map(Box::new);
    }

    /// Returns whether the truth is read as multilabel. Binary images count too.
    fn is_multilabel(&self) -> bool {
        matches!(self.settled, Some(Layout { truth: Some(Truth::Multilabel | Truth::Cells), .. }))
    }

    /// Adds the rows of `other`. On failure nothing changes.
    pub fn merge(&mut self, mut other: Self) -> Result<()> {
        let theirs = other.alternative.take().map(|kept| *kept);
        if self.has_alternative() && other.is_multilabel() {
            let mut mine = self.alternative().expect("`has_alternative` was true");
            mine.merge(other)?;
            *self = mine;
            return Ok(());
        }
        if let Some(theirs) = theirs.as_ref().filter(|_| self.is_multilabel()) {
            return self.merge_rows(theirs.clone());
        }
        let mine = theirs.as_ref().and_then(|_| self.alternative());
        let has_rows = other.rows() > 0;
        self.merge_rows(other)?;
        if has_rows {
            let both = mine.zip(theirs);
            self.set_alternative(both.and_then(|(mut a, b)| a.merge_rows(b).ok().map(|()| a)));
        }
        Ok(())
    }
}
