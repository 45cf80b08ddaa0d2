//! Shows the rows of a table to a plan's states again and again, under the counts of each resample.
//!
//! What does not depend on the counts is done once: losses and predicted classes are worked out,
//! and scores and queries are ordered.

use std::any::Any;
use std::ops::Range;

use super::draws::Draws;
use crate::data::Classes;
use crate::metrics::input::{Block, Scratch};
use crate::metrics::order::{Envelope, Order};
use crate::metrics::outcomes::Reader;
use crate::metrics::plan::Plan;
use crate::metrics::states::{Digest, Queries, Ranked, State};
use crate::metrics::table::{Buffers, Table};
use crate::metrics::tally::Tally;

use crate::numeric::simd::{self, room, vectorized};
use crate::numeric::sum;
use crate::{Result, parallel};

/// Resamples that read each block while it is in cache.
const TOGETHER: usize = 8;

/// How one state takes a resample.
enum Prepared {
    /// It adds each block, given its digest.
    Blocks(Vec<Digest>),
    /// It adds only the rows of each block that were drawn.
    DrawnRows,
    Orders(Vec<Order>),
    Queries(Box<Queries>),
}

/// The unit of each row, and the number of units.
#[derive(Clone, Copy)]
pub(super) struct Units<'a>(pub &'a [u32], pub usize);

pub(super) struct Replay<'a> {
    table: &'a Table,
    classes: &'a Classes,
    blank: Tally,
    blocks: Vec<(Range<usize>, Block<'a>)>,
    prepared: Vec<Prepared>,
    /// Without them, each row is a unit.
    units: Option<Units<'a>>,
}

#[derive(Default)]
struct Workspace {
    counts: [Vec<u8>; TOGETHER],
    spare: Vec<u8>,
    weights: [Vec<f64>; 2],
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
        Prepared::Blocks(blocks.iter().map(|block| state.digest(block, &mut scratch)).collect())
    } else {
        Prepared::DrawnRows
    }
}

impl<'a> Replay<'a> {
    /// `blank` has the states and no rows. `buffers` are only lent.
    pub fn new(
        table: &'a Table,
        classes: &'a Classes,
        blank: Tally,
        units: Option<Units<'a>>,
        buffers: &'a mut Vec<Buffers>,
    ) -> Self {
        let stretches = || table.stretches(0..table.len());
        buffers.resize_with(stretches().count(), Buffers::default);
        let blocks: Vec<Block> = stretches()
            .zip(buffers)
            .map(|(rows, buffers)| table.block(rows, classes, buffers))
            .collect();
        let prepared = blank.states.iter().map(|state| prepare(state.as_ref(), &blocks)).collect();
        let is_plain = |units: &Units| {
            units.1 == table.len() && (0..units.1 as u32).eq(units.0.iter().copied())
        };
        let units = units.filter(|units| !is_plain(units));
        Self { table, classes, blank, blocks: stretches().zip(blocks).collect(), prepared, units }
    }

