//! Means over queries. Each query has a numerator and a denominator, and adds its ratio, 1, and
//! each of the two to a total of its own.

use std::any::Any;

use super::probe::Probe;
use super::{Family, Influence, downcast};
use crate::Result;
use crate::metrics::states::Queries;

/// The influence of each of `rows` rows: a query's is all on its first row.
pub(super) fn influence(probe: &Probe, rows: usize) -> Result<Influence> {
    let (measure, own) = (probe.reader.0, probe.reader.1[0]);
    let state: &Queries = downcast(&*probe.tally.states[own]).expect("it has this form");
    let weight = state.totals(measure)?.values[1].value();
    let at = |ratio: [f64; 2]| {
        let copy = probe.copy_with(|_| Box::new(state.as_ranked()));
        probe.slope_from(copy, 1e-5 * weight, |tally, sliver| {
            let state: &mut dyn Any = &mut *tally.states[own];
            state.downcast_mut::<Queries>().expect("it has this form").add_query(ratio, sliver);
        })
    };
    let [none_of_one, all_of_one, none_of_two, all_of_two] =
        [[0.0, 1.0], [1.0, 1.0], [0.0, 2.0], [2.0, 2.0]].map(at);
    let of_below = none_of_two - none_of_one;
    let of_above = all_of_two - all_of_one - of_below;
    let of_ratio = all_of_one - none_of_one - of_above;
    let (mut values, mut are_flags, mut squared_weights) = (vec![0.0; rows], true, 0.0);
    for (row, weight, [above, below]) in state.by_first_row(measure)? {
        if below > 0.0 {
            let of_parts = of_above * above + of_below * (below - 1.0);
            values[row] = weight * (none_of_one + of_ratio * (above / below) + of_parts);
            are_flags &= above == 0.0 || above == below;
            squared_weights += weight * weight;
        }
    }
    let is_proportion = are_flags && measure.metric().range == (0.0, 1.0);
    let family = if is_proportion { Family::Proportion } else { Family::Means };
    let step = if is_proportion { squared_weights / (weight * weight) } else { f64::NAN };
    Ok(Influence::of_rows(values, step, family))
}
