//! Resamples and influences of rows that are all in memory.

use std::any::Any;

use super::draws::Draws;
use super::replay::{Replay, Units};
use super::stream::Poisson;
use super::{Form, Influence, PairedAuc, paired_auc};
use crate::data::Classes;
use crate::metrics::one_call::add_all;
use crate::metrics::plan::Plan;
use crate::metrics::results::planned_measures;
use crate::metrics::states::Ranked;
use crate::metrics::table::Table;
use crate::metrics::{Accumulator, Batch, Measure, MetricResult};
use crate::{Error, Result};

/// Validated rows, with their measures.
pub struct Sample(Accumulator);

impl Sample {
    /// Validates and keeps the rows. The keys of the batch, if any, number the units that are
    /// drawn.
    pub fn new(measures: Vec<Measure>, classes: Classes, batch: &Batch) -> Result<Self> {
        if batch.cells() >= 1 << 31 {
            return Err(Error::Input("at most 2^31 values can be resampled in one call".into()));
        }
        let mut accumulator = Accumulator::new(measures, classes)?.keeping(Poisson::NONE)?;
        add_all(&mut accumulator, batch, &[], &[])?;
        Ok(Self(accumulator))
    }

    /// Returns the accumulator of the original rows.
    pub fn accumulator(&self) -> &Accumulator {
        &self.0
    }

    fn rows(&self) -> Result<(&Plan, &Table)> {
        let rows =
            self.0.plan.as_ref().and_then(|plan| Some((plan, plan.aggregate.table.as_deref()?)));
        rows.ok_or_else(|| Error::Input("there are no rows to resample".into()))
    }

    /// Returns the value of each measure in each of `count` resamples of `units` units.
    pub fn replicates(&self, draws: Draws, units: usize, count: usize) -> Result<Vec<f64>> {
        let (plan, table) = self.rows()?;
        let mut buffers = Vec::new();
        require_units(table, units)?;
        self.0.require_memory_to_resample(count * self.0.measures.len())?;
        let units = Some(Units { of_row: table.keys(), count: units });
        let replay = Replay::new(
            table,
            &plan.classes,
            &[],
            plan.aggregate.empty_states(),
            units,
            &mut buffers,
        );
        replay.values(
            plan,
            &planned_measures(&self.0.measures, &plan.assigned),
            draws,
            0..count,
            &[],
        )
    }

    /// Returns whether each measure has a closed form.
    pub fn have_closed_forms(&self) -> Result<Vec<bool>> {
        Ok(self.rows()?.0.forms(&self.0.measures).iter().map(Option::is_some).collect())
    }

    /// Returns the result of each measure, and its influences if it has a closed form and is
    /// defined. There is an influence for each of `units` units, or else for each row of positive
    /// weight.
    pub fn influences(
        &self,
        units: Option<usize>,
    ) -> Result<(Vec<MetricResult>, Vec<Option<Influence>>)> {
        let (plan, table) = self.rows()?;
        let measures = &self.0.measures;
        let planned = planned_measures(measures, &plan.assigned);
        let forms = plan.forms(measures);
        let (results, of_rows) = plan.read_influences(&planned, &forms, &plan.aggregate, table)?;
        let Some(count) = units else { return Ok((results, of_rows)) };
        require_units(table, count)?;
        let by_unit = |influence: Option<Influence>| Some(influence?.by_unit(table.keys(), count));
        Ok((results, of_rows.into_iter().map(by_unit).collect()))
    }

    /// Returns each row's score and class, if measure `at` is the plain ROC AUC of two classes and
    /// the rows are unweighted.
    fn ranked_rows(&self, at: usize) -> Result<Option<(Vec<f64>, Vec<bool>)>> {
        let (plan, table) = self.rows()?;
        let measures = &self.0.measures;
        let is_plain_auc = measures.get(at).is_some_and(|it| it.metric().name == "roc_auc")
            && matches!(plan.forms(measures)[at], Some(Form::Ranks { are_several: false, .. }));
        if !is_plain_auc || table.weights().is_some() {
            return Ok(None);
        }
        let state = planned_measures(measures, &plan.assigned)[at].state_indices[0];
        let ranked = (&*plan.aggregate.states[state] as &dyn Any).downcast_ref::<Ranked>();
        let mut buffers = Vec::new();
        let blocks = table.blocks(&plan.classes, &mut buffers);
        Ok(ranked.map(|ranked| ranked.scores_and_classes(&blocks)))
    }

    /// Compares measure `at` with that of `baseline`, which has the same rows, in every slice.
    ///
    /// Returns `None` unless it is the plain ROC AUC of unweighted rows, of which none was left
    /// out. `cells` numbers each row's keys, and a slicing gives the slice of each cell.
    pub fn paired_aucs(
        &self,
        baseline: &Self,
        at: usize,
        cells: &[i64],
        slicings: &[&[i64]],
    ) -> Result<Option<Vec<Vec<Option<PairedAuc>>>>> {
        let mut both = crate::parallel::map(2, |model| [self, baseline][model].ranked_rows(at));
        let (Some(second), Some(first)) = (both.remove(1)?, both.remove(0)?) else {
            return Ok(None);
        };
        if first.1.len() != cells.len() || first.1 != second.1 {
            return Ok(None);
        }
        paired_auc::by_slice([first.0, second.0], &first.1, cells, slicings).map(Some)
    }
}

fn require_units(table: &Table, units: usize) -> Result<()> {
    if table.keys().len() != table.len() || table.keys().iter().any(|&key| key as usize >= units) {
        return Err(Error::Input("a row has no unit to be resampled with".into()));
    }
    Ok(())
}
