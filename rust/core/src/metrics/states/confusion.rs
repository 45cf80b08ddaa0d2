//! Confusion counts: how often each class was predicted correctly and incorrectly.

use std::mem::take;

use foldhash::HashMap;

use super::{Binned, Multilabel, Precomputed, Request, Slot, Stored, Summary, Words};
use crate::Result;
use crate::metrics::input::{Block, Kind, Scratch, Wants};
use crate::numeric::simd::{sized_slice, vectorized};
use crate::numeric::{Sum, count_where, reduce};

/// The three totals that are kept for each class.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Margin {
    /// The rows of the class that are predicted correctly.
    TruePositives,
    /// The rows of the class that are predicted as another class.
    FalseNegatives,
    /// The rows of other classes that are predicted as this class.
    FalsePositives,
}

const TP: usize = Margin::TruePositives as usize;
const FN: usize = Margin::FalseNegatives as usize;
const FP: usize = Margin::FalsePositives as usize;

/// The weighted confusion counts of one class against the rest.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Counts {
    pub tp: f64,
    pub fp: f64,
    pub fn_: f64,
    pub tn: f64,
}

impl Counts {
    pub fn actual(&self) -> f64 {
        self.tp + self.fn_
    }

    pub fn predicted(&self) -> f64 {
        self.tp + self.fp
    }

    pub fn negatives(&self) -> f64 {
        self.fp + self.tn
    }

    pub fn rejected(&self) -> f64 {
        self.fn_ + self.tn
    }

    pub fn occurs(&self) -> bool {
        self.tp + self.fp + self.fn_ > 0.0
    }

    /// Returns the sum of the counts of several classes.
    pub fn pooled(all: &[Self]) -> Self {
        let total = |part: fn(&Self) -> f64| Sum::of(all.iter().map(part));
        Self {
            tp: total(|c| c.tp),
            fp: total(|c| c.fp),
            fn_: total(|c| c.fn_),
            tn: total(|c| c.tn),
        }
    }
}

/// Three totals for each class, so that memory grows with the classes and not with their square.
/// Float64 holds whole counts exactly up to 2^53.
#[derive(Clone)]
pub(crate) struct Confusion {
    /// The kind of prediction. With `None`, every row counts as predicted correctly.
    kind: Option<Kind>,
    threshold: Option<f64>,
    margins: Vec<[Sum; 3]>,
    /// The weight of each off-diagonal (truth, prediction) cell, if some metric reads them.
    mistakes: Option<HashMap<(u32, u32), Sum>>,
}

impl Confusion {
    /// Creates the state for the counts of each class, of each label of a multilabel truth, or at
    /// each of several thresholds.
    pub fn margins(request: &Request) -> Result<Slot> {
        let average = request.measure.word("average");
        match request.measure.numbers("thresholds") {
            Some(_) if average != Some("binary") => {
                Err(request.refuse("takes thresholds= only with average='binary'"))
            }
            Some(thresholds) => Binned::at(request, thresholds),
            None if request.widths.truth > 1 => Multilabel::counts(request),
            None if average == Some("samples") => {
                Err(request.refuse("takes average='samples' only for a multilabel truth"))
            }
            None => Self::of_classes(request),
        }
    }

    /// Creates the state for the counts of each class.
    pub fn of_classes(request: &Request) -> Result<Slot> {
        Self::slot(request, false)
    }

    /// Creates the state for the full confusion matrix.
    pub fn pairs(request: &Request) -> Result<Slot> {
        Self::slot(request, true)
    }

    /// Creates the state for the weight of each true class, which ignores the predictions.
    pub fn supports(_: &Request) -> Result<Slot> {
        let state = Self { kind: None, threshold: None, margins: Vec::new(), mistakes: None };
        Ok(Slot::new("supports", (Kind::Response, 0), Wants::TRUTH_CLASSES, state))
    }

    fn slot(request: &Request, pairs: bool) -> Result<Slot> {
        request.class_input(&Kind::ALL)?;
        let input @ (kind, _) = request.decision_input()?;
        let threshold = request.measure.number("threshold");
        let predictions =
            if kind == Kind::Response { Wants::RESPONSE_CLASSES } else { Wants::values(kind) };
        let state = Self {
            kind: Some(kind),
            threshold,
            margins: Vec::new(),
            mistakes: pairs.then(HashMap::default),
        };
        let binary = threshold.is_some() || request.measure.word("average") == Some("binary");
        Ok(Slot::new("confusion", input, Wants::TRUTH_CLASSES | predictions, state)
            .keyed(threshold)
            .binary(binary))
    }

