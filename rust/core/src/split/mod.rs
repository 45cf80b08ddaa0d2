//! Splits of rows into training and test sets.
//!
//! A [`Splits`] keeps only its seed and the rows' strata, groups or times. For one repeat at a
//! time, each row is assigned to a *part*: a fold, or a side of a holdout. Index arrays are written
//! from that assignment on demand.

mod bootstrap;
mod given;
mod groups;
mod paired;
mod positions;
mod single_rows;
mod windows;

use std::sync::{Arc, Mutex};

use bootstrap::Bootstrap;
pub use given::{copied_sets, first_overlap};
use paired::Paired;
use windows::Timeline;
pub use windows::Windows;

use crate::data::factorize;
use crate::random::Random;
use crate::{Error, Result};

/// How rows are divided in each repeat.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scheme {
    /// This many folds, each the test set once.
    Folds(usize),
    /// One training set with this share of the rows, and one test set with the rest.
    Holdout(f64),
    /// Nested cross-validation with this many folds. The outer splits come first. Then, for each
    /// outer fold, each other fold is tested in turn with the outer fold left out.
    Nested(usize),
    /// Paired subsampling: this many holdouts at this ratio, and then, for each repeat, as many
    /// within each of two halves of the rows.
    Paired(usize, f64),
    /// This share of the rows is drawn with replacement, and those never drawn are tested.
    Bootstrap(f64),
    /// Each row, or each group, is the test set once.
    LeaveOneOut,
    /// All rows are on both sides.
    InSample,
    /// The keys number the folds from 0. A row with a negative key is on neither side.
    Labelled,
    /// The keys are times, or without them the rows are in order of time.
    TimeSeries(Windows),
}

/// One side of a split.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Side {
    Train,
    Test,
}

/// The columns that affect how rows are split.
#[derive(Debug, Clone, Copy, Default)]
pub struct Roles<'a> {
    /// Rows with equal values are spread evenly over the parts.
    pub strata: Option<&'a [i64]>,
    /// Rows with equal values stay together.
    pub groups: Option<&'a [i64]>,
    /// The fold labels or the times, for the schemes that read them.
    pub keys: Option<&'a [i64]>,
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

/// The part of a row that is on neither side.
const LEFT_OUT: u32 = u32::MAX;

#[derive(Debug)]
enum Strategy {
    /// Part `i` gets about `quotas[i]` rows.
    Shuffled {
        quotas: Vec<usize>,
        strata: Option<Codes>,
        groups: Option<Codes>,
    },
    Drawn(Bootstrap),
    Fixed(Arc<Assignment>),
    Paired(Box<Paired>),
    EachRow,
    Whole,
    Timed(Timeline),
}

/// Every iteration of a resampling.
#[derive(Debug)]
pub struct Splits {
    scheme: Scheme,
    strategy: Strategy,
    per_repeat: usize,
    iterations: usize,
    rows: usize,
    seed: u64,
    /// The assignments of the two latest repeats. Workers may be in both at the end of a repeat.
    recent: Mutex<Vec<(usize, Arc<Assignment>)>>,
}

fn refuse<T>(problem: String) -> Result<T> {
    Err(Error::Split(problem))
}

/// Returns `rows * ratio` as a whole number. Halves round to even, as in Python and R.
fn share_of(rows: usize, ratio: f64) -> usize {
    (rows as f64 * ratio).round_ties_even() as usize
}

fn labelled(keys: &[i64]) -> Result<Assignment> {
    let folds =
        keys.iter().max().map_or(0, |&last| last.saturating_add(1).clamp(0, keys.len() as i64 + 1));
    let parts: Vec<u32> = keys
        .iter()
        .map(|&key| if key < 0 { LEFT_OUT } else { key.min(folds - 1) as u32 })
        .collect();
    let mut sizes = vec![0; folds as usize];
    parts.iter().filter(|&&part| part != LEFT_OUT).for_each(|&part| sizes[part as usize] += 1);
    if sizes.len() < 2 || sizes.contains(&0) {
        return refuse("the labels must make two folds or more, each with rows".into());
    }
    Ok(Assignment { parts, sizes })
}

