//! A table of validated rows, which can be passed to states again or in another order.

use std::ops::Range;

use super::input::{Block, Grid, Kind, WIDE, Wants, Widths};
use super::states::{Stored, Words};
use crate::Result;
use crate::data::{Classes, Label};
use crate::numeric::simd::sized_slice;
use crate::numeric::sum;

/// The values of one argument, in row-major order. The width is 0 if no state reads the argument.
#[derive(Clone)]
struct Part<T> {
    width: usize,
    values: Vec<T>,
}

impl<T> Default for Part<T> {
    fn default() -> Self {
        Self { width: 0, values: Vec::new() }
    }
}

impl<T: Clone> Part<T> {
    fn of(width: usize) -> Self {
        Self { width, values: Vec::new() }
    }

    fn rows(&self, rows: &Range<usize>) -> &[T] {
        &self.values[rows.start * self.width..rows.end * self.width]
    }

    fn append(&mut self, other: &Self, rows: &Range<usize>) {
        self.values.extend_from_slice(other.rows(rows));
    }

    fn gather(&mut self, other: &Self, rows: &[u32]) {
        self.width = other.width;
        self.values.clear();
        match self.width {
            0 => {}
            1 => self.values.extend(rows.iter().map(|&row| other.values[row as usize].clone())),
            _ => rows.iter().for_each(|&row| self.append(other, &(row as usize..row as usize + 1))),
        }
    }
}

impl<T: Clone + Stored> Part<T> {
    fn load(&mut self, words: &mut Words, rows: usize, test: impl Fn(&T) -> bool) -> Result<()> {
        self.values = words.read_exactly(rows.saturating_mul(self.width))?;
        words.require(self.values.iter().all(test))
    }
}

/// Rows of positive weight, with only the arguments that the states of one plan read.
#[derive(Clone, Default)]
pub(crate) struct Table {
    rows: usize,
    keys: Part<u32>,
    weights: Part<f64>,
    queries: Part<Label>,
    /// The class numbers of the truth, and of the response.
    classes: [Part<u32>; 2],
    /// The values of the truth, then of each [`Kind`] of prediction.
    grids: [Part<f64>; 5],
    is_of_classes: bool,
}

/// The memory that a [`Block`] borrows in addition to its table.
#[derive(Default)]
pub(crate) struct Buffers {
    grids: [Vec<f64>; 5],
    queries: Vec<(Label, usize)>,
    column_numbers: Vec<f64>,
}

impl Table {
    pub fn new(widths: &Widths, wants: Wants) -> Self {
        let width = |part: Wants, width: usize| if wants.has(part) { width } else { 0 };
        let [response, prob, logits, score] =
            Kind::ALL.map(|kind| width(Wants::values(kind), widths.width(kind)));
        let truth = width(Wants::TRUTH_VALUES, widths.truth)
            + width(Wants::SHARES, widths.shares.unwrap_or(0));
        Self {
            queries: Part::of(width(Wants::QUERIES, 1)),
            classes: [Wants::TRUTH_CLASSES, Wants::RESPONSE_CLASSES]
                .map(|part| Part::of(width(part, 1))),
            grids: [truth, response, prob, logits, score].map(Part::of),
            is_of_classes: wants.has(Wants::TRUTH_CLASSES),
            ..Self::default()
        }
    }

    /// Returns a table with the same columns and no rows.
    pub fn empty(&self) -> Self {
        self.gathered(&[])
    }

    pub fn len(&self) -> usize {
        self.rows
    }

    /// Returns the number of values in the widest argument of a row.
    pub fn width(&self) -> usize {
        self.grids.iter().map(|grid| grid.width).fold(1, usize::max)
    }

    /// Returns the key of each row, or nothing if the batches had no keys.
    pub fn keys(&self) -> &[u32] {
        &self.keys.values
    }

    pub fn queries(&self) -> &[Label] {
        &self.queries.values
    }

    pub fn weights(&self) -> Option<&[f64]> {
        (self.weights.width == 1).then_some(&self.weights.values)
    }

    /// Grows the table by `rows` rows and appends their weights. Rows without a weight get 1.
    fn weigh(&mut self, weights: Option<&[f64]>, rows: usize) {
        if weights.is_some() {
            self.weights.width = 1;
        }
        self.weights.values.resize(self.rows * self.weights.width, 1.0);
        self.weights.values.extend_from_slice(weights.unwrap_or_default());
        self.rows += rows;
        self.weights.values.resize(self.rows * self.weights.width, 1.0);
    }

    pub fn push(&mut self, block: &Block) {
        self.weigh(block.weights, block.rows);
        self.keys.width = usize::from(!block.keys.is_empty());
        self.keys.values.extend_from_slice(block.keys);
        self.classes[0].values.extend_from_slice(block.truth_classes);
        self.classes[1].values.extend_from_slice(block.response_classes);
        let first = self.queries.values.len();
        for (query, end) in block.queries {
            self.queries.values.resize(first + end, query.clone());
        }
        let grids = std::iter::once(&block.truth).chain(&block.predictions);
        for (part, grid) in self.grids.iter_mut().zip(grids) {
            let start = part.values.len();
            part.values.extend_from_slice(grid.values);
            if grid.columns > 1 && grid.column_numbers.is_empty() {
                transpose(grid.values, grid.rows, &mut part.values[start..]);
            }
        }
    }

