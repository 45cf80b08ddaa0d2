//! Closed forms for functions of a confusion matrix. All rows in one cell have the same influence
//! per unit of weight.

use std::any::Any;

use super::derivative::Formula;
use super::spread::unevenness;
use super::{Family, Influence, Spread, downcast};
use crate::metrics::aggregate::Aggregate;
use crate::metrics::input::{Block, Scratch};
use crate::metrics::states::{Confusion, Margin, Summary, Words};
use crate::numeric::simd::{self, sized_slice, vectorized};
use crate::{Error, Result, interrupt};

/// Each derivative reads all classes, so the work grows with the square of their number. For a
/// metric that reads every cell, it grows with the fourth power.
const MAX_CLASSES: usize = 3000;
const MAX_CLASSES_OF_CELLS: usize = 64;

/// The confusion matrix of the squared weights.
#[derive(Clone)]
pub(super) struct SquaredCounts(Confusion);

impl SquaredCounts {
    pub fn like(counted: &Confusion) -> Self {
        Self(counted.empty_with_cells())
    }
}

impl Summary for SquaredCounts {
    fn empty(&self) -> Self {
        Self::like(&self.0)
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        let Some(weights) = block.weights else { return self.0.update(block, scratch) };
        let mut buffer = std::mem::take(&mut scratch.columns[0]);
        let squares = sized_slice(&mut buffer, block.rows);
        vectorized!(simd::map(weights, squares, |weight| weight * weight));
        self.0.update(&Block { weights: Some(squares), ..*block }, scratch);
        scratch.columns[0] = buffer;
    }

    fn merge(&mut self, other: Self, recode: Option<&[u32]>) {
        self.0.merge(other.0, recode);
    }

    fn save(&self, words: &mut Vec<u64>) {
        self.0.save(words);
    }

    fn load(&mut self, words: &mut Words, classes: usize) -> Result<()> {
        self.0.load(words, classes)
    }
}

/// The influence of a row of weight 1 in each cell.
pub(super) struct CellSlopes {
    classes: usize,
    /// One slope for each cell if `is_by_cell`, or else for each class and [`Margin`].
    slopes: Vec<f64>,
    is_by_cell: bool,
}

impl CellSlopes {
    pub fn of(formula: &Formula, is_by_cell: bool) -> Result<Self> {
        let classes = formula.plan.classes.len();
        let own = formula.planned.state_indices[0];
        let limit = if is_by_cell { MAX_CLASSES_OF_CELLS } else { MAX_CLASSES };
        if classes > limit {
            return Err(Error::Input(format!(
                "the standard error of {} is worked out for at most {limit} classes, and there are \
                 {classes}; pass n_resamples= for the bootstrap",
                formula.planned.measure.id()
            )));
        }
        let weight = formula.aggregate.weight.value();
        let counts = confusion(formula).counts(classes);
        let all = counts.iter().flat_map(|c| [c.tp, c.fp, c.fn_, c.tn]);
        // The change must be small compared with every count, yet large enough to show in the
        // total.
        let smallest = all.filter(|&count| count > 1e-12 * weight).fold(weight, f64::min);
        let delta = (1e-4 * smallest).max(1e-11 * weight);
        let of_margin = |at: usize| {
            formula.slope(delta, |aggregate, delta| add_to_margin(aggregate, own, at, delta))
        };
        let of_cell = |at: usize| {
            formula.slope(delta, |aggregate, delta| {
                let state: &mut dyn Any = &mut *aggregate.states[own];
                let state: &mut Confusion =
                    state.downcast_mut().expect("the form was chosen for this type of state");
                state.add_to_cell(at / classes, at % classes, delta);
                aggregate.weight.add(delta);
            })
        };
        let slope = |at: usize| {
            interrupt::check();
            if is_by_cell { of_cell(at) } else { of_margin(at) }
        };
        let slopes = (0..classes * if is_by_cell { classes } else { 3 }).map(slope).collect();
        Ok(Self { classes, slopes, is_by_cell })
    }

    #[inline(always)]
    fn at(&self, truth: usize, predicted: usize) -> f64 {
        if self.is_by_cell {
            self.slopes[truth * self.classes + predicted]
        } else if truth == predicted {
            self.slopes[3 * truth]
        } else {
            self.slopes[3 * truth + 1] + self.slopes[3 * predicted + 2]
        }
    }

