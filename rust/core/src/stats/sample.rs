//! Resamples and influences of rows that are all in memory.

use super::Influence;
use super::draws::Draws;
use super::replay::{Replay, Units};
use super::stream::Poisson;
use crate::data::Classes;
use crate::metrics::one_call::add_all;
use crate::metrics::outcomes::readers;
use crate::metrics::plan::Plan;
use crate::metrics::table::Table;
use crate::metrics::{Accumulator, Batch, Measure, Outcome};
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
        add_all(&mut accumulator, batch, &[], &[])?;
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
        require_units(table, units)?;
        self.0.require_room_to_resample(count * self.0.measures.len())?;
        let units = Some(Units(table.keys(), units));
        let replay =
            Replay::new(table, (&plan.classes, &[]), plan.tally.bare(), units, &mut buffers);
        replay.values((plan, &readers(&self.0.measures, &plan.assigned)), draws, 0..count, &[])
    }

    /// Whether each measure has a closed form.
    pub fn have_closed_forms(&self) -> Result<Vec<bool>> {
        Ok(self.rows()?.0.forms(&self.0.measures).iter().map(Option::is_some).collect())
    }

    /// The outcome of each measure, and its influences if it has a closed form and is defined.
    /// They are of so many `units`, or else of the rows of positive weight.
    pub fn influences(
        &self,
        units: Option<usize>,
    ) -> Result<(Vec<Outcome>, Vec<Option<Influence>>)> {
        let ((plan, table), measures) = (self.rows()?, &self.0.measures);
        let (readers, forms) = (readers(measures, &plan.assigned), plan.forms(measures));
        let (outcomes, of_rows) = plan.read_influences(&readers, &forms, &plan.tally, table)?;
        let Some(count) = units else { return Ok((outcomes, of_rows)) };
        require_units(table, count)?;
        let by_unit = |it: Option<Influence>| Some(it?.by_unit(table.keys(), count));
        Ok((outcomes, of_rows.into_iter().map(by_unit).collect()))
    }
}

fn require_units(table: &Table, units: usize) -> Result<()> {
    if table.keys().len() != table.len() || table.keys().iter().any(|&key| key as usize >= units) {
        return Err(Error::Input("a row has no unit to be resampled with".into()));
    }
    Ok(())
}
