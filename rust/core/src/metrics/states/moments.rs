//! Means, variances and covariances, without the cancellation of raw sums of squares.

use super::{Precomputed, Request, Slot, Stored, Summary, Words};
use crate::Result;
use crate::metrics::input::{Block, Kind, Scratch, Wants};
use crate::numeric::simd::{self, sized_slice, vectorized};
use crate::numeric::{Sum, counted_sum, reduce, weighted_sum};
use crate::stats::{Columns, Origin};

/// The moments of a pair of columns. The second is all zero where only one is wanted.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Moment {
    weight: Sum,
    /// One value of each column. Means are kept relative to it, so a large offset costs no digits
    /// and a constant column has a spread of exactly zero.
    origins: [f64; 2],
    means: [f64; 2],
    /// The weighted sums of squared deviations of each column, then the sum of their cross
    /// products.
    spreads: [Sum; 3],
}

/// Returns the weighted sum of `term` over two columns.
#[inline(always)]
fn total(
    columns: (&[f64], &[f64]),
    block: &Block,
    buffer: &mut [f64],
    term: impl Fn(f64, f64) -> f64 + Copy,
) -> f64 {
    if block.weights.is_none() {
        return vectorized!(reduce(columns, 0.0, term, |a, b| a + b));
    }
    vectorized!(simd::map2(columns.0, columns.1, buffer, term));
    weighted_sum(buffer, block.weights)
}

impl Moment {
    fn of(columns: &[&[f64]], block: &Block, buffer: &mut [f64]) -> Self {
        let mut moment = Self::default();
        moment.weight.add(block.total_weight);
        let first = (0..block.rows).find(|&row| block.weight(row) > 0.0).unwrap_or(0);
        for (at, &values) in columns.iter().enumerate() {
            let origin = values[first];
            let mean =
                total((values, values), block, buffer, move |x, _| x - origin) / block.total_weight;
            moment.spreads[at].add(total((values, values), block, buffer, move |x, _| {
                ((x - origin) - mean) * ((x - origin) - mean)
            }));
            (moment.origins[at], moment.means[at]) = (origin, mean);
        }
        if let (&[first, second], [a, b], [left, right]) = (columns, moment.origins, moment.means) {
            moment.spreads[2].add(total((first, second), block, buffer, move |x, y| {
                ((x - a) - left) * ((y - b) - right)
            }));
        }
        moment
    }

    /// Merges by the formula of Chan, Golub and LeVeque.
    fn merge(&mut self, other: Self) {
        let (mine, theirs) = (self.weight.value(), other.weight.value());
        if mine == 0.0 {
            *self = other;
        } else if theirs > 0.0 {
            let [x, y] = [0, 1]
                .map(|i| (other.origins[i] - self.origins[i]) + (other.means[i] - self.means[i]));
            let share = theirs / (mine + theirs);
            self.means = [self.means[0] + x * share, self.means[1] + y * share];
            self.weight.merge(other.weight);
            for ((spread, other), between) in
                self.spreads.iter_mut().zip(other.spreads).zip([x * x, y * y, x * y])
            {
                spread.merge(other);
                spread.add(between * (mine * share));
            }
        }
    }

    /// Returns the mean of the first column.
    pub fn mean(&self) -> f64 {
        self.origins[0] + self.means[0]
    }

    /// Returns the sum of squared deviations of each column, then the sum of their cross products.
    pub fn spreads(&self) -> [f64; 3] {
        self.spreads.map(Sum::value)
    }
}

impl Stored for Moment {
    fn save(&self, words: &mut Vec<u64>) {
        ((self.weight, self.spreads), [self.origins, self.means]).save(words);
    }
    fn load(words: &mut Words) -> Result<Self> {
        let ((weight, spreads), [origins, means]) = words.read()?;
        Ok(Self { weight, origins, means, spreads })
    }
}

#[derive(Clone, Copy)]
enum Subject {
    Truth,
    Errors,
    Both,
}

impl Subject {
    /// Calls `visit` with the subject's columns for one output.
    fn of<T>(
        self,
        block: &Block,
        output: usize,
        errors: &mut [f64],
        visit: impl FnOnce(&[&[f64]]) -> T,
    ) -> T {
        let truth = block.truth.column(output);
        let response = block.grid(Kind::Response).column(output);
        match self {
            Self::Truth => visit(&[truth]),
            Self::Both => visit(&[truth, response]),
            Self::Errors => {
                vectorized!(simd::map2(truth, response, errors, |truth, response| response - truth));
                visit(&[errors])
            }
        }
    }
}

/// The moments of each output.
#[derive(Clone)]
pub(crate) struct Moments {
    subject: Subject,
    pub outputs: Vec<Moment>,
}

impl Moments {
    fn slot(request: &Request, name: &'static str, subject: Subject) -> Result<Slot> {
        let input = request.paired_input(&[Kind::Response])?;
        let state = Self { subject, outputs: vec![Moment::default(); input.1] };
        Ok(Slot::new(name, input, Wants::TRUTH_VALUES | Wants::values(Kind::Response), state))
    }

