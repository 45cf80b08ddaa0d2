//! The largest absolute error.

use super::{Request, Slot, Stored, Summary, Words};
use crate::Result;
use crate::metrics::input::{Block, Kind, Scratch, Wants};
use crate::numeric::elementary::{larger, smaller};
use crate::numeric::reduce;
use crate::numeric::simd::vectorized;

/// The largest absolute error of each output.
#[derive(Clone)]
pub(crate) struct Largest(pub Vec<f64>);

impl Largest {
    pub fn error(request: &Request) -> Result<Slot> {
        let input = request.paired_input(&[Kind::Response])?;
        let wants = Wants::TRUTH_VALUES | Wants::values(Kind::Response);
        Ok(Slot::new("largest_error", input, wants, Self(vec![0.0; input.1])))
    }
}

impl Summary for Largest {
    fn empty(&self) -> Self {
        Self(vec![0.0; self.0.len()])
    }

    fn update(&mut self, block: &Block, _: &mut Scratch) {
        // A NaN becomes infinite, so that a finite result proves the inputs finite.
        let error = |truth: f64, response: f64| smaller((response - truth).abs(), f64::INFINITY);
        for (output, largest) in self.0.iter_mut().enumerate() {
            let columns = (block.truth.column(output), block.grid(Kind::Response).column(output));
            *largest = vectorized!(reduce(columns, *largest, error, larger));
        }
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        self.0
            .iter_mut()
            .zip(other.0)
            .for_each(|(largest, other)| *largest = larger(*largest, other));
    }

    fn saw_only_finite(&self, _: bool) -> Option<bool> {
        Some(self.0.iter().all(|largest| largest.is_finite()))
    }

    fn save(&self, words: &mut Vec<u64>) {
        self.0.save(words);
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        self.0 = words.read_exactly(self.0.len())?;
        Ok(())
    }
}