    /// Returns the counts of each of `classes` classes, by class number.
    pub fn counts(&self, classes: usize) -> Vec<Counts> {
        let margin =
            |class: usize| self.margins.get(class).map_or([0.0; 3], |sums| sums.map(Sum::value));
        let mut total = Sum::default();
        self.margins.iter().for_each(|sums| sums[..=FN].iter().for_each(|&sum| total.merge(sum)));
        let counts = |class: usize| {
            let [tp, fn_, fp] = margin(class);
            // With two weighted classes, subtracting could leave a rounding error instead of an
            // exact zero.
            let tn = if classes == 2 {
                margin(1 - class)[TP]
            } else {
                (total.value() - tp - fn_ - fp).max(0.0)
            };
            Counts { tp, fp, fn_, tn }
        };
        (0..classes).map(counts).collect()
    }

    /// Returns every (truth, prediction, weight) of positive weight, in a fixed order.
    pub fn cells(&self) -> Vec<(usize, usize, f64)> {
        let hits =
            self.margins.iter().enumerate().map(|(class, sums)| (class, class, sums[TP].value()));
        let mistakes = self
            .sorted_mistakes()
            .into_iter()
            .map(|([t, p], sum)| (t as usize, p as usize, sum.value()));
        hits.chain(mistakes).filter(|cell| cell.2 > 0.0).collect()
    }

    /// Returns whether the state keeps each cell of the matrix.
    pub fn keeps_cells(&self) -> bool {
        self.mistakes.is_some()
    }

    /// Returns an empty state that reads the same predictions and keeps each cell.
    pub fn empty_with_cells(&self) -> Self {
        Self { margins: Vec::new(), mistakes: Some(HashMap::default()), ..*self }
    }

    pub fn add_to_margin(&mut self, class: usize, margin: Margin, weight: f64) {
        self.grow(class + 1);
        self.margins[class][margin as usize].add(weight);
    }

    pub fn add_to_cell(&mut self, truth: usize, predicted: usize, weight: f64) {
        self.grow(truth.max(predicted) + 1);
        self.record(truth as u32, predicted as u32, weight, Sum::add);
    }

    fn sorted_mistakes(&self) -> Vec<([u64; 2], Sum)> {
        let mistakes = self.mistakes.iter().flatten();
        let mut sorted: Vec<_> =
            mistakes.map(|(&(t, p), &sum)| ([t.into(), p.into()], sum)).collect();
        sorted.sort_unstable_by_key(|&(pair, _)| pair);
        sorted
    }

    fn grow(&mut self, classes: usize) {
        if self.margins.len() < classes {
            self.margins.resize(classes, Default::default());
        }
    }

    /// Returns the predicted class of each row.
    pub fn predicted<'a>(&self, block: &'a Block, scratch: &'a mut Scratch) -> &'a [u32] {
        self.kind.map_or(block.truth_classes, |kind| {
            block.predicted_classes(kind, self.threshold, scratch)
        })
    }

    fn count(
        &mut self,
        block: &Block,
        predicted: &[u32],
        cells: &mut Vec<u32>,
        buffer: &mut Vec<f64>,
    ) {
        let (classes, truth) = (block.classes, block.truth_classes);
        self.grow(classes);
        let pairs = truth.iter().copied().zip(predicted.iter().copied());
        // With few classes, plain sums for the block save most of the compensated additions.
        if classes <= 2 || 2 * classes * classes <= block.rows {
            let side = classes.max(2);
            let table = sized_slice(buffer, side * side);
            if side == 2 {
                table.copy_from_slice(&binary_table(truth, predicted, block.weights, cells));
            } else {
                table.fill(0.0);
                let cells =
                    pairs.map(|(truth, predicted)| truth as usize * side + predicted as usize);
                match block.weights {
                    Some(weights) => {
                        cells.zip(weights).for_each(|(cell, weight)| table[cell] += weight)
                    }
                    None => cells.for_each(|cell| table[cell] += 1.0),
                }
            }
            for (truth, row) in (0..).zip(table.chunks_exact(side)) {
                for (predicted, &weight) in (0..).zip(row).filter(|&(_, &weight)| weight > 0.0) {
                    self.record(truth, predicted, weight, Sum::add);
                }
            }
        } else if let Some(weights) = block.weights {
            pairs
                .zip(weights)
                .for_each(|((truth, predicted), &w)| self.record(truth, predicted, w, Sum::add));
        } else {
            pairs.for_each(|(truth, predicted)| self.record(truth, predicted, 1.0, Sum::add_whole));
        }
    }

