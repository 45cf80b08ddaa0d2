//! Assigns whole groups to parts, keeping sizes and strata as even as the groups allow.

use foldhash::HashMap;

use super::{Assignment, Codes};
use crate::random::Random;

/// Returns each group's (stratum, number of rows) pairs, in order of stratum.
fn compositions(groups: &Codes, strata: Option<&Codes>) -> Vec<Vec<(usize, f64)>> {
    let Some(strata) = strata else {
        return groups.sizes.iter().map(|&size| vec![(0, size as f64)]).collect();
    };
    let mut counts: HashMap<(u32, u32), u32> = HashMap::default();
    groups
        .of_row
        .iter()
        .zip(&strata.of_row)
        .for_each(|(&g, &s)| *counts.entry((g, s)).or_default() += 1);
    let mut all = vec![Vec::new(); groups.sizes.len()];
    for ((group, stratum), count) in counts {
        all[group as usize].push((stratum as usize, f64::from(count)));
    }
    all.iter_mut().for_each(|pairs| pairs.sort_unstable_by_key(|pair| pair.0));
    all
}

/// Returns each group's most frequent stratum.
pub(super) fn main_strata(groups: &Codes, strata: &Codes) -> Vec<i64> {
    let main = |pairs: Vec<(usize, f64)>| {
        pairs.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |pair| pair.0 as i64)
    };
    compositions(groups, Some(strata)).into_iter().map(main).collect()
}

/// Assigns groups greedily, largest first. Each goes to the part where it adds least to the sum of
/// squared relative loads of the strata.
pub(super) fn assign(
    groups: &Codes,
    strata: Option<&Codes>,
    quotas: &[usize],
    random: &mut Random,
) -> Assignment {
    let rows = groups.of_row.len();
    let parts = quotas.len();
    let totals = strata.map_or(vec![rows], |strata| strata.sizes.clone());
    let compositions = compositions(groups, strata);
    // The sizes get random noise, or every repeat and every seed would give the same split.
    let mut order: Vec<(f64, usize)> = groups
        .sizes
        .iter()
        .enumerate()
        .map(|(group, &size)| (size as f64 * (1.0 + random.unit()), group))
        .collect();
    order.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut loads = vec![Vec::new(); totals.len()];
    let mut sizes = vec![0; parts];
    let mut part_of = vec![0; order.len()];
    let mut costs = vec![0.0; parts];
    let mut empty = parts;
    for (placed, &(_, group)) in order.iter().enumerate() {
        costs.fill(0.0);
        for &(stratum, count) in &compositions[group] {
            let loads = &mut loads[stratum];
            let share = count / totals[stratum] as f64;
            loads.resize(parts, 0.0);
            costs
                .iter_mut()
                .zip(&*loads)
                .for_each(|(cost, load)| *cost += share * (2.0 * load + count));
        }
        let must_fill = order.len() - placed == empty;
        let rank = |part: usize| {
            (costs[part] / quotas[part] as f64, sizes[part] as f64 / quotas[part] as f64)
        };
        let open = (0..parts).filter(|&part| !must_fill || sizes[part] == 0);
        let best = open
            .reduce(|best, part| if rank(part) < rank(best) { part } else { best })
            .unwrap_or(0);
        compositions[group].iter().for_each(|&(stratum, count)| loads[stratum][best] += count);
        if sizes[best] == 0 {
            empty -= 1;
        }
        sizes[best] += groups.sizes[group];
        part_of[group] = best as u32;
    }
    Assignment {
        parts: groups.of_row.iter().map(|&group| part_of[group as usize]).collect(),
        sizes,
    }
}