/// Returns the strategy for a scheme, and its number of iterations in each repeat.
fn strategy(scheme: Scheme, rows: usize, seed: u64, roles: Roles) -> Result<(Strategy, usize)> {
    let (strata, groups) = (|| roles.strata.map(Codes::of), roles.groups.map(Codes::of));
    let (units, unit) =
        groups.as_ref().map_or((rows, "rows"), |groups| (groups.sizes.len(), "groups"));
    let fixed = |assignment: Assignment| {
        let folds = assignment.sizes.len();
        (Strategy::Fixed(Arc::new(assignment)), folds)
    };
    Ok(match scheme {
        Scheme::Folds(folds) if folds < 2 || folds > units => {
            return refuse(format!("cannot make {folds} folds from {units} {unit}"));
        }
        Scheme::Folds(k) => {
            let quotas =
                (0..k).map(|fold| if fold < rows % k { rows / k + 1 } else { rows / k }).collect();
            (Strategy::Shuffled { quotas, strata: strata(), groups }, k)
        }
        Scheme::Nested(folds) if folds < 3 => {
            return refuse(format!("nested cross-validation needs 3 folds or more, not {folds}"));
        }
        Scheme::Nested(folds) => {
            (strategy(Scheme::Folds(folds), rows, seed, roles)?.0, folds * folds)
        }
        Scheme::Paired(holdouts, ratio) => {
            let paired = Paired::new(holdouts, ratio, rows, seed, roles)?;
            (Strategy::Paired(Box::new(paired)), holdouts.saturating_mul(2))
        }
        Scheme::Holdout(ratio) if units < 2 || !(1..rows).contains(&share_of(rows, ratio)) => {
            return refuse(format!(
                "a ratio of {ratio} on {units} {unit} leaves the training or the test set empty"
            ));
        }
        Scheme::Holdout(ratio) => {
            let quotas = vec![rows - share_of(rows, ratio), share_of(rows, ratio)];
            (Strategy::Shuffled { quotas, strata: strata(), groups }, 1)
        }
        Scheme::Bootstrap(ratio) => {
            (Strategy::Drawn(Bootstrap::new(rows, ratio, strata(), groups)?), 1)
        }
        Scheme::LeaveOneOut if units < 2 => {
            return refuse(format!("cannot leave one out of {units} {unit}"));
        }
        Scheme::LeaveOneOut => groups.map_or((Strategy::EachRow, rows), |groups| {
            fixed(Assignment { parts: groups.of_row, sizes: groups.sizes })
        }),
        Scheme::InSample if rows == 0 => return refuse("there are no rows".into()),
        Scheme::InSample => (Strategy::Whole, 1),
        Scheme::Labelled => fixed(labelled(roles.keys.unwrap_or_default())?),
        Scheme::TimeSeries(shape) => {
            (Strategy::Timed(Timeline::new(shape, rows, roles.keys, groups)?), shape.folds)
        }
    })
}

/// The limit on iterations. One iteration for each row is always allowed.
const MAX_ITERATIONS: usize = 10_000_000;

impl Splits {
    /// Splits `rows` rows. Fails if the scheme cannot be applied to them.
    pub fn new(
        scheme: Scheme,
        repeats: usize,
        rows: usize,
        seed: u64,
        roles: Roles,
    ) -> Result<Self> {
        for (name, values) in
            [("strata", roles.strata), ("groups", roles.groups), ("labels or times", roles.keys)]
        {
            if let Some(values) = values.filter(|values| values.len() != rows) {
                return refuse(format!("there are {rows} rows but {} {name}", values.len()));
            }
        }
        if u32::try_from(rows).is_err() {
            return refuse(format!("at most {} rows can be split, not {rows}", u32::MAX));
        }
        crate::memory::require(64 * rows)?;
        let (strategy, per_repeat) = strategy(scheme, rows, seed, roles)?;
        let leading = if let Scheme::Paired(holdouts, _) = scheme { holdouts } else { 0 };
        let repeated = repeats.checked_mul(per_repeat).filter(|&count| count > 0);
        let Some(iterations) = repeated.and_then(|count| count.checked_add(leading)) else {
            return refuse(format!("cannot make {repeats} repeats"));
        };
        if iterations > MAX_ITERATIONS.max(rows) {
            return refuse(format!(
                "at most {MAX_ITERATIONS} splits can be made, not {iterations}"
            ));
        }
        Ok(Self { scheme, strategy, per_repeat, iterations, rows, seed, recent: Mutex::default() })
    }

