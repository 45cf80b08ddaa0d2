//! Streaming metrics.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::input::{Batch, Widths};
use super::layout::Layout;
use super::measure::Measure;
use super::outcomes::readers;
use super::plan::Plan;
use super::reading::Outcome;
use super::slices::{Field, Slices};
use super::tally::Tally;
use super::unused::refuse_unused;
use crate::data::{Classes, Column, Label, list};
use crate::stats::{Poisson, Spread};
use crate::{Error, Result, interrupt, memory, parallel};

/// Adds up batches for several measures at once.
#[derive(Clone)]
pub struct Accumulator {
    pub(crate) measures: Vec<Measure>,
    pub(crate) declared: Classes,
    /// As the caller gave it.
    pub(crate) stated: Layout,
    /// As the batches so far have settled it, if any needed to.
    pub(crate) settled: Option<Layout>,
    /// See the module `alternative`.
    pub(crate) alternative: Option<Box<Self>>,
    /// Made for the first batch, which settles the kinds of prediction that the stream reads.
    pub(crate) plan: Option<Plan>,
    /// The rows, if the first batch came with columns to slice by.
    pub(crate) slices: Option<Box<Slices>>,
    pub(crate) resamples: Option<Poisson>,
}

/// One slice of a stream.
pub struct Slice<'a> {
    /// Its label in each [`Field`], where [`Label::Unnamed`] is a missing one.
    pub key: &'a [Label],
    /// Its rows of positive weight.
    pub rows: u64,
    /// The outcome of each measure.
    pub outcomes: Vec<Outcome>,
    /// As for [`Accumulator::result_with_spreads`].
    pub spreads: Vec<Option<Spread>>,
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
        if let Some(odd) = measures.iter().find(|each| each.ignored() != measures[0].ignored()) {
            return Err(Error::Measure(format!(
                "{} and {} read the same rows, so they need the same ignore=; pass it to the \
                 Accumulator instead",
                measures[0].id(),
                odd.id()
            )));
        }
        let (stated, settled) = (Layout::default(), None);
        Ok(Self {
            measures,
            declared: classes,
            stated,
            settled,
            alternative: None,
            plan: None,
            slices: None,
            resamples: None,
        })
    }

    /// This empty accumulator, for batches of a stated layout.
    pub fn with_layout(self, stated: Layout) -> Self {
        Self { stated, ..self }
    }

    /// The layout of its batches as far as it is known, and whether a batch has settled that.
    pub fn layout(&self) -> (Layout, bool) {
        (self.settled.unwrap_or(self.stated), self.settled.is_some())
    }

    /// Keeps the layout of a batch that has been added, for all later ones.
    pub fn settle(&mut self, layout: Layout) {
        self.settled = self.plan.as_ref().map(|_| layout);
    }

    /// The classes that the caller gave.
    pub fn declared(&self) -> &Classes {
        &self.declared
    }

    /// Its measures, in the order of [`Self::result`].
    pub fn measures(&self) -> &[Measure] {
        &self.measures
    }

    /// How many rows of positive weight it has seen.
    pub fn rows(&self) -> u64 {
        let unsliced = || self.plan.as_ref().map_or(0, |plan| plan.tally.rows);
        self.slices.as_ref().map_or_else(unsliced, |slices| slices.rows)
    }

    /// How many values it has seen in its widest argument: a bound on the work of reading it.
    pub fn cells(&self) -> usize {
        let width = |plan: &Plan| {
            plan.widths.predictions.into_iter().flatten().fold(plan.widths.truth, usize::max)
        };
        self.plan.as_ref().map_or(0, |plan| (self.rows() as usize).saturating_mul(width(plan)))
    }

    /// The classes declared or met so far.
    pub fn classes(&self) -> &Classes {
        self.plan.as_ref().map_or(&self.declared, |plan| &plan.classes)
    }

    /// Forgets all rows.
    pub fn reset(&mut self) {
        (self.plan, self.slices, self.settled, self.alternative) = (None, None, None, None);
    }

    /// The columns that the rows are sliced by, if any.
    pub fn fields(&self) -> &[Field] {
        self.slices.as_ref().map_or(&[], |slices| &slices.fields)
    }

    /// The plan for batches of these widths, with no rows.
    pub(super) fn fresh_plan(&self, widths: Widths) -> Result<Plan> {
        let mut plan = Plan::new(&self.measures, &self.declared, widths)?;
        match self.resamples {
            Some(Poisson { is_fallback: true, .. }) => plan.add_closed_forms(&self.measures),
            Some(_) => plan.keep_rows(),
            None => {}
        }
        Ok(plan)
    }

    /// Adds a batch. On failure nothing changes.
    pub fn update(&mut self, batch: &Batch) -> Result<()> {
        self.update_by(batch, &[], &[])
    }

    /// As [`Self::update`], with a column of labels for each field, by which the rows are sliced.
    pub fn update_by(&mut self, batch: &Batch, fields: &[Field], by: &[Column]) -> Result<()> {
        assert_eq!(fields.len(), by.len());
        let widths = batch.widths()?;
        if batch.rows() == 0 {
            return Ok(());
        }
        if let Some(plan) = &self.plan {
            if plan.widths != widths && !plan.matches(&self.fresh_plan(widths)?) {
                return Err(Error::Input(mismatch(&plan.widths, &widths, "this batch")));
            }
            if self.slices.is_some() == by.is_empty() {
                return Err(Error::Input(
                    "either all batches of a stream have by=, or none".into(),
                ));
            }
        } else {
            let plan = self.fresh_plan(widths)?;
            refuse_unused(&self.measures, &plan, batch)?;
            self.plan = Some(plan);
            self.slices = (!by.is_empty()).then(Box::default);
        }
        let added = self.require_room_for(batch).and_then(|()| {
            self.whole_or_not_at_all(batch.cells(), |this| this.add(batch, fields, by))
        });
        if self.rows() == 0 {
            self.reset();
        } else if added.is_ok() {
            self.alternative = None;
        }
        added
    }

    fn add(&mut self, batch: &Batch, fields: &[Field], by: &[Column]) -> Result<()> {
        let reserved = self.bytes_of_new_resamples(batch);
        let Self { measures, plan: Some(plan), slices, resamples, .. } = self else {
            return Ok(());
        };
        let settle = |plan: &Plan, tally: &mut Tally| {
            resamples
                .iter()
                .for_each(|each| each.settle((&plan.classes, &plan.unresampled), tally));
        };
        if let Some(slices) = slices {
            return slices.update((plan, measures), batch, (fields, by), reserved, settle);
        }
        memory::require(reserved)?;
        plan.update(measures, batch)?;
        resamples
            .iter()
            .for_each(|each| each.settle((&plan.classes, &plan.unresampled), &mut plan.tally));
        Ok(())
    }

    /// Makes a change of so many values. Only one that resamples them may take long, and so be
    /// worth a copy to go back to when it is interrupted.
    fn whole_or_not_at_all(
        &mut self,
        values: usize,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        const LONG: usize = 1 << 26;
        const DRAWS_WORTH_COPYING_A_TALLY: usize = 4000;
        let draws = values.saturating_mul(self.resamples());
        let is_long = draws >= LONG
            && !self.keeps_rows_for_resamples()
            && draws / DRAWS_WORTH_COPYING_A_TALLY >= self.tally_count();
        // With no rows yet, the copy costs nothing.
        let is_long = is_long || (self.rows() == 0 && values >= 1 << 20);
        let before = is_long.then(|| self.try_clone()).transpose()?;
        let changed = interrupt::catch(|| interrupt::allow(is_long, || change(self)));
        if let (Err(_), Some(before)) = (&changed, before) {
            *self = before;
        }
        changed
    }

    /// A copy, if there is room for one.
    pub fn try_clone(&self) -> Result<Self> {
        memory::require(self.bytes()).map(|()| self.clone())
    }

    /// As [`Self::merge`], under one reading of the rows.
    pub(super) fn merge_rows(&mut self, other: Self) -> Result<()> {
        memory::require(other.bytes())?;
        self.whole_or_not_at_all(other.waiting_rows(), |this| this.absorb(other))
    }

    fn absorb(&mut self, other: Self) -> Result<()> {
        let ignored = |of: &Self| of.measures.first().and_then(Measure::ignored).cloned();
        if ignored(self) != ignored(&other) {
            return Err(Error::Merge("they were given different ignore=".into()));
        }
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
        let intervals = |of: &Self| of.resamples.map(|each| (each.count, each.is_fallback));
        if intervals(self) != intervals(&other) {
            return Err(Error::Merge("they were given different ci= or n_resamples=".into()));
        }
        let Some(theirs) = other.plan else { return Ok(()) };
        let Some(plan) = &mut self.plan else {
            (self.plan, self.slices, self.settled) = (Some(theirs), other.slices, other.settled);
            return Ok(());
        };
        if !plan.matches(&theirs) {
            return Err(Error::Merge(mismatch(&plan.widths, &theirs.widths, "the other")));
        }
        let (classes, recodes) = plan.joined(&self.measures, [&theirs.classes])?;
        match (&mut self.slices, other.slices) {
            (None, None) => plan.tally.merge(theirs.tally, recodes[0].as_deref()),
            (Some(slices), Some(other)) => {
                slices.fields = slices.fields_with(&other.fields).map_err(Error::Merge)?;
                slices.merge(*other, recodes[0].as_deref(), &plan.tally);
            }
            _ => return Err(Error::Merge("only one of them has slices".into())),
        }
        (plan.classes, plan.weighted) = (classes, plan.weighted || theirs.weighted);
        if let Some(resamples) = self.resamples {
            let slices = self.slices.iter_mut().flat_map(|slices| &mut slices.tallies);
            slices
                .chain([&mut plan.tally])
                .for_each(|tally| resamples.settle((&plan.classes, &plan.unresampled), tally));
        }
        Ok(())
    }

    /// All rows in one tally.
    pub(crate) fn whole<'a>(&self, plan: &'a Plan) -> Cow<'a, Tally> {
        match &self.slices {
            Some(slices) => Cow::Owned(slices.whole(&plan.tally)),
            None => Cow::Borrowed(&plan.tally),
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
            Some(plan) => {
                self.require_room_to_read(plan, false)?;
                plan.read(&readers(&self.measures, &plan.assigned), &self.whole(plan))
            }
            None => Ok(self.measures.iter().map(undefined).collect()),
        }
    }

    /// As [`Self::result`], with the spread of each measure that has a closed form and is defined.
    /// There are no spreads at all unless it uses closed forms.
    pub fn result_with_spreads(&self) -> Result<(Vec<Outcome>, Vec<Option<Spread>>)> {
        let Some(plan) = self.plan.as_ref().filter(|plan| !plan.closed_forms.is_empty()) else {
            return Ok((self.result()?, Vec::new()));
        };
        self.require_room_to_read(plan, false)?;
        plan.read_spreads(&readers(&self.measures, &plan.assigned), &self.whole(plan))
    }

    /// The positions of the states of a curve that was not asked for, if it has them anyway.
    fn states_of(&self, plan: &Plan, curve: &Measure) -> Option<Vec<usize>> {
        curve.metric().fold?;
        let wanted = Plan::new(std::slice::from_ref(curve), &self.declared, plan.widths).ok()?;
        wanted.check_classes(std::slice::from_ref(curve), &plan.classes).ok()?;
        wanted.keys.iter().map(|key| plan.keys.iter().position(|own| own == key)).collect()
    }

    /// A curve of the ranking that other measures keep, or `None` if they keep none that fits.
    pub fn curve(&self, curve: &Measure) -> Result<Option<Outcome>> {
        let Some(plan) = &self.plan else { return Ok(None) };
        let Some(own) = self.states_of(plan, curve) else { return Ok(None) };
        self.require_room_to_read(plan, true)?;
        Ok(plan.read(&[(curve, &own)], &self.whole(plan))?.pop())
    }

    /// The slices, with the outcomes of its measures or else of a [`Self::curve`].
    pub fn slices(&self, curve: Option<&Measure>) -> Result<Vec<Slice<'_>>> {
        let (Some(plan), Some(slices)) = (&self.plan, &self.slices) else { return Ok(Vec::new()) };
        self.require_room_to_read(plan, curve.is_some())?;
        let own = curve.and_then(|curve| self.states_of(plan, curve));
        let readers = match (curve, &own) {
            (Some(curve), Some(own)) => vec![(curve, &own[..])],
            (Some(_), None) => Vec::new(),
            (None, _) => readers(&self.measures, &plan.assigned),
        };
        let read = |at: usize| {
            let tally = &slices.tallies[at];
            let (outcomes, spreads) = match curve.is_none() && !plan.closed_forms.is_empty() {
                true => plan.read_spreads(&readers, tally)?,
                false => (plan.read(&readers, tally)?, Vec::new()),
            };
            Ok(Slice { key: &slices.keys[at], rows: tally.rows, outcomes, spreads })
        };
        let count = slices.tallies.len();
        let per_job = (count * 4096 / self.cells().max(1)).clamp(1, 4096);
        let job = |job: usize| {
            (job * per_job..count.min((job + 1) * per_job)).map(read).collect::<Vec<_>>()
        };
        parallel::map(count.div_ceil(per_job), job).into_iter().flatten().collect()
    }
}

fn mismatch(first: &Widths, later: &Widths, name: &str) -> String {
    format!(
        "{name} has {}, but the rows so far had {}; a stream keeps to one form of prediction \
         and one layout=",
        later.describe(),
        first.describe()
    )
}
