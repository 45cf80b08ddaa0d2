//! Packs a score and its class into 64 bits.
//!
//! A float64 has no spare bit. Negative scores are therefore stored apart from the others, which
//! frees the sign bit. Within either half, keys rise as scores fall. -0.0 and 0.0 have the same
//! key.

use crate::Result;
use crate::metrics::states::{Stored, Words};
use crate::numeric::simd::vectorized;
use crate::numeric::{Sum, reduce};

/// Something to sort by a key below 2^63.
pub(crate) trait Keyed: Copy + Default + Send + Sync + 'static {
    fn key(self) -> u64;
}

/// A row of a ranking.
pub(crate) trait Item: Keyed {
    const WEIGHTED: bool;
    /// Whether the item stores its row number.
    const HAS_ROW: bool = false;

    fn new(tagged: Tagged, weight: f64) -> Self;
    fn tagged(self) -> Tagged;
    fn weight(self) -> f64;

    #[inline(always)]
    fn at_row(self, _row: u32) -> Self {
        self
    }

    #[inline(always)]
    fn row(self) -> u32 {
        0
    }

    #[inline(always)]
    fn is_positive(self) -> bool {
        self.tagged().0 & 1 == 1
    }
}

/// The key, followed by one bit that is set for the positive class.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Tagged(pub(super) u64);

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Weighted(Tagged, f64);

impl Tagged {
    #[inline(always)]
    pub fn of(score: f64, positive: bool) -> Self {
        let bits = if score < 0.0 { score.to_bits() } else { !score.to_bits() };
        Self(bits << 1 | u64::from(positive))
    }
}

/// Returns the score that has `key`, in the half given by `below_zero`.
#[inline(always)]
pub(crate) fn score(key: u64, below_zero: bool) -> f64 {
    if below_zero { -f64::from_bits(key) } else { f64::from_bits(!key << 1 >> 1) }
}

/// Returns the weight of the negatives and of the positives in all `pages`.
pub(super) fn weigh<'a, T: Item>(pages: impl Iterator<Item = &'a [T]>) -> [f64; 2] {
    let mut sums = [Sum::default(); 2];
    for items in pages {
        let weights = if T::WEIGHTED {
            [false, true].map(|class| {
                let weight =
                    move |item: T, _| if item.is_positive() == class { item.weight() } else { 0.0 };
                vectorized!(reduce((items, items), 0.0, weight, |a, b| a + b))
            })
        } else {
            let positives: u64 = vectorized!(items.iter().map(|item| item.tagged().0 & 1).sum());
            [(items.len() as u64 - positives) as f64, positives as f64]
        };
        (0..2).for_each(|class| sums[class].add(weights[class]));
    }
    sums.map(Sum::value)
}

impl Keyed for Tagged {
    #[inline(always)]
    fn key(self) -> u64 {
        self.0 >> 1
    }
}

impl Item for Tagged {
    const WEIGHTED: bool = false;

    #[inline(always)]
    fn new(tagged: Tagged, _: f64) -> Self {
        tagged
    }
    #[inline(always)]
    fn tagged(self) -> Tagged {
        self
    }
    #[inline(always)]
    fn weight(self) -> f64 {
        1.0
    }
}

impl Keyed for Weighted {
    #[inline(always)]
    fn key(self) -> u64 {
        self.0.key()
    }
}

impl Item for Weighted {
    const WEIGHTED: bool = true;

    #[inline(always)]
    fn new(tagged: Tagged, weight: f64) -> Self {
        Self(tagged, weight)
    }
    #[inline(always)]
    fn tagged(self) -> Tagged {
        self.0
    }
    #[inline(always)]
    fn weight(self) -> f64 {
        self.1
    }
}

impl Stored for Tagged {
    fn save(&self, words: &mut Vec<u64>) {
        words.push(self.0);
    }
    fn load(words: &mut Words) -> Result<Self> {
        words.read().map(Self)
    }
}

impl Stored for Weighted {
    fn save(&self, words: &mut Vec<u64>) {
        (self.0, self.1).save(words);
    }
    fn load(words: &mut Words) -> Result<Self> {
        let (tagged, weight) = words.read()?;
        words.require(weight > 0.0 && weight < f64::INFINITY)?;
        Ok(Self(tagged, weight))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_rise_as_scores_fall_and_give_the_score_back() {
        let tiny = f64::from_bits(1);
        for half in [[f64::INFINITY, 1.0, tiny, 0.0], [-tiny, -1.0, f64::MIN, f64::NEG_INFINITY]] {
            let keys = half.map(|value| Tagged::of(value, true).key());
            assert!(keys.is_sorted_by(|a, b| a < b));
            assert_eq!(keys.map(|key| score(key, half[0] < 0.0)), half);
        }
        assert_eq!(Tagged::of(-0.0, false).key(), Tagged::of(0.0, true).key());
    }
}