    /// Returns the number of iterations. The fold varies fastest.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// Returns the assignment of a repeat, from the cache or else by calling `make`.
    fn of_repeat(
        &self,
        repeat: usize,
        make: impl FnOnce(&mut Random) -> Assignment,
    ) -> Arc<Assignment> {
        // The cache is never waited for: a fork could have copied it locked.
        let cached = self.recent.try_lock().ok().and_then(|recent| {
            recent.iter().find(|entry| entry.0 == repeat).map(|entry| Arc::clone(&entry.1))
        });
        cached.unwrap_or_else(|| {
            let assignment = Arc::new(make(&mut Random::new(self.seed, repeat as u64)));
            if let Ok(mut recent) = self.recent.try_lock() {
                recent.truncate(1);
                recent.insert(0, (repeat, Arc::clone(&assignment)));
            }
            assignment
        })
    }

    /// Returns the rows of one side of an iteration, in rising order of position or of time.
    pub fn positions(&self, iteration: usize, side: Side) -> Result<Vec<i64>> {
        if iteration >= self.iterations {
            return refuse(format!("there is no iteration {iteration} among {}", self.iterations));
        }
        let repeat = iteration / self.per_repeat;
        let part = iteration % self.per_repeat;
        let rows = self.rows;
        let assignment = match (&self.strategy, side) {
            (Strategy::EachRow, Side::Train) => {
                return Ok(positions::ranges([0..part, part + 1..rows]));
            }
            (Strategy::EachRow, Side::Test) => return Ok(vec![part as i64]),
            (Strategy::Whole, _) => return Ok(positions::ranges([0..rows, 0..0])),
            (Strategy::Paired(paired), _) => return paired.positions(iteration, side),
            (Strategy::Timed(timeline), _) => return Ok(timeline.positions(part, side)),
            (Strategy::Fixed(assignment), _) => Arc::clone(assignment),
            (Strategy::Drawn(bootstrap), _) => {
                self.of_repeat(repeat, |random| bootstrap.assign(random))
            }
            (Strategy::Shuffled { quotas, strata, groups }, _) => {
                self.of_repeat(repeat, |random| match groups {
                    Some(groups) => groups::assign(groups, strata.as_ref(), quotas, random),
                    None => Assignment {
                        parts: single_rows::assign(self.scheme, strata.as_ref(), quotas, random),
                        sizes: quotas.clone(),
                    },
                })
            }
        };
        let (part, unused) = match self.scheme {
            Scheme::Nested(folds) if part >= folds => {
                let (outer, inner) = ((part - folds) / (folds - 1), (part - folds) % (folds - 1));
                // The inner folds are numbered without the outer one.
                (if inner >= outer { inner + 1 } else { inner }, outer as u32)
            }
            _ => (part, LEFT_OUT),
        };
        let Assignment { parts, sizes } = &*assignment;
        let tested = part as u32;
        Ok(match (side, &self.strategy) {
            (Side::Test, _) => positions::matching(parts, sizes[part], move |part| part == tested),
            (Side::Train, Strategy::Drawn(_)) => positions::repeated(parts, sizes[1]),
            (Side::Train, _) => positions::matching(parts, rows - sizes[part], move |part| {
                (part != tested) & (part != unused)
            }),
        })
    }
}

#[cfg(test)]
mod tests;
