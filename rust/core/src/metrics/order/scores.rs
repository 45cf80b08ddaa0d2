//! Scores kept exactly or, where the caller allows an error, in bounded memory.

use super::ranking::Ranking;
use super::sketch::Sketch;
use super::sweep::{Envelope, Reducers, Swept};
use crate::Result;
use crate::metrics::states::{Stored, Words};

#[derive(Debug, Clone)]
pub(crate) enum Scores {
    Exact(Ranking),
    Bounded(Box<Sketch>),
}

impl Scores {
    pub fn new(max_error: Option<f64>) -> Self {
        max_error.map_or_else(
            || Self::Exact(Ranking::default()),
            |error| Self::Bounded(Box::new(Sketch::new(error))),
        )
    }

    pub fn empty(&self) -> Self {
        match self {
            Self::Exact(_) => Self::new(None),
            Self::Bounded(sketch) => Self::Bounded(Box::new(sketch.empty())),
        }
    }

    /// Returns the ranking if it is exact.
    pub fn exact(&self) -> Option<&Ranking> {
        if let Self::Exact(ranking) = self { Some(ranking) } else { None }
    }

    /// See [`Ranking::extend`].
    pub fn extend(
        &mut self,
        scores: &[f64],
        classes: &[u32],
        positive: u32,
        weights: Option<&[f64]>,
    ) {
        let add = |ranking: &mut Ranking| ranking.extend(scores, classes, positive, weights);
        match self {
            Self::Exact(ranking) => add(ranking),
            Self::Bounded(sketch) => sketch.extend(add),
        }
    }

    pub fn merge(&mut self, other: Self) {
        match (self, other) {
            (Self::Exact(mine), Self::Exact(theirs)) => mine.merge(theirs),
            (Self::Bounded(mine), Self::Bounded(theirs)) => mine.merge(*theirs),
            _ => unreachable!("max_error is part of a state's key"),
        }
    }

    /// See [`Ranking::sweep`].
    pub fn sweep(&self, reducers: &Reducers, envelope: Envelope) -> Vec<Swept> {
        match self {
            Self::Exact(ranking) => ranking.sweep(reducers),
            Self::Bounded(sketch) => sketch.sweep(reducers, envelope),
        }
    }

    /// See [`Ranking::around`].
    pub fn around(&self, weight: f64, envelope: Envelope) -> [f64; 2] {
        match self {
            Self::Exact(ranking) => ranking.around(weight),
            Self::Bounded(sketch) => sketch.around(weight, envelope),
        }
    }

    pub fn save(&self, words: &mut Vec<u64>) {
        match self {
            Self::Exact(ranking) => ranking.save(words),
            Self::Bounded(sketch) => sketch.save(words),
        }
    }

    pub fn load(&mut self, words: &mut Words) -> Result<()> {
        match self {
            Self::Exact(ranking) => words.read().map(|stored| *ranking = stored),
            Self::Bounded(sketch) => sketch.load(words),
        }
    }
}
