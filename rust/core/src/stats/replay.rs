//! Passes the rows of a table to a plan's states once for each resample, weighted by its counts.
//!
//! Work that does not depend on the counts is done only once: computing losses and predicted
//! classes, and sorting scores and queries.

use std::any::Any;
use std::mem::take;
use std::ops::Range;

use super::draws::Draws;
use crate::data::Classes;
use crate::metrics::aggregate::Aggregate;
use crate::metrics::input::{Block, Scratch};
use crate::metrics::order::{Envelope, INTERLEAVED, Order};
use crate::metrics::plan::Plan;
use crate::metrics::results::PlannedMeasure;
use crate::metrics::states::{Precomputed, Queries, Ranked, State};
use crate::metrics::table::{Buffers, Table};

use crate::numeric::simd::{sized_slice, vectorized};

use crate::{Result, interrupt, parallel};

/// How one state is updated for a resample.
enum Prepared {
    /// The state adds each block, with the values that it precomputed for that block.
    Blocks(Vec<Precomputed>),
    /// The state adds only the rows of each block that were drawn.
    DrawnRows,
    /// The state's rankings were sorted once, and are traversed with each resample's counts.
    Orders(Vec<Order>),
    /// The queries were ranked once, and are reweighted for each resample.
    Queries(Box<Queries>),
    Skipped,
}

/// The unit of each row, and the number of units.
#[derive(Clone, Copy)]
pub(super) struct Units<'a> {
    pub of_row: &'a [u32],
    pub count: usize,
}

pub(super) struct Replay<'a> {
    table: &'a Table,
    classes: &'a Classes,
    blank: Aggregate,
    blocks: Vec<(Range<usize>, Block<'a>)>,
    prepared: Vec<Prepared>,
    /// `None` if each row is its own unit.
    units: Option<Units<'a>>,
}

#[derive(Default)]
struct Workspace {
    counts: [Vec<u8>; INTERLEAVED],
    /// The counts of all these resamples, by row.
    by_row: Vec<[u8; INTERLEAVED]>,
    /// The counts of each resample, in the order of a ranking.
    ordered: [Vec<u8>; INTERLEAVED],
    spare: Vec<u8>,
    weights: Vec<f64>,
    rows: Vec<u32>,
    drawn: Table,
    buffers: Buffers,
    scratch: Scratch,
}

fn prepare(state: &dyn State, blocks: &[Block]) -> Prepared {
    let (any, mut scratch): (&dyn Any, _) = (state, Scratch::default());
    if let Some(ranked) = any.downcast_ref::<Ranked>() {
        Prepared::Orders(ranked.orders(blocks))
    } else if let Some(queries) = any.downcast_ref::<Queries>() {
        let mut queries = Box::new(queries.clone());
        blocks.iter().for_each(|block| State::update(&mut *queries, block, &mut scratch));
        Prepared::Queries(queries)
    } else if state.takes_zeros() {
        Prepared::Blocks(blocks.iter().map(|block| state.precompute(block, &mut scratch)).collect())
    } else {
        Prepared::DrawnRows
    }
}

impl<'a> Replay<'a> {
    /// Prepares the rows of `table`. `blank` has the empty states, of which those at the indices
    /// `skipped` are left out. The blocks borrow from `buffers`.
    pub fn new(
        table: &'a Table,
        classes: &'a Classes,
        skipped: &[usize],
        blank: Aggregate,
        units: Option<Units<'a>>,
        buffers: &'a mut Vec<Buffers>,
    ) -> Self {
        let block_ranges = || table.block_ranges(0..table.len());
        let blocks = table.blocks(classes, buffers);
        let prepare = |at: usize| {
            if skipped.contains(&at) {
                Prepared::Skipped
            } else {
                prepare(blank.states[at].as_ref(), &blocks)
            }
        };
        let prepared = (0..blank.states.len()).map(prepare).collect();
        let is_plain = |units: &Units| {
            units.count == table.len() && (0..units.count as u32).eq(units.of_row.iter().copied())
        };
        let units = units.filter(|units| !is_plain(units));
        Self {
            table,
            classes,
            blank,
            blocks: block_ranges().zip(blocks).collect(),
            prepared,
            units,
        }
    }

    /// Adds the resamples from `first` on to `aggregates`. Their counts stay in the workspace.
    fn add_together(
        &self,
        draws: Draws,
        first: usize,
        aggregates: &mut [Aggregate],
        space: &mut Workspace,
    ) {
        for (number, counts) in (first..).zip(&mut space.counts[..aggregates.len()]) {
            let counts = sized_slice(counts, self.table.len());
            if let Some(Units { of_row: units, count }) = self.units {
                let of_units = sized_slice(&mut space.spare, count);
                draws.fill(number, of_units);
                counts
                    .iter_mut()
                    .zip(units)
                    .for_each(|(out, &unit)| *out = of_units[unit as usize]);
            } else {
                draws.fill(number, counts);
            }
        }
        for at in 0..self.blocks.len() {
            if at % 256 == 255 {
                interrupt::check();
            }
            for (resample, aggregate) in aggregates.iter_mut().enumerate() {
                self.add_block(at, resample, aggregate, space);
            }
        }
    }

