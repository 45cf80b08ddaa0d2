//! The aggregate: a plan's states for one set of rows, such as a stream, a slice or a resample.

use super::input::{Block, Scratch};
use super::states::{State, Stored, Words};
use super::table::Table;
use crate::Result;
use crate::numeric::Sum;
use crate::random::Random;

#[derive(Clone, Default)]
pub(crate) struct Aggregate {
    pub states: Vec<Box<dyn State>>,
    /// The number of rows of positive weight.
    pub rows: u64,
    pub weight: Sum,
    /// The latest rows, which have not been added to `replicates` yet. Only kept for intervals.
    pub table: Option<Box<Table>>,
    /// The states of each bootstrap resample of the earlier rows. Empty if there are no earlier
    /// rows.
    pub replicates: Vec<Aggregate>,
}

impl Aggregate {
    /// Returns an aggregate with the same kinds of state, no rows and no table.
    pub fn empty_states(&self) -> Self {
        Self { states: self.states.iter().map(|state| state.empty()).collect(), ..Self::default() }
    }

    /// Returns an aggregate with the same kinds of state and table, and no rows.
    pub fn empty(&self) -> Self {
        Self {
            table: self.table.as_ref().map(|table| Box::new(table.empty())),
            ..self.empty_states()
        }
    }

    /// Returns whether any state grows with the rows.
    pub fn keeps_rows(&self) -> bool {
        self.states.iter().any(|state| state.keeps_rows())
    }

    pub fn update(&mut self, block: &Block, scratch: &mut Scratch) {
        self.states.iter_mut().for_each(|state| state.update(block, scratch));
        self.rows += block.rows as u64;
        self.weight.add(block.total_weight);
        if let Some(table) = &mut self.table {
            table.push(block);
        }
    }

    /// Adds the rows of `other`, whose class `i` is class `recode[i]` here.
    pub fn merge(&mut self, mut other: Self, recode: Option<&[u32]>) {
        for (mine, theirs) in self.states.iter_mut().zip(other.states) {
            mine.merge(theirs, recode);
        }
        if let (Some(mine), Some(mut theirs)) = (&mut self.table, other.table) {
            theirs.recode(recode);
            mine.append(&theirs, 0..theirs.len());
        }
        if !other.replicates.is_empty() {
            // Shards with one seed drew the same weights, so their resamples are paired at random.
            Random::new(self.rows, other.rows).shuffle(&mut other.replicates);
            let blank = self.empty_states();
            self.replicates.resize(other.replicates.len(), blank);
            for (mine, theirs) in self.replicates.iter_mut().zip(other.replicates) {
                mine.merge(theirs, recode);
            }
        }
        self.rows = self.rows.saturating_add(other.rows);
        self.weight.merge(other.weight);
    }

    /// Saves everything except the number of rows.
    pub fn save(&self, words: &mut Vec<u64>) {
        self.weight.save(words);
        self.states.iter().for_each(|state| state.save(words));
        if let Some(table) = &self.table {
            table.save(words);
            words.push(self.replicates.len() as u64);
            self.replicates.iter().for_each(|replicate| replicate.save(words));
        }
    }

    /// Loads what `save` wrote into an empty aggregate. `classes` and `resamples` are the
    /// numbers of each in the stream.
    pub fn load(
        &mut self,
        words: &mut Words,
        rows: u64,
        classes: usize,
        resamples: usize,
    ) -> Result<()> {
        self.rows = rows;
        self.weight = words.read()?;
        self.states.iter_mut().try_for_each(|state| state.load(words, classes))?;
        if let Some(table) = &mut self.table {
            table.load(words, classes)?;
            let count = words.read::<u64>()?;
            let buffered = table.len() as u64;
            let expected = if buffered < rows { resamples as u64 } else { 0 };
            words.require(buffered <= rows && count == expected)?;
            for _ in 0..count {
                let mut replicate = self.empty_states();
                replicate.load(words, 0, classes, resamples)?;
                self.replicates.push(replicate);
            }
        }
        Ok(())
    }
}
