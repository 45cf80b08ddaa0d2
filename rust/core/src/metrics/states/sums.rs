//! The weighted total of a *term*: a number that each row has on its own, such as its loss.

use super::{Precomputed, Request, Slot, Stored, Summary, Words};
use crate::Result;
use crate::metrics::Inputs;
use crate::metrics::input::{Block, Kind, MASKED, Scratch, Wants, Widths};
use crate::numeric::simd::sized_slice;
use crate::numeric::{Sum, counted_sum, weighted_sum};
use crate::stats::{Columns, Origin};

/// A term computed from a true value, a predicted value and a parameter.
#[derive(Clone, Copy)]
pub(crate) struct ValueTerm {
    pub name: &'static str,
    /// Writes the term of each row.
    pub per_row: fn(&[f64], &[f64], f64, &mut [f64]),
    /// Whether the term is finite only if both values are.
    pub proves_finite: bool,
    /// Returns the unweighted total in one pass.
    pub total: fn(&[f64], &[f64], f64) -> f64,
}

/// A term computed from a whole row and a parameter.
#[derive(Clone, Copy)]
pub(crate) struct RowTerm {
    pub name: &'static str,
    /// The kinds of prediction that are accepted, in order of preference.
    pub kinds: &'static [Kind],
    /// Writes the term of each row.
    pub per_row: fn(&Block, Kind, f64, &mut [f64], &mut Scratch),
    /// Returns the block's total by a faster route, or `None` if none applies.
    pub shortcut: fn(&Block, Kind, f64, &mut Scratch) -> Option<f64>,
}

impl RowTerm {
    pub const fn new(
        name: &'static str,
        kinds: &'static [Kind],
        per_row: fn(&Block, Kind, f64, &mut [f64], &mut Scratch),
    ) -> Self {
        Self { name, kinds, per_row, shortcut: |_, _, _, _| None }
    }
}

#[derive(Clone, Copy)]
enum Term {
    Values(ValueTerm),
    /// A term of the truth alone, which is also passed as the response.
    Truth(ValueTerm),
    Row(RowTerm, Kind),
    /// A term summed over each row's labels. A second total counts the labels that are not masked.
    Labels(RowTerm, Kind),
}

/// One total for each output.
#[derive(Clone)]
pub(crate) struct Sums {
    term: Term,
    parameter: f64,
    totals: Vec<Sum>,
    /// Each row's term, averaged over outputs, if the caller asked for per-row losses.
    by_row: Option<Vec<f64>>,
}

