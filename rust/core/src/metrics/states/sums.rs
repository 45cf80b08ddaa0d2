//! The weighted total of a term that each row has on its own, such as a loss.

use super::{Key, Request, Slot, Stored, Summary, Words};
use crate::Result;
use crate::metrics::input::{Block, Kind, Scratch, Wants};
use crate::numeric::simd::room;
use crate::numeric::{Sum, weighted_sum};

/// A term of a true and a predicted value, given a parameter. It must not be finite unless both are.
#[derive(Clone, Copy)]
pub(crate) struct ValueTerm {
    pub name: &'static str,
    /// Writes the term of each row.
    pub per_row: fn(&[f64], &[f64], f64, &mut [f64]),
    /// The unweighted total in one pass.
    pub total: fn(&[f64], &[f64], f64) -> f64,
}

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

/// The [`ValueTerm`] of an expression in the truth, the response and perhaps a parameter. The name
/// decides which metrics share its sums.
macro_rules! value_term {
    ($name:literal, |$truth:pat_param, $response:pat_param| $term:expr) => {
        value_term!($name, |$truth, $response, _| $term)
    };
    ($name:literal, |$truth:pat_param, $response:pat_param, $parameter:pat_param| $term:expr) => {{
        use $crate::numeric::reduce;
        use $crate::numeric::simd::{map2, vectorized};
        #[inline(always)]
        fn term($truth: f64, $response: f64, $parameter: f64) -> f64 {
            $term
        }
        $crate::metrics::states::ValueTerm {
            name: $name,
            per_row: |truth, response, parameter, out| {
                vectorized!(map2(
                    truth,
                    response,
                    out,
                    #[inline(always)]
                    |t, r| term(t, r, parameter)
                ))
            },
            total: |truth, response, parameter| {
                vectorized!(reduce(
                    (truth, response),
                    0.0,
                    #[inline(always)]
                    |t, r| term(t, r, parameter),
                    |a, b| a + b
                ))
            },
        }
    }};
}
pub(crate) use value_term;

impl Sums {
    pub fn of_values(request: &Request, term: ValueTerm, parameter: Option<f64>) -> Result<Slot> {
        let input = request.paired_input(&[Kind::Response])?;
        Ok(Slot {
            key: Key { name: term.name, input, parameters: parameter.into_iter().collect() },
            wants: Wants::TRUTH_VALUES | Wants::values(Kind::Response),
            binary: false,
            state: Box::new(Self {
                term: Term::Values(term, parameter.unwrap_or_default()),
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
                    let (truth, response) =
                        (block.truth.column(output), block.grid(Kind::Response).column(output));
                    if block.weights.is_none() {
                        total.add((term.total)(truth, response, parameter));
                        continue;
                    }
                    (term.per_row)(truth, response, parameter, terms);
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

    fn saw_only_finite(&self) -> Option<bool> {
        matches!(self.term, Term::Values(..)).then(|| self.totals().all(f64::is_finite))
    }

    fn save(&self, words: &mut Vec<u64>) {
        self.totals.save(words);
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        self.totals = words.read_exactly(self.totals.len())?;
        Ok(())
    }
}
