//! The distribution of a term of each row, such as its absolute error.

use super::{Request, Slot, Summary, ValueTerm, Words};
use crate::Result;
use crate::metrics::input::{Block, Kind, Scratch, Wants};
use crate::metrics::order::Scores;
use crate::numeric::simd::room;

#[derive(Clone)]
pub(crate) struct Quantiles {
    term: ValueTerm,
    pub outputs: Vec<Scores>,
}

impl Quantiles {
    pub fn of(request: &Request, name: &'static str, term: ValueTerm) -> Result<Slot> {
        let (input, max_error) =
            (request.paired_input(&[Kind::Response])?, request.measure.number("max_error"));
        let state = Self { term, outputs: vec![Scores::new(max_error); input.1] };
        Ok(Slot::new(name, input, Wants::TRUTH_VALUES | Wants::values(Kind::Response), state)
            .keyed(max_error))
    }
}

impl Summary for Quantiles {
    fn empty(&self) -> Self {
        Self { term: self.term, outputs: self.outputs.iter().map(Scores::empty).collect() }
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        let (terms, classes) =
            (room(&mut scratch.floats[0], block.rows), room(&mut scratch.codes, block.rows));
        classes.fill(0);
        for (output, scores) in self.outputs.iter_mut().enumerate() {
            (self.term.per_row)(
                block.truth.column(output),
                block.grid(Kind::Response).column(output),
                0.0,
                terms,
            );
            scores.extend(terms, classes, 1, block.weights);
        }
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        self.outputs.iter_mut().zip(other.outputs).for_each(|(mine, theirs)| mine.merge(theirs));
    }

    fn save(&self, words: &mut Vec<u64>) {
        self.outputs.iter().for_each(|scores| scores.save(words));
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        self.outputs.iter_mut().try_for_each(|scores| scores.load(words))
    }
}
