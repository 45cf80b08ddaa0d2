//! Time series splits, which train on the past and test on what follows. Rows with the same time
//! stay together.

use std::ops::Range;

use super::{Codes, Side, positions};
use crate::{Error, Result};

/// The shape of a time series split. Every length counts distinct times.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Windows {
    /// How many test sets follow each other, up to the last time.
    pub folds: usize,
    /// The length of each test set. By default the times are divided evenly.
    pub test_size: Option<usize>,
    /// The times left out before each test set.
    pub gap: usize,
    /// The most times to train on; by default all earlier ones.
    pub window: Option<usize>,
}

#[derive(Debug)]
pub(super) struct Timeline {
    /// The rows by time, unless they are in that order already.
    order: Option<Vec<u32>>,
    /// For each fold, the ranges of `order` that are its training set and its test set.
    folds: Vec<[Range<usize>; 2]>,
    groups: Option<Codes>,
}

impl Timeline {
    pub fn new(
        shape: Windows,
        rows: usize,
        times: Option<&[i64]>,
        groups: Option<Codes>,
    ) -> Result<Self> {
        let order = times.filter(|times| !times.is_sorted()).map(|times| {
            let mut pairs: Vec<(i64, u32)> = times.iter().copied().zip(0..).collect();
            pairs.sort_by_key(|pair| pair.0);
            pairs.into_iter().map(|pair| pair.1).collect::<Vec<_>>()
        });
        let starts: Option<Vec<usize>> = times.map(|times| {
            let time = |at: usize| times[order.as_ref().map_or(at, |order| order[at] as usize)];
            (0..rows).filter(|&at| at == 0 || time(at) != time(at - 1)).chain([rows]).collect()
        });
        let count = starts.as_ref().map_or(rows, |starts| starts.len() - 1);
        let Windows { folds, gap, window, .. } = shape;
        let size = shape.test_size.unwrap_or(count / folds.saturating_add(1));
        if size == 0 || window == Some(0) || folds.saturating_mul(size).saturating_add(gap) >= count
        {
            return Err(Error::Split(format!(
                "{folds} test sets of {} and a gap of {gap} leave nothing to train on among \
                 {count} distinct times; lower folds=, test_size= or gap=",
                size.max(1)
            )));
        }
        let start = |time: usize| starts.as_ref().map_or(time, |starts| starts[time]);
        let stretches = |fold: usize| {
            let first = count - (folds - fold) * size;
            let oldest = window.map_or(0, |window| (first - gap).saturating_sub(window));
            [start(oldest)..start(first - gap), start(first)..start(first + size)]
        };
        let timeline = Self { order, folds: (0..folds).map(stretches).collect(), groups };
        let is_empty = |&fold: &usize| {
            timeline.groups.is_some() && timeline.positions(fold, Side::Train).is_empty()
        };
        match (0..folds).find(is_empty) {
            Some(fold) => Err(Error::Split(format!(
                "in fold {fold} every group of the past is also tested, and a group is never split; \
                 leave out the groups to forecast them"
            ))),
            None => Ok(timeline),
        }
    }

    /// Returns the rows of one side in order of time. A group that is tested is not trained on.
    pub fn positions(&self, fold: usize, side: Side) -> Vec<i64> {
        let stretch = self.folds[fold][side as usize].clone();
        let mut rows = match &self.order {
            Some(order) => order[stretch].iter().map(|&row| row.into()).collect(),
            None => positions::ranges([stretch]),
        };
        if let (Some(groups), Side::Train) = (&self.groups, side) {
            let mut is_tested = vec![false; groups.sizes.len()];
            let group = |row: i64| groups.of_row[row as usize] as usize;
            self.positions(fold, Side::Test)
                .into_iter()
                .for_each(|row| is_tested[group(row)] = true);
            rows.retain(|&row| !is_tested[group(row)]);
        }
        rows
    }
}
