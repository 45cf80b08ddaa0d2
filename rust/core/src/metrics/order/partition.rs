//! Distributes items into buckets of neighbouring keys, each small enough to sort in cache.

use super::item::{Item, Keyed};
use super::paged_vec::{PAGE, PagedVec};
use crate::numeric::Sum;
use crate::numeric::simd::sized_slice;
use crate::parallel;
use crate::random::Random;

/// Up to this many items go into a single bucket.
pub(super) const MAX_SINGLE_BUCKET: usize = 1 << 14;
const BUCKET: usize = 1 << 13;
const MAX_BUCKETS: usize = 1 << 12;
const SAMPLES_PER_BUCKET: usize = 8;
/// How many tree searches advance together, which hides the latency of their loads.
const INTERLEAVED: usize = 8;

/// The lowest key of each bucket except the first. The keys come from a sample, so that any
/// distribution is spread evenly. A key frequent enough to fill a bucket gets its own, which needs
/// no sorting.
struct Bounds {
    sorted: Vec<u64>,
    /// `sorted` as an implicit search tree with its root at 1.
    tree: Box<[u64; MAX_BUCKETS]>,
    depth: u32,
}

impl Bounds {
    fn of<T: Keyed>(paged: &PagedVec<T>) -> Self {
        let buckets = (paged.len() / BUCKET).clamp(4, MAX_BUCKETS);
        let buckets = 1 << buckets.ilog2();
        let mut random = Random::new(0, 0);
        let mut sample: Vec<u64> = (0..buckets * SAMPLES_PER_BUCKET)
            .map(|_| paged.get(random.below(paged.len())).key())
            .collect();
        sample.sort_unstable();
        let picked: Vec<u64> = sample.into_iter().step_by(SAMPLES_PER_BUCKET).skip(1).collect();
        let mut sorted = Vec::new();
        for run in picked.chunk_by(|a, b| a == b) {
            sorted.extend([run[0], run[0] + 1].into_iter().take(run.len()));
        }
        sorted.dedup();
        let depth = (sorted.len() + 1).next_power_of_two().ilog2();
        let mut tree = Box::new([u64::MAX; MAX_BUCKETS]);
        for (rank, &bound) in (1usize..).zip(&sorted) {
            tree[((1 << depth) + rank) >> (rank.trailing_zeros() + 1)] = bound;
        }
        Self { sorted, tree, depth }
    }

    /// Returns the bucket of each item.
    fn locate<T: Keyed, const N: usize>(&self, items: &[T; N]) -> [u16; N] {
        let mut nodes = [1usize; N];
        for _ in 0..self.depth {
            for (node, item) in nodes.iter_mut().zip(items) {
                *node = 2 * *node + usize::from(self.tree[*node % MAX_BUCKETS] <= item.key());
            }
        }
        nodes.map(|node| (node - (1 << self.depth)) as u16)
    }

    fn locate_all<T: Keyed>(&self, items: &[T], buckets: &mut [u16]) {
        let (items, last_items) = items.as_chunks::<INTERLEAVED>();
        let (buckets, last_buckets) = buckets.as_chunks_mut();
        items.iter().zip(buckets).for_each(|(items, buckets)| *buckets = self.locate(items));
        last_items
            .iter()
            .zip(last_buckets)
            .for_each(|(&item, bucket)| [*bucket] = self.locate(&[item]));
    }
}

/// The items of a few pages, grouped by bucket.
struct Bucketed<T> {
    items: Vec<T>,
    /// Where each bucket ends in `items`.
    ends: Vec<u32>,
    /// The weight of each bucket's negatives and positives.
    weights: Vec<[f64; 2]>,
}

