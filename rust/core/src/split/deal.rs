//! Assigns single rows to parts, evenly overall and within each stratum.

use super::{Codes, Scheme};
use crate::random::Random;

/// The part of each row. Part `i` gets exactly `quotas[i]` rows.
pub(super) fn assign(
    scheme: Scheme,
    strata: Option<&Codes>,
    quotas: &[usize],
    random: &mut Random,
) -> Vec<u32> {
    let rows: usize = quotas.iter().sum();
    // In this sequence every stretch holds each part in proportion, to within one.
    let mut deck: Vec<u32> = match scheme {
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
        random.shuffle(&mut deck);
        return deck;
    };
    // Each stratum takes one stretch, so remainders do not pile up in the first folds.
    let mut order: Vec<usize> = (0..strata.sizes.len()).collect();
    random.shuffle(&mut order);
    let (mut next_card, mut dealt) = (vec![0; order.len()], 0);
    for stratum in order {
        next_card[stratum] = dealt;
        dealt += strata.sizes[stratum];
        random.shuffle(&mut deck[next_card[stratum]..dealt]);
    }
    hand_out(&deck, next_card, strata)
}

/// Gives each row the next card of its stratum's stretch of the deck.
pub(super) fn hand_out(deck: &[u32], mut next_card: Vec<usize>, strata: &Codes) -> Vec<u32> {
    let draw = |&stratum: &u32| {
        let card = &mut next_card[stratum as usize];
        *card += 1;
        deck[*card - 1]
    };
    strata.of_row.iter().map(draw).collect()
}
