//! Checks of the training and test sets that a user gives.

use crate::parallel;

/// Below this many positions, waking another thread takes longer than the work.
const POSITIONS_WORTH_THREADS: usize = 1 << 16;

fn map<T: Send>(count: usize, positions: usize, job: impl Fn(usize) -> T + Sync) -> Vec<T> {
    if positions < POSITIONS_WORTH_THREADS {
        return (0..count).map(job).collect();
    }
    parallel::map(count, job)
}

/// Returns a copy of each set, or `None` for a set with a position outside `0..rows`.
pub fn copied_sets(sets: &[&[i64]], rows: usize) -> Vec<Option<Vec<i64>>> {
    let last = rows as i64 - 1;
    map(sets.len(), sets.iter().map(|set| set.len()).sum(), |at| {
        // The sign bit is set by any position below zero or above the last.
        let mut signs = 0;
        let copy = sets[at].iter().inspect(|&&row| signs |= row | last.wrapping_sub(row));
        let copy: Vec<i64> = copy.copied().collect();
        (signs >= 0).then_some(copy)
    })
}

/// Returns the index of the first (training, test) pair that has a row on both sides.
pub fn first_overlap(pairs: &[(&[i64], &[i64])], rows: usize) -> Option<usize> {
    let overlaps = map(pairs.len(), pairs.len() * rows, |at| {
        let (train, test) = pairs[at];
        let mut is_tested = vec![false; rows];
        for &row in test {
            if let Some(mark) = is_tested.get_mut(row as usize) {
                *mark = true;
            }
        }
        train.iter().any(|&row| is_tested.get(row as usize) == Some(&true))
    });
    overlaps.iter().position(|&overlaps| overlaps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sets_within_the_rows_are_copied() {
        let sets: [&[i64]; 5] = [&[0, 2], &[3], &[-1], &[i64::MIN], &[i64::MAX]];
        assert_eq!(copied_sets(&sets, 3), [Some(vec![0, 2]), None, None, None, None]);
    }

    #[test]
    fn the_first_overlap_is_found() {
        let (apart, shared): ((&[i64], &[i64]), _) = ((&[0, 0], &[1]), (&[0, 2][..], &[1, 2][..]));
        assert_eq!(first_overlap(&[apart, shared, shared], 3), Some(1));
        assert_eq!(first_overlap(&[apart], 3), None);
    }
}
