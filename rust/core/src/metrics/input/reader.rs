//! Widens, codes and validates one block of a batch after another.

use std::cell::Cell;
use std::ops::Range;

use super::batch::{Batch, Kind, Layout, Wants};
use super::block::{Block, Scratch};
use super::grid::Grid;
use crate::data::{Classes, Coder, Column};
use crate::numeric::simd::{self, room, vectorized};
use crate::numeric::{prefetch, sum};
use crate::{Error, Result};

/// From this many classes on, a block of predictions is stored by rows.
const WIDE: usize = 32;
/// How far a row of probabilities may sum from one: bfloat16 and rounded text files pass.
const SUM_TOLERANCE: f64 = 0.02;
/// A reader that has grown past this many values is not kept for the next batch.
const KEPT_VALUES: usize = 1 << 19;

/// The rows of a block: a range of the batch, less those of weight zero.
struct Rows<'a> {
    range: Range<usize>,
    /// Offsets into `range`, unless every row is kept.
    kept: Option<&'a [usize]>,
}

impl Rows<'_> {
    fn len(&self) -> usize {
        self.kept.map_or(self.range.len(), <[usize]>::len)
    }

    fn in_batch(&self, row: usize) -> usize {
        self.range.start + self.kept.map_or(row, |kept| kept[row])
    }

    /// Moves the kept rows, of `width` neighbouring values each, to the front of `values`.
    fn compact<T: Copy>(&self, values: &mut [T], width: usize) {
        let Some(kept) = self.kept else { return };
        for (run, start) in (0..values.len()).step_by(self.range.len() * width).enumerate() {
            let front = run * kept.len() * width;
            if width == 1 {
                kept.iter()
                    .enumerate()
                    .for_each(|(i, &row)| values[front + i] = values[start + row]);
            } else {
                for (i, &row) in kept.iter().enumerate() {
                    values.copy_within(row * width..(row + 1) * width, i * width);
                }
            }
        }
    }

    /// The values of `column`, by rows if `column_numbers` are given.
    #[inline(always)]
    fn floats<'b>(
        &self,
        column: &Column<'b>,
        column_numbers: &'b [f64],
        buffer: &'b mut Vec<f64>,
    ) -> Result<Grid<'b>> {
        if column.dictionary.is_some() {
            return Err(Error::Input(format!(
                "{} must hold numbers, not text or categories",
                column.name
            )));
        }
        let (columns, by_rows) = (column.array.columns(), !column_numbers.is_empty());
        let in_place = (self.kept.is_none() && (by_rows || columns == 1))
            .then(|| column.array.as_floats(self.range.clone()));
        let values = in_place.flatten().unwrap_or_else(|| {
            let values = room(buffer, self.range.len() * columns);
            column.array.read_floats(self.range.clone(), by_rows, values);
            self.compact(values, if by_rows { columns } else { 1 });
            &values[..self.len() * columns]
        });
        Ok(Grid { values, rows: self.len(), columns, column_numbers })
    }

    fn classes<'b>(
        &self,
        column: &Column,
        classes: &mut Classes,
        (coder, buffer): &'b mut (Coder, Vec<u32>),
    ) -> Result<&'b [u32]> {
        let codes = room(buffer, self.range.len());
        column.array.read_small(self.range.start, codes);
        self.compact(codes, 1);
        let codes = &mut codes[..self.len()];
        coder.encode(column, classes, codes, |row| self.in_batch(row))?;
        Ok(codes)
    }

    /// Refuses the first value of `grid` that fails `test`.
    #[inline(always)]
    fn require(
        &self,
        column: &Column,
        grid: &Grid,
        expected: &str,
        test: impl Fn(f64) -> bool,
    ) -> Result<()> {
        if vectorized!(simd::all(grid.values, &test)) {
            return Ok(());
        }
        let cells =
            (0..grid.rows).flat_map(|row| (0..grid.columns).map(move |j| (row, grid.get(row, j))));
        let (row, value) = { cells }.find(|&(_, value)| !test(value)).unwrap_or((0, f64::NAN));
        let found =
            if value.is_nan() { "NaN or a missing value".into() } else { format!("{value:?}") };
        Err(column.refuse(self.in_batch(row), format!("expected {expected}, found {found}")))
    }

    fn require_finite(&self, column: &Column, grid: &Grid) -> Result<()> {
        self.require(column, grid, "a finite number", |x| x.abs() < f64::INFINITY)
    }

    fn check(
        &self,
        kind: Kind,
        column: &Column,
        grid: &Grid,
        wants: Wants,
        spare: &mut Vec<f64>,
    ) -> Result<()> {
        match kind {
            Kind::Response if wants.has(Wants::UNCHECKED_VALUES) => {}
            Kind::Response => self.require_finite(column, grid)?,
            Kind::Prob => self
                .require(column, grid, "a probability from 0 to 1", |p| (0.0..=1.0).contains(&p))?,
            Kind::Logits | Kind::Score => {
                self.require(column, grid, "a number", |x| !x.is_nan())?
            }
        }
        if grid.columns == 1 || !wants.has(Wants::TRUTH_CLASSES) {
            return Ok(());
        }
        let per_row = room(spare, grid.rows);
        let as_grid = |values| Grid { values, rows: grid.rows, columns: 1, column_numbers: &[] };
        if kind == Kind::Prob && wants.has(Wants::DISTRIBUTIONS) {
            grid.row_sums(per_row);
            let near_one = |total: f64| (total - 1.0).abs() <= SUM_TOLERANCE;
            self.require(
                column,
                &as_grid(per_row),
                "the probabilities of a row to sum to 1",
                near_one,
            )
        } else if kind == Kind::Logits {
            grid.row_maxima(per_row);
            self.require(
                column,
                &as_grid(per_row),
                "a row's largest logit to be finite",
                f64::is_finite,
            )
        } else {
            Ok(())
        }
    }
}

