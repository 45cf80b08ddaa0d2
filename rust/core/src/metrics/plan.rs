//! The plan: which states a set of measures needs, and how a batch is added to them.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::aggregate::Aggregate;
use super::declaration::Inputs;
use super::input::{Batch, Kind, NO_FLOOR, Needs, Reader, Wants, Widths};
use super::measure::Measure;
use super::states::{Key, Request};
use super::table::Table;
use crate::data::Classes;
use crate::stats::Form;
use crate::{Error, Result, interrupt, memory, parallel};

/// A large batch is cut into chunks by its size alone, so no result depends on the thread count.
const MIN_CHUNK_BLOCKS: usize = 6;
const MIN_CHUNK_CELLS: usize = 12_000;
const MAX_CHUNKS: usize = 128;

/// Maps the class numbers of one set of rows to those of another. `None` if they already agree.
pub(crate) type Recode = Option<Vec<u32>>;

/// The states that a set of measures needs for batches of given widths.
#[derive(Clone)]
pub(crate) struct Plan {
    pub widths: Widths,
    pub classes: Classes,
    /// The key of each state in `aggregate`.
    pub keys: Vec<Key>,
    /// The states of all rows. It stays empty if the rows are sliced.
    pub aggregate: Aggregate,
    /// Whether any batch came with weights.
    pub weighted: bool,
    /// The number of bytes that the states keep for each unweighted row.
    pub row_bytes: usize,
    /// The amount of memory that the last check found to be available.
    pub available_bytes: usize,
    needs: Needs,
    /// The indices of the first measure's states, then those of the second, and so on.
    pub assigned: Vec<usize>,
    /// For each measure, its closed form and the index of the extra state that the form needs.
    /// Empty unless the stream uses closed forms.
    pub closed_forms: Vec<Option<(Form, Option<usize>)>>,
    /// The states that resamples skip, because every measure that reads them has a closed form.
    pub unresampled: Vec<usize>,
    /// The index of the first measure that needs a positive class.
    binary: Option<usize>,
}

impl Plan {
    pub fn new(measures: &[Measure], declared: &Classes, widths: Widths) -> Result<Self> {
        memory::require(widths.widest() * 256 * measures.len())?;
        let mut plan = Self {
            widths,
            classes: declared.clone(),
            keys: Vec::new(),
            aggregate: Aggregate::default(),
            weighted: false,
            row_bytes: 0,
            available_bytes: 0,
            needs: Needs {
                wants: Wants::default(),
                floors: [NO_FLOOR; 2],
                ignored: measures.first().and_then(Measure::ignored).cloned(),
                needs_whole_rows: None,
            },
            assigned: Vec::new(),
            closed_forms: Vec::new(),
            unresampled: Vec::new(),
            binary: None,
        };
        for (at, measure) in measures.iter().enumerate() {
            let metric = measure.metric();
            if widths.shares.is_some()
                && !metric.takes_soft_labels
                && !matches!(metric.inputs, Inputs::Labels | Inputs::Scores)
            {
                let problem = "takes no soft labels; pass the class with the largest share";
                return Err(Request { measure, widths: &widths }.refuse(problem));
            }
            for source in measure.reads() {
                let slot = source(&Request { measure, widths: &widths })?;
                plan.needs.wants = plan.needs.wants | slot.wants;
                plan.needs.floors =
                    [0, 1].map(|side| plan.needs.floors[side].max(slot.floors[side]));
                plan.binary = plan.binary.or(slot.binary.then_some(at));
                if plan.needs.ignored.is_some() && !slot.masks_cells {
                    plan.needs.needs_whole_rows.get_or_insert_with(|| measure.id().into());
                }
                let twin = plan.keys.iter().position(|key| *key == slot.key);
                plan.assigned.push(twin.unwrap_or(plan.keys.len()));
                if let Some(twin) = twin {
                    plan.aggregate.states[twin].share(slot.state.as_ref());
                } else {
                    plan.row_bytes += slot.row_bytes;
                    plan.keys.push(slot.key);
                    plan.aggregate.states.push(slot.state);
                }
            }
        }
        let labels = plan.classes.len();
        if plan.is_multilabel() && labels != 0 && labels != widths.truth {
            return Err(Error::Classes(format!(
                "the truth has {} columns but classes names {labels}",
                widths.truth
            )));
        }
        let mut read = [Kind::Prob, Kind::Logits, Kind::Score];
        // The widest goes first: a matrix fixes all classes, while one column leaves the negative
        // unnamed.
        read.sort_by_key(|&kind| std::cmp::Reverse(widths.width(kind)));
        for kind in read {
            if plan.needs.wants.has(Wants::TRUTH_CLASSES)
                && plan.needs.wants.has(Wants::values(kind))
            {
                plan.classes = plan.classes.fitted_to(kind.name(), widths.width(kind))?;
            }
        }
        plan.check_classes(measures, &plan.classes)?;
        Ok(plan)
    }

