//! Splits of rows into training and test sets.
//!
//! A [`Splits`] keeps only its seed and the rows' strata and groups. One repeat at a time is turned
//! into a part number for each row, and index arrays are written from that on demand.

mod deal;
mod groups;

use std::sync::{Arc, Mutex};

use crate::data::factorize;
use crate::numeric::simd::{self, vectorized};
use crate::random::Random;
use crate::{Error, Result};

/// How rows are divided in each repeat.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scheme {
    /// This many folds, each the test set once.
    Folds(usize),
    /// One training set with this share of the rows, and one test set with the rest.
    Holdout(f64),
}

/// One side of a split.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Side {
    Train,
    Test,
}

/// A code for each row, numbered by first appearance so that the labels' type cannot matter.
#[derive(Debug)]
struct Codes {
    of_row: Vec<u32>,
    sizes: Vec<usize>,
}

impl Codes {
    fn of(values: &[i64]) -> Self {
        let found = factorize(values.iter().copied());
        let mut sizes = vec![0; found.distinct.len()];
        found.codes.iter().for_each(|&code| sizes[code as usize] += 1);
        Self { of_row: found.codes, sizes }
    }
}

/// The part of each row in one repeat. In a holdout, part 0 is the test set.
#[derive(Debug)]
struct Assignment {
    parts: Vec<u32>,
    sizes: Vec<usize>,
}

/// Every iteration of a resampling.
#[derive(Debug)]
pub struct Splits {
    scheme: Scheme,
    repeats: usize,
    rows: usize,
    seed: u64,
    strata: Option<Codes>,
    groups: Option<Codes>,
    /// The latest repeats in use. Two, because workers straddle the end of a repeat.
    recent: Mutex<Vec<(usize, Arc<Assignment>)>>,
}

impl Splits {
    /// Splits `rows` rows. Equal values of `strata` are spread evenly; equal `groups` stay together.
    pub fn new(
        scheme: Scheme,
        repeats: usize,
        rows: usize,
        seed: u64,
        strata: Option<&[i64]>,
        groups: Option<&[i64]>,
    ) -> Result<Self> {
        let refuse = |problem: String| Err(Error::Split(problem));
        for (name, values) in [("strata", strata), ("groups", groups)] {
            if let Some(values) = values.filter(|values| values.len() != rows) {
                return refuse(format!("there are {rows} rows but {} {name}", values.len()));
            }
        }
        if u32::try_from(rows).is_err() {
            return refuse(format!("at most {} rows can be split, not {rows}", u32::MAX));
        }
        let (strata, groups) = (strata.map(Codes::of), groups.map(Codes::of));
        let (units, unit) =
            groups.as_ref().map_or((rows, "rows"), |groups| (groups.sizes.len(), "groups"));
        match scheme {
            Scheme::Folds(folds) if folds < 2 || folds > units => {
                return refuse(format!("cannot make {folds} folds from {units} {unit}"));
            }
            Scheme::Holdout(ratio)
                if units < 2 || !(1..rows).contains(&training_rows(rows, ratio)) =>
            {
                return refuse(format!(
                    "a ratio of {ratio} on {units} {unit} leaves the training or the test set empty"
                ));
            }
            _ => {}
        }
        let splits = Self { scheme, repeats, rows, seed, strata, groups, recent: Mutex::default() };
        if repeats == 0 || repeats.checked_mul(splits.per_repeat()).is_none() {
            return refuse(format!("cannot make {repeats} repeats"));
        }
        Ok(splits)
    }

    fn per_repeat(&self) -> usize {
        match self.scheme {
            Scheme::Folds(folds) => folds,
            Scheme::Holdout(_) => 1,
        }
    }

    /// The number of iterations. The fold varies fastest.
    pub fn iterations(&self) -> usize {
        self.repeats * self.per_repeat()
    }

