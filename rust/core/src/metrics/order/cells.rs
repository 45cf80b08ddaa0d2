//! Sorts evenly spread 32-bit positions.
//!
//! One pass drops each position into a *cell*, a range that is expected to get about seven. A
//! sorting network then sorts eight cells at once, one in each lane of a vector.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u32x8;

use super::positions::cut;
use crate::numeric::simd::{sized_slice, vectorized, with_vectors};

/// The most positions that a cell holds.
const CAPACITY: usize = 16;
/// The number of positions that a cell should get. About one cell in a thousand then overflows.
const EXPECTED: usize = 7;
/// The number of cells that are sorted together, as a group.
const LANES: usize = 8;
/// A group has a row of counters, and then a row for each place in a cell.
const ROWS: usize = 1 + CAPACITY;
/// A counter holds the distance from itself to the next free slot of its cell.
const STEP: u32 = LANES as u32;
/// The value of an unused slot, which sorts last.
const EMPTY: u32 = u32::MAX;
const EMPTY_GROUP: Group = {
    let mut group = [[EMPTY; LANES]; ROWS];
    group[0] = [STEP; LANES];
    group
};
/// How many positions find their slots before any is stored, which lets their loads overlap.
const INTERLEAVED: usize = 4;

type Group = [[u32; LANES]; ROWS];

/// Working memory for [`Cells::argsort`].
#[derive(Default)]
pub(super) struct Cells {
    /// All groups are empty between sorts.
    groups: Vec<Group>,
    /// For each position, where its cell's counter is among the numbers of `groups`.
    counters: Vec<u32>,
    /// The counter and code of each position whose cell was full.
    overflow: Vec<[u32; 2]>,
    /// For each cell that overflowed, where the next of its extra codes goes in the output.
    spare_places: Vec<u32>,
    /// The output, with room for the unused slots of the last cell.
    sorted: Vec<u32>,
}

impl Cells {
    /// Returns the indices of `positions` in sorted order. The positions are overwritten.
    ///
    /// The order has two flaws. The ranges that are added to `crowded` have the right indices, but
    /// unsorted. And very close positions, which are in one cell, may be in either order.
    pub fn argsort(&mut self, positions: &mut [u32], crowded: &mut Vec<Range<usize>>) -> &[u32] {
        let len = positions.len();
        let cell_count = len / EXPECTED;
        let group_count = cell_count.div_ceil(LANES);
        self.groups.resize(self.groups.len().max(group_count), EMPTY_GROUP);
        let index_mask = u32::MAX >> (len as u32).leading_zeros();
        let counters = sized_slice(&mut self.counters, len);
        vectorized!(encode(positions, counters, cell_count as u32, index_mask));
        let groups = &mut self.groups[..group_count];
        self.overflow.clear();
        fill(counters, positions, groups.as_flattened_mut().as_flattened_mut(), &mut self.overflow);
        let sorted = sized_slice(&mut self.sorted, len + CAPACITY);
        let spare_places = sized_slice(&mut self.spare_places, group_count * LANES);
        let mut output = Output { sorted, index_mask, spare_places, crowded };
        with_vectors!(simd => drain(simd, groups, &mut output));
        for &[counter, code] in &self.overflow {
            let counter = counter as usize;
            let place = &mut spare_places[counter / (ROWS * LANES) * LANES + counter % LANES];
            sorted[*place as usize] = code & index_mask;
            *place += 1;
        }
        &sorted[..len]
    }
}

/// Finds the counter of each position's cell, and replaces the position by its *code*: the leading
/// bits of its position within the cell, followed by its index.
#[inline(always)]
fn encode(positions: &mut [u32], counters: &mut [u32], cell_count: u32, index_mask: u32) {
    for (index, (position, counter)) in positions.iter_mut().zip(counters).enumerate() {
        let (cell, within) = cut(*position, cell_count);
        *counter = cell / STEP * (ROWS as u32 * STEP) + cell % STEP;
        *position = within & !index_mask | index as u32;
    }
}

/// Puts each code into the next free slot of its cell, or else into `overflow`.
#[inline(never)]
fn fill(counters: &[u32], codes: &[u32], slots: &mut [u32], overflow: &mut Vec<[u32; 2]>) {
    let (counters, last_counters) = counters.as_chunks::<INTERLEAVED>();
    let (codes, last_codes) = codes.as_chunks::<INTERLEAVED>();
    for (counters, codes) in counters.iter().zip(codes) {
        fill_some(counters, codes, slots, overflow);
    }
    for (&counter, &code) in last_counters.iter().zip(last_codes) {
        fill_some(&[counter], &[code], slots, overflow);
    }
}

