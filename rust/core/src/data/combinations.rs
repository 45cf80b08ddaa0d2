//! Numbers the combinations of values in some columns of whole numbers.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Array, factorize};
use crate::numeric::simd::{self, vectorized};
use crate::parallel;

const STEP_LEN: usize = 1024;
const JOB: usize = 64 * STEP_LEN;
const ABSENT: usize = usize::MAX;

/// A code below `count` for each row. Rows with equal values get equal codes. Some codes may be
/// unused.
pub(crate) struct Combinations {
    pub codes: Vec<u32>,
    pub count: usize,
}

/// Calls `visit(offset, values)` for each chunk of the `len` rows from `first` on.
fn read(array: &Array, first: usize, len: usize, mut visit: impl FnMut(usize, &[i64])) {
    let mut values = vec![0; len.min(STEP_LEN)];
    for offset in (0..len).step_by(STEP_LEN) {
        let values = &mut values[..STEP_LEN.min(len - offset)];
        array.read_keys(first + offset, values);
        visit(offset, values);
    }
}

impl Combinations {
    /// Codes the rows. There must be at least one column, and all must have the same length from 1
    /// to 2^31.
    pub fn of<'a>(arrays: impl Iterator<Item = Array<'a>>) -> Self {
        arrays.map(|array| Self::of_one(&array)).reduce(Self::join).expect("there are columns")
    }

    /// Returns whether a table of `count` entries is small compared with the rows.
    fn is_dense(count: u64, rows: usize) -> bool {
        count <= (2 * rows as u64 + 64).min(1 << 30)
    }

    fn hashed(values: impl Iterator<Item = i64>) -> Self {
        let found = factorize(values);
        Self { codes: found.codes, count: found.distinct.len() }
    }

    fn of_one(array: &Array) -> Self {
        let rows = array.rows();
        let wider = |a: (i64, i64), b: (i64, i64)| (a.0.min(b.0), a.1.max(b.1));
        let ranges = parallel::map(rows.div_ceil(JOB), |job| {
            let mut range = (i64::MAX, i64::MIN);
            read(array, job * JOB, JOB.min(rows - job * JOB), |_, values| {
                range = vectorized!(values.iter().fold(range, |range, &x| wider(range, (x, x))));
            });
            range
        });
        let (low, high) = ranges.into_iter().fold((i64::MAX, i64::MIN), wider);
        if !Self::is_dense(high.abs_diff(low), rows) {
            let mut values = vec![0; rows];
            array.read_keys(0, &mut values);
            return Self::hashed(values.into_iter());
        }
        let mut codes = vec![0; rows];
        let last = high.abs_diff(low);
        parallel::for_each(
            codes.chunks_mut(JOB).enumerate(),
            || (),
            |(), (job, codes)| {
                // The limit holds even if another thread writes to the array.
                let code = move |value: i64| (value.wrapping_sub(low) as u64).min(last) as u32;
                read(array, job * JOB, codes.len(), |offset, values| {
                    vectorized!(simd::map(values, &mut codes[offset..], code));
                });
            },
        );
        Self { codes, count: last as usize + 1 }
    }

    fn join(mut self, other: Self) -> Self {
        let count = self.count as u64 * other.count as u64;
        let step = other.count as u32;
        if !Self::is_dense(count, self.codes.len()) {
            let pairs = self.codes.iter().zip(other.codes);
            return Self::hashed(pairs.map(|(&a, b)| i64::from(a) << 32 | i64::from(b)));
        }
        self.codes.iter_mut().zip(other.codes).for_each(|(a, b)| *a = *a * step + b);
        Self { codes: self.codes, count: count as usize }
    }

    /// Returns each code that occurs, in rising order, with one row that has it.
    pub fn examples(&self) -> Vec<(u32, usize)> {
        let rows: Vec<_> = (0..self.count).map(|_| AtomicUsize::new(ABSENT)).collect();
        parallel::for_each(
            self.codes.chunks(JOB).enumerate(),
            || (),
            |(), (job, codes)| {
                for (row, &code) in (job * JOB..).zip(codes) {
                    if rows[code as usize].load(Ordering::Relaxed) == ABSENT {
                        rows[code as usize].store(row, Ordering::Relaxed);
                    }
                }
            },
        );
        (0..)
            .zip(rows.into_iter().map(AtomicUsize::into_inner))
            .filter(|pair| pair.1 != ABSENT)
            .collect()
    }
}
