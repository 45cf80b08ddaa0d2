//! Streaming metrics.

use std::collections::BTreeSet;

use super::input::{Batch, Layout};
use super::measure::Measure;
use super::plan::{Plan, ignored};
use super::reading::Outcome;
use crate::data::{Classes, list};
use crate::{Error, Result};

/// Adds up batches for several measures at once.
#[derive(Clone)]
pub struct Accumulator {
    pub(super) measures: Vec<Measure>,
    pub(super) declared: Classes,
    /// Made for the first batch, which settles the kinds of prediction that the stream reads.
    pub(super) plan: Option<Plan>,
}

impl Accumulator {
    /// An accumulator with no rows.
    pub fn new(measures: Vec<Measure>, classes: Classes) -> Result<Self> {
        let mut ids = BTreeSet::new();
        if measures.len() > 1
            && let Some(repeated) = measures.iter().find(|measure| !ids.insert(measure.id()))
        {
            return Err(Error::Measure(format!(
                "two metrics are both called '{}'; give one another id with msr(..., id=...)",
                repeated.id()
            )));
        }
        measures.iter().try_for_each(Measure::require_complete)?;
        if let Some(odd) = measures.iter().find(|measure| ignored(measure) != ignored(&measures[0]))
        {
            return Err(Error::Measure(format!(
                "{} and {} read the same rows, so they need the same ignore=",
                measures[0].id(),
                odd.id()
            )));
        }
        Ok(Self { measures, declared: classes, plan: None })
    }

    /// Its measures, in the order of [`Self::result`].
    pub fn measures(&self) -> &[Measure] {
        &self.measures
    }

    /// How many rows of positive weight it has seen.
    pub fn rows(&self) -> u64 {
        self.plan.as_ref().map_or(0, |plan| plan.rows)
    }

    /// How many values it has seen in its widest argument: a bound on the work of reading it.
    pub fn cells(&self) -> usize {
        let width = |plan: &Plan| {
            plan.layout.predictions.into_iter().flatten().fold(plan.layout.truth, usize::max)
        };
        self.plan.as_ref().map_or(0, |plan| (plan.rows as usize).saturating_mul(width(plan)))
    }

    /// The classes declared or met so far.
    pub fn classes(&self) -> &Classes {
        self.plan.as_ref().map_or(&self.declared, |plan| &plan.classes)
    }

    /// Forgets all rows.
    pub fn reset(&mut self) {
        self.plan = None;
    }

    /// Adds a batch. On failure nothing changes.
    pub fn update(&mut self, batch: &Batch) -> Result<()> {
        let layout = batch.layout()?;
        if batch.rows() == 0 {
            return Ok(());
        }
        if let Some(plan) = self.plan.as_mut().filter(|plan| plan.layout == layout) {
            return plan.update(&self.measures, batch);
        }
        let mut fresh = Plan::new(&self.measures, &self.declared, layout)?;
        match &mut self.plan {
            Some(plan) if plan.matches(&fresh) => plan.update(&self.measures, batch),
            Some(plan) => Err(Error::Input(mismatch(&plan.layout, &layout, "this batch"))),
            None => {
                fresh.update(&self.measures, batch)?;
                self.plan = (fresh.rows > 0).then_some(fresh);
                Ok(())
            }
        }
    }

    /// Adds the rows of `other`. On failure nothing changes.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        if self.measures != other.measures {
            let ids = |of: &Self| list(of.measures.iter().map(Measure::id));
            return Err(Error::Merge(format!(
                "their metrics or parameters differ ({} against {})",
                ids(self),
                ids(&other)
            )));
        }
        let (mine, theirs) = (&self.declared, &other.declared);
        if mine.labels() != theirs.labels() || mine.stated_positive() != theirs.stated_positive() {
            return Err(Error::Merge("they were given different classes= or positive=".into()));
        }
        match (&mut self.plan, other.plan) {
            (_, None) => Ok(()),
            (Some(plan), Some(other)) if plan.matches(&other) => {
                let mark = plan.classes.mark();
                plan.merge(&self.measures, vec![other]).inspect_err(|_| plan.classes.restore(mark))
            }
            (Some(plan), Some(other)) => {
                Err(Error::Merge(mismatch(&plan.layout, &other.layout, "the other")))
            }
            (None, other) => {
                self.plan = other;
                Ok(())
            }
        }
    }

    /// The outcome of each measure over the rows so far.
    pub fn result(&self) -> Result<Vec<Outcome>> {
        let undefined = |measure: &Measure| Outcome {
            value: if measure.by_row { Vec::new().into() } else { f64::NAN.into() },
            undefined: (!measure.by_row).then(|| "there are no rows".into()),
            error_bound: measure.number("max_error").map(|_| f64::NAN),
            skipped: None,
        };
        match &self.plan {
            Some(plan) => plan.read(&self.measures),
            None => Ok(self.measures.iter().map(undefined).collect()),
        }
    }
}

/// Whether `measures` take each cell of a two-axis truth as a row, as opposed to as a label of its row.
pub fn is_cellwise(measures: &[Measure]) -> Result<bool> {
    let by_cells = |measure: &&Measure| measure.metric().cellwise || ignored(measure).is_some();
    match (measures.iter().find(by_cells), measures.iter().find(|measure| !by_cells(measure))) {
        (Some(cells), Some(rows)) => Err(Error::Input(format!(
            "{} reads each cell of the truth but {} reads its rows; flatten the arrays first",
            cells.id(),
            rows.id()
        ))),
        (cells, _) => Ok(cells.is_some()),
    }
}

fn mismatch(first: &Layout, later: &Layout, name: &str) -> String {
    format!(
        "{name} has {}, but the rows so far had {}; a stream keeps to one form of prediction",
        later.describe(),
        first.describe()
    )
}
