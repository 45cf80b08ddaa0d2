//! An approximate ranking in bounded memory: a histogram over the bits of the scores.
//!
//! The bins are as fine as their maximum number allows, so they depend on the scores and not on the
//! order of arrival. Like floats they are finest near 0, and here also near 1. Each bin records its
//! lowest and highest score, which bounds the error of any metric read from it.

use std::sync::OnceLock;

use super::ranking::Ranking;
use super::sweep::{Envelope, Reducers, Segment, Swept};
use crate::Result;
use crate::metrics::states::{Stored, Words};
use crate::numeric::Sum;

/// The number of bins is this over `max_error`. Most bins go to thin tails, and the rest must still
/// meet the error.
const BINS_PER_UNIT: f64 = 32.0;
/// Rows are buffered until there are this many for each bin, so that sorting them pays.
const BUFFERED_PER_BIN: usize = 2;

#[derive(Debug, Clone, Copy)]
struct Bin {
    low: f64,
    high: f64,
    /// The weights of the negatives and the positives.
    weights: [Sum; 2],
}

/// Returns a key that never falls as the score rises. Each halving of the distance to 1 gets as
/// many keys as each halving of the distance to 0.
fn key(score: f64) -> u64 {
    const NEAR_ONE: u64 = 54 << 51;
    let half_bits = |x: f64| x.to_bits() >> 1;
    let middle = 1 << 62;
    if score <= 0.5 {
        if score < 0.0 { middle - half_bits(-score) } else { middle + half_bits(score.abs()) }
    } else if score < 1.0 {
        middle + 2 * half_bits(0.5) - half_bits(1.0 - score)
    } else {
        middle + half_bits(score) + NEAR_ONE
    }
}

/// Bins from the highest scores down. The keys in a bin differ only in their lowest `shift` bits.
#[derive(Debug, Clone, Default)]
struct Bins {
    bins: Vec<Bin>,
    shift: u32,
}

impl Bins {
    /// Merges two sets of bins, with the smallest shift that leaves at most `limit` bins.
    fn join(mut self, other: Self, limit: usize) -> Self {
        self.bins.extend(other.bins);
        // Two sorted runs, which the stable sort merges in one pass.
        self.bins.sort_by(|a, b| b.high.total_cmp(&a.high));
        // Two neighbours fall into one bin once the shift drops their highest differing bit.
        let mut apart_until = [0; 65];
        for pair in self.bins.windows(2) {
            apart_until[(64 - (key(pair[0].high) ^ key(pair[1].high)).leading_zeros()) as usize] +=
                1;
        }
        let fits = |shift: &u32| apart_until[*shift as usize + 1..].iter().sum::<usize>() < limit;
        let shift = (self.shift.max(other.shift)..63).find(fits).unwrap_or(63);
        self.bins.dedup_by(|next, bin| {
            let same = key(next.high) >> shift == key(bin.high) >> shift;
            if same {
                bin.low = bin.low.min(next.low);
                (0..2).for_each(|class| bin.weights[class].merge(next.weights[class]));
            }
            same
        });
        self.bins.shrink_to_fit();
        Self { bins: self.bins, shift }
    }

