//! The states that some measures need for batches of some widths, and the rows they have seen.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::declaration::Inputs;
use super::input::{Batch, Kind, NO_FLOOR, Needs, Reader, Wants, Widths};
use super::measure::Measure;
use super::states::{Key, Request};
use super::table::Table;
use super::tally::Tally;
use crate::data::Classes;
use crate::stats::Form;
use crate::{Error, Result, interrupt, memory, parallel};

/// A large batch is cut into chunks by its size alone, so the thread count cannot change a bit.
const MIN_CHUNK_BLOCKS: usize = 6;
const MIN_CHUNK_CELLS: usize = 12_000;
const MAX_CHUNKS: usize = 128;

/// For each class of a part, its number in the whole, unless these are the same.
pub(crate) type Recode = Option<Vec<u32>>;

#[derive(Clone)]
pub(crate) struct Plan {
    pub widths: Widths,
    pub classes: Classes,
    /// Those of the states of `tally`.
    pub keys: Vec<Key>,
    /// The rows, unless they are in slices.
    pub tally: Tally,
    pub weighted: bool,
    /// What its states keep of an unweighted row.
    pub row_bytes: usize,
    /// The memory that was last found to be available.
    pub room: usize,
    needs: Needs,
    /// The states of the first measure, then those of the second, and so on.
    pub assigned: Vec<usize>,
    /// In a stream that uses them: each measure's closed form, and the state that this adds.
    pub closed_forms: Vec<Option<(Form, Option<usize>)>>,
    /// The states that only closed forms need intervals of, and which resamples therefore skip.
    pub unresampled: Vec<usize>,
    /// The first measure that needs a positive class.
    binary: Option<usize>,
}