    fn add_block(
        &self,
        at: usize,
        resample: usize,
        aggregate: &mut Aggregate,
        space: &mut Workspace,
    ) {
        let (rows, block) = &self.blocks[at];
        let counts = &space.counts[resample][rows.clone()];
        let weight = block.counted_weight(counts);
        if weight == 0.0 {
            return;
        }
        aggregate.weight.add(weight);
        for (state, prepared) in aggregate.states.iter_mut().zip(&self.prepared) {
            match prepared {
                Prepared::Blocks(precomputed) => {
                    state.add_drawn(block, &precomputed[at], counts, &mut space.scratch)
                }
                Prepared::DrawnRows => {
                    let drawn = sized_slice(&mut space.rows, block.rows);
                    let kept = sized_slice(&mut space.weights, block.rows);
                    let mut len = 0;
                    for (row, &count) in counts.iter().enumerate() {
                        (drawn[len], kept[len]) =
                            ((rows.start + row) as u32, f64::from(count) * block.weight(row));
                        len += usize::from(count > 0);
                    }
                    space.drawn.gather(self.table, &drawn[..len]);
                    let block = space.drawn.block(0..len, self.classes, &mut space.buffers);
                    let block =
                        Block { weights: Some(&kept[..len]), total_weight: weight, ..block };
                    state.update(&block, &mut space.scratch);
                }
                Prepared::Orders(_) | Prepared::Queries(_) | Prepared::Skipped => {}
            }
        }
    }

    /// Adds each resample to its aggregate. No state may keep rows.
    pub fn add(&self, draws: Draws, aggregates: &mut [Aggregate]) {
        let jobs = aggregates.chunks_mut(INTERLEAVED).enumerate();
        parallel::for_each(jobs, Workspace::default, |space, (job, aggregates)| {
            self.add_together(draws, job * INTERLEAVED, aggregates, space);
        });
    }

    /// Returns the value of each measure in each of the resamples `numbers`. The resamples start
    /// from the aggregates `earlier`, if there are any. A value that is undefined or not a number
    /// is NaN.
    pub fn values(
        &self,
        plan: &Plan,
        planned: &[PlannedMeasure],
        draws: Draws,
        numbers: Range<usize>,
        earlier: &[Aggregate],
    ) -> Result<Vec<f64>> {
        // Resamples that each copy the rows run one at a time, unless a ranking gains from
        // interleaving them.
        let copies = self.prepared.iter().any(|each| matches!(each, Prepared::DrawnRows));
        let together = if copies && self.order().is_none() { 1 } else { INTERLEAVED };
        let job = |space: &mut Workspace, job: usize| {
            let first = numbers.start + job * together;
            let start = |number: usize| earlier.get(number).unwrap_or(&self.blank).clone();
            let mut aggregates: Vec<Aggregate> =
                (first..numbers.end.min(first + together)).map(start).collect();
            self.add_together(draws, first, &mut aggregates, space);
            self.read(plan, planned, aggregates, space)
        };
        let parts = parallel::map_with(numbers.len().div_ceil(together), Workspace::default, job);
        Ok(parts.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    /// Returns the values of the resamples whose counts are in the workspace.
    fn read(
        &self,
        plan: &Plan,
        planned: &[PlannedMeasure],
        aggregates: Vec<Aggregate>,
        space: &mut Workspace,
    ) -> Result<Vec<f64>> {
        let by_row = &mut space.by_row;
        let ordered = &mut space.ordered;
        if self.order().is_some() {
            let rows = self.table.len();
            let counts = space.counts.each_mut().map(|each| &*sized_slice(each, rows));
            let by_row = sized_slice(by_row, rows);
            for (at, by_row) in by_row.chunks_mut(512).enumerate() {
                by_row.fill([0; INTERLEAVED]);
                vectorized!(for (shift, counts) in (0..).step_by(8).zip(counts) {
                    for (out, &count) in by_row.iter_mut().zip(&counts[512 * at..]) {
                        *out = (u64::from_le_bytes(*out) | u64::from(count) << shift).to_le_bytes();
                    }
                });
            }
        }
        // For each state and ranking, the reducers' output in each resample.
        let mut swept = vec![None; self.prepared.len()];
        let mut values = Vec::new();
        for (lane, mut aggregate) in aggregates.into_iter().enumerate() {
            if aggregate.weight.value() == 0.0 {
                values.extend(planned.iter().map(|_| f64::NAN));
                continue;
            }
            for (state, prepared) in aggregate.states.iter_mut().zip(&self.prepared) {
                if let Prepared::Queries(queries) = prepared {
                    *state = Box::new(queries.resampled(&space.counts[lane]));
                }
            }
            let results =
                plan.read_with(planned, &aggregate, Envelope::Middle, |at, reducers| {
                    let Prepared::Orders(orders) = &self.prepared[at] else {
                        return aggregate.states[at].sweep(reducers, Envelope::Middle);
                    };
                    let sweep = || {
                        orders
                            .iter()
                            .map(|order| order.sweep(by_row, reducers, ordered))
                            .collect::<Vec<_>>()
                    };
                    swept[at]
                        .get_or_insert_with(sweep)
                        .iter_mut()
                        .map(|each| take(&mut each[lane]))
                        .collect()
                })?;
            values.extend(results.iter().map(|result| result.value.number().unwrap_or(f64::NAN)));
        }
        Ok(values)
    }

    /// Returns the order of the rows in the first ranking, if there is one.
    fn order(&self) -> Option<&Order> {
        self.prepared.iter().find_map(|prepared| match prepared {
            Prepared::Orders(orders) => orders.first(),
            _ => None,
        })
    }
}