    pub fn wants(&self) -> Wants {
        self.needs.wants
    }

    /// Returns whether some state reads each column of the truth as a label.
    pub fn is_multilabel(&self) -> bool {
        self.needs.wants.has(Wants::TRUTH_FLAGS | Wants::TRUTH_SHARES)
    }

    /// Keeps the rows in a table for resampling, with their queries, which are resampled whole.
    pub fn keep_rows(&mut self) {
        if self.widths.query.is_some() {
            self.needs.wants = self.needs.wants | Wants::QUERIES;
        }
        self.aggregate.table = Some(self.table());
    }

    /// Creates an empty table for the rows of this plan's batches.
    pub fn table(&self) -> Box<Table> {
        Box::new(Table::new(&self.widths, self.needs.wants))
    }

    /// Returns whether both plans keep the same states, so that their rows can be merged.
    pub fn matches(&self, other: &Self) -> bool {
        let same_units = self.aggregate.table.is_none() || self.widths.query == other.widths.query;
        (self.widths.truth, self.widths.shares) == (other.widths.truth, other.widths.shares)
            && self.keys == other.keys
            && same_units
    }

    /// Fails if a measure needs a positive class and `classes` do not have a clear one.
    pub fn check_classes(&self, measures: &[Measure], classes: &Classes) -> Result<()> {
        self.binary.map_or(Ok(()), |at| classes.require_positive(measures[at].id()).map(drop))
    }

    /// Adds a batch. On failure nothing changes.
    pub fn update(&mut self, measures: &[Measure], batch: &Batch) -> Result<()> {
        if batch.rows() <= Reader::block_rows(&self.widths, self.needs.wants) {
            // A block is validated before any state sees it, so one block needs no staging.
            let checkpoint = self.classes.checkpoint();
            let binary = self.binary.map(|at| &measures[at]);
            let rows = 0..batch.rows();
            fill(
                &mut self.classes,
                &mut self.aggregate,
                batch,
                rows,
                &self.widths,
                &self.needs,
                binary,
            )
            .inspect_err(|_| self.classes.restore(checkpoint))?;
            self.weighted |= batch.weights.is_some();
        } else {
            for (part, recode) in self.stage(measures, batch, None, |part| part)? {
                interrupt::check();
                self.aggregate.merge(part, recode.as_deref());
            }
        }
        Ok(())
    }

