//! Reads and validates one argument for the rows of one block.

use std::ops::Range;

use super::batch::{Kind, NO_FLOOR, Needs, Wants};
use super::grid::Grid;
use crate::data::{Classes, Coder, Column, Label, NOT_SMALL, SUM_TOLERANCE};
use crate::numeric::simd::{self, sized_slice, vectorized};
use crate::{Error, Result};

/// The rows of a block: a range of the batch, without the rows that are ignored or have weight
/// zero.
pub(super) struct Rows<'a> {
    pub range: Range<usize>,
    /// Offsets into `range`, unless every row is kept.
    pub kept: Option<&'a [usize]>,
}

impl Rows<'_> {
    pub fn len(&self) -> usize {
        self.kept.map_or(self.range.len(), <[usize]>::len)
    }

    fn in_batch(&self, row: usize) -> usize {
        self.range.start + self.kept.map_or(row, |kept| kept[row])
    }

    /// Moves the kept rows to the front of `values`. Each row has `width` adjacent values.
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

    /// Returns the values of `column` as float64. The grid is stored by rows if `column_numbers`
    /// are given.
    #[inline(always)]
    pub fn floats<'b>(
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
        let columns = column.array.columns();
        let by_rows = !column_numbers.is_empty();
        let in_place = (self.kept.is_none() && (by_rows || columns == 1))
            .then(|| column.array.as_floats(self.range.clone()));
        let values = in_place.flatten().unwrap_or_else(|| {
            let values = sized_slice(buffer, self.range.len() * columns);
            column.array.read_floats(self.range.clone(), by_rows, values);
            self.compact(values, if by_rows { columns } else { 1 });
            &values[..self.len() * columns]
        });
        Ok(Grid { values, rows: self.len(), columns, column_numbers })
    }

    /// Returns the values of a matrix, with those at `places` replaced by `filler`.
    pub fn floats_except<'b>(
        &self,
        column: &Column,
        places: &[usize],
        filler: f64,
        buffer: &'b mut Vec<f64>,
    ) -> Result<Grid<'b>> {
        // A matrix that is read by columns is always copied to the buffer.
        let Grid { rows, columns, .. } = self.floats(column, &[], buffer)?;
        places.iter().for_each(|&at| buffer[at] = filler);
        Ok(Grid { values: &buffer[..rows * columns], rows, columns, column_numbers: &[] })
    }

    /// Fails if there are ignored cells (at `places`) and some measure needs whole rows.
    pub fn require_whole(&self, column: &Column, places: &[usize], needs: &Needs) -> Result<()> {
        let first = places.iter().map(|at| at % self.len()).min();
        let (Some(row), Some(id)) = (first, &needs.needs_whole_rows) else { return Ok(()) };
        Err(column.refuse(
            self.in_batch(row),
            format!(
                "only some of its values are ignored, and {id} reads whole rows; pass \
                 layout='cells' to score each value as a row"
            ),
        ))
    }

    /// Returns the values of `column` as small whole numbers; see [`NOT_SMALL`].
    pub fn small<'b>(&self, column: &Column, buffer: &'b mut Vec<u32>) -> &'b mut [u32] {
        let values = sized_slice(buffer, self.range.len());
        column.array.read_small(self.range.start, values);
        self.compact(values, 1);
        &mut values[..self.len()]
    }

    /// Returns the class number of each label in `column`. New labels are added to `classes`.
    pub fn classes<'b>(
        &self,
        column: &Column,
        classes: &mut Classes,
        (coder, buffer): &'b mut (Coder, Vec<u32>),
    ) -> Result<&'b [u32]> {
        let codes = self.small(column, buffer);
        coder.encode(column, classes, codes, |row| self.in_batch(row))?;
        Ok(codes)
    }

    /// Fails at the first value of `grid` that does not pass `test`.
    #[inline(always)]
    pub fn require(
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

    pub fn check_truth(&self, column: &Column, grid: &Grid, needs: &Needs) -> Result<()> {
        let wants = needs.wants;
        let flags = needs.wants.has(Wants::TRUTH_FLAGS);
        if wants.has(Wants::TRUTH_SHARES) && !flags {
            let expected = "a number from 0 to 1, as in a multilabel matrix (for images or tokens \
                            pass layout='cells', and for unknown labels ignore=)";
            return self.require(column, grid, expected, |x| (0.0..=1.0).contains(&x));
        }
        self.require_values(column, grid, flags, needs.floors[0], wants)
    }

    /// Checks that the values are 0 or 1 if `flags` is set, or else finite and at least `floor`.
    fn require_values(
        &self,
        column: &Column,
        grid: &Grid,
        flags: bool,
        floor: f64,
        wants: Wants,
    ) -> Result<()> {
        if flags {
            let expected = "0 or 1, as in a multilabel matrix (for images or tokens pass \
                            layout='cells', and for unknown labels ignore=)";
            return self.require(column, grid, expected, |x| (x == 0.0) | (x == 1.0));
        }
        let expected = match floor {
            NO_FLOOR if wants.has(Wants::UNCHECKED_VALUES) => return Ok(()),
            NO_FLOOR => "a finite number",
            0.0 => "a finite number of 0 or more",
            0.0.. => "a finite number above 0",
            _ => "a finite number above -1",
        };
        self.require(column, grid, expected, |x| (floor..f64::INFINITY).contains(&x))
    }

    /// Finds each run of rows with the same label, and writes the label and the end of the run.
    pub fn runs(
        &self,
        column: &Column,
        buffer: &mut Vec<u32>,
        runs: &mut Vec<(Label, usize)>,
    ) -> Result<()> {
        runs.clear();
        let mut end = 0;
        for run in self.small(column, buffer).chunk_by(|a, b| a == b && *a != NOT_SMALL) {
            let label = column.label(self.in_batch(end))?;
            end += run.len();
            match runs.last_mut() {
                Some(last) if last.0 == label => last.1 = end,
                _ => runs.push((label, end)),
            }
        }
        Ok(())
    }

    /// Checks that the predictions are valid for their kind.
    pub fn check(
        &self,
        kind: Kind,
        column: &Column,
        grid: &Grid,
        needs: &Needs,
        spare: &mut Vec<f64>,
    ) -> Result<()> {
        let wants = needs.wants;
        match kind {
            Kind::Response => self.require_values(
                column,
                grid,
                wants.has(Wants::RESPONSE_FLAGS),
                needs.floors[1],
                wants,
            )?,
            Kind::Prob => self
                .require(column, grid, "a probability from 0 to 1", |p| (0.0..=1.0).contains(&p))?,
            Kind::Logits if vectorized!(simd::all(grid.values, f64::is_finite)) => return Ok(()),
            Kind::Logits | Kind::Score => {
                self.require(column, grid, "a number", |x| !x.is_nan())?
            }
        }
        if grid.columns == 1 || !wants.has(Wants::TRUTH_CLASSES) {
            return Ok(());
        }
        let per_row = sized_slice(spare, grid.rows);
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