    fn of(rows: &Ranking, shift: u32) -> Self {
        let bin_each_run = |segment: &Segment, out: &mut Vec<f64>| {
            let mut start = 0;
            for run in (segment.scores)().chunk_by(|&a, &b| key(a) >> shift == key(b) >> shift) {
                let end = start + run.len();
                out.extend([
                    run[run.len() - 1],
                    run[0],
                    segment.fp[end] - segment.fp[start],
                    segment.tp[end] - segment.tp[start],
                ]);
                start = end;
            }
        };
        let values = rows.sweep(&[&bin_each_run]).swap_remove(0).values;
        let sum = |rounded| Sum { rounded, error: 0.0 };
        let bin = |&[low, high, negatives, positives]: &[f64; 4]| Bin {
            low,
            high,
            weights: [sum(negatives), sum(positives)],
        };
        Self { bins: values.as_chunks().0.iter().map(bin).collect(), shift }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Sketch {
    limit: usize,
    binned: Bins,
    buffered: Ranking,
    /// `binned` and `buffered` together, cached when first read.
    whole: OnceLock<Bins>,
}

impl Sketch {
    pub fn new(max_error: f64) -> Self {
        let limit = (BINS_PER_UNIT / max_error) as usize;
        Self {
            limit,
            binned: Bins::default(),
            buffered: Ranking::default(),
            whole: OnceLock::new(),
        }
    }

    /// Returns an empty sketch with the same shift, since finer bins would be lost when merged
    /// back.
    pub fn empty(&self) -> Self {
        let binned = Bins { bins: Vec::new(), shift: self.binned.shift };
        Self { limit: self.limit, binned, buffered: Ranking::default(), whole: OnceLock::new() }
    }

    /// Calls `add` to buffer new rows, and bins the buffer if it is full.
    pub fn extend(&mut self, add: impl FnOnce(&mut Ranking)) {
        self.whole.take();
        add(&mut self.buffered);
        if self.buffered.len() > BUFFERED_PER_BIN * self.limit {
            let buffered = Bins::of(&std::mem::take(&mut self.buffered), self.binned.shift);
            self.binned = std::mem::take(&mut self.binned).join(buffered, self.limit);
        }
    }

    pub fn merge(&mut self, other: Self) {
        if !other.binned.bins.is_empty() {
            self.binned = std::mem::take(&mut self.binned).join(other.binned, self.limit);
        }
        self.extend(|buffered| buffered.merge(other.buffered));
    }

    fn whole(&self) -> &Bins {
        self.whole.get_or_init(|| {
            self.binned.clone().join(Bins::of(&self.buffered, self.binned.shift), self.limit)
        })
    }

    pub fn sweep(&self, reducers: &Reducers, envelope: Envelope) -> Vec<Swept> {
        let bins = &self.whole().bins;
        let is_exact = bins.iter().all(|bin| bin.low == bin.high);
        let envelope = if is_exact { Envelope::Middle } else { envelope };
        let mut tp = vec![0.0];
        let mut fp = vec![0.0];
        let mut scores = Vec::new();
        let mut reached = [Sum::default(); 2];
        for bin in bins {
            let steps: &[&[usize]] = match envelope {
                Envelope::Upper if bin.low < bin.high => &[&[1], &[0]],
                Envelope::Lower if bin.low < bin.high => &[&[0], &[1]],
                _ => &[&[0, 1]],
            };
            for classes in steps
                .iter()
                .filter(|classes| classes.iter().any(|&class| bin.weights[class].value() > 0.0))
            {
                classes.iter().for_each(|&class| reached[class].merge(bin.weights[class]));
                fp.push(reached[0].value());
                tp.push(reached[1].value());
                scores.push(bin.low);
            }
        }
        let [negatives, positives] = reached.map(Sum::value);
        let scores = || &scores[..];
        let segment =
            Segment { envelope, ..Segment::of_curve([&fp, &tp], [negatives, positives], &scores) };
        let mut swept = vec![Swept { positives, negatives, values: Vec::new() }; reducers.len()];
        reducers
            .iter()
            .zip(&mut swept)
            .for_each(|(reducer, swept)| reducer(&segment, &mut swept.values));
        swept
    }

    /// See `Ranking::around`.
    pub fn around(&self, weight: f64, envelope: Envelope) -> [f64; 2] {
        let bins = &self.whole().bins;
        let weigh = |bin: &Bin| bin.weights[0].value() + bin.weights[1].value();
        let slack = Sum::of(bins.iter().map(weigh)) * 1e-13;
        [weight - slack, weight + slack].map(|weight| {
            let mut reached = Sum::default();
            let found = bins.iter().rev().find(|bin| {
                reached.add(weigh(bin));
                reached.value() > weight
            });
            found.or(bins.first()).map_or(f64::NAN, |bin| match envelope {
                Envelope::Middle => bin.low.midpoint(bin.high),
                Envelope::Upper => bin.high,
                Envelope::Lower => bin.low,
            })
        })
    }

    pub fn save(&self, words: &mut Vec<u64>) {
        let Bins { bins, shift } = self.whole();
        (
            u64::from(*shift),
            bins.iter().map(|bin| ([bin.low, bin.high], bin.weights)).collect::<Vec<_>>(),
        )
            .save(words);
    }

    pub fn load(&mut self, words: &mut Words) -> Result<()> {
        let shift = words.read::<u64>()?;
        let bins = words.read::<Vec<([f64; 2], [Sum; 2])>>()?;
        words.require(shift < 64 && bins.iter().all(|([low, high], _)| low <= high))?;
        let bins =
            bins.into_iter().map(|([low, high], weights)| Bin { low, high, weights }).collect();
        self.binned = Bins { bins, shift: shift as u32 };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::key;

    #[test]
    fn keys_rise_with_the_scores() {
        let below_one = 1f64.next_down();
        let scores = [
            f64::NEG_INFINITY,
            -1.0,
            -1e-300,
            0.0,
            1e-300,
            0.5,
            0.51,
            0.99,
            below_one.next_down(),
            below_one,
            1.0,
            2.0,
            f64::INFINITY,
        ];
        assert!(scores.map(key).is_sorted_by(|a, b| a < b));
    }
}
