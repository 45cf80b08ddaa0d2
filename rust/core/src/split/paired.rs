//! Nadeau and Bengio's paired subsampling: holdouts of all rows, then of pairs of disjoint halves.

use super::{Roles, Scheme, Side, Splits, refuse, share_of};
use crate::Result;
use crate::random::Random;

#[derive(Debug)]
pub(super) struct Paired {
    whole: Splits,
    halves: Splits,
    /// The size of every test set.
    tested: usize,
    strata: Option<Vec<i64>>,
    groups: Option<Vec<i64>>,
}

impl Paired {
    pub fn new(holdouts: usize, ratio: f64, rows: usize, seed: u64, roles: Roles) -> Result<Self> {
        let whole = Splits::new(Scheme::Holdout(ratio), holdouts, rows, seed, roles)?;
        let tested = rows - share_of(rows, ratio);
        if tested >= rows / 2 {
            return refuse(format!(
                "a ratio of {ratio} tests {tested} of {rows} rows, which leaves none to train on \
                 in a half; raise ratio="
            ));
        }
        let paired = Self {
            whole,
            halves: Splits::new(Scheme::Folds(2), super::MAX_ITERATIONS / 2, rows, !seed, roles)?,
            tested,
            strata: roles.strata.map(<[i64]>::to_vec),
            groups: roles.groups.map(<[i64]>::to_vec),
        };
        // Making one split of a half now reports at once if there are too few groups.
        paired.positions(holdouts, Side::Test).map(|_| paired)
    }

    pub fn positions(&self, iteration: usize, side: Side) -> Result<Vec<i64>> {
        let holdouts = self.whole.iterations();
        let Some(half) = (iteration / holdouts).checked_sub(1) else {
            return self.whole.positions(iteration, side);
        };
        let mut random = Random::new(self.whole.seed, !(half as u64));
        let mut rows = self.halves.positions(half, Side::Test)?;
        if self.groups.is_none() && rows.len() > self.whole.rows / 2 {
            rows.remove(random.below(rows.len()));
        }
        let among = |all: &Vec<i64>| rows.iter().map(|&row| all[row as usize]).collect::<Vec<_>>();
        let (strata, groups) = (self.strata.as_ref().map(among), self.groups.as_ref().map(among));
        let roles = Roles { strata: strata.as_deref(), groups: groups.as_deref(), keys: None };
        let scheme = Scheme::Holdout(1.0 - self.tested as f64 / rows.len() as f64);
        let within = Splits::new(scheme, holdouts, rows.len(), random.bits(), roles)?;
        Ok(within
            .positions(iteration % holdouts, side)?
            .iter()
            .map(|&at| rows[at as usize])
            .collect())
    }
}
