//! The Poisson bootstrap of a stream, in which each row draws its own count for each resample.
//!
//! Rows wait in a table until there are enough to be worth a pass over every resample's states.
//! If a state keeps rows anyway, they wait for good: one copy costs less than one for each resample.
//! So they do if they have queries, which are drawn whole and may go on in a later batch or shard.

use serde::{Deserialize, Serialize};

use super::draws::Draws;
use super::replay::{Replay, Units};
use crate::data::{Classes, factorize};
use crate::metrics::Accumulator;
use crate::metrics::outcomes::readers;
use crate::metrics::plan::Plan;
use crate::metrics::tally::Tally;
use crate::{Error, Result, parallel};

const MAX_RESAMPLES: usize = 100_000;
/// How many values may wait.
pub(crate) const WAITING: usize = 1 << 14;

/// The resamples of a stream.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Poisson {
    pub count: usize,
    pub seed: u64,
    /// Whether they are only for the measures that have no closed form.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_fallback: bool,
}

impl Poisson {
    /// Keeps the rows, and draws nothing.
    pub(super) const NONE: Self = Self { count: 0, seed: 0, is_fallback: false };

    fn draws(&self, tally: &Tally, waiting: usize) -> Draws<'static> {
        Draws::Poisson { seed: self.seed, first: tally.rows - waiting as u64 }
    }

    /// Moves the waiting rows into the resamples, if that is due.
    pub fn settle(&self, (classes, skipped): (&Classes, &[usize]), tally: &mut Tally) {
        let Some(table) = tally.table.as_deref().filter(|_| self.count > 0) else { return };
        if table.len() * table.width() < WAITING
            || !table.queries().is_empty()
            || tally.keeps_rows()
        {
            return;
        }
        let (draws, blank, mut buffers) =
            (self.draws(tally, table.len()), tally.bare(), Vec::new());
        tally.replicates.resize_with(self.count, || blank.clone());
        Replay::new(table, (classes, skipped), blank, None, &mut buffers)
            .add(draws, &mut tally.replicates);
        tally.table = Some(Box::new(table.empty()));
    }
}

impl Accumulator {
    /// This empty accumulator, with `count` resamples of the rows to come. If they are a
    /// fallback, the measures that have a closed form use that instead.
    pub fn with_resamples(self, count: usize, seed: u64, is_fallback: bool) -> Result<Self> {
        if !(1..=MAX_RESAMPLES).contains(&count) {
            return Err(Error::Measure(format!(
                "a stream has from 1 to {MAX_RESAMPLES} resamples"
            )));
        }
        self.keeping(Poisson { count, seed, is_fallback })
    }

    pub(super) fn keeping(self, resamples: Poisson) -> Result<Self> {
        match self.measures.iter().find(|measure| measure.number("max_error").is_some()) {
            Some(measure) => Err(Error::Measure(format!(
                "an interval of {} needs the rows, which max_error does not keep; leave one of them out",
                measure.id()
            ))),
            None => Ok(Self { resamples: Some(resamples), ..self }),
        }
    }

    /// Whether the rows that it is to resample wait for good.
    pub(crate) fn keeps_rows_for_resamples(&self) -> bool {
        let (Some(resamples), Some(plan)) = (self.resamples, &self.plan) else { return false };
        plan.tally.table.is_some()
            && (resamples.count == 0 || plan.widths.query.is_some() || plan.tally.keeps_rows())
    }

    /// Whether it was made to give intervals.
    pub fn has_intervals(&self) -> bool {
        self.resamples.is_some()
    }

    /// Whether its intervals come from closed forms where there are any.
    pub fn uses_closed_forms(&self) -> bool {
        self.resamples.is_some_and(|resamples| resamples.is_fallback)
    }

    /// The number of its resamples, which is 0 once it is known that closed forms serve.
    pub fn resamples(&self) -> usize {
        let is_needed = self.plan.as_ref().is_none_or(|plan| plan.tally.table.is_some());
        self.resamples.filter(|_| is_needed).map_or(0, |resamples| resamples.count)
    }

    /// Whether each measure's interval comes from the resamples, if it is one number.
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

    /// Each resampled measure that is one number in each resample, of all rows or else of each of `slices`.
    pub fn replicates(&self, slices: Option<std::ops::Range<usize>>) -> Result<Vec<f64>> {
        let Some(plan) = &self.plan else { return Ok(Vec::new()) };
        let tallies = slices.as_ref().map_or(1, ExactSizeIterator::len);
        self.require_room_to_resample(tallies * self.resamples() * self.measures.len())?;
        let Some(slices) = slices else { return self.replicates_of(plan, &self.whole(plan)) };
        let tallies =
            self.slices.as_ref().and_then(|all| all.tallies.get(slices)).unwrap_or_default();
        let parts = parallel::map(tallies.len(), |at| self.replicates_of(plan, &tallies[at]));
        Ok(parts.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    fn replicates_of(&self, plan: &Plan, tally: &Tally) -> Result<Vec<f64>> {
        let (Some(resamples), Some(table)) = (self.resamples, tally.table.as_deref()) else {
            return Ok(Vec::new());
        };
        if table.len() * table.width() >= 1 << 31 {
            return Err(Error::Input("at most 2^31 kept values can be resampled".into()));
        }
        let mut readers = readers(&self.measures, &plan.assigned);
        let mut are_resampled = self.are_resampled().into_iter();
        readers.retain(|_| are_resampled.next() == Some(true));
        let mut outcomes = plan.read(&readers, tally)?.into_iter();
        readers.retain(|_| outcomes.next().is_some_and(|each| each.value.number().is_some()));
        if readers.is_empty() {
            return Ok(Vec::new());
        }
        let (queries, mut buffers) = (factorize(table.queries().iter()), Vec::new());
        let units =
            (!queries.codes.is_empty()).then(|| Units(&queries.codes, queries.distinct.len()));
        let replay = Replay::new(
            table,
            (&plan.classes, &plan.unresampled),
            tally.bare(),
            units,
            &mut buffers,
        );
        let draws = resamples.draws(tally, table.len());
        replay.values((plan, &readers), draws, 0..resamples.count, &tally.replicates)
    }
}
