//! A tally for each combination of values in some columns.
//!
//! A batch is validated into tables, each of which is ordered by bucket: a range of slices. Each
//! bucket then collects its rows from all tables, so that states still see long blocks.

use std::mem::take;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::input::{Batch, Scratch};
use super::measure::Measure;
use super::plan::Plan;
use super::table::{Buffers, Table};
use super::tally::Tally;
use crate::data::{Array, Classes, Column, Combinations, Label, list};
use crate::{Error, Result, memory, parallel};

const MAX_BUCKET_BITS: u32 = 10;
/// A batch of fewer values than this is one bucket.
const UNDIVIDED: usize = 1 << 14;
/// A bucket hands its rows on once it has this many values, which still fit in cache.
const COLLECTED: usize = 1 << 15;

/// A column that rows are sliced by.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// What its labels stand for, in the caller's words. Empty while all have been missing.
    pub kind: String,
}

#[derive(Clone, Default)]
pub(crate) struct Slices {
    pub fields: Vec<Field>,
    /// A label for each field, where [`Label::Unnamed`] is a missing one.
    pub keys: IndexSet<Box<[Label]>, foldhash::fast::RandomState>,
    /// One for each key, each with rows.
    pub tallies: Vec<Tally>,
    pub rows: u64,
}

/// A slice while a batch is added to it.
struct Open {
    code: u32,
    key: std::result::Result<usize, Box<[Label]>>,
    tally: Tally,
}

#[derive(Default)]
struct Workspace {
    collected: Table,
    ordered: Table,
    buffers: Buffers,
    scratch: Scratch,
}

