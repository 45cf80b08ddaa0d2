//! The rows of one two-class ranking, which stay unsorted until they are read.

use std::borrow::Cow;
use std::cell::RefCell;

use super::item::{Item, Tagged, Weighted};
use super::paged_vec::PagedVec;
use super::select;
use super::sweep::{self, Reducers, Swept};
use crate::Result;
use crate::metrics::states::{Stored, Words};
use crate::numeric::simd::{self, sized_slice, vectorized};

/// The scores of zero or more, then the negative scores.
pub(super) type Halves<T> = [PagedVec<T>; 2];

/// Scores with their classes, in 8 bytes for an unweighted row and 16 for a weighted one.
#[derive(Debug, Clone, Default)]
pub(crate) struct Ranking {
    plain: Halves<Tagged>,
    weighted: Halves<Weighted>,
}

thread_local! {
    static PLAIN: RefCell<Vec<Tagged>> = const { RefCell::new(Vec::new()) };
    static WEIGHTED: RefCell<Vec<Weighted>> = const { RefCell::new(Vec::new()) };
}

impl Ranking {
    pub fn len(&self) -> usize {
        self.plain.iter().map(PagedVec::len).chain(self.weighted.iter().map(PagedVec::len)).sum()
    }

    /// Adds rows. Those whose class is `positive` are the positives.
    pub fn extend(
        &mut self,
        scores: &[f64],
        classes: &[u32],
        positive: u32,
        weights: Option<&[f64]>,
    ) {
        match weights {
            Some(weights) => WEIGHTED.with_borrow_mut(|spare| {
                push_by_sign(scores, classes, positive, weights, 0, &mut self.weighted, spare)
            }),
            None => PLAIN.with_borrow_mut(|spare| {
                push_by_sign(scores, classes, positive, scores, 0, &mut self.plain, spare)
            }),
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.plain.iter_mut().zip(other.plain).for_each(|(mine, theirs)| mine.merge(theirs));
        self.weighted.iter_mut().zip(other.weighted).for_each(|(mine, theirs)| mine.merge(theirs));
    }

    /// Returns all rows as weighted items, or `None` if no row has a weight.
    fn with_weights(&self) -> Option<Cow<'_, Halves<Weighted>>> {
        let mut all = Cow::Borrowed(&self.weighted);
        if self.weighted.iter().all(|paged| paged.len() == 0) {
            return None;
        }
        for (half, plain) in self.plain.iter().enumerate().filter(|(_, paged)| paged.len() > 0) {
            for page in plain.pages() {
                all.to_mut()[half]
                    .extend(&page.iter().map(|&item| Weighted::new(item, 1.0)).collect::<Vec<_>>());
            }
        }
        Some(all)
    }

    /// Traverses the scores from highest to lowest, and returns the output of each reducer.
    pub fn sweep(&self, reducers: &Reducers) -> Vec<Swept> {
        self.with_weights()
            .map_or_else(|| sweep::sweep(&self.plain, reducers), |all| sweep::sweep(&all, reducers))
    }

    /// Returns the two scores around a weighted quantile: the lowest with at least `weight` at or
    /// below it, and the lowest with more than `weight`.
    pub fn around(&self, weight: f64) -> [f64; 2] {
        self.with_weights()
            .map_or_else(|| select::around(&self.plain, weight), |all| select::around(&all, weight))
    }

    /// Returns the weighted sum of `term(score)`.
    pub fn total(&self, term: impl Fn(f64) -> f64 + Sync) -> f64 {
        select::total(&self.plain, &term) + select::total(&self.weighted, &term)
    }
}

/// Adds each row to the half for its sign, numbering rows from `first`. Unweighted items ignore
/// `weights`.
pub(super) fn push_by_sign<T: Item>(
    scores: &[f64],
    classes: &[u32],
    positive: u32,
    weights: &[f64],
    first: u32,
    halves: &mut Halves<T>,
    spare: &mut Vec<T>,
) {
    let (items, lower) = sized_slice(spare, 2 * scores.len()).split_at_mut(scores.len());
    let none_below = vectorized!({
        for (((item, &score), &class), &weight) in
            items.iter_mut().zip(scores).zip(classes).zip(weights)
        {
            *item = T::new(Tagged::of(score, class == positive), weight);
        }
        if T::HAS_ROW {
            items.iter_mut().zip(first..).for_each(|(item, row)| *item = item.at_row(row));
        }
        simd::all(scores, |score| score >= 0.0)
    });
    if none_below {
        return halves[0].extend(items);
    }
    let mut below = 0;
    for (at, &score) in scores.iter().enumerate() {
        let item = items[at];
        (items[at - below], lower[below]) = (item, item);
        below += usize::from(score < 0.0);
    }
    halves[0].extend(&items[..scores.len() - below]);
    halves[1].extend(&lower[..below]);
}

impl Stored for Ranking {
    fn save(&self, words: &mut Vec<u64>) {
        self.plain.iter().for_each(|paged| paged.save(words));
        self.weighted.iter().for_each(|paged| paged.save(words));
    }
    fn load(words: &mut Words) -> Result<Self> {
        Ok(Self { plain: [words.read()?, words.read()?], weighted: [words.read()?, words.read()?] })
    }
}
