//! Converts, encodes and validates a batch, one block at a time.

use std::cell::Cell;
use std::ops::Range;

use super::batch::{Batch, Kind, MASKED, Needs, Wants, Widths};
use super::block::{Block, Scratch};
use super::rows::Rows;
use crate::Result;
use crate::data::{Classes, Coder, Column, Label};
use crate::numeric::simd::{self, sized_slice, vectorized};
use crate::numeric::{prefetch, sum};

/// From this many classes on, a block of predictions is stored by rows.
pub(crate) const WIDE: usize = 32;
/// A reader whose buffers have grown past this many values is not reused for the next batch.
const KEPT_VALUES: usize = 1 << 19;

/// The buffers behind a [`Block`].
#[derive(Default)]
pub(crate) struct Reader {
    kept: Vec<usize>,
    keys: Vec<u32>,
    weights: [Vec<f64>; 3],
    queries: (Vec<u32>, Vec<(Label, usize)>),
    /// The value in the truth's array that stands for the ignored label.
    ignored: Option<f64>,
    /// The positions of the ignored cells among the values of the block's truth.
    masked: Vec<usize>,
    truth_classes: (Coder, Vec<u32>),
    response_classes: (Coder, Vec<u32>),
    truth: Vec<f64>,
    predictions: [Vec<f64>; 4],
    column_numbers: Vec<f64>,
    scratch: Scratch,
}

impl Reader {
    /// Returns the number of rows in a full block.
    pub fn block_rows(widths: &Widths, wants: Wants) -> usize {
        let read = Kind::ALL.into_iter().filter(|&kind| wants.has(Wants::values(kind)));
        match read.map(|kind| widths.width(kind)).fold(widths.truth, usize::max) {
            width if width < WIDE => (4096 / width).clamp(256, 512) / 16 * 16,
            width if wants.has(Wants::TRUTH_CLASSES) => (32_768 / width).clamp(1, 256),
            width => ((1 << 17) / width).clamp(1, 256),
        }
    }

    /// Runs `job` with this thread's reader, prepared for `batch`. Reusing the reader means that
    /// small batches allocate nothing.
    pub fn with<T>(batch: &Batch, needs: &Needs, job: impl FnOnce(&mut Self) -> T) -> T {
        thread_local! {
            static SPARE: Cell<Option<Box<Reader>>> = const { Cell::new(None) };
        }
        let mut reader = SPARE.take().unwrap_or_default();
        reader.truth_classes.0.start(&batch.truth, needs.ignored.as_ref());
        if let Some(response) = &batch.predictions[Kind::Response as usize] {
            reader.response_classes.0.start(response, needs.ignored.as_ref());
        }
        reader.ignored =
            needs.ignored.as_ref().and_then(|ignored| match (batch.truth.dictionary, ignored) {
                (Some(labels), _) => {
                    labels.iter().position(|label| label == ignored).map(|at| at as f64)
                }
                (None, Label::Int(value)) => Some(*value as f64),
                (None, _) => None,
            });
        let result = job(&mut reader);
        if reader.predictions.iter().map(Vec::len).sum::<usize>() <= KEPT_VALUES {
            SPARE.set(Some(reader));
        }
        result
    }

