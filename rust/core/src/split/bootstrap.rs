//! Draws rows, or whole groups, with replacement within each stratum.

use super::groups::main_strata;
use super::{Assignment, Codes, share_of, single_rows};
use crate::numeric::simd::vectorized;
use crate::random::Random;
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Bootstrap {
    /// The stratum of each unit, which is a row or a group.
    strata: Option<Codes>,
    groups: Option<Codes>,
    /// For each stratum, its number of units and of draws.
    quotas: Vec<(usize, usize)>,
}

impl Bootstrap {
    pub fn new(
        rows: usize,
        ratio: f64,
        strata: Option<Codes>,
        groups: Option<Codes>,
    ) -> Result<Self> {
        let units = groups.as_ref().map_or(rows, |groups| groups.sizes.len());
        let strata = match (&groups, strata) {
            (Some(groups), Some(strata)) => Some(Codes::of(&main_strata(groups, &strata))),
            (_, strata) => strata,
        };
        let sizes = strata.as_ref().map_or(vec![units], |s| s.sizes.clone());
        let draws = share_of(units, ratio);
        if !(1..=units).contains(&draws) || (draws == units && sizes.len() == units) {
            return Err(Error::Split(format!(
                "{draws} draws from {units} {} in {} strata leave the training or the test set \
                 empty",
                if groups.is_some() { "groups" } else { "rows" },
                sizes.len()
            )));
        }
        let until =
            |passed: usize| (passed as u128 * draws as u128 + units as u128 / 2) / units as u128;
        let mut passed = 0;
        let quota = |size: usize| {
            passed += size;
            (size, (until(passed) - until(passed - size)) as usize)
        };
        Ok(Self { strata, groups, quotas: sizes.into_iter().map(quota).collect() })
    }

    /// Draws one resample. Each row's part is how often it was drawn. The two sizes are the number
    /// of rows never drawn, and the number of draws.
    pub fn assign(&self, random: &mut Random) -> Assignment {
        let mut draw = || {
            // One-byte counts stay in cache. The chance that one overflows is below 1e-500.
            let mut counts = vec![0u8; self.quotas.iter().map(|quota| quota.0).sum()];
            let mut firsts = Vec::new();
            let mut first = 0;
            for &(size, draws) in &self.quotas {
                let own = &mut counts[first..first + size];
                (0..draws).for_each(|_| own[random.below(size)] += 1);
                firsts.push(first);
                first += size;
            }
            (counts, firsts)
        };
        // A draw that leaves nothing to test is repeated.
        let (counts, firsts) = loop {
            let drawn = draw();
            if drawn.0.contains(&0) {
                break drawn;
            }
        };
        let mut sequence: Vec<u32> = counts.into_iter().map(u32::from).collect();
        if let Some(strata) = &self.strata {
            sequence = single_rows::distribute(&sequence, firsts, strata);
        }
        if let Some(groups) = &self.groups {
            sequence = groups.of_row.iter().map(|&group| sequence[group as usize]).collect();
        }
        let (never, total) = vectorized!(sequence.iter().fold((0, 0), |(never, total), &count| (
            never + usize::from(count == 0),
            total + count as usize
        )));
        Assignment { sizes: vec![never, total], parts: sequence }
    }
}
