//! The states that some measures need for batches of one layout, and the rows they have seen.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::input::{Batch, Kind, Layout, NO_FLOOR, Needs, Reader, Wants};
use super::measure::Measure;
use super::states::{Request, Slot};
use crate::data::{Classes, Label};
use crate::numeric::Sum;
use crate::{Error, Result, parallel};

/// A large batch is cut into chunks by its size alone, so the thread count cannot change a bit.
const MIN_CHUNK_BLOCKS: usize = 6;
const MIN_CHUNK_CELLS: usize = 12_000;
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
    needs: Needs,
    /// The slots of the first measure, then those of the second, and so on.
    pub assigned: Vec<usize>,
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
            needs: Needs {
                wants: Wants::default(),
                floors: [NO_FLOOR; 2],
                ignored: measures.first().and_then(ignored).cloned(),
            },
            assigned: Vec::new(),
            binary: None,
        };
        for (at, measure) in measures.iter().enumerate() {
            for source in measure.reads() {
                let slot = source(&Request { measure, layout: &layout })?;
                plan.needs.wants = plan.needs.wants | slot.wants;
                plan.needs.floors =
                    [0, 1].map(|side| plan.needs.floors[side].max(slot.floors[side]));
                plan.binary = plan.binary.or(slot.binary.then_some(at));
                let twin = plan.slots.iter().position(|other| other.key == slot.key);
                plan.assigned.push(twin.unwrap_or(plan.slots.len()));
                match twin {
                    Some(twin) => plan.slots[twin].state.share(slot.state.as_ref()),
                    None => plan.slots.push(slot),
                }
            }
        }
        if plan.needs.ignored.is_some() && layout.truth > 1 {
            return Err(Error::Input(
                "ignore= needs a truth of one label in each row or cell".into(),
            ));
        }
        let labels = plan.classes.len();
        if plan.needs.wants.has(Wants::TRUTH_FLAGS) && labels != 0 && labels != layout.truth {
            return Err(Error::Classes(format!(
                "the truth has {} columns but classes names {labels}",
                layout.truth
            )));
        }
        let mut read = [Kind::Prob, Kind::Logits, Kind::Score];
        // A matrix settles the classes before a single column can leave one of them open.
        read.sort_by_key(|&kind| std::cmp::Reverse(layout.width(kind)));
        for kind in read {
            if plan.needs.wants.has(Wants::TRUTH_CLASSES)
                && plan.needs.wants.has(Wants::values(kind))
            {
                plan.classes = plan.classes.fitted_to(kind.name(), layout.width(kind))?;
            }
        }
        plan.check_classes(measures)?;
        Ok(plan)
    }

    /// Whether both keep the same states, so that their rows may be mixed.
    pub fn matches(&self, other: &Self) -> bool {
        self.layout.truth == other.layout.truth
            && self.slots.iter().map(|slot| &slot.key).eq(other.slots.iter().map(|slot| &slot.key))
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
            needs: self.needs.clone(),
            ..*self
        }
    }

    /// Adds a batch whole, or not at all.
    pub fn update(&mut self, measures: &[Measure], batch: &Batch) -> Result<()> {
        let mark = self.classes.mark();
        let block_rows = Reader::block_rows(&self.layout, self.needs.wants);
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
        let block_rows = Reader::block_rows(&self.layout, self.needs.wants);
        Reader::with(batch, &self.needs, |reader| {
            for start in rows.clone().step_by(block_rows) {
                let (range, mark) = (start..rows.end.min(start + block_rows), self.classes.mark());
                reader.read(
                    batch,
                    range,
                    &self.needs,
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
        let with_response = self.needs.wants.has(Wants::values(Kind::Response));
        let all_finite = |plan: &Self| {
            plan.slots.iter().find_map(|slot| slot.state.saw_only_finite(with_response))
        };
        // A finite sum of errors proves its inputs finite, which spares a pass over each of them.
        if all_finite(self).is_some() {
            let mut part = self.empty();
            part.needs.wants = part.needs.wants | Wants::UNCHECKED_VALUES;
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
        let chunks =
            (blocks / MIN_CHUNK_BLOCKS).min(batch.cells() / MIN_CHUNK_CELLS).clamp(1, MAX_CHUNKS);
        // A power of two divides evenly among the usual numbers of threads.
        let chunk_rows = block_rows * blocks.div_ceil(1 << chunks.ilog2());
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
}

/// The label that a measure treats as absent.
pub(super) fn ignored(measure: &Measure) -> Option<&Label> {
    measure.labels("ignore")?.first()
}
