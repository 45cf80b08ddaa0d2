//! Resamples of rows that are all in memory.

use super::draws::Draws;
use super::replay::{Replay, Units};
use super::stream::Poisson;
use crate::data::Classes;
use crate::metrics::one_call::add_all;
use crate::metrics::outcomes::readers;
use crate::metrics::plan::Plan;
use crate::metrics::table::Table;
use crate::metrics::{Accumulator, Batch, Measure};
use crate::{Error, Result};

/// Validated rows, with their measures.
pub struct Sample(Accumulator);

impl Sample {
    /// The keys of the batch, if it has any, number the units that are drawn.
    pub fn new(measures: Vec<Measure>, classes: Classes, batch: &Batch) -> Result<Self> {
        if batch.cells() >= 1 << 31 {
            return Err(Error::Input("at most 2^31 values can be resampled in one call".into()));
        }
        let mut accumulator = Accumulator::new(measures, classes)?.keeping(Poisson::NONE)?;
        add_all(&mut accumulator, batch)?;
        Ok(Self(accumulator))
    }

    /// The rows as they are.
    pub fn accumulator(&self) -> &Accumulator {
        &self.0
    }

    fn rows(&self) -> Result<(&Plan, &Table)> {
        let rows = self.0.plan.as_ref().and_then(|plan| Some((plan, plan.tally.table.as_deref()?)));
        rows.ok_or_else(|| Error::Input("there are no rows to resample".into()))
    }

    /// Each measure in each of `count` resamples of `units` units.
    pub fn replicates(&self, draws: Draws, [units, count]: [usize; 2]) -> Result<Vec<f64>> {
        let ((plan, table), mut buffers) = (self.rows()?, Vec::new());
        if table.keys().len() != table.len()
            || table.keys().iter().any(|&key| key as usize >= units)
        {
            return Err(Error::Input("a row has no unit to be resampled with".into()));
        }
        self.0.require_room_to_resample(count * self.0.measures.len())?;
        let units = Some(Units(table.keys(), units));
        let replay = Replay::new(table, &plan.classes, plan.tally.bare(), units, &mut buffers);
        replay.values((plan, &readers(&self.0.measures, &plan.assigned)), draws, 0..count, &[])
    }

    /// For a measure of one ranking: whether each row is positive, the weight of the other class
    /// that it is rightly ordered against, and its own weight.
    pub fn placements(&self) -> Result<(Vec<bool>, [Vec<f64>; 2])> {
        let ((plan, table), mut buffers) = (self.rows()?, Vec::new());
        self.0.require_room_to_resample(0)?;
        let replay = Replay::new(table, &plan.classes, plan.tally.bare(), None, &mut buffers);
        let order =
            replay.order().ok_or_else(|| Error::Measure("no metric ranks the rows".into()))?;
        let (is_positive, beaten) = order.placements();
        let weights = table.weights().map_or_else(|| vec![1.0; table.len()], <[f64]>::to_vec);
        Ok((is_positive, [beaten, weights]))
    }
}
