//! Sorts a bucket in cache, with almost no branch that depends on the data.
//!
//! `positions` shortens the keys to 32 bits, and `cells` sorts those with vector instructions. What
//! remains is rare: cells that overflowed, and neighbours that 32 bits could not tell apart.

use std::ops::Range;

use super::cells::Cells;
use super::item::Keyed;
use super::positions;
use crate::numeric::simd::{self, sized_slice, vectorized};

/// Up to this many items, the standard sort is quicker.
const FEW: usize = 20;
/// With more items than this, their indices would leave too few bits for their positions.
const MOST: usize = 1 << 22;

/// Working memory for [`Sorter::sort`].
#[derive(Default)]
pub(crate) struct Sorter {
    positions: Vec<u32>,
    cells: Cells,
    /// The parts of the output that are not sorted yet.
    crowded: Vec<Range<usize>>,
}

impl Sorter {
    /// Writes `items` to `out` in the order of their keys. `items` is overwritten.
    pub fn sort<T: Keyed>(&mut self, items: &mut [T], out: &mut [T]) {
        if items.len() <= FEW || items.len() > MOST {
            out.copy_from_slice(items);
            return out.sort_unstable_by_key(|item| item.key());
        }
        let positions = sized_slice(&mut self.positions, items.len());
        if !positions::spread(items, positions) {
            return out.copy_from_slice(items);
        }
        let pending = self.crowded.len();
        let indices = self.cells.argsort(positions, &mut self.crowded);
        let unsorted = &*items;
        simd::map_by_fours(indices, out, move |index| unsorted[index as usize]);
        // A cell has only a fraction of the items or of their range, which bounds the recursion.
        while self.crowded.len() > pending
            && let Some(cell) = self.crowded.pop()
        {
            items[cell.clone()].copy_from_slice(&out[cell.clone()]);
            self.sort(&mut items[cell.clone()], &mut out[cell]);
        }
        mend_order(out);
    }
}

/// Sorts items of which only a few are out of order, each by less than a cell.
fn mend_order<T: Keyed>(items: &mut [T]) {
    const STEP_LEN: usize = 256;
    for start in (0..items.len() - 1).step_by(STEP_LEN) {
        let end = items.len().min(start + STEP_LEN + 1);
        if is_sorted(&items[start..end]) {
            continue;
        }
        for mut at in start + 1..end {
            while at > 0 && items[at - 1].key() > items[at].key() {
                items.swap(at - 1, at);
                at -= 1;
            }
        }
    }
}

/// Returns whether no key is below the one before it.
fn is_sorted<T: Keyed>(items: &[T]) -> bool {
    vectorized!(simd::all_neighbours(items, |a, b| a.key() as i64 <= b.key() as i64))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::random::Random;

    impl Keyed for (u64, u32) {
        fn key(self) -> u64 {
            self.0
        }
    }

    /// Even, bell-shaped and skewed keys, ties, clusters, and the ends of the range.
    pub const SPREADS: [fn(&mut Random) -> u64; 9] = [
        |random| random.bits() >> 1,
        |random| (0..4).map(|_| random.bits() >> 3).sum(),
        |random| random.bits() >> 1 >> random.below(63),
        |random| (u64::MAX >> 1) - (random.bits() >> 1 >> random.below(63)),
        |random| random.below(3) as u64 * (u64::MAX >> 2),
        |random| random.below(40) as u64,
        |random| (random.below(50) << 40 | random.below(4)) as u64,
        |random| (random.below(5000) << 50 | random.below(1000)) as u64,
        |random| if random.below(100) == 0 { random.bits() >> 1 } else { u64::MAX >> 1 },
    ];

    #[test]
    fn agrees_with_the_standard_sort_on_any_spread() {
        let mut random = Random::new(1, 0);
        let mut sorter = Sorter::default();
        for draw in SPREADS {
            for len in [0, 1, 20, 21, 22, 63, 64, 100, 1000, 70_000] {
                let mut expected: Vec<_> = (0..len).map(|i| (draw(&mut random), i)).collect();
                let mut sorted = expected.clone();
                sorter.sort(&mut expected.clone(), &mut sorted);
                assert!(sorted.is_sorted_by_key(|item| item.0));
                expected.sort_unstable();
                sorted.sort_unstable();
                assert_eq!(sorted, expected);
            }
        }
    }
}