/// Builds a [`ValueTerm`] from an expression in the truth, the response and an optional parameter.
/// Metrics whose terms have the same name share their sums.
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
            proves_finite: true,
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
    fn slot(
        request: &Request,
        term: Term,
        parameter: Option<f64>,
        input: (Kind, usize),
        wants: Wants,
    ) -> Slot {
        let (name, outputs) = match term {
            Term::Values(term) | Term::Truth(term) => (term.name, input.1),
            Term::Row(term, _) => (term.name, 1),
            Term::Labels(term, _) => (term.name, if request.measure.by_row { 1 } else { 2 }),
        };
        let totals = vec![Sum::default(); outputs];
        let by_row = request.measure.by_row.then(Vec::new);
        let state = Self { term, parameter: parameter.unwrap_or_default(), totals, by_row };
        let row_bytes = if request.measure.by_row { 24 } else { 0 };
        Slot::new(name, input, wants, state).keyed(parameter).keeping(row_bytes)
    }

    /// Creates the state for a term of a true and a predicted number.
    pub fn of_values(request: &Request, term: ValueTerm, parameter: Option<f64>) -> Result<Slot> {
        let input = request.paired_input(&[Kind::Response])?;
        let wants = Wants::values(Kind::Response);
        Ok(Self::slot(request, Term::Values(term), parameter, input, Wants::TRUTH_VALUES | wants))
    }

    /// Creates the state for a term of the truth alone.
    pub fn of_truth(request: &Request, term: ValueTerm, parameter: Option<f64>) -> Result<Slot> {
        let widths = Widths {
            predictions: [Some(request.widths.truth), None, None, None],
            ..*request.widths
        };
        let input = Request { widths: &widths, ..*request }.paired_input(&[Kind::Response])?;
        Ok(Self::slot(request, Term::Truth(term), parameter, input, Wants::TRUTH_VALUES))
    }

    /// Creates the state for a truth with one class in each row.
    pub fn of_classes(request: &Request, term: RowTerm, parameter: Option<f64>) -> Result<Slot> {
        let input @ (kind, _) = request.class_input(term.kinds)?;
        let predictions = match kind {
            Kind::Response => Wants::RESPONSE_CLASSES,
            Kind::Prob if request.measure.metric().inputs == Inputs::Probabilities => {
                Wants::values(kind) | Wants::DISTRIBUTIONS
            }
            _ => Wants::values(kind),
        };
        Ok(Self::slot(
            request,
            Term::Row(term, kind),
            parameter,
            input,
            Wants::TRUTH_CLASSES | predictions,
        ))
    }

    /// Creates the state for soft labels.
    pub fn of_shares(request: &Request, term: RowTerm, parameter: f64) -> Result<Slot> {
        let mut slot = Self::of_classes(request, term, Some(parameter))?;
        let shares = request.widths.shares.unwrap_or(0);
        let width = slot.key.input.1;
        if shares != width && (shares, width) != (2, 1) {
            return Err(request.refuse(format!(
                "needs soft labels shaped like the predictions, but they have {shares} column(s) \
                 and the predictions have {width}"
            )));
        }
        slot.wants = slot.wants | Wants::SHARES;
        Ok(slot)
    }

    /// Creates the state for a multilabel truth, where `term` is a sum over the labels; see
    /// [`Self::mean`].
    pub fn of_labels(request: &Request, term: RowTerm, parameter: f64) -> Result<Slot> {
        let input @ (kind, _) = request.paired_input(term.kinds)?;
        let wants = Wants::TRUTH_VALUES | Wants::TRUTH_SHARES | Wants::values(kind);
        let term = Term::Labels(term, kind);
        Ok(Self::slot(request, term, Some(parameter), input, wants).masking_cells(true))
    }

    /// Returns the mean term per row, given the rows' total `weight`, or per label for a multilabel
    /// truth.
    pub fn mean(&self, weight: f64) -> f64 {
        let count = if let Term::Labels(..) = self.term { self.totals[1].value() } else { weight };
        self.totals[0].value() / count
    }

    /// Creates the state for a truth and a prediction that are both a vector in each row.
    pub fn of_vectors(request: &Request, term: RowTerm, parameter: Option<f64>) -> Result<Slot> {
        let input @ (kind, _) = request.paired_input(term.kinds)?;
        Ok(Self::slot(
            request,
            Term::Row(term, kind),
            parameter,
            input,
            Wants::TRUTH_VALUES | Wants::values(kind),
        ))
    }

    pub fn totals(&self) -> impl Iterator<Item = f64> {
        self.totals.iter().map(|total| total.value())
    }

    pub fn by_row(&self) -> Vec<f64> {
        self.by_row.clone().unwrap_or_default()
    }

    /// Computes the terms of one output. If `only_total` is set it may return their total directly.
    /// Otherwise it writes each row's term to `terms` and returns `None`.
    fn evaluate(
        &self,
        block: &Block,
        output: usize,
        only_total: bool,
        terms: &mut [f64],
        scratch: &mut Scratch,
    ) -> Option<f64> {
        let (term, response) = match self.term {
            Term::Values(term) => (term, block.grid(Kind::Response)),
            Term::Truth(term) => (term, block.truth),
            Term::Labels(term, kind) => {
                let labels = |row: usize| {
                    let known =
                        (0..block.truth.columns).filter(|&j| block.truth.get(row, j) != MASKED);
                    known.count() as f64
                };
                if output == 1 && !block.has_masked_cells() {
                    terms.fill(block.truth.columns as f64);
                } else if output == 1 {
                    terms.iter_mut().enumerate().for_each(|(row, term)| *term = labels(row));
                } else {
                    (term.per_row)(block, kind, self.parameter, terms, scratch);
                    if self.by_row.is_some() {
                        terms.iter_mut().enumerate().for_each(|(row, term)| *term /= labels(row));
                    }
                }
                return None;
            }
            Term::Row(term, kind) => {
                let total = only_total
                    .then(|| (term.shortcut)(block, kind, self.parameter, scratch))
                    .flatten();
                if total.is_none() {
                    (term.per_row)(block, kind, self.parameter, terms, scratch);
                }
                return total;
            }
        };
        let truth = block.truth.column(output);
        let response = response.column(output);
        if only_total && block.weights.is_none() {
            return Some((term.total)(truth, response, self.parameter));
        }
        (term.per_row)(truth, response, self.parameter, terms);
        None
    }
}

