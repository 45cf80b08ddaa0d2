//! The accumulator, which computes metrics over a stream of batches.

use std::any::Any;

use super::states::Confusion;
use std::borrow::Cow;
use std::collections::BTreeSet;

use super::aggregate::Aggregate;
use super::input::{Batch, Widths};
use super::layout::Layout;
use super::measure::Measure;
use super::plan::Plan;
use super::reading::MetricResult;
use super::results::{PlannedMeasure, planned_measures};
use super::slices::{Field, SliceBy, Slices};
use super::unused::refuse_unused;
use crate::data::{Classes, Column, Label, list};
use crate::stats::{Poisson, Spread};
use crate::{Error, Result, interrupt, memory, parallel};

/// Adds up batches for several measures at once.
#[derive(Clone)]
pub struct Accumulator {
    pub(crate) measures: Vec<Measure>,
    pub(crate) declared: Classes,
    /// The layout that the caller passed.
    pub(crate) stated: Layout,
    /// The layout that earlier batches were found to have, if it had to be inferred.
    pub(crate) settled: Option<Layout>,
    /// The same rows read as multilabel; see the module `alternative`.
    pub(crate) alternative: Option<Box<Self>>,
    /// Created for the first batch, which fixes the kinds of prediction that the stream reads.
    pub(crate) plan: Option<Plan>,
    /// The states of each slice, if the first batch came with columns to slice by.
    pub(crate) slices: Option<Box<Slices>>,
    /// The bootstrap settings, if the caller asked for confidence intervals.
    pub(crate) resamples: Option<Poisson>,
}

/// The results of one slice of a stream.
pub struct Slice<'a> {
    /// The slice's label in each [`Field`]. A missing label is [`Label::Unnamed`].
    pub key: &'a [Label],
    /// The number of rows of positive weight.
    pub rows: u64,
    /// The result of each measure.
    pub results: Vec<MetricResult>,
    /// The spread of each measure; see [`Accumulator::result_with_spreads`].
    pub spreads: Vec<Option<Spread>>,
}

impl Accumulator {
    /// Creates an accumulator with no rows.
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
        if let Some(other) = measures.iter().find(|each| each.ignored() != measures[0].ignored()) {
            return Err(Error::Measure(format!(
                "{} and {} read the same rows, so they need the same ignore=; pass it to the \
                 Accumulator instead",
                measures[0].id(),
                other.id()
            )));
        }

