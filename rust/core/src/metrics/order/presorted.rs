//! Items that arrived in the order of their keys, and so need no sorting.

use std::ops::Range;

use super::bounds::BUCKET;
use super::item::{Item, weigh};
use super::paged_vec::PagedVec;
use crate::numeric::simd::{self, vectorized};
use crate::parallel;

/// The number of items that are compared before all are.
const GLANCE: usize = 8;
const BUCKETS_PER_JOB: usize = 4;

/// Items with rising or falling keys, cut into buckets of rising keys.
pub(super) struct Presorted<'a, T> {
    paged: &'a PagedVec<T>,
    is_falling: bool,
    buckets: Vec<Range<usize>>,
    /// The weight of each bucket's negatives and positives.
    pub weights: Vec<[f64; 2]>,
}

impl<'a, T: Item> Presorted<'a, T> {
    /// Returns `None` unless the items are in order. There must be items.
    pub fn of(paged: &'a PagedVec<T>) -> Option<Self> {
        let key = |at: usize| paged.get(at).key();
        let last = paged.len() - 1;
        let is_falling = key(0) > key(last);
        let glance = (0..=GLANCE).map(|step| key(step * last / GLANCE));
        if !glance.is_sorted_by(|&a, &b| in_order(a, b, is_falling)) {
            return None;
        }
        let mut buckets = cut_between_keys(paged);
        if is_falling {
            buckets.reverse();
        }
        let jobs: Vec<_> = buckets.chunks(BUCKETS_PER_JOB).collect();
        let weights = parallel::map(jobs.len(), |job| {
            let weight = |bucket: &Range<usize>| {
                is_in_order(paged, bucket, is_falling).then(|| weigh(paged.slices(bucket.clone())))
            };
            jobs[job].iter().map(weight).collect::<Vec<_>>()
        });
        let weights = weights.into_iter().flatten().collect::<Option<_>>()?;
        Some(Self { paged, is_falling, buckets, weights })
    }

    /// Returns the key of `bucket` if it has only one.
    pub fn only_key(&self, bucket: usize) -> Option<u64> {
        let Range { start, end } = self.buckets[bucket];
        Some(self.paged.get(start).key()).filter(|&key| key == self.paged.get(end - 1).key())
    }

    /// Appends the items of `bucket` to `out`, with rising keys.
    pub fn gather(&self, bucket: usize, out: &mut Vec<T>) {
        let slices = self.paged.slices(self.buckets[bucket].clone());
        if self.is_falling {
            slices.rev().for_each(|items| vectorized!(out.extend(items.iter().rev())));
        } else {
            slices.for_each(|items| out.extend_from_slice(items));
        }
    }
}

#[inline(always)]
fn in_order(key: u64, next: u64, is_falling: bool) -> bool {
    // AVX2 compares only signed numbers.
    let flip = -i64::from(is_falling);
    (key as i64 ^ flip) <= (next as i64 ^ flip)
}

/// Returns whether the items in `range` are in order, among themselves and with the one before.
fn is_in_order<T: Item>(paged: &PagedVec<T>, range: &Range<usize>, is_falling: bool) -> bool {
    let follows = move |a: T, b: T| in_order(a.key(), b.key(), is_falling);
    let mut before = paged.get(range.start.saturating_sub(1));
    paged.slices(range.clone()).filter(|items| !items.is_empty()).all(|items| {
        let before = std::mem::replace(&mut before, items[items.len() - 1]);
        follows(before, items[0]) && vectorized!(simd::all_neighbours(items, follows))
    })
}

/// Cuts the items into ranges. If they are in order, no key is in two ranges, and a long run of one
/// key has its own.
fn cut_between_keys<T: Item>(paged: &PagedVec<T>) -> Vec<Range<usize>> {
    let key = |at: usize| paged.get(at).key();
    let mut ranges = Vec::new();
    let mut start = 0;
    while start < paged.len() {
        let aim = start + BUCKET;
        let end = if aim >= paged.len() {
            paged.len()
        } else if key(aim) == key(start) {
            first_where(aim..paged.len(), |at| key(at) != key(start))
        } else if key(aim) == key(aim - 1) {
            first_where(start + 1..aim, |at| key(at) == key(aim))
        } else {
            aim
        };
        ranges.push(start..end);
        start = end;
    }
    ranges
}

/// Finds by bisection where `test` starts to hold in `range`, or else returns its end.
fn first_where(mut range: Range<usize>, test: impl Fn(usize) -> bool) -> usize {
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        range = if test(middle) { range.start..middle } else { middle + 1..range.end };
    }
    range.start
}
