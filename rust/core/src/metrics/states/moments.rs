//! The mean and spread of a column, without the cancellation of raw sums of squares.

use super::{Key, Request, Slot, Stored, Summary, Words};
use crate::Result;
use crate::metrics::input::{Block, Kind, Scratch, Wants};
use crate::numeric::simd::{self, room, vectorized};
use crate::numeric::{Sum, weighted_sum};

#[derive(Debug, Clone, Copy, Default)]
struct Moment {
    weight: Sum,
    /// One of the values. Means are kept relative to it, so a large offset costs no digits and a
    /// constant column has a spread of exactly zero.
    origin: f64,
    mean: f64,
    /// The weighted sum of squared distances from the mean.
    spread: Sum,
}

impl Moment {
    fn of(values: &[f64], block: &Block, buffer: &mut [f64]) -> Self {
        let origin = values[0];
        vectorized!(simd::map(values, buffer, |x| x - origin));
        let mean = weighted_sum(buffer, block.weights) / block.total_weight;
        vectorized!(buffer.iter_mut().for_each(|x| *x = (*x - mean) * (*x - mean)));
        let total = |rounded| Sum { rounded, error: 0.0 };
        Self {
            weight: total(block.total_weight),
            origin,
            mean,
            spread: total(weighted_sum(buffer, block.weights)),
        }
    }

    /// The update of Chan, Golub and LeVeque.
    fn merge(&mut self, other: Self) {
        let (mine, theirs) = (self.weight.value(), other.weight.value());
        if mine == 0.0 {
            *self = other;
        } else if theirs > 0.0 {
            let apart = (other.origin - self.origin) + (other.mean - self.mean);
            let share = theirs / (mine + theirs);
            self.mean += apart * share;
            self.weight.merge(other.weight);
            self.spread.merge(other.spread);
            self.spread.add(apart * apart * (mine * share));
        }
    }
}

impl Stored for Moment {
    fn save(&self, words: &mut Vec<u64>) {
        ([self.weight, self.spread], [self.origin, self.mean]).save(words);
    }
    fn load(words: &mut Words) -> Result<Self> {
        let ([weight, spread], [origin, mean]) = words.read()?;
        Ok(Self { weight, origin, mean, spread })
    }
}

/// The moments of each column of the truth.
#[derive(Clone)]
pub(crate) struct Moments(Vec<Moment>);

impl Moments {
    pub fn of_truth(request: &Request) -> Result<Slot> {
        let input = request.paired_input(&[Kind::Response])?;
        Ok(Slot {
            key: Key { name: "truth_moments", input, parameters: Vec::new() },
            wants: Wants::TRUTH_VALUES,
            binary: false,
            state: Box::new(Self(vec![Moment::default(); input.1])),
        })
    }

    pub fn spreads(&self) -> impl Iterator<Item = f64> {
        self.0.iter().map(|moment| moment.spread.value())
    }
}

impl Summary for Moments {
    fn empty(&self) -> Self {
        Self(vec![Moment::default(); self.0.len()])
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        let buffer = room(&mut scratch.floats[0], block.rows);
        for (output, moment) in self.0.iter_mut().enumerate() {
            moment.merge(Moment::of(block.truth.column(output), block, buffer));
        }
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        self.0.iter_mut().zip(other.0).for_each(|(moment, other)| moment.merge(other));
    }

    fn save(&self, words: &mut Vec<u64>) {
        self.0.save(words);
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        self.0 = words.read_exactly(self.0.len())?;
        Ok(())
    }
}
