//! Finds the class of each row of a one-hot matrix, or of a matrix of shares.

use super::Array;
use crate::parallel;

/// How far a row of shares may sum from one: bfloat16 and rounded text files pass.
pub(crate) const SUM_TOLERANCE: f64 = 0.02;
/// Returned instead of a column if every value of the row is the ignored one.
const IGNORED: i32 = -1;
/// Returned instead of a column if the values are not shares that sum to one.
const NO_SHARES: i32 = -2;
const VALUES_PER_JOB: usize = 1 << 14;

/// Returns each row's first column with the largest share, and whether the row is exactly one-hot.
pub fn largest_shares(matrix: &Array, ignored: Option<f64>) -> (Vec<i32>, Vec<bool>) {
    let (rows, width) = (matrix.rows(), matrix.columns());
    let mut columns = vec![NO_SHARES; rows];
    let mut are_whole = vec![false; rows];
    let step = (VALUES_PER_JOB / width.max(1)).max(1);
    let jobs = columns.chunks_mut(step).zip(are_whole.chunks_mut(step)).enumerate();
    parallel::for_each(
        jobs.filter(|_| width > 0),
        Vec::new,
        |values, (job, (columns, are_whole))| {
            values.resize(columns.len() * width, 0.0);
            matrix.read_floats(job * step..job * step + columns.len(), true, values);
            for ((row, column), is_whole) in values.chunks_exact(width).zip(columns).zip(are_whole)
            {
                (*column, *is_whole) = largest_share(row, ignored);
            }
        },
    );
    (columns, are_whole)
}

fn largest_share(row: &[f64], ignored: Option<f64>) -> (i32, bool) {
    let mut sum = 0.0;
    let mut lowest = 0.0;
    let mut highest = 0.0;
    let mut column = 0;
    for (at, &share) in (0..).zip(row) {
        sum += share;
        lowest = if share < lowest { share } else { lowest };
        (highest, column) = if share > highest { (share, at) } else { (highest, column) };
    }
    if lowest == 0.0 && (sum - 1.0_f64).abs() <= SUM_TOLERANCE {
        (column, highest == 1.0 && sum == 1.0)
    } else if row.iter().all(|&value| Some(value) == ignored) {
        (IGNORED, true)
    } else {
        (NO_SHARES, false)
    }
}
