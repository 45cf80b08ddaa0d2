//! Turns a column of values into small numbers and a list of the distinct values.

use std::hash::Hash;

use foldhash::HashMap;

use crate::parallel;

const CHUNK: usize = 1 << 15;
/// Up to this many distinct values, comparing with each is faster than hashing.
const FEW: usize = 4;

/// Values numbered in order of first appearance.
#[derive(Debug)]
pub struct Factorized<K> {
    /// For each row, its position in `distinct`.
    pub codes: Vec<u32>,
    /// Each value once.
    pub distinct: Vec<K>,
}

/// Numbers `values` in order of first appearance.
pub fn factorize<K: Copy + Eq + Hash>(values: impl Iterator<Item = K>) -> Factorized<K> {
    let mut distinct = Vec::new();
    let mut known = HashMap::default();
    let mut few = [None; FEW];
    let mut steps = 0..;
    let code = |value: K| {
        crate::interrupt::check_at(steps.next().unwrap_or(0));
        if distinct.len() <= FEW && size_of::<K>() <= 8 {
            // No early exit: which value comes next cannot be predicted.
            let found = (0..FEW).map(|i| (i as u32 + 1) * u32::from(few[i] == Some(value))).sum();
            if let Some(code) = u32::checked_sub(found, 1) {
                return code;
            }
        }
        *known.entry(value).or_insert_with(|| {
            if let Some(slot) = few.get_mut(distinct.len()) {
                *slot = Some(value);
            }
            distinct.push(value);
            distinct.len() as u32 - 1
        })
    };
    let codes = values.map(code).collect();
    Factorized { codes, distinct }
}

/// Numbers the records of `width` bytes in `bytes`, such as fixed-width strings, in parallel.
pub fn factorize_records(bytes: &[u8], width: usize) -> Factorized<&[u8]> {
    let chunks: Vec<&[u8]> = bytes.chunks(CHUNK * width).collect();
    let parts = parallel::map(chunks.len(), |i| factorize(chunks[i].chunks_exact(width)));
    let whole = factorize(parts.iter().flat_map(|part| part.distinct.iter().copied()));
    let mut codes = Vec::with_capacity(bytes.len() / width);
    let mut renumbered = &whole.codes[..];
    for part in &parts {
        codes.extend(part.codes.iter().map(|&code| renumbered[code as usize]));
        renumbered = &renumbered[part.distinct.len()..];
    }
    Factorized { codes, distinct: whole.distinct }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_numbered_as_they_appear() {
        let found = factorize([9, 9, 4, 9, 1, 2, 3, 4, 8, 3].into_iter());
        assert_eq!(found.codes, [0, 0, 1, 0, 2, 3, 4, 1, 5, 4]);
        assert_eq!(found.distinct, [9, 4, 1, 2, 3, 8]);
    }

    #[test]
    fn records_decode_to_themselves_across_chunks() {
        let bytes: Vec<u8> =
            (0..3 * CHUNK).flat_map(|i| [(i % 7) as u8, (i / 999) as u8]).collect();
        let found = factorize_records(&bytes, 2);
        let decoded: Vec<&[u8]> = found.codes.iter().map(|&c| found.distinct[c as usize]).collect();
        assert_eq!(decoded.concat(), bytes);
    }
}
