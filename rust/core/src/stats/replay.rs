//! Shows the rows of a table to a plan's states again and again, under the counts of each resample.
//!
//! What does not depend on the counts is done once: losses and predicted classes are worked out,
//! and scores and queries are ordered.

use std::any::Any;
use std::mem::take;
use std::ops::Range;

use super::draws::Draws;
use crate::data::Classes;
use crate::metrics::input::{Block, Scratch};
use crate::metrics::order::{ABREAST, Envelope, Order};
use crate::metrics::outcomes::Reader;
use crate::metrics::plan::Plan;
use crate::metrics::states::{Digest, Queries, Ranked, State};
use crate::metrics::table::{Buffers, Table};
use crate::metrics::tally::Tally;

use crate::numeric::simd::{room, vectorized};

use crate::{Result, interrupt, parallel};

/// How one state takes a resample.
enum Prepared {
    /// It adds each block, given its digest.
    Blocks(Vec<Digest>),
    /// It adds only the rows of each block that were drawn.
    DrawnRows,
    Orders(Vec<Order>),
    Queries(Box<Queries>),
    Skipped,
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
    counts: [Vec<u8>; ABREAST],
    /// The same by row, and then in a ranking's order.
    by_row: Vec<[u8; ABREAST]>,
    ordered: [Vec<u8>; ABREAST],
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
        Prepared::Blocks(blocks.iter().map(|block| state.digest(block, &mut scratch)).collect())
    } else {
        Prepared::DrawnRows
    }
}

impl<'a> Replay<'a> {
    /// `blank` has the states, of which some are `skipped`, and no rows. `buffers` are only lent.
    pub fn new(
        table: &'a Table,
        (classes, skipped): (&'a Classes, &[usize]),
        blank: Tally,
        units: Option<Units<'a>>,
        buffers: &'a mut Vec<Buffers>,
    ) -> Self {
        let stretches = || table.stretches(0..table.len());
        let blocks = table.blocks(classes, buffers);
        let prepare = |at: usize| match skipped.contains(&at) {
            true => Prepared::Skipped,
            false => prepare(blank.states[at].as_ref(), &blocks),
        };
        let prepared = (0..blank.states.len()).map(prepare).collect();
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
            if at % 256 == 255 {
                interrupt::check();
            }
            for (resample, tally) in tallies.iter_mut().enumerate() {
                self.add_block(at, resample, tally, space);
            }
        }
    }

    fn add_block(&self, at: usize, resample: usize, tally: &mut Tally, space: &mut Workspace) {
        let (rows, block) = &self.blocks[at];
        let counts = &space.counts[resample][rows.clone()];
        let weight = block.weight_under(counts);
        if weight == 0.0 {
            return;
        }
        tally.weight.add(weight);
        for (state, prepared) in tally.states.iter_mut().zip(&self.prepared) {
            match prepared {
                Prepared::Blocks(digests) => {
                    state.add_drawn(block, &digests[at], counts, &mut space.scratch)
                }
                Prepared::DrawnRows => {
                    let (drawn, kept) =
                        (room(&mut space.rows, block.rows), room(&mut space.weights, block.rows));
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

    /// Adds each resample to its tally. No state may keep rows.
    pub fn add(&self, draws: Draws, tallies: &mut [Tally]) {
        let jobs = tallies.chunks_mut(ABREAST).enumerate();
        parallel::for_each(jobs, Workspace::default, |space, (job, tallies)| {
            self.add_together(draws, job * ABREAST, tallies, space);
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
        // One at a time where each holds a copy of the rows, unless a ranking wants company.
        let copies = self.prepared.iter().any(|each| matches!(each, Prepared::DrawnRows));
        let together = if copies && self.order().is_none() { 1 } else { ABREAST };
        let job = |space: &mut Workspace, job: usize| {
            let first = numbers.start + job * together;
            let start = |number: usize| earlier.get(number).unwrap_or(&self.blank).clone();
            let mut tallies: Vec<Tally> =
                (first..numbers.end.min(first + together)).map(start).collect();
            self.add_together(draws, first, &mut tallies, space);
            self.read((plan, readers), tallies, space)
        };
        let parts = parallel::map_with(numbers.len().div_ceil(together), Workspace::default, job);
        Ok(parts.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    /// The values of the resamples whose counts are in the workspace.
    fn read(
        &self,
        (plan, readers): (&Plan, &[Reader]),
        tallies: Vec<Tally>,
        space: &mut Workspace,
    ) -> Result<Vec<f64>> {
        let (by_row, ordered) = (&mut space.by_row, &mut space.ordered);
        if self.order().is_some() {
            let rows = self.table.len();
            let (counts, by_row) =
                (space.counts.each_mut().map(|each| &*room(each, rows)), room(by_row, rows));
            for (at, by_row) in by_row.chunks_mut(512).enumerate() {
                by_row.fill([0; ABREAST]);
                vectorized!(for (shift, counts) in (0..).step_by(8).zip(counts) {
                    for (out, &count) in by_row.iter_mut().zip(&counts[512 * at..]) {
                        *out = (u64::from_le_bytes(*out) | u64::from(count) << shift).to_le_bytes();
                    }
                });
            }
        }
        // For each state and ranking, what the folds took in each resample.
        let (mut swept, mut values) = (vec![None; self.prepared.len()], Vec::new());
        for (lane, mut tally) in tallies.into_iter().enumerate() {
            if tally.weight.value() == 0.0 {
                values.extend(readers.iter().map(|_| f64::NAN));
                continue;
            }
            for (state, prepared) in tally.states.iter_mut().zip(&self.prepared) {
                if let Prepared::Queries(queries) = prepared {
                    *state = Box::new(queries.redrawn(&space.counts[lane]));
                }
            }
            let outcomes = plan.read_with(readers, &tally, Envelope::Middle, |at, folds| {
                let Prepared::Orders(orders) = &self.prepared[at] else {
                    return tally.states[at].sweep(folds, Envelope::Middle);
                };
                let sweep = || {
                    orders
                        .iter()
                        .map(|order| order.sweep(by_row, folds, ordered))
                        .collect::<Vec<_>>()
                };
                swept[at]
                    .get_or_insert_with(sweep)
                    .iter_mut()
                    .map(|each| take(&mut each[lane]))
                    .collect()
            })?;
            values
                .extend(outcomes.iter().map(|outcome| outcome.value.number().unwrap_or(f64::NAN)));
        }
        Ok(values)
    }

    /// The order of the rows in the first ranking, if there is one.
    fn order(&self) -> Option<&Order> {
        self.prepared.iter().find_map(|prepared| match prepared {
            Prepared::Orders(orders) => orders.first(),
            _ => None,
        })
    }
}
