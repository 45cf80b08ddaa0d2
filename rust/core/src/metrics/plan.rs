//! The states that some measures need for batches of one layout, and the rows they have seen.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::input::{Batch, Kind, Layout, Reader, Wants};
use super::measure::Measure;
use super::reading::{Outcome, Reading, Value};
use super::states::{Request, Slot};
use crate::data::Classes;
use crate::numeric::Sum;
use crate::{Error, Result, parallel};

/// A large batch is cut into chunks by its size alone, so the thread count cannot change a bit.
const MIN_CHUNK_BLOCKS: usize = 64;
const MAX_CHUNKS: usize = 128;

#[derive(Clone)]
pub(super) struct Plan {
    pub layout: Layout,
    pub classes: Classes,
    pub slots: Vec<Slot>,
    /// The rows of positive weight.
    pub rows: u64,
    pub weight: Sum,
    pub weighted: bool,
    wants: Wants,
    /// The slots of the first measure, then those of the second, and so on.
    assigned: Vec<usize>,
    /// The first measure that needs a positive class.
    binary: Option<usize>,
}

impl Plan {
    pub fn new(measures: &[Measure], declared: &Classes, layout: Layout) -> Result<Self> {
        let mut plan = Self {
            layout,
            classes: declared.clone(),
            slots: Vec::new(),
            rows: 0,
            weight: Sum::default(),
            weighted: false,
            wants: Wants::default(),
            assigned: Vec::new(),
            binary: None,
        };
        for (at, measure) in measures.iter().enumerate() {
            for source in measure.metric().reads {
                let slot = source(&Request { measure, layout: &layout })?;
                plan.wants = plan.wants | slot.wants;
                plan.binary = plan.binary.or(slot.binary.then_some(at));
                let twin = plan.slots.iter().position(|other| other.key == slot.key);
                plan.assigned.push(twin.unwrap_or(plan.slots.len()));
                match twin {
                    Some(twin) => plan.slots[twin].state.share(slot.state.as_ref()),
                    None => plan.slots.push(slot),
                }
            }
        }
        let mut read = [Kind::Prob, Kind::Logits, Kind::Score];
        // A matrix settles the classes before a single column can leave one of them open.
        read.sort_by_key(|&kind| std::cmp::Reverse(layout.width(kind)));
        for kind in read {
            if plan.wants.has(Wants::TRUTH_CLASSES) && plan.wants.has(Wants::values(kind)) {
                plan.classes = plan.classes.fitted_to(kind.name(), layout.width(kind))?;
            }
        }
        plan.check_classes(measures)?;
        Ok(plan)
    }

    /// Whether both keep the same states, so that their rows may be mixed.
    pub fn matches(&self, other: &Self) -> bool {
        self.slots.iter().map(|slot| &slot.key).eq(other.slots.iter().map(|slot| &slot.key))
    }

    pub fn check_classes(&self, measures: &[Measure]) -> Result<()> {
        self.binary.map_or(Ok(()), |at| self.classes.require_positive(measures[at].id()).map(drop))
    }

    fn empty(&self) -> Self {
        let blank =
            |slot: &Slot| Slot { key: slot.key.clone(), state: slot.state.empty(), ..*slot };
        Self {
            classes: self.classes.clone(),
            slots: self.slots.iter().map(blank).collect(),
            rows: 0,
            weight: Sum::default(),
            assigned: Vec::new(),
            ..*self
        }
    }

    /// Adds a batch whole, or not at all.
    pub fn update(&mut self, measures: &[Measure], batch: &Batch) -> Result<()> {
        let mark = self.classes.mark();
        let block_rows = Reader::block_rows(&self.layout, self.wants);
        let result = if batch.rows() <= block_rows {
            // A block is validated before any state sees it, so one block needs no staging.
            self.add(measures, batch, 0..batch.rows())
        } else {
            self.add_in_chunks(measures, batch, block_rows)
        };
        match result {
            Ok(()) => self.weighted |= batch.weights.is_some(),
            Err(_) => self.classes.restore(mark),
        }
        result
    }

    fn add(&mut self, measures: &[Measure], batch: &Batch, rows: Range<usize>) -> Result<()> {
        let block_rows = Reader::block_rows(&self.layout, self.wants);
        Reader::with(batch, |reader| {
            for start in rows.clone().step_by(block_rows) {
                let (range, mark) = (start..rows.end.min(start + block_rows), self.classes.mark());
                reader.read(
                    batch,
                    range,
                    self.wants,
                    &mut self.classes,
                    |block, classes, scratch| {
                        if let Some(at) = self.binary.filter(|_| classes.mark() != mark) {
                            classes.require_positive(measures[at].id())?;
                        }
                        self.slots.iter_mut().for_each(|slot| slot.state.update(block, scratch));
                        self.rows += block.rows as u64;
                        self.weight.add(block.total_weight);
                        Ok(())
                    },
                )?;
            }
            Ok(())
        })
    }