    /// Adds one (truth, prediction) pair, using `add` for each sum. The totals are updated without
    /// a branch.
    #[inline(always)]
    fn record(&mut self, truth: u32, predicted: u32, weight: f64, add: impl Fn(&mut Sum, f64)) {
        let wrong = truth != predicted;
        add(&mut self.margins[truth as usize][usize::from(wrong)], weight);
        add(&mut self.margins[predicted as usize][FP], weight * f64::from(u8::from(wrong)));
        if let Some(mistakes) = &mut self.mistakes
            && wrong
        {
            add(mistakes.entry((truth, predicted)).or_default(), weight);
        }
    }
}

/// Returns the row-major 2 x 2 confusion matrix of classes numbered 0 and 1.
pub(super) fn binary_table(
    truth: &[u32],
    predicted: &[u32],
    weights: Option<&[f64]>,
    cells: &mut Vec<u32>,
) -> [f64; 4] {
    vectorized!(match weights {
        None => {
            let (mut actual, mut called_positive, mut both) = (0u32, 0u32, 0u32);
            for (&truth, &predicted) in truth.iter().zip(predicted) {
                actual += truth;
                called_positive += predicted;
                both += truth & predicted;
            }
            let neither = truth.len() as u32 + both - actual - called_positive;
            [neither, called_positive - both, actual - both, both].map(f64::from)
        }
        Some(weights) => {
            let cells = sized_slice(cells, truth.len());
            crate::numeric::simd::map2(truth, predicted, cells, |truth, predicted| {
                2 * truth + predicted
            });
            let mut table = [0.0; 4];
            for (wanted, total) in (0..).zip(&mut table) {
                let term = |cell: u32, weight: f64| if cell == wanted { weight } else { 0.0 };
                *total = reduce((cells, weights), 0.0, term, |a, b| a + b);
            }
            table
        }
    })
}

impl Summary for Confusion {
    const TAKES_ZEROS: bool = true;

    fn empty(&self) -> Self {
        Self {
            margins: Vec::new(),
            mistakes: self.mistakes.as_ref().map(|_| HashMap::default()),
            ..*self
        }
    }

    fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        let mut spare = (take(&mut scratch.cells), take(&mut scratch.floats[3]));
        self.count(block, self.predicted(block, scratch), &mut spare.0, &mut spare.1);
        (scratch.cells, scratch.floats[3]) = spare;
    }

    fn precompute(&self, block: &Block, scratch: &mut Scratch) -> Precomputed {
        let predicted = self.predicted(block, scratch);
        if block.classes > 2 || block.weights.is_some() {
            return Precomputed { classes: predicted.to_vec(), ..Precomputed::default() };
        }
        let pairs = block.truth_classes.iter().zip(predicted);
        Precomputed {
            cells: pairs.map(|(t, p)| (2 * t + p) as u8).collect(),
            ..Precomputed::default()
        }
    }

    fn add_drawn(
        &mut self,
        block: &Block,
        precomputed: &Precomputed,
        counts: &[u8],
        scratch: &mut Scratch,
    ) {
        if precomputed.cells.is_empty() {
            return block.with_counts(counts, scratch, |block, scratch| {
                self.count(block, &precomputed.classes, &mut scratch.cells, &mut scratch.floats[3]);
            });
        }
        self.grow(block.classes);
        for cell in 0..4 {
            let total = count_where(counts, &precomputed.cells, move |own| own == cell);
            if total > 0 {
                self.record((cell / 2).into(), (cell % 2).into(), total.into(), Sum::add_whole);
            }
        }
    }

    fn merge(&mut self, other: Self, recode: Option<&[u32]>) {
        let here = |class: u32| recode.map_or(class, |codes| codes[class as usize]);
        for (class, theirs) in (0..).zip(other.margins) {
            let class = here(class) as usize;
            self.grow(class + 1);
            self.margins[class].iter_mut().zip(theirs).for_each(|(sum, theirs)| sum.merge(theirs));
        }
        if let (Some(mine), Some(theirs)) = (&mut self.mistakes, other.mistakes) {
            for ((truth, predicted), sum) in theirs {
                mine.entry((here(truth), here(predicted))).or_default().merge(sum);
            }
        }
    }

    fn save(&self, words: &mut Vec<u64>) {
        self.margins.save(words);
        self.sorted_mistakes().save(words);
    }

    fn load(&mut self, words: &mut Words, classes: usize) -> Result<()> {
        self.margins = words.read()?;
        words.require(self.margins.len() <= classes)?;
        for ([truth, predicted], sum) in words.read::<Vec<([u64; 2], Sum)>>()? {
            words.require(truth.max(predicted) < classes as u64 && self.mistakes.is_some())?;
            self.mistakes.get_or_insert_default().insert((truth as u32, predicted as u32), sum);
        }
        Ok(())
    }

    fn share(&mut self, twin: &Self) {
        if twin.mistakes.is_some() {
            self.mistakes.get_or_insert_default();
        }
    }
}
