//! The Poisson bootstrap of a stream, in which each row draws its own count for each resample.
//!
//! Rows are buffered in a table until there are enough to be worth a pass over every resample's
//! states. In two cases they stay in the table permanently:
//!
//! - A state keeps rows anyway, and one copy costs less than one for each resample.
//! - The rows have queries, which are drawn whole and may continue in a later batch or shard.

use serde::{Deserialize, Serialize};

use super::draws::Draws;
use super::replay::{Replay, Units};
use crate::data::{Classes, factorize};
use crate::metrics::Accumulator;
use crate::metrics::aggregate::Aggregate;
use crate::metrics::plan::Plan;
use crate::metrics::results::planned_measures;
use crate::{Error, Result, parallel};

const MAX_RESAMPLES: usize = 100_000;
/// The table is flushed into the resamples once it holds this many values.
pub(crate) const MAX_BUFFERED_VALUES: usize = 1 << 14;

/// The settings of a stream's bootstrap.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Poisson {
    pub count: usize,
    pub seed: u64,
    /// Whether the resamples are only for the measures that have no closed form.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_fallback: bool,
}

impl Poisson {
    /// Keeps the rows, and draws nothing.
    pub(super) const NONE: Self = Self { count: 0, seed: 0, is_fallback: false };

    fn draws(&self, aggregate: &Aggregate, buffered: usize) -> Draws<'static> {
        Draws::Poisson { seed: self.seed, first: aggregate.rows - buffered as u64 }
    }

    /// Moves the buffered rows into the resamples, if there are enough of them and they need not be
    /// kept.
    pub fn flush(&self, classes: &Classes, skipped: &[usize], aggregate: &mut Aggregate) {
        let Some(table) = aggregate.table.as_deref().filter(|_| self.count > 0) else { return };
        if table.len() * table.width() < MAX_BUFFERED_VALUES
            || !table.queries().is_empty()
            || aggregate.keeps_rows()
        {
            return;
        }
        let draws = self.draws(aggregate, table.len());
        let blank = aggregate.empty_states();
        let mut buffers = Vec::new();
        aggregate.replicates.resize_with(self.count, || blank.clone());
        Replay::new(table, classes, skipped, blank, None, &mut buffers)
            .add(draws, &mut aggregate.replicates);
        aggregate.table = Some(Box::new(table.empty()));
    }
}

impl Accumulator {
    /// Makes an empty accumulator keep `count` bootstrap resamples. With `is_fallback`, measures
    /// that have a closed form use that instead.
    pub fn with_resamples(self, count: usize, seed: u64, is_fallback: bool) -> Result<Self> {
        if !(1..=MAX_RESAMPLES).contains(&count) {
            return Err(Error::Measure(format!(
                "a stream has from 1 to {MAX_RESAMPLES} resamples, not {count}; change n_resamples="
            )));
        }
        self.keeping(Poisson { count, seed, is_fallback })
    }

    pub(super) fn keeping(self, resamples: Poisson) -> Result<Self> {
        match self.measures.iter().find(|measure| measure.number("max_error").is_some()) {
            Some(measure) => Err(Error::Measure(format!(
                "an interval of {} needs the rows, which max_error does not keep; leave one of \
                 them out",
                measure.id()
            ))),
            None => Ok(Self { resamples: Some(resamples), ..self }),
        }
    }

    /// Returns whether the rows stay in the table permanently, instead of being flushed into the
    /// resamples.
    pub(crate) fn keeps_rows_for_resamples(&self) -> bool {
        let (Some(resamples), Some(plan)) = (self.resamples, &self.plan) else { return false };
        plan.aggregate.table.is_some()
            && (resamples.count == 0 || plan.widths.query.is_some() || plan.aggregate.keeps_rows())
    }

    /// Returns whether the accumulator was created to give confidence intervals.
    pub fn has_intervals(&self) -> bool {
        self.resamples.is_some()
    }

    /// Returns whether intervals come from closed forms for the measures that have one.
    pub fn uses_closed_forms(&self) -> bool {
        self.resamples.is_some_and(|resamples| resamples.is_fallback)
    }

    /// Returns the number of resamples. That is 0 once the first batch shows that closed forms
    /// suffice.
    pub fn resamples(&self) -> usize {
        let is_needed = self.plan.as_ref().is_none_or(|plan| plan.aggregate.table.is_some());
        self.resamples.filter(|_| is_needed).map_or(0, |resamples| resamples.count)
    }

    /// Returns whether each measure's interval comes from the resamples, provided that its value is
    /// one number.
    pub fn are_resampled(&self) -> Vec<bool> {
        let is_fallback = self.uses_closed_forms();
        let is_resampled = |at: usize| {
            let form = self.plan.as_ref().and_then(|plan| *plan.closed_forms.get(at)?);
            let metric = self.measures[at].metric();
            !metric.is_biased
                && (!is_fallback || (form.is_none() && self.measures[at].has_interval()))
        };
        (0..self.measures.len()).map(is_resampled).collect()
    }

    /// Returns the value of each resampled scalar measure in each resample, for all rows or for
    /// each of `slices`.
    pub fn replicates(&self, slices: Option<std::ops::Range<usize>>) -> Result<Vec<f64>> {
        let Some(plan) = &self.plan else { return Ok(Vec::new()) };
        let aggregates = slices.as_ref().map_or(1, ExactSizeIterator::len);
        self.require_memory_to_resample(aggregates * self.resamples() * self.measures.len())?;
        let Some(slices) = slices else { return self.replicates_of(plan, &self.all_rows(plan)) };
        let aggregates =
            self.slices.as_ref().and_then(|all| all.aggregates.get(slices)).unwrap_or_default();
        let parts = parallel::map(aggregates.len(), |at| self.replicates_of(plan, &aggregates[at]));
        Ok(parts.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    fn replicates_of(&self, plan: &Plan, aggregate: &Aggregate) -> Result<Vec<f64>> {
        let (Some(resamples), Some(table)) = (self.resamples, aggregate.table.as_deref()) else {
            return Ok(Vec::new());
        };
        if table.len() * table.width() >= 1 << 31 {
            return Err(Error::Input(
                "at most 2^31 kept values can be resampled; pass fewer rows".into(),
            ));
        }
        let mut planned = planned_measures(&self.measures, &plan.assigned);
        let mut are_resampled = self.are_resampled().into_iter();
        planned.retain(|_| are_resampled.next() == Some(true));
        let mut results = plan.read(&planned, aggregate)?.into_iter();
        planned.retain(|_| results.next().is_some_and(|each| each.value.number().is_some()));
        if planned.is_empty() {
            return Ok(Vec::new());
        }
        let queries = factorize(table.queries().iter());
        let mut buffers = Vec::new();
        let units = (!queries.codes.is_empty())
            .then(|| Units { of_row: &queries.codes, count: queries.distinct.len() });
        let replay = Replay::new(
            table,
            &plan.classes,
            &plan.unresampled,
            aggregate.empty_states(),
            units,
            &mut buffers,
        );
        let draws = resamples.draws(aggregate, table.len());
        replay.values(plan, &planned, draws, 0..resamples.count, &aggregate.replicates)
    }
}