/// The buffers behind a [`Block`].
#[derive(Default)]
pub(crate) struct Reader {
    kept: Vec<usize>,
    weights: [Vec<f64>; 2],
    truth_classes: (Coder, Vec<u32>),
    response_classes: (Coder, Vec<u32>),
    truth: Vec<f64>,
    predictions: [Vec<f64>; 4],
    column_numbers: Vec<f64>,
    scratch: Scratch,
}

impl Reader {
    /// How many rows make a block.
    pub fn block_rows(layout: &Layout, wants: Wants) -> usize {
        let read = Kind::ALL.into_iter().filter(|&kind| wants.has(Wants::values(kind)));
        match read.map(|kind| layout.width(kind)).fold(layout.truth, usize::max) {
            width if width < WIDE => (4096 / width).clamp(256, 512) / 16 * 16,
            width if wants.has(Wants::TRUTH_CLASSES) => (32_768 / width).clamp(1, 256),
            width => ((1 << 17) / width).clamp(1, 256),
        }
    }

    /// Lends this thread's reader, ready for `batch`, so that small batches allocate nothing.
    pub fn with<T>(batch: &Batch, job: impl FnOnce(&mut Self) -> T) -> T {
        thread_local! {
            static SPARE: Cell<Option<Box<Reader>>> = const { Cell::new(None) };
        }
        let mut reader = SPARE.take().unwrap_or_default();
        reader.truth_classes.0.start(&batch.truth);
        if let Some(response) = &batch.predictions[Kind::Response as usize] {
            reader.response_classes.0.start(response);
        }
        let result = job(&mut reader);
        if reader.predictions.iter().map(Vec::len).sum::<usize>() <= KEPT_VALUES {
            SPARE.set(Some(reader));
        }
        result
    }

    /// Shows `visit` the block of these rows, unless they all have weight zero. New labels join `classes`.
    pub fn read(
        &mut self,
        batch: &Batch,
        range: Range<usize>,
        wants: Wants,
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
        if let Some(column) = &batch.weights {
            let [all, kept] = &mut self.weights;
            let grid = rows.floats(column, &[], all)?;
            let mut weights = grid.values;
            if !vectorized!(simd::all(weights, |weight| (weight > 0.0) & (weight < f64::INFINITY)))
            {
                rows.require(column, &grid, "a finite weight of 0 or more", |w| {
                    (0.0..f64::INFINITY).contains(&w)
                })?;
                rows.kept = Some(positive_places(weights, &mut self.kept));
                if rows.len() == 0 {
                    return Ok(());
                }
                weights = rows.floats(column, &[], kept)?.values;
            }
            block.weights = Some(weights);
        }
        block.rows = rows.len();
        block.total_weight = block.weights.map_or(block.rows as f64, sum);

        if wants.has(Wants::TRUTH_CLASSES) {
            block.truth_classes = rows.classes(&batch.truth, classes, &mut self.truth_classes)?;
        }
        if wants.has(Wants::TRUTH_VALUES) {
            block.truth = rows.floats(&batch.truth, &[], &mut self.truth)?;
            if !wants.has(Wants::UNCHECKED_VALUES) {
                rows.require_finite(&batch.truth, &block.truth)?;
            }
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
                let grid = rows.floats(column, &self.column_numbers[..numbered], buffer)?;
                rows.check(kind, column, &grid, wants, &mut self.scratch.floats[0])?;
                block.predictions[kind as usize] = grid;
            }
        }
        block.classes = classes.len();
        let positive = (block.classes <= 2).then(|| classes.positive()).flatten();
        (block.focus, block.has_positive) = (positive.unwrap_or(1), positive.is_some());
        visit(&block, classes, &mut self.scratch)
    }
}

fn positive_places<'a>(weights: &[f64], buffer: &'a mut Vec<usize>) -> &'a [usize] {
    let (places, mut count) = (room(buffer, weights.len()), 0);
    for (place, &weight) in weights.iter().enumerate() {
        places[count] = place;
        count += usize::from(weight > 0.0);
    }
    &places[..count]
}