    /// Returns how far the value moves if a row of typical weight goes from the best cell to the
    /// worst. Empty cells count too.
    fn step(&self, formula: &Formula, squared_weights: f64) -> f64 {
        let classes = 0..self.classes;
        let cells = classes.clone().flat_map(|t| classes.clone().map(move |p| self.at(t, p)));
        // With one class, the only possible mistake is a class that has not been seen.
        let unmet = (self.classes == 1 && !self.is_by_cell).then(|| self.slopes[1]);
        let (low, high) = cells
            .chain(unmet)
            .fold((f64::NAN, f64::NAN), |(low, high), slope| (low.min(slope), high.max(slope)));
        (high - low) * squared_weights / formula.aggregate.weight.value()
    }

    /// Returns the jackknife estimate of the bias. With many small classes each has a bias, and
    /// these do not cancel.
    fn bias(&self, formula: &Formula, squared_weights: f64) -> f64 {
        if self.classes <= 2 || self.is_by_cell {
            return 0.0;
        }
        let typical = squared_weights / formula.aggregate.weight.value();
        let counts = confusion(formula).counts(self.classes);
        let margins = counts.iter().flat_map(|c| [c.tp, c.fn_, c.fp]).enumerate();
        let of_margin = |(at, weight): (usize, f64)| {
            interrupt::check();
            let mut aggregate = formula.copy_with(|state| state.copy());
            let removed = typical.min(weight);
            add_to_margin(&mut aggregate, formula.planned.state_indices[0], at, -removed);
            (formula.value_of(&aggregate) - formula.value + removed * self.slopes[at])
                * (weight / removed)
        };
        let parts = margins.filter(|margin| margin.1 > 0.0).map(of_margin);
        parts.filter(|part| part.is_finite()).sum()
    }

    /// Returns the influence of each row of the blocks.
    pub fn influence(&self, formula: &Formula, blocks: &[Block]) -> Influence {
        let mut values = Vec::with_capacity(blocks.iter().map(|block| block.rows).sum());
        let mut scratch = Scratch::default();
        let mut squared_weights = 0.0;
        for block in blocks {
            interrupt::check();
            let predicted = confusion(formula).predicted(block, &mut scratch);
            let cells = block.truth_classes.iter().zip(predicted).enumerate();
            values.extend(
                cells.map(|(row, (&t, &p))| block.weight(row) * self.at(t as usize, p as usize)),
            );
            squared_weights += block.weights.map_or(block.rows as f64, |weights| {
                crate::numeric::weighted_sum(weights, Some(weights))
            });
        }
        let step = self.step(formula, squared_weights);
        let bias = self.bias(formula, squared_weights);
        Influence { bias, ..Influence::of_rows(values, step, Family::Counts) }
    }

    /// Returns the spread, assuming independent rows.
    pub fn spread(&self, formula: &Formula, squared: &SquaredCounts) -> Spread {
        let cells = squared.0.cells();
        let rows = formula.aggregate.rows as f64;
        let squares: f64 = cells.iter().map(|&(t, p, total)| total * self.at(t, p).powi(2)).sum();
        let variance = squares - formula.total_influence().powi(2) / rows;
        let squared_weights = cells.iter().map(|cell| cell.2).sum();
        let unevenness = unevenness(formula.aggregate.weight.value(), squared_weights, rows);
        let step = self.step(formula, squared_weights);
        let bias = self.bias(formula, squared_weights);
        Spread {
            step,
            unevenness,
            bias,
            ..Spread::of_rows(variance, [f64::NAN; 2], rows, Family::Counts)
        }
    }
}

/// Adds `weight` to the margin `at % 3` of the class `at / 3`.
fn add_to_margin(aggregate: &mut Aggregate, state: usize, at: usize, weight: f64) {
    let margin = [Margin::TruePositives, Margin::FalseNegatives, Margin::FalsePositives][at % 3];
    let state: &mut dyn Any = &mut *aggregate.states[state];
    let state: &mut Confusion =
        state.downcast_mut().expect("the form was chosen for this type of state");
    state.add_to_margin(at / 3, margin, weight);
    if margin != Margin::FalsePositives {
        aggregate.weight.add(weight);
    }
}

fn confusion<'a>(formula: &Formula<'a>) -> &'a Confusion {
    downcast(&*formula.aggregate.states[formula.planned.state_indices[0]])
        .expect("the form was chosen for this type of state")
}
