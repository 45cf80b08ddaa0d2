//! Sorts a whole column while keeping track of its rows.

use std::sync::atomic::{AtomicU32, Ordering};

use super::buckets::{Buckets, SortMemory};
use super::item::{Item, Keyed, Tagged};
use super::paged_vec::PagedVec;
use crate::parallel;

/// A value with its row number, and a mark that the caller gave the row.
#[derive(Debug, Clone, Copy, Default)]
struct Placed(Tagged, u32, u32);

impl Keyed for Placed {
    #[inline(always)]
    fn key(self) -> u64 {
        self.0.key()
    }
}

impl Item for Placed {
    const WEIGHTED: bool = false;

    fn new(tagged: Tagged, _: f64) -> Self {
        Self(tagged, 0, 0)
    }
    #[inline(always)]
    fn tagged(self) -> Tagged {
        self.0
    }
    #[inline(always)]
    fn weight(self) -> f64 {
        1.0
    }
}

/// The rows that have the same value, and the range of their ranks from the highest value down.
pub(crate) struct Tie<'a> {
    rows: &'a [Placed],
    pub places: [u32; 2],
}

impl Tie<'_> {
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        self.rows.iter().map(|item| item.1 as usize)
    }

    pub fn rows_and_marks(&self) -> impl Iterator<Item = (u32, u32)> {
        self.rows.iter().map(|item| (item.1, item.2))
    }
}

/// Sorts fewer than 2^32 values in parallel, and returns a result for each bucket. `visit` adds
/// each tie to the result of its bucket.
pub(crate) fn for_each_tie<R: Default + Send>(
    values: &[f64],
    visit: impl Fn(Tie, &mut R) + Sync,
) -> Vec<R> {
    for_each_marked_tie(values, |_| 0, visit)
}

/// Like [`for_each_tie`], but each row carries `mark(row)`. That spares `visit` a random read.
pub(crate) fn for_each_marked_tie<R: Default + Send>(
    values: &[f64],
    mark: impl Fn(usize) -> u32,
    visit: impl Fn(Tie, &mut R) + Sync,
) -> Vec<R> {
    let mut halves: [PagedVec<Placed>; 2] = Default::default();
    let mut spare = [[Placed::default(); 128]; 2];
    for (first, values) in (0..).step_by(128).zip(values.chunks(128)) {
        crate::interrupt::check_at(first + 127);
        let mut counts = [0; 2];
        for (row, &value) in (first..).zip(values) {
            let half = usize::from(value < 0.0);
            spare[half][counts[half] % 128] =
                Placed(Tagged::of(value, false), row as u32, mark(row));
            counts[half] += 1;
        }
        (0..2).for_each(|half| halves[half].extend(&spare[half][..counts[half]]));
    }
    let mut results = Vec::new();
    let mut ahead = 0;
    for paged in halves.iter().filter(|paged| paged.len() > 0) {
        let buckets = Buckets::of(paged);
        // Every item is tagged as a negative of weight 1, so the first weight is a count.
        let mut first_rank = |[count, _]: [f64; 2]| {
            let first = ahead;
            ahead += count as u32;
            first
        };
        let firsts: Vec<u32> = buckets.weights().into_iter().map(&mut first_rank).collect();
        let job = |memory: &mut SortMemory<Placed>, bucket| {
            let mut result = R::default();
            let mut place = firsts[bucket];
            for rows in buckets.sorted(bucket, memory).chunk_by(|a, b| a.key() == b.key()) {
                let places = [place, place + rows.len() as u32];
                visit(Tie { rows, places }, &mut result);
                place = places[1];
            }
            result
        };
        results.extend(parallel::map_with(firsts.len(), Default::default, job));
    }
    results
}

/// Returns, for each row, the first rank of its tie and the rank after the last.
pub(crate) fn places(values: &[f64]) -> Vec<[u32; 2]> {
    let found: Vec<[AtomicU32; 2]> = values.iter().map(|_| Default::default()).collect();
    for_each_tie(values, |tie, ()| {
        for row in tie.rows() {
            (0..2).for_each(|end| found[row][end].store(tie.places[end], Ordering::Relaxed));
        }
    });
    found.into_iter().map(|ends| ends.map(AtomicU32::into_inner)).collect()
}