/// The positions of `keys` in order of `bin`, and where each of the `bins` starts among them.
fn order_by(keys: &[u32], bins: usize, bin: impl Fn(u32) -> u32) -> (Vec<u32>, Vec<u32>) {
    let mut starts = vec![0; bins + 2];
    keys.iter().for_each(|&key| starts[bin(key) as usize + 2] += 1);
    (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
    let mut order = vec![0; keys.len()];
    for (row, &key) in (0..).zip(keys) {
        let next = &mut starts[bin(key) as usize + 1];
        order[*next as usize] = row;
        *next += 1;
    }
    (order, starts)
}

impl Workspace {
    /// Adds the collected rows to their slices, which are in order of their codes.
    fn hand_on(&mut self, slices: &mut [Open], classes: &Classes) {
        let (first, last) = (slices[0].code, slices[slices.len() - 1].code);
        let (mut table, mut starts) = (&self.collected, vec![0, self.collected.len() as u32]);
        if first < last {
            let order;
            (order, starts) =
                order_by(table.keys(), (last - first) as usize + 1, |key| key - first);
            self.ordered.gather(table, &order);
            table = &self.ordered;
        }
        for slice in slices {
            let at = (slice.code - first) as usize;
            for rows in table.stretches(starts[at] as usize..starts[at + 1] as usize) {
                slice
                    .tally
                    .update(&table.block(rows, classes, &mut self.buffers), &mut self.scratch);
            }
        }
    }
}

impl Slices {
    /// Its fields with the kinds of `other` filled in, if they are the same fields.
    pub fn fields_with(&self, other: &[Field]) -> std::result::Result<Vec<Field>, String> {
        if self.fields.is_empty() {
            return Ok(other.to_vec());
        }
        let names = |fields: &[Field]| list(fields.iter().map(|field| &field.name));
        if !self.fields.iter().map(|field| &field.name).eq(other.iter().map(|field| &field.name)) {
            let (before, now) = (names(&self.fields), names(other));
            return Err(format!("the rows so far are sliced by {before}, and these by {now}"));
        }
        let join = |(mine, theirs): (&Field, &Field)| match (&*mine.kind, &*theirs.kind) {
            ("", _) => Ok(theirs.clone()),
            (before, now) if now.is_empty() || now == before => Ok(mine.clone()),
            (before, now) => {
                Err(format!("{} has held {before} so far, and now holds {now}", mine.name))
            }
        };
        self.fields.iter().zip(other).map(join).collect()
    }

    /// Adds a batch whole, or not at all. `changed` sees each slice that the batch is in, and may
    /// take `reserved` bytes in all.
    pub fn update(
        &mut self,
        (plan, measures): (&mut Plan, &[Measure]),
        batch: &Batch,
        (fields, columns): (&[Field], &[Column]),
        reserved: usize,
        changed: impl Fn(&Plan, &mut Tally) + Sync,
    ) -> Result<()> {
        let fields = self.fields_with(fields).map_err(Error::Input)?;
        for &column in columns {
            Batch { keys: Some(column), ..*batch }.widths()?;
        }
        if batch.rows() >= 1 << 31 {
            return Err(Error::Input("with by=, a batch has fewer than 2^31 rows".into()));
        }
        memory::require(batch.rows() * (plan.table_row_bytes() + 32))?;
        let combinations = Combinations::of(columns.iter().map(|column| column.array));
        let examples = combinations.examples();
        memory::require(
            examples.len() * (plan.tally_bytes() + 256)
                + batch.rows() * plan.table_row_bytes()
                + reserved,
        )?;
        let bits = combinations.count.next_power_of_two().ilog2();
        let shift =
            if batch.cells() < UNDIVIDED { 31 } else { bits.saturating_sub(MAX_BUCKET_BITS) };
        let buckets = ((combinations.count - 1) >> shift) + 1;
        let by_bucket = |tally: Tally| {
            let table = *tally.table.unwrap_or_default();
            if buckets == 1 {
                return (vec![0, table.len() as u32], table);
            }
            let (order, starts) = order_by(table.keys(), buckets, |key| key >> shift);
            (starts, table.gathered(&order))
        };
        let keyed =
            Batch { keys: Some(Column::new("by", Array::vector(&combinations.codes))), ..*batch };
        let reader = Tally { table: Some(plan.table()), ..Tally::default() };
        let mut parts = plan.stage(measures, &keyed, Some(&reader), by_bucket)?;
        parts.iter_mut().for_each(|((_, table), recode)| table.recode(recode.as_deref()));

        let (mut open, plan) = (self.open(examples, columns), &*plan);
        let jobs = open.chunk_by_mut(|a, b| a.code >> shift == b.code >> shift);
        parallel::for_each(jobs, Workspace::default, |workspace, slices| {
            for slice in slices.iter_mut().filter(|slice| slice.key.is_err()) {
                slice.tally = plan.tally.empty();
            }
            let (bucket, mut parts) = ((slices[0].code >> shift) as usize, parts.iter().peekable());
            while let Some(((_, first), _)) = parts.peek() {
                workspace.collected.gather(first, &[]);
                for ((starts, table), _) in parts.by_ref() {
                    workspace
                        .collected
                        .append(table, starts[bucket] as usize..starts[bucket + 1] as usize);
                    if workspace.collected.len() * table.width() >= COLLECTED {
                        break;
                    }
                }
                workspace.hand_on(slices, &plan.classes);
            }
            slices.iter_mut().for_each(|slice| changed(plan, &mut slice.tally));
        });
        self.fields = fields;
        self.rows += parts.iter().map(|part| part.0.1.len() as u64).sum::<u64>();
        for Open { key, tally, .. } in open {
            match key {
                Ok(at) => self.tallies[at] = tally,
                Err(key) if tally.rows > 0 => self.add(key, tally),
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Takes out the slices that a batch is in.
    fn open(&mut self, examples: Vec<(u32, usize)>, columns: &[Column]) -> Vec<Open> {
        let mut labels = Vec::new();
        let open = |(code, row): (u32, usize)| {
            labels.clear();
            labels.extend(columns.iter().map(|column| column.label(row).unwrap_or(Label::Unnamed)));
            // A dictionary may hold one label twice. Its second code then starts a tally of its own.
            match self.keys.get_index_of(&labels[..]).filter(|&at| self.tallies[at].rows > 0) {
                Some(at) => Open { code, key: Ok(at), tally: take(&mut self.tallies[at]) },
                None => Open { code, key: Err(labels[..].into()), tally: Tally::default() },
            }
        };
        examples.into_iter().map(open).collect()
    }

    /// Adds rows of the same classes to the slice of `key`.
    pub fn add(&mut self, key: Box<[Label]>, tally: Tally) {
        match self.keys.insert_full(key) {
            (_, true) => self.tallies.push(tally),
            (at, false) => self.tallies[at].merge(tally, None),
        }
    }

    /// Adds the slices of `other`, whose class `i` is class `recode[i]` here. `blank` has no rows.
    pub fn merge(&mut self, other: Self, recode: Option<&[u32]>, blank: &Tally) {
        self.rows = self.rows.saturating_add(other.rows);
        for (key, tally) in other.keys.into_iter().zip(other.tallies) {
            let (at, is_new) = self.keys.insert_full(key);
            if is_new {
                self.tallies.push(blank.empty());
            }
            self.tallies[at].merge(tally, recode);
        }
    }

    /// All rows in one tally like `blank`.
    pub fn whole(&self, blank: &Tally) -> Tally {
        let mut whole = blank.empty();
        self.tallies.iter().for_each(|tally| whole.merge(tally.clone(), None));
        whole
    }
}
