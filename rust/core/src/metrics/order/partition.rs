//! Deals a pile into buckets of neighbouring keys, each small enough to sort in cache.

use super::item::{Item, Keyed};
use super::pile::{PAGE, Pile};
use crate::numeric::Sum;
use crate::numeric::simd::room;
use crate::parallel;
use crate::random::Random;

/// A pile up to this long is one bucket.
pub(super) const UNDIVIDED: usize = 1 << 14;
const BUCKET: usize = 1 << 13;
const MAX_BUCKETS: usize = 1 << 12;
const SAMPLES_PER_BUCKET: usize = 8;
/// Searches that advance together, so that none waits for its own loads.
const ABREAST: usize = 8;

/// The lowest key of each bucket but the first, chosen from a sample so that any distribution
/// spreads evenly. A key that fills a bucket gets one to itself, which needs no sorting.
struct Bounds {
    sorted: Vec<u64>,
    /// `sorted` as an implicit search tree with its root at 1.
    tree: Box<[u64; MAX_BUCKETS]>,
    depth: u32,
}

impl Bounds {
    fn of<T: Keyed>(pile: &Pile<T>) -> Self {
        let buckets = (pile.len() / BUCKET).clamp(4, MAX_BUCKETS);
        let buckets = 1 << buckets.ilog2();
        let mut random = Random::new(0, 0);
        let mut sample: Vec<u64> = (0..buckets * SAMPLES_PER_BUCKET)
            .map(|_| pile.get(random.below(pile.len())).key())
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
        let ((items, last_items), (buckets, last_buckets)) =
            (items.as_chunks::<ABREAST>(), buckets.as_chunks_mut());
        items.iter().zip(buckets).for_each(|(items, buckets)| *buckets = self.locate(items));
        last_items
            .iter()
            .zip(last_buckets)
            .for_each(|(&item, bucket)| [*bucket] = self.locate(&[item]));
    }
}

/// Some pages, ordered by bucket.
struct Dealt<T> {
    items: Vec<T>,
    /// Where each bucket ends in `items`.
    ends: Vec<u32>,
    /// The weight of each bucket's negatives and positives.
    weights: Vec<[f64; 2]>,
}

impl<T: Item> Dealt<T> {
    fn of(pages: &[&[T]], bounds: &Bounds, spare: &mut Vec<u16>) -> Self {
        let places = room(spare, pages.len() * PAGE);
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
        let (mut ends, mut total) = (Vec::with_capacity(counts.len()), 0);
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
        let weights = match T::WEIGHTED {
            true => sums.into_iter().map(|sums| sums.map(Sum::value)).collect(),
            false => counts.into_iter().map(|counts| counts.map(f64::from)).collect(),
        };
        Self { items, ends, weights }
    }

    fn run(&self, bucket: usize) -> &[T] {
        let start = bucket.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.items[start as usize..self.ends[bucket] as usize]
    }
}

/// A pile in buckets of rising keys. Which item is where depends on the pile alone.
pub(super) struct Partition<'a, T> {
    pile: &'a Pile<T>,
    bounds: Vec<u64>,
    parts: Vec<Dealt<T>>,
}

impl<'a, T: Item> Partition<'a, T> {
    pub fn of(pile: &'a Pile<T>) -> Self {
        if pile.len() <= UNDIVIDED {
            return Self { pile, bounds: Vec::new(), parts: Vec::new() };
        }
        let bounds = Bounds::of(pile);
        // Long enough that each bucket's run spans some cache lines.
        let pages_per_part = (bounds.sorted.len().next_power_of_two() * 64 / PAGE).max(2);
        let pages: Vec<&[T]> = pile.pages().collect();
        let parts: Vec<_> = pages.chunks(pages_per_part).collect();
        let parts = parallel::map_with(parts.len(), Vec::new, |spare, i| {
            Dealt::of(parts[i], &bounds, spare)
        });
        Self { pile, bounds: bounds.sorted, parts }
    }

    /// The number of buckets.
    pub fn len(&self) -> usize {
        self.bounds.len() + 1
    }

    /// The weight of each bucket's negatives and positives.
    pub fn weights(&self) -> Vec<[f64; 2]> {
        let mut sums = vec![[Sum::default(); 2]; self.bounds.len() + 1];
        let mut add =
            |bucket: usize, weights: [f64; 2]| (0..2).for_each(|i| sums[bucket][i].add(weights[i]));
        for part in &self.parts {
            part.weights.iter().enumerate().for_each(|(bucket, &weights)| add(bucket, weights));
        }
        if self.parts.is_empty() {
            self.pile
                .pages()
                .flat_map(|page| page.chunks(1024))
                .for_each(|items| add(0, weigh(items)));
        }
        sums.into_iter().map(|sums| sums.map(Sum::value)).collect()
    }

    /// The one key that all items of `bucket` have, if its bounds say so.
    pub fn only_key(&self, bucket: usize) -> Option<u64> {
        let low = *self.bounds.get(bucket.checked_sub(1)?)?;
        (self.bounds.get(bucket) == Some(&(low + 1))).then_some(low)
    }

    /// Replaces the content of `out` by the items of `bucket`.
    pub fn gather(&self, bucket: usize, out: &mut Vec<T>) {
        out.clear();
        if self.parts.is_empty() {
            self.pile.pages().for_each(|page| out.extend_from_slice(page));
        }
        self.parts.iter().for_each(|part| out.extend_from_slice(part.run(bucket)));
    }
}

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
