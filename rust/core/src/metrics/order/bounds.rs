//! The bounds between buckets, and the search for each item's bucket.
//!
//! The bounds come from a sample, so that any distribution is spread evenly. Most items find their
//! bucket in a table, by the leading bits of their key. The others search a tree.

use fearless_simd::prelude::*;
use fearless_simd::u16x32;

use super::item::Keyed;
use super::paged_vec::PagedVec;
use super::sort::Sorter;
use crate::numeric::simd::{self, with_vectors};
use crate::random::Random;

/// The number of items that a bucket should get, unless there would be more than [`MANY_BUCKETS`].
pub(super) const BUCKET: usize = 1 << 11;
/// With more buckets than this, distributing the items slows down, so buckets grow first.
const MANY_BUCKETS: usize = 1 << 9;
const LARGE_BUCKET: usize = 1 << 13;
const MAX_BUCKETS: usize = 1 << 12;
const SAMPLES_PER_BUCKET: usize = 8;
const ENTRIES_PER_BUCKET: usize = 32;
const MIN_ENTRIES: usize = 1 << 12;
const MAX_ENTRIES: usize = 1 << 15;
/// The table leaves out this share of the keys at each end, so that outliers do not stretch it.
const TAIL: usize = 128;
/// Marks an entry of the table whose keys belong to several buckets.
const SEVERAL: u16 = u16::MAX;
/// How many tree searches advance together, which hides the latency of their loads.
const INTERLEAVED: usize = 8;

/// Cuts some of the keys into equally wide ranges. All other keys are in the range `outside`.
#[derive(Clone, Copy)]
struct Ranges {
    low: u64,
    shift: u32,
    outside: usize,
}

impl Ranges {
    fn new([low, high]: [u64; 2], count: usize) -> Self {
        let shift = (64 - (high - low).leading_zeros()).saturating_sub(count.ilog2());
        Self { low, shift, outside: ((high - low) >> shift) as usize + 1 }
    }

    /// Keys below `low` wrap around to at least 2^63, which is beyond every range.
    #[inline(always)]
    fn of(self, key: u64) -> usize {
        (key.wrapping_sub(self.low) >> self.shift).min(self.outside as u64) as usize
    }

    fn start(self, range: usize) -> u64 {
        self.low + ((range as u64) << self.shift)
    }
}

pub(super) struct Bounds {
    /// The lowest key of each bucket except the first. A key frequent enough to fill a bucket gets
    /// its own, which needs no sorting.
    pub sorted: Vec<u64>,
    ranges: Ranges,
    /// The bucket of each range, or [`SEVERAL`].
    table: Vec<u16>,
    /// `sorted` as an implicit search tree with its root at 1. Its length is a power of two.
    tree: Vec<u64>,
}

impl Bounds {
    pub fn of<T: Keyed>(paged: &PagedVec<T>) -> Self {
        let len = paged.len();
        let buckets = (len / BUCKET).min(MANY_BUCKETS).max(len / LARGE_BUCKET).min(MAX_BUCKETS);
        let sample = sorted_sample(paged, buckets * SAMPLES_PER_BUCKET);
        let tail = sample.len() / TAIL;
        let entries = (buckets * ENTRIES_PER_BUCKET).clamp(MIN_ENTRIES, MAX_ENTRIES);
        let ranges = Ranges::new([sample[tail], sample[sample.len() - 1 - tail]], entries);
        let picked: Vec<u64> = sample.into_iter().step_by(SAMPLES_PER_BUCKET).skip(1).collect();
        let mut sorted = Vec::new();
        for in_range in picked.chunk_by(|&a, &b| ranges.of(a) == ranges.of(b)) {
            let range = ranges.of(in_range[0]);
            if in_range.len() == 1 && range < ranges.outside {
                // Moving the only bound of a range to its start spares its items the tree.
                sorted.push(ranges.start(range));
                continue;
            }
            for run in in_range.chunk_by(|a, b| a == b) {
                sorted.extend([run[0], run[0] + 1].into_iter().take(run.len()));
            }
        }
        sorted.dedup();
        Self { table: table(&sorted, ranges), tree: tree(&sorted), ranges, sorted }
    }