    fn assign(&self, repeat: usize) -> Assignment {
        let mut random = Random::new(self.seed, repeat as u64);
        let quotas: Vec<usize> = match self.scheme {
            Scheme::Folds(k) => {
                (0..k).map(|fold| self.rows / k + usize::from(fold < self.rows % k)).collect()
            }
            Scheme::Holdout(ratio) => {
                let training = training_rows(self.rows, ratio);
                vec![self.rows - training, training]
            }
        };
        match &self.groups {
            Some(groups) => groups::assign(groups, self.strata.as_ref(), &quotas, &mut random),
            None => {
                let parts = deal::assign(self.scheme, self.strata.as_ref(), &quotas, &mut random);
                Assignment { parts, sizes: quotas }
            }
        }
    }

    /// The split of one iteration.
    pub fn get(&self, iteration: usize) -> Result<Split> {
        if iteration >= self.iterations() {
            return Err(Error::Split(format!(
                "there is no iteration {iteration} among {}",
                self.iterations()
            )));
        }
        let (repeat, part) = (iteration / self.per_repeat(), iteration % self.per_repeat());
        // The cache is never waited for: a fork could have copied it locked.
        let cached = self.recent.try_lock().ok().and_then(|recent| {
            recent.iter().find(|entry| entry.0 == repeat).map(|entry| Arc::clone(&entry.1))
        });
        let assignment = cached.unwrap_or_else(|| {
            let assignment = Arc::new(self.assign(repeat));
            if let Ok(mut recent) = self.recent.try_lock() {
                recent.truncate(1);
                recent.insert(0, (repeat, Arc::clone(&assignment)));
            }
            assignment
        });
        Ok(Split { assignment, test_part: part as u32 })
    }
}

/// Halves round to even, as in Python and R.
fn training_rows(rows: usize, ratio: f64) -> usize {
    (rows as f64 * ratio).round_ties_even() as usize
}

/// One training set and its test set.
#[derive(Debug)]
pub struct Split {
    assignment: Arc<Assignment>,
    test_part: u32,
}

impl Split {
    /// The positions of one side, in rising order.
    pub fn positions(&self, side: Side) -> Vec<i64> {
        let Assignment { parts, sizes } = &*self.assignment;
        let (wanted, tested) = (side == Side::Test, sizes[self.test_part as usize]);
        let mut positions = Vec::with_capacity(if wanted { tested } else { parts.len() - tested });
        vectorized!({
            let mut found = [0; STRETCH + 8];
            for (first, parts) in (0..).step_by(STRETCH).zip(parts.chunks(STRETCH)) {
                let (mut chosen, mut count) = ([0u8; STRETCH], 0);
                simd::map(parts, &mut chosen, |part| u8::from((part == self.test_part) == wanted));
                // Eight rows at a time, with no branch on chance: what is surplus gets overwritten.
                for (start, &flags) in (first..).step_by(8).zip(chosen.as_chunks().0) {
                    let bits = (u64::from_le_bytes(flags).wrapping_mul(GATHER_BITS) >> 56) as usize;
                    let rows: [i64; 8] = std::array::from_fn(|i| start + SET_BITS[bits][i]);
                    found[count..count + 8].copy_from_slice(&rows);
                    count += bits.count_ones() as usize;
                }
                positions.extend_from_slice(&found[..count]);
            }
        });
        positions
    }
}

const STRETCH: usize = 512;
/// Multiplying by this moves the lowest bit of each byte into the top byte.
const GATHER_BITS: u64 = 0x0102_0408_1020_4080;
/// For each byte, the places of its set bits.
static SET_BITS: [[i64; 8]; 256] = {
    let (mut table, mut at) = ([[0; 8]; 256], 0usize);
    while at < 256 * 8 {
        let (byte, bit) = (at / 8, at % 8);
        if byte >> bit & 1 == 1 {
            table[byte][(byte % (1 << bit)).count_ones() as usize] = bit as i64;
        }
        at += 1;
    }
    table
};

#[cfg(test)]
mod tests;
