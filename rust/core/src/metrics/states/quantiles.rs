//! Keeps a value for each row, such as its absolute error, in order to find quantiles.

use super::{Request, Slot, Summary, ValueTerm, Words};
use crate::Result;
use crate::metrics::input::{Block, Kind, Scratch, Wants};
use crate::metrics::order::Scores;
use crate::numeric::simd::{self, sized_slice, vectorized};
use crate::numeric::{Sum, reduce};

#[derive(Clone)]
pub(crate) struct Quantiles {
    term: ValueTerm,
    pub outputs: Vec<Scores>,
    window: Option<Window>,
}

/// A range outside which values are not kept, with the weight below it and inside it. It is never
/// saved.
#[derive(Clone, Copy)]
struct Window {
    ends: [f64; 2],
    below: Sum,
    inside: Sum,
    finite: bool,
}

impl Window {
    fn new(ends: [f64; 2]) -> Self {
        Self { ends, below: Sum::default(), inside: Sum::default(), finite: true }
    }

    /// Writes the terms inside the window and their weights, and returns how many there are.
    fn sift(
        &mut self,
        terms: &[f64],
        block: &Block,
        kept: &mut [f64],
        weights: &mut [f64],
    ) -> usize {
        let [low, high] = self.ends;
        let mut count = 0;
        self.below.add(vectorized!(match block.weights {
            Some(all) =>
                reduce((terms, all), 0.0, |x, w| if x < low { w } else { 0.0 }, |a, b| a + b),
            None => terms.iter().map(|&x| usize::from(x < low)).sum::<usize>() as f64,
        }));
        vectorized!(simd::for_each_passing(
            terms,
            |x| (low <= x) & (x <= high),
            |row| {
                (kept[count], weights[count]) = (terms[row], block.weight(row));
                count += 1;
            }
        ));
        self.finite &= vectorized!(simd::all(terms, f64::is_finite));
        self.inside.add(weights[..count].iter().sum());
        count
    }
}

impl Quantiles {
    pub fn of(request: &Request, name: &'static str, term: ValueTerm) -> Result<Slot> {
        let input = request.paired_input(&[Kind::Response])?;
        let max_error = request.measure.number("max_error");
        let state = Self {
            term,
            outputs: vec![Scores::new(max_error); input.1],
            window: request.measure.window.map(Window::new),
        };
        Ok(Slot::new(name, input, Wants::TRUTH_VALUES | Wants::values(Kind::Response), state)
            .keyed(max_error)
            .keeping(if max_error.is_some() { 0 } else { 8 * input.1 }))
    }

    /// Converts a cumulative weight among all rows to one among the kept rows. Returns `None` if it
    /// falls outside the window.
    pub fn among_kept(&self, weight: f64) -> Option<f64> {
        let Some(Window { below, inside, .. }) = self.window else { return Some(weight) };
        let left = weight - below.value();
        let margin = weight * 1e-9;
        (margin < left && left < inside.value() - margin).then_some(left)
    }
}

impl Summary for Quantiles {
    const KEEPS_ROWS: bool = true;

    fn empty(&self) -> Self {
        Self {
            term: self.term,
            outputs: self.outputs.iter().map(Scores::empty).collect(),
            window: self.window.map(|window| Window::new(window.ends)),
        }
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        let [terms, kept, weights, _] =
            scratch.floats.each_mut().map(|buffer| sized_slice(buffer, block.rows));
        let classes = sized_slice(&mut scratch.codes, block.rows);
        classes.fill(0);
        for (output, scores) in self.outputs.iter_mut().enumerate() {
            (self.term.per_row)(
                block.truth.column(output),
                block.grid(Kind::Response).column(output),
                0.0,
                terms,
            );
            match self.window.as_mut().map(|window| window.sift(terms, block, kept, weights)) {
                Some(count) => scores.extend(
                    &kept[..count],
                    classes,
                    1,
                    block.weights.map(|_| &weights[..count]),
                ),
                None => scores.extend(terms, classes, 1, block.weights),
            }
        }
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        self.outputs.iter_mut().zip(other.outputs).for_each(|(mine, theirs)| mine.merge(theirs));
        if let (Some(mine), Some(theirs)) = (&mut self.window, other.window) {
            mine.below.merge(theirs.below);
            mine.inside.merge(theirs.inside);
        }
    }

    fn saw_only_finite(&self, _: bool) -> Option<bool> {
        self.window.map(|window| window.finite)
    }

    fn save(&self, words: &mut Vec<u64>) {
        self.outputs.iter().for_each(|scores| scores.save(words));
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        self.outputs.iter_mut().try_for_each(|scores| scores.load(words))
    }
}
