//! Keeps every true value with its prediction, for the rank correlations.

use super::{Request, Slot, Stored, Summary, Words};
use crate::Result;
use crate::metrics::input::{Block, Kind, Scratch, Wants};

#[derive(Clone, Default)]
pub(crate) struct Paired {
    pub truth: Vec<f64>,
    pub response: Vec<f64>,
    /// The weights up to the last row that came with one. Later rows weigh 1.
    weights: Vec<f64>,
}

impl Paired {
    pub fn values(request: &Request) -> Result<Slot> {
        let input = request.paired_input(&[Kind::Response])?;
        if input.1 > 1 {
            return Err(request.refuse("is for one output; pass one column at a time"));
        }
        Ok(Slot::new(
            "pairs",
            input,
            Wants::TRUTH_VALUES | Wants::values(Kind::Response),
            Self::default(),
        )
        .keeping(96))
    }

    #[inline(always)]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.get(row).copied().unwrap_or(1.0)
    }

    pub fn is_weighted(&self) -> bool {
        !self.weights.is_empty()
    }

    pub(super) fn extend(&mut self, truth: &[f64], response: &[f64], weights: &[f64]) {
        if !weights.is_empty() {
            self.weights.resize(self.truth.len(), 1.0);
            self.weights.extend(weights);
        }
        self.truth.extend(truth);
        self.response.extend(response);
    }
}

impl Summary for Paired {
    const KEEPS_ROWS: bool = true;

    fn empty(&self) -> Self {
        Self::default()
    }

    fn update(&mut self, block: &Block, _: &mut Scratch) {
        self.extend(
            block.truth.values,
            block.grid(Kind::Response).values,
            block.weights.unwrap_or_default(),
        );
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        if self.truth.is_empty() {
            *self = other;
        } else {
            self.extend(&other.truth, &other.response, &other.weights);
        }
    }

    fn save(&self, words: &mut Vec<u64>) {
        [&self.truth, &self.response, &self.weights]
            .into_iter()
            .for_each(|column| column.save(words));
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        self.truth = words.read()?;
        self.response = words.read_exactly(self.truth.len())?;
        self.weights = words.read()?;
        words.require(self.weights.len() <= self.truth.len())
    }
}
