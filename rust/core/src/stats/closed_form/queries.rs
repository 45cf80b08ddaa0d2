//! Closed forms for means over queries.
//!
//! Each query has a numerator and a denominator. It adds to four totals: its ratio, a count of 1,
//! its numerator and its denominator.

use std::any::Any;

use super::derivative::Formula;
use super::{Family, Influence, downcast};
use crate::Result;
use crate::metrics::states::Queries;

/// Returns the influence of each of `rows` rows. A query's whole influence is put on its first row.
pub(super) fn influence(formula: &Formula, rows: usize) -> Result<Influence> {
    let measure = formula.planned.measure;
    let own = formula.planned.state_indices[0];
    let state: &Queries = downcast(&*formula.aggregate.states[own])
        .expect("the form was chosen for this type of state");
    let weight = state.totals(measure)?.values[1].value();
    let at = |ratio: [f64; 2]| {
        let copy = formula.copy_with(|_| Box::new(state.as_ranked()));
        formula.slope_from(copy, 1e-5 * weight, |aggregate, delta| {
            let state: &mut dyn Any = &mut *aggregate.states[own];
            state
                .downcast_mut::<Queries>()
                .expect("the form was chosen for this type of state")
                .add_query(ratio, delta);
        })
    };
    let [none_of_one, all_of_one, none_of_two, all_of_two] =
        [[0.0, 1.0], [1.0, 1.0], [0.0, 2.0], [2.0, 2.0]].map(at);
    let of_denominator = none_of_two - none_of_one;
    let of_numerator = all_of_two - all_of_one - of_denominator;
    let of_ratio = all_of_one - none_of_one - of_numerator;
    let mut values = vec![0.0; rows];
    let mut are_flags = true;
    let mut squared_weights = 0.0;
    for (row, weight, [numerator, denominator]) in state.by_first_row(measure)? {
        if denominator > 0.0 {
            let of_parts = of_numerator * numerator + of_denominator * (denominator - 1.0);
            values[row] = weight * (none_of_one + of_ratio * (numerator / denominator) + of_parts);
            are_flags &= numerator == 0.0 || numerator == denominator;
            squared_weights += weight * weight;
        }
    }
    let is_proportion = are_flags && measure.metric().range == (0.0, 1.0);
    let family = if is_proportion { Family::Proportion } else { Family::Means };
    let step = if is_proportion { squared_weights / (weight * weight) } else { f64::NAN };
    Ok(Influence::of_rows(values, step, family))
}
