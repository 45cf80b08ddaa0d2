//! States: mergeable summaries of rows. Each state serves many metrics.

mod binned;
mod class_pairs;
mod confusion;
mod deviance;
mod largest;
mod lists;
mod moments;
mod multilabel;
mod paired;
mod quantiles;
mod queries;
mod ranked;
mod slot;
mod sums;
mod words;

use std::any::Any;

pub(crate) use binned::Binned;
pub(crate) use class_pairs::ClassPairs;
pub(crate) use confusion::{Confusion, Counts, Margin};
pub(crate) use deviance::{NullDeviance, tweedie};
pub(crate) use largest::Largest;
pub(crate) use lists::{ListTerm, ListTotals, Lists};
pub(crate) use moments::Moments;
pub(crate) use multilabel::Multilabel;
pub(crate) use paired::Paired;
pub(crate) use quantiles::Quantiles;
pub(crate) use queries::Queries;
pub(crate) use ranked::Ranked;
pub(crate) use slot::{Key, Request, Slot, Source};
pub(crate) use sums::{RowTerm, Sums, ValueTerm, value_term};
pub(crate) use words::{Stored, Words};

use super::input::{Block, Scratch};
use super::order::{Envelope, Reducers, Swept};
use crate::Result;

/// Values that a state computes once for each row of a block, and reuses for every resample.
#[derive(Default)]
pub(crate) struct Precomputed {
    terms: Vec<f64>,
    classes: Vec<u32>,
    cells: Vec<u8>,
}

/// A summary of rows that does not depend on how they were batched.
pub(crate) trait Summary: Clone + Send + Sync + 'static {
    /// Whether the summary grows with the rows.
    const KEEPS_ROWS: bool = false;
    /// Whether rows of weight zero leave the summary unchanged, so that a resample need not drop
    /// them.
    const TAKES_ZEROS: bool = false;

    /// Returns a summary of the same kind with no rows.
    fn empty(&self) -> Self;

    /// Adds a block. The block is valid, so this cannot fail.
    fn update(&mut self, block: &Block, scratch: &mut Scratch);

    /// Does the part of `update` that does not depend on the resample, so that all resamples can
    /// share it.
    fn precompute(&self, _block: &Block, _scratch: &mut Scratch) -> Precomputed {
        Precomputed::default()
    }

    /// Adds each row of a block as many times as `counts` says.
    fn add_drawn(
        &mut self,
        block: &Block,
        _precomputed: &Precomputed,
        counts: &[u8],
        scratch: &mut Scratch,
    ) {
        block.with_counts(counts, scratch, |block, scratch| self.update(block, scratch));
    }

    /// Adds the rows of `other`, whose class `i` is class `recode[i]` here.
    fn merge(&mut self, other: Self, recode: Option<&[u32]>);

    fn save(&self, words: &mut Vec<u64>);

    /// Loads what `save` wrote into an empty summary. `classes` is the number of classes.
    fn load(&mut self, words: &mut Words, classes: usize) -> Result<()>;

    /// Extends the summary to also serve another measure, which asked for `twin` under the same
    /// key.
    fn share(&mut self, _twin: &Self) {}

    /// Returns whether every true value was finite, and every response too if `with_response`.
    /// Returns `None` if the summary cannot tell.
    fn saw_only_finite(&self, _with_response: bool) -> Option<bool> {
        None
    }

    /// Sorts each ranking once and applies every reducer to it. Returns the outputs by ranking and
    /// then by reducer. Summaries without rankings return nothing.
    fn sweep(&self, _folds: &Reducers, _envelope: Envelope) -> Vec<Vec<Swept>> {
        Vec::new()
    }
}

/// The object-safe form of [`Summary`], so that states of different types fit in one list.
pub(crate) trait State: Any + Send + Sync {
    fn copy(&self) -> Box<dyn State>;
    fn empty(&self) -> Box<dyn State>;
    fn update(&mut self, block: &Block, scratch: &mut Scratch);
    fn keeps_rows(&self) -> bool;
    fn takes_zeros(&self) -> bool;
    fn precompute(&self, block: &Block, scratch: &mut Scratch) -> Precomputed;
    fn add_drawn(
        &mut self,
        block: &Block,
        precomputed: &Precomputed,
        counts: &[u8],
        scratch: &mut Scratch,
    );
    fn merge(&mut self, other: Box<dyn Any>, recode: Option<&[u32]>);
    fn save(&self, words: &mut Vec<u64>);
    fn load(&mut self, words: &mut Words, classes: usize) -> Result<()>;
    fn share(&mut self, twin: &dyn Any);
    fn saw_only_finite(&self, with_response: bool) -> Option<bool>;
    fn sweep(&self, reducers: &Reducers, envelope: Envelope) -> Vec<Vec<Swept>>;
}

impl Clone for Box<dyn State> {
    fn clone(&self) -> Self {
        self.copy()
    }
}

const SAME_KEY: &str = "states with one key have one type";

impl<T: Summary> State for T {
    fn copy(&self) -> Box<dyn State> {
        Box::new(self.clone())
    }
    fn empty(&self) -> Box<dyn State> {
        Box::new(Summary::empty(self))
    }
    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        Summary::update(self, block, scratch);
    }
    fn keeps_rows(&self) -> bool {
        T::KEEPS_ROWS
    }
    fn takes_zeros(&self) -> bool {
        T::TAKES_ZEROS
    }
    fn precompute(&self, block: &Block, scratch: &mut Scratch) -> Precomputed {
        Summary::precompute(self, block, scratch)
    }
    fn add_drawn(
        &mut self,
        block: &Block,
        precomputed: &Precomputed,
        counts: &[u8],
        scratch: &mut Scratch,
    ) {
        Summary::add_drawn(self, block, precomputed, counts, scratch);
    }
    fn merge(&mut self, other: Box<dyn Any>, recode: Option<&[u32]>) {
        Summary::merge(self, *other.downcast().expect(SAME_KEY), recode);
    }
    fn save(&self, words: &mut Vec<u64>) {
        Summary::save(self, words);
    }
    fn load(&mut self, words: &mut Words, classes: usize) -> Result<()> {
        Summary::load(self, words, classes)
    }
    fn share(&mut self, twin: &dyn Any) {
        Summary::share(self, twin.downcast_ref().expect(SAME_KEY));
    }
    fn saw_only_finite(&self, with_response: bool) -> Option<bool> {
        Summary::saw_only_finite(self, with_response)
    }
    fn sweep(&self, reducers: &Reducers, envelope: Envelope) -> Vec<Vec<Swept>> {
        Summary::sweep(self, reducers, envelope)
    }
}