        Ok(Self {
            measures,
            declared: classes,
            stated: Layout::default(),
            settled: None,
            alternative: None,
            plan: None,
            slices: None,
            resamples: None,
        })
    }

    /// Sets the layout of the batches. The accumulator must be empty.
    pub fn with_layout(self, stated: Layout) -> Self {
        Self { stated, ..self }
    }

    /// Returns the layout as far as it is known, and whether a batch has settled it.
    pub fn layout(&self) -> (Layout, bool) {
        (self.settled.unwrap_or(self.stated), self.settled.is_some())
    }

    /// Records the layout of a batch that was just added, so that later batches are read the same
    /// way.
    pub fn settle(&mut self, layout: Layout) {
        self.settled = self.plan.as_ref().map(|_| layout);
    }

    /// Returns the classes that the caller declared.
    pub fn declared(&self) -> &Classes {
        &self.declared
    }

    /// Returns the measures, in the order of [`Self::result`].
    pub fn measures(&self) -> &[Measure] {
        &self.measures
    }

    /// Returns the number of rows of positive weight seen so far.
    pub fn rows(&self) -> u64 {
        let unsliced = || self.plan.as_ref().map_or(0, |plan| plan.aggregate.rows);
        self.slices.as_ref().map_or_else(unsliced, |slices| slices.rows)
    }

    /// Returns the number of values seen in the widest argument, which bounds the work of computing
    /// the result.
    pub fn cells(&self) -> usize {
        let Some(plan) = &self.plan else { return 0 };
        (self.rows() as usize).saturating_mul(plan.widths.widest())
    }

    /// Returns the classes declared or seen so far.
    pub fn classes(&self) -> &Classes {
        self.plan.as_ref().map_or(&self.declared, |plan| &plan.classes)
    }

    /// Forgets all rows.
    pub fn reset(&mut self) {
        self.plan = None;
        self.slices = None;
        self.settled = None;
        self.alternative = None;
    }

    /// Returns the columns that the rows are sliced by, if any.
    pub fn fields(&self) -> &[Field] {
        self.slices.as_ref().map_or(&[], |slices| &slices.fields)
    }

    /// Creates an empty plan for batches of these widths.
    pub(super) fn new_plan(&self, widths: Widths) -> Result<Plan> {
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

    /// Adds a batch and slices its rows. `by` has a column of labels for each of `fields`.
    pub fn update_by(&mut self, batch: &Batch, fields: &[Field], by: &[Column]) -> Result<()> {
        assert_eq!(fields.len(), by.len());
        let widths = batch.widths()?;
        if batch.rows() == 0 {
            return Ok(());
        }
        if let Some(plan) = &self.plan {
            if plan.widths != widths && !plan.matches(&self.new_plan(widths)?) {
                return Err(Error::Input(mismatch(&plan.widths, &widths, "this batch")));
            }
            if self.slices.is_some() == by.is_empty() {
                return Err(Error::Input(
                    "either all batches of a stream have by=, or none; pass by= with every batch"
                        .into(),
                ));
            }
        } else {
            let plan = self.new_plan(widths)?;
            refuse_unused(&self.measures, &plan, batch)?;
            self.plan = Some(plan);
            self.slices = (!by.is_empty()).then(Box::default);
        }
        let added = self
            .require_memory_for(batch)
            .and_then(|()| self.atomically(batch.cells(), |this| this.add(batch, fields, by)));
        if self.rows() == 0 {
            self.reset();
        } else if added.is_ok() {
            self.alternative = None;
        }
        added
    }

    fn add(&mut self, batch: &Batch, fields: &[Field], by: &[Column]) -> Result<()> {
        let reserved = self.bytes_of_new_resamples(batch);
        let resamples = self.resamples;
        let Self { measures, plan: Some(plan), slices, .. } = self else {
            return Ok(());
        };
        let flush = |plan: &Plan, aggregate: &mut Aggregate| {
            if let Some(resamples) = resamples {
                resamples.flush(&plan.classes, &plan.unresampled, aggregate);
            }
        };
        if let Some(slices) = slices {
            return slices.update(
                plan,
                measures,
                batch,
                SliceBy { fields, columns: by },
                reserved,
                flush,
            );
        }
        memory::require(reserved)?;
        plan.update(measures, batch)?;
        if let Some(resamples) = resamples {
            resamples.flush(&plan.classes, &plan.unresampled, &mut plan.aggregate);
        }
        Ok(())
    }

    /// Applies a change that touches about `values` values, completely or not at all.
    ///
    /// Most changes are quick and cannot be interrupted. A slow one can be, so the accumulator is
    /// copied first and restored on failure.
    fn atomically(
        &mut self,
        values: usize,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        const LONG: usize = 1 << 26;
        const DRAWS_WORTH_COPYING_AN_AGGREGATE: usize = 4000;
        let draws = values.saturating_mul(self.resamples());
        let is_long = draws >= LONG
            && !self.keeps_rows_for_resamples()
            && draws / DRAWS_WORTH_COPYING_AN_AGGREGATE >= self.aggregate_count();
        // Copying an empty accumulator costs nothing.
        let is_long = is_long || (self.rows() == 0 && values >= 1 << 20);
        let before = is_long.then(|| self.try_clone()).transpose()?;
        let changed = interrupt::catch(|| interrupt::allow(is_long, || change(self)));
        if let (Err(_), Some(before)) = (&changed, before) {
            *self = before;
        }
        changed
    }

    /// Returns a copy, or an error if there is not enough memory for one.
    pub fn try_clone(&self) -> Result<Self> {
        memory::require(self.bytes()).map(|()| self.clone())
    }

    /// Merges the rows of `other`, without regard to either accumulator's alternative.
    pub(super) fn merge_rows(&mut self, other: Self) -> Result<()> {
        memory::require(other.bytes())?;
        self.atomically(other.buffered_rows(), |this| this.absorb(other))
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
            self.plan = Some(theirs);
            self.slices = other.slices;
            self.settled = other.settled;
            return Ok(());
        };
        if !plan.matches(&theirs) {
            return Err(Error::Merge(mismatch(&plan.widths, &theirs.widths, "the other")));
        }
        let (classes, recodes) = plan.joined(&self.measures, [&theirs.classes])?;
        match (&mut self.slices, other.slices) {
            (None, None) => plan.aggregate.merge(theirs.aggregate, recodes[0].as_deref()),
            (Some(slices), Some(other)) => {
                slices.fields = slices.fields_with(&other.fields).map_err(Error::Merge)?;
                slices.merge(*other, recodes[0].as_deref(), &plan.aggregate);
            }
            _ => {
                return Err(Error::Merge(
                    "only one of them has slices; pass by= to both or to neither".into(),
                ));
            }
        }
        plan.classes = classes;
        plan.weighted |= theirs.weighted;
        if let Some(resamples) = self.resamples {
            let slices = self.slices.iter_mut().flat_map(|slices| &mut slices.aggregates);
            slices
                .chain([&mut plan.aggregate])
                .for_each(|aggregate| resamples.flush(&plan.classes, &plan.unresampled, aggregate));
        }
        Ok(())
    }

    /// Returns the aggregate of all rows, merging the slices if there are any.
    pub(crate) fn all_rows<'a>(&self, plan: &'a Plan) -> Cow<'a, Aggregate> {
        match &self.slices {
            Some(slices) => Cow::Owned(slices.merged(&plan.aggregate)),
            None => Cow::Borrowed(&plan.aggregate),
        }
    }

    /// Returns the result of each measure over the rows so far.
    pub fn result(&self) -> Result<Vec<MetricResult>> {
        let undefined = |measure: &Measure| MetricResult {
            value: if measure.by_row { Vec::new().into() } else { f64::NAN.into() },
            undefined: (!measure.by_row).then(|| "there are no rows".into()),
            error_bound: measure.number("max_error").map(|_| f64::NAN),
            skipped: None,
        };
        match &self.plan {
            Some(plan) => {
                self.require_memory_to_read(plan, false)?;
                plan.read(&planned_measures(&self.measures, &plan.assigned), &self.all_rows(plan))
            }
            None => Ok(self.measures.iter().map(undefined).collect()),
        }
    }

    /// Returns the results, and the spread of each measure that has a closed form and is defined.
    /// The list of spreads is empty unless the accumulator uses closed forms.
    pub fn result_with_spreads(&self) -> Result<(Vec<MetricResult>, Vec<Option<Spread>>)> {
        let Some(plan) = self.plan.as_ref().filter(|plan| !plan.closed_forms.is_empty()) else {
            return Ok((self.result()?, Vec::new()));
        };
        self.require_memory_to_read(plan, false)?;
        plan.read_spreads(&planned_measures(&self.measures, &plan.assigned), &self.all_rows(plan))
    }

    /// Returns the indices of the states that `curve` reads, if other measures already keep them.
    fn states_of(&self, plan: &Plan, curve: &Measure) -> Option<Vec<usize>> {
        let wanted = Plan::new(std::slice::from_ref(curve), &self.declared, plan.widths).ok()?;
        // Equal keys do not mean equal content: a confusion state keeps its cells only on request.
        let reads_only_margins = wanted.aggregate.states.iter().all(|state| {
            (&**state as &dyn Any).downcast_ref::<Confusion>().is_some_and(|own| !own.keeps_cells())
        });
        if curve.metric().reducer.is_none() && !reads_only_margins {
            return None;
        }
        wanted.check_classes(std::slice::from_ref(curve), &plan.classes).ok()?;
        wanted.keys.iter().map(|key| plan.keys.iter().position(|own| own == key)).collect()
    }

    /// Computes a curve, or a measure of each class's counts, from the states that the other
    /// measures keep. Returns `None` if they keep none that suits it.
    pub fn curve(&self, curve: &Measure) -> Result<Option<MetricResult>> {
        let Some(plan) = &self.plan else { return Ok(None) };
        let Some(own) = self.states_of(plan, curve) else { return Ok(None) };
        self.require_memory_to_read(plan, true)?;
        let planned = PlannedMeasure { measure: curve, state_indices: &own };
        Ok(plan.read(&[planned], &self.all_rows(plan))?.pop())
    }

    /// Returns whether some query has rows in two slices, so that their values are not independent.
    /// A stream without intervals keeps no queries, and returns `false`.
    pub fn slices_share_a_query(&self) -> bool {
        self.slices.as_ref().is_some_and(|slices| slices.share_a_query())
    }

    /// Returns the results of each slice: those of `curve` if it is given, or else of the measures.
    pub fn slices(&self, curve: Option<&Measure>) -> Result<Vec<Slice<'_>>> {
        let (Some(plan), Some(slices)) = (&self.plan, &self.slices) else { return Ok(Vec::new()) };
        self.require_memory_to_read(plan, curve.is_some())?;
        let own = curve.and_then(|curve| self.states_of(plan, curve));
        let planned = match (curve, &own) {
            (Some(curve), Some(own)) => vec![PlannedMeasure { measure: curve, state_indices: own }],
            (Some(_), None) => Vec::new(),
            (None, _) => planned_measures(&self.measures, &plan.assigned),
        };
        let read = |at: usize| {
            let aggregate = &slices.aggregates[at];
            let (results, spreads) = if curve.is_none() && !plan.closed_forms.is_empty() {
                plan.read_spreads(&planned, aggregate)?
            } else {
                (plan.read(&planned, aggregate)?, Vec::new())
            };
            Ok(Slice { key: &slices.keys[at], rows: aggregate.rows, results, spreads })
        };
        let count = slices.aggregates.len();
        let per_job = (count * 4096 / self.cells().max(1)).clamp(1, 4096);
        let job = |job: usize| {
            (job * per_job..count.min((job + 1) * per_job)).map(read).collect::<Vec<_>>()
        };
        parallel::map(count.div_ceil(per_job), job).into_iter().flatten().collect()
    }
}

/// Returns the message for predictions whose form differs from that of the earlier rows.
fn mismatch(first: &Widths, later: &Widths, name: &str) -> String {
    format!(
        "{name} has {}, but the rows so far had {}; a stream keeps to one form of prediction \
         and one layout=",
        later.describe(),
        first.describe()
    )
}