    pub fn append(&mut self, other: &Self, rows: Range<usize>) {
        self.weigh(other.weights().map(|weights| &weights[rows.clone()]), rows.len());
        self.keys.width = other.keys.width;
        self.keys.append(&other.keys, &rows);
        self.queries.append(&other.queries, &rows);
        (0..2).for_each(|at| self.classes[at].append(&other.classes[at], &rows));
        (0..5).for_each(|at| self.grids[at].append(&other.grids[at], &rows));
    }

    /// Replaces the contents with the given rows of `other`.
    pub fn gather(&mut self, other: &Self, rows: &[u32]) {
        self.rows = rows.len();
        self.is_of_classes = other.is_of_classes;
        self.keys.gather(&other.keys, rows);
        self.weights.gather(&other.weights, rows);
        self.queries.gather(&other.queries, rows);
        (0..2).for_each(|at| self.classes[at].gather(&other.classes[at], rows));
        (0..5).for_each(|at| self.grids[at].gather(&other.grids[at], rows));
    }

    pub fn gathered(&self, rows: &[u32]) -> Self {
        let mut table = Self::default();
        table.gather(self, rows);
        table
    }

    /// Renumbers the classes: class `i` becomes `codes[i]`.
    pub fn recode(&mut self, codes: Option<&[u32]>) {
        if let Some(codes) = codes {
            let classes = self.classes.iter_mut().flat_map(|part| &mut part.values);
            classes.for_each(|class| *class = codes[*class as usize]);
        }
    }

    /// Cuts `rows` into ranges that are each short enough for a block.
    pub fn block_ranges(&self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        let len = (8192 / self.width()).clamp(16, 2048);
        rows.clone().step_by(len).map(move |start| start..rows.end.min(start + len))
    }

    /// Returns all rows as blocks, which borrow from `buffers`.
    pub fn blocks<'a>(
        &'a self,
        classes: &Classes,
        buffers: &'a mut Vec<Buffers>,
    ) -> Vec<Block<'a>> {
        buffers.resize_with(self.block_ranges(0..self.rows).count(), Buffers::default);
        let block_ranges = self.block_ranges(0..self.rows).zip(buffers);
        block_ranges.map(|(rows, buffers)| self.block(rows, classes, buffers)).collect()
    }

    /// Returns `rows` as the block that the reader would have made, except that it has no keys.
    pub fn block<'a>(
        &'a self,
        rows: Range<usize>,
        classes: &Classes,
        buffers: &'a mut Buffers,
    ) -> Block<'a> {
        let Buffers { grids, queries, column_numbers } = buffers;
        queries.clear();
        for run in self.queries.rows(&rows).chunk_by(|a, b| a == b) {
            queries.push((run[0].clone(), queries.last().map_or(0, |last| last.1) + run.len()));
        }
        let is_by_rows = |at: usize| at > 0 && self.is_of_classes && self.grids[at].width >= WIDE;
        let widest = (0..5).filter(|&at| is_by_rows(at)).map(|at| self.grids[at].width).max();
        column_numbers.extend((column_numbers.len()..widest.unwrap_or(0)).map(|j| j as f64));
        let mut made = [Grid::default(); 5];
        for (at, buffer) in grids.iter_mut().enumerate().filter(|(at, _)| self.grids[*at].width > 0)
        {
            let mut values = self.grids[at].rows(&rows);
            let columns = self.grids[at].width;
            if columns > 1 && !is_by_rows(at) {
                let turned = sized_slice(buffer, values.len());
                transpose(values, columns, turned);
                values = turned;
            }
            let column_numbers = &column_numbers[..if is_by_rows(at) { columns } else { 0 }];
            made[at] = Grid { values, rows: rows.len(), columns, column_numbers };
        }
        let [truth, predictions @ ..] = made;
        let weights = self.weights().map(|weights| &weights[rows.clone()]);
        Block {
            rows: rows.len(),
            weights,
            total_weight: weights.map_or(rows.len() as f64, sum),
            truth_classes: self.classes[0].rows(&rows),
            response_classes: self.classes[1].rows(&rows),
            queries,
            truth,
            predictions,
            ..Block::default()
        }
        .with_classes(classes)
    }

    pub fn save(&self, words: &mut Vec<u64>) {
        [self.rows as u64, self.weights.width as u64].save(words);
        self.weights.values.save(words);
        self.queries.values.save(words);
        self.classes.iter().for_each(|part| part.values.save(words));
        self.grids.iter().for_each(|part| part.values.save(words));
    }

    /// Loads what `save` wrote into an empty table. `classes` is the number of classes.
    pub fn load(&mut self, words: &mut Words, classes: usize) -> Result<()> {
        let [rows, is_weighted]: [u64; 2] = words.read()?;
        words.require(u32::try_from(rows).is_ok())?;
        self.rows = rows as usize;
        self.weights.width = usize::from(is_weighted != 0);
        self.weights.load(words, self.rows, |&weight| weight > 0.0 && weight.is_finite())?;
        self.queries.load(words, self.rows, |_| true)?;
        for part in &mut self.classes {
            part.load(words, self.rows, |&class| (class as usize) < classes)?;
        }
        self.grids.iter_mut().try_for_each(|part| part.load(words, self.rows, |x| !x.is_nan()))
    }
}

/// Transposes a row-major matrix with `length` columns into `out`.
fn transpose(values: &[f64], length: usize, out: &mut [f64]) {
    let lines = values.len() / length;
    for (line, values) in values.chunks_exact(length).enumerate() {
        out[line..].iter_mut().step_by(lines).zip(values).for_each(|(out, &value)| *out = value);
    }
}
