//! Cuts items into buckets of rising keys, in the cheapest way that suits them.

use super::item::{Item, weigh};
use super::paged_vec::PagedVec;
use super::partition::Partition;
use super::presorted::Presorted;
use super::sort::Sorter;
use crate::numeric::simd::sized_slice;

/// Up to this many items go into a single bucket.
pub(super) const MAX_SINGLE_BUCKET: usize = 1 << 14;
/// With fewer items, it does not pay to check whether they are in order.
const MIN_PRESORTED: usize = 256;

/// The buckets depend only on the items and their order, and not on the thread count.
pub(super) enum Buckets<'a, T> {
    Single(&'a PagedVec<T>),
    Presorted(Presorted<'a, T>),
    Partitioned(Partition<T>),
}

/// Working memory for [`Buckets::sorted`].
#[derive(Default)]
pub(super) struct SortMemory<T> {
    gathered: Vec<T>,
    sorted: Vec<T>,
    sorter: Sorter,
}

impl<T> SortMemory<T> {
    /// Returns whether it is small enough to keep for the next ranking.
    pub fn is_small(&self) -> bool {
        self.gathered.capacity() <= 4 * MAX_SINGLE_BUCKET
    }
}

impl<'a, T: Item> Buckets<'a, T> {
    pub fn of(paged: &'a PagedVec<T>) -> Self {
        if paged.len() >= MIN_PRESORTED
            && let Some(presorted) = Presorted::of(paged)
        {
            Self::Presorted(presorted)
        } else if paged.len() <= MAX_SINGLE_BUCKET {
            Self::Single(paged)
        } else {
            Self::Partitioned(Partition::of(paged))
        }
    }

    /// Returns the weight of each bucket's negatives and positives. A bucket may be empty.
    pub fn weights(&self) -> Vec<[f64; 2]> {
        match self {
            Self::Single(paged) => vec![weigh(paged.pages())],
            Self::Presorted(presorted) => presorted.weights.clone(),
            Self::Partitioned(partition) => partition.weights(),
        }
    }

    /// Returns the key of `bucket` if it is known to have only one.
    pub fn only_key(&self, bucket: usize) -> Option<u64> {
        match self {
            Self::Single(_) => None,
            Self::Presorted(presorted) => presorted.only_key(bucket),
            Self::Partitioned(partition) => partition.only_key(bucket),
        }
    }

    /// Returns the items of `bucket` in the order of their keys.
    pub fn sorted<'m>(&self, bucket: usize, memory: &'m mut SortMemory<T>) -> &'m [T] {
        let gathered = &mut memory.gathered;
        gathered.clear();
        match self {
            Self::Single(paged) => paged.pages().for_each(|page| gathered.extend_from_slice(page)),
            Self::Partitioned(partition) => partition.gather(bucket, gathered),
            Self::Presorted(presorted) => {
                presorted.gather(bucket, gathered);
                return gathered;
            }
        }
        let sorted = sized_slice(&mut memory.sorted, gathered.len());
        memory.sorter.sort(gathered, sorted);
        sorted
    }
}
