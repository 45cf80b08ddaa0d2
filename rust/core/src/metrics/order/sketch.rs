//! A ranking in bounded memory: a histogram over the bits of the scores.
//!
//! Bins are as fine as their number allows, so they depend on the scores alone and not on their
//! order. Like floats, they are relatively fine near 0, and here near 1 too. Each bin knows its
//! lowest and highest score, which bounds the error of whatever is read from it.

use std::sync::OnceLock;

use super::ranking::Ranking;
use super::sweep::{Envelope, Folds, Piece, Swept};
use crate::Result;
use crate::metrics::states::{Stored, Words};
use crate::numeric::Sum;

/// Bins for each `1 / max_error`. Most go to thin tails, and what is left must meet the error.
const BINS_PER_UNIT: f64 = 32.0;
/// Rows wait unbinned until there are this many for each bin, so that sorting them pays.
const WAITING_PER_BIN: usize = 2;

#[derive(Debug, Clone, Copy)]
struct Bin {
    low: f64,
    high: f64,
    /// Of the negatives and the positives.
    weights: [Sum; 2],
}

/// A key that never falls as the score rises, with a binade for each halving of the distance to 1.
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

/// Bins from the highest scores down, each holding the keys that agree but for `shift` bits.
#[derive(Debug, Clone, Default)]
struct Bins {
    bins: Vec<Bin>,
    shift: u32,
}

impl Bins {
    /// Both as one, with the smallest shift that leaves at most `limit` bins.
    fn join(mut self, other: Self, limit: usize) -> Self {
        self.bins.extend(other.bins);
        // Two sorted runs, which the stable sort merges in one pass.
        self.bins.sort_by(|a, b| b.high.total_cmp(&a.high));
        // Neighbours share a bin from the shift that drops their highest differing bit.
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
        let bin_each_run = |piece: &Piece, out: &mut Vec<f64>| {
            let mut start = 0;
            for run in piece.scores.chunk_by(|&a, &b| key(a) >> shift == key(b) >> shift) {
                let end = start + run.len();
                out.extend([
                    run[run.len() - 1],
                    run[0],
                    piece.fp[end] - piece.fp[start],
                    piece.tp[end] - piece.tp[start],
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
    waiting: Ranking,
    /// Both together, once read.
    whole: OnceLock<Bins>,
}

impl Sketch {
    pub fn new(max_error: f64) -> Self {
        let limit = (BINS_PER_UNIT / max_error) as usize;
        Self { limit, binned: Bins::default(), waiting: Ranking::default(), whole: OnceLock::new() }
    }

    /// It keeps the shift, below which the bins could never be merged back.
    pub fn empty(&self) -> Self {
        let binned = Bins { bins: Vec::new(), shift: self.binned.shift };
        Self { limit: self.limit, binned, waiting: Ranking::default(), whole: OnceLock::new() }
    }

    /// Lets `add` put rows in the waiting room.
    pub fn extend(&mut self, add: impl FnOnce(&mut Ranking)) {
        self.whole.take();
        add(&mut self.waiting);
        if self.waiting.len() > WAITING_PER_BIN * self.limit {
            let waiting = Bins::of(&std::mem::take(&mut self.waiting), self.binned.shift);
            self.binned = std::mem::take(&mut self.binned).join(waiting, self.limit);
        }
    }

    pub fn merge(&mut self, other: Self) {
        if !other.binned.bins.is_empty() {
            self.binned = std::mem::take(&mut self.binned).join(other.binned, self.limit);
        }
        self.extend(|waiting| waiting.merge(other.waiting));
    }

    fn whole(&self) -> &Bins {
        self.whole.get_or_init(|| {
            self.binned.clone().join(Bins::of(&self.waiting, self.binned.shift), self.limit)
        })
    }

    pub fn sweep(&self, folds: &Folds, envelope: Envelope) -> Vec<Swept> {
        let bins = &self.whole().bins;
        let is_exact = bins.iter().all(|bin| bin.low == bin.high);
        let envelope = if is_exact { Envelope::Middle } else { envelope };
        let (mut tp, mut fp, mut scores, mut reached) =
            (vec![0.0], vec![0.0], Vec::new(), [Sum::default(); 2]);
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
        let piece =
            Piece { envelope, ..Piece::of_curve([&fp, &tp], [negatives, positives], &scores) };
        let mut swept = vec![Swept { positives, negatives, values: Vec::new() }; folds.len()];
        folds.iter().zip(&mut swept).for_each(|(fold, swept)| fold(&piece, &mut swept.values));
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
        let (shift, bins) = (words.read::<u64>()?, words.read::<Vec<([f64; 2], [Sum; 2])>>()?);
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