    /// A new plan of these rows alone.
    fn stage(&self, measures: &[Measure], batch: &Batch, rows: Range<usize>) -> Result<Self> {
        let all_finite =
            |plan: &Self| plan.slots.iter().find_map(|slot| slot.state.saw_only_finite());
        // A finite sum of errors proves its inputs finite, which spares a pass over each of them.
        if all_finite(self).is_some() {
            let mut part = Self { wants: self.wants | Wants::UNCHECKED_VALUES, ..self.empty() };
            if part.add(measures, batch, rows.clone()).is_ok() && all_finite(&part) == Some(true) {
                return Ok(part);
            }
        }
        let mut part = self.empty();
        part.add(measures, batch, rows).map(|()| part)
    }

    fn add_in_chunks(
        &mut self,
        measures: &[Measure],
        batch: &Batch,
        block_rows: usize,
    ) -> Result<()> {
        let rows = batch.rows();
        let blocks = rows.div_ceil(block_rows);
        let chunk_rows =
            block_rows * blocks.div_ceil((blocks / MIN_CHUNK_BLOCKS).clamp(1, MAX_CHUNKS));
        let failed = AtomicBool::new(false);
        let parts = parallel::map(rows.div_ceil(chunk_rows), |chunk| {
            let range = chunk * chunk_rows..rows.min((chunk + 1) * chunk_rows);
            let part =
                (!failed.load(Ordering::Relaxed)).then(|| self.stage(measures, batch, range))?;
            failed.fetch_or(part.is_err(), Ordering::Relaxed);
            part.ok()
        });
        let mark = self.classes.mark();
        if let Some(parts) = parts.into_iter().collect::<Option<Vec<_>>>()
            && self.merge(measures, parts).is_ok()
        {
            return Ok(());
        }
        // A chunk cannot know what those before it held, so the first fault is found in order.
        self.classes.restore(mark);
        self.empty().add(measures, batch, 0..rows)?;
        Err(Error::Input("the arrays changed while they were being read".into()))
    }

    /// Adds the rows of matching plans. On failure only the classes have changed.
    pub fn merge(&mut self, measures: &[Measure], others: Vec<Self>) -> Result<()> {
        let recodes = others.iter().map(|other| self.classes.absorb(&other.classes));
        let recodes = recodes.collect::<Result<Vec<_>>>()?;
        self.check_classes(measures)?;
        for (other, recode) in others.into_iter().zip(recodes) {
            for (mine, theirs) in self.slots.iter_mut().zip(other.slots) {
                mine.state.merge(theirs.state, recode.as_deref());
            }
            self.rows = self.rows.saturating_add(other.rows);
            self.weight.merge(other.weight);
            self.weighted |= other.weighted;
        }
        Ok(())
    }

    /// The outcome of each measure. There must be rows.
    pub fn read(&self, measures: &[Measure]) -> Result<Vec<Outcome>> {
        let mut unassigned = &self.assigned[..];
        let mut readings: Vec<Reading> = measures
            .iter()
            .map(|measure| Reading {
                measure,
                classes: &self.classes,
                weight: self.weight.value(),
                weighted: self.weighted,
                slots: &self.slots,
                own: unassigned.split_off(..measure.metric().reads.len()).unwrap_or_default(),
                swept: Vec::new(),
                undefined: OnceCell::new(),
            })
            .collect();
        for (at, slot) in self.slots.iter().enumerate() {
            let fold =
                |reading: &Reading| reading.measure.metric().fold.filter(|_| reading.own[0] == at);
            let folds: Vec<_> =
                readings.iter().filter_map(|r| Some((fold(r)?, r.measure))).collect();
            if !folds.is_empty() {
                for ranking in slot.state.sweep(&folds) {
                    let readers = readings.iter_mut().filter(|reading| fold(reading).is_some());
                    readers.zip(ranking).for_each(|(reading, swept)| reading.swept.push(swept));
                }
            }
        }
        let conclude = |reading: Reading| {
            let mut value = (reading.measure.metric().formula)(&reading)?;
            let asked_for_nan = reading.measure.number("zero_division").is_some_and(f64::is_nan);
            if !reading.weight.is_finite() {
                value = reading.undefined("the weights sum to more than float64 holds").into();
            } else if matches!(value, Value::Scalar(value) if value.is_nan() && !asked_for_nan) {
                reading.undefined("the values are too large for float64");
            }
            Ok(Outcome { value, undefined: reading.undefined.into_inner() })
        };
        readings.into_iter().map(conclude).collect()
    }
}
