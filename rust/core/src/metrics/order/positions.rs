//! Maps keys, in order, to 32-bit *positions* that are about evenly spread.

use super::item::Keyed;
use crate::numeric::simd::{self, vectorized};

/// Uneven positions are cut into at most this many bins, each of which is then stretched or shrunk.
const MAX_BINS: usize = 256;
const MIN_BINS: usize = 4;
const ITEMS_PER_BIN: usize = 64;
/// One position in this many is counted to find how full each bin is.
const SAMPLING_STEP: usize = 4;
/// The number of positions that are looked at to tell whether they are evenly spread.
const GLANCE: usize = 256;

/// Maps a range of keys linearly to the numbers below 2^32.
#[derive(Clone, Copy)]
struct Scale {
    low: u64,
    leading_zeros: u32,
    factor: u32,
}

impl Scale {
    /// Creates the scale from the lowest and the highest key, which must differ.
    fn new([low, high]: [u64; 2]) -> Self {
        let leading_zeros = (high - low).leading_zeros();
        let top = (high - low) << leading_zeros >> 32;
        Self { low, leading_zeros, factor: ((1 << 63) / (top + 1)) as u32 }
    }

    #[inline(always)]
    fn position(self, key: u64) -> u32 {
        let top = (key - self.low) << self.leading_zeros >> 32;
        ((top * u64::from(self.factor)) >> 31) as u32
    }
}

/// Writes the position of each item. Returns false, and writes nothing, if all keys are equal.
pub(super) fn spread<T: Keyed>(items: &[T], positions: &mut [u32]) -> bool {
    // AVX2 compares only signed numbers.
    let (low, high) = vectorized!(items.iter().fold((i64::MAX, 0), |(low, high), item| {
        (low.min(item.key() as i64), high.max(item.key() as i64))
    }));
    if low == high {
        return false;
    }
    let scale = Scale::new([low as u64, high as u64]);
    vectorized!(simd::map(items, positions, move |item| scale.position(item.key())));
    if !is_even(positions) {
        even_out(positions);
    }
    true
}

/// Returns whether no quarter of the range holds more than a third of a sample of the positions.
fn is_even(positions: &[u32]) -> bool {
    let sample = positions.iter().step_by(positions.len().div_ceil(GLANCE));
    let most = sample.len() / 3;
    // The four counts share one number, 16 bits each, so that they stay in a register.
    let counts: u64 = sample.map(|position| 1 << (16 * (position >> 30))).sum();
    (0..4).all(|quarter| usize::from((counts >> (16 * quarter)) as u16) <= most)
}

/// Gives each bin of positions a share of the range that equals its share of a sample.
fn even_out(positions: &mut [u32]) {
    let bits = (positions.len() / ITEMS_PER_BIN).clamp(MIN_BINS, MAX_BINS).ilog2();
    let bin = |position: u32| (position >> (32 - bits)) as usize % MAX_BINS;
    // Counting from one leaves room for the positions that the sample misses.
    let mut counts = [1u32; MAX_BINS];
    positions.iter().step_by(SAMPLING_STEP).for_each(|&position| counts[bin(position)] += 1);
    let counts = &counts[..1 << bits];
    let unit = u32::MAX / counts.iter().sum::<u32>();
    let mut lines = [[0; 2]; MAX_BINS];
    let mut start = 0;
    for (line, count) in lines.iter_mut().zip(counts) {
        *line = [start, count * unit];
        start += count * unit;
    }
    for position in positions {
        let [start, width] = lines[bin(*position)];
        *position = start + cut(*position << bits, width).0;
    }
}

/// Cuts the range of positions into equal parts. Returns the part that holds `position`, and the
/// position within that part.
#[inline(always)]
pub(super) fn cut(position: u32, parts: u32) -> (u32, u32) {
    let product = u64::from(position) * u64::from(parts);
    ((product >> 32) as u32, product as u32)
}