    /// Reads the chunks of a batch in parallel, without changing any state.
    ///
    /// Each chunk is read into an empty copy of `template` (by default the plan's own aggregate),
    /// which is then passed to `finish`. New labels are added to the classes only if every chunk
    /// succeeds.
    pub fn stage<T: Send>(
        &mut self,
        measures: &[Measure],
        batch: &Batch,
        template: Option<&Aggregate>,
        finish: impl Fn(Aggregate) -> T + Sync,
    ) -> Result<Vec<(T, Recode)>> {
        let rows = batch.rows();
        let template = template.unwrap_or(&self.aggregate);
        let block_rows = Reader::block_rows(&self.widths, self.needs.wants);
        let blocks = rows.div_ceil(block_rows);
        let chunks =
            (blocks / MIN_CHUNK_BLOCKS).min(batch.cells() / MIN_CHUNK_CELLS).clamp(1, MAX_CHUNKS);
        // A power of two divides evenly among the usual numbers of threads.
        let chunk_rows = block_rows * blocks.div_ceil(1 << chunks.ilog2());
        if !template.states.is_empty() {
            memory::require(rows.div_ceil(chunk_rows) * self.aggregate_bytes())?;
        }
        let failed = AtomicBool::new(false);
        let read = |chunk: usize| {
            let range = chunk * chunk_rows..rows.min((chunk + 1) * chunk_rows);
            let part = (!failed.load(Ordering::Relaxed))
                .then(|| self.part(measures, batch, range, template))?;
            failed.fetch_or(part.is_err(), Ordering::Relaxed);
            part.ok().map(|(classes, aggregate)| (finish(aggregate), classes))
        };
        let parts = interrupt::allow(true, || parallel::map(rows.div_ceil(chunk_rows), read));
        if let Some(parts) = parts.into_iter().collect::<Option<Vec<_>>>()
            && let Ok((classes, recodes)) = self.joined(measures, parts.iter().map(|part| &part.1))
        {
            self.classes = classes;
            self.weighted |= batch.weights.is_some();
            return Ok(parts.into_iter().map(|part| part.0).zip(recodes).collect());
        }
        // Read again in order: a chunk does not know the labels before it, so its error may not be
        // the first.
        self.part(measures, batch, 0..rows, &Aggregate::default())?;
        Err(Error::Input(
            "the arrays changed while they were being read; pass a copy if another thread writes \
             to them"
                .into(),
        ))
    }

    /// Reads `rows` into an empty copy of `template`. Returns the classes with any new labels, and
    /// that aggregate.
    fn part(
        &self,
        measures: &[Measure],
        batch: &Batch,
        rows: Range<usize>,
        template: &Aggregate,
    ) -> Result<(Classes, Aggregate)> {
        let read = |needs: &Needs| {
            let mut classes = self.classes.clone();
            let mut aggregate = template.empty();
            let binary = self.binary.map(|at| &measures[at]);
            fill(&mut classes, &mut aggregate, batch, rows.clone(), &self.widths, needs, binary)?;
            Ok((classes, aggregate))
        };
        let with_response = self.needs.wants.has(Wants::values(Kind::Response));
        let all_finite = |aggregate: &Aggregate| {
            aggregate.states.iter().find_map(|state| state.saw_only_finite(with_response))
        };
        // A finite sum of errors proves that its inputs are finite, which saves a pass to check
        // them.
        if all_finite(template).is_some()
            && let wants = self.needs.wants | Wants::UNCHECKED_VALUES
            && let Ok(part) = read(&Needs { wants, ..self.needs.clone() })
            && all_finite(&part.1) == Some(true)
        {
            return Ok(part);
        }
        read(&self.needs)
    }

    /// Returns the union of these classes and `others`, and how to renumber each of `others`.
    pub fn joined<'a>(
        &self,
        measures: &[Measure],
        others: impl IntoIterator<Item = &'a Classes>,
    ) -> Result<(Classes, Vec<Recode>)> {
        let mut classes = self.classes.clone();
        let recodes =
            others.into_iter().map(|other| classes.absorb(other)).collect::<Result<_>>()?;
        self.check_classes(measures, &classes)?;
        Ok((classes, recodes))
    }
}

/// Adds some rows of a batch to an aggregate. `binary` is a measure that needs a positive class.
fn fill(
    classes: &mut Classes,
    aggregate: &mut Aggregate,
    batch: &Batch,
    rows: Range<usize>,
    widths: &Widths,
    needs: &Needs,
    binary: Option<&Measure>,
) -> Result<()> {
    let block_rows = Reader::block_rows(widths, needs.wants);
    Reader::with(batch, needs, |reader| {
        for start in rows.clone().step_by(block_rows) {
            let range = start..rows.end.min(start + block_rows);
            let checkpoint = classes.checkpoint();
            reader.read(batch, range, needs, classes, |block, classes, scratch| {
                if let Some(measure) = binary.filter(|_| classes.checkpoint() != checkpoint) {
                    classes.require_positive(measure.id())?;
                }
                aggregate.update(block, scratch);
                Ok(())
            })?;
        }
        Ok(())
    })
}