impl Plan {
    pub fn new(measures: &[Measure], declared: &Classes, widths: Widths) -> Result<Self> {
        let widest = widths.predictions.into_iter().flatten().fold(widths.truth, usize::max);
        memory::require(widest * 256 * measures.len())?;
        let mut plan = Self {
            widths,
            classes: declared.clone(),
            keys: Vec::new(),
            tally: Tally::default(),
            weighted: false,
            row_bytes: 0,
            room: 0,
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
                    plan.tally.states[twin].share(slot.state.as_ref());
                } else {
                    plan.row_bytes += slot.row_bytes;
                    plan.keys.push(slot.key);
                    plan.tally.states.push(slot.state);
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
        // A matrix settles the classes before a single column can leave one of them open.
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

    /// Whether some state reads each column of the truth as a label.
    pub fn is_multilabel(&self) -> bool {
        self.needs.wants.has(Wants::TRUTH_FLAGS | Wants::TRUTH_SHARES)
    }

    /// Keeps the rows beside the states, with their queries, by which they are resampled.
    pub fn keep_rows(&mut self) {
        if self.widths.query.is_some() {
            self.needs.wants = self.needs.wants | Wants::QUERIES;
        }
        self.tally.table = Some(self.table());
    }

    /// An empty table for the rows of its batches.
    pub fn table(&self) -> Box<Table> {
        Box::new(Table::new(&self.widths, self.needs.wants))
    }

    /// Whether both keep the same states, so that their rows may be mixed.
    pub fn matches(&self, other: &Self) -> bool {
        let same_units = self.tally.table.is_none() || self.widths.query == other.widths.query;
        (self.widths.truth, self.widths.shares) == (other.widths.truth, other.widths.shares)
            && self.keys == other.keys
            && same_units
    }

    pub fn check_classes(&self, measures: &[Measure], classes: &Classes) -> Result<()> {
        self.binary.map_or(Ok(()), |at| classes.require_positive(measures[at].id()).map(drop))
    }

    /// Adds a batch whole, or not at all.
    pub fn update(&mut self, measures: &[Measure], batch: &Batch) -> Result<()> {
        if batch.rows() <= Reader::block_rows(&self.widths, self.needs.wants) {
            // A block is validated before any state sees it, so one block needs no staging.
            let (mark, binary) = (self.classes.mark(), self.binary.map(|at| &measures[at]));
            let into = (&mut self.classes, &mut self.tally);
            fill(into, batch, 0..batch.rows(), &self.widths, &self.needs, binary)
                .inspect_err(|_| self.classes.restore(mark))?;
            self.weighted |= batch.weights.is_some();
        } else {
            for (part, recode) in self.stage(measures, batch, None, |part| part)? {
                interrupt::check();
                self.tally.merge(part, recode.as_deref());
            }
        }
        Ok(())
    }

    /// Reads each chunk of a batch into a tally like `model`, or else like its own, and hands that
    /// to `finish`. Only if all succeed do the batch's labels join the classes.
    pub fn stage<T: Send>(
        &mut self,
        measures: &[Measure],
        batch: &Batch,
        model: Option<&Tally>,
        finish: impl Fn(Tally) -> T + Sync,
    ) -> Result<Vec<(T, Recode)>> {
        let (rows, model) = (batch.rows(), model.unwrap_or(&self.tally));
        let block_rows = Reader::block_rows(&self.widths, self.needs.wants);
        let blocks = rows.div_ceil(block_rows);
        let chunks =
            (blocks / MIN_CHUNK_BLOCKS).min(batch.cells() / MIN_CHUNK_CELLS).clamp(1, MAX_CHUNKS);
        // A power of two divides evenly among the usual numbers of threads.
        let chunk_rows = block_rows * blocks.div_ceil(1 << chunks.ilog2());
        if !model.states.is_empty() {
            memory::require(rows.div_ceil(chunk_rows) * self.tally_bytes())?;
        }
        let failed = AtomicBool::new(false);
        let read = |chunk: usize| {
            let range = chunk * chunk_rows..rows.min((chunk + 1) * chunk_rows);
            let part = (!failed.load(Ordering::Relaxed))
                .then(|| self.part(measures, batch, range, model))?;
            failed.fetch_or(part.is_err(), Ordering::Relaxed);
            part.ok().map(|(classes, tally)| (finish(tally), classes))
        };
        let parts = interrupt::allow(true, || parallel::map(rows.div_ceil(chunk_rows), read));
        if let Some(parts) = parts.into_iter().collect::<Option<Vec<_>>>()
            && let Ok((classes, recodes)) = self.joined(measures, parts.iter().map(|part| &part.1))
        {
            (self.classes, self.weighted) = (classes, self.weighted || batch.weights.is_some());
            return Ok(parts.into_iter().map(|part| part.0).zip(recodes).collect());
        }
        // A chunk cannot know what those before it held, so the first fault is found in order.
        self.part(measures, batch, 0..rows, &Tally::default())?;
        Err(Error::Input("the arrays changed while they were being read".into()))
    }

    /// These rows alone, in a tally like `model`, and the classes with theirs added.
    fn part(
        &self,
        measures: &[Measure],
        batch: &Batch,
        rows: Range<usize>,
        model: &Tally,
    ) -> Result<(Classes, Tally)> {
        let read = |needs: &Needs| {
            let (mut classes, mut tally) = (self.classes.clone(), model.empty());
            let binary = self.binary.map(|at| &measures[at]);
            fill((&mut classes, &mut tally), batch, rows.clone(), &self.widths, needs, binary)?;
            Ok((classes, tally))
        };
        let with_response = self.needs.wants.has(Wants::values(Kind::Response));
        let all_finite = |tally: &Tally| {
            tally.states.iter().find_map(|state| state.saw_only_finite(with_response))
        };
        // A finite sum of errors proves its inputs finite, which spares a pass over each of them.
        if all_finite(model).is_some()
            && let wants = self.needs.wants | Wants::UNCHECKED_VALUES
            && let Ok(part) = read(&Needs { wants, ..self.needs.clone() })
            && all_finite(&part.1) == Some(true)
        {
            return Ok(part);
        }
        read(&self.needs)
    }

    /// Its classes with those of `others` added, and how the classes of each are numbered there.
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

/// Adds some rows of a batch. `binary` is a measure that needs a positive class.
fn fill(
    (classes, tally): (&mut Classes, &mut Tally),
    batch: &Batch,
    rows: Range<usize>,
    widths: &Widths,
    needs: &Needs,
    binary: Option<&Measure>,
) -> Result<()> {
    let block_rows = Reader::block_rows(widths, needs.wants);
    Reader::with(batch, needs, |reader| {
        for start in rows.clone().step_by(block_rows) {
            let (range, mark) = (start..rows.end.min(start + block_rows), classes.mark());
            reader.read(batch, range, needs, classes, |block, classes, scratch| {
                if let Some(measure) = binary.filter(|_| classes.mark() != mark) {
                    classes.require_positive(measure.id())?;
                }
                tally.update(block, scratch);
                Ok(())
            })?;
        }
        Ok(())
    })
}
