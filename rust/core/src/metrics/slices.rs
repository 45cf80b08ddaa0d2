//! Slices: an aggregate for each combination of values in the `by=` columns.
//!
//! A batch is first validated into tables. Each table is sorted by bucket, which is a range of
//! slices. Each bucket then collects its rows from all tables, so that states still get long
//! blocks.

use std::collections::HashMap;
use std::mem::take;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::aggregate::Aggregate;
use super::input::{Batch, Scratch};
use super::measure::Measure;
use super::plan::Plan;
use super::table::{Buffers, Table};
use crate::data::{Array, Classes, Column, Combinations, Label, list};
use crate::{Error, Result, memory, parallel};

const MAX_BUCKET_BITS: u32 = 10;
/// A batch of fewer values than this is one bucket.
const MAX_SINGLE_BUCKET: usize = 1 << 14;
/// A bucket passes its rows to the states once it has this many values, which still fit in cache.
const COLLECTED: usize = 1 << 15;

/// A column that rows are sliced by.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// The name of the column.
    pub name: String,
    /// What kind of values the column holds, as the caller describes it. Empty while all values
    /// have been missing.
    pub kind: String,
}

/// The columns that one batch is sliced by, one for each field.
pub(crate) struct SliceBy<'a> {
    pub fields: &'a [Field],
    pub columns: &'a [Column<'a>],
}

/// The slices of a stream.
#[derive(Clone, Default)]
pub(crate) struct Slices {
    pub fields: Vec<Field>,
    /// The key of each slice: a label for each field. A missing label is [`Label::Unnamed`].
    pub keys: IndexSet<Box<[Label]>, foldhash::fast::RandomState>,
    /// The aggregate of each key. None of them is empty.
    pub aggregates: Vec<Aggregate>,
    pub rows: u64,
}

/// A slice that is taken out of [`Slices`] while a batch is added to it.
struct OpenSlice {
    code: u32,
    /// The index of an existing slice, or the labels of a new one.
    key: std::result::Result<usize, Box<[Label]>>,
    aggregate: Aggregate,
}

#[derive(Default)]
struct Workspace {
    collected: Table,
    ordered: Table,
    buffers: Buffers,
    scratch: Scratch,
}

/// Sorts by counting. Returns the positions of `keys` in order of `bin`, and where each bin starts.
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
    /// Adds the collected rows to `slices`, which must be in order of their codes.
    fn flush(&mut self, slices: &mut [OpenSlice], classes: &Classes) {
        let first = slices[0].code;
        let last = slices[slices.len() - 1].code;
        let mut table = &self.collected;
        let mut starts = vec![0, self.collected.len() as u32];
        if first < last {
            let order;
            (order, starts) =
                order_by(table.keys(), (last - first) as usize + 1, |key| key - first);
            self.ordered.gather(table, &order);
            table = &self.ordered;
        }
        for slice in slices {
            let at = (slice.code - first) as usize;
            for rows in table.block_ranges(starts[at] as usize..starts[at + 1] as usize) {
                slice
                    .aggregate
                    .update(&table.block(rows, classes, &mut self.buffers), &mut self.scratch);
            }
        }
    }
}

