//! Assigns single rows to parts (folds, or the two sides of a holdout), evenly overall and within
//! each stratum.

use super::{Codes, Scheme};
use crate::random::Random;

/// Returns the part of each row. Part `i` gets exactly `quotas[i]` rows.
pub(super) fn assign(
    scheme: Scheme,
    strata: Option<&Codes>,
    quotas: &[usize],
    random: &mut Random,
) -> Vec<u32> {
    let rows: usize = quotas.iter().sum();
    // Every run of this sequence holds each part in proportion, to within one row.
    let mut sequence: Vec<u32> = match scheme {
        Scheme::Folds(folds) | Scheme::Nested(folds) => {
            (0..folds as u32).cycle().take(rows).collect()
        }
        _ => {
            let mut owed = random.below(rows);
            let mut next = || {
                owed += quotas[1];
                let is_training = owed >= rows;
                owed -= rows * usize::from(is_training);
                u32::from(is_training)
            };
            (0..rows).map(|_| next()).collect()
        }
    };
    let Some(strata) = strata else {
        random.shuffle(&mut sequence);
        return sequence;
    };
    // Each stratum takes one run of the sequence, so that remainders do not collect in the first
    // folds.
    let mut order: Vec<usize> = (0..strata.sizes.len()).collect();
    random.shuffle(&mut order);
    let mut next_index = vec![0; order.len()];
    let mut assigned = 0;
    for stratum in order {
        next_index[stratum] = assigned;
        assigned += strata.sizes[stratum];
        random.shuffle(&mut sequence[next_index[stratum]..assigned]);
    }
    distribute(&sequence, next_index, strata)
}

/// Gives each row the next value of `sequence` for its stratum. `next_index` is where each stratum
/// starts.
pub(super) fn distribute(sequence: &[u32], mut next_index: Vec<usize>, strata: &Codes) -> Vec<u32> {
    let draw = |&stratum: &u32| {
        let index = &mut next_index[stratum as usize];
        *index += 1;
        sequence[*index - 1]
    };
    strata.of_row.iter().map(draw).collect()
}