impl Columns for Sums {
    fn count(&self) -> usize {
        self.totals.len()
    }

    fn origin(&self, column: usize, weight: f64) -> Origin {
        Origin { mean: self.totals[column].value() / weight, deviation: None }
    }

    fn write(&self, column: usize, block: &Block, out: &mut [f64], scratch: &mut Scratch) {
        self.evaluate(block, column, false, out, scratch);
    }

    fn add_row(&mut self, values: &[f64], weight: f64) {
        self.totals.iter_mut().zip(values).for_each(|(total, value)| total.add(weight * value));
    }
}

impl Summary for Sums {
    const TAKES_ZEROS: bool = true;

    fn empty(&self) -> Self {
        let by_row = self.by_row.as_ref().map(|_| Vec::new());
        Self { totals: vec![Sum::default(); self.totals.len()], by_row, ..*self }
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        let mut buffer = std::mem::take(&mut scratch.floats[3]);
        let terms = sized_slice(&mut buffer, block.rows);
        let outputs = self.totals.len();
        if let Some(by_row) = &mut self.by_row {
            by_row.resize(by_row.len() + block.rows, 0.0);
        }
        for output in 0..outputs {
            let total = self.evaluate(block, output, self.by_row.is_none(), terms, scratch);
            self.totals[output].add(total.unwrap_or_else(|| weighted_sum(terms, block.weights)));
            for (mean, term) in self.by_row.iter_mut().flatten().rev().zip(terms.iter().rev()) {
                *mean += term / outputs as f64;
            }
        }
        scratch.floats[3] = buffer;
    }

    fn precompute(&self, block: &Block, scratch: &mut Scratch) -> Precomputed {
        let mut terms = vec![0.0; block.rows * self.totals.len()];
        for (output, terms) in terms.chunks_exact_mut(block.rows).enumerate() {
            self.evaluate(block, output, false, terms, scratch);
            terms
                .iter_mut()
                .zip(block.weights.unwrap_or_default())
                .for_each(|(term, w)| *term *= w);
        }
        Precomputed { terms, ..Precomputed::default() }
    }

    fn add_drawn(
        &mut self,
        block: &Block,
        precomputed: &Precomputed,
        counts: &[u8],
        _: &mut Scratch,
    ) {
        for (total, terms) in self.totals.iter_mut().zip(precomputed.terms.chunks_exact(block.rows))
        {
            total.add(counted_sum(terms, counts));
        }
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        self.totals.iter_mut().zip(other.totals).for_each(|(total, other)| total.merge(other));
        if let (Some(mine), Some(theirs)) = (&mut self.by_row, other.by_row) {
            mine.extend(theirs);
        }
    }

    fn saw_only_finite(&self, with_response: bool) -> Option<bool> {
        let proves = match self.term {
            Term::Values(term) => term.proves_finite,
            Term::Truth(term) => term.proves_finite && !with_response,
            Term::Row(..) | Term::Labels(..) => false,
        };
        proves.then(|| self.totals().all(f64::is_finite))
    }

    fn save(&self, words: &mut Vec<u64>) {
        self.totals.save(words);
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        self.totals = words.read_exactly(self.totals.len())?;
        Ok(())
    }
}
