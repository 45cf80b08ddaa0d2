//! Upper estimates of the memory that an accumulator holds, and that work on it takes.

use super::accumulator::Accumulator;
use super::declaration::Memory;
use super::input::{Batch, Kind};
use super::plan::Plan;
use crate::stats::WAITING;
use crate::{Result, memory};

/// The points of a curve, as they are collected, joined and returned.
const CURVE_BYTES_PER_ROW: usize = 128;
/// The losses, the order and the counts of a row while it is resampled, for each of its values.
const RESAMPLING_BYTES_PER_VALUE: usize = 96;

impl Plan {
    /// One tally, apart from the rows that it keeps.
    pub(crate) fn tally_bytes(&self) -> usize {
        let mut words = Vec::new();
        self.tally.bare().save(&mut words);
        let per_state = 256 + 48 * self.classes.len();
        8 * words.len() + self.keys.len() * per_state + self.row_bytes * 32
    }

    /// One row in a table, which may have twice the room that it uses.
    pub(crate) fn table_row_bytes(&self) -> usize {
        let widths = Kind::ALL.map(|kind| self.widths.width(kind)).iter().sum::<usize>();
        let query = if self.widths.query.is_some() { 4 } else { 0 };
        16 * (self.widths.truth + self.widths.shares.unwrap_or(0) + widths + query + 1)
    }

    /// What its states keep of one row.
    pub(crate) fn kept_row_bytes(&self, is_weighted: bool) -> usize {
        self.row_bytes * if is_weighted || self.weighted { 2 } else { 1 }
    }
}

impl Accumulator {
    /// How many tallies it has, those of its resamples included.
    pub(crate) fn tally_count(&self) -> usize {
        let tallies = self.slices.iter().flat_map(|slices| &slices.tallies);
        let all = tallies.chain(self.plan.iter().map(|plan| &plan.tally));
        all.map(|tally| 1 + tally.replicates.len()).sum()
    }

    /// The rows that wait to be resampled.
    pub(super) fn waiting_rows(&self) -> usize {
        let tallies = self.slices.iter().flat_map(|slices| &slices.tallies);
        let all = tallies.chain(self.plan.iter().map(|plan| &plan.tally));
        all.filter_map(|tally| tally.table.as_deref()).map(|table| table.len()).sum()
    }

    /// About how many bytes it holds.
    pub fn bytes(&self) -> usize {
        self.plan.as_ref().map_or(0, |plan| {
            (self.rows() as usize)
                .saturating_mul(plan.kept_row_bytes(false))
                .saturating_add(self.waiting_rows() * plan.table_row_bytes())
                .saturating_add(self.tally_count() * plan.tally_bytes())
        })
    }

    /// Refuses a batch after which there would be no room to read the rows that are kept.
    pub(super) fn require_room_for(&mut self, batch: &Batch) -> Result<()> {
        let rows = self.rows() as usize;
        let keeps_table = self.keeps_rows_for_resamples();
        let Some(plan) = &mut self.plan else { return Ok(()) };
        let table = if plan.tally.table.is_some() { 3 * plan.table_row_bytes() } else { 0 };
        let kept = plan.kept_row_bytes(batch.weights.is_some());
        let held = rows.saturating_mul(kept + if keeps_table { table } else { 0 });
        let needed = held.saturating_add(batch.rows().saturating_mul(2 * kept + table));
        if needed > plan.room {
            memory::require(needed)?;
            plan.room = needed.saturating_add(memory::SMALL);
        }
        Ok(())
    }

    /// The resamples that a batch may start.
    pub(super) fn bytes_of_new_resamples(&self, batch: &Batch) -> usize {
        let Some(plan) = self.plan.as_ref().filter(|_| self.resamples() > 0) else { return 0 };
        if self.keeps_rows_for_resamples() || !plan.tally.replicates.is_empty() {
            return 0;
        }
        let started = if self.slices.is_some() { 1 + batch.cells() / WAITING } else { 1 };
        started.saturating_mul(self.resamples()).saturating_mul(plan.tally_bytes())
    }

    /// Refuses to read its measures, or else a curve, if that would take more memory than there is.
    pub(super) fn require_room_to_read(&self, plan: &Plan, is_curve: bool) -> Result<()> {
        let curves = self.measures.iter().map(|measure| measure.metric());
        let curves =
            curves.filter(|it| it.memory == Memory::Rows && it.returns.contains("NDArray"));
        let curves = curves.count() + usize::from(is_curve);
        let per_row = plan.kept_row_bytes(false) + curves * CURVE_BYTES_PER_ROW;
        let copy = if self.slices.is_some() { self.bytes() } else { 0 };
        memory::require((self.rows() as usize).saturating_mul(per_row).saturating_add(copy))
    }

    /// The same for working out its resamples.
    pub(crate) fn require_room_to_resample(&self, values: usize) -> Result<()> {
        let Some(plan) = &self.plan else { return Ok(()) };
        let per_row = plan.table_row_bytes() / 32 * RESAMPLING_BYTES_PER_VALUE;
        memory::require(self.waiting_rows() * per_row + 16 * plan.tally_bytes() + 32 * values)
    }
}
