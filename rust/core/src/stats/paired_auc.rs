//! DeLong's variance of the difference of two ROC AUCs, in every slice of several slicings.
//!
//! `closed_form` gives the same numbers for any one set of rows, but would sort each model's scores
//! again for every slicing. Here they are sorted once. Unweighted rows make every sum a whole
//! number, so the result is exact in any order.

use super::{Family, Spread};
use crate::metrics::order::for_each_marked_tie;
use crate::{Error, Result, interrupt, memory, parallel};

/// Both models' ROC AUC in one slice, and how their difference varies.
pub struct PairedAuc {
    /// The AUC of each model.
    pub values: [f64; 2],
    /// The spread of the first minus the second.
    pub spread: Spread,
}

/// A row in the order of a model's scores, from the highest down.
#[derive(Clone, Copy)]
struct Entry {
    /// The row's number, with [`ENDS_TIE`] set if the next score is lower.
    row: u32,
    /// Twice the number of its cell, plus 1 if it is positive.
    group: u32,
}

const ENDS_TIE: u32 = 1 << 31;

/// Returns the rows by falling score, in buckets that do not split a tie.
fn sorted(scores: &[f64], groups: &[u32]) -> Vec<Vec<Entry>> {
    let group_of = |row: usize| groups[row];
    for_each_marked_tie(scores, group_of, |tie, entries: &mut Vec<Entry>| {
        entries.extend(tie.rows_and_marks().map(|(row, group)| Entry { row, group }));
        entries.last_mut().expect("a tie has a row").row |= ENDS_TIE;
    })
}

/// Writes, for each row, twice the number of rows of the other class in its slice that score
/// higher. A tied row counts half. `slots` maps a group to twice its slice plus its class.
fn count_higher(buckets: &[Vec<Entry>], slots: &[u32], slices: usize, out: &mut [u32]) {
    let mut seen = vec![0u32; 2 * slices];
    let row = |entry: &Entry| (entry.row & !ENDS_TIE) as usize;
    let slot = |entry: &Entry| slots[entry.group as usize] as usize;
    for bucket in buckets {
        interrupt::check();
        for tie in bucket.split_inclusive(|entry| entry.row & ENDS_TIE != 0) {
            if let [only] = tie {
                out[row(only)] = 2 * seen[slot(only) ^ 1];
                seen[slot(only)] += 1;
                continue;
            }
            tie.iter().for_each(|entry| out[row(entry)] = seen[slot(entry) ^ 1]);
            tie.iter().for_each(|entry| seen[slot(entry)] += 1);
            tie.iter().for_each(|entry| out[row(entry)] += seen[slot(entry) ^ 1]);
        }
    }
}

/// Sums of the counts from [`count_higher`] over the rows of one class in one slice.
#[derive(Clone, Copy, Default)]
struct ClassSums {
    rows: u64,
    counts: [u64; 2],
    squares_of_first: u128,
    squares_of_differences: u128,
}

impl ClassSums {
    fn add(&mut self, [first, second]: [u32; 2]) {
        self.rows += 1;
        self.counts[0] += u64::from(first);
        self.counts[1] += u64::from(second);
        self.squares_of_first += u128::from(u64::from(first).pow(2));
        self.squares_of_differences += u128::from(u64::from(first.abs_diff(second)).pow(2));
    }

    /// Returns the sum of squares around the mean, given the plain sum and sum of squares.
    fn centred(&self, sum: u64, squares: u128) -> f64 {
        (u128::from(self.rows) * squares - u128::from(sum).pow(2)) as f64 / self.rows as f64
    }

    /// Returns this class's part of the variance, given the number of rows of the other class.
    fn variance(&self, others: u64) -> f64 {
        let sum = self.counts[0].abs_diff(self.counts[1]);
        let rows = self.rows as f64;
        self.centred(sum, self.squares_of_differences)
            / (2.0 * others as f64).powi(2)
            / (rows * (rows - 1.0).max(1.0))
    }
}

/// Returns the AUCs of a slice, or `None` if it lacks a class.
fn paired_auc([negatives, positives]: [ClassSums; 2]) -> Option<PairedAuc> {
    let rarest = negatives.rows.min(positives.rows) as f64;
    if rarest == 0.0 {
        return None;
    }
    let pairs = (negatives.rows * positives.rows) as f64;
    // A first ranking with no variance, such as a flawless one, may hide unseen mistakes.
    let is_flat = [negatives, positives]
        .iter()
        .all(|class| class.centred(class.counts[0], class.squares_of_first) == 0.0);
    let spread = Spread {
        variance: negatives.variance(positives.rows) + positives.variance(negatives.rows),
        freedom: f64::INFINITY,
        units: (negatives.rows + positives.rows) as f64,
        is_grouped: false,
        step: if is_flat { rarest.recip() } else { 0.0 },
        rarest,
        family: Family::Ranks,
        unevenness: 0.0,
        bias: 0.0,
    };
    Some(PairedAuc { values: negatives.counts.map(|count| count as f64 / (2.0 * pairs)), spread })
}

/// Returns, for each slicing, the result of each slice.
///
/// `cells` numbers each row's combination of keys, and a slicing gives the slice of each cell.
pub(super) fn by_slice(
    scores: [Vec<f64>; 2],
    is_positive: &[bool],
    cells: &[i64],
    slicings: &[&[i64]],
) -> Result<Vec<Vec<Option<PairedAuc>>>> {
    let rows = is_positive.len();
    let is_below = |limit: usize, numbers: &[i64]| numbers.iter().all(|&at| (at as usize) < limit);
    let cell_count = slicings.first().map_or(0, |slices| slices.len());
    let fits = |slices: &&[i64]| slices.len() == cell_count && is_below(cell_count, slices);
    if cells.len() != rows || !is_below(cell_count.min(rows), cells) || !slicings.iter().all(fits) {
        return Err(Error::Input("the slices do not fit the rows".into()));
    }
    memory::require(rows * 72)?;
    let group = |(&cell, &positive): (&i64, &bool)| 2 * cell as u32 + u32::from(positive);
    let groups: Vec<u32> = cells.iter().zip(is_positive).map(group).collect();
    let orders = parallel::map(2, |model| sorted(&scores[model], &groups));
    drop(scores);
    let of_slicing = |counts: &mut [Vec<u32>; 2], at: usize| {
        let slots: Vec<u32> = slicings[at]
            .iter()
            .flat_map(|&slice| [0, 1].map(|class| 2 * slice as u32 + class))
            .collect();
        let slices = slicings[at].iter().max().map_or(0, |&last| last as usize + 1);
        for (order, out) in orders.iter().zip(counts.iter_mut()) {
            out.resize(rows, 0);
            count_higher(order, &slots, slices, out);
        }
        let mut sums = vec![ClassSums::default(); 2 * slices];
        for ((&group, &first), &second) in groups.iter().zip(&counts[0]).zip(&counts[1]) {
            sums[slots[group as usize] as usize].add([first, second]);
        }
        sums.as_chunks().0.iter().copied().map(paired_auc).collect()
    };
    Ok(parallel::map_with(slicings.len(), Default::default, of_slicing))
}
