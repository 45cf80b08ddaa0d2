//! Mergeable summaries of rows. Many metrics read few states.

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
use super::order::{Envelope, Folds, Swept};
use crate::Result;

/// What a state has worked out about each row of a block.
#[derive(Default)]
pub(crate) struct Digest {
    terms: Vec<f64>,
    classes: Vec<u32>,
    cells: Vec<u8>,
}

/// A summary of rows that does not depend on how they were batched.
pub(crate) trait Summary: Clone + Send + Sync + 'static {
    /// Whether it grows with the rows.
    const KEEPS_ROWS: bool = false;
    /// Whether rows of weight zero leave it as it was, so that a resample need not drop them.
    const TAKES_ZEROS: bool = false;

    /// A summary of the same kind with no rows.
    fn empty(&self) -> Self;

    /// Adds a block. The block is valid, so this cannot fail.
    fn update(&mut self, block: &Block, scratch: &mut Scratch);

    /// The part of `update` that does not depend on the weights, for all resamples to share.
    fn digest(&self, _block: &Block, _scratch: &mut Scratch) -> Digest {
        Digest::default()
    }

    /// Adds each row of a block, whose digest is given, as many times as `counts` says.
    fn add_drawn(&mut self, block: &Block, _digest: &Digest, counts: &[u8], scratch: &mut Scratch) {
        block.under(counts, scratch, |block, scratch| self.update(block, scratch));
    }

    /// Adds the rows of `other`, whose class `i` is class `recode[i]` here.
    fn merge(&mut self, other: Self, recode: Option<&[u32]>);

    fn save(&self, words: &mut Vec<u64>);

    /// Fills an empty summary from what `save` wrote, in a stream of `classes` classes.
    fn load(&mut self, words: &mut Words, classes: usize) -> Result<()>;

    /// Takes on the duties of an empty twin that another measure asked for.
    fn share(&mut self, _twin: &Self) {}

    /// For summaries that would be spoilt by any value that is not finite, in the truth and if
    /// `with_response` in the response: whether none has.
    fn saw_only_finite(&self, _with_response: bool) -> Option<bool> {
        None
    }

    /// For summaries of ranked scores: orders each ranking once and applies every fold to it.
    /// The result holds, for each ranking, what each fold took.
    fn sweep(&self, _folds: &Folds, _envelope: Envelope) -> Vec<Vec<Swept>> {
        Vec::new()
    }
}

/// A [`Summary`] of any type.
pub(crate) trait State: Any + Send + Sync {
    fn copy(&self) -> Box<dyn State>;
    fn empty(&self) -> Box<dyn State>;
    fn update(&mut self, block: &Block, scratch: &mut Scratch);
    fn keeps_rows(&self) -> bool;
    fn takes_zeros(&self) -> bool;
    fn digest(&self, block: &Block, scratch: &mut Scratch) -> Digest;
    fn add_drawn(&mut self, block: &Block, digest: &Digest, counts: &[u8], scratch: &mut Scratch);
    fn merge(&mut self, other: Box<dyn Any>, recode: Option<&[u32]>);
    fn save(&self, words: &mut Vec<u64>);
    fn load(&mut self, words: &mut Words, classes: usize) -> Result<()>;
    fn share(&mut self, twin: &dyn Any);
    fn saw_only_finite(&self, with_response: bool) -> Option<bool>;
    fn sweep(&self, folds: &Folds, envelope: Envelope) -> Vec<Vec<Swept>>;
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
    fn digest(&self, block: &Block, scratch: &mut Scratch) -> Digest {
        Summary::digest(self, block, scratch)
    }
    fn add_drawn(&mut self, block: &Block, digest: &Digest, counts: &[u8], scratch: &mut Scratch) {
        Summary::add_drawn(self, block, digest, counts, scratch);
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
    fn sweep(&self, folds: &Folds, envelope: Envelope) -> Vec<Vec<Swept>> {
        Summary::sweep(self, folds, envelope)
    }
}