#[inline(always)]
fn fill_some<const N: usize>(
    counters: &[u32; N],
    codes: &[u32; N],
    slots: &mut [u32],
    overflow: &mut Vec<[u32; 2]>,
) {
    let mut distances = [0; N];
    for (distance, &counter) in distances.iter_mut().zip(counters) {
        *distance = slots[counter as usize];
        slots[counter as usize] += STEP;
    }
    for at in 0..N {
        if distances[at] <= CAPACITY as u32 * STEP {
            slots[(counters[at] + distances[at]) as usize] = codes[at];
        } else {
            std::hint::cold_path();
            overflow.push([counters[at], codes[at]]);
        }
    }
}

/// Where [`drain`] writes.
struct Output<'a> {
    sorted: &'a mut [u32],
    index_mask: u32,
    spare_places: &'a mut [u32],
    crowded: &'a mut Vec<Range<usize>>,
}

/// Writes the indices of each cell in sorted order, and empties the cells.
#[inline(always)]
fn drain<S: Simd>(simd: S, groups: &mut [Group], output: &mut Output) {
    let sorted = &mut *output.sorted;
    let index_mask = u32x8::splat(simd, output.index_mask);
    let mut start = 0;
    for (at, group) in groups.iter_mut().enumerate() {
        let counters = group[0];
        let mut vectors = [index_mask; CAPACITY];
        for (vector, row) in vectors.iter_mut().zip(&group[1..]) {
            *vector = u32x8::load_array_ref(simd, row);
        }
        group[0] = [STEP; LANES];
        for row in &mut group[1..] {
            u32x8::splat(simd, EMPTY).store_array(row);
        }
        sort_lanes(&mut vectors);
        let cells = interleaved(interleaved(interleaved(interleaved(vectors))));
        for (lane, counter) in counters.into_iter().enumerate() {
            // The next cell overwrites the unused slots of this one.
            let out = &mut sorted[start..][..CAPACITY];
            (cells[2 * lane] & index_mask).store_slice(&mut out[..LANES]);
            (cells[2 * lane + 1] & index_mask).store_slice(&mut out[LANES..]);
            let count = (counter / STEP - 1) as usize;
            if count > CAPACITY {
                std::hint::cold_path();
                output.spare_places[at * LANES + lane] = (start + CAPACITY) as u32;
                output.crowded.push(start..start + count);
            }
            start += count;
        }
    }
}

/// Batcher's odd-even merge sort.
#[inline(always)]
fn sort_lanes<S: Simd>(vectors: &mut [u32x8<S>; CAPACITY]) {
    macro_rules! order {
        ($([$low:literal, $high:literal]),*) => {$(
            let (a, b) = (vectors[$low], vectors[$high]);
            (vectors[$low], vectors[$high]) = (a.min(b), a.max(b));
        )*};
    }
    order!([0, 1], [2, 3], [4, 5], [6, 7], [8, 9], [10, 11], [12, 13], [14, 15]);
    order!([0, 2], [1, 3], [4, 6], [5, 7], [8, 10], [9, 11], [12, 14], [13, 15]);
    order!([1, 2], [5, 6], [9, 10], [13, 14]);
    order!([0, 4], [1, 5], [2, 6], [3, 7], [8, 12], [9, 13], [10, 14], [11, 15]);
    order!([2, 4], [3, 5], [10, 12], [11, 13]);
    order!([1, 2], [3, 4], [5, 6], [9, 10], [11, 12], [13, 14]);
    order!([0, 8], [1, 9], [2, 10], [3, 11], [4, 12], [5, 13], [6, 14], [7, 15]);
    order!([4, 8], [5, 9], [6, 10], [7, 11]);
    order!([2, 4], [3, 5], [6, 8], [7, 9], [10, 12], [11, 13]);
    order!([1, 2], [3, 4], [5, 6], [7, 8], [9, 10], [11, 12], [13, 14]);
}

/// Interleaves the first half of the numbers with the second. Doing so four times transposes them,
/// which leaves each cell in two neighbouring vectors.
#[inline(always)]
fn interleaved<S: Simd>(vectors: [u32x8<S>; CAPACITY]) -> [u32x8<S>; CAPACITY] {
    let mut out = vectors;
    for at in 0..CAPACITY / 2 {
        (out[2 * at], out[2 * at + 1]) = vectors[at].interleave(vectors[at + CAPACITY / 2]);
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A network that sorts all sequences of zeros and ones sorts everything.
    #[test]
    fn the_network_sorts_every_sequence_of_zeros_and_ones() {
        with_vectors!(simd => for first in (0..1u32 << CAPACITY).step_by(LANES) {
            let bits = |place| u32x8::from_fn(simd, |lane| (first + lane as u32) >> place & 1);
            let mut vectors = std::array::from_fn(bits);
            sort_lanes(&mut vectors);
            assert!((0..LANES).all(|lane| vectors.is_sorted_by_key(|vector| vector[lane])));
        });
    }
}