    /// Adds the resamples from `first` on to `tallies`, and leaves their counts in the workspace.
    fn add_together(
        &self,
        draws: Draws,
        first: usize,
        tallies: &mut [Tally],
        space: &mut Workspace,
    ) {
        for (number, counts) in (first..).zip(&mut space.counts[..tallies.len()]) {
            let counts = room(counts, self.table.len());
            if let Some(Units(units, count)) = self.units {
                let of_units = room(&mut space.spare, count);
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
            for (resample, tally) in tallies.iter_mut().enumerate() {
                self.add_block(at, resample, tally, space);
            }
        }
    }

    fn add_block(&self, at: usize, resample: usize, tally: &mut Tally, space: &mut Workspace) {
        let (rows, block) = &self.blocks[at];
        let counts = &space.counts[resample][rows.clone()];
        let [weights, kept] = space.weights.each_mut().map(|buffer| room(buffer, block.rows));
        let total_weight = match block.weights {
            Some(own) => {
                vectorized!(simd::map2(counts, own, weights, |count, own| f64::from(count) * own));
                sum(weights)
            }
            None => vectorized!({
                simd::map(counts, weights, f64::from);
                f64::from(counts.iter().map(|&count| u32::from(count)).sum::<u32>())
            }),
        };
        if total_weight == 0.0 {
            return;
        }
        tally.weight.add(total_weight);
        let (weighted, mut drops_rows) =
            (Block { weights: Some(weights), total_weight, ..*block }, false);
        for (state, prepared) in tally.states.iter_mut().zip(&self.prepared) {
            if let Prepared::Blocks(digests) = prepared {
                state.update_from(&weighted, &digests[at], &mut space.scratch);
            }
            drops_rows |= matches!(prepared, Prepared::DrawnRows);
        }
        if drops_rows {
            let (drawn, mut len) = (room(&mut space.rows, block.rows), 0);
            for (row, &weight) in rows.clone().zip(&*weights) {
                (drawn[len], kept[len]) = (row as u32, weight);
                len += usize::from(weight > 0.0);
            }
            space.drawn.gather(self.table, &drawn[..len]);
            let block = space.drawn.block(0..len, self.classes, &mut space.buffers);
            let block = Block { weights: Some(&kept[..len]), total_weight, ..block };
            for (state, prepared) in tally.states.iter_mut().zip(&self.prepared) {
                if matches!(prepared, Prepared::DrawnRows) {
                    state.update(&block, &mut space.scratch);
                }
            }
        }
    }

    /// Adds each resample to its tally. No state may keep rows.
    pub fn add(&self, draws: Draws, tallies: &mut [Tally]) {
        let jobs = tallies.chunks_mut(TOGETHER).enumerate();
        parallel::for_each(jobs, Workspace::default, |space, (job, tallies)| {
            self.add_together(draws, job * TOGETHER, tallies, space);
        });
    }

    /// The value of each reader in each of these resamples, which go on from `earlier` if there
    /// are any. What is undefined, or no number, is NaN.
    pub fn values(
        &self,
        (plan, readers): (&Plan, &[Reader]),
        draws: Draws,
        numbers: Range<usize>,
        earlier: &[Tally],
    ) -> Result<Vec<f64>> {
        // Fewer at once where each holds a copy of the rows, or their counts are long.
        let copies = self.prepared.iter().any(|each| matches!(each, Prepared::DrawnRows));
        let together = if copies || self.table.len() > 1 << 24 { 1 } else { TOGETHER };
        let job = |space: &mut Workspace, job: usize| {
            let first = numbers.start + job * together;
            let start = |number: usize| earlier.get(number).unwrap_or(&self.blank).clone();
            let mut tallies: Vec<Tally> =
                (first..numbers.end.min(first + together)).map(start).collect();
            self.add_together(draws, first, &mut tallies, space);
            let mut values = Vec::new();
            for (tally, counts) in tallies.into_iter().zip(&space.counts) {
                values.extend(self.read((plan, readers), tally, counts, &mut space.spare)?);
            }
            Ok(values)
        };
        let parts = parallel::map_with(numbers.len().div_ceil(together), Workspace::default, job);
        Ok(parts.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    fn read(
        &self,
        (plan, readers): (&Plan, &[Reader]),
        mut tally: Tally,
        counts: &[u8],
        buffer: &mut Vec<u8>,
    ) -> Result<Vec<f64>> {
        if tally.weight.value() == 0.0 {
            return Ok(vec![f64::NAN; readers.len()]);
        }
        for (state, prepared) in tally.states.iter_mut().zip(&self.prepared) {
            if let Prepared::Queries(queries) = prepared {
                *state = Box::new(queries.redrawn(counts));
            }
        }
        let outcomes =
            plan.read_with(readers, &tally, Envelope::Middle, |at, folds| {
                match &self.prepared[at] {
                    Prepared::Orders(orders) => {
                        orders.iter().map(|order| order.sweep(counts, folds, buffer)).collect()
                    }
                    _ => tally.states[at].sweep(folds, Envelope::Middle),
                }
            })?;
        Ok(outcomes.iter().map(|outcome| outcome.value.number().unwrap_or(f64::NAN)).collect())
    }

    /// The order of the rows in the first ranking, if there is one.
    pub fn order(&self) -> Option<&Order> {
        self.prepared.iter().find_map(|prepared| match prepared {
            Prepared::Orders(orders) => orders.first(),
            _ => None,
        })
    }
}