    pub fn of_truth(request: &Request) -> Result<Slot> {
        Self::slot(request, "truth_moments", Subject::Truth)
    }

    pub fn of_errors(request: &Request) -> Result<Slot> {
        Self::slot(request, "error_moments", Subject::Errors)
    }

    /// The truth is the first column and the response the second.
    pub fn of_both(request: &Request) -> Result<Slot> {
        Self::slot(request, "joint_moments", Subject::Both)
    }

    /// Returns each output's sum of squared deviations in the first column.
    pub fn spreads(&self) -> Vec<f64> {
        self.outputs.iter().map(|moment| moment.spreads()[0]).collect()
    }
}

impl Moments {
    /// Returns the number of columns for each output.
    fn width(&self) -> usize {
        if matches!(self.subject, Subject::Both) { 2 } else { 1 }
    }
}

impl Columns for Moments {
    fn count(&self) -> usize {
        self.outputs.len() * self.width()
    }

    fn origin(&self, column: usize, weight: f64) -> Origin {
        let moment = self.outputs[column / self.width()];
        let at = column % self.width();
        let deviation = Some((moment.spreads()[at] / weight).sqrt());
        Origin { mean: moment.origins[at] + moment.means[at], deviation }
    }

    fn write(&self, column: usize, block: &Block, out: &mut [f64], scratch: &mut Scratch) {
        let output = column / self.width();
        let errors = sized_slice(&mut scratch.floats[0], block.rows);
        let copy = |columns: &[&[f64]]| out.copy_from_slice(columns[column % self.width()]);
        self.subject.of(block, output, errors, copy);
    }

    fn add_row(&mut self, values: &[f64], weight: f64) {
        let width = self.width();
        for (moment, values) in self.outputs.iter_mut().zip(values.chunks(width)) {
            let mut row = Moment::default();
            row.origins[..width].copy_from_slice(values);
            row.weight.add(weight);
            moment.merge(row);
        }
    }
}

impl Summary for Moments {
    const TAKES_ZEROS: bool = true;

    fn empty(&self) -> Self {
        Self { subject: self.subject, outputs: vec![Moment::default(); self.outputs.len()] }
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        let [buffer, errors, ..] =
            scratch.floats.each_mut().map(|buffer| sized_slice(buffer, block.rows));
        for (output, moment) in self.outputs.iter_mut().enumerate() {
            moment.merge(
                self.subject
                    .of(block, output, errors, |columns| Moment::of(columns, block, buffer)),
            );
        }
    }

    /// For a single column, computes the mean, each row's weighted deviation, and each row's
    /// weighted squared deviation.
    fn precompute(&self, block: &Block, scratch: &mut Scratch) -> Precomputed {
        let mut precomputed = Precomputed::default();
        if self.outputs.len() == 1 && !matches!(self.subject, Subject::Both) {
            self.subject.of(block, 0, sized_slice(&mut scratch.floats[0], block.rows), |columns| {
                let mean = weighted_sum(columns[0], block.weights) / block.total_weight;
                let gaps =
                    || columns[0].iter().enumerate().map(|(row, x)| (x - mean, block.weight(row)));
                precomputed.terms.push(mean);
                precomputed.terms.extend(gaps().map(|(gap, weight)| gap * weight));
                precomputed.terms.extend(gaps().map(|(gap, weight)| gap * gap * weight));
            });
        }
        precomputed
    }

    fn add_drawn(
        &mut self,
        block: &Block,
        precomputed: &Precomputed,
        counts: &[u8],
        scratch: &mut Scratch,
    ) {
        if let Some((&origin, gaps)) = precomputed.terms.split_first() {
            let (gaps, squares) = gaps.split_at(block.rows);
            let weight = block.counted_weight(counts);
            let [first, second] = [gaps, squares].map(|terms| counted_sum(terms, counts));
            // If the drawn rows lie far from the block's mean, this difference loses digits and is
            // not used.
            if let spread = second - first * (first / weight)
                && spread > second / 4.0
            {
                let mut moment = Moment {
                    origins: [origin, 0.0],
                    means: [first / weight, 0.0],
                    ..Moment::default()
                };
                moment.weight.add(weight);
                moment.spreads[0].add(spread);
                return self.outputs[0].merge(moment);
            }
        }
        block.with_counts(counts, scratch, |block, scratch| self.update(block, scratch));
    }

    fn merge(&mut self, other: Self, _: Option<&[u32]>) {
        self.outputs.iter_mut().zip(other.outputs).for_each(|(moment, other)| moment.merge(other));
    }

    fn saw_only_finite(&self, _: bool) -> Option<bool> {
        let is_finite = |moment: &Moment| moment.spreads().iter().all(|spread| spread.is_finite());
        (!matches!(self.subject, Subject::Truth)).then(|| self.outputs.iter().all(is_finite))
    }

    fn save(&self, words: &mut Vec<u64>) {
        self.outputs.save(words);
    }

    fn load(&mut self, words: &mut Words, _: usize) -> Result<()> {
        self.outputs = words.read_exactly(self.outputs.len())?;
        Ok(())
    }
}