    /// Validates a range of rows and calls `visit` with their block, unless they all have weight
    /// zero. New labels are added to `classes`.
    pub fn read(
        &mut self,
        batch: &Batch,
        range: Range<usize>,
        needs: &Needs,
        classes: &mut Classes,
        visit: impl FnOnce(&Block, &Classes, &mut Scratch) -> Result<()>,
    ) -> Result<()> {
        let columns = std::iter::once(&batch.truth)
            .chain(batch.predictions.iter().flatten())
            .chain(&batch.weights);
        prefetch::expect(
            columns.filter_map(|column| column.array.span(range.end..range.end + range.len())),
        );
        let mut rows = Rows { range, kept: None };
        let mut block = Block::default();
        let wants = needs.wants;
        let [all_weights, kept_weights, marks] = &mut self.weights;
        // If some rows are to be dropped, this is above zero for the rows to keep.
        let mut presence = None;
        let mut has_masked_cells = false;
        if let Some(column) = &batch.weights {
            let grid = rows.floats(column, &[], all_weights)?;
            if !vectorized!(
                simd::all(grid.values, |weight| (weight > 0.0) & (weight < f64::INFINITY))
            ) {
                rows.require(column, &grid, "a finite weight of 0 or more", |w| {
                    (0.0..f64::INFINITY).contains(&w)
                })?;
                presence = Some(grid.values);
            }
            block.weights = Some(grid.values);
        }
        if let Some(ignored) = self.ignored {
            let labels = sized_slice(&mut self.truth, rows.len() * batch.truth.array.columns());
            batch.truth.array.read_floats(rows.range.clone(), false, labels);
            if !vectorized!(simd::all(labels, |label| label != ignored)) {
                let marks = sized_slice(marks, rows.len());
                for (row, mark) in marks.iter_mut().enumerate() {
                    let is_left = labels[row..].iter().step_by(rows.len()).any(|&x| x != ignored);
                    *mark = if is_left { presence.map_or(1.0, |all| all[row]) } else { 0.0 };
                }
                presence = Some(marks);
                has_masked_cells = batch.truth.array.columns() > 1;
            }
        }
        if let Some(presence) = presence {
            rows.kept = Some(positive_places(presence, &mut self.kept));
            if rows.len() == 0 {
                return Ok(());
            }
            if let Some(column) = &batch.weights {
                block.weights = Some(rows.floats(column, &[], kept_weights)?.values);
            }
        }
        block.rows = rows.len();
        block.total_weight = block.weights.map_or(block.rows as f64, sum);

        if wants.has(Wants::TRUTH_CLASSES) {
            block.truth_classes = rows.classes(&batch.truth, classes, &mut self.truth_classes)?;
        }
        self.masked.clear();
        if has_masked_cells && wants.has(Wants::TRUTH_VALUES) {
            let values = rows.floats(&batch.truth, &[], &mut self.truth)?.values;
            self.masked.extend((0..values.len()).filter(|&at| Some(values[at]) == self.ignored));
            rows.require_whole(&batch.truth, &self.masked, needs)?;
            let known = rows.floats_except(&batch.truth, &self.masked, 1.0, &mut self.truth)?;
            rows.check_truth(&batch.truth, &known, needs)?;
            block.truth =
                rows.floats_except(&batch.truth, &self.masked, MASKED, &mut self.truth)?;
        } else if wants.has(Wants::TRUTH_VALUES) {
            block.truth = rows.floats(&batch.truth, &[], &mut self.truth)?;
            rows.check_truth(&batch.truth, &block.truth, needs)?;
        } else if let Some(shares) = batch.shares.as_ref().filter(|_| wants.has(Wants::SHARES)) {
            block.truth = rows.floats(shares, &[], &mut self.truth)?;
        }
        if let Some(column) = batch.query.as_ref().filter(|_| wants.has(Wants::QUERIES)) {
            rows.runs(column, &mut self.queries.0, &mut self.queries.1)?;
            block.queries = &self.queries.1;
        }
        let response = batch.predictions[Kind::Response as usize].as_ref();
        if let Some(column) = response.filter(|_| wants.has(Wants::RESPONSE_CLASSES)) {
            block.response_classes = rows.classes(column, classes, &mut self.response_classes)?;
        }
        let wide =
            |column: &Column| wants.has(Wants::TRUTH_CLASSES) && column.array.columns() >= WIDE;
        for column in batch.predictions.iter().flatten().filter(|column| wide(column)) {
            let numbers = &mut self.column_numbers;
            numbers.extend((numbers.len()..column.array.columns()).map(|j| j as f64));
        }
        for (kind, buffer) in Kind::ALL.into_iter().zip(&mut self.predictions) {
            let column = batch.predictions[kind as usize].as_ref();
            if let Some(column) = column.filter(|_| wants.has(Wants::values(kind))) {
                let numbered = if wide(column) { column.array.columns() } else { 0 };
                let grid = if self.masked.is_empty() {
                    rows.floats(column, &self.column_numbers[..numbered], buffer)?
                } else {
                    rows.floats_except(column, &self.masked, 0.0, buffer)?
                };
                rows.check(kind, column, &grid, needs, &mut self.scratch.floats[0])?;
                block.predictions[kind as usize] = grid;
            }
        }
        if let Some(column) = &batch.keys {
            block.keys = rows.small(column, &mut self.keys);
        }
        visit(&block.with_classes(classes), classes, &mut self.scratch)
    }
}

/// Returns the positions of the weights that are above zero.
fn positive_places<'a>(weights: &[f64], buffer: &'a mut Vec<usize>) -> &'a [usize] {
    let places = sized_slice(buffer, weights.len());
    let mut count = 0;
    for (place, &weight) in weights.iter().enumerate() {
        places[count] = place;
        count += usize::from(weight > 0.0);
    }
    &places[..count]
}
