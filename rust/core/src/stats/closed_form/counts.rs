//! Functions of a confusion matrix. All rows of one cell have the same influence for their weight.

use std::any::Any;

use super::probe::Probe;
use super::spread::unevenness;
use super::{Family, Influence, Spread, downcast};
use crate::metrics::input::{Block, Scratch};
use crate::metrics::states::{Confusion, Margin, Summary, Words};
use crate::metrics::tally::Tally;
use crate::numeric::simd::{self, room, vectorized};
use crate::{Error, Result, interrupt};

/// Each derivative reads all classes, so the work grows with their square, or for a metric of the
/// cells with their fourth power.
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
        let squares = room(&mut buffer, block.rows);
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
    /// By cell, or else by class and [`Margin`].
    slopes: Vec<f64>,
    is_by_cell: bool,
}

impl CellSlopes {
    pub fn of(probe: &Probe, is_by_cell: bool) -> Result<Self> {
        let (classes, own) = (probe.plan.classes.len(), probe.reader.1[0]);
        let limit = if is_by_cell { MAX_CLASSES_OF_CELLS } else { MAX_CLASSES };
        if classes > limit {
            return Err(Error::Input(format!(
                "the standard error of {} is worked out for at most {limit} classes, and there are \
                 {classes}; pass n_resamples= for the bootstrap",
                probe.reader.0.id()
            )));
        }
        let weight = probe.tally.weight.value();
        let counts = confusion(probe).counts(classes);
        let all = counts.iter().flat_map(|c| [c.tp, c.fp, c.fn_, c.tn]);
        // Small beside every count, yet large enough to show in the total.
        let smallest = all.filter(|&count| count > 1e-12 * weight).fold(weight, f64::min);
        let sliver = (1e-4 * smallest).max(1e-11 * weight);
        let of_margin =
            |at: usize| probe.slope(sliver, |tally, sliver| add_to_margin(tally, own, at, sliver));
        let of_cell = |at: usize| {
            probe.slope(sliver, |tally, sliver| {
                let state: &mut dyn Any = &mut *tally.states[own];
                let state: &mut Confusion = state.downcast_mut().expect("it has this form");
                state.add_to_cell(at / classes, at % classes, sliver);
                tally.weight.add(sliver);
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

    /// How far the best cell is from the worst, for a row of typical weight. Empty cells count too.
    fn step(&self, probe: &Probe, squared_weights: f64) -> f64 {
        let classes = 0..self.classes;
        let cells = classes.clone().flat_map(|t| classes.clone().map(move |p| self.at(t, p)));
        // With one class, the only mistake is a class that has not been met.
        let unmet = (self.classes == 1 && !self.is_by_cell).then(|| self.slopes[1]);
        let (low, high) = cells
            .chain(unmet)
            .fold((f64::NAN, f64::NAN), |(low, high), slope| (low.min(slope), high.max(slope)));
        (high - low) * squared_weights / probe.tally.weight.value()
    }

    /// The jackknife's estimate. Each of many small classes has a bias, and these do not cancel.
    fn bias(&self, probe: &Probe, squared_weights: f64) -> f64 {
        if self.classes <= 2 || self.is_by_cell {
            return 0.0;
        }
        let typical = squared_weights / probe.tally.weight.value();
        let counts = confusion(probe).counts(self.classes);
        let margins = counts.iter().flat_map(|c| [c.tp, c.fn_, c.fp]).enumerate();
        let of_margin = |(at, weight): (usize, f64)| {
            interrupt::check();
            let (mut tally, removed) = (probe.copy_with(|state| state.copy()), typical.min(weight));
            add_to_margin(&mut tally, probe.reader.1[0], at, -removed);
            (probe.value_of(&tally) - probe.value + removed * self.slopes[at]) * (weight / removed)
        };
        let parts = margins.filter(|margin| margin.1 > 0.0).map(of_margin);
        parts.filter(|part| part.is_finite()).sum()
    }

    /// The influence of each row of the blocks.
    pub fn influence(&self, probe: &Probe, blocks: &[Block]) -> Influence {
        let mut values = Vec::with_capacity(blocks.iter().map(|block| block.rows).sum());
        let (mut scratch, mut squared_weights) = (Scratch::default(), 0.0);
        for block in blocks {
            interrupt::check();
            let predicted = confusion(probe).predicted(block, &mut scratch);
            let cells = block.truth_classes.iter().zip(predicted).enumerate();
            values.extend(
                cells.map(|(row, (&t, &p))| block.weight(row) * self.at(t as usize, p as usize)),
            );
            squared_weights += block.weights.map_or(block.rows as f64, |weights| {
                crate::numeric::weighted_sum(weights, Some(weights))
            });
        }
        let (step, bias) = (self.step(probe, squared_weights), self.bias(probe, squared_weights));
        Influence { bias, ..Influence::of_rows(values, step, Family::Counts) }
    }

    /// The spread of independent rows.
    pub fn spread(&self, probe: &Probe, squared: &SquaredCounts) -> Spread {
        let (cells, rows) = (squared.0.cells(), probe.tally.rows as f64);
        let squares: f64 = cells.iter().map(|&(t, p, total)| total * self.at(t, p).powi(2)).sum();
        let variance = squares - probe.total_influence().powi(2) / rows;
        let squared_weights = cells.iter().map(|cell| cell.2).sum();
        let unevenness = unevenness(probe.tally.weight.value(), squared_weights, rows);
        let (step, bias) = (self.step(probe, squared_weights), self.bias(probe, squared_weights));
        Spread {
            step,
            unevenness,
            bias,
            ..Spread::of_rows(variance, [f64::NAN; 2], rows, Family::Counts)
        }
    }
}

/// `at` counts the margins class by class.
fn add_to_margin(tally: &mut Tally, state: usize, at: usize, weight: f64) {
    let margin = [Margin::Hit, Margin::Missed, Margin::Claimed][at % 3];
    let state: &mut dyn Any = &mut *tally.states[state];
    let state: &mut Confusion = state.downcast_mut().expect("it has this form");
    state.add_to_margin(at / 3, margin, weight);
    if margin != Margin::Claimed {
        tally.weight.add(weight);
    }
}

fn confusion<'a>(probe: &Probe<'a>) -> &'a Confusion {
    downcast(&*probe.tally.states[probe.reader.1[0]]).expect("it has this form")
}