impl Slices {
    /// Returns the fields with any unknown kinds taken from `other`. Fails if the fields differ.
    pub fn fields_with(&self, other: &[Field]) -> std::result::Result<Vec<Field>, String> {
        if self.fields.is_empty() {
            return Ok(other.to_vec());
        }
        let names = |fields: &[Field]| list(fields.iter().map(|field| &field.name));
        if !self.fields.iter().map(|field| &field.name).eq(other.iter().map(|field| &field.name)) {
            let before = names(&self.fields);
            let now = names(other);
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

    /// Adds a batch. On failure nothing changes.
    ///
    /// `changed` is called for each slice that received rows, and may allocate `reserved` bytes in
    /// all.
    pub fn update(
        &mut self,
        plan: &mut Plan,
        measures: &[Measure],
        batch: &Batch,
        SliceBy { fields, columns }: SliceBy,
        reserved: usize,
        changed: impl Fn(&Plan, &mut Aggregate) + Sync,
    ) -> Result<()> {
        let fields = self.fields_with(fields).map_err(Error::Input)?;
        for &column in columns {
            Batch { keys: Some(column), ..*batch }.widths()?;
        }
        if batch.rows() >= 1 << 31 {
            return Err(Error::Input(
                "with by=, a batch must have fewer than 2^31 rows; pass smaller batches".into(),
            ));
        }
        memory::require(batch.rows() * (plan.table_row_bytes() + 32))?;
        let combinations = Combinations::of(columns.iter().map(|column| column.array));
        let examples = combinations.examples();
        memory::require(
            examples.len() * (plan.aggregate_bytes() + 256)
                + batch.rows() * plan.table_row_bytes()
                + reserved,
        )?;
        let bits = combinations.count.next_power_of_two().ilog2();
        let shift = if batch.cells() < MAX_SINGLE_BUCKET {
            31
        } else {
            bits.saturating_sub(MAX_BUCKET_BITS)
        };
        let buckets = ((combinations.count - 1) >> shift) + 1;
        let by_bucket = |aggregate: Aggregate| {
            let table = *aggregate.table.unwrap_or_default();
            if buckets == 1 {
                return (vec![0, table.len() as u32], table);
            }
            let (order, starts) = order_by(table.keys(), buckets, |key| key >> shift);
            (starts, table.gathered(&order))
        };
        let keyed =
            Batch { keys: Some(Column::new("by", Array::vector(&combinations.codes))), ..*batch };
        let reader = Aggregate { table: Some(plan.table()), ..Aggregate::default() };
        let mut parts = plan.stage(measures, &keyed, Some(&reader), by_bucket)?;
        parts.iter_mut().for_each(|((_, table), recode)| table.recode(recode.as_deref()));

        let mut open = self.open(examples, columns);
        let plan = &*plan;
        let jobs = open.chunk_by_mut(|a, b| a.code >> shift == b.code >> shift);
        parallel::for_each(jobs, Workspace::default, |workspace, slices| {
            for slice in slices.iter_mut().filter(|slice| slice.key.is_err()) {
                slice.aggregate = plan.aggregate.empty();
            }
            let bucket = (slices[0].code >> shift) as usize;
            let mut parts = parts.iter().peekable();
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
                workspace.flush(slices, &plan.classes);
            }
            slices.iter_mut().for_each(|slice| changed(plan, &mut slice.aggregate));
        });
        self.fields = fields;
        self.rows += parts.iter().map(|((_, table), _)| table.len() as u64).sum::<u64>();
        for OpenSlice { key, aggregate, .. } in open {
            match key {
                Ok(at) => self.aggregates[at] = aggregate,
                Err(key) if aggregate.rows > 0 => self.add(key, aggregate),
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Takes out the slices that a batch has rows for. `examples` has a code and one row for each.
    fn open(&mut self, examples: Vec<(u32, usize)>, columns: &[Column]) -> Vec<OpenSlice> {
        let mut labels = Vec::new();
        let open = |(code, row): (u32, usize)| {
            labels.clear();
            labels.extend(columns.iter().map(|column| column.label(row).unwrap_or(Label::Unnamed)));
            // A dictionary may hold one label twice. Its second code then gets a new aggregate,
            // merged later.
            match self.keys.get_index_of(&labels[..]).filter(|&at| self.aggregates[at].rows > 0) {
                Some(at) => {
                    OpenSlice { code, key: Ok(at), aggregate: take(&mut self.aggregates[at]) }
                }
                None => {
                    OpenSlice { code, key: Err(labels[..].into()), aggregate: Aggregate::default() }
                }
            }
        };
        examples.into_iter().map(open).collect()
    }

    /// Merges `aggregate` into the slice `key`. Both must number their classes in the same way.
    pub fn add(&mut self, key: Box<[Label]>, aggregate: Aggregate) {
        match self.keys.insert_full(key) {
            (_, true) => self.aggregates.push(aggregate),
            (at, false) => self.aggregates[at].merge(aggregate, None),
        }
    }

    /// Merges the slices of `other`, whose class `i` is class `recode[i]` here. New slices start as
    /// copies of `blank`.
    pub fn merge(&mut self, other: Self, recode: Option<&[u32]>, blank: &Aggregate) {
        self.rows = self.rows.saturating_add(other.rows);
        for (key, aggregate) in other.keys.into_iter().zip(other.aggregates) {
            let (at, is_new) = self.keys.insert_full(key);
            if is_new {
                self.aggregates.push(blank.empty());
            }
            self.aggregates[at].merge(aggregate, recode);
        }
    }

    /// Returns whether some query has rows in two slices. Only kept rows are looked at.
    pub fn share_a_query(&self) -> bool {
        let mut slice_of_query = HashMap::<_, _, foldhash::fast::RandomState>::default();
        self.aggregates.iter().enumerate().any(|(at, aggregate)| {
            let mut queries = aggregate.table.iter().flat_map(|table| table.queries());
            queries.any(|query| *slice_of_query.entry(query).or_insert(at) != at)
        })
    }

    /// Returns all slices merged into an empty copy of `blank`.
    pub fn merged(&self, blank: &Aggregate) -> Aggregate {
        let mut whole = blank.empty();
        self.aggregates.iter().for_each(|aggregate| whole.merge(aggregate.clone(), None));
        whole
    }
}
