//! A grid: the rows of a matrix that belong to one block, laid out so that work on each row
//! vectorises.

use crate::numeric::elementary::{exp, larger, ln_1p, smaller};
use crate::numeric::reduce;
use crate::numeric::simd::{self, sized_slice, vectorized};

/// A matrix of float64 values. A narrow one is stored by columns, so that each vector spans many
/// rows. A wide one is stored by rows, so that each vector spans many columns.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Grid<'a> {
    pub values: &'a [f64],
    pub rows: usize,
    pub columns: usize,
    /// The numbers `0.0, 1.0, ...` of the columns if it is stored by rows, and otherwise empty.
    pub column_numbers: &'a [f64],
}

impl<'a> Grid<'a> {
    fn by_rows(&self) -> bool {
        !self.column_numbers.is_empty()
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.values
            [if self.by_rows() { row * self.columns + column } else { column * self.rows + row }]
    }

    /// Returns a column. The grid must be stored by columns, which all are except wide class
    /// predictions.
    #[inline(always)]
    pub fn column(&self, column: usize) -> &'a [f64] {
        debug_assert!(!self.by_rows());
        &self.values[column * self.rows..][..self.rows]
    }

    /// Returns a column of any grid, copying it to `buffer` if the grid is stored by rows.
    pub fn gather<'b>(&self, column: usize, buffer: &'b mut Vec<f64>) -> &'b [f64]
    where
        'a: 'b,
    {
        if !self.by_rows() {
            return self.column(column);
        }
        let out = sized_slice(buffer, self.rows);
        out.iter_mut().enumerate().for_each(|(row, out)| *out = self.get(row, column));
        out
    }

    /// Sets `out[row]` to the value in the column `columns[row]`.
    pub fn pick(&self, columns: &[u32], out: &mut [f64]) {
        for (row, (out, &column)) in out.iter_mut().zip(columns).enumerate() {
            *out = self.get(row, column as usize);
        }
    }

    /// Reduces each row into `out[row]`, by combining `term(value, column number, context(row))`.
    #[inline(always)]
    pub fn reduce_rows<C: Copy>(
        &self,
        context: impl Fn(usize) -> C,
        start: f64,
        term: impl Fn(f64, f64, C) -> f64,
        combine: impl Fn(f64, f64) -> f64,
        out: &mut [f64],
    ) {
        let out = &mut out[..self.rows];
        if self.by_rows() {
            for (row, values) in self.values.chunks_exact(self.columns).enumerate() {
                let context = context(row);
                let pairs = (values, self.column_numbers);
                out[row] = reduce(
                    pairs,
                    start,
                    #[inline(always)]
                    |x, j| term(x, j, context),
                    &combine,
                );
            }
            return;
        }
        out.fill(start);
        for column in 0..self.columns {
            let values = self.column(column);
            #[allow(clippy::needless_range_loop, reason = "one index lets bounds checks go")]
            for row in 0..self.rows {
                out[row] = combine(out[row], term(values[row], column as f64, context(row)));
            }
        }
    }

    /// Counts the values of each row that pass
    /// `test(value, column, (chosen value, chosen column))`.
    #[inline(always)]
    pub fn count_against(
        &self,
        columns: &[u32],
        chosen: &[f64],
        test: impl Fn(f64, f64, (f64, f64)) -> bool,
        out: &mut [f64],
    ) {
        let (columns, chosen) = (&columns[..self.rows], &chosen[..self.rows]);
        let passes = |x, column, own| if test(x, column, own) { 1.0 } else { 0.0 };
        self.reduce_rows(
            |row| (chosen[row], f64::from(columns[row] as i32)),
            0.0,
            passes,
            |a, b| a + b,
            out,
        );
    }

    pub fn row_sums(&self, out: &mut [f64]) {
        vectorized!(self.reduce_rows(|_| (), 0.0, |x, _, ()| x, |a, b| a + b, out));
    }

    pub fn row_maxima(&self, out: &mut [f64]) {
        vectorized!(self.reduce_rows(|_| (), f64::NEG_INFINITY, |x, _, ()| x, larger, out));
    }

    /// Writes the largest value of each row, and the first column that holds it.
    pub fn row_peaks(&self, maxima: &mut [f64], places: &mut [f64]) {
        if !self.by_rows() {
            let (maxima, places) = (&mut maxima[..self.rows], &mut places[..self.rows]);
            maxima.copy_from_slice(self.column(0));
            places.fill(0.0);
            return vectorized!(for column in 1..self.columns {
                for ((top, place), &x) in
                    maxima.iter_mut().zip(&mut *places).zip(self.column(column))
                {
                    (*top, *place) = (
                        larger(x, *top),
                        larger(*place, if x > *top { column as f64 } else { 0.0 }),
                    );
                }
            });
        }
        self.row_maxima(maxima);
        vectorized!({
            let maxima = &maxima[..self.rows];
            let place = |x, column, top| if x == top { column } else { f64::INFINITY };
            self.reduce_rows(|row| maxima[row], f64::INFINITY, place, smaller, places);
        });
    }

    /// Writes each row's sum of `exp(x - shifts[row])` over all columns except `skipped[row]`.
    pub fn row_exponentials(&self, shifts: &[f64], skipped: &[f64], out: &mut [f64]) {
        vectorized!({
            let (shifts, skipped) = (&shifts[..self.rows], &skipped[..self.rows]);
            self.reduce_rows(
                |row| (shifts[row], skipped[row]),
                0.0,
                #[inline(always)]
                |x, column, (shift, skip)| if column == skip { 0.0 } else { exp(x - shift) },
                |a, b| a + b,
                out,
            );
        });
    }

    /// Writes the log of each row's softmax denominator in two parts, as `maxima + excess`. Keeping
    /// them apart keeps the small losses of confident rows accurate.
    pub fn log_softmax_parts(&self, maxima: &mut [f64], excess: &mut [f64], spare: &mut [f64]) {
        self.row_peaks(maxima, excess);
        self.row_exponentials(maxima, excess, spare);
        vectorized!(simd::map(
            spare,
            excess,
            #[inline(always)]
            |others| ln_1p(others)
        ));
    }
}
