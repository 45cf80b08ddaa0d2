//! Distributes items into buckets of neighbouring keys, each small enough to sort in cache.

use super::bounds::Bounds;
use super::item::Item;
use super::paged_vec::{PAGE, PagedVec};
use crate::numeric::simd::sized_slice;
use crate::numeric::{Sum, prefetch};
use crate::parallel;

/// Each bucket should get this many items from a part, so that they span several cache lines.
const RUN: usize = 64;
const MIN_PAGES_PER_PART: usize = 3;
/// How many items find their places before any is stored, which lets their loads overlap.
const INTERLEAVED: usize = 4;

/// The items of a few pages, grouped by bucket.
struct Part<T> {
    items: Vec<T>,
    /// Where each bucket ends in `items`.
    ends: Vec<u32>,
    /// The weight of each bucket's negatives and positives.
    weights: Vec<[f64; 2]>,
}

impl<T: Item> Part<T> {
    fn of(pages: &[&[T]], bounds: &Bounds, spare: &mut (Vec<u16>, Vec<usize>)) -> Self {
        let buckets = sized_slice(&mut spare.0, pages.len() * PAGE);
        let mut counts = vec![[0u32; 2]; bounds.sorted.len() + 1];
        let mut sums = vec![[Sum::default(); 2]; if T::WEIGHTED { counts.len() } else { 0 }];
        for (page, buckets) in pages.iter().zip(buckets.chunks_mut(PAGE)) {
            bounds.locate(page, &mut buckets[..page.len()], &mut spare.1);
            count(page, buckets, &mut counts, &mut sums);
        }
        let mut ends = Vec::with_capacity(counts.len());
        let mut total = 0;
        for [negatives, positives] in &counts {
            ends.push(total);
            total += negatives + positives;
        }
        let mut items = vec![T::default(); total as usize];
        for (page, buckets) in pages.iter().zip(buckets.chunks(PAGE)) {
            scatter(page, &buckets[..page.len()], &mut ends, &mut items);
        }
        let weights = if T::WEIGHTED {
            sums.into_iter().map(|sums| sums.map(Sum::value)).collect()
        } else {
            counts.into_iter().map(|counts| counts.map(f64::from)).collect()
        };
        Self { items, ends, weights }
    }

    fn run(&self, bucket: usize) -> &[T] {
        let start = bucket.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.items[start as usize..self.ends[bucket] as usize]
    }
}

/// Adds each item to the count of its bucket and class, and its weight to their sum.
#[inline(never)]
fn count<T: Item>(items: &[T], buckets: &[u16], counts: &mut [[u32; 2]], sums: &mut [[Sum; 2]]) {
    for (item, &bucket) in items.iter().zip(buckets) {
        let class = usize::from(item.is_positive());
        counts[usize::from(bucket)][class] += 1;
        if T::WEIGHTED {
            sums[usize::from(bucket)][class].add(item.weight());
        }
    }
}

/// Writes each item to `out` at the end of its bucket, and moves that end on.
#[inline(never)]
fn scatter<T: Copy>(items: &[T], buckets: &[u16], ends: &mut [u32], out: &mut [T]) {
    let mut take = |bucket: u16| {
        let end = &mut ends[usize::from(bucket)];
        std::mem::replace(end, *end + 1) as usize
    };
    let (items, last_items) = items.as_chunks::<INTERLEAVED>();
    let (buckets, last_buckets) = buckets.as_chunks::<INTERLEAVED>();
    for (items, buckets) in items.iter().zip(buckets) {
        let mut places = [0; INTERLEAVED];
        places.iter_mut().zip(buckets).for_each(|(place, &bucket)| *place = take(bucket));
        places.into_iter().zip(items).for_each(|(place, &item)| out[place] = item);
    }
    last_items.iter().zip(last_buckets).for_each(|(&item, &bucket)| out[take(bucket)] = item);
}

/// Items in buckets of rising keys. The arrangement does not depend on the thread count.
pub(super) struct Partition<T> {
    bounds: Vec<u64>,
    parts: Vec<Part<T>>,
}

impl<T: Item> Partition<T> {
    pub fn of(paged: &PagedVec<T>) -> Self {
        let bounds = Bounds::of(paged);
        let pages_per_part = (bounds.sorted.len() * RUN / PAGE).max(MIN_PAGES_PER_PART);
        let pages: Vec<&[T]> = paged.pages().collect();
        let parts: Vec<_> = pages.chunks(pages_per_part).collect();
        let parts = parallel::map_with(parts.len(), Default::default, |spare, at| {
            Part::of(parts[at], &bounds, spare)
        });
        Self { bounds: bounds.sorted, parts }
    }

    /// Returns the weight of each bucket's negatives and positives.
    pub fn weights(&self) -> Vec<[f64; 2]> {
        let mut sums = vec![[Sum::default(); 2]; self.bounds.len() + 1];
        for part in &self.parts {
            for (sums, weights) in sums.iter_mut().zip(&part.weights) {
                (0..2).for_each(|class| sums[class].add(weights[class]));
            }
        }
        sums.into_iter().map(|sums| sums.map(Sum::value)).collect()
    }

    /// Returns the key of `bucket` if its bounds allow only one.
    pub fn only_key(&self, bucket: usize) -> Option<u64> {
        let low = *self.bounds.get(bucket.checked_sub(1)?)?;
        (self.bounds.get(bucket) == Some(&(low + 1))).then_some(low)
    }

    /// Appends the items of `bucket` to `out`.
    pub fn gather(&self, bucket: usize, out: &mut Vec<T>) {
        for (at, part) in self.parts.iter().enumerate() {
            // The runs are too short and too far apart for the processor to foresee them.
            if let Some(later) = self.parts.get(at + 2) {
                prefetch::now(later.run(bucket));
            }
            out.extend_from_slice(part.run(bucket));
        }
    }
}
