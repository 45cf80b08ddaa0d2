//! Orders scores once, for all the metrics that walk down a ranking.
//!
//! A score is kept as an integer key that carries its class (`item`), in pages (`pile`). To read a
//! ranking, `partition` deals it into cache-sized buckets, and `sweep` has each bucket ordered by
//! `sort` and hands its cumulative counts to the metrics. The whole order never exists in memory.

mod item;
mod partition;
mod pile;
mod ranking;
mod sort;
mod sweep;

pub(crate) use ranking::Ranking;
pub(crate) use sweep::{Folds, Piece, Swept};
