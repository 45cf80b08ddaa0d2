//! Mergeable summaries of rows. Many metrics read few states.

mod confusion;
mod moments;
mod ranked;
mod sums;
mod words;

use std::any::Any;

pub(crate) use confusion::{Confusion, Counts};
pub(crate) use moments::Moments;
pub(crate) use ranked::Ranked;
pub(crate) use sums::{ClassTerm, Sums, ValueTerm, value_term};
pub(crate) use words::{Stored, Words};

use super::input::{Block, Kind, Layout, Scratch, Wants};
use super::measure::Measure;
use super::order::{Folds, Swept};
use crate::{Error, Result};

/// A summary of rows that does not depend on how they were batched.
pub(crate) trait Summary: Clone + Send + Sync + 'static {
    /// A summary of the same kind with no rows.
    fn empty(&self) -> Self;

    /// Adds a block. The block is valid, so this cannot fail.
    fn update(&mut self, block: &Block, scratch: &mut Scratch);

    /// Adds the rows of `other`, whose class `i` is class `recode[i]` here.
    fn merge(&mut self, other: Self, recode: Option<&[u32]>);

    fn save(&self, words: &mut Vec<u64>);

    /// Fills an empty summary from what `save` wrote, in a stream of `classes` classes.
    fn load(&mut self, words: &mut Words, classes: usize) -> Result<()>;

    /// Takes on the duties of an empty twin that another measure asked for.
    fn share(&mut self, _twin: &Self) {}

    /// For summaries that any value which is not finite would spoil: whether none has.
    fn saw_only_finite(&self) -> Option<bool> {
        None
    }

    /// For summaries of ranked scores: orders each ranking once and applies every fold to it.
    /// The result holds, for each ranking, what each fold took.
    fn sweep(&self, _folds: &Folds) -> Vec<Vec<Swept>> {
        Vec::new()
    }
}

/// A [`Summary`] of any type.
pub(crate) trait State: Any + Send + Sync {
    fn copy(&self) -> Box<dyn State>;
    fn empty(&self) -> Box<dyn State>;
    fn update(&mut self, block: &Block, scratch: &mut Scratch);
    fn merge(&mut self, other: Box<dyn Any>, recode: Option<&[u32]>);
    fn save(&self, words: &mut Vec<u64>);
    fn load(&mut self, words: &mut Words, classes: usize) -> Result<()>;
    fn share(&mut self, twin: &dyn Any);
    fn saw_only_finite(&self) -> Option<bool>;
    fn sweep(&self, folds: &Folds) -> Vec<Vec<Swept>>;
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
    fn saw_only_finite(&self) -> Option<bool> {
        Summary::saw_only_finite(self)
    }
    fn sweep(&self, folds: &Folds) -> Vec<Vec<Swept>> {
        Summary::sweep(self, folds)
    }
}

/// All that decides a state's content. Measures whose keys are equal share one state.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Key {
    pub name: &'static str,
    /// The kind of prediction that it reads, and its number of columns.
    pub input: (Kind, usize),
    pub parameters: Vec<f64>,
}

/// A state with its identity and needs.
pub(crate) struct Slot {
    pub key: Key,
    pub wants: Wants,
    /// Whether the measure that asked needs two classes of which one is positive.
    pub binary: bool,
    pub state: Box<dyn State>,
}

impl Clone for Slot {
    fn clone(&self) -> Self {
        Self { key: self.key.clone(), state: self.state.copy(), ..*self }
    }
}

/// Makes the empty state that a measure reads from batches of some layout.
pub(crate) type Source = fn(&Request) -> Result<Slot>;

pub(crate) struct Request<'a> {
    pub measure: &'a Measure,
    pub layout: &'a Layout,
}

impl Request<'_> {
    /// The first of `kinds` that the batches hold, and its number of columns.
    pub fn first_of(&self, kinds: &[Kind]) -> Result<(Kind, usize)> {
        let found = kinds.iter().map(|&kind| (kind, self.layout.width(kind))).find(|&(_, n)| n > 0);
        found.ok_or_else(|| {
            let names: Vec<_> = kinds.iter().map(|kind| kind.name()).collect();
            self.refuse(format!("needs {}, but got {}", names.join(" or "), self.layout.describe()))
        })
    }

    /// As [`Self::first_of`], for a truth of one class in each row.
    pub fn class_input(&self, kinds: &[Kind]) -> Result<(Kind, usize)> {
        match (self.first_of(kinds)?, self.layout.truth) {
            ((Kind::Response, 2..), 1) => Err(self.refuse(format!(
                "needs one predicted label in each row, but got {}; pass a column for each class \
                 as prob= or logits=",
                self.layout.describe()
            ))),
            (input, 1) => Ok(input),
            (_, width) => {
                Err(self
                    .refuse(format!("needs one true label in each row, but got {width} columns")))
            }
        }
    }

    /// As [`Self::first_of`], for predictions shaped like the truth.
    pub fn paired_input(&self, kinds: &[Kind]) -> Result<(Kind, usize)> {
        let (kind, width) = self.first_of(kinds)?;
        if width != self.layout.truth {
            return Err(self.refuse(format!(
                "needs predictions shaped like the truth, but the truth has {} column(s) and the \
                 predictions have {width}",
                self.layout.truth
            )));
        }
        Ok((kind, width))
    }

    pub fn refuse(&self, problem: impl AsRef<str>) -> Error {
        Error::Input(format!("{} {}", self.measure.id(), problem.as_ref()))
    }
}