    /// Writes the bucket of each item. `unplaced` is working memory.
    pub fn locate<T: Keyed>(&self, items: &[T], buckets: &mut [u16], unplaced: &mut Vec<usize>) {
        let ranges = self.ranges;
        let table = &self.table[..=ranges.outside];
        let look_up = |item: T| table[ranges.of(item.key())];
        simd::map_by_fours(items, buckets, look_up);
        unplaced.clear();
        with_vectors!(simd => find_unplaced(simd, buckets, unplaced));
        let Some(&last) = unplaced.last() else { return };
        unplaced.resize(unplaced.len().next_multiple_of(INTERLEAVED), last);
        for places in unplaced.as_chunks::<INTERLEAVED>().0 {
            let found = self.search(std::array::from_fn(|i| items[places[i]].key()));
            places.iter().zip(found).for_each(|(&at, bucket)| buckets[at] = bucket);
        }
    }

    #[inline(always)]
    fn search(&self, keys: [u64; INTERLEAVED]) -> [u16; INTERLEAVED] {
        let leaves = self.tree.len();
        let mut nodes = [1usize; INTERLEAVED];
        for _ in 0..leaves.ilog2() {
            for (node, key) in nodes.iter_mut().zip(keys) {
                *node = 2 * *node + usize::from(self.tree[*node & (leaves - 1)] <= key);
            }
        }
        nodes.map(|node| (node - leaves) as u16)
    }
}

fn sorted_sample<T: Keyed>(paged: &PagedVec<T>, count: usize) -> Vec<u64> {
    let mut random = Random::new(0, 0);
    let mut sample: Vec<T> = (0..count).map(|_| paged.get(random.below(paged.len()))).collect();
    let mut sorted = sample.clone();
    Sorter::default().sort(&mut sample, &mut sorted);
    sorted.into_iter().map(T::key).collect()
}

/// Appends the places of the entries that are [`SEVERAL`].
#[inline(always)]
fn find_unplaced<S: Simd>(simd: S, buckets: &[u16], unplaced: &mut Vec<usize>) {
    let (chunks, rest) = buckets.as_chunks::<64>();
    for (first, chunk) in (0..).step_by(64).zip(chunks) {
        let low = u16x32::from_slice(simd, &chunk[..32]).simd_eq(SEVERAL);
        let high = u16x32::from_slice(simd, &chunk[32..]).simd_eq(SEVERAL);
        let mut bits = low.to_bitmask() | high.to_bitmask() << 32;
        while bits != 0 {
            unplaced.push(first + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }
    unplaced
        .extend((buckets.len() - rest.len()..buckets.len()).filter(|&at| buckets[at] == SEVERAL));
}

fn table(bounds: &[u64], ranges: Ranges) -> Vec<u16> {
    let mut table = Vec::with_capacity(ranges.outside + 1);
    let mut bucket = bounds.partition_point(|&bound| bound < ranges.low);
    for &bound in bounds[bucket..].iter().take_while(|&&bound| ranges.of(bound) < ranges.outside) {
        let range = ranges.of(bound);
        table.resize(table.len().max(range), bucket as u16);
        if bound != ranges.start(range) {
            table.resize(range + 1, SEVERAL);
        }
        bucket += 1;
    }
    table.resize(ranges.outside, bucket as u16);
    table.push(SEVERAL);
    table
}

fn tree(bounds: &[u64]) -> Vec<u64> {
    let leaves = (bounds.len() + 1).next_power_of_two();
    let mut tree = vec![u64::MAX; leaves];
    for (rank, &bound) in (1usize..).zip(bounds) {
        tree[(leaves + rank) >> (rank.trailing_zeros() + 1)] = bound;
    }
    tree
}

#[cfg(test)]
mod tests {
    use super::super::sort::tests::SPREADS;
    use super::*;

    #[test]
    fn each_key_lies_between_the_bounds_of_its_bucket() {
        let mut random = Random::new(2, 0);
        for draw in SPREADS {
            for len in [20_000, 300_000] {
                let items: Vec<(u64, u32)> = (0..len).map(|i| (draw(&mut random), i)).collect();
                let mut paged = PagedVec::default();
                paged.extend(&items);
                let bounds = Bounds::of(&paged);
                assert!(bounds.sorted.is_sorted_by(|a, b| a < b));
                let mut buckets = vec![0; items.len()];
                bounds.locate(&items, &mut buckets, &mut Vec::new());
                for (item, bucket) in items.iter().zip(buckets) {
                    let expected = bounds.sorted.partition_point(|&bound| bound <= item.0);
                    assert_eq!(usize::from(bucket), expected);
                }
            }
        }
    }
}