impl<T: Item> Bucketed<T> {
    fn of(pages: &[&[T]], bounds: &Bounds, spare: &mut Vec<u16>) -> Self {
        let places = sized_slice(spare, pages.len() * PAGE);
        let mut counts = vec![[0u32; 2]; bounds.sorted.len() + 1];
        let mut sums = vec![[Sum::default(); 2]; if T::WEIGHTED { counts.len() } else { 0 }];
        for (page, places) in pages.iter().zip(places.chunks_mut(PAGE)) {
            bounds.locate_all(page, &mut places[..page.len()]);
            for (item, &bucket) in page.iter().zip(&*places) {
                let class = usize::from(item.is_positive());
                counts[usize::from(bucket)][class] += 1;
                if T::WEIGHTED {
                    sums[usize::from(bucket)][class].add(item.weight());
                }
            }
        }
        let mut ends = Vec::with_capacity(counts.len());
        let mut total = 0;
        for [negatives, positives] in &counts {
            ends.push(total);
            total += negatives + positives;
        }
        let mut items = vec![T::default(); total as usize];
        for (page, places) in pages.iter().zip(places.chunks(PAGE)) {
            for (&item, &bucket) in page.iter().zip(places) {
                let end = &mut ends[usize::from(bucket)];
                items[*end as usize] = item;
                *end += 1;
            }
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

/// Items in buckets of rising keys. The arrangement does not depend on the thread count.
pub(super) struct Partition<'a, T> {
    paged: &'a PagedVec<T>,
    bounds: Vec<u64>,
    parts: Vec<Bucketed<T>>,
}

impl<'a, T: Item> Partition<'a, T> {
    pub fn of(paged: &'a PagedVec<T>) -> Self {
        if paged.len() <= MAX_SINGLE_BUCKET {
            return Self { paged, bounds: Vec::new(), parts: Vec::new() };
        }
        let bounds = Bounds::of(paged);
        // Enough pages that each bucket's share of them spans several cache lines.
        let pages_per_part = (bounds.sorted.len().next_power_of_two() * 64 / PAGE).max(2);
        let pages: Vec<&[T]> = paged.pages().collect();
        let parts: Vec<_> = pages.chunks(pages_per_part).collect();
        let parts = parallel::map_with(parts.len(), Vec::new, |spare, i| {
            Bucketed::of(parts[i], &bounds, spare)
        });
        Self { paged, bounds: bounds.sorted, parts }
    }

    /// Returns the number of buckets.
    pub fn len(&self) -> usize {
        self.bounds.len() + 1
    }

    /// Returns the weight of each bucket's negatives and positives.
    pub fn weights(&self) -> Vec<[f64; 2]> {
        let mut sums = vec![[Sum::default(); 2]; self.bounds.len() + 1];
        let mut add =
            |bucket: usize, weights: [f64; 2]| (0..2).for_each(|i| sums[bucket][i].add(weights[i]));
        for part in &self.parts {
            part.weights.iter().enumerate().for_each(|(bucket, &weights)| add(bucket, weights));
        }
        if self.parts.is_empty() {
            self.paged
                .pages()
                .flat_map(|page| page.chunks(1024))
                .for_each(|items| add(0, weigh(items)));
        }
        sums.into_iter().map(|sums| sums.map(Sum::value)).collect()
    }

    /// Returns the key of `bucket` if its bounds allow only one.
    pub fn only_key(&self, bucket: usize) -> Option<u64> {
        let low = *self.bounds.get(bucket.checked_sub(1)?)?;
        (self.bounds.get(bucket) == Some(&(low + 1))).then_some(low)
    }

    /// Replaces the content of `out` by the items of `bucket`.
    pub fn gather(&self, bucket: usize, out: &mut Vec<T>) {
        out.clear();
        if self.parts.is_empty() {
            self.paged.pages().for_each(|page| out.extend_from_slice(page));
        }
        self.parts.iter().for_each(|part| out.extend_from_slice(part.run(bucket)));
    }
}

/// Returns the weight of the negatives and of the positives among `items`.
fn weigh<T: Item>(items: &[T]) -> [f64; 2] {
    if T::WEIGHTED {
        let of = |positive| {
            move |item: T, _| if item.is_positive() == positive { item.weight() } else { 0.0 }
        };
        [false, true]
            .map(|class| crate::numeric::reduce((items, items), 0.0, of(class), |a, b| a + b))
    } else {
        let positives: usize = items.iter().map(|item| usize::from(item.is_positive())).sum();
        [(items.len() - positives) as f64, positives as f64]
    }
}
