//! Writes index arrays from a number for each row.

use crate::numeric::simd::{self, vectorized};

/// Returns the rows whose part passes `test`, in rising order. `count` estimates how many there
/// are.
pub(super) fn matching(parts: &[u32], count: usize, test: impl Fn(u32) -> bool + Copy) -> Vec<i64> {
    let mut positions = Vec::with_capacity(count);
    vectorized!({
        let mut found = [0; STEP_LEN + 8];
        for (first, parts) in (0..).step_by(STEP_LEN).zip(parts.chunks(STEP_LEN)) {
            let mut chosen = [0u8; STEP_LEN];
            let mut count = 0;
            simd::map(parts, &mut chosen, move |part| u8::from(test(part)));
            // Eight rows at a time, without a branch: surplus entries are overwritten in the next
            // step.
            for (start, &flags) in (first..).step_by(8).zip(chosen.as_chunks().0) {
                let bits = (u64::from_le_bytes(flags).wrapping_mul(GATHER_BITS) >> 56) as usize;
                let rows: [i64; 8] = std::array::from_fn(|i| start + SET_BITS[bits][i]);
                found[count..count + 8].copy_from_slice(&rows);
                count += bits.count_ones() as usize;
            }
            positions.extend_from_slice(&found[..count]);
        }
    });
    positions
}

/// Returns each row as many times as its count says. `total` is the sum of the counts.
pub(super) fn repeated(counts: &[u32], total: usize) -> Vec<i64> {
    const USUAL: usize = 4;
    let mut positions = vec![0; total + USUAL];
    let mut at = 0;
    vectorized!(for (row, &count) in (0..).zip(counts) {
        positions[at..at + USUAL].fill(row);
        if count as usize > USUAL {
            positions[at..at + count as usize].fill(row);
        }
        at += count as usize;
    });
    positions.truncate(total);
    positions
}

/// Returns the rows of several ranges, one after another.
pub(super) fn ranges<const N: usize>(ranges: [std::ops::Range<usize>; N]) -> Vec<i64> {
    let mut positions = Vec::with_capacity(ranges.iter().map(ExactSizeIterator::len).sum());
    vectorized!(for range in ranges {
        positions.extend(range.map(|row| row as i64));
    });
    positions
}

const STEP_LEN: usize = 512;
/// Multiplying by this moves the lowest bit of each byte into the top byte.
const GATHER_BITS: u64 = 0x0102_0408_1020_4080;
/// For each byte, the places of its set bits.
static SET_BITS: [[i64; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut at = 0usize;
    while at < 256 * 8 {
        let (byte, bit) = (at / 8, at % 8);
        if byte >> bit & 1 == 1 {
            table[byte][(byte % (1 << bit)).count_ones() as usize] = bit as i64;
        }
        at += 1;
    }
    table
};
