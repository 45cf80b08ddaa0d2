//! A ranking whose items keep their row numbers, for the influence of each row.

use super::item::{Item, Keyed, Tagged, Weighted};
use super::ranking::{Halves, push_by_sign};
use super::sweep::{self, Reducers, Swept};

#[derive(Clone, Copy, Default)]
struct Located<T>(T, u32);

impl<T: Item> Keyed for Located<T> {
    #[inline(always)]
    fn key(self) -> u64 {
        self.0.key()
    }
}

impl<T: Item> Item for Located<T> {
    const WEIGHTED: bool = T::WEIGHTED;
    const HAS_ROW: bool = true;

    #[inline(always)]
    fn new(tagged: Tagged, weight: f64) -> Self {
        Self(T::new(tagged, weight), 0)
    }
    #[inline(always)]
    fn tagged(self) -> Tagged {
        self.0.tagged()
    }
    #[inline(always)]
    fn weight(self) -> f64 {
        self.0.weight()
    }
    #[inline(always)]
    fn at_row(self, row: u32) -> Self {
        Self(self.0, row)
    }
    #[inline(always)]
    fn row(self) -> u32 {
        self.1
    }
}

/// A ranking with row numbers. Either all of its rows have weights, or none has.
#[derive(Clone, Default)]
pub(crate) struct RankingWithRows {
    plain: Halves<Located<Tagged>>,
    weighted: Halves<Located<Weighted>>,
    spare: (Vec<Located<Tagged>>, Vec<Located<Weighted>>),
}

impl RankingWithRows {
    /// Adds rows numbered from `first`. Those whose class is `positive` are the positives.
    pub fn extend(
        &mut self,
        first: u32,
        scores: &[f64],
        classes: &[u32],
        positive: u32,
        weights: Option<&[f64]>,
    ) {
        match weights {
            Some(weights) => push_by_sign(
                scores,
                classes,
                positive,
                weights,
                first,
                &mut self.weighted,
                &mut self.spare.1,
            ),
            None => push_by_sign(
                scores,
                classes,
                positive,
                scores,
                first,
                &mut self.plain,
                &mut self.spare.0,
            ),
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.plain.iter_mut().zip(other.plain).for_each(|(mine, theirs)| mine.merge(theirs));
        self.weighted.iter_mut().zip(other.weighted).for_each(|(mine, theirs)| mine.merge(theirs));
    }

    /// See [`super::Ranking::sweep`].
    pub fn sweep(&self, reducers: &Reducers) -> Vec<Swept> {
        if self.weighted.iter().any(|paged| paged.len() > 0) {
            sweep::sweep(&self.weighted, reducers)
        } else {
            sweep::sweep(&self.plain, reducers)
        }
    }
}
