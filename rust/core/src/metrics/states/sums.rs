//! The weighted total of a term that each row has on its own, such as a loss.

use super::{Key, Request, Slot, Stored, Summary, Words};
use crate::Result;
use crate::metrics::input::{Block, Kind, Scratch, Wants};
use crate::numeric::simd::room;
use crate::numeric::{Sum, weighted_sum};

/// Writes the term of each pair of true and predicted values, given a parameter.
type ValueTerm = fn(&[f64], &[f64], f64, &mut [f64]);

/// A term of a row's true class and its predictions.
#[derive(Clone, Copy)]
pub(crate) struct ClassTerm {
    pub name: &'static str,
    /// The kinds of prediction that serve, best first.
    pub kinds: &'static [Kind],
    /// Writes the term of each row.
    pub per_row: fn(&Block, Kind, &mut [f64], &mut Scratch),
    /// A faster way to the block's total, where there is one.
    pub shortcut: fn(&Block, Kind, &mut Scratch) -> Option<f64>,
}

#[derive(Clone, Copy)]
enum Term {
    Values(ValueTerm, f64),
    Classes(ClassTerm, Kind),
}

/// One total for each output.
#[derive(Clone)]
pub(crate) struct Sums {
    term: Term,
    totals: Vec<Sum>,
}

/// The source of the [`Sums`] of an expression in the truth and the response. The name decides
/// which metrics share them.
macro_rules! value_term {
    ($name:literal, |$truth:pat_param, $response:pat_param| $term:expr) => {
        |request| {
            $crate::metrics::states::Sums::of_values(
                request,
                $name,
                0.0,
                |truth, response, _, out| {
                    $crate::numeric::simd::vectorized!($crate::numeric::simd::map2(
                        truth,
                        response,
                        out,
                        #[inline(always)]
                        |$truth: f64, $response: f64| $term
                    ))
                },
            )
        }
    };
}
pub(crate) use value_term;

impl Sums {
    pub fn of_values(
        request: &Request,
        name: &'static str,
        parameter: f64,
        term: ValueTerm,
    ) -> Result<Slot> {
        let input = request.paired_input(&[Kind::Response])?;
        Ok(Slot {
            key: Key { name, input, parameters: Vec::new() },
            wants: Wants::TRUTH_VALUES | Wants::values(Kind::Response),
            binary: false,
            state: Box::new(Self {
                term: Term::Values(term, parameter),
                totals: vec![Sum::default(); input.1],
            }),
        })
    }

    pub fn of_classes(request: &Request, term: ClassTerm) -> Result<Slot> {
        let input = request.class_input(term.kinds)?;
        Ok(Slot {
            key: Key { name: term.name, input, parameters: Vec::new() },
            wants: Wants::TRUTH_CLASSES | Wants::values(input.0) | Wants::DISTRIBUTIONS,
            binary: false,
            state: Box::new(Self {
                term: Term::Classes(term, input.0),
                totals: vec![Sum::default()],
            }),
        })
    }

    pub fn totals(&self) -> impl Iterator<Item = f64> {
        self.totals.iter().map(|total| total.value())
    }
}

impl Summary for Sums {
    fn empty(&self) -> Self {
        Self { term: self.term, totals: vec![Sum::default(); self.totals.len()] }
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        if let Term::Classes(term, kind) = self.term
            && let Some(total) = (term.shortcut)(block, kind, scratch)
        {
            return self.totals[0].add(total);
        }
        let mut buffer = std::mem::take(&mut scratch.floats[3]);
        let terms = room(&mut buffer, block.rows);
        for (output, total) in self.totals.iter_mut().enumerate() {
            match self.term {
                Term::Values(term, parameter) => {
                    let response = block.grid(Kind::Response).column(output);
                    term(block.truth.column(output), response, parameter, terms);
                }
                Term::Classes(term, kind) => (term.per_row)(block, kind, terms, scratch),
            }
            total.add(weighted_sum(terms, block.weights));
        }
        scratch.floats[3] = buffer;
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        self.totals.iter_mut().zip(other.totals).for_each(|(total, other)| total.merge(other));
    }

    fn save(&self, words: &mut Vec<u64>) {
        self.totals.save(words);
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        self.totals = words.read_exactly(self.totals.len())?;
        Ok(())
    }
}
