//! Sorts a bucket in cache, with almost no branch that depends on the data.
//!
//! One counting pass spreads the items over about as many cells as there are items. Each item is
//! then within a few places of its final position, which is found by vectorised comparisons with
//! its neighbours.

use super::item::Keyed;
use crate::numeric::simd::{self, sized_slice, vectorized};

/// How many neighbours on each side an item is compared with. Cells with more items than that are
/// sorted first.
const REACH: usize = 8;
/// Up to this many items, the standard sort is quicker.
const FEW: usize = 24;
const MAX_CELL_BITS: u32 = 16;

/// Working memory for [`Sorter::sort`].
#[derive(Default)]
pub(crate) struct Sorter {
    cells: Vec<u32>,
    ends: Vec<u32>,
    crowded: Vec<(u32, u32)>,
    keys: Vec<i64>,
    moves: Vec<i64>,
}

impl Sorter {
    /// Sorts `items` by key. `spare` must have the same length, and is overwritten.
    pub fn sort<T: Keyed>(&mut self, items: &mut [T], spare: &mut [T]) {
        if items.len() <= FEW || u32::try_from(items.len()).is_err() {
            return items.sort_unstable_by_key(|item| item.key());
        }
        let (low, high) = vectorized!(items.iter().fold((i64::MAX, 0), |(low, high), item| {
            (low.min(item.key() as i64), high.max(item.key() as i64))
        }));
        if low == high {
            return;
        }
        // Each level settles at least five bits of the keys, which bounds the recursion.
        let bits = (items.len().ilog2() + 2).min(MAX_CELL_BITS);
        let shift = ((high - low).ilog2() + 1).saturating_sub(bits);
        let pending = self.crowded.len();
        self.spread(items, spare, low as u64, shift, ((high - low) >> shift) as usize + 1);
        let mut unsettled = items.len();
        while self.crowded.len() > pending {
            let cell = self.crowded.pop().map_or(0..0, |(start, end)| start as usize..end as usize);
            unsettled -= cell.len();
            self.sort(&mut spare[cell.clone()], &mut items[cell]);
        }
        if unsettled == 0 || shift == 0 {
            items.copy_from_slice(spare);
        } else {
            self.settle(spare, items);
        }
    }

    /// Sorts by the leading bits of `key - low` with a counting sort, and records the crowded
    /// cells.
    fn spread<T: Keyed>(
        &mut self,
        items: &[T],
        out: &mut [T],
        low: u64,
        shift: u32,
        cell_count: usize,
    ) {
        let cells = sized_slice(&mut self.cells, items.len());
        let ends = sized_slice(&mut self.ends, cell_count);
        vectorized!(simd::map(items, cells, |item| ((item.key() - low) >> shift) as u32));
        ends.fill(0);
        cells.iter().for_each(|&cell| ends[cell as usize] += 1);
        let mut total = 0;
        for end in ends.iter_mut() {
            let count = std::mem::replace(end, total);
            total += count;
            if count as usize > REACH + 1 {
                self.crowded.push((*end, total));
            }
        }
        for (&item, &cell) in items.iter().zip(&*cells) {
            let end = &mut ends[cell as usize];
            out[*end as usize] = item;
            *end += 1;
        }
    }

    /// Sorts items into `out`, given that those out of order are at most `REACH` apart.
    fn settle<T: Keyed>(&mut self, items: &[T], out: &mut [T]) {
        let len = items.len();
        let keys = sized_slice(&mut self.keys, len + 2 * REACH);
        let moves = sized_slice(&mut self.moves, len);
        vectorized!({
            keys[..REACH].fill(i64::MIN);
            simd::map(items, &mut keys[REACH..], |item| item.key() as i64);
            keys[REACH + len..].fill(i64::MAX);
            for (window, step) in keys.windows(2 * REACH + 1).zip(moves.iter_mut()) {
                let key = window[REACH];
                let mut net = 0;
                for i in 0..REACH {
                    net += i64::from(window[REACH + 1 + i] < key) - i64::from(window[i] > key);
                }
                *step = net;
            }
        });
        for (at, (&item, &step)) in items.iter().zip(&*moves).enumerate() {
            out[at.wrapping_add_signed(step as isize)] = item;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    impl Keyed for (u64, u32) {
        fn key(self) -> u64 {
            self.0
        }
    }

    #[test]
    fn agrees_with_the_standard_sort_on_any_spread() {
        let mut random = Random::new(1, 0);
        let draws: [fn(&mut Random) -> u64; 5] = [
            |random| random.bits() >> 1,
            |random| random.bits() >> 1 >> random.below(63),
            |random| random.below(3) as u64 * (u64::MAX >> 2),
            |random| random.below(40) as u64,
            |random| (random.below(50) << 40 | random.below(4)) as u64,
        ];
        for draw in draws {
            for len in [0, 1, 24, 25, 26, 100, 1000, 70_000] {
                let mut items: Vec<(u64, u32)> = (0..len).map(|i| (draw(&mut random), i)).collect();
                let (mut expected, mut spare) = (items.clone(), items.clone());
                Sorter::default().sort(&mut items, &mut spare);
                assert!(items.is_sorted_by_key(|item| item.0));
                expected.sort_unstable();
                items.sort_unstable();
                assert_eq!(items, expected);
            }
        }
    }
}
