//! Upper estimates of the memory that an accumulator holds and that its operations need.

use super::accumulator::Accumulator;
use super::declaration::Memory;
use super::input::{Batch, Kind};
use super::plan::Plan;
use crate::stats::MAX_BUFFERED_VALUES;
use crate::{Result, memory};

/// Memory for the point of a curve that one row adds, while it is collected, joined and returned.
const CURVE_BYTES_PER_ROW: usize = 128;
/// Memory for the loss, the rank and the counts of one value while it is resampled.
const RESAMPLING_BYTES_PER_VALUE: usize = 96;

impl Plan {
    /// Returns the size of one aggregate, without the rows that it keeps.
    pub(crate) fn aggregate_bytes(&self) -> usize {
        let mut words = Vec::new();
        self.aggregate.empty_states().save(&mut words);
        let per_state = 256 + 48 * self.classes.len();
        8 * words.len() + self.keys.len() * per_state + self.row_bytes * 32
    }

    /// Returns the size of one row in a table, whose capacity may be twice its length.
    pub(crate) fn table_row_bytes(&self) -> usize {
        let widths = Kind::ALL.map(|kind| self.widths.width(kind)).iter().sum::<usize>();
        let query = if self.widths.query.is_some() { 4 } else { 0 };
        16 * (self.widths.truth + self.widths.shares.unwrap_or(0) + widths + query + 1)
    }

    /// Returns the number of bytes that the states keep for each row.
    pub(crate) fn kept_row_bytes(&self, is_weighted: bool) -> usize {
        self.row_bytes * if is_weighted || self.weighted { 2 } else { 1 }
    }
}

impl Accumulator {
    /// Returns the number of aggregates, including those of the resamples.
    pub(crate) fn aggregate_count(&self) -> usize {
        let aggregates = self.slices.iter().flat_map(|slices| &slices.aggregates);
        let all = aggregates.chain(self.plan.iter().map(|plan| &plan.aggregate));
        all.map(|aggregate| 1 + aggregate.replicates.len()).sum()
    }

    /// Returns the number of rows that are buffered for resampling.
    pub(super) fn buffered_rows(&self) -> usize {
        let aggregates = self.slices.iter().flat_map(|slices| &slices.aggregates);
        let all = aggregates.chain(self.plan.iter().map(|plan| &plan.aggregate));
        all.filter_map(|aggregate| aggregate.table.as_deref()).map(|table| table.len()).sum()
    }

    /// Returns about how many bytes the accumulator holds.
    pub fn bytes(&self) -> usize {
        self.plan.as_ref().map_or(0, |plan| {
            (self.rows() as usize)
                .saturating_mul(plan.kept_row_bytes(false))
                .saturating_add(self.buffered_rows() * plan.table_row_bytes())
                .saturating_add(self.aggregate_count() * plan.aggregate_bytes())
        })
    }

    /// Fails if, after adding `batch`, there would not be enough memory to compute the result.
    pub(super) fn require_memory_for(&mut self, batch: &Batch) -> Result<()> {
        let rows = self.rows() as usize;
        let keeps_table = self.keeps_rows_for_resamples();
        let Some(plan) = &mut self.plan else { return Ok(()) };
        let table = if plan.aggregate.table.is_some() { 3 * plan.table_row_bytes() } else { 0 };
        let kept = plan.kept_row_bytes(batch.weights.is_some());
        let held = rows.saturating_mul(kept + if keeps_table { table } else { 0 });
        let needed = held.saturating_add(batch.rows().saturating_mul(2 * kept + table));
        if needed > plan.available_bytes {
            memory::require(needed)?;
            plan.available_bytes = needed.saturating_add(memory::SMALL);
        }
        Ok(())
    }

    /// Returns the memory needed for the resamples that adding `batch` may create.
    pub(super) fn bytes_of_new_resamples(&self, batch: &Batch) -> usize {
        let Some(plan) = self.plan.as_ref().filter(|_| self.resamples() > 0) else { return 0 };
        if self.keeps_rows_for_resamples() || !plan.aggregate.replicates.is_empty() {
            return 0;
        }
        let started =
            if self.slices.is_some() { 1 + batch.cells() / MAX_BUFFERED_VALUES } else { 1 };
        started.saturating_mul(self.resamples()).saturating_mul(plan.aggregate_bytes())
    }

    /// Fails if there is not enough memory to compute the measures, and a curve if `is_curve`.
    pub(super) fn require_memory_to_read(&self, plan: &Plan, is_curve: bool) -> Result<()> {
        let metrics = self.measures.iter().map(|measure| measure.metric());
        let curves = metrics
            .filter(|metric| metric.memory == Memory::Rows && metric.returns.contains("NDArray"))
            .count();
        let curves = if is_curve { curves + 1 } else { curves };
        let per_row = plan.kept_row_bytes(false) + curves * CURVE_BYTES_PER_ROW;
        let copy = if self.slices.is_some() { self.bytes() } else { 0 };
        memory::require((self.rows() as usize).saturating_mul(per_row).saturating_add(copy))
    }

    /// Fails if there is not enough memory to compute `values` bootstrap values.
    pub(crate) fn require_memory_to_resample(&self, values: usize) -> Result<()> {
        let Some(plan) = &self.plan else { return Ok(()) };
        let per_row = plan.table_row_bytes() / 32 * RESAMPLING_BYTES_PER_VALUE;
        memory::require(self.buffered_rows() * per_row + 16 * plan.aggregate_bytes() + 32 * values)
    }
}
